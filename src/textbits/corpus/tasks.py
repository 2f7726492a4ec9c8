"""Reading files on threads, with the results, errors and notes of a serial read.

A task is a run of small files, one file of moderate size, or one block of a large file. For a large
file the calling thread only finds where blocks end; all the rest is done by whoever takes the task.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from textbits.core.errors import TextbitsError
from textbits.core.executor import imap, thread_count
from textbits.core.processes import Helpers
from textbits.corpus import formats
from textbits.corpus.batch import BATCH_BYTES, Batch, coalesce
from textbits.corpus.request import Parse, Request
from textbits.corpus.source import Source

Result = TypeVar("Result")
Task = tuple[Parse, Request]

WHOLE_BYTES = 1 << 23  # the largest file that is one task, whose results are all held at once
TINY_BYTES = 1 << 13  # under this, a file takes longer to open than to work on

_LEAST_BYTES = 1 << 11  # what a file counts for in a run, however short it is


def map_files(
    function: Callable[[Batch], Result],
    sources: Sequence[Source],
    request: Request,
    threads: int | None,
) -> Iterator[Result]:
    """`function` of each batch, in order. The batches do not depend on the number of threads."""
    workers = thread_count(threads)

    def run(task: Task) -> tuple[Iterable[Result], Request]:
        parse, own = task
        results = map(function, filter(len, parse(own)))
        return results if workers == 1 else _computed(results), own

    _keep_freed_memory()
    found = False
    with closing(Helpers()) as helpers:
        request.helpers = helpers if workers > 1 else None
        for results, own in imap(run, _tasks(sources, request, workers), workers):
            for result in results:
                found = True
                yield result
            request.absorb(own)
    request.report()
    if sources and sources[0].selection:
        from textbits.corpus.subsets import report_no_match, report_unused_rows

        report_unused_rows(sources)
        if not found:
            report_no_match(sources)


def _keep_freed_memory() -> None:
    """Have glibc reuse the memory of one block for the next.

    It gives free memory back to the system, with the GIL held, once there is twice as much as the
    largest allocation that it has freed, of up to 32 MiB. This one is never touched.
    """
    np.empty(31 << 20, np.uint8)


def _tasks(sources: Sequence[Source], request: Request, workers: int) -> Iterator[Task]:
    small: list[Source] = []
    held, preceding = 0.0, 0
    for number, source in enumerate(sources, 1):
        size = _stored_size(source)
        if is_small := size < BATCH_BYTES // 2:
            small.append(source)
            held += max(size, _LEAST_BYTES)
        if small and (not is_small or held >= BATCH_BYTES // 2 or number == len(sources)):
            yield _run_of(small, held, request.blank())
            small, held = [], 0
        if is_small:
            continue
        source = replace(source, preceding=preceding)
        preceding += int(min(size, WHOLE_BYTES))
        # The last files go block by block, so that all the threads finish together.
        if size <= WHOLE_BYTES and number + workers <= len(sources):
            yield partial(_read, source), request.blank()
            continue
        framing = request.blank()
        for parse in _parses(source, framing):
            yield parse, framing.detach()
        if framing.has_notes:
            yield (lambda _: ()), framing


def _run_of(sources: list[Source], size: float, request: Request) -> Task:
    """Tiny local files are read here and now: at opening them, threads only fight for the GIL."""
    if size >= TINY_BYTES * len(sources) or any(s.url or s.compression for s in sources):
        return partial(_read_small, sources), request
    request.helpers = None  # this thread would only wait for them
    batches = _computed(_read_small(sources, request))
    return (lambda _: batches), request


def _stored_size(source: Source) -> float:
    """What has no known size counts as large. A missing file is reported when it is read."""
    if source.spool is None and source.span is None:
        with suppress(TextbitsError):
            return source.size() or (float("inf") if source.url else 0)
    return float("inf")


def _parses(source: Source, request: Request) -> Iterator[Parse]:
    if source.is_cut_finely:
        from textbits.corpus.units import in_units  # most corpora are not cut so finely

        return in_units(_parses, source, request)
    if source.selection is None:
        return formats.parses(source, request)
    from textbits.corpus.subsets import selected  # most corpora are read whole

    return selected(formats.parses, source, request)


def _read(source: Source, request: Request) -> Iterator[Batch]:
    return (batch for parse in _parses(source, request) for batch in parse(request))


def _read_small(sources: list[Source], request: Request) -> Iterator[Batch]:
    stream = (batch for source in sources for batch in _read(source, request) if len(batch))
    return stream if request.records else coalesce(stream)


def _computed(results: Iterator[Result]) -> Iterable[Result]:
    """Compute the results now. An error is raised only after those that came before it."""
    done: list[Result] = []
    try:
        done.extend(results)
    except Exception as error:
        return _failing(done, error)
    return done


def _failing(done: list[Result], error: Exception) -> Iterator[Result]:
    yield from done
    raise error
