"""Who does the tasks: threads, or the workers of a cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from textbits.core import cluster, executor
from textbits.core.progress import reported
from textbits.corpus.batch import BATCH_BYTES
from textbits.corpus.source import Source
from textbits.corpus.tasks import TINY_BYTES
from textbits.jobs.filter import plan
from textbits.jobs.filter.job import Job
from textbits.jobs.filter.plan import Input, Shard, Task

_TASKS_PER_THREAD = 8  # small files make this many tasks, so that all threads end together


@dataclass(frozen=True)
class Crew:
    """The local threads or a cluster's workers, and the most that one task is to read."""

    threads: int
    client: cluster.Client | None
    shard_size: int

    def map(self, function: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
        """The function of each item, with one thread for each."""
        if self.client is not None:
            yield from cluster.imap(function, items, self.client)
        elif min(self.threads, len(items)) <= 1:
            yield from map(function, items)
        else:
            for result, report in executor.imap(partial(reported, function), items, self.threads):
                report.deliver()
                yield result

    def run(self, work: Callable[[Job, Task], Any], job: Job, tasks: list[Task]) -> Iterator[Any]:
        """Do a task per thread. The last few tasks, too few for that, share out the threads."""
        if self.client is None:
            # Opening tiny files is Python's work, at which threads only fight for the GIL.
            yield from (work(job, task) for task in tasks if _is_tiny(task))
            tasks = [task for task in tasks if not _is_tiny(task)]
        last = len(tasks) % self.threads if self.client is None else 0
        jobs = [job] * (len(tasks) - last)
        jobs += [replace(job, threads=self.threads // last) for _ in range(last)]
        yield from self.map(partial(_do, work), list(zip(jobs, tasks, strict=True)))

    def cut(self, inputs: Sequence[Input]) -> dict[Input, list[Source]]:
        """Each input in parts."""
        return plan.cut(inputs, self.shard_size, self.threads, self.client)

    def tasks_of(self, shards: list[Shard]) -> list[Task]:
        """Tasks in which either all the shards' scores are known, or none."""
        workers = self.threads if self.client is None else cluster.capacity(self.client)
        share = sum(map(plan.weight, shards)) // (_TASKS_PER_THREAD * max(workers, 1))
        return plan.tasks_of(shards, min(max(share, BATCH_BYTES), self.shard_size))


def _do(work: Callable[[Job, Task], Any], own: tuple[Job, Task]) -> Any:
    return work(*own)


def _is_tiny(task: Task) -> bool:
    return len(task) > 1 and sum(shard.input.size for shard in task) < TINY_BYTES * len(task)
