"""Stop lists, by language code. `tools/build_stop_words.py` writes them."""

import json
from functools import cache
from pathlib import Path

from textbits.core.errors import UsageError
from textbits.tokens.stemming import language_code


@cache
def stop_lists() -> dict[str, list[str]]:
    """The function words of each language that has a list."""
    lists = json.loads(Path(__file__).with_suffix(".json").read_bytes())["lists"]
    lists |= {"no": lists["nb"], "nn": lists["nb"]}  # one list covers both written standards
    return {code: lists[code].split() for code in sorted(lists)}


def stop_list(language: str) -> list[str]:
    """One language's stop words.

    >>> "nous" in stop_list("fr-CA"), "été" in stop_list("fr")
    (True, False)
    """
    lists = stop_lists()
    if (code := language_code(language, lists)) not in lists:
        raise UsageError(
            f"There is no stop list for {language!r}. "
            f"Give the words in a list, or choose from: {', '.join(lists)}."
        )
    return lists[code]
