"""`filter`: plan the shards, see which are finished, do the others, and add up."""

import io
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Unpack, overload

import numpy as np

from textbits.core import cluster, executor
from textbits.core.atomic import StrPath
from textbits.core.cluster import Client
from textbits.core.errors import UsageError, check_whole
from textbits.core.formatting import json_text
from textbits.core.progress import note
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.corpus import formats
from textbits.corpus.batch import SHARD_BYTES, Batch
from textbits.corpus.files import Corpus
from textbits.corpus.shards import map_batches
from textbits.corpus.source import Source
from textbits.corpus.texts import Texts
from textbits.corpus.writing import record_writer
from textbits.jobs.filter import plan, store
from textbits.jobs.filter.arguments import Arguments, rules_of
from textbits.jobs.filter.crew import Crew
from textbits.jobs.filter.edits import Edits, check_editable, kept_lines
from textbits.jobs.filter.folder import Folder
from textbits.jobs.filter.job import Job
from textbits.jobs.filter.ledger import Key, Ledger, Receipt
from textbits.jobs.filter.plan import Input, Layout, Shard, hashed
from textbits.jobs.filter.rules import Rules
from textbits.jobs.filter.scorers import Language, Scores, Sketches
from textbits.jobs.filter.store import Known
from textbits.jobs.filter.summary import Summary
from textbits.jobs.filter.survey import find_duplicates, passing, survey
from textbits.jobs.filter.top import cutoffs
from textbits.jobs.filter.verdicts import Verdicts
from textbits.jobs.quality.rules import table_of


class Options(Arguments, total=False):
    """The other arguments of `filter`, for its overloads."""

    edit: str | Iterable[str] | None
    common_lines: int | None
    split_by: str | None
    dropped: bool
    scores_only: bool
    shard_size: int
    overwrite: bool
    mmap: bool
    threads: int | None
    client: cluster.Client | None


