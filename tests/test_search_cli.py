import json
import os
import subprocess
import sys

import pytest

import textbits as tb

DOCUMENTS = {
    "d1": "The keeper lit the lighthouse every evening",
    "d2": "Ships passed the lighthouse \x1b[2J without stopping",
    "d 3": "Apples were falling in the orchard",
}


def write_records(path, texts):
    path.write_text("".join(json.dumps({"id": k, "text": v}) + "\n" for k, v in texts.items()))
    return path


@pytest.fixture
def index(cli, tmp_path):
    source, index = write_records(tmp_path / "docs.jsonl", DOCUMENTS), tmp_path / "index.tb"
    done = cli("index", source, "--id-field", "id", "-o", index)
    assert (done.returncode, done.stdout) == (0, "")
    assert "3 documents" in done.stderr
    assert "Language: en." in done.stderr
    return index


def test_hits_come_with_marked_snippets(cli, index):
    shown = cli("search", index, "lighthouse", "keepers").stdout
    assert "The [keeper] lit the [lighthouse] every evening" in shown.splitlines()[1]
    assert "\x1b" not in shown
    rows = json.loads(cli("search", index, "lighthouse keepers", "--format", "json").stdout)
    expected = tb.load(index).search("lighthouse keepers")
    assert [(row["id"], row["score"]) for row in rows] == [tuple(hit) for hit in expected]


def test_explanations_add_up(cli, index):
    done = cli("search", index, "keeper lit", "--explain", "--format", "json")
    rows = json.loads(done.stdout)
    assert [row["term"] for row in rows] == ["keeper", "lit", "keeper ~ lit"]
    assert sum(row["part"] for row in rows) == pytest.approx(rows[0]["score"])


def test_a_file_of_queries_gives_a_trec_run(cli, index, tmp_path):
    queries = write_records(tmp_path / "q.jsonl", {"q1": "ship lighthouse", "q2": "zebra"})
    call = "search", index, "--queries", queries, "--id-field", "id", "--format", "trec"
    lines = [line.split() for line in cli(*call, "--ranking", "bm25").stdout.splitlines()]
    assert [line[:4] + line[5:] for line in lines] == [
        ["q1", "Q0", "d2", "1", "textbits-bm25"],
        ["q1", "Q0", "d1", "2", "textbits-bm25"],
    ]
    write_records(queries, {"q1": "apples"})
    assert "'d 3' is not one word" in cli(*call).stderr


def test_a_text_file_has_a_query_a_line(cli, index, tmp_path):
    (tmp_path / "q.txt").write_text("apple\nships\n")
    rows = json.loads(
        cli("search", index, "--queries", tmp_path / "q.txt", "--format", "json").stdout
    )
    assert [(row["query"], row["id"]) for row in rows] == [(1, "d 3"), (2, "d2")]


def test_no_match_is_no_error(cli, index):
    for query in ("", "zebra"):
        done = cli("search", index, query, "--format", "json")
        assert (done.returncode, json.loads(done.stdout)) == (0, [])


def test_wrong_calls_and_bad_data(cli, index, tmp_path):
    source = tmp_path / "docs.jsonl"
    before = source.read_bytes()
    assert cli("search", index).returncode == 2
    assert cli("index", source, "-o", index, "--language", "klingon!").returncode == 2
    assert cli("search", source, "ship").returncode == 1
    assert cli("index", source, "-o", source).returncode != 0
    assert source.read_bytes() == before
    assert cli("index", source, "-o", index, "--no-keep-texts").returncode == 0
    assert "snippet" not in cli("search", index, "ship").stdout
    assert "keeps no texts" in cli("search", index, "ship", "--snippets").stderr


