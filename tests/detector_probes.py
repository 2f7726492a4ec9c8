"""Kernels through which tests call helpers that only kernels can call."""

from textbits.core.arrays import I32, U8
from textbits.core.jit import kernel
from textbits.core.masks import characters_in
from textbits.models.detector.confidence import posterior
from textbits.models.detector.prepare import count_code_marks, has_digit, mixes_alphabets, survey
from textbits.models.detector.reread import may_differ


@kernel
def byte_tests(text: U8, size: int) -> tuple[int, int, int, bool, bool, bool]:
    return (
        survey(text, size),
        count_code_marks(text, size),
        characters_in(text, 0, size),
        has_digit(text, 0, size),
        mixes_alphabets(text, size),
        may_differ(text, size),
    )


@kernel
def posterior_of(scores: I32, winner: int, languages: I32, temperature: float) -> float:
    return posterior(scores, winner, languages, temperature)
