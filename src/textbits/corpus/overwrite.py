"""The check that an output will not replace one of the inputs."""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from textbits.core.atomic import StrPath
from textbits.core.errors import UsageError
from textbits.corpus.files import Corpus
from textbits.corpus.spool import STANDARD_INPUT


def refuse_overwrite(output: StrPath | None, *inputs: object) -> None:
    """Raise if `output` is one of the inputs, under any name or link.

    An input is a path, a Corpus or a list of Paths. Texts in memory, a list of `str` included,
    and None are passed over.
    """
    if output is None or (target := _identity(os.fspath(output))) is None:
        return
    for path in (path for given in inputs for path in _paths(given)):
        if _identity(path) == target:
            raise UsageError(
                f"{output} is also an input, and would be overwritten. Choose another output."
            )


def _paths(given: object) -> Iterator[str]:
    if isinstance(given, Corpus):
        yield from (source.location for source in given.sources)
    elif isinstance(given, str | os.PathLike):
        yield os.fspath(given)
    elif isinstance(given, list | tuple) and given and isinstance(given[0], os.PathLike):
        yield from map(os.fspath, given)


def _identity(path: str) -> tuple[int, int] | None:
    """The device and inode of a regular file."""
    try:
        if path == STANDARD_INPUT:
            status = os.fstat(sys.stdin.fileno())
        else:
            status = Path(path.removeprefix("file://")).expanduser().stat()
    except (OSError, ValueError, RuntimeError, AttributeError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
