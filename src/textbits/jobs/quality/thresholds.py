"""The published thresholds, and a user's own: for all documents, or for one language.

`min_x` and `max_x` limit the measure `x`. A document fails for the first limit that it is beyond.
"""

import json
import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from textbits.core.atomic import StrPath
from textbits.core.errors import TextbitsError, UsageError, check_number
from textbits.core.outputs import record_input

Thresholds = dict[str, Any]

SETS: dict[str, Thresholds] = {
    "gopher-repetition": {
        "min_characters": 1,
        "max_duplicate_paragraphs": 0.3,
        "max_duplicate_paragraph_characters": 0.2,
        "max_duplicate_lines": 0.3,
        "max_duplicate_line_characters": 0.2,
        "max_top_2gram": 0.2,
        "max_top_3gram": 0.18,
        "max_top_4gram": 0.16,
        "max_duplicate_5grams": 0.15,
        "max_duplicate_6grams": 0.14,
        "max_duplicate_7grams": 0.13,
        "max_duplicate_8grams": 0.12,
        "max_duplicate_9grams": 0.11,
        "max_duplicate_10grams": 0.1,
    },
    "gopher-quality": {
        "min_words": 50,
        "max_words": 100_000,
        "min_word_length": 3,
        "max_word_length": 10,
        "max_hashes": 0.1,
        "max_ellipses": 0.1,
        "max_bullet_lines": 0.9,
        "max_ellipsis_lines": 0.3,
        "min_alphabetic_words": 0.8,
        "min_stop_words": 2,
        "stop_words": ["the", "be", "to", "of", "and", "that", "have", "with"],
    },
    "c4": {
        "max_lorem_ipsum": 0,
        "max_curly_brackets": 0,
        "min_sentences": 5,
        "line_words": 3,
        "terminal_punctuation": True,
    },
    "fineweb-quality": {
        "min_punctuated_lines": 0.12,
        "max_short_lines": 0.67,
        "max_repeated_characters": 0.01,
        "max_line_breaks": 0.3,
        "short_line": 30,
    },
}
# Sets in order, and what the chain changes in them. None turns a rule off.
CHAINS: dict[str, tuple[tuple[str, ...], Thresholds]] = {
    "gopher": (("gopher-repetition", "gopher-quality"), {}),
    "fineweb": (tuple(SETS), {"terminal_punctuation": False}),
    "fineweb-2": (
        ("gopher-repetition", "fineweb-quality", "gopher-quality"),
        {
            "max_duplicate_paragraphs": None,
            "max_duplicate_paragraph_characters": None,
            "max_duplicate_line_characters": None,
            "max_short_lines": None,
            "max_repeated_characters": 0.1,
        },
    ),
}
NAMES = (*CHAINS, *SETS)
SETTINGS = ("line_words", "terminal_punctuation", "short_line")  # the same for every language
MEASURES = tuple(
    dict.fromkeys(key[4:] for own in SETS.values() for key in own if key[:4] in ("min_", "max_"))
)
ANY = ""  # in place of a language's tag

_KEYS = (*(end + name for name in MEASURES for end in ("min_", "max_")), "stop_words", *SETTINGS)
_FINEWEB_2_KEYS = {
    "dup_line_frac": "max_duplicate_lines",
    "line_punct_thr": "min_punctuated_lines",
    "new_line_ratio": "max_line_breaks",
    "min_avg_word_length": "min_word_length",
    "max_avg_word_length": "max_word_length",
    "max_non_alpha_words_ratio": "min_alphabetic_words",  # a least share, despite its name
    "stopwords": "stop_words",
}
_ONLY_SCRIPTS = ("Hani", "Hang", "Jpan")  # the detector has other names for these


def by_language(given: Mapping[str, Any] | StrPath) -> dict[str, Thresholds]:
    """A user's thresholds, checked, by language tag. They may be in a file, or a folder of files.

    >>> by_language({"min_words": 20, "fra": {"min_words": 30}})
    {'': {'min_words': 20.0}, 'fr': {'min_words': 30.0}}
    """
    if isinstance(given, str | os.PathLike):
        given = _read(Path(given).expanduser())
    if not isinstance(given, Mapping):
        raise UsageError(
            "`thresholds` must map names to limits, or be the path of a file that does."
        )
    languages = {key: own for key, own in given.items() if isinstance(own, Mapping)}
    found = {ANY: _checked({key: given[key] for key in given if key not in languages}, ANY)}
    return found | {tag_of(name): _checked(own, name) for name, own in languages.items()}


def tag_of(name: object, with_script: bool = False) -> str:
    """A language's code as the detector gives it, with the script that is named, or the usual one.

    >>> tag_of("srp_Cyrl"), tag_of("cmn_Hani")
    ('sr-Cyrl', 'zh')
    """
    import langcodes

    if not isinstance(name, str) or not langcodes.tag_is_valid(name.replace("_", "-")):
        raise UsageError(f"{name!r} is not a language. Give a code such as fr or fra_Latn.")
    found = langcodes.Language.get(name).prefer_macrolanguage()
    found = found.maximize() if with_script and found.language else found
    script = None if found.script in _ONLY_SCRIPTS else found.script
    return "-".join(filter(None, (found.language or "und", script)))


def _checked(given: Mapping[str, Any], language: str) -> Thresholds:
    checked: Thresholds = {}
    for key, value in given.items():
        if key not in _KEYS:
            nearest = get_close_matches(str(key), _KEYS, 3, 0)
            raise UsageError(f"There is no threshold {key!r}. The nearest: {', '.join(nearest)}.")
        if key in SETTINGS and language:
            raise UsageError(f"{key} is the same for all languages. Move it out of {language}.")
        if key == "stop_words":
            if not isinstance(value, list | tuple) or not all(isinstance(w, str) for w in value):
                raise UsageError(f"stop_words must be a list of words, not {value!r}.")
            checked[key] = list(value)
        elif key == "terminal_punctuation":
            if not isinstance(value, bool):
                raise UsageError(f"{key} must be true or false, not {value!r}.")
            checked[key] = value
        elif (value is None or value is False) and key not in SETTINGS:  # TOML has no null
            checked[key] = None
        else:
            checked[key] = check_number(key, value, 0)
    return checked


def _read(path: Path) -> Any:
    if path.is_dir():
        if not (files := sorted(path.glob("*.yml"))):
            raise UsageError(f"{path} has no file such as fra_Latn.yml. Give a file of thresholds.")
        return {name: own for file in files for name, own in _read(file).items()}
    import yaml  # type: ignore[import-untyped]

    try:
        record_input(path.stat(), path)
        content = path.read_text("utf-8-sig")
        if path.suffix.lower() == ".toml":
            return tomllib.loads(content)
        if path.suffix.lower() == ".json":
            return json.loads(content)
        found = yaml.load(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        is_fineweb_2 = isinstance(found, dict) and not found.keys().isdisjoint(_FINEWEB_2_KEYS)
        return {path.stem: _from_fineweb_2(found)} if is_fineweb_2 else found
    except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
        reason = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise TextbitsError(f"Cannot read thresholds from {path}: {reason}.") from None


def _from_fineweb_2(config: dict[str, Any]) -> Thresholds:
    """Its `language_score` is on another detector's scale, and is left out."""
    config.pop("language_score", None)
    return (
        {f"max_top_{n}gram": limit for n, limit in config.pop("top_n_grams", ())}
        | {f"max_duplicate_{n}grams": limit for n, limit in config.pop("dup_n_grams", ())}
        | {_FINEWEB_2_KEYS.get(key, key): value for key, value in config.items()}
    )
