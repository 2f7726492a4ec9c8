"""Reading on several threads gives the documents, notes and errors of a serial read."""

import csv
import gzip
import io
import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textbits as tb
from textbits.core import progress
from textbits.core.executor import imap
from textbits.corpus import blocks, formats
from textbits.corpus.formats import documents
from textbits.corpus.formats import json as json_format
from textbits.corpus.shards import map_batches

ROWS = [{"id": n, "text": f'été "{n}",\nmore' * (n % 7), "by": {"n": f"u{n}"}} for n in range(3000)]
LINES = [json.dumps(row) + "\n" for row in ROWS]


def table():
    out = io.StringIO()
    csv.writer(out).writerows([["id", "text"], *([row["id"], row["text"]] for row in ROWS)])
    return out.getvalue()


def parquet(group):
    pq.write_table(pa.Table.from_pylist(ROWS), out := io.BytesIO(), row_group_size=group)
    return out.getvalue()


FORMS = {
    "jsonl": lambda: {"a.jsonl": "".join(LINES)},
    "json": lambda: {"a.json": json.dumps(ROWS, indent=1)},
    "csv": lambda: {"a.csv": table()},
    "one row group": lambda: {"a.parquet": parquet(len(ROWS))},
    "many row groups": lambda: {"a.parquet": parquet(50)},
    "gzip": lambda: {
        f"{n:04}.jsonl.gz": gzip.compress("".join(LINES[n : n + 300]).encode(), n // 300 % 2)
        for n in range(0, len(ROWS), 300)
    },
}


def contents(batch):
    column = batch.id_column
    assert (column if isinstance(column, list) else column.tolist()) == batch.ids
    return list(zip(batch.ids, batch.texts.tolist(), strict=True))


@pytest.mark.parametrize("form", FORMS)
def test_batches_and_progress_do_not_depend_on_threads(put, small_batches, monkeypatch, form):
    small_batches(20_000)
    corpus = tb.read(*(put(*file) for file in FORMS[form]().items()))
    heard = []
    token = progress.listener.set(lambda documents, _: heard.append(documents))
    serial, threaded = (list(map_batches(contents, corpus, threads)) for threads in (1, 3))
    progress.listener.reset(token)
    assert serial == threaded
    assert heard == [len(batch) for batch in serial] * 2
    kind = str if form == "csv" else int
    assert [pair for batch in serial for pair in batch] == [
        (kind(row["id"]), row["text"]) for row in ROWS
    ]


@pytest.mark.parametrize("threads", [1, 3])
def test_errors_and_notes_come_in_the_order_of_the_input(put, small_batches, caplog, threads):
    small_batches(5000)
    for name in "abcde":
        put(f"in/{name}.jsonl", "".join([*LINES[:500], "{oops\n", *LINES[:9], "{oops\n"]))
    found = []
    with pytest.raises(tb.TextbitsError, match=r"a\.jsonl, line 501: "):
        found.extend(map_batches(len, tb.read("in"), threads))
    assert 400 < sum(found) <= 500
    assert sum(map_batches(len, tb.read("in", skip_bad=True), threads)) == 5 * 509
    assert "Broken records skipped: 10 (first: in/a.jsonl, line 501" in caplog.text


def test_an_error_from_the_items_waits_its_turn():
    def items():
        yield from range(5)
        raise KeyError

    found = []
    with pytest.raises(KeyError):
        found.extend(imap(abs, items(), 2))
    assert found == [0, 1, 2, 3, 4]


def test_default_ids_as_a_column(put):
    corpus = tb.read(put("é.txt", "a\n\n" * 60), put("b.txt", "b"), per="line")
    assert [name for (name, _) in next(map_batches(contents, corpus, 1))][-2:] == [
        "é.txt:119",
        "b.txt:1",
    ]
    corpus = tb.read(put("a.jsonl", '{"id": 1, "text": "a"}\n{"text": "b"}'))
    assert next(map_batches(contents, corpus, 1)) == [(1, "a"), ("a.jsonl:2", "b")]


def test_nulls_and_nested_fields_need_no_python_object_per_record(put, monkeypatch):
    rows = [row | {"text": None, "by": None} if row["id"] % 99 == 0 else row for row in ROWS] * 3
    monkeypatch.delattr(json_format, "_python_rows")
    corpus = tb.read(put("a.jsonl", "\r\n\r\n".join(map(json.dumps, rows))))
    assert list(corpus) == [row["text"] or "" for row in rows]
    assert corpus.field("by.n") == [row["by"] and row["by"]["n"] for row in rows]


def test_a_profiler_that_holds_frames_breaks_no_read(put):
    """A frame that outlives its call keeps views of the buffer alive."""
    path, frames = put("a.csv", table() * 9), []
    sys.setprofile(lambda frame, *_: frames.append(frame.f_locals.copy()))
    try:
        shards = tb.read(path).shards(1 << 19, threads=1)
        found = sum(len(batch) for shard in shards for batch in shard.batches())
    finally:
        sys.setprofile(None)
    assert found == 9 * (len(ROWS) + 1) - 1


PIECES = [b"\n", b"\r", b"a" * 31, "é日😀".encode(), *(bytes([b]) for b in b"\x80\x8f\x90\x9f\xa0")]
LEADS = [bytes([b]) for b in b"\xbf\xc1\xc2\xe0\xed\xef\xf0\xf4\xf5"]


@given(st.lists(st.sampled_from(PIECES[:4])), st.lists(st.sampled_from(PIECES + LEADS), max_size=4))
def test_the_kernels_over_bytes_agree_with_python(valid, doubtful):
    for raw in (b"".join(valid + doubtful), b"".join(valid + doubtful + valid)):
        data = np.frombuffer(raw, np.uint8)
        assert blocks.is_utf8(data) == (raw.decode(errors="ignore").encode() == raw)
        assert np.diff(blocks.line_edges(data)).tolist() == [*map(len, raw.splitlines(True))]
        assert bytes(blocks.with_newlines(data)) == raw.replace(b"\r\n", b"\n").replace(
            b"\r", b"\n"
        )


def test_a_format_is_one_function_and_one_entry(put, small_batches, monkeypatch):
    def read(source, request):
        with source.open() as stream:
            parts = [line.decode().strip().partition(": ") for line in stream]
        found = (documents.Document(p[2], n, {"speaker": p[0]}) for n, p in enumerate(parts, 1))
        return documents.document_batches(source, request, found)

    module = type(sys)("play")
    module.read = read
    monkeypatch.setitem(sys.modules, "textbits.corpus.formats.play", module)
    monkeypatch.setitem(formats.FORMATS, "play", formats.Format("play", (".play",)))
    monkeypatch.setitem(formats.EXTENSIONS, ".play", "play")
    small_batches(100)
    corpus = tb.read(put("a.play", "Ann: hello\nBob: bye\n" * 20))
    assert tb.count(corpus, threads=2)["bye"] == 20
    assert (corpus.ids[1], corpus.field("Speaker")[1]) == ("a.play:2", "Bob")


@pytest.mark.slow
def test_texts_in_memory_load_no_reader():
    code = (
        "import sys; from textbits.corpus.shards import map_batches;"
        "list(map_batches(len, 'a', None)), list(map_batches(len, ['a', 'b'], None));"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"textbits.corpus.files", "textbits.core.cluster", "concurrent.futures"} & {*loaded}
