"""The scanner: UTF-8 in, folded tokens out, as a character table directs.

A table has one uint32 a code point: the flags below, and above them the folded code point. ASCII
must fold to ASCII, and no character may fold to one over 1.5 times its size in UTF-8.
"""

from textbits.core.arrays import I64, U8, U32, Out
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel

# What a character does. With neither flag, it separates tokens.
WORD = 1  # starts or continues a run
SINGLE = 2  # is a token by itself
KIND = WORD | SINGLE
# What its neighbours ask about it.
LETTER = 4
CASED = 8
CASE_IGNORABLE = 16
UNSTABLE = 32  # the text around it may need rewriting first: see `normalise`
# At most one of these says that it depends on its neighbours or spans several letters.
SPECIAL = 7 << 6
MARK = 1 << 6  # joins whatever token is open
JOINER = 2 << 6  # stays inside a word
APOSTROPHE = 3 << 6  # stays between letters, unless it ends an elision
SIGMA = 4 << 6  # has another lower case at the end of a word
SPELLED = 5 << 6  # folds to two or three ASCII letters, seven bits each, first letter lowest
GAP = 6 << 6  # among characters, a run of these between two symbols is one space
NOTED = 1 << 9  # means nothing here; a caller can ask whether the text held any

FOLD_SHIFT = 11
FLAGS = (1 << FOLD_SHIFT) - 1
_NOT_PLAIN = SPECIAL | UNSTABLE | NOTED
MALFORMED = 0xD800  # stands for bytes that are not UTF-8


@inline
def decode(data: U8, i: int, end: int) -> tuple[int, int]:
    """The code point at `i` and its size in bytes."""
    lead = data[at(i)] + 0
    if lead < 0x80:
        return lead, 1
    if lead < 0xE0:
        if lead >= 0xC2 and i + 2 <= end:
            return (lead & 0x1F) << 6 | data[at(i + 1)] & 0x3F, 2
    elif lead < 0xF0:
        if i + 3 <= end:
            return (lead & 0xF) << 12 | (data[at(i + 1)] & 0x3F) << 6 | data[at(i + 2)] & 0x3F, 3
    elif i + 4 <= end:
        high = (lead & 7) << 18 | (data[at(i + 1)] & 0x3F) << 12
        return min(high | (data[at(i + 2)] & 0x3F) << 6 | data[at(i + 3)] & 0x3F, 0x10FFFF), 4
    return MALFORMED, 1


@inline
def encode(point: int, out: U8, w: int) -> int:
    """Write a code point at `w` and return its size in bytes."""
    if point < 0x80:
        out[at(w)] = point
        return 1
    if point < 0x800:
        out[at(w)], out[at(w + 1)] = 0xC0 | point >> 6, 0x80 | point & 0x3F
        return 2
    if point < 0x10000:
        out[at(w)], out[at(w + 1)] = 0xE0 | point >> 12, 0x80 | point >> 6 & 0x3F
        out[at(w + 2)] = 0x80 | point & 0x3F
        return 3
    out[at(w)], out[at(w + 1)] = 0xF0 | point >> 18, 0x80 | point >> 12 & 0x3F
    out[at(w + 2)], out[at(w + 3)] = 0x80 | point >> 6 & 0x3F, 0x80 | point & 0x3F
    return 4


@inline
def step_back(data: U8, start: int, i: int) -> int:
    """Where the character before `i` begins."""
    i -= 1
    while i > start and data[at(i)] & 0xC0 == 0x80:
        i -= 1
    return i


@inline
def _entry_at(data: U8, table: U32, i: int, end: int) -> int:
    return int(table[at(decode(data, i, end)[0])]) + 0 if i < end else 0


@inline
def _lower_sigma(data: U8, table: U32, start: int, i: int, end: int) -> int:
    """Unicode's Final_Sigma rule: ς after a cased letter and before none, else σ."""
    before, j = CASE_IGNORABLE, i
    while before & CASE_IGNORABLE and j > start:
        j = step_back(data, start, j)
        before = _entry_at(data, table, j, end)
    after, j = CASE_IGNORABLE, i
    while after & CASE_IGNORABLE:
        j += decode(data, j, end)[1]
        after = _entry_at(data, table, j, end)
    final = before & (CASED | CASE_IGNORABLE) == CASED and not after & CASED
    return 0x3C2 if final else 0x3C3


@inline
def _is_elision(text: U8, start: int, end: int, elisions: I64) -> bool:
    """Is the word so far among the `elisions`, a perfect hash table of packed ASCII?"""
    if end - start > 8:
        return False
    packed = 0
    for i in range(start, end):
        if text[at(i)] >= 0x80:
            return False
        packed = packed << 7 | text[at(i)] | 0x20
    return bool(elisions[at(at(packed) % at(len(elisions)))] == packed)


@inline
def _plain_words(
    data: U8, i: int, end: int, table: U32, text: U8, w: int, offsets: I64, n: int, previous: int
) -> tuple[int, int, int, int]:
    """`scan_words` for as long as characters need nothing but their entries.

    Where a token ends cannot be predicted, so there is no branch on it: this always writes, and
    advances only if what it wrote counts.
    """
    while i < end:
        lead = data[at(i)] + 0
        if lead < 0x80:
            entry, size = table[at(lead)] + 0, 1
            if entry & _NOT_PLAIN:
                break
            text[at(w)] = entry >> FOLD_SHIFT
        elif 0xC2 <= lead < 0xE0 and i + 2 <= end:
            entry, size = table[at((lead & 0x1F) << 6 | data[at(i + 1)] & 0x3F)] + 0, 2
            folded = entry >> FOLD_SHIFT
            if entry & _NOT_PLAIN or not 0x80 <= folded < 0x800:
                break
            text[at(w)], text[at(w + 1)] = 0xC0 | folded >> 6, 0x80 | folded & 0x3F
        else:
            point, size = decode(data, i, end)
            entry = table[at(point)] + 0
            if (
                entry & _NOT_PLAIN
                or size != 3
                or (entry >> FOLD_SHIFT != point) & (entry & KIND > 0)
            ):
                break
            text[at(w)], text[at(w + 1)] = lead, data[at(i + 1)]
            text[at(w + 2)] = data[at(i + 2)]
        kind = entry & KIND
        offsets[at(n)] = w
        n += kind > previous & WORD
        w += size * (kind != 0)
        i, previous = i + size, entry
    return i, n, w, previous


