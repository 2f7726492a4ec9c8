"""Whatever becomes of the inputs, and wherever runs are killed, no finished record is lost."""

import contextlib
import itertools
import json
import os
import random
import shutil
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
from killing import Killed, stop_after

import textbits as tb
from textbits.jobs.filter.ledger import Ledger

# The later seeds kill a run while it replaces old results, and then change those results' input.
SEEDS = sorted({*range(int(os.environ.get("FUZZ_ROUNDS", 12))), 651, 680, 882, 1169, 1406, 1477})


class Project:
    """A folder of inputs that change at random. Every record has an id of its own."""

    def __init__(self, root, seed):
        self.raw, self.out = root / "raw", root / "out"
        self.chance, self.ids = random.Random(seed), itertools.count()
        self.rules = {"min_length": 20, "shard_size": 400, "threads": 1}
        self.raw.mkdir()
        self.add()

    def records(self):
        texts = ["word " * self.chance.randint(1, 9) for _ in range(self.chance.randint(1, 14))]
        return "".join(json.dumps({"id": next(self.ids), "text": text}) + "\n" for text in texts)

    def any_name(self):
        return self.raw / f"{self.chance.choice('abcd')}.jsonl"

    def any_file(self):
        return self.chance.choice(sorted(self.raw.iterdir()))

    def add(self):
        self.any_name().write_text(self.records())

    def append(self):
        with self.any_file().open("a") as stream:
            stream.write(self.records())

    def rename(self):
        self.any_file().replace(self.any_name())

    def delete(self):
        if len(list(self.raw.iterdir())) > 1:
            self.any_file().unlink()

    def change_rules(self):
        choices = {
            "min_length": [10, 20, 30],
            "shard_size": [200, 400, 9999],
            "dedup": [False, True],
        }
        name = self.chance.choice(sorted(choices))
        self.rules[name] = self.chance.choice(choices[name])


def ids_in(*folders):
    files = [file for folder in folders for file in folder.rglob("*.jsonl")]
    return sorted(json.loads(line)["id"] for file in files for line in file.open())


@pytest.mark.parametrize("seed", SEEDS)
def test_no_history_loses_or_miscounts_a_record(tmp_path, monkeypatch, seed):
    project, finished = Project(tmp_path, seed), set()
    raw, out, chance = project.raw, project.out, project.chance
    changes = [project.add, project.append, project.rename, project.delete, project.change_rules]
    for _ in range(4):
        for steps in [*chance.choices(range(30), k=chance.randrange(5)), 10**6]:
            for change in chance.choices(changes, k=chance.randrange(3)):
                change()
            with monkeypatch.context() as patch, contextlib.suppress(Killed):
                stop_after(steps, patch)
                summary = tb.filter(raw, out, **project.rules)
        written = ids_in(out / "kept", out / "dropped")
        assert written == ids_in(out / "scores")
        assert (summary.documents, summary.kept) == (len(written), len(ids_in(out / "kept")))
        assert set(ids_in(raw)) <= set(written)
        finished.update(written)
        assert finished <= {*written, *ids_in(out / ".textbits-filter/replaced")}


def test_a_result_that_is_edited_after_a_kill_is_not_replaced(source, tmp_path, monkeypatch):
    for steps in itertools.count():
        out = tmp_path / str(steps)
        tb.filter(source, out, min_length=50)
        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            stop_after(steps, patch)
            tb.filter(source, out, min_length=90)
            break
        (mine := out / "kept/in.jsonl").write_text("mine")
        with pytest.raises(tb.TextbitsError, match="in the way"):
            tb.filter(source, out, min_length=90)
        assert mine.read_text() == "mine"
        mine.unlink()
        assert tb.filter(source, out, min_length=90).kept == len(ids_in(out / "kept"))
    assert steps > 10


@pytest.mark.parametrize("shard_size", [30_000, 10**6])
def test_a_mistaken_run_that_was_stopped_never_replaces_results(
    source, tmp_path, results, monkeypatch, shard_size
):
    (raw := tmp_path / "raw").mkdir()
    (raw / "b.txt").write_text("another file\n")
    shutil.copy(source, raw)
    rules = {"min_length": 1, "dropped": False, "shard_size": shard_size, "threads": 1}
    tb.filter(raw, out := tmp_path / "out", **rules)
    before = results(out)
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "finish", Mock(side_effect=Killed))
        with pytest.raises(Killed):
            tb.filter(raw, out, **rules | {"min_length": 10**6})
    (raw / source.name).unlink()
    tb.filter(raw, out, **rules)
    assert results(out) == before


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [("a.txt", "a.txt/b.txt"), ("a.txt/b.txt", "a.txt"), ("a.txt", "é" * 125 + ".txt")],
)
def test_any_input_s_results_find_a_name(tmp_path, old, new, overwrite):
    raw, out = tmp_path / "raw", tmp_path / "out"
    for name in (old, new):
        shutil.rmtree(raw, ignore_errors=True)
        (raw / name).parent.mkdir(parents=True)
        (raw / name).write_text(name)
        tb.filter(raw, out, min_length=1, overwrite=overwrite)
    assert set(tb.read(out)) == ({new} if overwrite else {old, new})


