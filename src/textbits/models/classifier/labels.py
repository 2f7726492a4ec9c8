"""Labels: checked, told apart in spite of stray spaces and capitals, and numbered."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from textbits.core.arrays import I32, I64, Array, largest
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.progress import note

Label = str | int | float | bool

_ALARMS = ("spam", "fraud", "phishing", "scam", "junk", "positive", "pos", "yes", "true", "1")


@dataclass(frozen=True, eq=False)
class Labelling:
    """The distinct labels, and each document's place among them."""

    labels: list[Label]
    classes: I32

    @classmethod
    def of(cls, given: Iterable[Any], known: Sequence[Label] = ()) -> "Labelling":
        """Number the labels in sorted order. Those already `known` keep their spelling.

        >>> Labelling.of([10, 2, 10]).labels, Labelling.of([10, 2, 10]).classes.tolist()
        ([2, 10], [1, 0, 1])
        """
        values = listed(given)
        spellings: dict[Any, int] = defaultdict(count().__next__)
        try:
            numbers = np.fromiter(map(spellings.__getitem__, values), np.int32, len(values))
        except TypeError:
            raise TextbitsError("A label is a list or a mapping. Give one label a text.") from None
        plain = [_checked(value, values) for value in spellings]
        chosen = {key(label): label for label in known}
        for label in (plain[number] for number in largest(np.bincount(numbers), None)):
            bare = label.strip() if isinstance(label, str) else label
            chosen.setdefault(key(label), bare if bare in spellings else label)
        if len({isinstance(label, str) for label in chosen.values()}) > 1:
            raise TextbitsError(
                f"The labels mix text and numbers: {listing(chosen.values())}. Use one kind."
            )
        merged = [
            f"{label!r} as {chosen[key(label)]!r}"
            for label in plain
            if isinstance(label, str) and label != str(chosen[key(label)])
        ]
        if merged:
            more = f" and {len(merged) - 5:,} more" * (len(merged) > 5)
            note(f"Spaces and capitals in labels are ignored: read {', '.join(merged[:5])}{more}.")
        labels = sorted(chosen.values())
        places = {key(label): place for place, label in enumerate(labels)}
        return cls(
            labels, np.array([places[key(label)] for label in plain], np.int32).take(numbers)
        )

    def check_matches(self, documents: int) -> None:
        """Refuse anything but one label a text."""
        if documents != len(self.classes):
            raise TextbitsError(
                f"The numbers of texts ({documents:,}) and labels ({len(self.classes):,}) differ. "
                "Give one label a text, in the same order."
            )

    def check_trainable(self) -> None:
        """Refuse fewer than two classes."""
        if len(self.labels) < 2:
            found = f"Every text has the label {self.labels[0]!r}" if self.labels else "No texts"
            raise TextbitsError(f"{found}. A classifier needs examples of at least two classes.")


def key(label: object) -> str:
    """What two spellings of one label share. A number matches its text, as a CSV file holds it.

    >>> key(" Junk  Mail") == key("junk mail"), key(1.0) == key("1")
    (True, True)
    """
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return unicodedata.normalize("NFC", " ".join(str(label).split()).casefold())


def place_of(label: object, labels: Sequence[Label]) -> int:
    """Where a label is."""
    keys = [key(known) for known in labels]
    if key(label) not in keys:
        raise UsageError(f"Unknown label {label!r}. Choose from: {listing(labels)}.")
    return keys.index(key(label))


def positive_class(labels: Sequence[Label], sizes: I64, positive: object) -> int:
    """Which of two classes is to be caught: the one named, one like `spam`, or the rarer."""
    if positive is not None:
        return place_of(positive, labels)
    alarms = [i for i, label in enumerate(labels) if key(label) in _ALARMS]
    if len(alarms) == 1:
        return alarms[0]
    return int(sizes[1] <= sizes[0])


def as_array(labels: list[Label]) -> Array:
    """The labels as an array, of objects if NumPy's own types would alter one."""
    array = np.array(labels)
    return array if array.tolist() == labels else np.array(labels, object)


def listing(labels: Iterable[object]) -> str:
    """The first few labels, for a message."""
    names = [repr(label) for label in labels]
    return ", ".join(names[:8]) + f" and {len(names) - 8:,} more" * (len(names) > 8)


def listed(given: Any) -> list[Any]:
    """Any column of labels, as a list."""
    if isinstance(given, str | int | float):
        return [given]
    table = hasattr(type(given), "columns") or len(getattr(given, "shape", ())) > 1
    if table or isinstance(given, bytes | Mapping | set) or not isinstance(given, Iterable):
        kind = "missing" if given is None else f"a whole {type(given).__name__}"
        raise TextbitsError(f"labels is {kind}. Give a list or a column, with one label a text.")
    for name in ("to_pylist", "to_list", "tolist"):
        if hasattr(given, name):
            return list(getattr(given, name)())
    return list(given)


def _checked(value: object, values: list[Any]) -> Label:
    label = value.item() if isinstance(value, np.generic) else value
    if isinstance(label, str) and label.strip():
        return str.__str__(label)
    if isinstance(label, int) or (isinstance(label, float) and math.isfinite(label)):
        return label
    row = next(i for i, other in enumerate(values, 1) if other is value)
    if label is None or isinstance(label, str | float) or type(label).__name__ == "NAType":
        raise TextbitsError(
            f"Text {row:,} of {len(values):,} has no label ({label!r}). Label it or leave it out."
        )
    raise TextbitsError(
        f"The label of text {row:,} is {type(label).__name__}. Use text, numbers or booleans."
    )
