"""Writing a file so that a failure leaves the previous one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from textbits.core.errors import TextbitsError

StrPath = str | os.PathLike[str]

_DESCRIPTORS = Path("/proc/self/fd")


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Write a draft beside `path`, and rename it into place once it is on disk.

    Where the system allows, the draft has no name until then, so that even a kill leaves nothing.
    """
    given = Path(os.path.expanduser(path))  # noqa: PTH111 - Path raises if there is no home
    target = Path(os.path.realpath(given))
    draft = target.parent / f".{target.name[:40]}.{secrets.token_hex(4)}.tmp"
    try:
        if given.exists() and not given.is_file():  # a device or a pipe stays one
            with given.open("wb") as stream:
                yield stream
            return
        nameless = _nameless_file(target.parent)
        with nameless or draft.open("xb") as output:
            if target.exists():
                shutil.copymode(target, _DESCRIPTORS / str(output.fileno()) if nameless else draft)
            yield output
            output.flush()
            os.fsync(output.fileno())
            if nameless:
                _name(output.fileno(), draft)
        draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TextbitsError(
            f"Cannot write {path}: {error.strerror or error}. Any previous file is unchanged; "
            "choose a writable folder with free space."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _nameless_file(folder: Path) -> BinaryIO | None:
    if hasattr(os, "O_TMPFILE") and _DESCRIPTORS.is_dir():
        with suppress(OSError):  # not every file system has them
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _name(descriptor: int, path: Path) -> None:
    # Passing a descriptor makes Python call linkat, which can follow the link; an absolute path
    # then ignores it.
    os.link(_DESCRIPTORS / str(descriptor), path, src_dir_fd=descriptor, follow_symlinks=True)
