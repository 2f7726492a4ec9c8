"""Changes to the texts that are kept. None is made unless it is asked for, and each is counted."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

import numpy as np
import xxhash

from textbits.core.arrays import I64, U64, Array, Bools
from textbits.core.errors import TextbitsError, UsageError, check_choice, check_whole
from textbits.core.formatting import json_text
from textbits.core.hashing import HashSet
from textbits.core.string_ops import gather, replaced, take
from textbits.core.strings import Strings
from textbits.corpus import formats
from textbits.corpus.batch import Batch
from textbits.corpus.source import Source
from textbits.jobs.duplicates import lines
from textbits.jobs.filter.rules import Rules
from textbits.jobs.filter.scorers import Quality, Scores
from textbits.jobs.filter.store import Duplicates
from textbits.jobs.quality.rules import Languages, QualityRules
from textbits.jobs.quality.thresholds import ANY

_BYTE, _HEX = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)", "[0-9A-Fa-f]{1,4}"
_IPV4 = rf"{_BYTE}(?:\.{_BYTE}){{3}}"
# One group before `::` is more often a name in a program, unless it opens a range in use.
_IPV6_START = rf"(?:{_HEX}:){{2,6}}|(?i:[23][0-9a-f]{{3}}|fe80|f[cd][0-9a-f]{{2}}):"
# In these scripts no space parts an address from the next word, so only a change of script does.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[^\pC\pN\pP\pS\pZ{_UNSPACED}]"  # or mark, of any other script
_NAME = rf"(?:{_LETTER}|[\d_.%+-])+"
_USER = rf"{_NAME}(?:['’]{_NAME})*|[{_UNSPACED}]+"
_DOMAIN = (
    rf"(?:(?:{_LETTER}|[\d_-])+\.)+{_LETTER}{{2,}}"
    rf"|(?:[\w{_UNSPACED}-]+\.)+?(?:(?:\w+\.)*[A-Za-z]{{2,}}|[{_UNSPACED}]{{2,3}})"
)
# Patterns, and the addresses, reserved for documentation, that take their place.
_MASKS = {
    "mail": [(f"(?:{_USER})(?:@|\uff20|%40)(?:{_DOMAIN})", "name@example.com")],
    "ip": [
        (rf"(\b|_){_IPV4}(?:_{_IPV4})*(\b|_)", r"\1" "192.0.2.1" r"\2"),
        (rf"\b(?:(?:{_HEX}:){{7}}|(?:{_IPV6_START}):(?:{_HEX}:){{0,4}}){_HEX}\b", "2001:db8::1"),
    ],
}
EDITS = ("c4", *_MASKS)
EMPTIED = "emptied"

_CITATION = r"\[(?:\d*|edit|citation needed)\]"
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_CELL_END = re.compile(r" *(?:[,;|\t\r\n]|\Z)")
_STRING_TYPES = ("string", "large_string", "string_view")
_EDITABLE = ("jsonl", "json", "csv", "tsv", "text", "parquet", "warc")


@dataclass(frozen=True)
class Edits:
    """Remove what `c4` does not take for prose, and `common` lines; then apply the `masks`.

    Common lines are those that `least_documents` have, of the documents that the rules keep.
    """

    c4: QualityRules | None
    masks: tuple[str, ...]
    least_documents: int | None
    common: HashSet | None = None

    @classmethod
    def of(
        cls, edit: str | Iterable[str] | None, common_lines: int | None, rules: Rules
    ) -> "Edits | None":
        """Check the arguments of `filter`."""
        given = edit.split(",") if isinstance(edit, str) else edit or ()
        names = {check_choice("edit", name, EDITS) for name in given}
        c4 = next((s.rules for s in rules.of_kind(Quality) if "c4" in s.rules.sets), None)
        if "c4" in names and c4 is None:
            raise UsageError("The edit c4 needs `rules` that hold C4's: c4 or fineweb.")
        least = None if common_lines is None else check_whole("common_lines", common_lines, 2)
        masks = tuple(name for name in _MASKS if name in names)
        return cls(c4 if "c4" in names else None, masks, least) if names or least else None

    def among(self, hashes: Iterable[tuple[U64, I64]]) -> "Edits":
        """The same, with the lines that are common among these `kept_lines`."""
        assert self.least_documents is not None
        return replace(self, common=lines.common_lines(hashes, self.least_documents))

    @property
    def identity(self) -> object:
        """What tells it from other edits under the same rules."""
        common = (
            None if self.common is None else xxhash.xxh3_128_hexdigest(self.common.members.data)
        )
        return self.c4 is not None, self.masks, common

    def apply(self, texts: Strings, chosen: Bools) -> tuple[Strings, dict[str, Array]]:
        """All the texts, with the chosen ones edited, and the columns that record it."""
        rows = np.flatnonzero(chosen)
        old = new = take(texts, rows)
        counts: dict[str, Array] = {}
        if self.c4:
            new, counts["removed_lines"] = _prose(self.c4, new)
        if self.common is not None:
            new, removed = lines.without_lines(new, self.common)
            counts["removed_lines"] = counts.get("removed_lines", 0) + removed
        if self.masks:
            new, counts["masked"] = self.masked(new)
        counts["edited"], counts[EMPTIED] = _compared(old, new)
        columns = {name: np.zeros(len(texts), own.dtype) for name, own in counts.items()}
        for name, own in counts.items():
            columns[name][rows] = own
        return replaced(texts, rows, new), columns

    def masked(self, texts: Strings) -> tuple[Strings, I64]:
        """The texts with their addresses replaced, and how many each had."""
        total = np.zeros(len(texts), np.int64)
        for pattern, replacement in (mask for name in self.masks for mask in _MASKS[name]):
            texts, count = _substituted(texts, pattern, replacement)
            total += count
        return texts, total


def kept_lines(
    texts: Strings, scores: Scores, duplicates: Duplicates | None, rules: Rules
) -> tuple[U64, I64]:
    """The `line_hashes` of the texts that the rules keep. So a group of duplicates counts once."""
    reasons = rules.reasons(scores, duplicates.mask(len(texts)) if duplicates else None)
    return lines.line_hashes(take(texts, np.flatnonzero(reasons.codes == 0)))


def check_editable(source: Source) -> None:
    """Refuse a file whose records do not simply hold their text."""
    if (kind := formats.settled(source).format) not in _EDITABLE:
        raise UsageError(
            f"`edit` cannot change {source}, which is {kind}. Extract its text as JSON Lines first."
        )
    if str(source.per).isdecimal():
        raise UsageError(
            "`edit` would miss an address or a line that is cut between two runs of words. "
            "Give `per` a unit, such as line or sentence."
        )


def with_texts(batch: Batch, source: Source, texts: Strings, kept: Bools, edited: Bools) -> Batch:
    """The batch, with other texts in the records that are `edited`. All else in them stays.

    A web page's markup has all that its text had, and more. So each one `kept` becomes its text.
    """
    if (source := formats.settled(source)).format == "warc":
        if source.text_field not in (None, "text"):
            raise _not_found(source)
        rows, as_text = np.flatnonzero(kept), formats.module(source).as_text
        records = zip(_each(batch.records, rows), _each(texts, rows), strict=True)
        return _with_records(batch, rows, Strings.of_bytes(starmap(as_text, records)))
    if not len(rows := np.flatnonzero(edited)):
        return batch
    if source.more_texts:
        raise _not_found(source)
    if source.format == "parquet":
        return replace(batch, records=_in_table(batch, source, texts, edited))
    field = batch.origins[0].text_field
    rewrite = _in_text if field is None else _in_field(source, field)
    old, before, after = (take(own, rows).tolist() for own in (batch.records, batch.texts, texts))
    new = list(map(rewrite, old, before, after))
    if any(map(str.__eq__, old, new)):
        raise _not_found(source)
    return _with_records(batch, rows, Strings.of(new))


def _each(strings: Strings, rows: I64) -> Iterator[bytes]:
    return (strings.slice(row, row + 1).data.tobytes() for row in rows.tolist())


def _with_records(batch: Batch, rows: I64, records: Strings) -> Batch:
    return replace(batch, records=replaced(batch.records, rows, records))


def _in_text(record: str, old: str, new: str) -> str:
    line_end = "\r\n" if "\r\n" in record else "\n"
    # What follows the text stays: a line end, or the space before the next sentence.
    own_spaces = old.rstrip("\n")[len(old.rstrip()) :].replace("\n", line_end)
    end = len(record.rstrip()) + len(own_spaces)
    return new.rstrip("\n").replace("\n", line_end) + record[end:]


def _in_json(record: str, old: str, new: str) -> Iterator[str]:
    """The record, with each string that equals the old text changed in turn."""
    for found in _JSON_STRING.finditer(record):
        if len(found[0]) > len(old) and json.loads(found[0], strict=False) == old:
            yield record[: found.start()] + json_text(new).decode() + record[found.end() :]


def _in_csv(record: str, old: str, new: str) -> Iterator[str]:
    """The record, with each cell that may equal the old text changed in turn."""
    spellings = {old: new}
    for line_end in ("\r\n", "\n"):
        before, after = (text.replace('"', '""').replace("\n", line_end) for text in (old, new))
        spellings[f'"{before}"'] = f'"{after}"'
    for before, after in spellings.items():
        start = -1
        while (start := record.find(before, start + 1)) >= 0:
            if _CELL_END.match(record, end := start + len(before)):
                yield record[:start] + after + record[end:]


def _in_field(source: Source, field: str) -> Callable[[str, str, str], str]:
    """Where other fields hold the text too, the format's reader tells which edit is right."""
    edits = _in_csv if source.format in ("csv", "tsv") else _in_json
    text_of = formats.module(source).field_reader(source, field)

    def rewrite(record: str, old: str, new: str) -> str:
        if len(edited := list(edits(record, old, new))) == 1:
            return edited[0]
        return next((each for each in edited if text_of(each) == new), record)

    return rewrite


