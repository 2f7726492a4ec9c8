"""Books, plays, papers, treebanks and subtitles, and the kinds of file that are refused."""

import io
import json
import os
import sys
import zipfile
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import textbits as tb
from textbits.core import processes
from textbits.corpus.formats import packages
from textbits.corpus.shards import map_batches

TEI = """<?xml version="1.0"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc>
  <titleStmt><title>Le
    Port</title><author><persName><surname>Sand</surname><forename>George</forename></persName>
    <idno>123</idno></author></titleStmt>
  <publicationStmt><date when="2021"/></publicationStmt>
  <sourceDesc><bibl type="firstEdition"><date>1860</date></bibl></sourceDesc></fileDesc>
  <person xml:id="roi"><persName>Le Roi</persName></person></teiHeader>
<text><front><p>Préface</p></front><body>
  <div type="chapter"><head>Un</head><p>Il <hi>pl</hi>eut<note>Souvent.</note>
    sur la <choice><sic>vile</sic><corr>ville</corr></choice><ref target="#n1">[1]</ref> en-
    <!-- sic -->tière, tou <lb break="no"/> jours.</p></div>
  <div type="chapter"><head>Deux</head>
    <sp who="#roi"><speaker>ROI.</speaker><l>Sortez<stage>Il crie.</stage></l><l>vite</l></sp>
    <sp><speaker>Garde.</speaker><p>Non.</p></sp></div>
</body></text></TEI>"""
CHAPTERS = [
    "Un\n\nIl pleut sur la ville en- tière, toujours.",
    "Deux\n\nROI.\nSortez Il crie.\nvite\n\nGarde.\n\nNon.",
]


def zipped(parts):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else None)
    return out.getvalue()


def pdf(*pages):
    """A page is a list of lines. PDFium does without the table of offsets."""
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for n, lines in enumerate(pages):
        drawn = "BT /F 12 Tf 14 TL 50 700 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{font}/Contents {4 + 2 * n} 0 R>>",
            f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{content}\nendobj\n" for n, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF\n".encode()


DOCX = zipped(
    {
        "word/document.xml": """<w:document
 xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>
 <w:p><w:r><w:t>A </w:t></w:r><w:del><w:r><w:delText>bad </w:delText></w:r></w:del>
  <w:ins><w:r><w:t>go</w:t></w:r></w:ins><w:r><w:t>od</w:t><w:tab/><w:t>start</w:t></w:r>
  <w:moveFrom><w:r><w:t>moved</w:t></w:r></w:moveFrom><w:r><w:instrText>PAGE</w:instrText></w:r>
 </w:p><w:tbl><w:tr><w:tc><w:p><w:r><w:t>The end</w:t></w:r></w:p></w:tc></w:tr></w:tbl>
</w:body></w:document>""",
        "docProps/core.xml": "<core><title>Notes</title></core>",
    }
)
ODT = zipped(
    {
        "mimetype": "application/vnd.oasis.opendocument.text",
        "content.xml": """<o:document-content
 xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
 xmlns:t="urn:oasis:names:tc:opendocument:xmlns:text:1.0"><o:body><o:text>
 <t:tracked-changes><t:deletion><t:p>bad</t:p></t:deletion></t:tracked-changes>
 <t:h>A go<t:span>od</t:span><t:note><t:p>Aside</t:p></t:note><t:s/>start</t:h>
 <t:p>The end<o:annotation><t:p>Really?</t:p></o:annotation></t:p>
</o:text></o:body></o:document-content>""",
        "meta.xml": "<meta><title>Notes</title></meta>",
    }
)
EPUB_PARTS = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container><rootfile full-path="book/index.opf"/></container>',
    "book/index.opf": """<package><metadata><title>Notes</title></metadata><manifest>
 <item id="b" href="a.xhtml"/><item id="a" href="z%201.xhtml"/>
 <item id="n" href="nav.xhtml" properties="nav"/></manifest>
 <spine><itemref idref="n"/><itemref idref="a"/><itemref idref="b"/></spine></package>""",
    "book/nav.xhtml": "<p>Contents</p>",
    "book/a.xhtml": '<p>The end</p><aside epub:type="footnote">Aside</aside>',
    "book/z 1.xhtml": '<?xml version="1.0"?><title/><h1>A good<a role="doc-noteref">1</a> start',
}
DOCUMENTS = {
    "a.docx": DOCX,
    "a.odt": ODT,
    "a.epub": zipped(EPUB_PARTS),
    "a.pdf": pdf(["A good start"], ["The end"]),
    "a.xml": b'<?xml version="1.0"?><d><p>A go<b>od</b> start</p><x><y>The</y><y>end</y></x></d>',
}
CONLLU = """# newdoc id = first
# sent_id = s1
1	Vins	vin	NOUN	_	_	0	root	_	_
2-3	du	_	_	_	_	_	_	_	_
2	de	de	ADP	_	_	4	case	_	_
3	le	le	DET	_	_	4	det	_	_
4	pays	pays	NOUN	_	_	1	nmod	_	SpaceAfter=No
4.1	sont	être	AUX	_	_	_	_	_	_
5	.	.	PUNCT	_	_	1	punct	_	_

# newdoc id = second
# sent_id = s2
1	Buvons	boire	VERB	_	_	0	root	_	_
"""
SRT = (
    "1\n00:00:01,500 --> 00:00:02,000\n<i>Fish &amp;</i>\nchips\n\n"
    "2\n00:01:00,000 --> 00:01:01,000\n{\\an8}1984\n"
)
VTT = (
    "WEBVTT\n\nSTYLE\n::cue { color: red }\n\n00:01.500 --> 00:02.000 align:start\n"
    "<v Ann>Fish &amp; <00:01.700>chips\n\nNOTE a remark\n\nlast\n01:00.000 --> 01:01.000\n1984"
)


