"""A JSON file that is one object: a document, a table by columns or keys, or a wrapper."""

from collections.abc import Iterator
from typing import Any

from textbits.corpus.fields import TEXT_NAMES, match, plain, words
from textbits.corpus.formats.objects import SEARCHED_DEPTH


def records_within(top: dict[str, Any], text_field: str | None) -> list[Any] | None:
    """The records that an object holds, or None if it is itself the one document.

    >>> records_within({"message": "ok", "result": {"items": [{"text": "a"}]}}, None)
    [{'text': 'a'}]
    >>> records_within({"text": ["a", "b"], "n": [1, 2]}, None)
    [{'text': 'a', 'n': 1}, {'text': 'b', 'n': 2}]
    """
    if rows := _from_columns(top, text_field) or _from_keys(top, text_field):
        return rows
    arrays = list(_arrays(top))
    of_objects = [array for _, array in arrays if isinstance(array[0], dict)]
    with_text = [array for array in of_objects if _texts(array[0], text_field)]
    own = {name: text for name, text in _texts(top, text_field).items() if text is not None}
    is_status = text_field is None and all(k != "text" and words(v) < 3 for k, v in own.items())
    if own and not (with_text and is_status):  # such as {"message": "ok", "data": [...]}
        return None
    of_strings = [
        array
        for name, array in arrays
        if isinstance(array[0], str) and plain(name).removesuffix("s") in TEXT_NAMES
    ]
    chosen = with_text or of_strings or (of_objects if len(of_objects) == 1 else [])
    return [record for array in chosen for record in array] or None


def _texts(record: dict[str, Any], text_field: str | None) -> dict[str, Any]:
    """The field that was asked for, else the strings with a usual name."""
    if text_field is None:
        usual = (name for name in record if plain(name) in TEXT_NAMES)
        return {name: record[name] for name in usual if isinstance(record[name], str | None)}
    key = match(text_field, record) or match(text_field.partition(".")[0], record)
    return {} if key is None else {key: record[key]}


def _from_columns(top: dict[str, Any], text_field: str | None) -> list[Any] | None:
    """The rows of `{"text": [...], ...}`, or of `{"text": {"0": ...}, ...}` as pandas writes it."""
    columns = [
        list(column.values())
        if isinstance(column, dict) and all(map(str.isdecimal, column))
        else column
        for column in top.values()
    ]
    if not all(isinstance(column, list) for column in columns) or len({*map(len, columns)}) != 1:
        return None
    rows = [dict(zip(top, row, strict=True)) for row in zip(*columns, strict=True)]
    flat = not any(isinstance(cell, dict) for row in rows for cell in row.values())
    return rows if flat and (text_field is None or match(text_field, top)) else None


def _from_keys(top: dict[str, Any], text_field: str | None) -> list[Any] | None:
    """The records of `{"first": {"text": ...}, "second": ...}`, whose keys are their ids."""
    if len(top) > 1 and all(isinstance(v, dict) and _texts(v, text_field) for v in top.values()):
        return [{"id": key} | record for key, record in top.items()]
    return None


def _arrays(record: dict[str, Any], depth: int = 1) -> Iterator[tuple[str, list[Any]]]:
    for name, value in record.items():
        if isinstance(value, list) and value:
            yield name, value
        elif isinstance(value, dict) and depth < SEARCHED_DEPTH:
            yield from _arrays(value, depth + 1)
