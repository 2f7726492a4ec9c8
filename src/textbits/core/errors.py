"""The one exception, and the checks that every layer makes of its arguments.

A message or a note names an argument in backticks, as Python spells it: `text_field`, or
`skip_bad=True`. The command line prints its own flag instead: see `textbits.cli.terminal`.
"""

import math
from collections.abc import Collection
from importlib.util import find_spec
from numbers import Integral, Real

from textbits.core.redaction import redact


class TextbitsError(ValueError):
    """Bad input. The message names the cause and the remedy, and never a URL's secrets."""

    def __init__(self, message: str = "", *details: object) -> None:
        super().__init__(redact(message), *details)


class UsageError(TextbitsError):
    """A wrong argument, as opposed to bad data: the command exits with 2 rather than 1."""


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"Unknown {name} {value!r}. Choose from: {', '.join(choices)}.")
    return value


def check_whole(name: str, value: object, low: int = 0, high: int | None = None) -> int:
    """Return `value` as an int if it is a whole number from `low` to `high`."""
    if isinstance(value, int | Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise UsageError(f"{_named(name)} must be a whole number {bounds}, not {value!r}.")


def check_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, strict: bool = False
) -> float:
    """Return `value` as a float if it is finite and from `low` to `high`, or `strict`ly between.

    >>> check_number("rate", 1, 0, 1, strict=True)
    Traceback (most recent call last):
    textbits.core.errors.UsageError: `rate` must be a number above 0 and below 1, not 1.
    """
    if isinstance(value, float | int | Real) and not isinstance(value, bool):
        number = math.inf if isinstance(value, int) and value.bit_length() > 1000 else float(value)
        if math.isfinite(number) and (low < number < high if strict else low <= number <= high):
            return number
    words = ("above", "below") if strict else ("of at least", "of at most")
    limits = zip(words, (low, high), strict=True)
    bounds = [f" {word} {n:g}" for word, n in limits if math.isfinite(n)]
    raise UsageError(f"{_named(name)} must be a number{' and'.join(bounds)}, not {value!r}.")


def _named(name: str) -> str:
    return f"`{name}`" if name.isidentifier() else name


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Name the command that installs an optional dependency, if it is missing."""
    if find_spec(module) is None:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra. "
            f"Install it from the textbits folder with: pip install '.[{extra}]'"
        )


class InstallationError(TextbitsError):
    """The fault is in this copy of textbits, and not in the user's data."""


class MissingExtraError(InstallationError, ImportError):
    """An optional dependency is not installed."""
