"""An index as a few segments, so that a change need not rebuild the large one.

Documents are numbered through all the segments. A removed one keeps its number and its postings
until its segment is next rebuilt.
"""

from bisect import bisect
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from textbits.core.arrays import I32, I64, U32, Array, Bools, Grid, offsets_of
from textbits.core.conditions import Condition
from textbits.core.container import Saved
from textbits.core.errors import TextbitsError
from textbits.core.rows import Rows
from textbits.search.documents import Details, Documents
from textbits.search.fields import Column, Schema
from textbits.search.ids import Id, Ids
from textbits.search.lexicon import Lexicon
from textbits.search.postings import Postings, invert
from textbits.search.ranking import Totals
from textbits.search.store import Store

_GROWTH = 8  # a segment is rebuilt with those after it, unless it is so many times their size
_SMALL = 1 << 14  # tokens and documents, of a segment that is rebuilt at any change
# These arrays rise by small steps as a rule, so a file holds the steps.
_RISING = dict.fromkeys(["terms.offsets", "forms.offsets", "firsts", "ids.numbers"], "i8")
_RISING |= {"ids.names.offsets": "i8", "ids.places": "i4"}


@dataclass(frozen=True, eq=False)
class Segment:
    """Consecutive documents, inverted. It never changes."""

    lexicon: Lexicon
    postings: Postings
    details: Details

    @classmethod
    def of(cls, documents: Documents, threads: int | None) -> "Segment":
        """Invert documents, which uses up their `blocks`."""
        lexicon = documents.lexicon
        inverted, documents.blocks = invert(documents.blocks, lexicon, threads), []
        postings = Postings.of(inverted, lexicon.is_stop_word, len(documents))
        return cls(lexicon, postings, documents.details)

    @classmethod
    def from_saved(cls, saved: Saved, schema: Schema, literal: bool) -> "Segment":
        """Read and check what `to_arrays` wrote."""
        saved = _with_sums(saved)
        size = len(ids := Ids.from_saved(saved))
        store = Store.from_saved(saved, size) if saved.settings["keeps_texts"] else None
        columns = {n: Column.from_saved(saved, f"kept.{n}", size) for n in schema.kept}
        starts = np.zeros((size, 0), np.int32)
        if len(schema.weights) > 1:
            starts = saved.array("field_starts", np.int32, size, len(schema.weights) - 1)
        lexicon = Lexicon.from_saved(saved, literal)
        postings = Postings.from_saved(saved, lexicon, size)
        return cls(lexicon, postings, Details(ids, store, columns, starts))

    def to_arrays(self) -> dict[str, Array]:
        """The arrays to save."""
        ids, store, columns, starts = self.details
        arrays = self.lexicon.to_arrays() | self.postings.to_arrays() | ids.to_arrays()
        for name, column in columns.items():
            arrays |= column.to_arrays(f"kept.{name}")
        arrays |= {"field_starts": starts} if starts.shape[1] else {}
        arrays |= store.to_arrays() if store else {}
        if self.lexicon.keys is not None:  # a literal index keeps to format version 1
            arrays |= {f"{name}.steps": _steps(arrays.pop(name)) for name in _RISING}
        return arrays

    def __len__(self) -> int:
        return len(self.details.ids)

    def documents(self) -> Documents:
        """The documents from which the postings were made."""
        return Documents(self.lexicon, [self.postings.to_rows(self.lexicon)], self.details)

    @cached_property
    def tokens(self) -> I64:
        """How many it has: without stop words, and with them."""
        tokens: I64 = self.postings.lengths.sum(axis=1, dtype=np.int64)
        return tokens

    @cached_property
    def forward(self) -> Rows:
        """Each document's forms, which then stay in memory: four bytes per token."""
        return self.postings.to_rows(self.lexicon)

    @cached_property
    def field_edges(self) -> I64:
        """Where each searched field starts among all the tokens, then where the last one ends."""
        edges, starts = offsets_of(self.postings.lengths[1]), self.details.field_starts
        return np.append(np.column_stack([edges[:-1], edges[:-1, None] + starts]), edges[-1])

    @cached_property
    def numbers(self) -> dict[Id, int]:
        """Each id's document."""
        numbers = dict(zip(self.details.ids.tolist(), range(len(self)), strict=True))
        if len(numbers) < len(self):
            raise TextbitsError("The index's ids are damaged. Build it again.")
        return numbers


