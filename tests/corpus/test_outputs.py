"""What an output may replace, who may read it, and updates from several processes."""

import io
import json
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import textbits as tb
from textbits.core import container, outputs
from textbits.models.detector.letters import DATA

TEXT = "le chat dort sur le mur\n"
WRITERS = ["index -o", "count -o", "lm train -o", "analyze --html"]

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs modes and owners")


def mode(path):
    return Path(path).stat().st_mode & 0o777


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize("command", WRITERS)
def test_an_output_replaces_only_its_own_kind(cli, put, command):
    call = [*command.split(), put("a.txt", "precious"), put("b.txt", TEXT)]
    refused = cli(*call)
    assert (refused.returncode, Path("a.txt").read_text()) == (2, "precious")
    assert "--overwrite" in refused.stderr
    assert cli(*call, "--overwrite").returncode == cli(*call).returncode == 0
    assert cli(*command.split(), "b.txt", "b.txt", "--overwrite").returncode == 2


@pytest.mark.parametrize(
    "name", [f"m.arpa{end}" for end in ("", ".gz", ".bz2", ".xz", ".zst", ".zstd")]
)
def test_an_arpa_file_replaces_only_another(put, name):
    model = tb.LanguageModel.train(TEXT)
    model.to_arpa(put(name, ""))
    model.to_arpa(name)
    with pytest.raises(tb.TextbitsError, match="overwrite=True"):
        model.to_arpa(put(name, "precious"))


def test_a_saved_object_does_not_replace_one_of_another_class(put):
    tb.count(TEXT).save("a.tb")
    with pytest.raises(tb.TextbitsError, match="not a textbits Index"):
        tb.Index.build([TEXT]).save("a.tb")
    tb.Index.build([TEXT]).save("a.tb", overwrite=True)
    assert isinstance(tb.load("a.tb"), tb.Index)


@posix
@pytest.mark.parametrize("source_mode", [0o600, 0o640, 0o644])
@pytest.mark.parametrize("command", [*WRITERS, "filter --min-length 1 -o"])
def test_an_output_is_no_more_readable_than_its_source(cli, put, command, source_mode):
    Path(put("a.txt", TEXT)).chmod(source_mode)
    assert cli(*command.split(), "out", "a.txt").returncode == 0
    assert {mode(path) for path in Path().rglob("*") if path.is_file()} == {source_mode}


@posix
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("command", [*WRITERS, "filter --min-length 1 -o"])
def test_what_is_made_from_a_pipe_is_private_until_it_is_shared(
    cli, put, monkeypatch, command, named
):
    def run():
        reading, writing = os.pipe()
        os.write(writing, TEXT.encode())
        os.close(writing)
        with os.fdopen(reading) as stream:
            monkeypatch.setattr(sys, "stdin", stream)
            assert (
                cli(*command.split(), "out", f"/dev/fd/{reading}" if named else "-").returncode == 0
            )
        return {mode(path) for path in Path().rglob("*") if path.is_file()}

    assert run() == {0o600}
    if Path("out").is_file():
        Path("out").chmod(0o644)
        assert run() == {0o644}


@posix
@pytest.mark.parametrize("door", ["corpus", "strings", "url", "stdin", "saved"])
def test_privacy_follows_the_text_in_python(put, monkeypatch, door):
    tb.count(TEXT).save("old.tb")
    shutil.copy("old.tb", "private.tb")
    for name in (put("a.txt", TEXT), "private.tb"):
        Path(name).chmod(0o600)
    with Path("a.txt").open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        counts = {
            "corpus": lambda: tb.count(tb.read("a.txt")),
            "strings": lambda: tb.count(list(tb.read("a.txt"))),
            "url": lambda: tb.count(tb.read(Path("a.txt").absolute().as_uri())),
            "stdin": lambda: tb.count(tb.read("-")),
            "saved": lambda: tb.load("private.tb"),
        }[door]()
    counts.save("new.tb")
    counts.save("old.tb")
    assert mode("new.tb") == mode("old.tb") == 0o600


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid(), reason="needs root")
def test_owners_and_groups(put):
    tb.count(TEXT).save("old.tb")
    os.chown("old.tb", 1234, 5678)
    for name in ("old.tb", put("a.txt", TEXT)):
        Path(name).chmod(0o640)
    os.chown("a.txt", 0, 5678)
    for name in ("old.tb", "new.tb"):
        tb.count(Path("a.txt")).save(name)
    status = Path("old.tb").stat()
    assert (status.st_uid, status.st_gid, mode("old.tb")) == (1234, 5678, 0o640)
    assert mode("new.tb") == 0o600  # its group is not the one that may read the source


