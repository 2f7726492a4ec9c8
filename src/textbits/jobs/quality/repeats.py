"""How much of a document repeats itself: in lines, in paragraphs and in n-grams of words.

Things are taken to be equal if their 64-bit hashes are.
"""

from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I32, I64, U64, Bools, Grid, Out
from textbits.core.intrinsics import at, choose
from textbits.core.jit import inline, kernel
from textbits.jobs.quality.words import Words, chained

LONGEST_TOP, LONGEST = 4, 10  # up to here the commonest n-gram counts, and then all that recur


class _Scratch(NamedTuple):
    """For one document: the n-grams that may recur, and a hash table of them."""

    places: Out[I32]  # the word at which each starts
    hashes: Out[U64]
    originals: Out[I32]  # the first that is equal to each
    counts: Out[I32]  # of each original
    slots: Out[I32]


def _scratch(firsts: I64) -> _Scratch:
    most = int(np.diff(firsts).max(initial=0)) + 1
    places, originals, counts = np.empty((3, most), np.int32)
    slots = np.empty(8 * most, np.int32)
    return _Scratch(places, np.empty(most, np.uint64), originals, counts, slots)


def repeats(hashes: U64, firsts: I64) -> Bools:
    """Which of the hashes have occurred before in their own document.

    >>> repeats(np.array([7, 8, 7, 7], np.uint64), np.array([0, 3, 4])).tolist()
    [False, False, True, False]
    """
    repeated = np.empty(len(hashes), np.bool_)
    _mark_repeats(hashes, firsts, _scratch(firsts), repeated)
    return repeated


def joined_hashes(hashes: U64, firsts: I64) -> U64:
    """One hash for each run of hashes."""
    joined = np.zeros(len(firsts) - 1, np.uint64)
    _join(hashes, firsts, joined)
    return joined


def ngram_characters(words: Words) -> Grid[I64]:
    """Row n has, for each document, the characters that its n-grams of words repeat.

    Up to LONGEST_TOP, those are in all occurrences of the commonest n-gram, with a space between
    words. Above, they are in the words of each n-gram that has occurred before, none counted twice.
    """
    found = np.zeros((LONGEST + 1, len(words.breaks)), np.int64)
    _count_ngrams(words, _scratch(words.firsts), found)
    return found


@inline
def _find_originals(hashes: U64, n: int, scratch: _Scratch) -> None:
    size = 4
    while size < 4 * n:
        size *= 2
    slots, mask = scratch.slots, at(size - 1)
    for i in range(size):
        slots[at(i)] = -1
    for i in range(n):
        own = hashes[at(i)]
        slot = own & mask
        original = choose(slots[slot] < 0, i, slots[slot] + 0)
        while hashes[at(original)] != own:
            slot = (slot + at(1)) & mask
            original = choose(slots[slot] < 0, i, slots[slot] + 0)
        slots[slot] = scratch.originals[at(i)] = original
        scratch.counts[at(i)] = 0
        scratch.counts[at(original)] += 1


@kernel
def _mark_repeats(hashes: U64, firsts: I64, scratch: _Scratch, repeated: Out[Bools]) -> None:
    for document in range(len(firsts) - 1):
        first, stop = firsts[document], firsts[document + 1]
        _find_originals(hashes[first:stop], stop - first, scratch)
        for i in range(stop - first):
            repeated[first + i] = scratch.originals[i] != i


@kernel
def _join(hashes: U64, firsts: I64, joined: Out[U64]) -> None:
    for run in range(len(joined)):
        for i in range(firsts[run], firsts[run + 1]):
            joined[run] = chained(joined[run], hashes[i])


@inline
def _top_characters(characters: I32, order: int, n: int, scratch: _Scratch) -> int:
    """Of equally common n-grams the first counts, even if none recurs."""
    place, most = 0, 1
    for i in range(n):
        if scratch.counts[at(i)] > most:
            place, most = scratch.places[at(i)] + 0, scratch.counts[at(i)] + 0
    return int(most * (characters[place + order] - characters[place] + order - 1))


@inline
def _duplicate_characters(characters: I32, order: int, n: int, scratch: _Scratch) -> int:
    """Reading goes on after each duplicate, and what it passes over does not count as seen."""
    total = resume = 0
    for i in range(n):
        place, original = scratch.places[at(i)] + 0, scratch.originals[at(i)]
        if place >= resume:
            if scratch.counts[at(original)] < 0:
                resume = place + order
                total += characters[at(resume)] - characters[at(place)]
            else:
                scratch.counts[at(original)] *= -1  # seen
    return total


@inline
def _lengthen(words: U64, order: int, n: int, scratch: _Scratch) -> int:
    """Go on to the longer n-grams that may recur: those whose head and tail both do."""
    places, hashes, kept = scratch.places, scratch.hashes, 0
    recurs = n > 0 and abs(scratch.counts[0]) > 1
    for i in range(n - 1):
        place, next_recurs = (
            places[at(i)] + 0,
            abs(scratch.counts[at(scratch.originals[i + 1])]) > 1,
        )
        both = recurs & next_recurs & (places[at(i + 1)] == place + 1)
        places[at(kept)], hashes[at(kept)] = place, chained(hashes[at(i)], words[at(place + order)])
        kept, recurs = kept + both, next_recurs
    return kept


@kernel
def _count_ngrams(words: Words, scratch: _Scratch, found: Out[Grid[I64]]) -> None:
    for document in range(len(words.breaks)):
        first, stop = words.firsts[document], words.firsts[document + 1]
        own, characters = words.hashes[first:stop], words.characters[first : stop + 1]
        n = len(own) - 1
        for i in range(n):
            scratch.places[i], scratch.hashes[i] = i, chained(own[i], own[i + 1])
        for order in range(2, min(LONGEST, len(own)) + 1):
            _find_originals(scratch.hashes, n, scratch)
            if order <= LONGEST_TOP:
                found[order, document] = _top_characters(characters, order, n, scratch)
            else:
                found[order, document] = _duplicate_characters(characters, order, n, scratch)
            n = _lengthen(own, order, n, scratch)
