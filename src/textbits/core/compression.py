"""Compressed streams, in and out."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, partial
from importlib import import_module
from os import fspath
from os.path import splitext
from typing import Any

import numpy as np

from textbits.core.atomic import StrPath

SIGNATURES = {
    ".gz": (b"\x1f\x8b",),
    ".bz2": tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)),
    ".xz": (b"\xfd7zXZ\x00",),
    ".zst": (b"\x28\xb5\x2f\xfd",),
    ".zstd": (b"\x28\xb5\x2f\xfd",),
}

_PACKED_BYTES, _UNPACKED_BYTES = 1 << 20, 1 << 22  # at a time
_FIRST_BYTES = 1 << 14  # of a member, since what follows a short one is copied again
_LONGEST_WINDOW = 31  # in bits, as `zstd --long=31` writes


class DamagedError(EOFError):
    """A compressed stream is cut short or corrupt."""


@lru_cache(maxsize=16)  # each step of reading a file asks again
def extensions(path: str) -> tuple[str, str]:
    """The extension that names the format, and the one that names the compression.

    >>> extensions("a.JSONL.gz"), extensions("b.txt")
    (('.jsonl', '.gz'), ('.txt', ''))
    """
    stem, last = splitext(path.lower())  # noqa: PTH122 - far quicker than a Path
    return (splitext(stem)[1], last) if last in SIGNATURES else (last, "")  # noqa: PTH122


def wrap(stream: Any, compression: str, mode: str) -> Any:
    """Decompress `stream` (mode "rb") or compress into it ("wb"). Closing the result spares it."""
    unpacker: Callable[[], Any]
    if compression == ".gz":  # ISA-L is several times as fast as zlib
        from isal import igzip, igzip_lib

        packer: Any = partial(igzip.IGzipFile, "", mode, 2, mtime=0)
        unpacker = partial(igzip_lib.IgzipDecompressor, flag=igzip_lib.DECOMP_GZIP)
        failure: Any = igzip_lib.IsalError
    elif compression == ".bz2":
        import bz2

        packer, unpacker, failure = partial(bz2.BZ2File, mode="wb"), bz2.BZ2Decompressor, OSError
    elif compression == ".xz":
        import lzma

        packer = partial(lzma.LZMAFile, mode=mode, preset=1)
        unpacker, failure = lzma.LZMADecompressor, lzma.LZMAError
    else:
        zstd = zstd_module()
        options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _LONGEST_WINDOW}
        packer = partial(zstd.ZstdFile, mode="wb")
        unpacker, failure = partial(zstd.ZstdDecompressor, options=options), zstd.ZstdError
    return packer(stream) if mode == "wb" else stream_of(_unpacked(stream, unpacker, failure))


@lru_cache(1)
def zstd_module() -> Any:
    """Python's Zstandard module, or its backport."""
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


def packed_as(path: StrPath, stream: Any) -> AbstractContextManager[Any]:
    """A stream that writes into `stream`, compressed if the extension of `path` says so."""
    compression = extensions(fspath(path))[1]
    return wrap(stream, compression, "wb") if compression else nullcontext(stream)


def _unpacked(
    stream: Any, unpacker: Callable[[], Any], failure: type[Exception]
) -> Iterator[bytes]:
    """Every member of a stream, with only zeros allowed between and after them.

    The standard library's readers take a damaged later member for trailing data, and drop it.
    """
    packed = b""
    while packed or (packed := stream.read(_FIRST_BYTES)):
        if not (packed := packed.lstrip(b"\0")):
            continue
        member, step = unpacker(), _FIRST_BYTES
        while not member.eof:
            if member.needs_input and not (packed := packed or stream.read(step)):
                raise DamagedError("the compressed data is cut short")
            try:
                unpacked, packed = member.decompress(packed, _UNPACKED_BYTES), b""
            except failure as error:
                raise DamagedError(f"the compressed data is damaged ({error})") from error
            yield unpacked
            step = min(2 * step, _PACKED_BYTES)
        packed = member.unused_data


def stream_of(chunks: Iterator[bytes]) -> io.BufferedReader:
    """A readable stream of these bytes."""
    return io.BufferedReader(_Chunks(chunks))


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not len(self._rest):
            self._rest = memoryview(next(self._chunks, b""))
        part, self._rest = self._rest[: len(buffer)], self._rest[len(buffer) :]
        if len(part) > _FIRST_BYTES:  # NumPy copies without the GIL
            np.frombuffer(buffer, np.uint8)[: len(part)] = np.frombuffer(part, np.uint8)
        else:
            buffer[: len(part)] = part
        return len(part)


class Members:
    """A stream that compresses each write on its own, so that a reader can seek to any of them."""

    def __init__(self, stream: Any, compression: str) -> None:
        self._stream, self._compression = stream, compression

    def write(self, data: Any) -> None:
        """Add a member."""
        with wrap(self._stream, self._compression, "wb") as member:
            member.write(data)


class Borrowed:
    """A stream for PyArrow, which closes whatever it is given."""

    closed = False

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def close(self) -> None:
        """Leave the stream to its owner."""
        self.closed = True
