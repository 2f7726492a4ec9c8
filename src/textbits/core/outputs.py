"""The one place that decides whether a path may be written, and who may read the result.

- Without `overwrite`, an output replaces only a file of its own kind, and only if it was made from
  some text. A command's output never replaces a file that the command reads.
- It replaces that file only once it is whole and on disk, and keeps its owner and mode.
- It is no more readable than the files that this process has read: see `Readers`. Nothing tells
  who may read what came through a pipe, so after that a new file is its owner's alone.
- Whoever reads, changes and saves a file holds `locked` meanwhile.

A kind is the name of a saved class, such as "Index", or else `ARPA`, `IMAGE`, `REPORT` or `TABLE`.
No file passes for a table, since the user's own data look the same.
"""

import os
import re
import stat
import sys
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from textbits.core.atomic import StrPath, atomic_write
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.progress import note
from textbits.core.redaction import public_url

ARPA, IMAGE, REPORT, TABLE = "ARPA file", "image", "report", "table"
MAGIC = b"\x89TXTBITS"  # how a saved object starts

_SAVED_KIND = re.compile(rb'\{"kind": "(\w+)"')
_SIGNATURES = {
    ARPA: re.compile(rb"\s*\\data\\\s"),
    IMAGE: re.compile(rb"(?s)(\x89PNG|<\?xml|%PDF).*Made with textbits"),
    REPORT: re.compile(rb"(?is)<!doctype html>.*<footer>Made with textbits "),
}
_SAMPLE_BYTES = 1024


def check_output(
    path: StrPath | None,
    kind: str,
    *,
    overwrite: bool = False,
    remedy: str = "Choose another output, or replace it with `overwrite=True`.",
) -> None:
    """Raise unless a file of this kind may be written at `path`. Call it before the work starts."""
    global _has_output
    if path is None or _descriptor(path) is not None:
        return
    _has_output = True
    if re.match(r"[\w+.-]{2,}(://|::)", os.fspath(path)):
        raise UsageError("This output cannot be a URL. Write a file, and copy it there.")
    if os.fspath(path) == "-" or os.fspath(path).endswith(("/", os.sep)):
        raise UsageError(f"{os.fspath(path)!r} names no file. Give the output's path.")
    target = _target(path)
    if target.is_dir() or not target.parent.is_dir():
        fault = "it is a folder" if target.is_dir() else "its folder does not exist"
        raise TextbitsError(f"Cannot write {path}: {fault}. Choose another output.")
    if (status := _regular_file(target)) is None:
        return
    if target not in _held.versions:
        refuse_inputs([path])
    if not status.st_mode & 0o222 and not overwrite:  # renaming over it would heed no mode
        raise UsageError(f"{path} is write-protected. To change it, make it writable first.")
    if status.st_size and not overwrite and (kind == TABLE or not is_of_kind(target, kind)):
        raise UsageError(
            f"{path} exists{'' if kind == TABLE else f', and is not a textbits {kind}'}. {remedy}"
        )


def has_output() -> bool:
    """Has the running command been given a file to write?"""
    return _has_output


def _descriptor(path: StrPath) -> int | None:
    """That of a name such as `/dev/stdout`. The shell has opened it, perhaps to add to a file."""
    found = re.fullmatch(r"/dev/(?:stdout|fd/([0-9]{1,9}))", os.fspath(path))
    return int(found[1] or 1) if found else None


def _open_in_place(path: StrPath) -> BinaryIO | None:
    """A descriptor, a device or a pipe, which stays one. None for a file, which is replaced."""
    if (descriptor := _descriptor(path)) is not None:
        return os.fdopen(os.dup(descriptor), "wb")
    given = Path(os.path.expanduser(path))  # noqa: PTH111
    return given.open("wb") if given.exists() and not given.is_file() else None


