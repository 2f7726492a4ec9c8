"""What one word costs in each language of its script: -log2 P(word | L), where

    P(word | L) = (1 - u) * frequency of the word in L + u * P(its characters | L's Markov chain)

and u is the share of L's words that no list holds. For a word in the tables this was worked out in
training. Any other is *spelled out*: its cost is the sum of its n-grams' rows.

Rows are seldom in the processor's cache, so the work has two steps. `locate_word` finds a word's
rows, prefetches them and writes a *record* of where they are; `write_costs` adds them up later.
"""

import numpy as np

from textbits.core.arrays import I32, I64, U8, U64, Grid, Out
from textbits.core.intrinsics import at, choose, first_bit, prefetch
from textbits.core.jit import inline, kernel
from textbits.core.masks import padded
from textbits.core.simd import LANES, filled, load, load_nibbles, plus, store, times
from textbits.core.strings import Strings
from textbits.core.utf8 import decode
from textbits.models.detector.model import (
    BIT,
    BOUNDARY,
    CHARACTER_BITS,
    EXCLUDED,
    FLOOR_MASK,
    NGRAM_STEP,
    ORDER,
    PRIOR,
    UNLISTED,
    WIDEST_GROUP,
    Layout,
    Model,
    Tables,
    find_common,
    find_listed,
    find_ngram,
    layout_of,
    listed_bucket,
    unpack_listed,
    word_hash,
)
from textbits.models.detector.prepare import has_digit
from textbits.models.detector.scripts import NO_SCRIPT, SCRIPTS, script_at

# A record is the word's hash, the cost that every column pays, the number of n-grams, and where
# each one's row starts. A common word has _COMMON for that number, and one row.
_HASH, _FLOOR, _COUNT, _ROWS = range(4)
_COMMON = -1
_LONGEST_WORD = 40  # characters; the rest of a longer one is not read
LONGEST_RECORD = _ROWS + _LONGEST_WORD + 1
_REMEMBERED_WORDS = 512

_UNSEEN_CHARACTER = 20 * BIT


def no_spellings() -> Grid[I64]:
    """Room for the records of the words that one model has lately spelled out."""
    return np.zeros((_REMEMBERED_WORDS, LONGEST_RECORD), np.int64)


def hashes_and_scripts(words: Strings) -> tuple[U64, U8]:
    """Each word's hash and script. A word with a digit in it has no script."""
    hashes, scripts = np.empty(len(words), np.uint64), np.empty(len(words), np.uint8)
    _hash_each(padded(words.data), words.offsets, hashes, scripts)
    return hashes, scripts


def word_costs(model: Model, script: str, words: Strings) -> Grid[I32]:
    """The cost of each word in each column of a script that the model has."""
    columns = model.script_columns[script]
    width = columns.stop - columns.start
    costs = np.empty(len(words) * width + WIDEST_GROUP, np.int32)
    text, record = padded(words.data), np.empty(LONGEST_RECORD, np.int64)
    _cost_each(
        text, words.offsets, model.tables, SCRIPTS.index(script), no_spellings(), record, costs
    )
    return costs[:-WIDEST_GROUP].reshape(len(words), width)


@inline
def prefetch_word(
    text: U8, start: int, end: int, tables: Tables, group: Layout, spellings: Grid[I64]
) -> None:
    """Start fetching all that a word's costs in a group will wait for."""
    hashed = word_hash(text, start, end)
    index = find_common(tables.keys, group, hashed)
    if index >= 0:
        prefetch_common(tables, group, group.common_rows + index * group.width)
    else:
        prefetch(tables.keys, listed_bucket(group, hashed))
        _spell(text, start, end, hashed, tables, group, spellings)


