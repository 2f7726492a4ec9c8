"""The vocabulary: distinct strings, numbered in the order in which they arrive.

A hash table of ids points into an array of 16-byte keys. A key is the whole of a string under 16
bytes, so most lookups touch no text; a longer string is compared byte for byte.
"""

import os
from typing import Any, NamedTuple

import numpy as np

from textbits.core.arrays import I32, I64, U8, U64, Grid, Out, grown
from textbits.core.intrinsics import SCRATCH_WORDS, at, load64, mix, prefetch, scratch
from textbits.core.jit import inline, kernel
from textbits.core.string_ops import head, short_head
from textbits.core.strings import Strings

ABSENT = -1

# Drawn afresh in each process, so that no text can be written to collide. No id depends on it.
_SECRET = np.frombuffer(os.urandom(16), np.uint64)
_SLOTS_PER_STRING = 4
_BLOCK = SCRATCH_WORDS // 3


class HashTable(NamedTuple):
    """A vocabulary, as kernels take it. Id `i` has `keys[i]`, and `pool[edges[i]:edges[i + 1]]`."""

    slots: Out[I32]
    keys: Out[Grid[U64]]
    pool: Out[U8]
    edges: Out[I64]
    secret: U64


class Vocabulary:
    """Numbers strings exactly. Any number of threads may `find`; only one may `add`.

    >>> vocabulary = Vocabulary()
    >>> vocabulary.add(Strings.of(["le", "chat", "le"])).tolist()
    [0, 1, 0]
    >>> vocabulary.find(Strings.of(["chat", "chien"])).tolist()
    [1, -1]
    """

    def __init__(self, strings: Strings | None = None) -> None:
        self._size = 0
        slots, keys = np.full(_SLOTS_PER_STRING, ABSENT, np.int32), np.zeros((1, 2), np.uint64)
        self.table = HashTable(slots, keys, np.zeros(0, np.uint8), np.zeros(2, np.int64), _SECRET)
        if strings is not None:
            self._reserve(len(strings), len(strings.data))
            self.add(strings)

    @classmethod
    def with_room(cls, strings: int) -> "Vocabulary":
        """An empty one, whose table a kernel can fill with about so many words."""
        vocabulary = cls()
        vocabulary._reserve(strings, 16 * strings)
        return vocabulary

    def __len__(self) -> int:
        return self._size

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.strings,)

    @property
    def strings(self) -> Strings:
        """The string of each id."""
        edges = self.table.edges[: self._size + 1]
        return Strings(self.table.pool[: edges[-1]], edges)

    def add(self, strings: Strings) -> I32:
        """Each string's id, a new one if need be."""
        ids = np.empty(len(strings), np.int32)
        done = 0
        while done < len(ids):
            room = max(self._size + 1, min(len(ids), 1 << 13))
            longest = strings.offsets[done + 1] - strings.offsets[done]
            self._reserve(room, max(self.table.edges[self._size] + longest, 8 * room))
            done, self._size = add_ids(
                strings.data, strings.offsets, done, self._size, ids, self.table
            )
        return ids

    def find(self, strings: Strings) -> I32:
        """Each string's id, or ABSENT."""
        ids = np.empty(len(strings), np.int32)
        find_ids(strings.data, strings.offsets, ids, self.table)
        return ids

    def _reserve(self, strings: int, size: int) -> None:
        slots, keys, pool, edges, _ = self.table
        if strings > len(keys):
            capacity = 1 << (strings - 1).bit_length()
            keys, edges = grown(keys, capacity), grown(edges, capacity + 1)
            slots = np.full(_SLOTS_PER_STRING * capacity, ABSENT, np.int32)
            _rehash(keys, self._size, _SECRET, slots)
        self.table = HashTable(slots, keys, grown(pool, size), edges, _SECRET)


@inline
def _key(data: U8, start: int, size: int, secret: U64) -> tuple[np.uint64, np.uint64]:
    low, high = head(data, start, size)
    if size >= 16:  # the first word becomes a hash of all the bytes
        for i in range(start + 8, start + size - 8, 8):
            low = mix(low ^ secret[0], load64(data, i) ^ secret[1])
        low = mix(low ^ secret[0], load64(data, start + size - 8) ^ secret[1]) + np.uint64(size)
    return low, high


@inline
def _same(data: U8, start: int, size: int, pool: U8, edges: I64, known: int) -> bool:
    """Compare strings of eight bytes or more."""
    other = edges[at(known)]
    if edges[at(known + 1)] - other != size:
        return False
    difference = load64(data, start + size - 8) ^ load64(pool, other + size - 8)
    for i in range(0, size - 8, 8):
        difference |= load64(data, start + i) ^ load64(pool, other + i)
    return bool(difference == 0)


