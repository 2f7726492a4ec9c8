"""Folders, globs and pipes."""

import gzip
import io
import json
import os
import sys
import threading
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import textbits as tb
from textbits.corpus import paths


@pytest.fixture
def pipe(monkeypatch):
    def feed(content):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return "-"

    return feed


def test_a_folder_skips_hidden_and_foreign_files_in_one_note(put, caplog):
    for name in ("b.TXT", "a/c.md", ".d.txt", ".git/e.txt", "f.png", "~$g.xlsx"):
        put(f"in/{name}", name)
    Path("in/broken.txt").symlink_to("nowhere")
    assert tb.read("in").ids == ["in/a/c.md", "in/b.TXT"]
    (message,) = caplog.messages
    assert message.startswith("Skipped 5 files")
    assert "f.png" in list(tb.read("in", format="text"))


@pytest.mark.parametrize("path", ["in", "in/**/*.txt", "in/**", "in/*", "**/*.txt"])
def test_link_loops_end(put, path):
    put("in/sub/a.txt", "once")
    Path("in/sub/up").symlink_to("..")
    Path("in/sub/here").symlink_to(".")
    assert list(tb.read(path)) == ["once"]


def test_globs_and_names_that_look_like_them(put):
    put("a[1].txt", "bracket")
    put("src/b.py", "code")
    assert list(tb.read("a[1].txt", "src/*.py")) == ["bracket", "code"]
    assert list(tb.read("src/*")) == ["code"]


def test_a_file_named_twice_is_read_once(put, caplog):
    put("in/a.txt", "un")
    put("in/b.txt", "deux")
    Path("link.txt").symlink_to("in/a.txt")
    again = ["./in/a.txt", "in/*.txt", "link.txt", Path("in/a.txt").absolute().as_uri()]
    assert list(tb.read("in", *again)) == ["un", "deux"]
    assert "read once: 5" in caplog.text


def test_folders_without_inode_numbers_are_all_entered(put, monkeypatch):
    def unnumbered(*arguments, stat=os.stat, **options):
        mode, _, *rest = stat(*arguments, **options)
        return os.stat_result((mode, 0, *rest))

    put("in/a/a.txt", "un")
    put("in/b/b.txt", "deux")
    monkeypatch.setattr(os, "stat", unnumbered)
    assert list(tb.read("in")) == ["un", "deux"]


def test_backslashes_separate_on_windows(put, monkeypatch):
    put("in/a/b/c.txt", "deep")
    monkeypatch.setattr(os.path, "sep", "\\")
    assert [source.name for source in tb.read(r"in\**\*.txt").sources] == ["a/b/c.txt"]
    assert paths._below(r"C:\in\a\b.txt", paths._fixed_part(r"C:\in\*\b.txt")) == "a/b.txt"


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent.txt", "absent.txt does not exist"),
        ("", "does not exist"),
        ("*.csv", "No file matches"),
        ("pictures", "pictures holds no file of a kind"),
        ("a.pdf", "a.pdf: it is no PDF that can be opened"),
        ("a.rtf", "a.rtf as text: it is an RTF document"),
        ("a.parquet", "Cannot read a.parquet as Parquet"),
        ("a.xlsx", "Cannot read a.xlsx as a workbook"),
        ("a.mbox", "a.mbox is not an mbox"),
        ("a.txt.zst", "Cannot read a.txt.zst"),
        ("a.txt.xz", "Cannot read a.txt.xz"),
        ("a.txt.bz2", "Cannot read a.txt.bz2"),
        ("cut.txt.gz", "Cannot read cut.txt.gz"),
    ],
)
def test_a_file_named_outright_must_be_readable(put, path, message):
    put("pictures/a.png", "")
    put("cut.txt.gz", gzip.compress(b"some text")[:-9])
    if path.startswith("a."):
        put(path, "something else")
    with pytest.raises(tb.TextbitsError, match=message):
        list(tb.read(path))


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "mbox"])
def test_an_empty_file_has_no_records(put, suffix):
    assert list(tb.read(put(f"a.{suffix}", ""))) == []


