"""The output folder, on a disk or behind a URL. Files enter it whole, by being renamed."""

import ctypes
import io
import os
import re
import secrets
import stat
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from textbits.core import atomic
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.outputs import Readers, group_of_new_files, inherit
from textbits.core.progress import note
from textbits.core.redaction import redact
from textbits.corpus.paths import DROPPED, FILTER_STATE, KEPT, SCORES, SUMMARY, resolver
from textbits.corpus.urls import Url, is_url

DRAFTS = f"{FILTER_STATE}/drafts"

_TIME_KEYS = ("mtime", "LastModified", "last_modified", "updated", "created")  # drivers differ
_SPOILT_URL = re.compile(r"^[\w+.-]{2,}:[/\\](?!/)|[/\\](https?|s?ftp):[/\\]")
_MANY_FILES = 64  # from here on, syncing the whole disk is quicker than syncing each file


def digest_of(stream: Any, size: int = sys.maxsize) -> str:
    """The hash by which a file's content is known, or its first `size` bytes."""
    digest = xxhash.xxh3_128()
    while chunk := stream.read(min(size, 1 << 20)):
        digest.update(chunk)
        size -= len(chunk)
    return digest.hexdigest()


def folders_above(name: str) -> list[str]:
    """Those that hold a name, from the innermost out.

    >>> folders_above("kept/2/a.txt")
    ['kept/2', 'kept']
    """
    folders = []
    while name := name.rpartition("/")[0]:
        folders.append(name)
    return folders


class Status(NamedTuple):
    """A file's size, and when it last changed by its store's own clock, if that is known."""

    size: int
    changed: Any


class Draft(io.RawIOBase):
    """A file being written under a temporary `name`, which keeps its own size and hash."""

    def __init__(self, name: str, stream: Any) -> None:
        self.name = name
        self.digest = xxhash.xxh3_128()
        self._stream = stream
        self._size = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, data: Any) -> int:
        view = memoryview(data)
        self._stream.write(view)
        self.digest.update(view)
        self._size += view.nbytes
        return view.nbytes


