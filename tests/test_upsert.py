"""An upsert never loses what a partial record leaves out."""

import json
from functools import partial
from operator import attrgetter
from pathlib import Path
from threading import Thread

import pytest

import textbits as tb
from textbits.core import container

PAGE = {"id": "a", "title": "Refunds", "body": "Send the invoice back to us.", "year": 2019}
SCHEMA = {"fields": ["title", "body"], "keep_fields": ["year"]}


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(record, extension, **options):
    import pandas as pd

    frame, path = pd.DataFrame([record]), Path(f"records.{extension}")
    if extension == "jsonl":
        path.write_text(json.dumps(record))
    else:
        getattr(frame, f"to_{extension}")(path, index=False)
    return tb.read(path, **options)


@pytest.mark.parametrize("extension", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize(
    "partial", [{"title": "Returns"}, {"comment": "Is this right?"}, {"body": None}, {"body": ""}]
)
def test_a_partial_record_in_a_file_replaces_nothing(extension, partial):
    tb.Index.build(saved(PAGE, extension)).save("a.tb")
    index = tb.load("a.tb")
    with pytest.raises(tb.TextbitsError, match="whole record"):
        index.upsert(saved({"id": "a"} | partial, extension))
    assert index.search("invoice").ids == ["a"]
    index.upsert(saved(PAGE | {"body": "Ask for a voucher instead."}, extension))
    assert index.search("voucher").ids == ["a"]
    index.upsert(saved({"id": "a", "title": "Returns"}, extension, text_field="title"))
    assert index.search("returns").ids == ["a"]


@pytest.mark.parametrize("pending", [False, True])
@pytest.mark.parametrize(
    ("partial", "lost"),
    [
        ({"id": "a", "title": "Returns", "year": 2020}, "body"),
        (PAGE | {"title": None}, "title"),
        ({"id": "a", "title": "Returns", "body": "Keep it."}, "year"),
        ("a plain text", "title"),
    ],
)
def test_a_partial_record_empties_no_field(partial, lost, pending):
    index = tb.Index.build([] if pending else [PAGE], **SCHEMA)
    index.add([PAGE] if pending else [])
    with pytest.raises(tb.TextbitsError, match=f"'a' would lose its {lost}"):
        index.upsert([partial], ["a"])
    assert [hit.fields for hit in index.search("+refunds +invoice")] == [{"year": 2019}]


def test_what_a_document_never_had_may_be_left_out():
    index = tb.Index.build([PAGE], **SCHEMA)
    for title in ("Old", "New"):
        index.upsert([{"id": "b", "title": title}, PAGE | {"year": None}])
    assert index.search("new").ids == ["b"]
    assert index.search("refunds")[0].fields == {"year": None}


def test_a_file_that_has_become_empty_replaces_nothing():
    Path("a.txt").write_text("the only copy")
    index = tb.Index.build(tb.read("a.txt"))
    Path("a.txt").write_text("\n")
    with pytest.raises(tb.TextbitsError, match="would lose its text"):
        index.upsert(tb.read("a.txt"))


def test_a_sentence_of_a_row_without_an_id_replaces_nothing():
    index = tb.Index.build(saved({"text": "One cat. Two dogs."}, "csv", per="sentence"))
    with pytest.raises(tb.TextbitsError, match="have no ids"):
        index.upsert(saved({"text": "Another row."}, "csv", per="sentence"))


@pytest.mark.parametrize("per", ["file", "paragraph"])
@pytest.mark.parametrize("spelled", ["./docs/a.txt", "docs/../docs/a.txt", "{}/docs/a.txt"])
def test_another_path_to_a_file_leaves_no_old_text_behind(tmp_path, spelled, per):
    Path("docs").mkdir()
    Path("docs/a.txt").write_text("\nold text")
    index = tb.Index.build(tb.read("docs", per=per))
    with pytest.raises(tb.TextbitsError, match=r"holds \S+ as 'docs/a\.txt"):
        index.upsert(tb.read(spelled.format(tmp_path)))
    Path("docs/b.txt").write_text("new text")
    index.upsert(tb.read("./docs/b.txt"))
    assert len(index) == 2


@pytest.mark.parametrize("id", ["faq", 7])
def test_the_new_parts_of_a_document_replace_all_its_old_ones(id):
    Path("old.jsonl").write_text(
        json.dumps({"id": id, "text": "Welcome. The code is swordfish. Goodbye."})
        + "\n"
        + json.dumps({"id": "other", "text": "One. Two."})
    )
    index = tb.Index.build(tb.read("old.jsonl", per="sentence"))
    new = {"id": id, "text": "Welcome back."}
    with pytest.raises(tb.TextbitsError, match="same `per`"):
        index.upsert(saved(new, "jsonl"))
    with pytest.raises(tb.TextbitsError, match="same `per`"):
        tb.Index.build(tb.read("old.jsonl")).upsert(saved(new, "jsonl", per="sentence"))
    with pytest.raises(tb.TextbitsError, match="would lose its text"):
        index.upsert(saved(new | {"text": " "}, "jsonl", per="sentence"))
    index.upsert(saved({"id": "blank", "text": ""}, "jsonl", per="sentence"))
    index.upsert(saved(new, "jsonl", per="sentence"))
    assert sorted(index.ids) == [f"{id}:1", "other:1", "other:2"]


@pytest.mark.parametrize("kind", ["index", "classifier"])
def test_of_two_saves_at_once_the_later_state_stays(kind, monkeypatch):
    if kind == "index":
        model = tb.Index.build(["one"], ids=["a"])
        change, state = partial(model.remove, "a"), attrgetter("ids")
    else:
        model = tb.Classifier.train(["win cash", "see you"], ["spam", "ham"])
        change, state = (
            partial(model.learn, ["news"], ["news"], new_class=True),
            attrgetter("labels"),
        )
    save, others = container.save, []

    def overtaken(*arguments, **options):
        if not others:
            others.append(Thread(target=lambda: (change(), model.save("m.tb"))))
            others[0].start()
            others[0].join(0.5)  # it cannot end first, unless nothing holds it back
        save(*arguments, **options)

    monkeypatch.setattr(container, "save", overtaken)
    model.save("m.tb")
    others[0].join()
    assert list(state(tb.load("m.tb"))) == list(state(model))
