"""A document's lines, trimmed and without the blank ones, and what the rules ask about each."""

from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I64, U8, U16, U64, Bools, Out
from textbits.core.intrinsics import at, load64
from textbits.core.jit import inline, kernel
from textbits.core.masks import characters_in
from textbits.core.strings import Strings
from textbits.core.utf8 import decode, step_back
from textbits.jobs.quality.words import (
    AFTER_SPACE,
    BRACE,
    DIGIT,
    FULL_STOP,
    LETTER,
    OPENS_LINE,
    OPENS_PARAGRAPH,
    QUOTE,
    THREE_DOTS,
    UNSPACED,
    Words,
    chained,
    classes_of_characters,
    leading,
    packed,
)

# What a line holds, starts with or ends with.
BULLET, ELLIPSIS, STOPPED, QUOTED, BRACED, FIRST, LOREM_IPSUM, NOTICE, ENDLESS_WORD = (
    1 << i for i in range(9)
)

_NOTICES = (
    *("javascript", "terms of use", "privacy policy", "cookie policy"),
    *("uses cookies", "use of cookies", "use cookies"),
)
_PHRASES = Strings.of(["lorem ipsum", *_NOTICES])
_PHRASE_BYTES, _PHRASE_OFFSETS = _PHRASES.data.copy(), _PHRASES.offsets
_OPENINGS, _OPENING_BITS, _FOUR_BYTES = 1021, np.uint64(0x20202020), np.uint64(0xFFFFFFFF)
_OPENS_PHRASE = np.zeros(_OPENINGS, np.uint8)  # by a hash of the first four bytes
_OPENS_PHRASE[
    (packed(" ".join(p[:4] for p in _PHRASES.tolist())) | _OPENING_BITS) % np.uint64(_OPENINGS)
] = 1
_OPENS_CHUNK = AFTER_SPACE | UNSPACED
_LONGEST_WORD = 1000  # characters between two spaces
_LONGEST_CITATION = len("[citation needed]")
_BULLET, _HYPHEN, _ELLIPSIS, _OPEN, _CLOSE = map(ord, "•-…[]")


class Lines(NamedTuple):
    """Line `i` is the bytes from `starts[i]` to `ends[i]`. Document `d` has those from `firsts[d]`.

    `chunks` are what white space separates, or words where a script has no spaces. A paragraph
    opens at each line that is FIRST.
    """

    starts: Out[I64]
    ends: Out[I64]
    characters: Out[I64]
    words: Out[I64]
    chunks: Out[I64]
    sentences: Out[I64]
    marks: Out[U16]
    hashes: Out[U64]
    firsts: Out[I64]

    def having(self, marks: int) -> Bools:
        """Which lines have any of these marks."""
        return (self.marks & marks).astype(bool)

    def where(self, chosen: Bools) -> "Lines":
        """The same documents with only some of their lines."""
        rows = np.flatnonzero(chosen)
        return Lines._make(
            [*(column[rows] for column in self[:-1]), rows.searchsorted(self.firsts)]
        )


def lines_of(words: Words) -> Lines:
    r"""The lines that the words are on.

    >>> from textbits.jobs.quality.words import cut_words
    >>> lines = lines_of(cut_words(Strings.of([" One. Two!\n\n- three"])))
    >>> lines.characters.tolist(), lines.sentences.tolist(), lines.having(BULLET).tolist()
    ([9, 7], [2, 1], [False, True])
    """
    openers = np.empty(int(words.breaks.sum()) + len(words.firsts), np.int64)
    n = _find_openers(words.classes, openers)
    columns = [np.empty(n, kind) for kind in (*[np.int64] * 6, np.uint16, np.uint64)]
    lines = Lines._make([*columns, openers[:n].searchsorted(words.firsts)])
    _describe(words, openers[: n + 1], classes_of_characters(), lines)
    return lines