def _in_table(batch: Batch, source: Source, texts: Strings, edited: Bools) -> Any:
    import pyarrow.compute

    table = batch.records
    if (place := table.schema.get_field_index(batch.origins[0].text_field)) >= 0:
        column = table.column(place)
        kind = column.type.value_type if pyarrow.types.is_dictionary(column.type) else column.type
        if str(kind) in _STRING_TYPES and Strings.from_arrow(column) == batch.texts:
            new = pyarrow.compute.if_else(edited, texts.to_arrow(), column.cast("large_string"))
            return table.set_column(place, table.field(place), new.cast(kind).cast(column.type))
    raise _not_found(source)


def _not_found(source: Source) -> TextbitsError:
    return TextbitsError(
        f"`edit` cannot change {source}, where the text is not one plain field. "
        "Extract it as JSON Lines first."
    )


def _prose(rules: QualityRules, texts: Strings) -> tuple[Strings, I64]:
    pages = rules.pages(texts, Languages.all_in(ANY, len(texts)))
    pages.c4()
    left = pages.lines
    followed = np.ones(len(left.starts) + 1, bool)  # by another line of its document
    followed[left.firsts - 1] = False
    joined = gather(pages.words.data, left.starts, left.ends + followed[:-1])
    joined.data[joined.offsets[1:][followed[:-1]] - 1] = ord("\n")
    prose = Strings(joined.data, joined.offsets[left.firsts])
    return _substituted(prose, _CITATION, "")[0], pages.removed_lines


def _substituted(texts: Strings, pattern: str, replacement: str) -> tuple[Strings, I64]:
    """Arrow's regular expressions take linear time, and release the GIL."""
    import pyarrow.compute

    counts = pyarrow.compute.count_substring_regex(column := texts.to_arrow(), pattern).to_numpy()
    if counts.any():
        texts = Strings.from_arrow(
            pyarrow.compute.replace_substring_regex(column, pattern, replacement)
        )
    return texts, counts


def _compared(old: Strings, new: Strings) -> tuple[Bools, Bools]:
    """Which texts are edited, and of which no more than white space is left."""
    import pyarrow.compute

    differ = pyarrow.compute.not_equal(old.to_arrow(), new.to_arrow()).to_numpy(False)
    blank = pyarrow.compute.utf8_is_space(new.to_arrow()).to_numpy(False) | (new.lengths == 0)
    return differ & ~blank, differ & blank
