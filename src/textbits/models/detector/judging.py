"""Running the kernel over texts: working memory, long texts, normalisation and runners-up."""

import threading
import unicodedata
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, I64, largest
from textbits.core.strings import Strings
from textbits.models.detector.confidence import temperature
from textbits.models.detector.folding import rules
from textbits.models.detector.layout import BIT, EXCLUDED, LANGUAGE, PRIOR, WIDEST_SHELF, Model
from textbits.models.detector.pricing import LONGEST_NOTE, PADDING
from textbits.models.detector.references import AMPERSAND, each_with_letters, with_letters
from textbits.models.detector.sampling import LONGEST_SAMPLE, shortened
from textbits.models.detector.verdicts import (
    NEEDS_NORMALISING,
    NORMALISED,
    THOROUGH,
    UNDETERMINED,
    WORK_ROWS,
    judge,
)


class Verdicts(NamedTuple):
    """For each text, the winning lane or UNDETERMINED, and the confidence."""

    lanes: I64
    confidence: F64


class _Scratch(threading.local):
    """A thread's working memory, kept between calls so that a short text costs no allocation."""

    def __init__(self, model: Model) -> None:
        buffers = np.zeros((3, 2 * LONGEST_SAMPLE + PADDING), np.uint8)
        work = np.zeros((WORK_ROWS, LONGEST_SAMPLE + LONGEST_NOTE * len(model.shelves)), np.int64)
        self.totals = np.zeros((2, len(model.varieties) + WIDEST_SHELF), np.int32)
        scanner = rules().table, rules().pairs, rules().elisions
        tables = model.directory, model.keys, model.rows, model.telling_scripts
        self.arrays = buffers, work, self.totals, *scanner, *tables
        data, bounds, verdict = (
            np.zeros(LONGEST_SAMPLE, np.uint8),
            np.zeros(2, np.int64),
            np.zeros(2),
        )
        self.single = data.data, bounds.data, verdict.data, (data, bounds, verdict, *self.arrays)


class Judge:
    """Runs a model over texts. `lanes` is always the model's, perhaps with other priors."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._scratch = _Scratch(model)

    @cached_property
    def _kernel(self) -> Callable[..., int]:
        return judge.compile()

    def many(self, texts: Strings, lanes: I32, options: int = 0) -> Verdicts:
        """The verdict on each text."""
        return self._run(texts, lanes, options)[0]

    def one(self, text: bytes, lanes: I32) -> tuple[int, float]:
        """The verdict on one text, with as little Python as can be."""
        if AMPERSAND in text:
            text = with_letters(text)
        size = len(text)
        if size <= LONGEST_SAMPLE:
            data, bounds, verdict, arrays = self._scratch.single
            data[:size], bounds[1] = text, size
            self._kernel(*arrays, lanes, 0)
            if verdict[0] != NEEDS_NORMALISING:
                return int(verdict[0]), verdict[1]
        verdicts = self.many(Strings.one(text), lanes)
        return int(verdicts.lanes[0]), float(verdicts.confidence[0])

    def ranking(self, text: bytes, lanes: I32) -> Verdicts:
        """The verdict on one text, then the best lane of each other candidate in its script."""
        winner, confidence = self.one(text, lanes)
        if winner == UNDETERMINED:
            return Verdicts(np.array([winner]), np.zeros(1))
        words = self._run(Strings.one(text), lanes, THOROUGH)[1]
        script = self.model.script_lanes[self.model.script_of(winner)]
        live = np.flatnonzero(lanes[PRIOR, script] < EXCLUDED)
        sums, languages = self._scratch.totals[0, live], lanes[LANGUAGE, script.start + live]
        best = {lanes[LANGUAGE, winner]: winner}
        for place in largest(-sums, None).tolist():
            best.setdefault(languages[place], script.start + live[place])
        odds = np.exp2((sums.min() - sums) / BIT / temperature(words))
        own, *others = np.bincount(languages, odds)[list(best)]
        # The others stand to the winner as their odds do, within what its confidence leaves.
        scale = min(confidence / max(own, *others, 1), (1 - confidence) / max(sum(others), 1e-300))
        shares = np.array([confidence, *(scale * other for other in others)])
        order = largest(shares, None)
        return Verdicts(np.array(list(best.values()))[order], shares[order])

    def _run(self, texts: Strings, lanes: I32, options: int) -> tuple[Verdicts, int]:
        texts, out = shortened(each_with_letters(texts)), np.empty(2 * len(texts))
        words = self._kernel(texts.data, texts.offsets, out, *self._scratch.arrays, lanes, options)
        verdicts = Verdicts(out[::2].astype(np.int64), out[1::2])
        again = np.flatnonzero(verdicts.lanes == NEEDS_NORMALISING)
        if len(again):  # they are few and short, and their words' places are not needed
            plain = Strings.of([unicodedata.normalize("NFKC", texts[i]) for i in again.tolist()])
            redone, words = self._run(plain, lanes, options | NORMALISED)
            verdicts.lanes[again], verdicts.confidence[again] = redone
        return verdicts, words
