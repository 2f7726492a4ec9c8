"""`trends`: how often some terms occur in each group of a corpus, or along a text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from textbits.core.arrays import I64, grown, offsets_of
from textbits.core.conditions import Condition, Where
from textbits.core.errors import TextbitsError, UsageError, check_whole
from textbits.core.grouping import GroupFinder, Grouping
from textbits.core.progress import note
from textbits.core.table import Table
from textbits.corpus.groups import with_fields
from textbits.corpus.texts import Texts
from textbits.query.matcher import KeepsTexts, Tokenised, checked_phrase, map_tokenised, narrowed
from textbits.query.syntax import Phrase
from textbits.tokens.tokenizer import Tokenizer

PARTS = 10
MOST_PARTS = 100_000

# The groups' names, and a row for each group: its words, then the count of each term.
_Counted = tuple[list[Any], I64]
_Map = Callable[[Callable[[Tokenised], Any]], Iterator[Any]]


def trends(
    texts: Texts | KeepsTexts,
    terms: str | Sequence[str],
    tokenizer: str | Tokenizer = "words",
    *,
    by: str | None = None,
    parts: int | None = None,
    where: Where = None,
    syntax: bool = True,
    threads: int | None = None,
) -> "Trends":
    """A row per group and term: group, term, count, per_million, and the group's `words`.

    The groups are those of `Corpus.by`. Without `by` they are equal `parts` of the texts, end to
    end: 10 by default. A term is a query, as for `concordance`. `texts` may be an Index.

    >>> trends("la gare, le train, les trains, la fin", ["train*"], parts=2)
    group  term    count  per_million  words
        1  train*      1  250,000.000      4
        2  train*      1  250,000.000      4
    """
    chosen = Tokenizer.of(tokenizer)
    terms = list(terms) if isinstance(terms, Iterable) and not isinstance(terms, str) else [terms]
    if not (phrases := [checked_phrase(term, chosen, syntax) for term in terms]):
        raise UsageError("There is no term to follow. Give at least one.")
    if by is not None and parts is not None:
        raise UsageError("The groups come from `by` or from `parts`. Give one of them.")
    grouping = None if by is None else Grouping.parse(by)
    if grouping and not isinstance(texts, KeepsTexts):
        texts = with_fields(texts, "by")
    texts, conditions = narrowed(texts, where)
    fields = [grouping.field] if grouping else []
    each = partial(map_tokenised, texts=texts, tokenizer=chosen, threads=threads, fields=fields)
    if grouping:
        names, counts = _by_field(each, phrases, conditions, grouping)
    else:
        parts = check_whole("parts", PARTS if parts is None else parts, 1, MOST_PARTS)
        names, counts = _along(each, phrases, conditions, parts)
    if not counts[:, 0].any():
        if where:
            raise TextbitsError(f"No text with {chosen.unit}s meets `where`. Check the values.")
        raise TextbitsError(f"The texts have no {chosen.unit}s. Give some that have.")
    if absent := [repr(t) for t, own in zip(terms, counts.T[1:], strict=True) if not own.any()]:
        note(f"Found nowhere: {', '.join(absent)}. Check how the texts spell such words.")
    words, found = np.repeat(counts[:, 0], len(terms)), counts[:, 1:].ravel()
    table = Trends(
        {
            "group": [name for name in names for _ in terms],
            "term": terms * len(names),
            "count": found,
            "per_million": 1e6 * found / np.maximum(words, 1),
            "words": words,
        }
    )
    table.by = by
    return table


class Trends(Table):
    """The table of `trends`, which knows what its groups are `by`: None is for equal parts."""

    by: str | None = None


def _by_field(
    each: _Map, phrases: list[Phrase], conditions: Sequence[Condition], grouping: Grouping
) -> _Counted:
    def count(texts: Tokenised) -> tuple[list[Any], I64, I64]:
        values = texts.field(grouping.field)
        counts = [texts.lengths, *(_per_document(texts, phrase) for phrase in phrases)]
        if conditions:
            rows = np.flatnonzero(texts.passing(conditions))
            values, counts = [values[row] for row in rows.tolist()], [c[rows] for c in counts]
        keys, places = grouping.keys(values)
        sums = [np.bincount(places, column, len(keys)) for column in counts]
        return keys, places, np.array(sums, np.int64).T

    finder, width = GroupFinder(grouping), len(phrases) + 1
    by_number = np.zeros(0, np.int64)
    for keys, places, counts in each(count):
        numbers = finder.number(keys, places)
        by_number = grown(by_number, (numbers.max(initial=0) + 1) * width)
        by_number[numbers[:, None] * width + np.arange(width)] += counts
    names, group_of = finder.groups()
    totals = np.zeros((len(names) + 1, width), np.int64)  # the last row is for no group
    np.add.at(totals, group_of, by_number[: len(group_of) * width].reshape(-1, width))
    return names, totals[:-1]


def _along(
    each: _Map, phrases: list[Phrase], conditions: Sequence[Condition], parts: int
) -> _Counted:
    def locate(texts: Tokenised) -> tuple[int, list[I64]]:
        """How many words count, and how many of those stand before each match."""
        starts = [texts.find(phrase, conditions)[0] for phrase in phrases]
        if not conditions and not texts.matcher.tokenizer.stop_words:
            return int(texts.layout.documents[-1]), starts
        left_out = offsets_of(texts.lengths * ~texts.passing(conditions))
        places = [texts.symbols_before(own) - left_out[texts.documents_of(own)] for own in starts]
        return int(texts.lengths.sum() - left_out[-1]), places

    words, places = 0, [[np.zeros(0, np.int64)] for _ in phrases]
    for size, found in each(locate):
        for all_of_them, some in zip(places, found, strict=True):
            all_of_them.append(some + words)
        words += size
    parts = max(min(parts, words), 1)
    edges = np.arange(parts + 1) * words // parts
    ends = (np.concatenate(own).clip(max=words - 1).searchsorted(edges) for own in places)
    return list(range(1, parts + 1)), np.diff([edges, *ends]).T


def _per_document(texts: Tokenised, phrase: Phrase) -> I64:
    return np.bincount(texts.documents_of(texts.find(phrase)[0]), minlength=len(texts))
