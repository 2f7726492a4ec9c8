import numpy as np
import pytest

import textbits as tb
from textbits.measures.laws import expected_vocabulary, fit_heaps, fit_zipf


@pytest.mark.parametrize("exponent", [0.8, 1.0, 1.3, 2.0])
def test_zipf_recovers_the_exponent_of_a_sample(exponent):
    weights = np.arange(1, 50_001) ** -exponent
    counts = np.random.default_rng(0).multinomial(300_000, weights / weights.sum())
    law = fit_zipf(counts)
    assert law.exponent == pytest.approx(exponent, abs=0.02)
    assert law.constant == pytest.approx(counts.max(), rel=0.1)


def test_heaps_is_the_inverse_of_a_steep_zipf():
    counts = np.unique(np.random.default_rng(0).zipf(1.6, 500_000), return_counts=True)[1]
    assert fit_heaps(counts).exponent == pytest.approx(1 / 1.6, abs=0.02)


def test_the_expected_vocabulary_is_that_of_shuffled_texts():
    rng = np.random.default_rng(0)
    words = rng.zipf(1.5, 5000)
    sizes = np.array([50, 500, 5000])
    seen = [[len(set(rng.permutation(words)[:n])) for n in sizes] for _ in range(100)]
    counts = np.unique(words, return_counts=True)[1]
    assert expected_vocabulary(counts, sizes) == pytest.approx(np.mean(seen, axis=0), rel=0.04)


def test_a_profile_has_the_laws_only_if_the_text_is_long_enough():
    short = tb.analyze("le chat dort").to_dict()
    assert (short["zipf"], short["heaps"]) == (None, None)
    profile = tb.analyze(" ".join(f"w{rank} " * (2520 // rank) for rank in range(1, 11)))
    assert profile.to_dict()["zipf"] == pytest.approx(
        {"exponent": 1, "constant": 2520, "ranks": 10}
    )
    assert "50% as frequent" in str(profile)
