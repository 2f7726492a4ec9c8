"""How well the streaming commands use more cores: two threads beside one, and the GIL's share.

The commands run in this process, so start-up is left out. The share is py-spy's count of samples
that hold the GIL over its count of all samples, on one thread. Both need an idle machine.
"""

import argparse
import contextlib
import gzip
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

from files import APP, write
from harness import Benchmark

import textbits as tb

INPUTS = ("corpus.jsonl", "corpus.csv", "corpus.parquet", "gzip", "paragraphs.jsonl")
COMMANDS = {
    "analyze": "analyze {input}",
    "count": "count {input}",
    "detect": "detect {input} --format jsonl",
    "lm score": "lm score {folder}/lm.tb {input} --format jsonl",
    "classifier predict": "classifier predict {folder}/classifier.tb {input} --format jsonl",
    "filter": "filter {input} --language en -o {folder}/filtered",
}
GZIP_FILES = 32


def repeated(some: list[str], megabytes: int) -> list[str]:
    texts, size = [], 0
    for text in cycle(some):
        texts.append(text)
        if (size := size + len(text.encode())) >= megabytes * 10**6:
            break
    return texts


def prepare(bench: Benchmark, folder: Path, megabytes: int) -> None:
    """Write the models, the same posts and books in each form, and posts and paragraphs."""
    news = bench.records("classify/20news/train.jsonl.xz")
    posts, labels = [post["text"] for post in news], [post["label"] for post in news]
    tb.Classifier.train(posts[::4], labels[::4]).save(folder / "classifier.tb")
    tb.LanguageModel.train(posts[::4]).save(folder / "lm.tb")
    books = [text for book in bench.novels("fr") for text in book.split("\n\n") if text]
    paragraphs = [text for book in books for text in book.splitlines() if text]
    write(folder / "paragraphs.jsonl", repeated([*posts, *paragraphs], megabytes))
    texts = repeated([*posts, *books], megabytes)
    for name in INPUTS[:3]:
        write(folder / name, texts)
    lines = (folder / "corpus.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "gzip").mkdir()
    for n in range(GZIP_FILES):
        part = lines[n * len(lines) // GZIP_FILES : (n + 1) * len(lines) // GZIP_FILES]
        (folder / f"gzip/{n:02}.jsonl.gz").write_bytes(gzip.compress(b"".join(part), 6))


def run_command(name: str, path: Path, threads: int) -> None:
    words = [word.format(input=path, folder=path.parent) for word in COMMANDS[name].split()]
    shutil.rmtree(path.parent / "filtered", ignore_errors=True)
    sink = Path(os.devnull).open("w")  # noqa: SIM115
    with sink, contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
        APP([*words, "--threads", str(threads)], standalone_mode=False)


def profiled(name: str, path: Path) -> None:
    """Only the samples within this function count."""
    run_command(name, path, 1)


def samples(name: str, path: Path, *options: str) -> int:
    code = (
        f"import cores; run = {name!r}, cores.Path({str(path)!r});"
        "cores.run_command(*run, 1); cores.profiled(*run)"
    )
    stacks = path.with_name("stacks.txt")
    spy = [Path(sys.executable).with_name("py-spy"), "record", "--nonblocking", "-r", "500"]
    call = [*spy, "-f", "raw", "-o", stacks, *options, "--", sys.executable, "-c", code]
    stacks.unlink(missing_ok=True)
    # py-spy may report a failure when its child ends first; a missing file is the real one.
    subprocess.run(call, cwd=Path(__file__).parent, capture_output=True, check=False)
    lines = stacks.read_text().splitlines()
    return sum(int(line.rpartition(" ")[2]) for line in lines if "profiled (" in line)


@contextlib.contextmanager
def inputs(bench: Benchmark, kept: Path | None, megabytes: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = (kept or Path(scratch)).resolve() / f"{megabytes}MB"
        if not folder.exists():
            folder.mkdir(parents=True)
            prepare(bench, folder, megabytes)
        yield folder


def main() -> None:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--megabytes", type=int, default=300, help="the size of the text")
    parser.add_argument("--keep", type=Path, help="a folder to keep the inputs in, for another run")
    own, sys.argv[1:] = parser.parse_known_args()
    bench = Benchmark(f"{__doc__}\n{parser.format_usage()}")
    with inputs(bench, own.keep, own.megabytes) as folder:
        for name in COMMANDS:
            for path in (folder / each for each in INPUTS):
                work, run = (
                    f"{name}, {path.name.removeprefix('corpus.')}",
                    partial(run_command, name, path),
                )
                bench.race(f"two threads, {work}", partial(run, 2), ("one", partial(run, 1), 1.8))
                if bench.wants(row := f"holding the GIL, {work}"):
                    share = samples(name, path, "--gil") / samples(name, path, "--idle")
                    bench.figure(row, round(100 * share, 1), "%", at_most=5)


if __name__ == "__main__":
    main()