@overload
def filter(texts: Texts, output: StrPath, **options: Unpack[Options]) -> Summary: ...
@overload
def filter(texts: Texts, output: None = None, **options: Unpack[Options]) -> Table: ...
def filter(
    texts: Texts,
    output: StrPath | None = None,
    *,
    edit: str | Iterable[str] | None = None,
    common_lines: int | None = None,
    split_by: str | None = None,
    dropped: bool = True,
    scores_only: bool = False,
    shard_size: int = SHARD_BYTES,
    overwrite: bool = False,
    mmap: bool = False,
    threads: int | None = None,
    client: cluster.Client | None = None,
    **arguments: Unpack[Arguments],
) -> Summary | Table:
    """Copy each record to `output/kept` or `output/dropped`, and its scores to `output/scores`.

    With no `output`, return a table instead: each document's id, `kept`, `reason` and scores.
    `texts` may be a frame with a column `text`.
    A document is kept if it passes every rule that is given:

    - it has from `min_length` to `max_length` characters;
    - its likeliest language is among `language`, by `detector`, with `min_confidence` (0.2),
      and makes up `min_share` of it;
    - it has `min_entropy` bits per character (default 2 with `model` or `target`);
    - it passes `rules`: published sets, with `thresholds`, as for `quality`; or functions from a
      list of texts to bools, or to numbers that `min_NAME` and `max_NAME` limit;
    - each `classifier` gives it one of `label`, or else gives those `min_probability`;
    - the share of its tokens that `model` does not know is at most `max_unknown`;
    - it is likelier under `target` than under `general` by `min_ratio` bits per token (default 0);
    - its perplexity under `model` is at most `max_perplexity`;
    - at most `max_overlap` (0) of its words are in runs of `exclude_words` (13) that `exclude` has;
    - no earlier document that passes all those has its `dedup_field` or, with `dedup`, its text:
      byte for byte with `dedup_exact`, else with a similarity of `dedup_threshold` (0.8);
    - of what is left, it is in the best `keep_top` percent `by` a score, overall or `within` each
      "language". `percentile` is short for that by perplexity.

    Language models read a document line by line, or else `whole`. `edit` changes the texts that
    are kept: "c4" removes what C4 takes for no prose, and "mail" and "ip" mask addresses. So does
    `common_lines`, which removes each line that so many of them have. `split_by="language"` makes
    a folder in `kept` for each. `dropped=False` leaves those records out, and `scores_only` all.

    A text file given as a Path is cut into lines. A second run does only the shards that are
    unfinished or whose inputs, models or settings have changed, and reuses the scores if only
    limits have. The results of inputs that it does not name stay, unless it has `overwrite`. With
    `client`, a Dask Client or a scheduler's address, the workers do the shards. `mmap` maps the
    models' files, so that workers share one copy.

    >>> filter(["Bonjour à tous", "Hello", "Bonjour à tous"], min_length=10, dedup=True).reason
    ['', 'length', 'duplicate']
    """
    threads = executor.thread_count(threads)
    shard_size = check_whole("shard_size", shard_size, 1)
    if all(
        v is None or v is False
        for v in (*arguments.values(), edit, common_lines, split_by, scores_only)
    ):
        raise UsageError("There is no rule to filter by. Give one, such as `language` or `rules`.")
    _check_outputs(output is not None, split_by, dropped, scores_only, overwrite)
    folder = None if output is None else Folder.at(output)
    rules = rules_of(arguments, split_by, mmap, threads)
    edits = Edits.of(edit, common_lines, rules)
    if folder is None:
        return verdict_table(plan.as_documents(texts, rules.fields), rules, edits, threads, client)
    split = sorted({str(c) for s in rules.of_kind(Language) for c in s.codes}) if split_by else ()
    layout = Layout(not scores_only, dropped and not scores_only, tuple(split))
    with (
        cluster.connected(client) as client,
        folder.failures(),
        plan.inputs_of(
            texts, folder, shard_size, client is not None, rules.fields, overwrite
        ) as inputs,
    ):
        ledger = Ledger(folder, inputs, layout)
        if ledger.receipts and not overwrite:
            for each in inputs:
                each.name_pipe()
            ledger.refuse_other_work()
        job = Job(rules, edits, layout, ledger.hold)
        _try_out([each.source for each in inputs], job)
        with ledger.held():
            # Their results go as those of a record do that `where` rules out.
            ledger.admit(plan.left_out(texts, {r.input for r in ledger.receipts}, shard_size))
            if overwrite:
                ledger.refuse_emptied()
            else:
                inputs = ledger.without_emptied()
            return _run(job, inputs, ledger, Crew(threads, client, shard_size), overwrite)


def _check_outputs(
    has_folder: bool, split_by: str | None, dropped: bool, scores_only: bool, overwrite: bool
) -> None:
    of_records = {"split_by": split_by, "dropped=False": not dropped}
    for name, value in (of_records | {"scores_only": scores_only, "overwrite": overwrite}).items():
        if value and not has_folder:
            raise UsageError(f"`{name}` has no effect without an `output`. Leave it out.")
        if value and scores_only and name in of_records:
            raise UsageError(f"`{name}` has no effect with `scores_only=True`. Leave it out.")


