"""What the two methods have in common: a score is a constant plus the weights of n-grams."""

from collections.abc import Iterator
from typing import ClassVar, Protocol

from textbits.core.arrays import F64, I64, Array
from textbits.core.strings import Strings
from textbits.models.classifier.ngrams import Ngrams


class Model(Protocol):
    """A trained method. It is never changed, so any number of threads may use it."""

    name: ClassVar[str]

    @property
    def ngrams(self) -> Ngrams:
        """The n-grams that have weights."""

    def scores(self, texts: Strings) -> F64:
        """Each document's raw score for each class."""

    def shares(self, text: Strings, contrast: F64) -> list[F64]:
        """What the n-gram of each level at each place of one document adds to scores @ contrast."""

    def weights(self) -> Iterator[tuple[F64, Array]]:
        """For each level, what each n-gram adds to each class's score, and how common it is."""

    def to_arrays(self) -> dict[str, Array]:
        """The arrays to save, beside those of the n-grams."""


class Trainer(Protocol):
    """Labelled documents, read once and fitted several times."""

    enough: ClassVar[int]  # held-out documents for a calibration

    def fit(self) -> Model:
        """The model of all the documents."""

    def held_out(self, held: I64) -> F64:
        """The scores of these documents under the model of the others."""
