"""No row of Arrow or Parquet is lost in reading, and none that `filter` left out is written."""

import io
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

import textbits as tb
from textbits.corpus.formats import arrow
from textbits.corpus.formats.arrow_rows import taken

TEXTS = [f"{'SECRET' if n % 3 else 'public'} text number {n}" for n in range(90)]
KINDS = {
    "views": pl.Series(TEXTS),
    "bytes": pl.Series(TEXTS).cast(pl.Binary),
    "categories": pl.Series([None, *TEXTS[1:]], dtype=pl.Categorical),
    "lists": pl.Series([None, *([text, text] for text in TEXTS[1:])]),
    "arrays": pl.Series([[text] for text in TEXTS], dtype=pl.Array(pl.Categorical, 1)),
    "nested": pl.Series(
        [None, *({"a": [text]} for text in TEXTS[1:])],
        dtype=pl.Struct({"a": pl.List(pl.Categorical)}),
    ),
    "scale": pl.Series(["low"] * 90, dtype=pl.Enum(["low", "high"])),
}
FORMS = {
    "a.arrow": (pl.DataFrame.write_ipc, pl.read_ipc),
    "a.arrows": (pl.DataFrame.write_ipc_stream, pl.read_ipc_stream),
    "a.parquet": (
        lambda frame, path: frame.write_parquet(path, compression="uncompressed"),
        pl.read_parquet,
    ),
}


@pytest.mark.parametrize("where", [False, True])
@pytest.mark.parametrize("name", FORMS)
def test_no_trace_is_left_of_other_rows(put, monkeypatch, name, where):
    monkeypatch.setattr(arrow, "BATCH_DOCUMENTS", 20)
    write, read = FORMS[name]
    frame = pl.DataFrame({"text": TEXTS, "n": [n % 3 for n in range(90)], **KINDS})
    write(frame, name)
    corpus = tb.read(name).where("n = 0") if where else tb.read(name)
    tb.filter(corpus, "out", rules=[{"public": lambda texts: ["public" in t for t in texts]}])
    kept = Path("out/kept", name)
    assert b"SECRET" not in kept.read_bytes()
    assert (read(kept).schema, read(kept).rows()) == (frame.schema, frame.filter(n=0).rows())


def test_a_masked_address_is_no_category(put):
    texts = pa.array(["write to ann@corp.org"] * 2).dictionary_encode()
    pyarrow.parquet.write_table(pa.table({"text": texts}), "a.parquet")
    tb.filter(tb.read("a.parquet"), "out", dedup=True, edit="mail")
    (kept,) = pyarrow.parquet.read_table("out/kept/a.parquet")["text"].chunks
    assert kept.dictionary.to_pylist() == ["write to name@example.com"]


def test_a_list_view_keeps_only_its_own_members():
    lists = pa.array([["a"], None, ["SECRET"], ["b", "c"]], pa.list_view(pa.string()))
    (kept,) = taken(pa.record_batch({"lists": lists}), [0, 1, 3]).columns
    assert (kept.to_pylist(), len(kept.values)) == ([["a"], None, ["b", "c"]], 3)


def test_joined_streams_are_all_read_and_joined_parquet_is_refused(put):
    def joined(write):
        parts = [io.BytesIO(), io.BytesIO()]
        for text, part in zip("ab", parts, strict=True):
            write(pl.DataFrame({"text": [text]}), part)
        return tb.read(put("all", b"".join(part.getvalue() for part in parts)))

    assert list(joined(pl.DataFrame.write_ipc_stream)) == ["a", "b"]
    with pytest.raises(tb.TextbitsError, match="several Parquet files"):
        list(joined(pl.DataFrame.write_parquet))
