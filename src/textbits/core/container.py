"""The one file format for everything that is saved.

    bytes 0-7    the magic number
          8-15   the format version          (numbers are little-endian uint64)
          16-23  the size of the file
          24-31  XXH3-64 of all that follows
          32-39  the size of the JSON
    then JSON    {"kind", "settings", "arrays": {name: [dtype, shape, offset]}}
    then arrays  each on a 64-byte boundary; offsets count from the first

Kernels check no bounds, so a class's `from_saved` checks every index that it will hand them.
"""

import json
import math
import mmap
import os
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Protocol, Self, TypeVar

import numpy as np
import xxhash
from numpy.typing import DTypeLike

from textbits.core.arrays import I64, U8, Array, aligned_zeros
from textbits.core.atomic import StrPath
from textbits.core.errors import InstallationError, TextbitsError
from textbits.core.outputs import MAGIC, record_input, write_output
from textbits.core.redaction import public_url

FORMAT_VERSION = 2  # the newest that can be read

_HEADER = struct.Struct("<8sQQQ")
_ALIGNMENT = 64
_MALFORMED = (ValueError, KeyError, TypeError, IndexError, AttributeError, OverflowError)


class Restorable(Protocol):
    """A class whose instances are saved."""

    @classmethod
    def from_saved(cls, saved: "Saved") -> Self:
        """Check the contents of a file and build the object."""


Kind = TypeVar("Kind", bound=Restorable)


@dataclass(frozen=True)
class Saved:
    """The contents of a file whose checksum holds. Arrays are read-only."""

    path: str
    kind: str
    settings: dict[str, Any]
    arrays: dict[str, Array]

    def restore(self, cls: type[Kind]) -> Kind:
        """Build the object, and name the file in whatever is wrong with its contents."""
        try:
            return cls.from_saved(self)
        except InstallationError:
            raise
        except _MALFORMED as error:
            raise _damaged(self.path, str(error).rstrip(".")) from error

    def require(self, condition: object, what: str) -> None:
        """Refuse the file unless `condition` holds of `what`."""
        if not condition:
            raise ValueError(f"invalid {what}")

    def array(
        self, name: str, dtype: DTypeLike, *shape: int | None, below: int | None = None
    ) -> Array:
        """An array of this type and shape (None: any length), with values in range(below)."""
        array, shape = self.arrays[name], shape or (None,)
        self.require(array.dtype == dtype and array.ndim == len(shape), name)
        self.require(all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)), name)
        if below is not None and array.size:
            self.require(
                array.max() < below and (array.dtype.kind == "u" or array.min() >= 0), name
            )
        return array

    def offsets(self, name: str, end: int, runs: int | None = None) -> I64:
        """Offsets that rise from 0 to `end`, and so cut an array into `runs` runs."""
        offsets = self.array(name, np.int64, None if runs is None else runs + 1)
        self.require(len(offsets) and offsets[0] == 0 and offsets[-1] == end, name)
        self.require((offsets[1:] >= offsets[:-1]).all(), name)
        return offsets


def save(
    path: StrPath,
    kind: str,
    settings: Mapping[str, Any],
    arrays: Mapping[str, Array],
    *,
    overwrite: bool = False,
    empty: bool = False,
    version: int = 1,
) -> None:
    """Write JSON settings and numeric arrays atomically. `kind` is the class's public name.

    `version` is the oldest format whose readers understand all of the file. For `empty`, see
    `write_output`.
    """
    blocks: list[bytes | memoryview] = []
    layout, size = {}, 0
    for name, array in arrays.items():
        layout[name] = (array.dtype.str, array.shape, size)
        padding = bytes(-array.nbytes % _ALIGNMENT)
        blocks += [np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, padding]
        size += array.nbytes + len(padding)
    index = json.dumps({"kind": kind, "settings": settings, "arrays": layout}).encode()
    index += b" " * (-(_HEADER.size + 8 + len(index)) % _ALIGNMENT)
    blocks[:0] = [struct.pack("<Q", len(index)), index]
    checksum = xxhash.xxh3_64()
    for block in blocks:
        checksum.update(block)
    size += _HEADER.size + 8 + len(index)
    with write_output(path, kind, overwrite=overwrite, empty=empty) as stream:
        stream.write(_HEADER.pack(MAGIC, version, size, checksum.intdigest()))
        stream.writelines(blocks)


