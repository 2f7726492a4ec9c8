"""Running the scanner over documents: buffers, normalisation and places in the original text."""

from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from textbits.core.arrays import I64, U8, U32, Out
from textbits.core.jit import kernel
from textbits.core.strings import Strings
from textbits.core.utf8 import encode
from textbits.tokens.entries import UNSTABLE
from textbits.tokens.normalise import normalise
from textbits.tokens.rules import Rules
from textbits.tokens.scanner import scan_characters, scan_words

Tokens = TypeVar("Tokens")

_NO_SPANS = np.empty(0, np.int64)


@dataclass(slots=True)
class Scanned(Generic[Tokens]):
    """The tokens of some documents: document `d` has those from `offsets[d]` to `offsets[d + 1]`.

    If spans were asked for, token `t` came from the bytes `starts[t]` to `ends[t]` of the
    documents' data; `character_places` turns those into places in a Python string.
    """

    tokens: Tokens
    offsets: I64
    starts: I64
    ends: I64


def scan(texts: Strings, rules: Rules, spans: bool = False) -> Scanned[Strings] | Scanned[U32]:
    """Cut texts into words, or into code points if the rules go by character."""
    scanned, flags = _scan_as_is(texts, rules, spans)
    if flags & UNSTABLE and (rewritten := normalise(texts, rules)):
        del scanned
        scanned, _ = _scan_as_is(rewritten.texts, rules, spans)
        if spans:
            starts = rewritten.original_starts(scanned.starts)
            return replace(scanned, starts=starts, ends=rewritten.original_ends(scanned.ends))
    return scanned


def character_places(data: U8, places: I64) -> I64:
    """Turn byte offsets into `data` into numbers of characters from its start."""
    return places - np.searchsorted(np.flatnonzero(data >> 6 == 2), places)


def characters(points: U32) -> Strings:
    """One string a code point."""
    data, offsets = np.empty(4 * len(points), np.uint8), np.zeros(len(points) + 1, np.int64)
    _encode_each(points, data, offsets)
    return Strings(data[: offsets[-1]], offsets)


def _scan_as_is(
    texts: Strings, rules: Rules, spans: bool
) -> tuple[Scanned[Strings] | Scanned[U32], int]:
    room = len(texts.data) * 3 // 2 + 4  # only the part that is written takes up memory
    firsts = np.empty(len(texts.offsets), np.int64)
    starts, ends = np.empty((2, room), np.int64) if spans else (_NO_SPANS, _NO_SPANS)
    source = texts.data, texts.offsets, rules.table, rules.pairs
    if rules.by_character:
        points = np.empty(room, np.uint32)
        flags = scan_characters(*source, points, firsts, starts, ends)
        n = firsts[-1]
        return Scanned(points[:n], firsts, starts[:n], ends[1 : n + 1]), flags
    text, offsets = np.empty(room, np.uint8), np.empty(len(texts.data) + 1, np.int64)
    flags = scan_words(*source, rules.elisions, text, offsets, firsts, starts, ends)
    n = firsts[-1]
    words = Strings(text[: offsets[n]], offsets[: n + 1])
    return Scanned(words, firsts, starts[:n], ends[1 : n + 1]), flags


@kernel
def _encode_each(points: U32, data: Out[U8], offsets: Out[I64]) -> None:
    for i in range(len(points)):
        offsets[i + 1] = offsets[i] + encode(points[i] + 0, data, offsets[i])
