"""Fields from a table beside the texts, subsets and groups."""

import csv
import json
import random
from collections import Counter

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import textbits as tb
from textbits.core.grouping import Grouping
from textbits.corpus.groups import partition

BOOKS = {
    "horace": ("Sand", 1840, "la mer\n\nla gare"),
    "nanon": ("Sand", 1872, "la terre"),
    "une-vie": ("Maupassant", 1883, "la vie et la mer"),
    "rivière": ("Aimard", 1894, "le fleuve"),
}
draw = random.Random(0)
RECORDS = [
    {"id": f"r{i}", "text": f"w{draw.randrange(9)} and more", "n": draw.randrange(120)}
    for i in range(400)
]


def write_csv(path, rows, **options):
    with path.open("w", encoding=options.pop("encoding", "utf-8"), newline="") as stream:
        csv.writer(stream, **options).writerows(rows)
    return path


def table_of(spell="{}.txt"):
    rows = [(spell.format(name), author, year) for name, (author, year, _) in BOOKS.items()]
    return [("file", "author", "year"), *reversed(rows)]


@pytest.fixture
def novels(tmp_path):
    (folder := tmp_path / "novels").mkdir()
    for name, (*_, text) in BOOKS.items():
        (folder / f"{name}.txt").write_text(text, "utf-8")
    write_csv(tmp_path / "metadata.csv", table_of())
    return folder


def records_file(folder, kind):
    path = folder / f"records.{kind}"
    if kind == "jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    elif kind == "csv":
        write_csv(path, [RECORDS[0], *(record.values() for record in RECORDS)])
    else:
        pq.write_table(pa.Table.from_pylist(RECORDS), path, row_group_size=90)
    return path


@pytest.mark.parametrize(
    "spell", ["{}.txt", "{}", "novels/{}.txt", "./novels/{}.txt", "novels\\{}"]
)
def test_a_row_names_its_file_in_any_usual_way(novels, spell, caplog):
    corpus = tb.read(novels, metadata=write_csv(novels.parent / "m.csv", table_of(spell)))
    assert len(corpus) == 4
    assert corpus.field("year") == [1840, 1872, 1894, 1883]
    assert not caplog.messages


def test_the_table_may_come_in_any_form(novels, tmp_path):
    header, *rows = table_of()
    frame = pd.DataFrame(rows, columns=header)
    frame.to_parquet(tmp_path / "m.parquet")
    frame.to_json(tmp_path / "m.jsonl", orient="records", lines=True)
    book = openpyxl.Workbook()
    for row in table_of():
        book.active.append(row)
    book.save(tmp_path / "m.xlsx")
    write_csv(tmp_path / "excel.csv", table_of(), delimiter=";", encoding="utf-8-sig")
    write_csv(tmp_path / "m.txt", table_of(), delimiter="\t")
    old = tb.read(write_csv(tmp_path / "old.csv", table_of(), encoding="cp1252"), encoding="cp1252")
    files = [tmp_path / name for name in ("m.parquet", "m.jsonl", "m.xlsx", "excel.csv", "m.txt")]
    for table in [*files, old, frame, frame.to_dict("list"), pa.table(frame)]:
        assert tb.read(novels, metadata=table).field("Year") == [1840, 1872, 1894, 1883]


def test_a_table_among_the_texts_is_no_text(novels, caplog):
    table = write_csv(novels / "metadata.csv", [(*row, "a long title") for row in table_of()])
    assert len(list(tb.read(novels, metadata=table))) == 4
    assert not caplog.messages
    assert len(list(tb.read(novels))) == 4
    assert "describes the files beside it" in caplog.text


def test_files_and_rows_that_do_not_match_are_reported(novels, caplog):
    rows = [*table_of()[:-1], ("lost.txt", "Loti", 1883)]
    corpus = tb.read(novels, metadata=write_csv(novels.parent / "m.csv", rows))
    assert "Files with no row" in caplog.messages[0]
    assert "horace.txt" in caplog.messages[0]
    assert "with no file: 1 ('lost.txt')" in caplog.messages[1]
    assert corpus.field("author")[0] is None
    assert [len(group) for group in corpus.by("author").values()] == [1, 1, 1]
    assert "left out" in caplog.messages[2]


