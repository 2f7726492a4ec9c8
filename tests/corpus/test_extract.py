"""`textbits extract`."""

import gzip
import json
from datetime import date, datetime
from pathlib import Path

import pyarrow.parquet
import pyarrow.parquet as pq
import pytest

import textbits as tb

RECORDS = [{"id": n, "body": f"the text {n}", "user": {"n": n}} for n in range(300)]
RECORDS[-1] |= {"late": 10**30, "user": "nobody"}
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def printed(result):
    assert result.returncode == 0, result.stderr
    return list(map(json.loads, result.stdout.splitlines()))


def test_each_document_has_its_id_text_and_own_fields(cli, put):
    put("in/a.txt", "plain")
    put("in/b.csv", "title,body,n\nRain,It pours,1\n")
    put("in/c.srt", "1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    assert printed(cli("extract", "in", "--per", "line")) == [
        {"id": "in/a.txt:1", "text": "plain"},
        {"id": "in/b.csv:1", "text": "It pours", "title": "Rain", "n": "1"},
        {"id": "in/c.srt:1", "text": "Hello", "start": 1, "end": 2, "speaker": None},
    ]
    joined = ("--text-field", "title", "--text-field", "body", "--field", "n")
    assert printed(cli("extract", "in/b.csv", *joined)) == [
        {"id": "in/b.csv:1", "text": "Rain\n\nIt pours", "n": "1"}
    ]


def test_no_field_is_lost_however_late_it_first_appears(cli, put, small_batches):
    small_batches(2000)
    expected = [{"text": record["body"]} | record for record in RECORDS]
    for record in expected:
        del record["body"]
    assert cli("extract", put("a.jsonl", LINES), "-o", "b.jsonl.gz").returncode == 0
    lines = gzip.decompress(Path("b.jsonl.gz").read_bytes()).splitlines()
    assert list(map(json.loads, lines)) == expected
    assert cli("extract", "a.jsonl", "-o", "b.parquet").returncode == 0
    table = pq.read_table("b.parquet").to_pydict()
    assert table["late"] == [None] * 299 + [str(10**30)]
    assert table["user"][-2:] == ['{"n":298}', "nobody"]
    assert (table["id"], table["text"]) == (tb.read("a.jsonl").ids, list(tb.read("a.jsonl")))


def test_a_field_named_text_is_kept_beside_the_text(cli, put):
    result = cli("extract", put("a.csv", "text,body\na,b\n"), "--text-field", "body")
    assert printed(result) == [{"id": "a.csv:1", "text": "b", "text_": "a"}]


def test_metadata_becomes_fields(cli, put):
    put("meta.csv", "file,year\na.txt,1870\n")
    (row,) = printed(cli("extract", put("a.txt", "one"), "--metadata", "meta.csv"))
    assert (row["text"], row["year"]) == ("one", 1870)


def test_no_documents_make_an_empty_table(cli, put):
    assert cli("extract", put("a.jsonl", ""), "-o", "b.parquet").returncode == 0
    assert pq.read_table("b.parquet").to_pydict() == {"id": [], "text": []}


def test_an_existing_file_is_not_replaced_unasked(cli, put):
    put("b.jsonl", "my only copy")
    assert cli("extract", put("a.txt", "one"), "-o", "b.jsonl").returncode == 2
    assert Path("b.jsonl").read_text() == "my only copy"


def test_nanoseconds_are_kept(cli, tmp_path):
    import pyarrow.parquet

    times = pyarrow.array([1_700_000_000_123_456_789, None], pyarrow.timestamp("ns", "UTC"))
    source, target = tmp_path / "a.parquet", tmp_path / "b.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a", "b"], "at": times}), source)
    cli("extract", source, "-o", target)
    assert pyarrow.parquet.read_table(target)["at"].combine_chunks() == times


def test_prose_of_no_known_format_is_not_taken_for_a_table(cli, put):
    path = put("essay", "Introduction\nThe first line.\n\nThe second paragraph.\n")
    put("out.jsonl", cli("extract", path, "--per", "paragraph").stdout)
    assert list(tb.read("out.jsonl")) == list(tb.read(path, per="paragraph"))


@pytest.mark.parametrize("nothing", ["", "\n", "[]\n"])
def test_an_empty_input_replaces_no_extract(cli, put, nothing):
    put("out.jsonl", "finished")
    assert cli("extract", put("a", nothing), "-o", "out.jsonl", "--overwrite").returncode == 1
    assert Path("out.jsonl").read_text() == "finished"


def test_the_other_cells_of_an_array_are_fields(cli, put):
    result = cli("extract", put("a.json", '[["spam", "win now", 3]]'), "--text-field", "1")
    assert json.loads(result.stdout) == {"id": "a.json:1", "text": "win now", "0": "spam", "2": 3}


def test_joined_fields_are_not_written_again_beside_the_text(cli, put):
    path = put("a.csv", "title,body,n\nhi,there,1\n")
    result = cli("extract", path, "--text-field", "title", "--text-field", "Body")
    assert json.loads(result.stdout) == {"id": "a.csv:1", "text": "hi\n\nthere", "n": "1"}


@pytest.mark.parametrize(
    "values", [(2**53 + 1, 1.5), (date(2024, 5, 7), datetime(2024, 5, 7, 10, 30))]
)
def test_a_field_of_two_types_loses_no_digit(cli, put, values):
    for n, value in enumerate(values):
        pyarrow.parquet.write_table(pyarrow.table({"text": ["a"], "x": [value]}), f"{n}.parquet")
    assert cli("extract", "0.parquet", "1.parquet", "-o", "all.parquet").returncode == 0
    found = tb.read("all.parquet").field("x")
    assert "9007199254740993" in str(found[0]) or "10:30" in str(found[1])


@pytest.mark.parametrize(
    ("name", "content", "fields"),
    [
        ("a.eml", "From: a@example.org\nSubject: hi\n\nSECRET\n", ["body"]),
        ("a.jsonl", '{"title": "hi", "post": {"body": "SECRET", "n": 1}}', ["post.body"]),
        ("a.jsonl", '{"title": "hi", "post": {"body": "SECRET"}}', ["title", "post.body"]),
        ("a.jsonl", '{"turns": [{"content": "SECRET"}, {"content": "hi"}]}', ["turns.0.content"]),
    ],
)
def test_the_text_is_written_once(cli, put, name, content, fields):
    flags = [word for field in fields for word in ("--text-field", field)]
    written = cli("extract", put(name, content), *flags).stdout
    assert (written.count("SECRET"), "hi" in written) == (1, True)
