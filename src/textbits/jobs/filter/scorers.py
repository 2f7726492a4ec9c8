"""What can be measured of a document. A scorer takes some scores, and tests them.

Scores are plain arrays, so that they can be stored, and tested again under other limits.
"""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from textbits.core.arrays import Array, Bools
from textbits.core.errors import TextbitsError
from textbits.core.string_ops import character_counts
from textbits.core.table import Coded
from textbits.corpus.batch import Batch
from textbits.jobs.duplicates.sketches import Sketcher, sketch_values
from textbits.jobs.filter.entropy import entropies_of
from textbits.jobs.filter.models import ModelFile
from textbits.jobs.overlap import Passages
from textbits.jobs.quality.rules import Languages, QualityRules
from textbits.jobs.quality.thresholds import ANY
from textbits.models.classifier.classifier import Classifier, predict_batch
from textbits.models.detector import Detector, predictor
from textbits.models.lm import LanguageModel
from textbits.models.lm.selection import Scored, Stretches

Scores = dict[str, Array]
Columns = dict[str, Array | Coded]
Failures = Iterator[tuple[str, Bools]]
Beyond = Callable[[str], Bools]  # which documents are beyond the limits of a score

LEAST_CONFIDENCE = 0.2  # under this, the likeliest language is only the least unlikely


class Scorer:
    """The base of all. Its `numbers` are the scores that `min_x` and `max_x` can limit."""

    @property
    def categories(self) -> Sequence[str]:
        """The scores that must have a wanted value, and are tested before the numbers."""
        return ()

    @property
    def numbers(self) -> Sequence[str]:
        """In the order in which they are tested."""
        return ()

    @property
    def measuring(self) -> object:
        """All that its scores depend on, as plain values."""
        return None

    @property
    def criteria(self) -> object:
        """Whatever else its verdicts depend on, besides the limits."""
        return None

    def measure(self, batch: Batch, earlier: Scores) -> Scores:
        """Its scores, given those of the scorers before it."""
        return {}

    def failures(self, scores: Scores, beyond: Beyond) -> Failures:
        """Each of its reasons, and the documents that fail for it."""
        return ((name, beyond(name)) for name in self.numbers)

    def shown(self, scores: Scores) -> Columns:
        """Its scores as the user sees them."""
        return {name: scores[name] for name in self.numbers}


class Length(Scorer):
    """The number of characters."""

    numbers = ("length",)

    def measure(self, batch: Batch, earlier: Scores) -> Scores:
        return {"length": character_counts(batch.texts)}


class Entropy(Scorer):
    """The bits per character, with no model."""

    numbers = ("entropy",)

    def measure(self, batch: Batch, earlier: Scores) -> Scores:
        return {"entropy": entropies_of(batch.texts)}


@dataclass(frozen=True)
class Language(Scorer):
    """The score `language` is a column of the detector. `wanted` is a mask over those."""

    file: ModelFile[Detector] | None
    wanted: Bools | None

    categories = ("language",)
    numbers = ("confidence", "share")

    @property
    def measuring(self) -> object:
        return self.file and self.file.digest

    @property
    def criteria(self) -> object:
        return None if self.wanted is None else self.wanted.tolist()

    @property
    def codes(self) -> Array:
        """The language of each column. The last is `und`."""
        return self._predictor.model.language_codes  # type: ignore[no-any-return]

    def measure(self, batch: Batch, earlier: Scores) -> Scores:
        found = self._predictor.predict(batch.texts)
        return {"language": found.columns, "confidence": found.confidence, "share": found.share}

    def failures(self, scores: Scores, beyond: Beyond) -> Failures:
        if self.wanted is not None:
            yield "language", ~self.wanted[scores["language"]]
        yield from ((name, beyond(name) & (scores["language"] >= 0)) for name in self.numbers)

    def shown(self, scores: Scores) -> Columns:
        return dict(zip(("language", "script"), self._coded(scores), strict=True)) | super().shown(
            scores
        )

    def tags(self, scores: Scores) -> Languages:
        """Each document's language and script."""
        return Languages.of(*self._coded(scores))

    def groups(self, scores: Scores) -> Coded:
        """Each document's language, in whichever script, or `und` for a mere guess."""
        names, codes = self._distinct
        is_sure = (scores["confidence"] >= LEAST_CONFIDENCE) | (self.wanted is not None)
        return Coded(codes[np.where(is_sure, scores["language"], -1)], names)

    @cached_property
    def _distinct(self) -> tuple[Array, Array]:
        return np.unique(self.codes, return_inverse=True)

    def _coded(self, scores: Scores) -> tuple[Coded, Coded]:
        scripts = self._predictor.model.script_codes
        return Coded(scores["language"], self.codes), Coded(scores["language"], scripts)

    @property
    def _predictor(self) -> Any:
        return predictor(self.file.opened if self.file else Detector.builtin())


@dataclass(frozen=True)
class Quality(Scorer):
    """The published rules, with each document's own thresholds if its `language` is detected."""

    rules: QualityRules
    language: Language | None

    @property
    def numbers(self) -> Sequence[str]:
        return self.rules.reasons

    @property
    def measuring(self) -> object:
        return self.rules.measuring

    @property
    def criteria(self) -> object:
        return self.rules.thresholds, self.rules.own

    def measure(self, batch: Batch, earlier: Scores) -> Scores:
        return self.rules.measure(self.rules.pages(batch.texts, self._languages(earlier)))

    def failures(self, scores: Scores, beyond: Beyond) -> Failures:
        return self.rules.failures(scores, self._languages(scores))

    def _languages(self, scores: Scores) -> Languages:
        if self.language is None:
            return Languages.all_in(ANY, len(scores["length"]))
        return self.language.tags(scores)