@pytest.mark.slow
def test_updates_under_the_lock_are_all_kept(put):
    code = """if 1:
        import time, textbits as tb
        with tb.locked("a.tb"):
            counts = tb.load("a.tb")
            time.sleep(0.2)
            (counts + tb.count("un")).save("a.tb")"""
    tb.count("un").save("a.tb")
    for process in [subprocess.Popen([sys.executable, "-c", code]) for _ in range(4)]:
        assert process.wait() == 0
    assert tb.load("a.tb")["un"] == 5


def test_a_loaded_model_does_not_change_with_its_file(put):
    tb.LanguageModel.train(TEXT).save("a.tb")
    model = tb.load("a.tb")
    before = model.score(TEXT)
    tb.LanguageModel.train("le mur dort sur le chat").save("b.tb")
    shutil.copyfile("b.tb", "a.tb")
    assert model.score(TEXT) == before != tb.load("a.tb").score(TEXT)


def test_a_mapped_model_scores_as_one_that_was_read(put):
    tb.LanguageModel.train(TEXT).save("a.tb")
    assert tb.load("a.tb", mmap=True).score(TEXT) == tb.load("a.tb").score(TEXT)


@pytest.mark.parametrize("file", sorted(DATA.glob("*.tb")), ids=lambda file: file.name)
def test_the_packaged_files_pass_the_check_that_loading_them_skips(file):
    kind = file.read_bytes()[40:].split(b'"', 4)[3].decode()
    checked, trusted = container.open_saved(file, kind), container.open_packaged(file, kind)
    assert all(map(np.array_equal, checked.arrays.values(), trusted.arrays.values()))


def test_a_closed_folder_keeps_its_texts_private(cli, put):
    Path(put("mail/a.txt", "le chat dort")).parent.chmod(0o700)
    for output in ("outside.tb", "mail/inside.tb"):
        assert cli("index", "mail/a.txt", "-o", output).returncode == 0
    assert (mode("outside.tb"), mode("mail/inside.tb")) == (0o600, 0o644)


def test_a_write_protected_file_stays(cli, put):
    tb.count("le chat").save("a.tb")
    Path("a.tb").chmod(0o444)
    for output in ("a.tb", "-", "new/"):
        assert cli("count", "--text", "le loup", "-o", output).returncode == 2
    assert ([path.name for path in Path().iterdir()], "chat" in tb.load("a.tb")) == (["a.tb"], True)


def test_an_output_that_is_written_while_reading_is_private(cli, put):
    Path(put("a.txt", "le chat dort")).chmod(0o600)
    assert cli("extract", "a.txt", "-o", "a.jsonl").returncode == 0
    assert mode("a.jsonl") == 0o600


def test_an_update_does_not_undo_a_rebuild(put):
    tb.count("old").save("a.tb")
    with tb.locked("a.tb"):
        tb.count("old, updated").save("a.tb")
        with ThreadPoolExecutor() as pool:
            pool.submit(tb.count("rebuilt").save, "a.tb").result()
        with pytest.raises(tb.TextbitsError, match="was replaced"):
            tb.count("old, updated again").save("a.tb")
    assert tb.load("a.tb").symbols == ["rebuilt"]


