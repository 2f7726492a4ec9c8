"""What a query's words and patterns stand for in an index."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I32, I64, Bools, Grid, Out
from textbits.core.errors import UsageError
from textbits.core.jit import kernel
from textbits.core.string_ops import take
from textbits.query.patterns import ANY_CASE, edit_distances, matching, usual_edits
from textbits.query.syntax import FUZZY, LONGEST_PATTERN, REGEX, WILDCARD, Pattern
from textbits.search.folding import folded
from textbits.search.lexicon import Lexicon
from textbits.search.occurrences import (
    ANY_VARIANT,
    NOWHERE,
    Choices,
    choices_of,
    count_by_document,
    occurrences,
)
from textbits.search.queries import (
    CONTENT_WORD,
    IDEOGRAPH,
    MOST_WORDS_CORRECTED,
    PHONOGRAM,
    PUNCTUATION,
    ROLE,
    SEVERAL_TERMS,
    STOP_WORD,
    code,
    term_of,
)
from textbits.search.segments import Segments
from textbits.search.terms import PUNCTUATION_TERM, Analyzer, Term
from textbits.tokens.vocabulary import ABSENT

MOST_FORMS = 1 << 16  # that one pattern stands for

# Ways to pack tokens: as codes, as codes with any typo corrected, and as the slots of a phrase.
TYPED, CORRECTED, SLOTS = range(3)

_FIRST_PHONOGRAM, _LAST_PHONOGRAM = "\u0e00", "\u30ff"  # from Thai to katakana
_SHORTEST_CORRECTED = 4
_TOKENS_CACHED = 1 << 16
_pack_code = struct.Struct("q").pack


class Word(NamedTuple):
    """A token of a query, or the near spelling that takes its place."""

    token: str
    role: int
    terms: tuple[Term, ...]  # those that some document holds
    triples: tuple[list[int], ...]
    choices: Choices  # the same, as arrays

    @property
    def sole_term(self) -> tuple[int, int]:
        """In a whole index, its one term and the variant that was typed; else ABSENT for both."""
        (own,) = self.triples
        return (own[0], own[2]) if len(self.terms) == 1 else (ABSENT, ABSENT)

    @property
    def is_false_stop_word(self) -> bool:
        """Is it a stop word whose one term is none, as German `hat` if only English texts have it?

        MaxScore keeps one set of bounds per term, so it cannot score a term in both roles.
        """
        return self.role == STOP_WORD and len(self.terms) == 1 and not self.terms[0][0]


class Words:
    """Looks tokens up, and remembers the recent ones. Threads can share one.

    A token stands for its own term, and for those of the forms that fold as it does: `annulee` has
    another stem than `annulée`, and finds it all the same.
    """

    def __init__(self, analyzer: Analyzer, segments: Segments) -> None:
        self._analyzer, self._segments = analyzer, segments
        self._lexicons = [segment.lexicon for segment in segments.each]
        self._found: dict[str, Word] = {}
        self._corrected: dict[str, Word] = {}
        self._packed: tuple[dict[str, bytes], ...] = {}, {}, {}

    def of(self, tokens: list[str], typos: bool = False) -> list[Word]:
        """Each token's word. With `typos`, one that the index lacks gives way to a near one."""
        found = self._found
        if fresh := [token for token in dict.fromkeys(tokens) if token not in found]:
            found.update(zip(fresh, self._look_up(fresh), strict=True))
            if len(found) > _TOKENS_CACHED:
                self._found, self._corrected = {}, {}
        words = list(map(found.__getitem__, tokens))
        if not typos or sum(word.role > STOP_WORD for word in words) > MOST_WORDS_CORRECTED:
            return words
        return [self._nearest(word) if self._may_be_a_typo(word) else word for word in words]

    def packed(self, tokens: list[str], kind: int) -> bytes:
        """The tokens in a whole index, as the bytes of an int64 array of this `kind`."""
        known = self._packed[kind]
        try:
            return b"".join(map(known.__getitem__, tokens))
        except KeyError:
            fresh = sorted({token for token in tokens if token not in known})  # as the keys are
        if kind == SLOTS:
            made = list(map(_slot, self.of(fresh)))
        else:
            made = self._codes(fresh, typos=kind == CORRECTED)
        known.update(zip(fresh, made, strict=True))
        if len(known) > _TOKENS_CACHED:
            self._packed = {}, {}, {}
        return b"".join(map(known.__getitem__, tokens))

    def _codes(self, tokens: list[str], typos: bool) -> list[bytes]:
        """As a rule, a token is a form that folds like no other, and need not even be stemmed."""
        lexicon, codes = self._lexicons[0], np.empty(len(tokens), np.int64)
        forms = lexicon.term_of_form, lexicon.variant_of_form, lexicon.is_stop_word
        _code_sole_forms(lexicon.forms_like(tokens), *forms, codes)
        made, is_unspaced, rest = codes.tolist(), self._analyzer.is_unspaced, []
        for t, token in enumerate(tokens):
            if not made[t] or self._analyzer.languages:
                rest.append(t)
            elif not token.isascii() and (is_unspaced(token) or token == PUNCTUATION_TERM[1]):
                term = lexicon.term(term_of(made[t]))
                made[t] = made[t] & ~ROLE | self._role(term, term[0])
        if rest:
            for t, word in zip(rest, self.of([tokens[t] for t in rest], typos), strict=True):
                made[t] = _code(word)
        return list(map(_pack_code, made))

    def expand(self, pattern: Pattern) -> Choices:
        """The forms that match a pattern. A fuzzy word stands for each of its near words."""
        if pattern.kind != REGEX and not self._analyzer.literal:
            pattern = pattern._replace(text=folded([pattern.text])[0])
        elif pattern.kind == REGEX and self._analyzer.tokenizer.lowercase:
            pattern = pattern._replace(text=ANY_CASE + pattern.text)
        if pattern.kind != FUZZY or self._analyzer.literal:
            return [_expansion(pattern, lexicon) for lexicon in self._lexicons]
        edits = self._near(pattern.text, pattern.edits)
        rows: list[list[int]] = [[] for _ in self._lexicons]
        for word in self.of(list(edits)):
            for row, own in zip(rows, word.triples, strict=True):
                row += [
                    ABSENT if edits[word.token] and i % 3 == 2 else n for i, n in enumerate(own)
                ]
        return [np.array(row, np.int64) for row in rows]

    def terms_of(self, choices: Choices) -> set[Term]:
        """The terms of some forms."""
        each = zip(self._lexicons, choices, strict=True)
        return {
            term
            for lexicon, own in each
            for term in zip(
                lexicon.is_stop_word[own[::3]].tolist(),
                take(lexicon.spellings, own[::3]).tolist(),
                strict=True,
            )
        }

    def _look_up(self, tokens: list[str]) -> list[Word]:
        own = self._analyzer.terms_in_any_language(tokens)
        terms = [dict.fromkeys(some, True) for some in own]
        exact_forms = []
        for s, lexicon in enumerate(self._lexicons):
            ranges = [
                (range(a, b), range(c, d)) for a, b, c, d in lexicon.forms_like(tokens).tolist()
            ]
            exact_forms.append([exact for _, exact in ranges])
            for token, (alike, exact), some in zip(tokens, ranges, terms, strict=True):
                for form in alike if len(alike) > len(exact) else ():
                    term = lexicon.term(lexicon.term_of_form.item(form))
                    if not some.get(term) and self._is_used(s, form):
                        some[term] = "'" not in token + lexicon.written(form)
        every = [term for some in terms for term in some]
        numbers = [dict(zip(every, own.find(every), strict=True)) for own in self._lexicons]
        each = zip(tokens, own, terms, zip(*exact_forms, strict=True), strict=True)
        return [self._word(*parts, numbers) for parts in each]

    def _word(
        self,
        token: str,
        own: tuple[Term, ...],
        terms: dict[Term, bool],
        exact_forms: Sequence[range],
        numbers: list[dict[Term, int]],
    ) -> Word:
        """`own` are the token's terms by stemming, and `terms` also those by folding.

        Those marked False differ by an apostrophe, as `us` and `u's`, and are a last resort.
        """
        held = [term for term in terms if self._is_held([some[term] for some in numbers])]
        held = [term for term in held if terms[term]] or held
        if is_stop_word := max(own)[0]:
            held = [term for term in held if term in own]
        elif len(terms) > len(own):  # it is a stop word only if typed without that word's accents
            others = [term for term in held if not term[0]]
            is_stop_word = bool(held) and not others and folded([token]) == [token]
            held = held if is_stop_word else others
        triples: tuple[list[int], ...] = tuple([] for _ in numbers)
        for lexicon, some, forms, row in zip(
            self._lexicons, numbers, exact_forms, triples, strict=True
        ):
            typed = {lexicon.term_of_form.item(f): lexicon.variant_of_form.item(f) for f in forms}
            for number in map(some.__getitem__, held):
                row += (number, ANY_VARIANT, typed.get(number, ABSENT)) * (number != ABSENT)
        role, choices = self._role(own[0], is_stop_word), [np.array(t, np.int64) for t in triples]
        return Word(token, role, tuple(sorted(held)), triples, choices)

    def _role(self, term: Term, is_stop_word: bool) -> int:
        if is_stop_word:
            return PUNCTUATION if term == PUNCTUATION_TERM else STOP_WORD
        if not self._analyzer.is_unspaced(term[1]):
            return CONTENT_WORD
        return PHONOGRAM if _FIRST_PHONOGRAM <= term[1][0] <= _LAST_PHONOGRAM else IDEOGRAPH

    def _is_held(self, numbers: list[int]) -> bool:
        """Does a document that is not removed hold the term that has these numbers?"""
        if max(numbers) == ABSENT or not self._segments.removed:
            return max(numbers) != ABSENT
        for segment, first, term in zip(
            self._segments.each, self._segments.firsts, numbers, strict=False
        ):
            offsets, documents = segment.postings[:2]
            some = documents[offsets[term] : offsets[term + 1]] if term != ABSENT else NOWHERE
            if not self._segments.is_removed[first + some[: len(self._segments.removed) + 1]].all():
                return True
        return False

    def _is_used(self, s: int, form: int) -> bool:
        """Does a document that is not removed hold this form of segment `s`?"""
        if not self._segments.removed:
            return True
        choices = [NOWHERE] * len(self._lexicons)
        choices[s] = choices_of(self._lexicons[s], np.array([form]))
        return len(occurrences(self._segments, choices)) > 0

    def _may_be_a_typo(self, word: Word) -> bool:
        if word.terms or word.role != CONTENT_WORD or self._analyzer.literal:
            return False
        has_digit = any(map(str.isdigit, word.token))
        size = len(word.token)
        return (
            _SHORTEST_CORRECTED <= size <= LONGEST_PATTERN and word.token[0].isalpha() > has_digit
        )

    def _nearest(self, word: Word) -> Word:
        """Of the spellings that are fewest edits away, the one that most documents hold."""
        if (known := self._corrected.get(word.token)) is not None:
            return known
        edits = self._near(folded([word.token])[0])
        edits = {token: edits[token] for token in edits if not any(map(str.isdigit, token))}
        fewest = min(edits.values(), default=0)
        near = self.of(sorted(token for token in edits if edits[token] == fewest))
        best = max(near, key=self._documents_holding) if len(near) > 1 else [*near, word][0]
        self._corrected[word.token] = best
        return best

    def _near(self, typed: str, most: int = 0) -> dict[str, int]:
        """The forms that fold to within `most` edits of a folded word, with their edits."""
        edits, most = {}, most or usual_edits(typed)
        for s, lexicon in enumerate(self._lexicons):
            distances = edit_distances(typed, lexicon.folded_forms, most, lexicon.letter_sets)
            for form in np.flatnonzero(distances <= most).tolist():
                if self._is_used(s, form):
                    edits[lexicon.written(form).removeprefix("-")] = distances.item(form)
        return edits

    def _documents_holding(self, word: Word) -> int:
        return len(count_by_document(occurrences(self._segments, word.choices)).documents)


