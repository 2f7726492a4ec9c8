"""An index's terms, and the forms in which its documents write them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textbits.core.arrays import I32, I64, U8, Array, Bools, Grid, Out, offsets_of, steps
from textbits.core.container import Saved
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.rows import Rows
from textbits.core.string_ops import gather, merged_union, sorted_union, take
from textbits.core.strings import Strings
from textbits.query.patterns import letter_sets
from textbits.search.folding import folded
from textbits.search.terms import Analyzer, Term
from textbits.tokens.vocabulary import ABSENT, Vocabulary

_BYTES_STEMMED_AT_ONCE = 1 << 17
_SPACE = ord(" ")


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The stop words are in code point order, and so are the other terms.

    A form is a token in a language. Its key is `folded written language`, where `written` is empty
    if folding changes nothing. The keys are sorted, so forms that fold alike are neighbours. A
    literal index has no keys: each term is its own only form.

    >>> from textbits import Tokenizer
    >>> english = Analyzer(Tokenizer(stem="en", stop_words="en"), literal=False)
    >>> lexicon, forms = Lexicon.of(english, Strings.of(["willing", "cafés", "will", "cafe"]))
    >>> lexicon.spellings.tolist(), lexicon.keys.tolist(), lexicon.term_of_form.tolist()
    (['will', 'cafe', 'will'], ['cafe  ', 'cafes cafés ', 'will  ', 'willing  '], [1, 1, 0, 2])
    """

    spellings: Strings
    is_stop_word: Bools
    keys: Strings | None
    term_of_form: I32

    @classmethod
    def literal(cls, spellings: Strings, is_stop_word: Bools) -> "Lexicon":
        """Terms with no other forms."""
        return cls(spellings, is_stop_word, None, np.arange(len(spellings), dtype=np.int32))

    @classmethod
    def of(cls, analyzer: Analyzer, tokens: Strings, language: str = "") -> tuple["Lexicon", I32]:
        """The lexicon of distinct tokens, and each token's form."""
        stems, stem_ids, keys = Vocabulary(), np.full(len(tokens), ABSENT, np.int32), []
        for start, stop in steps(tokens.offsets, _BYTES_STEMMED_AT_ONCE):
            written = tokens.slice(start, stop).tolist()
            some = Strings.of(analyzer.stems(written, language))
            kept = np.flatnonzero(some.lengths)
            stem_ids[start + kept] = stems.add(take(some, kept))
            if not analyzer.literal:
                keys.append(_keys(Strings.of(folded(written)), tokens.slice(start, stop), language))
        stopped = stem_ids == ABSENT
        stop_words, (stop_ranks,) = sorted_union([take(tokens, stopped)])
        others, (ranks,) = sorted_union([stems.strings])
        terms = _terms(stopped, stop_ranks, ranks[stem_ids[~stopped]], len(stop_words))
        if analyzer.literal:
            return cls.literal(*_stacked(stop_words, others)), terms
        sorted_keys, (forms,) = sorted_union([Strings.concatenate(keys)])
        term_of_form = np.empty(len(forms), np.int32)
        term_of_form[forms] = terms
        return cls(*_stacked(stop_words, others), sorted_keys, term_of_form), forms

    @classmethod
    def union(cls, parts: Sequence["Lexicon"]) -> tuple["Lexicon", list[I32]]:
        """The lexicon of all the parts, and what each part's forms become."""
        stop_words, stop_ranks = merged_union([take(p.spellings, p.is_stop_word) for p in parts])
        others, ranks = merged_union([take(p.spellings, ~p.is_stop_word) for p in parts])
        each = zip((part.is_stop_word for part in parts), stop_ranks, ranks, strict=True)
        terms = [_terms(*part, len(stop_words)) for part in each]
        if parts[0].keys is None:
            return cls.literal(*_stacked(stop_words, others)), terms
        keys, forms = merged_union([part.keys for part in parts if part.keys is not None])
        term_of_form = np.empty(len(keys), np.int32)
        for part, own_terms, own_forms in zip(parts, terms, forms, strict=True):
            term_of_form[own_forms] = own_terms[part.term_of_form]
        return cls(*_stacked(stop_words, others), keys, term_of_form), forms

    @classmethod
    def from_saved(cls, saved: Saved, literal: bool) -> "Lexicon":
        """Read and check what `to_arrays` wrote."""
        terms = Strings.from_saved(saved, "terms")
        saved.require(terms.lengths.all(), "terms")
        starts, ends = terms.offsets[:-1], terms.offsets[1:]
        marked = (terms.data[starts] == _SPACE) & (terms.lengths > 1)
        spellings = gather(terms.data, starts + marked, ends)
        if literal:
            return cls.literal(spellings, marked)
        keys = Strings.from_saved(saved, "forms")
        term_of_form = saved.array("forms.terms", np.int32, len(keys), below=len(terms))
        saved.require(np.bincount(term_of_form, minlength=len(terms)).all(), "forms")
        saved.require(keys.lengths.all() and (keys.data[keys.offsets[:-1]] > _SPACE).all(), "forms")
        return cls(spellings, marked, keys, term_of_form)

    def to_arrays(self) -> dict[str, Array]:
        """The arrays to save. In a file, a space before a term marks a stop word."""
        spellings, marked = self.spellings, self.is_stop_word
        data = np.insert(spellings.data, spellings.offsets[:-1][marked], _SPACE)
        arrays = Strings(data, offsets_of(spellings.lengths + marked)).to_arrays("terms")
        if self.keys is None:
            return arrays
        return arrays | self.keys.to_arrays("forms") | {"forms.terms": self.term_of_form}

    def __len__(self) -> int:
        return len(self.spellings)

    def keep(self, kept: Bools) -> "Lexicon":
        """The forms where the mask holds, and their terms."""
        used = np.zeros(len(self), np.bool_)
        used[self.term_of_form[kept]] = True
        terms = (used.cumsum(dtype=np.int32) - 1)[self.term_of_form[kept]]
        keys = None if self.keys is None else take(self.keys, kept)
        return Lexicon(take(self.spellings, used), self.is_stop_word[used], keys, terms)

    @cached_property
    def forms_of_term(self) -> Rows:
        """A row of forms per term. A form's place in its row is its variant."""
        offsets, forms = self._variants[1], np.empty(len(self.term_of_form), np.int32)
        forms[offsets[self.term_of_form] + self.variant_of_form] = np.arange(len(forms))
        return Rows(forms, offsets)

    @property
    def variant_of_form(self) -> I32:
        """Each form's number among those of its term."""
        return self._variants[0]

    @cached_property
    def most_variants(self) -> int:
        """How many forms one term has at most."""
        return int(self.variant_of_form.max(initial=-1)) + 1

    @cached_property
    def folded_forms(self) -> Strings:
        """Each form, folded."""
        return self._parts_of_keys(False)

    @cached_property
    def letter_sets(self) -> I64:
        """Those of the `folded_forms`."""
        return letter_sets(self.folded_forms)

    @cached_property
    def written_forms(self) -> Strings:
        """Each form as it was scanned."""
        return self._parts_of_keys(True)

    def term(self, number: int) -> Term:
        """The term that has this number."""
        return bool(self.is_stop_word[number]), self.spellings[number]

    def find(self, terms: Sequence[Term]) -> list[int]:
        """The number of each term, or ABSENT."""
        found = {}
        for kind in {term[0] for term in terms}:
            spellings, numbers = self._stop_words if kind else self._other_terms
            wanted = [term[1] for term in terms if term[0] == kind]
            for spelling, span in zip(wanted, _starting(spellings, wanted), strict=True):
                if span and spellings[span.start] == spelling:
                    found[kind, spelling] = numbers.item(span.start)
        return [found.get(term, ABSENT) for term in terms]

    def written(self, form: int) -> str:
        """One of `written_forms`."""
        if self.keys is None:
            return self.spellings[form]
        own, written, *_ = *self.keys[form].split(" "), ""
        return written or own

    def forms_starting(self, prefixes: list[str]) -> list[range]:
        """The forms whose keys start with each prefix."""
        return [range(0)] * len(prefixes) if self.keys is None else _starting(self.keys, prefixes)

    def forms_like(self, tokens: list[str]) -> Grid[I64]:
        """A row per token: where the forms that fold as it does start and end, then likewise those
        that are written as it is."""
        if self.keys is None:
            return np.zeros((len(tokens), 4), np.int64)
        prefixes: list[str] = []
        for fold, token in zip(folded(tokens), tokens, strict=True):
            prefixes += f"{fold} ", f"{fold}  " if fold == token else f"{fold} {token} "
        return _edges(self.keys, prefixes).reshape(-1, 4)

    @cached_property
    def _variants(self) -> tuple[I32, I64]:
        variants, sizes = np.empty(len(self.term_of_form), np.int32), np.zeros(len(self), np.int32)
        _number_variants(self.term_of_form, variants, sizes)
        return variants, offsets_of(sizes)

    @cached_property
    def _stop_words(self) -> tuple[Strings, I64]:
        return take(self.spellings, self.is_stop_word), np.flatnonzero(self.is_stop_word)

    @cached_property
    def _other_terms(self) -> tuple[Strings, I64]:
        return take(self.spellings, ~self.is_stop_word), np.flatnonzero(~self.is_stop_word)

    def _parts_of_keys(self, written: bool) -> Strings:
        if self.keys is None:
            return self.spellings
        starts, ends = np.empty((2, len(self.keys)), np.int64)
        _cut_keys(self.keys.data, self.keys.offsets, written, starts, ends)
        return gather(self.keys.data, starts, ends)