@dataclass
class Folder(ABC):
    """`root` is an absolute path, or a URL without its secrets. Names below it have `/`."""

    root: str

    @staticmethod
    def at(output: object) -> "Folder":
        """The folder that the user named. Nothing is made yet."""
        path = os.fspath(output) if isinstance(output, os.PathLike) else output
        if not isinstance(path, str) or path in ("", "-"):
            raise UsageError(f"The output is {output!r}. Give the path or URL of a folder.")
        url = Url(path) if is_url(path) else None
        if not url and (_SPOILT_URL.search(path) or redact(path, [path]) != path):
            raise UsageError(  # it would make folders named for its secrets
                "The output seems to be a URL that lost its protocol or, as in a Path, a slash. "
                "Give it whole, as a str."
            )
        if url and url.local_file and "::" in path:  # its drivers would heed no modes
            raise UsageError(f"The output {url} is on this machine. Give its path.")
        root = resolver()(str(url) if url else os.path.expanduser(path))  # noqa: PTH111
        folder = RemoteFolder(root, url) if url and is_url(root) else LocalFolder(root)
        with folder.failures():
            if folder.is_file():
                raise UsageError(f"{output} is a file. Give a folder as the output.")
        return folder

    def path(self, name: str) -> str:
        """The full path or URL of a name, to be shown."""
        return f"{self.root}/{name}"

    def name_of(self, place: str) -> str | None:
        """The name of a resolved path, if it is in this folder."""
        return place[len(self.root) + 1 :] if place.startswith(f"{self.root}/") else None

    def published(self) -> dict[str, Status]:
        """Each file in the places where results go."""
        tops = (KEPT, DROPPED, SCORES, SUMMARY)
        return {name: status for top in tops for name, status in self.listing(top).items()}

    def read(self, name: str) -> bytes | None:
        """The content of a small file; None if there is none."""
        with suppress(FileNotFoundError), self.open(name) as stream:
            return bytes(stream.read())
        return None

    def write(self, name: str, content: bytes) -> None:
        """Write a small file."""
        with self.draft() as draft:
            draft.write(content)
        self.sync([draft.name])
        self.publish({draft.name: name})

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        """A new file among the drafts."""
        name = f"{DRAFTS}/{secrets.token_hex(12)}"
        with self._create(name) as stream:
            yield Draft(name, stream)

    def publish(self, names: Mapping[str, str]) -> None:
        """Rename drafts, in an order that a power cut respects between one call and the next."""
        folders = {name.rpartition("/")[0] for name in names.values()}
        for folder in folders:
            self.make(folder)
        for draft, name in names.items():
            self.rename(draft, name)
        self.sync(folders)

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

    @contextmanager
    def locked(self, if_held: Callable[[], None]) -> Iterator[None]:
        """Keep other runs out, where there are locks. If one is in, call `if_held` and wait."""
        yield

    def access(self, name: str) -> os.stat_result | None:
        """A file's owner and mode, if it has them."""
        return None

    def pass_on(self, access: os.stat_result | None, draft: str, name: str) -> None:  # noqa: B027
        """Give a draft the owner and mode of the file that it is to replace."""

    def remove_if_empty(self, name: str) -> None:  # noqa: B027
        """Delete a folder that holds nothing. A store has no such folders."""

    def require_renames(self, folders: Collection[str]) -> None:  # noqa: B027
        """Raise unless drafts can be renamed into those of these folders that exist."""

    def close(self, name: str, readers: Readers) -> bool:
        """Let only these into a folder, and say if that shuts anybody out."""
        return False

    @abstractmethod
    def restrict(self, readers: Readers) -> None:
        """Let only these read the files made from now on."""

    @abstractmethod
    def is_file(self) -> bool:
        """Is a file where the folder should be?"""

    @abstractmethod
    def url(self, name: str) -> Url | None:
        """What opens a name, if its `path` does not."""

    @abstractmethod
    def make(self, name: str) -> None:
        """Make a folder, if it is not there."""

    @abstractmethod
    def open(self, name: str) -> Any:
        """A binary stream to read from."""

    @abstractmethod
    def listing(self, name: str) -> dict[str, Status]:
        """Each file at or below a name."""

    @abstractmethod
    def rename(self, old: str, new: str) -> None:
        """Move a file into a folder that exists."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """Delete a file, if it is there."""

    @abstractmethod
    def sync(self, names: Collection[str]) -> None:
        """Put files or folders on disk."""

    @abstractmethod
    def _create(self, name: str) -> Any:
        """A binary stream to write to."""


@dataclass
class LocalFolder(Folder):
    """A folder on a disk, where files have a `mode` and must be synced."""

    mode: int = 0o600
    readers: Readers = field(default_factory=Readers)

    def restrict(self, readers: Readers) -> None:
        self.mode = readers.limit(0o666, group_of_new_files(self.path(DRAFTS)))
        self.readers = readers

    def require_renames(self, folders: Collection[str]) -> None:
        disk = Path(self.path(DRAFTS)).stat().st_dev
        for folder in filter(Path.is_dir, (Path(self.path(name)) for name in sorted(folders))):
            if folder.stat().st_dev != disk:
                raise TextbitsError(
                    f"{folder} is on another disk than {self.root}. Move the whole output there."
                )
            if not os.access(folder, os.W_OK | os.X_OK):
                raise TextbitsError(f"Cannot write to {folder}. Check its permissions.")

    def close(self, name: str, readers: Readers) -> bool:
        with suppress(OSError):  # it may be another user's, or on a disk with no modes
            status = (folder := Path(self.path(name))).stat()
            mode = readers.limit(old := stat.S_IMODE(status.st_mode), status.st_gid)
            if mode != old and sys.platform != "win32":
                folder.chmod(mode)
                return True
        return False

    @contextmanager
    def locked(self, if_held: Callable[[], None]) -> Iterator[None]:
        if sys.platform == "win32":
            yield
            return
        import fcntl

        descriptor = os.open(self.path(FILTER_STATE), os.O_RDONLY)  # so no file is left behind
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                with suppress(FileNotFoundError):  # the other run may be clearing the drafts
                    if_held()
                note(f"Waiting for another run to leave {self.root}.")
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            except OSError:  # some shared disks have no locks
                pass
            yield
        finally:
            with suppress(OSError):  # a forked child may still have the descriptor
                fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)

    def access(self, name: str) -> os.stat_result | None:
        with suppress(FileNotFoundError):
            return None if sys.platform == "win32" else os.lstat(self.path(name))
        return None

    def pass_on(self, access: os.stat_result | None, draft: str, name: str) -> None:
        if access is not None and stat.S_ISREG(access.st_mode):
            with self.open(draft) as stream:
                inherit(stream.fileno(), access, self.readers, self.path(name))

    def name_of(self, place: str) -> str | None:
        start, rest = place[: len(self.root)], place[len(self.root) :]
        if start != self.root and start.casefold() == self.root.casefold():
            with suppress(OSError):  # on Windows and macOS, a folder has many spellings
                place = self.root + rest if Path(start).samefile(self.root) else place
        return super().name_of(place)

    def is_file(self) -> bool:
        return Path(self.root).is_file()

    def url(self, name: str) -> None:
        return None

    def make(self, name: str) -> None:
        Path(self.path(name)).mkdir(parents=True, exist_ok=True)

    def open(self, name: str) -> Any:
        return open(self.path(name), "rb")  # noqa: PTH123 - a Path costs as much as the opening

    def listing(self, name: str) -> dict[str, Status]:
        found: dict[str, Status] = {}
        pending = [(name, Path(self.path(name)).is_dir())]
        while pending:
            name, is_folder = pending.pop()
            with suppress(FileNotFoundError):  # a draft may go at any time
                if is_folder:
                    pending += [
                        (f"{name}/{e.name}", e.is_dir()) for e in os.scandir(self.path(name))
                    ]
                else:
                    status = os.lstat(self.path(name))
                    found[name] = Status(
                        status.st_size, max(status.st_mtime_ns, status.st_ctime_ns)
                    )
        return found

    def rename(self, old: str, new: str) -> None:
        os.replace(self.path(old), self.path(new))  # noqa: PTH105

    def remove(self, name: str) -> None:
        Path(self.path(name)).unlink(missing_ok=True)

    def remove_if_empty(self, name: str) -> None:
        with suppress(OSError):
            Path(self.path(name)).rmdir()

    def sync(self, names: Collection[str]) -> None:
        if len(names) < _MANY_FILES or not self._sync_disk():
            for name in names:
                atomic.sync(self.path(name))

    def _sync_disk(self) -> bool:
        if sys.platform != "linux":
            return False
        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            return bool(ctypes.CDLL(None).syncfs(descriptor) == 0)
        finally:
            os.close(descriptor)

    def _create(self, name: str) -> Any:
        return atomic.create(self.path(name), self.mode)


@dataclass
class RemoteFolder(Folder):
    """A folder of any fsspec file system."""

    address: Url

    def restrict(self, readers: Readers) -> None:
        """A store has its own rules of access."""

    def is_file(self) -> bool:
        with self.address.located() as (system, path):
            return bool(system.isfile(path.rstrip("/")))

    def url(self, name: str) -> Url:
        return self.address.beside(0, name)

    def make(self, name: str) -> None:
        with self.url(name).located() as (system, path):
            system.makedirs(path, exist_ok=True)

    def open(self, name: str) -> Any:
        return self.url(name).open()

    def listing(self, name: str) -> dict[str, Status]:
        with self.url(name).located() as (system, path):
            system.invalidate_cache()
            found = system.find(path, detail=True)
        return {
            name + file[len(path) :]: Status(
                about["size"], next(filter(None, map(about.get, _TIME_KEYS)), None)
            )
            for file, about in found.items()
        }

    def rename(self, old: str, new: str) -> None:
        with self.url(old).located() as (system, path), self.url(new).located() as (_, target):
            system.mv(path, target)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError), self.url(name).located() as (system, path):
            system.rm_file(path)

    def sync(self, names: Collection[str]) -> None:
        """A store has a file once it is closed."""

    def _create(self, name: str) -> Any:
        return self.url(name).open("wb")
