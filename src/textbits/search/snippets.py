"""The stretch of a document that best shows why it matched."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from textbits.core.arrays import U8, offsets_of
from textbits.core.display import NO_TEX, Part, Result, printable
from textbits.core.strings import Strings
from textbits.corpus.batch import in_batches
from textbits.query.syntax import MUST_NOT
from textbits.search.compounds import JOINED
from textbits.search.occurrences import most_occurrences
from textbits.search.plan import Plan
from textbits.search.queries import BIGRAM, NEAR
from textbits.search.segments import Segments
from textbits.search.terms import Analyzer, Term
from textbits.search.words import Words
from textbits.tokens.encoder import Encoder, passages
from textbits.tokens.scanner import character_places, scan
from textbits.tokens.tokenizer import scanned_tokens

_MOST_FEATURES = 63
_PASSAGE = 1 << 11  # bytes; of a long document, only the best passage is looked at closely
_SPACES = re.compile(r"\s+")
_HYPHENS = "-\u2010\u2011"


@dataclass(frozen=True, repr=False)
class Snippet(Result):
    """Characters `start` to `end` of a document, and the spans of it that match the query."""

    document: str
    start: int
    end: int
    matches: list[tuple[int, int]]

    def marked(
        self, before: str = "[", after: str = "]", escape: Callable[[str], str] = str
    ) -> str:
        """The stretch on one line, with each match between `before` and `after`."""
        edges = [self.start, *(edge for match in self.matches for edge in match), self.end]
        text = ""
        for i in range(len(edges) - 1):
            piece = escape(_SPACES.sub(" ", self.document[edges[i] : edges[i + 1]]))
            text += f"{before}{piece}{after}" if i % 2 else piece
        return "…" * (self.start > 0) + text.strip() + "…" * bool(self.document[self.end :].strip())

    def to_text(self) -> str:
        """For a terminal, with the matches in brackets."""
        return self.marked(escape=printable)

    def to_html(self) -> str:
        """For a web page or a notebook: the text is escaped, and each match is in `<mark>`."""
        text = self.marked("<mark>", "</mark>", lambda piece: html.escape(printable(piece)))
        return f"<bdi {NO_TEX}>{text}</bdi>"

    def _parts(self) -> list[Part]:
        return [self]


class Highlighter:
    """Finds a query's terms, bigrams and operands in a text. The rarest count for most."""

    def __init__(self, plan: Plan, analyzer: Analyzer, words: Words, segments: Segments) -> None:
        self._analyzer = analyzer
        self._features: list[dict[int, set[Term]]] = [  # the terms that fit each place
            {place: words.terms_of(choices) for place, choices in slots.items()}
            for operand in plan.operands
            for slots in operand.readings
            if operand.sign != MUST_NOT
        ]
        distinct = plan.distinct_words
        sizes = np.array([most_occurrences(segments, word.choices) for word in distinct], np.int64)
        for kind, left, right in plan.parsed(offsets_of(sizes)).unpacked():
            places = [left, right] if kind == BIGRAM else [right]
            if kind != NEAR:
                self._features.append({i: set(distinct[w].terms) for i, w in enumerate(places)})
        del self._features[_MOST_FEATURES:]
        self._starting: dict[Term, list[int]] = {}
        for rank, feature in enumerate(self._features):
            for term in feature[0]:
                self._starting.setdefault(term, []).append(rank)

    def snippet(self, text: str, width: int) -> Snippet:
        """The `width` characters that hold the most of the query."""
        first, stop = 0, len(text)
        if len(text) > 2 * (_PASSAGE + width):
            first, stop = self._best_passage(text)
            first, stop = max(first - width - 64, 0), stop + 2 * width + 64
        tokens, starts, ends = self._tokens(text[first:stop], first)
        found = list(self._matches(tokens, starts, ends, text))
        start = _best_start([(starts[token], rank) for token, _, rank in found], width * 2 // 3)
        start = max(min(start - width // 5, len(text) - width), 0)

        low = bisect_left(starts, start)
        start = starts[low] if start and low < len(starts) else start
        high = bisect_right(ends, start + width)
        end = ends[high - 1] if low < high and start + width < len(text) else start + width
        matches: list[tuple[int, int]] = []
        for token in sorted({t for a, b, _ in found for t in range(max(a, low), min(b, high))}):
            touching = matches and matches[-1][1] >= starts[token]
            matches.append((matches.pop()[0] if touching else starts[token], ends[token]))
        return Snippet(text, start, min(end, len(text)), matches)

    def _tokens(self, text: str, first: int) -> tuple[list[str], list[int], list[int]]:
        """The tokens of a stretch that starts at character `first`, and their spans."""
        text = self._analyzer.prepared_text(text, join=False)
        strings = Strings.of([text])
        scanned = scan(strings, self._analyzer.rules, spans=True)
        spans = np.array([scanned.starts, scanned.ends])
        spans = first + (spans if text.isascii() else character_places(strings.data, spans))
        starts, ends = spans.tolist()
        return scanned_tokens(text, self._analyzer.rules), starts, ends

    def _matches(
        self, tokens: list[str], starts: list[int], ends: list[int], text: str
    ) -> Iterator[tuple[int, int, int]]:
        """The first token of each match, the one after its last, and its feature's rank."""
        terms, starting = self._analyzer.terms_in_any_language(tokens), self._starting
        for i, term in [(i, t) for i, own in enumerate(terms) for t in own if t in starting]:
            for rank in starting[term]:
                feature = self._features[rank]
                stop = i + max(feature) + 1
                fitting = (not some.isdisjoint(terms[i + p]) for p, some in feature.items())
                if stop <= len(terms) and all(fitting):
                    yield i, stop, rank
        if not self._analyzer.literal:
            for i in [i for i, end in enumerate(ends[:-1]) if text[end : end + 1] in _HYPHENS]:
                joined = JOINED + tokens[i] + tokens[i + 1]
                for term in self._analyzer.terms_in_any_language([joined])[0]:
                    ranks = starting.get(term, ()) if starts[i + 1] == ends[i] + 1 else ()
                    yield from ((i, i + 2, r) for r in ranks if len(self._features[r]) == 1)

    def _best_passage(self, text: str) -> tuple[int, int]:
        """Where the passage with the most features' terms starts and ends, in characters."""
        analyzer, whole = self._analyzer, Strings.of([text])
        cut, encoder = passages(whole, analyzer.rules, _PASSAGE), Encoder(analyzer.rules)
        slots = [(rank, some) for rank, f in enumerate(self._features) for some in f.values()]
        fits, merits = np.zeros((0, len(slots)), np.bool_), []
        for batch in in_batches(cut):
            rows = encoder.encode(analyzer.prepared(batch))
            fresh = encoder.symbols.slice(len(fits), len(encoder.symbols)).tolist()
            terms = analyzer.terms_in_any_language(fresh)
            more = [[not some.isdisjoint(own) for own in terms] for _, some in slots]
            fits = np.vstack([fits, np.array(more, np.bool_).reshape(len(slots), len(fresh)).T])
            merit, columns = np.zeros(len(batch)), iter(np.ascontiguousarray(fits.T))
            for rank, feature in enumerate(self._features):
                size = max(len(rows.ids) - max(feature), 0)
                found = [next(columns).take(rows.ids[p : p + size]) for p in feature]
                at = np.flatnonzero(np.logical_and.reduce(found))
                merit += (np.diff(at.searchsorted(rows.offsets)) > 0) * _merit(rank)
            merits.append(merit)
        start, end = cut.offsets[np.concatenate(merits).argmax() :][:2]
        first = _characters(whole.data[:start])
        return first, first + _characters(whole.data[start:end])


def _characters(data: U8) -> int:
    return int(np.count_nonzero(data.view(np.int8) >= -0x40))


def _merit(rank: int) -> float:
    return 1 + 1 / (rank + 1)


def _best_start(matches: list[tuple[int, int]], reach: int) -> int:
    """The first match from which the best set of features is within reach."""
    matches.sort()
    best, most, inside, after = 0, 0.0, dict[int, int](), 0
    for start, rank in matches:
        while after < len(matches) and matches[after][0] < start + max(reach, 1):
            inside[matches[after][1]] = inside.get(matches[after][1], 0) + 1
            after += 1
        if (merit := sum(_merit(r) for r in sorted(inside) if inside[r])) > most:
            best, most = start, merit
        inside[rank] -= 1
    return best
