"""`read`: files, folders and globs as one corpus."""

import codecs
import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from textbits.core.atomic import StrPath
from textbits.core.errors import UsageError, check_choice, check_whole
from textbits.core.executor import imap
from textbits.core.outputs import name_inputs
from textbits.core.progress import note, reported
from textbits.corpus import formats
from textbits.corpus.batch import SHARD_BYTES, Batch
from textbits.corpus.paths import Finder, each_once, resolver
from textbits.corpus.request import Request
from textbits.corpus.source import Source
from textbits.corpus.spool import Spool
from textbits.corpus.tasks import map_files

PER = ("file", "line", "paragraph", "sentence", *formats.UNITS)

_FILE_COST = 1 << 14  # opening a file takes about as long as reading this many bytes


@dataclass(frozen=True, repr=False)
class Corpus:
    """Documents in files, read afresh at each pass. Iterating yields each one's text."""

    sources: Sequence[Source]
    # If `by` made it: from which corpus, by what, and its name. A job then reads all at once.
    group: "tuple[Corpus, str, Any] | None" = dataclasses.field(default=None, compare=False)
    # The files that `where` has ruled out whole, each under the test that it fails.
    left_out: Sequence[Source] = dataclasses.field(default=(), compare=False)

    def __repr__(self) -> str:
        shown = ", ".join(map(str, self.sources[:3])) + ", ..." * (len(self.sources) > 3)
        return f"<Corpus of {len(self.sources):,} file{'s' * (len(self.sources) != 1)}: {shown}>"

    def __iter__(self) -> Iterator[str]:
        for batch in self.batches():
            yield from batch.texts.tolist()

    def __len__(self) -> int:
        """The number of documents, which takes a pass unless each is a text file."""
        from textbits.corpus.metadata import is_one_text

        rest = [source for source in self.sources if not is_one_text(source)]
        sizes = map_files(len, rest, Request(), threads=None)
        # `list` asks for the length and then iterates, and would give each note twice.
        return len(self.sources) - len(rest) + reported(sum, sizes)[0]

    def __bool__(self) -> bool:
        return True  # or a plain `if` would read the files

    @property
    def locations(self) -> list[str]:
        """Each file's full path or URL; for a member of an archive on disk, the archive's path.

        :meta private:
        """
        return [(s.url and s.url.local_file) or s.location for s in self.sources]

    @property
    def ids(self) -> list[Any]:
        """Each document's id: that of its id field, else `path` or `path:row`."""
        return [name for batch in self.batches() for name in batch.ids]

    def field(self, name: str) -> list[Any]:
        """Each document's value of another field. A nested field takes a dotted path.

        Every document also has `@file`, its file's path, and `@folder`, the name of its folder.
        """
        from textbits.corpus.metadata import is_one_text
        from textbits.corpus.narrowing import file_column, under

        if all(map(is_one_text, self.sources)) and (values := file_column(self.sources, name)):
            return values
        sources = [under(source) if name.startswith("@") else source for source in self.sources]
        request = Request([name])
        columns = map_files(lambda batch: batch.fields[name], sources, request, threads=None)
        return [value for column in columns for value in column]

    def where(self, *conditions: str | Sequence[str]) -> "Corpus":
        """The documents that meet every condition, such as "year >= 1870". They keep their ids.

        The operators are = != < <= > >=, and `a|b` is either value. Numbers and dates compare as
        such.
        """
        from textbits.core.conditions import parse_conditions
        from textbits.corpus.narrowing import narrowed

        tests = [each for given in conditions for each in parse_conditions(given)]
        sources, left_out = narrowed(self.sources, tests)
        return Corpus(sources, left_out=[*self.left_out, *left_out])

    def by(self, field: str) -> dict[Any, "Corpus"]:
        """The documents of each value of a field, in the order of the values.

        After a colon come bins: a width, as in "year:10", or a century, decade, year, month, week
        or day, as in "date:month". Documents with no value are left out, with a note.
        """
        from textbits.corpus.narrowing import split

        groups = split(self.sources, field)
        return {name: Corpus(sources, (self, field, name)) for name, sources in groups.items()}

    def batches(self, fields: Sequence[str] = (), *, records: bool = False) -> Iterator[Batch]:
        """The documents, with these other fields. No batch is empty.

        With `records`, each batch comes from one file and keeps its records for `corpus.writing`.

        :meta private:
        """
        request = Request(fields, records)
        return map_files(lambda batch: batch, self.sources, request, threads=1)

    def shards(self, size: int = SHARD_BYTES, threads: int | None = None) -> list["Corpus"]:
        """Cut the corpus into parts of about `size` bytes, to be read in any order or process.

        In order they give the documents, ids and line numbers of a plain read. Small files share a
        shard; a large one is cut if its format allows, which takes a quick pass to count its lines.

        :meta private:
        """
        check_whole("size", size, 1)
        weights = [source.size() for source in self.sources]
        large = [s for s, weight in zip(self.sources, weights, strict=True) if weight > size]
        parts = imap(lambda source: formats.split(source, size), large, threads)
        groups: list[list[Source]] = []
        room = 0
        for source, weight in zip(self.sources, weights, strict=True):
            if weight > size:
                groups += [[part] for part in next(parts)]
                room = 0
                continue
            if weight >= room:
                groups.append([])
                room = size
            groups[-1].append(source)
            room -= max(weight, _FILE_COST)
        return [Corpus(group) for group in groups]

    def as_part_of(self, whole: "Corpus") -> "Corpus":
        """Those of these files that `whole` has, with the metadata that they have there.

        :meta private:
        """
        resolve = resolver()
        known = {resolve(source.location): source for source in whole.sources}
        pairs = ((source, known.get(resolve(source.location))) for source in self.sources)
        return Corpus(
            [replace(s, selection=o.selection, id_names=o.id_names) for s, o in pairs if o]
        )

    def once(self) -> "Corpus":
        """Promise a single pass, so that a pipe need not be copied to disk.

        :meta private:
        """
        for source in self.sources:
            if source.spool is not None:
                source.spool.once = True
        return self


