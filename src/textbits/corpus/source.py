"""One input file: its name, and its content as text."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textbits.core.errors import TextbitsError

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
STANDARD_INPUT = "-"


@dataclass(frozen=True)
class Source:
    """A file, or standard input, and how to read it."""

    path: str
    text_field: str | None = None
    id_field: str | None = None
    per: str | None = None
    encoding: str = "utf-8"

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The decompressed bytes."""
        try:
            if self.path == STANDARD_INPUT:
                yield sys.stdin.buffer
                return
            with _decompressed(self.path) as stream:
                yield stream
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise TextbitsError(f"Cannot read {self.path}: {reason}.") from error

    @contextmanager
    def open_text(self) -> Iterator[io.TextIOWrapper]:
        """The decoded text, with every line end as a newline."""
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with self.open() as stream:
            text = io.TextIOWrapper(stream, encoding)
            try:
                yield text
            except UnicodeError as error:
                raise TextbitsError(
                    f"{self.path} is not valid {self.encoding}. Name its encoding with --encoding."
                ) from error
            finally:
                text.detach()


def extension(path: str) -> str:
    """The extension that names the format: `.jsonl` for `a.JSONL.gz`."""
    name = Path(path.lower())
    return (name.with_suffix("") if name.suffix in COMPRESSIONS else name).suffix


def _decompressed(path: str) -> Any:
    suffix = Path(path).suffix.lower()
    if suffix == ".zst":
        import pyarrow

        return io.BufferedReader(pyarrow.input_stream(path, compression="zstd"))
    openers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
    return openers.get(suffix, open)(path, "rb")
