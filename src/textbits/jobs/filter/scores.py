"""Scores as JSON Lines. Python objects a document would hold the GIL, so columns go whole."""

import json
from typing import Any

import numpy as np
import orjson

from textbits.core.arrays import I64, U8, Array
from textbits.core.string_ops import gather
from textbits.jobs.filter.rules import REASONS, Scores

_INDENT = 2
_A_VALUE_A_LINE = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY


def score_lines(ids: list[Any], scores: Scores, reasons: I64) -> U8:
    """A line for each of one or more documents. An infinite score is null.

    >>> lines = score_lines(["a", 7], {"ratio": np.array([0.5, -np.inf])}, np.array([0, 1]))
    >>> print(lines.tobytes().decode())
    {"id":"a","kept":true,"reason":null,"ratio":0.5}
    {"id":7,"kept":false,"reason":"length","ratio":null}
    """
    columns = {"id": ids, "kept": reasons == 0, "reason": np.array(REASONS)[reasons], **scores}
    # A line is name, value, name, value, ..., end: each a range of the joined `pieces`.
    pieces = bytearray()
    starts, ends = np.empty((2, 2 * len(columns) + 1, len(ids)), np.int64)

    def add(place: int, piece: bytes, low: I64 | int, high: I64 | int) -> None:
        starts[place], ends[place] = len(pieces) + low, len(pieces) + high
        pieces.extend(piece)

    for number, (name, column) in enumerate(columns.items()):
        opening = f'{"," if number else "{"}"{name}":'.encode()
        add(2 * number, opening, 0, len(opening))
        add(2 * number + 1, *_encoded(column))
    add(-1, b"}\n", 0, 2)
    return gather(np.frombuffer(pieces, np.uint8), starts.T.ravel(), ends.T.ravel()).data


def _encoded(column: Array | list[Any]) -> tuple[bytes, I64, I64]:
    """The column as a JSON array, and where each value starts and ends in it."""
    if isinstance(column, np.ndarray):
        column = np.ascontiguousarray(column) if column.dtype.kind in "biuf" else column.tolist()
    try:
        text = orjson.dumps(column, option=_A_VALUE_A_LINE)
    except TypeError:  # a lone surrogate or a huge integer
        text = json.dumps(column, indent=_INDENT).encode()
    breaks = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    ends = breaks[1:] - 1
    ends[-1] += 1  # the last value has no comma
    return text, breaks[:-1] + 1 + _INDENT, ends