@inline
def prefetch_common(tables: Tables, group: Layout, row: int) -> None:
    """Start fetching a common word's row."""
    for offset in (0, group.width // 2, group.width - 1):
        prefetch(tables.rows, row + offset)


@inline
def held_costs(tables: Tables, group: Layout, hashed: np.uint64, column: int) -> tuple[int, int]:
    """A word's least cost in a group, and its cost in one of its columns, from the tables alone.

    Both are EXCLUDED for a word that they lack.
    """
    index = find_common(tables.keys, group, hashed)
    if index >= 0:
        floor = tables.keys[at(group.common_keys + index)] & FLOOR_MASK
        return floor, floor + tables.rows[at(group.common_rows + index * group.width + column)]
    bucket, found = find_listed(tables.keys, group, hashed)
    least = own = EXCLUDED
    while found:
        listed, cost, lead = unpack_listed(tables.keys[at(bucket + first_bit(found))])
        least, own = min(least, cost), min(own, cost + lead * (listed != column))
        found &= found - 1
    return least, own


@inline
def locate_word(
    text: U8,
    start: int,
    end: int,
    hashed: np.uint64,
    tables: Tables,
    group: Layout,
    spellings: Grid[I64],
    record: I64,
    long_lead: int,
) -> int:
    """Write the record of the word `text[start:end]`, and return the record's length.

    A word that a candidate lists with a `long_lead` is not spelled out: every
    language that does not list it is taken to be behind by just that lead.
    """
    keys = tables.keys
    index = find_common(keys, group, hashed)
    if index >= 0:
        record[_FLOOR], record[_COUNT] = keys[at(group.common_keys + index)] & FLOOR_MASK, _COMMON
        record[_ROWS] = row = group.common_rows + index * group.width
        prefetch_common(tables, group, row)
        return _ROWS + 1
    record[_HASH] = hashed
    bucket, found = find_listed(keys, group, hashed)
    if found:
        column, cost, lead = unpack_listed(keys[at(bucket + first_bit(found))])
        prior = tables.columns[PRIOR, group.first_column + min(column, group.width - 1)]
        if lead >= long_lead and prior < EXCLUDED:
            record[_FLOOR], record[_COUNT] = cost + lead, 0
            return _ROWS
    spelling = spellings[at(_spell(text, start, end, hashed, tables, group, spellings))]
    for i in range(_FLOOR, _ROWS + spelling[_COUNT]):
        record[at(i)] = spelling[at(i)]
    return int(_ROWS + spelling[_COUNT])


@inline
def _spell(
    text: U8,
    start: int,
    end: int,
    hashed: np.uint64,
    tables: Tables,
    group: Layout,
    spellings: Grid[I64],
) -> int:
    """Return the row of `spellings` that has the word's record, which is made unless it is there.

    Texts repeat their words, and one that is scored again would otherwise be spelled out again.
    """
    key = np.int64(hashed) + group.first_column
    slot = int(key & _REMEMBERED_WORDS - 1)
    record = spellings[at(slot)]
    if record[_HASH] == key:
        return slot
    history, count, floor, row_size = np.uint64(BOUNDARY), 0, 0, group.width // 2
    for _ in range(_LONGEST_WORD + 1):
        point, size = decode(text, start, end) if start < end else (BOUNDARY, 1)
        history = (history << np.uint64(CHARACTER_BITS)) | np.uint64(point & 0xFFFF)
        index = _longest_ngram(tables, group, history)
        if index < 0:
            floor += _UNSEEN_CHARACTER
        else:
            floor += tables.keys[at(group.ngram_keys + index)] & FLOOR_MASK
            record[at(_ROWS + count)] = row = group.ngram_rows + index * row_size
            prefetch(tables.rows, row)
            prefetch(tables.rows, row + row_size - 1)
            count += 1
        start += size
        if start > end:
            break
    record[_HASH], record[_FLOOR], record[_COUNT] = key, floor, count
    return slot


@inline
def _longest_ngram(tables: Tables, group: Layout, history: np.uint64) -> int:
    """All orders but the first are tried at once, since branches would often be mispredicted."""
    index = -1
    for order in range(2, ORDER + 1):
        found = find_ngram(tables.keys, group, history, order)
        index = choose(found >= 0, found, index)
    return index if index >= 0 else find_ngram(tables.keys, group, history, 1)


@inline
def write_costs(record: I64, tables: Tables, group: Layout, costs: I32) -> tuple[int, bool]:
    """Write a word's cost in each column of a group. `costs` needs WIDEST_GROUP elements.

    Return the record's length, and whether the tables hold the word.
    """
    floor, count = filled(record[_FLOOR]), record[_COUNT]
    if count == _COMMON:
        for column in range(0, group.width, LANES):
            store(costs, column, plus(load(tables.rows, record[_ROWS] + column), floor))
        return _ROWS + 1, True
    for column in range(0, group.width, LANES):
        steps = filled(0)
        for i in range(_ROWS, _ROWS + count):
            steps = plus(steps, load_nibbles(tables.rows, record[at(i)] + (column >> 1)))
        fixed = plus(load(tables.columns[UNLISTED], group.first_column + column), floor)
        store(costs, column, plus(times(steps, filled(NGRAM_STEP)), fixed))
    bucket, found = find_listed(tables.keys, group, np.uint64(record[_HASH]))
    listed = found != 0
    while found:
        column, cost, _ = unpack_listed(tables.keys[at(bucket + first_bit(found))])
        costs[at(column)] = min(costs[at(column)], cost)
        found &= found - 1
    return _ROWS + count, listed


@kernel
def _hash_each(text: U8, offsets: I64, hashes: Out[U64], scripts: Out[U8]) -> None:
    for i in range(len(hashes)):
        start, end = offsets[i], offsets[i + 1]
        hashes[i] = word_hash(text, start, end)
        scripts[i] = NO_SCRIPT if has_digit(text, start, end) else script_at(text, start, end)


@kernel
def _cost_each(
    text: U8,
    offsets: I64,
    tables: Tables,
    script: int,
    spellings: Out[Grid[I64]],
    record: Out[I64],
    costs: Out[I32],
) -> None:
    written = 0
    for i in range(len(offsets) - 1):
        start, end = offsets[i], offsets[i + 1]
        hashed = word_hash(text, start, end)
        for g in range(len(tables.layouts)):
            group = layout_of(tables, g)
            if group.script == script:
                locate_word(text, start, end, hashed, tables, group, spellings, record, EXCLUDED)
                write_costs(record, tables, group, costs[written:])
                written += group.width
