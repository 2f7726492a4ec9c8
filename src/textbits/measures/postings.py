"""Jensen-Shannon divergences by the hundred, from a sparse table of terms by parts.

Term `t` occurs `counts[e]` times in part `parts[e]`, for `e` from `offsets[t]` to
`offsets[t + 1]`, and a term's parts are in rising order.
"""

import numpy as np

from textbits.core.arrays import F64, I32, I64, Grid, Out
from textbits.core.executor import imap
from textbits.core.intrinsics import at, mix
from textbits.core.jit import inline, kernel

LANES = 64  # deals made at once: a part's side in each is one bit of a number
RARE = 32  # below this count a term has few ways to split, so their bits are remembered

_WORK_A_CALL = 1 << 21


def dealt_divergences(
    offsets: I64,
    parts: I32,
    counts: I32,
    weights: I64,
    target: int,
    deals: int,
    seed: int,
    threads: int | None,
) -> F64:
    """The divergence between the two hands of each of so many random deals of the parts.

    The first hand takes parts until their `weights` add up to as near `target` as they can.

    >>> parts, counts = np.array([[0, 1], [3, 3]], np.int32)
    >>> dealt_divergences(np.arange(3), parts, counts, np.ones(2, int), 1, 2, 0, 1).tolist()
    [1.0, 1.0]
    """
    sizes = np.zeros(len(weights), np.int64)
    private = np.zeros(len(weights), np.int64)
    _sum_parts(offsets, parts, counts, sizes, private)
    total, total_private = int(sizes.sum()), int(private.sum())
    steps = _steps(offsets)

    def deal(seeds: I64) -> F64:
        order = np.arange(len(weights), dtype=np.int32)
        hands = np.zeros(len(weights), np.int64)
        first, first_private = np.transpose(
            [
                _deal(weights, target, lane_seed, lane, sizes, private, order, hands)
                for lane, lane_seed in enumerate(seeds.tolist())
            ]
        )
        scales = 1 / np.array([first, total - first])
        # A term of one part alone is in one hand alone, and so costs half its frequency.
        bits: F64 = (first_private * scales[0] + (total_private - first_private) * scales[1]) / 2
        known, held = np.full((RARE * RARE, LANES), -1.0), np.empty(LANES, np.int64)
        for step in steps:
            _add_shared(offsets[step], parts, counts, hands, scales, known, held, bits)
        return bits

    rounds = np.random.default_rng(seed).integers(1 << 63, size=(-(-deals // LANES), LANES))
    alone = offsets[-1] < 1 << 14  # threads would take longer to start
    return np.concatenate(list(imap(deal, rounds, 1 if alone else threads)))[:deals].clip(0, 1)


def pairwise_divergences(
    offsets: I64, parts: I32, counts: I32, sizes: I64, threads: int | None
) -> F64:
    """The divergence between every two parts, none of which is empty.

    Parts with no term in common are 1 bit apart, so only the terms they share need a visit.

    >>> parts, counts = np.array([[0, 0, 1, 1], [1, 1, 1, 1]], np.int32)
    >>> pairwise_divergences(np.array([0, 1, 3, 4]), parts, counts, np.array([2, 2]), 1).tolist()
    [[0.0, 0.5], [0.5, 0.0]]
    """
    shares = counts / sizes[parts]
    own = shares * np.log2(shares)
    ends = np.repeat(offsets[1:], np.diff(offsets))
    by_part = np.argsort(parts, kind="stable")
    edges = np.searchsorted(parts[by_part], np.arange(len(sizes) + 1))
    saved = np.zeros((len(sizes), len(sizes)))

    def fill(part: int) -> None:
        _add_savings(by_part[edges[part] : edges[part + 1]], ends, parts, shares, own, saved[part])

    for _ in imap(fill, range(len(sizes)), threads):
        pass
    matrix: F64 = (1 - saved - saved.T).clip(0, 1)
    np.fill_diagonal(matrix, 0)
    return matrix


def _steps(offsets: I64) -> list[slice]:
    """Slices of `offsets` that each keep a kernel busy for a moment only."""
    marks = np.searchsorted(offsets, np.arange(0, offsets[-1], _WORK_A_CALL)).tolist()
    return [slice(a, b + 1) for a, b in zip(marks, [*marks[1:], len(offsets)], strict=True)]


@kernel
def _sum_parts(offsets: I64, parts: I32, counts: I32, sizes: Out[I64], private: Out[I64]) -> None:
    """Each part's size, and how much of it is terms that no other part has."""
    for term in range(len(offsets) - 1):
        alone = offsets[term + 1] - offsets[term] == 1
        for entry in range(offsets[term], offsets[term + 1]):
            sizes[at(parts[at(entry)])] += counts[at(entry)]
            private[at(parts[at(entry)])] += counts[at(entry)] * alone


@kernel
def _deal(
    weights: I64,
    target: int,
    seed: int,
    lane: int,
    sizes: I64,
    private: I64,
    order: Out[I32],
    hands: Out[I64],
) -> tuple[int, int]:
    """Draw a hand by a partial Fisher-Yates shuffle; return its sums of `sizes` and `private`."""
    state = np.uint64(seed)
    weight = size = size_private = 0
    for taken in range(len(order) - 1):
        state += np.uint64(0x9E3779B97F4A7C15)
        random = mix(state, state ^ np.uint64(0xD1B54A32D192ED03)) >> np.uint64(11)
        place = at(taken + np.int64(random * 2.0**-53 * (len(order) - taken)))
        part = at(order[place])
        if taken and 2 * weight + weights[part] > 2 * target:
            break
        order[place], order[at(taken)] = order[at(taken)], part
        hands[part] |= 1 << lane
        weight += weights[part]
        size += sizes[part]
        size_private += private[part]
    return size, size_private


@inline
def js_bits(p: float, q: float) -> float:
    """The bits of Jensen-Shannon divergence that a term with these two frequencies carries."""
    bits = 0.0
    if p > 0:
        bits += p * np.log2(2 * p / (p + q))
    if q > 0:
        bits += q * np.log2(2 * q / (p + q))
    return bits / 2


@kernel
def _add_shared(
    offsets: I64,
    parts: I32,
    counts: I32,
    hands: I64,
    scales: Grid[F64],
    known: Out[Grid[F64]],
    held: Out[I64],
    bits: Out[F64],
) -> None:
    """Add to each deal the bits of the terms that several parts hold."""
    for term in range(len(offsets) - 1):
        if offsets[term + 1] - offsets[term] == 1:
            continue
        total = 0
        for lane in range(LANES):
            held[lane] = 0
        for entry in range(offsets[term], offsets[term + 1]):
            hand, count = hands[at(parts[at(entry)])], counts[at(entry)]
            total += count
            for lane in range(LANES):
                held[lane] += count & -(hand >> lane & 1)
        for lane in range(LANES):
            split = at(total * RARE + held[lane] if total < RARE else 0)
            if split == 0 or known[split, lane] < 0:
                p, q = held[lane] * scales[0, lane], (total - held[lane]) * scales[1, lane]
                known[split, lane] = js_bits(p, q)
            bits[lane] += known[split, lane]


@kernel
def _add_savings(
    entries: I64, ends: I64, parts: I32, shares: F64, own: F64, saved: Out[F64]
) -> None:
    """Add what one part's terms take off its divergence from each later part that has them."""
    for i in range(len(entries)):
        mine = at(entries[i])
        for other in range(entries[i] + 1, ends[mine]):
            both = shares[mine] + shares[at(other)]
            saved[at(parts[at(other)])] += (both * np.log2(both) - own[mine] - own[at(other)]) / 2
