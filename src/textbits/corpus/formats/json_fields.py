"""Some fields of many JSON records, with no Python object per record.

A kernel checks each record's grammar, copies out its text, and notes where the other fields lie.
It reports no fault, and only gives up: `json.py` then parses the block in Python to name the line.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I64, U8, Grid, Out
from textbits.core.intrinsics import BLOCK, at, copy_block, first_bit, scratch
from textbits.core.jit import inline, kernel
from textbits.core.string_ops import gather
from textbits.core.strings import Strings
from textbits.core.utf8 import encode
from textbits.corpus.blocks import CR, LF, matches

Path = tuple[str, ...]

ABSENT = -1
QUOTE, BACKSLASH, COMMA, SPACE, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT = b'"\\, []{}'

_TAB, _COLON, _PLUS, _MINUS, _POINT, _ZERO, _E, _N, _U = b"\t:+-.0enu"
_LOWER_CASE = 0x20
_DEEPEST, _LONGEST_NUMBER = 100, 400  # well within Python's limits
_MOST_DIGITS = 18  # that always fit in 64 bits
_KEY, _AFTER_KEY, _VALUE, _AFTER_VALUE = range(4)  # what comes next in a record
_WORDS = Strings.of(["null", "true", "false", "NaN", "Infinity", "-Infinity"])
_WORD_BYTES, _WORD_OFFSETS = _WORDS.data, _WORDS.offsets
_ESCAPED, _HEX = np.zeros(256, np.uint8), np.full(256, -1, np.int64)
_ESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


class Wanted(NamedTuple):
    """A tree of fields. Field 0 is the record, and field `f` has key `f` in `parents[f]`."""

    keys: U8
    offsets: I64
    parents: I64
    text: int


@dataclass(frozen=True)
class Picker:
    """Finds the fields at some paths of keys, of which the first is the text."""

    wanted: Wanted
    fields: list[int]  # of each path

    @classmethod
    def of(cls, paths: Sequence[Path]) -> "Picker":
        """Number the paths and all that lead to them."""
        tree = sorted({path[:depth] for path in paths for depth in range(len(path) + 1)})
        keys = Strings.of(["".join(path[-1:]) for path in tree])
        parents = np.array([ABSENT, *(tree.index(path[:-1]) for path in tree[1:])], np.int64)
        fields = list(map(tree.index, paths))
        return cls(Wanted(keys.data, keys.offsets, parents, fields[0]), fields)

    def pick(self, data: U8, starts: I64, ends: I64) -> "tuple[Strings, list[Values]] | None":
        """The texts, and the values at each path, of the records `data[starts[i]:ends[i]]`.

        None unless each record is valid, repeats no wanted key, and has a text that is a string,
        null or absent.

        >>> data = np.frombuffer(rb'{"a": {"n": 7}, "text": "\\u00e9t\\u00e9"}', np.uint8)
        >>> picker = Picker.of([("text",), ("a", "n")])
        >>> texts, (_, n) = picker.pick(data, np.array([0]), np.array([len(data)]))
        >>> texts.tolist(), n.as_ids().tolist()
        (['été'], [7])
        """
        texts, offsets = np.empty(len(data) + BLOCK, np.uint8), np.zeros(len(starts) + 1, np.int64)
        firsts, lasts = np.empty((2, len(self.wanted.parents), len(starts)), np.int64)
        if not _pick(data, starts, ends, self.wanted, firsts, lasts, texts, offsets):
            return None
        values = [Values(data, firsts[field], lasts[field]) for field in self.fields]
        return Strings(texts[: offsets[-1]], offsets), values


class Values(NamedTuple):
    """One field's JSON in each record: `data[starts[i]:ends[i]]`, unless both are ABSENT."""

    data: U8
    starts: I64
    ends: I64

    def as_ids(self) -> I64 | Strings | None:
        """The values if all are integers, or all are strings."""
        numbers = np.empty(len(self.starts), np.int64)
        if _integers(*self, numbers):
            return numbers
        data = np.empty((self.ends - self.starts).sum() + BLOCK, np.uint8)
        offsets = np.zeros(len(self.starts) + 1, np.int64)
        return Strings(data[: offsets[-1]], offsets) if _strings(*self, data, offsets) else None

    def as_array(self) -> bytes:
        """The values that are present, as one JSON array."""
        present = self.starts != ABSENT
        items = gather(self.data, self.starts[present], self.ends[present] + 1)
        items.data[items.offsets[1:] - 1] = COMMA
        return b"[%b]" % items.data[:-1].tobytes()


