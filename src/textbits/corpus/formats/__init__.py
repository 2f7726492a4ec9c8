"""One module per file format, imported when such a file is met.

Each offers `read(source, request)`, which yields batches, or `Parse` functions that make them on
another thread. One whose records can be written back also offers `writer(source, stream)`, and one
whose files can be cut offers `spans(source, size)`. One whose records are text with several fields
offers `field_reader(source, field)`, for edits.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial, reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from textbits.core.compression import DamagedError
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.strings import Strings
from textbits.corpus import foreign
from textbits.corpus.batch import Batch
from textbits.corpus.blocks import head
from textbits.corpus.request import OTHER_FIELDS, NoTextError, Parse, Request, without_field
from textbits.corpus.source import Source, extension


class Format(NamedTuple):
    """`opening` is a pattern that tells a pipe, or a file whose extension says nothing.

    `takes` names the arguments of `read` that change how it is read, with "fields" for
    `text_field` and `id_field`, and those of UNITS that it marks.
    """

    module: str
    extensions: tuple[str, ...]
    takes: str = "fields per encoding"
    opening: bytes | None = None

    def heeds(self, argument: str) -> bool:
        """Does this argument of `read` change how the format is read?"""
        return ("fields" if argument.endswith("_field") else argument) in self.takes.split()

    def opens(self, start: bytes) -> bool:
        """Does a file of this format start so?"""
        return self.opening is not None and re.match(self.opening, start) is not None


_RECORDS, _DELIMITED = "fields encoding", "fields encoding header quoting"
_HEADER_VALUE = rb":[^\n]*+\n(?:[ \t][^\n]*+\n)*+"
_MESSAGE = (  # headers from the first line on, two of which are usual in mail
    rb"(?i)(?>(?:[!-9;-~]++%s)*?(?:from|to|subject|received|return-path|message-id|mime-version"
    rb"|content-type|delivered-to)%s){2}" % (_HEADER_VALUE, _HEADER_VALUE)
)
_ZIP = rb"(?s)PK\x03\x04.*?"
FORMATS = {
    "text": Format(
        "text", (".txt", ".text", ".md", ".markdown", ".rst", ".log"), "per encoding main_text"
    ),
    "jsonl": Format(
        "json",
        (".jsonl", ".ndjson"),
        _RECORDS,
        rb'\s*\{\s*"[^"\n]*"\s*:[^\r\n]*\}[ \t]*[\r\n]\s*\{',
    ),
    "json": Format(
        "json", (".json",), _RECORDS, rb'\s*(?:(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*\]\s*\Z)'
    ),
    "csv": Format("csv", (".csv",), _DELIMITED),
    "tsv": Format("csv", (".tsv", ".tab"), _DELIMITED),
    "parquet": Format("parquet", (".parquet", ".pq"), "fields", rb"PAR1\x15"),
    "arrow": Format(
        "arrow",
        (".arrow", ".arrows", ".feather"),
        "fields",
        rb"(?s)ARROW1|\xff{4}...\0[\x04\x10]\0\0\0",
    ),
    "fasttext": Format("fasttext", (".ft", ".fasttext"), _RECORDS, rb"__label__\S"),
    "xlsx": Format(
        "xlsx", (".xlsx", ".xlsm", ".xls", ".ods"), "fields header sheet", _ZIP + rb"xl/workbook"
    ),
    "html": Format(
        "html",
        (".html", ".htm", ".xhtml"),
        "per encoding main_text",
        rb"(?i)\s*(?:<\?xml[^>]*>\s*)?<(!doctype html|html)[\s>]",
    ),
    "warc": Format("warc", (".warc", ".wet"), "fields encoding main_text", rb"WARC/1\.\d\r?\n"),
    "mbox": Format(
        "mail",
        (".mbox", ".mbx"),
        _RECORDS,
        rb"From (?:\S+ [^\n]*\d\d:\d\d[^\n]*|\S* *\r?)\n(?:[\w-]+:|>From )",
    ),
    "eml": Format("mail", (".eml",), _RECORDS, _MESSAGE),
    "xml": Format(
        "xml",
        (".xml", ".tei", ".fb2"),
        "fields per encoding chapter speech",
        rb"\s*<(?:\?xml|(?:!DOCTYPE\s+)?(?:TEI|teiCorpus)(?:\.2)?)[\s>]",
    ),
    "epub": Format(
        "packages", (".epub",), "fields per main_text chapter", _ZIP + rb"application/epub\+zip"
    ),
    "docx": Format("packages", (".docx", ".docm"), "fields per", _ZIP + rb"word/document"),
    "odt": Format("packages", (".odt",), "fields per", _ZIP + rb"opendocument\.text"),
    "pdf": Format("pdf", (".pdf",), "fields per page", rb"%PDF-\d"),
    "conllu": Format(
        "conllu",
        (".conllu",),
        "fields per encoding chapter",
        rb"(?:#[^\n]*\n)*1(?:-\d)?(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}\n",
    ),
    "subtitles": Format(
        "subtitles",
        (".srt", ".vtt"),
        "fields per encoding speech",
        rb"WEBVTT\s|\s*\d+\s+\d+:\d\d:\d\d[.,]\d+ --> ",
    ),
}
NAMES = tuple(FORMATS)
EXTENSIONS = {suffix: name for name, known in FORMATS.items() for suffix in known.extensions}
UNITS = ("chapter", "speech", "page")  # values of `per` that only some formats mark
MAILDIR = ("cur", "new")  # the folders that hold its messages
TABLES = ("jsonl", "json", "csv", "tsv", "parquet", "arrow", "xlsx")  # the user names their fields

_MARKED_UP = ("html", "xml", "subtitles", "warc")  # a text file that opens as one is noted
_NOT_LINES = rb'\s*(?:\[\s*\{|\{\r?\n[ \t]+")'  # an array, or an indented object


def format_by_name(path: str) -> str | None:
    """The format that a file's extension, or its place in a Maildir, stands for."""
    if name := EXTENSIONS.get(extension(path)):
        return name
    folder = Path(path).parent
    if folder.name not in MAILDIR:
        return None
    if all(folder.with_name(name).is_dir() for name in MAILDIR):
        return "eml"
    with suppress(TextbitsError):  # a copy of a Maildir lacks the folders that were empty
        return "eml" if FORMATS["eml"].opens(head(Source(path), decode=False)) else None
    return None


