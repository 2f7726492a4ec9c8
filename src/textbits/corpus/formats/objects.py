"""Parsed JSON values become documents: what JSON Lines and JSON arrays share."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

from textbits.core.strings import Strings
from textbits.corpus.batch import Batch, Origin
from textbits.corpus.fields import SAMPLE_ROWS, Fields, choose, match
from textbits.corpus.request import Request
from textbits.corpus.source import Source

TOO_DEEP = "JSON nested too deeply"

# Some exporters leave tabs and other controls in strings as they are.
DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)

SEARCHED_DEPTH = 4


class _Unfit(Exception):
    """Why a value is not a document."""


def fields_of(source: Source, request: Request, values: Sequence[Any]) -> Fields:
    """Settle the fields from a file's first values."""
    records = [_record(value) for value in values[:SAMPLE_ROWS]]
    sample: dict[str, list[Any]] = {}
    for record in records:
        for name, value in _leaves(record):
            sample.setdefault(name, []).append(value)
    for name in filter(None, [source.text_field, source.id_field, *request.fields]):
        for record in records if match(name, sample) is None else ():
            with suppress(_Unfit):
                sample[name] = [_lookup(record, name)]
    return choose(source, request, sample)


def batch(
    source: Source,
    request: Request,
    fields: Fields,
    values: Sequence[Any],
    *,
    rows: Sequence[int],
    lines: Sequence[int],
    records: Sequence[bytes],
) -> Batch:
    """The documents in `values`, given each one's row, line and record."""
    try:
        columns = {name: _column(values, name) for name in fields.names}
        texts = Strings.of(["" if text is None else text for text in columns[fields.text]])
    except (KeyError, TypeError):  # absent, spelled otherwise or not text: look at each in turn
        columns, kept = _checked(source, request, fields, values, lines)
        texts = Strings.of(columns[fields.text])
        rows = [rows[i] for i in kept]
        records = [records[i] for i in kept] if request.records else ()
    return Batch(
        texts,
        [Origin(source.path, rows, None if fields.id is None else columns[fields.id])],
        {asked: columns[name] for asked, name in fields.others.items()},
        Strings.of_bytes(records) if request.records else None,
    )


def _column(values: Sequence[Any], path: str) -> list[Any]:
    """A field that every value holds just as `path` spells it."""
    column: Iterable[Any] = values
    for key in [path] if path in values[0] else path.split("."):
        column = map(itemgetter(key), column)
    return list(column)


def _checked(
    source: Source, request: Request, fields: Fields, values: Sequence[Any], lines: Sequence[int]
) -> tuple[dict[str, list[Any]], list[int]]:
    """The columns of the values that are documents, and those values' places."""
    names = fields.names
    needed = [fields.text, *fields.others.values()]
    optional = fields.id if source.id_field is None and fields.id not in needed else None
    table, kept = [], []
    for place, value in enumerate(values):
        try:
            record = _record(value)
            row = [_lookup(record, name, name == optional) for name in names]
            row[0] = _text(row[0], fields.text)
        except _Unfit as fault:
            request.broken(source, f"line {lines[place]}", str(fault))
        else:
            table.append(row)
            kept.append(place)
    return {name: [row[i] for row in table] for i, name in enumerate(names)}, kept


def _record(value: Any) -> Any:
    """A bare string, or null, stands for a record with that text."""
    return {"text": value} if value is None or isinstance(value, str) else value


def _lookup(record: Any, path: str, optional: bool = False) -> Any:
    """Follow a dotted path through objects and arrays. Below a null, everything is null."""
    if not isinstance(record, dict | list):
        raise _Unfit("not a JSON object")
    value, rest = record, path
    while value is not None:
        step, dot, further = rest.partition(".")
        if isinstance(value, dict) and (key := match(rest, value)) is not None:
            return value[key]
        if isinstance(value, dict) and dot and (key := match(step, value)) is not None:
            value, rest = value[key], further
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value, rest = value[int(step)], further
            if not dot:
                return value
        elif optional:
            return None
        else:
            raise _Unfit(f"no field {path!r}")
    return None


def _text(value: Any, name: str) -> str:
    if isinstance(value, dict | list):
        kind = "an object" if isinstance(value, dict) else "an array"
        raise _Unfit(f"the field {name!r} holds {kind}, not text")
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _leaves(record: Any, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    items: Any = record.items() if isinstance(record, dict) else ()
    for key, value in enumerate(record[:SAMPLE_ROWS]) if isinstance(record, list) else items:
        if isinstance(value, dict) and value and depth < SEARCHED_DEPTH:
            yield from _leaves(value, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}", value
