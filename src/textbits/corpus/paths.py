"""Folders and globs become files."""

import glob
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from textbits.core.errors import TextbitsError
from textbits.corpus import urls
from textbits.corpus.formats import format_by_name
from textbits.corpus.spool import STANDARD_INPUT

_WILDCARD = re.compile(r"[*?[]")
_HIDDEN = (".", "~$", "__MACOSX")  # also Office's lock files and the litter of an unpacked zip


class Found(NamedTuple):
    """A file, its path below the folder or glob that led to it, and whether it is a pipe."""

    path: str
    name: str
    pipe: bool = False
    incidental: bool = False  # see Source


@dataclass
class Finder:
    """Expands paths, and remembers what it `skipped`. With `any_kind`, extensions do not matter."""

    any_kind: bool = False
    skipped: list[str] = field(default_factory=list)

    def expand(self, path: str) -> list[Found]:
        """The files that one path stands for, in sorted order; at least one."""
        if path == STANDARD_INPUT:
            return [Found(path, "stdin", pipe=True)]
        try:
            found = self._remote(path) if urls.is_url(path) else self._local(path)
        except OSError as error:
            raise TextbitsError(
                f"Cannot read {error.filename or path}: {error.strerror or error}. "
                "Check the path and its permissions."
            ) from error
        if not found:
            raise TextbitsError(
                f"{path} holds no file of a kind that textbits reads. "
                "To read files with other extensions, add --input-format text."
            )
        return found

    def _local(self, path: str) -> list[Found]:
        if path.startswith("~") and not os.path.lexists(path):
            path = os.path.expanduser(path)  # noqa: PTH111 - Path raises if there is no home
        if os.path.isdir(path):  # noqa: PTH112 - Path("") is a folder
            return self._readable(list(self._walk(path, set())), path)
        if os.path.exists(path):  # noqa: PTH110
            return [Found(path, Path(path).name, not stat.S_ISREG(Path(path).stat().st_mode))]
        matches = sorted(set(_glob(path))) if _WILDCARD.search(path) else []
        if not matches:
            raise _missing(path)
        seen: set[tuple[int, int]] = set()
        files = (file for match in matches for file in self._walk(match, seen))
        return self._matched(list(dict.fromkeys(files)), path)

    def _remote(self, url: str) -> list[Found]:
        system, path = urls.locate(url)
        if system.isfile(path):
            return [Found(url, path.rpartition("/")[2])]
        folder = system.isdir(path)
        matches = [path] if folder else system.glob(path) if _WILDCARD.search(path) else []
        if not matches:
            raise _missing(url)
        root = path.rstrip("/") if folder else _fixed_part(path)
        base = url.rstrip("/") if folder else _fixed_part(url)
        files: list[str] = []
        for file in sorted({file for match in matches for file in system.find(match)}):
            below = file[len(root) :].lstrip("/")
            hidden = any(part.startswith(_HIDDEN) for part in below.split("/"))
            (self.skipped if hidden else files).append(f"{base}/{below}")
        return self._readable(files, base) if folder else self._matched(files, url)

    def _walk(self, top: str, seen: set[tuple[int, int]]) -> Iterator[str]:
        """The files at or under `top`. A folder is entered once, however many links lead to it."""
        pending = [top]
        while pending:
            path = pending.pop()
            if os.path.isfile(path):  # noqa: PTH113
                yield path
            elif not Path(path).is_dir():
                self.skipped.append(path)
            elif (status := Path(path).stat()) and (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))
                for entry in sorted(os.scandir(path), key=lambda e: e.name, reverse=True):
                    shown = entry.name if path == "." else entry.path
                    (self.skipped if entry.name.startswith(_HIDDEN) else pending).append(shown)

    def _matched(self, files: list[str], pattern: str) -> list[Found]:
        """A glob that ends in `*` is like a folder, if it matches any file of a known kind."""
        if pattern.endswith(("*", "/")) and any(map(format_by_name, files)):
            return self._readable(files, _fixed_part(pattern))
        return [Found(file, _below(file, _fixed_part(pattern))) for file in files]

    def _readable(self, files: list[str], root: str) -> list[Found]:
        kinds = {file: "any" if self.any_kind else format_by_name(file) for file in files}
        self.skipped += [file for file in files if not kinds[file]]
        mixed = len({*kinds.values()} - {None}) > 1
        return [Found(file, _below(file, root), incidental=mixed) for file in files if kinds[file]]


def _glob(pattern: str) -> Iterator[str]:
    """Like `glob.glob`, except that `**` follows no link: a loop of them would never end."""
    parts = pattern.split("/")
    if "**" not in parts:
        yield from glob.iglob(pattern)  # noqa: PTH207 - may be absolute
        return
    star = parts.index("**")
    rest = "/".join(parts[star + 1 :]) or "*"
    for top in glob.iglob("/".join(parts[:star]) or "/") if star else ["."]:  # noqa: PTH207
        for folder, inner, _ in os.walk(top):
            inner[:] = [name for name in inner if not name.startswith(_HIDDEN)]
            matches = _glob(f"{glob.escape(folder.rstrip('/'))}/{rest}")
            yield from (match if star else match[2:] for match in matches)


def _fixed_part(pattern: str) -> str:
    """The folder above a glob's first wildcard."""
    return _WILDCARD.split(pattern)[0].rpartition("/")[0]


def _below(path: str, root: str) -> str:
    return (path if root == "." else path.removeprefix(root)).lstrip("/" + os.sep)


def _missing(path: str) -> TextbitsError:
    if _WILDCARD.search(path):
        return TextbitsError(f"No file matches {path}. Check the pattern.")
    return TextbitsError(f"{path or repr(path)} does not exist. Check the path.")
