"""Text, JSON, Parquet, HTML and mail."""

import bz2
import gzip
import io
import json
import lzma
import random
import re
import zipfile
from email.message import EmailMessage

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textbits as tb
from textbits.corpus.formats import text as text_format
from textbits.corpus.shards import map_batches

RECORDS = [
    {"id": 7, "text": "un été", "user": {"lang": "fr"}},
    {"id": 8, "text": None, "user": None},
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def parquet(table):
    pq.write_table(table, out := io.BytesIO())
    return out.getvalue()


@given(st.text("ab é\n\r\t\u3000\x85", max_size=40))
def test_lines_and_paragraphs_match_an_oracle(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "oracle.txt"
    path.write_bytes(content.encode())
    lines = re.split("\r\n|\r|\n", content)
    assert list(tb.read(path)) == ["\n".join(lines)]
    by_line = tb.read(path, per="line")
    assert list(by_line) == [line for line in lines if line.strip()]
    assert by_line.ids == [f"{path}:{n}" for n, line in enumerate(lines, 1) if line.strip()]
    cleared = "\n".join(line if line.strip() else "" for line in lines)
    assert list(tb.read(path, per="paragraph")) == re.findall(r".+(?:\n.+)*", cleared)


@pytest.mark.parametrize("gap", [" ", "\r\n"])
def test_a_long_file_in_pieces_is_still_one_document(put, gap):
    corpus = tb.read(put("a.txt", f"été{gap}" * 600_000))
    batches = list(map_batches(lambda batch: batch, corpus, 2, pieces=True))
    assert len(batches) > 1
    assert sum(len(batch) - batch.continued for batch in batches) == 1
    assert ["".join(text for batch in batches for text in batch.texts.tolist())] == list(corpus)


FORMS = {
    "lines.jsonl": LINES,
    "windows.NDJSON": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "lines.json": LINES,
    "array.json": json.dumps(RECORDS),
    "array.jsonl": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"count": 2, "data": RECORDS}),
    "stream.json": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "stream.jsonl": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "no-extension": LINES,
    "table.parquet": parquet(pa.Table.from_pylist(RECORDS)),
    "table.parquet.gz": gzip.compress(parquet(pa.Table.from_pylist(RECORDS))),
}


@pytest.mark.parametrize("name", FORMS)
def test_records_with_nulls_ids_and_nested_fields(put, name):
    corpus = tb.read(put(name, FORMS[name]))
    assert (list(corpus), corpus.ids, corpus.field("user.lang")) == (
        ["un été", ""],
        [7, 8],
        ["fr", None],
    )
    assert list(tb.read(name, text_field="User.Lang")) == ["fr", ""]
    with pytest.raises(tb.TextbitsError, match=r"no field 'body'.*`text_field`: 'id', 'text'"):
        list(tb.read(name, text_field="body"))


def test_what_python_writes_as_json_is_read(put):
    corpus = tb.read(put("a.jsonl", '{"text": "a\\ud800b"}\n{"text": NaN}\n{"text": 12}\n"bare"\n'))
    assert list(corpus) == ["a\ud800b", "", "12", "bare"]
    assert tb.count(corpus).symbols == ["12", "a", "b", "bare"]


def test_a_path_may_index_an_array(put):
    path = put("a.jsonl", '{"turns": [{"said": "hi"}, {"said": "bye"}]}\n')
    assert list(tb.read(path, text_field="turns.1.said")) == ["bye"]


@pytest.mark.parametrize("before", [1, 40_000])
@pytest.mark.parametrize(
    ("broken", "fault"),
    [
        ('{"text": "a', "invalid JSON"),
        ('{"text": "a"} {"text": "b"}', "invalid JSON"),
        ('{"other": "a"}', "no field 'text'"),
        ('{"text": ["a"]}', "the field 'text' holds an array"),
        ("3", "not a JSON object"),
        pytest.param('{"text": ' + "[" * 10**5 + "]" * 10**5 + "}", "JSON nested too", id="deep"),
    ],
)
def test_a_broken_json_line_stops_the_run_or_is_counted(put, caplog, before, broken, fault):
    path = put("a.jsonl", '{"text": "a good line"}\n' * before + broken + '\n{"text": "last"}\n')
    with pytest.raises(tb.TextbitsError, match=rf"a\.jsonl, line {before + 1}: {fault}"):
        list(tb.read(path))
    assert list(tb.read(path, skip_bad=True)) == ["a good line"] * before + ["last"]
    assert "Broken records skipped: 1" in caplog.text


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_large_json_equals_the_json_module(put, name):
    choose = random.Random(1).choices
    records = [
        {"id": i, "text": "".join(choose('é"\\\n😀 ab', k=30)), "n": i % 3} for i in range(30_000)
    ]
    records[20_000] |= {"id": "odd", "text": ""}
    lines = [json.dumps(record, ensure_ascii=record["n"] == 1) for record in records]
    corpus = tb.read(put(name, "\n".join(lines) if name == "a.jsonl" else f"[{','.join(lines)}]"))
    found = zip(corpus.ids, corpus, corpus.field("n"), strict=True)
    assert list(found) == [tuple(record.values()) for record in records]