def test_a_text_is_not_replaced_by_an_index_unasked(cli, tmp_path):
    first, second = tmp_path / "a.txt", tmp_path / "b.txt"
    first.write_text("my only copy")
    second.write_text("another text")
    assert cli("index", "-o", first, second).returncode == 2
    with pytest.raises(tb.TextbitsError, match="overwrite"):
        tb.Index.build(second).save(first)
    assert first.read_text() == "my only copy"
    assert cli("index", "-o", first, second, "--overwrite").returncode == 0
    assert tb.load(first).ids == [str(second)]


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX")
def test_an_index_is_no_more_readable_than_its_texts(tmp_path):
    source, index = write_records(tmp_path / "private.jsonl", DOCUMENTS), tmp_path / "index.tb"
    source.chmod(0o600)
    subprocess.run([sys.executable, "-m", "textbits", "index", source, "-o", index], check=True)
    assert index.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "flags",
    [
        "--text-field q",
        "--id-field q",
        "--encoding utf-8",
        "--input-format csv",
        "--no-header",
        "--threads 1",
        "--explain --format trec",
        "--no-snippets --format trec",
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(cli, index, flags):
    done = cli("search", index, "ship", *flags.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert "has no effect" in done.stderr


def test_a_language_that_cannot_take_effect_is_refused(cli, tmp_path):
    call = "index", "--text", "cats", "-o", tmp_path / "index.tb", "--tokenizer"
    assert cli(*call, "words", "--language", "auto").returncode == 2
    assert cli(*call, "chars", "--language", "en").returncode == 2
    assert cli(*call, "words", "--language", "en").returncode == 0


@pytest.mark.parametrize(
    ("name", "content", "ids"),
    [
        ("q.tsv", "q7\tapple\nq8\tships passing by\n", ["q7", "q8"]),
        ("q.tsv", "7\tapple\n8\tships\n", ["7", "8"]),
        ("q.txt", 'q7\t"apple\nq8\tships passing by\n', ["q7", "q8"]),
        ("q.txt", "apple\nships\tpassing by\n", [1, 2]),
        (
            "topics.301-302",
            "<top>\n<num> Number: 301\n<title> apple\n\n<desc> Description:\nA ship.\n</top>\n"
            "<top>\n<num>302</num><title>\nTopic: ships</title></top>",
            ["301", "302"],
        ),
        ("q.csv", "qid,query\n7,apple\n8,ships\n", ["7", "8"]),
        ("q.csv", "id,text\n7,apple\n8,ships\n", ["7", "8"]),
        ("q.csv", "topic,question\nfruit trees in autumn,apple\nthe sea at night,ships\n", [1, 2]),
        ("q.json", '[{"qid": 7, "query": "apple"}, {"qid": 8, "query": "ship"}]', [7, 8]),
        ("q.csv", "query\napple\nships\n", [1, 2]),
        ("q.jsonl", '{"query_id": 7, "query": "apple"}\n{"query_id": 8, "query": "ship"}', [7, 8]),
        ("q.jsonl", '{"_id": "a", "text": "apple"}\n{"text": "ships"}', ["a", "q.jsonl:2"]),
    ],
)
def test_every_query_is_run_under_its_own_id(cli, index, tmp_path, monkeypatch, name, content, ids):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(content)
    rows = json.loads(cli("search", index, "--queries", name, "--format", "json").stdout)
    assert [(row["query"], row["id"]) for row in rows] == [(ids[0], "d 3"), (ids[1], "d2")]


def test_add_refuses_a_text_field_that_an_index_of_fields_would_ignore(cli, tmp_path):
    index, more = tmp_path / "fields.tb", tmp_path / "more.jsonl"
    tb.Index.build([{"id": 1, "title": "a", "body": "b"}], fields=["title", "body"]).save(index)
    more.write_text('{"id": 2, "title": "c", "body": "d", "note": "e"}')
    result = cli("add", index, more, "--text-field", "note")
    assert (result.returncode, "--text-field" in result.stderr) == (2, True)
    assert len(tb.load(index)) == 1


def test_a_name_with_two_weights_is_refused(cli, tmp_path):
    records, saved = tmp_path / "a.jsonl", tmp_path / "a.tb"
    records.write_text('{"text": "win", "label": "a"}\n{"text": "lunch", "label": "b"}')
    for line in (
        ["index", "--field", "text=2", "--field", "text=3"],
        ["classifier", "train", "--class-weight", "a=2,a=3"],
    ):
        result = cli(*line, records, "-o", saved)
        assert (result.returncode, "two weights" in result.stderr) == (2, True)