def _starting(keys: Strings, prefixes: list[str]) -> list[range]:
    """Which of some sorted keys start with each prefix."""
    edges = _edges(keys, prefixes).tolist()
    return list(map(range, edges[::2], edges[1::2]))


def _edges(keys: Strings, prefixes: list[str]) -> I64:
    wanted, edges = Strings.of(prefixes), np.empty(2 * len(prefixes), np.int64)
    _find_prefixes(keys.data, keys.offsets, wanted.data, wanted.offsets, edges)
    return edges


def _keys(folds: Strings, tokens: Strings, language: str) -> Strings:
    ending = Strings.of([f" {language}"]).data
    data = np.empty(len(folds.data) + len(tokens.data) + len(tokens) * (len(ending) + 1), np.uint8)
    offsets = np.zeros(len(tokens) + 1, np.int64)
    _write_keys(folds.data, folds.offsets, tokens.data, tokens.offsets, ending, data, offsets)
    return Strings(data[: offsets[-1]], offsets)


def _stacked(stop_words: Strings, others: Strings) -> tuple[Strings, Bools]:
    spellings = Strings.concatenate([stop_words, others])
    return spellings, np.arange(len(spellings)) < len(stop_words)


def _terms(stopped: Bools, stop_ranks: I32, other_ranks: I32, stop_words: int) -> I32:
    """Ids in a lexicon that starts with its `stop_words`, from ranks among those and the others."""
    terms = np.empty(len(stopped), np.int32)
    terms[stopped], terms[~stopped] = stop_ranks, stop_words + other_ranks
    return terms


