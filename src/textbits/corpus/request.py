"""One pass over a corpus: the fields that are asked of the readers, and what they report."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from textbits.core.errors import TextbitsError
from textbits.core.processes import Helpers
from textbits.core.progress import note_count
from textbits.corpus.batch import Batch
from textbits.corpus.source import Source

EVERY_FIELD = ("*",)  # as `fields`, this very tuple asks for all the columns of a table
OTHER_FIELDS = "..."  # a field that maps each name but those of the text and id to its value

SAMPLE_ROWS = 100

TEXT_NAMES = frozenset(
    "text content contents body message document sentence review comment tweet post article "  # noqa: SIM905
    "paragraph passage full_text raw_content page_content texte contenu texto".split()
)
_UNIT_WITH = {"speaker": "speech", "chapter": "chapter"}  # fields that only parts of a work have
ID_NAMES = ("id", "_id", "doc_id", "docid")

_WORD = re.compile(
    r"(?<!\S)[^\w\s]*[^\W\d_]|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]{2}"
)
_LISTED = 30


class NoTextError(TextbitsError):
    """No field of a file looks like text: it may be the figures or settings beside a corpus."""


class MissingFieldError(TextbitsError):
    """A file lacks the `field` that was asked for."""

    def __init__(self, message: str = "", field: str = "") -> None:
        super().__init__(message)
        self.field = field


@dataclass
class Request:
    """The arguments of `Corpus.batches`, and notes to give at the end.

    Each task has a request of its own, and these are absorbed in the order of the input.
    """

    fields: Sequence[str] = ()
    records: bool = False
    _: KW_ONLY
    sparse: bool = False  # a record that lacks one of `fields` is not broken, and has None
    helpers: Helpers | None = None  # if the pass has several threads
    skipped: dict[str, int] = field(default_factory=partial(defaultdict, int))  # records, by path
    _notes: dict[str, tuple[int, str]] = field(default_factory=dict)
    _text_fields: dict[frozenset[str], tuple[str, str]] = field(default_factory=dict)

    def broken(self, source: Source, place: str, fault: str) -> None:
        """Stop at a broken record, unless such records are to be skipped."""
        where = f"{source}, {place}: {fault}"
        if not source.skip_bad:
            raise TextbitsError(f"{where}. Correct it, or skip such records with `skip_bad=True`.")
        self.skipped[source.path] += 1
        self.tally("Broken records skipped", where)

    def unreadable(self, source: Source, fault: str, sound: bool) -> None:
        """Stop at a file that gives no documents, unless it is `sound` and lay in a folder."""
        if not (source.skip_bad or (sound and source.root)):
            raise TextbitsError(
                f"Cannot read {source}: {fault}. Leave it out, or skip such files with "
                "`skip_bad=True`."
            )
        self.skipped[source.path] += 1
        self.tally("Files skipped" if sound else "Broken files skipped", f"{source}: {fault}")

    def undecodable(self, source: Source, line: int) -> None:
        """Stop at a record with bytes that do not fit the encoding, unless it is to be skipped."""
        if not source.skip_bad:
            raise source.undecodable(line)
        what = f"Records skipped as they are not valid {source.encoding.upper()} (see `encoding`)"
        self.skipped[source.path] += 1
        self.tally(what, f"{source}, line {line}")

    def tally(self, what: str, example: str, count: int = 1) -> None:
        """Count something that the user should hear of once, however often it happens."""
        before, first = self._notes.get(what, (0, example))
        self._notes[what] = before + count, first

    def choose_text(self, names: Iterable[str], text: str, where: str) -> None:
        """Record which field was taken for the text. Files with the same fields must agree."""
        first, there = self._text_fields.setdefault(frozenset(names), (text, where))
        if first != text:
            raise TextbitsError(
                f"The text seems to be {first!r} in {there}, but {text!r} in {where}, "
                "which has the same fields. Name one with `text_field`."
            )

    def refuse_fields(self, source: Source, kind: str) -> None:
        """Stop if fields are asked of a format that has none."""
        if self.fields:
            raise MissingFieldError(
                f"{source} is {kind} and has no field {self.fields[0]!r}. "
                "If it is a table, say so with `format`. Or give its fields with `metadata`.",
                self.fields[0],
            )
        if source.text_field is not None or source.id_field is not None:
            self.tally(f"Files read as {kind}, with no fields (see `format`)", str(source))

    @property
    def has_notes(self) -> bool:
        """Is there anything to absorb?"""
        return bool(self._notes or self._text_fields)

    def blank(self) -> "Request":
        """The same request, with nothing noted."""
        return Request(self.fields, self.records, sparse=self.sparse, helpers=self.helpers)

    def detach(self) -> "Request":
        """Move what has been noted so far into a new request."""
        noted = self.blank()
        noted.skipped, self.skipped = self.skipped, noted.skipped
        noted._notes, self._notes = self._notes, noted._notes
        noted._text_fields, self._text_fields = self._text_fields, noted._text_fields
        return noted

    def absorb(self, later: "Request") -> None:
        """Add what was noted in a later part of the input."""
        for path, count in later.skipped.items():
            self.skipped[path] += count
        for what, (count, example) in later._notes.items():
            self.tally(what, example, count)
        for names, choice in later._text_fields.items():
            self.choose_text(names, *choice)

    def report(self) -> None:
        """Give each note, with its count and first example."""
        for what, (count, example) in self._notes.items():
            note_count(what, example, count)


# What is left to do to make batches of a block. Any thread may do it, at any later time.
Parse = Callable[[Request], Iterable[Batch]]


def apart(function: Callable[..., Iterable[Batch]], source: Source, *arguments: Any) -> Parse:
    """`function(source, *arguments, request)`, for work that holds the GIL and opens no file.

    In a long pass on several threads, helper processes do it.
    """

    def parse(request: Request) -> Iterable[Batch]:
        if request.helpers is None:
            return function(source, *arguments, request)
        portable = replace(source, spool=None, selection=None)
        work = partial(function, portable, *arguments)
        own = replace(request.blank(), helpers=None)
        batches, own = request.helpers.call(partial(_run, work, own))
        request.absorb(own)
        return batches

    return parse


def _run(parse: Parse, request: Request) -> tuple[list[Batch], Request]:
    return list(parse(request)), request


# Which field of a record is the text, and which the id.


@dataclass(frozen=True)
class Fields:
    """The file's own names for the text, the id and each other field that was asked for."""

    text: str
    id: str | None
    others: dict[str, str]
    rest: tuple[str, ...] | None = None  # if OTHER_FIELDS was asked for

    @cached_property
    def names(self) -> list[str]:
        """All of them, once each."""
        named = [self.text, self.id, *self.others.values(), *(self.rest or ())]
        return list(dict.fromkeys(name for name in named if name is not None))

    def values(self, column: Callable[[str], list[Any]], rows: int) -> dict[str, list[Any]]:
        """`Batch.fields`, given each column by the file's own name for it."""
        values = {asked: column(name) for asked, name in self.others.items()}
        if self.rest is not None:
            cells = zip(*map(column, self.rest), strict=True) if self.rest else [()] * rows
            values[OTHER_FIELDS] = [dict(zip(self.rest, row, strict=True)) for row in cells]
        return values


