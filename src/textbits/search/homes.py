"""A file's relative path is its document's id, and names another file in another working folder.

So an index remembers its homes: the working folders from which such files were added.
"""

import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Set
from pathlib import Path

from textbits.core.errors import UsageError
from textbits.corpus.files import Corpus
from textbits.corpus.formats import TABLES, format_by_name
from textbits.corpus.source import Source
from textbits.corpus.texts import Texts

_ROW = re.compile(r":\d+$")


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


def refuse_other_spellings(
    texts: Texts, held: Container[object], ids: Callable[[], Iterable[object]], homes: Set[str]
) -> None:
    """Raise if the index has a file under another path, or has its rows, which would then stay."""
    new = [s for s in _named_by_path(texts) if s.path not in held and s.per in (None, "file")]
    paths = {_ROW.sub("", id): id for id in ids() if isinstance(id, str)} if new else {}
    places = {
        os.path.normpath(os.path.join(home, path)): id  # noqa: PTH118
        for home in homes or {source.home for source in new}
        for path, id in paths.items()
    }
    for source in new:
        if id := places.get(os.path.normpath(source.location)):
            remedy = f"Name it {id}" if id in paths else "Remove its rows first"
            raise UsageError(f"This index holds {source} as {id!r}, which would stay. {remedy}.")


def _named_by_path(texts: Texts) -> Iterator[Source]:
    for source in texts.sources if isinstance(texts, Corpus) else ():
        is_file = not (source.url or source.spool)
        if is_file and (source.format or format_by_name(source.path)) not in TABLES:
            yield source


def _relative(texts: Texts) -> Iterator[Source]:
    return (s for s in _named_by_path(texts) if not os.path.isabs(s.path))  # noqa: PTH117


def _is_same(file: Path, source: Source) -> bool:
    return os.path.realpath(file) == os.path.realpath(source.location)