def _run(job: Job, inputs: list[Input], ledger: Ledger, crew: Crew, overwrite: bool) -> Summary:
    folder = job.hold.folder
    if crew.client is not None:
        for model in job.rules.models:
            model.share(folder)
        if inputs and inputs[0].in_memory:
            inputs[0].source = plan.share(inputs[0].source, folder)
    cuts: dict[Input, list[Source]] = {}
    known: dict[str, Known] = {}
    if job.needs_survey:
        cuts = crew.cut(inputs)
        orphans = [] if overwrite else ledger.besides({each.name for each in inputs})
        orphans = [r for r in orphans if not (job.layout.kept and r.only_scored)]
        job, known = survey(job, plan.shards_of(cuts, {}), orphans, ledger, crew)
    settings = job.settings()
    keys = {each.name: _key(each, settings, len(cuts.get(each, ())), known) for each in inputs}
    ledger.settle(keys, overwrite, crew.map)
    to_do = _unfinished(inputs, cuts, job.layout, ledger, crew)
    ledger.begin(name for shard in to_do for name in shard.names)
    if to_do and not known:
        known = {
            key: Known(own) for key, own in store.contents(folder, job.rules.measuring()).items()
        }
    to_do = [
        s._replace(settings=keys[s.input.name].settings, known=known.get(s.key)) for s in to_do
    ]
    _explain(ledger, job.layout, settings, len(to_do))
    receipts = [*ledger.finished, *ledger.orphans]
    resumed = len(receipts)
    for more in crew.run(Job.filter, replace(job, stage=ledger.replaces), crew.tasks_of(to_do)):
        receipts += more
    unwritten = _unwritten(ledger, job.layout)
    counted = [receipt for receipt in receipts if receipt.input not in unwritten]
    summary = _summary(counted, inputs, job, resumed - len(receipts) + len(counted))
    ledger.finish(receipts, json_text(summary.to_dict(), indented=True) + b"\n")
    if to_do:
        current, gone = (
            {plan.key_of(r.key.content, r.part) for r in some}
            for some in (receipts, ledger.orphans)
        )
        store.clear(folder, job.rules.measuring(), current, gone)
    return summary


def _key(each: Input, settings: str, parts: int, known: Mapping[str, Known]) -> Key:
    """An input's own duplicates are part of it, so other inputs matter only if those change."""
    found = (known[plan.key_of(each.content, part)].duplicates for part in range(parts))
    hashes = [
        (part, hashed(own.rows.tobytes(), own.originals.tolist(), own.similarity.tobytes()))
        for part, own in enumerate(found)
        if own and len(own.rows)
    ]
    return Key(each.content, f"{settings} {hashed(hashes)}" if hashes else settings)


def _summary(receipts: list[Receipt], inputs: list[Input], job: Job, resumed: int) -> Summary:
    counts: Counter[str] = Counter()
    for receipt in receipts:
        for name, count in receipt.counts.items():
            counts[name] += count
    places = {each.name: place for place, each in enumerate(inputs)}
    shown = [receipt for receipt in receipts if receipt.examples]
    shown.sort(key=lambda r: (places.get(r.input, -1), r.input, r.part))
    examples = [example for receipt in shown for example in receipt.examples]
    if job.edits:  # the results of an input that is gone may have been made with no masks
        openings = job.edits.masked(Strings.of([example[-1] for example in examples]))[0].tolist()
        examples = [(*example[:-1], text) for example, text in zip(examples, openings, strict=True)]
    return Summary.of(counts, examples, job.rules.order, job.rules.applied, len(receipts), resumed)


def _unfinished(
    inputs: list[Input], cuts: dict[Input, list[Source]], layout: Layout, ledger: Ledger, crew: Crew
) -> list[Shard]:
    """The shards still to do, under names that no standing result has."""
    done = {(receipt.input, receipt.part) for receipt in ledger.finished}
    parts_done = Counter(name for name, _ in done)
    whole = {r.input for r in ledger.finished if parts_done[r.input] == r.parts}
    if not (left := [each for each in inputs if each.name not in whole]):
        return []
    standing = (*ledger.finished, *ledger.orphans)
    owners = {name: receipt.input for receipt in standing for name in receipt.files}
    owners = {layout.unsplit(name): owners[name] for name in owners if layout.split} | owners
    taken = {name.casefold(): owner for name, owner in owners.items()}
    shards = plan.shards_of({each: cuts[each] for each in left} if cuts else crew.cut(left), taken)
    return [shard for shard in shards if (shard.input.name, shard.part) not in done]


def _unwritten(ledger: Ledger, layout: Layout) -> set[str]:
    """The inputs that are gone and were only scored, in a folder that is to hold records."""
    return {receipt.input for receipt in ledger.orphans if layout.kept and receipt.only_scored}