def test_upsert_replaces_no_document_by_another_s_id(cli, put):
    old, new = put("a.csv", "id,sku,text\n1,2,apple\n2,1,pear\n"), "id,sku,text\n1,2,red apple\n"
    cli("index", old, "--id-field", "sku", "-o", "a.tb")
    assert "--id-field" in cli("add", "a.tb", put("b.csv", new), "--upsert").stderr
    assert cli("add", "a.tb", "b.csv", "--upsert", "--id-field", "id").returncode == 2
    assert cli("add", "a.tb", "b.csv", "--upsert", "--id-field", "sku").returncode == 0
    assert [tb.load("a.tb").search(word).ids for word in ("red", "pear")] == [["2"], ["1"]]
    cli("index", put("c.csv", "text\napple\npear\n"), "-o", "c.tb")
    assert "no ids" in cli("add", "c.tb", put("c.csv", "text\nripe pear\n"), "--upsert").stderr
    cli("index", put("d.csv", "id,text\n,apple\n7,pear\n"), "-o", "d.tb")
    assert "no ids" in cli("add", "d.tb", put("d.csv", "id,text\n,fig\n"), "--upsert").stderr


@pytest.mark.parametrize("source", ["-", "empty.txt", "empty.jsonl"])
@pytest.mark.parametrize("command", WRITERS)
def test_an_empty_input_replaces_nothing(cli, put, monkeypatch, command, source):
    good = [*command.split(), "out", put("a.txt", TEXT)]
    cli(*good)
    before = Path("out").read_bytes()
    put(source, "")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    assert cli(*command.split(), "out", source).returncode == 1
    assert Path("out").read_bytes() == before
    assert cli(*good).returncode == 0  # the process is not marked by it


def classifier_of(texts):
    return tb.Classifier.train([*texts, "", ""][:2], ["a", "b"])


@pytest.mark.parametrize("make", [tb.count, tb.Index.build, classifier_of])
def test_a_result_of_no_text_replaces_only_its_like(put, make):
    make([]).save("a.tb")
    make([]).save("a.tb")
    make([TEXT]).save("a.tb")
    with pytest.raises(tb.TextbitsError, match="was empty"):
        make([""]).save("a.tb")
    make([""]).save("a.tb", overwrite=True)


@pytest.mark.parametrize("command", ["add index.tb -", "classifier learn model.tb - --label a"])
def test_an_empty_pipe_updates_nothing(cli, put, monkeypatch, command):
    tb.Index.build([TEXT]).save("index.tb")
    tb.Classifier.train([TEXT, "un loup"], ["a", "b"], method="markov").save("model.tb")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    assert "was empty" in cli(*command.split()).stderr


def test_the_last_document_can_be_removed_but_not_from_a_protected_index(cli, put):
    tb.Index.build([TEXT], ["a"]).save("a.tb")
    Path("a.tb").chmod(0o444)
    said = cli("remove", "a.tb", "a").stderr
    assert ("write-protected" in said, "overwrite" in said) == (True, False)
    Path("a.tb").chmod(0o644)
    assert (cli("remove", "a.tb", "a").returncode, len(tb.load("a.tb"))) == (0, 0)


@posix
def test_texts_in_memory_are_filtered_in_private_and_leave_later_saves_alone(put):
    model = tb.LanguageModel.train(TEXT)
    for _ in range(2):
        tb.filter([TEXT, "x"], "out", min_length=2, model=model)
    model.save("a.tb")
    assert (mode("out/kept/texts.jsonl"), mode("a.tb")) == (0o600, 0o644)


def test_upsert_does_not_take_another_folder_s_file_for_the_same(cli, put, monkeypatch):
    put("x/n.txt", "apple"), put("y/n.txt", "pear"), put("y/m.txt", "plum")

    def upsert(folder, name):
        monkeypatch.chdir(f"../{folder}")
        return cli("add", "../a.tb", name, "--upsert").returncode

    monkeypatch.chdir("x")
    cli("index", "n.txt", "-o", "../a.tb")
    calls = ("y", "n.txt"), ("y", "m.txt"), ("y", "n.txt"), ("y", "m.txt")
    assert [upsert(*call) for call in calls] == [2, 0, 2, 0]
    assert tb.load("../a.tb").search("apple").ids == ["n.txt"]


