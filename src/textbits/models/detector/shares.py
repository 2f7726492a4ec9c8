"""A language's share of a mixed text.

Viterbi's algorithm puts each word in one of two states: the language's own, where it pays its
excess, or foreign, where it pays a flat rate. Changing state has a price, so a name or a loan makes
no foreign stretch. The foreign words are *set aside*, and then scored as a text of their own.
"""

import numpy as np

from textbits.core.intrinsics import at, prefetch
from textbits.core.jit import inline
from textbits.core.masks import characters_in
from textbits.models.detector.model import (
    BIT,
    CAP,
    EXCLUDED,
    FIRST_GROUP,
    LANGUAGE,
    USUAL_END,
    Layout,
    Tables,
    layout_of,
    listed_bucket,
    word_hash,
)
from textbits.models.detector.prepare import has_digit
from textbits.models.detector.scripts import HAN, NO_SCRIPT, vote
from textbits.models.detector.text_score import (
    Answer,
    Buffers,
    Words,
    discount_of,
    score_in_full,
)
from textbits.models.detector.word_cost import held_costs

SET_ASIDE = 64  # a bit in a word's script
PER_FOREIGN_VOTE = 2 * BIT  # a word's excess in a language of another script

_FOREIGN_RATE, _SWITCH = 4 * BIT, 12 * BIT
_UNKNOWN_EXCESS, _TELLING_COST = 3 * BIT, 11 * BIT
_ENTERED_OWN, _ENTERED_FOREIGN = 1, 2  # the bits of a word's step on the way back
# The split stands if the own words, or the others, are plainly in a language.
_PLAIN_OWN, _PLAIN_REST = 0.9, 0.5


@inline
def share_out(
    words: Words, script: int, answer: Answer, settled: bool, tables: Tables, buffers: Buffers
) -> tuple[Answer, float]:
    """The answer for a text that may be mixed, and its share. All other words are left set aside.

    Unless the answer is `settled`, it is scored again on its own words, and gives way to another
    language of the script that has more of the text.
    """
    own, rest, others = _set_aside(words, script, answer.column, tables, buffers)
    if not own or not rest:
        _take_back(words, script)
        return answer, (own + rest) / max(own + rest + others, 1)
    total, parts = own + rest + others, (answer, answer)
    for part in range(int(settled), 2):
        if part:
            _swap(words, script)
        found = score_in_full(words, script, tables, buffers, False, False)
        parts = (parts[0], found) if part else (found, found)
    first, second = parts
    languages = tables.columns[LANGUAGE]
    distinct = min(first.column, second.column) >= 0
    distinct = distinct and languages[first.column] != languages[second.column]
    if not distinct or (first.confidence < _PLAIN_OWN and second.confidence < _PLAIN_REST):
        _take_back(words, script)
        return answer, (own + rest) / total
    if rest > own and not settled and not second.mixed and second.confidence >= _PLAIN_REST:
        return second, rest / total
    _swap(words, script)
    return first, own / total


@inline
def _set_aside(
    words: Words, script: int, column: int, tables: Tables, buffers: Buffers
) -> tuple[int, int, int]:
    """Set aside the foreign stretches. Return the sizes of the words that are left, of those set
    aside in the same script, and of those in others.
    """
    group = layout_of(tables, tables.scripts[script, FIRST_GROUP])
    for i in range(words.size):
        start, end = words.offsets[at(i)], words.offsets[at(i + 1)]
        buffers.hashes[at(i)] = hashed = word_hash(words.text, start, end)
        prefetch(tables.keys, listed_bucket(group, hashed))
    steps = buffers.hashes  # a word's step replaces its hash
    as_own = as_foreign = counted = all_steps = 0
    for i in range(words.size):
        step = _ENTERED_OWN * (as_foreign + _SWITCH < as_own)
        step |= _ENTERED_FOREIGN * (as_own + _SWITCH < as_foreign)
        as_own, as_foreign = min(as_own, as_foreign + _SWITCH), min(as_foreign, as_own + _SWITCH)
        if _is_counted(words, i):
            hashed = np.uint64(buffers.hashes[at(i)])
            if words.scripts[at(i)] != script:
                size = words.offsets[at(i + 1)] - words.offsets[at(i)]
                excess = PER_FOREIGN_VOTE * vote(words.scripts[at(i)], size)
            else:
                excess = _excess(hashed, group, column, tables)
            as_own += excess >> discount_of(words, i)
            as_foreign, counted = as_foreign + _FOREIGN_RATE, counted + 1
        steps[at(i)], all_steps = step, all_steps | step
    is_foreign = as_foreign < as_own
    if not is_foreign and not all_steps & _ENTERED_OWN:
        return counted, 0, 0  # nothing is foreign, so the words need no measuring
    own = rest = others = 0
    for i in range(words.size - 1, -1, -1):
        size = _size(words, i) * _is_counted(words, i)
        own += size * (not is_foreign)
        rest += size * (is_foreign and words.scripts[at(i)] == script)
        others += size * (is_foreign and words.scripts[at(i)] != script)
        words.scripts[at(i)] |= SET_ASIDE * is_foreign
        is_foreign ^= steps[at(i)] & (_ENTERED_FOREIGN if is_foreign else _ENTERED_OWN) != 0
    return own, rest, others


@inline
def _is_counted(words: Words, i: int) -> bool:
    start, end = words.offsets[at(i)], words.offsets[at(i + 1)]
    return words.scripts[at(i)] != NO_SCRIPT and not has_digit(words.text, start, end)


@inline
def _excess(hashed: np.uint64, group: Layout, column: int, tables: Tables) -> int:
    """A word's excess in a column of the script whose first group is given. None is spelled out."""
    g, usual_end = (
        tables.scripts[at(group.script), FIRST_GROUP],
        tables.scripts[at(group.script), USUAL_END],
    )
    least = own = EXCLUDED
    while True:
        is_own = 0 <= column - group.first_column < group.width
        costs = held_costs(tables, group, hashed, (column - group.first_column) * is_own)
        least, own, g = min(least, costs[0]), costs[1] if is_own else own, g + 1
        if g >= usual_end and column < group.first_column + group.width:
            break
        group = layout_of(tables, g)
    if own == EXCLUDED:  # it is foreign only if another group has it as a frequent word
        return int(tables.columns[CAP, column]) if least < _TELLING_COST else _UNKNOWN_EXCESS
    return int(min(own - least, tables.columns[CAP, column]))


@inline
def _size(words: Words, i: int) -> int:
    """A word's characters, with its space. A Han character counts as two."""
    characters = characters_in(words.text, words.offsets[at(i)], words.offsets[at(i + 1)])
    return 2 * characters if words.scripts[at(i)] == HAN else characters + (characters > 1)


@inline
def _swap(words: Words, script: int) -> None:
    """Set aside the script's words that were not, and take back those that were."""
    for i in range(words.size):
        words.scripts[at(i)] ^= SET_ASIDE * (words.scripts[at(i)] & ~SET_ASIDE == script)


@inline
def _take_back(words: Words, script: int) -> None:
    for i in range(words.size):
        if words.scripts[at(i)] == script | SET_ASIDE:
            words.scripts[at(i)] = script