@inline
def _plain_characters(
    data: U8, i: int, end: int, table: U32, points: U32, n: int
) -> tuple[int, int]:
    """`scan_characters` for as long as characters need nothing but their entries."""
    while i < end:
        lead = data[at(i)] + 0
        if lead < 0x80:
            entry, size = table[at(lead)] + 0, 1
        else:
            point, size = decode(data, i, end)
            entry = table[at(point)] + 0
        if entry & _NOT_PLAIN:
            break
        points[at(n)] = entry >> FOLD_SHIFT
        i, n = i + size, n + (entry & KIND != 0)
    return i, n


@kernel
def scan_words(
    data: U8,
    documents: I64,
    table: U32,
    elisions: I64,
    text: Out[U8],
    offsets: Out[I64],
    firsts: Out[I64],
    starts: Out[I64],
    ends: Out[I64],
) -> int:
    """Cut documents into tokens, and return which of UNSTABLE and NOTED any character had.

    Token `t` is `text[offsets[t]:offsets[t + 1]]`, and document `d` has the tokens from
    `firsts[d]` up to `firsts[d + 1]`. Unless `starts` is empty, token `t` came from
    `data[starts[t]:ends[t + 1]]`. With `n` bytes of data, `text` needs 1.5 n + 4 places, and the
    arrays indexed by token n + 1.
    """
    spans = len(starts) > 0
    n = w = seen = last_end = joiners_end = 0
    for document in range(len(documents) - 1):
        firsts[document] = n
        first, end = documents[document], documents[document + 1]
        i, previous = first, 0
        while i < end:
            if not spans:
                i, n, w, previous = _plain_words(data, i, end, table, text, w, offsets, n, previous)
                if i == end:
                    break
            point, size = decode(data, i, end)
            entry = table[at(point)] + 0
            seen |= entry
            folded, kind, special = entry >> FOLD_SHIFT, entry & KIND, entry & SPECIAL
            begins = kind > previous & WORD
            if special == MARK:
                if previous & KIND:
                    entry, begins = previous, False
            elif special == SIGMA:
                folded = _lower_sigma(data, table, first, i, end)
            elif special == JOINER and previous & WORD:
                joiners_end = max(joiners_end, i)  # a run is measured once
                while _entry_at(data, table, joiners_end, end) & SPECIAL == JOINER:
                    joiners_end += decode(data, joiners_end, end)[1]
                if _entry_at(data, table, joiners_end, end) & WORD:
                    entry, kind, begins = previous, WORD, False
            elif special == APOSTROPHE:
                between = previous & _entry_at(data, table, i + size, end) & LETTER
                if between and not _is_elision(text, offsets[at(n - 1)], w, elisions):
                    entry, kind, begins = WORD, WORD, False
            offsets[at(n)] = w
            if spans:
                starts[at(n)], ends[at(n)] = i, last_end
                last_end = i + size if kind else last_end
            n += begins
            if special == SPELLED:
                while folded:
                    w += encode(folded & 0x7F, text, w)
                    folded >>= 7
            elif kind:
                w += encode(folded, text, w)
            previous = entry
            i += size
    firsts[len(documents) - 1], offsets[n] = n, w
    if spans:
        ends[n] = last_end
    return seen & (UNSTABLE | NOTED)


@kernel
def scan_characters(
    data: U8,
    documents: I64,
    table: U32,
    points: Out[U32],
    firsts: Out[I64],
    starts: Out[I64],
    ends: Out[I64],
) -> int:
    """Like `scan_words` where each symbol is one character: write their folded code points.

    The arrays indexed by symbol need 1.5 n + 2 places.
    """
    spans = len(starts) > 0
    n = seen = 0
    for document in range(len(documents) - 1):
        firsts[document] = n
        first, end = documents[document], documents[document + 1]
        i, after_gap = first, 0
        while i < end:
            if not spans:
                i, n = _plain_characters(data, i, end, table, points, n)
                if i == end:
                    break
            point, size = decode(data, i, end)
            entry = table[at(point)] + 0
            seen |= entry
            folded, special = entry >> FOLD_SHIFT, entry & SPECIAL
            kept = entry & KIND != 0
            if special:
                if special == SIGMA:
                    folded = _lower_sigma(data, table, first, i, end)
                elif special == GAP:
                    kept = n > firsts[document] and n != after_gap
                    after_gap = n + kept
                while special == SPELLED and folded >= 0x80:
                    points[at(n)] = folded & 0x7F
                    if spans:
                        starts[at(n)], ends[at(n + 1)] = i, i + size
                    n, folded = n + 1, folded >> 7
            points[at(n)] = folded
            if spans:
                starts[at(n)], ends[at(n + 1)] = i, i + size
            n += kept
            i += size
        if n == after_gap and n > firsts[document]:  # a gap at the end is between nothing
            n -= 1
    firsts[len(documents) - 1] = n
    return seen & (UNSTABLE | NOTED)
