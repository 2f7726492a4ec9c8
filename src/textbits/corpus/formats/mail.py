"""Mail: a document a message, from an mbox, a Maildir or an .eml file.

The text is the subject, a blank line, then the parts that a mail reader would show. Any header can
be read as a field.
"""

import email
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import collapse_rfc2231_value, parseaddr
from functools import cached_property
from typing import Any

from textbits.core.errors import TextbitsError
from textbits.corpus.batch import Batch, Write
from textbits.corpus.blocks import MAX_RECORD, buffers, whole
from textbits.corpus.clues import text_with_clues
from textbits.corpus.formats import html
from textbits.corpus.formats.documents import Document, asked_fields, document_batches
from textbits.corpus.formats.text import copier
from textbits.corpus.request import OTHER_FIELDS, Request, plain
from textbits.corpus.source import Source

# RFC 4155 puts an address and a date after "From ". Some programs leave out the date or both, and
# then a header must follow. Others write the date in their own way, and then a usual header must.
# Any other such line is a sentence of a body.
_SEPARATOR = re.compile(
    rb"From (?<=[\r\n]From )(?:"
    rb"[^\r\n]{0,300}?\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:\w{3} +\d\d?|\d\d? \w{3} \d{4}) +"
    rb"\d\d?:\d\d[^\r\n]*+(?>\r\n?|\n)(?=[!-9;-~]+:|>From |[\r\n])"
    rb"|\S*+ *(?:\d[^\r\na-z]*)?(?>\r\n?|\n)(?=[!-9;-~]+:)"
    rb"|(?=[^\r\n]{0,300}\b\d{4}\b)[^\r\n]{0,300}?\d:\d\d[^\r\n]*+(?>\r\n?|\n)"
    rb"(?=>From |(?i:x-[\w-]+|return-path|received|delivered-to|message-id|mime-version"
    rb"|content-type|from|date|subject|to):))"
)
_ENVELOPE = re.compile(rb"(?:>?From [^\r\n]*(?:\r\n?|\n))*")  # Thunderbird writes two such lines
_QUOTED_FROM = re.compile(rb"\n>(>*From )")
_FOLD = re.compile(r"\r?\n[ \t]*")
_ENCODED_WORDS = re.compile(r"(?:=\?[!->@-~]+\?[bq]\?[ ->@-~]*\?=(?:\s+(?==\?))?)+", re.IGNORECASE)
_USUAL_HEADERS = ("subject", "from", "to", "cc", "date", "message-id", "reply-to")
_ADDRESSES = {"from_address": "from", "reply_address": "reply-to"}
_SHOWN_TYPES = ("text/plain", "text/html", "text/enriched", "text/markdown")


def read(source: Source, request: Request) -> Iterator[Batch]:
    """The file's messages. In an mbox, a row is a message's number."""
    return document_batches(source, request, _documents(source, request))


def _documents(source: Source, request: Request) -> Iterator[Document]:
    asked, in_mbox = asked_fields(source, request), source.format == "mbox"
    if OTHER_FIELDS in request.fields:
        asked += [*_USUAL_HEADERS, "links", "attachments"]
    for row, record in enumerate(_records(source), 1):
        content = _QUOTED_FROM.sub(rb"\n\1", record) if in_mbox else record
        try:
            letter = Letter.of(content, source.encoding)
            text = "" if source.text_field else _text(letter, source.clues)
            values = {name: letter.field(name) for name in asked}
        except RecursionError:
            request.broken(source, f"message {row}", "its parts or markup are nested too deeply")
            continue
        if absent := [name for name, value in values.items() if value is None]:
            request.broken(source, f"message {row}", f"no header {absent[0]!r}")
            continue
        if letter.garbled:
            what = "Messages with a wrong or unknown charset, read as far as possible"
            request.tally(what, f"{source}, message {row}")
        yield Document(text, row if in_mbox else None, values, record)


