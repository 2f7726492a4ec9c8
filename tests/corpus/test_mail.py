"""Mail and web pages: the text that a mail reader or a browser shows."""

import base64
import io
import sys

import pytest

import textbits as tb
from textbits.corpus.formats.mail import Letter

SEPARATOR = "From ann@example.com Mon Jan  1 00:00:00 2024\n"


def multipart(kind, *parts, headers="Subject: note\n"):
    body = "".join(f"--{kind}\n{part}\n" for part in parts)
    return f"{headers}Content-Type: multipart/{kind}; boundary={kind}\n\n{body}--{kind}--\n"


def text_of(message):
    return Letter.of(message.encode() if isinstance(message, str) else message).field("text")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "separator",
    [SEPARATOR, "From - Tue Feb 13 09:05:01 2024\n>From - Tue Feb 13 09:05:01 2024\n", "From \n"],
)
def test_only_a_separator_parts_the_messages_of_an_mbox(put, separator, line_end):
    body = "Hi\n\nFrom what I hear, it starts at 10:30\nNote: bring keys"
    box = f"{separator}Subject: one\n\n{body}\n\n{separator}Subject: two\n\nBye\n\n"
    corpus = tb.read(put("a.mbox", box.replace("\n", line_end)))
    assert list(corpus) == [f"one\n\n{body}", "two\n\nBye"]


def test_a_message_with_no_header_is_a_message(put):
    box = f"{SEPARATOR}\none\n\n{SEPARATOR}\ntwo\n"
    assert list(tb.read(put("a.mbox", box))) == ["one", "two"]


def test_calendars_and_attachments_are_not_the_body():
    calendar = "Content-Type: text/calendar\n\nBEGIN:VCALENDAR"
    assert text_of(multipart("alternative", "\nCome along", calendar)) == "note\n\nCome along"
    forwarded = "Content-Type: message/rfc822\nContent-Disposition: attachment\n\nTo: b\n\nsecret"
    table = "Content-Type: text/csv; name=a.csv\n\na,b"
    letter = Letter.of(multipart("mixed", "\nSee these", forwarded, table).encode())
    assert letter.field("body") == "See these"
    assert letter.attachments == [("message/rfc822", ""), ("text/csv", "a.csv")]


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ("Subject: =?utf-8?q?Caf=C3=A9?= C:\\users\\new\n\n", "Café C:\\users\\new"),
        ("Subject: =?utf-8?q?Caf=C3?=\n =?utf-8?q?=A9?= très tôt\n\n", "Café très tôt"),
        ("Content-Type: text/plain; format=flowed\n\none \ntwo\n-- \nAnn", "one two\n-- \nAnn"),
        ("Content-Type: text/plain; format=flowed; delsp=yes\n\nunbro \nken", "unbroken"),
    ],
)
def test_headers_and_flowed_lines(message, text):
    assert text_of(message) == text


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("windows-874", "cp874", "สวัสดี"),
        ("iso-8859-8-i", "iso8859-8", "שלום"),
        ("x-sjis", "cp932", "こんにちは"),
        ("x-gbk", "gbk", "明天开会"),
        ("iso-8859-1", "cp1252", "Réunion — déjà"),
        ("utf-7", "utf-7", "déjà"),
    ],
)
def test_charset_labels_serve_the_body_and_a_raw_subject(label, codec, text):
    data = text.encode(codec)
    headers = f"Content-Type: text/plain; charset={label}\nContent-Transfer-Encoding: base64\n\n"
    message = headers.encode() + base64.b64encode(data)
    assert text_of(message) == text
    if not data.isascii():
        assert text_of(b"Subject: " + data + b"\n" + message) == f"{text}\n\n{text}"


