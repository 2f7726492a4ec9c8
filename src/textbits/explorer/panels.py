"""What each panel of the page shows, as calls of the public library.

The body of each function is also the Python that the page displays: see `scripts.py`. So write
for that reader, use only `tb` and the arguments, and end with the one `return`.
A `k` of None asks for every row, as a download does.
"""

from collections.abc import Callable
from typing import Any

import textbits as tb

Panel = Callable[..., tb.Table | dict[str, Any]]
Value = str | int | float  # of a field

PANELS: dict[str, Panel] = {}


def panel(function: Panel) -> Panel:
    """Let the page ask for a function by its name."""
    PANELS[function.__name__] = function
    return function


@panel
def fields(corpus: tb.MemoryCorpus) -> dict[str, Any]:
    groups = {name: corpus.groups(name) for name in corpus.fields if name != "@number"}
    return {
        name: {
            "size": len(rows),
            "documents": rows.documents.sum(),
            "values": rows[:200],
            "last": rows.group[-20:],
        }
        for name, rows in groups.items()
    }


@panel
def spellings(corpus: tb.MemoryCorpus) -> dict[str, Any]:
    return {"words": corpus.spellings()}


@panel
def summary(corpus: tb.MemoryCorpus) -> dict[str, Any]:
    return corpus.summary()


@panel
def about(corpus: tb.MemoryCorpus) -> tb.Table:
    return corpus.about(k=40)


@panel
def groups(corpus: tb.MemoryCorpus, by: str, k: int | None) -> dict[str, Any]:
    return {"table": corpus.groups(by)[:k]}


@panel
def documents(
    corpus: tb.MemoryCorpus, fields: list[str], sort: str, descending: bool, k: int | None
) -> dict[str, Any]:
    table = corpus.describe(fields).sort(sort, descending=descending)
    return {"total": len(table), "table": table[:k]}


@panel
def words(
    corpus: tb.MemoryCorpus, order: int, k: int | None, containing: str | None, stop_words: bool
) -> tb.Table:
    return corpus.frequencies(order, k, containing=containing, stop_words=stop_words)


@panel
def contexts(
    corpus: tb.MemoryCorpus, term: str, sort: str | None, fields: list[str], k: int | None
) -> dict[str, Any]:
    found = tb.concordance(
        corpus, term, corpus.tokenizer, width=80, sort=sort, limit=k, fields=fields
    )
    return {"total": found.total, "documents": len(found.per_document), "table": found}


@panel
def passage(corpus: tb.MemoryCorpus, document: int, at: int, term: str | None) -> dict[str, Any]:
    return corpus.passage(document, at, term)._asdict()


@panel
def document(corpus: tb.MemoryCorpus, document: int) -> tb.Table:
    return corpus.take([document]).describe(corpus.fields)


@panel
def document_words(corpus: tb.MemoryCorpus, number: int) -> tb.Table:
    one = corpus.take([number])
    table = tb.keyness({"document": one, "rest": corpus.without(one)}, corpus.tokenizer, k=20)
    return table.take([group == "document" for group in table.group])


@panel
def trends(
    corpus: tb.MemoryCorpus, terms: list[str], by: str | None, parts: int | None
) -> tb.Table:
    return tb.trends(corpus, terms, corpus.tokenizer, by=by, parts=parts)


@panel
def collocates(
    corpus: tb.MemoryCorpus, term: str, measure: str, window: int, k: int | None
) -> tb.Table:
    return tb.collocations(corpus, term, corpus.tokenizer, measure=measure, window=window, k=k)


@panel
def comparison(
    corpus: tb.MemoryCorpus, by: str, a: Value, b: Value | None, unit: str | None, k: int | None
) -> dict[str, Any]:
    groups = corpus.by(by)
    first = groups[a]
    second = corpus.without(first) if b is None else groups[b]
    found = tb.compare(first, second, corpus.tokenizer, unit=unit)
    return {
        "sides": [found.a.to_dict(), found.b.to_dict()],
        "js": found.js,
        "significant": found.baseline.significant,
        "baseline": found.baseline.to_dict(),
        "shuffles": found.baseline.divergences,
        "leading": [found.top(60, side="a"), found.top(60, side="b")],
        "commonest": found.top(250, by="frequency"),
        "table": found.top(k),
    }


@panel
def keyness(corpus: tb.MemoryCorpus, by: str, min_documents: int, k: int | None) -> tb.Table:
    return tb.keyness(corpus.by(by), corpus.tokenizer, k=k, min_documents=min_documents)


@panel
def document_distances(
    corpus: tb.MemoryCorpus, measure: str, color: str, fields: list[str]
) -> dict[str, Any]:
    corpus = corpus.take(corpus.describe().words > 0)
    apart = tb.distances(corpus, measure, corpus.tokenizer)
    places, shares = apart.coordinates()
    return {
        "documents": corpus.describe(fields),
        "colors": apart.field(color),
        "tree": apart.tree(),
        "places": places,
        "shares": shares,
        "table": apart.nearest(),
    }


@panel
def group_distances(corpus: tb.MemoryCorpus, measure: str, by: str) -> dict[str, Any]:
    corpus = corpus.take(corpus.describe().words > 0)
    apart = tb.distances(corpus.by(by), measure, corpus.tokenizer)
    places, shares = apart.coordinates()
    return {"tree": apart.tree(), "places": places, "shares": shares, "table": apart.nearest()}


@panel
def letters(corpus: tb.MemoryCorpus, k: int | None) -> dict[str, Any]:
    counts = tb.count(corpus.excerpts(2_000_000), "letters")
    return {"total": counts.total, "entropy": counts.entropy(), "table": counts.table(k)}


@panel
def transitions(corpus: tb.MemoryCorpus) -> dict[str, Any]:
    counts = tb.count(corpus.excerpts(2_000_000), "letters", order=2)
    letters = counts.table(26).symbol
    matrix = counts.transition_matrix(fill_ends=False, alphabet=letters).toarray()
    table = tb.Table({"given": letters, **dict(zip(letters, matrix.T, strict=True))})
    return {"entropy": counts.conditional_entropy(), "table": table}


@panel
def generation(
    corpus: tb.MemoryCorpus, unit: str | None, order: int, length: int, seed: int
) -> dict[str, Any]:
    model = tb.LanguageModel.train(corpus.excerpts(300_000), unit, order)
    return {"text": model.generate(length, seed=seed)}


@panel
def surprisal(corpus: tb.MemoryCorpus, text: str, unit: str | None, order: int) -> dict[str, Any]:
    model = tb.LanguageModel.train(corpus.excerpts(300_000), unit, order)
    return {"bits": model.cross_entropy([text]), "table": model.surprisal(text)}


@panel
def languages(corpus: tb.MemoryCorpus, text: str) -> tb.Table:
    return tb.Detector.builtin().spans(text)
