"""An index at one moment, and the searches of it. Nothing here changes, so threads can share it."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from textbits.core.arrays import Bools
from textbits.core.errors import TextbitsError, UsageError, check_whole
from textbits.core.executor import imap
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.corpus.texts import Texts, batches
from textbits.search.documents import Documents
from textbits.search.hits import Columns, Hits, Query
from textbits.search.ids import Ids
from textbits.search.lexicon import Lexicon
from textbits.search.postings import Postings
from textbits.search.queries import BIGRAM, TERM, Queries
from textbits.search.ranking import Parameters, prepare
from textbits.search.scoring import itemise, top_documents
from textbits.search.snippets import Snippet, best_snippet
from textbits.search.store import Store
from textbits.search.tally import Scratch, scratch
from textbits.tokens.tokenizer import Tokenizer

EVERYTHING = np.zeros(0, np.bool_)

_WORK_AT_ONCE = 1 << 25  # queries times documents: some tens of milliseconds
_HITS_AT_ONCE = 1 << 14


class Contents:
    """The postings, ids and texts of an index."""

    def __init__(
        self, tokenizer: Tokenizer, postings: Postings, ids: Ids, store: Store | None
    ) -> None:
        self.tokenizer, self.postings, self.ids, self.store = tokenizer, postings, ids, store
        self.lexicon = Lexicon(tokenizer, postings.terms)

    @classmethod
    def of(cls, tokenizer: Tokenizer, documents: Documents, threads: int | None) -> "Contents":
        """Index documents."""
        postings = Postings.invert(documents.terms, documents.chunks, threads)
        return cls(tokenizer, postings, documents.ids, documents.store)

    def read_back(self) -> Documents:
        """The documents that `of` would index thus."""
        return Documents(self.postings.terms, [self.postings.read_back()], self.ids, self.store)

    def parse(self, query: Query | Strings) -> Queries:
        """The features of one query, or of several."""
        if isinstance(query, int):
            return Queries.of_document(query, self.postings)
        texts = Strings.of([query]) if isinstance(query, str) else query
        return Queries.parse(texts, self.lexicon, self.postings)


class Searcher:
    """Searches the contents of an index under one ranking."""

    def __init__(self, contents: Contents, ranking: int, parameters: Parameters) -> None:
        self.contents, self._ranking = contents, ranking
        self._constants, self._norms = prepare(ranking, parameters, contents.postings)
        self._lists = contents.postings.place_firsts, *contents.postings.lists
        self._spare: list[Scratch] = []  # scratch that no thread is using

    def search(self, query: Query, k: int, allowed: Bools) -> Hits:
        """The `k` best of the allowed documents."""
        return self._answer(self.contents.parse(query), [query], k, allowed)[0]

    def search_batches(
        self, queries: Texts, k: int, allowed: Bools, threads: int | None
    ) -> Iterator[list[Hits]]:
        """The same for each query, some at a time."""
        size = max(self.contents.postings.size, 1)
        step = max(min(_WORK_AT_ONCE // size, _HITS_AT_ONCE // max(min(k, size), 8)), 1)

        def shares() -> Iterator[tuple[Queries, list[str]]]:
            for batch in batches(queries):
                parsed, texts = self.contents.parse(batch.texts), batch.texts.tolist()
                for start in range(0, len(texts), step):
                    yield parsed.slice(start, start + step), texts[start : start + step]

        return imap(lambda share: self._answer(*share, k, allowed), shares(), threads)

    def explain(self, query: Query, document: int) -> Table:
        """A document's score, term by term, largest part first. `a ~ b` is a pair near together."""
        parsed, postings = self.contents.parse(query), self.contents.postings
        n, row = parsed.edges[1], int(parsed.stopped[0])
        holders, found, parts = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n)
        features, repeats = parsed.features[:n], parsed.repeats[:n]
        formula = self._ranking, self._constants[row], self._norms[row]
        arrays: tuple[Any, ...] = *self._lists, *scratch(postings.size)[5:], holders, found, parts
        itemise(features, repeats, document, *formula, *arrays)
        table = Table(
            {
                "term": [self._spelled(*part) for part in parsed.parts()],
                "count": found,
                "documents": [int(holder) or None for holder in holders],
                "score": parts,
            }
        )
        order = np.argsort(-parts, kind="stable")
        return table.take(order[(holders + found)[order] > 0])

    def snippet(self, query: Query, document: int, text: str | None, width: int) -> Snippet:
        """Where a document matches."""
        contents, width = self.contents, check_whole("width", width, 1, 1 << 40)
        if text is None:
            if contents.store is None:
                raise TextbitsError(
                    "This index keeps no texts. Pass the text, or build with keep_texts=True."
                )
            text = contents.store[document]
        elif not isinstance(text, str):
            raise UsageError(f"text is {type(text).__name__}. Pass the document as a str.")
        return best_snippet(text, contents.parse(query), contents.lexicon, width)

    def _spelled(self, kind: int, left: int, right: int) -> str:
        terms = self.contents.postings.terms
        spellings = (terms[term] for term in ([right] if kind == TERM else [left, right]))
        return ("" if kind == BIGRAM else " ~ ").join(s[0].strip() + s[1:] or s for s in spellings)

    def _answer(self, parsed: Queries, asked: list[Any], k: int, allowed: Bools) -> list[Hits]:
        k = min(k, self.contents.postings.size)
        edges = np.zeros(len(parsed) + 1, np.int64)
        hits, scores = np.empty(k * len(parsed), np.int32), np.empty(k * len(parsed))
        if k:
            try:
                mine = self._spare.pop()
            except IndexError:
                mine = scratch(self.contents.postings.size)
            wanted = parsed.stopped, parsed.features, parsed.repeats, k, allowed
            formula = self._ranking, self._constants, self._norms
            arrays: tuple[Any, ...] = *self._lists, *mine, edges, hits, scores
            top_documents(parsed.edges, *wanted, *formula, *arrays)
            self._spare.append(mine)
        bounds = edges.tolist()
        hits, scores = hits[: bounds[-1]], scores[: bounds[-1]]
        columns = Columns(self.contents.ids.tolist(hits), scores.tolist(), hits.tolist(), self)
        return list(map(Hits, repeat(columns), asked, bounds, bounds[1:]))