def gutenberg(text):
    return (
        "The Project Gutenberg eBook of A\n\nTerms.\n*** START OF THE PROJECT GUTENBERG EBOOK A ***"
        f"\n\n{text}\n\nEnd of Project Gutenberg's A\n\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK A ***\nMore terms, to hear about new eBooks.\n"
    )


@pytest.mark.parametrize("namespace", [' xmlns="http://www.tei-c.org/ns/1.0"', ""])
def test_tei_is_its_body_with_the_header_as_fields(put, namespace):
    path = put("a.xml", TEI.replace(' xmlns="http://www.tei-c.org/ns/1.0"', namespace))
    corpus = tb.read(path)
    assert (list(corpus), corpus.ids) == (["\n\n".join(CHAPTERS)], ["a.xml"])
    about = [corpus.field(name) for name in ("title", "author", "date")]
    assert about == [["Le Port"], ["George Sand"], ["1860"]]
    chapters = tb.read(path, per="chapter")
    assert (list(chapters), chapters.field("chapter")) == (CHAPTERS, ["Un", "Deux"])
    speeches = tb.read(path, per="speech")
    assert (list(speeches), speeches.ids) == (["Sortez\nvite", "Non."], ["a.xml:1", "a.xml:2"])
    assert speeches.field("speaker") == ["Le Roi", "Garde"]
    assert tb.read(path, per="paragraph").field("author") == ["George Sand"] * 6


def test_text_outside_every_chapter_is_announced(put, caplog):
    path = put("a.xml", TEI.replace("<body>", "<body><p>Avis</p>"))
    assert list(tb.read(path, per="chapter")) == CHAPTERS
    assert "in no chapter: 1 (a.xml, line 9)" in caplog.text


def test_a_unit_that_a_format_does_not_mark_is_refused(put):
    with pytest.raises(tb.TextbitsError, match=r"marks no speech.*: xml, subtitles"):
        list(tb.read(put("a.txt", "one"), per="speech"))


def test_xml_follows_its_declared_encoding_and_entities(put):
    opening = '<?xml version="1.0" encoding="latin1"?><!DOCTYPE p SYSTEM "p.dtd" [<!ENTITY a "x">]>'
    assert list(tb.read(put("a.xml", f"{opening}<p>é&eacute;&a;</p>".encode("latin1")))) == ["ééx"]


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))


