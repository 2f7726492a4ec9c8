"""From the arguments of `filter` to its rules. Whatever could have no effect is refused."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict

from textbits.core.atomic import StrPath
from textbits.core.errors import TextbitsError, UsageError, check_choice, check_number
from textbits.core.progress import note
from textbits.corpus.files import read
from textbits.corpus.texts import Texts
from textbits.jobs.duplicates.sketches import Sketcher
from textbits.jobs.filter import scorers
from textbits.jobs.filter.models import Model, ModelFile
from textbits.jobs.filter.rules import DUPLICATE, Rules, Top, edges_of
from textbits.jobs.filter.scorers import LEAST_CONFIDENCE, Scorer
from textbits.jobs.overlap import Passages
from textbits.jobs.quality.rules import QualityRules
from textbits.jobs.quality.thresholds import MEASURES, SETS
from textbits.models.classifier.classifier import Classifier
from textbits.models.classifier.labels import Label, class_of
from textbits.models.detector import Detector, predictor
from textbits.models.lm import LanguageModel
from textbits.models.lm.selection import knows_line_breaks

Function = Callable[[list[str]], Any]
Rule = str | Function | Mapping[str, Function]
AnyClassifier = Classifier | StrPath

DEFAULT_MIN_ENTROPY = 2.0
GROUPS = ("language",)


class Arguments(TypedDict, total=False):
    """The arguments of `filter` that set rules. `min_x` and `max_x` limit the score `x`."""

    language: str | Iterable[str] | None
    min_confidence: float | None
    min_share: float | None
    detector: Detector | StrPath | None
    rules: Rule | Iterable[Rule] | None
    thresholds: Mapping[str, Any] | StrPath | None
    dedup: bool | None
    dedup_threshold: float | None
    dedup_exact: bool | None
    dedup_field: str | None
    exclude: Texts | None
    exclude_words: int | None
    max_overlap: int | None
    model: LanguageModel | StrPath | None
    max_perplexity: float | None
    percentile: float | None
    max_unknown: float | None
    target: LanguageModel | StrPath | None
    general: LanguageModel | StrPath | None
    min_ratio: float | None
    whole: bool | None
    classifier: AnyClassifier | Iterable[AnyClassifier] | Mapping[str, AnyClassifier] | None
    label: Label | Iterable[Label] | None
    min_probability: float | Mapping[str, float] | None
    keep_top: float | None
    by: str | None
    within: str | None
    min_length: int | None
    max_length: int | None
    min_entropy: float | None


# Each argument needs one of these others.
_NEEDS = {
    **dict.fromkeys(
        ("min_confidence", "min_share", "detector"), ("language", "split_by", "within")
    ),
    **dict.fromkeys(("max_perplexity", "percentile", "max_unknown"), ("model",)),
    **dict.fromkeys(("label", "min_probability"), ("classifier",)),
    **dict.fromkeys(("general", "min_ratio"), ("target",)),
    **dict.fromkeys(("dedup_threshold", "dedup_exact"), ("dedup",)),
    **dict.fromkeys(("exclude_words", "max_overlap"), ("exclude",)),
    "thresholds": ("rules",),
    "classifier": ("label",),
    "target": ("general",),
    "whole": ("model", "target"),
    "by": ("keep_top",),
    "within": ("keep_top", "percentile"),
}
_SWITCHES = ("dedup", "dedup_exact", "whole")
_LOWEST_FIRST = {"perplexity", "unknown", "overlap"} | {
    key[4:]
    for own in SETS.values()
    for key in own
    if key[:4] == "max_" and f"min_{key[4:]}" not in own
}
_TAKEN = {"id", "kept", "reason", "text", "language", "script", "label", "overlap", "similarity"}
_TAKEN |= {DUPLICATE, "duplicate_of", "original_id", "original_file", "edited", "emptied"}
_TAKEN |= {"removed_lines", "masked", *MEASURES}


def rules_of(arguments: Arguments, split_by: str | None, mmap: bool, threads: int) -> Rules:
    """Check the arguments of `filter`, and open the models."""
    return _Given({**arguments, "split_by": split_by}, mmap, threads).rules()


class _Given(dict[str, Any]):
    """The arguments that are set, and the `limits` and `models` that they have led to so far."""

    def __init__(self, arguments: Mapping[str, Any], mmap: bool, threads: int) -> None:
        for name in _SWITCHES:
            if not isinstance(arguments.get(name), bool | None):
                raise UsageError(f"`{name}` must be True or False, not {arguments[name]!r}.")
        super().__init__(
            (name, value)
            for name, value in arguments.items()
            if value is not None and (value is not False or name not in _SWITCHES)
        )
        self.mmap, self.threads = mmap, threads
        self.limits: dict[str, float] = {}
        self.models: list[ModelFile[Any]] = []

    def rules(self) -> Rules:
        sets, functions = self._sets_and_functions()
        self._check_names(functions)
        self._check_limits(name for name in self if name[:4] in ("min_", "max_"))
        percent = self._percent()
        quality = QualityRules.of(sets, self.get("thresholds")) if sets else None
        if "thresholds" in self and not quality:
            raise UsageError("`thresholds` is for the published rules. Name a set in `rules`.")
        language = self._language(quality is not None and quality.needs_languages)
        chosen: list[Scorer | None] = [
            scorers.Length(),
            language,
            scorers.Entropy() if not quality or self._uses_entropy() else None,
            scorers.Quality(quality, language) if quality else None,
            *self._classifiers(),
            self._likelihood(),
            *(scorers.Function(name, function) for name, function in functions.items()),
            self._overlap(),
            *self._sketches(),
        ]
        if self.mmap and not self.models:
            raise UsageError("`mmap=True` has no effect without a model's file. Leave it out.")
        used = tuple(filter(None, chosen))
        top = None if percent is None else self._top(percent, used, functions)
        if "target" in self and not (top and top.score == "ratio"):
            self.limits.setdefault("min_ratio", 0.0)
        if (
            "model" in self
            and not top
            and self.keys().isdisjoint({"max_perplexity", "max_unknown"})
        ):
            note("Perplexity is only recorded. To drop by it, add `max_perplexity` or `keep_top`.")
        return Rules(used, self.limits, top, self.models)

    def _uses_entropy(self) -> bool:
        """The published rules measure repetition themselves, so with them it is not a default."""
        is_ranked = str(self.get("by")).endswith("entropy")
        return is_ranked or not self.keys().isdisjoint({"min_entropy", "model", "target"})

    def _check_names(self, functions: Mapping[str, Function]) -> None:
        own = {end + name for name in functions for end in ("min_", "max_")}
        for name in self.keys() - Arguments.__annotations__.keys() - own - {"split_by"}:
            raise TypeError(f"filter() got an unexpected keyword argument {name!r}")
        for name, needed in _NEEDS.items():
            if name in self and self.keys().isdisjoint(needed):
                raise UsageError(f"`{name}` needs `{needed[0]}`. Give both, or neither.")
        for name in self.keys() & {"split_by", "within"}:
            check_choice(f"value of `{name}`", self[name], GROUPS)

    def _check_limits(self, names: Iterable[str]) -> None:
        for name in names:
            if name != "min_probability":
                self._limit(name, name, self[name])
        for name, least in self.limits.items():
            if name[:4] == "min_" and least > self.limits.get(most := f"max_{name[4:]}", math.inf):
                raise UsageError(f"`{name}` is above `{most}`, so nothing would be kept.")

    def _limit(self, name: str, argument: str, value: object) -> None:
        edges = edges_of(name[4:]) or (0 if name == "max_overlap" else -math.inf, math.inf)
        if isinstance(value, float) and value in edges:  # which may be infinite
            self.limits[name] = float(value)
        else:
            self.limits[name] = check_number(argument, value, edges[0], edges[-1])

    def _opened(self, name: str, kind: type[Model], given: object = None) -> ModelFile[Model]:
        self.models.append(
            ModelFile.of(name, self[name] if given is None else given, kind, self.mmap)
        )
        return self.models[-1]

    def _sets_and_functions(self) -> tuple[list[str], dict[str, Function]]:
        sets: list[str] = []
        named: list[tuple[str, Any]] = []
        for rule in _one_or_more("rule", self["rules"]) if "rules" in self else ():
            if isinstance(rule, str):
                sets += rule.split(",")
            elif isinstance(rule, Mapping):
                named += rule.items()
            else:
                name = getattr(rule, "__name__", "")
                named.append((name if name.isidentifier() else f"rule{len(named) + 1}", rule))
        functions: dict[str, Function] = {}
        for name, function in named:
            if not callable(function):
                raise UsageError(f"{function!r} is no rule. Give a set's name, or a function.")
            if not isinstance(name, str) or name in _TAKEN or edges_of(name) or name in functions:
                raise UsageError(
                    f"A rule cannot be called {name!r}. Give it as {{name: function}}."
                )
            functions[name] = function
        return sets, functions

    def _language(self, needed: bool) -> scorers.Language | None:
        if not needed and self.keys().isdisjoint(_NEEDS["detector"]):
            return None
        file = self._opened("detector", Detector) if "detector" in self else None
        if "language" not in self:
            return scorers.Language(file, None)
        codes, detector = self["language"], file.opened if file else Detector.builtin()
        named = _one_or_more("language", codes.split(",") if isinstance(codes, str) else codes)
        self.limits.setdefault("min_confidence", LEAST_CONFIDENCE)
        wanted = predictor(detector).model.language_codes == ("und" if "und" in named else "")
        if known := [code for code in named if code != "und"]:
            wanted |= predictor(detector).matching(known)
        return scorers.Language(file, wanted)

    def _classifiers(self) -> Iterator[scorers.Labels]:
        if "classifier" not in self:
            return
        given = _by_name(self["classifier"])
        files = {name: self._opened("classifier", Classifier, given[name]) for name in given}
        wanted = _wanted(_one_or_more("label", self["label"]), files)
        least = self.get("min_probability", {})
        least = least if isinstance(least, Mapping) else dict.fromkeys(files, least)
        for name in least:
            check_choice("classifier", name, files)
        for name, file in files.items():
            prefix = f"{name}_" if len(files) > 1 else ""
            score = f"{prefix}probability"
            if name in least:
                self._limit(f"min_{score}", "min_probability", least[name])
            is_ranked = "keep_top" in self and str(self.get("by", score)).lstrip("+-") == score
            yield scorers.Labels(file, sorted(wanted[name]), prefix, name in least or is_ranked)

    def _likelihood(self) -> scorers.Likelihood | None:
        names = [name for name in ("model", "target", "general") if name in self]
        if not (files := {name: self._opened(name, LanguageModel) for name in names}):
            return None
        self.limits.setdefault("min_entropy", DEFAULT_MIN_ENTROPY)
        whole = {f.digest for f in files.values() if "whole" in self or knows_line_breaks(f.opened)}
        pair = (files["target"], files["general"]) if "target" in files else None
        if pair:
            target, general = (file.opened.tokenizer for file in pair)
            if target != general:
                raise UsageError(
                    f"The target model reads {target} and the general one {general}, "
                    "so their bits cannot be compared. Train both with one tokenizer."
                )
            if not whole >= (both := {file.digest for file in pair}):
                whole -= both
        return scorers.Likelihood(files.get("model"), pair, tuple(sorted(whole)))

    def _overlap(self) -> scorers.Overlap | None:
        if "exclude" not in self:
            return None
        others = self["exclude"]
        others = read(others, per="line") if isinstance(others, str | os.PathLike) else others
        self.limits.setdefault("max_overlap", 0.0)
        passages = Passages.of(others, self.get("exclude_words", 13), self.threads)
        if not len(passages.shingles.members):
            raise TextbitsError(
                f"`exclude` has no text of {passages.words} words, so it would drop nothing. "
                "Check those texts, or lower `exclude_words`."
            )
        return scorers.Overlap(passages)

    def _sketches(self) -> Iterator[scorers.Sketches]:
        if "dedup_field" in self:
            yield scorers.Sketches(Sketcher(exact=True), self["dedup_field"])
        if "dedup_threshold" in self:
            if "dedup_exact" in self:
                raise UsageError("`dedup_threshold` has no effect on exact copies. Leave it out.")
            yield scorers.Sketches(
                Sketcher(check_number("dedup_threshold", self["dedup_threshold"], 0.01, 1))
            )
        elif "dedup" in self:
            yield scorers.Sketches(Sketcher(exact="dedup_exact" in self))

    def _percent(self) -> float | None:
        if "keep_top" in self and "percentile" in self:
            raise UsageError("`percentile` is `keep_top` by perplexity. Give only one of them.")
        for name in self.keys() & {"keep_top", "percentile"}:
            if not (percent := check_number(name, self[name], 0, 100)):
                raise UsageError(
                    f"A `{name}` of 0 would keep nothing. Give the percentage to keep."
                )
            if name == "percentile":
                self.limits[name], self["by"] = percent, "perplexity"
            return percent
        return None

    def _top(self, percent: float, used: Iterable[Scorer], functions: Iterable[str]) -> Top:
        numbers = [name for scorer in used for name in scorer.numbers]
        usual = [n for n in numbers if n.endswith(("perplexity", "ratio", "probability"))]
        usual += [name for name in functions if name not in usual]
        if "by" not in self and len(usual) != 1:
            raise UsageError(f"`keep_top` needs `by`, one of: {', '.join(usual or numbers)}.")
        by = str(self.get("by") or usual[0])
        score = check_choice("score", by.lstrip("+-"), numbers)
        highest = by[0] == "+" if by != score else score not in _LOWEST_FIRST
        return Top(percent, score, highest, "within" in self)


def _by_name(classifiers: Any) -> Mapping[str, Any]:
    """Each is named for its file, or else for its place in the list."""
    if isinstance(classifiers, Mapping) and classifiers:
        return classifiers
    listed = _one_or_more("classifier", classifiers or [])
    stems = [Path(each).stem if isinstance(each, str | os.PathLike) else "" for each in listed]
    return {
        stem if stem and stems.count(stem) == 1 else f"classifier{number}": each
        for number, (stem, each) in enumerate(zip(stems, listed, strict=True), 1)
    }


def _wanted(labels: list[Any], files: Mapping[str, ModelFile[Classifier]]) -> dict[str, set[int]]:
    """The classes wanted of each classifier. A label that several have is `name=label`."""
    known = {name: file.opened.labels.tolist() for name, file in files.items()}
    wanted: dict[str, set[int]] = {name: set() for name in files}
    for label in labels:
        name, _, own = str(label).partition("=")
        owners = [name for name in known if str(label) in map(str, known[name])]
        if not owners and own and name in known:
            wanted[name].add(class_of(own, known[name]))
        elif len(owners) > 1:
            raise UsageError(f"Several classifiers have that label. Write {owners[0]}={label}.")
        else:
            name = next(iter(owners or known))
            wanted[name].add(class_of(label, known[name]))
    for name in wanted:
        if not wanted[name]:
            raise UsageError(f"No `label` is given for the classifier {name}. Give one for each.")
    return wanted


def _one_or_more(name: str, values: Any) -> list[Any]:
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    if not (found := list(values) if several else [values]):
        raise UsageError(f"No {name} is named, so nothing would be kept. Give at least one.")
    return found
