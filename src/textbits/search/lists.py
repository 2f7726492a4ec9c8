"""How a kernel reads and writes the lists of `Postings`.

Counts and places are little-endian numbers of `width` bytes, as few as the longest document needs.
"""

import numpy as np

from textbits.core.arrays import I32, I64, U8
from textbits.core.intrinsics import at, load64, prefetch
from textbits.core.jit import inline

# firsts, documents, counts, places, skips, width
Lists = tuple[I64, I32, U8, U8, I64, int]

PADDING = 8  # `number_at` reads eight bytes
SKIP = 16  # postings between two whose first place is recorded


@inline
def number_at(packed: U8, i: int, width: int) -> int:
    """Count or place number `i`."""
    return int(np.int64(load64(packed, i * width)) & ((1 << 8 * width) - 1))


@inline
def set_number(packed: U8, i: int, width: int, value: int) -> None:
    """Write it, and no byte beside it: another thread may own that."""
    packed[at(i * width)] = value
    if width > 1:
        packed[at(i * width + 1)] = value >> 8
        if width > 2:
            packed[at(i * width + 2)] = value >> 16
            packed[at(i * width + width - 1)] = value >> 8 * (width - 1)


@inline
def seek(documents: I32, low: int, high: int, document: int) -> int:
    """The last posting from `low` up to `high` that is not past a document, else `low`."""
    size = high - low
    while size > 1:
        half = size >> 1
        low += half * (documents[at(low + half)] <= document)
        size -= half
    return low


@inline
def posting_of(lists: Lists, term: int, document: int) -> int:
    """A term's posting for a document, or -1."""
    firsts, documents = lists[:2]
    posting = seek(documents, firsts[at(term)], firsts[at(term + 1)], document)
    return posting if documents[at(posting)] == document else -1


@inline
def first_place(lists: Lists, posting: int) -> int:
    """Where a posting's places start."""
    counts, _, skips, width = lists[2:]
    place = int(skips[at(posting // SKIP)])
    for earlier in range(posting - posting % SKIP, posting):
        place += number_at(counts, earlier, width)
    return place


@inline
def prefetch_places(lists: Lists, postings: I64) -> None:
    """Start fetching what `first_place` will read for these postings, and what it points to."""
    counts, places, skips, width = lists[2:]
    for posting in postings:
        prefetch(counts, posting * width)
        prefetch(places, (skips[at(posting // SKIP)] + posting % SKIP * 2) * width)
