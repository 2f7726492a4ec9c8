"""From `texts` to tasks: what each reads, what it may write, and the key by which it is known.

An input is a file, a pipe, or texts in memory. A shard is a whole input, or a part of a large one.
A task is one large shard, or several small ones.
"""

import os
import secrets
import shutil
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from functools import cache
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from textbits.core.arrays import Bools
from textbits.core.cluster import Client
from textbits.core.columns import as_list, is_missing, is_table, with_index
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.formatting import json_lines
from textbits.core.outputs import forget_inputs, scratch_folder
from textbits.core.progress import note
from textbits.core.redaction import public_url
from textbits.core.table import Coded
from textbits.corpus import formats, shards
from textbits.corpus.batch import Batch, Origin
from textbits.corpus.files import Corpus, read
from textbits.corpus.paths import DROPPED, FILTER_STATE, KEPT, SCORES, SUMMARY, resolver
from textbits.corpus.request import ID_NAMES, first_match
from textbits.corpus.source import Source
from textbits.corpus.subsets import own_fields
from textbits.corpus.texts import Batched, Loaded, Texts, as_corpus, batches, map_on_threads
from textbits.corpus.urls import is_url
from textbits.corpus.writing import output_name
from textbits.jobs.filter.folder import Folder, digest_of, folders_above
from textbits.jobs.filter.store import Known

UNSETTLED = " and later"  # ends the stamp of a file that changed while it was read
_TEXTS = "texts.jsonl"
_LONGEST_NAME = 255 - len(".jsonl")  # in bytes, on most disks
_FILE_COST = 1 << 14  # opening a file takes about as long as reading this many bytes
_WHERE_IT_IS = ("home", "root", "url", "spool", "content")
_HOW_IT_IS_READ = attrgetter(*(f.name for f in fields(Source) if f.name not in _WHERE_IT_IS))


@dataclass(eq=False, slots=True)
class Input:
    """A source, known from run to run by its `name`. `content` changes when its records may.

    A file's name is its resolved path, and its `stamp` changes with its bytes, however they are
    read. What has no path is named by a hash of its bytes, and has no stamp.
    """

    source: Source
    name: str
    root: str
    size: int
    content: str
    stamp: str = ""

    @property
    def in_memory(self) -> bool:
        """Is its file only a copy, on this machine, of texts in memory?"""
        return self.name.startswith("-") and self.source.spool is None

    @property
    def label(self) -> str:
        """What results call it."""
        return _TEXTS if self.in_memory else self.source.path

    def is_empty(self) -> bool:
        """Does it hold no record, wanted or not?"""
        whole = Corpus([replace(self.source, selection=None)])
        return (not self.size and not self.source.url) or not any(whole.batches())

    def stamp_after_reading(self) -> str:
        """The `stamp`; or, if the file has changed since, one that no version of it has."""
        with suppress(TextbitsError):
            if not self.stamp or hashed(*self.source.stamp()) == self.stamp:
                return self.stamp
        return self.stamp + UNSETTLED

    def name_pipe(self) -> None:
        """Read a pipe to its end, to learn its name."""
        if self.source.spool is not None:
            self.name = f"-{self.source.spool.digest()}"


class Names(NamedTuple):
    """Where a shard's records and scores go."""

    kept: str
    dropped: str
    scores: str


class Layout(NamedTuple):
    """Which records are written, and the languages by which the kept ones are `split`, if any."""

    kept: bool
    dropped: bool
    split: tuple[str, ...]

    @property
    def folders(self) -> list[str]:
        """Those that a run writes into."""
        return [KEPT] * self.kept + [DROPPED] * self.dropped + [SCORES]

    def destinations(
        self, names: Names, kept: Bools, languages: Coded | None
    ) -> Iterator[tuple[str, Bools]]:
        """The files that some records go into, and which go into each."""
        if self.kept and languages is not None:
            for code in np.flatnonzero(np.bincount(languages.codes[kept])).tolist():
                name = names.kept.replace("/", f"/{languages.values[code]}/", 1)
                yield name, kept & (languages.codes == code)
        elif self.kept and kept.any():
            yield names.kept, kept
        if self.dropped and not kept.all():
            yield names.dropped, ~kept

    def unsplit(self, name: str) -> str:
        """The name of a shard's kept records, given that of one language's share of them."""
        top, language, rest = [*name.split("/", 2), "", ""][:3]
        return f"{top}/{rest}" if top == KEPT and rest and language in self.split else name


