"""Scores by which documents are selected: perplexity, and the ratio of two models' likelihoods."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from textbits.core.arrays import F64, I32, I64, U8, Array, Bools, Out
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.string_ops import gather
from textbits.core.strings import Strings
from textbits.corpus.blocks import count_lines, find
from textbits.counts.ngrams import RESERVED
from textbits.models.lm.model import LanguageModel, score_strings
from textbits.models.lm.scoring import score_documents
from textbits.models.lm.trie import ROOT, UNIGRAMS, Trie, child
from textbits.tokens.vocabulary import ABSENT

_SHARE_TO_GAIN = 2 / 3  # over a half, since most of a pool is not wanted
_ROUNDS = 3  # each brings the frequencies closer to those that the model settles into
_FREQUENCIES: "WeakKeyDictionary[LanguageModel, F64]" = WeakKeyDictionary()
_GAINS: "WeakKeyDictionary[LanguageModel, tuple[F64, float]]" = WeakKeyDictionary()
_NEWLINE, _RETURN, _SPACE = b"\n\r "


class Stretches(NamedTuple):
    """What a model is to read in one go. Document `d` has the `texts` from `firsts[d]` on."""

    texts: Strings
    firsts: I64

    @classmethod
    def whole(cls, texts: Strings) -> "Stretches":
        """Each document as it is."""
        return cls(texts, np.arange(len(texts) + 1))

    @classmethod
    def lines(cls, texts: Strings) -> "Stretches":
        r"""Each line that is not blank. A document that has no such line counts as an empty one.

        >>> lines = Stretches.lines(Strings.of(["a\r\n \nb\n", "", "c"]))
        >>> lines.texts.tolist(), lines.firsts.tolist()
        (['a', 'b', '', 'c'], [0, 2, 3, 4])
        """
        if not (breaks := count_lines(texts.data)):
            return cls.whole(texts)
        starts, ends = np.empty((2, breaks + len(texts) + 1), np.int64)
        firsts = np.zeros(len(texts) + 1, np.int64)
        _find_lines(texts.data, texts.offsets, starts, ends, firsts)
        return cls(gather(texts.data, starts[: firsts[-1]], ends[: firsts[-1]]), firsts)

    def totals(self, values: Array) -> Array:
        """The sum for each document."""
        return (
            values if len(values) < len(self.firsts) else np.add.reduceat(values, self.firsts[:-1])
        )


def knows_line_breaks(model: LanguageModel) -> bool:
    """Is a line break a symbol to it, and one that it met in training?"""
    joined, broken = score_strings(model, Strings.of(["aa", "a\na"]))
    return bool(broken.tokens > joined.tokens and "\n" in model._symbols.tolist())


class Scored:
    """A model's reading of some documents: the `bits`, `tokens` and `unknown` tokens of each."""

    def __init__(self, model: LanguageModel, stretches: Stretches) -> None:
        self._trie, self._stretches = model._trie, stretches
        self._model = model
        self._can_memorise = model.order > 1 and not model.tokenizer.rules.by_character
        self._encoded = model._lookup.encode(stretches.texts)
        self._table = score_documents(self._trie, self._encoded.ids, self._encoded.offsets)
        self.bits: F64 = stretches.totals(self._table.bits)
        self.tokens: I64 = stretches.totals(self._table.tokens)
        self.unknown: I64 = stretches.totals(self._table.unknown)

    @property
    def perplexity(self) -> F64:
        """2 ^ (bits / tokens)."""
        perplexity: F64 = self._table.perplexity
        if len(perplexity) == len(self.bits):
            return perplexity
        alone = np.diff(self._stretches.firsts) == 1  # those stay as `score` gives them, to the bit
        with np.errstate(over="ignore"):
            joined = np.exp2(self.bits / self.tokens)
        return np.where(alone, perplexity[self._stretches.firsts[:-1]], joined)

    @property
    def unknown_share(self) -> F64:
        """Of the tokens, end symbols aside."""
        return self.unknown / np.maximum(self.tokens - np.diff(self._stretches.firsts), 1)

    def ratio_to(self, general: "Scored") -> F64:
        """log2 (P / P_general) per token; -inf for whatever this model rules out.

        A model of words predicts what it was trained on better than any other can. So where
        `general` has seen every n-gram of a document, only word frequencies are compared. P is
        then mixed in equal parts with P_general, so that a word that it lacks costs one bit.
        Mere prose gains on a pool of all sorts, so a share of the `_expected_gain` is taken off.
        """
        gains = np.where(np.isinf(self.bits), 0, general.bits) - self.bits
        if general._can_memorise and (seen := general._seen()).any():
            ours, theirs = self._encoded, general._encoded
            own = np.empty(len(self._stretches.texts))
            p, q = _frequencies(self._model), _frequencies(general._model)
            _unigram_gains(p, ours.ids, q, theirs.ids, ours.offsets, own)
            bar = _SHARE_TO_GAIN * _expected_gain(self._model, general._model) * self.tokens
            gains = np.where(seen, self._stretches.totals(own) - bar, gains)
        return gains / self.tokens

    def _seen(self) -> Bools:
        unseen = np.empty(len(self._stretches.texts), np.int64)
        _find_unseen(self._trie, self._encoded.ids, self._encoded.offsets, unseen)
        seen: Bools = self._stretches.totals(unseen) == 0
        return seen