def read_message(data: bytes) -> str:
    """One message's text, then its clues for a classifier: sender, links and attachments.

    >>> read_message(b"From: ann@mail.example.com\\nSubject: Hi\\n\\nLunch?")
    'Hi\\n\\nLunch?\\n\\ufffffrom:example.com'
    """
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TextbitsError(f"read_message takes a message's bytes, not {type(data).__name__}.")
    try:
        return text_with_clues(Letter.of(bytes(data)))
    except RecursionError:
        raise TextbitsError("The message's parts or markup are nested too deeply.") from None


def _text(letter: "Letter", clues: bool) -> str:
    return text_with_clues(letter) if clues else str(letter.field("text"))


def writer(source: Source, stream: Any) -> AbstractContextManager[Write]:
    """Messages are copied byte for byte."""
    return copier(stream.write)


def _records(source: Source) -> Iterator[bytes]:
    remedy = "Check that it is mail."
    if source.format == "eml":
        yield bytes(whole(source, MAX_RECORD, remedy, decode=False).data)
        return
    for buffer in buffers(source, decode=False, remedy=remedy):
        block = bytes(buffer.data).lstrip()
        buffer.take(len(buffer.data) - len(block))
        if not b"From ".startswith(block[:5]):
            raise TextbitsError(
                f"{source} is not an mbox: it does not start with 'From '. "
                'For a single message, give `format="eml"`.'
            )
        ends = [separator.start() for separator in _SEPARATOR.finditer(block)]
        ends += [len(block)] if buffer.final and block else []
        buffer.take(ends[-1] if ends else 0)
        yield from (block[start:end] for start, end in zip([0, *ends], ends, strict=False))


class _Part(Message):
    """A part on whose malformed RFC 2231 parameters, such as `name*=idna''x`, nothing fails."""

    def get_param(
        self, param: str, failobj: Any = None, header: str = "content-type", unquote: bool = True
    ) -> Any:
        try:
            value = super().get_param(param, failobj, header, unquote)
            return collapse_rfc2231_value(value) if isinstance(value, tuple) else value
        except (TypeError, ValueError):
            literal = Message()
            literal[header] = str(self[header]).replace("*", "")
            return literal.get_param(param, failobj, header, unquote)


