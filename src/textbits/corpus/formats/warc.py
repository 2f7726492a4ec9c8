"""WARC and WET, the archives of web crawls: a document per page."""

import base64
import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import filterfalse, islice
from typing import Any

import numpy as np
from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType

from textbits.core.arrays import U8, Bools
from textbits.core.errors import TextbitsError
from textbits.corpus.batch import Batch, Write
from textbits.corpus.blocks import MAX_RECORD, Buffer, buffers, byte_spans, is_utf8
from textbits.corpus.formats import html
from textbits.corpus.formats.documents import Document, asked_fields, document_batches
from textbits.corpus.request import OTHER_FIELDS, Parse, Request, apart, plain
from textbits.corpus.source import Source, Span

_OPENING = b"\nWARC/1."
_HEADERS = {
    "url": "WARC-Target-URI",
    "date": "WARC-Date",
    "language": "WARC-Identified-Content-Language",
}
_WITH_CONTENT = (WarcRecordType.conversion, WarcRecordType.response, WarcRecordType.resource)
_PAGES = ("text/html", "application/xhtml+xml")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([^\s"';]+)""", re.IGNORECASE)
_BLANK_LINE, _NEXT_HEADER = re.compile(rb"\r?\n\r?\n"), re.compile(rb"\r?\n(?![ \t])")
_CONVERSION = re.compile(rb"(?i)\nWARC-Type:\s*conversion")
_ABOUT_CONTENT = re.compile(rb"(?i)(Content-\w+|WARC-(Type|\w+-Digest|Identified-Payload-Type)):")
_CHUNK_BYTES = 1 << 16
_REMEDY = "Check that it is a WARC file."


# A record as it is stored, which is empty if it is broken; then its headers and its content, unless
# it is to be parsed again in a helper process.
_Record = tuple[bytes, WarcRecord | None, bytes]


def read(source: Source, request: Request) -> Iterator[Parse]:
    """The file's pages. A row is a record's number, and the id is the record's own."""
    row = source.span.row if source.span else 1
    for buffer in buffers(source, decode=False, remedy=_REMEDY):
        if records := _take(source, buffer):
            if any(parsed and parsed.is_http for _, parsed, _ in records):
                yield apart(_parse, source, [(stored, None, b"") for stored, _, _ in records], row)
            else:
                yield partial(_parse, source, records, row)
            row += len(records)


def spans(source: Source, size: int) -> Iterator[Span]:
    """Cut the file between records."""
    return byte_spans(source, size, lambda buffer: len(_take(source, buffer)))


def writer(source: Source, stream: Any) -> AbstractContextManager[Write]:
    """The record that describes the crawl, then the pages' records, each in one write."""

    def write(batch: Batch, chosen: Bools) -> None:
        data, offsets = batch.records.data, batch.records.offsets
        for i in np.flatnonzero(chosen):
            stream.write(data[offsets[i] : offsets[i + 1]].data)

    taken = (_take(source, buffer) for buffer in buffers(source.whole(), decode=False))
    for stored, parsed, _ in next(filter(None, taken), [])[:1]:
        if parsed and parsed.record_type == WarcRecordType.warcinfo:
            stream.write(stored)
    return nullcontext(write)


def as_text(stored: bytes, text: bytes) -> bytes:
    """A page's record as a WET file has it, with this text. It keeps its id, address and date."""
    head, *rest = _BLANK_LINE.split(stored, 1)
    if _CONVERSION.search(head) and rest in ([text + b"\r\n\r\n"], [text + b"\n\n"]):
        return stored
    version, *headers = _NEXT_HEADER.split(head)
    digest = base64.b32encode(hashlib.sha1(text, usedforsecurity=False).digest())
    lines = [
        version,
        b"WARC-Type: conversion",
        *filterfalse(_ABOUT_CONTENT.match, headers),
        b"WARC-Block-Digest: sha1:%b" % digest,
        b"Content-Type: text/plain",
        b"Content-Length: %d" % len(text),
    ]
    return b"\r\n".join([*lines, b"", text, b"", b""])


def _take(source: Source, buffer: Buffer) -> list[_Record]:
    """The whole records. After a broken one, reading resumes where another seems to open."""
    if buffer.offset == 0 and not b"WARC/".startswith(buffer.data[:5].tobytes()):
        raise TextbitsError(f"{source} does not start with 'WARC/'. {_REMEDY}")
    size = len(buffer.data) if buffer.final else _last_opening(buffer.data)
    data = buffer.data[:size].tobytes()
    stream, records, start = io.BytesIO(data), [], 0
    while start < size:
        base, last, content, is_whole = None, None, b"", False
        try:
            stream.seek(start)
            for record in ArchiveIterator(stream, parse_http=False, stream_detect=False):
                if base is None:
                    base = start - record.stream_pos
                else:
                    stored = data[start : (start := base + record.stream_pos)]
                    records.append((stored, last, content))
                last, content = record, record.reader.read()
                has_length = bool(content) or "Content-Length" in record.headers
                is_whole = has_length and len(content) == record.content_length
            if not is_whole and not buffer.final:
                break
        except OSError:  # the last record's length led to no other record
            is_whole = False
        records.append((data[start:size], last, content) if is_whole else (b"", None, b""))
        start = size if is_whole else data.find(_OPENING, start, size) + 1 or size
    buffer.take(start)
    return records


def _last_opening(data: U8) -> int:
    """Where the last record seems to start. It is sought near the end first, to spare a copy."""
    for start in (max(len(data) - _CHUNK_BYTES, 0), 0):
        if found := data[start:].tobytes().rfind(_OPENING) + 1:
            return start + found
    return 0


def _parse(source: Source, records: list[_Record], first: int, request: Request) -> Iterator[Batch]:
    return document_batches(source, request, _documents(source, request, records, first))


def _documents(
    source: Source, request: Request, records: list[_Record], first: int
) -> Iterator[Document]:
    asked = [name for name in map(plain, asked_fields(source, request)) if name != "text"]
    headers = {name: name for name in asked if name.startswith("warc-")}
    headers |= _HEADERS if asked or OTHER_FIELDS in request.fields else {}
    for row, (stored, parsed, content) in enumerate(records, first):
        if stored and parsed is None:
            parsed = WarcRecord.from_bytes(stored)
            content = b"" if parsed.is_http else parsed.reader.read()
        if parsed is None:
            request.broken(source, f"record {row}", "it is cut short, or its length is wrong")
        elif parsed.record_type in _WITH_CONTENT:
            try:
                text = _text(source, request, row, parsed, content)
            except (OSError, RecursionError) as error:
                request.broken(source, f"record {row}", str(error).rstrip("."))
                continue
            if text is None:
                what = "Records passed over as they hold no page, such as images and redirects"
                request.tally(what, f"{source}, record {row}")
                continue
            fields = {name: parsed.headers.get(key) for name, key in headers.items()}
            if url := fields.get("url"):
                fields["url"] = url.strip("<>")  # as wget writes it
            yield Document(text, row, fields, stored, parsed.record_id)


def _content(record: WarcRecord) -> bytes:
    """The payload, or enough of it to show that it is too long."""
    chunks = iter(partial(record.reader.read, _CHUNK_BYTES), b"")
    return b"".join(islice(chunks, MAX_RECORD // _CHUNK_BYTES + 1))


def _text(
    source: Source, request: Request, row: int, parsed: WarcRecord, content: bytes
) -> str | bytes | None:
    headers = parsed.headers
    if parsed.is_http:
        parsed.parse_http(auto_decode="all", quirks_mode=True)
        if not 200 <= (parsed.http_headers.status_code or 0) < 300:
            return None
        declared = parsed.http_headers.get("Content-Type")
        declared = declared or headers.get("WARC-Identified-Payload-Type") or ""
    else:
        declared = headers.get("Content-Type") or ""
    kind = declared.partition(";")[0].strip().lower()
    if kind != "text/plain" and kind not in _PAGES:
        return None
    if parsed.is_http and len(content := _content(parsed)) > MAX_RECORD:
        raise OSError(f"it unpacks to more than the limit of {MAX_RECORD >> 20} MiB")
    if kind == "text/plain" and is_utf8(np.frombuffer(content, np.uint8)):
        return content
    label = _CHARSET.search(declared)
    codec = html.page_codec(content, label and label[1]) or source.encoding
    try:
        text = content.decode(codec)
    except UnicodeError:
        what = "Pages with a wrong or unknown charset, read as far as possible"
        request.tally(what, f"{source}, record {row}")
        text = content.decode(codec, "replace")
    if kind == "text/plain":
        return text
    return html.visible_text(text) if source.main_text is False else html.main_text(text)
