"""HTML: a page is a text file of what a browser shows."""

import codecs
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import webencodings
from selectolax.lexbor import LexborHTMLParser

from textbits.core.strings import Strings
from textbits.corpus.batch import Batch, Write
from textbits.corpus.blocks import HEAD_BYTES, MAX_RECORD, is_utf8, refuse_binary, whole
from textbits.corpus.formats import web_extra
from textbits.corpus.formats.documents import Document, as_text_file, require_whole
from textbits.corpus.formats.spacing import BREAK, LINE, PARAGRAPH, VERBATIM, spaced
from textbits.corpus.formats.text import writer as text_writer
from textbits.corpus.request import Request
from textbits.corpus.source import Source

__all__ = [
    "codec_of",
    "links",
    "main_text",
    "page_codec",
    "parsed",
    "read",
    "shown",
    "visible_text",
    "writer",
]

MAX_DEPTH = 20_000
MAX_MAIN_DEPTH = 5_000  # Resiliparse slows with depth sooner than the parser does

_PRESCAN_BYTES = 1 << 16
_DECLARATION = re.compile(
    rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?\s*([\w:.-]+)""", re.I
)
# Where the standard decodes otherwise than Python's codec of that name, or not at all.
_CODECS = {"gbk": "gb18030", "replacement": None, "x-user-defined": "cp1252"}

_NESTING_TAG = re.compile(
    r"<(/?)(?:div|span|section|article|blockquote|center|[uod]l|font|[biu]|em|strong)[\s>]", re.I
)
_UNSEEN = ["head", "title", "script", "style", "template", "noscript", "iframe", "datalist"]
_MAY_BE_HIDDEN = '[hidden], [style]:is([style*="none" i], [style*="hidden" i], [style*="font" i])'
_ZERO = r"(?:0+\.?0*|\.0+)(?![\d.])"
_HIDING, _FLAT, _CLIPPED, _FONT_SIZE = (
    re.compile(rf"(?<![\w-])(?:{declaration})", re.IGNORECASE)
    for declaration in (
        r"display\s*:\s*none|visibility\s*:\s*hidden",
        rf"(?:max-)?(?:height|width)\s*:\s*{_ZERO}",
        r"overflow\s*:\s*hidden",
        rf"font(?:-size)?\s*:\s*({_ZERO})?",
    )
)
_XHTML = re.compile(r"<\?xml\s|http://www\.w3\.org/1999/xhtml")
_SWALLOWING = re.compile(r"<(?:title|script|style|textarea|iframe)[^<>]*/>")
_OPENING_TAG = re.compile(r"<(?!(?:br|hr|img|meta|link|input)\b)([a-z][\w:]*+)[^>]*")
_PARAGRAPHS = "p h1 h2 h3 h4 h5 h6 blockquote pre ul ol dl table hr figure article section"
_LINES = (
    "div li dt dd tr header footer nav aside main form fieldset legend address caption "
    "figcaption details summary option center"
)
_GAPS = {
    **dict.fromkeys(["td", "th", "button", "img", "input", "textarea"], " "),
    **dict.fromkeys(_LINES.split(), LINE),
    **dict.fromkeys(_PARAGRAPHS.split(), PARAGRAPH),
    "br": BREAK,
}
_PARTING = ", ".join(_GAPS)


def read(source: Source, request: Request) -> Iterator[Batch]:
    """The page, or its lines or paragraphs. Only a whole page can be kept as a record."""
    request.refuse_fields(source, "HTML")
    if source.encoding == "utf-8":
        record = bytes(whole(source, MAX_RECORD, "Split the page.", decode=False).data)
        codec = page_codec(record) or "utf-8"
    else:
        record, codec = bytes(whole(source, MAX_RECORD, "Split the page.").data), "utf-8"
    try:
        markup = record.decode(codec)
        refuse_binary(source, Strings.of([markup[:HEAD_BYTES]]).data)
        text = main_text(markup) if source.main_text else visible_text(markup)
    except UnicodeDecodeError as error:
        declared = source if codec == "utf-8" else replace(source, encoding=codec)
        request.undecodable(declared, record.count(b"\n", 0, error.start) + 1)
    except RecursionError as error:
        request.broken(source, "line 1", str(error))
    else:
        yield from as_text_file(source, request, Document(text, record=record))


def writer(source: Source, stream: Any) -> AbstractContextManager[Write]:
    """A page is copied whole, or not at all."""
    require_whole(source)
    return text_writer(source, stream)


def visible_text(markup: str) -> str:
    r"""The text of a page, with a line per block and a blank line around a paragraph.

    >>> visible_text("<h1>Caf&eacute;</h1><script>x</script>un<b>break</b>able<br>end")
    'Café\n\nunbreakable\nend'
    """
    return shown(parsed(markup).root)


def links(markup: str) -> list[tuple[str, str]]:
    """The target of each link, and the text that it shows.

    >>> links('<a href="https://example.com">Your <b>bank</b></a>')
    [('https://example.com', 'Your bank')]
    """
    anchors = parsed(markup).css("a[href]")
    return [((a.attributes["href"] or "").strip(), " ".join(shown(a).split())) for a in anchors]


def parsed(markup: str) -> LexborHTMLParser:
    """The page's tree."""
    return LexborHTMLParser(_as_html(markup, MAX_DEPTH))


def shown(root: Any) -> str:
    """The visible text of an element, which is altered on the way."""
    # A page that hides all of itself has a script to show it again.
    hidden = [node for node in root.css(_MAY_BE_HIDDEN) if node.tag not in ("html", "body")]
    for node in reversed(hidden):
        style = node.attrs.get("style") or ""
        if "hidden" in node.attrs or _hides(style):
            node.remove()
        elif (size := _FONT_SIZE.search(style)) and size[1]:
            _remove_inheriting_text(node)
    root.strip_tags(_UNSEEN)
    for node in root.css("pre:not(pre pre)"):
        for text in [inner for inner in node.traverse(include_text=True) if inner.is_text_node]:
            content = text.text_content if text.prev else text.text_content.lstrip("\n")
            text.replace_with((content if text.next else content.rstrip("\n")).translate(VERBATIM))
    for node in root.css(_PARTING):
        node.insert_before(mark := _GAPS[node.tag])
        if mark is not BREAK:
            node.insert_after(mark)
    return spaced(root.text().encode()).decode()


def _remove_inheriting_text(tiny: Any) -> None:
    """Text of size 0 is not seen, but a style or a class may give an inner element a size again."""
    pending = list(tiny.iter(include_text=True))
    while pending:
        if (node := pending.pop()).is_text_node:
            node.remove()
        elif node.is_element_node and {"class", "size"}.isdisjoint(attributes := node.attributes):
            sized = _FONT_SIZE.search(attributes.get("style") or "")
            pending += () if sized else node.iter(include_text=True)


def main_text(markup: str) -> str:
    """The text of a page without its menus, footers and the like."""
    with web_extra():
        from resiliparse.extract.html2text import extract_plain_text

    markup = _as_html(markup, MAX_MAIN_DEPTH, _SWALLOWING)
    return extract_plain_text(markup, main_content=True, list_bullets=False, alt_texts=False)


def codec_of(label: str | None) -> str | None:
    """Python's codec for a charset's label, by the table of the WHATWG Encoding Standard.

    >>> codec_of("x-sjis"), codec_of("ISO-8859-1"), codec_of("klingon")
    ('cp932', 'cp1252', None)
    """
    known = webencodings.lookup(label) if label and label.isascii() else None
    return _CODECS.get(known.name, known.codec_info.name) if known else None


def page_codec(content: bytes, label: str | None = None) -> str | None:
    """The codec that a server's `label`, or else the page, declares.

    Valid UTF-8 beyond ASCII is UTF-8: a page that was saved again keeps its old declaration.
    """
    if not content.isascii() and is_utf8(np.frombuffer(content, np.uint8)):
        return "utf-8-sig"
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if codec := codec_of(label):
        return codec
    declared = _DECLARATION.search(content, 0, _PRESCAN_BYTES)
    codec = codec_of(declared[1].decode()) if declared else None
    return None if codec in ("utf-16-le", "utf-16-be") else codec  # it was declared in ASCII


def _as_html(markup: str, deepest: int, risk: re.Pattern[str] | None = None) -> str:
    """Markup that is fit for an HTML parser.

    The time that a tag takes grows with the depth, so that is estimated first. XHTML's `<title/>`
    is spelled out, since in HTML it would swallow the page; with a `risk`, only if that is found.
    """
    if _XHTML.search(markup, 0, 1024) and (risk is None or risk.search(markup)):
        *pieces, rest = markup.split("/>")
        tags = (_OPENING_TAG.fullmatch(piece, piece.rfind("<")) for piece in pieces)
        ends = (f"></{tag[1]}>" if tag else "/>" for tag in tags)
        markup = "".join([*chain.from_iterable(zip(pieces, ends, strict=True)), rest])
    if markup.count("<") > deepest and markup.count("<") - markup.count("</") > deepest:
        closing = np.array([False, *map(bool, _NESTING_TAG.findall(markup))])
        levels = np.where(closing, -1, 1).cumsum()
        if (levels - np.minimum.accumulate(levels)).max() > deepest:
            raise RecursionError(f"HTML nested more than {deepest:,} deep")
    return markup


def _hides(style: str) -> bool:
    return bool(_HIDING.search(style) or (_FLAT.search(style) and _CLIPPED.search(style)))
