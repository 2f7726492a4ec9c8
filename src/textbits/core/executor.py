"""Threads over a stream of work, with results in order and bounded memory."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from textbits.core.errors import check_whole

Item = TypeVar("Item")
Result = TypeVar("Result")
State = TypeVar("State")

_AHEAD, _FURTHEST = 2, 6  # items per thread that wait: as a rule, and behind a slow one
_SPARE = 5  # more, which last the workers while the caller fetches a slow item


def thread_count(threads: int | None) -> int:
    """`threads`, else TEXTBITS_THREADS, else every core that this process may use."""
    if threads is not None:
        return check_whole("threads", threads, 1)
    if setting := os.environ.get("TEXTBITS_THREADS", "").strip():
        return check_whole("TEXTBITS_THREADS", int(setting) if setting.isdecimal() else setting, 1)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def imap(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> Iterator[Result]:
    """Like `map`, on threads, of which the caller's is one.

    Only the calling thread advances `items`, so a database cursor is safe. Each thread meets its
    items in order. An error, even one from `items`, is raised in its turn. A lone item starts no
    thread.
    """
    workers = thread_count(threads)
    failure: list[Exception] = []
    stream = _until_failure(items, failure)
    head = list(islice(stream, 2 if workers > 1 else 0))
    alone = len(head) < 2
    stream = chain(iter(head), stream)
    del head  # or the first items would stay in memory to the end
    yield from map(function, stream) if alone else _on_threads(function, stream, workers)
    if failure:
        raise failure.pop()


def _until_failure(items: Iterable[Item], failure: list[Exception]) -> Iterator[Item]:
    try:
        for item in items:  # noqa: UP028 - `yield from` would close the caller's iterator
            yield item
    except Exception as error:
        failure.append(error)


def _on_threads(
    function: Callable[[Item], Result], items: Iterator[Item], workers: int
) -> Iterator[Result]:
    from concurrent.futures import Future, ThreadPoolExecutor  # a short job is spared the import

    def help_out() -> None:
        """Rather than wait for the oldest result, do the tasks that no thread has begun."""
        for i, (item, future) in enumerate(list(pending)):
            if pending[0][1].done():
                break
            if future.cancel():
                pending[i] = item, Future()
                try:
                    pending[i][1].set_result(function(item))
                except Exception as error:  # raised in its turn, whichever thread met it
                    pending[i][1].set_exception(error)

    pool = ThreadPoolExecutor(workers - 1, thread_name_prefix="textbits")
    pending: deque[tuple[Item, Future[Result]]] = deque()
    try:
        for item in items:
            pending.append((item, pool.submit(function, item)))
            while len(pending) > _AHEAD * workers + _SPARE:
                help_out()
                if len(pending) <= _FURTHEST * workers and not pending[0][1].done():
                    break  # one slow task need not leave the other threads idle
                yield pending.popleft()[1].result()
        while pending:
            help_out()
            yield pending.popleft()[1].result()
    finally:
        pool.shutdown(wait=not pending, cancel_futures=True)


def each(function: Callable[[Item], object], items: Iterable[Item], threads: int | None) -> None:
    """`imap`, for its effects alone."""
    deque(imap(function, items, threads), maxlen=0)


class PerThread(dict[int, State]):
    """One state per thread, made on demand: `mine()` in a task, `values()` afterwards."""

    def __init__(self, make: Callable[[], State]) -> None:
        self._make = make

    def mine(self) -> State:
        """The calling thread's state."""
        thread = threading.get_ident()
        if thread not in self:
            self[thread] = self._make()
        return self[thread]
