"""The perplexity at a percentile: exactly, and in flat memory.

A first pass stores each shard's perplexities. Positive floats sort as their bits do, so the one of
a given rank is then found 16 bits at a time, from counts that add up over shards.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from textbits.core.arrays import I64
from textbits.corpus.batch import Batch
from textbits.jobs.filter.folder import STATE, Folder
from textbits.jobs.filter.job import Job
from textbits.jobs.filter.ledger import Map
from textbits.jobs.filter.plan import Task

_PERPLEXITIES = f"{STATE}/perplexities"
_DIGIT_BITS = 16
_DIGITS = 1 << _DIGIT_BITS


def perplexity_at(percentile: float, job: Job, tasks: Sequence[Task], spread: Map) -> float | None:
    """The least limit that keeps this share of the documents that pass every other rule.

    None if no document does.
    """
    folder = job.ledger.folder
    files = {_file(job, task): task for task in tasks}
    stored = folder.sizes(_PERPLEXITIES)
    for name in stored.keys() - files.keys():
        folder.remove(name)
    list(spread(partial(_store, job), [files[name] for name in files if name not in stored]))
    sizes = folder.sizes(_PERPLEXITIES)
    if not (documents := sum(sizes[name] for name in files) // 8):
        return None
    rank = math.ceil(Fraction(str(percentile)) * documents / 100)
    return _select(rank, folder, list(files), spread)


def _select(rank: int, folder: Folder, names: list[str], spread: Map) -> float:
    """The value that has this rank, counted from 1, among all those in the files."""
    prefix = 0
    for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
        totals = np.zeros(_DIGITS, np.int64)
        for digits, counts in spread(partial(_next_digits, folder, prefix, shift), names):
            totals[digits] += counts
        digit = int(np.searchsorted(totals.cumsum(), rank))
        rank -= int(totals[:digit].sum())
        prefix = prefix << _DIGIT_BITS | digit
    return float(np.uint64(prefix).view(np.float64))


def _file(job: Job, task: Task) -> str:
    return f"{_PERPLEXITIES}/{job.key(task)}"


def _store(job: Job, task: Task) -> None:
    def passing(batch: Batch) -> bytes:
        scores, reasons = job.rules.judge(batch.texts)
        return bytes(scores["perplexity"][reasons == 0].astype("<f8"))

    stream = job.each_batch(passing, task)
    with job.ledger.folder.draft() as draft:
        for perplexities in stream:
            draft.write(perplexities)
    job.ledger.folder.rename(draft.name, _file(job, task))


def _next_digits(folder: Folder, prefix: int, shift: int, name: str) -> tuple[I64, I64]:
    """The digits that follow `prefix` in a file's values, and how often each does."""
    counts = np.zeros(_DIGITS, np.int64)
    with folder.open(name) as stream:
        while chunk := stream.read(1 << 20):
            heads = np.frombuffer(chunk, "<i8") >> shift
            counts += np.bincount(
                heads[heads >> _DIGIT_BITS == prefix] % _DIGITS, minlength=_DIGITS
            )
    digits = np.flatnonzero(counts)
    return digits, counts[digits]
