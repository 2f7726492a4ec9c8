"""How well a model predicts a whole corpus."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from textbits.core.display import show
from textbits.core.errors import TextbitsError
from textbits.core.table import Table


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Totals over documents. `tokens` includes the `unknown` ones and each end symbol."""

    unit: str
    documents: int
    tokens: int
    unknown: int
    bits: float

    @classmethod
    def of(cls, scores: Iterable[Table], unit: str) -> "Evaluation":
        """Add up tables that `LanguageModel.score` gave."""
        documents, tokens, unknown, bits = 0, 0, 0, 0.0
        for table in scores:
            documents += len(table)
            tokens += int(table.tokens.sum())
            unknown += int(table.unknown.sum())
            bits += float(table.bits.sum())
        if not documents:
            raise TextbitsError("There is no document to measure. Give at least one.")
        return cls(unit, documents, tokens, unknown, bits)

    @property
    def cross_entropy(self) -> float:
        """bits / tokens, in bits a token."""
        return self.bits / self.tokens

    @property
    def perplexity(self) -> float:
        """2 ^ cross-entropy."""
        return 2**self.cross_entropy if self.cross_entropy < 1024 else math.inf

    @property
    def unknown_rate(self) -> float:
        """The share of the text's own tokens, end symbols aside, that the model does not know."""
        return self.unknown / max(self.tokens - self.documents, 1)

    def to_dict(self) -> dict[str, Any]:
        """Every figure, by name."""
        derived = ("cross_entropy", "perplexity", "unknown_rate")
        return asdict(self) | {name: getattr(self, name) for name in derived}

    def __repr__(self) -> str:
        return (
            f"documents      {self.documents:,}\n"
            f"tokens         {self.tokens:,}, with one end symbol a document\n"
            f"unknown        {self.unknown:,} ({self.unknown_rate:.2%} of the {self.unit}s)\n"
            f"cross-entropy  {show(self.cross_entropy)} bits a {self.unit}\n"
            f"perplexity     {show(self.perplexity)} a {self.unit}"
        )