def test_a_doubtful_join_is_refused(novels):
    def read(rows):
        return tb.read(novels, metadata=write_csv(novels.parent / "m.csv", rows))

    with pytest.raises(tb.TextbitsError, match="two rows"):
        read([*table_of(), table_of()[1]])
    with pytest.raises(tb.TextbitsError, match="No row of"):
        read(table_of("{}.xml"))
    with pytest.raises(tb.TextbitsError, match="'author', 'year'"):
        list(read(table_of()).where("auteur = Sand"))
    (novels / "copy").mkdir()
    (novels / "copy" / "nanon.txt").write_text("une autre")
    with pytest.raises(tb.TextbitsError, match="may be"):
        read(table_of())


def test_where_and_by_on_files(novels):
    corpus = tb.read(novels, metadata=novels.parent / "metadata.csv", per="paragraph")
    assert corpus.field("year")[:3] == [1840, 1840, 1872]
    assert corpus.where("year >= 1870", "author = Sand").ids == [corpus.ids[2]]
    assert list(corpus.where("year > 2000")) == []
    assert {name: len(group) for name, group in corpus.by("author").items()} == {
        "Aimard": 1,
        "Maupassant": 1,
        "Sand": 3,
    }
    assert list(corpus.by("year:20")) == [1840, 1860, 1880]
    assert list(tb.read(novels).by("@folder")) == ["novels"]


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
def test_where_and_by_on_records(tmp_path, kind, small_batches, monkeypatch):
    monkeypatch.setattr("textbits.corpus.groups.HELD_BYTES", 9000)
    small_batches(900)
    corpus = tb.read(records_file(tmp_path, kind))
    late = [record for record in RECORDS if 20 <= record["n"] < 100]
    subset = corpus.where("n >= 20").where("n < 100")
    assert (len(corpus), len(subset)) == (400, len(late))
    assert subset.ids == [record["id"] for record in late]
    words = Counter(word for record in late for word in record["text"].split())
    assert dict(tb.count(subset, threads=2).most_common()) == words
    groups = subset.by("n:25")
    assert list(groups) == [0, 25, 50, 75]
    with partition(subset, "n:25", 2) as parts:
        for start, group in groups.items():
            ids = [record["id"] for record in late if start <= record["n"] < start + 25]
            assert group.ids == ids == [name for batch in parts[start] for name in batch.ids]


