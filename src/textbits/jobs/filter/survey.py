"""What depends on the whole corpus: duplicates, the top, and the lines that are common.

Only documents that pass the other rules are compared, so a page is never dropped in favour of a
copy that is dropped too, except by `keep_top`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import U32, Array, Bools, offsets_of
from textbits.core.cluster import Client
from textbits.core.progress import note
from textbits.corpus.paths import SCORES
from textbits.jobs.duplicates.groups import join
from textbits.jobs.filter import plan, store
from textbits.jobs.filter.crew import Crew
from textbits.jobs.filter.folder import Folder
from textbits.jobs.filter.job import Job
from textbits.jobs.filter.ledger import Ledger, Receipt
from textbits.jobs.filter.plan import Shard
from textbits.jobs.filter.rules import Rules
from textbits.jobs.filter.scorers import Scores, Sketches
from textbits.jobs.filter.store import Duplicates, Known, Stored
from textbits.jobs.filter.top import Part, cutoffs

_CHUNK_ROWS = 1 << 15
_KEPT = b',"kept":true,'  # within an id, its quotes would be escaped


class _Earlier(NamedTuple):
    """A shard of an input that is gone, and which of its documents were kept."""

    receipt: Receipt
    stored: Stored
    kept: Bools


def survey(
    job: Job, shards: list[Shard], orphans: Sequence[Receipt], ledger: Ledger, crew: Crew
) -> tuple[Job, dict[str, Known]]:
    """The job with its top as a limit and its common lines; and what is known of each shard."""
    folder, rules = job.hold.folder, job.rules
    stored = store.contents(folder, rules.measuring())
    if unscored := [shard for shard in shards if shard.key not in stored]:
        list(crew.run(Job.score, job, crew.tasks_of(unscored)))
        stored = store.contents(folder, rules.measuring())
    known = {shard.key: Known(stored[shard.key]) for shard in shards}
    tasks = crew.tasks_of(shards)

    def parts() -> list[Part]:
        return [partial(_chunks, folder, [known[shard.key] for shard in task]) for task in tasks]

    if rules.of_kind(Sketches):
        earlier = _earlier(orphans, stored, ledger)
        found = find_duplicates(
            rules,
            [*(partial(_chunks, folder, [Known(each.stored)]) for each in earlier), *parts()],
            [*(each.kept for each in earlier), *crew.map(partial(passing, rules), parts())],
            crew.threads,
            crew.client,
        )
        files = [(each.receipt.input, each.stored) for each in earlier]
        files += [(shard.input.label, stored[shard.key]) for shard in shards]
        for shard, own in zip(shards, _by_shard(found, files, folder)[len(earlier) :], strict=True):
            known[shard.key] = Known(stored[shard.key], own)
    if rules.top:
        rules = replace(rules, cutoffs=cutoffs(rules.top, rules, parts(), crew.map))
    job = replace(job, rules=rules)
    if job.edits and job.edits.least_documents:
        tasks = crew.tasks_of([shard._replace(known=known[shard.key]) for shard in shards])
        job = replace(
            job, edits=job.edits.among(chain.from_iterable(crew.run(Job.lines, job, tasks)))
        )
    return job, known


def _chunks(folder: Folder, shards: Sequence[Known]) -> Iterator[tuple[Scores, Bools]]:
    rows: list[Array] = []
    masks: list[Bools] = []
    held = 0
    with store.Reader(folder) as reader:
        for stored, duplicates in shards:
            mask = duplicates.mask(stored.rows) if duplicates else np.zeros(stored.rows, bool)
            for start in range(0, stored.rows, _CHUNK_ROWS):
                rows.append(reader.read(stored, start, min(start + _CHUNK_ROWS, stored.rows)))
                masks.append(mask[start : start + _CHUNK_ROWS])
                if (held := held + len(rows[-1])) >= _CHUNK_ROWS:
                    yield store.scores_of(store.joined(rows)), np.concatenate(masks)
                    rows, masks, held = [], [], 0
    if rows:
        yield store.scores_of(store.joined(rows)), np.concatenate(masks)


def _earlier(
    orphans: Sequence[Receipt], stored: Mapping[str, Stored], ledger: Ledger
) -> list[_Earlier]:
    """What `kept` holds of inputs that are gone counts as coming first."""
    found, standing = [], ledger.with_kept_records(orphans)
    missed = {receipt.input for receipt in set(orphans).difference(standing)}
    for receipt in sorted(standing, key=lambda receipt: (receipt.input, receipt.part)):
        own = stored.get(plan.key_of(receipt.key.content, receipt.part))
        for name in (name for name in receipt.files if name.startswith(SCORES)):
            if own and (content := ledger.content_of(receipt, name)):
                kept = np.array([_KEPT in line for line in content.split(b"\n")[:-1]])
                found.append(_Earlier(receipt, own, kept))
            else:
                missed.add(receipt.input)
    if missed:
        note(
            "Duplicates are not sought among the results of inputs that are gone and were scored "
            "in another way, or whose kept records are gone too: "
            f"{len(missed):,}, such as {min(missed)}."
        )
    return found


def _by_shard(
    found: Duplicates, shards: Sequence[tuple[str, Stored]], folder: Folder
) -> list[Duplicates]:
    """Given each shard's file and scores, its duplicates, with their originals' ids and files."""
    edges = offsets_of(np.array([stored.rows for _, stored in shards], np.int64))
    originals, places = np.unique(found.originals, return_inverse=True)
    ids, firsts = np.empty(len(originals), object), originals.searchsorted(edges)
    with store.Reader(folder) as reader:
        for i in np.flatnonzero(np.diff(firsts)).tolist():
            own = slice(firsts[i], firsts[i + 1])
            ids[own] = reader.ids(shards[i][1], originals[own] - edges[i])
    files = np.array([file for file, _ in shards], object).repeat(np.diff(firsts))
    named = found._replace(originals=ids[places], files=files[places])
    return [named.between(start, stop) for start, stop in pairwise(edges.tolist())]


def passing(rules: Rules, part: Part) -> Bools:
    """Which of a part's documents pass the rules that look at one document alone."""
    masks = (rules.reasons(scores).codes == 0 for scores, _ in part())
    return np.concatenate([np.zeros(0, bool), *masks])


def find_duplicates(
    rules: Rules, parts: Sequence[Part], masks: Sequence[Bools], threads: int, client: Client | None
) -> Duplicates:
    """The duplicates among the documents in the `masks`, by rows counted through all the parts."""
    edges = offsets_of(np.array([len(mask) for mask in masks], np.int64))
    left = np.concatenate([np.zeros(0, bool), *masks])
    found = []
    for sketches in rules.of_kind(Sketches):
        readers = [
            partial(_sketches, sketches, part, left[start:stop].copy())
            for part, start, stop in zip(parts, edges, edges[1:], strict=False)
        ]
        first, similarity = join(
            sketches.sketcher, readers, int(left.sum()), threads=threads, client=client
        )
        rows, copies = np.flatnonzero(left), np.flatnonzero(first >= 0)
        found.append((rows[copies], rows[first[copies]], similarity[copies]))
        left[rows[copies]] = False
    rows, originals, similarity = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(rows)
    return Duplicates(rows[order], originals[order], similarity[order])


def _sketches(sketches: Sketches, part: Part, mask: Bools) -> U32:
    chosen, row = [np.zeros((0, sketches.sketcher.width), np.uint32)], 0
    for scores, duplicate in part():
        chosen.append(scores[sketches.column][mask[row : row + len(duplicate)]])
        row += len(duplicate)
    return np.concatenate(chosen)
