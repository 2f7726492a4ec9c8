"""The ids of an index's documents."""

import re
from collections import Counter
from collections.abc import Iterable, MappingView, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from textbits.core.arrays import I32, I64, Array
from textbits.core.columns import as_list
from textbits.core.container import Saved
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.corpus.batch import Origin

Id = int | str

_NONE = -1
_HASHED_AT_ONCE = 1 << 16
_is_number = re.compile(r"-?[1-9][0-9]{0,18}|0").fullmatch


@dataclass(frozen=True, eq=False)
class Ids:
    """Each id is a number, a name, or `name:number`: a file's rows share one copy of its path.

    >>> Ids.join([Ids.of([7, "a"]), Ids.of_origins([Origin("b.txt", [1, 3])], 0)]).tolist()
    [7, 'a', 'b.txt:1', 'b.txt:3']
    """

    names: Strings
    name_ids: I32  # _NONE where the id is a number
    numbers: I64  # _NONE where the id is a name

    @classmethod
    def of(cls, ids: Sequence[Any]) -> "Ids":
        """Check and hold ids that were given."""
        kinds = set(map(type, ids))
        name_ids, numbers = np.full(len(ids), _NONE, np.int32), np.full(len(ids), _NONE, np.int64)
        if kinds <= {str}:
            return cls(Strings.of(ids), np.arange(len(ids), dtype=np.int32), numbers)
        names: list[str] = []
        if kinds != {int}:
            ids = list(map(checked_id, ids))
            names = [id for id in ids if isinstance(id, str)]
            name_ids[[isinstance(id, str) for id in ids]] = np.arange(len(names))
            ids = [_NONE if isinstance(id, str) else id for id in ids]
        try:
            return cls(Strings.of(names), name_ids, np.array(ids, np.int64))
        except OverflowError:
            raise TextbitsError("An id needs more than 64 bits. Give ids as strings.") from None

    @classmethod
    def of_origins(cls, origins: Sequence[Origin], first_row: int) -> "Ids":
        """A corpus's own ids. Documents in memory are numbered from `first_row`."""
        if any(origin.given_ids is not None or origin.rows is None for origin in origins):
            return cls.of([id for origin in origins for id in origin.ids])
        paths: dict[str, int] = {}
        name_ids, numbers = [np.zeros(0, np.int32)], [np.zeros(0, np.int64)]
        for origin in origins:
            rows = origin.rows
            own = np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows
            name_id = _NONE if origin.path is None else paths.setdefault(origin.path, len(paths))
            numbers.append(np.asarray(own, np.int64) + (first_row if name_id == _NONE else 0))
            name_ids.append(np.full(len(numbers[-1]), name_id, np.int32))
        return cls(Strings.of(list(paths)), np.concatenate(name_ids), np.concatenate(numbers))

    @classmethod
    def join(cls, parts: Sequence["Ids"]) -> "Ids":
        """The ids of all the parts, in order."""
        if len(parts) < 2:
            return parts[0] if parts else cls.of([])
        name_ids, names = [], 0
        for part in parts:
            name_ids.append(np.where(part.name_ids == _NONE, _NONE, part.name_ids + names))
            names += len(part.names)
        numbers = np.concatenate([part.numbers for part in parts])
        return cls(Strings.concatenate([p.names for p in parts]), np.concatenate(name_ids), numbers)

    @classmethod
    def from_saved(cls, saved: Saved) -> "Ids":
        """Read and check what `to_arrays` wrote."""
        names = Strings.from_saved(saved, "ids.names")
        name_ids = saved.array("ids.places", np.int32)
        saved.require(((name_ids >= _NONE) & (name_ids < len(names))).all(), "ids")
        return cls(names, name_ids, saved.array("ids.numbers", np.int64, len(name_ids)))

    def to_arrays(self) -> dict[str, Array]:
        """The arrays to save."""
        columns: dict[str, Array] = {"ids.places": self.name_ids, "ids.numbers": self.numbers}
        return self.names.to_arrays("ids.names") | columns

    def __len__(self) -> int:
        return len(self.numbers)

    def keep(self, documents: I64) -> "Ids":
        """The ids of these documents, and no trace of the others."""
        name_ids = self.name_ids[documents]
        named = name_ids != _NONE
        used, name_ids[named] = np.unique(name_ids[named], return_inverse=True)
        return Ids(take(self.names, used), name_ids, self.numbers[documents])

    def tolist(self, documents: Array | slice = slice(None)) -> list[Id]:
        """The ids of these documents."""
        numbers: list[Id] = self.numbers[documents].tolist()
        if not len(self.names):
            return numbers
        name_ids = self.name_ids[documents]
        names = take(self.names, np.maximum(name_ids, 0)).tolist()
        return [
            number if name_id == _NONE else name if number == _NONE else f"{name}:{number}"
            for name_id, name, number in zip(name_ids.tolist(), names, numbers, strict=True)
        ]

    def few(self, documents: list[int]) -> list[Id]:
        """`tolist` for a page of hits, where each call to NumPy would cost more than it saves."""
        if self.are_rows:
            return documents  # type: ignore[return-value]  # nothing changes either list
        numbers, name_ids, data, edges = self._views
        if len(edges) == 1:
            return [numbers[document] for document in documents]
        ids: list[Id] = []
        for document in documents:
            i, number = name_ids[document], numbers[document]
            name = str(data[edges[i] : edges[i + 1]], "utf-8", "surrogatepass")
            ids.append(number if i == _NONE else name if number == _NONE else f"{name}:{number}")
        return ids

    @cached_property
    def are_rows(self) -> bool:
        """Is each document's id its number?"""
        return not len(self.names) and np.array_equal(self.numbers, np.arange(len(self)))

    @cached_property
    def _views(self) -> tuple[Any, ...]:
        return self.numbers.data, self.name_ids.data, self.names.data.data, self.names.offsets.data

    def refuse_repeats(self) -> None:
        """Stop if an id is there twice. The ids are spelled out only if two hashes meet."""
        rows = self.numbers[self.name_ids != _NONE] != _NONE
        if rows.all() or not rows.any():  # or a name might be spelled like a row's id
            hashes = np.zeros(len(self.names) + 1, np.int64)  # the last is for _NONE
            for start in range(0, len(self.names), _HASHED_AT_ONCE):
                names = self.names.slice(start, start + _HASHED_AT_ONCE).tolist()
                hashes[start : start + len(names)] = list(map(hash, names))
            hashes = hashes[self.name_ids]
            hashes += self.numbers
            hashes.sort()
            if (hashes[1:] != hashes[:-1]).all():
                return
        id, times = Counter(self.tolist()).most_common(1)[0]
        if times > 1:
            raise duplicate_error(id)


