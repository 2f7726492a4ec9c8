"""JSON Lines and JSON: a document per line, per element of an array, or per record in an object.

A kernel reads a block of regular records (`json_fields.py`). Any other block is parsed in Python, a
record at a time.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import orjson

from textbits.core.arrays import I64, U8, Array, Bools, Out
from textbits.core.errors import TextbitsError
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.string_ops import gather
from textbits.core.strings import Strings
from textbits.corpus import blocks
from textbits.corpus.batch import Batch, Origin, Write, cuts, row_array, row_sequence
from textbits.corpus.blocks import LF, MAX_RECORD, Block, Buffer, buffers, find
from textbits.corpus.formats.json_fields import (
    ABSENT,
    BACKSLASH,
    CLOSE_ARRAY,
    CLOSE_OBJECT,
    COMMA,
    OPEN_ARRAY,
    OPEN_OBJECT,
    QUOTE,
    SPACE,
    Picker,
    Values,
)
from textbits.corpus.formats.text import chosen_records, copier, encoder
from textbits.corpus.request import (
    OTHER_FIELDS,
    SAMPLE_ROWS,
    TEXT_NAMES,
    Fields,
    Parse,
    Request,
    choose_fields,
    match,
    plain,
    prose_columns,
    rough_word_count,
    without_field,
)
from textbits.corpus.source import Source, Span

_SEARCHED_DEPTH = 4
_WORTH_A_KERNEL = 1 << 12  # bytes
_SAMPLE_BYTES = 1 << 19
_FAULTS: dict[type, str] = {
    ValueError: "a number with too many digits",
    RecursionError: "JSON nested too deeply",
}

# Python writes NaN and lone surrogates, and some exporters leave tabs in strings as they are.
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
# A fraction that is to be written back waits as a marked string, so that it keeps every digit.
_VERBATIM = json.JSONDecoder(strict=False, parse_float="\ufdd0".__add__)

_Place = tuple[Any, list[Any], Any]  # a record, the arrays or objects that hold it, and its key


class _Unfit(Exception):
    """Why a value is not a document."""


class _Records(NamedTuple):
    """Record `i` is `block.data[starts[i]:ends[i]]`, or up to `stops[i]` with its line end."""

    block: Block
    starts: I64
    ends: I64
    stops: I64
    rows: I64

    def select(self, chosen: Array | slice = slice(None)) -> "_Records":
        return _Records(self.block, *(array[chosen] for array in self[1:]))

    def each(self) -> Iterator[memoryview]:
        view = self.block.data.data
        return map(view.__getitem__, map(slice, self.starts.tolist(), self.ends.tolist()))


_Frame = Callable[[], _Records]  # finds a block's records, on whichever thread parses it


def read(source: Source, request: Request) -> Iterator[Parse]:
    """The file's documents. A row is a line's number in JSON Lines, and an element's in JSON."""
    layout = None
    for own, frame in _lines(source) if source.format == "jsonl" else _values(source, request):
        if layout is None:  # a part of a file takes the fields of the whole
            first = (each for _, each in _lines(source.whole())) if source.span else [frame]
            sample = next(filter(None, (_sample(each()) for each in first)), None)
            try:
                layout = _Layout.of(own, request, sample) if sample else None
            except TextbitsError:
                if source.format == "json":  # a broken first line, such as a comment, is the cause
                    _python_rows(own, request, None, frame().select(slice(1)))
                raise
        yield partial(_parse, own, layout, frame)


def _sample(records: _Records) -> list[Any]:
    """The first values that can be read. A block's size varies, so it must not set their number."""
    values: list[Any] = []
    for start in range(0, len(records.starts), SAMPLE_ROWS):
        some = records.select(slice(start, start + SAMPLE_ROWS))
        near = some.starts < records.starts[0] + _SAMPLE_BYTES
        values += _readable(some.select(near)) if near[0] else islice(_readable(some), not values)
        if len(values) >= SAMPLE_ROWS or (values and not near[-1]):
            break
    return values[:SAMPLE_ROWS]


