import contextlib
import io
import itertools
import json
import ntpath
import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import xxhash
from http_server import SECRETS
from killing import Killed, stop_after

import textbits as tb
from textbits.core import outputs, progress
from textbits.corpus.paths import resolver
from textbits.jobs.filter.folder import Folder, LocalFolder
from textbits.jobs.filter.ledger import Hold, Ledger

RULES = {"min_length": 90, "shard_size": 30_000, "threads": 1}


def test_a_run_stopped_at_any_rename_or_deletion_resumes(source, tmp_path, results, monkeypatch):
    tb.filter(source, tmp_path / "whole", **RULES)
    for steps in itertools.count():
        out = tmp_path / str(steps)
        tb.filter(source, out, **RULES | {"min_length": 50, "shard_size": 50_000})
        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            stop_after(steps, patch)
            tb.filter(source, out, **RULES)
            break
        tb.filter(source, out, **RULES)
        assert results(out) == results(tmp_path / "whole")
    assert steps > 10


def test_only_what_is_missing_is_redone(source, out, results):
    first = tb.filter(source, out, **RULES)
    before, untouched = results(out), (out / "kept/in-00000.jsonl").stat()
    (out / "dropped/in-00001.jsonl").unlink()
    again = tb.filter(source, out, **RULES)
    assert (again, again.resumed, results(out)) == (first, first.shards - 1, before)
    assert (out / "kept/in-00000.jsonl").stat().st_mtime_ns == untouched.st_mtime_ns


@pytest.mark.parametrize("change", ["input", "same size", "model", "limit", "shards", "field"])
def test_a_change_is_noticed(source, out, tmp_path, model, english, results, change, caplog):
    rules = RULES | {"model": shutil.copy(model, tmp_path), "percentile": 50}
    tb.filter(source, out, **rules)
    before, corpus, status = results(out), tb.read(source), source.stat()
    if change == "input":
        source.write_text("".join(source.read_text().splitlines(True)[:100]))
    elif change == "same size":
        source.write_text(source.read_text().replace(" le ", " xy "))
        os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif change == "model":
        tb.LanguageModel.train(english).save(rules["model"])
    elif change == "field":
        corpus = tb.read(source, id_field="text")
    else:
        rules |= {"percentile": 20} if change == "limit" else {"shard_size": 50_000}
    assert tb.filter(corpus, out, **rules).resumed == 0
    assert "have changed" in caplog.text
    tb.filter(corpus, tmp_path / "fresh", **rules)
    assert before != results(out) == results(tmp_path / "fresh")


def test_other_peoples_files_stay(source, out):
    tb.filter(source, out, **RULES)
    theirs = [out / name for name in ("notes.txt", "kept/mine.jsonl", "kept/in-00001.jsonl")]
    for path in theirs:
        path.write_text("mine")
    tb.filter(source, out, min_length=50)
    assert [path.read_text() for path in theirs] == ["mine"] * 3
    assert not (out / "kept/in-00000.jsonl").exists()


@pytest.mark.parametrize("name", ["kept/in.jsonl", "scores/in.jsonl", "summary.json"])
@pytest.mark.parametrize("edited", [False, True])
def test_a_file_in_the_way_is_refused(source, out, name, edited, results):
    (out / name).parent.mkdir(parents=True)
    if edited:
        tb.filter(source, out, min_length=90)
    (out / name).write_bytes((out / name).read_bytes().swapcase() if edited else b"mine")
    before = results(out)
    with pytest.raises(tb.TextbitsError, match=f"{name} is in the way"):
        tb.filter(source, out, min_length=50, overwrite=True)
    assert results(out) == before


def test_results_of_other_inputs_are_replaced_only_on_request(source, out, results):
    tb.filter(source, out, min_length=90)
    other = source.rename(source.with_name("other.jsonl"))
    with pytest.raises(tb.TextbitsError, match="overwrite=True"):
        tb.filter(other, out, min_length=90)
    tb.filter(other, out, min_length=90, overwrite=True)
    assert results(out / "kept").keys() == {"other.jsonl"}


