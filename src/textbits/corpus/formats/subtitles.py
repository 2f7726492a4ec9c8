"""SRT and WebVTT: what is said, with a line per cue."""

import html
import re
from collections.abc import Iterator

from textbits.corpus.formats.documents import Document, Unreadable, extracted, writer
from textbits.corpus.request import Parse, Request
from textbits.corpus.source import Source

__all__ = ["read", "writer"]

_TIME = r"((?:\d+:){1,2}\d+[.,]?\d*)"
_TIMING = re.compile(rf"\n[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}[^\n]*")
_BROKEN_TIMING = re.compile(r"\n[ \t]*\d+:\d[\d:., ]*[-\u2013\u2014]+ ?>[^\n]*")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^<>]*)>")
_STYLING = re.compile(
    r"<rt>[^<]*|</?(?i:[biuscv]|em|strong|font|span|br|ruby|rt|lang)\b[^<>]*>|<\d[\d:.]*>|\{\\[^{}]*\}"
)


def read(source: Source, request: Request) -> Iterator[Parse]:
    """The file, or each cue."""
    return extracted(source, _documents)


def _documents(source: Source, content: bytes, request: Request) -> Iterator[Document]:
    text = "\n" + content.decode(source.encoding).replace("\r\n", "\n").replace("\r", "\n")
    header, *parts = _TIMING.split(text)
    is_vtt = header.lstrip().startswith("WEBVTT")
    if not is_vtt and header.strip() and not (parts and header.strip().isdecimal()):
        raise Unreadable("it does not open with a cue")
    if broken := _BROKEN_TIMING.search("".join([header, *parts[2::3]])):
        raise Unreadable(f"it has a broken timing, {broken[0].strip()[:40]!r}")
    cues = [_cue(body, is_vtt, n == len(parts) // 3) for n, body in enumerate(parts[2::3], 1)]
    if source.per not in ("speech", "line", "paragraph"):
        yield Document("\n".join(filter(None, map(_said, cues))))
        return
    for row, (start, end, cue) in enumerate(zip(parts[::3], parts[1::3], cues, strict=True), 1):
        voice = _VOICE.search(cue)
        about = {"start": _seconds(start), "end": _seconds(end), "speaker": voice and voice[1]}
        yield Document(_said(cue), row, about)


def _cue(body: str, is_vtt: bool, is_last: bool) -> str:
    """Of what lies between two timings, the part that is not the next cue's name or a comment."""
    if is_vtt:
        return body.partition("\n\n")[0]
    cue, _, last_line = body.rpartition("\n")
    return cue if last_line.strip().isdecimal() and not is_last else body


def _said(cue: str) -> str:
    return " ".join(html.unescape(_STYLING.sub("", cue)).split())


def _seconds(time: str) -> float:
    steps = reversed(time.replace(",", ".").split(":"))
    return round(sum(float(f"0{step}") * 60.0**i for i, step in enumerate(steps)), 3)
