import csv
import errno
import gzip
import io
import json
import sys
import uuid
from itertools import pairwise

import pyarrow
import pyarrow.parquet
import pytest

import textbits as tb
from textbits.jobs.filter.folder import Draft

LONG = 90


def write(path, texts):
    rows = [{"id": i, "text": text, "note": f'a,"b"\n{i}'} for i, text in enumerate(texts)]
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path, row_group_size=50)
    elif path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows))
    else:
        lines = texts if path.suffix == ".txt" else map(json.dumps, rows)
        content = "\r\n".join(lines).encode()
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def records(path):
    """A file's records, read without textbits."""
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    if path.suffix == ".csv":
        with path.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))
    if path.suffix == ".json":
        return json.loads(path.read_text())
    content = path.read_bytes()
    return (gzip.decompress(content) if path.suffix == ".gz" else content).splitlines(True)


def landed(folder):
    return [record for path in sorted(folder.iterdir()) for record in records(path)]


@pytest.mark.parametrize("kind", ["jsonl", "jsonl.gz", "json", "csv", "parquet", "txt"])
@pytest.mark.parametrize("shard_size", [4_000, 1 << 26])
def test_every_record_lands_once_and_unaltered(tmp_path, out, texts, kind, shard_size, scores):
    texts = [text for text in texts if text]
    path = write(tmp_path / f"in.{kind}", texts)
    summary = tb.filter(path, out, min_length=LONG, shard_size=shard_size)
    pairs = list(zip(records(path), texts, strict=True))
    assert landed(out / "kept") == [record for record, text in pairs if len(text) >= LONG]
    assert landed(out / "dropped") == [record for record, text in pairs if len(text) < LONG]
    assert [row["id"] for row in scores(out)] == tb.read(path, per="line").ids
    assert (summary.shards > 2) == (shard_size == 4_000 and kind not in ("json", "jsonl.gz"))


def test_results_do_not_depend_on_threads(source, tmp_path, model, results):
    for threads in (1, 2, 3, 16):
        rules = {"language": "fr", "model": model, "percentile": 60}
        tb.filter(source, tmp_path / str(threads), **rules, shard_size=5_000, threads=threads)
        assert results(tmp_path / str(threads)) == results(tmp_path / "1")


def test_outputs_mirror_the_inputs_and_never_collide(tmp_path, out, results):
    names = ["a/x.txt", "a/deep/y.txt", "a/empty.txt", "b/x.txt", "c/X.txt"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("" if "empty" in name else name)
    paths = [tmp_path / name for name in ("a", "b", "c", "a/x.txt")]
    assert tb.filter(paths, out, min_length=1).kept == 4
    assert results(out / "kept") == {
        "x.txt": b"a/x.txt",
        "deep/y.txt": b"a/deep/y.txt",
        "2/x.txt": b"b/x.txt",
        "3/X.txt": b"c/X.txt",
    }
    assert list((out / "dropped").iterdir()) == []


def test_texts_in_memory_and_odd_ids(out, tmp_path, scores):
    texts = ["un\ndeux", "\ud800 \\", None]
    tb.filter(iter(texts), out, min_length=1)
    assert list(tb.read(out / "kept")) == texts[:2]
    ids = ['a,"b"\n', "\ud800", "%b"]
    (path := tmp_path / "ids.jsonl").write_text(
        "\n".join(json.dumps({"id": name, "text": "x"}) for name in ids)
    )
    tb.filter(path, out, min_length=1, overwrite=True)
    assert [row["id"] for row in scores(out)] == ids


def test_paths_are_not_taken_for_texts(source, out, results):
    tb.filter(source.parent.glob("*.jsonl"), out, min_length=0)
    assert results(out / "kept") == {"in.jsonl": source.read_bytes()}
    with pytest.raises(tb.TextbitsError, match="not a path"):
        tb.filter(str(source), out, min_length=0)


def test_no_documents(out):
    assert repr(tb.filter([], out, min_length=1)).startswith("Kept 0 of 0 documents.")


@pytest.mark.parametrize("rule", [("--max-perplexity", 30), ("--percentile", 40)])
def test_standard_input(cli, source, tmp_path, model, rule, monkeypatch, scores):
    flags = ("--language", "fr,en", "--model", model, *rule, "--format", "json")
    from_file = cli("filter", source, "-o", tmp_path / "file", *flags)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(source.read_bytes())))
    piped = cli("filter", "-", "-o", tmp_path / "pipe", *flags)
    assert (piped.returncode, json.loads(piped.stdout)) == (0, json.loads(from_file.stdout))
    assert records(tmp_path / "pipe/kept/stdin.jsonl") == records(tmp_path / "file/kept/in.jsonl")
    assert scores(tmp_path / "pipe") == scores(tmp_path / "file")


