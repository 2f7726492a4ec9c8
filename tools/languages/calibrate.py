"""Fit the constants of `confidence.py`, and measure the confidence in languages that are left out.

python tools/languages/calibrate.py DATA/languages --trial trial.tb

The trial model, which is built unless the file exists, lacks every seventh language of FLORES, to
show what a language that the model lacks looks like. The fit reads the first half of each
language's development lines. The figures are of the second half, under the present constants.
"""

import argparse
import codecs
import random
import string
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import recipe
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sources import Lines, Sources, halves

import textbits as tb
from textbits.models.detector import Detector, predictor
from textbits.models.detector.confidence import HIGHEST_CONFIDENCE, misfit_signs, sample_probability
from textbits.models.detector.model import BIT, EXCLUDED, LANGUAGE

SETS = "lingua-sentences", "lingua-word-pairs", "lingua-single-words", "flores", "romanised"
SAMPLE, RIVALS, EVERY = 12000, 16, 7
# Each set has a say of 1 in the fit, and these have less.
LONG_WEIGHT, LACKING_WEIGHT, NONSENSE_WEIGHT = 0.2, 0.35, 0.4
ERROR_WEIGHT, TOLERATED_ERROR = 300, 0.018  # on the square of each set's further calibration error
RIDGE = 2e-5

# The constants' first values and bounds. Texts in no language are too varied to sample, so the
# weights of their signs have floors, and excess always lowers the confidence.
FREE = None, None
TEMPERATURES = [(0.5, (0, 3)), (1, (0.3, 3)), (1, (0.5, 5))]
DOUBT = 0.5, (0, 2)
WEIGHTS = [(0, FREE), (-8, FREE), (-3, FREE), (0.5, (0.4, None)), (1, (0, None)), (-3, FREE)]
WEIGHTS += [(9, (8, None)), (0.7, FREE), (7, (5, None)), (5, (4, None)), (0, (0, None))]
WEIGHTS += [(0, (-3, 0)), (0, (-0.2, 0))]

ByTag = dict[str, list[str]]


class Observed(NamedTuple):
    """For each text, what its confidence depends on, and whether the answer is `right`.

    `gaps` has the bits by which each leader is behind, and `own` those of the winner's language.
    """

    signs: np.ndarray
    words: np.ndarray
    sampled: np.ndarray
    gaps: np.ndarray
    own: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, detector: Detector, by_tag: ByTag, among: list[str] | None = None) -> "Observed":
        """A sample of the texts, but those whose confidence depends on no constant."""
        chosen, lines, rows = predictor(detector, among), Lines.of(by_tag), []
        model, columns = chosen.model, chosen.tables.columns
        pairs = list(zip(map(str.encode, lines.texts), lines.languages, strict=True))
        for text, language in random.Random(0).sample(pairs, min(SAMPLE, len(pairs))):
            script = model.script_columns[model.script_of(chosen.predict_one(text)[0])]
            scores, _, fit = chosen.scores(text, thorough=False)
            if scores.min() == EXCLUDED:  # its script settled it
                continue
            if sampled := not fit.words:
                fit = chosen.scores(text).fit
            best = np.argsort(scores[: script.stop - script.start], kind="stable")[:RIVALS]
            gaps, best = (scores[best] - scores[best[0]]) / BIT, script.start + best
            names, right = columns[LANGUAGE, best], model.labels[best[0]][0] == language
            if names[0] >= 0:
                row = misfit_signs(fit), fit.words, sampled, gaps, names == names[0]
                rows.append((*row, right))
        return cls(*map(np.array, zip(*rows, strict=True)))

    def posterior(self, base: float, growth: float, of_samples: float) -> np.ndarray:
        """The odds of the winner's language, at these temperatures."""
        temperature = np.where(self.sampled, of_samples, base + growth * np.sqrt(self.words))
        odds = softmax(-np.log(2) * self.gaps / temperature[:, None], axis=1)
        return HIGHEST_CONFIDENCE * (odds * self.own).sum(axis=1)

    def loss(self, posterior: np.ndarray, constants: np.ndarray, error_weight: float) -> float:
        """The mean surprisal of the answers' being right or wrong, and a penalty on their error."""
        of_samples = sample_probability(self.words, constants[0])
        of_others = expit(-constants[1] - self.signs @ constants[2:])
        confidence = posterior * np.where(self.sampled, of_samples, of_others)
        surprisal = -np.log(np.where(self.right, confidence, 1 - confidence) + 1e-3).mean()
        # A text near the edge of two ranges counts partly in each, which keeps the error smooth.
        place, gaps = np.clip(10 * confidence - 0.5, 0, 9), confidence - self.right
        ranges, above = place.astype(int), place % 1
        totals = np.bincount(ranges, gaps * (1 - above), 11) + np.bincount(
            ranges + 1, gaps * above, 11
        )
        error = np.abs(totals).sum() / len(gaps)
        return surprisal + error_weight * max(error - TOLERATED_ERROR, 0) ** 2


def joined(lines: ByTag, n: int) -> ByTag:
    """Longer texts, of `n` lines each."""
    return {
        tag: [" ".join(own[i : i + n]) for i in range(0, len(own) - n + 1, n)]
        for tag, own in lines.items()
    }


