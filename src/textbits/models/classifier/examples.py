"""Labelled texts from files. A label is a field of a record, or the name of a folder or mailbox."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePath
from typing import Any

from textbits.core.errors import TextbitsError
from textbits.core.progress import advance
from textbits.corpus import formats
from textbits.corpus.batch import Batch
from textbits.corpus.compression import extensions
from textbits.corpus.files import Corpus
from textbits.corpus.source import Source
from textbits.corpus.windows import head

_TABLES = ("jsonl", "json", "csv", "tsv", "parquet", "xlsx")
_MAILDIR = ("cur", "new")


def read_labelled(
    corpora: Mapping[str, Corpus], field: str | None, by_path: bool = False
) -> tuple[list[str], list[Any]]:
    """The texts and labels of some paths, each with its corpus.

    A table's labels are in `field`, by default "label". Other files, and with `by_path` tables
    too, take theirs from where they lie.
    """
    sources = [source for corpus in corpora.values() for source in corpus.sources]
    may_be_table = not by_path and (field is not None or len(sources) == 1)
    sources = [_settled(source, may_be_table) for source in sources]
    places: list[str | None] = [
        None if field is not None or (source.format in _TABLES and not by_path) else place
        for source, place in zip(sources, _places(corpora, sources), strict=True)
    ]
    texts: list[str] = []
    labels: list[Any] = []
    for place, group in groupby(zip(places, sources, strict=True), lambda pair: pair[0]):
        asked = [field or "label"] if place is None else []
        try:
            for batch in Corpus([source for _, source in group]).batches(asked):
                advance(len(batch), len(batch.texts.data))
                texts += batch.texts.tolist()
                labels += _labels_of(batch, asked[0]) if asked else [place] * len(batch)
        except TextbitsError as error:
            if field is not None or "no field 'label'" not in str(error):
                raise
            raise TextbitsError(
                f"{error} Name the field with --label-field, or add --label-by-path."
            ) from error
    return texts, labels


def _labels_of(batch: Batch, field: str) -> list[Any]:
    labels = batch.fields[field]
    for row, label in enumerate(labels):
        if label is None or (isinstance(label, str) and not label.strip()):
            name = [i for o in batch.origins for i in replace(o, given_ids=None).ids][row]
            raise TextbitsError(f"{name} has nothing in {field!r}. Label it or leave it out.")
    return labels


def _settled(source: Source, may_be_table: bool) -> Source:
    """`label TAB text` often comes in a .txt file, or in one with no extension."""
    known = formats.settled(source)
    if may_be_table and known.format == "text" and source.format is None:
        start = head(source, decode=source.encoding != "utf-8")
        if b"\t" in start.strip().partition(b"\n")[0]:
            return replace(source, format="tsv", per=None)
        if formats.format_by_name(source.location) is None:
            return formats.settled(source, wants_fields=True)
    return known


def _places(corpora: Mapping[str, Corpus], sources: list[Source]) -> list[str]:
    """Among several paths each folder is a label; a lone folder holds a folder or file a label."""
    whole = [
        len(corpora) > 1 and Path(path).is_dir() for path, c in corpora.items() for _ in c.sources
    ]
    places = list(map(_place, sources, whole))
    if len(set(places)) == 1 and len(corpora) == len(sources) > 1:  # files named one by one
        return [_stem(PurePath(source.path).name) for source in sources]
    return places


def _place(source: Source, whole_folder: bool) -> str:
    """The name of the folder or mailbox that a file stands for."""
    parts = PurePath(os.path.normpath(source.location)).parts
    depth = len(PurePath(source.name).parts)  # below the path that was given
    one_text = source.format in ("eml", "html") or (
        source.format == "text" and source.per in (None, "file")
    )
    if source.format == "eml" and parts[-2] in _MAILDIR:
        parts, depth = parts[:-1], max(depth - 1, 1)
    if whole_folder or depth > 1:
        return parts[-depth - whole_folder].lstrip(".")  # a Maildir's folders start with a dot
    return parts[-2].lstrip(".") if one_text else _stem(parts[-1])


def _stem(name: str) -> str:
    return name[: len(name) - len("".join(extensions(name)))]
