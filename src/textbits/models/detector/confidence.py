"""From the columns' scores to a winner, and the probability that it is right.

The first block of constants is the output of `tools/languages/calibrate.py`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from textbits.core import simd
from textbits.core.arrays import I32
from textbits.core.intrinsics import at, choose, first_bit
from textbits.core.jit import inline
from textbits.core.simd import (
    LANES,
    below,
    filled,
    least,
    lesser,
    load,
    masked,
    minus,
    plus,
    shifted_right,
    times,
)
from textbits.models.detector.model import BIT, EXCLUDED

HIGHEST_CONFIDENCE = 0.995  # no amount of evidence makes a label certain

_BASE_TEMPERATURE, _TEMPERATURE_GROWTH, SAMPLE_TEMPERATURE = 0.51, 0.9, 1.82
SAMPLE_DOUBT = 0.8
_INTERCEPT = -1.87
_WEIGHTS = (-3.71, -3.97, 0.54, 0.57, -0.97, 8.09, 1.3, 7.14, 7.59, 0.0, -3.0, -0.2)

# See `misfit_signs`.
_TOLERATED_UNKNOWN_SHARE, _TOLERATED_UNKNOWN_WORDS = 0.35, 1.3
_TOLERATED_LONE_SHARE, _HIGHEST_NATURAL_RATE, _EXTRA_WORDS = 0.3, 4.7, 1.6
_HIGHEST_LOGIT = 50
_DOUBT_WORDS = 20  # so many halve the doubt in a sample

# A text is as likely code as prose with so many marks of code per word, and so many more.
_MARKS_PER_WORD, _EXTRA_MARKS = 0.08, 1.2

_HIDING = np.pad(np.array([EXCLUDED], np.int32), (LANES, LANES))  # a window of it hides one lane
NEGLIGIBLE_BITS = 7  # odds below 2 ** -7 are not worth adding
_PARABOLA_A, _PARABOLA_B = round(0.6716 * 65536), round(0.1716 * 256)  # see `_odds_of`
_STEPS_PER_BIT = 8
_ODDS = 2.0 ** (-np.arange(NEGLIGIBLE_BITS * _STEPS_PER_BIT + 1) / _STEPS_PER_BIT)


class Fit(NamedTuple):
    """How well a text's `words` suit the winner.

    `excess` is its excess cost in bits, which is high if each word suits another language. So many
    words are `unknown` to the tables, where the share `usual` is expected. So many are `lone`
    letters, as in wrongly decoded text. `rate` is the bits per byte, high for random letters.
    A `romanised` winner is forgiven some excess, for its English words, unless candidates kept
    English out of the running. It may have had a `second_look`.
    """

    words: float
    excess: float
    unknown: float
    usual: float
    lone: float
    rate: float
    romanised: float
    second_look: float


@inline
def extrapolated(fit: Fit, words: int) -> Fit:
    """The fit of so many words, from that of some of them."""
    k = words / fit.words
    counts = float(words), k * fit.excess, k * fit.unknown, fit.usual, k * fit.lone
    return Fit(*counts, fit.rate, fit.romanised, fit.second_look)


def temperature(words: int) -> float:
    """What the bits of so many words are divided by, since words are not independent."""
    return _BASE_TEMPERATURE + _TEMPERATURE_GROWTH * math.sqrt(words)


@inline
def lowest(scores: I32) -> int:
    """The least score. Here as below, the scores fill whole vectors."""
    low = load(scores, 0)
    for column in range(LANES, len(scores), LANES):
        low = lesser(low, load(scores, column))
    return int(least(low))


@inline
def second_lowest(scores: I32, winner: int) -> int:
    """The least score but the winner's."""
    low = filled(EXCLUDED)
    for column in range(0, len(scores), LANES):
        hidden = load(_HIDING, LANES - min(max(winner - column, -1), LANES))
        low = lesser(low, plus(load(scores, column), hidden))
    return int(least(low))


