"""A small corpus with awkward names and words, and the command serving it."""

import csv
import random
import subprocess
import sys
from contextlib import contextmanager

import pytest

FOLDER = 'l\'été "1" $x'
HOSTILE = "<img src=x onerror=alert(1)>"
AUTHORS = ["O'Neil", 'Le "Bref"', HOSTILE]
SHARED = "le la de et un dans il elle sur mer phare bateau gardien regarde nuit port vent"


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """A folder with nine books in FOLDER, `metadata.csv`, and other scripts in `scripts/`."""
    home, draw = tmp_path_factory.mktemp("library"), random.Random(0)
    (home / FOLDER).mkdir()
    rows = [["file", "author", "year", "title"]]
    for book in range(9):
        words = SHARED.split() + [["gare", "train"], ["forêt", "loup"], ["roi", "épée"]][book % 3]
        lines = [" ".join(draw.choices(words, k=12)).capitalize() + "." for _ in range(150)]
        lines[120] = f"🙂 {HOSTILE} =cmd() l'amour du livre{book} </svg>."
        (home / FOLDER / f"book{book}.txt").write_text("\n".join(lines), "utf-8")
        title = f"=Livre {book} {HOSTILE * (book == 1)}".strip()
        rows.append([f"book{book}", AUTHORS[book % 3], 1850 + 7 * book, title])
    with (home / "metadata.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)
    (home / "scripts").mkdir()
    (home / "scripts/ar.txt").write_text("ذهب الولد إلى البحر في الصباح الباكر.\n" * 5, "utf-8")
    (home / "scripts/zh.txt").write_text("我明天要去上海看朋友，海上的风很大。\n" * 5, "utf-8")
    return home


@pytest.fixture(scope="session")
def explore(library):
    """Start the command, for the length of a block. It gives the address and the process."""

    @contextmanager
    def running(*arguments, **options):
        call = [sys.executable, "-m", "textbits", "explore", *arguments]
        options = {"cwd": library, "stdout": subprocess.PIPE, "text": True} | options
        with subprocess.Popen(call, **options) as process:
            try:
                yield process.stdout.readline().strip(), process
            finally:
                process.kill()

    return running


@pytest.fixture(scope="session")
def books():
    """The command's arguments for the books, and the three authors."""
    return [FOLDER, "--metadata", "metadata.csv"], AUTHORS