def spans(source: Source, size: int) -> Iterator[Span]:
    """Only JSON Lines can be cut."""
    return blocks.line_spans(source, size) if source.format == "jsonl" else iter(())


def writer(source: Source, stream: Any) -> AbstractContextManager[Write]:
    """Lines stay lines, an array an array, and an object keeps all that is not its records."""
    put = encoder(source, stream)
    if source.format == "jsonl":
        return copier(put)
    if next(_values(source, Request()), [source])[0] is not source:
        return _object_writer(source, put)
    return _value_writer(put, blocks.head(source).lstrip().startswith(b"["))


def field_reader(source: Source, field: str) -> Callable[[str], Any]:
    """A function from one of the file's records to its value in this field, if it has one."""
    return lambda record: _lookup(_record(_exact(record.encode())), field, optional=True)


@contextmanager
def _value_writer(put: Any, is_array: bool) -> Iterator[Write]:
    before = "\n"

    def write(batch: Batch, chosen: Bools) -> None:
        nonlocal before
        for record in chosen_records(batch, chosen).tolist():
            put((before + record if is_array else record + "\n").encode())
            before = ",\n"

    put(b"[" * is_array)
    yield write
    put(b"\n]\n" * is_array)


@contextmanager
def _object_writer(source: Source, put: Any) -> Iterator[Write]:
    kept: dict[int, str] = {}

    def write(batch: Batch, chosen: Bools) -> None:
        rows = row_array(batch.origins[0].rows or ())[chosen] - 1
        kept.update(zip(rows.tolist(), chosen_records(batch, chosen).tolist(), strict=True))

    yield write
    text = str(blocks.whole(source, MAX_RECORD, "").data.data, "utf-8")
    places = _places(source, Request(), top := _VERBATIM.decode(text.strip())) or []
    cells = [(id(parent), key) for _, parents, key in places for parent in parents]
    if len(set(cells)) < len(cells):
        raise TextbitsError(
            f"{source} has several arrays of one length, and nothing says which belong together. "
            "Save it as JSON Lines."
        )
    for row, (record, parents, key) in reversed(list(enumerate(places))):
        if row not in kept:
            for parent in parents:
                del parent[key]
        elif edits := dict(_edits(record, _LENIENT.decode(kept[row]))):
            for parent in parents:
                parent[key] = _edited(parent[key], edits)
    put(re.sub('"\ufdd0([-+.\\deE]+)"'.encode(), rb"\1", _dumped(top)) + b"\n")


def _edits(old: Any, new: Any) -> Iterator[tuple[int, str]]:
    """Where a record is to be written with another string: the old one's identity, and the new.

    By value, an edit would also reach a field that holds a copy of the text.
    """
    if type(old) is type(new) is str and old != new:
        yield id(old), new
    elif type(old) is type(new) and isinstance(old, dict | list):
        pairs = (old.values(), new.values()) if isinstance(old, dict) else (old, new)
        for before, after in zip(*pairs, strict=True):
            yield from _edits(before, after)


def _edited(value: Any, edits: dict[int, str]) -> Any:
    if isinstance(value, dict):
        return {key: _edited(inner, edits) for key, inner in value.items()}
    if isinstance(value, list):
        return [_edited(inner, edits) for inner in value]
    return edits.get(id(value), value)


