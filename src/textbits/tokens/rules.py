"""A tokenizer's options, turned into the character table that directs the scanner.

A table has one uint32 entry per code point: the flags below, and above them the folded code point.
ASCII must fold to ASCII, and no character may fold to one over 1.5 times its size in UTF-8.
"""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import count

import numpy as np

from textbits.core.arrays import I64, U32
from textbits.tokens import unicode

# What a character does. With neither flag, it separates tokens.
WORD = 1  # starts or continues a run
SINGLE = 2  # is a token by itself
KIND = WORD | SINGLE
# What its neighbours ask about it.
LETTER = 4
CASED = 8
CASE_IGNORABLE = 16
UNSTABLE = 32  # the text around it may need rewriting first: see `normalise`
# At most one of these says that it depends on its neighbours or spans several letters.
SPECIAL = 7 << 6
MARK = 1 << 6  # joins whatever token is open
JOINER = 2 << 6  # stays inside a word
APOSTROPHE = 3 << 6  # stays between letters, unless it ends an elision
SIGMA = 4 << 6  # has another lower case at the end of a word
SPELLED = 5 << 6  # folds to two or three ASCII letters, seven bits each, first letter lowest
GAP = 6 << 6  # among characters, a run of these between two symbols is one space
HYPHEN = 7 << 6  # stays between two parts of a word
UNSPACED = 1 << 9  # may make a word with its neighbours: see `segmentation`

FOLD_SHIFT = 11
FLAGS = (1 << FOLD_SHIFT) - 1
NOT_PLAIN = SPECIAL | UNSTABLE | UNSPACED


# The role of a byte among words, in an order that makes each mask one comparison.
SEPARATES, IN_SINGLE, IN_WORD, STARTS_SINGLE, STOPS = range(5)

ELISIONS = (
    *("c", "d", "j", "l", "m", "n", "s", "t", "qu", "jusqu", "lorsqu", "puisqu", "quoiqu"),
    *("all", "coll", "dall", "dell", "nell", "sull", "quell", "quest", "un", "nessun", "senz"),
    *("anch", "com", "cos", "dov", "gl", "quand", "tutt", "v"),
)
# These count only before a vowel or an h, since English has "bell's" and "the second'll".
ELISIONS_BEFORE_VOWELS = (
    *("bell", "buon", "brav", "sant", "pover", "mezz", "nient", "qual", "qualcun", "qualcos"),
    *("alcun", "ciascun", "quant", "tant", "altr", "poc", "sott", "nostr", "vostr", "dev", "foss"),
    *("ch", "agl", "dagl", "degl", "negl", "sugl", "quegl", "second", "terz", "quart", "vent"),
    *("trent", "quarant", "cinquant", "sessant", "settant", "ottant", "novant", "cent", "mill"),
)
BEFORE_VOWEL = 1 << 56  # marks one of those, above its packed letters
SOFT_HYPHEN = 0xAD
_JOINERS = [0x200C, 0x200D, 0x2060]
_SEPARATORS = {"kenlm": list(b"\0\t\n\r "), "given": list(b"\t\n\r")}
_HYPHENS = [0x2D, 0x2010, 0x2011]
_APOSTROPHES = [0x27, 0x2019, 0xFF07]
_CLASSES = ("letter", "mark", "number", "punctuation", "space", "unspaced", "unstable")
_CASE_CLASSES = ("cased", "case_ignorable")


@dataclass(frozen=True, eq=False)
class Rules:
    """All that the scanner needs.

    `rewrite` maps a character and the UNSTABLE ones after it to what should be scanned instead.
    """

    table: U32
    by_character: bool
    elisions: I64
    rewrite: Callable[[str], str] | None

    @cached_property
    def pairs(self) -> U32:
        """The table again, by pair of bytes: see `fast_scan`."""
        return _character_pairs(self.table) if self.by_character else _word_pairs(self.table)