@kernel
def _number_variants(term_of_form: I32, variants: Out[I32], sizes: Out[I32]) -> None:
    for form in range(len(variants)):
        variants[form] = sizes[at(term_of_form[form])]
        sizes[at(term_of_form[form])] += 1


@kernel
def _write_keys(
    folds: U8, fold_edges: I64, tokens: U8, edges: I64, ending: U8, keys: Out[U8], ends: Out[I64]
) -> None:
    n = 0
    for t in range(len(edges) - 1):
        fold, token = folds[fold_edges[t] : fold_edges[t + 1]], tokens[edges[t] : edges[t + 1]]
        n = _append(fold, keys, n) + 1
        keys[n - 1] = _SPACE
        if len(fold) != len(token) or _order(fold, token):
            n = _append(token, keys, n)
        ends[t + 1] = n = _append(ending, keys, n)


@inline
def _append(some: U8, data: U8, n: int) -> int:
    for i in range(len(some)):
        data[at(n + i)] = some[i]
    return n + len(some)


@kernel
def _cut_keys(data: U8, offsets: I64, written: bool, starts: Out[I64], ends: Out[I64]) -> None:
    for form in range(len(starts)):
        start, end = offsets[form], offsets[form + 1]
        first = _next_space(data, start, end)
        second = _next_space(data, first + 1, end)
        differs = written and second > first + 1
        starts[form], ends[form] = (first + 1, second) if differs else (start, first)


@inline
def _next_space(data: U8, i: int, end: int) -> int:
    while i < end and data[at(i)] != _SPACE:
        i += 1
    return i


@kernel
def _find_prefixes(data: U8, offsets: I64, prefixes: U8, edges: I64, ranges: Out[I64]) -> None:
    """Two bisections per prefix: for the first key that is not before it, and the first after."""
    for r in range(len(ranges)):
        prefix, past = prefixes[edges[r // 2] : edges[r // 2 + 1]], r % 2
        low, high, step = ranges[r - 1] if past else 0, len(offsets) - 1, 1 if past else 1 << 40
        while low < high:
            middle, step = min((low + high) // 2, low + step), min(4 * step, 1 << 40)
            if _order(data[offsets[middle] : offsets[middle + 1]], prefix) < past:
                low = middle + 1
            else:
                high = middle
        ranges[r] = low


@inline
def _order(key: U8, prefix: U8) -> int:
    """-1, 0 or 1 as the key is before the prefix, starts with it, or is after."""
    for i in range(min(len(key), len(prefix))):
        if key[i] != prefix[i]:
            return -1 if key[i] < prefix[i] else 1
    return -1 if len(key) < len(prefix) else 0
