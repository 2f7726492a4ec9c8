"""`attribute`: which of some known authors wrote each disputed text, if any did."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from textbits.core.arrays import F32, F64, I64, largest, offsets_of, steps
from textbits.core.display import show
from textbits.core.errors import TextbitsError, UsageError, check_number, check_whole
from textbits.core.progress import note
from textbits.core.table import Table
from textbits.corpus.texts import Texts
from textbits.counts.encoded import read_sequences
from textbits.counts.markers import Markers
from textbits.jobs.compare import unit_name
from textbits.measures.delta import (
    FOLDS,
    LEAST_FIT,
    HeldOut,
    Styles,
    among_the_known,
    by_author,
)
from textbits.tokens.tokenizer import WORDS_AND_PUNCTUATION, Tokenizer

SAMPLE = 2000  # words
TERMS, MOST_TERMS = 4000, 20_000
FEWEST_KNOWN = 40  # words per author

_SHORTEST_SAMPLE = 60  # to which known texts are cut for the sake of a short disputed one
_MOST_SAMPLES, _FEWEST_SAMPLES = 8000, 50  # of all the authors, and the lowest limit for one
_SAMPLES_AT_ONCE = 1 << 9
_FEWEST_HOLDERS = 10  # samples: a term in fewer differs between authors by chance
_TERMS_LISTED = 5
_EVIDENCE = "in_text", "in_nearest", "in_runner_up", "weight"


def attribute(
    known: Mapping[Any, Texts],
    disputed: Texts,
    tokenizer: str | Tokenizer | None = None,
    order: int = 1,
    *,
    commonest: int = TERMS,
    min_fit: float | None = LEAST_FIT,
    window: int | None = None,
    step: int | None = None,
    threads: int | None = None,
) -> "Attribution":
    """Name the author of each disputed text. `known` maps two or more authors to their texts.

    A row per text: id, author (None for none of them), confidence, the nearest author, the text's
    fit to that author, the runner-up, and the terms that decided between those two. The nearest is
    named if the fit reaches `min_fit`, or if that is None.

    With `window`, a row per run of that many words instead, with its start and end. A run starts
    every `step` words, by default a quarter of the window. By default, punctuation counts too.

    >>> known = {"Ann": "upon my word it is so " * 99, "Bob": "on my word that is so " * 99}
    >>> attribute(known, "it is so upon my word " * 25).author
    ['Ann']
    """
    if not isinstance(known, Mapping) or len(known) < 2 or None in known:
        raise UsageError(
            "`known` must map each of two or more authors' names to their texts, as "
            'corpus.by("author") does.'
        )
    check_whole("commonest", commonest, 1, MOST_TERMS)
    if min_fit is None or min_fit == -math.inf:
        min_fit = -math.inf
    else:
        check_number("min_fit", min_fit, -100, 100)
    if window is not None:
        window = check_whole("window", window, 1, 1 << 40)
        step = check_whole("step", max(window // 4, 1) if step is None else step, 1, 1 << 40)
    elif step is not None:
        raise UsageError("`step` moves a window along a text. Give `window` too.")
    chosen = WORDS_AND_PUNCTUATION if tokenizer is None else Tokenizer.of(tokenizer)
    read = read_sequences([*known.values(), disputed], chosen, order, threads)
    if chosen.preset == "words" and order == 1 and not chosen.stop_words:
        markers, unit = Markers.of(read), "word"
    else:
        markers, unit = Markers.plain(read), unit_name(chosen, order)
    candidates = _Candidates(list(known), markers, read.corpora[:-1], commonest, unit)
    ids = [name for origin in read.origins[-1] for name in origin.ids]
    edges = markers.documents[read.corpora[-2] :]
    spans = np.column_stack([edges[:-1], edges[1:]])
    if window is None or step is None:
        return Attribution.of(candidates, {"id": ids}, spans, min_fit)
    documents, spans = _windows(spans, window, step)
    start, end = spans.T - edges[documents]
    places = {"id": [ids[d] for d in documents.tolist()], "start": start, "end": end}
    return Attribution.of(candidates, places, spans, min_fit)


class _Verdicts(NamedTuple):
    """What the candidates make of some texts: each array has a row per text."""

    cosines: F64
    probabilities: F64
    ranking: I64  # the nearest author and the runner-up
    fits: F64
    frequencies: F64
    weights: F64  # each term's share of the difference between those two cosines


@dataclass(frozen=True, eq=False)
class _Model:
    """The known authors, as samples of one size show them."""

    terms: I64
    frequencies: F32  # by author, then by term
    styles: Styles
    held_out: HeldOut


class _Candidates:
    """The known authors. A text is measured against samples of about the size of its own."""

    def __init__(
        self, names: list[Any], markers: Markers, firsts: I64, commonest: int, unit: str
    ) -> None:
        self.names, self.markers, self._commonest = names, markers, commonest
        edges = markers.documents[firsts]
        self._spans, sizes = np.column_stack([edges[:-1], edges[1:]]), np.diff(edges)
        least = f"{names[sizes.argmin()]!r} has only {sizes.min():,} known {unit}s"
        if sizes.min() < FEWEST_KNOWN:
            raise TextbitsError(f"{least}. Give each author several thousand.")
        if sizes.min() < FOLDS * SAMPLE:
            note(f"{least}. Under {FOLDS * SAMPLE:,}, an attribution is less sure.")
        self._longest_sample = int(sizes.min()) // FOLDS
        self._models: dict[int, _Model] = {}

    def sample_sizes(self, lengths: I64) -> I64:
        """For texts of these lengths, the size of the known samples: SAMPLE times a power of √2."""
        own = np.maximum(lengths / self._parts(lengths), _SHORTEST_SAMPLE)
        sizes = SAMPLE * 2 ** (np.round(2 * np.log2(own / SAMPLE)) / 2)
        whole: I64 = np.minimum(sizes.astype(np.int64), self._longest_sample)
        return whole

    def model(self, size: int) -> _Model:
        """The authors, from samples of this size."""
        if size not in self._models:
            most = max(_MOST_SAMPLES // len(self.names), _FEWEST_SAMPLES)
            counts = np.minimum(np.diff(self._spans)[:, 0] // size, most)
            authors, samples = _cut(self._spans, counts)
            samples[:, 1] = samples[:, 0] + size
            least = min(_FEWEST_HOLDERS / counts.mean(), 0.9)  # an author's samples weigh 1 in all
            terms = self.markers.widespread(samples, 1 / counts[authors], self._commonest, least)
            known = self.markers.frequencies(samples, terms)
            fitted = Styles.of(known, authors), HeldOut.of(known, authors)
            self._models[size] = _Model(terms, by_author(known, authors), *fitted)
        return self._models[size]

    def judge(self, spans: I64, model: _Model) -> _Verdicts:
        """Measure each sample of each text, and take the means."""
        parts = self._parts(np.diff(spans)[:, 0])
        found = self.markers.frequencies(_cut(spans, parts)[1], model.terms)
        frequencies, cosines, distances, profiles = (
            (np.add.reduceat(rows, offsets_of(parts)[:-1]).T / parts).T
            for rows in (found, *model.styles.measure(found))
        )
        cosines += model.held_out.handicaps
        ranking = np.argsort(-cosines, axis=1, kind="stable")[:, :2]
        fits = model.held_out.fit(cosines, distances)
        weights = profiles * model.styles.contrast(*ranking.T)
        probabilities = model.held_out.probabilities(cosines)
        return _Verdicts(cosines, probabilities, ranking, fits, frequencies, weights)

    def _parts(self, lengths: I64) -> I64:
        """Into how many samples a text is cut."""
        size = min(SAMPLE, self._longest_sample)
        return np.maximum(np.round(lengths / size), 1).astype(np.int64)


class Attribution(Table):
    """The table of `attribute`.

    `cosines[row, a]` is the likeness of a row's text to `authors[a]`, from -1 to 1.
    """

    authors: list[Any]
    cosines: F64
    _candidates: _Candidates
    _spans: I64

    @classmethod
    def of(
        cls, candidates: _Candidates, places: dict[str, Any], spans: I64, min_fit: float
    ) -> "Attribution":
        """Judge these spans of the candidates' words. An empty one is nobody's.

        :meta private:
        """
        names, lengths = [*candidates.names, None], np.diff(spans)[:, 0]
        ranking, cosines = np.full((len(spans), 2), -1), np.zeros((len(spans), len(names) - 1))
        probability, fits = np.zeros((2, len(spans)))
        deciding = np.full(len(spans), "", object)
        sizes = candidates.sample_sizes(lengths) * (lengths > 0)
        for size in sorted(set(sizes.tolist()) - {0}):
            model, chosen = candidates.model(size), np.flatnonzero(sizes == size)
            spellings = list(map(show, candidates.markers.spell(model.terms)))
            for block in steps(
                offsets_of(lengths[chosen]), size * _SAMPLES_AT_ONCE, _SAMPLES_AT_ONCE
            ):
                rows = chosen[slice(*block)]
                found = candidates.judge(spans[rows], model)
                ranking[rows], cosines[rows], fits[rows] = found.ranking, found.cosines, found.fits
                probability[rows] = found.probabilities.max(axis=1)
                deciding[rows] = _deciding(found, model, spellings)
        inside = among_the_known(fits, min_fit)
        named = (inside >= 0.5) & (lengths > 0)
        nearest, runner_up = ([names[a] for a in column] for column in ranking.T.tolist())
        answers = {
            "author": [name if ok else None for name, ok in zip(nearest, named, strict=True)],
            "confidence": np.where(named, inside * probability, 1 - inside) * (lengths > 0),
            "nearest": nearest,
            "fit": fits,
            "runner_up": runner_up,
            "deciding": deciding.tolist(),
        }
        result = cls(places | answers)
        result.authors, result.cosines = candidates.names, cosines
        result._candidates, result._spans = candidates, spans
        return result

    @property
    def accuracy(self) -> float:
        """The share of the known texts' own samples that go to their author when held out."""
        (size,) = self._candidates.sample_sizes(np.array([SAMPLE])).tolist()
        return self._candidates.model(size).held_out.accuracy

    def explain(self, row: int = 0, k: int | None = 20) -> Table:
        """The `k` terms that weigh most between a row's nearest author and its runner-up.

        Each has its rate per 1,000 words in the text and in those two, and its weight, which is
        positive if it speaks for the nearest. The weights add up to the gap between the cosines,
        but for a constant that offsets unequal amounts of known text.
        """
        spans = self._spans[[check_whole("row", row, 0, len(self) - 1)]]
        if not (lengths := np.diff(spans)[:, 0]).all():
            return Table({"term": [], **dict.fromkeys(_EVIDENCE, np.zeros(0))})
        model = self._candidates.model(int(self._candidates.sample_sizes(lengths)[0]))
        found = self._candidates.judge(spans, model)
        best = largest(np.abs(found.weights[0]), k if k is None else check_whole("k", k))
        nearest, runner_up = 1000 * model.frequencies[found.ranking[0]][:, best].astype(float)
        figures = 1000 * found.frequencies[0, best], nearest, runner_up, found.weights[0, best]
        terms = self._candidates.markers.spell(model.terms[best])
        return Table({"term": terms, **dict(zip(_EVIDENCE, figures, strict=True))})


