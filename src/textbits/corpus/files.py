"""`read`: files, folders and globs as one corpus."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textbits.core.atomic import StrPath
from textbits.core.errors import TextbitsError, check_choice
from textbits.corpus.batch import Batch, coalesce
from textbits.corpus.formats import jsonl, parquet, text
from textbits.corpus.source import STANDARD_INPUT, Source, extension

_READERS = {".txt": text.read, ".jsonl": jsonl.read, ".parquet": parquet.read}


@dataclass(frozen=True)
class Corpus:
    """Documents in files, read afresh at each pass. Iterating yields each one's text."""

    sources: Sequence[Source]

    def batches(self, fields: Sequence[str] = ()) -> Iterator[Batch]:
        """The documents, with these other fields."""
        return coalesce(
            batch
            for source in self.sources
            for batch in _READERS.get(extension(source.path), text.read)(source, fields)
        )

    def __iter__(self) -> Iterator[str]:
        for batch in self.batches():
            yield from batch.texts.tolist()

    @property
    def ids(self) -> list[Any]:
        """Each document's id."""
        return [name for batch in self.batches() for name in batch.ids]

    def field(self, name: str) -> list[Any]:
        """Each document's value of another field."""
        return [value for batch in self.batches([name]) for value in batch.fields[name]]


def read(
    *paths: StrPath,
    text_field: str | None = None,
    id_field: str | None = None,
    per: str | None = None,
    encoding: str = "utf-8",
) -> Corpus:
    """Name a corpus: files, folders, globs, or `-` for standard input. Nothing is read yet."""
    if per is not None:
        check_choice("per", per, ("file", "line", "paragraph"))
    files = [file for path in paths for file in _expand(os.fspath(path))]
    return Corpus([Source(file, text_field, id_field, per, encoding) for file in files])


def _expand(path: str) -> list[str]:
    if Path(path).is_dir():
        return sorted(str(f) for f in Path(path).rglob("*") if extension(f.name) in _READERS)
    if path == STANDARD_INPUT or Path(path).exists():
        return [path]
    if matches := sorted(glob.glob(path, recursive=True)):  # noqa: PTH207 - may be absolute
        return [file for match in matches for file in _expand(match)]
    raise TextbitsError(f"{path} does not exist. Check the path.")