def test_addresses_links_and_attachments_are_fields(put):
    headers = "From: =?utf-8?q?bank=40example=2Ecom?= <x@example.net>\nReply-To: y@example.org\n"
    page = 'Content-Type: text/html\n\n<a href="http://example.net/a">Your <b>bank</b></a>'
    archive = "Content-Type: application/zip; name=bill.zip\n\nPK"
    corpus = tb.read(put("a.eml", multipart("mixed", page, archive, headers=headers)))
    assert corpus.field("from_address") == ["x@example.net"]
    assert corpus.field("reply_address") == ["y@example.org"]
    assert corpus.field("links") == [[{"url": "http://example.net/a", "text": "Your bank"}]]
    assert corpus.field("attachments") == [[{"type": "application/zip", "name": "bill.zip"}]]


@pytest.mark.parametrize(
    ("piped", "text"),
    [
        (b"X-A: 1\nReceived: by a\n\tfor b\nSubject: =?utf-8?q?H=C3=A9?=\n\nBody\n", "Hé\n\nBody"),
        (b"Ann: hello\nBob: hello\n\nTo: be continued", None),
    ],
)
def test_one_message_on_a_pipe_is_mail(monkeypatch, piped, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
    assert list(tb.read("-")) == [text or piped.decode()]


def test_a_servers_maildir_and_a_partial_copy_of_one(put):
    for name in ("box/cur/1.host:2,S", "box/new/2.host", "box/.Junk/cur/3.host", "copy/new/4.a"):
        put(name, f"From: a@example.com\nSubject: {name}\n\n")
    for name in ("box/dovecot.index.log", "box/.Junk/dovecot.index.log"):
        put(name, bytes(100))
    put("copy/new/notes.bin", "no mail")
    names = ["box/.Junk/cur/3.host", "box/cur/1.host:2,S", "box/new/2.host", "copy/new/4.a"]
    assert list(tb.read("box", "copy")) == names


XHTML = '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml">'


@pytest.mark.parametrize(
    "page",
    [
        XHTML + "<head><title/></head><body><p>Cheap pills</p></body></html>",
        XHTML + '<head><script src="a.js"/></head><body><p>Cheap pills</p></body></html>',
        '<body style="display:none"><p>Cheap pills</p></body>',
        '<span style="mso-display:none">Cheap</span> <b style="backface-visibility:hidden">pills',
        'Cheap pi<span style="font-size:0">corn<b>er</b></span>lls',
        'Cheap pi<span style="max-height:0;overflow:hidden">corner</span>lls',
        '<div style="font-size:0px"><p style="font-size:0.9em">Cheap pills</p></div>',
        '<p style="line-height:0;overflow:hidden">Cheap pills</p>',
    ],
)
def test_a_page_is_what_a_browser_shows(put, page):
    assert list(tb.read(put("a.html", page))) == ["Cheap pills"]


@pytest.mark.parametrize(
    ("declaration", "codec"),
    [
        ('<meta charset="windows-1252">', "cp1252"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=ISO-8859-15">', "latin9"),
        ("<?xml version='1.0' encoding='gb2312'?>", "gbk"),
        ('<meta charset="windows-1252">', "utf-8"),
        ("", "utf-16"),
    ],
)
def test_a_pages_declared_charset_is_followed(put, declaration, codec):
    assert list(tb.read(put("a.html", f"{declaration}<p>café</p>".encode(codec)))) == ["café"]


def test_a_page_with_no_declaration_is_not_guessed_at(put):
    path = put("a.html", "<p>\ncafé</p>".encode("cp1252"))
    with pytest.raises(tb.TextbitsError, match="line 2, is not valid UTF-8"):
        list(tb.read(path))
    assert list(tb.read(path, encoding="cp1252")) == ["café"]


@pytest.mark.parametrize("name", ["a.mbox", "Inbox"])
@pytest.mark.parametrize(
    "separator", ["From - Sat Apr 12 2025 15:59:28", "From a@b sam. 12 avr. 2025 15:59", "From "]
)
def test_messages_are_told_apart_however_their_date_is_written(tmp_path, name, separator):
    body = "Hello\nFrom 10:30 to 11:00\nSubject: maths"
    (tmp_path / name).write_text(f"{separator}\nX-Mozilla-Status: 0001\n\n{body}\n\n" * 3)
    assert [text.strip() for text in tb.read(tmp_path / name)] == [body] * 3
