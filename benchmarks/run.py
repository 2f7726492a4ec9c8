"""Run every benchmark that has targets, and print one table. It takes the options of any one."""

import subprocess
import sys
from pathlib import Path

SCRIPTS = (
    "startup",
    "engine",
    "files",
    "cores",
    "detect",
    "lm",
    "classify",
    "search",
    "vectorizers",
    "authorship",
    "compare",
    "study",
    "words",
    "filter",
    "duplicates",
    "explorer",
)


def main() -> None:
    for script in SCRIPTS:
        call = [sys.executable, Path(__file__).with_name(f"{script}.py"), *sys.argv[1:]]
        header, rule, *rows = subprocess.check_output(call, text=True).splitlines()
        if script == SCRIPTS[0]:
            print(header, rule, sep="\n")
        print(f"| **{script}** | | | | | |", *rows, sep="\n", flush=True)


if __name__ == "__main__":
    main()
