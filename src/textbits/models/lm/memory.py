"""Refusing a model that would not fit in memory, before the system kills the process."""

import math
import mmap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from textbits.core.errors import TextbitsError
from textbits.core.strings import Strings
from textbits.models.lm.trie import MOST_NODES

_BYTES_A_NODE = 40  # the model's own arrays, each node's count, and room to work
_NEGLIGIBLE = 1 << 27


def require_room(nodes: int, order: int) -> None:
    """Refuse to build a model of so many n-grams unless it fits."""
    if nodes > MOST_NODES:
        raise _too_large(order, f"it has {nodes:,} n-grams, and the limit is {MOST_NODES:,}")
    if (needed := nodes * _BYTES_A_NODE) > (free := free_memory()):
        sizes = f"{needed / 2**20:,.0f} MiB, and {free / 2**20:,.0f} MiB are free"
        raise _too_large(order, f"its {nodes:,} n-grams need {sizes}")


def watched(stream: Iterable[Strings], order: int) -> Iterator[Strings]:
    """Stop reading text once its counts take more memory than is left: merging them doubles it."""
    before = _resident()
    for texts in stream:
        if (taken := _resident() - before) > _NEGLIGIBLE and taken > free_memory():
            raise _too_large(order, f"its counts already take {taken / 2**20:,.0f} MiB")
        yield texts


@contextmanager
def within_memory(order: int) -> Iterator[None]:
    """Give the remedy if the system itself refuses memory."""
    try:
        yield
    except MemoryError as error:
        raise _too_large(order, "the system refused more") from error


def free_memory() -> float:
    """The bytes left on this machine and in this container; inf where the system does not say."""
    free = math.inf
    with suppress(OSError, IndexError):
        free = 1024 * int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0])
    with suppress(OSError, ValueError):  # a container without a limit says "max"
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()) - _resident())
    return free


def _resident() -> int:
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
    return 0


def _too_large(order: int, reason: str) -> TextbitsError:
    lower = f"an order below {order}, or " if order > 1 else ""
    return TextbitsError(f"The model would not fit in memory: {reason}. Use {lower}less text.")