def choose_fields(source: Source, request: Request, sample: Mapping[str, Sequence[Any]]) -> Fields:
    """Settle the fields from each one's first values."""
    if request.fields is EVERY_FIELD and sample:
        texts = (name for name, values in sample.items() if str in map(type, values))
        return Fields(next(texts, next(iter(sample))), None, {name: name for name in sample})
    if OTHER_FIELDS in request.fields:
        named = [name for name in request.fields if name != OTHER_FIELDS]
        fields = choose_fields(source, replace(request, fields=named), sample)
        return replace(fields, rest=tuple(n for n in sample if n not in (fields.text, fields.id)))
    if source.incidental and not _has_text(source, sample):
        raise NoTextError(f"{source} has no field of text. Leave it out.")
    others = {name: find(source, name, sample) for name in request.fields}
    if source.id_field is not None:
        id_field: str | None = find(source, source.id_field, sample, "id_field")
    else:
        id_field = first_match([*source.id_names, *ID_NAMES], sample)
    if source.text_field is not None:
        return Fields(find(source, source.text_field, sample, "text_field"), id_field, others)
    if (expected := first_match([*source.text_names, "text"], sample)) is not None:
        return Fields(expected, id_field, others)
    text = _obvious(sample, id_field)
    if not sample:
        raise TextbitsError(f"{source} has no fields. Give records that have one of text.")
    if text is None:
        raise TextbitsError(
            f"Cannot tell which field of {source} is the text. "
            f"Name one with `text_field`: {_listed(sample)}."
        )
    request.choose_text(sample, text, str(source))
    if (plain(text) not in TEXT_NAMES and len(sample) > 1) or len(prose_columns(sample)) > 1:
        what = "Files whose text field was chosen among others (see `text_field`)"
        request.tally(what, f"{text!r} in {source}")
    return Fields(text, id_field, others)


