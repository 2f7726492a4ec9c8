"""Which strings of a vocabulary match a pattern. No pattern takes more than linear time."""

import re

import numpy as np

from textbits.core.arrays import I32, I64, U8, Bools, Out
from textbits.core.errors import UsageError
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.strings import Strings
from textbits.core.utf8 import decode
from textbits.query.syntax import FUZZY, REGEX, Pattern

ANY_CASE = "(?i)"  # put before a regular expression where the tokenizer ignores case

_ASTERISK = ord("*")
# RE2's own classes hold only ASCII. Each is spelled for outside brackets, then for inside.
_CLASSES = {
    r"\w": (r"[\pL\pM\pN_]", r"\pL\pM\pN_"),
    r"\W": (r"[^\pL\pM\pN_]", r"\pP\pS\pZ"),
    r"\d": (r"\p{Nd}", r"\p{Nd}"),
    r"\D": (r"\P{Nd}", r"\P{Nd}"),
    "[:alpha:]": ("[:alpha:]", r"\pL\pM"),
    "[:alnum:]": ("[:alnum:]", r"\pL\pM\pN"),
    "[:lower:]": ("[:lower:]", r"\p{Ll}"),
    "[:upper:]": ("[:upper:]", r"\p{Lu}"),
}


def matching(pattern: Pattern, strings: Strings) -> Bools:
    """Which of the strings match a wildcard, a regular expression or a fuzzy word, as a whole.

    >>> words = Strings.of(["amour", "amours", "armour", "aime"])
    >>> matching(Pattern("wildcard", "am*r*"), words).tolist()
    [True, True, False, False]
    """
    if pattern.kind == REGEX:
        return _matching_regex(pattern.text, strings)
    if pattern.kind == FUZZY:
        edits = pattern.edits or usual_edits(pattern.text)
        return edit_distances(pattern.text, strings, edits) <= edits
    found = np.empty(len(strings), np.bool_)
    _match_wildcard(Strings.of([pattern.text]).data, strings.data, strings.offsets, found)
    return found


def usual_edits(word: str) -> int:
    """How far a near spelling may be from a word."""
    return 1 if len(word) < 8 else 2


def edit_distances(word: str, strings: Strings, most: int, letters: I64 | None = None) -> U8:
    """The characters to insert, delete, replace or swap to make each string, or `most + 1`.

    `letters` are the strings' `letter_sets`, if those are at hand.

    >>> edit_distances("wrod", Strings.of(["word", "wrod", "world", "wöd", "sword"]), 1).tolist()
    [1, 0, 2, 2, 2]
    """
    points = np.array(list(map(ord, word)), np.int32)
    distances, rows = np.empty(len(strings), np.uint8), np.empty(3 * (len(word) + 1), np.int64)
    letters = letter_sets(strings) if letters is None else letters
    _edit_distances(points, strings.data, strings.offsets, letters, most, rows, distances)
    return distances


def letter_sets(strings: Strings) -> I64:
    """For each string, a bit per character, which is chosen by its code point's last six bits."""
    letters = np.empty(len(strings), np.int64)
    _write_letter_sets(strings.data, strings.offsets, letters)
    return letters


def _matching_regex(regex: str, strings: Strings) -> Bools:
    """By RE2, which never backtracks."""
    import pyarrow
    import pyarrow.compute

    written = regex.removeprefix(ANY_CASE)
    spelled, in_brackets = regex.removesuffix(written), False
    pieces = re.findall(r"\[:\w+:\]|\\.|.", written)
    for before, piece, after in zip(["|", *pieces], pieces, [*pieces[1:], "|"], strict=False):
        if piece == r"\b" and "|" in (before, after):
            continue  # the word's own edge, which RE2 would see only beside an ASCII letter
        in_brackets = piece == "[" or (in_brackets and piece != "]")
        spelled += _CLASSES[piece][in_brackets] if piece in _CLASSES else piece
    column = strings.to_arrow()
    try:
        pyarrow.compute.match_substring_regex(pyarrow.array([""]), spelled)  # such as `a)(b`
        found = pyarrow.compute.match_substring_regex(column, f"^(?:{spelled})$")
    except (pyarrow.ArrowInvalid, UnicodeError) as error:
        reason = str(error).removeprefix("Invalid regular expression: ").replace(ANY_CASE, "")
        raise UsageError(
            f"/{written}/ is no regular expression that RE2 reads ({reason}). "
            "Mend it, or take the query as plain words with `syntax=False`."
        ) from None
    return np.asarray(found.to_numpy(zero_copy_only=False), np.bool_)


