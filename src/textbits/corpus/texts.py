"""Whatever is given as `texts`, as a stream of batches."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from textbits.core.arrays import offsets_of
from textbits.core.columns import is_missing, is_table
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.executor import imap, thread_count
from textbits.core.progress import advance, note
from textbits.core.python_strings import character_offsets
from textbits.core.redaction import has_secret
from textbits.core.strings import Strings
from textbits.corpus.batch import BATCH_BYTES, BATCH_DOCUMENTS, Batch, Origin, cuts

if TYPE_CHECKING:  # the readers are imported only when there is a file to read
    from textbits.corpus.files import Corpus

Result = TypeVar("Result")

# One string, paths, strings, a NumPy, Arrow, pandas or Polars column, or a Corpus.
Texts = str | os.PathLike[str] | Iterable[Any]

_FIRST_ROW = (Origin(None, range(1)),)
_LONGEST_PATH = 260


@dataclass(frozen=True)
class Batched:
    """Texts that are in batches already."""

    batches: Iterable[Batch]

    def __iter__(self) -> Iterator[Batch]:
        return iter(self.batches)


class Loaded(ABC):
    """A corpus that has been read into memory, with its fields."""

    sources: Sequence[Any]  # the files that it came from

    @property
    @abstractmethod
    def fields(self) -> list[str]:
        """The names of the fields. Those that start with `@` are computed."""

    @abstractmethod
    def batches(self, fields: Sequence[str] = ()) -> Iterator[Batch]:
        """The documents, with these fields."""


def batches(texts: Texts) -> Iterator[Batch]:
    """Check the kind of `texts` now, and read it on this thread as the result is iterated."""
    return map_on_threads(lambda batch: batch, texts, 1)


def map_on_threads(
    function: Callable[[Batch], Result],
    texts: Texts,
    threads: int | None,
    fields: Sequence[str] = (),
    records: bool = False,
) -> Iterator[Result]:
    """`map_batches` on this machine."""
    if not fields and (lone := lone_text(texts, threads)) is not None:
        text = Strings.of((lone,))
        advance(1, len(text.data))
        return map(function, (Batch(text, _FIRST_ROW, {}),))
    if isinstance(texts, Batched):
        return imap(function, texts, threads)
    if isinstance(texts, Loaded):
        return imap(function, texts.batches(fields), threads)

    def measured(batch: Batch) -> tuple[Result, int, int]:
        return function(batch), len(batch), len(batch.texts.data)

    if (corpus := as_corpus(texts)) is not None:
        from textbits.corpus.request import Request
        from textbits.corpus.tasks import map_files

        request = Request(fields, records)
        return _reported(map_files(measured, corpus.sources, request, threads))
    if fields:
        raise UsageError(f"Texts in memory have no field {fields[0]!r}. Pass files to read().")
    return _reported(imap(measured, numbered(_in_memory(texts)), threads))


def lone_text(texts: Texts, threads: int | None) -> str | None:
    """The text, if `texts` is one str or a list of just one: such calls come by the million."""
    text = texts[0] if type(texts) is list and len(texts) == 1 else texts
    if not isinstance(text, str):
        return None
    if threads is not None:
        thread_count(threads)
    _note_if_path(text)
    return text


def as_corpus(texts: Texts) -> "Corpus | None":
    """The files that `texts` stands for, or None if it is in memory."""
    paths = texts if isinstance(texts, list | tuple) else [texts]
    if not paths or isinstance(paths[0], str):
        return None
    from textbits.corpus.files import Corpus, read

    if isinstance(texts, Corpus):
        return texts
    if not isinstance(paths[0], os.PathLike):
        return None
    if not all(isinstance(path, os.PathLike) for path in paths):
        raise TextbitsError("texts mixes paths and strings. Pass all the paths to read().")
    return read(*paths)


def in_pieces(texts: Texts) -> Texts:
    """Let a text file that is one document come cut at line ends or spaces, in flat memory.

    This suits a job that looks at one symbol at a time. See `Batch.continued`.
    """
    if (corpus := as_corpus(texts)) is None:
        return texts
    sources = [replace(s, per="piece") if s.per in (None, "file") else s for s in corpus.sources]
    return replace(corpus, sources=sources)


def with_clues(texts: Texts) -> Texts:
    """Let each message in mail files come with its clues, for a classifier."""
    if (corpus := as_corpus(texts)) is None:
        return texts
    return replace(corpus, sources=[replace(source, clues=True) for source in corpus.sources])


def _note_if_path(text: str) -> None:
    """A str is always text, which surprises whoever passes a file's name."""
    if len(text) > _LONGEST_PATH or not ("." in text[-9:-1] or "/" in text[1:]):
        return
    if "://" in text and " " not in text and has_secret(text):
        note("A URL is taken as the text itself, with its secrets. To read it, pass it to read().")
        return
    on_network = text[0] in "/\\" and text[1] in "/\\"  # Windows would contact the host
    if not on_network and os.path.exists(text):  # noqa: PTH110 - far quicker than a Path
        note(f"{text!r} is taken as the text itself. To read that path, pass read({text!r}).")


def _reported(stream: Iterable[tuple[Result, int, int]]) -> Iterator[Result]:
    for result, documents, size in stream:
        advance(documents, size)
        yield result


def numbered(parts: Iterable[Strings]) -> Iterator[Batch]:
    """Batches whose ids are row numbers."""
    row = 0
    for part in parts:
        yield Batch(part, [Origin(None, range(row, row + len(part)))])
        row += len(part)


