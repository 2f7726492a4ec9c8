"""The texts that an index keeps for its snippets, compressed a batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from textbits.core.arrays import I64, U8, Array, Bools, offsets_of
from textbits.core.container import Saved
from textbits.core.errors import TextbitsError
from textbits.core.string_ops import take
from textbits.core.strings import Strings

_LARGEST_RATIO = 1 << 16  # more than Zstandard can compress by
_DAMAGED = "The index's texts are damaged. Build it again."


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive texts, as one Zstandard frame."""

    frame: U8
    offsets: I64

    @classmethod
    def of(cls, texts: Strings) -> "Block":
        """Compress texts."""
        import pyarrow

        frame = pyarrow.Codec("zstd", 1).compress(texts.data, asbytes=True)
        return cls(np.frombuffer(frame, np.uint8), texts.offsets)

    def texts(self) -> Strings:
        """Decompress them."""
        import pyarrow

        try:
            data = pyarrow.decompress(self.frame, int(self.offsets[-1]), "zstd", asbytes=True)
        except OSError as error:
            raise TextbitsError(_DAMAGED) from error
        return Strings(np.frombuffer(data, np.uint8), self.offsets)


@dataclass(frozen=True, eq=False)
class Store:
    """The text of each document."""

    blocks: Sequence[Block]

    @classmethod
    def from_saved(cls, saved: Saved, documents: int) -> "Store":
        """Read and check what `to_arrays` wrote."""
        frames = saved.array("texts.frames", np.uint8)
        edges = saved.offsets("texts.edges", len(frames))
        firsts = saved.offsets("texts.firsts", documents, len(edges) - 1)
        sizes = saved.array("texts.sizes", np.int64, documents, below=len(frames) * _LARGEST_RATIO)
        saved.require(sizes.sum(dtype=float) <= len(frames) * _LARGEST_RATIO, "texts")
        pairs = zip(pairwise(edges), pairwise(firsts), strict=True)
        return cls([Block(frames[a:b], offsets_of(sizes[c:d])) for (a, b), (c, d) in pairs])

    def to_arrays(self) -> dict[str, Array]:
        """The arrays to save."""
        frames = [block.frame for block in self.blocks]
        sizes = [np.diff(block.offsets) for block in self.blocks]
        return {
            "texts.frames": np.concatenate([np.zeros(0, np.uint8), *frames]),
            "texts.edges": offsets_of(np.array(list(map(len, frames)), np.int64)),
            "texts.firsts": self._firsts,
            "texts.sizes": np.concatenate([np.zeros(0, np.int64), *sizes]),
        }

    def __getitem__(self, document: int) -> str:
        block = int(self._firsts.searchsorted(document, "right")) - 1
        try:
            return self.blocks[block].texts()[document - self._firsts[block]]
        except UnicodeDecodeError as error:
            raise TextbitsError(_DAMAGED) from error

    def keep(self, kept: Bools) -> "Store":
        """The texts of the documents that are kept, and no trace of the others."""
        owns = (kept[start:stop] for start, stop in pairwise(self._firsts))
        return Store(
            [
                block if own.all() else Block.of(take(block.texts(), np.flatnonzero(own)))
                for block, own in zip(self.blocks, owns, strict=True)
                if own.any()
            ]
        )

    @cached_property
    def _firsts(self) -> I64:
        return offsets_of(np.array([len(block.offsets) - 1 for block in self.blocks], np.int64))
