"""The one parser of queries. It knows nothing of a corpus.

Whatever is not plainly an operator is text, so a pasted sentence is read as its words.
"""

import re
from collections.abc import Container
from itertools import chain, product
from math import prod
from typing import NamedTuple

from textbits.core.errors import UsageError
from textbits.tokens.rules import Rules
from textbits.tokens.tokenizer import scanned_tokens

WORD, WILDCARD, REGEX, FUZZY = "word", "wildcard", "regex", "fuzzy"
MAY, MUST, MUST_NOT = "", "+", "-"

MOST_PATTERNS = 32  # each is compared with the whole vocabulary
MOST_READINGS = 64
LONGEST_PATTERN = 256


class Pattern(NamedTuple):
    """What a token may be. `edits` is for a fuzzy word, where 0 leaves it to the word's length."""

    kind: str
    text: str
    edits: int = 0


ANY_WORD = Pattern(WILDCARD, "*")

Slot = tuple[Pattern, ...]  # the alternatives for one token
Reading = tuple[Slot, ...]  # consecutive tokens
Phrase = tuple[Reading, ...]  # it has several readings if its alternatives differ in length


class Clause(NamedTuple):
    """A part of a search, which a document `MAY`, `MUST` or `MUST_NOT` match."""

    text: str
    sign: str = MAY
    field: str | None = None
    is_plain: bool = True  # words with no operator, which are scored one by one

    @property
    def has_operator(self) -> bool:
        """Is it more than plain words?"""
        return bool(self.sign or self.field or not self.is_plain)


# While the tokenizer reads a wildcard, this letter of no language stands for its asterisks.
_STAR = "\N{LATIN LETTER BILABIAL PERCUSSIVE}"
_REGEX = re.compile(r"/(?=.*[\\.[({|*+?^$])((?:[^/\\\s]|\\\S)+)/")
_FUZZY = re.compile(r"(.*\w)~([12]?)[.,;:!?)]*")
_PATTERN_MARK = re.compile(r"\w\*|\*\w|[\w*~]\|[\w*]|\w~[12]?[.,;:!?)]*$")
_CLAUSE = re.compile(
    r"""(?P<sign>[-+](?=[^\W\d_]|["“„*/]|\d+[^\W\d_]))?
        (?P<body>(?:(?P<field>[^\W\d][\w.]*):(?=\S))?
        (?:["“„](?P<quoted>[^\s"“”„][^"“”„]*)["”“](?!\w)|(?P<bare>\S+)))""",
    re.VERBOSE,
)
OPERATORS = '"“„*|~:/+-'  # a query with none of these is plain words
_has_sign = re.compile(f"[{re.escape(OPERATORS)}]").search
# A quick test that spares most queries the parser. It does not look for the names of fields.
may_have_operators = re.compile(
    rf"""[{re.escape(OPERATORS)}] (?:
        (?<=["“„]) [^\s"“”„] [^"“”„]* ["”“]
      | (?<=[-+]) (?<!\S.) (?: \d* [^\W\d_] | ["“„*/] )
      | (?<=/) (?<!\S.) \S+ / (?!\S)
      | (?<=\w[*~]) | (?<=\*) \w | (?<=[\w*~]\|) [\w*]
    )""",
    re.VERBOSE,
).search


