"""The work of one task, which is the same on a thread and on a worker."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, pairwise, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np

from textbits.core.arrays import I64, U8, U64, Array, Bools, offsets_of
from textbits.core.errors import TextbitsError
from textbits.core.executor import imap
from textbits.core.formatting import Columns, json_lines
from textbits.core.progress import advance
from textbits.core.table import Coded
from textbits.corpus import formats, shards
from textbits.corpus.batch import BATCH_BYTES, Batch, Write, joined
from textbits.corpus.files import Corpus
from textbits.corpus.request import Request
from textbits.corpus.tasks import map_files
from textbits.corpus.writing import record_writer
from textbits.jobs.filter import store
from textbits.jobs.filter.edits import Edits, kept_lines, with_texts
from textbits.jobs.filter.folder import Draft
from textbits.jobs.filter.ledger import File, Hold, Key, Receipt, file_of
from textbits.jobs.filter.plan import Layout, Shard, Task, hashed
from textbits.jobs.filter.rules import Rules
from textbits.jobs.filter.scorers import Sketches
from textbits.jobs.filter.store import Duplicates
from textbits.jobs.filter.summary import SKIPPED, Examples, count_verdicts
from textbits.jobs.filter.verdicts import Verdicts

Result = TypeVar("Result")

_TINY_BYTES = 1 << 15  # batches under this size are judged together, to share the fixed costs
_MOST_TOGETHER = 512


class _Judged(NamedTuple):
    """A batch, with its edits made. `rows` are its scores, if they are to be stored."""

    batch: Batch
    kept: Bools
    languages: Coded | None
    score_lines: U8
    counts: dict[str, int]
    rows: Array | None
    verdicts: Verdicts  # of all that were judged together, among which this batch starts at `start`
    start: int


@dataclass(frozen=True)
class Job:
    """What to do and where, the threads of each task, and whether results are staged."""

    rules: Rules
    edits: Edits | None
    layout: Layout
    hold: Hold
    threads: int = 1
    stage: bool = False

    @property
    def needs_survey(self) -> bool:
        """Does a verdict or an edit depend on other documents? Then all are scored first."""
        return self.rules.compares or bool(self.edits and self.edits.least_documents)

    def settings(self) -> str:
        """A hash of all that results depend on, besides the input and its duplicates."""
        return hashed(self.rules.digest(), self.edits and self.edits.identity, self.layout)

    def score(self, task: Task) -> None:
        """Store the scores of each shard."""

        def scored(batches: list[Batch]) -> list[tuple[str, Array, U8 | None]]:
            whole, edges = joined(batches), _edges(batches)
            rows = np.split(store.rows_of(self.rules.measure(whole)), edges[1:-1])
            ids = _lines_of({"id": whole.id_column}, edges) if with_ids else repeat(None)
            return list(zip(map(_path, batches), rows, ids, strict=False))

        request = _Quiet(self.rules.fields, _are_several(task))
        task, with_ids = _loaded(task, request), bool(self.rules.of_kind(Sketches))
        keys = {shard.source.path: shard.key for shard in task}
        self.hold.require()
        with store.writer(self.hold.folder, self.rules.measuring()) as writer:
            for path, rows, ids in self._map(scored, task, request):
                writer.add(keys[path], rows, ids)
            for key in keys.values():
                writer.add(key)

    def lines(self, task: Task) -> list[tuple[U64, I64]]:
        """The `kept_lines` of shards whose scores are known."""

        def kept(batches: list[Batch], rows: Array, duplicates: Duplicates | None) -> list[Any]:
            return [
                kept_lines(joined(batches).texts, store.scores_of(rows), duplicates, self.rules)
            ]

        request = _Quiet((), _are_several(task))
        return list(self._recalled(kept, _loaded(task, request), request))

    def filter(self, task: Task) -> list[Receipt]:
        """Write the records and scores of each shard. Doing it twice gives the same files."""
        fields = () if task[0].known else self.rules.fields
        request = Request(fields, self.layout.kept or _are_several(task))
        task = _loaded(task, request)
        by_path = {shard.source.path: shard for shard in task}
        examples = Examples(self.edits.masked if self.edits else None)
        self.hold.require()
        with ExitStack() as stack:
            writer, judge = None, partial(self._judge, by_path)
            if task[0].known:
                judged = self._recalled(judge, task, request)
            else:
                judged = self._map(judge, task, request)
                if self.rules.is_costly:
                    writer = stack.enter_context(
                        store.writer(self.hold.folder, self.rules.measuring())
                    )
            written = {
                path: self._write(by_path[path], parts, writer, examples)
                for path, parts in groupby(judged, lambda part: _path(part.batch))
            }
        receipts = []
        for path, shard in by_path.items():
            files, counts, shown = written.get(path) or ({}, {}, [])
            if request.skipped[path]:
                counts[SKIPPED] = request.skipped[path]
            (each := shard.input).name_pipe()
            place = each.name, each.root, Key(each.content, shard.settings), shard.part, shard.parts
            stamp = each.stamp_after_reading() if self.stage or shard.known else each.stamp
            about = each.size, stamp, self.hold.folder.root
            receipts.append(Receipt(*place, files, counts, *about, examples=shown))
        self.hold.commit(hashed(self.hold.token, task[0].names), receipts, self.stage)
        return receipts

    def _each(
        self, function: Callable[[Batch], Result], task: Task, request: Request
    ) -> Iterator[Result]:
        sizes = {shard.source: shard.input.size for shard in task if not shard.source.spool}
        corpus = shards.Shard(Corpus([shard.source for shard in task]), sizes).checked()

        def measured(batch: Batch) -> tuple[Result, int, int]:
            return function(batch), len(batch), len(batch.texts.data)

        for result, documents, size in map_files(measured, corpus.sources, request, self.threads):
            advance(documents, size)
            yield result

    def _map(
        self, function: Callable[[list[Batch]], list[Result]], task: Task, request: Request
    ) -> Iterator[Result]:
        """A result for each batch. The thread that reads a large one calls the function on it."""
        stream = self._each(
            lambda batch: batch if _is_tiny(batch) else function([batch]), task, request
        )
        for are_batches, run in groupby(stream, lambda item: isinstance(item, Batch)):
            items: Iterator[Any] = run
            yield from chain.from_iterable(map(function, _groups(items)) if are_batches else items)

    def _recalled(
        self,
        function: Callable[[list[Batch], Array, Duplicates | None], list[Result]],
        task: Task,
        request: Request,
    ) -> Iterator[Result]:
        """The results for some batches at a time, given their stored scores and duplicates."""
        by_path = {shard.source.path: shard for shard in task}
        known = {path: shard.known for path, shard in by_path.items() if shard.known}
        done: Counter[str] = Counter()

        def with_scores(batches: list[Batch]) -> tuple[Any, ...]:
            rows, duplicates = [], []
            for batch, place in zip(batches, _edges(batches).tolist(), strict=False):
                path = _path(batch)
                (stored, own), start = known[path], done[path]
                done[path] = stop = start + len(batch)
                if stop > stored.rows:
                    raise _changed(by_path[path])
                rows.append(reader.read(stored, start, stop))
                duplicates += [own.between(start, stop, place)] if own else []
            found = Duplicates.concatenate(duplicates) if duplicates else None
            return batches, store.joined(rows), found

        groups = map(with_scores, _groups(self._each(lambda batch: batch, task, request)))
        with store.Reader(self.hold.folder) as reader:
            yield from chain.from_iterable(imap(lambda own: function(*own), groups, self.threads))
        for path, shard in by_path.items():
            if done[path] != known[path].stored.rows:
                raise _changed(shard)

    def _judge(
        self,
        by_path: Mapping[str, Shard],
        batches: list[Batch],
        recalled: Array | None = None,
        duplicates: Duplicates | None = None,
    ) -> list[_Judged]:
        whole, edges = joined(batches), _edges(batches)
        scores = self.rules.measure(whole) if recalled is None else store.scores_of(recalled)
        rows = store.rows_of(scores) if recalled is None and self.rules.is_costly else None
        numbered = isinstance(ids := whole.id_column, np.ndarray)
        verdicts = Verdicts.of(whole.texts, scores, duplicates, self.rules, self.edits, numbered)
        lines = _lines_of({"id": ids} | verdicts.columns, edges)
        languages, kept = self.rules.languages(scores), verdicts.reasons.codes == 0
        counts = count_verdicts(verdicts, whole.texts.lengths, languages, edges)
        judged = []
        for i, (start, stop) in enumerate(pairwise(edges.tolist())):
            batch, own = batches[i], slice(start, stop)
            if self.edits and self.layout.kept:
                texts, edited = verdicts.texts.slice(start, stop), verdicts.columns["edited"]
                source = by_path[_path(batch)].source
                batch = with_texts(batch, source, texts, kept[own], np.asarray(edited)[own])
            split = (
                languages and self.layout.split and Coded(languages.codes[own], languages.values)
            )
            own_rows = None if rows is None else rows[own]
            judged.append(
                _Judged(
                    batch, kept[own], split or None, lines[i], counts[i], own_rows, verdicts, start
                )
            )
        return judged

    def _write(
        self,
        shard: Shard,
        parts: Iterable[_Judged],
        scores: store.Writer | None,
        examples: Examples,
    ) -> tuple[dict[str, File], dict[str, int], list[Any]]:
        """One shard's drafts, counts and examples. A file that would hold no record is not made."""
        folder, shown = self.hold.folder, []
        writers: dict[str, Write] = {}
        counts: Counter[str] = Counter()
        with ExitStack() as stack:
            drafts: dict[str, Draft] = {shard.names.scores: stack.enter_context(folder.draft())}
            for part in parts:
                for name, chosen in self.layout.destinations(
                    shard.names, part.kept, part.languages
                ):
                    if name not in writers:
                        drafts[name] = stack.enter_context(folder.draft())
                        writers[name] = stack.enter_context(
                            record_writer(shard.source, drafts[name])
                        )
                    writers[name](part.batch, chosen)
                drafts[shard.names.scores].write(part.score_lines)
                counts.update(part.counts)
                shown += examples.of(part.batch, part.counts, part.verdicts, part.start)
                if scores:
                    scores.add(shard.key, part.rows)
        return {name: file_of(draft) for name, draft in drafts.items()}, counts, shown


