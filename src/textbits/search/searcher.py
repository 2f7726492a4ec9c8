"""An index at one moment, and the searches of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, I64, U32, Bools, Out
from textbits.core.errors import TextbitsError, UsageError, check_whole
from textbits.core.executor import imap
from textbits.core.jit import kernel
from textbits.core.rows import Rows
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.corpus.texts import Texts, batches
from textbits.query.syntax import MUST, OPERATORS, Clause, may_have_operators
from textbits.search.bigrams import NO_SUCCESSORS, Successors
from textbits.search.bounds import Shortfalls
from textbits.search.candidates import Best, best_of
from textbits.search.compounds import SIGNS
from textbits.search.exhaustive import Evaluation
from textbits.search.fields import Schema
from textbits.search.hits import HitColumns, Hits, Options, Query
from textbits.search.maxscore import Workspace, top_documents
from textbits.search.phrases import LONGEST_PHRASE, PhraseRoom, packed, top_matches
from textbits.search.plan import Plan, clauses_of
from textbits.search.postings import Postings
from textbits.search.queries import (
    AMBIGUOUS,
    MISTYPED,
    PUNCTUATION,
    READY,
    Queries,
    code,
    find_unready,
    parse,
    readiness,
)
from textbits.search.ranking import Parameters, Scorers, prepare, saturates
from textbits.search.recent import RecentTokens
from textbits.search.segments import Segments
from textbits.search.snippets import Highlighter, Snippet
from textbits.search.terms import Analyzer
from textbits.search.words import CORRECTED, SLOTS, TYPED, Words
from textbits.tokens.encoder import Encoder
from textbits.tokens.rules import Rules
from textbits.tokens.tokenizer import scanned_tokens
from textbits.tokens.vocabulary import ABSENT

_WORK_AT_ONCE = 1 << 25  # queries times documents: some tens of milliseconds
_HITS_AT_ONCE = 1 << 14
_MAY_START_OPERATORS = np.isin(np.arange(256), [sign.encode()[0] for sign in OPERATORS])
_is_unusual = re.compile(f"[{re.escape(OPERATORS)}{SIGNS}]").search
_plain_phrase = re.compile(f'"(?=\\S)([^{re.escape(OPERATORS)}”{SIGNS}]+)"').fullmatch
# Lining up all the words, or sorting all the characters, takes about as long as it saves so many
# searches for a phrase, or for bigrams.
_SEARCHES_BEFORE_TABLE = 100
_NO_ROWS = Rows(np.zeros(0, np.int32), np.zeros(1, np.int64))
_NO_HEAD_START = Best.empty(0)
_SHORT = 128  # the most tokens, and the most hits, of a short query


class _ShortQuery(NamedTuple):
    """Room for one short query and its hits. Making these arrays takes longer than a search."""

    codes: Out[I64]
    offsets: Out[I64]
    parsed: Queries
    hits: Best
    work: Workspace


class _Scratch:
    """What one thread searches in. Python reads a memoryview sooner than an array."""

    def __init__(self, work: Workspace, words: Words, rules: Rules) -> None:
        codes, self.hits, self.work = np.empty(_SHORT, np.int64), Best.empty(_SHORT), work
        offsets, parsed = np.zeros(4, np.int64), Queries.empty(1, _SHORT)
        self.short = _ShortQuery(codes, offsets, parsed, self.hits, work)
        self.documents = self.hits.documents.data
        self.scores: Any = self.hits.scores.data
        self.recent = RecentTokens(words, rules, codes)
        self.features = parsed.features.data
        self.room: PhraseRoom | None = None


@dataclass(eq=False)
class Searcher:
    """Its contents never change, so threads can share it, and a hit can be explained later."""

    analyzer: Analyzer
    parameters: Parameters
    schema: Schema
    segments: Segments
    _scorers: dict[str, Scorers] = field(default_factory=dict)
    _spare: list[_Scratch] = field(default_factory=list)  # those that no thread is using
    _phrases: int = 0  # that were searched for
    _with_bigrams: int = 0  # queries
    _latest: dict[type, tuple[Query, Options, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._fields, self._words = list(self.schema.weights), Words(self.analyzer, self.segments)
        self._rules, weights = self.analyzer.rules, list(self.schema.weights.values())
        self._weights: F64 = np.array([] if weights == [1] else weights, float)
        self._prunes = self.segments.is_whole and not len(self._weights)
        self._segment, self._successors = self.segments.each[0], NO_SUCCESSORS
        self._postings, self._ids = self._segment.postings, self._segment.details.ids

    def search(self, query: Query, k: int, options: Options) -> Hits:
        """The `k` best of the allowed documents.

        `_exhaust` and `_search_plan` can answer any query. The ways for plain words and for one
        phrase are quicker, and give None for a query that is beyond them.
        """
        if not self._prunes or k == 0:
            return self._exhaust(query, None, k, options)
        if isinstance(query, int):
            return self._prune(Queries.of_document(query, self._postings), [query], k, options)[0]
        hits = plan = None
        if not _is_unusual(query):
            hits = self._search_words(query, query, k, options)
        elif tokens := self._tokens_of_phrase(query, options):
            phrase = np.frombuffer(self._words.packed(tokens, SLOTS), np.int64)
            hits = self._search_phrase(phrase, len(tokens), query, k, options)
        elif (clauses := self._clauses(query, options)) is None:
            hits = self._search_words(self.analyzer.prepared_text(query), query, k, options)
        elif slots := (plan := self._plan(query, clauses, options)).lone_phrase:
            hits = self._search_phrase(packed(slots), max(slots) + 1, query, k, options)
        if hits is None:
            return self._search_plan(plan or self._plan(query, None, options), query, k, options)
        return hits

    def search_each(
        self, queries: Texts, k: int, options: Options, threads: int | None
    ) -> Iterator[Hits]:
        """The same for each query. A batch of queries can take seconds, so the threads get a few
        queries at a time."""
        size = max(len(self.segments), 1)
        step = max(min(_WORK_AT_ONCE // size, _HITS_AT_ONCE // max(min(k, size), 8)), 1)
        self._scorers_of(options.ranking)  # once, rather than on each thread

        def shares() -> Iterator[tuple[Queries, list[str], Bools]]:
            for batch in batches(queries):
                texts = batch.texts.tolist()
                parsed, apart = self._parse_many(batch.texts, texts, options)
                for start in range(0, len(texts), step):
                    own = slice(start, start + step)
                    yield parsed.slice(own.start, own.stop), texts[own], apart[own]

        def answer(share: tuple[Queries, list[str], Bools]) -> list[Hits]:
            parsed, texts, apart = share
            answers = self._prune(parsed, texts, k * self._prunes, options)
            for q in np.flatnonzero(apart).tolist():
                answers[q] = self.search(texts[q], k, options)
            return answers

        return (hits for some in imap(answer, shares(), threads) for hits in some)

    def total(self, query: Query, options: Options) -> int:
        """How many of the allowed documents match."""
        evaluation: Evaluation = self._remembered(Evaluation, query, options)
        return len(_allowed(*evaluation.scores(), options)[0])

    def corrections(self, query: Query, options: Options) -> dict[str, str]:
        """The near spelling that stood in for each word that the index lacks."""
        corrections: dict[str, str] = self._remembered(Plan, query, options).corrections
        return corrections

    def explain(self, query: Query, options: Options, document: int) -> Table:
        """A document's score, term by term."""
        table: Table = self._remembered(Evaluation, query, options).explain(document)
        return table

    def fields(self, document: int) -> dict[str, Any]:
        """A document's kept fields."""
        return self.segments.fields(document)

    def snippet(
        self, query: Query, options: Options, document: int, text: str | None, width: int
    ) -> Snippet:
        """Where a document matches."""
        width = check_whole("width", width, 1, 1 << 40)
        if text is None:
            details, own = self.segments.locate(document)
            if details.store is None:
                raise TextbitsError(
                    "This index keeps no texts. Pass the text, or build with `keep_texts=True`."
                )
            text = details.store[own]
        elif not isinstance(text, str):
            raise UsageError(f"`text` is {type(text).__name__}. Pass the document as a str.")
        snippet: Snippet = self._remembered(Highlighter, query, options).snippet(text, width)
        return snippet

    def _remembered(self, kind: type, query: Query, options: Options) -> Any:
        """A query's `Plan`, `Evaluation` or `Highlighter`: each hit is likely to ask for it."""
        latest = self._latest.get(kind)
        if latest is None or latest[0] != query or latest[1] is not options:
            made: Any = self._plan(query, None, options)
            if kind is Highlighter:
                made = Highlighter(made, self.analyzer, self._words, self.segments)
            elif kind is Evaluation:
                made = self._evaluation(made, options)
            latest = self._latest[kind] = query, options, made
        return latest[2]

    def _scorers_of(self, ranking: str) -> Scorers:
        """After a change they have no norms, which would take most of its time."""
        if ranking not in self._scorers:
            lengths = self._postings.lengths[:, : None if self.segments.is_whole else 0]
            self._scorers[ranking] = self._prepare(ranking, lengths)
        return self._scorers[ranking]

    def _norms(self, ranking: str, row: int, documents: I32) -> F64:
        if self.segments.is_whole:
            return self._scorers_of(ranking)[row].norms.take(documents)
        return np.ascontiguousarray(
            self._prepare(ranking, self.segments.lengths(documents))[row].norms
        )

    def _prepare(self, ranking: str, lengths: U32) -> Scorers:
        return prepare(ranking, self.parameters, lengths, self.segments.totals, self._postings)

    def _scratch(self) -> _Scratch:
        try:
            if (scratch := self._spare.pop()).work.successors is self._successors:
                return scratch
        except IndexError:
            pass
        work = Workspace.empty(self._postings, 3 * _SHORT, self._shortfalls, self._successors)
        return _Scratch(work, self._words, self._rules)

    def _count_bigrams(self, queries: int) -> None:
        self._with_bigrams += queries
        if self._with_bigrams > _SEARCHES_BEFORE_TABLE and self._successors is NO_SUCCESSORS:
            self._successors = self._sorted_characters

    @cached_property
    def _sorted_characters(self) -> Successors:
        return Successors.of(self._postings, self._segment.lexicon.spellings, self._rules.table)

    @cached_property
    def _shortfalls(self) -> Shortfalls:
        return Shortfalls.empty(self._postings)

    def _clauses(self, query: str, options: Options) -> list[Clause] | None:
        return clauses_of(query, self.analyzer, self._fields) if options.syntax else None

    def _plan(self, query: Query, clauses: list[Clause] | None, options: Options) -> Plan:
        if isinstance(query, int):
            return Plan.of_document(query, self.segments.each[0])
        clauses = clauses or self._clauses(query, options) or [Clause(query)]
        return Plan.of(clauses, self.analyzer, self._words, self._fields, options.typos)

    def _evaluation(self, plan: Plan, options: Options, head_start: bool = False) -> Evaluation:
        scorers, norms = self._scorers_of(options.ranking), partial(self._norms, options.ranking)
        return Evaluation(plan, self.segments, scorers, norms, self._weights, head_start)

    def _search_words(self, prepared: str, query: str, k: int, options: Options) -> Hits | None:
        """Plain words, by MaxScore."""
        scratch, typos, allowed = self._scratch(), options.typos, options.allowed
        if k > _SHORT or (size := scratch.recent.encode(prepared, TYPED)) is None:
            self._spare.append(scratch)
            codes = self._words.packed(scanned_tokens(prepared, self._rules), TYPED)
            if readiness(array := np.frombuffer(codes, np.int64), typos) != READY:
                return None
            return self._prune(self._parse(array), [query], k, options)[0]
        scorers = self._scorers.get(options.ranking) or self._scorers_of(options.ranking)
        n = _search_short(scratch.short, size, typos, k, allowed, self._postings, scorers)
        if n == MISTYPED:
            scratch.recent.encode(prepared, CORRECTED)
            n = _search_short(scratch.short, size, False, k, allowed, self._postings, scorers)
        if n > 0 and scratch.features[0] < 0:
            self._count_bigrams(1)
        return self._hits_in(scratch, n, query, options)

    def _tokens_of_phrase(self, query: str, options: Options) -> list[str] | None:
        """Those of a query that is plain words in quotes, which need not go through the parser."""
        found = options.syntax and not self._rules.by_character and _plain_phrase(query)
        return scanned_tokens(found[1], self._rules) if found else None

    def _search_phrase(
        self, phrase: I64, length: int, query: str, k: int, options: Options
    ) -> Hits | None:
        """One pattern or phrase, packed."""
        self._phrases += length > 1
        forward = self._segment.forward if self._phrases > _SEARCHES_BEFORE_TABLE else _NO_ROWS
        if k > _SHORT or length > (1 if forward is _NO_ROWS else LONGEST_PHRASE):
            return None
        scratch, scorer = self._scratch(), self._scorers_of(options.ranking).usual
        if scratch.room is None or scratch.room.tokens is not forward.ids:
            forms = self._segment.lexicon.forms_of_term
            scratch.room = PhraseRoom.of(forms, forward, scratch.work.candidates)
        room, allowed = scratch.room, options.allowed
        n = top_matches(phrase, k, allowed, self._postings, scorer, room, scratch.hits)
        return self._hits_in(scratch, n, query, options)

    def _search_plan(self, plan: Plan, query: str, k: int, options: Options) -> Hits:
        """Operands and words of several terms give a head start. MaxScore adds the rest."""
        prunes = plan.words and not any(word.is_false_stop_word for word in plan.words)
        if not (prunes and saturates(self._scorers_of(options.ranking).usual.ranking)):
            return self._exhaust(query, plan, k, options)
        evaluation = self._evaluation(plan, options, head_start=True)
        head_start, allowed = Best(*_allowed(*evaluation.scores(), options)), options.allowed
        if any(sign == MUST for sign, _ in evaluation.filters):
            if not len(head_start.documents):
                return Hits(HitColumns([], [], [], self, options), query, 0, 0)
            allowed = np.zeros(len(self.segments), np.bool_)
            allowed[head_start.documents] = True  # whatever holds all that it must
        elif evaluation.filters:
            allowed = allowed.copy() if len(allowed) else np.ones(len(self.segments), np.bool_)
            for _, documents in evaluation.filters:
                allowed[documents] = False
        codes = np.array([code(*word.sole_term, word.role) for word in plan.words], np.int64)
        parsed = self._parse(codes)
        parsed.emphasis[0] = plan.emphasis
        return self._prune(parsed, [query], k, options, head_start, allowed)[0]

    def _hits_in(self, scratch: _Scratch, n: int, query: str, options: Options) -> Hits | None:
        """The `n` hits that a kernel left in the scratch, which is then free again."""
        documents, scores = scratch.documents[:n].tolist(), scratch.scores[:n].tolist()
        self._spare.append(scratch)
        if n == AMBIGUOUS:
            return None
        columns = HitColumns(self._ids.few(documents), scores, documents, self, options)
        return Hits(columns, query, 0, n)

    def _exhaust(self, query: Query, plan: Plan | None, k: int, options: Options) -> Hits:
        evaluation = self._evaluation(plan or self._plan(query, None, options), options)
        documents, scores = _allowed(*evaluation.scores(), options)
        best = Best.empty(min(k, len(documents)))
        best_of(documents, scores, best)
        top = best.documents.tolist()
        columns = HitColumns(self.segments.ids(top), best.scores.tolist(), top, self, options)
        return Hits(columns, query, 0, len(top))

    def _parse(self, codes: I64, offsets: I64 | None = None) -> Queries:
        """Without `offsets`, the codes are one query."""
        offsets = np.array((0, len(codes))) if offsets is None else offsets
        return Queries.of(codes, offsets, self._postings.offsets, self.analyzer.literal)

    def _parse_many(
        self, queries: Strings, texts: list[str], options: Options
    ) -> tuple[Queries, Bools]:
        """The queries as plain words, and which of them are to be searched apart instead."""
        if not self._prunes:
            return Queries.empty(len(queries), 0), np.ones(len(queries), np.bool_)
        encoder = Encoder(self.analyzer.rules)
        rows, tokens = encoder.encode(self.analyzer.prepared(queries)), encoder.symbols.tolist()
        codes = np.frombuffer(self._words.packed(tokens, TYPED), np.int64).take(rows.ids)
        apart = np.empty(len(queries), np.bool_)
        find_unready(codes, rows.offsets, options.typos and not self.analyzer.literal, apart)
        if options.syntax and _MAY_START_OPERATORS.take(queries.data).any():
            is_apart = _is_unusual if self._fields else may_have_operators
            apart |= np.fromiter(map(is_apart, texts), np.bool_, len(texts))
        codes[apart.repeat(rows.lengths)] = code(ABSENT, ABSENT, PUNCTUATION)
        parsed = self._parse(codes, rows.offsets)
        self._count_bigrams(parsed.with_bigrams())
        return parsed, apart

    def _prune(
        self,
        parsed: Queries,
        asked: Sequence[Query],
        k: int,
        options: Options,
        head_start: Best = _NO_HEAD_START,
        allowed: Bools | None = None,
    ) -> list[Hits]:
        allowed = options.allowed if allowed is None else allowed
        k = min(k, self._postings.size)
        offsets = np.zeros(len(asked) + 1, np.int64)
        hits = Best.empty(k * len(asked))
        if k:
            scratch, scorers = self._scratch(), self._scorers_of(options.ranking)
            work = scratch.work.with_room(parsed.offsets.item(-1) - parsed.offsets.item(0))
            top_documents(
                parsed, k, head_start, allowed, self._postings, scorers, work, hits, offsets
            )
            self._spare.append(scratch)
        edges = offsets.tolist()
        documents, scores = hits.documents[: edges[-1]], hits.scores[: edges[-1]].tolist()
        numbers = documents.tolist()
        ids = numbers if self._ids.are_rows else self._ids.tolist(documents)
        columns = HitColumns(ids, scores, numbers, self, options)
        return list(map(Hits, repeat(columns), asked, edges, edges[1:]))


def _allowed(documents: I32, scores: F64, options: Options) -> tuple[I32, F64]:
    if not len(options.allowed):
        return documents, scores
    kept = options.allowed.take(documents)
    return documents[kept], scores[kept]


@kernel
def _search_short(
    query: _ShortQuery,
    tokens: int,
    typos: bool,
    k: int,
    allowed: Bools,
    postings: Postings,
    scorers: Scorers,
) -> int:
    """Both steps of a search in one call. Returns the number of hits, or else the `readiness`."""
    codes, offsets, parsed, hits, work = query
    literal = postings.variant_width == 0
    state = readiness(codes[:tokens], typos & (not literal))
    if state != READY:
        return int(state)
    offsets[1], hit_offsets = tokens, offsets[2:]
    parse(codes, offsets[:2], postings.offsets, literal, parsed)
    no_head_start = Best(hits.documents[:0], hits.scores[:0])
    top_documents(parsed, k, no_head_start, allowed, postings, scorers, work, hits, hit_offsets)
    return int(hit_offsets[1])