def parse_search(query: str, fields: Container[str] = ()) -> list[Clause]:
    """The clauses of a search. Plain words that follow one another make one clause.

    >>> [(c.sign, c.field, c.text) for c in parse_search('"new york" -title:pizza', ["title"])]
    [('+', None, 'new york'), ('-', 'title', 'pizza')]
    >>> [clause.text for clause in parse_search('note: a 5" nail - or -3?')]
    ['note: a 5" nail - or -3?']
    """
    clauses: list[Clause] = []
    words: list[str] = []
    for found in _CLAUSE.finditer(query):
        sign, body, field, quoted, bare = found.groups()
        if field and field not in fields:
            if quoted:
                words.append(field)
            field, bare = None, body
        is_plain = not quoted and not _has_patterns(bare)
        if is_plain and not sign and not field:
            words.append(bare)
            continue
        if words:
            clauses.append(Clause(" ".join(words)))
            words = []
        sign = sign or (MUST if quoted else MAY)
        clauses.append(Clause(quoted or bare, sign, field, is_plain))
    parts = (part for c in clauses if not c.is_plain for part in re.split(r"[\s|]", c.text))
    _check_patterns(sum(part[:1] == "/" or "*" in part or "~" in part for part in parts))
    return [*clauses, Clause(" ".join(words))] if words else clauses


def parse_phrase(text: str, rules: Rules, syntax: bool = True) -> Phrase:
    """A word, a pattern or a row of them, cut and folded as `rules` cut and fold the corpus.

    It has no reading if it has no token. Among characters, nothing is an operator.

    >>> from textbits import Tokenizer
    >>> (reading,) = parse_phrase("L'Amour* * mer|océan", Tokenizer().rules)
    >>> [[pattern.text for pattern in slot] for slot in reading]
    [['l'], ['amour*'], ['*'], ['mer', 'océan']]
    """
    if not syntax or rules.by_character or not _has_sign(text):
        reading = _words(text, rules)
        return (reading,) if reading else ()
    chunks = [_chunk(chunk, rules) for chunk in text.split()]
    if prod(map(len, chunks)) > MOST_READINGS:
        raise UsageError(
            f"The alternatives in this phrase combine in over {MOST_READINGS} ways. Give fewer."
        )
    readings = (tuple(chain.from_iterable(parts)) for parts in product(*chunks))
    phrase = tuple(filter(None, readings))
    patterns = {p for reading in phrase for slot in reading for p in slot if p.kind != WORD}
    _check_patterns(len(patterns))
    if any(len(pattern.text) > LONGEST_PATTERN for pattern in patterns):
        raise UsageError(f"A pattern has at most {LONGEST_PATTERN} characters. Shorten it.")
    return phrase


def _check_patterns(patterns: int) -> None:
    if patterns > MOST_PATTERNS:
        raise UsageError(
            f"A query has at most {MOST_PATTERNS} patterns, not {patterns:,}. "
            "Give fewer, or take it as plain words with `syntax=False`."
        )


def _has_patterns(chunk: str) -> bool:
    return bool(_PATTERN_MARK.search(chunk) or _REGEX.fullmatch(chunk))


def _chunk(chunk: str, rules: Rules) -> list[Reading]:
    """The readings of what stands between two spaces. Alternatives of one token share a slot."""
    if regex := _REGEX.fullmatch(chunk):
        return [((Pattern(REGEX, regex[1]),),)]
    parts = chunk.split("|")
    readings = [_alternative(part, rules) for part in (parts if all(parts) else [chunk])]
    slot = tuple(pattern for reading in readings if len(reading) == 1 for pattern in reading[0])
    longer = [reading for reading in readings if len(reading) > 1]
    return [(slot,), *longer] if slot else longer or [()]


def _alternative(text: str, rules: Rules) -> Reading:
    if fuzzy := _FUZZY.fullmatch(text):
        text = fuzzy[1]
    if "*" in text:
        tokens = scanned_tokens(re.sub(r"\*+", _STAR, text), rules)
        return tuple(
            (Pattern(WILDCARD, token.replace(_STAR, "*")) if _STAR in token else _word(token),)
            for token in tokens
        )
    reading = _words(text, rules)
    if fuzzy and reading:
        return (*reading[:-1], (Pattern(FUZZY, reading[-1][0].text, int(fuzzy[2] or 0)),))
    return reading


def _words(text: str, rules: Rules) -> Reading:
    return tuple([(_word(token),) for token in scanned_tokens(text, rules)])


def _word(token: str) -> Pattern:
    return Pattern(WORD, token)
