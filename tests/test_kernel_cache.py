import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """
import logging, numpy as np
from textbits.core.sorting import row_order
logging.basicConfig()
logging.getLogger("textbits").setLevel("INFO")
print(row_order(np.array([[2], [1]], np.uint64), [2]))
"""


def compiles(cache):
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        env=os.environ | {"TEXTBITS_CACHE": str(cache)},
        capture_output=True,
        text=True,
    )
    assert result.stdout == "[1 0]\n"
    return "Compiling" in result.stderr


def test_the_cache_is_used_and_heals(tmp_path):
    assert compiles(tmp_path)
    assert not compiles(tmp_path)
    index, data = next(tmp_path.rglob("*_digits*.nbi")), next(tmp_path.rglob("*_follow*.nbc"))
    for file in (index, data):
        file.write_bytes(file.read_bytes()[:40])
    assert compiles(tmp_path)
    assert not compiles(tmp_path)