@dataclass(frozen=True)
class Labels(Scorer):
    """A classifier's label, and the probability of the `wanted` ones, under names with a `prefix`.

    The label must be a wanted one, unless documents are chosen `by_probability`.
    """

    file: ModelFile[Classifier]
    wanted: list[int]
    prefix: str
    by_probability: bool

    @property
    def categories(self) -> Sequence[str]:
        return (f"{self.prefix}label",)

    @property
    def numbers(self) -> Sequence[str]:
        return (f"{self.prefix}probability",)

    @property
    def measuring(self) -> object:
        return self.file.digest, self.wanted, self.prefix

    @property
    def criteria(self) -> object:
        return self.by_probability

    def measure(self, batch: Batch, earlier: Scores) -> Scores:
        classes, probabilities = predict_batch(self.file.opened, batch.texts)
        probability = probabilities[:, self.wanted].sum(axis=1)
        if classes.ndim == 2:  # a text may have several labels or none: a wanted one is shown first
            is_wanted = np.isin(np.arange(classes.shape[1]), self.wanted)
            best = np.argmax(classes * (1 + probabilities + 2 * is_wanted), axis=1)
            classes = np.where(classes.any(axis=1), best, -1)
            probability = probabilities[:, self.wanted].max(axis=1)
        return {f"{self.prefix}label": classes.astype(np.int64), self.numbers[0]: probability}

    def failures(self, scores: Scores, beyond: Beyond) -> Failures:
        if not self.by_probability:
            yield f"{self.prefix}label", ~np.isin(scores[f"{self.prefix}label"], self.wanted)
        yield from super().failures(scores, beyond)

    def shown(self, scores: Scores) -> Columns:
        name, labels = f"{self.prefix}label", self.file.opened.labels
        if (scores[name] < 0).any():
            labels = [*labels.tolist(), None]  # type: ignore[assignment]
        return {name: Coded(scores[name], labels)} | super().shown(scores)


@dataclass(frozen=True)
class Likelihood(Scorer):
    """What language models say. Those whose digests are in `whole` do not read line by line."""

    model: ModelFile[LanguageModel] | None
    pair: tuple[ModelFile[LanguageModel], ModelFile[LanguageModel]] | None  # target and general
    whole: tuple[str, ...]

    @property
    def numbers(self) -> Sequence[str]:
        used = {"unknown": self.model, "ratio": self.pair, "perplexity": self.model}
        return [name for name in used if used[name]]

    @property
    def measuring(self) -> object:
        return [file and file.digest for file in (self.model, *(self.pair or ()))], self.whole

    def measure(self, batch: Batch, earlier: Scores) -> Scores:
        files = {file.digest: file for file in (self.model, *(self.pair or ())) if file}
        cut = {
            digest: Stretches.whole if digest in self.whole else Stretches.lines for digest in files
        }
        stretches = {how: how(batch.texts) for how in set(cut.values())}
        scored = {digest: Scored(files[digest].opened, stretches[cut[digest]]) for digest in files}
        scores = {}
        if self.pair:
            target, general = (scored[file.digest] for file in self.pair)
            scores["ratio"] = target.ratio_to(general)
        if self.model:
            own = scored[self.model.digest]
            scores |= {"perplexity": own.perplexity, "unknown": own.unknown_share}
        return scores


@dataclass(frozen=True)
class Function(Scorer):
    """The user's function of a list of texts. It gives a number for each, or whether to keep it.

    Nothing tells whether it has changed, so no later run takes its scores on trust.
    """

    name: str
    function: Callable[[list[str]], Any]
    token: str = field(default_factory=secrets.token_hex)

    @property
    def measuring(self) -> object:
        return self.token

    @property
    def numbers(self) -> Sequence[str]:
        return (self.name,)

    def measure(self, batch: Batch, earlier: Scores) -> Scores:
        found = self.function(batch.texts.tolist()) if len(batch) else []
        values = np.asarray(list(found) if isinstance(found, Iterator) else found)
        if (
            values.shape != (len(batch),)
            or values.dtype.kind not in "biuf"
            or np.isnan(values).any()
        ):
            raise TextbitsError(
                f"The rule {self.name} must give a number other than NaN, or a bool, for each of "
                f"its {len(batch):,} texts. It gave {values.dtype} in the shape {values.shape}."
            )
        return {self.name: np.array(values, bool if values.dtype == bool else float)}

    def failures(self, scores: Scores, beyond: Beyond) -> Failures:
        values = scores[self.name]
        yield self.name, ~values if values.dtype == bool else beyond(self.name)


@dataclass(frozen=True)
class Overlap(Scorer):
    """The words that a document has in passages of other texts, such as a benchmark's."""

    passages: Passages

    numbers = ("overlap",)

    @property
    def measuring(self) -> object:
        return self.passages.digest

    def measure(self, batch: Batch, earlier: Scores) -> Scores:
        return {"overlap": self.passages.shared_words(batch.texts)}


@dataclass(frozen=True)
class Sketches(Scorer):
    """What duplicates are found by: a sketch of the text, or of a `field`."""

    sketcher: Sketcher
    field: str | None = None

    @property
    def column(self) -> str:
        """The name of its score."""
        return "sketch of text" if self.field is None else "sketch of field"

    @property
    def measuring(self) -> object:
        return self.field, self.sketcher.exact, self.sketcher.whole, self.sketcher.bits

    @property
    def criteria(self) -> object:
        return self.sketcher

    def measure(self, batch: Batch, earlier: Scores) -> Scores:
        if self.field is None:
            return {self.column: self.sketcher.sketch(batch.texts)}
        return {self.column: sketch_values(batch.fields[self.field])}
