"""From a batch's scores to what becomes of each document."""

from typing import NamedTuple

import numpy as np

from textbits.core.strings import Strings
from textbits.core.table import Coded
from textbits.jobs.filter.edits import EMPTIED, Edits
from textbits.jobs.filter.rules import Rules
from textbits.jobs.filter.scorers import Columns, Scores
from textbits.jobs.filter.store import Duplicates


class Verdicts(NamedTuple):
    """Why each document is dropped, its row in `scores/` but for the id, and its text as edited."""

    reasons: Coded
    columns: Columns
    texts: Strings

    @classmethod
    def of(
        cls,
        texts: Strings,
        scores: Scores,
        duplicates: Duplicates | None,
        rules: Rules,
        edits: Edits | None,
        numbered: bool = True,
    ) -> "Verdicts":
        """Rules judge a text as it came. One of which the edits leave nothing is dropped too."""
        reasons = rules.reasons(scores, duplicates.mask(len(texts)) if duplicates else None)
        columns = rules.shown(scores)
        columns |= duplicates.shown(len(texts), numbered) if duplicates else {}
        if edits:
            texts, record = edits.apply(texts, reasons.codes == 0)
            codes = np.where(record.pop(EMPTIED), len(reasons.values), reasons.codes)
            reasons = Coded(codes, np.append(reasons.values, EMPTIED))
            columns |= record
        return cls(reasons, {"kept": reasons.codes == 0, "reason": reasons} | columns, texts)
