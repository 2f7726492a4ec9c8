"""A corpus in groups, by a field. However many they are, its files are read once for them all."""

import pickle
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import starmap
from typing import IO, Any, cast

import numpy as np

from textbits.core.arrays import I64, offsets_of
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.grouping import GroupFinder, Grouping
from textbits.core.progress import reported
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch, Origin, coalesce
from textbits.corpus.files import Corpus
from textbits.corpus.narrowing import file_column, under
from textbits.corpus.shards import map_batches
from textbits.corpus.subsets import subset
from textbits.corpus.texts import Batched, Loaded, Texts, as_corpus

HELD_BYTES = 1 << 26  # of texts that wait for their group's turn; more go to a temporary file

_BATCH_COST = 1 << 10  # the bytes that a batch takes besides its text


def with_fields(texts: Texts, argument: str) -> Corpus:
    """The corpus that `argument` needs, in which a record that lacks a field has it blank."""
    if isinstance(texts, Loaded):  # which answers `field`, `where` and `by` as a Corpus does
        return cast(Corpus, texts)
    if (corpus := as_corpus(texts)) is None:
        raise UsageError(f"Texts in memory have no fields for `{argument}`. Pass files to read().")
    return Corpus([under(source) for source in corpus.sources])


def rows_by_place(places: I64) -> list[I64]:
    """The rows that hold each of the places 0, 1, 2, ...

    >>> rows_by_place(np.array([1, 0, 1]))
    [array([1]), array([0, 2])]
    """
    return np.split(np.argsort(places, kind="stable"), offsets_of(np.bincount(places))[1:-1])


@contextmanager
def partition(texts: Texts, by: str, threads: int | None) -> Iterator[Mapping[Any, Texts]]:
    """`Corpus.by`, for a job that takes one group after another.

    Groups that share a file are sorted out in one pass, and kept for as long as the block runs.
    """
    corpus, grouping = with_fields(texts, "by"), Grouping.parse(by)
    if isinstance(texts, Loaded) or file_column(corpus.sources, grouping.field) is not None:
        yield corpus.by(by)
        return

    def split(batch: Batch) -> tuple[list[Any], I64, list[Batch]]:
        keys, places = grouping.keys(batch.fields[grouping.field])
        bare = replace(batch, fields={})
        parts = [subset(bare, rows) for rows in rows_by_place(places)] if len(keys) > 1 else [bare]
        return keys, places, parts

    finder = GroupFinder(grouping)
    with closing(_Store()) as store:
        stored = [
            (number, store.put(part))
            for keys, places, parts in map_batches(split, corpus, threads, fields=[grouping.field])
            for number, part in zip(finder.number(keys, places).tolist(), parts, strict=True)
        ]
        names, group_of = finder.groups()
        groups = [_Stored(store, []) for _ in range(len(names) + 1)]  # the last is for no group
        for number, item in stored:
            groups[group_of[number]].items.append(item)
        yield dict(zip(names, map(Batched, groups), strict=False))


@contextmanager
def together(groups: Mapping[Any, Texts], threads: int | None) -> Iterator[Mapping[Any, Texts]]:
    """The same groups. If `Corpus.by` made them from records, one pass reads them all."""
    made = [texts.group for texts in groups.values() if isinstance(texts, Corpus) and texts.group]
    if len(made) < max(len(groups), 3) or len({(id(whole), by) for whole, by, _ in made}) > 1:
        yield groups
        return
    with ExitStack() as stack:  # `by` has given the notes already
        parts, _ = reported(stack.enter_context, partition(made[0][0], made[0][1], threads))
        own = (parts.get(name, []) for *_, name in made)
        yield dict(zip(groups, own, strict=True))


def as_documents(groups: Mapping[Any, Texts], threads: int | None) -> Batched:
    """Each group as one document, with the group's name for its id. They can be read once."""

    def whole(name: Any, texts: Texts) -> Batch:
        paragraphs = map_batches(_as_paragraphs, texts, threads)
        return Batch(Strings.one(b"".join(paragraphs)), [Origin("", range(1), [name])])

    return Batched(starmap(whole, groups.items()))


def _as_paragraphs(batch: Batch) -> bytes:
    return np.insert(batch.texts.data, batch.texts.offsets[1:].repeat(2), ord("\n")).tobytes()


class _Store:
    """Keeps batches: the first in memory, and the others at a position of a temporary file."""

    def __init__(self) -> None:
        self._room = HELD_BYTES
        self._file: IO[bytes] | None = None

    def put(self, batch: Batch) -> Batch | int:
        self._room -= len(batch.texts.data) + _BATCH_COST
        if self._room >= 0:
            return batch
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            position = self._file.tell()
            pickle.dump(batch, self._file, protocol=5)
        except OSError as error:
            raise TextbitsError(
                f"Cannot write a temporary file: {error.strerror}. "
                "Set TMPDIR to a folder with free space."
            ) from error
        return position

    def get(self, item: Batch | int) -> Batch:
        if isinstance(item, Batch):
            return item
        assert self._file is not None
        self._file.seek(item)
        batch: Batch = pickle.load(self._file)
        return batch

    def close(self) -> None:
        if self._file is not None:
            self._file.close()


@dataclass
class _Stored:
    """One group's batches, which can be read again and again."""

    store: _Store
    items: list[Batch | int]

    def __iter__(self) -> Iterator[Batch]:
        return coalesce(map(self.store.get, self.items))