def settled(source: Source, wants_fields: bool = False, request: Request | None = None) -> Source:
    """The source with its format filled in. A `request` hears if its extension is in doubt."""
    name = source.format or format_by_name(source.location)
    if name in ("json", "jsonl") and source.span is None:  # people give either name to either
        start = head(source, decode=source.encoding != "utf-8")
        if FORMATS["jsonl"].opens(start):
            name = "jsonl"
        elif re.match(_NOT_LINES, start):
            name = "json"
    if name is None:
        foreign.refuse_by_name(source)
        start = head(source, decode=source.encoding != "utf-8")
        name = next((name for name, known in FORMATS.items() if known.opens(start)), None)
        if name is None:
            foreign.refuse_by_content(source, start)
    elif name == "text" and source.format is None:
        start = source.first_bytes(256).removeprefix(codecs.BOM_UTF8)
        foreign.refuse_by_content(source, start)
        name = "fasttext" if FORMATS["fasttext"].opens(start) else name
        if request and (like := next((n for n in _MARKED_UP if FORMATS[n].opens(start)), None)):
            request.tally(
                f"Text files that look like {like}, whose markup was read as text "
                f'(settle it with `format="{like}"` or `format="text"`)',
                str(source),
            )
    if name is None:
        tabular = wants_fields or source.text_field is not None or source.header is not None
        name = "csv" if tabular else "text"
    return source if name == source.format else replace(source, format=name)


def loaded(source: Source, request: Request) -> Source:
    """A small file, read now, and settled too if its extension names its format."""
    source = source.loaded()
    if source.format or not (name := EXTENSIONS.get(extension(source.path))):
        return source
    known = settled(source, request=request)
    return known if known.format == name else source  # else `parses` has to say so


def module(source: Source) -> ModuleType:
    """The module for a settled source."""
    return _imported(FORMATS[str(source.format)].module)


@cache
def _imported(name: str) -> ModuleType:
    with web_extra():
        return import_module(f"{__name__}.{name}")


