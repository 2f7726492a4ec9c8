"""JSON: a document an element of an array, read as a stream. A lone object is one document."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from textbits.core.arrays import Bools
from textbits.core.errors import TextbitsError
from textbits.corpus import writing
from textbits.corpus.batch import Batch
from textbits.corpus.formats import objects
from textbits.corpus.formats.json_wrappers import records_within
from textbits.corpus.request import Request
from textbits.corpus.source import Source
from textbits.corpus.windows import Window, head, windows

_SPACE = re.compile(r"\s*")
_LONGEST_TOKEN = 16  # a fault this near the end of a window may only be a value cut in two

_Item = tuple[Any, int, str]  # a value, its line and its text


def read(source: Source, request: Request) -> Iterator[Batch]:
    """The file's documents. A row is an element's number."""
    fields, row, parser = None, 1, _Parser(source)
    for window in windows(source):
        items = list(parser.items(window))
        if window.final and row == 1 and len(items) == 1 and not parser.is_array:
            items = _unwrapped(source, items[0])
        if not items:
            continue
        values, lines, texts = zip(*items, strict=True)
        fields = fields or objects.fields_of(source, request, values)
        rows = range(row, row + len(items))
        records = [text.encode("utf-8", "backslashreplace") for text in texts if request.records]
        yield objects.batch(
            source, request, fields, values, rows=rows, lines=lines, records=records
        )
        row += len(items)


@contextmanager
def writer(source: Source, stream: Any) -> Iterator[writing.Write]:
    """An array of the chosen elements; objects that stood alone stay so, one a line."""
    put = writing.encoder(source, stream)
    is_array = head(source).lstrip().startswith(b"[")
    written = 0

    def write(batch: Batch, chosen: Bools) -> None:
        nonlocal written
        for record in writing.chosen_records(batch, chosen).tolist():
            before = ",\n" if written else "\n"
            put((before + record if is_array else record + "\n").encode())
            written += 1

    put(b"[" * is_array)
    yield write
    put(b"\n]\n" * is_array)


class _Parser:
    """Steps over the punctuation of the outermost array; the json module parses each element."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._expected = "start"
        self.is_array = False

    def items(self, window: Window) -> Iterator[_Item]:
        """Take the elements that are whole."""
        text = window.data.decode(errors="ignore")  # which drops only a last, unfinished character
        place, line, counted = 0, window.line, 0
        while (place := _skip_space(text, place)) < len(text):
            line, counted = line + text.count("\n", counted, place), place
            if self._punctuation(text[place], line):
                place += 1
                continue
            try:
                value, end = objects.DECODER.raw_decode(text, place)
            except json.JSONDecodeError as error:
                cut = error.pos > len(text) - _LONGEST_TOKEN or "Unterminated" in error.msg
                if cut and not window.final:
                    break
                raise self._fault(window.line + error.lineno - 1, "invalid JSON") from None
            except RecursionError:
                raise self._fault(line, objects.TOO_DEEP) from None
            except ValueError:
                raise self._fault(line, "a number with too many digits") from None
            if not window.final and _skip_space(text, end) > len(text) - _LONGEST_TOKEN:
                break
            yield value, line, text[place:end]
            place, self._expected = end, "comma" if self.is_array else "value"
        if window.final and self.is_array and self._expected != "end":
            raise self._fault(line, "the file ends before its array does")
        window.take(len(text[:place].encode()))

    def _punctuation(self, character: str, line: int) -> bool:
        if self._expected == "start" and character == "[":
            self._expected, self.is_array = "value", True
        elif self.is_array and self._expected != "end" and character == "]":
            self._expected = "end"
        elif self._expected == "comma" and character == ",":
            self._expected = "value"
        elif self._expected in ("comma", "end"):
            raise self._fault(line, f"invalid JSON, at {character!r}")
        else:
            return False
        return True

    def _fault(self, line: int, fault: str) -> TextbitsError:
        return TextbitsError(f"{self._source}, line {line}: {fault}. Correct it, or export again.")


def _skip_space(text: str, place: int) -> int:
    space = _SPACE.match(text, place)
    return space.end() if space else place


def _unwrapped(source: Source, item: _Item) -> list[_Item]:
    """The records within a file's only value, or else that value."""
    top, line, _ = item
    records = records_within(top, source.text_field) if isinstance(top, dict) else None
    if records is None:
        return [item]
    return [(record, line, json.dumps(record, ensure_ascii=False)) for record in records]
