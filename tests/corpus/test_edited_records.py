"""An edit that is counted is also written, however a file is laid out or cut."""

import json
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import textbits as tb

LAYOUTS = {
    "array": lambda a, b: [{"text": a}, {"text": b}],
    "wrapped": lambda a, b: {"page": 1, "data": [{"text": a, "n": 0.5}, {"text": b, "n": 2}]},
    "splits": lambda a, b: {"train": [{"text": a}], "test": [{"text": b}], "name": "x"},
    "strings": lambda a, b: {"source": "x", "comments": [a, b]},
    "columns": lambda a, b: {"text": {"0": a, "1": b}, "n": {"0": 0.5, "1": 2}},
    "lists": lambda a, b: {"text": [a, b], "n": [0.5, 2]},
    "keys": lambda a, b: {"a": {"text": a}, "b": {"text": b}},
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_an_address_is_masked_in_every_layout(layout, put):
    path = put("a.json", json.dumps(layout("Write to ann@corp.org now", "No address here")))
    tb.filter(tb.read(path), "out", edit="mail")
    expected = layout("Write to name@example.com now", "No address here")
    assert json.loads(Path("out/kept/a.json").read_text()) == expected


def test_an_edited_sentence_keeps_the_space_after_it(put):
    path = put("a.txt", "Write to ann@corp.org. Then wait.\n")
    tb.filter(tb.read(path, per="sentence"), "out", edit="mail")
    assert Path("out/kept/a.txt").read_text() == "Write to name@example.com. Then wait.\n"


def test_runs_of_words_are_not_edited_since_they_can_cut_an_address(put):
    with pytest.raises(tb.TextbitsError, match="cut between"):
        tb.filter(tb.read(put("a.txt", "to ann@corp.org\n"), per=2), "out", edit="mail")


@pytest.mark.parametrize(
    ("before", "address", "after"),
    [
        ("Пишите: ", "иван.петров@почта.рф", ", спасибо"),
        ("", "δοκιμή@παράδειγμα.gr", "."),
        ("", "संपर्क@डाटामेल.भारत", " पर"),
        ("", "rene\u0301@corp.org", ""),
        ("邮箱:", "用户@例子.中国", "。"),
        ("请联系", "ann@例子.com.cn", "获取资料"),
        ("请联系", "ann@corp.org", ".谢谢"),
        ("メールは", "ann@corp.co.jp", "まで"),
        ("", "ann@corp.kr", "로 보내세요"),
    ],
)
def test_an_address_in_any_script_is_masked_without_its_neighbours(before, address, after):
    edited = tb.filter([before + address + after], edit="mail").text
    assert edited == [f"{before}name@example.com{after}"]


@pytest.mark.parametrize("pages", [1, 2])
def test_the_lines_of_a_page_are_scored_but_not_written(pages, put):
    paths = [put(f"{n}.html", f"<p>One {n}<p>Two {n}") for n in range(pages)]
    lines = tb.read(*paths, per="line")
    with pytest.raises(tb.TextbitsError, match="cannot be written back"):
        tb.filter(lines, "refused", min_length=1)
    assert tb.filter(lines, "scored", scores_only=True).kept == 2 * pages
    assert tb.filter(list(map(Path, paths)), "whole", dedup=True).kept == pages


def test_an_edit_finds_the_text_among_cells_that_resemble_it(put):
    row = 'Re: to {0},"to {0}",to {1}\n'
    path = put("a.csv", "title,copy,text\n" + row.format("ann@corp.org", "ann@corp.org"))
    tb.filter(tb.read(path), "out", edit="mail")
    expected = row.format("ann@corp.org", "name@example.com")
    assert Path("out/kept/a.csv").read_text().endswith(expected)


@pytest.mark.parametrize("text", ["to ann@corp.org", 'to "ann@corp.org",\nplease'])
@pytest.mark.parametrize("kind", ["csv", "parquet", "records", "columns", "table"])
def test_an_edit_spares_a_copy_of_the_text_in_another_field(put, kind, text):
    frame = pd.DataFrame({"before": [text, "a"], "text": [text, "b"], "after": [text, "c"]})
    if kind in ("csv", "parquet"):
        getattr(frame, f"to_{kind}")(path := f"a.{kind}", index=False)
        read = getattr(pd, f"read_{kind}")
    else:
        frame.to_json(path := "a.json", orient=kind)
        read = partial(pd.read_json, orient=kind)
    tb.filter(tb.read(path), "out", edit="mail")
    expected = [text, text.replace("ann@corp.org", "name@example.com"), text]
    assert read(f"out/kept/{path}").iloc[0].tolist() == expected


@pytest.mark.parametrize("asking", ["--where lang=en", "--dedup-field lang"])
def test_a_piped_table_is_written_back_as_one(cli, put, monkeypatch, asking):
    table = "id,text,lang\n1,to {},en\n"
    with Path(put("a", table.format("ann@corp.org"))).open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        result = cli("filter", "-", "-o", "out", "--edit", "mail", *asking.split())
    assert result.returncode == 0
    assert "read as csv" in result.stderr
    assert Path("out/kept/stdin.csv").read_text() == table.format("name@example.com")
