"""The one exception, and the checks that every layer makes of its arguments."""

from collections.abc import Collection
from importlib.util import find_spec
from numbers import Integral


class TextbitsError(ValueError):
    """Bad input. The message names the cause and the remedy."""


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
    raise UsageError(f"{name} must be a whole number {bounds}, not {value!r}.")


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Name the command that installs an optional dependency, if it is missing."""
    if find_spec(module) is None:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra. "
            f"Install it from the textbits folder with: pip install '.[{extra}]'"
        )


class MissingExtraError(TextbitsError, ImportError):
    """An optional dependency is not installed."""
