"""Parquet: a document a row."""

from collections.abc import Iterator, Sequence

from textbits.core.errors import TextbitsError
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch, Origin
from textbits.corpus.source import Source


def read(source: Source, fields: Sequence[str]) -> Iterator[Batch]:
    """The file's documents."""
    import pyarrow.parquet

    with source.open() as stream:
        table = pyarrow.parquet.ParquetFile(stream)
        names = table.schema_arrow.names
        text_field = source.text_field or "text"
        id_field = source.id_field or ("id" if "id" in names else None)
        wanted = list(dict.fromkeys(filter(None, [text_field, id_field, *fields])))
        for name in wanted:
            if name not in names:
                raise TextbitsError(f"{source.path} has no field {name!r}.")
        row = 1
        for part in table.iter_batches(1024, columns=wanted):
            ids = part[id_field].to_pylist() if id_field else None
            yield Batch(
                Strings.from_arrow(part[text_field]),
                [Origin(source.path, range(row, row + len(part)), ids)],
                {name: part[name].to_pylist() for name in fields},
            )
            row += len(part)
