"""Shingles: the word n-grams of a text, as hashes. They need no vocabulary.

A hash is the same in every process and on every machine, so workers can compare theirs.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from textbits.core.arrays import I32, I64, U8, U64, Out
from textbits.core.hashing import hash_bytes, scramble
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.strings import Strings
from textbits.tokens.encoder import Encoded, by_passage
from textbits.tokens.normalise import normalise
from textbits.tokens.rules import Rules
from textbits.tokens.scanner import scan
from textbits.tokens.tokenizer import Tokenizer

LONGEST_SHINGLE = 1000  # words: from 1,024 on, a text can be built to defeat any rolling hash

_BASE = np.uint64(0x9E3779B97F4A7C15)


def hashed_words(texts: Strings, spans: bool = False) -> Encoded:
    """The texts' words as `tokenize` cuts them, with a hash of 32 bits for each one's id."""
    rules = Tokenizer.of("words").rules

    def encode(passages: Strings, spans: bool) -> Encoded:
        if spans:
            scanned = scan(passages, rules, spans)
        else:  # most batches of web pages need normalising, which `scan` finds out by scanning
            rewritten = normalise(passages, rules)
            scanned = scan(rewritten.texts if rewritten else passages, _as_is(rules))
        assert isinstance(scanned.tokens, Strings)
        ids = np.empty(len(scanned.tokens), np.int32)
        _hash_words(scanned.tokens.data, scanned.tokens.offsets, ids)
        return Encoded.of(ids, scanned)

    return by_passage(encode, texts, rules, spans)


@cache
def _as_is(rules: Rules) -> Rules:
    return replace(rules, rewrite=None)


def shingles(words: Encoded, size: int) -> U64:
    """For each word, the hash of the `size` words that end with it.

    The first `size - 1` words of a document end shorter runs, which start with the document.

    >>> hashes = shingles(hashed_words(Strings.of(["to be or not", "Not to be."])), 2)
    >>> bool(hashes[1] == hashes[6]), len(set(hashes))
    (True, 6)
    """
    hashes = np.empty(len(words.ids), np.uint64)
    _roll(words.ids, words.offsets, size, hashes)
    return hashes


@kernel
def _hash_words(data: U8, offsets: I64, ids: Out[I32]) -> None:
    for i in range(len(ids)):
        ids[i] = hash_bytes(data, offsets[i], offsets[at(i + 1)], 0) >> at(32)


@kernel
def _roll(ids: I32, offsets: I64, size: int, hashes: Out[U64]) -> None:
    """Rabin and Karp's rolling hash: the words are the digits of a number in base _BASE."""
    oldest = np.uint64(1)  # the weight of the word that leaves the run
    for _ in range(size):
        oldest *= _BASE
    for document in range(len(offsets) - 1):
        start, end = offsets[document], offsets[document + 1]
        number = np.uint64(0)
        for i in range(start, min(start + size, end)):
            number = number * _BASE + at(ids[at(i)])
            hashes[at(i)] = scramble(number)
        for i in range(start + size, end):
            number = number * _BASE + (at(ids[at(i)]) - oldest * at(ids[at(i - size)]))
            hashes[at(i)] = scramble(number)