def id_list(name: str, ids: Id | Iterable[Any]) -> list[Any]:
    """One id, or any iterable or column of them, as a list of Python values."""
    if isinstance(ids, str | Integral):
        return [ids]
    if not isinstance(ids, Iterable) or isinstance(ids, bytes):
        raise UsageError(f"`{name}` is {type(ids).__name__}. Give a list of ids.")
    return as_list(ids)


def ordered_ids(ids: Id | Iterable[Any] | None) -> list[Any] | None:
    """`id_list`, for ids that go with texts one by one."""
    if isinstance(ids, Set) and not isinstance(ids, MappingView) and len(ids) > 1:
        raise UsageError("A set has no order, so its ids would not match the texts. Give a list.")
    return None if ids is None else id_list("ids", ids)


def checked_id(id: object) -> Id:
    """`id`, if it is a string or a whole number."""
    if isinstance(id, str):
        return id
    if isinstance(id, Integral) and not isinstance(id, bool):
        return int(id)
    raise TextbitsError(f"{id!r} cannot be an id. Give each document a str or an int.")


def other_spelling(id: Id) -> Id:
    """A number as text, and the reverse: a CSV file gives "7" where JSON gives 7.

    >>> [other_spelling(id) for id in (7, "7", "007")]
    ['7', 7, '007']
    """
    return str(id) if isinstance(id, int) else int(id) if _is_number(id) else id


def duplicate_error(id: Id, held: Id | None = None) -> TextbitsError:
    """The error for an id that two documents would share, one perhaps in its `other_spelling`."""
    alike = "" if held in (None, id) else f": the index has {held!r}"
    return TextbitsError(f"Duplicate id {id!r}{alike}. Give each document an id of its own.")
