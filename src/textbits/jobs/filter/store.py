"""Scores, kept in the output folder for a second pass and for later runs under other limits.

A task writes one file: a row of fixed width for each document; where duplicates are sought, a line
of JSON with each one's id; an index of its shards as JSON; and the size of that. The file's name
starts with the hash of what was measured.
"""

import json
import secrets
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import compress
from typing import IO, Any, NamedTuple

import numpy as np
import xxhash

from textbits.core.arrays import F64, I64, U8, Array, Bools
from textbits.core.errors import TextbitsError
from textbits.core.table import Coded
from textbits.corpus.paths import FILTER_STATE
from textbits.jobs.filter.folder import Draft, Folder

_STORE = f"{FILTER_STATE}/scores"
_IDS_IN_MEMORY = 1 << 24  # bytes


class Stored(NamedTuple):
    """Where the rows of one shard are, their hash, and where its `ids` start."""

    file: str
    dtype: np.dtype[Any]
    offset: int
    rows: int
    digest: int
    ids: int


class Duplicates(NamedTuple):
    """Each of the `rows`, which ascend, repeats the row in `originals` with some `similarity`.

    If there are `files`, the originals are ids instead, of documents in those files.
    """

    rows: I64
    originals: Array
    similarity: F64
    files: Array | None = None

    def between(self, start: int, stop: int, to: int = 0) -> "Duplicates":
        """Those in a range of rows, which is renumbered to begin at `to`."""
        own = slice(*self.rows.searchsorted((start, stop)))
        files = None if self.files is None else self.files[own]
        return Duplicates(
            self.rows[own] + (to - start), self.originals[own], self.similarity[own], files
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Duplicates"]) -> "Duplicates":
        """Those of all the parts, which have files."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def mask(self, documents: int) -> Bools:
        """Which of so many documents are duplicates."""
        mask = np.zeros(documents, bool)
        mask[self.rows] = True
        return mask

    def shown(self, documents: int, numbered: bool = True) -> dict[str, Array | Coded]:
        """Their columns. A document with no original has -1 for a number, and "" for a name."""
        places, similarity = np.full(documents, -1), np.zeros(documents)
        similarity[self.rows] = self.similarity
        if self.files is None:
            places[self.rows] = self.originals
            return {"duplicate_of": places, "similarity": similarity}
        places[self.rows] = np.arange(len(self.rows))
        return {
            "original_id": Coded(places, [*self.originals, -1 if numbered else ""]),
            "original_file": Coded(places, [*self.files, ""]),
            "similarity": similarity,
        }


class Known(NamedTuple):
    """A shard's stored scores, and its duplicates if those are sought."""

    stored: Stored
    duplicates: Duplicates | None = None


def rows_of(scores: dict[str, Array]) -> Array:
    """Columns as one array of records."""
    dtype = [(name, column.dtype.str, column.shape[1:]) for name, column in scores.items()]
    rows = np.empty(len(scores["length"]), dtype)
    for name, column in scores.items():
        rows[name] = column
    return rows


def joined(parts: Sequence[Array]) -> Array:
    """The rows of several arrays. As bytes, they are joined with no look at each one's fields."""
    return (
        parts[0]
        if len(parts) == 1
        else np.frombuffer(b"".join(map(np.ndarray.tobytes, parts)), parts[0].dtype)
    )


def scores_of(rows: Array) -> dict[str, Array]:
    """The inverse of `rows_of`."""
    return {name: np.ascontiguousarray(rows[name]) for name in rows.dtype.names or ()}


class Writer:
    """Takes the rows of each shard in turn, under its key."""

    def __init__(self, draft: Draft, ids: IO[bytes]) -> None:
        self.dtype: np.dtype[Any] | None = None
        self.index: dict[str, list[int]] = {}
        self._draft, self._ids, self._digest = draft, ids, xxhash.xxh3_64()

    def add(self, key: str, rows: Array | None = None, ids: U8 | None = None) -> None:
        """More rows of the latest shard, or the first of the next."""
        if key not in self.index:
            self._digest.reset()
            self.index[key] = [self._draft.tell(), 0, self._digest.intdigest(), self._ids.tell()]
        if ids is not None:
            self._ids.write(ids.data)
        if rows is not None:
            if self.dtype is not None and self.dtype is not rows.dtype and self.dtype != rows.dtype:
                raise TextbitsError("A rule gave bools for some texts and numbers for others.")
            self.dtype, data = rows.dtype, rows.view(np.uint8).data
            self._draft.write(data)
            self._digest.update(data)
            self.index[key][1:3] = self.index[key][1] + len(rows), self._digest.intdigest()


@contextmanager
def writer(folder: Folder, measuring: str) -> Iterator[Writer]:
    """A new file, which appears once it is whole."""
    with folder.draft() as draft, tempfile.SpooledTemporaryFile(_IDS_IN_MEMORY) as ids:
        yield (own := Writer(draft, ids))
        for place in own.index.values():
            place[-1] += draft.tell()
        ids.seek(0)
        shutil.copyfileobj(ids, draft)
        index = json.dumps([own.dtype.descr if own.dtype else [], own.index]).encode()
        draft.write(index + len(index).to_bytes(8, "little"))
    folder.sync([draft.name])
    folder.publish({draft.name: f"{_STORE}/{measuring}-{secrets.token_hex(8)}"})


def contents(folder: Folder, measuring: str) -> dict[str, Stored]:
    """All that is stored under this hash, by the shard's key."""
    files = sorted(folder.listing(_STORE).items())
    own = (
        (name, status.size) for name, status in files if name.startswith(f"{_STORE}/{measuring}")
    )
    return {key: stored for name, size in own for key, stored in _index(folder, name, size).items()}


def clear(folder: Folder, measuring: str, current: Collection[str], gone: Collection[str]) -> None:
    """Delete the files that are of no more use. The scores of inputs that are gone stay."""
    for name, status in folder.listing(_STORE).items():
        keys = _index(folder, name, status.size).keys()
        is_current = name.startswith(f"{_STORE}/{measuring}") and not keys.isdisjoint(current)
        if not is_current and keys.isdisjoint(gone):
            folder.remove(name)


class Reader(ExitStack):
    """Reads shards' rows, some at a time, and checks each shard as it ends."""

    def __init__(self, folder: Folder) -> None:
        super().__init__()
        self._folder, self._digest = folder, xxhash.xxh3_64()
        self._file, self._stream = "", None

    def read(self, stored: Stored, start: int, stop: int) -> Array:
        """A shard's rows must be read in order."""
        stream = self._opened(stored)
        if start == 0:
            self._digest.reset()
        stream.seek(stored.offset + start * stored.dtype.itemsize)
        self._digest.update(data := stream.read((stop - start) * stored.dtype.itemsize))
        if stop == stored.rows and self._digest.intdigest() != stored.digest:
            raise self._damaged(stored)
        return np.frombuffer(data, stored.dtype)

    def ids(self, stored: Stored, rows: I64) -> list[Any]:
        """The ids of some of a shard's rows, which ascend."""
        chosen, stream = np.zeros(rows[-1] + 1, bool), self._opened(stored)
        chosen[rows] = True
        stream.seek(stored.ids)
        try:
            return [json.loads(line)["id"] for line in compress(stream, chosen.tobytes())]
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged(stored) from error

    def _opened(self, stored: Stored) -> Any:
        if stored.file != self._file:
            self.close()
            self._file = stored.file
            self._stream = self.enter_context(self._folder.open(stored.file))
        return self._stream

    def _damaged(self, stored: Stored) -> TextbitsError:
        self._folder.remove(stored.file)
        return TextbitsError(
            f"The scores stored in {self._folder.root} were damaged. Run again to redo them."
        )


def _index(folder: Folder, name: str, size: int) -> dict[str, Stored]:
    with suppress(ValueError, TypeError, FileNotFoundError), folder.open(name) as stream:
        stream.seek(max(size - 8, 0))
        length = min(int.from_bytes(stream.read(8), "little"), size)
        stream.seek(max(size - 8 - length, 0))
        fields, index = json.loads(stream.read(length))
        dtype = np.dtype([(name, kind, *map(tuple, shape)) for name, kind, *shape in fields])
        return {key: Stored(name, dtype, *place) for key, place in index.items()}
    return {}
