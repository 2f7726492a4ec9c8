r"""The ARPA format: one line per n-gram, with log10 of its probability and back-off weight.

Symbols of the text must be told from the three reserved ones. Among characters, white space and
controls are written like `<U+0020>`. Among words, one that looks like a reserved symbol after any
backslashes gets one more: `<s>` is written `\<s>`. Neither rule touches any other symbol, so
other tools find their words as they are.
"""

import math
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np

from textbits.core.arrays import F32, I32, I64, U8, U64, Grid, Out, offsets_of
from textbits.core.atomic import StrPath
from textbits.core.compression import packed_as
from textbits.core.errors import TextbitsError
from textbits.core.executor import imap
from textbits.core.intrinsics import WIDTH, at
from textbits.core.jit import inline, kernel
from textbits.core.outputs import ARPA, write_output
from textbits.core.progress import note
from textbits.core.sorting import row_order
from textbits.core.string_ops import gather
from textbits.core.strings import Strings
from textbits.corpus.source import Source
from textbits.counts.counts import HIGHEST_ORDER
from textbits.counts.ngrams import START
from textbits.models.lm.build import require_room
from textbits.models.lm.trie import ROOT, UNIGRAMS, Trie
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import ABSENT, Vocabulary

START_NAME, END_NAME, UNKNOWN_NAME = "<s>", "</s>", "<unk>"
LONGEST_LINE = 1 << 26

_LOG10_PER_BIT = -math.log10(2)
_LOG10_OF_ZERO = -99.0  # the format's convention
_MISSING_UNKNOWN_LOG10 = -100  # as KenLM has it
_ROUNDING = 1e-4  # some tools print a certainty as a tiny positive logarithm
_LARGEST, _DECIMALS, _NUMBER_BYTES = 9999.0, 7, 16  # of a number as it is written
_BLOCK = 1 << 21  # bytes read at once
_ROWS = 1 << 15  # lines parsed or formatted at once

_RESERVED = re.compile(r"\\*<(?:/?s|unk|UNK)>")
_BLANK = re.compile(r"[\s\x00-\x1f\x7f-\x9f]")
_CODE_POINT = re.compile(r"<U\+([0-9A-F]{4})>")
_SPELLED_OUT = re.compile(rf"{_BLANK.pattern}|<(?=U\+)")  # within a token that was given
_SIZE = re.compile(rb"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})")
_TAB, _NEWLINE, _RETURN, _SPACE = b"\t\n\r "
_PLUS, _MINUS, _POINT, _ZERO, _NINE, _E, _I, _N, _F = b"+-.09einf"
_LOWER_CASE = 0x20


def _names(tokenizer: Tokenizer, symbols: Strings) -> list[str]:
    r"""The name of every id, reserved ones included.

    >>> print(*_names(Tokenizer("whitespace"), Strings.of(["<s>", "a"])))
    <s> </s> \<s> a <unk>
    """
    names = symbols.tolist()
    if tokenizer.by_character:
        names = [f"<U+{ord(name):04X}>" if _BLANK.fullmatch(name) else name for name in names]
    elif tokenizer.preset == "given":
        names = [_SPELLED_OUT.sub(lambda found: f"<U+{ord(found[0]):04X}>", n) for n in names]
    return [START_NAME, END_NAME, *map(escape, names), UNKNOWN_NAME]


def escape(symbol: str) -> str:
    """The name of a symbol of the text, told apart from the reserved ones."""
    return f"\\{symbol}" if symbol[-1:] == ">" and _RESERVED.fullmatch(symbol) else symbol


def _unescape(tokenizer: Tokenizer, name: str) -> str:
    """The symbol of the text that a name stands for.

    >>> _unescape(Tokenizer("chars"), "<U+0020>")
    ' '
    """
    if tokenizer.preset == "given" and "<U+" in name:
        return _CODE_POINT.sub(lambda code: chr(int(code[1], 16)), name)
    if name[-1] != ">":
        return name
    if tokenizer.by_character and (code := _CODE_POINT.fullmatch(name)):
        return chr(int(code[1], 16))
    return name.removeprefix("\\") if _RESERVED.fullmatch(name) else name