@contextmanager
def write_output(
    path: StrPath, kind: str, *, overwrite: bool = False, empty: bool = False
) -> Iterator[BinaryIO]:
    """A stream that becomes the file at `path`, if the block succeeds and `check_output` agrees.

    `empty` says that the result was made from no text, as when the source of a pipe has failed.
    """
    target = _target(path)
    try:
        if direct := _open_in_place(path):
            with direct:
                yield direct
            return
        check_output(path, kind, overwrite=overwrite)
        previous, group = _regular_file(target), group_of_new_files(target.parent)
        mode = 0o600 if previous else readers(target.parent).limit(0o666, group)
        with ExitStack() as until_renamed, atomic_write(target, mode) as stream:
            usual = stat.S_IMODE(os.fstat(stream.fileno()).st_mode)  # less the umask
            _set_mode(stream.fileno(), 0o600)  # inputs may be read only as the draft is written
            yield stream
            stream.flush()
            os.fsync(stream.fileno())  # before the checks, so that the rename follows them at once
            until_renamed.enter_context(_folder_lock(target.parent))
            check_output(path, kind, overwrite=overwrite)  # a long write leaves time for a change
            _refuse_lost_update(target, path)
            if empty and not overwrite and _would_lose(target, stream):
                raise TextbitsError(
                    f"The input was empty, so {path} is left as it is. Check the input, or "
                    "replace the file with `overwrite=True`."
                )
            allowed = readers(target.parent, new=not previous)
            if previous and sys.platform != "win32":
                inherit(stream.fileno(), previous, allowed, path)
            else:
                _set_mode(stream.fileno(), allowed.limit(usual, group))
        if target in _held.versions:
            _held.versions[target] = _version(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TextbitsError(
            f"Cannot write {path}: {error.strerror or error}. Any previous file is unchanged; "
            "choose a writable folder with free space."
        ) from error


@contextmanager
def _folder_lock(folder: Path) -> Iterator[None]:
    """Keep other writers from coming between the last checks and the rename.

    The wait is short, since another program may hold the folder's lock for its own reasons.
    """
    with ExitStack() as stack:
        with suppress(OSError, ImportError):  # Windows and some shared disks have no such lock
            import fcntl

            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            for _ in range(100):
                with suppress(BlockingIOError):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.01)
        yield


@contextmanager
def locked(path: StrPath) -> Iterator[None]:
    """Wait for a file's lock and hold it, so that loading, changing and saving loses no update.

    The lock is a hidden file beside it. The system releases it if the process dies.
    """
    from filelock import FileLock

    target = _target(path)
    try:
        target.stat()  # or a mistyped path would get a lock, and even a folder
        lock = FileLock(target.with_name(f".{target.name[:200]}.lock"), mode=0o666)
        lock.acquire()
    except OSError as error:
        raise TextbitsError(
            f"Cannot update {public_url(os.fspath(path))}: {error.strerror or error}. "
            "Check the path, and that its folder is writable."
        ) from None  # the cause would show a URL whole
    try:
        _held.versions[target] = _version(target)
        yield
    finally:
        _held.versions.pop(target, None)
        lock.release()


class _Held(threading.local):
    """The files that a thread has locked, each as the thread last saw it."""

    def __init__(self) -> None:
        self.versions: dict[Path, object] = {}


_held = _Held()


def _version(target: Path) -> object:
    status = _regular_file(target)
    return status and (status.st_ino, status.st_size, status.st_mtime_ns)


def _refuse_lost_update(target: Path, path: StrPath) -> None:
    """Whoever makes a file afresh takes no lock, and an update must not undo their work."""
    if target in _held.versions and _held.versions[target] != _version(target):
        raise TextbitsError(f"{path} was replaced while it was being updated. Run again.")


def _would_lose(target: Path, draft: BinaryIO) -> bool:
    """Does the file hold anything, other than just what the draft does?"""
    import filecmp

    draft.flush()
    status = _regular_file(target)
    return bool(status and status.st_size) and not filecmp.cmp(draft.name, target, shallow=False)


