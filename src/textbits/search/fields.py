"""The fields of an index's documents: those that are searched, and those that are kept."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from textbits.core.arrays import I32, Array, Bools, Grid
from textbits.core.columns import as_list, is_missing
from textbits.core.conditions import Condition
from textbits.core.container import Saved
from textbits.core.errors import TextbitsError, UsageError, check_number
from textbits.core.field_values import as_text, distinct, is_blank
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch, Origin
from textbits.corpus.texts import Batched, Texts, as_corpus, encode_strings
from textbits.tokens.vocabulary import Vocabulary

Names = str | Sequence[str]

ABSENT = float("nan")  # a missing value like None, but for a field that a record does not even name

_CONDITIONS_REMEMBERED = 64
_as_json = json.JSONEncoder(default=as_text).encode


@dataclass(frozen=True)
class Schema:
    """The fields that an index reads. With no `weights`, a document is one text."""

    weights: dict[str, float] = field(default_factory=dict)  # of each field that is searched
    kept: tuple[str, ...] = ()
    language: str | None = None

    @classmethod
    def checked(cls, weights: Any, kept: Any, language: Any) -> "Schema":
        """The schema that a user or a file gave."""
        if not isinstance(weights, Mapping):
            weights = dict.fromkeys(_names("fields", weights), 1)
        _names("fields", list(weights)), _names("language_field", [language or ""])
        weights = {n: check_number(f"The weight of {n!r}", weights[n], 1e-3, 1e3) for n in weights}
        return cls(weights, _names("keep_fields", kept), language)

    @property
    def names(self) -> list[str]:
        """Every field, once."""
        return list(dict.fromkeys([*self.weights, *self.kept, *filter(None, [self.language])]))

    def check_kept(self, name: str) -> None:
        """Refuse a field that the index does not keep."""
        if name not in self.kept:
            kept = f"It keeps: {', '.join(self.kept)}" if self.kept else "It keeps none"
            raise UsageError(
                f"The index has no field {name!r}. {kept}. Build it with `keep_fields`."
            )

    def readable(self, texts: Texts, lenient: bool) -> tuple[Texts, list[str], list[Any] | None]:
        """Texts whose batches have the fields, the fields to ask files for, and records' own ids.

        If `lenient`, a field may be missing from every record, as from a few that are added.
        """
        if (corpus := as_corpus(texts)) is not None:
            first = next(iter(self.weights), None)  # so that no file need have one obvious text
            sources = [replace(s, text_field=s.text_field or first) for s in corpus.sources]
            return replace(corpus, sources=sources) if first else corpus, self.names, None
        if isinstance(texts, Mapping):
            raise TextbitsError(
                "texts is a mapping. If it is one record, put it in a list: [record]. "
                "Otherwise pass its texts: mapping.values(), or one column."
            )
        if (records := _records(texts)) is None:
            if self.names and not lenient:
                raise UsageError(
                    f"Plain texts have no field {self.names[0]!r}. "
                    "Pass a list of dicts, or files that read() has named."
                )
            return texts, [], None
        searched = list(self.weights) or ["text"]
        found = {name for record in records for name in record}
        needed = [] if lenient and found.intersection(searched) else searched + self.names
        if records and (missing := [name for name in needed if name not in found]):
            raise TextbitsError(
                f"No record has the field {missing[0]!r}. Name the fields to search with `fields`, "
                f"and those to keep with `keep_fields`: {', '.join(sorted(map(str, found)))}."
            )
        ids = [record.get("id") for record in records] if "id" in found else None
        return Batched(self._batches(records, searched[0])), [], ids

    def searched(self, batch: Batch) -> Strings:
        """The text of each searched field, document by document. A plain text is the last field."""
        if not self.weights:
            return batch.texts
        if batch.fields:
            columns = [Strings.of(list(map(_text, batch.fields[name]))) for name in self.weights]
        else:
            columns = [*[Strings.of([""] * len(batch))] * (len(self.weights) - 1), batch.texts]
        order = np.arange(len(batch) * len(columns)).reshape(len(columns), -1).T.ravel()
        return take(Strings.concatenate(columns), order)

    def gaps(self, batch: Batch, searched: Strings, wordless: Bools, sparse: bool) -> Grid[Bools]:
        """Of each document, which searched fields are blank, then which kept ones are absent.

        A `sparse` reading gives None for a field that is absent.
        """
        kept = (batch.fields.get(name) or [ABSENT] * len(batch) for name in self.kept)
        absent = [
            np.array([v is ABSENT or (sparse and v is None) for v in values], np.bool_)
            for values in kept
        ]
        blank = wordless.copy()
        blank[wordless] = list(map(is_blank, take(searched, np.flatnonzero(wordless)).tolist()))
        return np.column_stack([blank.reshape(-1, max(len(self.weights), 1)), *absent])

    def stored(self, searched: Strings) -> Strings:
        """The searched fields, with a line end after each but a document's last."""
        if (fields := len(self.weights)) < 2:
            return searched
        inner = searched.offsets[:-1].reshape(-1, fields)[:, 1:].ravel()
        numbers = np.arange(len(searched.offsets))
        data = np.insert(searched.data, inner, ord("\n"))
        return Strings(data, searched.offsets + numbers - numbers // fields)

    def _batches(self, records: list[Mapping[str, Any]], text: str) -> Iterator[Batch]:
        row = 0
        for texts in encode_strings([_text(record.get(text)) for record in records]):
            some, rows = records[row : row + len(texts)], range(row, row + len(texts))
            fields = {name: [record.get(name, ABSENT) for record in some] for name in self.names}
            yield Batch(texts, [Origin(None, rows)], fields)
            row = rows.stop


def _names(argument: str, names: Any) -> tuple[str, ...]:
    given = () if names is None else [names] if isinstance(names, str) else names
    if not isinstance(given, Iterable) or not all(isinstance(name, str) for name in given):
        raise UsageError(f"`{argument}` takes the names of fields, not {names!r}.")
    return tuple(dict.fromkeys(given))


def _records(texts: Any) -> list[Mapping[str, Any]] | None:
    """The records, if `texts` is a list of dicts."""
    if not (isinstance(texts, list | tuple) and texts and isinstance(texts[0], Mapping)):
        return [] if isinstance(texts, list | tuple) and not texts else None
    for row, record in enumerate(texts):
        if not isinstance(record, dict | Mapping):
            raise TextbitsError(f"Record {row} is {type(record).__name__}. Give a dict for each.")
    return list(texts)


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return "\n".join(map(_text, value))
    if isinstance(value, bytes | dict):
        raise TextbitsError(f"A searched field holds {type(value).__name__}. Give it text.")
    return "" if is_missing(value) else str(value)


@dataclass(frozen=True, eq=False)
class Column:
    """A kept field: its distinct values as JSON, and which of them each document has.

    >>> Column.join([Column.of([1870, None]), Column.of([1870, "x"])]).tolist()
    [1870, None, 1870, 'x']
    """

    spelled: Strings
    codes: I32

    @classmethod
    def of(cls, values: Sequence[Any]) -> "Column":
        """Hold values. A date becomes its ISO spelling."""
        plain = [None if is_missing(value) else _plain(value) for value in values]
        kinds, codes = distinct(plain)
        if any(isinstance(value, dict | list | bool) for value in plain):  # `distinct` alters these
            kinds, codes = plain, np.arange(len(plain))
        spelled = Vocabulary()
        new_codes = spelled.add(Strings.of(list(map(_as_json, kinds))))
        return cls(spelled.strings, new_codes[codes])

    @classmethod
    def join(cls, parts: Sequence["Column"]) -> "Column":
        """The documents of all the parts, in order."""
        spelled = Vocabulary()
        codes = [spelled.add(part.spelled)[part.codes] for part in parts]
        return cls(spelled.strings, np.concatenate([np.zeros(0, np.int32), *codes]))

    @classmethod
    def from_saved(cls, saved: Saved, name: str, documents: int) -> "Column":
        """Read and check what `to_arrays` wrote."""
        spelled = Strings.from_saved(saved, name)
        return cls(spelled, saved.array(f"{name}.codes", np.int32, documents, below=len(spelled)))

    def to_arrays(self, name: str) -> dict[str, Array]:
        """The arrays to save."""
        return self.spelled.to_arrays(name) | {f"{name}.codes": self.codes}

    def keep(self, kept: Bools) -> "Column":
        """The documents where the mask holds, and no trace of the others."""
        used, codes = np.unique(self.codes[kept], return_inverse=True)
        return Column(take(self.spelled, used), codes.astype(np.int32))

    def __getitem__(self, document: int) -> Any:
        return _parsed(self.spelled[self.codes.item(document)])

    def tolist(self, documents: Array | slice = slice(None)) -> list[Any]:
        """The values of these documents."""
        return list(map(self.values.__getitem__, self.codes[documents].tolist()))

    def passing(self, condition: Condition) -> Bools:
        """Which documents meet a condition. Recent answers are remembered."""
        if (passed := self._answers.get(condition)) is None:
            if len(self._answers) >= _CONDITIONS_REMEMBERED:
                self._answers.clear()
            passed = self._answers[condition] = condition.holds(self.values).take(self.codes)
        return passed

    @cached_property
    def values(self) -> list[Any]:
        """The distinct values."""
        values: list[Any] = _parsed(f"[{','.join(self.spelled.tolist())}]")
        if len(values) != len(self.spelled):
            raise _damaged()
        return values

    @cached_property
    def _answers(self) -> dict[Condition, Bools]:
        return {}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | tuple | set):
        return as_list(value)
    return value.item() if isinstance(value, np.number | np.bool_) else value


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _damaged() from error


def _damaged() -> TextbitsError:
    return TextbitsError("The index's fields are damaged. Build it again.")