@contextmanager
def web_extra() -> Iterator[None]:
    """Explain a failure to import a library of that extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in ("fastwarc", "resiliparse"):
            raise
        raise TextbitsError(
            "WARC files and a page's main text need an extra. Run: pip install '.[web]'"
        ) from error


def parses(source: Source, request: Request) -> Iterator[Parse]:
    """Go through one source, and leave to other threads what its format can put off."""
    known = source.format or format_by_name(source.location)
    source = settled(source, any(name != OTHER_FIELDS for name in request.fields), request)
    if source.format != (known or "text") and known in (None, "text"):
        request.tally("Inputs whose format was told by content", f"{source} as {source.format}")
    kind = FORMATS[str(source.format)]
    if source.per in UNITS and kind.heeds("per") and not kind.heeds(source.per):
        marking = ", ".join(name for name, other in FORMATS.items() if other.heeds(source.per))
        raise UsageError(
            f"{source} is read as {source.format}, which marks no {source.per}. "
            f"Leave out `per`, or give files of a format that does: {marking}."
        )
    try:
        if kind.heeds("fields") and source.more_texts:
            yield from _with_fields(source, request, [*request.fields, *source.more_texts], _join)
        elif OTHER_FIELDS in request.fields and not kind.heeds("fields"):
            named = [name for name in request.fields if name != OTHER_FIELDS]
            yield from _with_fields(source, request, named, _no_others)
        else:
            yield from _parses(source, request)
    except NoTextError:
        if not source.incidental:
            raise
        request.tally("Files skipped as they have no field of text", str(source))
    except TextbitsError as error:
        if not (source.skip_bad and isinstance(error.__cause__, DamagedError)):
            raise
        request.skipped[source.path] += 1
        request.tally(
            "Damaged files, of which the rest was skipped", f"{source}: {error.__cause__}"
        )


def read(source: Source, request: Request) -> Iterator[Batch]:
    """The documents of one source."""
    for parse in parses(source, request):
        yield from parse(request)


def _parses(source: Source, request: Request) -> Iterator[Parse]:
    for part in module(source).read(source, request):
        yield partial(_ready, part) if isinstance(part, Batch) else part


def _with_fields(
    source: Source, request: Request, fields: list[str], amend: Callable[[Source, Batch], None]
) -> Iterator[Parse]:
    """Read other `fields` than the request's, and `amend` each batch to suit it."""

    def amended(parse: Parse, own: Request) -> Iterator[Batch]:
        for batch in filter(len, parse(replace(own, fields=fields))):
            amend(source, batch)
            batch.fields = {name: batch.fields[name] for name in own.fields}
            yield batch

    framing = replace(request.blank(), fields=fields)
    for parse in _parses(source, framing):
        request.absorb(framing.detach())
        yield partial(amended, parse)
    request.absorb(framing)


def _join(source: Source, batch: Batch) -> None:
    """Add the other text fields to the first."""
    columns = [batch.fields[name] for name in source.more_texts]
    for name, column in zip(source.more_texts, columns, strict=True):
        if {dict, list} & set(map(type, column)):
            raise TextbitsError(
                f"The field {name!r} of {source} is nested, and no text. "
                "Name another with `text_field`."
            )
    if others := batch.fields.get(OTHER_FIELDS):
        batch.fields[OTHER_FIELDS] = [reduce(without_field, source.more_texts, o) for o in others]
    rows = zip(batch.texts.tolist(), *columns, strict=True)
    batch.texts = Strings.of(
        ["\n\n".join(str(cell) for cell in row if cell not in (None, "")) for row in rows]
    )


def _no_others(source: Source, batch: Batch) -> None:
    batch.fields[OTHER_FIELDS] = [{}] * len(batch)


def _ready(batch: Batch, request: Request) -> list[Batch]:
    return [batch]


def split(source: Source, size: int) -> list[Source]:
    """The source in parts of about `size` bytes, or whole if it cannot be cut."""
    known = settled(source)
    cut = getattr(module(known), "spans", None)
    spans = list(cut(known, size)) if cut and source.span is None else []
    return [replace(known, span=span) for span in spans] if len(spans) > 1 else [source]