def _in_memory(texts: Any) -> Iterable[Strings]:
    if isinstance(texts, np.ndarray) and not texts.ndim:
        texts = texts.item()
    if isinstance(texts, str):
        return [Strings.of([texts])]
    if isinstance(texts, list | tuple):
        if texts and isinstance(texts[0], str):
            _note_if_path(texts[0])
        return encode_strings(texts)
    kind = type(texts).__name__
    if isinstance(texts, bytes | bytearray | memoryview):
        raise TextbitsError(f"texts is {kind}, not text. Decode it first: data.decode('utf-8').")
    if isinstance(texts, Mapping):
        raise TextbitsError("texts is a mapping. Pass its texts: mapping.values(), or one column.")
    if hasattr(texts, "most_common"):  # Counts would pass for a list of words
        raise TextbitsError("Counts have no documents. Pass the texts, or use js_divergence.")
    if is_table(texts):
        raise TextbitsError(f"texts is a whole table ({kind}). Pass one column: table['text'].")
    if (column := _arrow_column(texts)) is not None:
        return _from_arrow(column)
    if not isinstance(texts, Iterable):
        raise TextbitsError(f"texts is {kind}, not text. Pass a str, a list of them or a Path.")
    return _from_iterable(texts)


def _arrow_column(texts: Any) -> Any:
    """The column in Arrow's memory, if it has such a form without a Python object a row."""
    library = type(texts).__module__.partition(".")[0]
    if library == "pandas":
        if getattr(getattr(texts, "dtype", None), "storage", None) != "pyarrow":
            return None
    elif library in ("pyarrow", "polars"):
        if not isinstance(texts, Iterable):
            return None
    elif not (hasattr(texts, "__arrow_c_stream__") or hasattr(texts, "__arrow_c_array__")):
        return None
    import pyarrow

    if library == "polars":
        if str(texts.dtype) == "Object":
            return None
        texts = texts.to_arrow()
    elif library != "pandas" and hasattr(texts, "__arrow_c_stream__"):
        texts = pyarrow.chunked_array(texts)
    elif library != "pyarrow":
        texts = pyarrow.array(texts)
    return texts if isinstance(texts, pyarrow.ChunkedArray) else pyarrow.chunked_array([texts])


def _from_arrow(column: Any) -> Iterator[Strings]:
    import pyarrow

    for chunk in column.chunks:
        try:
            chunk.validate(full=True)  # pandas reads Parquet without this check
        except pyarrow.ArrowInvalid as error:
            raise TextbitsError(
                f"The column is not valid UTF-8 ({error}). Cast it to bytes, and decode those."
            ) from error
        if str(chunk.type).startswith("dictionary"):
            yield from encode_strings(
                value for part in _slices(chunk) for value in part.to_pylist()
            )
            continue
        if str(chunk.type) not in ("string", "large_string", "string_view"):
            if chunk.null_count < len(chunk):
                raise TextbitsError(f"The column holds {chunk.type}, not text. Pass a text column.")
            yield from encode_strings([None] * len(chunk))
            continue
        for part in _slices(chunk):
            strings = Strings.from_arrow(part)
            yield from (strings.slice(*cut) for cut in cuts(strings.offsets))


def _slices(chunk: Any) -> Iterator[Any]:
    return (chunk.slice(start, BATCH_DOCUMENTS) for start in range(0, len(chunk), BATCH_DOCUMENTS))


def _from_iterable(texts: Iterable[Any]) -> Iterator[Strings]:
    stream = iter(texts)
    head = list(islice(stream, 1))
    if head and isinstance(head[0], os.PathLike):
        from textbits.corpus.files import read

        yield from (batch.texts for batch in read(*head, *stream).batches())
    else:
        yield from encode_strings(chain(head, stream))


def _as_text(value: object, row: int) -> str:
    if is_missing(value):
        return ""
    remedy = "Decode it first." if isinstance(value, bytes) else "Pass one str per document."
    if isinstance(value, list | tuple):
        remedy += " For lists of your own tokens, see pretokenized()."
    raise TextbitsError(f"Document {row} is {type(value).__name__}, not text. {remedy}")


def encode_strings(
    texts: Iterable[Any], as_text: Callable[[Any, int], str] = _as_text
) -> Iterator[Strings]:
    """Encode Python strings, as many at a time as have lately made up a batch.

    `as_text(value, row)` converts or refuses a value that is no str.
    """
    stream = iter(texts)
    listed = texts if isinstance(texts, list | tuple) else None  # slicing is quicker
    row, step = 0, 4096 if listed else 1
    while chunk := tuple(listed[row : row + step] if listed else islice(stream, step)):
        if (offsets := character_offsets(chunk)) is None:
            numbered_values = enumerate(chunk, row)
            chunk = tuple(v if isinstance(v, str) else as_text(v, i) for i, v in numbered_values)
            offsets = offsets_of(np.fromiter(map(len, chunk), np.int64, len(chunk)))
        size = int(offsets[-1])
        ranges = [(0, len(chunk))] if size <= 2 * BATCH_BYTES else cuts(offsets)
        yield from (Strings.of(chunk[start:stop]) for start, stop in ranges)
        row += len(chunk)
        fitting = BATCH_BYTES // 2 * len(chunk) // max(size, 1)
        step = min(max(fitting, 1), 128 * step, BATCH_DOCUMENTS)