@kernel
def _match_wildcard(pattern: U8, data: U8, offsets: I64, found: Out[Bools]) -> None:
    tail = 0  # the bytes after the last asterisk, which rule out most strings at once
    while tail < len(pattern) and pattern[len(pattern) - 1 - tail] != _ASTERISK:
        tail += 1
    for s in range(len(found)):
        start, end = offsets[s], offsets[s + 1]
        possible = end - start >= tail
        for i in range(tail * possible):
            possible &= data[at(end - 1 - i)] == pattern[at(len(pattern) - 1 - i)]
        found[s] = possible and _fits(pattern, data, start, end)


@inline
def _fits(pattern: U8, data: U8, i: int, end: int) -> bool:
    """After a mismatch, only the last asterisk need take one more byte."""
    p, after_asterisk, taken_to = 0, -1, i
    while i < end:
        if p < len(pattern) and pattern[at(p)] == _ASTERISK:
            p, after_asterisk, taken_to = p + 1, p + 1, i
            if p == len(pattern):
                return True
        elif p < len(pattern) and pattern[at(p)] == data[at(i)]:
            p, i = p + 1, i + 1
        elif after_asterisk < 0:
            return False
        else:
            p, i, taken_to = after_asterisk, taken_to + 1, taken_to + 1
    while p < len(pattern) and pattern[at(p)] == _ASTERISK:
        p += 1
    return p == len(pattern)


@kernel
def _write_letter_sets(data: U8, offsets: I64, letters: Out[I64]) -> None:
    for s in range(len(letters)):
        own, is_last = 0, True  # of a character's bytes
        for i in range(offsets[s + 1] - 1, offsets[s] - 1, -1):
            own |= int(is_last) << (data[at(i)] & 63)
            is_last = data[at(i)] & 0xC0 != 0x80
        letters[s] = own


@kernel
def _edit_distances(
    word: I32, data: U8, offsets: I64, letters: I64, most: int, rows: Out[I64], distances: Out[U8]
) -> None:
    """An edit adds one letter at most, and loses one at most. That rules out most strings."""
    own = 0
    for point in word:
        own |= 1 << (point & 63)
    for s in range(len(distances)):
        added, lost, distances[s] = letters[s] & ~own, own & ~letters[s], most + 1
        for _ in range(most):
            added, lost = added & (added - 1), lost & (lost - 1)
        start, end = offsets[s], offsets[s + 1]
        if added | lost == 0 and len(word) - most <= end - start <= 4 * (len(word) + most):
            length = 0
            for i in range(start, end):
                length += data[at(i)] & 0xC0 != 0x80
            if abs(length - len(word)) <= most:
                distances[s] = min(_edit_distance(word, data, start, end, rows), most + 1)


@inline
def _edit_distance(word: I32, data: U8, i: int, end: int, rows: I64) -> int:
    """The optimal string alignment distance. `rows` holds the last three rows of its table."""
    size = len(word) + 1
    older, old, new, previous = 0, size, 2 * size, -1
    for j in range(size):
        rows[old + j] = j
    while i < end:
        point, width = decode(data, i, end)
        rows[new] = rows[old] + 1
        for j in range(1, size):
            cost = min(rows[old + j], rows[new + j - 1]) + 1
            cost = min(cost, rows[old + j - 1] + (word[j - 1] != point))
            if j > 1 and word[j - 2] == point and word[j - 1] == previous:
                cost = min(cost, rows[older + j - 2] + 1)
            rows[new + j] = cost
        older, old, new, previous, i = old, new, older, point + 0, i + width
    return int(rows[old + size - 1])
