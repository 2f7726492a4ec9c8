"""Write `tuning.json`: which varieties have a `credit`, and of which the short cuts are `wary`.

python tools/languages/tune.py DATA/languages

It reads the first half of each language's development sentences, and some training lines of every
language, so that those with no development text lose nothing. It reports on the second half.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from sources import Lines, Sources, halves

from textbits.core import container
from textbits.core.strings import Strings
from textbits.models.detector import Detector
from textbits.models.detector.model import BIT, DATA, TUNING, Model, tuned
from textbits.models.detector.predict import Predictor
from textbits.models.detector.text_score import MOST_CREDITED_WORDS

SETS = "flores", "lingua-sentences", "romanised"
RIVALS = 8
CREDITS = 0.25, 0.5, 0.75, 1.0, 1.25, 1.5  # bits per word
# In lines per hundred of one language's: what a credit, or wariness, must gain. A line that is lost
# weighs so many that are won, since it is mostly a commoner language that loses.
LEAST_GAIN, LEAST_WARY_GAIN, LOSS_WEIGHT = 1, 2.5, 2
TRAINING_WEIGHT = 0.15  # in wariness: thorough scoring knows these lines by heart


def weights(lines: Lines) -> np.ndarray:
    """Each line's part of its tag, in percent."""
    _, tags, sizes = np.unique(lines.tags, return_inverse=True, return_counts=True)
    return 100 / np.maximum(sizes, 50)[tags]


def credits(model: Model, sets: list[Lines], training: Lines) -> dict[int, float]:
    """The credits of some columns. Each is chosen in turn, from the one that loses most lines."""
    chosen, rows = Predictor(model), []
    for lines in (*sets, training):
        for text, language, weight in zip(
            lines.texts, lines.languages, weights(lines), strict=True
        ):
            column = chosen.predict_one(text.encode())[0]
            script = model.script_columns[model.script_of(column)]
            scores, _, fit = chosen.scores(text.encode())
            best = np.argsort(scores[: script.stop - script.start], kind="stable")[:RIVALS]
            own = model.language_codes[script.start + best] == language
            words = min(fit.words, MOST_CREDITED_WORDS)
            rows.append((scores[best] / BIT, script.start + best, own, words, weight))
    scores, columns, own, words, weight = map(np.array, zip(*rows, strict=True))
    can_gain = np.arange(len(rows)) < len(rows) - len(training.texts)
    by_column = np.zeros(len(model.varieties))

    def right(among: np.ndarray) -> np.ndarray:
        credited = scores[among] - by_column[columns[among]] * words[among, None]
        return own[among, credited.argmin(axis=1)]

    lost = own & (~own[:, 0] & can_gain)[:, None]
    for column, _ in Counter(columns[lost].tolist()).most_common():
        among = np.flatnonzero((columns == column).any(axis=1))
        before, gains = right(among), {0.0: 0.0}
        for by_column[column] in CREDITS:
            after = right(among)
            change = (after & ~before & can_gain[among]) - LOSS_WEIGHT * (before & ~after)
            gains[float(by_column[column])] = weight[among] @ change - LEAST_GAIN
        by_column[column] = max(gains, key=gains.__getitem__)
    return {column: float(by_column[column]) for column in np.flatnonzero(by_column).tolist()}


def wary(model: Model, sets: list[Lines], training: Lines) -> list[int]:
    """The columns to which the short cuts give lines that thorough scoring gets right."""
    chosen, taken = Predictor(model), np.zeros(len(model.labels))
    for lines in (*sets, training):
        quick, thorough = (
            chosen.predict(Strings.of(lines.texts), t).columns for t in (False, True)
        )
        was_right, is_right = model.language_codes[[thorough, quick]] == lines.languages
        weight = weights(lines) * (TRAINING_WEIGHT if lines is training else 1)
        np.add.at(taken, quick, weight * (1 * was_right - is_right))
    return np.flatnonzero(taken[:-1] >= LEAST_WARY_GAIN).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with train/ and dev/")
    data = parser.parse_args().data
    sources, sets = Sources(data / "train"), [halves(data / "dev", name) for name in SETS]
    training = Lines.of({tag: sources.held_out(tag)[1] for tag in sources.tags})
    first = [Lines.of(half) for half, _ in sets]
    plain = container.open_packaged(DATA / "languages.tb", "Detector").restore(Model)
    tuning: defaultdict[str, dict[str, float]] = defaultdict(dict)

    def model() -> Model:
        return Model(tuned(plain.groups, tuning), plain.keys, plain.rows)

    for column, credit in credits(plain, first, training).items():
        tuning["-".join(plain.labels[column])]["credit"] = credit
    for column in wary(model(), first, training):
        tuning["-".join(plain.labels[column])]["wary"] = True
    entries = (f'  "{name}": {json.dumps(tuning[name])}' for name in sorted(tuning))
    TUNING.write_text("{\n" + ",\n".join(entries) + "\n}\n", "utf-8")
    for name, (_, half) in zip(SETS, sets, strict=True):
        lines = Lines.of(half)
        found = [Detector(each).detect_many(lines.texts).language for each in (plain, model())]
        before, after = np.average(np.equal(found, lines.languages), 1, weights(lines))
        print(f"{name}, second half: {before:.2%} untuned, {after:.2%} tuned")


if __name__ == "__main__":
    main()
