"""Start-up, beside the import of scikit-learn's text module."""

import os
import sys
import tempfile
import time
from functools import partial

from harness import Benchmark, command, run


def main() -> None:
    bench = Benchmark(__doc__)
    sklearn = partial(run, [sys.executable, "-c", "import sklearn.feature_extraction.text"])
    for name, arguments, target in [
        ("import textbits", [sys.executable, "-c", "import textbits"], 3),
        ("textbits --help", command("--help"), 3),
        ("textbits detect --text", command("detect", "--text", "bonjour à tous"), 1),
    ]:
        bench.race(name, partial(run, arguments), ("importing scikit-learn", sklearn, target))
    if bench.wants("first analyze"):
        with tempfile.TemporaryDirectory() as os.environ["TEXTBITS_CACHE"]:
            start = time.perf_counter()
            run(command("analyze", bench.data / "novels/fr"))
            waited = time.perf_counter() - start
        bench.figure(
            "first analyze of the French novels, compilation included", waited, "s", at_most=15
        )


if __name__ == "__main__":
    main()
