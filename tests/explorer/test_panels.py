"""Each panel's code gives its numbers, and its download is safe in a spreadsheet."""

import csv
import io
import json

import pytest

import textbits as tb
from textbits.explorer.panels import PANELS
from textbits.explorer.session import as_json

AWKWARD = 'l\'amour """ \\ \');import os#\n🙂 {x}'
QUESTIONS = {
    "fields": {},
    "spellings": {},
    "summary": {},
    "about": {},
    "groups": {"by": "year:20", "k": None},
    "documents": {"fields": ["title"], "sort": "words", "descending": True, "k": 3},
    "words": {"order": 2, "k": 5, "containing": "ph*", "stop_words": False},
    "contexts": {"term": 'l\'amour \\ "du"', "sort": "left", "fields": ["title"], "k": 4},
    "passage": {"document": 1, "at": 5000, "term": "mer"},
    "document": {"document": 2},
    "document_words": {"number": 2},
    "trends": {"terms": ["mer", "/gar.+/", AWKWARD], "by": "author", "parts": None},
    "collocates": {"term": "l'amour", "measure": "pmi", "window": 3, "k": 5},
    "comparison": {"by": "author", "a": "O'Neil", "b": None, "unit": "year:20", "k": 5},
    "keyness": {"by": "author", "min_documents": 2, "k": 3},
    "document_distances": {"measure": "cosine-delta", "color": "author", "fields": ["@number"]},
    "group_distances": {"measure": "jensen-shannon", "by": "author"},
    "letters": {"k": 5},
    "transitions": {},
    "generation": {"unit": "chars", "order": 3, "length": 30, "seed": 1},
    "surprisal": {"text": AWKWARD, "unit": None, "order": 2},
    "languages": {"text": AWKWARD},
}


@pytest.fixture
def opened(cli, library, books, monkeypatch):
    """The session that the command would serve, given some more arguments."""
    sessions = []

    def load(session, read, port, browser):
        session.load(read)
        sessions.append(session)

    def open_session(*more, paths=books[0]):
        assert cli("explore", *paths, *more).returncode == 0
        return sessions.pop()

    monkeypatch.chdir(library)
    monkeypatch.setattr("textbits.cli.commands.explore.serve", load)
    return open_session


def check_code(session, name, **scope):
    answer = json.loads(session.answer(name, {"arguments": QUESTIONS[name], **scope}))
    exec(answer["code"], variables := {})
    assert answer["result"]
    assert json.loads(as_json(variables["result"])) == answer["result"]


def test_every_panel_has_a_question():
    assert QUESTIONS.keys() == PANELS.keys()


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_code_shown_gives_the_same_numbers(opened, name):
    check_code(opened(), name, where=["year > 1850", "title != 'Le \"Bref\"'"])


@pytest.mark.parametrize("scope", [{"document": 4}, {"text": AWKWARD}])
def test_the_code_follows_a_document_or_a_pasted_text(opened, scope):
    check_code(opened(), "letters", **scope)


def test_the_code_follows_the_commands_options(opened):
    options = "--per", "200", "--where", "year < 1890", "--stem", "fr", "--stop-words", "fr"
    session = opened(*options, "--input-format", "text", "--encoding", "utf8", "--keep-case")
    for name in "summary", "collocates", "comparison", "documents":
        check_code(session, name)
    check_code(opened(paths=["--text", AWKWARD]), "summary")


def test_the_numbers_are_those_of_the_commands(opened, cli, books):
    question = {"arguments": QUESTIONS["keyness"], "where": ["year > 1850"]}
    flags = "--by", "author", "--min-documents", 2, "--top", 3, "--where", "year > 1850"
    printed = cli("keyness", *books[0], *flags, "--format", "jsonl").stdout
    shown = json.loads(opened().answer("keyness", question))["result"]
    assert shown == list(map(json.loads, printed.splitlines()))


def test_a_download_keeps_text_as_text(opened):
    arguments = {"term": "cmd", "sort": None, "fields": ["title"], "k": None}
    saved = opened().csv("contexts", {"arguments": arguments})
    rows = list(csv.DictReader(io.StringIO(saved.decode("utf-8-sig"), newline="")))
    assert saved.startswith(b"\xef\xbb\xbf")
    assert [row["title"][:9] for row in rows] == [f"'=Livre {book}" for book in range(9)]


@pytest.mark.parametrize(
    ("name", "question", "said"),
    [
        ("__import__", {}, "Unknown panel"),
        ("letters", {}, "takes: k"),
        ("letters", {"arguments": {"k": "1"}}, "cannot be '1'"),
        ("trends", {"arguments": {"terms": [1], "by": None, "parts": 2}}, "cannot be"),
        ("summary", {"where": "year > 1"}, "list of conditions"),
        ("summary", {"where": ["age > 1"]}, "Unknown field 'age'"),
        ("summary", {"document": 9}, "no such document"),
        ("summary", {"document": "x"}, "row numbers"),
    ],
)
def test_a_bad_question_is_refused(opened, name, question, said):
    with pytest.raises(tb.TextbitsError, match=said):
        opened().answer(name, question)