def write_arpa(path: StrPath, blocks: Iterable[bytes], overwrite: bool) -> None:
    """Write a file, compressed if its extension says so."""
    with (
        write_output(path, ARPA, overwrite=overwrite) as stored,
        packed_as(path, stored) as stream,
    ):
        for block in blocks:
            stream.write(block)


def arpa_blocks(
    trie: Trie, tokenizer: Tokenizer, symbols: Strings, threads: int | None
) -> Iterator[bytes]:
    """The text of the file, some lines at a time."""
    names = Strings.of(_names(tokenizer, symbols))
    sizes = "".join(f"ngram {n}={size}\n" for n, size in enumerate(np.diff(trie.levels[1:]), 1))
    yield f"\\data\\\n{sizes}".encode()
    for n in range(1, trie.order + 1):
        yield f"\n\\{n}-grams:\n".encode()
        starts = range(trie.levels[n], trie.levels[n + 1], _ROWS)
        yield from imap(partial(_format_lines, trie, names, n), starts, threads)
    yield b"\n\\end\\\n"


def _format_lines(trie: Trie, names: Strings, n: int, low: int) -> bytes:
    """The lines of the n-grams from node `low` on. Their words are found from parent to parent."""
    high = min(low + _ROWS, trie.levels[n + 1])
    nodes = np.arange(low, high, dtype=np.int32)
    ids = np.empty((n, len(nodes)), np.int32)
    for position in reversed(range(n)):
        ids[position] = trie.symbols[nodes]
        nodes = (trie.children.searchsorted(nodes, "right") - 1).astype(np.int32)
    size = (names.offsets[ids + 1] - names.offsets[ids]).sum()
    text = np.empty(size + (n + 2 * _NUMBER_BYTES) * (high - low), np.uint8)
    numbers = trie.bits[low:high], trie.backoffs[low:high]
    return text[: _format(ids, names.data, names.offsets, *numbers, text)].tobytes()


@inline
def _put_log10(bits: float, text: U8, w: int) -> int:
    """Write log10 of 2 ^ -bits at `w`, without trailing zeros; return where it ends."""
    value = _LOG10_OF_ZERO if bits == np.inf else bits * _LOG10_PER_BIT
    digits, decimals = int(min(abs(value), _LARGEST) * 10**_DECIMALS + 0.5), _DECIMALS
    text[at(w)] = _MINUS
    w += value < 0 and digits > 0
    while decimals and digits % 10 == 0:
        digits, decimals = digits // 10, decimals - 1
    width, limit = 1, 10
    while digits >= limit or width <= decimals:
        width, limit = width + 1, limit * 10
    for digit in range(width):
        text[at(w + width - digit - (digit >= decimals or not decimals))] = _ZERO + digits % 10
        digits //= 10
    if decimals:
        text[at(w + width - decimals)] = _POINT
    return w + width + (decimals > 0)


@kernel
def _format(
    ids: Grid[I32], names: U8, offsets: I64, bits: F32, backoffs: F32, text: Out[U8]
) -> int:
    """Write one line per column of `ids`, and return the size of the text."""
    w = 0
    for line in range(len(bits)):
        w = _put_log10(bits[line], text, w)
        for position in range(len(ids)):
            text[at(w)] = _SPACE if position else _TAB
            w += 1
            for i in range(offsets[at(ids[position, line])], offsets[at(ids[position, line] + 1)]):
                text[at(w)] = names[at(i)]
                w += 1
        if len(backoffs):
            text[at(w)] = _TAB
            w = _put_log10(backoffs[line], text, w + 1)
        text[at(w)] = _NEWLINE
        w += 1
    return w


class _Entries(NamedTuple):
    """Consecutive n-grams: their words end to end, their numbers in bits, and their lines."""

    words: Strings
    bits: F32
    backoffs: F32
    lines: I64