class _Quiet(Request):
    """The notes of a first pass are left to the second."""

    def report(self) -> None:
        pass


def _are_several(task: Task) -> bool:
    """Then their records are asked for, or the reader would join their batches."""
    return len(task) > 1


def _loaded(task: Task, request: Request) -> Task:
    """Open each tiny file and tell its format once, for its reader and all its writers."""

    def loaded(shard: Shard) -> Shard:
        if shard.input.size < _TINY_BYTES // 2 and not shard.source.url:
            with suppress(TextbitsError):  # which is explained when the file is read
                return shard._replace(source=formats.loaded(shard.source, request))
        return shard

    return list(map(loaded, task)) if _are_several(task) else task


def _path(batch: Batch) -> str:
    return str(batch.origins[0].path)


def _is_tiny(batch: Batch) -> bool:
    return len(batch.texts.data) + len(batch) < _TINY_BYTES


def _groups(batches: Iterable[Batch]) -> Iterator[list[Batch]]:
    """Runs of tiny batches, and each other one alone."""
    group: list[Batch] = []
    size = 0
    for batch in batches:
        if group and (size >= BATCH_BYTES or not _is_tiny(batch)):
            yield group
            group, size = [], 0
        group.append(batch)
        size += (
            max(len(batch.texts.data), BATCH_BYTES // _MOST_TOGETHER)
            if _is_tiny(batch)
            else BATCH_BYTES
        )
    if group:
        yield group


def _edges(batches: Sequence[Batch]) -> Array:
    return offsets_of(np.array([len(batch) for batch in batches]))


def _lines_of(columns: Columns, edges: I64) -> list[U8]:
    """The rows as JSON Lines, cut at the edges of some batches."""
    lines = json_lines(columns)
    if len(edges) == 2:
        return [lines]
    return np.split(lines, np.flatnonzero(lines == ord("\n"))[edges[1:-1] - 1] + 1)


def _changed(shard: Shard) -> TextbitsError:
    return TextbitsError(f"{shard.source} changed while it was read. Run again once it is settled.")
