"""The header and the licence that Project Gutenberg puts around each of its books."""

import re
from collections.abc import Iterator

from textbits.core.arrays import U8

NOTE = "Files read without Project Gutenberg's header and licence (see `main_text`)"

_LONGEST = 30_000  # bytes, of a header or a licence
_NAME = re.compile(rb"project gutenberg", re.IGNORECASE)
_START = re.compile(rb"\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{0,300}\*\*\*[ \t]*")
_END = re.compile(rb"\*\*\* ?END OF TH(?:E|IS) PROJECT GUTENBERG")
_FAREWELL = re.compile(rb"(?i)End of (?:the |this )?Project Gutenberg[^*]{0,300}\Z")
_LAST_SENTENCE = re.compile(rb"hear\s+about\s+new\s+eBooks\.")
_TITLE_LINE = re.compile(
    rb"(?im)^[^\w\r\n]{0,9}(?:the )?project gutenberg(?:\W{1,3}s| e-?book| e-?text)\b"
)
# One that is cut short or reworded reaches to the last line that names the project.
_LICENCE = re.compile(rb"(?s)(?>.*?(?:Updated editions will|FULL LICENSE)).*(?i:gutenberg)[^\n]*")


def opens(start: U8) -> bool:
    """Does a text start with the header?"""
    return bool(_NAME.search(start[:200].data) and _START.search(start[:_LONGEST].data))


def books(content: bytes) -> Iterator[tuple[int, int]]:
    """Where the text lies. Several books may follow each other, and other text may follow one."""
    place = 0
    for start in _START.finditer(content):
        if place and start.start() >= place:
            earliest = max(place, start.start() - _LONGEST)
            titles = _TITLE_LINE.finditer(content, earliest, start.start())
            yield place, max((title.start() for title in titles), default=start.start())
        if start.start() < place:
            continue
        if (end := _END.search(content, start.end())) is None:
            yield start.end(), len(content)
            return
        farewell = _FAREWELL.search(content, max(end.start() - 400, start.end()), end.start())
        yield start.end(), (farewell or end).start()
        following = _START.search(content, end.end(), end.end() + _LONGEST)
        limit = following.start() if following else end.end() + _LONGEST
        span = content, end.end(), limit
        if last := _LAST_SENTENCE.search(*span) or _LICENCE.match(*span):
            place = last.end()
        else:
            place = content.find(b"\n", end.end()) + 1 or len(content)
    yield place, len(content)
