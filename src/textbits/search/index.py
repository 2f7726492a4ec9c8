"""`Index`: a search engine in one object and one file."""

import html
import threading
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from textbits.core import container
from textbits.core.arrays import Array, Bools
from textbits.core.atomic import StrPath
from textbits.core.container import Saved
from textbits.core.errors import TextbitsError, UsageError, check_choice, check_whole
from textbits.core.table import Table
from textbits.corpus.texts import Texts
from textbits.search.documents import Documents, Reader
from textbits.search.hits import Hit, Hits
from textbits.search.ids import Id, Ids, aligned, checked_id, duplicate, listed
from textbits.search.language import checked_language
from textbits.search.postings import Postings
from textbits.search.ranking import RANKINGS, Parameters
from textbits.search.searcher import EVERYTHING, Contents, Searcher
from textbits.search.store import Store
from textbits.tokens.tokenizer import Tokenizer

__all__ = ["Hit", "Hits", "Index"]

SomeIds = Id | Iterable[Any]


class Index:
    """Finds documents by their words. Threads may search and change one index at the same time.

    >>> index = Index.build(["le chat dort", "les chiens dorment", "un chien"], language="fr")
    >>> index.search("le chien").ids
    [2, 1]
    """

    def __init__(
        self,
        contents: Contents,
        language: str | None,
        ranking: str,
        parameters: Parameters,
        rows: int,
    ) -> None:
        self._contents, self._language, self._parameters = contents, language, parameters
        self._ranking = check_choice("ranking", ranking, RANKINGS)
        self._rows = rows  # documents ever added, so that no row number is given out twice
        self._lock = threading.RLock()
        self._searchers: dict[str, Searcher] = {}
        # Changes wait for the next read, so that a run of them costs one rebuilding.
        self._added: list[Documents] = []
        self._removed: list[int] = []
        self._numbers: dict[Id, int] | None = None

    @classmethod
    def build(
        cls,
        texts: Texts,
        ids: SomeIds | None = None,
        language: str | None = "auto",
        tokenizer: str | Tokenizer | None = None,
        ranking: str = "proximity",
        *,
        k1: float = 1.2,
        b: float = 0.75,
        mu: float = 300,
        keep_texts: bool = False,
        threads: int | None = None,
    ) -> "Index":
        """Index texts. Ids default to the corpus's own, else to row numbers.

        `language` picks the stemmer and the stop words: a code, "auto" to detect it, or None for
        neither. A `tokenizer` is used as it is, unless a code is given too, to fill in what it
        lacks. See `textbits.search.ranking` for the rankings, and for `k1`, `b` and `mu`.
        """
        check_choice("ranking", ranking, RANKINGS)
        parameters = Parameters(k1, b, mu)
        if language in (None, "none") or (language == "auto" and tokenizer is not None):
            language = None
        elif language != "auto":
            language = checked_language(language)
        chosen = Tokenizer.of("words" if tokenizer is None else tokenizer)
        reader = Reader(chosen, language, keep_texts)
        documents = reader.read(texts, aligned(ids), 0, threads)
        contents = Contents.of(reader.tokenizer, documents, threads)
        return cls(contents, reader.language, ranking, parameters, len(contents.ids))

    @property
    def language(self) -> str | None:
        """The language that was given or detected, if any."""
        return self._language

    @property
    def tokenizer(self) -> Tokenizer:
        """What reads documents and queries: see its `stem` and `stop_words`."""
        return self._contents.tokenizer

    @property
    def ranking(self) -> str:
        """The ranking of a search that names none."""
        return self._ranking

    @property
    def keeps_texts(self) -> bool:
        """Can a hit show a snippet without being given its text?"""
        return self._contents.store is not None

    @property
    def ids(self) -> list[Id]:
        """The id of each document, in the order in which they were added."""
        return self._current().ids.tolist()

    def __len__(self) -> int:
        with self._lock:
            return len(self._contents.ids if self._numbers is None else self._numbers)

    def __contains__(self, id: object) -> bool:
        with self._lock:
            return id in self._number_of()

    def search(
        self, query: str, k: int = 10, *, within: SomeIds | None = None, ranking: str | None = None
    ) -> Hits:
        """The `k` best of the documents that match, or of those among `within`, best first.

        Equal scores go by the order in which the documents were added.
        """
        searcher, allowed = self._prepare(ranking, within)
        return searcher.search(_checked_query(query), check_whole("k", k), allowed)

    def search_many(
        self,
        queries: Texts,
        k: int = 10,
        *,
        within: SomeIds | None = None,
        ranking: str | None = None,
        threads: int | None = None,
    ) -> list[Hits]:
        """The hits of each query."""
        return list(self.search_each(queries, k, within=within, ranking=ranking, threads=threads))

    def search_each(
        self,
        queries: Texts,
        k: int = 10,
        *,
        within: SomeIds | None = None,
        ranking: str | None = None,
        threads: int | None = None,
    ) -> Iterator[Hits]:
        """Like `search_many`, as a stream that holds memory flat."""
        searcher, allowed = self._prepare(ranking, within)
        parts = searcher.search_batches(queries, check_whole("k", k), allowed, threads)
        return (hits for part in parts for hits in part)

    def similar(
        self, id: Id, k: int = 10, *, within: SomeIds | None = None, ranking: str | None = None
    ) -> Hits:
        """The other documents that best match a query made of this one's terms."""
        with self._lock:
            searcher, allowed = self._prepare(ranking, within)
            document = self._number(id)
        others = allowed if len(allowed) else np.ones(len(searcher.contents.ids), np.bool_)
        others[document] = False
        return searcher.search(document, check_whole("k", k), others)

    def explain(self, query: str, id: Id, *, ranking: str | None = None) -> Table:
        """What `Hit.explain` gives, for any document."""
        with self._lock:
            searcher, _ = self._prepare(ranking, None)
            document = self._number(id)
        return searcher.explain(_checked_query(query), document)

    def add(self, texts: Texts, ids: SomeIds | None = None, *, threads: int | None = None) -> None:
        """Add documents, all or none. Row numbers go on from the last one given out."""
        given = aligned(ids)
        with self._lock:
            reader = Reader(self.tokenizer, None, self.keeps_texts)
            documents = reader.read(texts, given, self._rows, threads)
            numbers, fresh = self._number_of(), documents.ids.tolist()
            for id in fresh:
                if id in numbers:
                    raise duplicate(id)
            first = len(numbers) + len(self._removed)
            numbers |= {id: number for number, id in enumerate(fresh, first)}
            self._added.append(documents)
            self._searchers = {}
            self._rows += len(fresh)

    def remove(self, ids: SomeIds) -> None:
        """Remove documents, all or none. Nothing of them is left in a file saved afterwards."""
        gone = listed("ids", ids)
        with self._lock:
            self._removed += {self._number(id) for id in gone}
            for id in set(gone):
                del self._number_of()[id]
            self._searchers = {}

    def save(self, path: StrPath) -> None:
        """Write one file, which `textbits.load` opens."""
        container.save(path, "Index", *self._state())

    @classmethod
    def from_saved(cls, saved: Saved) -> "Index":
        """Check the contents of a file and build the index."""
        settings, ids = saved.settings, Ids.from_saved(saved)
        store = Store.from_saved(saved, len(ids)) if settings["keeps_texts"] else None
        tokenizer = Tokenizer.from_settings(settings["tokenizer"])
        contents = Contents(tokenizer, Postings.from_saved(saved, len(ids)), ids, store)
        saved.require(isinstance(settings["language"], str | None), "language")
        parameters = Parameters(**settings["parameters"])
        rows = check_whole("rows", settings["rows"], 0, 1 << 62)
        return cls(contents, settings["language"], settings["ranking"], parameters, rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_saved, (Saved("the index", "Index", *self._state()),)

    def __repr__(self) -> str:
        contents = self._current()
        return (
            f"Index of {len(contents.ids):,} documents and {len(contents.postings.terms):,} terms: "
            f"language={self.language!r}, ranking={self.ranking!r}, tokenizer={self.tokenizer}"
        )

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self))}</p>"

    def _state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        with self._lock:
            contents, rows = self._current(), self._rows
        settings = {
            "tokenizer": self.tokenizer.settings(),
            "language": self.language,
            "ranking": self.ranking,
            "parameters": asdict(self._parameters),
            "keeps_texts": self.keeps_texts,
            "rows": rows,
        }
        texts = contents.store.to_arrays() if contents.store else {}
        return settings, contents.postings.to_arrays() | contents.ids.to_arrays() | texts

    def _current(self) -> Contents:
        """The contents, with every change applied."""
        with self._lock:
            if self._added or self._removed:
                documents = Documents.join([self._contents.read_back(), *self._added])
                if self._removed:
                    kept = np.ones(len(documents.ids), np.bool_)
                    kept[self._removed] = False
                    documents = documents.keep(kept)
                contents = Contents.of(self.tokenizer, documents, None)
                numbers = None if self._removed else self._numbers
                self._contents, self._numbers = contents, numbers
                self._added, self._removed = [], []
            return self._contents

    def _prepare(self, ranking: str | None, within: SomeIds | None) -> tuple[Searcher, Bools]:
        name = self._ranking if ranking is None else check_choice("ranking", ranking, RANKINGS)
        if within is None and (ready := self._searchers.get(name)):
            return ready, EVERYTHING  # with no lock, which a fork could catch held
        with self._lock:
            contents, allowed = self._current(), EVERYTHING
            if name not in self._searchers:
                self._searchers[name] = Searcher(contents, RANKINGS.index(name), self._parameters)
            if within is not None:
                allowed = np.zeros(len(contents.ids), np.bool_)
                allowed[[self._number(id) for id in listed("within", within)]] = True
            return self._searchers[name], allowed

    def _number_of(self) -> dict[Id, int]:
        """Each id's document. Those that wait to be added are numbered after the others."""
        if self._numbers is None:
            ids = self._contents.ids.tolist()
            numbers = dict(zip(ids, range(len(ids)), strict=True))
            if len(numbers) < len(ids):
                raise TextbitsError("The index's ids are damaged. Build it again.")
            self._numbers = numbers
        return self._numbers

    def _number(self, id: object) -> int:
        if (number := self._number_of().get(checked_id(id))) is None:
            raise TextbitsError(f"No document has the id {id!r}. The index's `ids` lists them.")
        return number


def _checked_query(query: object) -> str:
    if not isinstance(query, str):
        raise UsageError(f"A query is one str, not {type(query).__name__}. See search_many.")
    return query