@inline
def _has_endless_word(words: Words, first: int, stop: int) -> bool:
    chunk, found = first, False
    for word in range(first, stop):
        chunk = max(chunk, word * (words.classes[at(word)] & _OPENS_CHUNK != 0))
        found |= words.characters[at(word + 1)] - words.characters[at(chunk)] > _LONGEST_WORD
    return found


@inline
def _phrase_at(data: U8, i: int, end: int) -> int:
    """LOREM_IPSUM or NOTICE, if one starts here in any case."""
    for phrase in range(len(_PHRASE_OFFSETS) - 1):
        j, k, stop = i, _PHRASE_OFFSETS[phrase], _PHRASE_OFFSETS[phrase + 1]
        while k < stop and j < end and data[at(j)] | 0x20 == _PHRASE_BYTES[at(k)]:
            j, k = j + 1, k + 1
        if k == stop:
            return NOTICE if phrase else LOREM_IPSUM
    return 0


@inline
def _before_citations(data: U8, start: int, end: int) -> int:
    """Where a line ends, but for any short notes in square brackets."""
    while end > start and data[at(end - 1)] == _CLOSE:
        i, least = end - 1, max(start + 1, end - _LONGEST_CITATION)
        while i >= least and data[at(i)] != _OPEN:
            i -= 1
        if i < least:
            break
        end = i
    return end


@inline
def _marks_at_ends(data: U8, table: U16, start: int, end: int) -> int:
    first = decode(data, start, end)[0]
    marks = BULLET * ((first == _BULLET) | (first == _HYPHEN))
    end = _before_citations(data, start, end)
    last = decode(data, step_back(data, start, end), end)[0]
    if last == _ELLIPSIS or (end >= start + 3 and leading(data, end - 3, end) == THREE_DOTS):
        marks |= ELLIPSIS
    classes = table[at(last)]
    return int(marks | STOPPED * (classes & FULL_STOP != 0) | QUOTED * (classes & QUOTE != 0))


@kernel
def _find_openers(classes: U16, openers: Out[I64]) -> int:
    """List the first word of each line, and then the end of the last."""
    n = 0
    for word in range(len(classes)):
        openers[at(n)] = word
        n += classes[word] & OPENS_LINE != 0
    openers[n] = len(classes)
    return n


@kernel
def _describe(words: Words, openers: I64, table: U16, lines: Lines) -> None:
    data = words.data
    for line in range(len(openers) - 1):
        first, stop = openers[line], openers[line + 1]
        start, end = words.starts[first] + 0, words.ends[stop - 1] + 0
        marks = _marks_at_ends(data, table, start, end)
        if end - start > _LONGEST_WORD and _has_endless_word(words, first, stop):
            marks |= ENDLESS_WORD
        digest, chunks, sentences, stopped, every = at(0), 0, 1, False, 0
        for word in range(first, stop):
            classes, size = words.classes[at(word)] + 0, words.characters[at(word + 1)]
            digest, every = chained(digest, words.hashes[at(word)]), every | classes
            is_symbol = classes & (LETTER | DIGIT) == 0
            chunks += classes & _OPENS_CHUNK != 0
            # A sentence starts at the first real word after a full stop that stands alone.
            sentences += stopped & (not is_symbol)
            is_stop = (classes & FULL_STOP != 0) & (size - words.characters[at(word)] == 1)
            stopped = is_symbol & (stopped | is_stop)
            opening = load64(data, words.starts[at(word)] + 0) & _FOUR_BYTES | _OPENING_BITS
            if _OPENS_PHRASE[opening % at(_OPENINGS)]:
                marks |= _phrase_at(data, words.starts[at(word)] + 0, end)
        lines.starts[line], lines.ends[line], lines.hashes[line] = start, end, digest
        lines.characters[line] = characters_in(data, start, end)
        lines.words[line], lines.chunks[line] = stop - first, chunks
        lines.sentences[line] = sentences
        marks |= BRACED * (every & BRACE != 0) | FIRST * (every & OPENS_PARAGRAPH != 0)
        lines.marks[line] = marks