def read(
    *paths: StrPath | Sequence[StrPath],
    text_field: str | Sequence[str] | None = None,
    id_field: str | None = None,
    per: str | int | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    skip_bad: bool = False,
    quoting: bool | None = None,
    main_text: bool | None = None,
    metadata: Any = None,
    metadata_key: str | None = None,
) -> Corpus:
    """Name a corpus: files, folders, globs, URLs, or `-` for standard input. Nothing is read yet.

    A text file is one document, unless `per` is "line" or "paragraph". So is a table row, a JSON
    object or a mail message. `per="sentence"`, or a number of words, cuts any of these further.
    `format` overrides the extension, `header` says whether a table's
    first row names its columns and `quoting` whether quotes enclose its cells, and `skip_bad` skips
    and counts broken records. `main_text` leaves out a web page's menus and footers; it is the
    default in a WARC file. `per` may also be "chapter", "speech" or "page", where a format marks
    those. Several names as `text_field` are joined, with a blank line between them.

    `metadata` gives the documents more fields. It is a table's path, a data frame or columns by
    name, and is read now. Its column `metadata_key`, found if not given, holds files' paths or
    names, or else documents' ids.
    """
    if per is not None:
        per = _checked_per(per)
    if format is not None:
        check_choice("format", format, formats.NAMES)
    texts = text_field if isinstance(text_field, list | tuple) else [text_field]
    names = [str(name) for name in texts if name is not None]
    text_field = names[0] if names else None
    id_field = None if id_field is None else str(id_field)
    codec, home = _codec(encoding), str(Path.cwd())
    options = Source(
        "", text_field, id_field, per, codec, format, header, sheet, skip_bad, quoting, home=home
    )
    options = replace(options, main_text=main_text, more_texts=tuple(names[1:]))
    finder = Finder(any_kind=format is not None)
    found = each_once([file for path in _flat(paths) for file in finder.expand(path)])
    if skipped := finder.skipped:
        examples = ", ".join(sorted(skipped)[:3]) + ", ..." * (len(skipped) > 3)
        count = f"{len(skipped):,} file{'s' * (len(skipped) > 1)}"
        note(f"Skipped {count}, hidden or of another kind: {examples}")
    spools = {file.path: Spool(file.path) for file in found if file.pipe}
    sources = [
        replace(
            options,
            path=f.path,
            name=f.name,
            root=f.root,
            url=f.url,
            incidental=f.incidental,
            spool=spools.get(f.path),
        )
        for f in found
    ]
    name_inputs(Corpus(sources).locations)
    return Corpus(_with_metadata(sources, metadata, metadata_key))


def _with_metadata(sources: list[Source], metadata: Any, key: str | None) -> Sequence[Source]:
    if metadata is None and key is not None:
        raise UsageError("`metadata_key` names a column of `metadata`. Give that too.")
    if metadata is None and not any(source.incidental for source in sources):
        return sources
    from textbits.corpus.metadata import joined, without_metadata

    if metadata is None:
        return without_metadata(sources)
    if isinstance(metadata, str | os.PathLike):
        metadata = read(metadata, encoding=sources[0].encoding)
    if isinstance(metadata, Corpus):
        if len(metadata.sources) != 1:
            raise UsageError(f"`metadata` takes one table, not {len(metadata.sources):,} files.")
        (metadata,) = metadata.sources
    return joined(sources, metadata, key)


def _checked_per(per: str | int) -> str:
    if isinstance(per, str) and not re.fullmatch(r"-?[0-9]{1,18}", per):
        return check_choice("per", per, (*PER, "a number of words"))
    return str(check_whole("per", int(per) if isinstance(per, str) else per, 1, 1 << 40))


def _flat(paths: Sequence[Any]) -> list[str]:
    flat = [
        path for given in paths for path in (given if isinstance(given, list | tuple) else [given])
    ]
    if not flat:
        raise UsageError("There is nothing to read. Give at least one file, folder or glob.")
    for path in flat:
        if not isinstance(path, str | os.PathLike):
            raise UsageError(f"read takes paths, not {type(path).__name__}. Give a str or a Path.")
    return [os.fspath(path) for path in flat]


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)  # refuses codecs that are not for text, such as base64
        name = codecs.lookup(encoding).name
    except (LookupError, TypeError, ValueError):
        raise UsageError(
            f"Unknown encoding {encoding!r}. Give a name such as utf-8, cp1252 or utf-16."
        ) from None
    return "utf-8" if name == "utf-8-sig" else name