class Letter:
    """A message as a mail reader shows it. It is `garbled` if some bytes did not fit their charset.

    Markup or parts that are nested too deeply raise `RecursionError`.
    """

    def __init__(self, message: Message, encoding: str) -> None:
        self._message = message
        self._encoding = encoding  # for bytes with no stated charset
        self.garbled = False

    @classmethod
    def of(cls, data: bytes, encoding: str = "utf-8") -> "Letter":
        """Parse a message, with or without the line that an mbox puts before it."""
        return cls(email.message_from_bytes(_ENVELOPE.sub(b"", data, count=1), _Part), encoding)

    def field(self, name: str) -> Any:
        """A field or a header; None if an unusual header is absent."""
        name = plain(name)
        if name == "text":
            return "\n\n".join(filter(None, [self.field("subject"), self.field("body")]))
        if name == "body":
            return "\n\n".join(text for _, text in self._shown if text)
        if name == "links":
            return [{"url": url, "text": text} for url, text in self.links]
        if name == "attachments":
            return [{"type": kind, "name": file} for kind, file in self.attachments]
        for key, value in self._message.raw_items():
            if key.lower() == name:
                return self._header(value)
            if key.lower() == _ADDRESSES.get(name):  # a decoded name could pass for an address
                return self._header(parseaddr(_FOLD.sub(" ", value))[1])
        return "" if name in _USUAL_HEADERS or name in _ADDRESSES else None

    @property
    def links(self) -> list[tuple[str, str]]:
        """The target and the text of each link in the HTML that is shown."""
        return [link for markup, _ in self._shown if markup for link in html.links(markup)]

    @property
    def attachments(self) -> list[tuple[str, str]]:
        """The content type and the file name of each attachment."""
        found, pending = [], [self._message]
        while pending:
            if self._is_attached(part := pending.pop()):
                name = _ENCODED_WORDS.sub(self._words, part.get_filename() or "")
                found.append((part.get_content_type(), name))
            else:
                pending += reversed(_children(part))
        return found

    @cached_property
    def _shown(self) -> list[tuple[str, str]]:
        return self._texts(self._message)

    def _texts(self, part: Message) -> list[tuple[str, str]]:
        """The markup, if any, and the text of each part that is shown.

        Of alternatives, the last that has any text is the one that a reader sees.
        """
        if self._is_attached(part):
            return []
        if part.is_multipart():
            if part.get_content_subtype() != "alternative":
                return [shown for child in _children(part) for shown in self._texts(child)]
            last: list[tuple[str, str]] = []
            for texts in map(self._texts, reversed(_children(part))):
                if any(text for _, text in texts):
                    return texts
                last = last or texts
            return last
        kind, payload = part.get_content_type(), part.get_payload(decode=True)
        is_text = kind in _SHOWN_TYPES or part is self._message or kind.startswith("multipart/")
        if not (is_text and isinstance(payload, bytes)):
            return []
        text = self._decode(payload, part.get_content_charset())
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if kind == "text/html":
            return [(text, html.visible_text(text).strip())]
        if str(part.get_param("format")).lower() == "flowed":
            text = _unwrapped(text, str(part.get_param("delsp")).lower() == "yes")
        return [("", text.strip())]

    def _is_attached(self, part: Message) -> bool:
        if part.get_content_maintype() not in ("text", "multipart", "message"):
            return True
        if part is self._message:
            return False
        is_other = (
            part.get_content_maintype() == "text" and part.get_content_type() not in _SHOWN_TYPES
        )
        return part.get_content_disposition() == "attachment" or (
            is_other and bool(part.get_filename())
        )

    def _header(self, raw: str) -> str:
        """Raw bytes in a header are UTF-8, or else in the charset of the body."""
        data = _FOLD.sub(" ", raw).encode("ascii", "surrogateescape")
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = self._decode(data, next(filter(None, self._message.get_charsets()), None))
        return _ENCODED_WORDS.sub(self._words, text).strip()

    def _words(self, run: re.Match[str]) -> str:
        try:
            parts = decode_header(run[0])
        except HeaderParseError:
            self.garbled = True
            return run[0]
        return "".join(p if isinstance(p, str) else self._decode(p, name) for p, name in parts)

    def _decode(self, data: bytes, charset: str | None) -> str:
        charset = str(charset or "us-ascii").partition("*")[0]  # a language may follow a star
        codec = self._encoding if charset == "us-ascii" else html.codec_of(charset) or charset
        codec = "utf-16" if charset == "utf-16" else codec  # which heeds a byte-order mark
        with suppress(LookupError, ValueError):
            return data.decode(codec)
        self.garbled = True
        with suppress(LookupError, ValueError):
            return data.decode(codec, "replace")
        return data.decode(self._encoding, "replace")


def _children(part: Message) -> list[Message]:
    inner = part.get_payload() if part.is_multipart() else []
    return [child for child in inner if isinstance(child, Message)]


def _unwrapped(text: str, delete_space: bool) -> str:
    r"""Undo `format=flowed` (RFC 3676), in which a line that ends in a space goes on.

    >>> _unwrapped("> one \n> two\n From three", False)
    '> one two\nFrom three'
    """
    pieces: list[str] = []
    flowing = None  # the quote marks of a line that goes on
    for line in text.split("\n"):
        content = line.lstrip(">")
        marks, content = line[: len(line) - len(content)], content.removeprefix(" ")
        if marks != flowing or content == "-- ":
            pieces.append("\n" + line[: len(line) - len(content)] * bool(marks))
        flowing = marks if content.endswith(" ") and content != "-- " else None
        pieces.append(content[:-1] if delete_space and flowing is not None else content)
    return "".join(pieces)[1:]