@pytest.mark.parametrize(
    "content",
    [
        '<!DOCTYPE p [<!ENTITY e SYSTEM "secret.txt">]><p>&e;</p>',
        f'<!DOCTYPE p [<!ENTITY e0 "ha">{LAUGHS}]><p>&e10;</p>',
        "<p>" * 300 + "</p>" * 300,
        "<p>cut short",
    ],
    ids=["external", "expanding", "deep", "cut"],
)
def test_xml_beyond_its_limits_is_refused_or_skipped(put, content):
    put("secret.txt", "secret")
    with pytest.raises(tb.TextbitsError, match=r"a\.xml: its XML cannot be read"):
        list(tb.read(put("a.xml", content)))
    assert list(tb.read("a.xml", skip_bad=True)) == []


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_is_its_running_text(put, monkeypatch, name):
    put(f"in/{name}", DOCUMENTS[name])
    assert list(tb.read("in")) == ["A good start\n\nThe end"]
    assert list(tb.read("in", per="paragraph")) == ["A good start", "The end"]
    assert tb.read("in").field("title") == [None if name in ("a.pdf", "a.xml") else "Notes"]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(DOCUMENTS[name])))
    assert list(tb.read("-")) == ["A good start\n\nThe end"]


SAMPLES = DOCUMENTS | {"a.tei": TEI, "a.conllu": CONLLU, "a.srt": SRT, "a.vtt": VTT}


@pytest.mark.parametrize("name", SAMPLES)
def test_fuzz_a_damaged_document_is_read_or_refused(put, mutations, name):
    content, refused = SAMPLES[name], 0
    for damaged in mutations(content.encode() if isinstance(content, str) else content):
        try:
            list(tb.read(put(name, damaged)))
        except tb.TextbitsError as error:
            refused += name in str(error)
    assert refused


def test_an_epub_has_chapters_and_limits(put, monkeypatch):
    chapters = tb.read(put("a.epub", DOCUMENTS["a.epub"]), per="chapter")
    assert chapters.field("chapter") == ["A good start", None]
    lock = {"META-INF/encryption.xml": '<e><CipherReference URI="book/a.xhtml"/></e>'}
    with pytest.raises(tb.TextbitsError, match="locked by DRM"):
        list(tb.read(put("b.epub", zipped(EPUB_PARTS | lock))))
    monkeypatch.setattr(packages, "MAX_RECORD", 1 << 20)
    with pytest.raises(tb.TextbitsError, match="unpacks to more than the limit of 1 MiB"):
        list(tb.read(put("c.epub", zipped(EPUB_PARTS | {"book/a.xhtml": " " * (1 << 20)}))))


def test_a_pdf_has_its_hyphens_rejoined_and_its_pages(put, caplog):
    path = put("a.pdf", pdf(["a well-known exam-", "ple is well-", "known"], [], ["The end"]))
    pages = tb.read(path, per="page")
    assert list(pages) == ["a well-known example is well-known", "The end"]
    assert pages.ids == ["a.pdf:1", "a.pdf:3"]
    assert "blank or scans: 1 (a.pdf, page 2)" in caplog.text


def test_a_scan_is_reported(put, caplog):
    put("in/a.txt", "words")
    with pytest.raises(tb.TextbitsError, match="no text layer"):
        list(tb.read(put("in/scan.pdf", pdf([]))))
    assert list(tb.read("in")) == ["words"]
    assert "in/scan.pdf: it has no text layer" in caplog.text


def test_conllu_as_written_by_form_and_by_lemma(put):
    path = put("a.conllu", CONLLU)
    assert list(tb.read(path)) == ["Vins du pays.\nBuvons"]
    assert list(tb.read(path, text_field="form")) == ["Vins de le pays .\nBuvons"]
    lemmas = tb.read(path, text_field="lemma", per="line")
    assert (list(lemmas), lemmas.ids) == (["vin de le pays .", "boire"], ["s1", "s2"])
    assert tb.read(path, per="chapter").ids == ["first", "second"]
    with pytest.raises(tb.TextbitsError, match="line 3: 9 columns, not 10"):
        list(tb.read(put("b.conllu", CONLLU.replace("\tvin", ""))))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "content"), [("a.srt", SRT), ("a.vtt", VTT), ("cues", SRT)])
