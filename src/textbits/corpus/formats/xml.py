"""TEI and other XML: the running text, without a header or notes."""

import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from html.entities import html5
from typing import Any, cast
from xml.sax.saxutils import quoteattr

from lxml import etree

from textbits.corpus.formats.documents import Document, Unreadable, extracted, writer
from textbits.corpus.formats.hyphens import rejoined
from textbits.corpus.formats.spacing import BREAK, GLUE, LINE, PARAGRAPH, spaced
from textbits.corpus.request import Parse, Request
from textbits.corpus.source import Source

__all__ = ["Markup", "first", "parse", "read", "writer"]

_ENTITY = re.compile(rb"(?s)<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!(?:amp|lt|gt|quot|apos);)(\w+;)")
_OWN_ENTITY = re.compile(rb"<!ENTITY\s+(\w+)")
_OTHER_LANGUAGES = {  # by their root; their text would be markup, or is not in their elements
    "mediawiki": "a MediaWiki dump",
    "rss": "an RSS feed",
    "feed": "an Atom feed",
    "svg": "an SVG drawing",
    "alto": "an ALTO page",
}
_OFFICE = re.compile(  # by the root's namespace; their tags fall within words
    r"http://(?:schemas\.openxmlformats\.org|schemas\.microsoft\.com/office|purl\.oclc\.org/ooxml)/"
    r"|urn:(?:schemas-microsoft-com:office|oasis:names:tc:opendocument):"
)
_GAP = rf"[\s{LINE}{BREAK}{GLUE}]*+"
# A sign that is only ever put in a broken word, and a hyphen where the markup declares one.
_SOFT_HYPHEN = re.compile(rf"[¬\u00ad](?<=[^\W\d_].)[ \t]*+[\n{LINE}{BREAK}{GLUE}]{_GAP}")
_HYPHEN = re.compile(rf"[-\u2010\u2e17](?<=[^\W\d_].)\s*+{GLUE}{_GAP}(?=[^\W\d_])")
_SIGNS_OF_BROKEN_WORDS = [sign.encode() for sign in ("¬", "\u00ad", GLUE)]


@dataclass(frozen=True)
class Markup:
    """What the elements of one XML language do to the text, as XSLT patterns parted by `|`.

    The prefix `x:` stands for the namespace of the element that is read; `prefixes` gives others.
    Of two patterns that match, the later field's counts.
    """

    words: str = ""  # these have a space around them
    inline: str = ""
    lines: str = ""
    paragraphs: str = ""
    breaks: str = ""
    glue: str = ""  # if given, words that were broken at a line's end are rejoined
    hyphens: str = ""
    dropped: str = ""
    only: str = ""  # if given, no other element's own text is read
    prefixes: tuple[tuple[str, str], ...] = ()

    def text(self, element: Any) -> bytes:
        """The text of an element, in UTF-8."""
        transform = _stylesheet(self, etree.QName(element).namespace, threading.get_ident())
        marked = bytes(transform(element))
        if self.glue and any(sign in marked for sign in _SIGNS_OF_BROKEN_WORDS):
            marked = rejoined(_HYPHEN.split(_SOFT_HYPHEN.sub("", marked.decode()))).encode()
        return spaced(marked)


