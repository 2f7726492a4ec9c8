"""Reading a file under its `Selection`. The worker that parses a batch also joins and tests it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from textbits.core.arrays import I64
from textbits.core.errors import TextbitsError
from textbits.core.progress import note, note_count
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch, Origin, row_array, row_sequence
from textbits.corpus.request import MissingFieldError, Parse, Request, match
from textbits.corpus.selection import Among, Selection
from textbits.corpus.source import Source

_OF_THE_PATH: dict[str, Callable[[Source], str]] = {
    "@file": str,
    "@folder": lambda source: PurePath(source.location).parent.name,
}


def file_values(source: Source, name: str) -> Sequence[Any] | None:
    """A field's one value, in a list, if it is the same for the whole file and needs no reading."""
    if name in _OF_THE_PATH:
        return [_OF_THE_PATH[name](source)]
    metadata = source.selection and source.selection.metadata
    if not metadata or metadata.keys is not None:
        return None
    column = match(name, metadata.columns)
    return None if column is None else metadata.columns[column][:1]


def own_fields(source: Source, names: Sequence[str]) -> list[str]:
    """Of these fields and those that the selection tests, the ones that the file must have."""
    selection = source.selection or Selection()
    wanted = dict.fromkeys([*names, *(test.field for test in selection.tests)])
    joined = selection.metadata.columns if selection.metadata else {}
    return [name for name in wanted if name not in _OF_THE_PATH and not match(name, joined)]


def selected(
    parses: Callable[[Source, Request], Iterator[Parse]], source: Source, request: Request
) -> Iterator[Parse]:
    """`parses`, for batches that have their metadata and hold only the documents that pass."""
    selection = source.selection or Selection()
    metadata = selection.metadata
    own = own_fields(source, request.fields)
    if source.per == "piece" and (selection.tests or (metadata and metadata.keys is not None)):
        source = replace(source, per="file")  # only the first piece would have an id
    framing = replace(request.blank(), fields=own, sparse=True)
    try:
        for parse in parses(source, framing):
            request.absorb(framing.detach())
            yield partial(_parse, parse, source, selection, own)
    except MissingFieldError as error:
        if metadata is None or error.field not in own:
            raise
        raise TextbitsError(
            f"Neither {source} nor {metadata.name} has a field {error.field!r}. "
            f"The table's columns are {', '.join(map(repr, metadata.columns))}."
        ) from error
    request.absorb(framing)


def report_unused_rows(sources: Sequence[Source]) -> None:
    """After a pass over all the files to which a table is joined by id, note its spare rows."""
    metadata = sources[0].selection and sources[0].selection.metadata
    if metadata and metadata.keys and len(sources) == metadata.files and not sources[0].span:
        if spare := [key for key, row in metadata.keys.items() if not metadata.used[row]]:
            note_count(f"Rows of {metadata.name} with no document", repr(spare[0]), len(spare))
        metadata.used[:] = True  # once is enough


def report_no_match(sources: Sequence[Source]) -> None:
    """After a pass that found nothing in all the files that `where` tests, name its conditions."""
    selection = sources[0].selection or Selection()
    conditions = [repr(str(test)) for test in selection.tests if not isinstance(test, Among)]
    if conditions and len(sources) == selection.files and not sources[0].span:
        files = f"{sources[0]}{' or of the other files' * (len(sources) > 1)}"
        note(f"No document of {files} meets {' and '.join(conditions)}. Check the values.")


def subset(batch: Batch, rows: I64) -> Batch:
    """Some documents of a batch, by rising row. They keep their ids."""
    origins, start = [], 0
    for origin in batch.origins:
        stop = start + (1 if origin.rows is None else len(origin.rows))
        if len(own := rows[slice(*np.searchsorted(rows, [start, stop]))] - start):
            origins.append(origin if len(own) == stop - start else some_of(origin, own))
        start = stop
    fields = {name: _take(values, rows) for name, values in batch.fields.items()}
    return Batch(take(batch.texts, rows), origins, fields, _take(batch.records, rows))


def _parse(
    parse: Parse, source: Source, selection: Selection, own: list[str], request: Request
) -> Iterator[Batch]:
    for batch in filter(len, parse(replace(request, fields=own, sparse=True))):
        column = _columns(batch, source, selection, request)
        kept = np.ones(len(batch), bool)
        for test in selection.tests:
            kept &= test.holds(column(test.field), request.tally)
        if kept.any():
            whole = replace(batch, fields={name: column(name) for name in request.fields})
            yield whole if kept.all() else subset(whole, np.flatnonzero(kept))


def _columns(
    batch: Batch, source: Source, selection: Selection, request: Request
) -> Callable[[str], list[Any]]:
    """A function from a field's name to its values in the batch, wherever they are kept."""
    metadata = selection.metadata
    by_id = metadata is not None and metadata.keys is not None
    rows = metadata.rows_of(batch.ids, request.tally) if metadata and by_id else None

    def column(name: str) -> list[Any]:
        if (values := file_values(source, name)) is not None:
            return [*values] * len(batch)
        if metadata and rows is not None and (found := match(name, metadata.columns)):
            return list(_take(metadata.columns[found], rows))
        return batch.fields[name]

    return column


def some_of(origin: Origin, chosen: I64) -> Origin:
    """The origin of some of its documents, by rising place."""
    rows = row_sequence(row_array(origin.rows or ())[chosen])
    return replace(origin, rows=rows, given_ids=_take(origin.given_ids, chosen))


def _take(values: Any, rows: I64) -> Any:
    """Some rows of a column in any of the forms that a batch holds."""
    if values is None:
        return None
    if isinstance(values, Strings):
        return take(values, rows)
    if isinstance(values, list | tuple):
        return list(map(values.__getitem__, rows.tolist()))
    if isinstance(values, np.ndarray):
        return values.take(rows)
    from textbits.corpus.formats.arrow_rows import taken  # it imports PyArrow

    return taken(values, rows)