def test_a_mistyped_field_discards_nothing(source, out, results):
    tb.filter(source, out, **RULES)
    before = results(out)
    with pytest.raises(tb.TextbitsError, match="no field 'txet'"):
        tb.filter(tb.read(source, text_field="txet"), out, **RULES)
    assert results(out) == before


def test_results_are_not_taken_for_inputs(source, out, tmp_path):
    first = tb.filter(tmp_path, out, **RULES)
    assert tb.filter(tmp_path, out, **RULES) == first
    for inside in (out, out / "kept", out / "kept/in-00000.jsonl"):
        with pytest.raises(tb.TextbitsError, match="among the results"):
            tb.filter(inside, out, **RULES)
    with pytest.raises(tb.TextbitsError, match="is a file"):
        tb.filter(source, source, **RULES)


def test_inputs_are_not_taken_for_results(source, tmp_path):
    (tmp_path / "scores").mkdir()
    (tmp_path / "scores/football.txt").write_text("Deux buts à un, après prolongation.")
    with pytest.raises(tb.TextbitsError, match="Choose another output"):
        tb.filter(tmp_path, tmp_path, **RULES)


def test_a_later_run_takes_the_folder_over(source, out, tmp_path, results, monkeypatch):
    monkeypatch.setattr(LocalFolder, "locked", Folder.locked)  # as on a disk with no locks

    def interrupt(*_):
        progress.listener.set(None)
        tb.filter(source, out, min_length=50)

    token = progress.listener.set(interrupt)
    with pytest.raises(tb.TextbitsError, match="Another run"):
        tb.filter(source, out, **RULES)
    progress.listener.reset(token)
    tb.filter(source, tmp_path / "later", min_length=50)
    assert results(out) == results(tmp_path / "later")


@pytest.fixture
def raw(tmp_path):
    (folder := tmp_path / "raw").mkdir()
    for name in "ab":
        (folder / f"{name}.txt").write_text(f"{name}\n{name * 9}\n")
    return folder


@pytest.mark.parametrize("min_length", [5, 1])
def test_results_outlive_their_input(raw, out, results, min_length):
    tb.filter(raw, out, min_length=5)
    (raw / "a.txt").unlink()
    summary = tb.filter(raw, out, min_length=min_length)
    assert (results(out)["kept/a.txt"], results(out)["dropped/a.txt"]) == (b"a" * 9 + b"\n", b"a\n")
    assert (summary.documents, summary.kept) == (4, 2 if min_length == 5 else 3)
    tb.filter(raw, out, min_length=min_length, overwrite=True)
    assert results(out / "kept").keys() == {"b.txt"}


def test_a_folder_may_be_emptied_and_refilled(raw, out, results):
    tb.filter(raw, out, min_length=5)
    shutil.rmtree(raw)
    (raw / "new").mkdir(parents=True)
    (raw / "c.txt").write_text("c" * 9)
    (other := raw.with_name("a.txt")).write_text("another a")
    tb.filter([other, raw], out, min_length=5)
    assert results(out / "kept").keys() == {"a.txt", "b.txt", "c.txt", "2/a.txt"}
    assert results(out)["kept/a.txt"] == b"a" * 9 + b"\n"