@cache
def rules_for(
    preset: str,
    lowercase: bool,
    fold_accents: bool,
    punctuation: bool,
    keep_spaces: bool,
    hyphens: bool = False,
    segment: bool = False,
    vowel_elisions: bool = False,
) -> Rules:
    """The rules of a preset with these options."""
    linguistic = preset in ("words", "letters")
    table = _class_table(preset, fold_accents, punctuation, keep_spaces, segment)
    variants = unicode.mapping("variants") if linguistic else {}
    folds = [unicode.mapping("lower")] * lowercase + [unicode.mapping("plain")] * fold_accents
    _fold(table, variants, folds)
    if preset == "words":
        table[_JOINERS] |= JOINER | CASE_IGNORABLE
        table[_APOSTROPHES] = int(table[0x27]) | APOSTROPHE | CASE_IGNORABLE
    if hyphens:
        table[_HYPHENS] = int(table[0x2D]) | HYPHEN
    if linguistic:
        table[SOFT_HYPHEN] = UNSTABLE
        variants = variants | {SOFT_HYPHEN: ""}
    if lowercase:
        table[ord("Σ")] |= SIGMA
    table.flags.writeable = False
    normalised = preset not in ("whitespace", *_SEPARATORS) or fold_accents
    rewrite = partial(_rewrite, variants, folds, fold_accents) if normalised else None
    return Rules(table, preset in ("chars", "letters"), _elision_table(vowel_elisions), rewrite)


def _class_table(
    preset: str, fold_accents: bool, punctuation: bool, keep_spaces: bool, segment: bool
) -> U32:
    """Every code point's flags, worked out once for each run of like characters."""
    names = _CLASSES + _CASE_CLASSES
    edges = [*range(0x22), 0xD800, 0xE000]  # of each control and the space, and of the surrogates
    # A run may be empty. Dropping those with np.unique would import numpy.ma, which is slow.
    runs = np.sort(np.concatenate([edges, *map(unicode.edges, names)]))
    letter, mark, number, symbol, space, unspaced, unstable, cased, ignorable = (
        unicode.within(name, runs) for name in names
    )
    kept = (runs != 0xD800) & (punctuation | ~symbol)
    if preset == "words":
        word = (letter | mark | number) & ~unspaced
        flags = WORD * word + SINGLE * (unspaced | symbol & kept) + MARK * mark
        flags += LETTER * (letter & word)
        no_lexicon = (runs >= 0xE80) & (runs < 0x1800) | (runs >= 0xA9E0) & (runs < 0xAA80)
        flags += UNSPACED * (segment & unspaced & ~no_lexicon)  # not Lao, Burmese or Khmer
        cased, ignorable = cased & word, ignorable & word  # a sigma looks only at its own word
    elif preset == "letters":
        kept &= letter | symbol
        flags = SINGLE * kept + GAP * (keep_spaces & ~kept & ~mark)
        ignorable &= letter | mark
    elif preset == "chars":
        flags = SINGLE * (kept & (keep_spaces | ~space))
    elif preset in _SEPARATORS:
        flags = WORD * (kept & ~np.isin(runs, _SEPARATORS[preset]))
    else:
        flags = WORD * (kept & ~space)
    flags += CASED * cased + CASE_IGNORABLE * ignorable
    flags += UNSTABLE * (unstable | mark & fold_accents)
    table = np.repeat(flags.astype(np.uint32), np.diff(runs, append=unicode.CODE_POINTS))
    folded = np.arange(0, unicode.CODE_POINTS << FOLD_SHIFT, 1 << FOLD_SHIFT, dtype=np.uint32)
    if preset == "letters" and keep_spaces:
        folded[table & SPECIAL == GAP] = ord(" ") << FOLD_SHIFT
        table[_JOINERS] = 0
    table |= folded
    return table