def nonsense(flores: ByTag, seed: int) -> ByTag:
    """Texts of 1 to 100 words in no language, of kinds for which the model has no decoy."""
    rng, lengths = random.Random(seed), (1, 2, 4, 10, 30, 100) * 20

    def typed(keys: str, n: int) -> str:
        return " ".join("".join(rng.choices(keys, k=rng.randint(4, 10))) for _ in range(n))

    def words(tag: str, n: int) -> str:
        return " ".join(" ".join(rng.choices(flores[tag], k=9)).split()[4 : 4 + n])

    keyboards = string.ascii_lowercase, "qweasdzxc", "".join(map(chr, range(0x430, 0x450)))
    kinds = {f"keys {keys[:3]}": [typed(keys, n) for n in lengths] for keys in keyboards}
    kinds["rot13"] = [codecs.encode(words("en", n), "rot13") for n in lengths]
    for tag, right, wrong in MISREADINGS:
        texts = [words(tag, n).encode(right, "ignore").decode(wrong, "replace") for n in lengths]
        kinds[f"{tag} in {right} as {wrong}"] = texts
    return kinds


MISREADINGS = ("ru", "utf-8", "cp437"), ("ka", "utf-8", "cp1252"), ("el", "utf-8", "cp1250")
MISREADINGS += ("zh", "gbk", "big5"), ("en", "utf-8", "utf-16"), ("he", "cp1255", "cp1251")


def fit(trial: Detector, sets: dict[str, ByTag], lacking: ByTag) -> None:
    """Print the constants under which the answers are likeliest."""
    builtin, flores = Detector.builtin(), sets["flores"]
    outsiders = {tag: flores[tag][:100] for tag in ("de", "en", "es", "fr", "id", "pl", "tr")}
    parts = [(Observed.of(builtin, lines), 1, ERROR_WEIGHT) for lines in sets.values()]
    parts += [
        (Observed.of(builtin, joined(flores, 20)), LONG_WEIGHT, 0),
        (Observed.of(trial, lacking), LACKING_WEIGHT, 0),
        (Observed.of(trial, joined(lacking, 20)), LACKING_WEIGHT * LONG_WEIGHT, 0),
        (Observed.of(builtin, nonsense(flores, 0)), NONSENSE_WEIGHT, 0),
        (Observed.of(builtin, outsiders, ["hi-Latn", "ru-Latn"]), LACKING_WEIGHT, 0),
    ]

    @lru_cache(4)
    def posteriors(*temperatures: float) -> list[np.ndarray]:
        return [part.posterior(*temperatures) for part, _, _ in parts]

    def loss(constants: np.ndarray) -> float:
        rest, each = constants[3:], zip(parts, posteriors(*constants[:3]), strict=True)
        losses = (say * part.loss(odds, rest, strict) for (part, say, strict), odds in each)
        return sum(losses) + RIDGE * rest @ rest

    start, bounds = zip(*TEMPERATURES, DOUBT, *WEIGHTS, strict=True)
    found = minimize(loss, start, bounds=bounds, tol=1e-7).x.round(2).tolist()
    print("_BASE_TEMPERATURE, _TEMPERATURE_GROWTH, SAMPLE_TEMPERATURE =", str(found[:3])[1:-1])
    print(f"SAMPLE_DOUBT = {found[3]}")
    print(f"_INTERCEPT = {found[4]}\n_WEIGHTS = {tuple(found[5:])}")


def report(trial: Detector, flores: ByTag, lacking: ByTag) -> None:
    """Print how much of what should get a confidence under 0.5 does."""
    for n in (1, 5, 25):
        low = {
            tag: np.mean(trial.detect_many(texts).confidence < 0.5)
            for tag, texts in joined(lacking, n).items()
        }
        missed = ", ".join(f"{tag} {share:.0%}" for tag, share in low.items() if share < 0.8)
        print(f"left out, {n} sentences: {np.mean([*low.values()]):.1%}, with {missed}")
    for kind, texts in nonsense(flores, 1).items():
        print(f"{kind}: {np.mean(tb.detect_many(texts).confidence < 0.5):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with train/ and dev/")
    parser.add_argument("--trial", type=Path, required=True, help="the trial model's file")
    parser.add_argument("--cache", type=Path, help="a folder that keeps word counts between runs")
    arguments = parser.parse_args()
    sets = {name: halves(arguments.data / "dev", name) for name in SETS}
    first, second = sets["flores"]
    # No language that is left out lends its words to another.
    codes = sorted(set(Lines.of(first).languages) - {*recipe.LENDERS.values(), "en"})[::EVERY]
    if not arguments.trial.exists():
        sources = Sources(arguments.data / "train", arguments.cache)
        tags = {tag for tag in sources.tags if tag.partition("-")[0] in codes}
        Detector(recipe.build(sources, left_out=recipe.LEFT_OUT | tags)).save(arguments.trial)
    trial = tb.load(arguments.trial)
    tuning_halves = {name: both[0] for name, both in sets.items()}
    fit(trial, tuning_halves, {code: first[code] for code in codes})
    report(trial, second, {code: second[code] for code in codes})


if __name__ == "__main__":
    main()