def open_saved(path: StrPath, *kinds: str, mmap: bool = False) -> Saved:
    """Read a file that holds one of `kinds`, and verify its checksum.

    With `mmap` it is mapped instead, so processes share one copy, and it must not be written over.
    """
    with _opened(path) as stream:
        record_input(os.fstat(stream.fileno()), stream.name)
        size, checksum = _read_header(stream, path)
        content = _map(stream) if mmap else _read(stream, size)
    if xxhash.xxh3_64_intdigest(content[_HEADER.size :].data) != checksum:
        raise _damaged(path, "its checksum does not match")
    return _parse(content, path, kinds)


def open_packaged(path: Path, kind: str) -> Saved:
    """Map one of the package's own files. Like its code, it is trusted, so this is quick."""
    with _opened(path) as stream:
        _read_header(stream, path)
        return _parse(_map(stream), path, [kind])


def _parse(content: U8, path: StrPath, kinds: Sequence[str]) -> Saved:
    try:
        (length,) = struct.unpack_from("<Q", content.data, _HEADER.size)
        start = _HEADER.size + 8 + length
        index = json.loads(content[_HEADER.size + 8 : start].tobytes())
        arrays = {name: _array(content, start, *entry) for name, entry in index["arrays"].items()}
        saved = Saved(str(path), index["kind"], dict(index["settings"]), arrays)
    except (*_MALFORMED, struct.error, RecursionError, SyntaxError) as error:
        raise _damaged(path, "its table of contents is unreadable") from error
    if saved.kind not in kinds:
        raise TextbitsError(
            f"{path} holds a saved {saved.kind}. Give a saved {' or '.join(kinds)} instead."
        )
    return saved


def is_saved(path: StrPath) -> bool:
    """Does the file start as those that `save` writes? A pipe is not read from."""
    with suppress(OSError):
        if (file := Path(path).expanduser()).is_file():
            with file.open("rb") as stream:
                return stream.read(len(MAGIC)) == MAGIC
    return False


@contextmanager
def _opened(path: StrPath) -> Iterator[BinaryIO]:
    try:
        with Path(path).expanduser().open("rb") as stream:
            yield stream
    except OSError as error:
        # The error is not chained, since it would repeat the path, which may be a URL with secrets.
        shown = public_url(os.fspath(path))
        raise TextbitsError(f"Cannot open {shown}: {error.strerror}. Check the path.") from None


def _read_header(stream: BinaryIO, path: StrPath) -> tuple[int, int]:
    """The file's size and checksum."""
    header = stream.read(_HEADER.size)
    if not header:
        raise _damaged(path, "it is empty")
    if not MAGIC.startswith(header[: len(MAGIC)]):
        raise TextbitsError(f"{path} is not a textbits file. Give a file that textbits saved.")
    if len(header) < _HEADER.size:
        raise _damaged(path, "it is cut short")
    _, version, size, checksum = _HEADER.unpack(header)
    if version > FORMAT_VERSION:
        raise TextbitsError(
            f"{path} has format version {version}, newer than this textbits reads "
            f"({FORMAT_VERSION}). Upgrade textbits."
        )
    if not stream.seekable():
        raise TextbitsError(f"{path} is a pipe. Save it to a file first.")
    if (stored := stream.seek(0, os.SEEK_END)) < size:
        raise _damaged(path, f"it is cut short, at {stored:,} of {size:,} bytes")
    if version < 1 or stored > size:
        raise _damaged(path, "its checksum does not match")
    return size, checksum


def _map(stream: BinaryIO) -> U8:
    return np.frombuffer(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)


def _read(stream: Any, size: int) -> U8:
    """The whole file, aligned in memory as it would be if mapped."""
    content = aligned_zeros(size, np.uint8)
    stream.seek(0)
    stream.readinto(content)
    content.flags.writeable = False
    return content


def _array(content: U8, start: int, dtype: str, shape: list[int], offset: int) -> Array:
    element = np.dtype(dtype)
    if element.kind not in "biuf" or (start + offset) % _ALIGNMENT or min(offset, *shape) < 0:
        raise ValueError("invalid array")
    return np.frombuffer(content, element, math.prod(shape), start + offset).reshape(shape)


def _damaged(path: StrPath, reason: str) -> TextbitsError:
    return TextbitsError(f"{path} is damaged: {reason}. Restore it from a copy, or make it again.")
