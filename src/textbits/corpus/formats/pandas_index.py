"""The index of a pandas frame, where Parquet or Arrow holds it as a range and not as a column.

pandas does that with any evenly spaced whole numbers, such as ids. Some rows of a range are no
range, so it is read, and written back, as the column that it stands for.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow

_UNNAMED = "__index_level_0__"


@dataclass(frozen=True)
class PandasIndex:
    """A file's `schema`, which ends with a column for the index if there are `values`."""

    schema: Any
    values: range | None = None

    @classmethod
    def of(cls, schema: Any, rows: Callable[[], int]) -> "PandasIndex":
        """An index that only numbers the rows is left out, as is one of another length."""
        with suppress(ValueError, TypeError, LookupError):
            about = schema.pandas_metadata
            (index,) = about["index_columns"]
            name, values = index["name"], range(index["start"], index["stop"], index["step"])
            if (name is not None or values != range(len(values))) and len(values) == rows():
                field = name if isinstance(name, str) and name not in schema.names else _UNNAMED
                kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
                about["columns"].append({"name": name, "field_name": field, **kinds})
                about["index_columns"] = [field]
                wider = schema.append(pyarrow.field(field, pyarrow.int64()))
                metadata = schema.metadata | {b"pandas": json.dumps(about)}
                return cls(wider.with_metadata(metadata), values)
        return cls(schema)

    @property
    def stored(self) -> list[str]:
        """The columns that the file itself has."""
        names: list[str] = self.schema.names
        return names if self.values is None else names[:-1]

    def added_to(self, part: Any, row: int) -> Any:
        """A record batch that starts at this row, counting from 1, with its part of the index."""
        if self.values is None:
            return part
        own = self.values[row - 1 : row - 1 + len(part)]
        column = pyarrow.array(np.arange(own.start, own.stop, own.step))
        return part.append_column(self.schema.field(-1), column)
