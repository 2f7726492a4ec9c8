"""EPUB, docx and odt, which are zip archives of XML: the running text, without notes."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from textbits.corpus.blocks import MAX_RECORD
from textbits.corpus.formats import gutenberg, xml
from textbits.corpus.formats.documents import Document, Unreadable, extracted, writer
from textbits.corpus.request import Parse, Request
from textbits.corpus.source import Source

__all__ = ["read", "writer"]

_DOCX = xml.Markup(
    words="x:tab|x:ptab",
    paragraphs="x:p",
    breaks="x:br|x:cr",
    hyphens="x:noBreakHyphen",
    dropped="x:del|x:moveFrom|x:pPr|x:rPr|x:rt|x:tr[x:trPr/x:del]|mc:Fallback"
    "|x:r[x:rPr/x:vanish[not(@x:val='0' or @x:val='false')]]",
    only="x:t|m:t",
    prefixes=(
        ("m", "http://schemas.openxmlformats.org/officeDocument/2006/math"),
        ("mc", "http://schemas.openxmlformats.org/markup-compatibility/2006"),
    ),
)
_ODT = xml.Markup(
    words="t:s|t:tab",
    paragraphs="t:p|t:h",
    breaks="t:line-break",
    dropped="t:tracked-changes|t:note|t:ruby-text|t:table-of-content|x:annotation|x:forms"
    "|x:binary-data|svg:title|svg:desc",
    prefixes=(
        ("t", "urn:oasis:names:tc:opendocument:xmlns:text:1.0"),
        ("svg", "urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0"),
    ),
)
_NOTES = "noteref footnote footnotes endnote endnotes rearnote rearnotes pagebreak toc"
_GUTENBERG = "#pg-header, #pg-footer"
_ROLES = ", ".join(f'[epub\\:type~="{kind}"], [role="doc-{kind}"]' for kind in _NOTES.split())
_NOT_RUNNING_TEXT = f":is(rt, {_GUTENBERG}, :is([epub\\:type], [role]):is({_ROLES}))"
_SIGNS = (b"epub:type", b"doc-", b"<rt", b"pg-")  # a page with none is spared the search
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)


def read(source: Source, request: Request) -> Iterator[Parse]:
    """The document, or each chapter of an EPUB."""
    extract = {"epub": _epub, "docx": _docx, "odt": _odt}[str(source.format)]
    return extracted(source, extract, holds_gil=extract is _epub)


class _Package:
    """An archive from which at most MAX_RECORD bytes are unpacked."""

    def __init__(self, content: bytes) -> None:
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            raise Unreadable("it has a password, or is in the old format of Office")
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(content))
        except _DAMAGE as error:
            raise Unreadable("it is cut short, or is no zip archive") from error
        self.names = set(self._archive.namelist())
        self._room = MAX_RECORD

    def read(self, name: str) -> bytes:
        if name not in self.names:
            raise Unreadable(f"it lacks its part {name!r}")
        self._room -= (size := self._archive.getinfo(name).file_size)
        if self._room < 0:
            raise Unreadable(f"it unpacks to more than the limit of {MAX_RECORD >> 20} MiB")
        try:
            with self._archive.open(name) as member:
                return member.read(size)  # or a false size would bound nothing
        except _DAMAGE as error:
            raise Unreadable(f"its part {name!r} is damaged or encrypted") from error

    def xml(self, name: str) -> Any:
        return xml.parse(self.read(name))

    def about(self, name: str) -> dict[str, str | None]:
        """The title, author and date in a part that holds Dublin Core."""
        root = self.xml(name) if name in self.names else xml.parse(b"<none/>")
        return {
            "title": xml.first(root, ".//{*}title"),
            "author": xml.first(root, ".//{*}initial-creator", ".//{*}creator"),
            "date": xml.first(root, ".//{*}created", ".//{*}creation-date", ".//{*}date"),
        }


def _docx(source: Source, content: bytes, request: Request) -> Iterator[Document]:
    package, main = _Package(content), "word/document.xml"
    for link in package.xml("_rels/.rels") if main not in package.names else ():
        if link.get("Type", "").endswith("/officeDocument"):
            main = link.get("Target", "").lstrip("/")
    if not (root := package.xml(main)).tag.endswith("}document"):
        raise Unreadable("it is another kind of Office file")
    if next(root.iter("{*}altChunk"), None) is not None:
        raise Unreadable("some of its text is in an embedded file, until Word saves it again", True)
    yield Document(_DOCX.text(root), None, package.about("docProps/core.xml"))


def _odt(source: Source, content: bytes, request: Request) -> Iterator[Document]:
    package = _Package(content)
    if (body := package.xml("content.xml").find("{*}body")) is None:
        raise Unreadable("it has no body")
    yield Document(_ODT.text(body), None, package.about("meta.xml"))


def _epub(source: Source, content: bytes, request: Request) -> Iterator[Document]:
    from textbits.corpus.formats import html

    package = _Package(content)
    roots = package.xml("META-INF/container.xml").iter("{*}rootfile")
    index = next((root.get("full-path", "") for root in roots), "")
    about, is_gutenberg = package.about(index), False
    chapters: list[Document] = []
    for name in _spine(source, package, index, request):
        data = package.read(name)
        page = html.parsed(data.decode(html.page_codec(data) or "utf-8"))
        if source.main_text is not False and any(sign in data for sign in _SIGNS):
            is_gutenberg |= page.css_first(_GUTENBERG) is not None
            for node in reversed(page.css(_NOT_RUNNING_TEXT)):
                node.remove()
        heading = page.css_first("h1, h2, h3")
        title = " ".join(heading.text().split()) if heading else None
        if text := html.shown(page.root):
            chapters.append(Document(text, len(chapters) + 1, about | {"chapter": title}))
    if is_gutenberg:
        request.tally(gutenberg.NOTE, str(source))
    if source.per == "chapter":
        yield from chapters
    else:
        yield Document("\n\n".join(str(chapter.text) for chapter in chapters), None, about)


def _spine(source: Source, package: _Package, index: str, request: Request) -> Iterator[str]:
    """The pages in reading order, less the table of contents and what stands aside."""
    book, folder, locked = package.xml(index), posixpath.dirname(index), set()
    if "META-INF/encryption.xml" in package.names:
        ciphers = package.xml("META-INF/encryption.xml").iter("{*}CipherReference")
        locked = {unquote(cipher.get("URI", "")) for cipher in ciphers}
    items = {item.get("id"): item for item in book.iter("{*}item")}
    for entry in book.iter("{*}itemref"):
        if (item := items.get(entry.get("idref"))) is None:
            raise Unreadable(f"it lacks its part {entry.get('idref')!r}")
        name = posixpath.normpath(posixpath.join(folder, unquote(item.get("href", ""))))
        if name in locked:
            raise Unreadable("it is locked by DRM")
        is_contents = "nav" in item.get("properties", "").split()
        if is_contents or item.get("media-type", "").startswith("image/"):
            continue
        if entry.get("linear") == "no":
            what = "Parts of an EPUB left out as they are outside its reading order"
            request.tally(what, f"{name} in {source}")
        else:
            yield name
