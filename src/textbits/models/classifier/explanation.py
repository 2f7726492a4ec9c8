"""Why a text got its label: pieces of the text, with their bits of evidence."""

import html
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I64, largest
from textbits.core.display import NO_TEX, Cells, Part, printable, show
from textbits.core.errors import check_whole
from textbits.core.string_ops import gather, take
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.corpus.clues import MARK
from textbits.counts.ngram_rows import PADDING
from textbits.models.classifier.labels import Label
from textbits.models.classifier.reading import read
from textbits.models.classifier.state import State
from textbits.tokens.scanner import character_places

_SHOWN = 15
_HIGHLIGHTED = 2000


class Explanation(Table):
    """One row per token, in order: `piece` is `text[start:end]`, and `bits` its evidence.

    Positive bits speak for `label`, the likeliest class, and negative ones for `runner_up`.

        prior + sum(bits) = total = log2(P(label) / P(runner_up))

    With several labels per text, `runner_up` is None, and stands for not having the label. Clues
    follow the tokens. A disguise is named in brackets, and has an empty span at the text's end.
    """

    def __init__(
        self,
        text: str,
        pieces: list[str],
        starts: I64,
        ends: I64,
        bits: F64,
        rivals: Sequence[Label | None],
        total: float,
    ) -> None:
        super().__init__({"piece": pieces, "bits": bits, "start": starts, "end": ends})
        self.text = text
        self.label, self.runner_up = rivals
        self.total = total
        self.prior = total - float(bits.sum())

    def strongest(self, k: int = 10) -> Table:
        """The `k` pieces with the most bits either way, each with the sum over its occurrences."""
        numbers: dict[str, int] = defaultdict(count().__next__)
        each = np.fromiter(map(numbers.__getitem__, self.piece), np.int64, len(self))
        pieces, sums = list(numbers), np.bincount(each, self.bits).astype(np.float64)
        top = largest(np.abs(sums), check_whole("k", k))
        return Table({"piece": [pieces[i] for i in top], "bits": sums[top]})

    def _parts(self) -> list[Part]:
        rows = list(self.strongest(_SHOWN + 1).rows())
        if len(rows) > _SHOWN:
            del rows[-1]
            rows.append(("(the rest)", self.total - self.prior - sum(bits for _, bits in rows)))
        label = printable(str(self.label))
        other = "not" if self.runner_up is None else printable(str(self.runner_up))
        summary = Cells(["piece", "bits"], [*rows, ("(prior)", self.prior)])
        return [
            f"{label} rather than {other}, by {show(self.total)} bits",
            _Evidence(self, summary),
        ]


class _Evidence(NamedTuple):
    """The strongest pieces. A notebook also shows the text, with each token coloured."""

    tokens: Explanation
    summary: Cells

    def to_text(self) -> str:
        return self.summary.to_text()

    def to_html(self) -> str:
        spans, done, text = [], 0, self.tokens.text
        scale = max(float(np.abs(self.tokens.bits).max(initial=0)), 1e-9)
        for _, bits, start, end in self.tokens[:_HIGHLIGHTED].rows():
            colour = f"rgba({'230,120,0' if bits > 0 else '0,110,230'},{abs(bits) / scale / 2:.2f})"
            tag = f'<span style="background:{colour}" title="{bits:+.2f} bits">'
            spans += [
                _escaped(text[done:start].replace(MARK, "\n")),
                tag,
                _escaped(text[max(start, done) : end]),
            ]
            spans.append("</span>")
            done = end
        body = "".join(spans) + " …" * (len(self.tokens) > _HIGHLIGHTED)
        return f'<p {NO_TEX} style="white-space:pre-wrap">{body}</p>{self.summary.to_html()}'


