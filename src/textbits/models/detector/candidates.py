"""Which languages a call considers, and how likely each is before the text is read."""

import math
import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from textbits.core.arrays import I32, Bools, Grid
from textbits.core.errors import UsageError, check_number
from textbits.models.detector.model import BIT, EXCLUDED, LANGUAGE, OBSCURITY, PRIOR, Model
from textbits.models.detector.scripts import WRITTEN_IN
from textbits.tokens.languages import NORWEGIAN

Codes = str | Iterable[str]
Priors = Mapping[str, float]

# Codes that stand for several of ours, or that the registry prefers to ours.
_STANDS_FOR: dict[str, tuple[str, ...]] = {
    "no": NORWEGIAN,
    "sh": ("bs", "hr", "sr"),
    "fil": ("tl",),
    "prs": ("fa",),
}
_STANDS_FOR |= {"pbt": ("ps",), "quy": ("qu",), "ajp": ("apc",), "ak": ("tw",), "aka": ("tw",)}
_STANDS_FOR |= {"nor": _STANDS_FOR["no"], "hbs": _STANDS_FOR["sh"]}

# A candidate or a filter that names one of these takes in the others too.
_COVERS = {"ar": ("acm", "aeb", "apc", "ary", "arz")}

_SCRIPT_SUBTAG = re.compile("[a-z]{2,3}[-_]([a-z]{4})(?:[-_]|$)", re.IGNORECASE)


def languages_of(code: object, known: Collection[str]) -> list[str]:
    """The known languages that a code stands for, whatever script or region it names.

    >>> [languages_of(code, ["fr", "nb", "nn", "zh"]) for code in ("fra", "zh-Hant", "no", "xx")]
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


class UnknownLanguageError(UsageError):
    """A code names no language of the detector, or a script that it lacks for the language."""


def resolve(codes: Codes, known: Collection[str]) -> list[str]:
    """The languages that some codes stand for. One string may hold several, between commas."""
    named = (name for code in _listed(codes, known) for name in _known(code, known))
    return list(dict.fromkeys(named))


def matching(model: Model, codes: Codes) -> Bools:
    """For each column, and last for no language: is it an answer that the codes ask for?

    `ar` covers its dialects, and a script subtag leaves out the language's other scripts.
    """
    known, found = set(model.languages), np.zeros(len(model.labels), bool)
    for code in _listed(codes, known):
        names = [other for name in _known(code, known) for other in (name, *_COVERS.get(name, ()))]
        own = np.isin(model.language_codes, names)
        if code not in known and (subtag := _SCRIPT_SUBTAG.match(code.strip())):
            scripts, script = model.script_codes, subtag[1].title()
            within = [name for name, whole in WRITTEN_IN.items() if whole == script]
            # A model that has a language in Han characters at large has it in each kind of them.
            written = own & np.isin(scripts, [script, *within, WRITTEN_IN.get(script, script)])
            if not written.any():
                raise UnknownLanguageError(
                    f"The detector knows {names[0]} in {' and '.join(np.unique(scripts[own]))}, "
                    f"but not in {script}."
                )
            own = written
        found |= own
    return found


def _listed(codes: Codes, known: Collection[str]) -> list[str]:
    if isinstance(codes, str):
        codes = [codes] if codes in known else codes.split(",")
    if not isinstance(codes, Iterable) or not (given := list(codes)):
        raise UsageError(f"Give one or more language codes, such as ['en', 'fr'], not {codes!r}.")
    return given


def _known(code: str, known: Collection[str]) -> list[str]:
    if not (names := languages_of(code, known)):
        example = "en" if "en" in known else min(known)
        raise UnknownLanguageError(
            f"Unknown language code {code!r}. Use a code such as {example!r}, "
            "from the detector's list of languages."
        )
    return names


def prior_costs(model: Model, languages: Codes | None, priors: Priors | None) -> Grid[I32]:
    """The rows PRIOR and OBSCURITY of `Tables.columns` for one call.

    Languages that are given start equal. A prior multiplies a language's probability, and 0 rules
    it out.
    """
    if priors is not None and not isinstance(priors, Mapping):
        raise UsageError(f"`priors` maps codes to weights, such as {{'fr': 10}}, not {priors!r}.")
    own = model.tables.columns[PRIOR]
    bits = np.where(own < EXCLUDED, own / BIT, np.inf)
    if languages is not None:
        rarity = [variety.rarity if variety else 0.0 for variety in model.varieties]
        chosen = matching(model, languages)[:-1]
        # A dialect that comes in with its language stays as much rarer as it was.
        named = np.isin(model.language_codes[:-1], resolve(languages, model.languages))
        bits = np.where(chosen, np.where(named, rarity, bits), np.inf)
    for code, given in (priors or {}).items():
        weight = check_number(f"The prior of {code!r}", given, 0)
        own = matching(model, [code])[:-1]
        if languages is not None and weight and not chosen[own].any():
            raise UsageError(
                f"{code!r} has a prior, but is not among the `languages`. Add it there."
            )
        bits[own] -= math.log2(weight) if weight else -math.inf
    if np.isinf(bits[model.tables.columns[LANGUAGE] >= 0]).all():
        raise UsageError("The priors rule out every language. Give one a weight above 0.")
    costs = np.minimum(np.rint(BIT * (bits - bits.min())), EXCLUDED)
    return np.array([costs, model.tables.columns[OBSCURITY] * (languages is None)], np.int32)