@inline
def _home(low: np.uint64, high: np.uint64, secret: Any, slots: I32) -> np.uint64:
    mixed = mix(low ^ secret[0], high ^ secret[1]) * np.uint64(0x9E3779B97F4A7C15)
    return np.uint64(mixed >> np.uint64(32) & at(len(slots) - 1))


@inline
def _probe(data: U8, start: int, size: int, table: HashTable) -> tuple[np.uint64, int]:
    """The string's slot and id, or the empty slot where it belongs and ABSENT."""
    slots, keys, pool, edges, secret = table
    low, high = _key(data, start, size, secret)
    slot = _home(low, high, secret, slots)
    while True:
        known = slots[slot]
        if known == ABSENT or (
            (keys[at(known), 0] ^ low) | (keys[at(known), 1] ^ high) == 0
            and (size < 16 or _same(data, start, size, pool, edges, known))
        ):
            return slot, known
        slot = at(slot + at(1)) & at(len(slots) - 1)


@kernel
def _guess(
    data: U8, offsets: I64, ids: Out[I32], table: HashTable, adding: bool, work: Out[U64]
) -> int:
    """Settle the strings of a block that one look settles, which is most; list the rest in `work`.

    Each step prefetches for the next, so that the cache misses of a whole block overlap. An empty
    home slot settles a string as ABSENT, unless the caller is `adding` it.
    """
    slots, keys, _, _, secret = table
    readable = len(ids)
    while readable and offsets[at(readable - 1)] + 16 > len(data):
        readable -= 1
    seeds = secret[0], secret[1]
    for i in range(readable):
        size = offsets[i + 1] - offsets[i]
        low, high = short_head(data, offsets[i], size & 15)
        work[i] = slot = _home(low, high, seeds, slots)
        work[_BLOCK + i], work[2 * _BLOCK + i] = low, high | at(-(size > 15))  # marks a long one
        prefetch(slots, np.int64(slot))
    for i in range(readable):
        ids[i] = known = slots[work[i]]
        prefetch(keys, 2 * known)
    left = 0
    for i in range(readable):
        low, high, row = work[_BLOCK + i], work[2 * _BLOCK + i], at(max(ids[i], 0))
        taken = ((keys[row, 0] ^ low) | (keys[row, 1] ^ high) != 0) & (ids[i] != ABSENT)
        work[at(left)] = i
        left += taken | (high == np.uint64(-1)) | adding & (ids[i] == ABSENT)
    for i in range(readable, len(ids)):
        work[at(left)] = i
        left += 1
    return left


@kernel
def find_ids(data: U8, offsets: I64, ids: Out[I32], table: HashTable) -> None:
    """Look up the first `len(ids)` strings."""
    work = scratch(np.uint64)
    for block in range(0, len(ids), _BLOCK):
        some = ids[block : block + _BLOCK]
        for j in range(_guess(data, offsets[block:], some, table, False, work)):
            i = at(block) + work[j]
            size = offsets[i + at(1)] - offsets[i]
            ids[i] = _probe(data, offsets[i], size, table)[1]


@kernel
def add_ids(
    data: U8, offsets: I64, done: int, count: int, ids: Out[I32], table: HashTable
) -> tuple[int, int]:
    """Number strings from `done` on until room runs out; return the new `done` and `count`."""
    slots, keys, pool, edges, secret = table
    work = scratch(np.uint64)
    for block in range(done, len(ids), _BLOCK):
        some = ids[block : block + _BLOCK]
        for left in range(_guess(data, offsets[block:], some, table, True, work)):
            i = block + np.int64(work[left])
            start, size = offsets[at(i)], offsets[at(i + 1)] - offsets[at(i)]
            slot, known = _probe(data, start, size, table)
            if known == ABSENT:
                end = edges[at(count)]
                if count == len(keys) or end + size > len(pool):
                    return int(i), count
                for j in range(size):
                    pool[at(end + j)] = data[at(start + j)]
                keys[at(count), 0], keys[at(count), 1] = _key(data, start, size, secret)
                edges[at(count + 1)] = end + size
                slots[slot] = known = count
                count += 1
            ids[at(i)] = known
    return len(ids), count


@kernel
def _rehash(keys: Grid[U64], count: int, secret: U64, slots: Out[I32]) -> None:
    for known in range(count):
        slot = _home(keys[known, 0], keys[known, 1], secret, slots)
        while slots[slot] != ABSENT:
            slot = at(slot + at(1)) & at(len(slots) - 1)
        slots[slot] = known
