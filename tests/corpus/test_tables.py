"""CSV, TSV and workbooks as people save them."""

import csv
import io
import json
import random
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textbits as tb
from textbits.corpus.shards import map_batches

TEXTS = ["Le café, noir; sans sucre", 'He said "no"\nand left the room', "NA", "null", "007", ""]
ROWS = [[f"0{i}", "spam" if i % 2 else "ham", text] for i, text in enumerate(TEXTS)]
HEADER = ["id", "label", "text"]


def written(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def workbook(**sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


PLAIN = written([HEADER, *ROWS])
FORMS = {
    "commas": PLAIN,
    "semicolons": written([HEADER, *ROWS], delimiter=";"),
    "tabs": written([HEADER, *ROWS], delimiter="\t"),
    "bars": written([HEADER, *ROWS], delimiter="|"),
    "all quoted": written([HEADER, *ROWS, ["", "", ""]], quoting=csv.QUOTE_ALL),
    "BOM": "\ufeff" + PLAIN,
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip("\n"),
    "empty rows": written([[], HEADER, [], *ROWS[:2], ["", "", ""], [" "], *ROWS[2:], []]),
    "title": "Messages, as of May\n\n" + PLAIN,
    "title with a comma": "Messages, May 2024, final\n" + PLAIN,
    "title wider than the table": "Messages,a,b,c\n" + PLAIN,
    "spaces before quotes": PLAIN.replace(',"', ', "'),
    "a row of white space": PLAIN + "\t \n",
    "padded title": written([["Export", "", ""], ["Date", "May", ""], HEADER, *ROWS]),
    "title with a usual name": "Comment\n" + PLAIN,
    "sep line": "sep=;\n" + written([HEADER, *ROWS], delimiter=";"),
    "capitals and spaces": written([[" ID", "Label ", " TEXT "], *ROWS]),
    "trailing delimiters": written([HEADER, *([*row, ""] for row in ROWS)]),
    "unnamed last columns": written([[*HEADER, "", ""], *ROWS]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["a.csv", "a.TSV"])
def test_every_form_of_a_table_reads_the_same(put, name, form):
    corpus = tb.read(put(name, FORMS[form]))
    assert [
        list(row) for row in zip(corpus.ids, corpus.field("label"), corpus, strict=True)
    ] == ROWS


CELLS = st.text('ab é",;\t\n\ufeff', max_size=8)


@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_cells_are_those_that_were_written(tmp_path_factory, rows, delimiter, end):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    table = [["id", "text", "note"], *([i, *row] for i, row in enumerate(rows))]
    path.write_bytes(written(table, delimiter=delimiter, lineterminator=end).encode())
    corpus = tb.read(path)
    assert list(zip(corpus, corpus.field("note"), strict=True)) == rows


def test_a_cell_of_many_megabytes(put):
    texts = ['a "long"\nline, é ' * 400_000, "short"]
    assert (
        list(tb.read(put("a.csv", written([["text", "n"], *zip(texts, "12", strict=True)]))))
        == texts
    )


def test_one_column(put):
    assert list(tb.read(put("a.csv", 'text\nyes, and no\n""\n"a\nb"\n'))) == [
        "yes, and no",
        "",
        "a\nb",
    ]


def test_ids_count_the_rows_below_the_header(put):
    corpus = tb.read(put("a.csv", 'Title\n\nn,text\n1,"a\nb"\n\n2,c\n'))
    assert corpus.ids == ["a.csv:1", "a.csv:2"]


@pytest.mark.parametrize(
    "header", ["n,kind,Body", "n,kind,answer", "n,kind,What did you think of the hotel?"]
)
def test_an_obvious_text_field_is_found(put, header):
    path = put("a.csv", f"{header}\n1,good,The room was clean\n2,bad,It was too loud\n")
    assert list(tb.read(path)) == ["The room was clean", "It was too loud"]


def test_otherwise_the_fields_are_listed(put):
    path = put("a.csv", "question,answer\nwhat is it for,it is for tea\n")
    with pytest.raises(tb.TextbitsError, match="`text_field`: 'question', 'answer'"):
        list(tb.read(path))
    assert list(tb.read(path, text_field="Answer")) == ["it is for tea"]
    with pytest.raises(tb.TextbitsError, match=r"a\.csv has no field 'label'"):
        tb.read(path, text_field="answer").field("label")


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "messages"])
@pytest.mark.parametrize("labels", [("ham", "spam", "ham"), ("review", "news", "review"), "101"])
def test_a_table_without_a_header(put, name, labels):
    texts = ['"Go on, then" she said', '"Win a prize, now', "Fine, see you later"]
    path = put(name, "".join(f"{a}\t{b}\n" for a, b in zip(labels, texts, strict=True)))
    assert tb.read(path).field("label") == list(labels)
    assert list(tb.read(path, text_field="2")) == texts


def test_the_header_can_be_stated(put):
    path = put("a.csv", "x,y\nu,v\n")
    assert list(tb.read(path, text_field="2", header=False)) == ["y", "v"]
    assert list(tb.read(path, text_field="y", header=True)) == ["v"]


def test_a_literal_quote_far_down_a_tsv(put):
    path = put("a.tsv", "label\ttext\n" + "a\tplain words\n" * 20_000 + 'b\t"Hi" you\nc\tend\n')
    assert list(tb.read(path))[-2:] == ['"Hi" you', "end"]


@pytest.mark.parametrize(
    ("broken", "fault"),
    [
        ('2,"never closed', "a quote is not closed"),
        ('2,"closed" early', "a quote is not closed"),
        ("2,one,too many", "3 cells where the table has 2"),
        ("2", "1 cell where the table has 2"),
    ],
)
@pytest.mark.parametrize("last", ["c", '"c"'])
def test_a_broken_row_stops_the_run_or_is_counted(put, caplog, broken, fault, last):
    path = put("a.csv", f'n,text\n1,"a\nb"\n{broken}\n3,{last}\n')
    with pytest.raises(tb.TextbitsError, match=rf"a\.csv, line 4: {fault}.*`skip_bad=True`"):
        list(tb.read(path))
    corpus = tb.read(path, skip_bad=True)
    assert (list(corpus), corpus.ids) == (["a\nb", "c"], ["a.csv:1", "a.csv:3"])
    assert "Broken records skipped: 1 (a.csv, line 4" in caplog.text


@pytest.mark.parametrize("top", ['n,"text', '"Title\nn,text'])
@pytest.mark.parametrize("last", ["b", '"b"'])
def test_a_quote_left_open_in_the_heading_swallows_no_row(put, top, last):
    with pytest.raises(tb.TextbitsError, match="line 1: a quote is not closed"):
        list(tb.read(put("a.csv", f"{top}\n1,a\n2,{last}\n")))


def test_a_bad_byte_far_down_is_named_by_its_line(put):
    path = put("a.csv", b"n,text\r\n" + b'1,"two\r\nlines"\r\n' * 100_000 + b"\xe9,a\r\n")
    with pytest.raises(tb.TextbitsError, match="line 200002, is not valid UTF-8"):
        list(tb.read(path))


def test_sentences_with_commas_are_one_column(put):
    lines = ["Well, it is late now.", "Come here, quickly, please.", "No comma here."]
    assert list(tb.read(put("a.csv", "\n".join(lines)))) == lines


def test_a_workbook_reads_like_its_csv(put, caplog):
    data = [["Export"], [], [" ID", "Label", "Text "], *ROWS[:2], [], *ROWS[2:], [9, "ham", 7]]
    path = put("a.XLSX", workbook(Cover=[["Made in May"]], Data=data))
    corpus = tb.read(path)
    assert (list(corpus), corpus.ids) == ([*TEXTS, "7"], [*(row[0] for row in ROWS), "9"])
    assert "'Data' in a.XLSX" in caplog.text
    assert list(tb.read(path, sheet="cover")) == ["Made in May"]
    with pytest.raises(tb.TextbitsError, match="It has: 'Cover', 'Data'"):
        list(tb.read(path, sheet="Other"))


def test_a_small_workbook_with_a_vast_grid_is_refused(put):
    out = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook(A=[["text"], ["a"]]))) as old,
        zipfile.ZipFile(out, "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'r="A2"', b'r="XFD1048576"'))
    with pytest.raises(tb.TextbitsError, match="more than 50,000,000 cells"):
        list(tb.read(put("a.xlsx", out.getvalue())))


@pytest.mark.parametrize(
    ("content", "field"),
    [
        ("Hotel reviews, May\nn,text\n1,a b\n2,c d\n", None),
        ("Hotel reviews\nremark\na b\nc d\n", "remark"),
        ("Exported,2024-05-01\nkind,message\nx,a b\ny,c d\n", None),
        ("Hotel reviews, May\ntext\na b\nc d\n", None),
        ("Hotel reviews\nMessage\na b\nc d\n", None),
        ("1,a b\n0,c d\n", None),
    ],
)
def test_a_header_is_no_document_and_a_document_no_header(put, content, field):
    assert list(tb.read(put("a.csv", content), text_field=field)) == ["a b", "c d"]


def test_a_quote_after_a_space_opens_a_cell_only_if_it_also_closes_it(put):
    path = put("a.csv", '"n", "text"\n1, "a, ""b""\nc" \n2, "Hi" you\n3, "open\n4,end\n')
    assert list(tb.read(path)) == ['a, "b"\nc', ' "Hi" you', ' "open', "end"]


@pytest.mark.parametrize("labels", [("ham", "ham", "spam"), "123"])
def test_a_message_that_is_a_usual_name_is_no_header(put, labels):
    texts = ["see you at noon", "text", "win a prize now"]
    assert list(tb.read(put("a.csv", written(zip(labels, texts, strict=True))))) == texts


def test_speech_in_a_tsv_that_quotes_nothing_keeps_its_quotes(put):
    texts = ['"Stop it now"', '"Why" he said', '"Because I say so"', "She left", "He stayed there"]
    assert list(tb.read(put("a.tsv", "".join(f"ham\t{text}\n" for text in texts)))) == texts


@pytest.mark.parametrize("before", [0, 20_000])
def test_a_stray_quote_in_a_tsv_joins_no_rows(put, caplog, before):
    texts = ["plain words"] * before + ['"It opens here', "goes on", 'and closes"', "end"]
    path = put("a.tsv", "label\ttext\n" + "".join(f"a\t{text}\n" for text in texts))
    assert list(tb.read(path)) == list(tb.read(path, quoting=False)) == texts
    assert f"(see `quoting`): 1 (a.tsv, line {before + 2})" in caplog.text
    assert len(list(tb.read(path, quoting=True))) == before + 2


def test_quoting_can_be_turned_off(put):
    assert list(tb.read(put("a.csv", 'n,text\n1,"a"\n2,"b\n'), quoting=False)) == ['"a"', '"b']


@pytest.mark.parametrize(
    "content",
    [
        "document,summary\na.pdf,The room was clean\nb.pdf,The room was loud\n",
        "id,comment,body\n1,,The parcel came late\n2,,It was all broken\n",
    ],
)
def test_a_usual_name_does_not_hide_another_text(put, content):
    with pytest.raises(tb.TextbitsError, match="Cannot tell which field"):
        list(tb.read(put("a.csv", content)))


def test_files_with_one_header_have_one_text_field(put):
    put("in/a.csv", "id,left,right\n1,it was very good,x\n")
    put("in/b.csv", "id,left,right\n2,y,it was very bad\n")
    with pytest.raises(tb.TextbitsError, match=r"'left' in in/a\.csv, but 'right' in in/b\.csv"):
        list(tb.read("in"))


def test_no_first_row_is_passed_over_in_silence(put, caplog):
    assert list(tb.read(put("a.csv", "plum\npear\nfig\n"))) == ["plum", "pear", "fig"]
    content = "ham,See you at noon\nspam,Win a new car\nreview,comment\nham,Call me back\n"
    assert len(list(tb.read(put("b.csv", content)))) == 4
    assert len(list(tb.read(put("c.csv", "so,fine thanks\nno,it was very bad\n")))) == 2
    assert len(list(tb.read(put("d.csv", "mood,remark\nno,it was very bad\n")))) == 1
    assert "taken for a header (see `header`): 1 ('mood, remark' in d.csv)" in caplog.text
    assert list(tb.read(put("lone.tsv", "spam\tWin\n"))) == []
    assert "taken for a header (see `header`): 1 ('spam, Win' in lone.tsv)" in caplog.text
    classes = "Mood,Guest remark\n" + "good,it was very good\nbad,it was very bad\n" * 2
    assert tb.read(put("e.csv", classes)).field("mood") == ["good", "bad"] * 2


def test_a_space_after_every_comma_belongs_to_no_cell(put):
    corpus = tb.read(put("a.csv", 'text, label\nsee you, ham\n"win, now", spam\n'))
    assert (list(corpus), corpus.field("label")) == (["see you", "win, now"], ["ham", "spam"])


AWKWARD = [
    *('"', '""', '"opens', 'closes"', '"whole"', 'a "b" c', '"a","b"', "a\\", "\\n", "\ufeff"),
    *(",", ";", "|", "\t", "a,b;c|d\te", "text", "id,label,text", "NA", "", " a", "a ", "é😀"),
    *("a\nb", "\n", "a\n\nb", 'a"\n"b', "a\n9,ham,b", "a\n9\tham\tb", "]", '"}\n{"', "x" * 150_000),
]
DIALECTS = [
    *(
        (name, delimiter, quoting)
        for name, delimiter in (("a.csv", ","), ("a.csv", ";"), ("a.csv", "|"), ("a.tsv", "\t"))
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC)
    ),
    ("a.tsv", "\t", csv.QUOTE_NONE),
    *(("a.json", layout, None) for layout in ("lines", "array", "wrapped", "columns")),
]


