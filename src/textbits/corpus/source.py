"""One input file, or a part of one, and how to read it."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textbits.core.compression import SIGNATURES, extensions, wrap
from textbits.core.errors import TextbitsError
from textbits.core.outputs import Readers, narrow, record_input
from textbits.corpus.spool import STANDARD_INPUT, Spool
from textbits.corpus.urls import Url, file_part, is_url

if TYPE_CHECKING:
    from textbits.corpus.selection import Selection

_PARTITIONS = re.compile(r"(?<![^/])([^/=:]+=[^/]*/)+$")


class UndecodableError(TextbitsError):
    """A file has bytes that are not in its stated encoding."""


@dataclass(frozen=True, slots=True)
class Span:
    """Part `number` of a file, counted from 0: a range of bytes, or of Parquet's row groups.

    `line` and `row` are the numbers that its first line and record have in the whole file.
    """

    number: int
    start: int
    stop: int
    line: int = 1
    row: int = 1


@dataclass(frozen=True, slots=True)
class Source:
    """A file, URL or pipe. The options are those of `read`.

    `name` is the file's path, with forward slashes, below the folder `root` in which it was found.
    A relative `path` starts from `home`, so that it means the same in another process. An
    `incidental` file was found among files of other formats, and is skipped if it has no text.
    `path` may be shown and stored: a URL's secrets are only in `url`.
    """

    path: str
    text_field: str | None = None
    id_field: str | None = None
    per: str | None = None
    encoding: str = "utf-8"
    format: str | None = None
    header: bool | None = None
    sheet: str | None = None
    skip_bad: bool = False
    quoting: bool | None = None
    main_text: bool | None = None
    name: str = ""
    home: str = ""
    incidental: bool = False
    span: Span | None = None
    spool: Spool | None = None
    root: str = ""
    url: Url | None = None
    more_texts: tuple[str, ...] = ()  # fields that follow `text_field` in the text
    text_names: tuple[str, ...] = ()  # tried in order, if `text_field` is not given
    id_names: tuple[str, ...] = ()  # likewise, before the usual ones
    selection: "Selection | None" = None
    clues: bool = False  # whether a message's text is followed by them: see `corpus.clues`
    preceding: int = field(default=0, compare=False, repr=False)  # bytes, in the same pass
    content: bytes | None = field(default=None, compare=False, repr=False)  # see `loaded`

    def __post_init__(self) -> None:
        if self.url is None and is_url(self.path):
            object.__setattr__(self, "url", Url(self.path))
            object.__setattr__(self, "path", str(self.url))

    def __str__(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else self.path

    @property
    def is_cut_finely(self) -> bool:
        """Does `per` ask for sentences or a number of words, into which any format can be cut?"""
        return self.per == "sentence" or str(self.per).isdecimal()

    @property
    def name_in_table(self) -> str:
        """`name`; for Parquet and Arrow, with any folders such as `year=2024/` just above it.

        Those hold fields of the records, also when a shell has expanded `table/*`.
        """
        if "=" not in self.path or extension(self.name) not in (".parquet", ".arrow"):
            return self.name
        above = file_part(self.path).replace(os.path.sep, "/").removesuffix(self.name)
        return found[0] + self.name if (found := _PARTITIONS.search(above)) else self.name

    @property
    def location(self) -> str:
        """The full path, or the URL without its secrets."""
        if self.path == STANDARD_INPUT or self.url:
            return self.path
        return os.path.join(self.home, self.path)  # noqa: PTH118 - far quicker than a Path

    @property
    def compression(self) -> str:
        """`.gz`, `.bz2`, `.xz`, `.zst` or nothing. A pipe has no name, so its first bytes tell."""
        if self.spool is None:
            return extensions(file_part(self.path))[1]
        start = self.spool.open().read(10)
        return next((name for name, marks in SIGNATURES.items() if start.startswith(marks)), "")

    def whole(self) -> "Source":
        """The file that this is a part of."""
        return replace(self, span=None)

    def loaded(self) -> "Source":
        """The same file, read now and never opened again. That suits a small one."""
        with self._failures(), self._open_stored() as stream:
            return replace(self, content=stream.read())

    def size(self) -> int:
        """The bytes that the whole file takes as stored; 0 if a server does not say."""
        return self.stamp()[0] if self.content is None else len(self.content)

    def stamp(self) -> tuple[int, str | None]:
        """The file's size, and a mark that changes when its content does; None if it has none."""
        with self._failures():
            if self.spool is not None:
                return self.spool.size(), None
            if self.url:
                _record_url(self.url)
                return self.url.stamp()
            status = os.stat(self.location)  # noqa: PTH116 - far quicker than a Path
            record_input(status, self.location)  # on a cluster, the caller never opens the file
            # A copy can keep the time of modification, but not that of the last change.
            return status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}"

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The decompressed bytes of the whole file."""
        with self._failures(), ExitStack() as stack:
            stream = stack.enter_context(self._open_stored())
            if compression := self.compression:
                stream = stack.enter_context(wrap(stream, compression, "rb"))
            yield stream

    def first_bytes(self, size: int) -> bytes:
        """The start of the file, at the least cost. Any failure is left for the reading to meet."""
        with suppress(OSError, TextbitsError):
            if self.spool or self.url or self.compression:
                with self.open() as stream:
                    return bytes(stream.read(size))
            if self.content is not None:
                return self.content[:size]
            with open(self.location, "rb", buffering=0) as file:  # noqa: PTH123
                return file.read(size)
        return b""

    def undecodable(self, line: int | None = None) -> TextbitsError:
        """The error for bytes that are not in the stated encoding."""
        place = f"{self}, line {line}," if line else str(self)
        return UndecodableError(
            f"{place} is not valid {self.encoding.upper()}. If it is text, "
            "name its encoding with `encoding`, such as cp1252 or utf-16."
        )

    def _open_stored(self) -> Any:
        if self.content is not None:
            return io.BytesIO(self.content)
        if self.spool is not None:
            return self.spool.open()
        if self.url:
            _record_url(self.url)
            return self.url.open()
        stream = open(self.location, "rb")  # noqa: PTH123, SIM115
        record_input(os.fstat(stream.fileno()), self.location)
        return stream

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError) as error:
            if isinstance(error, FileNotFoundError):
                # The cause would show a mistyped URL whole.
                raise TextbitsError(f"{self} does not exist. Check the path.") from None
            reason = getattr(error, "strerror", None)
            remedy = "Check the path and its permissions" if reason else "Check that it is whole"
            reason = reason or str(error).rstrip(".")
            raise TextbitsError(f"Cannot read {self}: {reason}. {remedy}.") from error


def extension(path: str) -> str:
    """The extension that names the format: `.jsonl` for `a.JSONL.gz`."""
    return extensions(file_part(path))[0]


def _record_url(url: Url) -> None:
    if url.local_file:
        try:
            record_input(Path(url.local_file).stat(), url.local_file)
        except OSError:  # then nothing tells who may read it
            narrow(Readers(everyone=False))
    elif url.has_secret:
        narrow(Readers(everyone=False))