def _explain(ledger: Ledger, layout: Layout, settings: str, to_do: int) -> None:
    """Say what becomes of what is in the folder."""
    if strangers := ledger.strangers:
        note(f"Files not written by filter stay: {len(strangers):,}, such as {min(strangers)}.")
    unwritten = _unwritten(ledger, layout)
    if gone := {receipt.input for receipt in ledger.orphans} - unwritten:
        older = any(not receipt.key.settings.startswith(settings) for receipt in ledger.orphans)
        note(
            f"The results of inputs that are gone or not named stay, and are counted: "
            f"{len(gone):,}, such as {min(gone)}."
            + " Some were made under other rules." * older
            + " If one was only renamed, its records are here twice." * bool(to_do)
        )
    parts = Counter(receipt.input for receipt in ledger.orphans)
    if partly := {r.input for r in ledger.orphans if parts[r.input] < r.parts}:
        note(
            "Inputs that are gone or not named were filtered only in part, by a run that stopped: "
            f"{len(partly):,}, such as {min(partly)}."
        )
    if unwritten:
        note(
            "Inputs that are gone or not named were only scored, so they have no records here and "
            f"are not counted: {len(unwritten):,}, such as {min(unwritten)}."
        )
    if done := len(ledger.finished):
        note(f"Resuming. Shards finished already: {done:,} of {done + to_do:,}.")
    if ledger.replaces:
        note(
            "The inputs, models, settings or results have changed. "
            "The old results stay until all the new ones are whole."
        )


def _try_out(sources: list[Source], job: Job) -> None:
    """Read a first batch, so that a mistyped field is refused before the folder is taken.

    A pipe that is read once need not be copied to disk, unless it is Parquet, read from its end.
    """
    next(Corpus(sources[:1]).batches(fields=job.rules.fields, records=job.layout.kept), None)
    if job.layout.kept:
        with record_writer(sources[0], io.BytesIO()):
            pass
        for source in sources if job.edits else ():
            check_editable(source)
    if not job.needs_survey:
        Corpus([s for s in sources if s.spool and formats.settled(s).format != "parquet"]).once()


def verdict_table(
    texts: Texts, rules: Rules, edits: Edits | None, threads: int, client: Client | None
) -> Table:
    """The rows that `scores/` would have, and with `edits` each `text`."""
    score = partial(_scored, rules, edits is not None)
    scored = list(map_batches(score, texts, threads, client, fields=rules.fields))
    scored = scored or [score(Batch(Strings.of([]), [], {name: [] for name in rules.fields}))]
    scores = {name: np.concatenate([own[name] for _, own in scored]) for name in scored[0][1]}
    batch = Batch(
        Strings.concatenate([batch.texts for batch, _ in scored]),
        [origin for batch, _ in scored for origin in batch.origins],
    )
    duplicates, mask = None, np.zeros(len(batch), bool)
    part = partial(iter, [(scores, mask)])
    if rules.of_kind(Sketches):
        duplicates = find_duplicates(rules, [part], [passing(rules, part)], threads, None)
        mask[duplicates.rows] = True
    if rules.top:
        rules = replace(rules, cutoffs=cutoffs(rules.top, rules, [part], map))
    if edits and edits.least_documents:
        edits = edits.among([kept_lines(batch.texts, scores, duplicates, rules)])
    verdicts = Verdicts.of(batch.texts, scores, duplicates, rules, edits)
    edited = {"text": verdicts.texts.tolist()} if edits else {}
    return table_of(batch, {"id": None} | verdicts.columns | edited)


def _scored(rules: Rules, with_texts: bool, batch: Batch) -> tuple[Batch, Scores]:
    blanks = Strings(np.zeros(0, np.uint8), np.zeros(len(batch) + 1, np.int64))
    return Batch(batch.texts if with_texts else blanks, batch.origins), rules.measure(batch)
