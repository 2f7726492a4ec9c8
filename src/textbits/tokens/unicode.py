"""Pinned Unicode data, so that tokens do not depend on the version of Python."""

import json
from bisect import bisect
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from textbits.core.arrays import I64, Bools

CODE_POINTS = 0x110000


@cache
def _data() -> dict[str, Any]:
    data: dict[str, Any] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return data


def edges(name: str) -> I64:
    """The code points at which membership of a class flips, starting from outside it.

    The classes: letter, mark, number, punctuation (with symbols), space, unspaced (letters of
    scripts written without spaces), cased, case_ignorable, unstable (NFC may change it or its
    neighbour) and known (every supported Python normalises it alike).
    """
    return np.array(_data()[name], np.int64)


def within(name: str, code_points: I64) -> Bools:
    """Which of the code points belong to a class."""
    inside: Bools = np.searchsorted(edges(name), code_points, "right") % 2 == 1
    return inside


def is_mark(character: str) -> bool:
    """Is it a combining mark?"""
    return bisect(_data()["mark"], ord(character)) % 2 == 1


def is_known(character: str) -> bool:
    """Does every supported Python normalise it alike?"""
    return bisect(_data()["known"], ord(character)) % 2 == 1


@cache
def mapping(name: str) -> dict[int, str]:
    """A table for `str.translate`.

    The mappings: lower, variants (ligatures and width or positional forms to ordinary
    characters) and plain (Latin letters to a to z).
    """
    return {ord(source): target for source, target in _data()[name].items()}
