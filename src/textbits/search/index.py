"""`Index`: a search engine in one object and one file."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from textbits.core import container
from textbits.core.arrays import Array
from textbits.core.atomic import StrPath
from textbits.core.conditions import Where, parse_conditions
from textbits.core.container import Saved
from textbits.core.display import Part, Result
from textbits.core.errors import TextbitsError, UsageError, check_choice, check_whole
from textbits.core.table import Table
from textbits.corpus.files import Corpus
from textbits.corpus.texts import Texts, as_corpus
from textbits.query.matcher import KeepsTexts, Tokenised
from textbits.search.documents import AUTO, Documents, checked_language, languages_in, main_language
from textbits.search.fields import Names, Schema
from textbits.search.hits import EVERYTHING, Hit, Hits, Options
from textbits.search.homes import homes_of, refuse_namesakes, refuse_other_spellings
from textbits.search.ids import (
    Id,
    checked_id,
    duplicate_error,
    id_list,
    ordered_ids,
    other_spelling,
)
from textbits.search.kept_texts import tokenised
from textbits.search.ranking import RANKINGS, Parameters
from textbits.search.replacing import (
    incomplete,
    outdated_parts,
    refuse_loss,
    refuse_other_ids,
    refuse_other_text,
)
from textbits.search.searcher import Searcher
from textbits.search.segments import Segment, Segments
from textbits.search.terms import Analyzer, with_language
from textbits.tokens.tokenizer import Tokenizer

__all__ = ["Hit", "Hits", "Index"]

SomeIds = Id | Iterable[Any]


# A search costs more while changes stand apart, so after this many it pays to merge them.
_SEARCHES_BEFORE_MERGING = 2000
_TOKENIZERS = 3  # for which the kept texts' tokens are held

_parsed_condition = lru_cache(256)(parse_conditions)


class Index(Result, KeepsTexts):
    """Finds documents by their words. Threads may search and change one index at the same time.

    >>> index = Index.build(["le chat dort", "les chiens dorment", "un chien"], language="fr")
    >>> index.search("le chien").ids
    [2, 1]
    """

    def __init__(self, searcher: Searcher, language: str | None, ranking: str, rows: int) -> None:
        self._searcher, self._analyzer, self._language = searcher, searcher.analyzer, language
        self._options = Options.of(check_choice("ranking", ranking, RANKINGS))
        self._rows = rows  # documents ever added, so that no row number is given out twice
        self._lock = threading.RLock()
        self._saving = threading.Lock()  # or an earlier state could reach the disk after a later
        # Changes wait for the next read, so that a run of them costs one new segment.
        self._added: list[Documents] = []
        self._added_numbers: dict[Id, int] = {}
        self._removed: set[int] = set()
        self._threads: int | None = None  # that the last of them was given
        self._searches = 0  # since the last change
        self._tokenised: dict[Tokenizer, Tokenised] = {}  # the last is the latest used
        self._named: dict[str, str] = {}  # see `_named_fields`
        self._homes: set[str] = set()  # see `textbits.search.homes`
        self._text_fields: set[str] = set()  # from which its first documents' texts came
        self._id_fields: set[str] = set()
        self._has_had_text = True

    @classmethod
    def build(
        cls,
        texts: Texts,
        ids: SomeIds | None = None,
        language: str | None = "auto",
        tokenizer: str | Tokenizer | None = None,
        ranking: str = "proximity",
        *,
        fields: Mapping[str, float] | Names | None = None,
        keep_fields: Names = (),
        language_field: str | None = None,
        literal: bool = False,
        k1: float = 1.2,
        b: float = 0.75,
        mu: float = 300,
        keep_texts: bool = False,
        threads: int | None = None,
    ) -> "Index":
        """Index texts, or a list of dicts. Ids default to the corpus's own, else to row numbers.

        `language` picks the stemmer and the stop words: a code, "auto" to detect it, or None for
        neither. A `tokenizer` is used as it is, unless a code is given too, to fill in what it
        lacks. `language_field` gives each document a language of its own.

        `fields` are searched in place of the text, and may have weights. `keep_fields` come back
        with each hit, and serve `where`. A `literal` index matches a word only as its tokenizer
        spells it. See `textbits.search.ranking` for the rankings, and for `k1`, `b` and `mu`.
        """
        check_choice("ranking", ranking, RANKINGS)
        parameters, language = Parameters.checked(k1, b, mu), checked_language(language)
        schema = Schema.checked(fields, keep_fields, language_field)
        if language == AUTO and (tokenizer is not None or schema.language):
            language = None
        tokenizer = Tokenizer.of("words" if tokenizer is None else tokenizer)
        analyzer = Analyzer(tokenizer, bool(literal) or tokenizer.preset != "words")
        texts = as_corpus(texts) or texts
        documents = Documents.read(
            texts,
            ordered_ids(ids),
            analyzer,
            schema,
            first_row=None,
            keep_texts=keep_texts,
            threads=threads,
        )
        if language == AUTO:
            language = main_language(documents)
        if not schema.language:
            analyzer = _in_language(analyzer, language)
        analyzer = _refine(documents, analyzer, schema, language)
        segments = Segments([Segment.of(documents, threads)])
        searcher = Searcher(analyzer, parameters, schema, segments)
        index = cls(searcher, language, ranking, len(segments))
        index._named, index._homes = _named_fields(texts) or {}, homes_of(texts)
        index._text_fields, index._id_fields = documents.text_fields, documents.id_fields
        index._has_had_text = bool(len(segments.each[0].lexicon))
        return index

    @property
    def language(self) -> str | None:
        """The language that was given or detected, if any."""
        if self._language == AUTO:
            self._current()  # the documents added since may settle it
        return None if self._language == AUTO else self._language

    @property
    def tokenizer(self) -> Tokenizer:
        """What reads documents and queries: see its `stem` and `stop_words`."""
        with self._lock:
            return (
                self._current() if self._language == AUTO else self._searcher
            ).analyzer.tokenizer

    @property
    def ranking(self) -> str:
        """The ranking of a search that names none."""
        return self._options.ranking

    @property
    def keeps_texts(self) -> bool:
        """Can a hit show a snippet without being given its text?"""
        return self._searcher.segments.each[0].details.store is not None

    @property
    def fields(self) -> dict[str, float]:
        """The weight of each field that is searched, if the index has such fields."""
        return dict(self._searcher.schema.weights)

    @property
    def kept_fields(self) -> list[str]:
        """The fields that come back with each hit."""
        return list(self._searcher.schema.kept)

    @property
    def ids(self) -> list[Id]:
        """The id of each document, in the order in which they were added."""
        segments = self._current().segments
        ids = [id for segment in segments.each for id in segment.details.ids.tolist()]
        return (
            [id for d, id in enumerate(ids) if d not in segments.removed]
            if segments.removed
            else ids
        )

    def __len__(self) -> int:
        with self._lock:
            return len(self._searcher.segments) + sum(map(len, self._added)) - len(self._removed)

    def __contains__(self, id: object) -> bool:
        with self._lock:
            return self._find(id) is not None

    def search(
        self,
        query: str,
        k: int = 10,
        *,
        offset: int = 0,
        where: Where = None,
        within: SomeIds | None = None,
        ranking: str | None = None,
        syntax: bool = True,
        typos: bool | None = None,
    ) -> Hits:
        """The `k` best of the documents that match, after the first `offset`, best first.

        `where` takes conditions on kept fields, such as "year >= 2020", and `within` ids. Without
        `syntax`, the query is plain words. With `typos`, a word that the index lacks gives way to
        its nearest spelling: unasked, only under the ranking "proximity". Equal scores go by the
        order in which the documents were added.
        """
        searcher = self._searcher
        is_settled = not (self._added or self._removed) and searcher is self._searcher
        is_usual = where is within is ranking is None is typos and syntax is True and offset == 0
        if (
            is_usual
            and is_settled
            and type(query) is str
            and type(k) is int
            and k >= 0
            and searcher.segments.is_whole
        ):
            return searcher.search(query, k, self._options)  # such calls come by the million
        query, k = _checked_query(query), check_whole("k", k)
        searcher, options = self._ready(where, within, ranking, syntax, typos)
        if offset == 0:
            return searcher.search(query, k, options)
        return searcher.search(query, check_whole("offset", offset) + k, options)[offset:]

    def search_many(
        self,
        queries: Texts,
        k: int = 10,
        *,
        where: Where = None,
        within: SomeIds | None = None,
        ranking: str | None = None,
        syntax: bool = True,
        typos: bool | None = None,
        threads: int | None = None,
    ) -> list[Hits]:
        """The hits of each query."""
        searcher, options = self._ready(where, within, ranking, syntax, typos, whole=True)
        return list(searcher.search_each(queries, check_whole("k", k), options, threads))

    def search_each(
        self,
        queries: Texts,
        k: int = 10,
        *,
        where: Where = None,
        within: SomeIds | None = None,
        ranking: str | None = None,
        syntax: bool = True,
        typos: bool | None = None,
        threads: int | None = None,
    ) -> Iterator[Hits]:
        """Like `search_many`, as a stream that holds memory flat."""
        searcher, options = self._ready(where, within, ranking, syntax, typos, whole=True)
        return searcher.search_each(queries, check_whole("k", k), options, threads)

    def similar(
        self,
        id: Id,
        k: int = 10,
        *,
        where: Where = None,
        within: SomeIds | None = None,
        ranking: str | None = None,
    ) -> Hits:
        """The other documents that best match a query made of this one's terms."""
        with self._lock:
            searcher, options = self._ready(where, within, ranking, whole=True)
            document = self._number(id)
        others = np.ones(len(searcher.segments), np.bool_)
        others &= options.allowed if len(options.allowed) else True
        others[document] = False
        return searcher.search(document, check_whole("k", k), options._replace(allowed=others))

    def explain(
        self,
        query: str,
        id: Id,
        *,
        ranking: str | None = None,
        syntax: bool = True,
        typos: bool | None = None,
    ) -> Table:
        """What `Hit.explain` gives, for any document."""
        with self._lock:
            searcher, options = self._ready(None, None, ranking, syntax, typos)
            document = self._number(id)
        return searcher.explain(_checked_query(query), options, document)

    def add(self, texts: Texts, ids: SomeIds | None = None, *, threads: int | None = None) -> None:
        """Add documents, all or none. Row numbers go on from the last one given out."""
        self._add(texts, ordered_ids(ids), threads, replacing=False)

    def upsert(
        self, texts: Texts, ids: SomeIds | None = None, *, threads: int | None = None
    ) -> None:
        """`add`, where each document replaces the one that has its id, if any.

        The texts must have ids. The id 7 replaces "7" if the index has no 7, and the reverse.
        A partial record, which would leave its document without a text or a field, is refused.
        """
        named = _named_fields(texts := as_corpus(texts) or texts)
        for argument, fields in self._named.items():
            is_replaced = argument == "id_field" and ids is not None
            if named is not None and named.get(argument) != fields and not is_replaced:
                raise UsageError(
                    f"This index was built with `{argument}` as {fields}. Give the same here, so "
                    "that each document replaces its own earlier version."
                )
        self._add(texts, ordered_ids(ids), threads, replacing=True)

    def remove(self, ids: SomeIds) -> None:
        """Remove documents, all or none. Nothing of them is left in a file saved afterwards."""
        gone = id_list("ids", ids)
        with self._lock:
            self._removed |= {self._number(id) for id in gone}

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write one file, which `textbits.load` opens. Only an index is replaced unasked."""
        with self._saving:
            settings, arrays = self._state()
            version = 2 if "schema" in settings else 1
            empty = not self._has_had_text
            container.save(
                path, "Index", settings, arrays, overwrite=overwrite, empty=empty, version=version
            )

    def tokenised(self, tokenizer: Tokenizer) -> Tokenised:
        """The kept texts as tokens, which stay in memory until the index changes.

        :meta private:
        """
        with self._lock:
            segments = self._current(whole=True).segments
            if (found := self._tokenised.pop(tokenizer, None)) is None:
                found = tokenised(segments, self._analyzer, tokenizer)
            self._tokenised = dict([*self._tokenised.items(), (tokenizer, found)][-_TOKENIZERS:])
            return found

    @classmethod
    def from_saved(cls, saved: Saved) -> "Index":
        """Check the contents of a file and build the index.

        :meta private:
        """
        settings: dict[str, Any] = {"literal": True, "languages": [], "schema": asdict(Schema())}
        settings |= saved.settings
        languages = tuple((code and checked_language(code)) or "" for code in settings["languages"])
        tokenizer = Tokenizer.from_settings(settings["tokenizer"])
        analyzer = Analyzer(tokenizer, bool(settings["literal"]), languages)
        schema = Schema.checked(**settings["schema"])
        segments = Segments([Segment.from_saved(saved, schema, analyzer.literal)])
        searcher = Searcher(
            analyzer, Parameters.checked(**settings["parameters"]), schema, segments
        )
        saved.require(isinstance(settings["language"], str | None), "language")
        rows = check_whole("rows", settings["rows"], 0, 1 << 62)
        index = cls(searcher, settings["language"], settings["ranking"], rows)
        index._named = {str(key): str(name) for key, name in settings.get("named", {}).items()}
        index._homes = set(map(str, settings.get("homes", ())))
        index._text_fields = set(map(str, settings.get("text_fields", ())))
        index._id_fields = set(map(str, settings.get("id_fields", ())))
        return index

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_saved, (Saved("the index", "Index", *self._state()),)

    def _parts(self) -> list[Part]:
        (segment,) = self._current(whole=True).segments.each
        named = {"fields": self.fields, "keep_fields": self.kept_fields}
        return [
            f"Index of {len(segment):,} documents and {len(segment.lexicon):,} terms: "
            f"language={self.language!r}, ranking={self.ranking!r}, tokenizer={self.tokenizer}"
            + "".join(f", {name}={value}" for name, value in named.items() if value)
        ]

    def _state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        with self._lock:
            searcher, language, rows = self._current(whole=True), self._language, self._rows
        analyzer, schema = searcher.analyzer, searcher.schema
        settings: dict[str, Any] = {
            "tokenizer": analyzer.tokenizer.settings(),
            "language": language,
            "ranking": self.ranking,
            "parameters": asdict(searcher.parameters),
            "keeps_texts": self.keeps_texts,
            "rows": rows,
        }
        if schema.names or not analyzer.literal:  # else format version 1 can hold it
            settings |= {"literal": analyzer.literal, "languages": analyzer.languages}
            settings |= {"schema": asdict(schema)}
        if self._named:
            settings["named"] = self._named
        if self._homes:
            settings["homes"] = sorted(self._homes)
        if self._text_fields:
            settings["text_fields"] = sorted(self._text_fields)
        if self._id_fields:
            settings["id_fields"] = sorted(self._id_fields)
        return settings, searcher.segments.each[0].to_arrays()

    def _add(
        self, texts: Texts, ids: list[Any] | None, threads: int | None, replacing: bool
    ) -> None:
        texts = as_corpus(texts) or texts
        with self._lock:
            if replacing and ids is None:
                refuse_namesakes(texts, self, self._homes)
                refuse_other_spellings(texts, self, lambda: self.ids, self._homes)
            schema, keep = self._searcher.schema, self.keeps_texts
            documents = Documents.read(
                texts,
                ids,
                self._analyzer,
                schema,
                first_row=self._rows,
                keep_texts=keep,
                threads=threads,
                replacing=replacing,
            )
            fresh = documents.details.ids.tolist()
            sought = [id if id in self else other_spelling(id) for id in fresh]
            if replacing and any(id in self for id in sought):
                named = _named_fields(texts) or {}
                if not schema.weights and "text_field" not in named:
                    refuse_other_text(documents, self._text_fields)
                if "id_field" not in named:
                    refuse_other_ids(documents, self._id_fields)
            for row, gaps in incomplete(documents):
                if replacing and sought[row] in self:
                    refuse_loss(sought[row], gaps, self._current().segments, schema)
            if replacing:
                sought += outdated_parts(
                    texts if ids is None else (), sought, self, lambda: self.ids
                )
            analyzer = _refine(documents, self._analyzer, schema, self._language)
            taken = {number: id for id in sought if (number := self._find(id)) is not None}
            if taken and not replacing:
                held = next(iter(taken.values()))
                raise duplicate_error(fresh[sought.index(held)], held)
            first = self._searcher.segments.firsts[-1] + sum(map(len, self._added))
            numbers, removed = {id: n for n, id in enumerate(fresh, first)}, set(taken)
            # Python heeds Ctrl-C only at a call or a loop, so these three happen together.
            self._added_numbers |= numbers
            self._added += [documents]
            self._removed |= removed
            self._homes |= homes_of(texts)
            self._text_fields = self._text_fields or documents.text_fields
            self._id_fields = self._id_fields or documents.id_fields
            self._has_had_text |= bool(documents.tokens)
            self._threads = threads
            self._analyzer, self._rows = analyzer, self._rows + len(fresh)

    def _current(self, whole: bool = False) -> Searcher:
        """The searcher, with every change applied: if `whole`, in one segment."""

        def is_stale() -> bool:
            return bool(
                self._added or self._removed or (whole and not self._searcher.segments.is_whole)
            )

        if is_stale():  # else no lock is taken, which a fork could catch held
            with self._lock:
                if is_stale():
                    self._apply_changes(whole)
        return self._searcher

    def _apply_changes(self, whole: bool) -> None:
        analyzer, language = self._analyzer, self._language
        whole |= language == AUTO
        segments, documents = self._searcher.segments.updated(self._added, self._removed, whole)
        if documents is not None:
            # While there is no language nothing is stemmed, so it is not too late to find one.
            if language == AUTO and (language := main_language(documents)) != AUTO:
                documents.refine(analyzer := _in_language(analyzer, language))
            segments = Segments(
                [*segments.each, Segment.of(documents, self._threads)], segments.removed
            )
        searcher = Searcher(analyzer, self._searcher.parameters, self._searcher.schema, segments)
        self._searcher, self._analyzer, self._language = searcher, analyzer, language
        self._added, self._added_numbers, self._removed = [], {}, set()
        self._searches, self._tokenised = 0, {}

    def _ready(
        self,
        where: Where,
        within: SomeIds | None,
        ranking: str | None,
        syntax: bool = True,
        typos: bool | None = None,
        whole: bool = False,
    ) -> tuple[Searcher, Options]:
        """The current searcher, and a search's arguments as its options."""
        waiting = self._added or self._removed  # read first, as they are cleared last
        searcher, options = self._searcher, self._options
        if ranking is not None or typos is not None or not syntax:
            ranking = (
                options.ranking if ranking is None else check_choice("ranking", ranking, RANKINGS)
            )
            options = Options.of(ranking, syntax, typos)
        if waiting or not searcher.segments.is_whole:
            self._searches += 1
            whole |= options.ranking == "tfidf" or self._searches > _SEARCHES_BEFORE_MERGING
            searcher = self._current(whole)
        if within is None and where is None:
            return searcher, options
        masks = []
        if within is not None:
            with self._lock:
                searcher = self._current(whole)
                masks.append(np.zeros(searcher.segments.firsts[-1], np.bool_))
                masks[0][[self._number(id) for id in id_list("within", within)]] = True
        for condition in (
            _parsed_condition(where) if isinstance(where, str) else parse_conditions(where)
        ):
            searcher.schema.check_kept(condition.field)
            masks.append(searcher.segments.passing(condition))
        allowed = reduce(np.logical_and, masks) if masks else EVERYTHING
        return searcher, Options(options.ranking, allowed, options.syntax, options.typos)

    def _find(self, id: Any) -> int | None:
        """An id's document. Those that wait to be added are numbered after the others."""
        number = self._added_numbers.get(id)
        number = self._searcher.segments.number(id) if number is None else number
        return None if number in self._removed else number

    def _number(self, id: object) -> int:
        if (number := self._find(checked_id(id))) is None:
            raise TextbitsError(f"No document has the id {id!r}. The index's `ids` lists them.")
        return number


