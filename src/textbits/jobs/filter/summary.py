"""Counts by reason and by language, and histograms of scores. Bins are fixed, so shards add up.

Counts are kept by name: `reason:length`, `reason bytes:length`, or `length:3` for a bin. Kept
documents fill the first half of a score's bins, and dropped ones the second.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from textbits.core.arrays import F64, I64, Array
from textbits.core.display import Part, Result
from textbits.core.strings import Strings
from textbits.core.table import Coded, Table
from textbits.corpus.batch import Batch
from textbits.jobs.filter.rules import DUPLICATE, edges_of
from textbits.jobs.filter.verdicts import Verdicts

SKIPPED = "skipped"
EXAMPLES = 5  # for each reason

_EDITS = ("edited", "removed_lines", "masked")
_EXAMPLE_LENGTH = 300
_BAR = 30

Example = tuple[str, str, float | str | None, str]  # reason, id, the score that failed, and text


def count_verdicts(
    verdicts: Verdicts, sizes: I64, languages: Coded | None, offsets: I64
) -> list[dict[str, int]]:
    """The counts of each run of documents, given where the runs start and end."""
    counts: list[dict[str, int]] = [{} for _ in offsets[1:]]
    runs = np.repeat(np.arange(len(counts)), np.diff(offsets)) if len(counts) > 1 else 0

    def add(kind: str, names: Any, codes: Array, weights: Array | None = None) -> None:
        table = np.bincount(runs * len(names) + codes, weights).astype(np.int64)
        filled = np.flatnonzero(table)
        runs_of, cells = np.divmod(filled, len(names))
        for run, code, count in zip(
            runs_of.tolist(), cells.tolist(), table[filled].tolist(), strict=True
        ):
            key = f"{kind}:{names[code]}"
            counts[run][key] = counts[run].get(key, 0) + count

    reasons, kept = verdicts.reasons, verdicts.reasons.codes == 0
    add("reason", reasons.values, reasons.codes)
    add("reason bytes", reasons.values, reasons.codes, sizes)
    if languages is not None:
        add("language", languages.values, languages.codes, kept)
        add("language bytes", languages.values, languages.codes, sizes * kept)
    for name, values in verdicts.columns.items():
        if isinstance(values, Coded):
            continue
        if name in _EDITS:
            add("edit", [name], np.zeros(len(kept), np.int64), values)
        elif len(inner := _inner_edges(name)):
            bins = inner.searchsorted(values, "right") + (len(inner) + 1) * ~kept
            add(name, range(2 * len(inner) + 2), bins)
    return counts


@cache
def _inner_edges(score: str) -> F64:
    return np.array(edges_of(score)[1:-1], float)


class Examples:
    """Picks the first few documents that a task drops for each reason, and masks them if asked."""

    def __init__(self, mask: Callable[[Strings], tuple[Strings, Any]] | None) -> None:
        self._mask = mask
        self._found: Counter[str] = Counter()
        self._full = {"reason:"}

    def of(
        self, batch: Batch, counts: Iterable[str], verdicts: Verdicts, start: int
    ) -> list[Example]:
        """Those of a batch with these `counts`, whose verdicts begin at `start`."""
        examples: list[Example] = []
        for key in [key for key in counts if key.startswith("reason:") and key not in self._full]:
            reason, ids = key.removeprefix("reason:"), batch.id_column
            is_reason = np.asarray(verdicts.reasons.values) == reason
            rows = np.flatnonzero(is_reason[verdicts.reasons.codes[start : start + len(batch)]])
            for row in rows[: EXAMPLES - self._found[key]].tolist():
                text = batch.texts.slice(row, row + 1)
                text = self._mask(text)[0] if self._mask else text
                opening = str(text.data[: 8 * _EXAMPLE_LENGTH].data, "utf-8", "ignore")
                opening = " ".join(opening.split())[:_EXAMPLE_LENGTH]
                score = _value(verdicts.columns.get(column_of(reason)), start + row)
                examples.append((reason, str(ids[row]), score, opening))
                self._found[key] += 1
            if self._found[key] == EXAMPLES:
                self._full.add(key)
        return examples


def column_of(reason: str) -> str:
    """The column of `scores/` that shows why a document has this reason."""
    return "original_id" if reason == DUPLICATE else reason


def _value(column: Array | Coded | None, row: int) -> Any:
    if isinstance(column, Coded):
        return str(column.values[column.codes[row]])
    return None if column is None else column[row].item()


@dataclass(frozen=True, repr=False)
class Summary(Result):
    """What the output folder of `filter` holds.

    `reasons` maps each reason to the documents dropped for it, and `reason_bytes` to the size of
    their texts in UTF-8. `languages` has the documents and bytes kept in each, if they were
    detected. `histograms` has a table for each score, with the columns low, high, kept and dropped.
    `limits` are the thresholds applied, with those that `keep_top` came to. `edits` counts the
    documents edited, the lines removed and the addresses masked. `examples` has the start of the
    first few documents dropped for each reason. Of the `shards`, `resumed` were finished already.
    `skipped` counts the broken records that were passed over.
    """

    kept: int
    kept_bytes: int
    reasons: dict[str, int]
    reason_bytes: dict[str, int]
    languages: Table
    histograms: dict[str, Table]
    limits: dict[str, float]
    edits: dict[str, int]
    shards: int
    skipped: int
    resumed: int = field(compare=False)
    examples: Table = field(compare=False)

    @classmethod
    def of(
        cls,
        counts: Mapping[str, int],
        examples: Iterable[Example],
        order: Sequence[str],
        limits: dict[str, float],
        shards: int,
        resumed: int,
    ) -> "Summary":
        """The summary of all the shards' counts. Reasons and scores are listed in this `order`."""
        kinds: dict[str, dict[str, int]] = defaultdict(dict)
        for key in sorted(counts):
            kind, _, name = key.partition(":")
            if counts[key]:
                kinds[kind][name] = counts[key]
        listed = dict.fromkeys([*order, *kinds["reason"], *kinds])
        reasons = {
            name: kinds["reason"][name] for name in listed if name and name in kinds["reason"]
        }
        sizes = kinds["language bytes"]
        languages = sorted(kinds["language"], key=lambda code: -sizes.get(code, 0))
        shown: dict[str, list[Example]] = {reason: [] for reason in reasons}
        for example in examples:
            shown[example[0]].append(example)
        rows = [example for some in shown.values() for example in some[:EXAMPLES]]
        return cls(
            kept=kinds["reason"].get("", 0),
            kept_bytes=kinds["reason bytes"].get("", 0),
            reasons=reasons,
            reason_bytes={name: kinds["reason bytes"].get(name, 0) for name in reasons},
            languages=Table(
                {
                    "language": languages,
                    "kept": [kinds["language"][code] for code in languages],
                    "bytes": [sizes.get(code, 0) for code in languages],
                }
            ),
            histograms={
                n: _histogram(edges_of(n), kinds[n]) for n in listed if edges_of(n) and kinds[n]
            },
            limits=limits,
            edits=kinds["edit"],
            shards=shards,
            skipped=counts.get(SKIPPED, 0),
            resumed=resumed,
            examples=Table(
                {
                    n: [row[i] for row in rows]
                    for i, n in enumerate(("reason", "id", "score", "text"))
                }
            ),
        )

    @property
    def dropped(self) -> int:
        """The number of documents dropped."""
        return sum(self.reasons.values())

    @property
    def documents(self) -> int:
        """The number of documents read."""
        return self.kept + self.dropped

    @property
    def bytes(self) -> int:
        """The size of all the texts read, in UTF-8."""
        return self.kept_bytes + sum(self.reason_bytes.values())

    def to_dict(self) -> dict[str, Any]:
        """The content of `summary.json`, which is the same however the run went."""
        return {
            "documents": self.documents,
            "kept": self.kept,
            "dropped": self.dropped,
            "skipped": self.skipped,
            "reasons": self.reasons,
            "bytes": self.bytes,
            "kept_bytes": self.kept_bytes,
            "reason_bytes": self.reason_bytes,
            "languages": self.languages.to_records(),
            "edits": self.edits,
            "limits": self.limits,
            "shards": self.shards,
            "histograms": {name: table.to_records() for name, table in self.histograms.items()},
        }

    def headline(self) -> str:
        """What was kept, in a sentence or three."""
        share = _share(self.kept, self.documents)
        said = [f"Kept {self.kept:,} of {self.documents:,} documents{share}."]
        if self.bytes:
            share = _share(self.kept_bytes, self.bytes)
            said += [f"That is {self.kept_bytes:,} of {self.bytes:,} bytes{share}."]
        said += [f"Broken records skipped: {self.skipped:,}."] if self.skipped else []
        for title, values in (("Edits", self.edits), ("Limits", self.limits)):
            listed = ", ".join(
                f"{name} {x:{',' if isinstance(x, int) else 'g'}}" for name, x in values.items()
            )
            said += [f"{title}: {listed}."] if listed else []
        return " ".join(said)

    def by_reason(self) -> Table:
        """The documents and bytes dropped for each reason, and their percentages of all."""
        dropped, sizes = (
            np.array(list(d.values()), np.int64) for d in (self.reasons, self.reason_bytes)
        )
        return Table(
            {
                "reason": list(self.reasons),
                "dropped": dropped,
                "% of documents": 100 * dropped / max(self.documents, 1),
                "bytes": sizes,
                "% of bytes": 100 * sizes / max(self.bytes, 1),
            }
        )

    def _parts(self) -> Iterator[Part]:
        yield self.headline()
        yield from [self.by_reason()] if self.reasons else []
        yield from self.languages._parts() if len(self.languages) > 1 else []
        yield from (_with_bars(name, table) for name, table in self.histograms.items())


def _share(part: int, whole: int) -> str:
    return f" ({part / whole:.1%})" if whole else ""


def _histogram(edges: Sequence[float], counts: Mapping[str, int]) -> Table:
    """The bins from the first that holds a document to the last."""
    kept, dropped = np.reshape([counts.get(str(i), 0) for i in range(2 * len(edges) - 2)], (2, -1))
    filled = np.flatnonzero(kept + dropped)
    bounds = np.array(edges, float)
    table = Table({"low": bounds[:-1], "high": bounds[1:], "kept": kept, "dropped": dropped})
    return Table(table[filled[0] : filled[-1] + 1].columns)


def _with_bars(name: str, histogram: Table) -> Table:
    scale = _BAR / int((histogram.kept + histogram.dropped).max())
    rows = list(histogram.rows())
    return Table(
        {
            name: [f"{low:,.10g} to {high:,.10g}" for low, high, _, _ in rows],
            "kept": histogram.kept,
            "dropped": histogram.dropped,
            "": ["█" * round(k * scale) + "░" * round(d * scale) for _, _, k, d in rows],
        }
    )
