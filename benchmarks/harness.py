"""Times textbits beside a peer: the same input, in turn, in one run.

Each script in this folder takes the data folder as its argument and prints a Markdown table.
"""

import argparse
import compileall
import gc
import json
import lzma
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

Work = Callable[[], object]


class Benchmark:
    """Reads the command line, and prints a row for each comparison."""

    def __init__(self, description: str | None, header: bool = True) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="the folder with novels/, classify/, ...")
        parser.add_argument("--only", default="", help="run the rows whose name holds this")
        parser.add_argument("--rounds", type=int, default=3, help="the best of so many counts")
        parser.add_argument(
            "--cpu", action="store_true", help="count processor time: steadier on a busy machine"
        )
        arguments = parser.parse_args()
        self.data: Path = arguments.data
        self.only: str = arguments.only
        self._rounds: int = arguments.rounds
        self.clock = time.process_time if arguments.cpu else time.perf_counter
        if header:
            print("| work | textbits | beside | theirs | ratio | target |")
            print("| --- | --: | --- | --: | --: | --- |")

    def wants(self, name: str) -> bool:
        """Is this row to be run?"""
        return self.only in name

    def race(
        self,
        name: str,
        ours: Work,
        *peers: tuple[str, Work, float | None],
        texts: list[str] | None = None,
    ) -> None:
        """Time ours and each (name, work, target ratio) in turn, after one warm-up of ours.

        The `texts` that they read are renewed before each timing.
        """
        if not self.wants(name):
            return
        ours()
        works = [ours, *(work for _, work, _ in peers)]
        rounds = [[self._seconds(work, texts or []) for work in works] for _ in range(self._rounds)]
        mine, *others = map(min, zip(*rounds, strict=True))
        for (peer, _, target), theirs in zip(peers, others, strict=True):
            ratio = theirs / mine
            verdict = "" if target is None else f"{target:g}x {_verdict(ratio >= target)}"
            _row(name, duration(mine), peer, duration(theirs), f"{ratio:.1f}x", verdict)

    def figure(
        self,
        name: str,
        value: float,
        unit: str = "",
        *,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        """Print a figure that is no ratio of times, such as memory or accuracy."""
        verdict = ""
        if at_least is not None:
            verdict = f"≥ {at_least:g} {_verdict(value >= at_least)}"
        if at_most is not None:
            verdict = f"≤ {at_most:g} {_verdict(value <= at_most)}"
        _row(name, f"{value:.4g} {unit}".strip(), "", "", "", verdict)

    def novels(self, language: str) -> list[str]:
        """The novels of one language."""
        paths = sorted((self.data / "novels" / language).glob("*.txt.xz"))
        return [lzma.decompress(path.read_bytes()).decode() for path in paths]

    def records(self, path: str) -> list[dict[str, str]]:
        """The objects in a compressed JSON Lines file of the data folder."""
        with lzma.open(self.data / path, "rt", encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]

    def _seconds(self, work: Work, texts: list[str]) -> float:
        renew(texts)
        gc.collect()
        gc.freeze()  # or a peer's collections would pay for all that the script holds
        start = self.clock()
        result = work()  # held, so that freeing it is not timed
        elapsed = self.clock() - start
        gc.unfreeze()
        del result
        return elapsed


def renew(texts: list[str]) -> None:
    """Replace each string by an equal one.

    A peer written in C or Rust leaves a UTF-8 copy inside each string that it reads, which would
    spare every later round, ours included, the cost of encoding.
    """
    texts[:] = [text.encode().decode() for text in texts]


def command(*arguments: object) -> list[str]:
    """A call of the textbits command."""
    _compile_bytecode()
    return [sys.executable, "-m", "textbits", *map(str, arguments)]


@cache
def _compile_bytecode() -> None:
    """An installer does this. Without it, a checkout may compile every module at every start."""
    compileall.compile_dir(Path(str(find_spec("textbits").origin)).parent, quiet=1)


def run(arguments: Sequence[str]) -> None:
    """Run a program, and discard what it prints."""
    subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)


def peak_memory(arguments: Sequence[str]) -> float:
    """A program's peak resident memory in MiB, on Linux."""
    # A child starts with its parent's peak, so a small process stands in between.
    watcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(subprocess.check_output([sys.executable, "-c", watcher, *arguments])) / 1024


def one_thread_for_peers(*others: str) -> None:
    """Call this before importing a peer that would use every core."""
    for name in ("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", *others):
        os.environ[name] = "1"


def _verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