def test_numbered_files_do_not_collide_with_the_folder_of_namesakes(tmp_path, out):
    for name in ("a/1", "a/2", "b/1", "b/2"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    assert (
        tb.filter(tb.read(tmp_path / "a", tmp_path / "b", format="text"), out, min_length=1).kept
        == 4
    )
    assert len(tb.read(out / "kept", format="text")) == 4


@pytest.mark.parametrize("obstacle", ["file", "disk", "protection"])
def test_nothing_goes_if_the_new_results_could_not_follow(
    tmp_path, out, results, monkeypatch, obstacle
):
    (raw := tmp_path / "raw/sub").mkdir(parents=True)
    (raw.parent / "a.txt").write_text("the first file")
    tb.filter(raw.parent, out, min_length=1)
    (raw / "b.txt").write_text("the second file")
    if obstacle == "file":
        (out / "kept/sub").write_text("mine")
    elif obstacle == "protection":
        (out / "kept/a.txt").chmod(0o444)
    else:
        stat = Path.stat

        def elsewhere(path, **options):
            mode, number, disk, *rest = stat(path, **options)
            return os.stat_result([mode, number, disk + (path.name == "kept"), *rest])

        monkeypatch.setattr(Path, "stat", elsewhere)
    before = results(out)
    with pytest.raises(tb.TextbitsError, match=r"in the way|another disk|write-protected"):
        tb.filter(raw.parent, out, min_length=2)
    assert results(out) == before


def test_an_input_that_was_only_begun_is_named(source, tmp_path, out, caplog):
    (raw := tmp_path / "raw").mkdir()
    (raw / "a.txt").write_text("a whole file")
    (raw / "b.jsonl").write_text(source.read_text() + "{broken\n")
    rules = {"min_length": 1, "shard_size": 30_000, "threads": 1}
    with pytest.raises(tb.TextbitsError, match="invalid JSON"):
        tb.filter(raw, out, **rules)
    (raw / "b.jsonl").unlink()
    tb.filter(raw, out, **rules)
    assert "only in part" in caplog.text


def test_results_are_read_once_their_input_is_emptied(tmp_path):
    (file := tmp_path / "a.txt").write_text("the only copy")
    tb.filter(tmp_path, tmp_path / "out", min_length=1)
    file.write_text("")
    assert "the only copy" in tb.read(tmp_path)


def test_a_frame_keeps_an_index_of_numbers(out):
    tb.filter(pd.DataFrame({"text": ["a", "b"]}, index=[907, 342]), out, min_length=1)
    assert tb.read(out).field("index") == [907, 342]


def test_an_output_that_is_named_as_an_input_is_not_overwritten(source, tmp_path, out, results):
    tb.filter(source, out, min_length=1)
    before = results(out)
    (other := tmp_path / "other.txt").write_text("another text")
    with pytest.raises(tb.TextbitsError, match="among the results"):
        tb.filter([out, other], out, min_length=1, overwrite=True)
    assert results(out) == before


def test_one_empty_document_replaces_no_results(out, results):
    tb.filter(["the only copy"], out, min_length=1)
    before = results(out)
    with pytest.raises(tb.TextbitsError, match="No text was read"):
        tb.filter([""], out, min_length=1, overwrite=True)
    assert results(out) == before


def test_a_last_character_that_could_combine_is_written(tmp_path, out):
    (file := tmp_path / "a.txt").write_bytes("そうですか".encode("shift_jis_2004"))
    tb.filter(tb.read(file, encoding="shift_jis_2004"), out, min_length=1)
    assert (out / "kept/a.txt").read_bytes() == file.read_bytes()


def test_overwrite_spares_the_results_of_a_failed_download(tmp_path, out, results):
    (raw := tmp_path / "raw").mkdir()
    (raw / "a.txt").write_text("another file"), (raw / "b.txt").write_text("the only copy")
    tb.filter(raw, out, min_length=1)
    before = results(out)
    (raw / "b.txt").write_text("")
    with pytest.raises(tb.TextbitsError, match=r"b\.txt now has no records"):
        tb.filter(raw, out, min_length=1, overwrite=True)
    assert results(out) == before