def test_row_numbers_survive_a_subset_and_a_record_may_lack_the_field(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(
        '{"text": "a", "n": 1}\n{"text": "b"}\n{"text": "c", "n": 3}\n'
    )
    assert tb.read(path).where("n > 1").ids == [f"{path}:3"]
    assert list(tb.read(path).by("n")) == [1, 3]


def test_a_table_is_joined_on_ids(tmp_path, caplog):
    rows = [("id", "even"), *((f"r{i}", i % 2 == 0) for i in range(1, 403))]
    corpus = tb.read(records_file(tmp_path, "jsonl"), metadata=write_csv(tmp_path / "m.csv", rows))
    assert corpus.where("even = true", "n < 60").ids == [
        record["id"] for record in RECORDS[2::2] if record["n"] < 60
    ]
    assert caplog.messages[0].endswith("m.csv: 1 ('r0').")
    assert caplog.messages[1].endswith("with no document: 3 (first: 'r400').")


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
def test_filter_writes_back_only_the_subset(tmp_path, kind):
    corpus = tb.read(records_file(tmp_path, kind))
    for limit in (60, 30):  # another condition is another job, and not one to resume
        tb.filter(corpus.where(f"n < {limit}"), tmp_path / "out", min_length=1, overwrite=True)
        assert tb.read(tmp_path / "out/kept").ids == [r["id"] for r in RECORDS if r["n"] < limit]


@pytest.mark.slow
def test_a_subset_is_read_by_the_workers_of_a_cluster(tmp_path):
    from distributed import Client

    table = {"id": [record["id"] for record in RECORDS], "third": [i % 3 for i in range(400)]}
    subset = tb.read(records_file(tmp_path, "jsonl"), metadata=table).where("third = 1", "n > 9")
    with Client(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as client:
        found = tb.count(subset, client=client)
    texts = [record["text"] for record in RECORDS[1::3] if record["n"] > 9]
    assert found.most_common() == tb.count(texts).most_common()


@pytest.mark.parametrize(
    ("by", "values", "names"),
    [
        ("n", ["10", "9", "9.0"], [9, 10]),
        ("n:0.1", [0.3, 0.39, -0.01], [-0.1, 0.3]),
        ("d:decade", ["1859-12-31", 1860, "1851-1853"], [1850, 1860]),
        ("d:month", ["2024-10-02", "2024/9/30", "2024"], ["2024-09", "2024-10"]),
        ("d:week", ["2024-12-30"], ["2025-W01"]),
        ("dc:creator", ["Zola", "Éluard ", "E\u0301luard"], ["Éluard", "Zola"]),
    ],
)
def test_groups_are_named_and_ordered(by, values, names):
    assert Grouping.parse(by).groups(values)[0] == names


def test_the_commands_share_the_flags(cli, novels, tmp_path):
    flags = "--metadata", tmp_path / "metadata.csv", "--format", "csv"
    counted = cli("count", novels, *flags, "--where", "year < 1890", "--by", "author", "--top", 1)
    rows = [line.split(",")[:3] for line in counted.stdout.splitlines()]
    assert rows[1:] == [["Maupassant", "la", "2"], ["Sand", "la", "3"]]
    assert "Aimard,fleuve" in cli("keywords", novels, *flags, "--by", "author").stdout
    assert "No file of" in cli("count", novels, *flags, "--where", "author = Zola").stderr
    sides = cli("compare", novels / "[hn]*", novels / "[ru]*", *flags, "--where", "year > 1850")
    assert (sides.returncode, "gare" in sides.stdout, "no file" in sides.stderr) == (0, 0, 0)
    saved = cli("count", novels, *flags[:2], "-o", flags[1], "--overwrite")
    assert "also an input" in saved.stderr


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
def test_conditions_that_no_record_meets_are_reported(tmp_path, kind, caplog):
    corpus = tb.read(path := records_file(tmp_path, kind))
    one = corpus.where("id = r399")
    assert one.ids == [name for shard in one.shards(2000) for name in shard.ids] == ["r399"]
    assert not caplog.messages
    assert len(tb.describe(corpus.where("n > 5", "id = R1"))) == 0
    assert caplog.messages == [
        "Documents left out as they meet id = R1 in another case only: 1 ('r1').",
        f"No document of {path} meets 'n > 5' and 'id = R1'. Check the values.",
    ]


def test_a_table_may_have_spaces_after_its_commas(novels, tmp_path):
    rows = [", ".join(map(str, row)) + "\n" for row in table_of()]
    (path := tmp_path / "typed.csv").write_text("".join(rows), "utf-8")
    assert tb.read(novels, metadata=path).field("author") == [
        "Sand",
        "Sand",
        "Aimard",
        "Maupassant",
    ]


def test_a_table_in_another_encoding_is_to_be_saved_again(novels, tmp_path):
    table = write_csv(tmp_path / "old.csv", table_of(), encoding="cp1252")
    with pytest.raises(tb.TextbitsError, match=r"valid UTF-8\. Save it as a workbook.*CSV UTF-8"):
        tb.read(novels, metadata=table)


YEARS = [1853, 1872, 1900, 1845]


def corpus_with(folder, field, values, as_table):
    """Four texts with a field, from a table beside them or from their own records."""
    names = list("abcd")
    if not as_table:
        rows = [["text", field], *zip(names, values, strict=True)]
        (folder / "r.csv").write_text("".join(f'{a},"{b}"\n' for a, b in rows), "utf-8")
        return tb.read(folder / "r.csv")
    for name in names:
        (folder / f"{name}.txt").write_text(name)
    return tb.read(folder, metadata={"file": names, field: values})


@pytest.mark.parametrize("as_table", [True, False])
@pytest.mark.parametrize("gap", [".", ",", " ", "\xa0", "\u202f", "'"])
def test_years_may_have_a_thousands_separator(tmp_path, gap, as_table):
    corpus = corpus_with(tmp_path, "year", [f"{y:,}".replace(",", gap) for y in YEARS], as_table)
    assert list(corpus.where("year >= 1870")) == ["b", "c"]
    assert list(corpus.by("year")) == sorted(YEARS)
    assert list(corpus.by("year:decade")) == [1840, 1850, 1870, 1900]


@pytest.mark.parametrize("as_table", [True, False])
@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        (["1.853", "0.5", "2", "12.25"], [0.5, 1.853, 2, 12.25]),
        (["1,853", "0,5", "2", "1.234,5"], [0.5, 1.853, 2, 1234.5]),
        (["1.853", "0,5", "2", "7"], [0.5, 2, 7, 1853]),
        (["1,853", "1,200,000", "2", "1,234.5"], [2, 1234.5, 1853, 1_200_000]),
    ],
)
def test_other_values_show_which_mark_is_the_decimal_one(tmp_path, values, numbers, as_table):
    corpus = corpus_with(tmp_path, "size", values, as_table)
    assert list(corpus.by("size")) == numbers
    assert len(corpus.where("size > 1000")) == sum(number > 1000 for number in numbers)


