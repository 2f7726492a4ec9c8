"""One pass over a corpus: what is asked of the readers, and what they have to report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from textbits.core.errors import TextbitsError
from textbits.core.progress import note
from textbits.corpus.source import Source


@dataclass
class Request:
    """The arguments of `Corpus.batches`, and tallies to note at the end."""

    fields: Sequence[str] = ()
    records: bool = False
    pieces: bool = False
    _counts: Counter[str] = field(default_factory=Counter)
    _firsts: dict[str, str] = field(default_factory=dict)

    def broken(self, source: Source, place: str, fault: str) -> None:
        """Stop at a broken record, unless such records are to be skipped."""
        where = f"{source}, {place}: {fault}"
        if not source.skip_bad:
            raise TextbitsError(f"{where}. Correct it, or skip such records with --skip-bad.")
        self.tally("Broken records skipped", where)

    def tally(self, what: str, example: str) -> None:
        """Count something that the user should hear of once, however often it happens."""
        self._counts[what] += 1
        self._firsts.setdefault(what, example)

    def report(self) -> None:
        """Note each tally, with its first example."""
        for what, count in self._counts.items():
            note(f"{what}: {count:,} ({'first: ' * (count > 1)}{self._firsts[what]}).")

    def refuse_fields(self, source: Source, kind: str) -> None:
        """Stop if fields are asked of a format that has none."""
        if self.fields:
            raise TextbitsError(
                f"{source} is {kind} and has no field {self.fields[0]!r}. "
                "If it is a table, say so with --input-format."
            )
        if source.text_field is not None or source.id_field is not None:
            self.tally(f"Files read as {kind}, with no fields (see --input-format)", str(source))
