"""Writing a file so that a failure, a kill or a power cut leaves the previous one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]

_BUFFER_BYTES = 8192  # if it is given, Python does not ask whether each file is a terminal


@contextmanager
def atomic_write(target: Path, mode: int) -> Iterator[BinaryIO]:
    """Write a hidden draft beside `target`, and rename it into place once it is on disk.

    This replaces whatever is there. To write where a user says, see `outputs.write_output`.
    """
    draft = target.parent / f".{target.name[:40]}.{os.urandom(4).hex()}.tmp"
    try:
        with create(draft, mode) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
        sync(target.parent)
    finally:
        with suppress(OSError):
            draft.unlink()


def create(path: StrPath, mode: int) -> BinaryIO:
    """A new file, which has `mode`, less the umask, from its first moment."""
    return open(path, "xb", _BUFFER_BYTES, opener=lambda name, flags: os.open(name, flags, mode))


def sync(path: StrPath) -> None:
    """Put a file on disk, or the renames in a folder where the system allows: Windows does not."""
    is_folder = Path(path).is_dir()
    with suppress(OSError) if is_folder else nullcontext():
        descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_WRONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