@inline
def _escaped_unit(data: U8, i: int, end: int) -> int:
    r"""The number in a `\uXXXX` at `i`, or else a negative one."""
    if i + 6 > end or data[at(i)] != BACKSLASH or data[at(i + 1)] != _U:
        return -1
    unit = 0
    for j in range(2, 6):
        unit = unit << 4 | _HEX[data[at(i + j)]]
    return unit


@inline
def _unquote(data: U8, i: int, end: int, out: U8, w: int) -> tuple[int, int]:
    """Copy the string that opens at `i` to `out[w]`, and give where both end; -1 if it is faulty.

    As in Python, it may hold control characters and lone surrogates.
    """
    i += 1
    while i < end:
        byte = data[at(i)]
        if byte == QUOTE:
            return i + 1, w
        if byte != BACKSLASH:
            if i + BLOCK <= len(data):
                copy_block(data, i, out, w)
                run = first_bit(matches(data, i, QUOTE) | matches(data, i, BACKSLASH))
            else:
                out[at(w)], run = byte, 1
            i, w = i + run, w + run
        elif i + 1 < end and _ESCAPED[data[at(i + 1)]]:
            out[at(w)] = _ESCAPED[data[at(i + 1)]]
            i, w = i + 2, w + 1
        else:
            point, i = _escaped_unit(data, i, end), i + 6
            if point < 0:
                break
            low = _escaped_unit(data, i, end) if 0xD800 <= point < 0xDC00 else -1
            if 0xDC00 <= low < 0xE000:
                point, i = 0x10000 + (point - 0xD800 << 10) + low - 0xDC00, i + 6
            w += encode(point, out, w)
    return -1, w


@inline
def _byte(data: U8, i: int, end: int) -> int:
    return data[at(i)] + 0 if 0 <= i < end else 0


@inline
def _after_digits(data: U8, start: int, end: int) -> int:
    """Where the digits from `start` on end, or -1 if there are none."""
    i = start
    while _ZERO <= _byte(data, i, end) <= _ZERO + 9:
        i += 1
    return i if i > start else -1


@inline
def _after_number(data: U8, start: int, end: int) -> int:
    i = start + (data[at(start)] == _MINUS)
    i = i + 1 if _byte(data, i, end) == _ZERO else _after_digits(data, i, end)
    if _byte(data, i, end) == _POINT:
        i = _after_digits(data, i + 1, end)
    if _byte(data, i, end) | _LOWER_CASE == _E:
        signed = _byte(data, i + 1, end) in (_PLUS, _MINUS)
        i = _after_digits(data, i + 1 + signed, end)
    return i if i - start <= _LONGEST_NUMBER else -1


@inline
def _starts_with(data: U8, i: int, end: int, words: U8, offsets: I64, word: int) -> bool:
    start, size, j = offsets[at(word)], offsets[at(word + 1)] - offsets[at(word)], 0
    while j < min(size, end - i) and data[at(i + j)] == words[at(start + j)]:
        j += 1
    return bool(j == size)


@inline
def _after_scalar(data: U8, i: int, end: int) -> int:
    """Where the number or word at `i` ends, or -1 if there is none."""
    after = _after_number(data, i, end)
    if after >= 0:
        return after
    for word in range(len(_WORD_OFFSETS) - 1):
        if _starts_with(data, i, end, _WORD_BYTES, _WORD_OFFSETS, word):
            return int(i + _WORD_OFFSETS[word + 1] - _WORD_OFFSETS[word])
    return -1