@pytest.mark.parametrize("as_table", [True, False])
@pytest.mark.parametrize("gap", ".,")
def test_a_number_that_reads_two_ways_is_refused_when_it_is_used(tmp_path, gap, as_table):
    corpus = corpus_with(tmp_path, "born", [f"{y:,}".replace(",", gap) for y in YEARS], as_table)
    assert len(corpus) == 4
    for use in (lambda: list(corpus.where("born >= 1870")), lambda: corpus.by("born:10")):
        with pytest.raises(tb.TextbitsError, match="may be 1853 with a thousands separator"):
            use()


def test_three_decimals_are_decimals_if_nothing_speaks_for_thousands(tmp_path):
    corpus = corpus_with(tmp_path, "bits", ["7.125", "8.250", "6.500", "9.001"], as_table=False)
    assert list(corpus.where("bits > 8")) == ["b", "d"]
    assert len(corpus.where("bits < 1000.0")) == 4


def test_dates_may_have_dots_or_the_name_of_a_month(tmp_path):
    dates = ["07.05.2024", "7 May 2024", "Sept. 3, 2023", "March 2024"]
    months = corpus_with(tmp_path, "date", dates, as_table=True).by("date:month")
    assert {m: len(texts) for m, texts in months.items()} == {
        "2023-09": 1,
        "2024-03": 1,
        "2024-05": 2,
    }


def test_groups_that_are_spelled_almost_alike_are_reported(tmp_path, caplog):
    corpus = corpus_with(tmp_path, "author", ["Sand", "SAND.", "Zola", "Zola"], as_table=True)
    assert len(corpus.by("author")) == 3
    assert "'Sand' and 'SAND.' are two groups" in caplog.text


def test_day_numbers_are_not_taken_for_years(tmp_path):
    corpus = corpus_with(tmp_path, "date", ["45419", "45460", "44928", "44895"], as_table=True)
    for use in (lambda: corpus.where("date >= 2024"), lambda: corpus.by("date:year")):
        with pytest.raises(tb.TextbitsError, match="45419 seems to be a spreadsheet's number"):
            use()
    assert len(corpus.where("date > 45000")) == 2


def test_a_play_has_speakers_only_by_speech(tmp_path):
    speech = "<sp><speaker>Ann</speaker><p>Go.</p></sp>"
    (path := tmp_path / "play.xml").write_text(f"<TEI><text><body>{speech}</body></text></TEI>")
    with pytest.raises(tb.TextbitsError, match='per="speech"'):
        tb.read(path).by("speaker")