def test_subtitles_are_what_is_said(put, name, content, line_end):
    path = put(name, "\ufeff" + content.replace("\n", line_end))
    assert list(tb.read(path)) == ["Fish & chips\n1984"]
    cues = tb.read(path, per="speech")
    assert (cues.field("start"), cues.field("end")) == ([1.5, 60], [2, 61])
    assert cues.field("speaker") == ["Ann" if name == "a.vtt" else None, None]


def test_project_gutenbergs_header_and_licence_are_left_out(put, caplog):
    path = put("a.txt", gutenberg("One book"))
    assert list(tb.read(path)) == ["One book\n"]
    assert "Project Gutenberg's header and licence (see `main_text`): 1 (a.txt)" in caplog.text
    assert tb.read(path, per="line").ids == ["a.txt:6"]
    assert tb.count(tb.read(path)).total == 2
    assert list(tb.read(path, main_text=False)) == [gutenberg("One book")]
    joined = put("b.txt", gutenberg("One") + "Mine\n" + gutenberg("Two") + "Mine too\n")
    assert list(tb.read(joined, per="line")) == ["One", "Mine", "Two", "Mine too"]


@pytest.mark.parametrize("name", ["train.txt", "cooking.train", "a.ft"])
def test_fasttext_labels_are_fields(put, name):
    corpus = tb.read(
        put(name, "__label__a one x__label__y\r\n \n__label__a __label__é\xa0two\n__label__b")
    )
    assert (list(corpus), len(corpus)) == (["one x__label__y", "two", ""], 3)
    assert corpus.field("label") == ["a", ["a", "é"], "b"]
    assert corpus.field("labels") == [["a"], ["a", "é"], ["b"]]
    assert corpus.ids == [f"{name}:{line}" for line in (1, 3, 4)]


def arrow(new, **columns):
    table = pa.table(columns)
    with new(out := io.BytesIO(), table.schema) as writer:
        writer.write_table(table, max_chunksize=1)
    return out.getvalue()


def parquet(**columns):
    pq.write_table(pa.table(columns), out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize("name", ["a.arrow", "table"])
@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_files_and_streams(put, new, name):
    corpus = tb.read(put(name, arrow(new, body=["a b", "c d"], label=[0, 1])))
    assert (list(corpus), corpus.field("label")) == (["a b", "c d"], [0, 1])
    assert corpus.ids == [f"{name}:1", f"{name}:2"]


def test_a_saved_hugging_face_dataset_is_its_rows(put):
    put("set/dataset_dict.json", '{"splits": ["train"]}')
    put("set/train/state.json", '{"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}')
    put("set/train/dataset_info.json", '{"description": "A set of some words"}')
    for name in ("data-00000-of-00001", "cache-1f"):
        put(f"set/train/{name}.arrow", arrow(pa.ipc.new_stream, text=["one", "two"]))
    assert list(tb.read("set")) == ["one", "two"]


def test_a_parquet_folder_is_read_as_pyarrow_reads_it(put):
    put("t/year=2023/lang=fr%2DCA/a.parquet", parquet(text=["un"]))
    put("t/year=2024/lang=en/a.parquet", parquet(text=["one"]))
    put("t/_temporary/0/a.parquet", parquet(text=["one"]))
    corpus, expected = tb.read("t"), pq.read_table("t").to_pydict()
    assert {name: corpus.field(name) for name in ("text", "year", "lang")} == expected
    put("t/_delta_log/0.json", "{}")
    with pytest.raises(tb.TextbitsError, match="holds a Delta table"):
        tb.read("t")


@pytest.mark.parametrize("pattern", ["t", "t/*", "t/*/*", "t/*/*/*.parquet"])
def test_partitions_are_fields_however_the_shell_expanded_their_paths(put, pattern):
    put("t/year=2023/lang=fr/a.parquet", parquet(text=["un"]))
    put("t/year=2024/lang=en/a.parquet", parquet(text=["one"]))
    corpus = tb.read(sorted(Path().glob(pattern)))
    assert corpus.field("year") == [2023, 2024]
    tb.filter(corpus, "out", min_length=1)
    assert pq.read_table("out/kept").to_pydict() == pq.read_table("t").to_pydict()


ROWS = {"title": ["Rain", None], "body": ["It pours", "It is dry"]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "title,body\nRain,It pours\n,It is dry\n"),
        ("a.json", json.dumps(ROWS)),
        ("a.parquet", parquet(**ROWS)),
    ],
)
def test_several_text_fields_are_joined(put, name, content):
    corpus = tb.read(put(name, content), text_field=["title", "body"])
    assert (list(corpus), corpus.field("body")) == (["Rain\n\nIt pours", "It is dry"], ROWS["body"])
    with pytest.raises(tb.TextbitsError, match="no field 'bdy'"):
        list(tb.read(name, text_field=["title", "bdy"]))


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.tex", b"\\section{One}", "LaTeX source"),
        ("a.txt", b"{\\rtf1 one}", "an RTF document"),
        ("photo", b"\xff\xd8\xff\xe0" + bytes(99), "an image"),
        ("a.bin", zipped({"a.txt": "one"}), "an archive"),
        ("a.xml", b"<mediawiki><text>{{one}}</text></mediawiki>", "a MediaWiki dump"),
    ],
)
def test_another_kind_of_file_is_refused_by_name(put, name, content, kind):
    with pytest.raises(tb.TextbitsError, match=f"{name}.*: it is {kind}") as refusal:
        list(tb.read(put(name, content)))
    assert "`encoding`" not in str(refusal.value)