@lru_cache(maxsize=256)
def _stylesheet(markup: Markup, namespace: str | None, thread: int) -> Any:
    """XSLT walks the tree without Python, and without the GIL. Each thread has its own."""
    inside = "<apply-templates/>"
    rules = [
        (markup.words, f"<text> </text>{inside}<text> </text>"),
        (markup.inline, inside),
        (markup.lines, LINE + inside + LINE),
        (markup.paragraphs, PARAGRAPH + inside + PARAGRAPH),
        (markup.breaks, BREAK),
        (markup.glue, GLUE),
        (markup.hyphens, "-"),
        (markup.dropped, ""),
        (markup.only and "text()", ""),
        (markup.only, '<value-of select="."/>'),
    ]
    actions: dict[str, str] = {}
    for patterns, action in rules:
        for path, _, test in (each.partition("[") for each in patterns.split("|") if each):
            # As part of a pattern, a test would cost libxslt a pass over the element's siblings.
            when = f"<when test={quoteattr(test[:-1])}>{action}</when>"
            otherwise = f"<otherwise>{actions.get(path, inside)}</otherwise>"
            actions[path] = f"<choose>{when}{otherwise}</choose>" if test else action
    templates = "".join(
        f'<template match="{path}" priority="{n}">{action}</template>'
        for n, (path, action) in enumerate(actions.items())
    )
    known = (*markup.prefixes, ("x", namespace))
    prefix = " ".join(f"xmlns:{name}={quoteattr(uri)}" for name, uri in known if uri)
    sheet = (
        f'<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform" {prefix}>'
        f'<output method="text" encoding="UTF-8"/>{templates}</stylesheet>'
    )
    sheet = sheet if namespace else sheet.replace("x:", "")
    return etree.XSLT(etree.XML(sheet), access_control=etree.XSLTAccessControl.DENY_ALL)


def _named(names: str) -> str:
    return "|".join(f"x:{name}" for name in names.split())


_NOTE_CALL = "|x:ref[@target and not(translate(normalize-space(), '0123456789[]()*† ', ''))]"
_TEI_UNREAD = _NOTE_CALL + "|x:div[@type='notes']|x:choice/x:sic|x:choice/x:abbr|x:choice/x:orig"
# An apparatus whose readings are all the text that there is at its place.
_NO_LEMMA = "not(@from or @loc or x:lem or x:rdgGrp/x:lem) and count(.//x:rdg) > 1"
_TEI_VARIANTS = (
    f"|x:rdg[not(ancestor::x:app[1][{_NO_LEMMA}]) or preceding-sibling::x:rdg"
    " or preceding-sibling::x:rdgGrp or parent::x:rdgGrp/preceding-sibling::*]"
    "|x:choice/x:am|x:choice/x:unclear[preceding-sibling::x:unclear]"
)
_TEI_DROPPED = (
    _named("note fw del wit witDetail desc figDesc index binaryObject")
    + _TEI_UNREAD
    + _TEI_VARIANTS
)
_TEI_LAYOUT: dict[str, Any] = {
    "words": _named("w s cell stage label cb pb gap space"),
    "lines": _named("l item row speaker castItem addrLine dateline salute signed byline"),
    "paragraphs": _named("p head div div1 div2 div3 lg sp u ab list table trailer floatingText"),
    "breaks": "x:lb",
    "glue": "x:lb[@break='no']|x:pb[@break='no']|x:cb[@break='no']",
}
_TEI = Markup(**_TEI_LAYOUT, dropped=_TEI_DROPPED)
_SPEECH = Markup(**_TEI_LAYOUT, dropped=_TEI_DROPPED + "|x:speaker|x:stage/node()|x:sp//x:sp")
_NAME = Markup(words="*", dropped=_named("idno date note"))
_ANY = Markup(
    words="*",
    inline=_named("a b i u em strong span sub sup hi sc italic bold emphasis link"),
    lines=_named("l v s li line item tr row"),
    paragraphs="/*/*|" + _named("p para title head section sec chapter div"),
    breaks="x:br",
    dropped="x:binary|x:script[contains(@type, '/')]|x:style[contains(@type, '/')]",
)
_DATES = (  # of the work, as far as the header tells it from that of the edition
    "x:teiHeader//x:bibl[@type='firstEdition']//x:date",
    "x:standOff//x:event[@type='print']",
    "x:teiHeader//x:creation//x:date",
    "x:teiHeader//x:sourceDesc/*[not(@type='digitalSource')]//x:date",
    "x:text/x:front//x:docDate",
    "x:teiHeader//x:publicationStmt/x:date",
)
_CHAPTER = "*[starts-with(local-name(), 'div')][starts-with(translate(@type, 'C', 'c'), 'chap')]"


