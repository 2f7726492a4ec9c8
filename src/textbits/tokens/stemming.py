"""Snowball stemmers, by language code."""

import threading
from functools import cache
from typing import Any

import Stemmer

from textbits.core.errors import check_choice

_CODES = (
    *("ar", "ca", "da", "de", "el", "en", "es", "et", "eu", "fi", "fr", "ga", "hi", "hu", "hy"),
    *("id", "it", "lt", "nb", "ne", "nl", "pt", "ro", "ru", "sr", "sv", "ta", "tr", "yi"),
)
ALGORITHMS = {code: code for code in _CODES} | {"nb": "no", "nn": "no", "no": "no"}

_lock = threading.Lock()  # a Snowball stemmer has state


def stemmer_code(language: object) -> str:
    """The code under which a language's stemmer is recorded: `fra` and `fr-CA` give `fr`."""
    if isinstance(language, str) and language not in ALGORITHMS:
        import langcodes

        if langcodes.tag_is_valid(language):
            language = langcodes.Language.get(language).language
    return check_choice("stemming language", language, ALGORITHMS)


def stem_words(language: str, words: list[str]) -> list[str]:
    """The stem of each word, or the word itself where stemming would leave nothing."""
    with _lock:
        stems = _stemmer(language).stemWords(words)
    return [stem or word for stem, word in zip(stems, words, strict=True)]


@cache
def _stemmer(language: str) -> Any:
    return Stemmer.Stemmer(ALGORITHMS[language], 0)  # no cache: each word comes once
