"""Python's strings to UTF-8, read in place and without the GIL.

CPython keeps a string as a header and then one, two or four bytes per character (PEP 393). Its own
encoder holds the GIL, makes an object per string, and mispredicts a branch at each accent. These
kernels take a tuple, which keeps its strings alive and unchanged. Their layout is no part of the
stable ABI, so it is checked once, and the functions give None wherever it is not as expected.
"""

import ctypes
import sys
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from textbits.core.arrays import I64, U8, U32, Array, Out
from textbits.core.intrinsics import at, copy, memory, prefetch, store32
from textbits.core.jit import inline, kernel
from textbits.core.utf8 import encode

_TYPE, _LENGTH, _STATE = -1, 0, 2  # in words from the end of any object's header
_WIDTH_SHIFT, _COMPACT, _ASCII = 2, 0x20, 0x40  # in the state
_PLANE = 0x10000
_AHEAD, _CACHE_LINE = 8, 64  # strings, and bytes


class _Layout(NamedTuple):
    """The address of `str`, and the bytes before each kind of object's content."""

    kind: int
    any_object: int
    items: int
    ascii: int
    other: int


def character_offsets(texts: tuple[Any, ...]) -> I64 | None:
    """Where each text starts among all their characters. None unless each is exactly a `str`.

    >>> character_offsets(("un", "été")).tolist(), character_offsets(("un", 1))
    ([0, 2, 5], None)
    """
    offsets = np.empty(len(texts) + 1, np.int64)
    return None if _room(texts, offsets) < 0 else offsets


def as_utf8(texts: tuple[Any, ...]) -> tuple[U8, I64] | None:
    """The texts end to end, and where each starts. None unless each is exactly a `str`."""
    offsets = np.empty(len(texts) + 1, np.int64)
    if (room := _room(texts, offsets)) < 0:
        return None
    data = np.empty(room + 4, np.uint8)  # only the part that is written takes up memory
    _transcode(id(texts), _LAYOUT, _encodings(), data, offsets)
    return data[: offsets[-1]], offsets


def _room(texts: tuple[Any, ...], offsets: I64) -> int:
    known = type(texts) is tuple and _is_laid_out_so()
    return _measure(id(texts), _LAYOUT, offsets) if known else -1


def _content_start(character: str, width: int) -> int:
    return (character * 2).__sizeof__() - 3 * width  # a NUL follows the characters


_LAYOUT = _Layout(
    id(str),
    object.__basicsize__,
    tuple.__basicsize__,
    _content_start("a", 1),
    _content_start("é", 1),
)


@cache
def _is_laid_out_so() -> bool:
    """Compare copies of some objects' own memory with what the kernels would take it to hold."""
    if sys.implementation.name != "cpython" or sys.byteorder != "little" or sys.maxsize < 1 << 32:
        return False
    codecs = {"a": "ascii", "é": "latin-1", "я": "utf-16-le", "🙂": "utf-32-le"}
    samples = tuple(character * 3 for character in codecs)
    items = ctypes.string_at(id(samples) + _LAYOUT.items, 8 * len(samples))
    fits = np.frombuffer(items, np.int64).tolist() == list(map(id, samples))
    for text, codec in zip(samples, codecs.values(), strict=True):
        whole, content = ctypes.string_at(id(text), text.__sizeof__()), text.encode(codec)
        words = np.frombuffer(whole, np.int64, _STATE + 2, _LAYOUT.any_object - 8).tolist()
        kind, length, _, state = words
        flags = len(content) // len(text) << _WIDTH_SHIFT | _COMPACT | _ASCII * text.isascii()
        fits &= (kind, length, state & 0x7C) == (id(str), len(text), flags)
        fits &= whole.startswith(content, _LAYOUT.ascii if text.isascii() else _LAYOUT.other)
    return bool(fits)


@cache
def _encodings() -> U32:
    """For each code point below 2^16, its UTF-8 in the low bytes, and its size in the highest."""
    table = np.zeros(4 * _PLANE, np.uint8)
    _fill_encodings(table)
    return table.view(np.uint32)


@kernel
def _fill_encodings(table: Out[U8]) -> None:
    for point in range(_PLANE):
        table[4 * point + 3] = encode(point, table, 4 * point)


@inline
def _field(address: int, layout: _Layout, word: int) -> int:
    return int(memory(np.int64, address + layout.any_object + 8 * word, 1)[0])


@inline
def _prefetch_ahead(items: I64, i: int, lines: int) -> None:
    """A list's strings lie anywhere, so the processor cannot foresee which it will read next."""
    later = memory(np.uint8, items[at(min(i + _AHEAD, len(items) - 1))], 0)
    for line in range(lines):
        prefetch(later, _CACHE_LINE * line)


@kernel
def _measure(texts: int, layout: _Layout, offsets: Out[I64]) -> int:
    """Fill in the offsets in characters. Return the most bytes that they can take, or -1."""
    items = memory(np.int64, texts + layout.items, len(offsets) - 1)
    room = offsets[0] = 0
    for i in range(len(items)):
        _prefetch_ahead(items, i, 1)
        if _field(items[i], layout, _TYPE) != layout.kind:
            return -1
        length, state = _field(items[i], layout, _LENGTH), _field(items[i], layout, _STATE)
        if not state & _COMPACT:
            return -1
        offsets[i + 1] = offsets[i] + length
        room += length * min((state >> _WIDTH_SHIFT & 7) + (state & _ASCII == 0), 4)
    return room


@inline
def _append(points: Array, encodings: U32, data: U8, w: int) -> int:
    """Every character writes four bytes, of which the next one overwrites those too many."""
    for i in range(len(points)):
        if points[i] < _PLANE:  # the compiler drops this test where it always holds
            entry = encodings[points[i]]
            store32(data, w, entry)
            w += entry >> 24
        else:
            w += encode(points[i] + 0, data, w)
    return w


@kernel
def _transcode(
    texts: int, layout: _Layout, encodings: U32, data: Out[U8], offsets: Out[I64]
) -> None:
    items = memory(np.int64, texts + layout.items, len(offsets) - 1)
    w = 0
    for i in range(len(items)):
        _prefetch_ahead(items, i, 8)
        length, state = _field(items[i], layout, _LENGTH), _field(items[i], layout, _STATE)
        start, width = items[i] + layout.other, state >> _WIDTH_SHIFT & 7
        if state & _ASCII:
            copy(memory(np.uint8, items[i] + layout.ascii, length), data[w : w + length])
            w += length
        elif width == 1:
            w = _append(memory(np.uint8, start, length), encodings, data, w)
        elif width == 2:
            w = _append(memory(np.uint16, start, length), encodings, data, w)
        else:
            w = _append(memory(np.uint32, start, length), encodings, data, w)
        offsets[i + 1] = w