@inline
def _field_of(wanted: Wanted, parent: int, key: U8, start: int, end: int) -> int:
    for field in range(1, len(wanted.parents)):
        size = wanted.offsets[field + 1] - wanted.offsets[field]
        if (wanted.parents[field] == parent) & (size == end - start) and _starts_with(
            key, start, end, wanted.keys, wanted.offsets, field
        ):
            return field
    return ABSENT


@kernel
def _pick(
    data: U8,
    starts: I64,
    ends: I64,
    wanted: Wanted,
    firsts: Out[Grid[I64]],
    lasts: Out[Grid[I64]],
    texts: Out[U8],
    offsets: Out[I64],
) -> bool:
    """Read a token at a time. Each string is copied to `texts`, where only a text stays."""
    closers, parents = scratch(np.uint8), scratch(np.int64)  # of the open arrays and objects
    for record in range(len(starts)):
        for field in range(len(firsts)):
            firsts[field, record] = lasts[field, record] = ABSENT
        i, end, w = starts[record], ends[record], offsets[record]
        depth, field, expected, may_close = 0, 0, _VALUE, False
        while 0 <= i < end:
            byte, start, i = data[at(i)], i, i + 1
            if byte in (SPACE, _TAB, LF, CR):
                continue
            closes, may_close = may_close and byte == closers[at(depth)], False
            copied = w
            if byte == QUOTE:
                i, copied = _unquote(data, start, end, texts, w)
            if closes:
                field, depth = parents[at(depth)], depth - 1
            elif expected == _KEY and byte == QUOTE:
                field, expected = (
                    _field_of(wanted, parents[at(depth)], texts, w, copied),
                    _AFTER_KEY,
                )
                continue
            elif expected == _AFTER_KEY and byte == _COLON:
                expected = _VALUE
                continue
            elif expected == _AFTER_VALUE and byte == COMMA and depth:
                field, expected = ABSENT, _KEY if closers[at(depth)] == CLOSE_OBJECT else _VALUE
                continue
            elif expected != _VALUE or depth == _DEEPEST:
                return False
            else:
                if field != ABSENT:
                    is_text = field == wanted.text
                    if firsts[field, record] != ABSENT or (is_text and byte not in (QUOTE, _N)):
                        return False
                    firsts[field, record], w = start, copied if is_text else w
                if byte in (OPEN_OBJECT, OPEN_ARRAY):
                    depth, may_close = depth + 1, True
                    closers[at(depth)] = CLOSE_OBJECT if byte == OPEN_OBJECT else CLOSE_ARRAY
                    parents[at(depth)] = field
                    field, expected = ABSENT, _KEY if byte == OPEN_OBJECT else _VALUE
                    continue
                if byte != QUOTE:
                    i = _after_scalar(data, start, end)
            if field != ABSENT:  # a value has ended
                lasts[field, record] = i
            expected, may_close = _AFTER_VALUE, depth > 0
        if i < 0 or depth or expected != _AFTER_VALUE:
            return False
        offsets[record + 1] = w
    return True


@kernel
def _integers(data: U8, starts: I64, ends: I64, numbers: Out[I64]) -> bool:
    for n in range(len(starts)):
        start, end = starts[n], ends[n]
        first = start + (_byte(data, start, end) == _MINUS)
        if start == ABSENT or end - first > _MOST_DIGITS or _after_digits(data, first, end) != end:
            return False
        number = 0
        for i in range(first, end):
            number = 10 * number + data[at(i)] - _ZERO
        numbers[n] = number if first == start else -number
    return True


@kernel
def _strings(data: U8, starts: I64, ends: I64, out: Out[U8], offsets: Out[I64]) -> bool:
    for n in range(len(starts)):
        if _byte(data, starts[n], ends[n]) != QUOTE:
            return False
        offsets[n + 1] = _unquote(data, starts[n], ends[n], out, offsets[n])[1]
    return True