@pytest.mark.parametrize("option", [{"per": "word"}, {"encoding": "base64"}, {"format": "doc"}])
def test_wrong_options(put, option):
    with pytest.raises(tb.TextbitsError, match="Unknown"):
        tb.read(put("a.txt", "a"), **option)


def test_standard_input_can_be_read_again(pipe):
    corpus = tb.read(pipe(b"a line of text\n" * 700_000), per="line")
    assert sum(map(len, corpus.batches())) == 700_000
    assert (
        sum(len(batch) for shard in corpus.shards(1 << 22) for batch in shard.batches()) == 700_000
    )


def test_a_single_pass_keeps_no_copy(pipe):
    corpus = tb.read(pipe(b"a line of text\n" * 700_000), per="line").once()
    assert sum(map(len, corpus.batches())) == 700_000
    with pytest.raises(tb.TextbitsError, match="cannot be read twice"):
        list(corpus)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (b'{"text": "un deux"}\n{"text": "un"}\n', []),
        (b'{"text": "un deux un"}\n', []),
        (gzip.compress(b'[{"text": "un deux un"}]'), []),
        (b"n,text\n1,un deux un\n", ["--input-format", "csv"]),
        (b"n;said\n1;un deux un\n", ["--text-field", "said"]),
        (b"{un} [deux] un", []),
    ],
    ids=range(6),
)
def test_the_format_of_standard_input(cli, pipe, content, flags):
    rows = json.loads(cli("count", pipe(content), "--format", "json", *flags).stdout)
    assert {row["symbol"]: row["count"] for row in rows} == {"un": 2, "deux": 1}


def test_parquet_on_standard_input(pipe):
    texts = [str(i) * 20 for i in range(100_000)]
    pq.write_table(pa.table({"text": texts}), out := io.BytesIO(), compression="none")
    assert list(tb.read(pipe(out.getvalue())).once()) == texts


def test_a_named_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=path.write_text, args=["one\ntwo\n"], daemon=True).start()
    corpus = tb.read(path, per="line")
    assert list(corpus) == list(corpus) == ["one", "two"]


@pytest.mark.parametrize(
    ("name", "content"), [("n.json", '{"a": {"b": 1}}'), ("n.json", "[1]"), ("n.csv", "id,n\n1,2")]
)
def test_figures_beside_a_corpus_are_skipped_with_a_note(put, caplog, name, content):
    put("in/a.txt", "some text")
    put(f"in/{name}", content)
    assert list(tb.read("in")) == ["some text"]
    assert f"no field of text: 1 (in/{name})" in caplog.text


def test_a_table_that_may_be_the_corpus_is_never_skipped(put):
    put("figures/a.csv", "x,y\n1,2\n3,4")
    put("mixed/a.txt", "some text")
    put("mixed/b.csv", "question,answer\nwhat is it for,it is for tea\n")
    for path in "figures", "figures/a.csv", "mixed":
        with pytest.raises(tb.TextbitsError, match="Cannot tell which field"):
            list(tb.read(path))


def test_a_field_asked_of_plain_text_is_not_ignored_in_silence(put, caplog):
    assert list(tb.read(put("a.txt", "n,text"), text_field="text")) == ["n,text"]
    assert "no fields (see `format`): 1 (a.txt)" in caplog.text


def test_only_a_mail_server_s_own_files_are_passed_over_beside_cur(put):
    for name in ("cur/a.txt", "courier-1901.txt", "dovecot.index.log", "courierimapuiddb"):
        put(f"in/{name}", "text")
    assert tb.read("in").ids == ["in/courier-1901.txt", "in/cur/a.txt"]


def test_a_mail_folder_may_have_the_name_of_a_server_s_file(put):
    for name in ("cur/1", "subscriptions/cur/2"):
        put(f"mail/{name}", "From: a@example.org\nSubject: hi\n\nhello\n")
    assert len(tb.read("mail")) == 2
