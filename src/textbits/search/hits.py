"""What a search returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any, NamedTuple, Protocol, overload

import numpy as np

from textbits.core.arrays import Bools
from textbits.core.display import Part, Result
from textbits.core.errors import TextbitsError
from textbits.core.table import Table, beside_fields, preview
from textbits.search.ids import Id
from textbits.search.ranking import PROXIMITY, RANKINGS
from textbits.search.snippets import Snippet

Query = str | int  # its text, or the number of the document that stands for it

EVERYTHING = np.zeros(0, np.bool_)  # as the mask of allowed documents


class Options(NamedTuple):
    """How a search is made."""

    ranking: str
    allowed: Bools = EVERYTHING
    syntax: bool = True
    typos: bool = True

    @classmethod
    def of(cls, ranking: str, syntax: bool = True, typos: bool | None = None) -> "Options":
        """The textbook rankings score the words as they were typed, unless told otherwise."""
        corrects = ranking == RANKINGS[PROXIMITY] if typos is None else bool(typos)
        return cls(ranking, EVERYTHING, bool(syntax), corrects)


_NO_OPTIONS = Options("")


class Snapshot(Protocol):
    """The index as it was when a search was made: see `Searcher`."""

    def total(self, query: Query, options: Options) -> int:
        """How many documents match."""

    def corrections(self, query: Query, options: Options) -> dict[str, str]:
        """The near spellings that were searched for."""

    def explain(self, query: Query, options: Options, document: int) -> Table:
        """A document's score, term by term."""

    def fields(self, document: int) -> dict[str, Any]:
        """A document's kept fields."""

    def snippet(
        self, query: Query, options: Options, document: int, text: str | None, width: int
    ) -> Snippet:
        """Where a document matches."""


Search = tuple[Snapshot, Query, Options]


def _known(search: Search | None) -> Search:
    if search is None:
        raise TextbitsError("This is a copy of a result, without its index. Search again.")
    return search


@dataclass(slots=True, unsafe_hash=True)
class Hit:
    """A document that matched: its `id` and its `score`. It unpacks as that pair."""

    id: Id
    score: float
    _document: int = field(default=0, repr=False, compare=False)
    _search: Search | None = field(default=None, repr=False, compare=False)
    _fields: dict[str, Any] | None = field(default=None, repr=False, compare=False)  # of a copy

    @property
    def fields(self) -> dict[str, Any]:
        """The document's value of each field that the index keeps."""
        return self._search[0].fields(self._document) if self._search else self._fields or {}

    def explain(self) -> Table:
        """By term: its `count` here, the `documents` that hold it, and its part of `score`."""
        snapshot, query, options = _known(self._search)
        return snapshot.explain(query, options, self._document)

    def snippet(self, text: str | None = None, width: int = 120) -> Snippet:
        """The best `width` characters of the document, whose `text` the index may not have kept."""
        snapshot, query, options = _known(self._search)
        return snapshot.snippet(query, options, self._document, text, width)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.id, self.score))

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker's answer must not carry the index back.
        return Hit, (self.id, self.score, 0, None, self.fields)


@dataclass(slots=True)
class HitColumns:
    """The hits of some queries, one after another."""

    ids: list[Id]
    scores: list[float]
    documents: list[int]
    snapshot: Snapshot | None = None
    options: Options = _NO_OPTIONS
    fields: list[dict[str, Any]] | None = None  # of a copy, by `documents`


class Hits(Result, Sequence[Hit]):
    """Hits, best first: a stretch of the columns that a batch of queries shares."""

    __slots__ = ("_columns", "_query", "_start", "_stop")
    _gap = "\n"

    def __init__(self, columns: HitColumns, query: Query, start: int, stop: int) -> None:
        self._columns, self._query, self._start, self._stop = columns, query, start, stop

    @property
    def ids(self) -> list[Id]:
        """The id of each hit."""
        return self._columns.ids[self._start : self._stop]

    @property
    def scores(self) -> list[float]:
        """The score of each hit."""
        return self._columns.scores[self._start : self._stop]

    @property
    def total(self) -> int:
        """How many documents match, on all pages. It is counted only if asked for."""
        snapshot, query, options = _known(self._search)
        return snapshot.total(query, options)

    @property
    def corrections(self) -> dict[str, str]:
        """For each word that the index lacks, the near spelling that was searched for instead."""
        snapshot, query, options = _known(self._search)
        return snapshot.corrections(query, options)

    def __len__(self) -> int:
        return self._stop - self._start

    @overload
    def __getitem__(self, key: int) -> Hit: ...
    @overload
    def __getitem__(self, key: slice) -> "Hits": ...
    def __getitem__(self, key: int | slice) -> "Hit | Hits":
        columns, own = self._columns, slice(self._start, self._stop)
        if isinstance(key, slice):
            ids, scores, documents = self.ids[key], self.scores[key], columns.documents[own][key]
            some = replace(columns, ids=ids, scores=scores, documents=documents)
            return Hits(some, self._query, 0, len(ids))
        i = range(self._start, self._stop)[key]
        fields = columns.fields[columns.documents[i]] if columns.fields else None
        return Hit(columns.ids[i], columns.scores[i], columns.documents[i], self._search, fields)

    def __iter__(self) -> Iterator[Hit]:
        if self._columns.fields:
            return (self[i] for i in range(len(self)))
        documents = self._columns.documents[self._start : self._stop]
        return map(Hit, self.ids, self.scores, documents, repeat(self._search))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hits | list | tuple) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        columns = HitColumns(self.ids, self.scores, list(range(len(self))))
        columns.fields = [hit.fields for hit in self] if self._kept() else None
        return Hits, (columns, "", 0, len(self))

    def table(self) -> Table:
        """The columns `id` and `score`, then the fields that the index keeps."""
        rows = [hit.fields for hit in self] if self._kept() else []
        kept = {name: [row[name] for row in rows] for name in self._kept()}
        return beside_fields({"id": self.ids, "score": np.array(self.scores, float)}, kept)

    def to_arrow(self) -> Any:
        """The same as a `pyarrow.Table`. If some ids are strings, all become strings."""
        return self.table().to_arrow()

    def _parts(self) -> list[Part]:
        ids = list(map(str, self.ids))  # 1024, not 1,024
        parts: list[Part] = ["No hits"]
        if ids:
            parts = preview(Table(self.table().columns | {"id": ids}))
        corrections = self.corrections if self._search else {}
        return [corrections_note(corrections), *parts] if corrections else parts

    def _kept(self) -> list[str]:
        return list(self[0].fields) if len(self) else []

    @property
    def _search(self) -> Search | None:
        snapshot = self._columns.snapshot
        return None if snapshot is None else (snapshot, self._query, self._columns.options)


def corrections_note(corrections: dict[str, str]) -> str:
    """What to tell a person whose words were replaced."""
    each = (f"{used!r} instead of {typed!r}" for typed, used in corrections.items())
    return f"Searched for {', and '.join(each)}."
