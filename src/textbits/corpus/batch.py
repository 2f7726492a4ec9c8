"""A batch: one or a few megabytes of documents, the unit of work."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from textbits.core.arrays import I64, U8, Bools, Out, steps
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.strings import Strings

BATCH_BYTES = 1 << 20  # with its tokens, a batch stays in the processor's cache
BATCH_DOCUMENTS = 1 << 15
SHARD_BYTES = 1 << 26
_ZERO = ord("0")

IdColumn = I64 | Strings | list[Any]


@dataclass(slots=True)  # neither is frozen, which would triple the cost of making one
class Origin:
    """Where consecutive documents came from.

    `rows` count from 1 in a file and from 0 in memory, where `path` is None. A file that is one
    document has no rows. In a table or JSON file, the texts come from `text_field`, and any
    `given_ids` from `id_field`.
    """

    path: str | None
    rows: Sequence[int] | None = None
    given_ids: IdColumn | None = None
    text_field: str | None = None
    id_field: str | None = None

    @property
    def ids(self) -> Sequence[Any]:
        """The given ids, else `path:row`, or whichever of the two there is."""
        if self.rows is None:
            return [self.path]
        if self.given_ids is None:
            return self.rows if self.path is None else [f"{self.path}:{row}" for row in self.rows]
        given = self.given_ids if isinstance(self.given_ids, list) else self.given_ids.tolist()
        return [
            self._id_of(row) if name in (None, "") else name if type(name) is int else str(name)
            for name, row in zip(given, self.rows, strict=True)
        ]

    def _id_of(self, row: int) -> int | str:
        return row if self.path is None else f"{self.path}:{row}"

    def id_at(self, place: int) -> Any:
        """`ids[place]`, without making the others."""
        if self.rows is None:
            return self.path
        given = self.given_ids
        if given is not None:
            given = [given[place]] if isinstance(given, Strings) else given[place : place + 1]
        return Origin(self.path, self.rows[place : place + 1], given).ids[0]

    @property
    def id_column(self) -> IdColumn:
        """`ids`, as an array or as `Strings` wherever that takes no Python object per document."""
        given = self.given_ids
        if given is None and self.rows is not None:
            return row_array(self.rows) if self.path is None else path_ids(self.path, self.rows)
        if isinstance(given, np.ndarray) or (isinstance(given, Strings) and given.lengths.all()):
            return given
        return list(self.ids)


@dataclass(slots=True)
class Batch:
    """Documents, where they came from, and the other fields that were asked for.

    `records`, if asked for, are the documents as their file holds them: see `corpus.writing`.
    """

    texts: Strings
    origins: Sequence[Origin]
    fields: dict[str, list[Any]] = field(default_factory=dict)
    records: Any = None

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def ids(self) -> list[Any]:
        """Each document's id."""
        return list(chain.from_iterable(origin.ids for origin in self.origins))

    @property
    def id_column(self) -> IdColumn:
        """`ids` for code that releases the GIL. It is a list only if the ids are of mixed kinds."""
        columns: list[Any] = [origin.id_column for origin in self.origins]
        kinds = set(map(type, columns))
        if kinds == {Strings}:
            return Strings.concatenate(columns)
        if kinds == {np.ndarray}:
            return np.concatenate(columns)
        ids = columns[0] if kinds == {list} and len(columns) == 1 else self.ids
        kinds = set(map(type, ids))
        if kinds == {int} and max(map(abs, ids)).bit_length() < 64:
            return np.array(ids, np.int64)
        return Strings.of(ids) if kinds <= {str} else ids

    @property
    def continued(self) -> int:
        """How many of the texts are later pieces of a document, which have no origin."""
        return len(self) - sum(1 if o.rows is None else len(o.rows) for o in self.origins)


Write = Callable[[Batch, Bools], None]  # copies the records where the mask holds


def cuts(offsets: I64) -> Iterator[tuple[int, int]]:
    """Ranges of documents that each make one batch, given where each document starts."""
    return steps(offsets, BATCH_BYTES, BATCH_DOCUMENTS)


def in_batches(texts: Strings) -> Iterator[Strings]:
    """The strings, a batch's worth at a time."""
    return (texts.slice(start, stop) for start, stop in cuts(texts.offsets))


def coalesce(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Join small batches, so that a folder of short files costs no more than one long file."""
    held: list[Batch] = []
    size = 0
    for batch in batches:
        if held and len(batch.texts.data) > BATCH_BYTES // 2:
            yield joined(held)
            held, size = [], 0
        held.append(batch)
        size += len(batch.texts.data) + len(batch) * (BATCH_BYTES // BATCH_DOCUMENTS)
        if size > BATCH_BYTES // 2:
            yield joined(held)
            held, size = [], 0
    if held:
        yield joined(held)


def joined(batches: list[Batch]) -> Batch:
    """Several batches as one, without their records."""
    if len(batches) == 1:
        return batches[0]
    return Batch(
        Strings.concatenate([batch.texts for batch in batches]),
        [origin for batch in batches for origin in batch.origins],
        {name: [v for batch in batches for v in batch.fields[name]] for name in batches[0].fields},
    )


# Rows and ids with no Python object per document.


def given_ids(column: Any) -> I64 | Strings | list[Any]:
    """An Arrow array, as `Origin` holds it."""
    kind = str(column.type)
    if kind in ("string", "large_string", "string_view"):
        return Strings.from_arrow(column)
    if kind in ("int32", "int64") and not column.null_count:
        numbers = np.frombuffer(column.buffers()[1], kind, column.offset + len(column))
        return numbers[column.offset :].astype(np.int64)
    return list(column.to_pylist())


def row_sequence(rows: I64) -> Sequence[int]:
    """Ascending row numbers, as `Origin` holds them."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return range(int(rows[0]), int(rows[-1]) + 1)
    return array("q", rows.tobytes())


def row_array(rows: Sequence[int]) -> I64:
    """Row numbers as an array."""
    if isinstance(rows, range):
        return np.arange(rows.start, rows.stop, dtype=np.int64)
    return np.asarray(rows, np.int64)


def path_ids(path: str, rows: Sequence[int]) -> Strings:
    """`path:row` for each of the rows, which ascend.

    >>> path_ids("a.csv", range(9, 11)).tolist()
    ['a.csv:9', 'a.csv:10']
    """
    prefix = Strings.of([f"{path}:"]).data
    longest = len(prefix) + len(str(rows[-1] if rows else 0))
    data, offsets = np.empty(len(rows) * longest, np.uint8), np.zeros(len(rows) + 1, np.int64)
    _spell(prefix, row_array(rows), data, offsets)
    return Strings(data[: offsets[-1]], offsets)


@kernel
def _spell(prefix: U8, rows: I64, data: Out[U8], offsets: Out[I64]) -> None:
    digits, bound = 1, 10
    for i in range(len(rows)):
        row, start = rows[i], offsets[i]
        while row >= bound:
            digits, bound = digits + 1, bound * 10
        for j in range(len(prefix)):
            data[at(start + j)] = prefix[j]
        end = start + len(prefix) + digits
        for j in range(1, digits + 1):
            data[at(end - j)] = _ZERO + row % 10
            row //= 10
        offsets[i + 1] = end