class Shard(NamedTuple):
    """Number `part` of the `parts` of an input: what to read, and where the results go.

    `settings` is a hash of all else that its results depend on.
    """

    input: Input
    part: int
    parts: int
    source: Source
    names: Names
    settings: str = ""
    known: Known | None = None

    @property
    def key(self) -> str:
        """What its scores are stored under."""
        return key_of(self.input.content, self.part)


def key_of(content: str, part: int) -> str:
    """The key of a part of an input."""
    return f"{content} {part}"


Task = list[Shard]


@contextmanager
def inputs_of(
    texts: Texts,
    folder: Folder,
    shard_size: int,
    shared: bool,
    fields: Sequence[str],
    overwrite: bool,
) -> Iterator[list[Input]]:
    """The inputs, in order. If they are to be `shared`, a cluster's workers can read them.

    Texts in memory keep all their fields, which must include the `fields`.
    """
    texts = with_index(texts)
    fields = [name for name in dict.fromkeys([*_fields_of(texts), *fields]) if name != "text"]
    corpus = as_corpus(texts := as_documents(texts, fields))
    if corpus is None:
        with _as_file(texts, fields) as file, file.open("rb") as stream:
            digest, size = digest_of(stream), file.stat().st_size
            (source,) = read(file, format="jsonl").sources
            yield [Input(source, f"-{digest}", "", size, hashed(digest, shard_size))]
        return
    if not corpus.sources:
        raise TextbitsError("No file meets the conditions of `where`. Check the values.")
    if shared and any(source.spool for source in corpus.sources):
        raise UsageError("Workers cannot read a pipe. Save it to a file first.")
    sources = (_as_table_if_asked(source, fields) for source in corpus.sources)
    yield _outside(folder, _files(sources, shard_size), overwrite)


def _as_table_if_asked(source: Source, fields: Sequence[str]) -> Source:
    """A file of no known format that is asked for a field is a table, for its writers too."""
    if not own_fields(source, fields) or source.format or formats.format_by_name(source.location):
        return source
    table = formats.settled(source, wants_fields=True)
    if table.format != "csv":
        return source
    note(f"A field is asked of {source}, so it is read as csv (see `format`).")
    return table


def left_out(texts: Texts, names: Collection[str], shard_size: int) -> list[Input]:
    """Those of the files that `where` rules out which have these names. Each yields no record."""
    resolve, sources = resolver(), texts.left_out if isinstance(texts, Corpus) else ()
    named = [source for source in sources if resolve(source.location) in names]
    return _files(by_line(Corpus(named)).sources, shard_size)


def _files(sources: Iterable[Source], shard_size: int) -> list[Input]:
    resolve = resolver()
    resolve_root = cache(resolve)
    inputs = []
    for source in sources:
        # Stamps come before any reading, so a file that changes meanwhile is redone next time.
        size, mark = (0, None) if source.spool else source.stamp()
        cut_at = shard_size if size > shard_size else None
        stamp = hashed(size, mark or secrets.token_hex())
        content = hashed(_HOW_IT_IS_READ(source), stamp, cut_at)
        name = f"-{source.path}" if source.spool else resolve(source.location)
        root = source.root
        if root and not source.url:
            root = resolve_root(os.path.join(source.home, root))  # noqa: PTH118
        inputs.append(Input(source, name, root, size, content, "" if source.spool else stamp))
    return inputs


