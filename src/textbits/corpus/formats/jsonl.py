"""JSON Lines: a document a line."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import orjson

from textbits.corpus.batch import Batch
from textbits.corpus.formats import objects
from textbits.corpus.formats.text import writer
from textbits.corpus.request import Request
from textbits.corpus.source import Source
from textbits.corpus.windows import line_spans as spans
from textbits.corpus.windows import windows

__all__ = ["read", "spans", "writer"]


def read(source: Source, request: Request) -> Iterator[Batch]:
    """The file's documents. A row is a line number."""
    fields = None
    for values, rows, lines in _parsed(source, request):
        if fields is None:
            first = values
            if source.span is not None:  # every part must choose as the whole file does
                first = next(_parsed(replace(source.whole(), skip_bad=True), Request()))[0]
            fields = objects.fields_of(source, request, first)
        yield objects.batch(source, request, fields, values, rows=rows, lines=rows, records=lines)


def _parsed(
    source: Source, request: Request
) -> Iterator[tuple[list[Any], Sequence[int], list[bytes]]]:
    """Values, their line numbers and their lines, a block at a time."""
    for window in windows(source):
        first = window.line
        lines = bytes(window.take(window.whole_lines())).splitlines(keepends=True)
        rows: Sequence[int] = range(first, first + len(lines))
        try:
            values = list(map(orjson.loads, lines))
        except orjson.JSONDecodeError:
            parsed = dict(_each(source, request, lines, first))
            values, rows = list(parsed.values()), list(parsed)
            lines = [lines[row - first] for row in rows]
        if values:
            yield values, rows, lines


def _each(
    source: Source, request: Request, lines: list[bytes], first: int
) -> Iterator[tuple[int, Any]]:
    """Pass over blank lines, and accept the NaN and lone surrogates that Python itself writes."""
    for row, line in enumerate(lines, first):
        try:
            yield row, orjson.loads(line)
        except orjson.JSONDecodeError:
            try:
                if text := line.decode().lstrip("\ufeff").strip():
                    yield row, objects.DECODER.decode(text)
            except RecursionError:
                request.broken(source, f"line {row}", objects.TOO_DEEP)
            except ValueError as error:
                column = (
                    f" at column {error.colno}" if isinstance(error, json.JSONDecodeError) else ""
                )
                request.broken(source, f"line {row}", f"invalid JSON{column}")
