"""Shards equal a plain read, and records are written back unaltered."""

import csv
import gzip
import io
import json
import pickle
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import textbits as tb
from textbits.corpus.writing import output_name, record_writer

RANDOM = random.Random(8)
PIECES = ["un", "été", "日本", '"', ",", ";", " ", " ", "\n", "word", "\t"]
TEXTS = [f"x {''.join(RANDOM.choices(PIECES, k=RANDOM.randrange(30)))} y" for _ in range(300)]


def table(end="\r\n", delimiter=","):
    out = io.StringIO()
    rows = [["n", "text"], *([i, text] for i, text in enumerate(TEXTS))]
    csv.writer(out, delimiter=delimiter, lineterminator=end).writerows(rows)
    return out.getvalue()


def parquet():
    columns = {"text": TEXTS, "meta": [{"n": i} for i in range(len(TEXTS))]}
    out = io.BytesIO()
    pq.write_table(pa.table(columns).replace_schema_metadata({"a": "b"}), out, row_group_size=20)
    return out.getvalue()


LINES = "".join(json.dumps({"text": text}) + "\n" for text in TEXTS)
FILES = {
    "lines.jsonl": (LINES.replace("\n", "\n\n", 40), None),
    "lines.json": ("\ufeff" + LINES.replace("\n", "\r\n"), None),
    "table.csv": ("\ufeffA title\r\n\r\n" + table(), None),
    "table.tsv": (table("\n", "\t"), None),
    "lines.txt": ("\r\n".join(TEXTS), "line"),
    "old-mac.txt": ("\n".join(TEXTS).replace("\n", "\r"), "line"),
    "paragraphs.txt": ("\r\n \r\n".join(TEXTS), "paragraph"),
    "table.parquet": (parquet(), None),
}


def copy(source, keep=lambda text: True):
    out = io.BytesIO()
    with record_writer(source, out) as write:
        for batch in tb.Corpus([source]).batches(records=True):
            write(batch, np.array([keep(text) for text in batch.texts.tolist()]))
    return out.getvalue()


@pytest.mark.parametrize("size", [1, 7, 500, 3000])
@pytest.mark.parametrize("name", FILES)
def test_shards_equal_a_plain_read(put, name, size):
    content, per = FILES[name]
    corpus = tb.read(put(name, content), per=per)
    shards = pickle.loads(pickle.dumps(corpus.shards(size)))
    assert len(shards) > 1
    batches = [batch for shard in shards for batch in shard.batches()]
    assert [text for batch in batches for text in batch.texts.tolist()] == list(corpus)
    assert [name for batch in batches for name in batch.ids] == corpus.ids
    names = [output_name(source) for shard in shards for source in shard.sources]
    assert names == sorted(set(names))


def test_a_shard_names_the_line_of_the_whole_file(put):
    shards = tb.read(put("a.jsonl", LINES + "{oops\n")).shards(1000)
    with pytest.raises(tb.TextbitsError, match=r"a\.jsonl, line 301"):
        list(shards[-1])


def test_small_files_share_a_shard_and_compressed_ones_stay_whole(put):
    for i in range(10):
        put(f"in/{i}.txt", "some text")
    put("in/z.jsonl.gz", gzip.compress(LINES.encode() * 200, 0))
    assert [len(shard.sources) for shard in tb.read("in").shards(1 << 20)] == [10, 1]


def test_a_shard_survives_a_change_of_folder(put, monkeypatch):
    (shard,) = tb.read(put("in/a.txt", "here")).shards()
    monkeypatch.chdir("in")
    assert (list(shard), shard.ids) == (["here"], ["in/a.txt"])


