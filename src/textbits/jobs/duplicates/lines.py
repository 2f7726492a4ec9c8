"""Lines that many documents repeat, such as menus, footers and notices about cookies.

Two lines are the same if their bytes are, leaving out the spaces at either end. Blank lines do not
count. Only a hash of each distinct line is kept, and the text of those that are common.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I64, U8, U64, Out, largest, offsets_of
from textbits.core.errors import check_whole
from textbits.core.hashing import HashCounter, HashSet, hash_bytes
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.sorting import row_order
from textbits.core.string_ops import gather
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.corpus.batch import Batch
from textbits.corpus.blocks import find
from textbits.corpus.shards import map_batches
from textbits.corpus.texts import Texts

_NEWLINE, _SPACE = b"\n "


class Lines(NamedTuple):
    """Line `i` is the bytes from `starts[i]` to `ends[i]`, and lies in document `documents[i]`."""

    starts: I64
    ends: I64
    documents: I64
    hashes: U64

    @classmethod
    def of(cls, texts: Strings) -> "Lines":
        """Every line that is not blank."""
        room = len(texts.data) // 2 + len(texts) + 1  # only the part that is written takes memory
        starts, ends, documents = np.empty((3, room), np.int64)
        hashes = np.empty(room, np.uint64)
        n = _split(texts.data, texts.offsets, starts, ends, documents, hashes)
        return cls(starts[:n], ends[:n], documents[:n], hashes[:n])

    def once_per_document(self) -> "Lines":
        """The first of each document's equal lines, in order."""
        order = row_order(self.hashes[:, None], [64])
        hashes, documents = self.hashes[order], self.documents[order]
        kept = np.ones(len(order), np.bool_)
        kept[order[1:]] = (hashes[1:] != hashes[:-1]) | (documents[1:] != documents[:-1])
        return Lines(self.starts[kept], self.ends[kept], self.documents[kept], self.hashes[kept])


def repeated_lines(
    texts: Texts, min_documents: int = 2, *, k: int | None = None, threads: int | None = None
) -> Table:
    """The lines that stand in at least `min_documents` documents, commonest first.

    >>> repeated_lines(["Home\\nRain today\\nLog in", "Home\\nSun\\nLog in", " Home "])
    line    documents
    Home            3
    Log in          2
    """
    least = check_whole("min_documents", min_documents, 2)
    k = k if k is None else check_whole("k", k)
    lines, documents = commonest(map_batches(_distinct_lines, texts, threads), least, k)
    return Table({"line": lines, "documents": documents})


def commonest(
    parts: Iterable[tuple[U8, Lines]], least: int, top: int | None
) -> tuple[list[str], I64]:
    """The `top` lines that occur at `least` so often, and their counts. A part has its bytes."""
    counter, common, hashes = HashCounter(), [], [np.zeros(0, np.uint64)]
    for data, lines in parts:
        now_common = counter.add(lines.hashes) == least
        common.append(gather(data, lines.starts[now_common], lines.ends[now_common]))
        hashes.append(lines.hashes[now_common])
    counts, spelled = counter.counts_of(np.concatenate(hashes)), Strings.concatenate(common)
    rows = largest(counts, top)
    return [spelled[row] for row in rows.tolist()], counts[rows]


def line_hashes(texts: Strings) -> tuple[U64, I64]:
    """A hash of each line, once for each document that has it; and how many each document has."""
    lines = Lines.of(texts).once_per_document()
    return lines.hashes, np.bincount(lines.documents, minlength=len(texts))


def common_lines(parts: Iterable[tuple[U64, I64]], least: int) -> HashSet:
    """Of a corpus's `line_hashes`, those that stand in at least so many documents.

    Documents with all the same lines count as one, or nothing would be left of any of them.
    """
    lines, documents, common = HashCounter(), HashCounter(), []
    for hashes, sizes in parts:
        sums = np.diff(np.append(np.uint64(0), hashes.cumsum())[offsets_of(sizes)])
        fresh = hashes[np.repeat(documents.add(sums) == 1, sizes)]
        common.append(fresh[lines.add(fresh) == least])
    return HashSet.of(common)


def without_lines(texts: Strings, common: HashSet) -> tuple[Strings, I64]:
    """The texts less those lines and their line breaks, and how many lines each one lost.

    >>> texts = Strings.of(["Home\\nRain\\nLog in", "Home\\nSun\\n\\n  Log in\\n"])
    >>> edited, removed = without_lines(texts, common_lines([line_hashes(texts)], 2))
    >>> edited.tolist(), removed.tolist()
    (['Rain\\n', 'Sun\\n\\n'], [2, 2])
    """
    lines = Lines.of(texts)
    found, _ = common.find(lines.hashes)
    starts, ends, documents = lines.starts[found], lines.ends[found], lines.documents[found]
    _widen(texts.data, texts.offsets, documents, starts, ends)
    kept = gather(texts.data, np.append(0, ends), np.append(starts, len(texts.data)))
    removed = np.bincount(documents, minlength=len(texts))
    offsets = texts.offsets - offsets_of(ends - starts)[offsets_of(removed)]
    return Strings(kept.data, offsets), removed


def _distinct_lines(batch: Batch) -> tuple[U8, Lines]:
    return batch.texts.data, Lines.of(batch.texts).once_per_document()


@inline
def _line_end(data: U8, i: int, end: int) -> int:
    return find(data[:end], i, _NEWLINE, _NEWLINE, _NEWLINE)


@kernel
def _split(
    data: U8, offsets: I64, starts: Out[I64], ends: Out[I64], documents: Out[I64], hashes: Out[U64]
) -> int:
    n = 0
    for document in range(len(offsets) - 1):
        start, last = offsets[document], offsets[document + 1]
        while start < last:
            if data[at(start)] <= _SPACE:
                start += 1
                continue
            end = stop = _line_end(data, start, last)
            while data[at(end - 1)] <= _SPACE:
                end -= 1
            starts[at(n)], ends[at(n)], documents[at(n)] = start, end, document
            hashes[at(n)] = hash_bytes(data, start, end, 0)
            n, start = n + 1, stop + 1
    return n


@kernel
def _widen(data: U8, offsets: I64, documents: I64, starts: Out[I64], ends: Out[I64]) -> None:
    """Extend each line over the spaces around it and the line break after it."""
    for i in range(len(starts)):
        first, last = offsets[documents[i]], offsets[documents[i] + 1]
        while starts[i] > first and data[starts[i] - 1] != _NEWLINE:
            starts[i] -= 1
        ends[i] = min(_line_end(data, ends[i], last) + 1, last)
