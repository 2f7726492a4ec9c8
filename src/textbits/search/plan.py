"""A query, parsed and looked up in an index: its plain words, and its operands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I64
from textbits.query.syntax import (
    ANY_WORD,
    MUST_NOT,
    WORD,
    Clause,
    Pattern,
    Reading,
    Slot,
    may_have_operators,
    parse_phrase,
    parse_search,
)
from textbits.search.compounds import JOINED
from textbits.search.occurrences import ANY_VARIANT, Choices, Slots
from textbits.search.queries import CONTENT_WORD, STOP_WORD, Queries, code
from textbits.search.ranking import emphasis
from textbits.search.segments import Segment
from textbits.search.terms import Analyzer
from textbits.search.words import Word, Words
from textbits.tokens.vocabulary import ABSENT


class Operand(NamedTuple):
    """A clause that has an operator. It is scored as one term."""

    text: str
    sign: str
    field: int | None
    readings: list[Slots]


@dataclass(eq=False)
class Plan:
    """`typed` are the tokens that the `words` stand for."""

    typed: list[str]
    words: list[Word]
    operands: list[Operand]
    literal: bool
    fixed: Queries | None = None  # the features, if the query is a document

    @classmethod
    def of(
        cls,
        clauses: list[Clause],
        analyzer: Analyzer,
        words: Words,
        fields: Sequence[str],
        typos: bool,
    ) -> "Plan":
        """Look a query up."""
        plain = [clause.text for clause in clauses if not clause.has_operator]
        typed = analyzer.tokens(" ".join(plain)) if plain else []
        found, operands = words.of(typed, typos) if typed else [], []
        for text, sign, field, is_plain in (clause for clause in clauses if clause.has_operator):
            phrase = _phrase(text, is_plain, analyzer)
            if readings := list(filter(None, (_slots(reading, words) for reading in phrase))):
                number = None if field is None else fields.index(field)
                operands.append(Operand(text, sign, number, readings))
        if any(o.sign != MUST_NOT for o in operands) and all(w.role <= STOP_WORD for w in found):
            typed, found = [], []  # stop words are scored only in a query that has nothing else
        return cls(typed, found, operands, analyzer.literal)

    @classmethod
    def of_document(cls, document: int, segment: Segment) -> "Plan":
        """The query that is made of a document's terms."""
        parsed, words = Queries.of_document(document, segment.postings), []
        role = STOP_WORD if parsed.only_stop_words[0] else CONTENT_WORD
        for _, _, number in parsed.unpacked():
            term = segment.lexicon.term(number)
            triple = [number, ANY_VARIANT, ABSENT]
            words.append(Word(term[1], role, (term,), (triple,), [np.array(triple, np.int64)]))
        return cls([], words, [], True, parsed._replace(features=np.arange(len(words))))

    @cached_property
    def only_stop_words(self) -> bool:
        """Such a query is scored as if there were no stop list."""
        return bool(self.words) and all(word.role <= STOP_WORD for word in self.words)

    @property
    def has_several_terms(self) -> bool:
        """Does one of the words stand for more than one?"""
        return any(len(word.terms) > 1 for word in self.words)

    @property
    def lone_phrase(self) -> Slots | None:
        """The slots of a query that is one pattern or phrase, in any field."""
        if self.words or len(self.operands) != 1:
            return None
        ((_, sign, field, readings),) = self.operands
        return readings[0] if sign != MUST_NOT and field is None and len(readings) == 1 else None

    @cached_property
    def emphasis(self) -> float:
        """How much its wording counts. An operand is one word."""
        operands = sum(operand.sign != MUST_NOT for operand in self.operands)
        words = sum(word.role > STOP_WORD for word in self.words) + operands
        return 0.0 if self.literal else emphasis(words, len(self.words) + operands)

    @property
    def corrections(self) -> dict[str, str]:
        """The tokens that gave way to a near spelling."""
        each = zip(self.typed, self.words, strict=False)
        return {token: word.token for token, word in each if word.token != token}

    @cached_property
    def distinct_words(self) -> list[Word]:
        """The first word for each set of terms, in the lexicon's order."""
        if self.fixed is not None:
            return self.words
        firsts = {word.terms: word for word in reversed(self.words) if word.terms}
        return sorted(firsts.values(), key=lambda word: (not word.terms[0][0], word.terms))

    def parsed(self, term_offsets: I64) -> Queries:
        """The features of the words, in which a term's number is its place in `distinct_words`."""
        if self.fixed is not None:
            return self.fixed
        numbers = {word.terms: w for w, word in enumerate(self.distinct_words)}
        codes = [code(numbers.get(word.terms, ABSENT), ABSENT, word.role) for word in self.words]
        offsets = np.array((0, len(codes)), np.int64)
        return Queries.of(np.array(codes, np.int64), offsets, term_offsets, self.literal)


def clauses_of(query: str, analyzer: Analyzer, fields: Sequence[str]) -> list[Clause] | None:
    """The clauses of a query that has an operator. Among characters there is none."""
    may_name_field = fields and ":" in query
    if not (may_have_operators(query) or may_name_field) or analyzer.tokenizer.by_character:
        return None
    clauses = parse_search(query, fields)
    return clauses if any(clause.has_operator for clause in clauses) else None


def _phrase(text: str, is_plain: bool, analyzer: Analyzer) -> list[Reading]:
    """A hyphenated word has its joined spelling as one more reading."""
    chunks = [c if c[0] == "/" else analyzer.prepared_text(c, join=False) for c in text.split()]
    phrase = list(parse_phrase(" ".join(chunks), analyzer.rules, syntax=not is_plain))
    if len(chunks) == 1 and "-" in text and is_plain:
        joined = [t for t in analyzer.tokens(text)[1:] if t[0] == JOINED and t[1:].isalnum()]
        phrase += [((Pattern(WORD, token),),) for token in joined[:1]]
    return phrase


def _slots(reading: Reading, words: Words) -> Slots:
    places = [place for place, slot in enumerate(reading) if ANY_WORD not in slot]
    words.of([pattern.text for slot in reading for pattern in slot if pattern.kind == WORD])
    return {place - places[0]: _choices(reading[place], words) for place in places}


def _choices(slot: Slot, words: Words) -> Choices:
    each = [words.of([p.text])[0].choices if p.kind == WORD else words.expand(p) for p in slot]
    return each[0] if len(each) == 1 else list(map(np.concatenate, zip(*each, strict=True)))