def test_upsert_follows_a_folder_that_has_moved(cli, put, monkeypatch):
    monkeypatch.chdir(Path(put("x/n.txt", "apple")).parent)
    cli("index", "n.txt", "-o", "a.tb")
    monkeypatch.chdir("..")
    monkeypatch.chdir(Path("x").rename("y"))
    Path("n.txt").write_text("pear")
    assert cli("add", "a.tb", "n.txt", "--upsert").returncode == 0
    assert tb.load("a.tb").search("pear").ids == ["n.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="/dev/fd holds links only there")
def test_a_redirected_file_keeps_its_folder_s_privacy(cli, put, monkeypatch):
    Path(put("mail/a.txt", "le chat dort")).parent.chmod(0o700)
    with Path("mail/a.txt").open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        cli("index", "-", "-o", "a.tb")
    assert mode("a.tb") == 0o600


@pytest.mark.parametrize(
    "call",
    [
        "index a.txt --stop-words side.txt -o side.txt",
        "index a.txt --metadata zip://meta.csv::side.zip -o side.zip",
        "filter a.txt -o clean --exclude side.txt --exclude-words 2 --html side.txt",
        "filter a.txt -o clean --rules gopher --thresholds side.toml --html side.toml",
    ],
)
def test_overwrite_spares_a_side_input(cli, put, call):
    put("a.txt", TEXT), put("side.txt", "le loup"), put("side.toml", "min_characters = 4")
    with zipfile.ZipFile("side.zip", "w") as archive:
        archive.writestr("meta.csv", "file,year\na.txt,1900\n")
    before = (side := Path(call.split()[-1])).read_bytes()
    assert "is also an input" in cli(*call.split(), "--overwrite").stderr
    assert side.read_bytes() == before


def test_filter_replaces_no_result_that_it_reads_as_a_side_input(cli, put):
    put("raw/a.txt", TEXT), put("new.txt", "le loup\n")
    for least in (1, 2):  # results below the input folder are not read, so they may be replaced
        assert cli("filter", "raw", "-o", "raw/clean", "--min-length", least).returncode == 0
    call = "filter new.txt -o raw/clean --exclude raw/clean/kept --exclude-words 2 --overwrite"
    assert "is also an input" in cli(*call.split()).stderr
    assert Path("raw/clean/kept/a.txt").read_text() == TEXT


@pytest.mark.parametrize("more", ["", ', "year_": 0'])
def test_extract_keeps_a_field_that_the_metadata_also_has(cli, put, more):
    lines = f'{{"id": "a", "text": "x", "year": 1}}\n{{"id": "b", "text": "y", "year": 2{more}}}\n'
    found = cli("extract", put("a.jsonl", lines), "--metadata", put("m.csv", "id,year\na,1900\n"))
    first, second = map(json.loads, found.stdout.splitlines())
    assert (first["year"], first["year_"]) == (1900, 1)
    assert (second["year"], second["year__" if more else "year_"]) == (None, 2)


def test_a_command_does_not_read_what_it_prints(cli, put, monkeypatch):
    with Path(put("a.txt", TEXT)).open("a") as stream, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", stream)
        assert "printed to" in cli("extract", "a.txt").stderr
    assert Path("a.txt").read_text() == TEXT


@posix
def test_names_and_old_results_are_as_private_as_their_sources(put):
    source = Path(put("a.txt", "write to ann@corp.org\nshort\n"))
    tb.filter(source, "out", min_length=9)
    source.chmod(0o600)
    tb.filter(source, "out", min_length=9, edit="mail")
    folders = "kept", "dropped", "scores", ".textbits-filter/replaced"
    assert {mode(f"out/{name}") for name in folders} == {0o700}


@posix
def test_a_model_that_is_imported_from_a_pipe_is_private(put):
    tb.LanguageModel.train(TEXT).to_arpa("a.arpa")
    reading, writing = os.pipe()
    os.write(writing, Path("a.arpa").read_bytes())
    os.close(writing)
    tb.LanguageModel.from_arpa(f"/dev/fd/{reading}").save("a.tb")
    os.close(reading)
    assert mode("a.tb") == 0o600


@posix
@pytest.mark.parametrize("path", ["home/a.txt", "link/../a.txt"])
def test_a_folder_that_was_closed_since_it_was_read_counts(put, path):
    put("home/a.txt", TEXT), put("home/work/b.txt", TEXT)
    Path("link").symlink_to("home/work")
    tb.count(tb.read(path))
    Path("home").chmod(0o700)
    tb.count(tb.read(path)).save("a.tb")
    assert mode("a.tb") == 0o600


def test_a_file_is_left_out_or_the_user_is_told(put, caplog):
    put("in/a.txt", TEXT), put("in/private.txt", TEXT)
    assert tb.read("in").where("@file != in/private.txt").ids == ["in/a.txt"]
    for spelling in ("private.txt", "./in/private.txt", Path("in/private.txt").absolute()):
        with pytest.raises(tb.TextbitsError, match=r"as in/private\.txt"):
            tb.read("in").where(f"@file != {spelling}")
    assert not caplog.text
    tb.read("in").where("@file != in/privat.txt")
    assert "leaves none out" in caplog.text


def test_a_whole_text_is_not_upserted_beside_its_old_sentences(put):
    index = tb.Index.build(tb.read(put("a.txt", "One here. Two there."), per="sentence"))
    with pytest.raises(tb.TextbitsError, match="would stay"):
        index.upsert(["Three."], ["a.txt"])


def test_upsert_does_not_take_its_ids_from_another_field(cli, put):
    cli("index", put("a.csv", "doc_id,text\n1,apple\n3,pear\n"), "-o", "a.tb")
    call = "add", "a.tb", put("b.csv", "id,doc_id,text\n1,3,cherry\n"), "--upsert"
    assert [cli(*call).returncode, cli(*call, "--id-field", "doc_id").returncode] == [2, 0]
    assert tb.load("a.tb").search("apple cherry").ids == ["1", "3"]


@posix
def test_a_pipe_is_private_after_a_public_file_too(cli, put, monkeypatch):
    reading, writing = os.pipe()
    os.write(writing, b"my secret\n")
    os.close(writing)
    with os.fdopen(reading) as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        call = "filter", put("a.txt", TEXT), "-", "--input-format", "text", "--dedup", "-o", "out"
        assert cli(*call).returncode == 0
    assert (mode("out/kept"), mode("out/kept/stdin.txt")) == (0o700, 0o600)


@posix
def test_examples_are_closed_with_the_folder_that_they_came_from(put):
    put("in/a.txt", TEXT)
    tb.filter(Path("in"), "out", min_length=99)
    Path("in").chmod(0o700)
    tb.filter(Path("in"), "out", min_length=99)
    assert mode("out/.textbits-filter") == 0o700


@posix
def test_of_several_writers_of_one_new_table_only_one_succeeds(put):
    together = threading.Barrier(4)

    def write(name):
        with suppress(tb.TextbitsError):
            with outputs.write_output(name, outputs.TABLE) as stream:
                stream.write(b"mine")
                together.wait()
            return True
        return False

    with ThreadPoolExecutor(4) as pool:
        assert [sum(pool.map(write, [f"{n}.csv"] * 4)) for n in range(10)] == [1] * 10


def test_a_title_with_a_colon_is_no_part_of_a_document(put):
    index = tb.Index.build(["A ship."], ids=["Trek: Voyager"])
    index.upsert(tb.read(put("a.jsonl", '{"id": "Trek", "text": "A saga."}'), per="sentence"))
    assert index.ids == ["Trek: Voyager", "Trek:1"]


def test_parts_do_not_take_their_ids_from_another_field(put):
    index = tb.Index.build(tb.read(put("a.jsonl", '{"id": 1, "text": "One sea."}'), per=200))
    with pytest.raises(tb.TextbitsError, match="ids came from 'id'"):
        index.upsert(tb.read(put("b.jsonl", '{"doc_id": 1, "text": "Another."}'), per=200))


def test_a_condition_lets_no_upsert_erase_a_field(put):
    index = tb.Index.build([{"id": 1, "text": "Old sea.", "year": 1999}], keep_fields=["year"])
    new = '{"id": 2, "text": "A", "n": 0, "year": 2020}\n{"id": 1, "text": "New sea.", "n": 0}'
    with pytest.raises(tb.TextbitsError, match="would lose its year"):
        index.upsert(tb.read(put("a.jsonl", new)).where("n = 0"))
