"""The work on one shard, which is the same on a thread and on a worker."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, TypeVar

from textbits.core.arrays import U8, Bools
from textbits.core.executor import imap
from textbits.core.progress import advance
from textbits.corpus.batch import Batch
from textbits.corpus.source import Source
from textbits.corpus.writing import Write, record_writer
from textbits.jobs.filter.folder import Draft
from textbits.jobs.filter.ledger import Ledger, Receipt
from textbits.jobs.filter.plan import Names, Task
from textbits.jobs.filter.rules import Rules
from textbits.jobs.filter.scores import score_lines
from textbits.jobs.filter.summary import Tally

Result = TypeVar("Result")


class _Judged(NamedTuple):
    batch: Batch
    kept: Bools
    scores: U8
    tally: Tally


@dataclass(frozen=True)
class Job:
    """The rules, the folder, and how many threads each shard may use."""

    rules: Rules
    ledger: Ledger
    threads: int

    def key(self, task: Task) -> str:
        """The name of a task's receipt."""
        return task.key(self.rules.settings())

    def each_batch(
        self, function: Callable[[Batch], Result], task: Task, *, records: bool = False
    ) -> Iterator[Result]:
        """The function of each of the task's batches, in order."""
        self.ledger.require_held()
        corpus = task.shard.checked()

        def stream() -> Iterator[Batch]:
            for batch in corpus.batches(records=records):
                advance(len(batch), len(batch.texts.data))
                yield batch

        return imap(function, stream(), self.threads)

    def filter(self, task: Task) -> Receipt:
        """Write a shard's records and scores. Doing it twice gives the same files."""
        sources = {source.path: source for source in task.shard.corpus.sources}
        tally = Tally()
        drafts: dict[str, Draft] = {}
        judged = self.each_batch(self._judge, task, records=True)
        for path, parts in groupby(judged, lambda part: str(part.batch.origins[0].path)):
            drafts |= self._write(sources[path], task.names[path], parts, tally)
        return self.ledger.commit(self.key(task), drafts, task.inputs, tally.to_lists())

    def _judge(self, batch: Batch) -> _Judged:
        scores, reasons = self.rules.judge(batch.texts)
        lines = score_lines(batch.ids, scores, reasons)
        return _Judged(batch, reasons == 0, lines, Tally.of(scores, reasons))

    def _write(
        self, source: Source, names: Names, parts: Iterable[_Judged], tally: Tally
    ) -> dict[str, Draft]:
        """One source's drafts. A file that would hold no record is not made."""
        writers: dict[str, Write] = {}
        with ExitStack() as stack:
            drafts = {names.scores: stack.enter_context(self.ledger.folder.draft())}
            for part in parts:
                for name, chosen in ((names.kept, part.kept), (names.dropped, ~part.kept)):
                    if not chosen.any():
                        continue
                    if name not in writers:
                        drafts[name] = stack.enter_context(self.ledger.folder.draft())
                        writers[name] = stack.enter_context(record_writer(source, drafts[name]))
                    writers[name](part.batch, chosen)
                drafts[names.scores].write(part.scores)
                tally.add(part.tally.counts)
        return drafts
