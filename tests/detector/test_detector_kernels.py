"""The detector's masks and vectors, beside the plain ways to the same answers."""

import importlib
import random
import re
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import softmax

from textbits.core.masks import PADDING
from textbits.core.strings import Strings
from textbits.models.detector import prepare
from textbits.models.detector.confidence import HIGHEST_CONFIDENCE, NEGLIGIBLE_BITS
from textbits.models.detector.model import BIT, EXCLUDED
from textbits.tokens.scanner import NO_SPANS, scan_words

RARE = [*map(chr, range(128)), *"éÉяЯλҐʕ中🙂", "aaa", "яяя", "3a"]
MAY_DIFFER = re.compile(
    rb"^[\xe3-\xff]|.[A-Z\xce\xcf\xd2-\xd4\xe3-\xe9]|.\xc3[^\x9f-\xff]|.\xd0[^\xb0-\xff]"
    rb"|[0-9][a-zA-Z]|([a-zA-Z])\1\1|(.).\2[\xd0\xd1]\2",
    re.DOTALL,
)


@pytest.fixture(scope="module")
def probes():
    """They are kept out of the list of the package's own kernels."""
    pytest.importorskip("numba")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("textbits.core.jit.KERNELS", {})
        module = importlib.import_module("detector_probes")
        module.byte_tests.compile()
        module.posterior_of.compile()
    return module


def plain_texts_with_a_few_others(n):
    rng = random.Random(0)
    for _ in range(n):
        unit = rng.choice(["ab ", "дом ", "xé "])
        letters = list((unit * 70)[: rng.choice([rng.randrange(6), rng.randrange(140)])])
        for _ in range(rng.randrange(4)):
            letters.insert(rng.randint(0, len(letters)), rng.choice(RARE))
        yield "".join(letters)


def test_masks_see_the_whole_text_and_nothing_after_it(probes):
    rng = random.Random(1)
    for text in plain_texts_with_a_few_others(20_000):
        data, after = text.encode(), (rng.choice(RARE) * PADDING).encode()[:PADDING]
        signs = [int(prepare._SIGNS[a | b << 8]) for a, b in pairwise(data)]
        assert probes.byte_tests(np.frombuffer(data + after, np.uint8), len(data)) == (
            np.bitwise_or.reduce([0, *signs]),
            sum(bool(each & prepare.CODE_MARK) for each in signs) + text.endswith(";"),
            len(text),
            "0" in text,
            bool(re.search("[a-zA-Z][\u0380-\u047f]|[\u0380-\u047f][a-zA-Z]", text)),
            bool(MAY_DIFFER.search(data)),
        ), text


def test_every_pair_of_bytes_that_gives_a_sign_is_looked_up(probes):
    for pair in np.flatnonzero(prepare._SIGNS).tolist():
        text = np.frombuffer(pair.to_bytes(2, "little") + bytes(PADDING), np.uint8)
        assert probes.byte_tests(text, 2)[0] == prepare._SIGNS[pair]


def test_words_start_at_the_same_bytes_whether_or_not_their_ends_are_asked_for():
    texts, rules = Strings.of(list(plain_texts_with_a_few_others(3000))), prepare.rules()
    room, found = len(texts.data) * 2, []
    for ends in (NO_SPANS, np.empty(room, np.int64)):
        offsets, firsts, starts = np.empty((3, room), np.int64)
        source = texts.data, texts.offsets, rules.table, rules.pairs, rules.elisions
        scan_words(*source, np.empty(room, np.uint8), offsets, firsts, starts, ends)
        found.append(starts[: firsts[len(texts)]].tolist())
    assert found[0] == found[1]


@pytest.mark.parametrize("temperature", [1.41, 1.82, 9.5, 60])
def test_the_posterior_is_a_softmax_summed_over_the_winners_language(probes, temperature):
    rng, bit = np.random.default_rng(0), BIT * temperature
    for _ in range(300):
        scores = rng.integers(-50, rng.integers(1, 300 * bit), 96, np.int32)
        scores[rng.integers(96, size=20)] += EXCLUDED
        languages, winner = rng.integers(-1, 30, 96, np.int32), int(scores.argmin())
        close = scores - scores[winner] < int(NEGLIGIBLE_BITS * bit)
        odds = softmax(-np.log(2) * scores[close] / bit)
        expected = HIGHEST_CONFIDENCE * odds[languages[close] == languages[winner]].sum()
        found = probes.posterior_of(scores, winner, languages, temperature)
        assert found == pytest.approx(expected, 0.01)
