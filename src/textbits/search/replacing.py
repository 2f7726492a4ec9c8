"""An upsert replaces whole documents, so a partial record would lose what it leaves out."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from operator import attrgetter

import numpy as np

from textbits.core.arrays import Bools
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.field_values import is_blank
from textbits.core.progress import reported
from textbits.corpus.files import Corpus
from textbits.corpus.request import plain
from textbits.corpus.texts import Texts
from textbits.search.documents import Documents
from textbits.search.fields import Schema
from textbits.search.ids import Id, other_spelling
from textbits.search.segments import Segments


def refuse_other_text(documents: Documents, usual: Set[str]) -> None:
    """Raise if a field was taken for the text that is neither `text` nor one of the `usual`."""
    known = {"text", *map(plain, usual)}
    if others := sorted(name for name in documents.text_fields if plain(name) not in known):
        source = " or ".join(map(repr, sorted(usual))) or "no field of that name"
        raise UsageError(
            f"The index's texts came from {source}, and {others[0]!r} would replace them. "
            "Give whole records, or if that is the text, name it with `text_field`."
        )


def refuse_other_ids(documents: Documents, usual: Set[str]) -> None:
    """Raise if the ids were taken from another field than the `usual` ones."""
    known = set(map(plain, usual))
    if usual and (others := sorted(n for n in documents.id_fields if plain(n) not in known)):
        raise UsageError(
            f"The index's ids came from {' or '.join(map(repr, sorted(usual)))}, and these come "
            f"from {others[0]!r}. Name the right field with `id_field`."
        )


def incomplete(documents: Documents) -> Iterator[tuple[int, Bools]]:
    """The row and the `Schema.gaps` of each document that has any."""
    if documents.gaps:
        gaps = np.concatenate(documents.gaps)
        yield from ((row, gaps[row]) for row in np.flatnonzero(gaps.any(axis=1)).tolist())


def refuse_loss(id: Id, gaps: Bools, segments: Segments, schema: Schema) -> None:
    """Raise if the document with this id has something where its replacement has a gap."""
    if (document := segments.number(id)) is None:
        return
    details, own = segments.locate(document)
    tokens = segments.lengths(np.array([document], np.int32)).item(1, 0)
    filled = (np.diff([0, *details.field_starts[own], tokens]) > 0).tolist()
    filled += [not is_blank(details.columns[name][own]) for name in schema.kept]
    if (lost := gaps & filled).any():
        name = [*(schema.weights or ["text"]), *schema.kept][lost.argmax()]
        raise _loss(id, name)


def _loss(id: Id, name: str) -> TextbitsError:
    return TextbitsError(
        f"The document {id!r} would lose its {name}, which its new version lacks. Give the "
        "whole record. To empty a field on purpose, remove the document first."
    )


def outdated_parts(
    texts: Texts, fresh: Sequence[Id], held: Container[object], ids: Callable[[], Iterable[Id]]
) -> list[Id]:
    """Of documents that `per` cuts up, the old parts that no `fresh` one replaces."""
    sources = texts.sources if isinstance(texts, Corpus) else ()
    is_cut = any(source.is_cut_finely for source in sources)
    documents = {str(id).rpartition(":")[0] for id in fresh} if is_cut else set()
    parts = (f"{id}:1" for id in fresh if id not in held)
    for id in [*documents, *map(other_spelling, documents)] if is_cut else parts:
        if id in held:
            raise UsageError(
                f"The index has {id!r}, which would stay beside its new version. "
                "Give the same `per` as before."
            )
    if is_cut:  # a document with no text gives no part, so only its file can tell of it
        wholes = Corpus([replace(s, per="file") for s in sources if s.is_cut_finely])
        for id in reported(attrgetter("ids"), wholes)[0]:  # its notes were given already
            if f"{id}:1" in held and str(id) not in documents:
                raise _loss(id, "text")
    new, old = set(fresh), map(str, ids() if is_cut else ())
    numbered = (id for id in old if id.rpartition(":")[2].isdecimal())  # not a title with a colon
    return [id for id in numbered if id.rpartition(":")[0] in documents and id not in new]
