import csv
import random

import numpy as np
import pytest

import textbits as tb


def test_sort_agrees_with_sorted_and_is_stable():
    draw = random.Random(0)
    rows = [(draw.choice("abc"), draw.randrange(5), i) for i in range(200)]
    letters, numbers, places = zip(*rows, strict=True)
    table = tb.Table({"letter": list(letters), "n": np.array(numbers), "i": np.array(places)})
    assert list(table.sort("letter").rows()) == sorted(rows, key=lambda row: row[0])
    assert list(table.sort("n", descending=True).rows()) == sorted(rows, key=lambda row: -row[1])
    mixed = table.sort("letter", "n", descending=[True, False])
    assert list(mixed.rows()) == sorted(rows, key=lambda row: (-ord(row[0]), row[1]))
    with pytest.raises(tb.TextbitsError, match="letter, n, i"):
        table.sort("count")


@pytest.mark.parametrize("descending", [False, True])
def test_blanks_sort_last(descending):
    table = tb.Table({"x": np.array([np.nan, 2, 1]), "y": [None, "b", "a"], "i": [0, 1, 2]})
    assert [table.sort(name, descending=descending).i[-1] for name in "xy"] == [0, 0]


def test_to_pandas_keeps_the_types():
    frame = tb.count("a b a", order=2).table(order=2).to_pandas()
    assert frame["count"].dtype == np.int64
    assert set(frame.iloc[:, 0]) == {("a", "b"), ("b", "a")}


def test_to_csv_keeps_text_as_text_and_spares_an_existing_file(tmp_path):
    table = tb.Table({"term": ["=1+1", "été, là"], "bits": np.array([-1.5, 2.0])})
    table.to_csv(path := tmp_path / "terms.csv")
    with path.open(encoding="utf-8-sig", newline="") as stream:
        assert list(csv.reader(stream)) == [["term", "bits"], ["'=1+1", "-1.5"], ["été, là", "2.0"]]
    with pytest.raises(tb.TextbitsError, match="overwrite"):
        table[:0].to_csv(path)
    table[:0].to_csv(path, overwrite=True)
    assert path.read_text("utf-8-sig") == "term,bits\n"


@pytest.mark.parametrize("packing", [".gz", ".bz2", ".xz", ".zst"])
def test_to_csv_compresses_as_its_name_says(tmp_path, packing):
    tb.Table({"text": ["le chat", "le loup"]}).to_csv(path := tmp_path / f"a.csv{packing}")
    assert list(tb.read(path)) == ["le chat", "le loup"]


def test_a_long_table_is_laid_out_as_a_short_one_is():
    columns = {
        "id": [1860, 7, 12345],
        "group": np.array([0.5, 1870.0, np.nan]),
        "<term>": ["a & {b}", "日本語\x1b", " "],
        "pair": [("le", "chat"), None, True],
        "count": np.array([1234567, -1, 0]),
        "bits": np.array([0.00123, np.inf, 1234.5]),
    }
    short = tb.Table(columns)
    long = tb.Table.concatenate([short] * 500)
    header, *rows = short.to_text().split("\n")
    assert rows[2].startswith("12345 ")
    assert long.to_text().split("\n") == [header, *rows * 500]
    start, end, body = short.to_html().removesuffix("</table>").partition("</tr>")
    assert long.to_html() == f"{start}{end}{body * 500}</table>"