class _Lines:
    """Reads a stream, and knows the number of the last line that it took."""

    def __init__(self, stream: BinaryIO, path: str) -> None:
        self.number = 0
        self._stream = stream
        self._path = path
        self._block = b""  # whole lines
        self._position = 0

    def error(self, problem: str, line: int | None = None) -> TextbitsError:
        """What to raise about a line; by default, the last one taken."""
        return TextbitsError(
            f"{self._path}, line {line or max(self.number, 1)}: {problem}. "
            "Give a whole ARPA file, in UTF-8."
        )

    def next_line(self) -> bytes:
        """The next line that is not blank, stripped; empty at the end of the file."""
        while self._refill():
            start, self._position = self._position, self._block.index(b"\n", self._position) + 1
            self.number += 1
            if line := self._block[start : self._position].strip():
                return line
        return b""

    def entries(self, order: int) -> Iterator[_Entries]:
        """The n-grams up to the next heading or the end of the file."""
        while self._refill():
            data = np.frombuffer(self._block, np.uint8)
            spans = np.empty((2, _ROWS * order), np.int64)
            numbers, lines = np.empty((2, _ROWS), np.float32), np.empty(_ROWS, np.int64)
            rows, self._position, self.number = _parse(
                data, self._position, self.number, order, spans, numbers, lines
            )
            words = gather(data, *spans[:, : rows * order])
            yield _Entries(words, numbers[0, :rows], numbers[1, :rows], lines[:rows])
            if rows < _ROWS and self._position < len(data):
                if self._block[self._position :].lstrip().startswith(b"\\"):
                    return
                found = _excerpt(self.next_line())
                raise self.error(
                    f"expected a log10 probability, {order} word{'s' * (order > 1)} and perhaps "
                    f"a back-off weight, not {found}"
                )

    def _refill(self) -> bool:
        if self._position == len(self._block):
            try:
                block, rest = self._stream.read(_BLOCK), self._stream.readline(LONGEST_LINE)
            except EOFError:
                problem = "the compressed data is cut short after this line"
                raise self.error(problem) from None
            if len(rest) == LONGEST_LINE:
                line = self.number + block.count(b"\n") + 1
                raise self.error(f"the line is longer than {LONGEST_LINE:,} bytes", line)
            ending = b"\n" if block and not (rest or block).endswith(b"\n") else b""
            self._block, self._position = b"".join([block, rest, ending]), 0
        return bool(self._block)


def _excerpt(line: bytes) -> str:
    """The start of a line, for a message."""
    return repr(line[:60].decode(errors="replace")).replace("\\\\", "\\")


def read_arpa(path: StrPath, tokenizer: Tokenizer) -> tuple[Strings, Trie]:
    """The ordinary symbols of a file, and its model."""
    with Source(os.fspath(path)).open() as stream:
        lines = _Lines(stream, os.fspath(path))
        sizes = _read_header(lines)
        names, symbols, trie = _read_unigrams(lines, sizes, tokenizer)
        for _ in sizes[1:]:
            trie = _read_next_order(lines, sizes, names, trie)
        if rest := lines.next_line():  # this also reaches the checksum of a compressed file
            raise lines.error(f"expected nothing after \\end\\, not {_excerpt(rest)}")
    return symbols, trie


def _read_header(lines: _Lines) -> list[int]:
    """The number of n-grams of each order. Whatever comes before the header is a comment."""
    while (line := lines.next_line()).removeprefix(b"\xef\xbb\xbf") != b"\\data\\":
        if line.startswith(b"mmap lm "):
            raise lines.error("this is KenLM's binary format, which only KenLM reads")
        if not line:
            raise lines.error("the file ends with no \\data\\ line")
    sizes: list[int] = []
    while (size := _SIZE.fullmatch(line := lines.next_line())) and int(size[1]) == len(sizes) + 1:
        sizes.append(int(size[2]))
        if len(sizes) > HIGHEST_ORDER:
            raise lines.error(f"the highest order that textbits reads is {HIGHEST_ORDER}")
    if not sizes:
        raise lines.error("expected the number of 1-grams, as in 'ngram 1=100'")
    _expect(lines, line, "\\1-grams:")
    return sizes


def _section(lines: _Lines, sizes: list[int], order: int) -> Iterator[_Entries]:
    """The n-grams of one order; then check their number, and the heading that follows."""
    found, promised = 0, sizes[order - 1]
    for entries in lines.entries(order):
        if found + len(entries.lines) > promised:
            problem = f"there are more than the {promised:,} {order}-grams of the header"
            raise lines.error(problem, entries.lines[promised - found])
        found += len(entries.lines)
        yield entries
    heading = lines.next_line()
    if found < promised:
        what = "section" if heading else "file"
        raise lines.error(f"the {what} ends after {found:,} of its {promised:,} {order}-grams")
    _expect(lines, heading, f"\\{order + 1}-grams:" if order < len(sizes) else "\\end\\")


