"""One corpus being explored: its loading, and the answers to the page's questions."""

import codecs
import inspect
import json
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np

from textbits.core import progress
from textbits.core.errors import TextbitsError, UsageError, check_choice
from textbits.core.formatting import csv_lines
from textbits.core.table import Table
from textbits.explorer.panels import PANELS, Panel
from textbits.explorer.scripts import call, script
from textbits.jobs.concordance import concordance
from textbits.jobs.memory import MemoryCorpus

_SUBSETS_KEPT = 3


class Session:
    """`opening` is the Python that makes the same `corpus` as the function given to `load`.

    `notes` are what the library has said of the files so far.
    """

    def __init__(self, name: str, opening: Sequence[str], notes: Sequence[str] = ()) -> None:
        self.status: dict[str, Any] = {"name": name, "step": "reading", "documents": 0, "bytes": 0}
        self.status["notes"] = list(notes)
        self._opening = opening
        self._subset: Callable[[tuple[str, ...]], tuple[MemoryCorpus, progress.Report]] | None = (
            None
        )

    def load(self, read: Callable[[], MemoryCorpus]) -> None:
        """Read the corpus and make it ready, while `status` tells how far that has come."""
        terminal = progress.listener.get()

        def advance(documents: int, size: int) -> None:
            self.status["documents"] += documents
            self.status["bytes"] += size
            if terminal:
                terminal(documents, size)

        def read_aloud(_: None) -> MemoryCorpus:
            progress.listener.set(advance)  # the notes are held back, but not the progress
            return read()

        corpus, report = progress.reported(read_aloud, None)
        self.status["notes"] += report.notes
        report.deliver()
        self.status["step"] = "counting"
        if not corpus.summary()["words"]:
            raise TextbitsError("The texts have no words. Give some that have.")
        phrases = threading.Thread(target=corpus.frequencies, args=(3, 1), daemon=True)
        phrases.start()
        self.status["step"] = "measuring"
        corpus.describe()
        self.status["step"] = "indexing"
        for term in "a*", *corpus.frequencies(k=1).term:  # Chinese words have tokens of their own
            with suppress(TextbitsError):
                concordance(corpus, term, corpus.tokenizer, limit=1)
        self.status["step"] = "phrases"
        phrases.join()
        self._subset = lru_cache(_SUBSETS_KEPT)(partial(progress.reported, corpus.where))
        self.status["step"] = "ready"

    def warm(self) -> None:
        """Do now what would slow the first use of a view: its imports."""
        few = MemoryCorpus(["a b", "a c", "b c c"])
        PANELS["document_distances"](few, "cosine-delta", "@number", [])
        PANELS["comparison"](few, "@number", 0, None, None, 1)
        PANELS["generation"](few, "chars", 2, 1, 0)
        PANELS["transitions"](few)
        PANELS["words"](few, 1, 1, "a*", False)

    def answer(self, name: str, question: Mapping[str, Any]) -> bytes:
        """JSON with a panel's `result`, the library's `notes`, and the `code` that gives it."""
        (result, code), report = progress.reported(partial(self._run, name), question)
        return as_json({"result": result, "notes": list(dict.fromkeys(report.notes)), "code": code})

    def csv(self, name: str, question: Mapping[str, Any]) -> bytes:
        """A panel's table, as `Table.to_csv` would write it."""
        (result, _), _ = progress.reported(partial(self._run, name), question)
        table = result if isinstance(result, Table) else result.get("table")
        if not isinstance(table, Table):
            raise UsageError(f"The panel {name!r} has no table.")
        return b"".join([codecs.BOM_UTF8, *(part.data for part in csv_lines(table.columns))])

    def _run(self, name: str, question: Mapping[str, Any]) -> tuple[Any, str]:
        """A question has `arguments`, and may narrow the corpus or put a `text` in its place."""
        panel = PANELS[check_choice("panel", name, PANELS)]
        arguments = _checked(panel, question.get("arguments", {}))
        where, text, document = map(question.get, ("where", "text", "document"))
        if not (_is_a(where, list[str] | None) and _is_a(text, str | None)):
            raise UsageError("`where` is a list of conditions, and `text` a string.")
        if self._subset is None:
            raise TextbitsError("The corpus is still being read. Try again in a moment.")
        opening = list(self._opening)
        if text is not None:
            corpus, opening = MemoryCorpus([text]), [call("corpus = tb.MemoryCorpus", [text])]
        elif document is not None:
            corpus = self._subset(())[0].take([document])
            opening.append(call("corpus = corpus.take", [document]))
        else:
            corpus, report = self._subset(tuple(where or ()))
            if name == "summary":  # the page shows its notes beside the filter, in every view
                report.deliver()
            opening += [call("corpus = corpus.where", *where)] if where else []
        return panel(corpus, **arguments), script(opening, panel, arguments)


def as_json(value: Any) -> bytes:
    """A table becomes a list of records, and NaN becomes null."""
    return json.dumps(_plain(value), default=str).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, Table):
        value = value.to_records()
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _checked(panel: Panel, arguments: Any) -> dict[str, Any]:
    _, *parameters = inspect.signature(panel).parameters.values()
    kinds = {parameter.name: parameter.annotation for parameter in parameters}
    if not isinstance(arguments, dict) or arguments.keys() != kinds.keys():
        raise UsageError(f"This panel takes: {', '.join(kinds) or 'no arguments'}.")
    for name, value in arguments.items():
        if not _is_a(value, kinds[name]):
            raise UsageError(f"`{name}` cannot be {value!r:.60}.")
    return arguments


def _is_a(value: object, kind: Any) -> bool:
    if isinstance(kind, UnionType):
        return any(_is_a(value, one) for one in get_args(kind))
    if get_origin(kind) is list:
        return isinstance(value, list) and all(_is_a(item, *get_args(kind)) for item in value)
    return isinstance(value, kind)
