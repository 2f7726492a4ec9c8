"""Plain text: a document a file, a line or a paragraph."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from textbits.core.errors import TextbitsError
from textbits.core.strings import Strings
from textbits.corpus.batch import BATCH_BYTES, Batch, Origin
from textbits.corpus.source import Source


def read(source: Source, fields: Sequence[str]) -> Iterator[Batch]:
    """The file's documents. A row is the number of a document's first line."""
    if fields:
        raise TextbitsError(f"{source.path} is plain text and has no field {fields[0]!r}.")
    with source.open_text() as stream:
        if source.per in (None, "file"):
            yield Batch(Strings.of([stream.read()]), [Origin(source.path)])
        elif source.per == "line":
            first = 1
            while lines := stream.readlines(BATCH_BYTES):
                rows = [row for row, line in enumerate(lines, first) if not line.isspace()]
                texts = [lines[row - first].removesuffix("\n") for row in rows]
                yield Batch(Strings.of(texts), [Origin(source.path, rows)])
                first += len(lines)
        else:
            for blank, group in groupby(enumerate(stream, 1), lambda pair: pair[1].isspace()):
                if not blank:
                    rows, lines = zip(*group, strict=True)
                    text = "".join(lines).removesuffix("\n")
                    yield Batch(Strings.of([text]), [Origin(source.path, rows[:1])])