def _named_fields(texts: Texts) -> dict[str, str] | None:
    """The fields that were named for reading a corpus, by argument; None for other texts."""
    if not isinstance(texts, Corpus) or not texts.sources:
        return None
    source = texts.sources[0]
    named = {"id_field": [source.id_field], "text_field": [source.text_field, *source.more_texts]}
    return {key: " and ".join(map(repr, names)) for key, names in named.items() if names[0]}


def _in_language(analyzer: Analyzer, language: str | None) -> Analyzer:
    known = None if language == AUTO else language
    return replace(analyzer, tokenizer=with_language(analyzer.tokenizer, known))


def _refine(
    documents: Documents, analyzer: Analyzer, schema: Schema, language: str | None
) -> Analyzer:
    """Refine documents that were just read. Returns an analyzer that knows all their languages."""
    if not schema.language:
        documents.refine(analyzer)
        return analyzer
    columns = documents.details.columns
    column = (
        columns[schema.language] if schema.language in schema.kept else columns.pop(schema.language)
    )
    analyzer, languages = languages_in(column, analyzer, language)
    documents.refine(analyzer, languages)
    return analyzer


def _checked_query(query: object) -> str:
    if not isinstance(query, str):
        raise UsageError(f"A query is one str, not {type(query).__name__}. See search_many.")
    return query
