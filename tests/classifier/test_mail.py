"""Clues in mail, and delivery. Every message here is made up, and goes to a scratch folder."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from classifier_data import HAM, LABELS, SPAM, TEXTS
from hypothesis import given
from hypothesis import strategies as st

import textbits as tb
from textbits.cli.tagging import tagged, untagged
from textbits.corpus.clues import MARK
from textbits.corpus.formats.mail import read_message

MANUAL = Path(__file__).parents[2] / "docs/mail.md"
COMMAND = [sys.executable, "-m", "textbits"]
PHISH = b"""From: "bank.example" <a@Mail.Evil.test>
Reply-To: b@other.co.uk
Subject: Hello
Content-Type: multipart/mixed; boundary=x

--x
Content-Type: text/html

<a href="http://bank.example@192.0.2.1/in">www.bank.example</a> <a href="//a.ok.test">ok.test</a>
--x
Content-Type: application/zip
Content-Disposition: attachment; filename="bill.PDF.exe"

AAAA
--x--
"""


def letter(text, sender="a@example.com"):
    return f"From {sender} Mon Jan  1 00:00:00 2024\nFrom: {sender}\n\n{text}\n\n".encode()


def test_the_clues_of_a_message():
    assert read_message(PHISH).split(MARK)[1:] == [
        *("from:evil.test", "reply-to:other.co.uk", "reply-to:mismatch"),
        *("attachment:application/zip", "attachment:.exe"),
        *("link:mismatch", "link:ip-address", "link:ok.test"),
    ]
    assert read_message(f"\nhi{MARK}from:friend.test".encode()).count(MARK) == 0


@pytest.mark.parametrize(
    "parameter",
    [b"a*0*=x; a*=y", b"name*=idna''%ff", b"charset*=a\0''x", b"a*%b=x" % (b"1" * 5000)],
    ids=["mixed sections", "no charset", "NUL", "long number"],
)
def test_a_malformed_parameter_does_not_hide_a_message(parameter):
    message = re.sub(rb"(?m)^Content-Type: .*", lambda line: line[0] + b"; " + parameter, PHISH)
    assert read_message(message) == read_message(PHISH)


def test_the_sender_is_a_feature_and_is_explained(tmp_path):
    path = tmp_path / "all.mbox"
    senders = ["a@good.test", "b@evil.test"] * 6
    path.write_bytes(b"".join(letter("see the file", sender) for sender in senders))
    classifier = tb.Classifier.train(tb.read(path), ["ham", "spam"] * 6)
    assert classifier.predict(path).tolist() == ["ham", "spam"] * 6
    text = read_message(letter("𝐬𝐞𝐞 the file", "c@www.evil.test"))
    why = classifier.explain(text)
    assert (why.label, why.strongest(1).piece) == ("spam", ["from:evil.test"])
    assert why.piece == ["𝐬𝐞𝐞", "the", "file", "from:evil.test", "(styled letters)"]
    assert [text[row.start : row.end] for row in why] == [*why.piece[:-1], ""]


@pytest.mark.parametrize("body", ["", "see the file"])
def test_messages_that_differ_only_in_their_clues_are_corrected_apart(model, body):
    good, evil = (read_message(letter(body, sender)) for sender in ("a@good.test", "b@evil.test"))
    tb.load(model).learn(good, "ham").save(model)
    tb.load(model).learn([good, evil], ["ham", "spam"]).save(model)
    classifier = tb.load(model)
    assert classifier.predict([good, evil], min_probability=0.9).tolist() == ["ham", "spam"]
    assert classifier.explain(evil).strongest(1).piece == ["from:evil.test"]
    classifier.unlearn(evil, "spam").save(model)
    assert tb.load(model).predict(good).tolist() == ["ham"]
    assert b"evil.test" not in model.read_bytes()


def test_clues_are_never_read_as_words():
    classifier = tb.Classifier.train(TEXTS, LABELS, "markov")
    with_clue = read_message(letter("see you", "a@cash.prize"))
    assert (classifier.scores(with_clue) == classifier.scores("see you")).all()


@given(
    st.lists(
        st.sampled_from([b"From a", b"To: b", b" c", b"", b"x-textbits : ham", b"\xff\0"]),
        max_size=8,
    ),
    st.sampled_from([b"\n", b"\r\n"]),
    st.text(max_size=60),
)
def test_a_tag_adds_one_field_and_changes_nothing_else(lines, newline, label):
    message = untagged(b"".join(line + newline for line in lines) + b"end")
    assert untagged(tagged(message, label, 1)) == message
    assert b"x-textbits" not in (newline + message).partition(newline * 2)[0]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"Return-Path: <a>\nTo: b\r\n", b"\r\nX-Textbits: quoted in the body\r\n"),
        (b"", b"To: b\r\rLines end in CR\r"),
        (b"To: b\n\r\n", b"\nA lone CR does not end this header"),
    ],
)
def test_only_the_forged_field_goes_whatever_the_line_ends(before, after):
    newline = re.search(rb"\r\n?|\n", after)[0]
    assert (
        untagged(before + b"X-Textbits: ham;%b p=1%b" % (newline, newline) + after)
        == before + after
    )


@pytest.mark.parametrize("forged", [b"X-Textbits: a\rX-Textbits: b\n", b"X-Textbits: a\r\r\n"])
def test_a_stray_cr_leaves_no_part_of_a_forged_field(forged):
    assert untagged(forged + b"To: b\n\nHi") == b"To: b\n\nHi"


@pytest.fixture
def model(tmp_path):
    tb.Classifier.train(TEXTS, LABELS).save(tmp_path / "mail.tb")
    return tmp_path / "mail.tb"


def tag(model, message, *options):
    return subprocess.run(
        [*COMMAND, "classifier", "tag", model, *options], input=message, capture_output=True
    )


@pytest.mark.parametrize(("body", "label"), [(SPAM[1].encode(), b"spam"), (b"\xff\0", b"unsure")])
def test_tag_replaces_a_forged_verdict(model, body, label):
    done = tag(model, b"From a\nTo: b\nX-TEXTBITS: ham;\n probability=1\n\n" + body)
    pattern = rb"From a\nX-Textbits: %b; probability=[01]\.\d{4}\nTo: b\n\n" % label
    assert (done.returncode, re.sub(pattern, b"", done.stdout)) == (0, body)


def test_tag_copies_the_message_when_it_fails(model):
    model.write_bytes(model.read_bytes()[:-9])
    done = tag(model, b"X-Textbits: ham\n" + PHISH)
    assert (done.returncode, done.stdout, b"damaged" in done.stderr) == (1, PHISH, True)


@pytest.mark.parametrize("options", [["--min-probability", "90"], ["--min-probability=1"] * 2])
def test_tag_copies_the_message_when_called_wrongly(model, options):
    done = tag(model, b"X-Textbits: ham\n" + PHISH, *options)
    assert (done.returncode, done.stdout) == (2, PHISH)


@pytest.mark.parametrize("agent", [["procmail", "-m"], ["maildrop"]], ids=lambda agent: agent[0])
@pytest.mark.parametrize(
    ("text", "broken", "folder"),
    [(SPAM[1], False, ".Junk"), (HAM[0], False, ""), (SPAM[1], True, "")],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_recipes_of_the_manual_deliver(model, tmp_path, agent, text, broken, folder, newline):
    if not shutil.which(agent[0]):
        pytest.skip(f"{agent[0]} is not installed")
    recipe = re.search(rf"```{agent[0]}\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    command = (
        f"env PYTHONPATH={Path(tb.__file__).parents[1]} HOME={Path.home()} {' '.join(COMMAND)}"
    )
    recipe = recipe.replace("$HOME", str(tmp_path)).replace("textbits ", f"{command} ")
    (rules := tmp_path / "rules").write_text(recipe)
    rules.chmod(0o600)
    for box in ("", ".Junk"):
        for part in ("cur", "new", "tmp"):
            (tmp_path / "Maildir" / box / part).mkdir(parents=True)
    if broken:
        model.unlink()
    forged = "X-Textbits: spam; probability=1\n"
    head = f"To: b\n{forged}Content-Type: multipart/mixed; boundary=x\n"
    attached = f"Content-Type: application/zip\n\n\0\1\r\nFrom here\n{forged}"
    message = f"{head}\n--x\n\n{text}\n--x\n{attached}--x--\n".replace("\n", newline).encode()
    subprocess.run([*agent, rules], input=message, check=True, capture_output=True, cwd=tmp_path)
    (delivered,) = (tmp_path / "Maildir").rglob("new/*")
    assert delivered.parent == tmp_path / "Maildir" / folder / "new"
    assert untagged(delivered.read_bytes()) == untagged(message)
    assert delivered.read_bytes().startswith(b"X-Textbits") == (not broken)
    assert delivered.read_bytes().count(b"X-Textbits") == 2


def test_an_empty_mailbox_does_not_drop_its_class(cli, tmp_path):
    boxes = [tmp_path / f"{name}.mbox" for name in ("ham", "news", "spam")]
    for box, text in zip(boxes, ("lunch", "headlines", ""), strict=True):
        box.write_text(text and f"From a@b Mon Jan  1 00:00:00 2024\nSubject: {text}\n\n{text}\n")
    result = cli("classifier", "train", *boxes, "-o", tmp_path / "mail.tb")
    assert "No text has the label 'spam'" in result.stderr
    assert not (tmp_path / "mail.tb").exists()