def plain(name: str) -> str:
    """A field's name without its capitals, stray spaces and quotes."""
    return " ".join(name.casefold().split()).strip("\"'\ufeff")


def match(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that `name` stands for, if any."""
    if name in names:
        return name
    return next((other for other in names if plain(other) == plain(name)), None)


def without_field(record: Any, path: str) -> Any:
    """A record less a field that became its text. A second copy would escape masks and rules.

    >>> without_field({"turns": [{"role": "user", "Content": "Hi"}]}, "turns.0.content")
    {'turns': [{'role': 'user'}]}
    """
    step, _, rest = path.partition(".")
    if isinstance(record, Mapping) and (key := match(path, record)) is not None:
        return {name: value for name, value in record.items() if name != key}
    if isinstance(record, Mapping) and (key := match(step, record)) is not None:
        return {**record, key: without_field(record[key], rest)}
    if isinstance(record, list) and step.isdecimal() and (place := int(step)) < len(record):
        inner = without_field(record[place], rest) if rest else None
        return [*record[:place], inner, *record[place + 1 :]]
    return record


def first_match(wanted: Sequence[str], names: Collection[str]) -> str | None:
    """The name that `match` finds for the first of the `wanted` that it finds at all."""
    return next(filter(None, (match(name, names) for name in wanted)), None)


def find(source: Source, name: str, names: Collection[str], option: str = "") -> str:
    """Like `match`, but an absent field is an error."""
    if (found := match(name, names)) is None:
        how = f"Name one with `{option}`" if option else "Choose from"
        unit = _UNIT_WITH.get(name) if "title" in names and source.per is None else None
        hint = f' In a book or a play, `per="{unit}"` gives it.' if unit else ""
        message = f"{source} has no field {name!r}. {how}: {_listed(names)}.{hint}"
        raise MissingFieldError(message, name)
    return found


def rough_word_count(value: object) -> int:
    """Roughly how many words a value starts with; a number, a date or a code has at most one.

    >>> list(map(rough_word_count, ["See you at 5", "2024-05-01 10:00", "今天天气很好"]))
    [3, 0, 3]
    """
    return len(_WORD.findall(value[:200])) if isinstance(value, str) else 0


def prose_columns(sample: Mapping[str, Sequence[Any]]) -> list[str]:
    """The columns of three words a value on average; failing those, of more than one."""
    means = {}
    for name, values in sample.items():
        filled = [value for value in values if value not in (None, "")]
        means[name] = sum(map(rough_word_count, filled)) / max(len(filled), 1)
    return [n for n in means if means[n] >= 3] or [n for n in means if means[n] > 1]


def _has_text(source: Source, sample: Mapping[str, Sequence[Any]]) -> bool:
    asked = source.text_field is not None and match(source.text_field, sample) is not None
    return asked or any(map(_is_usual, sample)) or bool(prose_columns(sample))


def _is_usual(name: str) -> bool:
    return plain(name).rpartition(".")[2] in TEXT_NAMES


def _obvious(sample: Mapping[str, Sequence[Any]], id_field: str | None) -> str | None:
    """The only field with a usual name, or the only one with prose, or the only one there is.

    A name and the content must not disagree. A field of numbers or codes has no usual name, but
    an empty one has, since it may be filled further on.
    """
    rest = {name: values for name, values in sample.items() if name != id_field}
    prose = prose_columns(rest)
    named = [name for name in rest if _is_usual(name)]
    usual = [n for n in named if any(map(rough_word_count, rest[n])) or not any(rest[n])]
    candidates = usual or prose or named or list(rest)
    agreed = len(candidates) == 1 and (not prose or candidates[0] in prose)
    return candidates[0] if agreed else None


def _listed(names: Collection[str]) -> str:
    shown = [repr(name[:60]) for name in list(names)[:_LISTED]]
    return ", ".join(shown) + (", ..." if len(names) > _LISTED else "") if shown else "it has none"