def test_urls_in_and_out(source, out, model, results):
    memory = pytest.importorskip("fsspec").filesystem("memory")
    top = f"memory://{uuid.uuid4().hex}"
    memory.pipe({f"{top}/in.jsonl": source.read_bytes(), f"{top}/m.tb": model.read_bytes()})
    rules = {"percentile": 50, "shard_size": 20_000}
    expected = tb.filter(source, out, model=model, **rules)
    for resumed in (0, expected.shards):
        summary = tb.filter(tb.read(f"{top}/in.jsonl"), f"{top}/out", model=f"{top}/m.tb", **rules)
        assert (summary, summary.resumed) == (expected, resumed)
    assert {name: memory.cat(f"{top}/out/{name}") for name in results(out)} == results(out)
    by_url = tb.filter(tb.read(source.as_uri()), (out / "url").as_uri(), model=model, **rules)
    assert (by_url, results(out / "url/kept")) == (expected, results(out / "kept"))
    memory.rm(top, recursive=True)


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_a_full_disk_leaves_finished_shards(cli, tmp_path, out, texts, kind, results, monkeypatch):
    path = write(tmp_path / f"in.{kind}", texts)
    flags = ("--min-length", LONG, "--shard-size", 0.004, "--threads", 1)
    cli("filter", path, "-o", tmp_path / "whole", *flags)
    room, unlimited = [40_000], Draft.write

    def limited(draft, data):
        room[0] -= len(data)
        if room[0] < 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        return unlimited(draft, data)

    with monkeypatch.context() as patch:
        patch.setattr(Draft, "write", limited)
        full = cli("filter", path, "-o", out, *flags)
    assert (full.returncode, full.stderr.count("\n")) == (1, 1)
    assert "No space left on device. Finished shards are whole" in full.stderr
    assert results(out)
    assert results(out).items() < results(tmp_path / "whole").items()
    assert not list(out.glob(".*/drafts/*"))
    assert "Resuming" in cli("filter", path, "-o", out, *flags).stderr
    assert results(out) == results(tmp_path / "whole")


def test_scores_open_in_polars_when_the_first_documents_are_all_kept(out):
    tb.filter(["long enough"] * 200 + ["no"], out, min_length=5)
    table = pytest.importorskip("polars").read_ndjson(out / "scores/texts.jsonl")
    assert table["reason"].to_list() == [""] * 200 + ["length"]


def test_records_within_an_object_are_kept_as_one_json_document(tmp_path, out):
    whole = {"licence": "CC", "train": [{"text": "le chat"}, {"text": "le loup"}]}
    (path := tmp_path / "in.json").write_text(json.dumps(whole))
    tb.filter(path, out, min_length=1)
    assert records(out / "kept/in.json") == whole


def test_tiny_files_and_large_ones_are_judged_alike(tmp_path, out, texts, scores):
    (raw := tmp_path / "raw").mkdir()
    texts = [text for text in texts if text]
    for number, (start, stop) in enumerate(pairwise([0, 1, 4, 4, 500, 502, len(texts)])):
        (raw / f"{number}.txt").write_text("".join(f"{text}\n" for text in texts[start:stop]))
    summary = tb.filter(raw, out, min_length=LONG)
    assert [row["length"] for row in scores(out)] == list(map(len, texts))
    assert list(tb.read(out / "kept", per="line")) == [text for text in texts if len(text) >= LONG]
    assert summary.histograms == tb.filter(texts, tmp_path / "one", min_length=LONG).histograms
    assert len((out / "scores/1.txt.jsonl").read_text().splitlines()) == 3


@pytest.mark.parametrize("kind", ["parquet", "feather"])
@pytest.mark.parametrize("name", ["id", "text", None])
def test_a_pandas_index_that_is_stored_as_a_range_is_kept(tmp_path, out, kind, name):
    import pandas as pd

    path, texts = tmp_path / f"a.{kind}", ["x", "long one", "y", "long two"] * 30
    frame = pd.DataFrame({"text": texts}, index=pd.RangeIndex(1001, 1241, 2, name=name))
    getattr(frame, f"to_{kind}")(path, **{"row_group_size": 25} if kind == "parquet" else {})
    tb.filter(path, out, min_length=5, shard_size=200)
    kept = pd.concat(map(getattr(pd, f"read_{kind}"), sorted((out / "kept").iterdir())))
    pd.testing.assert_frame_equal(kept, frame[1::2], check_index_type=False)
    assert (tb.read(path).ids == frame.index.tolist()) == (name == "id")


def test_a_range_of_another_length_is_no_index(tmp_path):
    import pandas as pd

    frame = pd.DataFrame({"text": ["a", "b", "c"]}, index=pd.RangeIndex(5, 8, name="id"))
    pyarrow.parquet.write_table(pyarrow.table(frame)[1:], path := tmp_path / "a.parquet")
    assert tb.read(path).ids == [f"{path}:1", f"{path}:2"]


@pytest.mark.parametrize("texts", [["x", "long one"], [{"text": "x"}, {"text": "long one"}]])
def test_json_arrays_beside_the_texts_stay_in_step_with_them(tmp_path, out, texts):
    top = {"texts": texts, "label": ["spam", "ham"], "source": "sms", "names": ["a", "b", "c"]}
    (path := tmp_path / "a.json").write_text(json.dumps(top))
    assert tb.read(path).field("label") == ["spam", "ham"]
    tb.filter(path, out, min_length=5)
    kept = json.loads((out / "kept/a.json").read_text())
    assert kept == top | {"texts": texts[1:], "label": ["ham"]}


def test_json_arrays_that_could_belong_to_either_part_are_refused(tmp_path, out):
    records = [{"text": "x"}, {"text": "long one"}]
    (path := tmp_path / "a.json").write_text(json.dumps({"a": records, "b": records, "y": [0, 1]}))
    with pytest.raises(tb.TextbitsError, match="which belong together"):
        tb.filter(path, out, min_length=5)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_edit_keeps_the_blank_line_after_a_paragraph(tmp_path, out, end):
    text = "Mail bob@corp.com \n \nSecond paragraph\n".replace("\n", end)
    (path := tmp_path / "a.txt").write_bytes(text.encode())
    tb.filter(tb.read(path, per="paragraph"), out, edit="mail")
    assert (out / "kept/a.txt").read_bytes().decode() == text.replace("bob@corp", "name@example")
