"""JSON Lines: a document an object."""

import json
from collections.abc import Iterator, Sequence

from textbits.core.errors import TextbitsError
from textbits.core.strings import Strings
from textbits.corpus.batch import BATCH_BYTES, Batch, Origin
from textbits.corpus.source import Source


def read(source: Source, fields: Sequence[str]) -> Iterator[Batch]:
    """The file's documents. A row is a line number."""
    with source.open_text() as stream:
        row = 0
        while lines := stream.readlines(BATCH_BYTES):
            rows, texts, ids = [], [], []
            others: dict[str, list[object]] = {name: [] for name in fields}
            for line in lines:
                row += 1
                if line.isspace():
                    continue
                try:
                    record = json.loads(line)
                    texts.append(record[source.text_field or "text"] or "")
                    default = record.get("id", f"{source.path}:{row}")
                    ids.append(record[source.id_field] if source.id_field else default)
                    for name, values in others.items():
                        values.append(record[name])
                except KeyError as error:
                    raise TextbitsError(f"{source.path}, line {row}: no field {error}.") from None
                except (ValueError, TypeError) as error:
                    raise TextbitsError(f"{source.path}, line {row}: {error}.") from None
                rows.append(row)
            yield Batch(Strings.of(texts), [Origin(source.path, rows, ids)], others)
