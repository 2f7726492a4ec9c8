"""What a corpus is about: words that are all through it, and rare in its language in general."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from textbits.core.arrays import F64, I64, largest, offsets_of
from textbits.core.rows import Rows, add_occurrences
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.counts.counter import count_strings
from textbits.models.detector import word_bits
from textbits.tokens.languages import stop_lists
from textbits.tokens.lookup import Lookup
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import ABSENT

PARTS = 32
LEAST_RATIO = 4  # how many times as frequent as in the language a subject must be

_CANDIDATES = 2000
_WORDS_IN_A_PART = 500
_LEAST_COUNT = 3
_LEAST_SHARE = 0.05  # of the documents, for a language to count
_GRAMMAR = 1 / 2500  # a word this frequent in its language is no subject
_RAREST = 2.0**-17  # the model leaves many rarer words out, and prices them too high
_LEAST_LOWER_CASE = 0.1  # of a word's uses; a sentence's first word does not make it a name


def subjects(
    symbols: Strings, chunks: Sequence[Rows], languages: Mapping[str, int], k: int
) -> Table:
    """The `k` leading words: term, per_million, language_per_million and weight.

    The text is cut into up to 32 equal parts, and a word's frequency f is that of the median part,
    so one book's names do not count. With q in the language, its weight is f log2(f / q).
    """
    totals = np.zeros(len(symbols), np.int64)
    for chunk in chunks:
        add_occurrences(chunk.ids, totals)
    ids = largest(totals, _CANDIDATES)
    ids = ids[totals[ids] >= _LEAST_COUNT]
    words = take(symbols, ids).tolist()
    typical = _median_frequencies(chunks, len(symbols), ids)
    known = {code: count for code, count in languages.items() if code != "und"}
    main = [code for code, count in known.items() if count >= _LEAST_SHARE * sum(known.values())]
    usual = _usual_frequencies(words, main)
    stop_words = {word for code in main for word in stop_lists().get(code, ())}
    weights = typical * np.log2(np.maximum(typical / usual, 1))
    weights[~(typical >= LEAST_RATIO * usual) | (usual > _GRAMMAR)] = 0
    weights[np.array([word in stop_words for word in words], bool)] = 0
    best = largest(weights, k)[: np.count_nonzero(weights)]
    return Table(
        {
            "term": [words[i] for i in best.tolist()],
            "per_million": 1e6 * typical[best],
            "language_per_million": 1e6 * usual[best],
            "weight": weights[best],
        }
    )


def usual_case(
    terms: Collection[str], texts: Iterable[Strings], tokenizer: Tokenizer
) -> dict[str, str]:
    """How those of the terms that seldom stand in lower case are written in these texts."""
    if not tokenizer.lowercase or tokenizer.by_character:
        return {}
    cased = count_strings(texts, Tokenizer("words", lowercase=False), 1, 1)
    forms = defaultdict[str, Counter[str]](Counter)
    lowered = Lookup(Tokenizer("words"), Strings.of(list(terms))).encode(cased.alphabet.strings)
    near = np.flatnonzero(np.diff(offsets_of(lowered.ids != ABSENT)[lowered.offsets]))
    spelled = take(cased.alphabet.strings, near).tolist()
    for form, count in zip(spelled, cased.occurrences()[near].tolist(), strict=True):
        if form.lower() in terms:
            forms[form.lower()][form] = count
    return {
        term: own.most_common(1)[0][0]
        for term, own in forms.items()
        if own[term] < _LEAST_LOWER_CASE * own.total()
    }


def _median_frequencies(chunks: Sequence[Rows], symbols: int, wanted: I64) -> F64:
    """The frequency of some symbols, each in its median part of the text."""
    starts = offsets_of(np.array([len(chunk.ids) for chunk in chunks], np.int64)).tolist()
    parts = min(max(starts[-1] // _WORDS_IN_A_PART, 1), PARTS)
    counts, so_far = np.zeros(symbols, np.int64), [np.zeros(len(wanted), np.int64)]
    for low, high in pairwise(np.arange(parts + 1) * starts[-1] // parts):
        for chunk, start in zip(chunks, starts, strict=False):
            add_occurrences(chunk.ids[max(low - start, 0) : max(high - start, 0)], counts)
        so_far.append(counts[wanted])
    medians: F64 = np.median(np.diff(so_far, axis=0), axis=0) / max(starts[-1] / parts, 1)
    return medians


def _usual_frequencies(words: list[str], main: list[str]) -> F64:
    """Each word's frequency in whichever of the corpus's languages uses it most; else NaN."""
    bits = np.fmin.reduce([np.full(len(words), np.nan), *(word_bits(words, code) for code in main)])
    usual: F64 = np.maximum(2.0**-bits, _RAREST)
    return usual