def as_documents(texts: Texts, fields: Sequence[str]) -> Texts:
    """What `filter` reads. A frame gives its text, id and `fields`; a text file, its lines."""
    if is_table(texts):
        return Batched(list(_frame_batches(with_index(texts), fields)))
    corpus = as_corpus(texts := _paths_listed(texts))
    if corpus is None or isinstance(texts, Corpus):
        return texts
    return by_line(corpus)


def by_line(corpus: Corpus) -> Corpus:
    """Text files cut into lines, unless `per` is given. A page or a book can only be kept whole."""

    def default(source: Source) -> Source:
        name = source.format or formats.format_by_name(source.location)
        name = name or str(formats.settled(source).format)
        is_whole = name != "text" and formats.FORMATS[name].heeds("per")
        return source if source.per or is_whole else replace(source, per="line")

    return Corpus(list(map(default, corpus.sources)), left_out=corpus.left_out)


def share(source: Source, folder: Folder) -> Source:
    """A copy among the drafts, which workers can read for the length of the run."""
    with source.open() as stream, folder.draft() as draft:
        shutil.copyfileobj(stream, draft)
    return replace(source, path=folder.path(draft.name), url=folder.url(draft.name))


def cut(
    inputs: Sequence[Input], size: int, threads: int, client: Client | None
) -> dict[Input, list[Source]]:
    """Each input in parts of about `size` bytes, if its format allows."""
    parts = defaultdict(list)
    large = [each.source for each in inputs if each.size > size]
    for shard in shards.shards(Corpus(large), size, threads, client):
        for source in shard.corpus.sources:
            parts[source.path].append(source)
    return {each: parts.get(each.source.path, [each.source]) for each in inputs}


def shards_of(cuts: Mapping[Input, list[Source]], taken: dict[str, str]) -> list[Shard]:
    """The shards of inputs that are cut. `taken` gives the input that owns each folded name.

    Outputs mirror the inputs. A second file by the same name goes into `2/`, and so on. So does
    one that would be a file where another needs a folder, or the reverse.
    """
    found: list[Shard] = []
    tries: Counter[str] = Counter()
    folders = {folder for name in taken for folder in folders_above(name)}
    for each, parts in cuts.items():
        wanted = each.source.name_in_table
        while True:
            tries[wanted] += 1
            names = [_names(part, tries[wanted]) for part in parts]
            folded = [name.casefold() for three in names for name in three]  # as some disks do
            above = {folder for name in folded for folder in folders_above(name)}
            is_free = all(taken.get(name, each.name) == each.name for name in folded)
            if is_free and folders.isdisjoint(folded) and taken.keys().isdisjoint(above):
                break
        taken |= dict.fromkeys(folded, each.name)
        folders |= above
        found += [Shard(each, i, len(parts), parts[i], names[i]) for i in range(len(parts))]
    return found


