"""Many strings in two arrays: the form in which text reaches kernels."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from textbits.core.arrays import I64, U8, Array, Out, offsets_of
from textbits.core.intrinsics import BLOCK, at, copy, copy_block
from textbits.core.jit import kernel
from textbits.core.python_strings import as_utf8

if TYPE_CHECKING:
    from textbits.core.container import Saved

_FEW, _SHORT = 64, 4096  # strings, and characters in all, that do not pay for loading a kernel


@dataclass(eq=False, slots=True)  # not frozen, which would double the cost of making one
class Strings:
    """String `i` is the UTF-8 in `data[offsets[i]:offsets[i + 1]]`, as in Arrow.

    The offsets run from 0 to `len(data)`. A lone surrogate is kept, as three bytes.

    >>> Strings.of(["un", "", "été"]).tolist()
    ['un', '', 'été']
    """

    data: U8
    offsets: I64

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Strings":
        """Encode Python strings. Unlike PyArrow, this leaves no UTF-8 copy inside them."""
        worth_a_kernel = len(texts) > _FEW or sum(map(len, texts)) > _SHORT
        if worth_a_kernel and (encoded := as_utf8(tuple(texts))) is not None:
            return cls(*encoded)
        if len(texts) == 1:
            return cls.one(str.encode(texts[0], "utf-8", "surrogatepass"))
        try:
            return cls.of_bytes(map(str.encode, texts))
        except UnicodeEncodeError:
            return cls.of_bytes(str.encode(text, "utf-8", "surrogatepass") for text in texts)

    @classmethod
    def of_bytes(cls, encoded: Iterable[bytes]) -> "Strings":
        """Join strings that are UTF-8 already, each while it is still in the processor's cache."""
        joined = io.BytesIO()
        lengths = np.fromiter(map(joined.write, encoded), np.int64)
        return cls(np.frombuffer(joined.getvalue(), np.uint8), offsets_of(lengths))

    @classmethod
    def one(cls, encoded: bytes | U8) -> "Strings":
        """One string that is UTF-8 already, with no copy."""
        data = encoded if isinstance(encoded, np.ndarray) else np.frombuffer(encoded, np.uint8)
        return cls(data, np.array((0, len(data)), np.int64))

    @classmethod
    def from_arrow(cls, column: Any) -> "Strings":
        """View one Arrow array of any string type; a null becomes an empty string."""
        if str(column.type) != "large_string":  # even a needless cast imports pyarrow.compute
            column = column.cast("large_string")
        if column.null_count:
            column = column.fill_null("")
        if not len(column):
            return cls.of([])
        _, offsets, data = column.buffers()
        edges = np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset)
        return cls(np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]], edges - edges[0])

    @classmethod
    def concatenate(cls, parts: Sequence["Strings"]) -> "Strings":
        """The strings of all the parts, in order."""
        if len(parts) < 2:
            return parts[0] if parts else cls.of([])
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.data for part in parts]), offsets_of(lengths))

    @classmethod
    def from_saved(cls, saved: "Saved", name: str) -> "Strings":
        """Read and check what `to_arrays(name)` wrote."""
        data = saved.array(f"{name}.data", np.uint8)
        offsets = saved.offsets(f"{name}.offsets", len(data))
        str(data.data, "utf-8", "surrogatepass")
        saved.require((data[offsets[offsets < len(data)]] >> 6 != 2).all(), name)
        return cls(data, offsets)

    def to_arrow(self) -> Any:
        """View the strings as an Arrow array."""
        import pyarrow

        buffers = map(pyarrow.py_buffer, (self.offsets, self.data))
        return pyarrow.LargeStringArray.from_buffers(len(self), *buffers)

    def to_arrays(self, name: str) -> dict[str, Array]:
        """The arrays to save."""
        return {f"{name}.data": self.data, f"{name}.offsets": self.offsets}

    @property
    def lengths(self) -> I64:
        """Each string's size in bytes."""
        return self.offsets[1:] - self.offsets[:-1]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, i: int) -> str:
        return str(self.data[self.offsets[i] : self.offsets[i + 1]].data, "utf-8", "surrogatepass")

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Strings)
            and np.array_equal(self.offsets, other.offsets)
            and np.array_equal(self.data, other.data)
        )

    def slice(self, start: int, stop: int) -> "Strings":
        """A view of the strings from `start` up to `stop`."""
        offsets = self.offsets[start : stop + 1]
        return Strings(self.data[offsets[0] : offsets[-1]], offsets - offsets[0])

    def tolist(self) -> list[str]:
        """Decode every string."""
        if len(self) > 200 and len(self.data) < 96 * len(self):  # one decode beats many
            joined = np.empty(self.offsets[-1] + len(self) + BLOCK, np.uint8)
            _join_with_nuls(self.data, np.ascontiguousarray(self.offsets), joined)
            texts = str(joined[: -BLOCK - 1].data, "utf-8", "surrogatepass").split("\0")
            if len(texts) == len(self):  # then none holds a NUL of its own
                return texts
        raw = self.data.tobytes()
        edges = pairwise(self.offsets.tolist())
        return [raw[start:end].decode("utf-8", "surrogatepass") for start, end in edges]


@kernel
def _join_with_nuls(data: U8, offsets: I64, joined: Out[U8]) -> None:
    for i in range(len(offsets) - 1):
        start, end = offsets[i], offsets[i + 1]
        if end <= start + BLOCK <= len(data):  # too much, which the next string overwrites
            copy_block(data, start, joined, start + i)
        else:
            copy(data[start:end], joined[start + i :])
        joined[at(end + i)] = 0