def test_a_folder_of_another_kind_is_not_advised_to_be_read_as_text(put):
    put("in/a.rtf", "{\\rtf1 one}")
    with pytest.raises(tb.TextbitsError, match="It has an RTF document, for one"):
        tb.read("in")


def test_helper_processes_give_the_batches_notes_and_errors_of_one_thread(put, caplog, monkeypatch):
    for n in range(4):
        put(f"in/{n}.pdf", pdf([f"page {n}"], []))

    def contents():
        caplog.clear()
        texts = map_batches(lambda batch: batch.texts.tolist(), tb.read("in"), 2)
        return list(texts), caplog.text

    alone = contents()
    monkeypatch.setattr(processes, "_START_SECONDS", 0)
    assert contents() == alone
    put("in/9.pdf", "no PDF")
    with pytest.raises(tb.TextbitsError, match=r"in/9\.pdf: it is no PDF"):
        contents()


def test_a_helper_is_another_process_and_its_death_is_an_error(monkeypatch):
    monkeypatch.setattr(processes, "_START_SECONDS", 0)
    helpers = processes.Helpers()
    assert helpers.call(os.getpid) != os.getpid()
    with pytest.raises(tb.TextbitsError, match="ended with status 3"):
        helpers.call(partial(os._exit, 3))
    helpers.close()


def test_an_arrow_string_that_starts_within_a_character_is_refused(put):
    offsets = pa.array([0, 1, 2], pa.int32()).buffers()[1]
    halves = pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer("é".encode())])
    with pa.ipc.new_stream(out := io.BytesIO(), pa.schema({"text": pa.string()})) as writer:
        writer.write_batch(pa.record_batch({"text": halves}))
    with pytest.raises(tb.TextbitsError, match="is not valid UTF-8"):
        list(tb.read(put("a.arrow", out.getvalue())))


def test_filter_copies_whole_documents_and_refuses_parts_of_them(put):
    put("in/long.pdf", long := pdf(["A good long start"]))
    put("in/short.pdf", pdf(["No"]))
    put("in/a.ft", "__label__a a line that is long\n__label__b no\n")
    put("in/a.arrow", arrow(pa.ipc.new_file, text=["no", "a row that is long"]))
    tb.filter(tb.read("in"), "out", min_length=10)
    assert Path("out/kept/long.pdf").read_bytes() == long
    assert list(tb.read("out")) == [
        "a row that is long",
        "a line that is long",
        "A good long start",
    ]
    assert list(tb.read("out/dropped")) == ["no", "no", "No"]
    with pytest.raises(
        tb.TextbitsError, match="Leave out `per`, or convert it with textbits extract"
    ):
        tb.filter(tb.read("in/long.pdf", per="page"), "pages", min_length=10)