def _fold(table: U32, variants: dict[int, str], folds: list[dict[int, str]]) -> None:
    """Write each character's folded form, or mark it UNSTABLE if an entry cannot hold that."""
    targets = dict(variants)
    for fold in folds:
        targets = fold | {point: target.translate(fold) for point, target in targets.items()}
    sources = np.fromiter(targets, np.int64, len(targets))
    entries = table[sources]
    firsts = table[[ord(target[0]) for target in targets.values()]]
    lengths = np.fromiter(map(len, targets.values()), np.int64, len(targets))
    table[sources] = np.where(lengths == 1, firsts | entries & UNSTABLE, entries | UNSTABLE)
    for point in sources[lengths > 1].tolist():
        target = targets[point]
        if len(target) <= 3 and target.isascii() and target.isalpha():
            spelling = sum(ord(letter) << 7 * i for i, letter in enumerate(target))
            flags = int(table[ord(target[0])]) & FLAGS
            table[point] = spelling << FOLD_SHIFT | flags | SPELLED * bool(flags & KIND)


def _rewrite(
    variants: dict[int, str], folds: list[dict[int, str]], fold_accents: bool, cluster: str
) -> str:
    if not unicode.is_known(cluster[0]):  # Pythons would disagree on how it combines
        return cluster[0] + (cluster[1:] and _rewrite(variants, folds, False, cluster[1:]))
    text = unicodedata.normalize("NFC", cluster.translate(variants))
    for fold in folds:
        text = "Σ".join(part.translate(fold) for part in text.split("Σ"))  # the scanner's to fold
    if fold_accents:
        text = _without_latin_marks(text)
    return unicodedata.normalize("NFC", text)


def _without_latin_marks(text: str) -> str:
    kept = ""
    for character in text:
        if not (kept[-1:].isascii() and kept[-1:].isalpha() and unicode.is_mark(character)):
            kept += character
    return kept


@cache
def _elision_table(before_vowels: bool) -> I64:
    """A table in which each packed elision has the place `packed % size` to itself."""

    def pack(word: str) -> int:
        return sum(ord(letter) << 7 * i for i, letter in enumerate(reversed(word)))

    packed = list(map(pack, ELISIONS))
    if before_vowels:
        packed += [pack(word) | BEFORE_VOWEL for word in ELISIONS_BEFORE_VOWELS]
    sizes = count(len(packed) ** 2 // 2)  # from there on, one size in three will do
    size = next(n for n in sizes if len({key % n for key in packed}) == len(packed))
    table = np.zeros(size, np.int64)
    table[[key % size for key in packed]] = packed
    return table


def _character_pairs(table: U32) -> U32:
    """The table of pairs for `plain_characters`: the entry of the character that a pair starts."""
    return _by_pair(table[:0x800], UNSTABLE)


def _word_pairs(table: U32) -> U32:
    """The table of pairs for `fold`: a folded byte and its role, then those of a second byte."""
    entries, short = table[:0x800], np.arange(0x800) < 0x80
    folded, kind = entries >> FOLD_SHIFT, entries & KIND
    resized = ((folded < 0x80) != short) | (folded >= 0x800)
    stops = (entries & NOT_PLAIN > 0) | resized & (kind > 0)
    cells = np.zeros((0x800, 4), np.uint8)
    cells[:, 0] = np.where(short, folded, 0xC0 | folded >> 6)
    cells[:, 2] = 0x80 | folded & 0x3F
    cells[kind == WORD, 1::2] = IN_WORD
    cells[kind == SINGLE, 1::2] = STARTS_SINGLE, IN_SINGLE
    cells[stops, 1] = STOPS
    cells[short, 2:] = 0
    return _by_pair(cells.view(np.uint32).ravel(), STOPS << 8)


def _by_pair(values: U32, wide: int) -> U32:
    """The values of the code points below 0x800, indexed by the two bytes at which each starts.

    A pair that starts inside a character has 0, and one that starts a longer character `wide`.
    """
    pairs = np.full((256, 256), wide, np.uint32)  # by the second byte, then the first
    pairs[:, :0x80], pairs[:, 0x80:0xC0] = values[:0x80], 0
    pairs[0x80:0xC0, 0xC2:0xE0] = values[0x80:].reshape(-1, 64).T
    return pairs.ravel()