@pytest.mark.parametrize("name", FILES)
def test_any_subset_of_any_shard_reads_back(put, name):
    content, per = FILES[name]
    for shard in tb.read(put(name, content), per=per).shards(3000):
        (source,) = shard.sources
        written = put(f"out/{output_name(source)}", copy(source, lambda text: len(text) % 2 > 0))
        assert list(tb.read(written, per=per)) == [text for text in shard if len(text) % 2]


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.csv", ("\ufeffTitle\r\n" + table()).encode(), "utf-8"),
        ("a.csv", "text;n\rcafé;1\rthé;2".encode("cp1252"), "cp1252"),
        ("a.csv", ("\ufeff" + table()).encode("utf-16-be"), "utf-16"),
        ("a.jsonl", b'{ "text":"a" ,"n":1.50}\r\n{"text":"\\u00e9"}', "utf-8"),
        ("a.json", b'[\n{"text": "a",\n "n": 1e3},\n"b"\n]\n', "utf-8"),
        ("a.txt", b"\xef\xbb\xbfone\r\n\r\ntwo", "utf-8"),
        ("a.html", b"<p>one</p>\r\n", "utf-8"),
        ("a.mbox", b"From a\nTo: b\n\n>From \xff\n\nFrom c\nTo: d\n\nhi\n", "utf-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_all_the_records_make_the_same_file(put, name, content, encoding):
    (source,) = tb.read(put(name, content), encoding=encoding).sources
    assert copy(source) == content


def test_parquet_keeps_its_schema_and_other_columns(put):
    (source,) = tb.read(put("a.parquet", parquet())).sources
    original = pq.read_table("a.parquet")
    assert pq.read_table(io.BytesIO(copy(source))).equals(original, check_metadata=True)
    none = pq.read_table(io.BytesIO(copy(source, lambda text: False)))
    assert (len(none), none.schema) == (0, original.schema)


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_compression_is_kept(put, suffix):
    from textbits.core.compression import wrap

    packed = io.BytesIO()
    with wrap(packed, suffix, "wb") as stream:
        stream.write(LINES.encode())
    (source,) = tb.read(put(f"a.JSONL{suffix.upper()}", packed.getvalue())).sources
    assert list(tb.read(put(f"out/{output_name(source)}", copy(source)))) == TEXTS


def test_urls(put, tmp_path):
    memory = pytest.importorskip("fsspec").filesystem("memory")
    memory.pipe({"/in/a.jsonl": LINES.encode(), "/in/b.parquet": parquet(), "/in/.c.txt": b"no"})
    try:
        for url in ("memory://in", "memory://in/*"):
            corpus = tb.read(url)
            assert [text for shard in corpus.shards(3000) for text in shard] == TEXTS * 2
            assert corpus.ids[0] == "memory://in/a.jsonl:1"
        with pytest.raises(tb.TextbitsError, match="does not exist"):
            tb.read("memory://in/absent.txt")
    finally:
        memory.rm("/in", recursive=True)
    assert list(tb.read(f"file://{tmp_path / put('a.csv', table())}")) == TEXTS


@pytest.mark.parametrize("codec", ["zstd", "gzip", "lz4", "none"])
def test_parquet_keeps_its_compression(put, codec):
    pq.write_table(pa.table({"text": TEXTS}), put("a.parquet", b""), compression=codec)
    files = "a.parquet", io.BytesIO(copy(tb.read("a.parquet").sources[0]))
    before, after = (pq.read_metadata(file).row_group(0).column(0).compression for file in files)
    assert before == after


@pytest.mark.parametrize(
    ("whole", "kept"),
    [
        (
            '{"by": "é", "train": [{"text": "a"}], "test": [{"text": "b", "n": [%s, 0.10]}]}',
            '{"by": "é", "train": [], "test": [{"text": "b", "n": [%s, 0.10]}]}',
        ),
        ('{"text": ["a", "b"], "n": [1, %s]}', '{"text": ["b"], "n": [%s]}'),
        (
            '{"x": {"text": "a"}, "y": {"text": "b", "n": %s}}',
            '{"y": {"text": "b", "n": %s}}',
        ),
    ],
)
def test_an_object_is_written_back_whole_but_for_its_other_records(put, whole, kept):
    (source,) = tb.read(put("a.json", whole % 10**30)).sources
    assert copy(source, lambda text: text == "b").decode() == kept % 10**30 + "\n"
    assert list(tb.read(put("b.json", copy(source, lambda text: text == "b")))) == ["b"]
    assert list(tb.read(put("none.json", copy(source, lambda text: False)))) == []
