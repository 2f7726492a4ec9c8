"""Write the character data that the tokenizer ships with.

    python3.11 tools/build_unicode.py

The data is pinned so that a saved model tokenises the same way on any Python. Classes and scripts
come from the `regex` package. Case and composition come from Unicode 14, which the oldest
supported Python has and every later one keeps.
"""

import json
import re
import sys
import unicodedata
from pathlib import Path

import regex

TARGET = Path(__file__).parents[1] / "src/textbits/tokens/unicode.json"
EVERYTHING = "".join(map(chr, range(0x110000)))
KNOWN = [c for c in EVERYTHING if unicodedata.category(c) not in ("Cn", "Cs", "Co")]

UNSPACED = "".join(
    rf"\p{{Script={script}}}"
    for script in ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar")
)
CLASSES = {
    "letter": r"\p{L}",
    "mark": r"[\p{M}--[\ufe0e\ufe0f]]",  # those two only choose how an emoji is drawn
    "number": r"\p{N}",
    "punctuation": r"[\p{P}\p{S}]",
    "unspaced": rf"[[{UNSPACED}\u3006\u3031-\u3035\u303c\u30fc\uff70]&&[\p{{L}}\p{{Nl}}]]",
    "cased": r"\p{Cased}",
    "case_ignorable": r"\p{Case_Ignorable}",
}
# Latin letters whose names do not say which of a to z they stand for.
SPELLINGS = {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th", "ƕ": "hv"} | dict(
    zip("ðŋəɑɣɩʊʃʒĸƿȝ", "dneagiuszqwy", strict=True)
)


def ranges(characters: list[str]) -> list[int]:
    """The code points at which membership flips."""
    points = set(map(ord, characters))
    return sorted(points ^ {point + 1 for point in points})


def unstable() -> list[str]:
    """Characters that NFC may replace, move, or join to the one before."""
    found = {c for c in KNOWN if unicodedata.combining(c) or unicodedata.normalize("NFC", c) != c}
    for c in KNOWN:
        if unicodedata.normalize("NFC", c) == c:
            found.update(unicodedata.normalize("NFD", c)[1:])
    return list(found)


def is_variant(c: str) -> bool:
    """Is it a ligature, or a full-width, half-width or Arabic positional form?"""
    tag = unicodedata.decomposition(c).partition(" ")[0]
    shaped = tag in ("<wide>", "<narrow>", "<isolated>", "<initial>", "<medial>", "<final>")
    return shaped or ("\ufb00" <= c <= "\ufb4f" and tag.startswith("<")) or c in "ĲĳǄǅǆǇǈǉǊǋǌǱǲǳ"


def plain_spelling(c: str) -> str:
    """A Latin letter in a to z, with its case, or the letter itself if it has no such spelling."""
    spelling = ""
    for part in unicodedata.normalize("NFKD", c):
        if unicodedata.category(part) in ("Lu", "Ll", "Lo"):
            name = unicodedata.name(part).partition(" WITH ")[0]
            named = re.search(r" ([A-Z])( BAR)?$", name)
            plain = SPELLINGS.get(part.lower()) or (named[1].lower() if named else part)
            spelling += plain.upper() if part.isupper() else plain
    return spelling if spelling.isascii() and 0 < len(spelling) <= 3 else c


def main() -> None:
    if unicodedata.unidata_version != "14.0.0":
        sys.exit("Run this with Python 3.11, whose Unicode version is 14.")
    classes = {name: regex.findall(f"(?V1){rule}", EVERYTHING) for name, rule in CLASSES.items()}
    classes |= {"space": [c for c in KNOWN if c.isspace()], "unstable": unstable(), "known": KNOWN}
    latin = regex.findall(r"(?V1)[\p{Script=Latin}&&\p{L}]", "".join(KNOWN))
    mappings = {
        "lower": {c: c.lower() for c in KNOWN} | {"İ": "i"},
        "variants": {c: unicodedata.normalize("NFKC", c) for c in KNOWN if is_variant(c)},
        "plain": {c: plain_spelling(c) for c in latin},
    }
    data = {name: ranges(members) for name, members in classes.items()} | {
        name: {c: to for c, to in mapping.items() if c != to} for name, mapping in mappings.items()
    }
    lines = (f'"{name}":{json.dumps(value, separators=(",", ":"))}' for name, value in data.items())
    TARGET.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="ascii")


if __name__ == "__main__":
    main()