def tei(body):
    return f"<TEI><text><body>{body}</body></text></TEI>"


def word(body):
    return zipped({"word/document.xml": f'<document xmlns="urn:w"><body>{body}</body></document>'})


def test_a_dtd_is_not_opened(put):
    dtd = Path(put("own.dtd", '<!ENTITY e "private">')).resolve().as_uri()
    with pytest.raises(tb.TextbitsError, match="'e' not defined"):
        list(tb.read(put("a.xml", f'<!DOCTYPE p SYSTEM "{dtd}"><p>&e;</p>')))


def test_cdata_holds_no_entities(put):
    content = '<!DOCTYPE p SYSTEM "p.dtd"><p><![CDATA[&eacute;]]> &eacute;</p>'
    assert list(tb.read(put("a.xml", content))) == ["&eacute; é"]


@pytest.mark.parametrize(
    ("markup", "is_noted"),
    [
        ("<app><rdg>x</rdg><lem>b</lem><rdg>y</rdg></app>", False),
        ("<app><rdgGrp><lem>b</lem><rdg>x</rdg></rdgGrp><rdg>y</rdg></app>", False),
        ("<app><rdg>b</rdg><wit>A</wit><rdg>x</rdg></app>", True),
        ("<app><rdgGrp><rdg>b</rdg></rdgGrp><rdgGrp><rdg>x</rdg></rdgGrp><rdg>y</rdg></app>", True),
        ("b<app from='#b'><rdg>x</rdg><rdg>y</rdg></app>", False),
        ("b<app><rdg>x</rdg></app>", False),
        ("<choice><unclear>b</unclear><unclear>x</unclear></choice>", False),
        ("<choice><am>x</am><ex>b</ex></choice>", False),
    ],
)
def test_one_of_several_readings_is_taken(put, caplog, markup, is_noted):
    caplog.set_level("INFO", "textbits")
    assert list(tb.read(put("a.xml", tei(f"<p>a {markup} c</p>")))) == ["a b c"]
    assert ("no lemma" in caplog.text) == is_noted


def test_the_works_of_a_tei_corpus_are_cut_as_asked(put, caplog):
    caplog.set_level("INFO", "textbits")
    works = tei("<p>a</p>") + tei("<p>b</p><lg><l>c</l><l>d</l></lg>") + "<TEI><sourceDoc/></TEI>"
    path = put("a.xml", f"<teiCorpus>{works}</teiCorpus>")
    assert list(tb.read(path, per="paragraph")) == ["a", "b", "c\nd"]
    assert list(tb.read(path, per="line")) == ["a", "b", "c", "d"]
    assert "no body: 1" in caplog.text


def test_a_block_outside_the_chapters_is_noted(put, caplog):
    caplog.set_level("INFO", "textbits")
    path = put("a.xml", tei('<div type="chapter"><p>a</p></div><ab>b</ab>'))
    assert list(tb.read(path, per="chapter")) == ["a"]
    assert "in no chapter: 1" in caplog.text


def test_words_hyphen_that_does_not_break_is_kept(put):
    content = word("<p><r><t>well</t><noBreakHyphen/><t>known</t></r></p>")
    assert list(tb.read(put("a.docx", content))) == ["well-known"]


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("a.xml", '<posts><row body="Some words"/></posts>', "no text between its tags"),
        ("a.docx", word("<altChunk/>"), "embedded file"),
        ("a.vtt", "WEBVTT\n\n00:01.0 --> 00:02.0\na\n\n00:03.0 -> 00:04.0\nb\n", "broken timing"),
        ("a.srt", "1\n0:0:1,0 --> 0:0:2,0\na\n\n2\n0:0:3,0 -> 0:0:4,0\nb\n", "broken timing"),
    ],
    ids=["attributes", "chunk", "vtt", "srt"],
)
def test_text_that_would_be_missed_stops_the_run(put, name, content, fault):
    with pytest.raises(tb.TextbitsError, match=fault):
        list(tb.read(put(name, content)))


