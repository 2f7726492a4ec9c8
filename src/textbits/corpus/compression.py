"""Compressed streams, in and out."""

import io
from pathlib import PurePath
from typing import Any

SIGNATURES = {
    ".gz": (b"\x1f\x8b",),
    ".bz2": tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)),
    ".xz": (b"\xfd7zXZ\x00",),
    ".zst": (b"\x28\xb5\x2f\xfd",),
}


def extensions(path: str) -> tuple[str, str]:
    """The extension that names the format, and the one that names the compression.

    >>> extensions("a.JSONL.gz"), extensions("b.txt")
    (('.jsonl', '.gz'), ('.txt', ''))
    """
    name = PurePath(path.lower())
    return (
        (PurePath(name.stem).suffix, name.suffix)
        if name.suffix in SIGNATURES
        else (name.suffix, "")
    )


def wrap(stream: Any, compression: str, mode: str) -> Any:
    """Decompress `stream` (mode "rb") or compress into it ("wb"). Closing the result spares it."""
    writing = mode == "wb"
    if compression == ".gz":
        import gzip

        return gzip.GzipFile("", mode, 3, stream, mtime=0)
    if compression == ".bz2":
        import bz2

        return bz2.BZ2File(stream, "wb" if writing else "rb")
    if compression == ".xz":
        import lzma

        return lzma.LZMAFile(stream, mode, preset=1 if writing else None)
    import pyarrow

    if writing:
        return pyarrow.CompressedOutputStream(Borrowed(stream), "zstd")
    return io.BufferedReader(pyarrow.CompressedInputStream(Borrowed(stream), "zstd"))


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
