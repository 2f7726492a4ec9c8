"""Reading `texts` more than once."""

import tempfile
import weakref
from collections.abc import Iterator
from typing import IO

import numpy as np

from textbits.core.strings import Strings
from textbits.corpus.batch import Batch
from textbits.corpus.texts import Texts, batches, numbered

HELD_BYTES = 32 << 20


class Replay:
    """Yields the same batches at each pass. Finish one pass before starting the next.

    A small corpus stays in memory. A large one is read again, or from a temporary file if it
    came as an iterator.
    """

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._first: Iterator[Batch] | None = batches(texts)
        self._held: list[Batch] | None = []
        self._spool: IO[bytes] | None = None
        self._spooled = 0

    def __iter__(self) -> Iterator[Batch]:
        first, self._first = self._first, None
        if first is not None:
            return self._recording(first)
        if self._held is not None:
            return iter(self._held)
        return batches(self._texts) if self._spool is None else numbered(self._read(self._spool))

    def _recording(self, stream: Iterator[Batch]) -> Iterator[Batch]:
        size = 0
        for batch in stream:
            size += len(batch.texts.data) + 100 * len(batch)
            if self._held is None:
                self._write(batch)
            else:
                self._held.append(batch)
                if size > HELD_BYTES:
                    self._release(self._held)
            yield batch

    def _release(self, held: list[Batch]) -> None:
        self._held = None
        if isinstance(self._texts, Iterator):
            self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - closed with this object
            weakref.finalize(self, self._spool.close)
            for batch in held:
                self._write(batch)

    def _write(self, batch: Batch) -> None:
        if self._spool is not None:
            np.save(self._spool, batch.texts.data)
            np.save(self._spool, batch.texts.offsets)
            self._spooled += 1

    def _read(self, spool: IO[bytes]) -> Iterator[Strings]:
        spool.seek(0)
        for _ in range(self._spooled):
            yield Strings(np.load(spool), np.load(spool))