@pytest.mark.parametrize(
    ("per", "unit"),
    [("speech", "<sp><p>a</p></sp>"), ("chapter", '<div type="chapter"><p>a</p></div>')],
)
@pytest.mark.parametrize("rest", ["<p>b c</p>", "<head>b c</head>", "b <hi>c</hi><note>d</note>"])
def test_words_outside_the_units_are_counted_in_one_note(put, caplog, per, unit, rest):
    assert list(tb.read(put("a.xml", tei(f"{unit}<note>d</note>")), per=per)) == ["a"]
    assert not caplog.text
    assert list(tb.read(put("a.xml", tei(unit + rest)), per=per)) == ["a"]
    assert caplog.text.count(f"Words left out as they are in no {per}: 2 (") == 1


def test_stage_directions_and_what_stands_aside_in_an_epub_are_noted(put, caplog):
    list(tb.read(put("a.xml", TEI), per="speech"))
    assert "Stage directions left out of speeches: 1" in caplog.text
    index = EPUB_PARTS["book/index.opf"].replace('idref="b"', 'idref="b" linear="no"')
    book = put("a.epub", zipped(EPUB_PARTS | {"book/index.opf": index}))
    assert list(tb.read(book)) == ["A good start"]
    assert "outside its reading order: 1 (book/a.xhtml in a.epub)" in caplog.text


@pytest.mark.parametrize(
    "namespace",
    [
        "http://schemas.microsoft.com/office/2006/xmlPackage",
        "http://schemas.microsoft.com/office/word/2003/wordml",
        "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
        "urn:oasis:names:tc:opendocument:xmlns:office:1.0",
    ],
)
def test_flat_office_xml_is_refused_by_name(put, namespace):
    path = put("a.xml", f'<d xmlns="{namespace}"><p><r><t>Hel</t></r><r><t>lo</t></r></p></d>')
    with pytest.raises(tb.TextbitsError, match=r"flat XML of Word.*saved as docx"):
        list(tb.read(path))


@pytest.mark.parametrize(
    ("content", "like"),
    [(TEI, "xml"), (tei("a"), "xml"), ("<!DOCTYPE html><p>a", "html"), (SRT, "subtitles")],
    ids=["declared", "bare", "html", "srt"],
)
def test_markup_in_a_text_file_is_noted_until_the_format_is_given(put, caplog, content, like):
    assert list(tb.read(put("a.txt", content), format="text")) == [content]
    assert list(tb.read(put("b.txt", "<3 the html"))) == ["<3 the html"]
    assert not caplog.text
    assert list(tb.read("a.txt")) == [content]
    assert caplog.text.count(f'`format="{like}"`') == 1


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("hy¬<lb/>phen", "hyphen"),
        ("hy¬\n <pb/><fw>2</fw><lb/>\n phen", "hyphen"),
        ("hy\u00ad<lb/>phen", "hyphen"),
        ('hy¬<lb break="no"/>phen', "hyphen"),
        ('hy-\n<lb break="no"/>phen', "hyphen"),
        ('Baden-<lb break="no"/>Baden', "Baden-Baden"),
        ('so-so, so-<lb break="no"/>so', "so-so, so-so"),
        ("p ¬<lb/>q, ¬r", "p ¬\nq, ¬r"),
    ],
)
def test_a_word_broken_at_a_line_end_is_rejoined(put, markup, text):
    assert list(tb.read(put("a.xml", tei(f"<p>{markup}</p>")))) == [text]


def test_a_script_in_any_xml_is_text_unless_its_type_says_otherwise(put):
    markup = '<film><style type="text/css">p {}</style><script>Enter Hamlet</script></film>'
    assert list(tb.read(put("a.xml", markup))) == ["Enter Hamlet"]


@pytest.mark.parametrize("licensed", [False, True])
@pytest.mark.parametrize("then", ["", gutenberg("Two")])
def test_one_s_own_text_after_a_book_is_no_licence(put, licensed, then):
    book = gutenberg("One") if licensed else gutenberg("One").partition("More terms")[0]
    path = put("a.txt", f"{book}I read it on Project Gutenberg.\nMy essay.\n{then}")
    expected = ["One", "I read it on Project Gutenberg.", "My essay.", *["Two"] * bool(then)]
    assert list(tb.read(path, per="line")) == expected