@inline
def best_column(scores: I32) -> int:
    """The first column that holds the least score."""
    best, limit = 0, lowest(scores) + 1
    for column in range(len(scores) - LANES, -1, -LANES):
        found = below(load(scores, column), limit)
        best = choose(found != 0, column + first_bit(found), best)
    return best


@inline
def odds(bits: float) -> float:
    """2 ** -bits, roughly and quickly."""
    return float(_ODDS[at(min(int(bits * _STEPS_PER_BIT + 0.5), len(_ODDS) - 1))])


@inline
def posterior(scores: I32, winner: int, languages: I32, temperature: float) -> float:
    """The probability of the winner's language, if the text is in one of the candidates.

    It is a softmax at the `temperature`, summed over the columns of that language.
    """
    own = everyone = filled(0)
    for first in range(0, len(scores), LANES):
        chances = _odds_of(minus(load(scores, first), filled(scores[winner])), BIT * temperature)
        is_own = simd.same(load(languages, first), filled(languages[winner]))
        own, everyone = plus(own, masked(chances, is_own)), plus(everyone, chances)
    return HIGHEST_CONFIDENCE * int(simd.total(own)) / int(simd.total(everyone))


@inline
def _odds_of(gaps: simd.Vector, bit: float) -> simd.Vector:
    """2 ** (16 - gaps / bit), or 0 where that is negligible.

    Whole bits are a shift, and for the fraction x, 2 ** -x is within 0.4% of 1 - x (a - b x).
    """
    limit, byte = filled(int(NEGLIGIBLE_BITS * bit)), filled(8)
    gaps = lesser(gaps, limit)
    bits = shifted_right(times(gaps, filled(int(65536 / bit))), byte)  # in 256ths
    x = masked(bits, filled(255))
    fall = shifted_right(times(x, minus(filled(_PARABOLA_A), times(x, filled(_PARABOLA_B)))), byte)
    chances = shifted_right(minus(filled(65536), fall), shifted_right(bits, byte))
    kept: simd.Vector = minus(chances, masked(chances, simd.same(gaps, limit)))
    return kept


def misfit_signs(fit: Fit) -> tuple[float, ...]:
    """The terms of the log odds that a text is in none of the candidates.

    Most grow with the fourth root of the text's length. Very many unknown words must be enough by
    themselves, since a model of one language never has any excess.
    """
    words, excess, unknown, usual, lone, rate, romanised, _ = fit
    root = math.sqrt(words + _EXTRA_WORDS)
    scale = 1 / (root * math.sqrt(root))
    tolerated = (usual + _TOLERATED_UNKNOWN_SHARE) * words + _TOLERATED_UNKNOWN_WORDS
    return (
        scale,
        scale * words,
        scale * excess,
        scale * unknown,
        scale * words * usual,
        scale * max(unknown - tolerated, 0),
        scale * words * rate,
        scale * words * max(rate - _HIGHEST_NATURAL_RATE, 0),
        scale * max(lone - _TOLERATED_LONE_SHARE * words, 0),
        scale * excess * usual,
        romanised,
        scale * excess * romanised,
    )


_misfit_signs = inline(misfit_signs)


@inline
def in_model_probability(fit: Fit) -> float:
    """The probability that a text is in one of the candidates at all."""
    logit, signs = _INTERCEPT, _misfit_signs(fit)
    for i in range(len(signs)):
        logit += _WEIGHTS[i] * signs[i]
    return 1 / (1 + math.exp(min(logit, _HIGHEST_LOGIT)))


def sample_probability(words: Any, doubt: float) -> Any:
    """`in_model_probability` for a text of so many words, if a sample is typical of the winner."""
    return 1 - doubt / (words + _DOUBT_WORDS)


@inline
def prose_probability(code_marks: int, words: int) -> float:
    """The probability that a text is not a program."""
    return float(1 / (1 + (code_marks / (_MARKS_PER_WORD * words + _EXTRA_MARKS)) ** 4))
