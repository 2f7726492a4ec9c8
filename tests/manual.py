"""Runs the commands of a page of the manual, on small stand-ins for the files that it names."""

import gzip
import json
import mailbox
import re
import shlex
import shutil
import subprocess
import sys
from email.message import EmailMessage
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PARAGRAPHS = [
    paragraph.strip()
    for path in sorted((ROOT / "examples").iterdir())
    for paragraph in path.read_text("utf-8").split("\n\n")
]


def commands(page):
    """Each textbits command of a page, with the output shown under it.

    One that names a scheduler is left out: its address is only an illustration.
    """
    for block in re.findall(r"```console\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            line, _, shown = entry.partition("\n")
            if re.match(r"(cat \S+ \| )?textbits ", line) and "--scheduler" not in line:
                yield line, shown


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())


def message(text):
    mail = EmailMessage()
    mail["Subject"] = text[:20]
    mail.set_content(text)
    return mail


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    """A folder with a small file for each one that the manual imagines."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    records = "".join(json.dumps({"id": i, "text": p}) + "\n" for i, p in enumerate(PARAGRAPHS))
    for name in ("may", "june", "posts", "queries", "docs", "crawl/a", "pool/a", "dumps/a/b"):
        write(f"{name}.jsonl{'.gz' * name.startswith('dumps')}", records)
    for name in ("reviews.csv", "posts.csv"):
        write(name, "id,body\n" + "".join(f'{i},"{p}"\n' for i, p in enumerate(PARAGRAPHS)))
    write("notes.txt", "\n".join(PARAGRAPHS))
    write("medical.txt", "\n".join(PARAGRAPHS[:4]))
    for i, paragraph in enumerate(PARAGRAPHS):
        author = ("flaubert", "sand", "balzac")[i % 3]
        for name in (f"{author}/", f"novels/{author}_", f"test/{('ham', 'spam')[i % 2]}/"):
            write(f"{name}{i}.txt", paragraph)
    books = [(path.stem, path.stem.partition("_")[0]) for path in sorted(Path("novels").iterdir())]
    rows = (f"{f},{a},{'mf'[a == 'sand']},{1850 + 50 * (i % 2)}" for i, (f, a) in enumerate(books))
    write("metadata.csv", "\n".join(["file,author,sex,year", *rows]))
    write("missed.eml", str(message("You have won a prize")))
    Path("mail").mkdir()
    spam = [f"Win prize number {i} now" for i in range(12)]
    ham = [f"{paragraph[:40]} {i}" for i, paragraph in enumerate(PARAGRAPHS * 100)]
    for name, texts in {"ham": ham, "spam": spam, "inbox": spam, "mail/inbox": spam}.items():
        box = mailbox.mbox(f"{name}.mbox")
        for text in texts:
            box.add(message(text))
        box.close()


def run_commands(page, cli):
    for line, shown in commands(page):
        words = shlex.split(line.partition(" > ")[0], comments=True)
        if words[0] == "cat":
            call = [sys.executable, "-m", *words[3:]]
            piped = Path(words[1]).read_text("utf-8")
            result = subprocess.run(call, input=piped, capture_output=True, encoding="utf-8")
        else:
            result = cli(*words[1:])
        assert result.returncode == 0, f"{line}\n{result.stderr}"
        for part in shown.split("...\n"):
            assert part in result.stdout, line