@pytest.mark.parametrize("piped", [True, False])
def test_other_texts_do_not_replace_the_first(out, results, monkeypatch, piped):
    def run(text, **options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        tb.filter(tb.read("-") if piped else [text], out, **{"min_length": 1} | options)
        return list(tb.read(out / "kept"))

    assert run("first") == run("first", min_length=2) == ["first"]
    before = results(out)
    with pytest.raises(tb.TextbitsError, match="overwrite=True"):
        run("second")
    assert results(out) == before
    assert run("second", overwrite=True) == ["second"]


@pytest.mark.parametrize("name", ["in.jsonl", "other.jsonl"])
def test_a_broken_input_discards_nothing(source, out, results, name):
    tb.filter(source, out, **RULES)
    before, broken = results(out), source.with_name(name)
    broken.write_text(source.read_text() + "{broken\n")
    with pytest.raises(tb.TextbitsError, match="line 601"):
        tb.filter(broken, out, **RULES | {"min_length": 50}, overwrite=True)
    assert results(out) == before


def test_an_input_deleted_after_a_stopped_run_keeps_one_whole_set_of_results(
    source, raw, tmp_path, monkeypatch
):
    for steps in itertools.count():
        out, copy = tmp_path / str(steps), Path(shutil.copy(source, raw))
        tb.filter(raw, out, min_length=50, threads=1)
        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            stop_after(steps, patch)
            tb.filter(raw, out, **RULES | {"shard_size": 60_000})
            break
        copy.unlink()
        assert tb.filter(raw, out, **RULES).documents == 604
        files = [*out.glob("kept/in*"), *out.glob("dropped/in*")]
        assert sorted(tb.read(files).ids) == list(range(600))
    assert steps > 10


def test_skipped_records_are_remembered(source, out):
    source.write_text(source.read_text() + "{broken\n" * 2)
    for _ in range(2):
        summary = tb.filter(tb.read(source, skip_bad=True), out, **RULES)
        assert json.loads((out / "summary.json").read_text())["skipped"] == summary.skipped == 2
    assert summary.resumed == summary.shards


def test_a_damaged_result_does_not_pass_as_whole(source, out):
    tb.filter(source, out, min_length=90)
    status = (file := out / "kept/in.jsonl").stat()
    file.write_bytes(bytes(status.st_size))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(tb.TextbitsError, match="changed, or damaged"):
        tb.filter(source, out, min_length=90)


def test_files_are_synced_before_they_are_renamed(source, out, monkeypatch):
    synced, renamed, replace = set(), [], os.replace

    def checked(old, new):
        renamed.append(os.lstat(old).st_ino in synced)
        replace(old, new)

    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(os, "replace", checked)
    tb.filter(source, out, **RULES)
    assert {file.stat().st_ino for file in out.glob("kept/*")} <= synced
    assert set(renamed) == {True}


@pytest.mark.parametrize("withheld", [(), ("ETag",), ("ETag", "Content-Length")])
def test_a_url_is_redone_unless_known_to_be_unchanged(server, out, results, withheld):
    server.withheld = withheld
    for text in (b"le chat", b"le loup"):
        server.files["/a.txt"] = text
        tb.filter(tb.read(server.url("/a.txt")), out, min_length=1)
        assert list(results(out / "kept").values()) == [text]
    assert results(out / "kept").keys() == {"a.txt"}
    signed_again = tb.read(server.url("/a.txt", "&Expires=9"))
    assert tb.filter(signed_again, out, min_length=1).resumed == (not withheld)
    stored = repr([(path, path.is_file() and path.read_bytes()) for path in out.rglob("*")])
    assert not [secret for secret in SECRETS if secret in stored]


@pytest.mark.parametrize("pattern", ["", "*", "**/*.txt"])
def test_only_what_was_kept_is_read_again(raw, out, tmp_path, caplog, pattern):
    tb.filter(raw, out, min_length=5)
    assert tb.filter(out / pattern, tmp_path / "again", min_length=0).documents == 2
    assert "only kept/ is read" in caplog.text
    assert "Skipped" not in caplog.text
    assert list(tb.read(out / "dropped", per="line")) == ["a", "b"]


def test_the_output_is_known_under_another_spelling(out):
    (out / "kept").mkdir(parents=True)
    if not (shouted := out.with_name("OUT")).exists():
        shouted.symlink_to(out)  # as on a disk that ignores case
    assert Folder.at(out).name_of(f"{shouted.as_posix()}/kept/a.txt") == "kept/a.txt"


def test_the_output_is_known_among_windows_paths(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "path", ntpath)
        resolve = resolver()
        name = LocalFolder(resolve(r"C:\data\out")).name_of(resolve(r"C:\data\out\kept\a.txt"))
    assert name == "kept/a.txt"


@pytest.fixture
def first_layout(raw, out):
    """What the first release left: one receipt for two inputs."""
    files = {f"kept/{name}.txt": (raw / f"{name}.txt").read_bytes() for name in "ab"}
    receipt = {
        "inputs": [str(raw.resolve() / f"{name}.txt") for name in "ab"],
        "files": {
            name: [len(data), xxhash.xxh3_128_hexdigest(data)] for name, data in files.items()
        },
        "counts": {"reason": [4] + [0] * 9},
    }
    for name, data in (
        files | {".textbits-filter/receipts/0": json.dumps(receipt).encode()}
    ).items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(data)


@pytest.mark.usefixtures("first_layout")
def test_a_folder_of_the_first_layout_is_redone_or_refused(raw, out, results):
    before = results(out)
    with pytest.raises(tb.TextbitsError, match="earlier textbits"):
        tb.filter(raw / "b.txt", out, min_length=5)
    assert results(out) == before
    assert tb.filter(raw, out, min_length=5).kept == 2
    assert results(out)["kept/a.txt"] == b"a" * 9 + b"\n"


def set_aside(out):
    return {path.read_bytes() for path in out.glob(".textbits-filter/replaced/*/*/*")}


@pytest.mark.parametrize("emptied", [None, "", "\n\n"])
def test_a_new_file_under_the_name_of_one_that_is_gone_is_a_new_input(raw, out, results, emptied):
    tb.filter(raw, out, min_length=5)
    before = results(out)
    (raw / "a.txt").unlink() if emptied is None else (raw / "a.txt").write_text(emptied)
    tb.filter(raw, out, min_length=5)
    assert results(out) == before
    (raw / "a.txt").write_text("Tuesday\n")
    for _ in range(2):
        assert tb.filter(raw, out, min_length=5).kept == 3
        assert list(tb.read(out / "kept", per="line")) == ["Tuesday", "a" * 9, "b" * 9]


def test_an_error_page_in_place_of_an_input_discards_nothing(source, out, results):
    tb.filter(tb.read(source, skip_bad=True), out, **RULES)
    before = results(out)
    source.write_text("<html>Not found</html>\n")
    tb.filter(tb.read(source, skip_bad=True), out, **RULES)
    assert results(out) == before


def test_the_old_records_of_a_changed_input_are_set_aside(raw, out, results, caplog):
    tb.filter(raw, out, min_length=5)
    (raw / "a.txt").write_text("Tuesday\n")
    tb.filter(raw, out, min_length=5)
    assert results(out)["kept/a.txt"] == b"Tuesday\n"
    assert set_aside(out) == {b"a\n", b"a" * 9 + b"\n"}
    assert "are moved to" in caplog.text


@pytest.mark.parametrize("added", ["", "one more line\n"])
def test_nothing_is_set_aside_if_an_input_only_grew_or_came_back(raw, out, added):
    tb.filter(raw, out, min_length=5)
    text = (raw / "a.txt").read_text()
    if not added:
        (raw / "a.txt").unlink()
        tb.filter(raw, out, min_length=5)
    (raw / "a.txt").write_text(text + added)
    assert tb.filter(raw, out, min_length=5).kept == 2 + bool(added)
    assert not set_aside(out)


def test_a_project_resumes_after_it_is_moved(raw, tmp_path, results, monkeypatch):
    (project := tmp_path / "p").mkdir()
    raw.rename(project / "raw")
    monkeypatch.chdir(project)
    tb.filter(Path("raw"), "clean", min_length=5)
    before = results(project / "clean")
    Path("raw/a.txt").unlink()
    for name in "qr":
        monkeypatch.chdir(tmp_path)
        monkeypatch.chdir(project := project.rename(tmp_path / name))
        assert tb.filter(Path("raw"), "clean", min_length=5).resumed == 2
        assert results(project / "clean") == before


def test_overwrite_says_what_it_deletes(raw, out, caplog):
    tb.filter(raw, out, min_length=5)
    tb.filter(raw / "b.txt", out, min_length=5, overwrite=True)
    assert "deleted when this run is done: 1, such as" in caplog.text


@pytest.mark.skipif(sys.platform == "win32", reason="modes are POSIX")
def test_new_results_take_the_owner_and_mode_of_the_old(raw, out):
    tb.filter(raw, out, min_length=5)
    owner, files = os.getuid() or 1234, [out / "kept/a.txt", out / "summary.json"]
    for file in files:
        file.chmod(0o600)
        os.chown(file, owner, -1)
    for _ in range(2):
        tb.filter(raw, out, min_length=6)
        assert {(f.stat().st_mode & 0o777, f.stat().st_uid) for f in files} == {(0o600, owner)}


@pytest.mark.skipif(sys.platform == "win32", reason="modes are POSIX")
@pytest.mark.parametrize("change", [{"split_by": "language"}, {"shard_size": 20_000}])
def test_results_under_new_names_take_the_mode_of_the_old(source, out, change):
    tb.filter(source, out, language="fr")
    (out / "kept/in.jsonl").chmod(0o600)
    tb.filter(source, out, language="fr", **change)
    assert not (out / "kept/in.jsonl").exists()
    assert {file.stat().st_mode & 0o777 for file in out.glob("kept/**/*.jsonl")} == {0o600}


@pytest.mark.skipif(sys.platform == "win32", reason="modes are POSIX")
def test_examples_stay_private_once_their_input_is_gone(raw, out, tmp_path, monkeypatch):
    (raw / "a.txt").write_text("a secret\n")
    (raw / "a.txt").chmod(0o600)
    tb.filter(raw, out, min_length=99)
    (raw / "a.txt").unlink()
    monkeypatch.setattr(outputs, "_readers", outputs.Readers())  # as in a new process
    tb.plot.report(tb.filter(raw, out, min_length=99), page := tmp_path / "page.html")
    telling = [f for f in tmp_path.rglob("*") if f.is_file() and b"a secret" in f.read_bytes()]
    assert page in telling
    assert {file.stat().st_mode & 0o777 for file in telling} == {0o600}


def test_nothing_is_dropped_as_a_copy_of_what_was_only_scored(raw, out, results, caplog):
    tb.filter(raw, out, min_length=5, dedup=True, scores_only=True)
    (raw / "a.txt").rename(raw / "c.txt")
    assert tb.filter(raw, out, min_length=5, dedup=True, dropped=False).kept == 2
    assert results(out / "kept") == {"b.txt": b"b" * 9 + b"\n", "c.txt": b"a" * 9 + b"\n"}
    assert "only scored" in caplog.text


def test_a_condition_that_nothing_meets_discards_nothing(tmp_path, out, results):
    (source := tmp_path / "a.csv").write_text("year,text\n1900,le chat\n")
    tb.filter(source, out, min_length=1)
    before, nothing = results(out), tb.read(source).where("year = 190")
    with pytest.raises(tb.TextbitsError, match="No text was read"):
        tb.filter(nothing, out, min_length=1)
    assert results(out) == before
    assert tb.filter(source, out, min_length=1).kept == 1
    with pytest.raises(tb.TextbitsError, match="No text was read"):
        tb.filter(nothing, out, min_length=1, overwrite=True)
    assert results(out) == before


@pytest.mark.parametrize("then", ["deleted", "rewritten"])
@pytest.mark.parametrize("changed", [False, True])
def test_a_stopped_run_costs_no_records_of_an_input_that_then_goes(
    tmp_path, monkeypatch, changed, then
):
    for steps in itertools.count():
        (raw := tmp_path / f"raw{steps}").mkdir()
        out, file = tmp_path / f"out{steps}", raw / "a.txt"
        file.write_text("the only copy\n"), (raw / "b.txt").write_text("another file\n")
        tb.filter(raw, out, min_length=1, threads=1)
        if changed:
            file.write_text("a second version\n")
        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            stop_after(steps, patch)
            tb.filter(raw, out, min_length=2, threads=1)
            break
        file.unlink() if then == "deleted" else file.write_text("a third one\n")
        tb.filter(raw, out, min_length=2, threads=1)
        assert b"the only copy\n" in {p.read_bytes() for p in out.glob("**/kept/a.txt")}, steps
    assert steps > 5


def test_a_second_stopped_run_keeps_what_the_first_had_staged(tmp_path, monkeypatch):
    (raw := tmp_path / "raw").mkdir()
    out = tmp_path / "out"
    (raw / "a.txt").write_text("the only copy\n"), (raw / "b.txt").write_text("another file\n")
    tb.filter(raw, out, min_length=1, threads=1)
    publish = LocalFolder.publish

    def publish_no_records(folder, names):
        if "kept/a.txt" in names.values():
            raise Killed
        publish(folder, names)

    def commit_nothing(*_, **__):
        raise Killed

    stops = [(LocalFolder, "publish", publish_no_records), (Hold, "commit", commit_nothing)]
    for min_length, stop in enumerate(stops, 2):
        with monkeypatch.context() as patch:
            patch.setattr(*stop)
            with pytest.raises(Killed):
                tb.filter(raw, out, min_length=min_length, threads=1)
    (raw / "a.txt").unlink()
    tb.filter(raw, out, min_length=3, threads=1)
    assert (out / "kept/a.txt").read_text() == "the only copy\n"


def test_a_text_is_no_duplicate_of_a_record_that_has_left_the_folder(tmp_path):
    (raw := tmp_path / "raw").mkdir()
    out = tmp_path / "out"
    (raw / "a.txt").write_text("the only text\n")
    tb.filter(raw, out, dedup=True)
    (raw / "a.txt").rename(raw / "b.txt")
    (out / "kept/a.txt").unlink()
    tb.filter(raw, out, dedup=True)
    assert (out / "kept/b.txt").read_text() == "the only text\n"


@pytest.mark.usefixtures("first_layout")
def test_records_of_the_first_layout_that_are_not_written_again_are_set_aside(raw, out, results):
    old = results(out)["kept/b.txt"]
    (raw / "b.txt").write_text("Tuesday\n")
    tb.filter(raw, out, min_length=1)
    assert set_aside(out) == {old}


def test_an_input_that_is_overwritten_during_a_run_keeps_its_old_records(source, out, results):
    tb.filter(source, out, **RULES)
    old = {data for name, data in results(out).items() if name.startswith("kept/")}
    content = source.read_bytes()

    def overwriting(texts):
        with source.open("r+b") as stream:
            stream.write(content.replace(b"1", b"2"))
        return [True] * len(texts)

    tb.filter(source, out, rules=[overwriting], **RULES)
    now = {data for name, data in results(out).items() if name.startswith("kept/")}
    assert old - now
    assert old - now <= set_aside(out)


def test_a_text_is_no_duplicate_of_one_that_was_overwritten_between_two_passes(
    tmp_path, monkeypatch
):
    (raw := tmp_path / "raw").mkdir()
    out, begin = tmp_path / "out", Ledger.begin
    (raw / "a.txt").write_text("first text\n")

    def overwriting(*arguments):
        (raw / "a.txt").write_text("other text\n")
        os.utime(raw / "a.txt", (0, 0))
        begin(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "begin", overwriting)
        tb.filter(raw, out, dedup=True)
    (raw / "a.txt").unlink()
    (raw / "b.txt").write_text("first text\n")
    assert tb.filter(raw, out, dedup=True).kept == 2


def test_a_file_that_is_now_left_out_loses_its_results(raw, out, caplog):
    first, *_ = files = sorted(raw.iterdir())
    tb.filter(raw, out, min_length=0)
    narrowed = tb.read(raw, per="line").where(f"@file != {first}")
    for _ in range(2):
        assert tb.filter(narrowed, out, min_length=0).documents == len(narrowed)
        assert list(tb.read(out, per="line")) == list(narrowed)
    assert caplog.text.count("now leaves out") == 1
    assert "gone or not named" not in caplog.text
    tb.filter(raw, out, min_length=0)
    assert len(tb.read(out).sources) == len(files)


def test_a_changed_file_in_which_nothing_is_wanted_is_no_failed_download(tmp_path, out):
    def run(*answers):
        for name, answer in zip("ab", answers, strict=True):
            (tmp_path / f"{name}.csv").write_text(f"id,text,consent\n{name},hello,{answer}\n")
        tb.filter(tb.read(tmp_path / "*.csv").where("consent = yes"), out, min_length=1)
        return tb.read(out).ids

    assert (run("yes", "yes"), run("yes", "no")) == (["a", "b"], ["a"])


def test_results_are_not_read_beside_their_inputs(raw):
    before = list(tb.read(raw, per="line"))
    tb.filter(raw, raw / "first", min_length=0)
    assert tb.filter(raw, raw / "second", min_length=0).documents == len(before)
    shutil.rmtree(raw / "second")
    min(raw.glob("*.txt")).unlink()
    assert sorted(tb.read(raw, per="line")) == sorted(before)


def test_a_second_run_starts_once_the_first_has_stopped(source, out, results, tmp_path, caplog):
    publish, second = LocalFolder.publish, []

    def overtaken(folder, names):
        if not second and any(name.startswith("kept/") for name in names.values()):
            second.append(pool.submit(tb.filter, source, out, split_by="language", **RULES))
            while "Waiting for another run" not in caplog.text and not second[0].done():
                time.sleep(0.01)
        publish(folder, names)

    with ThreadPoolExecutor(1) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr(LocalFolder, "publish", overtaken)
        with pytest.raises(tb.TextbitsError, match="taken over"):
            tb.filter(source, out, **RULES)
        second[0].result()
    assert "Waiting for another run" in caplog.text
    tb.filter(source, tmp_path / "alone", split_by="language", **RULES)
    assert results(out) == results(tmp_path / "alone")


def test_a_page_in_the_way_is_no_reason_to_delete_results(cli, raw, out, tmp_path):
    (page := tmp_path / "mine.html").write_text("<p>Mine")
    refused = cli("filter", raw, "-o", out, "--min-length", 1, "--html", page).stderr
    assert "Choose another page" in refused
    assert "--overwrite" not in refused


def test_results_are_known_for_unfinished_when_they_are_read(raw, out, caplog):
    tb.filter(raw, out, min_length=0)
    tb.read(out)
    assert "has not finished" not in caplog.text
    (out / "summary.json").unlink()
    tb.read(out)
    assert "has not finished" in caplog.text


def test_a_report_is_not_read_with_the_texts_beside_it(cli, raw):
    before = list(tb.read(raw))
    cli("analyze", raw, "--html", raw / "profile.html")
    assert list(tb.read(raw)) == before
    assert "Made with textbits" in next(iter(tb.read(raw / "profile.html")))


def test_masks_apply_to_the_examples_of_an_input_that_is_gone(tmp_path, out):
    (raw := tmp_path / "raw").mkdir()
    (raw / "a.txt").write_text("ann@corp.org\n"), (raw / "b.txt").write_text("a long enough line\n")
    tb.filter(raw, out, min_length=15)
    (raw / "a.txt").unlink()
    examples = tb.filter(raw, out, min_length=15, edit="mail").examples
    assert "name@example.com" in str(examples)