def weight(shard: Shard) -> int:
    """About how many bytes' worth of work a shard is."""
    return max(shard.input.size // shard.parts, _FILE_COST)


def tasks_of(found: Iterable[Shard], size: int) -> list[Task]:
    """Runs of shards of up to `size` in all. A pipe, or a part of a file, is a task by itself."""
    tasks: list[Task] = []
    room = 0
    for shard in found:
        alone = shard.source.spool or shard.source.span
        if alone or weight(shard) > room or bool(shard.known) != bool(tasks[-1][-1].known):
            tasks.append([])
            room = 0 if alone else size
        tasks[-1].append(shard)
        room -= weight(shard)
    return tasks


def hashed(*values: object) -> str:
    """A short name for plain values."""
    return xxhash.xxh3_128_hexdigest(ascii(values).encode())


def _fields_of(texts: Any) -> list[str]:
    """The names of a frame's columns, or of the fields that a corpus in memory was read with."""
    if isinstance(texts, Loaded):
        return [name for name in texts.fields if not name.startswith("@")]
    if is_table(texts):
        return list(getattr(texts, "column_names", None) or getattr(texts, "columns", ()))
    return []


def _frame_batches(frame: Any, fields: Sequence[str]) -> Iterator[Batch]:
    names = _fields_of(frame)
    if len(set(names)) < len(names):
        raise UsageError(f"The table has two columns {max(names, key=names.count)!r}. Rename one.")
    for name in ("text", *fields):
        if name not in names:
            raise UsageError(f"The table has no column {name!r}. Rename one, or pass one column.")
    columns, row = {name: as_list(frame[name]) for name in fields}, 0
    id_name = first_match(ID_NAMES, [name for name in names if isinstance(name, str)])
    ids = id_name and [None if is_missing(id) else id for id in as_list(frame[id_name])]
    for batch in batches(frame["text"]):
        own = slice(row, row := row + len(batch))
        origin = Origin(None, range(own.start, own.stop), ids[own] if ids else None)
        yield Batch(batch.texts, [origin], {name: columns[name][own] for name in fields})


def _paths_listed(texts: Texts) -> Texts:
    """Paths as a list, however they came: taken for texts, files would lose their other fields."""
    if isinstance(texts, Iterator | Set):
        head = list(islice(stream := iter(texts), 1))
        paths = head and isinstance(head[0], os.PathLike)
        return [*head, *stream] if paths else chain(head, stream)
    if isinstance(texts, str) and (is_url(texts) or os.path.exists(texts)):  # noqa: PTH110
        raise UsageError(
            f"A str is a document, not a path. Pass textbits.read({public_url(texts)!r})."
        )
    return texts


@contextmanager
def _as_file(texts: Texts, fields: Sequence[str]) -> Iterator[Path]:
    """Texts in memory as JSON Lines, in a folder that only this user can enter."""
    with scratch_folder() as scratch:
        file = scratch / _TEXTS
        with file.open("wb") as lines:
            for batch in filter(len, map_on_threads(lambda batch: batch, texts, 1, fields)):
                columns = {"id": batch.id_column, "text": batch.texts} | {
                    str(name): [None if is_missing(value) else value for value in values]
                    for name, values in batch.fields.items()
                }
                lines.write(json_lines(columns).data)
        yield file


def _outside(folder: Folder, inputs: list[Input], overwrite: bool) -> list[Input]:
    """The inputs, without the results that a folder above the output brings along."""
    used = bool(folder.listing(FILTER_STATE))  # if not, what has those names is the user's own
    outside = []
    for each in inputs:
        name = folder.name_of(each.name)
        if name is None or name.partition("/")[0].lower() not in (KEPT, DROPPED, SCORES, SUMMARY):
            outside.append(each)
        elif not (used and each.source.name.endswith(name)):
            raise _inside(folder, each)
        else:
            forget_inputs([each.source.location])
    if not outside:
        raise _inside(folder, inputs[0])
    # A path that brings only results was named for their sake, and they are about to be deleted.
    roots = {each.root for each in outside}
    if overwrite and (named := next((each for each in inputs if each.root not in roots), None)):
        raise _inside(folder, named)
    if results := len(inputs) - len(outside):
        note(f"Earlier results in {folder.root} are not read as input: {results:,} files.")
    return outside


def _inside(folder: Folder, each: Input) -> UsageError:
    return UsageError(
        f"{each.source} is among the results in {folder.root}. Choose another output."
    )


def _names(source: Source, number: int) -> Names:
    steps = [step for step in output_name(source).split("/") if step not in ("", ".", "..")]
    if len(own := os.fsencode(steps[-1])) > _LONGEST_NAME:  # its end has the part and the kind
        start, end = (part.decode(errors="ignore") for part in (own[:180], own[-40:]))
        steps[-1] = f"{start}-{hashed(own)[:8]}-{end}"
    name = "/".join(steps if number == 1 else [str(number), *steps])
    plain = name.removesuffix(source.compression).removesuffix(".jsonl")
    return Names(f"{KEPT}/{name}", f"{DROPPED}/{name}", f"{SCORES}/{plain}.jsonl")
