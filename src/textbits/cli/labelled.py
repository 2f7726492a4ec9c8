"""Labelled texts from files. A label is a field of a record, or the name of a folder or mailbox."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path, PurePath
from typing import Any

from textbits.core.compression import extensions
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.grouping import Grouping
from textbits.core.progress import note
from textbits.corpus import formats
from textbits.corpus.batch import Batch
from textbits.corpus.blocks import head
from textbits.corpus.files import Corpus
from textbits.corpus.groups import rows_by_place
from textbits.corpus.narrowing import under
from textbits.corpus.request import MissingFieldError
from textbits.corpus.shards import map_batches
from textbits.corpus.source import Source
from textbits.corpus.texts import Batched


def read_labelled(
    paths: Sequence[str],
    corpora: Sequence[Corpus],
    field: str | None,
    by_path: bool,
    threads: int | None,
    kept: Sequence[str] = (),
) -> tuple[Batched, list[Any]]:
    """The texts and labels of some paths, each with its corpus.

    A table's labels are in `field`, by default "label". Other files, and with `by_path` tables
    too, take theirs from where they lie. The batches hold the fields `kept`.
    """
    if field is None:
        several = len(paths) > 1  # a lone folder is no label, but its entries are
        pairs = zip(corpora, paths, strict=True)
        corpora = [without_subfolders(corpus, [path] if several else []) for corpus, path in pairs]
    sources = [source for corpus in corpora for source in corpus.sources]
    files = Counter(
        source.location if source.url else os.path.realpath(source.location) for source in sources
    )
    if repeated := [file for file, times in files.items() if times > 1]:
        raise UsageError(f"{repeated[0]} is given twice. Give each file once, under one label.")
    may_be_table = not by_path and (field is not None or len(sources) == 1)
    sources = [_with_format(source, may_be_table) for source in sources]
    names: list[str | None] = [
        None if field is not None or (source.format in formats.TABLES and not by_path) else name
        for source, name in zip(sources, _path_labels(paths, corpora, sources), strict=True)
    ]
    texts: list[Batch] = []
    labels: list[Any] = []
    for name, group in groupby(zip(names, sources, strict=True), lambda pair: pair[0]):
        corpus = Corpus([under(source) if kept else source for _, source in group])
        asked = [field or "label"] if name is None else []
        try:
            for batch in map_batches(lambda batch: batch, corpus, threads, fields=[*asked, *kept]):
                texts.append(Batch(batch.texts, (), {own: batch.fields[own] for own in kept}))
                labels += _labels_of(batch, asked[0]) if asked else [name] * len(batch)
        except MissingFieldError as error:
            if field is not None or error.field not in asked:
                raise
            raise TextbitsError(
                f"{error} Name the field with --label-field, or add --label-by-path."
            ) from error
    if empty := set(filter(None, names)).difference(labels if any(names) else ()):
        if len(paths) > 1 and not any(source.selection for source in sources):
            raise TextbitsError(f"No text has the label {min(empty)!r}. Check its path.")
        note(f"Labels that have no text: {', '.join(map(repr, sorted(empty)))}.")
    return Batched(texts), labels


def without_subfolders(corpus: Corpus, labelled: Sequence[str]) -> Corpus:
    """Leave out the subfolders of each Maildir that gets one label: `.Junk` is not like the inbox.

    Such a Maildir is one of the `labelled` paths, or lies in a folder that was given.
    """
    given = {Path(os.path.expanduser(path)).absolute() for path in labelled}  # noqa: PTH111
    is_maildir = cache(lambda folder: (folder / "cur").is_dir())
    kept, inboxes = [], set()
    for source in corpus.sources:
        parts = PurePath(source.name).parts  # such as .Junk, cur and the message
        if len(parts) >= 3 and parts[-2] in formats.MAILDIR and not source.url:
            _, folder, above, *_ = Path(source.location).absolute().parents
            if folder not in given and (len(parts) > 3 or above in given) and is_maildir(above):
                inboxes.add(above.name)
                continue
        kept.append(source)
    for name in sorted(inboxes):
        note(f"The Maildir {name!r} is read without its subfolders, which may need other labels.")
    return replace(corpus, sources=kept)


def in_groups(
    texts: Batched, labels: list[Any], grouping: Grouping
) -> Iterator[tuple[Any, list[str], list[Any]]]:
    """Each group's name, texts and labels. `read_labelled` must have kept the grouping's field."""
    batches = list(map_batches(lambda batch: batch, texts, 1))
    names, places = grouping.groups([v for batch in batches for v in batch.fields[grouping.field]])
    every = [text for batch in batches for text in batch.texts.tolist()]
    for name, rows in zip(names, rows_by_place(places + 1)[1:], strict=True):  # -1 is no group
        yield name, [every[row] for row in rows], [labels[row] for row in rows]


def _labels_of(batch: Batch, field: str) -> list[Any]:
    labels = batch.fields[field]
    for row, label in enumerate(labels):
        if label is None or (isinstance(label, str) and not label.strip()):
            name = [i for o in batch.origins for i in replace(o, given_ids=None).ids][row]
            raise TextbitsError(f"{name} has nothing in {field!r}. Label it or leave it out.")
    return labels


def _with_format(source: Source, may_be_table: bool) -> Source:
    """`label TAB text` often comes in a .txt file, or in one with no extension."""
    known = formats.settled(source)
    if may_be_table and known.format == "text" and source.format is None:
        start = head(source, decode=source.encoding != "utf-8")
        if b"\t" in start.strip().partition(b"\n")[0]:
            return replace(source, format="tsv", per=None)
        if formats.format_by_name(source.location) is None:
            return formats.settled(source, wants_fields=True)
    return known


def _path_labels(
    paths: Sequence[str], corpora: Sequence[Corpus], sources: list[Source]
) -> list[str]:
    """Among several paths each folder is a label; in a lone folder, each entry is one."""
    given = zip(paths, corpora, strict=True)
    whole = [len(paths) > 1 and Path(path).is_dir() for path, c in given for _ in c.sources]
    names = list(map(_path_label, sources, whole))
    if len(set(names)) == 1 and len(corpora) == len(sources) > 1:  # files named one by one
        return [_stem(PurePath(source.path).name) for source in sources]
    return names


def _path_label(source: Source, whole_folder: bool) -> str:
    """The name of the folder or mailbox that a file stands for."""
    parts = PurePath(os.path.normpath(source.location)).parts
    depth = len(PurePath(source.name).parts)  # below the path that was given
    one_text = source.format in ("eml", "html") or (
        source.format == "text" and source.per in (None, "file")
    )
    if source.format == "eml" and parts[-2] in formats.MAILDIR:
        parts, depth = parts[:-1], max(depth - 1, 1)
    if whole_folder or depth > 1:
        return parts[-depth - whole_folder].lstrip(".")  # a Maildir's folders start with a dot
    return parts[-2].lstrip(".") if one_text else _stem(parts[-1])


def _stem(name: str) -> str:
    return name[: len(name) - len("".join(extensions(name)))]