def _steps(values: Array) -> Array:
    steps = np.diff(values, prepend=values.dtype.type(0))
    largest = max(int(steps.max(initial=0)), -int(steps.min(initial=0)) - 1)
    return steps.astype(np.min_scalar_type(-largest - 1))


def _with_sums(saved: Saved) -> Saved:
    steps = {name: saved.arrays.get(f"{name}.steps") for name in _RISING}
    sums = {name: own.cumsum(dtype=_RISING[name]) for name, own in steps.items() if own is not None}
    return replace(saved, arrays=saved.arrays | sums)


class Segments:
    """One or more segments, and the documents that are removed from them."""

    def __init__(self, each: Sequence[Segment], removed: Collection[int] = ()) -> None:
        self.each, self.removed = each, frozenset(removed)
        self.firsts = [0, *accumulate(map(len, each))]
        self.is_removed = np.zeros(self.firsts[-1] if removed else 0, np.bool_)
        self.is_removed[list(removed)] = True
        self.is_whole = len(each) == 1 and not removed

    def __len__(self) -> int:
        return self.firsts[-1] - len(self.removed)

    def updated(
        self, added: Sequence[Documents], removed: Collection[int], whole: bool
    ) -> tuple["Segments", Documents | None]:
        """The segments that stay as they are, and the documents from which to make a last one.

        The added documents are numbered after the others. `whole` leaves no segment as it is.
        """
        gone = np.array([*self.removed, *removed], np.int64)
        size, staying = sum(part.tokens + len(part) for part in added), len(self.each) * (not whole)
        for s, first in enumerate(self.firsts[:staying]):
            if _GROWTH * ((gone >= first) & (gone < self.firsts[s + 1])).sum() > len(self.each[s]):
                staying = min(staying, s)
        sizes = [int(s.postings.position_offsets[-1]) + len(s) for s in self.each]
        while staying and sizes[staying - 1] <= max(
            _GROWTH * (size + sum(sizes[staying:])), _SMALL
        ):
            staying -= 1
        first = self.firsts[staying]
        kept = Segments(self.each[:staying], gone[gone < first].tolist())
        if not (parts := [*(segment.documents() for segment in self.each[staying:]), *added]):
            return kept, None
        documents = Documents.join(parts)
        mask = np.ones(len(documents), np.bool_)
        mask[gone[gone >= first] - first] = False
        return kept, documents if mask.all() else documents.keep(mask)

    def number(self, id: Id) -> int | None:
        """The document that has an id, if any."""
        for segment, first in zip(self.each, self.firsts, strict=False):
            if (own := segment.numbers.get(id)) is not None and first + own not in self.removed:
                return first + own
        return None

    def locate(self, document: int) -> tuple[Details, int]:
        """The details of a document's segment, and its number there."""
        s = bisect(self.firsts, document) - 1
        return self.each[s].details, document - self.firsts[s]

    def ids(self, documents: list[int]) -> list[Id]:
        """The ids of a few documents."""
        if len(self.each) == 1:
            return self.each[0].details.ids.few(documents)
        return [details.ids.few([own])[0] for details, own in map(self.locate, documents)]

    def fields(self, document: int) -> dict[str, Any]:
        """A document's kept fields."""
        details, own = self.locate(document)
        return {name: column[own] for name, column in details.columns.items()}

    def passing(self, condition: Condition) -> Bools:
        """Which documents meet a condition on a kept field."""
        parts = [s.details.columns[condition.field].passing(condition) for s in self.each]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def lengths(self, documents: I32) -> Grid[U32]:
        """The columns of `Postings.lengths` for some documents, which must be in order."""
        edges = documents.searchsorted(self.firsts).tolist()
        each = zip(self.each, self.firsts, edges, edges[1:], strict=False)
        return np.hstack([s.postings.lengths[:, documents[a:b] - first] for s, first, a, b in each])

    @cached_property
    def totals(self) -> Totals:
        """The size of what is not removed."""
        gone = self.lengths(np.array(sorted(self.removed), np.int32)).sum(axis=1, dtype=np.int64)
        return Totals(len(self), np.sum([segment.tokens for segment in self.each], axis=0) - gone)

    @cached_property
    def field_starts(self) -> Grid[I32]:
        """`Details.field_starts` of all the documents."""
        return np.concatenate([segment.details.field_starts for segment in self.each])
