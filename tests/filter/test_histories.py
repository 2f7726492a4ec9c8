"""Whatever becomes of the inputs, and wherever runs are killed, no finished record is lost."""

import contextlib
import itertools
import json
import os
import random
import shutil
from unittest.mock import Mock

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
