"""A file's relative path is its document's id, and names another file in another working folder.

So an index remembers its homes: the working folders from which such files were added.
"""

import os
from collections.abc import Container, Iterator, Set
from pathlib import Path

from textbits.core.errors import UsageError
from textbits.corpus.files import Corpus
from textbits.corpus.formats import TABLES, format_by_name
from textbits.corpus.source import Source
from textbits.corpus.texts import Texts


def homes_of(texts: Texts) -> set[str]:
    """The working folders that the ids of these texts depend on."""
    return {source.home for source in _relative(texts)}


def refuse_namesakes(texts: Texts, held: Container[object], homes: Set[str]) -> None:
    """Raise if a file's path is a `held` id that may stand for a file in another of the `homes`.

    A home that no longer exists has most likely been moved or renamed, with its files.
    """
    for source in _relative(texts):
        for home in sorted(homes - {source.home}):
            other = Path(home, source.path)
            could_be_there = other.exists() if source.home in homes else Path(home).exists()
            if could_be_there and source.path in held and not _is_same(other, source):
                raise UsageError(
                    f"In this index, {source} may stand for {other}, which is another file. To "
                    "keep both, name this one by its full path. If this folder is a copy of that "
                    "one, build the index again here."
                )


def _relative(texts: Texts) -> Iterator[Source]:
    for source in texts.sources if isinstance(texts, Corpus) else ():
        is_relative = not (source.url or source.spool or os.path.isabs(source.path))  # noqa: PTH117
        if is_relative and (source.format or format_by_name(source.path)) not in TABLES:
            yield source


def _is_same(file: Path, source: Source) -> bool:
    return os.path.realpath(file) == os.path.realpath(source.location)
