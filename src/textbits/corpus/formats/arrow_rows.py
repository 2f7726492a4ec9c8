"""Some rows of an Arrow record batch, with no trace of the others.

PyArrow's own selection keeps a column's whole dictionary, and has no kernel for string views, whose
slices keep all the column's bytes. In a file, either would hold the rows that were left out.
"""

from typing import Any

import pyarrow
import pyarrow.compute
from pyarrow import types

from textbits.core.arrays import I64

_WITHOUT_VIEW = {
    pyarrow.string_view(): pyarrow.large_string(),
    pyarrow.binary_view(): pyarrow.large_binary(),
}


def taken(records: Any, rows: I64) -> Any:
    """These rows, under the same schema."""
    columns = []
    for column in records.columns:
        if (plain := _without_views(column.type)) == column.type:
            columns.append(_pruned(column.take(rows)))
        else:
            columns.append(_pruned(column.cast(plain).take(rows)).cast(column.type))
    return pyarrow.RecordBatch.from_arrays(columns, schema=records.schema)


def has_categories(kind: Any) -> bool:
    """Does the type hold a dictionary that `taken` prunes? An ordered one is a scale, and stays."""
    if types.is_dictionary(kind):
        return not kind.ordered
    return any(has_categories(kind.field(i).type) for i in range(kind.num_fields))


def _pruned(array: Any) -> Any:
    """An array that was just taken, with only the categories and list members that it uses."""
    if not (has_categories(kind := array.type) or "list_view" in str(kind)):
        return array
    if types.is_list_view(kind) or types.is_large_list_view(kind):
        sizes = array.value_lengths().fill_null(0)
        starts = pyarrow.compute.subtract(pyarrow.compute.cumulative_sum(sizes), sizes)
        values = _pruned(array.flatten())
        return type(array).from_arrays(starts, sizes, values, type=kind, mask=array.is_null())
    if types.is_dictionary(kind):
        used = array.indices.unique().drop_null().sort()
        indices = pyarrow.compute.index_in(array.indices, used).cast(kind.index_type)
        return pyarrow.DictionaryArray.from_arrays(indices, array.dictionary.take(used))
    has_fields = types.is_struct(kind) or types.is_union(kind)
    children = map(array.field, range(kind.num_fields)) if has_fields else [array.values]
    own = array.buffers()[: kind.num_buffers]
    return pyarrow.Array.from_buffers(kind, len(array), own, children=list(map(_pruned, children)))


def _without_views(kind: Any) -> Any:
    if "_view" not in str(getattr(kind, "storage_type", kind)):
        return kind
    if isinstance(kind, pyarrow.BaseExtensionType):
        return _without_views(kind.storage_type)
    if types.is_dictionary(kind):
        return pyarrow.dictionary(kind.index_type, _without_views(kind.value_type), kind.ordered)
    fields = [f.with_type(_without_views(f.type)) for f in map(kind.field, range(kind.num_fields))]
    if types.is_struct(kind):
        return pyarrow.struct(fields)
    if types.is_map(kind):
        return pyarrow.map_(*fields[0].type)
    if types.is_fixed_size_list(kind):
        return pyarrow.list_(fields[0], kind.list_size)
    if types.is_list(kind) or types.is_large_list(kind):
        return pyarrow.large_list(fields[0])
    return _WITHOUT_VIEW.get(kind, kind)
