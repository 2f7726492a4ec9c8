"""Counts by reason and histograms of scores. Their bins are fixed, so shards simply add up."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from textbits.core.arrays import I64
from textbits.core.table import Table
from textbits.jobs.filter.rules import REASONS, Scores

_TENTHS = [tenth / 10 for tenth in range(10)] + [1.0]
# A bin holds its low edge, and the last one its high edge too.
_EDGES = {
    "length": [0, *(step * 10**power for power in range(9) for step in (1, 2, 5)), math.inf],
    "entropy": [*(half / 2 for half in range(25)), math.inf],
    "confidence": _TENTHS,
    "probability": _TENTHS,
    "unknown": [0, 0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1],
    "ratio": [-math.inf, *(half / 2 for half in range(-16, 17)), math.inf],
    "perplexity": [*(s * 10**power for power in range(6) for s in (1, 1.5, 2, 3, 5, 7)), math.inf],
}
_BAR = 30


@dataclass
class Tally:
    """Documents by `reason`, and by each score's bins: those kept, then those dropped."""

    counts: dict[str, I64] = field(default_factory=dict)

    @classmethod
    def of(cls, scores: Scores, reasons: I64) -> "Tally":
        """The tally of one batch."""
        counts = {"reason": np.bincount(reasons, minlength=len(REASONS))}
        for name, edges in _EDGES.items():
            if name in scores:
                bins = np.searchsorted(edges[1:-1], scores[name], "right")
                size = len(edges) - 1
                counts[name] = np.bincount(bins + size * (reasons > 0), minlength=2 * size)
        return cls(counts)

    def add(self, counts: dict[str, Any]) -> None:
        """Add the counts of another tally, as arrays or lists."""
        for name, more in counts.items():
            self.counts[name] = self.counts.get(name, 0) + np.asarray(more)

    def to_lists(self) -> dict[str, list[int]]:
        """The counts, for JSON."""
        return {name: counts.tolist() for name, counts in self.counts.items()}


@dataclass(frozen=True, repr=False)
class Summary:
    """What `filter` did.

    `reasons` maps each reason to the documents dropped for it. `histograms` has a table for each
    score, with the columns low, high, kept and dropped. `limits` are the thresholds applied, among
    them the one that a percentile came to. Of the `shards`, `resumed` were finished already.
    """

    kept: int
    reasons: dict[str, int]
    histograms: dict[str, Table]
    limits: dict[str, float]
    shards: int
    resumed: int = field(compare=False)

    @classmethod
    def of(cls, tally: Tally, limits: dict[str, float], shards: int, resumed: int) -> "Summary":
        """The summary of a whole run's tally."""
        kept, *dropped = tally.to_lists().get("reason", [0] * len(REASONS))
        reasons = {str(name): n for name, n in zip(REASONS[1:], dropped, strict=True) if n}
        histograms = {
            name: _histogram(edges, tally.counts[name])
            for name, edges in _EDGES.items()
            if name in tally.counts
        }
        return cls(kept, reasons, histograms, limits, shards, resumed)

    @property
    def dropped(self) -> int:
        """The number of documents dropped."""
        return sum(self.reasons.values())

    @property
    def documents(self) -> int:
        """The number of documents read."""
        return self.kept + self.dropped

    def to_dict(self) -> dict[str, Any]:
        """The content of `summary.json`, which is the same however the run went."""
        return {
            "documents": self.documents,
            "kept": self.kept,
            "dropped": self.dropped,
            "reasons": self.reasons,
            "limits": self.limits,
            "shards": self.shards,
            "histograms": {name: table.to_records() for name, table in self.histograms.items()},
        }

    def __repr__(self) -> str:
        return "\n\n".join([self._headline(), *map(Table.to_text, self._tables())])

    def _repr_html_(self) -> str:
        return f"<p>{self._headline()}</p>{''.join(map(Table.to_html, self._tables()))}"

    def _headline(self) -> str:
        share = f" ({self.kept / self.documents:.1%})" if self.documents else ""
        limits = ", ".join(f"{name} {limit:g}" for name, limit in self.limits.items())
        kept = f"Kept {self.kept:,} of {self.documents:,} documents{share}."
        return f"{kept} Limits: {limits}." if limits else kept

    def _tables(self) -> list[Table]:
        reasons = Table({"reason": list(self.reasons), "dropped": list(self.reasons.values())})
        drawn = [_drawn(name, table) for name, table in self.histograms.items()]
        return [reasons, *drawn] if self.reasons else drawn


def _histogram(edges: list[Any], counts: I64) -> Table:
    """The bins from the first that holds a document to the last."""
    kept, dropped = counts.reshape(2, -1)
    filled = np.flatnonzero(kept + dropped)
    bounds = np.array(edges, float)
    table = Table({"low": bounds[:-1], "high": bounds[1:], "kept": kept, "dropped": dropped})
    return Table(table[filled[0] : filled[-1] + 1].columns)


def _drawn(name: str, histogram: Table) -> Table:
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
