"""What `detect` returns."""

import html
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from textbits.core.arrays import I32
from textbits.core.display import html_grid, printable
from textbits.core.table import Column, Table

if TYPE_CHECKING:
    from textbits.models.detector.detector import Detector

NO_LANGUAGE, NO_SCRIPT_CODE = "und", "Zzzz"


class Detection:
    """One text's language (`und` if it has none), its script, and a confidence from 0 to 1."""

    __slots__ = ("_asked", "confidence", "language", "script")

    def __init__(
        self,
        language: str,
        script: str,
        confidence: float,
        asked: "tuple[Detector, bytes, I32]",
    ) -> None:
        self.language = language
        self.script = script
        self.confidence = confidence
        self._asked = asked

    def top(self, k: int = 5) -> Table:
        """The answer and its runners-up, best first: language, script and confidence.

        They are worked out on request. Only languages of the answer's script are in the running.
        """
        detector, text, lanes = self._asked
        return detector._ranking(text, lanes, k)

    @property
    def alternatives(self) -> list[tuple[str, float]]:
        """The four runners-up at most, as (language, confidence)."""
        return [(row.language, row.confidence) for row in self.top()][1:]

    def explain(self) -> "Explanation":
        """The answer word by word, in bits: see `Detector.explain`."""
        from textbits.models.detector.reading import explanation

        detector, text, lanes = self._asked
        return explanation(detector._judge, text, lanes)

    def to_dict(self) -> dict[str, Any]:
        """The language, the script and the confidence."""
        return {"language": self.language, "script": self.script, "confidence": self.confidence}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Detection) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.language, self.script, self.confidence))

    def __repr__(self) -> str:
        return (
            f"Detection(language={self.language!r}, script={self.script!r}, "
            f"confidence={self.confidence:.3f})"
        )

    def _repr_html_(self) -> str:
        fields = self.to_dict()
        return html_grid(list(fields), [list(fields.values())])


class Explanation(Table):
    """A row for each word in the answer's script: `word`, `bits`, `evidence`, `start`, `end`.

    `bits` is the word's cost in `language`, and `evidence` the bits by which it favours that over
    `runner_up`. With `prior`, the bits of head start, the evidence adds up to the `margin`.
    """

    def __init__(
        self, columns: Mapping[str, Column], language: str, runner_up: str | None, prior: float
    ) -> None:
        super().__init__(columns)
        self.language, self.runner_up, self.prior = language, runner_up, prior

    @property
    def margin(self) -> float:
        """The bits by which the language beats the runner-up."""
        return self.prior + float(sum(self.columns["evidence"]))

    @property
    def headline(self) -> str:
        """The verdict in one line."""
        if self.runner_up is None:
            return printable(f"{self.language}, with no runner-up")
        return printable(
            f"{self.language}, {self.margin:g} bits ahead of {self.runner_up} "
            f"({self.prior:g} of them before any word)"
        )

    def __repr__(self) -> str:
        return f"{self.headline}\n{super().__repr__()}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self.headline)}</p>{super()._repr_html_()}"