def read(source: Source, request: Request) -> Iterator[Parse]:
    """The work, or each of its chapters or speeches."""
    return extracted(source, _documents, holds_gil=source.per == "speech")


def parse(content: bytes, encoding: str = "utf-8") -> Any:
    """The root element. Nothing is fetched, and libxml2 bounds nesting and what entities become."""
    if b"<!DOCTYPE" in content[:4096]:  # whose DTD, which is not read, would define HTML's entities
        own = {name + b";" for name in _OWN_ENTITY.findall(content)}
        content = _ENTITY.sub(lambda m: m[0] if not m[1] or m[1] in own else _numbered(m), content)
    if encoding != "utf-8":
        content = content.decode(encoding).encode()
    parser = etree.XMLParser(
        encoding=None if encoding == "utf-8" else "utf-8",
        resolve_entities="internal",
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    parser.resolvers.add(_NoFiles())
    try:
        return etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        reason = re.sub(r",? (?:use|try|see) (?:XML_|xml)\w+(?: option)?\.?\s*", "", error.msg)
        raise Unreadable(f"its XML cannot be read ({reason})") from error


class _NoFiles(etree.Resolver):  # type: ignore[misc]
    """Gives an empty DTD. With `collect_ids=False`, libxml2 would open the file that is named."""

    def resolve(self, url: Any, public_id: Any, context: Any) -> Any:
        return self.resolve_string(" ", context)


def first(element: Any, *paths: str) -> str | None:
    """The first text that one of these paths leads to."""
    found = (" ".join((element.findtext(path) or "").split()) for path in paths)
    return next(filter(None, found), None)


def _numbered(entity: re.Match[bytes]) -> bytes:
    letters = html5.get(entity[1].decode(), "")
    return b"".join(b"&#%d;" % ord(letter) for letter in letters) or entity[0]


def _documents(source: Source, content: bytes, request: Request) -> Iterator[Document]:
    root = parse(content, source.encoding)
    name = etree.QName(root).localname
    if name in _OTHER_LANGUAGES:
        raise Unreadable(f"it is {_OTHER_LANGUAGES[name]}, which textbits does not read", True)
    if _OFFICE.match(etree.QName(root).namespace or ""):
        raise Unreadable(
            "it is the flat XML of Word or another office program, and must be saved as docx, odt "
            "or xlsx",
            True,
        )
    if name in ("TEI", "TEI.2", "teiCorpus", "teiCorpus.2"):
        works = list(root.iter("{*}TEI", "{*}TEI.2"))
        found = [document for work in works for document in _tei(source, work, request)]
        if not found:
            raise Unreadable(f"it has no {'speech' if source.per == 'speech' else 'text'}", True)
        if len(found) > 1 and source.per in ("line", "paragraph"):
            gap = "\n" if source.per == "line" else "\n\n"
            found = [
                Document(part, None, work.fields)
                for work in found
                for part in cast(bytes, work.text).split(gap.encode())
                if part
            ]
        for row, document in enumerate(found, 1):
            document.row = row if len(found) > 1 or source.per in ("chapter", "speech") else None
            yield document
    elif source.per in ("chapter", "speech"):
        raise Unreadable(f"it is not TEI, and so marks no {source.per}", True)
    elif name == "html":
        from textbits.corpus.formats.html import visible_text

        yield Document(visible_text(etree.tostring(root, encoding=str)))
    else:
        if not (text := _ANY.text(root)):
            raise Unreadable("it has no text between its tags", True)
        about = {name: first(root, f".//{{*}}{name}") for name in ("title", "author", "date")}
        yield Document(text, None, about)


def _tei(source: Source, work: Any, request: Request) -> Iterator[Document]:
    about, bodies = _about(work), _select(work, "x:text/x:body|x:text/x:group//x:text/x:body")
    if not bodies:
        request.tally(
            "TEI works left out as they have no body", f"{source}, line {work.sourceline}"
        )
    for app in (each for body in bodies for each in body.iter("{*}app")):
        if _select(app, _NO_LEMMA):
            what = "Variants with no lemma, of which the first reading was taken"
            request.tally(what, f"{source}, line {app.sourceline}")
    if source.per == "speech":
        people = {f"#{_select(p, 'string(@xml:id)')}": _name(p) for p in work.iter("{*}person")}
        speeches = [each for body in bodies for each in body.iter("{*}sp", "{*}u")]
        for speech in speeches:
            who = (speech.get("who") or "").split()
            label = " ".join(map(_words, speech.iterchildren("{*}speaker"))).rstrip(".: ")
            names = [people.get(one) or label or one.lstrip("#") for one in who]
            speaker = ", ".join(dict.fromkeys(names)) or label or None
            yield Document(_SPEECH.text(speech), None, about | {"speaker": speaker})
        for stage in (each for speech in speeches for each in speech.iter("{*}stage")):
            what = "Stage directions left out of speeches"
            request.tally(what, f"{source}, line {stage.sourceline}")
        _note_the_rest(source, bodies, speeches, request)
    elif source.per == "chapter":
        chapters = [each for body in bodies for each in _chapters(body)]
        for chapter in chapters:
            heads = (_TEI.text(head).decode() for head in chapter.iterchildren("{*}head"))
            yield Document(_TEI.text(chapter), None, about | {"chapter": " ".join(heads) or None})
        _note_the_rest(source, bodies, chapters, request)
    elif bodies:
        yield Document(b"\n\n".join(map(_TEI.text, bodies)), None, about)


def _chapters(body: Any) -> list[Any]:
    """The divisions that are called chapters, else the outermost ones, such as a play's acts."""
    kind = (
        _CHAPTER if _select(body, f"boolean(.//{_CHAPTER})") else "*[self::x:div or self::x:div1]"
    )
    return _select(body, f".//{kind}[not(ancestor::{kind})]") or [body]


def _note_the_rest(source: Source, bodies: list[Any], units: list[Any], request: Request) -> None:
    """Count the words that lie outside the units, which are emptied on the way."""
    for unit in units:
        unit.clear(keep_tail=True)
    for body in bodies:
        if words := len(_TEI.text(body).split()):
            places = _select(body, "(.//text()[normalize-space()][not(ancestor::x:note)])[1]/..")
            what = f"Words left out as they are in no {source.per}"
            request.tally(what, f"{source}, line {(places or [body])[0].sourceline}", words)


def _about(work: Any) -> dict[str, str | None]:
    titles = _select(work, "x:teiHeader//x:titleStmt/x:title")
    authors = filter(None, map(_name, _select(work, "x:teiHeader//x:titleStmt/x:author")))
    dated = (element for path in _DATES for element in _select(work, path))
    dates = (element.get("when") or _words(element) for element in dated)
    return {
        "title": _words(titles[0]) if titles else None,
        "author": "; ".join(authors) or None,
        "date": next(filter(None, dates), None),
    }


def _name(person: Any) -> str:
    """A person's first listed name, without the identifiers and dates that come with it."""
    name = next(person.iterchildren("{*}persName", "{*}name"), person)
    parts = [*name.iter("{*}forename"), *name.iter("{*}nameLink"), *name.iter("{*}surname")]
    has_own_text = _select(name, "boolean(text()[normalize-space()])")
    return _NAME.text(name).decode() if has_own_text or not parts else " ".join(map(_words, parts))


def _select(element: Any, path: str) -> Any:
    if namespace := etree.QName(element).namespace:
        return element.xpath(path, namespaces={"x": namespace})
    return element.xpath(path.replace("x:", ""))


def _words(element: Any) -> str:
    return " ".join("".join(element.itertext()).split())
