"""Standard input and other pipes, made readable more than once."""

import io
import os
import sys
import threading
import weakref
from contextlib import suppress
from typing import Any, NoReturn

from textbits.core.errors import TextbitsError
from textbits.core.outputs import record_input

STANDARD_INPUT = "-"

_IN_MEMORY = 1 << 23


class Spool:
    """Copies a pipe to a nameless temporary file as it is read, so the first pass still streams."""

    def __init__(self, path: str) -> None:
        import tempfile

        import xxhash

        self._path = path
        self._pipe: Any = None
        self._copy = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._copy.close)
        self._copied = self._consumed = 0
        self._ended = False
        self._digest = xxhash.xxh3_128()
        self._lock = threading.Lock()
        self.once = False  # if set, only the start is copied, for telling the format
        # Now, since the modes of outputs may be settled before a byte is read.
        with suppress(OSError, ValueError, AttributeError):  # a stream in memory has no descriptor
            if path == STANDARD_INPUT:
                record_input(os.fstat(number := sys.stdin.fileno()), f"/dev/fd/{number}")
            else:
                record_input(os.stat(path), path)  # noqa: PTH116

    def open(self) -> io.BufferedReader:
        """A new stream, at the first byte."""
        return io.BufferedReader(_Cursor(self))

    def size(self) -> int:
        """Read to the end, and count the bytes."""
        self.once = self.once and self._copied < self._consumed  # whoever asks will seek back
        while self.read(self._consumed, _IN_MEMORY):
            pass
        return self._consumed

    def digest(self) -> str:
        """Read to the end, and give the hash of the content."""
        self.size()
        return self._digest.hexdigest()

    def read(self, start: int, size: int) -> bytes:
        """Up to `size` bytes from `start` on; none at the end."""
        with self._lock:
            if start < self._copied:
                self._copy.seek(start)
                return self._copy.read(size)
            if start < self._consumed:
                raise TextbitsError("A pipe cannot be read twice here. Save it to a file first.")
            data = b"" if self._ended else self._next(size)
            self._consumed += len(data)
            self._digest.update(data)
            if not self.once or start < _IN_MEMORY // 2:
                self._keep(data)
            return data

    def _next(self, size: int) -> bytes:
        if self._pipe is None:
            self._pipe = self._opened()
        data: bytes = self._pipe.read1(size)
        self._ended = not data
        return data

    def _opened(self) -> Any:
        if self._path != STANDARD_INPUT:
            pipe = io.BufferedReader(io.FileIO(self._path))
            weakref.finalize(self, pipe.close)
            return pipe
        if not hasattr(sys.stdin, "buffer"):
            raise TextbitsError("There is no standard input. Name a file instead.")
        return sys.stdin.buffer

    def _keep(self, data: bytes) -> None:
        try:
            self._copy.seek(self._copied)
            self._copy.write(data)
            self._copy.flush()
        except OSError as error:
            raise TextbitsError(
                f"Cannot keep a copy of the piped input: {error.strerror}. "
                "Set TMPDIR to a folder with free space, or name a file."
            ) from error
        self._copied += len(data)

    def __reduce__(self) -> NoReturn:
        raise TextbitsError("A pipe cannot be sent to another process. Save it to a file first.")


class _Cursor(io.RawIOBase):
    """One reader's place in a spool."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._place = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            self._place = self._spool.size() + offset
        else:
            self._place = offset + (self._place if whence == os.SEEK_CUR else 0)
        return self._place

    def readinto(self, buffer: Any) -> int:
        data = self._spool.read(self._place, len(buffer))
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)