@pytest.mark.parametrize("tail", ['{"text": oops}]', '{"text": "b"}', '"b" "c"]', '"b"] x'])
def test_a_broken_json_array_names_its_line(put, tail):
    with pytest.raises(tb.TextbitsError, match=r"a\.json, line 3: "):
        list(tb.read(put("a.json", '[\n{"text": "a"},\n' + tail)))


@pytest.mark.parametrize(
    "kind", [pa.large_string(), pa.binary(), pa.dictionary(pa.int8(), pa.string())]
)
def test_parquet_text_of_any_type(put, kind):
    table = pa.table({"n": [1, 2], "answer": pa.array(["it is so", None]).cast(kind)})
    assert list(tb.read(put("a.parquet", parquet(table)), text_field="answer")) == ["it is so", ""]


def test_parquet_bytes_must_be_utf8(put):
    with pytest.raises(tb.TextbitsError, match=r"a\.parquet, rows 1 to 1: .* not valid UTF-8"):
        list(tb.read(put("a.parquet", parquet(pa.table({"text": [b"caf\xe9"]})))))


def test_html_gives_the_visible_text(put):
    page = """<html><head><title>Tab</title><style>p {}</style></head><body><!-- note -->
    <h1>Caf&eacute;</h1><p>un<b>break</b>able <i>two</i>
    words</p><script>var x</script><div hidden>no</div><p style="display: none">no</p>
    <table><tr><td>a</td><td>b</td></tr><tr><td>c</td></tr></table><pre>x\n  y</pre>"""
    paragraphs = ["Café", "unbreakable two words", "a b\nc", "x\n  y"]
    assert list(tb.read(put("a.HTM", page))) == ["\n\n".join(paragraphs)]
    assert list(tb.read("a.HTM", per="paragraph")) == paragraphs


def letter():
    message = EmailMessage()
    message["Subject"], message["From"] = "Café à 5 €", "Zoë <zoe@example.com>"
    message.set_content("plain version")
    message.add_alternative("<p>Très <b>bon</b></p>", "html", charset="latin-1", cte="base64")
    message.add_attachment("not shown", filename="a.txt")
    return message.as_bytes()


def test_mail_in_every_kind_of_box(put):
    for name in ("box/cur/1.host:2,S", "box/new/2.host", "box/tmp/3.host", "one.eml"):
        put(name, letter())
    put("all.mbox", (b"From zoe@example.com Mon Jan  1 00:00:00 2024\n" + letter() + b"\n") * 2)
    corpus = tb.read("box", "one.eml", "all.mbox")
    assert list(corpus) == ["Café à 5 €\n\nTrès bon"] * 5
    assert corpus.field("from") == ["Zoë <zoe@example.com>"] * 5
    assert corpus.ids[2:] == ["one.eml", "all.mbox:1", "all.mbox:2"]


def test_a_bogus_charset_is_counted_and_the_run_goes_on(put, caplog):
    bogus = b"From a\nSubject: =?nope?q?hi?=\nContent-Type: text/plain; charset=nope\n\ncaf\xe9\n\n"
    path = put("a.mbox", bogus + b"From b\nTo: c\n\n>From here\n\nFrom there\non\n")
    assert list(tb.read(path)) == ["hi\n\ncaf\ufffd", "From here\n\nFrom there\non"]
    assert "charset, read as far as possible: 1 (a.mbox, message 1)" in caplog.text


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.jsonl", "a.json"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(put, name, encoding):
    content = {"a.csv": "text\ncafé", "a.jsonl": '\n"café"', "a.json": '[\n"café"]'}.get(
        name, "\ncafé"
    )
    put(name, content.encode(encoding))
    line = 2 if encoding == "cp1252" else 1
    with pytest.raises(
        tb.TextbitsError, match=f"{name}, line {line}, is not valid UTF-8.*`encoding`"
    ):
        list(tb.read(name))
    assert list(tb.read(name, encoding=encoding, per="line")) == ["café"]