def _expected_gain(target: LanguageModel, general: LanguageModel) -> float:
    """The mean of log2 ((p + q) / 2q) that new text of the target's kind would have in the pool.

    This is leave-one-out: each word of the target's sample is taken out of it, and put in the pool.
    One occurrence is worth the frequency of a model's rarest word.
    """
    pool = _frequencies(general)
    if (known := _GAINS.get(target)) is None or known[0] is not pool:
        p, q = (_frequencies(m)[RESERVED:][: len(m._symbols)] for m in (target, general))
        found = general._lookup.encode(target._symbols)
        ids = np.append(found.ids, ABSENT)[found.offsets[:-1]]
        theirs = np.where((found.lengths == 1) & (ids != ABSENT), np.append(q, 0)[ids], 0)
        one_of_ours, one_of_theirs = (own.min(initial=1, where=own > 0) for own in (p, q))
        gains = np.log2(1 + np.maximum(p - one_of_ours, 0) / (theirs + one_of_theirs))
        _GAINS[target] = known = pool, max(float((p * gains).sum()) - 1, 0)
    return known[1]


def _frequencies(model: LanguageModel) -> F64:
    """How often the model expects each id, at the end of its longest n-grams.

    Its unigrams will not do: under Kneser-Ney they count contexts, not occurrences.
    """
    if (found := _FREQUENCIES.get(model)) is None:
        trie = model._trie
        unigrams = np.exp2(-trie.bits[UNIGRAMS : trie.levels[2]].astype(np.float64))
        found = unigrams
        for _ in range(_ROUNDS if trie.order > 1 else 0):
            mass = found
            for order in range(1, trie.order):
                first, start, stop = trie.levels[order : order + 3]
                children = np.diff(trie.children[first : start + 1])
                mass = np.repeat(mass, children) * np.exp2(-trie.bits[start:stop])
            found = np.bincount(trie.symbols[start:stop], mass, len(unigrams)).astype(np.float64)
            found += max(1 - found.sum(), 0) * unigrams
        _FREQUENCIES[model] = found
    return found


@kernel
def _find_lines(data: U8, offsets: I64, starts: Out[I64], ends: Out[I64], firsts: Out[I64]) -> None:
    n = 0
    for document in range(len(offsets) - 1):
        start, stop = offsets[document], offsets[document + 1]
        text = data[:stop]
        while start < stop:
            end, i = min(find(text, start, _NEWLINE, _RETURN, _RETURN), stop), start
            while i < end and data[at(i)] <= _SPACE:
                i += 1
            starts[n], ends[n] = start, end
            n, start = n + (i < end), end + 1
        if n == firsts[document]:
            starts[n] = ends[n] = stop
            n += 1
        firsts[document + 1] = n


@kernel
def _find_unseen(trie: Trie, indices: I32, offsets: I64, unseen: Out[I64]) -> None:
    """Set `unseen` to 1 for each text in which the model has to back off, and else to 0."""
    for text in range(len(unseen)):
        state, unseen[text] = ROOT, 0
        for i in range(offsets[text], offsets[text + 1]):
            index = indices[at(i)]
            node = ROOT if index == ABSENT else child(trie, state, index + RESERVED)
            if node == ROOT:
                unseen[text] = 1
                break
            state = node if node < len(trie.backoffs) else trie.suffixes[node]


@kernel
def _unigram_gains(p: F64, ours: I32, q: F64, theirs: I32, offsets: I64, gains: Out[F64]) -> None:
    for text in range(len(gains)):
        total = 0.0
        for i in range(offsets[text], offsets[text + 1]):
            if ours[at(i)] != ABSENT and theirs[at(i)] != ABSENT:
                total += np.log2(
                    1 + p[at(RESERVED + ours[at(i)])] / q[at(RESERVED + theirs[at(i)])]
                )
            total -= 1
        gains[text] = total
