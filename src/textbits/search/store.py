"""The texts that an index keeps for its snippets and concordances, compressed a batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from textbits.core.arrays import I64, U8, Array, Bools, offsets_of
from textbits.core.compression import zstd_module
from textbits.core.container import Saved
from textbits.core.errors import TextbitsError
from textbits.core.string_ops import character_counts, take
from textbits.core.strings import Strings
from textbits.corpus.batch import in_batches
from textbits.query.matcher import DAMAGED
from textbits.tokens.encoder import passages
from textbits.tokens.scanner import scan
from textbits.tokens.sentences import split_sentences
from textbits.tokens.tokenizer import Tokenizer

BYTES, CHARACTERS, WORDS, OPENS_SENTENCE = range(4)  # the rows of an outline

_PAGE = 1 << 15  # bytes of text
_PASSAGE = 192  # bytes, so that the numbers of an outline take one byte each as a rule
_LARGEST_RATIO = 1 << 16  # more than Zstandard can compress by


@dataclass(frozen=True, eq=False)
class CompressedTexts:
    """Consecutive texts, as a Zstandard frame per page, so that each can be read alone.

    The `outline` has a column per passage: a sentence, or a part of a long one. It leads from a
    word's position to its place in the text, which need not be read up to there.
    """

    frames: U8
    sizes: Array  # of the texts, in bytes; a row per text if it has several fields
    pages: I64 | None  # where each frame starts; None if one frame holds all, as in older files
    outline: Array | None

    @classmethod
    def of(cls, texts: Strings, fields: int, outlined: bool) -> "CompressedTexts":
        """Compress documents, each of which is so many of the texts."""
        compress, starts = zstd_module().compress, range(0, len(texts.data), _PAGE)
        frames = Strings.of_bytes(compress(texts.data[i : i + _PAGE], 1) for i in starts)
        sizes = _narrow(texts.lengths.reshape(-1, fields) if fields > 1 else texts.lengths)
        return cls(frames.data, sizes, frames.offsets, _outline(texts) if outlined else None)

    @classmethod
    def from_saved(cls, saved: Saved, number: int) -> "CompressedTexts":
        """Read and check what `to_arrays` wrote."""
        frames, sizes = saved.array(f"texts.{number}", np.uint8), saved.arrays[f"sizes.{number}"]
        saved.require(sizes.dtype.kind == "u" and sizes.ndim in (1, 2), "texts")
        saved.require((size := sizes.sum(dtype=float)) <= len(frames) * _LARGEST_RATIO, "texts")
        pages, outline = None, saved.arrays.get(f"outline.{number}")
        if f"pages.{number}" in saved.arrays:
            pages = saved.offsets(f"pages.{number}", len(frames), -(-int(size) // _PAGE))
        if outline is not None:
            saved.require(outline.dtype in (np.uint8, np.uint16, np.uint32), "outline")
            saved.require(outline.ndim == 2 and len(outline) == 4, "outline")
        return cls(frames, sizes, pages, outline)

    def to_arrays(self, number: int) -> dict[str, Array]:
        """The arrays to save."""
        names = "texts", "sizes", "pages", "outline"
        each = zip(names, (self.frames, self.sizes, self.pages, self.outline), strict=True)
        return {f"{name}.{number}": array for name, array in each if array is not None}

    def read(self, start: int, end: int) -> U8:
        """Some of the bytes, from the pages that they are on."""
        if start == end:
            return np.zeros(0, np.uint8)
        size = int(self.offsets[-1])
        edges, page = ([0, len(self.frames)], size) if self.pages is None else (self.pages, _PAGE)
        data = b"".join(
            _decompressed(self.frames[edges[p] : edges[p + 1]], min(page, size - p * page))
            for p in range(start // page, -(-end // page))
        )
        return np.frombuffer(data, np.uint8, end - start, start % page)

    def keep(self, kept: Bools) -> "CompressedTexts":
        """The documents where the mask holds."""
        sizes, fields = self.sizes.ravel(), self.sizes.size // len(kept)
        texts = Strings(self.read(0, int(self.offsets[-1])), offsets_of(sizes.astype(np.int64)))
        return self.of(take(texts, kept.repeat(fields)), fields, self.outline is not None)

    @cached_property
    def offsets(self) -> I64:
        """Where each document starts."""
        sizes = self.sizes.astype(np.int64)
        return offsets_of(sizes.sum(axis=1) if sizes.ndim > 1 else sizes)


def _decompressed(frame: U8, size: int) -> bytes:
    """A frame that should hold `size` bytes. A forged one cannot take up more memory."""
    zstd = zstd_module()
    try:
        data: bytes = zstd.ZstdDecompressor().decompress(frame, size + 1)
    except zstd.ZstdError as error:
        raise TextbitsError(DAMAGED) from error
    if len(data) != size:
        raise TextbitsError(DAMAGED)
    return data


def _outline(texts: Strings) -> Array:
    rules, sentences = Tokenizer.of("words").rules, split_sentences(texts).texts
    cut = passages(sentences, rules, _PASSAGE)
    outline = np.zeros((4, len(cut)), np.int64)
    outline[BYTES], outline[CHARACTERS] = cut.lengths, character_counts(cut)
    outline[OPENS_SENTENCE, cut.offsets.searchsorted(sentences.offsets[:-1])] = 1
    rules, done = Tokenizer(segment=False).rules, 0  # words that need segmenting are never used
    for some in in_batches(cut):
        outline[WORDS, done : done + len(some)] = np.diff(scan(some, rules).offsets)
        done += len(some)
    return _narrow(outline)


def _narrow(numbers: Array) -> Array:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


@dataclass(frozen=True, eq=False)
class Store:
    """The text of each document."""

    blocks: Sequence[CompressedTexts]

    @classmethod
    def from_saved(cls, saved: Saved, documents: int) -> "Store":
        """Read and check what `to_arrays` wrote."""
        blocks: list[CompressedTexts] = []
        while f"texts.{len(blocks)}" in saved.arrays:
            blocks.append(CompressedTexts.from_saved(saved, len(blocks)))
        saved.require(sum(len(block.sizes) for block in blocks) == documents, "texts")
        return cls(blocks)

    def to_arrays(self) -> dict[str, Array]:
        """The arrays to save: some per block, as joining them would take as much memory again."""
        arrays = (block.to_arrays(number) for number, block in enumerate(self.blocks))
        return {name: array for own in arrays for name, array in own.items()}

    def __getitem__(self, document: int) -> str:
        number = int(self._firsts.searchsorted(document, "right")) - 1
        block, own = self.blocks[number], document - int(self._firsts[number])
        try:
            data = block.read(*block.offsets[own : own + 2].tolist())
            return str(data.data, "utf-8", "surrogatepass")
        except UnicodeDecodeError as error:
            raise TextbitsError(DAMAGED) from error

    def keep(self, kept: Bools) -> "Store":
        """The texts of the documents that are kept, and no trace of the others."""
        owns = (kept[start:stop] for start, stop in pairwise(self._firsts))
        each = zip(self.blocks, owns, strict=True)
        return Store([block if own.all() else block.keep(own) for block, own in each if own.any()])

    @cached_property
    def _firsts(self) -> I64:
        return offsets_of(np.array([len(block.sizes) for block in self.blocks], np.int64))


class Unpacked:
    """A store's texts in one array, into which a page is decompressed when it is first asked for.

    Threads can share one: at worst, two write the same bytes.
    """

    def __init__(self, store: Store) -> None:
        blocks, none = store.blocks, np.zeros(0, np.int64)
        self._blocks, sizes = blocks, np.array([b.offsets[-1] for b in blocks], np.int64)
        self._firsts, data = offsets_of(sizes), np.empty(sizes.sum(), np.uint8)
        by_field = np.concatenate([none, *(b.sizes.ravel().astype(np.int64) for b in blocks)])
        by_document = np.concatenate([none, *(np.diff(b.offsets) for b in blocks)])
        self.fields = Strings(data, offsets_of(by_field))
        self.documents = Strings(data, offsets_of(by_document))
        each = zip(blocks, pairwise(self._firsts), strict=True)
        pages = [np.arange(a, b, b + 1 if own.pages is None else _PAGE) for own, (a, b) in each]
        self._pages = np.concatenate([*pages, self._firsts[-1:]])
        self._block_of_page = np.arange(len(blocks)).repeat(list(map(len, pages)))
        self._is_missing = np.ones(len(self._block_of_page), np.bool_)

    def load(self, starts: I64, ends: I64) -> None:
        """Decompress the pages that these ranges of bytes touch."""
        if not self._is_missing.any():
            return
        size = len(self._pages)
        opening = np.bincount(self._pages[1:].searchsorted(starts, "right"), minlength=size)
        closing = np.bincount(self._pages[:-1].searchsorted(ends), minlength=size)
        for page in np.flatnonzero(((opening - closing).cumsum()[:-1] > 0) & self._is_missing):
            (start, end), number = self._pages[page : page + 2], self._block_of_page[page]
            first = self._firsts[number]
            self.fields.data[start:end] = self._blocks[number].read(start - first, end - first)
            self._is_missing[page] = False
