"""The short way to write a format: yield `Document`s, to `extracted` or to `document_batches`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from textbits.core.errors import UsageError
from textbits.core.strings import Strings
from textbits.corpus.batch import BATCH_BYTES, BATCH_DOCUMENTS, Batch, Origin, Write
from textbits.corpus.blocks import MAX_RECORD, Block, whole
from textbits.corpus.formats import text
from textbits.corpus.formats.text import copier
from textbits.corpus.request import OTHER_FIELDS, Parse, Request, apart, find, match, without_field
from textbits.corpus.source import Source


@dataclass(slots=True)
class Document:
    """Without an `id`, it goes by `path:row`, or by the path if it is the whole file.

    A `text` in bytes is valid UTF-8. Every document of a file has the same `fields`. The `record`
    is for a format with a writer.
    """

    text: str | bytes
    row: int | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    record: bytes | memoryview = b""
    id: str | None = None


def asked_fields(source: Source, request: Request) -> list[str]:
    """Every field that was named, for a format that works out its fields on demand."""
    named = source.text_field, source.id_field, *request.fields
    return [name for name in named if name and name != OTHER_FIELDS]


class Unreadable(Exception):
    """Why a whole file gives no documents. It is `sound` if it merely holds none that we read."""

    def __init__(self, fault: str, sound: bool = False) -> None:
        super().__init__(fault)
        self.sound = sound


Extract = Callable[[Source, bytes, Request], Iterable[Document]]


def extracted(source: Source, extract: Extract, holds_gil: bool = True) -> Iterator[Parse]:
    """Read a file whole, and let a worker `extract` its documents from the bytes.

    A document with no `row` is the whole file, and is cut into lines or paragraphs on request.
    """
    content = whole(source, MAX_RECORD, "Split the file.", decode=False).data.tobytes()
    yield (apart if holds_gil else partial)(_extract, source, extract, content)


def writer(source: Source, stream: Any) -> AbstractContextManager[Write]:
    """A file that was `extracted` is copied whole, or not at all."""
    require_whole(source)
    return copier(stream.write)


def require_whole(source: Source) -> None:
    """Refuse to write back the parts of a text that was drawn from a file."""
    if source.per not in (None, "file"):
        raise _uncopied(source)


def _uncopied(source: Source) -> UsageError:
    return UsageError(
        f"Parts of {source} cannot be written back as {source.format}. "
        "Leave out `per`, or convert it with textbits extract first."
    )


def _extract(source: Source, extract: Extract, content: bytes, request: Request) -> Iterator[Batch]:
    try:
        documents = list(extract(source, content, request))
    except UnicodeDecodeError as error:
        request.undecodable(source, error.object.count(b"\n", 0, error.start) + 1)
    except (Unreadable, RecursionError) as error:
        request.unreadable(source, str(error), isinstance(error, Unreadable) and error.sound)
    else:
        if len(documents) == 1 and documents[0].row is None:
            yield from as_text_file(source, request, replace(documents[0], record=content))
        elif request.records:
            raise _uncopied(source)
        else:
            yield from document_batches(source, request, documents)


def as_text_file(source: Source, request: Request, file: Document) -> Iterator[Batch]:
    """A text that was drawn from a file, whole or cut as `per` asks. Each part has its fields."""
    if not file.fields:
        source = replace(source, text_field=None, id_field=None)
    batch = _batch(source, request, [file])
    if source.per not in ("line", "paragraph"):
        yield batch
        return
    for part in text.documents(source, Block(batch.texts.data, 1), request):
        part.fields = {name: values * len(part) for name, values in batch.fields.items()}
        if source.id_field is not None:
            part.origins[0].given_ids = batch.ids * len(part)
        yield part


def document_batches(
    source: Source, request: Request, documents: Iterable[Document]
) -> Iterator[Batch]:
    """One file's documents, with the text, id and other fields that were asked for."""
    held: list[Document] = []
    size = 0
    for document in documents:
        held.append(document)
        size += len(document.text) + len(document.record) // 4 + BATCH_BYTES // BATCH_DOCUMENTS
        if size >= BATCH_BYTES or document.row is None:
            yield _batch(source, request, held)
            held, size = [], 0
    if held:
        yield _batch(source, request, held)


def _batch(source: Source, request: Request, documents: list[Document]) -> Batch:
    def column(name: str, option: str = "") -> list[Any]:
        if name == OTHER_FIELDS:
            others = [document.fields for document in documents]
            if source.text_field is None:
                return others
            return [without_field(own, source.text_field) for own in others]
        if match(name, ["text"]):
            return _encoded([document.text for document in documents]).tolist()
        key = find(source, name, ["text", *documents[0].fields], option)
        return [document.fields[key] for document in documents]

    if source.text_field is None or match(source.text_field, ["text"]):
        texts = [document.text for document in documents]
    else:
        texts = ["" if v is None else str(v) for v in column(source.text_field, "text_field")]
    ids: list[Any] | None = [document.id for document in documents]
    if source.id_field is not None:
        ids = column(source.id_field, "id_field")
    elif not any(document.id for document in documents):
        ids = None
    numbered = ids is not None or documents[0].row is not None
    return Batch(
        _encoded(texts),
        [Origin(source.path, [d.row or 1 for d in documents] if numbered else None, ids)],
        {name: column(name) for name in request.fields},
        Strings.of_bytes(bytes(d.record) for d in documents) if request.records else None,
    )


def _encoded(texts: list[str | bytes]) -> Strings:
    return Strings.of_bytes(
        [each.encode("utf-8", "surrogatepass") if isinstance(each, str) else each for each in texts]
    )
