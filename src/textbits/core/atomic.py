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


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Write to a hidden neighbour of `path`, and rename it into place once it is on disk."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe stays one
            with Path(path).open("wb") as stream:
                yield stream
            return
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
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