def explain(state: State, text: str, chosen: int | None) -> Explanation:
    """Trace the lead of a class, by default the likeliest, back to the tokens and the clues."""
    strings, calibration = Strings.of([text]), state.calibration
    reading = read(strings, state.unmask, places=True)
    scores = state.scorer.scores(reading)
    evidence, contrast = calibration.evidence(scores)[0], np.zeros(len(state.labels))
    ranked = largest(evidence, 2).tolist()
    rivals = list(dict.fromkeys(ranked if chosen is None else [chosen, *ranked]))
    rivals = rivals[: 1 if calibration.multilabel else 2]
    contrast[rivals] = [1, -1][: len(rivals)]
    total, lead = float(calibration.bits(scores)[0] @ contrast), float(evidence @ contrast)
    # Doubt that the text has any class weakens all its evidence alike.
    strength = total / lead if calibration.open_set and lead else 1
    clues, *levels = state.scorer.contributions(
        reading, contrast * strength / calibration.temperature
    )
    tokens = state.scorer.ngrams.tokenizer.encoder().encode(reading.texts, spans=True)
    edges = [reading.places[e] if len(reading.places) else e for e in (tokens.starts, tokens.ends)]
    pieces = gather(strings.data, *edges).tolist()
    starts, ends = (character_places(strings.data, each) for each in edges)
    names = take(reading.clues, np.flatnonzero(clues)).tolist()
    firsts, lasts = np.array([_span(text, name) for name in names], np.int64).reshape(-1, 2).T
    return Explanation(
        text,
        pieces + names,
        np.append(starts, firsts),
        np.append(ends, lasts),
        np.append(bits_per_token(levels, len(pieces)), clues[clues != 0]),
        [*(state.labels[k] for k in rivals), None][:2],
        total,
    )


def _span(text: str, clue: str) -> tuple[int, int]:
    start = (text + MARK).rfind(MARK + clue + MARK)
    return (len(text),) * 2 if start < 0 else (start + len(MARK), start + len(MARK + clue))


def top_features(state: State, classes: Sequence[int], k: int) -> Table:
    """For each of these classes, the n-grams with the most bits for it over the others' mean.

    They are ranked by bits * sqrt(count), or every list would be one of misprints.
    """
    width, ngrams = len(state.labels), state.scorer.ngrams
    found: dict[int, list[tuple[float, int, int, float, int]]] = {c: [] for c in classes}
    for level, ids, scores, counts in state.scorer.feature_scores():
        if not state.calibration.multilabel:
            scores = (width * scores - scores.sum(axis=1, keepdims=True)) / (width - 1)
        counts = np.broadcast_to(counts, scores.shape)
        for c, best in found.items():
            bits = scores[:, c] / state.calibration.temperature
            worth = bits * np.sqrt(counts[:, c]) * ((ids != PADDING) | (level > 0))
            useful = np.flatnonzero(worth > 0)
            top = useful[largest(worth[useful], k)].tolist()
            best += [(-worth[i], level, ids[i], bits[i], counts[i, c]) for i in top]
    rows = [
        (c, ngrams.spell(level, ngram), bits, times)
        for c, best in found.items()
        for _, level, ngram, bits, times in sorted(best)[:k]
    ]
    return Table(
        {
            "label": [state.labels[row[0]] for row in rows],
            "feature": [row[1] for row in rows],
            "bits": np.array([row[2] for row in rows], np.float64),
            "count": np.array([row[3] for row in rows], np.int64),
        }
    )


def bits_per_token(levels: Sequence[F64], tokens: int) -> F64:
    """Share what each n-gram adds among its tokens. `levels[m][p]` ends at position `p`.

    >>> bits_per_token([np.array([1.0, 2.0, 0.0]), np.array([4.0, 8.0, 16.0])], 2).tolist()
    [9.0, 22.0]
    """
    bits = np.zeros(tokens)
    for m, level in enumerate(levels):
        # An n-gram has m + 1 tokens, unless it reaches over an end of the text.
        edges = np.r_[: min(m, tokens), tokens : len(level)]
        covered = np.minimum(edges, tokens - 1) - np.maximum(edges - m, 0) + 1
        each = np.zeros(len(level) + m)
        np.divide(level, m + 1, out=each[: len(level)])
        each[edges] = level[edges] / np.maximum(covered, 1)
        for back in range(m + 1):
            bits += each[back : back + tokens]
    return bits


def _escaped(text: str) -> str:
    return html.escape("\n".join(map(printable, text.expandtabs().split("\n"))))
