"""An index in the place of its texts, for concordances, collocations and trends.

The postings hold every word's position, and the store's outline leads from a position to its
passage. So only the passages that are shown are decompressed and scanned. That takes an index whose
tokens are the tokenizer's, one for one. Any other has all its texts scanned again.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from textbits.core.arrays import I32, I64, Array, Bools, offsets_of
from textbits.core.conditions import Condition
from textbits.core.errors import TextbitsError
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.corpus.request import match
from textbits.query.matcher import DAMAGED, Layout, Matcher, Tokenised
from textbits.query.syntax import ANY_WORD, Reading, Slot
from textbits.search.compounds import JOINED
from textbits.search.documents import Details
from textbits.search.fields import Column
from textbits.search.occurrences import choices_of, most_occurrences, phrase_keys
from textbits.search.segments import Segments
from textbits.search.store import BYTES, CHARACTERS, OPENS_SENTENCE, WORDS, Unpacked
from textbits.search.terms import Analyzer
from textbits.tokens.encoder import DROPPED, Encoded, renumbered
from textbits.tokens.scanner import has_unspaced
from textbits.tokens.tokenizer import Tokenizer

_FIRST_OF_THREE_BYTES = 0xE0  # no script without spaces takes fewer
_HANGUL_BYTES = 0xEA, 0xED  # with which its syllables start
_POSTING_COST = 16  # reading one position takes as long as looking at so many tokens in a row


def tokenised(segments: Segments, analyzer: Analyzer, tokenizer: Tokenizer) -> Tokenised:
    """The kept texts of an index of one segment."""
    (segment,) = segments.each
    if (store := segment.details.store) is None:
        raise TextbitsError("This index keeps no texts. Build it with `keep_texts=True`.")
    texts, outlines = Unpacked(store), [b.outline for b in store.blocks if b.outline is not None]
    is_usual = tokenizer.rules is analyzer.tokenizer.rules is Tokenizer.of("words").rules
    if is_usual and not analyzer.literal and 0 < len(outlines) == len(store.blocks):
        matcher = Matcher(tokenizer)
        if (tokens := _tokens_of(segment.lexicon.written_forms, matcher)) is not None:
            return _Outlined(matcher, texts, segments, np.hstack(outlines), tokens)
    return _Scanned(Matcher(tokenizer), texts, segment.details)


def _tokens_of(forms: Strings, matcher: Matcher) -> I32 | None:
    """Each form's token, or DROPPED if it is a joined spelling. None if words are cut otherwise."""
    high = forms.data[forms.data >= _FIRST_OF_THREE_BYTES]
    has_hangul = ((high >= _HANGUL_BYTES[0]) & (high <= _HANGUL_BYTES[1])).any()
    if has_hangul or (len(high) and has_unspaced(forms, matcher.tokenizer.rules)):
        return None
    is_joined = forms.data[forms.offsets[:-1]] == ord(JOINED)
    rows = matcher.encode(forms)
    if ((rows.lengths != 1) & ~is_joined).any():
        return None
    tokens = np.full(len(forms), DROPPED, np.int32)
    tokens[~is_joined] = rows.ids[rows.offsets[:-1][~is_joined]]
    return tokens


class _Kept(Tokenised):
    """The kept fields are the documents' metadata."""

    def __init__(self, matcher: Matcher, texts: Unpacked, layout: Layout, details: Details) -> None:
        super().__init__(matcher, texts.documents, layout)
        self._unpacked, self._details = texts, details

    def labels(self, documents: I64, fields: Sequence[str]) -> list[Sequence[Any]]:
        columns = (self._column(name).tolist(documents) for name in fields)
        return [self._details.ids.tolist(documents), *columns]

    def field(self, name: str) -> Sequence[Any]:
        return self._column(name).tolist()

    def passing(self, conditions: Sequence[Condition]) -> Bools:
        masks = (self._column(condition.field).passing(condition) for condition in conditions)
        return reduce(np.logical_and, masks, np.ones(len(self), np.bool_))

    def texts(self, starts: I64, ends: I64) -> Strings:
        self._unpacked.load(starts, ends)
        return self._texts

    def fields_of(self, kept: Bools) -> Strings:
        fields, edges = self._unpacked.fields, self._texts.offsets
        self._unpacked.load(edges[:-1][kept], edges[1:][kept])
        documents = edges[1:-1].searchsorted(fields.offsets[:-1], "right")
        return take(fields, kept[documents])

    def _column(self, name: str) -> Column:
        if (found := match(name, columns := self._details.columns)) is None:
            kept = ", ".join(map(repr, columns)) or "none"
            raise TextbitsError(
                f"The index has no field {name!r}: it keeps {kept}. Build it again with that field."
            )
        return columns[found]


