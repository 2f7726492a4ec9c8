"""Which languages a call considers, and how likely each is before the text is read."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from numbers import Real

import numpy as np

from textbits.core.arrays import I32
from textbits.core.errors import UsageError
from textbits.models.detector.layout import BIT, EXCLUDED, LANGUAGE, PRIOR, Model

Codes = str | Iterable[str]
Priors = Mapping[str, float]

# Codes that stand for several of ours, or that the registry prefers to ours.
_STANDS_FOR = {"no": ("nb", "nn"), "sh": ("bs", "hr", "sr"), "fil": ("tl",), "prs": ("fa",)}
_STANDS_FOR |= {"pbt": ("ps",), "quy": ("qu",)}
_STANDS_FOR |= {"nor": _STANDS_FOR["no"], "hbs": _STANDS_FOR["sh"]}


def matching(code: object, known: Collection[str]) -> list[str]:
    """The known languages that a code stands for, whatever script or region it names.

    >>> [matching(code, ["fr", "nb", "nn", "zh"]) for code in ("fra", "zh-Hant", "no", "xx")]
    [['fr'], ['zh'], ['nb', 'nn'], []]
    """
    if not isinstance(code, str):
        return []
    bare = re.split("[-_]", code.strip().lower())[0]
    for name in (code, bare):
        if name in known:
            return [name]
    if bare not in _STANDS_FOR and re.fullmatch("[a-z]{2,3}", bare):
        from langcodes import Language

        language = Language.get(bare)
        bare = str(
            language.language if language.language in known else language.prefer_macrolanguage()
        )
    return [name for name in _STANDS_FOR.get(bare, [bare]) if name in known]


def resolved(codes: Codes, known: Collection[str]) -> list[str]:
    """The languages that some codes stand for. One string may hold several, between commas."""
    if isinstance(codes, str):
        codes = [codes] if codes in known else codes.split(",")
    if not isinstance(codes, Iterable) or not (listed := list(codes)):
        raise UsageError(f"Give one or more language codes, such as ['en', 'fr'], not {codes!r}.")
    found: list[str] = []
    for code in listed:
        if not (names := matching(code, known)):
            example = "en" if "en" in known else min(known)
            raise UsageError(
                f"Unknown language code {code!r}. Use a code such as {example!r}: "
                "`languages()` and `textbits detect --list` show them all."
            )
        found += names
    return list(dict.fromkeys(found))


def lanes_for(model: Model, languages: Codes | None, priors: Priors | None) -> I32:
    """The model's lanes with the priors of one call.

    Candidates start level. A prior multiplies a language's probability, and 0 rules it out.
    """
    numbers = {language: i for i, language in enumerate(model.languages)}
    lanes = model.lanes.copy()
    bits = np.where(lanes[LANGUAGE] < 0, np.inf, lanes[PRIOR] / BIT)
    if languages is not None:
        chosen = [numbers[language] for language in resolved(languages, numbers)]
        rarity = [variety.rarity if variety else 0.0 for variety in model.varieties]
        bits = np.where(np.isin(lanes[LANGUAGE], chosen), rarity, np.inf)
    for code, weight in _checked(priors).items():
        favoured = np.isin(lanes[LANGUAGE], [numbers[name] for name in resolved([code], numbers)])
        bits[favoured] -= math.log2(weight) if weight else -math.inf
    if np.isinf(bits).all():
        raise UsageError("The priors rule out every language. Give one a weight above 0.")
    lanes[PRIOR] = np.minimum(np.rint(BIT * (bits - bits.min())), EXCLUDED)
    return lanes


def _checked(priors: Priors | None) -> Priors:
    if priors is not None and not isinstance(priors, Mapping):
        raise UsageError(f"priors maps codes to weights, such as {{'fr': 10}}, not {priors!r}.")
    for code, weight in (priors or {}).items():
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise UsageError(f"The prior of {code!r} must be a number from 0 up, not {weight!r}.")
    return priors or {}