@pytest.mark.parametrize("suffix", ["txt", "jsonl", "json", "csv", "html", "mbox", "eml", "xlsx"])
def test_an_endless_record_is_refused_at_the_limit(put, monkeypatch, suffix):
    monkeypatch.setattr(text_format, "MAX_TEXT", 1 << 22)
    opening = {"csv": b'text\n"', "json": b'["', "mbox": b"From a\n"}.get(suffix, b"")
    put(f"a.{suffix}.gz", gzip.compress(opening) + gzip.compress(b"a" * (1 << 22)) * 1000)
    with pytest.raises(tb.TextbitsError, match="longer than the limit"):
        list(tb.read(f"a.{suffix}.gz"))


SAMPLES = {
    **{name: FORMS[name] for name in ("lines.jsonl", "array.json", "table.parquet")},
    "a.csv": 'Title\nid,text\r\n1,"a ""b""\nc"\n\n2,é\n',
    "a.tsv": 'ham\t"a" b c\nspam\td e f\n',
    "a.html": "<p>a<b>é</b><pre>\n</pre><br>",
    "a.mbox": b"From a\n" + letter(),
    "a.txt.gz": gzip.compress(b"some text"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_documents_or_a_message(put, name, mutations):
    content = SAMPLES[name]
    for damaged in mutations(content.encode() if isinstance(content, str) else content):
        for skip_bad in (False, True):
            corpus = tb.read(put(name, damaged), skip_bad=skip_bad)
            try:
                counts = len(list(corpus)), len(corpus.ids)
            except tb.TextbitsError as error:
                counts = name in str(error), True
            assert counts[0] == counts[1]


def test_endlessly_nested_markup_is_a_broken_record(put):
    put("a.html", "<div>" * 10**5)
    put("a.eml", "Content-Type: text/html\n\n" + "<div>" * 10**5)
    for name in ("a.html", "a.eml"):
        with pytest.raises(tb.TextbitsError, match=f"{name}.* nested"):
            list(tb.read(name))


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_json_nested_up_to_the_limit(put, name):
    assert list(tb.read(put(name, '{"text": "a", "b": ' + "[" * 900 + "]" * 900 + "}"))) == ["a"]


A, B = {"text": "a b c"}, {"text": "d e f"}


@pytest.mark.parametrize(
    "top",
    [
        {"name": "my own data set", "data": [A, B], "authors": [{"n": 1}]},
        {"message": "ok", "data": [A, B]},
        {"status": "all is well", "result": {"items": [A, B]}},
        {"first": A, "second": B},
        {"message": None, "data": [A, B]},
        {"train": [A], "test": [B]},
        {"about": "two short texts", "sentences": ["a b c", "d e f"]},
        {"text": ["a b c", "d e f"], "label": [0, 1]},
        {"text": {"0": "a b c", "1": "d e f"}, "label": {"0": 0, "1": 1}},
    ],
)
def test_records_within_one_json_object_are_all_read(put, top):
    assert list(tb.read(put("a.json", json.dumps(top)))) == ["a b c", "d e f"]


def test_a_json_object_with_a_text_of_its_own_is_one_document(put):
    top = {"text": "the post itself", "replies": [A, B]}
    assert list(tb.read(put("a.json", json.dumps(top)))) == ["the post itself"]


@pytest.mark.parametrize("name", ["body", "message"])
def test_a_text_beside_records_is_refused_with_both_readings(put, name):
    top = json.dumps({name: "all went well", "data": [A, B]})
    put("a.json", top)
    with pytest.raises(tb.TextbitsError, match=f'text_field="{name}".*text_field="data.text"'):
        list(tb.read("a.json"))
    assert list(tb.read("a.json", text_field=name)) == ["all went well"]
    assert list(tb.read("a.json", text_field="data.text")) == ["a b c", "d e f"]
    with pytest.raises(tb.TextbitsError, match="records of 'data' one per line"):
        list(tb.read(put("a.jsonl", f"{top}\n{top}\n")))


def test_json_columns_are_joined_by_key(put):
    top = {"text": {"0": "a", "1": "b"}, "label": {"1": "y", "0": "x"}}
    assert tb.read(put("a.json", json.dumps(top))).field("label") == ["x", "y"]


def test_ids_of_any_size_are_exact(put):
    ids = [10**29, 10**29 + 1]
    assert tb.read(put("a.jsonl", "".join(f'{{"id": {n}, "text": ""}}\n' for n in ids))).ids == ids


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", b"one\n\xe9\ntwo"),
        ("a.csv", b"text\none\n\xe9\ntwo"),
        ("a.jsonl", b'"one"\n"\xe9"\n"two"'),
        ("a.json", b'["one", "\xe9", "two"]'),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_a_record_with_a_bad_byte_can_be_skipped(put, caplog, name, content, encoding):
    corpus = tb.read(put(name, content), per="line", encoding=encoding, skip_bad=True)
    assert list(corpus) == ["one", "two"]
    assert f"not valid {encoding.upper()} (see `encoding`): 1 ({name}, line" in caplog.text


def test_the_rest_of_a_cut_file_can_be_skipped(put, caplog):
    put("in/a.jsonl.gz", gzip.compress(b'"one"\n"two"\n"three"\n', 0)[:-12])
    put("in/b.jsonl", '"four"')
    with pytest.raises(tb.TextbitsError, match=r"a\.jsonl\.gz: the compressed data is cut short"):
        list(tb.read("in"))
    assert list(tb.read("in", skip_bad=True)) == ["one", "two", "four"]
    assert "Damaged files, of which the rest was skipped: 1" in caplog.text


def test_utf16_with_no_mark_is_not_taken_for_utf8(put):
    path = put("a.txt", "some words".encode("utf-16-le"))
    with pytest.raises(tb.TextbitsError, match="NUL bytes"):
        list(tb.read(path))
    assert list(tb.read(path, encoding="utf-16-le")) == ["some words"]


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_every_member_of_a_compressed_file_is_read_or_reported(put, suffix, library):
    member = library.compress(b"one\n")
    assert list(tb.read(put(f"a.txt.{suffix}", (member + bytes(4)) * 3))) == ["one\n" * 3]
    with pytest.raises(tb.TextbitsError, match="compressed data"):
        list(tb.read(put(f"a.txt.{suffix}", member + b"?" + member[1:])))


def test_zstd_with_a_long_window(put):
    frame = b"\x28\xb5\x2f\xfd\x00\xa8" + b"\x19\x00\x00one"  # a window of 2 GiB, one raw block
    assert list(tb.read(put("a.txt.zstd", frame))) == ["one"]


def test_an_array_is_not_passed_over_for_its_first_record(put):
    path = put("a.json", '{"train": [{"text": "a"}], "test": [{"id": 1}, {"text": "b"}]}')
    assert list(tb.read(path, skip_bad=True)) == ["a", "b"]


def test_a_list_of_texts_is_not_passed_over_for_a_comment_beside_it(put):
    path = put("a.json", '{"comment": "saved on Monday", "texts": ["one two", "three"]}')
    with pytest.raises(tb.TextbitsError, match=r"texts\.text"):
        list(tb.read(path))
    assert list(tb.read(path, text_field="texts.text")) == ["one two", "three"]


def test_a_status_message_does_not_hide_the_records(put):
    path = put("a.json", '{"message": "All is well", "data": [{"story": "It rained all day."}]}')
    with pytest.raises(tb.TextbitsError, match=r"data\.story"):
        list(tb.read(path))


def test_what_is_said_in_angle_brackets_is_no_style(put):
    path = put("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n<i>if</i> x <y and z> 3\n")
    assert list(tb.read(path)) == ["if x <y and z> 3"]


def test_an_equation_is_part_of_its_sentence(put):
    spaces = "http://schemas.openxmlformats.org"
    with zipfile.ZipFile("a.docx", "w") as package:
        package.writestr(
            "word/document.xml",
            f'<document xmlns="{spaces}/wordprocessingml/2006/main"><body><p><r><t>Solve </t></r>'
            f'<oMath xmlns="{spaces}/officeDocument/2006/math"><r><t>x+2=5</t></r></oMath>'
            "</p></body></document>",
        )
    assert list(tb.read("a.docx")) == ["Solve x+2=5"]