class _Scanned(_Kept):
    """All the texts, cut into tokens again."""

    def __init__(self, matcher: Matcher, texts: Unpacked, details: Details) -> None:
        texts.load(texts.documents.offsets[:1], texts.documents.offsets[-1:])
        layout, self._encoded = matcher.cut(texts.documents, texts.fields, True, spans=True)
        super().__init__(matcher, texts, layout, details)

    @property
    def encoded(self) -> Encoded:
        return self._encoded

    def spans_of(self, positions: I64) -> tuple[I64, I64, I64]:
        passages = self.layout.passages.searchsorted(positions, "right") - 1
        return self._encoded.starts[positions], self._encoded.ends[positions], passages


class _Outlined(_Kept):
    """The tokens as the postings have them, less the joined spellings that end each field."""

    def __init__(
        self, matcher: Matcher, texts: Unpacked, segments: Segments, outline: Array, tokens: I32
    ) -> None:
        self._segments, self._outline, self._token_of_form = segments, outline, tokens
        (self._segment,) = segments.each
        edges, words = offsets_of(outline[BYTES]), offsets_of(outline[WORDS])
        if edges[-1] != len(texts.fields.data) or words[-1] > self._segment.tokens[1]:
            raise TextbitsError(DAMAGED)
        fields, documents = (
            words[edges.searchsorted(own.offsets)] for own in (texts.fields, texts.documents)
        )
        fields[-1] = documents[-1] = words[-1]
        sentences = words.compress(np.append(outline[OPENS_SENTENCE] > 0, True))
        layout = Layout(Strings(texts.fields.data, edges), words, sentences, fields, documents)
        super().__init__(matcher, texts, layout, self._segment.details)
        self._held = self._segment.field_edges
        if len(self._held) != len(fields):
            raise TextbitsError(DAMAGED)

    @cached_property
    def encoded(self) -> Encoded:
        rows = self._segment.postings.to_rows(self._segment.lexicon)
        encoded = renumbered(Encoded(rows.ids, rows.offsets), self._token_of_form)
        if len(encoded.ids) != self.layout.documents[-1]:
            raise TextbitsError(DAMAGED)
        return encoded

    @cached_property
    def _characters(self) -> I64:
        return offsets_of(self._outline[CHARACTERS])

    def _starts(self, reading: Reading, limit: int | None) -> I64:
        """From the postings, unless they are so long that a look at every token is quicker."""
        slots = {p: [self._choices(s)] for p, s in enumerate(reading) if ANY_WORD not in s}
        work = sum(most_occurrences(self._segments, choices) for choices in slots.values())
        share = _POSTING_COST if "encoded" in vars(self) else 2
        if not slots or work * share > self._held[-1]:
            return super()._starts(reading, limit)
        first, fields = min(slots), self.layout.fields
        keys = phrase_keys(self._segments, {place - first: slots[place] for place in slots})
        documents, per_document = keys >> 32, (len(fields) - 1) // len(self)
        held = self._held[documents * per_document] + ((keys & 0xFFFF_FFFF) >> 1)
        own = self._held[1:-1].searchsorted(held, "right")
        starts = held - self._held[own] - first + fields[own]
        return starts.compress((starts >= fields[own]) & (starts + len(reading) <= fields[own + 1]))

    def _choices(self, slot: Slot) -> I64:
        fits = np.append(self.matcher.fitting(slot), [False] * -DROPPED)  # for DROPPED
        return choices_of(self._segment.lexicon, np.flatnonzero(fits.take(self._token_of_form)))