def in_dialect(rows, layout, quoting, line_end):
    records = [dict(zip(HEADER, row, strict=True)) for row in rows]
    if layout == "lines":
        return "".join(json.dumps(record, ensure_ascii=False) + line_end for record in records)
    if quoting is None:
        columns = dict(zip(HEADER, zip(*rows, strict=True), strict=True))
        return json.dumps({"array": records, "wrapped": {"data": records}}.get(layout, columns))
    if quoting == csv.QUOTE_NONE:
        return "".join("\t".join(map(str, row)) + line_end for row in [HEADER, *rows])
    return written([HEADER, *rows], delimiter=layout, quoting=quoting, lineterminator=line_end)


@pytest.mark.parametrize(("name", "layout", "quoting"), DIALECTS)
def test_an_awkward_cell_anywhere_in_a_large_file(
    put, caplog, small_batches, name, layout, quoting
):
    """The rows come back exactly. Only a TSV's quotes can be in doubt, and `quoting` settles it."""
    small_batches(1 << 15)
    rng = random.Random(f"{layout}{quoting}")

    def rows_read(**options):
        found = map_batches(lambda b: b, tb.read(name, **options), 1, fields=["label"])
        rows = (zip(b.ids, b.fields["label"], b.texts.tolist(), strict=True) for b in found)
        return [[int(number), *cells] for some in rows for number, *cells in some]

    for cell in AWKWARD:
        if quoting == csv.QUOTE_NONE and {"\t", "\n"} & {*cell}:
            continue
        rows = [[n, "ham", "some plain words " * 20] for n in range(500)]
        for row in rng.choice([0, 1, 499]), rng.randrange(500):
            rows[row][rng.choice([1, 2])] = cell
        line_end = rng.choice(["\n", "\r\n"])
        put(name, rng.choice(["", "\ufeff"]) + in_dialect(rows, layout, quoting, line_end))
        caplog.clear()
        try:
            in_doubt = rows_read() != rows
            assert not in_doubt or "`quoting`" in caplog.text, cell
        except tb.TextbitsError as error:
            in_doubt = str(error)
            assert "`quoting" in in_doubt, cell
        if in_doubt:
            assert layout == "\t", cell
            assert rows_read(quoting=quoting != csv.QUOTE_NONE) == rows, cell
