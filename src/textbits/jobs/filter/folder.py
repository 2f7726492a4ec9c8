"""The output folder, on a disk or behind a URL. Files enter it whole, by being renamed."""

import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from textbits.core.errors import TextbitsError, UsageError
from textbits.corpus import urls

KEPT, DROPPED, SCORES, SUMMARY = "kept", "dropped", "scores", "summary.json"
STATE = ".textbits-filter"  # hidden, so that reading the folder passes over it
DRAFTS = f"{STATE}/drafts"


def digest_of(stream: Any) -> str:
    """The hash by which a file's content is known."""
    digest = xxhash.xxh3_128()
    while chunk := stream.read(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()


class Draft(io.RawIOBase):
    """A file being written under a temporary `name`, which keeps its own size and hash."""

    def __init__(self, name: str, stream: Any) -> None:
        self.name = name
        self._stream = stream
        self._size = 0
        self._digest = xxhash.xxh3_128()

    @property
    def mark(self) -> tuple[int, str]:
        """The size and hash of what has been written."""
        return self._size, self._digest.hexdigest()

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, data: Any) -> int:
        view = memoryview(data)
        self._stream.write(view)
        self._digest.update(view)
        self._size += view.nbytes
        return view.nbytes


@dataclass(frozen=True)
class Folder:
    """An absolute path or a URL. Names within it are relative, with forward slashes."""

    root: str

    @classmethod
    def at(cls, output: object) -> "Folder":
        """The folder that the user named. Nothing is made yet."""
        path = os.fspath(output) if isinstance(output, os.PathLike) else output
        if not isinstance(path, str) or path in ("", "-"):
            raise UsageError(f"The output is {output!r}. Give the path or URL of a folder.")
        folder = cls(resolved(path))
        system, root = folder._locate("")
        with folder.failures():
            if system.isfile(root.rstrip("/")):
                raise UsageError(f"{output} is a file. Give a folder as the output.")
        return folder

    def path(self, name: str) -> str:
        """The full path or URL of a name."""
        return f"{self.root}/{name}"

    def make(self, name: str) -> None:
        """Make a folder, if it is not there."""
        system, path = self._locate(name)
        system.makedirs(path, exist_ok=True)

    def open(self, name: str) -> Any:
        """A binary stream to read from."""
        system, path = self._locate(name)
        system.invalidate_cache(path)  # another process may have written it
        return system.open(path, "rb")

    def read(self, name: str) -> bytes | None:
        """The content of a small file; None if there is none."""
        with suppress(FileNotFoundError), self.open(name) as stream:
            return bytes(stream.read())
        return None

    def write(self, name: str, content: bytes) -> None:
        """Write a small file."""
        with self.draft() as draft:
            draft.write(content)
        self.rename(draft.name, name)

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        """A new file among the drafts, to be renamed after the block."""
        name = f"{DRAFTS}/{secrets.token_hex(12)}"
        system, path = self._locate(name)
        with system.open(path, "wb") as stream:
            yield Draft(name, stream)

    def copy_in(self, file: Path) -> str:
        """Copy a local file among the drafts, where workers can read it, and give its name."""
        self.make(DRAFTS)
        with file.open("rb") as stream, self.draft() as draft:
            shutil.copyfileobj(stream, draft)
        return draft.name

    def rename(self, old: str, new: str) -> None:
        """Move a file into place."""
        self.make(new.rpartition("/")[0])
        system, path = self._locate(old)
        system.mv(path, self._locate(new)[1])

    def remove(self, name: str) -> None:
        """Delete a file, if it is there."""
        system, path = self._locate(name)
        with suppress(FileNotFoundError):
            system.rm_file(path)

    def sizes(self, name: str) -> dict[str, int]:
        """The size of each file at or below a name."""
        system, path = self._locate(name)
        system.invalidate_cache()
        found = system.find(path, detail=True)
        return {name + file[len(path) :]: about["size"] for file, about in found.items()}

    @contextmanager
    def failures(self) -> Iterator[None]:
        """Explain a failure of the disk or the store."""
        try:
            yield
        except OSError as error:
            raise TextbitsError(
                f"Cannot write to {self.root}: {error.strerror or error}. Finished shards are "
                "whole: make room or correct the cause, then run again to resume."
            ) from error

    def _locate(self, name: str) -> tuple[Any, str]:
        if not urls.is_url(self.root):
            return _Disk(), self.path(name)
        system, root = urls.locate(self.root)
        return system, f"{root.rstrip('/')}/{name}"


def resolved(path: str) -> str:
    """One spelling for each place: a local path becomes absolute, with no link in it."""
    if path.startswith("file://"):
        path = urls.locate(path)[1]
    if urls.is_url(path):
        return path.rstrip("/")
    return os.path.realpath(os.path.expanduser(path))  # noqa: PTH111 - Path raises with no home


class _Disk:
    """The few calls that are made of an fsspec file system, so that a disk needs no extra."""

    isfile = staticmethod(os.path.isfile)
    makedirs = staticmethod(os.makedirs)
    mv = staticmethod(os.replace)
    open = staticmethod(open)
    rm_file = staticmethod(os.remove)

    def invalidate_cache(self, path: str | None = None) -> None:
        """A disk has none."""

    def find(self, path: str, detail: bool) -> dict[str, dict[str, int]]:
        files = [path] if os.path.lexists(path) and not Path(path).is_dir() else []
        files += [f"{top}/{name}" for top, _, names in os.walk(path) for name in names]
        found = {}
        for file in files:
            with suppress(FileNotFoundError):  # a draft may go at any time
                found[file.replace(os.sep, "/")] = {"size": os.lstat(file).st_size}
        return found
