"""Files named by an fsspec URL, such as `s3://bucket/part-*.jsonl`.

A URL becomes a `Url` where it enters. Only that object holds its password and query, and it shows
them to fsspec alone.
"""

import errno
import io
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from textbits.core.errors import TextbitsError, UsageError
from textbits.core.redaction import (
    Concealed,
    has_secret,
    is_ambiguous,
    links,
    public_url,
    redact,
    split_query,
)

_URL = re.compile(r"(\w[\w+.-]*::)*\w[\w+.-]+://")
# Not Last-Modified, which counts whole seconds, nor a weak ETag.
_HTTP_VALIDATORS = ("ETag", "Content-MD5", "Digest")


def is_url(path: str) -> bool:
    """Does the path start with a protocol?

    >>> is_url("memory://a.txt"), is_url("C://a.txt")
    (True, False)
    """
    return "://" in path and bool(_URL.match(path))


def file_part(path: str) -> str:
    """The part of a URL that names the file. A local path is returned as it is.

    >>> file_part("https://example.org/a.csv?download=true"), file_part("zip://a.csv::b.zip")
    ('https://example.org/a.csv', 'zip://a.csv')
    """
    if not is_url(path):
        return path
    return split_query(next(link for link in links(path) if "://" in link))[0]


def local_file(url: str) -> str | None:
    """The file on this machine that a URL leads to or into, if there is one."""
    *inner, last = links(url)
    protocol, _, path = last.partition("://") if is_url(last) else ("file", "", last)
    if protocol not in ("file", "local"):
        return None
    path = os.path.expanduser(path)  # noqa: PTH111 - as fsspec does
    below = [link.removeprefix("dir://") for link in inner[-1:] if link.startswith("dir://")]
    return "/".join([path, *below])


@dataclass(frozen=True, repr=False)
class Url:
    """A URL that prints without its secrets. It keeps them when pickled, for a cluster's workers.

    >>> Url("sftp://ann:secret@example.org/a.txt")
    sftp://user-49915e0d@example.org/a.txt
    """

    _whole: str
    _public: str = field(default="", compare=False)  # given only by `beside`

    def __post_init__(self) -> None:
        if isinstance(self._whole, Concealed):
            object.__setattr__(self, "_whole", self._whole.whole)
        if self._public:
            return
        if is_ambiguous(self._whole):
            raise UsageError(
                "A URL has an @ or a :: that can be read in two ways, so it is neither opened nor "
                "shown. Percent-encode the password, as %2F for /, or write %40 for @, %3A for :."
            )
        object.__setattr__(self, "_public", public_url(self._whole))

    def __repr__(self) -> str:
        return self._public

    @property
    def local_file(self) -> str | None:
        """The file on this machine that the URL leads to or into, if there is one."""
        return local_file(self._whole)

    @property
    def has_secret(self) -> bool:
        """Might it take a password, a key or a signature to open it?"""
        return has_secret(self._whole)

    @property
    def _is_http(self) -> bool:
        return any(link.lower().startswith(("http:", "https:")) for link in links(self._whole))

    def beside(self, steps_up: int, name: str) -> "Url":
        """The URL of `name`, so many steps above this one's path, with the same means of access."""

        def moved(url: str, name: str) -> str:
            protocol, _, path = (own := file_part(url)).partition("://")
            steps = path.rstrip("/").split("/")
            new = "/".join([*steps[: len(steps) - steps_up], name]) if path else name
            return url.replace(own, f"{protocol}://{new}", 1)

        shown = name
        if self._is_http:  # the links on a page may be signed
            shown = public_url(f"http://host/{name}").removeprefix("http://host/")
        return Url(moved(self._whole, name), moved(self._public, shown))

    @contextmanager
    def located(self) -> Iterator[tuple[Any, str]]:
        """The file system and the path there, for the length of a few calls.

        Drivers quote the URL in their errors, so those become an OSError that holds no secret.
        """
        from fsspec.core import url_to_fs

        with self._failures():
            if self.has_secret:
                _redact_logs()
            try:
                system, path = url_to_fs(self._whole)
            except (ImportError, ValueError) as error:
                raise UsageError(f"Cannot open {self}: {self._reason(error)}.") from None
            yield system, path

    def open(self, mode: str = "rb") -> Any:
        """A binary stream, whose errors hold no secret either."""
        with self.located() as (system, path):
            system.invalidate_cache(path)  # another process may have written it
            raw = _Stream(self, system, system.open(path, mode), mode)
        return io.BufferedReader(raw) if mode == "rb" else io.BufferedWriter(raw)

    def exists(self) -> bool:
        """Is there such a file or folder?"""
        with self.located() as (system, path):
            return bool(system.exists(path))

    def stamp(self) -> tuple[int, str | None]:
        """The size, or 0 if unknown, and a mark that changes with the content, if there is one."""
        with self.located() as (system, path):
            about = system.info(path)
            if not self._is_http:
                return about["size"] or 0, str(system.ukey(path))
        marks = [
            about[key] for key in _HTTP_VALIDATORS if not about.get(key, "W/").startswith("W/")
        ]
        return about["size"] or 0, " ".join(marks) or None

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except TextbitsError:
            raise
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)) from None
        except Exception as error:  # each driver has errors of its own
            raise OSError(errno.EIO, self._reason(error)) from None

    def _reason(self, error: Exception) -> str:
        text = str(getattr(error, "strerror", None) or error) or type(error).__name__
        for link in links(self._whole):
            base, query = split_query(link)
            login = base.partition("://")[2].partition("/")[0].rpartition("@")[0]
            text = redact(text, [link])
            for secret in filter(None, (query[1:], login, login.partition(":")[2])):
                text = text.replace(secret, "...")
        return text.rstrip(".")


def _redact_logs() -> None:
    """fsspec logs whole URLs, and a logger's filter does not apply to the loggers below it."""
    for name in ("fsspec.http", "fsspec.cached", "fsspec.sftp", *logging.root.manager.loggerDict):
        if name.partition(".")[0] == "fsspec":
            logging.getLogger(name).addFilter(_redact_record)


def _redact_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), ()
    if record.exc_info:
        trace = logging.Formatter().formatException(record.exc_info)
        record.exc_info, record.exc_text = None, redact(trace)
    return True


class _Stream(io.RawIOBase):
    def __init__(self, url: Url, system: Any, stream: Any, mode: str) -> None:
        self._failures, self._mode = url._failures, mode
        self._system = system  # an archive's closes its file once nothing refers to it
        self._stream = stream

    def readable(self) -> bool:
        return self._mode == "rb"

    def writable(self) -> bool:
        return self._mode == "wb"

    def seekable(self) -> bool:
        return bool(self._stream.seekable())

    def tell(self) -> int:
        return int(self._stream.tell())

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with self._failures():
            return int(self._stream.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        with self._failures():
            data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def write(self, data: Any) -> int:
        with self._failures():
            self._stream.write(data)
        return len(data)

    def close(self) -> None:
        if not self.closed:
            super().close()
            with self._failures():
                self._stream.close()
