"""How much a document says, judged with no model: the guard against dots and repeated lines."""

import threading

import numpy as np

from textbits.core.arrays import F64, I32, I64, U8, Out
from textbits.core.intrinsics import at, load64, mix
from textbits.core.jit import inline, kernel
from textbits.core.strings import Strings
from textbits.core.utf8 import decode
from textbits.tokens.unicode import CODE_POINTS

SHORTEST_REPEAT = 16  # bytes, read as two words
COPY_BYTES = 4  # what it costs to say where a copy comes from, and how long it is
BITS_TO_LEARN = 2.0  # for each distinct character, or every short text would look dull

_SLOT_BITS = 14
_SEED_LOW, _SEED_HIGH = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD1B54A32D192ED03)
_C_LOG_C = np.arange(1024) * np.log2(np.maximum(np.arange(1024), 1))


class _Scratch(threading.local):
    """A count for each code point: too large to clear for each call, so each leaves it at zero."""

    def __init__(self) -> None:
        self.counts = np.zeros(CODE_POINTS, np.int32)
        self.seen = np.empty(CODE_POINTS + 1, np.int32)


_scratch = _Scratch()


def entropies_of(texts: Strings) -> F64:
    """Each document's entropy in bits per character, if it has n of them:

        (1 - r) H + 2 d / n

    H is the entropy of its character frequencies, d its number of distinct characters, and r the
    share of its bytes that are saved by copying earlier runs of 16 or more, at 4 bytes per copy.

    >>> entropies_of(Strings.of(["abcd", "........", "", "abcd" * 8])).tolist()
    [4.0, 0.25, 0.0, 0.75]
    """
    entropies, repeated = np.empty(len(texts)), np.empty(len(texts), np.int64)
    _repeated_bytes(texts.data, texts.offsets, np.full(1 << _SLOT_BITS, -1, np.int32), repeated)
    counts, seen = _scratch.counts, _scratch.seen
    _entropies(texts.data, texts.offsets, repeated, counts, seen, entropies)
    return entropies


@kernel
def _repeated_bytes(data: U8, offsets: I64, latest: Out[I32], repeated: Out[I64]) -> None:
    """As in LZ77, `latest` holds the last position of each hash, so far repeats are forgotten."""
    for document in range(len(repeated)):
        start, end = offsets[document], offsets[document + 1]
        total = covered_to = distance = 0
        for i in range(start, end - SHORTEST_REPEAT + 1):
            low, high = load64(data, i), load64(data, i + 8)
            slot = mix(low ^ _SEED_LOW, high ^ _SEED_HIGH) >> at(64 - _SLOT_BITS)
            earlier = max(latest[slot], 0)
            known = latest[slot] >= start
            latest[slot] = i
            if (load64(data, earlier) == low) & known and load64(data, earlier + 8) == high:
                total += i + SHORTEST_REPEAT - max(i, covered_to)
                if i >= covered_to or i - earlier != distance:
                    total -= COPY_BYTES
                covered_to, distance = i + SHORTEST_REPEAT, i - earlier
        repeated[document] = max(total, 0)


@inline
def _c_log_c(c: np.int64 | int) -> float:
    return float(_C_LOG_C[at(c)] if c < len(_C_LOG_C) else c * np.log2(c))


@kernel
def _entropies(
    data: U8, offsets: I64, repeated: I64, counts: Out[I32], seen: Out[I32], entropies: Out[F64]
) -> None:
    for document in range(len(entropies)):
        i, end = offsets[document], offsets[document + 1]
        size, n, distinct = end - i, 0, 0
        while i < end:
            code, width = decode(data, i, end)
            i += width
            seen[at(distinct)] = code
            distinct += counts[at(code)] == 0
            counts[at(code)] += 1
            n += 1
        bits = _c_log_c(n)  # n H = n log n - sum of c log c
        for k in range(distinct):
            count, counts[at(seen[k])] = counts[at(seen[k])], 0
            bits -= _c_log_c(np.int64(count))
        fresh = 1 - repeated[document] / max(size, 1)
        entropies[document] = (fresh * bits + BITS_TO_LEARN * distinct) / max(n, 1)