def _expect(lines: _Lines, line: bytes, expected: str) -> None:
    if line != expected.encode():
        found = _excerpt(line) if line else "the end of the file"
        raise lines.error(f"expected {expected}, not {found}")


def _read_unigrams(
    lines: _Lines, sizes: list[int], tokenizer: Tokenizer
) -> tuple[Vocabulary, Strings, Trie]:
    """The name of each id, the ordinary symbols, and a model that has only unigrams so far."""
    found: dict[str, tuple[float, float]] = {}
    for entries in _section(lines, sizes, 1):
        columns = entries.bits.tolist(), entries.backoffs.tolist(), entries.lines.tolist()
        for row, (bits, backoff, line) in enumerate(zip(*columns, strict=True)):
            try:
                name = entries.words[row]
            except UnicodeDecodeError:
                raise lines.error("the word is not valid UTF-8", line) from None
            if name in found:
                raise lines.error(f"{name[:60]!r} is listed twice", line)
            found[name] = bits, backoff
    for name in (START_NAME, END_NAME):
        if name not in found:
            raise lines.error(f"the 1-grams before this line lack {name}")
    unknown = next((name for name in (UNKNOWN_NAME, "<UNK>") if name in found), None)
    if unknown is None:
        note(f"The ARPA file has no <unk>, so unknown tokens get log10 {_MISSING_UNKNOWN_LOG10}.")
        found[unknown := UNKNOWN_NAME] = _MISSING_UNKNOWN_LOG10 / _LOG10_PER_BIT, 0.0

    ordinary = [name for name in found if name not in (START_NAME, END_NAME, unknown)]
    symbols = [_unescape(tokenizer, name) for name in ordinary]
    if len(set(symbols)) < len(symbols):
        raise lines.error("two of the 1-grams before this line spell the same symbol")
    if tokenizer.preset == "whitespace" and (spaced := [s for s in symbols if [s] != s.split()]):
        note(
            f"Some words of the file hold white space, such as {spaced[0][:60]!r}, and so can "
            'never match. Give `tokenizer="kenlm"` to cut text as KenLM does.'
        )
    names = [START_NAME, END_NAME, *ordinary, unknown]
    bits, backoffs = np.array([(0, 0), *(found[name] for name in names)], np.float32).T.copy()
    bits[UNIGRAMS + START] = np.inf
    levels = np.array([ROOT, UNIGRAMS, len(bits)], np.int64)
    ids = np.pad(np.arange(len(names), dtype=np.int32), (UNIGRAMS, WIDTH))
    trie = Trie.of_nodes(levels, ids, levels[1:].astype(np.int32), np.zeros(len(bits), np.int32))
    trie = trie._replace(bits=bits, backoffs=backoffs if len(sizes) > 1 else backoffs[:UNIGRAMS])
    return Vocabulary(Strings.of(names)), Strings.of(symbols), trie


def _read_next_order(lines: _Lines, sizes: list[int], names: Vocabulary, trie: Trie) -> Trie:
    """Add one order. Until the last is in, the trie holds back-offs for its highest order too."""
    order, nodes = trie.order + 1, len(trie.bits)
    parts: list[tuple[U64, F32, F32, I64]] = []
    for entries in _section(lines, sizes, order):
        keys = _keys(lines, entries, names, trie)
        parts.append((keys, entries.bits, entries.backoffs, entries.lines))
        nodes += len(keys)
        require_room(nodes, order)
    keys, bits, backoffs, numbers = map(np.concatenate, zip(*parts, strict=True))
    del parts
    ranked = row_order(keys, [len(trie.bits).bit_length(), len(names).bit_length()])
    contexts, ids = keys.take(ranked, axis=0).T.astype(np.int32)
    repeated = (contexts[1:] == contexts[:-1]) & (ids[1:] == ids[:-1])
    if repeated.any():
        raise lines.error(f"this {order}-gram is listed twice", numbers[ranked[1:][repeated]].min())

    first, last = trie.levels[-2:]
    edges = last + offsets_of(np.bincount(contexts - first, minlength=last - first))
    children = np.concatenate([trie.children[:-1], edges], dtype=np.int32)
    symbols = np.concatenate([trie.symbols[:last], ids, trie.symbols[last:]])
    suffixes = np.pad(trie.suffixes, (0, len(ids)))
    longer = Trie.of_nodes(np.append(trie.levels, nodes), symbols, children, suffixes)
    longer.link_suffixes(order)
    backoffs = np.append(trie.backoffs, backoffs[ranked]) if order < len(sizes) else trie.backoffs
    return longer._replace(bits=np.append(trie.bits, bits[ranked]), backoffs=backoffs)