def _set_mode(descriptor: int, mode: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # some file systems have no modes
            os.fchmod(descriptor, mode)


@dataclass(frozen=True)
class Readers:
    """Who may read some files besides their owner: `everyone`, the members of `group`, or nobody.

    >>> oct(Readers(everyone=False, group=50).limit(0o664, group=50))
    '0o660'
    >>> oct(Readers(everyone=False, group=50).limit(0o664, group=100))
    '0o600'
    """

    everyone: bool = True
    group: int | None = None

    @classmethod
    def of(cls, status: os.stat_result) -> "Readers":
        """The readers of one file. The mode of a pipe says nothing of its content."""
        if status.st_mode & stat.S_IROTH or not stat.S_ISREG(status.st_mode):
            return cls()
        return cls(False, status.st_gid if status.st_mode & stat.S_IRGRP else None)

    def __and__(self, other: "Readers") -> "Readers":
        if self.everyone or other.everyone:
            return other if self.everyone else self
        return self if self == other else Readers(everyone=False)

    def limit(self, mode: int, group: int) -> int:
        """`mode`, less what would let anybody else into a file that belongs to `group`."""
        if self.everyone:
            return mode
        return mode & ~stat.S_IRWXO & ~(0 if group == self.group else stat.S_IRWXG)


# Text cannot be followed through a program, so this is kept for the process as a whole. The doors
# by which files come in, `Source` and `open_saved`, narrow it, and no command has to.
_readers = Readers()
_closed: dict[Path, Readers] = {}  # the folders above an input that not everybody may enter
_has_read_a_pipe = False
_narrowing = threading.Lock()
_scratch: set[str] = set()  # folders that are closed by our own choice, not the user's
_inputs: set[StrPath] | None = None  # those of the running command
_printed_to: os.stat_result | None = None  # its standard output, if that is a file
_has_output = False


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Let no output replace a file that is named or read in this block, unless it is `locked`.

    Nor is a file read once it has been printed to, which could go on until the disk is full.
    This is for a command. A program may well load a file, and later save to it.
    """
    global _inputs, _printed_to, _has_output
    _inputs, _has_output = set(), False
    with suppress(OSError, ValueError):
        status = os.fstat(sys.stdout.fileno())
        _printed_to = status if stat.S_ISREG(status.st_mode) and status.st_ino else None
    try:
        yield
    finally:
        _inputs = _printed_to = None


def name_inputs(paths: Iterable[StrPath]) -> None:
    """Say that these files are to be read, perhaps by another process. `-` is standard input."""
    _record_folder.cache_clear()  # a folder may have been closed since it was last read
    if _inputs is not None:
        _inputs.update(paths)


def forget_inputs(paths: Iterable[StrPath]) -> None:
    """Take back `name_inputs`, for files that are not to be read after all."""
    if _inputs is not None:
        _inputs.difference_update(paths)


def refuse_inputs(replaced: Collection[StrPath]) -> None:
    """Raise if one of the files that are about to be replaced or deleted is an input."""
    if replaced and _inputs:
        protected = set(map(_identity, list(_inputs))) - {None}
        if found := [os.fspath(path) for path in replaced if _identity(path) in protected]:
            raise UsageError(
                f"{min(found)} is also an input, and would be overwritten. Choose another output."
            )


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that only this user can enter. Its files do not count as inputs."""
    import tempfile

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        _scratch.add(name)
        try:
            yield Path(name)
        finally:
            _scratch.discard(name)


def readers(folder: StrPath, *, new: bool = True) -> Readers:
    """Who may read a file in `folder` that holds text from all that this process has read.

    A closed folder above an input counts, unless it shields `folder` as well. A pipe counts only
    for a `new` file: a model that learns from piped messages keeps the readers that it was given.
    """
    with _narrowing:
        allowed, closed = _readers, list(_closed.items())
    if new and _has_read_a_pipe:
        return Readers(everyone=False)
    for above, entering in closed:
        if not _target(folder).is_relative_to(above):
            allowed &= entering
    return allowed


def record_input(status: os.stat_result, path: StrPath) -> None:
    """Protect a file that is being read, and make all that is written from now on as private."""
    global _has_read_a_pipe
    if os.path.dirname(path) in _scratch:  # noqa: PTH120 - far quicker than a Path
        return
    if _inputs is not None:
        _inputs.add(path)
    if status.st_size and _printed_to and os.path.samestat(status, _printed_to):
        raise UsageError(f"{path} is an input, and is being printed to. Print to another file.")
    if not status.st_mode & stat.S_IROTH:
        narrow(Readers.of(status))
    if not stat.S_ISREG(status.st_mode):
        _has_read_a_pipe |= not stat.S_ISDIR(status.st_mode)
    elif sys.platform != "win32":
        place = os.path.realpath(path) if os.path.islink(path) else path  # noqa: PTH114
        if not os.path.isabs(place):  # noqa: PTH117
            place = Path.cwd() / place  # a `..` stays, as it may follow a link
        _record_folder(os.path.dirname(place))  # noqa: PTH120


def narrow(allowed: Readers) -> None:
    """Let nobody else read what this process writes from now on."""
    global _readers
    with _narrowing:
        _readers &= allowed


@lru_cache(maxsize=1)  # the files of one folder come together
def _record_folder(name: str) -> None:
    folder = _target(name)
    for above in (folder, *folder.parents):
        with suppress(OSError):
            if not (status := above.stat()).st_mode & stat.S_IXOTH:
                group = status.st_gid if status.st_mode & stat.S_IXGRP else None
                with _narrowing:
                    _closed[above] = Readers(False, group)


def group_of_new_files(folder: StrPath) -> int:
    """The group that a file made in this folder will belong to."""
    status = Path(folder).stat()
    if sys.platform == "linux" and not status.st_mode & stat.S_ISGID:
        return os.getegid()
    return status.st_gid


def inherit(descriptor: int, previous: os.stat_result, allowed: Readers, path: StrPath) -> None:
    """Give a draft the owner, group and mode of the file that it replaces, as far as is allowed."""
    for owner in (-1, previous.st_uid):  # only root may give a file away
        with suppress(OSError):
            os.fchown(descriptor, owner, previous.st_gid)
    mode, group = stat.S_IMODE(previous.st_mode), os.fstat(descriptor).st_gid
    limited = (allowed & Readers.of(previous)).limit(mode, group)
    _set_mode(descriptor, limited)
    if limited != mode:
        note(f"{path} now has mode {limited:o}, not {mode:o}, to be as private as its sources.")


def _target(path: StrPath) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 - Path needs a home


def _regular_file(path: StrPath) -> os.stat_result | None:
    with suppress(OSError, ValueError, AttributeError):  # there may be no standard input
        status = os.stat(sys.stdin.fileno() if path == "-" else path)  # noqa: PTH116
        return status if stat.S_ISREG(status.st_mode) else None
    return None


def _identity(path: StrPath) -> object:
    """What a file has under all its names. Some file systems number no files."""
    status = _regular_file(os.path.expanduser(path))  # noqa: PTH111
    return status and ((status.st_dev, status.st_ino) if status.st_ino else _target(path))


def is_of_kind(file: Path, kind: str) -> bool:
    """Is the file such an output? A saved object too damaged to tell its class passes for any."""
    try:
        sample = _sample(file)
    except Exception:  # each decompressor has errors of its own
        return False
    if kind in _SIGNATURES:
        return bool(_SIGNATURES[kind].match(sample))
    found = _SAVED_KIND.search(sample)
    return sample.startswith(MAGIC) and (found is None or found[1].decode() == kind)


def _sample(file: Path) -> bytes:
    """A file's first and last bytes, or the first that it decompresses to."""
    from textbits.core.compression import extensions, wrap  # it needs NumPy, and --help does not

    with file.open("rb") as stream:
        start, (_, packing) = stream.read(_SAMPLE_BYTES), extensions(file.name)
        if packing and not start.startswith(MAGIC):
            stream.seek(0)
            return bytes(wrap(stream, packing, "rb").read(_SAMPLE_BYTES))
        stream.seek(max(file.stat().st_size - _SAMPLE_BYTES, len(start)))
        return start + stream.read()
