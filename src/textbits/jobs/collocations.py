"""`collocations`: the symbols that keep company more than chance would have them."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I32, I64, Array, Out, grown, largest
from textbits.core.conditions import Where
from textbits.core.errors import UsageError, check_choice, check_whole
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.string_ops import sorted_union, take
from textbits.core.table import Table
from textbits.corpus.batch import Batch, Origin, in_batches
from textbits.corpus.shards import map_batches
from textbits.corpus.texts import Batched, Texts
from textbits.counts.counter import count
from textbits.counts.encoded import Terms
from textbits.measures.keyness import g_squared
from textbits.query.matcher import (
    KeepsTexts,
    Matcher,
    Tokenised,
    checked_phrase,
    map_tokenised,
    narrowed,
)
from textbits.query.syntax import Phrase
from textbits.tokens.sentences import split_sentences
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import ABSENT

MEASURES = ("g2", "pmi", "logdice")
WINDOW = 5


class _Counted(NamedTuple):
    """Of `total` places, `chances` are beside the first of a pair and `overall` hold the second."""

    terms: Terms
    together: I64
    chances: Array
    overall: Array
    total: int
    frequencies: Array  # of the first and of the second, added up


def collocations(
    texts: Texts | KeepsTexts,
    term: str | None = None,
    tokenizer: str | Tokenizer = "words",
    *,
    measure: str = "g2",
    window: int | tuple[int, int] | None = None,
    min_count: int = 3,
    k: int | None = None,
    where: Where = None,
    syntax: bool = True,
    threads: int | None = None,
) -> Table:
    """Rank adjacent pairs or, given a `term`, the symbols within `window` (5) places of it.

    The term may be a pattern or a phrase, and the window a pair: places to the left and to the
    right. Nothing is counted across the end of a sentence. `texts` may be an `Index`.

    A row for each of the `k` best that occur at least `min_count` times, and more often than if
    they were independent: term, count, expected, pmi = log2(count / expected), Dunning's g2, and
    Rychlý's logdice = 14 + log2(2 count / the sum of the two frequencies).

    >>> best = collocations(["a b c", "a b d", "c a b", "d c"])[0]
    >>> best.term, best.count, round(best.pmi, 3), best.logdice
    (('a', 'b'), 3, 1.222, 14.0)
    """
    chosen = Tokenizer.of(tokenizer)
    check_choice("measure", measure, MEASURES)
    check_whole("min_count", min_count, 1)
    k = k if k is None else check_whole("k", k)
    if term is not None:
        phrase = checked_phrase(term, chosen, syntax)
        counted = _near(texts, where, phrase, chosen, _sides(window), min_count, threads)
    elif window is None:
        counted = _pairs(texts, where, chosen, threads)
    else:
        raise UsageError("A window lies around a term. Give the term, or leave out the window.")

    terms, together, chances, overall, total, frequencies = counted
    expected = chances * (overall / max(total, 1))
    kept = np.flatnonzero((together >= min_count) & (together > expected * (1 + 1e-12)))
    together, expected, chances = together[kept], expected[kept], chances[kept]
    columns = {
        "count": together,
        "expected": expected,
        "pmi": np.log2(together / expected),
        "g2": g_squared(together, overall[kept] - together, chances, total - chances),
        "logdice": 14 + np.log2(2 * together / frequencies[kept]),
    }
    best = largest(columns[measure], k)
    ranked = {name: column[best] for name, column in columns.items()}
    return Table({"term": terms.spell(kept[best])} | ranked)


def _sides(window: object) -> tuple[int, int]:
    if not isinstance(window, tuple | list):
        reach = check_whole("window", WINDOW if window is None else window, 1, 1 << 31)
        return reach, reach
    sides = [check_whole("Each side of the window", side, 0, 1 << 31) for side in window]
    if len(sides) != 2 or not any(sides):
        raise UsageError(f"The window {window!r} is not two sides with some place. Try (0, 3).")
    return sides[0], sides[1]


def _pairs(
    texts: Texts | KeepsTexts, where: Where, tokenizer: Tokenizer, threads: int | None
) -> _Counted:
    def sentences(batch: Batch) -> Batch:
        cut = split_sentences(batch.texts).texts
        return Batch(cut, [Origin(None, range(len(cut)))])

    texts, conditions = narrowed(texts, where)
    if isinstance(texts, KeepsTexts):
        tokens = texts.tokenised(tokenizer)
        kept = tokens.fields_of(tokens.passing(conditions))
        texts = Batched(Batch(some, [Origin(None, range(len(some)))]) for some in in_batches(kept))
    if not tokenizer.by_character:
        texts = Batched(map_batches(sentences, texts, threads))
    counts = count(texts, tokenizer, 2, threads=threads)
    (pairs, together), (symbols, occurrences) = counts.ngrams(2), counts.ngrams(1)
    frequencies = np.bincount(symbols[:, 0], occurrences)
    chances, overall = (np.bincount(side, together)[side] for side in pairs.T)
    terms, both = Terms(counts.alphabet.strings, pairs), frequencies[pairs].sum(axis=1)
    return _Counted(terms, together, chances, overall, int(together.sum()), both)


def _near(
    texts: Texts | KeepsTexts,
    where: Where,
    phrase: Phrase,
    tokenizer: Tokenizer,
    sides: tuple[int, int],
    min_count: int,
    threads: int | None,
) -> _Counted:
    """A place that two windows reach counts once. A stop word takes a place, but is not counted."""
    texts, conditions = narrowed(texts, where)
    # By thread, each token's count near the phrase, inside it, and anywhere.
    by_token: dict[Matcher, list[I64]] = defaultdict(lambda: list(np.zeros((3, 0), np.int64)))

    def add(tokens: Tokenised) -> int:
        starts, ends = tokens.find(phrase, conditions)
        counts = by_token[tokens.matcher] = [
            grown(c, len(tokens.tokens)) for c in by_token[tokens.matcher]
        ]
        kept = tokens.passing(conditions)
        anywhere = tokens.occurrences if kept.all() else tokens.occurrences_in(kept)
        counts[2][: len(anywhere)] += anywhere
        ids, sentences = tokens.encoded.ids, tokens.layout.sentences
        _count_windows(ids, sentences, starts, ends, *sides, *counts[:2])
        return len(starts)

    matches = sum(map_tokenised(add, texts, tokenizer, threads, sentences=True))
    by_symbol = {matcher: _by_symbol(matcher, counts) for matcher, counts in by_token.items()}
    least = -(-min_count // max(len(by_symbol), 1))  # which some thread must have counted
    symbols, _ = sorted_union([take(m.symbols, c[0] >= least) for m, c in by_symbol.items()])
    sums, totals = np.zeros((3, len(symbols)), np.int64), np.zeros(3, np.int64)
    for matcher, counts in by_symbol.items():
        own = matcher.find_symbols(symbols)
        sums[:, own != ABSENT] += counts[:, own[own != ABSENT]]
        totals += counts.sum(axis=1)
    (near, inside, anywhere), chances = sums, np.full(len(symbols), totals[0])
    total = int(totals[2] - totals[1])
    return _Counted(
        Terms.single(symbols), near, chances, anywhere - inside, total, matches + anywhere
    )


def _by_symbol(matcher: Matcher, counts: list[I64]) -> I64:
    symbols, size = matcher.symbol_of_token + 1, len(matcher.symbols) + 1  # stop words go first
    return np.array([np.bincount(symbols, c[: len(symbols)], size)[1:] for c in counts], np.int64)


@kernel
def _count_windows(
    ids: I32,
    sentences: I64,
    starts: I64,
    ends: I64,
    left: int,
    right: int,
    near: Out[I64],
    inside: Out[I64],
) -> None:
    """Count each place once: as inside a match if it is, else as near one."""
    first = last = done = 0  # the sentences where the match starts and ends; the places counted
    reach = inside_to = 0  # of the matches so far
    for m in range(len(starts) + 1):
        start = starts[m] if m < len(starts) else len(ids)
        for i in range(done, min(inside_to, start)):
            inside[at(ids[at(i)])] += 1
        for i in range(max(done, inside_to), min(reach, start)):
            near[at(ids[at(i)])] += 1
        if m < len(starts):
            while sentences[at(first + 1)] <= start:
                first += 1
            last = max(last, first)
            while sentences[at(last + 1)] < ends[m]:
                last += 1
            for i in range(max(done, reach, start - left, sentences[at(first)]), start):
                near[at(ids[at(i)])] += 1
            done, inside_to = start, max(inside_to, ends[m])
            reach = max(reach, min(ends[m] + right, sentences[at(last + 1)]))