def _deciding(found: _Verdicts, model: _Model, spellings: list[str]) -> list[str]:
    """The terms most in favour of each text's nearest author, with + if common in it, - if rare."""
    best = [largest(weights, _TERMS_LISTED).tolist() for weights in found.weights]
    common = np.sqrt(found.frequencies) > model.styles.centre
    return [
        " ".join(f"{'-+'[int(common[row, t])]}[{spellings[t]}]" for t in terms if weights[t] > 0)
        for row, (terms, weights) in enumerate(zip(best, found.weights, strict=True))
    ]


def _numbered(counts: I64) -> tuple[I64, I64]:
    """For spans with so many parts each: every part's span, and its number within that."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - offsets_of(counts)[owners]


def _cut(spans: I64, counts: I64) -> tuple[I64, I64]:
    """Cut each span into so many equal parts. Returns the span of each part, and its own."""
    owners, numbers = _numbered(counts)
    shares = (numbers[:, None] + [0, 1]) * np.diff(spans)[owners] // counts[owners, None]
    return owners, np.add(spans[owners, :1], shares, dtype=np.int64)


def _windows(spans: I64, window: int, step: int) -> tuple[I64, I64]:
    """The span of each window, and its own. The last one of a text ends where the text does."""
    slack = np.maximum(np.diff(spans)[:, 0] - window, 0)
    owners, numbers = _numbered(-(-slack // step) + 1)
    starts = spans[owners, 0] + np.minimum(numbers * step, slack[owners])
    return owners, np.column_stack([starts, np.minimum(starts + window, spans[owners, 1])])