def _dumped(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace")


def _lines(source: Source) -> Iterator[tuple[Source, _Frame]]:
    def frame(block: Block) -> _Records:
        edges = blocks.line_edges(block.data)
        ends = blocks.line_ends(block.data, edges)
        rows = np.arange(block.line, block.line + len(ends))
        records = _Records(block, edges[:-1], ends, edges[1:], rows)
        return records if (filled := ends > records.starts).all() else records.select(filled)

    for buffer in buffers(source):
        if size := buffer.whole_lines():
            yield source, partial(frame, buffer.take(size))


def _values(source: Source, request: Request) -> Iterator[tuple[Source, _Frame]]:
    """An array's elements, or values that stand alone. Records within one have a new source."""
    row, in_array, closed = 1, None, False
    for buffer in buffers(source):
        if in_array is None and _skip_space(buffer):
            in_array = bool(buffer.data[0] == OPEN_ARRAY)
            buffer.take(int(in_array))
        if not closed:
            starts, ends = np.empty((2, len(buffer.data) // 2 + 1), np.int64)
            found, size, closed = _frame(buffer.data, bool(in_array), buffer.final, starts, ends)
            alone = row == found == 1 and not in_array
            if alone and not buffer.final:
                continue
            starts, ends = starts[:found].copy(), ends[:found].copy()
            records = _Records(buffer.take(size), starts, ends, ends, row + np.arange(found))
            inner = list(_within(source, request, records)) if alone else []
            yield from inner or [(source, records.select)] * (found > 0)
            row += found
        if (closed and _skip_space(buffer)) or (buffer.final and in_array and not closed):
            fault = "more follows the array" if closed else "the file ends before its array does"
            raise TextbitsError(f"{source}, line {buffer.line}: {fault}. Export it again.")


def _skip_space(buffer: Buffer) -> bool:
    """Take the white space, and say whether anything follows it."""
    filled = buffer.data > SPACE
    buffer.take(int(filled.argmax()) if filled.any() else buffer.whole_lines())
    return bool(filled.any())


@inline
def _string_end(data: U8, i: int) -> int:
    i = find(data, i, QUOTE, BACKSLASH, BACKSLASH)
    while i < len(data) and data[at(i)] == BACKSLASH:
        i = find(data, i + 2, QUOTE, BACKSLASH, BACKSLASH)
    return min(i, len(data) - 1)


@kernel
def _frame(
    data: U8, in_array: bool, final: bool, starts: Out[I64], ends: Out[I64]
) -> tuple[int, int, bool]:
    """Find the outermost values by their brackets and quotes; parsing them checks the rest.

    Give their number, the bytes that they take, and whether the array has closed. Each but the last
    takes at least two bytes, so a stray bracket is no value by itself.
    """
    found = taken = depth = i = 0
    start = end = -1
    while i < len(data):
        byte = data[at(i)]
        closes = (byte == CLOSE_ARRAY) | (byte == CLOSE_OBJECT)
        separates = (byte == COMMA) | (byte == CLOSE_ARRAY) if in_array else byte == LF
        parts = depth == 0 and separates
        if byte > SPACE and not parts:
            start = i if start < 0 else start
            i = _string_end(data, i + 1) if byte == QUOTE else i
            depth = max(depth + (byte == OPEN_ARRAY) + (byte == OPEN_OBJECT) - closes, 0)
            end = i + 1
        i += 1
        complete = closes and depth == 0 and i - start > 1
        if parts or (not in_array and (complete or (final and i == len(data)))):
            if start >= 0:
                starts[at(found)], ends[at(found)] = start, end
                found += 1
            start, taken = -1, i
            if in_array and closes:
                return found, taken, True
    if final and start >= 0:  # the array is cut short, perhaps within this value
        return found, start, False
    return found, taken, False


def _within(source: Source, request: Request, only: _Records) -> Iterator[tuple[Source, _Frame]]:
    """The records within a file's only value; nothing if it is itself the one document."""
    top = next(_readable(only, _exact), None)
    if not isinstance(top, dict) or (places := _places(source, request, top)) is None:
        return
    texts = Strings.of_bytes(_dumped(record) for record, _, _ in places)
    inner = replace(source, text_field=_path_within(top, source.text_field)[1])
    for start, stop in list(cuts(texts.offsets)) or [(0, 0)]:
        part, rows = texts.slice(start, stop), np.arange(start, stop) + 1
        block, ends = Block(part.data, only.block.line), part.offsets[1:]
        yield inner, _Records(block, part.offsets[:-1], ends, ends, rows).select


def _places(source: Source, request: Request, top: dict[str, Any]) -> list[_Place] | None:
    """Where an object's records are: across its columns, under its keys, or in its arrays."""
    asked, values = source.text_field, list(top.values())
    keys = [range(len(v)) if type(v) is list else v for v in values if type(v) in (list, dict)]
    if len(keys) == len(top) > 0 and all({*own} == {*keys[0]} for own in keys):
        flat = all(str(k).isdecimal() and type(v[k]) is not dict for v in values for k in keys[0])
        if flat and (asked is None or match(asked, top)):
            return [({name: top[name][key] for name in top}, values, key) for key in keys[0]]
    if len(top) != 1 and all(isinstance(value, dict) and _texts(value, asked) for value in values):
        return [({"id": key} | top[key], [top], key) for key in top]
    arrays = {".".join(path): value for path, value in _leaves(top) if isinstance(value, list)}
    tables = {name: array for name, array in arrays.items() if array and type(array[0]) is dict}
    if (named := _path_within(top, asked)[0]) is not None:
        return _elements(arrays, [named])
    own = {name: text for name, text in _texts(top, asked).items() if text is not None}
    is_status = not asked and [*own] == ["message"] and rough_word_count(own["message"]) < 2
    if own and not is_status:
        return None
    chosen = [name for name, array in tables.items() if _text_names(array, asked)]
    chosen = chosen or [name for name, array in arrays.items() if _lists_texts(name, array)]
    chosen = chosen or [*tables] * (len(tables) == 1 and not own)
    if chosen := chosen or [*arrays] * (not any(arrays.values())):
        example = f"{', '.join(map(repr, chosen))} in {source}"
        request.tally("JSON objects that were read as the records within them", example)
        return _elements(arrays, chosen)
    return None


def _elements(arrays: dict[str, list[Any]], chosen: list[str]) -> list[_Place]:
    """The records in some arrays. Another array beside one, of its length, is a column of it."""
    places: list[_Place] = []
    for name in chosen:
        above, own = name.rpartition(".")[0], arrays[name]
        columns = {
            other.rpartition(".")[2]: array
            for other, array in arrays.items()
            if other not in chosen and other.rpartition(".")[0] == above and len(array) == len(own)
        }
        parents = [own, *columns.values()]
        for i, record in enumerate(own):
            if columns and isinstance(fields := _record(record), dict):
                record = fields | {key: columns[key][i] for key in columns if key not in fields}
            places.append((record, parents, i))
    return places


def _path_within(top: dict[str, Any], asked: str | None) -> tuple[str | None, str | None]:
    """The array `a` and the field `b` for the text field `a.b`; else no array, and that field."""
    for name in (".".join(path) for path, value in _leaves(top) if isinstance(value, list)):
        if asked and asked.startswith(f"{name}.") and not asked[len(name) + 1 :][:1].isdecimal():
            return name, asked.removeprefix(f"{name}.")
    return None, asked


def _texts(record: Any, asked: str | None) -> dict[str, Any]:
    """The field that was asked for, else the strings with a usual name."""
    if asked is None:
        usual = (name for name in record if plain(name) in TEXT_NAMES)
        return {name: record[name] for name in usual if isinstance(record[name], str | None)}
    key = match(asked, record) or match(asked.partition(".")[0], record)
    return {} if key is None else {key: record[key]}


def _text_names(array: list[Any], asked: str | None) -> list[str]:
    """The `_texts` of an array's first records."""
    return [name for v in array[:SAMPLE_ROWS] if type(v) is dict for name in _texts(v, asked)]


def _lists_texts(name: str, array: list[Any]) -> bool:
    return plain(name).removesuffix("s") in TEXT_NAMES and bool(array) and type(array[0]) is str


def _refuse_two_readings(source: Source, record: Any, alone: bool) -> None:
    """An object with a text, and records with texts within it, is a post or else an API's page."""
    own = [*_texts(record, None)] if isinstance(record, dict) else []
    for path, v in _leaves(record) if own else ():
        if type(v) is not list:
            continue
        name = ".".join(path)
        inner = ["text"] if alone and _lists_texts(name, v) else _text_names(v, None)
        if not inner and alone and own == ["message"] and v and type(v[0]) is dict:
            inner = prose_columns({key: [value] for key, value in v[0].items()})
        if inner:
            lines = f"write the records of {name!r} one per line"
            raise TextbitsError(
                f"{source} has a text in {own[0]!r}, and records with texts in {name!r}. "
                f'For the first, give `text_field="{own[0]}"`; for the others, '
                + (f'give `text_field="{name}.{inner[0]}"`.' if alone else f"{lines}.")
            )


@dataclass(frozen=True)
class _Layout:
    """A file's fields, and the kernel's way to them if keys alone lead there."""

    fields: Fields
    optional: set[str | None]  # an id that was not asked for, and sparse fields
    picker: Picker | None

    @classmethod
    def of(cls, source: Source, request: Request, values: list[Any]) -> "_Layout":
        records, paths = list(map(_record, values)), {}
        columns: dict[str, list[Any]] = {}
        for record in records:
            for path, value in _leaves(record):
                columns.setdefault(name := ".".join(path), []).append(value)
                paths[name] = path
        outermost = {path[0] for path in paths.values()}
        for name in {source.text_field or "", source.id_field or "", *request.fields} - {""}:
            if match(name, columns) is not None:
                continue
            starts = (name, name.partition(".")[0])
            may_lead = any(start.isdecimal() or match(start, outermost) for start in starts)
            for record in records if may_lead else ():
                with suppress(_Unfit):
                    columns[name] = [_lookup(record, name)]
        for record in records if source.text_field is None and not match("text", columns) else ():
            _refuse_two_readings(source, record, len(records) == 1 and source.format == "json")
        fields = replace(choose_fields(source, request, columns), rest=None)
        needed = [fields.text, *fields.others.values()]
        optional = {fields.id} if source.id_field is None and fields.id not in needed else set()
        optional.update({*needed} - {fields.text, fields.id} if request.sparse else ())
        if any(name not in paths for name in fields.names) or list in map(type, records):
            return cls(fields, optional, None)
        return cls(fields, optional, Picker.of([paths[name] for name in fields.names]))

    def row(self, value: Any) -> list[Any]:
        """A value's text, then the other fields."""
        try:
            row = [value[name] for name in self.fields.names]
        except (KeyError, TypeError):  # nested, absent or spelled otherwise
            row = [_lookup(_record(value), n, n in self.optional) for n in self.fields.names]
        if type(row[0]) in (dict, list):
            kind = "an object" if isinstance(row[0], dict) else "an array"
            raise _Unfit(f"the field {self.fields.text!r} holds {kind}, not text")
        return row


def _parse(source: Source, layout: _Layout | None, frame: _Frame, request: Request) -> list[Batch]:
    """The documents of a block. There is no `layout` until one record has been valid."""
    records = frame()
    valid = records.block.decodable(source, request, records.starts, records.ends)
    suits_kernel = len(records.block.data) > _WORTH_A_KERNEL and valid.all()
    if layout and suits_kernel and (picked := _picked(layout, records)):
        fields, (text, found) = layout.fields, picked
        ids: Any = None if fields.id is None else found[fields.id].as_ids()
        if ids is None and fields.id is not None:
            ids = _listed(found[fields.id])
        others = fields.values(lambda name: _listed(found[name]), len(text))
    else:
        rows, records = _python_rows(source, request, layout, records.select(valid))
        if layout is None or not rows:
            return []
        fields = layout.fields
        columns = dict(zip(fields.names, map(list, zip(*rows, strict=True)), strict=True))
        cells = ("" if value is None else value for value in columns[fields.text])
        text = Strings.of([cell if type(cell) is str else json.dumps(cell) for cell in cells])
        ids, others = columns.get(fields.id or ""), fields.values(columns.__getitem__, len(text))
    if OTHER_FIELDS in request.fields:  # whole, and with those that the first records lack
        items = map(_items, map(_exact, records.each()))
        own = fields.text, fields.id
        others[OTHER_FIELDS] = [{k: v for k, v in pairs if k not in own} for pairs in items]
        if "." in fields.text:
            others[OTHER_FIELDS] = [without_field(o, fields.text) for o in others[OTHER_FIELDS]]
    kept = gather(records.block.data, records.starts, records.stops) if request.records else None
    origin = Origin(source.path, row_sequence(records.rows), ids, fields.text, fields.id)
    return [Batch(text, [origin], others, kept)]


def _items(record: Any) -> Iterable[tuple[str, Any]]:
    """A record's fields. Those of an array are numbered."""
    if type(record) is list:
        return ((str(place), value) for place, value in enumerate(record))
    return record.items() if type(record) is dict else ()


def _picked(layout: _Layout, records: _Records) -> tuple[Strings, dict[str, Values]] | None:
    """The texts and the fields of a block that the kernel can read."""
    picked = layout.picker and layout.picker.pick(records.block.data, records.starts, records.ends)
    if not picked:
        return None
    with suppress(_Unfit):
        for place, values in enumerate(picked[1]):
            if values.starts.min(initial=0) == ABSENT:  # perhaps only spelled otherwise
                lacking = records.select(values.starts == ABSENT).each()
                if any(layout.row(_value(record))[place] is not None for record in lacking):
                    return None
        return picked[0], dict(zip(layout.fields.names, picked[1], strict=True))
    return None


def _listed(values: Values) -> list[Any]:
    array = memoryview(values.as_array())
    found: list[Any] = _value(array)
    if _may_be_rounded(found):
        found = _exact(array)
    if len(found) == len(values.starts):
        return found
    present = iter(found)
    return [None if start == ABSENT else next(present) for start in values.starts.tolist()]


def _python_rows(
    source: Source, request: Request, layout: _Layout | None, records: _Records
) -> tuple[list[list[Any]], _Records]:
    """The fields of the records that are documents, and those records."""
    rows, faults, row_of = {}, [], layout.row if layout else lambda _: []
    for i, record in enumerate(records.each()):
        try:
            row = row_of(_value(record))
            rows[i] = row_of(_exact(record)) if _may_be_rounded(row) else row
        except json.JSONDecodeError as error:
            if error.doc:
                faults.append((i, error.lineno - 1, f"invalid JSON at column {error.colno}"))
        except (ValueError, RecursionError, _Unfit) as error:
            faults.append((i, 0, _FAULTS.get(type(error), str(error))))
    lines = records.block.lines_at(records.starts) if faults else records.rows
    for i, below, reason in faults:
        request.broken(source, f"line {lines[i] + below}", reason)
    return [*rows.values()], records.select(np.array([*rows], np.int64))


def _value(record: memoryview) -> Any:
    try:
        return orjson.loads(record)
    except orjson.JSONDecodeError:
        return _exact(record)


def _may_be_rounded(values: list[Any]) -> bool:
    """orjson makes a float of an integer of more than 64 bits, also within an array or object."""
    return not {float, list, dict}.isdisjoint(map(type, values))


def _exact(record: bytes | memoryview) -> Any:
    """Slower than orjson, but it keeps every integer whole."""
    return _LENIENT.decode(str(record, "utf-8").lstrip("\ufeff").strip())


def _readable(records: _Records, parse: Callable[[memoryview], Any] = _value) -> Iterator[Any]:
    """The values that can be read. The others are reported when their block is parsed."""
    for record in records.each():
        with suppress(ValueError, RecursionError):
            yield parse(record)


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


def _leaves(record: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    items: Any = record.items() if isinstance(record, dict) else ()
    for key, value in enumerate(record[:SAMPLE_ROWS]) if isinstance(record, list) else items:
        if isinstance(value, dict) and value and len(above) + 1 < _SEARCHED_DEPTH:
            yield from _leaves(value, (*above, str(key)))
        else:
            yield (*above, str(key)), value
