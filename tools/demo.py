"""A tour of textbits on the text that comes with Python: its reference and its docstrings.

It writes the corpus and a report into a folder, `demo` unless another is given.
"""

import ast
import json
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics

LIBRARY = Path(sysconfig.get_path("stdlib"))
NOT_DOCUMENTATION = {"site-packages", "test", "tests", "idle_test", "idlelib", "lib2to3"}
FEWEST_CHARACTERS = 1000

TOUR = {
    "What is in this corpus, and what is it about?": "analyze python.jsonl --html report.html",
    "Which words set each kind of text apart?": "keyness python.jsonl --by kind --top 4",
    "How is a word used?": "concordance 'raise* an exception' python.jsonl --top 5 --width 30",
    "Index it.": "index python.jsonl -o index.tb",
    "Search it, with a typo.": "search index.tb 'tempoary directory' --top 3",
    "Learn a language model.": "lm train python.jsonl -o model.tb --tokenizer words",
    "Let it write.": "lm generate model.tb --prompt 'Return the' --length 25 --seed 1",
    "And name the language of other texts.": "detect --text 'Le chat dort sur le tapis'",
}


def documents() -> Iterator[dict[str, str]]:
    """Each topic of the language reference, then the docstrings of each module of the library."""
    for name, text in topics.items():
        yield {"id": f"help({name!r})", "kind": "reference", "text": text}
    for path in sorted(LIBRARY.glob("*.py")) + sorted(LIBRARY.glob("*/*.py")):
        module = path.relative_to(LIBRARY).with_suffix("").parts
        if NOT_DOCUMENTATION.isdisjoint(module):
            name = ".".join(module).removesuffix(".__init__")
            yield {"id": name, "kind": "library", "text": "\n\n".join(docstrings(path))}


def docstrings(path: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield from filter(None, [ast.get_docstring(node)])


def main() -> None:
    folder = Path(sys.argv[1] if sys.argv[1:] else "demo").resolve()
    folder.mkdir(exist_ok=True)
    records = (record for record in documents() if len(record["text"]) >= FEWEST_CHARACTERS)
    (folder / "python.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    for question, line in TOUR.items():
        print(f"\n# {question}\n$ textbits {line}", flush=True)
        call = [sys.executable, "-m", "textbits", *shlex.split(line)]
        subprocess.run(call, cwd=folder, check=True)
    explore = shlex.join([str(Path(sys.executable).with_name("textbits")), "explore"])
    print(f"\nThe report, with charts:  {(folder / 'report.html').as_uri()}")
    print(f"To browse the corpus:     {explore} {shlex.quote(str(folder / 'python.jsonl'))}")


if __name__ == "__main__":
    main()