def _slot(word: Word) -> bytes:
    (triples,) = word.triples
    return struct.pack(f"{1 + len(triples)}q", len(triples), *triples)


def _code(word: Word) -> int:
    if len(word.terms) > 1 or word.is_false_stop_word:
        return code(ABSENT, ABSENT, SEVERAL_TERMS)
    return code(*word.sole_term, word.role)


@kernel
def _code_sole_forms(
    edges: Grid[I64], terms: I32, variants: I32, is_stop_word: Bools, codes: Out[I64]
) -> None:
    """From `forms_like`. A token gets 0 unless it is a form, and the only one that folds so."""
    for t in range(len(codes)):
        form, codes[t] = edges[t, 2], 0
        if edges[t, 1] - edges[t, 0] == edges[t, 3] - form == 1:
            role = STOP_WORD if is_stop_word[terms[form]] else CONTENT_WORD
            codes[t] = code(terms[form] + 0, variants[form] + 0, role)


def _expansion(pattern: Pattern, lexicon: Lexicon) -> I64:
    prefix, _, rest = pattern.text.partition("*")
    if pattern.kind == WILDCARD and lexicon.keys is not None:
        (span,) = lexicon.forms_starting([prefix])
        forms = np.arange(span.start, span.stop)
        if rest:
            forms = forms[matching(pattern, lexicon.folded_forms.slice(span.start, span.stop))]
    else:
        found = matching(pattern, lexicon.folded_forms)
        if pattern.kind == REGEX and lexicon.keys is not None:
            found = found | matching(pattern, lexicon.written_forms)
        forms = np.flatnonzero(found)
    if len(forms) > MOST_FORMS:
        raise UsageError(
            f"{pattern.text!r} stands for {len(forms):,} words, and the limit is {MOST_FORMS:,}. "
            "Give more of its letters."
        )
    return choices_of(lexicon, forms)