def _keys(lines: _Lines, entries: _Entries, names: Vocabulary, trie: Trie) -> U64:
    """Each n-gram as the node of its context and its last id."""
    order = trie.order + 1
    ids = names.find(entries.words)
    if len(absent := np.flatnonzero(ids == ABSENT)):
        word = entries.words.slice(absent[0], absent[0] + 1).data.tobytes()
        problem = f"{_excerpt(word)} is not among the 1-grams"
        raise lines.error(problem, entries.lines[absent[0] // order])
    columns = ids.reshape(-1, order).T.copy()
    contexts = columns[0] + UNIGRAMS
    for column in columns[1:-1]:
        contexts = trie.find(contexts, column)
        if not contexts.all():
            problem = f"the context of this {order}-gram is not among the {order - 1}-grams"
            raise lines.error(problem, entries.lines[contexts.argmin()])
    return np.column_stack([contexts, columns[-1]]).astype(np.uint64)


@inline
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB) | (byte == _RETURN)


@inline
def _digits(data: U8, i: int, value: float) -> tuple[int, float]:
    while _ZERO <= data[at(i)] <= _NINE:
        i, value = i + 1, 10 * value + (data[at(i)] - _ZERO)
    return i, value


@inline
def _signed(data: U8, i: int) -> tuple[int, float]:
    byte = data[at(i)]
    return i + ((byte == _MINUS) | (byte == _PLUS)), -1.0 if byte == _MINUS else 1.0


@inline
def _number(data: U8, start: int, end: int) -> float:
    """The value of a field that is a decimal number or -inf, else NaN."""
    start, sign = _signed(data, start)
    if end - start == 3 and data[start] | _LOWER_CASE == _I:
        is_inf = data[start + 1] | _LOWER_CASE == _N and data[start + 2] | _LOWER_CASE == _F
        return -np.inf if is_inf and sign < 0 else np.nan
    i, value = _digits(data, start, 0.0)
    whole, decimals = i - start, 0
    if data[at(i)] == _POINT:
        i, value = _digits(data, i + 1, value)
        decimals = i - start - whole - 1
    value /= 10.0**decimals
    if data[at(i)] | _LOWER_CASE == _E:
        first, direction = _signed(data, i + 1)
        i, exponent = _digits(data, first, 0.0)
        value *= 10.0 ** (direction * exponent) if i > first else np.nan
    return sign * value if i == end and whole + decimals and value < 1e30 else np.nan


@kernel
def _parse(
    data: U8,
    position: int,
    line: int,
    order: int,
    spans: Out[Grid[I64]],
    numbers: Out[Grid[F32]],
    lines: Out[I64],
) -> tuple[int, int, int]:
    """Read n-grams until room runs out or a line is something else. `data` ends with a newline.

    Return how many were read, where the next line starts, and the number of the last one taken.
    """
    rows = 0
    while position < len(data) and rows < len(lines):
        i, fields, probability, backoff = position, 0, 0.0, 0.0
        while True:
            while _is_blank(data[at(i)]):
                i += 1
            if data[at(i)] == _NEWLINE:
                break
            start = i
            while data[at(i)] > _SPACE or not (data[at(i)] == _NEWLINE or _is_blank(data[at(i)])):
                i += 1
            if fields == 0:
                probability = _number(data, start, i)
            elif fields <= order:
                word = at(rows * order + fields - 1)
                spans[0, word], spans[1, word] = start, i
            else:
                backoff = _number(data, start, i)
            fields += 1
        if fields:
            if not (order < fields <= order + 2 and probability < _ROUNDING) or np.isnan(backoff):
                break
            numbers[0, rows] = abs(min(probability, 0.0) / _LOG10_PER_BIT)
            numbers[1, rows], lines[rows] = backoff / _LOG10_PER_BIT, line + 1
            rows += 1
        position, line = i + 1, line + 1
    return rows, position, line
