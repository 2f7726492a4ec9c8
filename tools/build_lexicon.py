"""Write the lexicon by which Chinese, Japanese and Thai are cut into words.

    python tools/build_lexicon.py DATA

It reads lists of words with their frequencies, and no running text. A change to the result changes
the tokens of saved models: it needs a new edition of the tokenizer, and the old file must stay.
"""

import argparse
import lzma
import math
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from textbits import Tokenizer
from textbits.core import container
from textbits.tokens import segmentation as layout
from textbits.tokens.rules import MARK, SPECIAL, UNSPACED
from textbits.tokens.tokenizer import scanned_tokens

SIMPLIFIED = "languages/train/tesseract/zh-Hans.tsv.xz"
TRADITIONAL = "languages/train/tesseract/zh-Hant.tsv.xz"
LONG_LIST = "segmentation/lexicons/zh.wordfreq.tsv.xz"  # in simplified characters only
VARIANTS = "segmentation/lexicons/zh.hant-to-hans.tsv.xz"
JAPANESE = "segmentation/lexicons/ja.wordfreq.tsv.xz"
THAI = "segmentation/lexicons/th.tnc.tsv.xz"

RAREST = 2.5e-8  # the frequency under which a word of the long lists is not worth its room
LEAST_SAVING = 5  # bits, beside its two characters, for a pair of the long list

TABLE = Tokenizer().rules.table
CHARACTERS = Tokenizer(segment=False).rules


def frequencies(data: Path, name: str) -> dict[str, float]:
    """The share of each word that the scanner would leave in one stretch, as it spells it."""
    counts: Counter[str] = Counter()
    with lzma.open(data / name, "rt", encoding="utf-8") as lines:
        for word, count in (line.split("\t") for line in lines):
            entries = TABLE[list(map(ord, word))]
            unspaced = (entries & UNSPACED > 0) | (entries & SPECIAL == MARK)
            if entries[0] & UNSPACED and unspaced.all() and len(word) <= layout.LONGEST_WORD:
                counts["".join(scanned_tokens(word, CHARACTERS))] += int(count)
    total = counts.total()
    return {word: n / total for word, n in counts.items() if max(word) <= "\uffff"}


def rare_pairs(
    data: Path, chinese: dict[str, float], traditional: dict[str, float]
) -> dict[str, float]:
    """Names such as 黛玉, and other pairs of characters that belong together, in both scripts."""
    with lzma.open(data / VARIANTS, "rt", encoding="utf-8") as lines:
        variants = sorted(map(str.split, lines), key=lambda pair: traditional.get(pair[0], 0))
    usual = {
        ord(new): old for old, new in variants if traditional.get(old, 0) >= traditional.get(new, 0)
    }
    unknown = 2**-layout.UNKNOWN_BITS
    return {
        spelling: share
        for word, share in frequencies(data, LONG_LIST).items()
        if len(word) == 2 and word not in chinese and share > RAREST
        if share > 2**LEAST_SAVING * math.prod(chinese.get(letter, unknown) for letter in word)
        for spelling in (word, word.translate(usual))
    }


def double_array(costs: dict[str, int]) -> np.ndarray:
    """The trie of these words, each with its packed costs: see `textbits.tokens.segmentation`."""
    prefixes = sorted({word[:size] for word in costs for size in range(1, len(word) + 1)})
    children = defaultdict(list)
    for prefix in prefixes:
        children[prefix[:-1]].append(ord(prefix[-1]))

    # Nodes with many children are the hardest to fit, so they go first. The root's base is 0.
    free, bases = (1 << layout.NO_PARENT) - 2, {}
    for prefix in sorted(children, key=lambda prefix: (prefix != "", -len(children[prefix]))):
        if len(points := children[prefix]) > 1:
            fits = free if prefix else 1 << points[0]
            for point in points[1:]:
                fits &= free >> point - points[0]
            bases[prefix] = base = (fits ^ fits - 1).bit_length() - 1 - points[0]
            free ^= sum(1 << point - points[0] for point in points) << base + points[0]
    holes = (place for place, bit in enumerate(reversed(f"{free:b}")) if bit == "1")
    for prefix, points in children.items():
        if len(points) == 1:
            bases[prefix] = next(holes) - points[0]

    places = {"": 0} | {prefix: bases[prefix[:-1]] + ord(prefix[-1]) for prefix in prefixes}
    trie = np.full(max(places.values()) + 1, layout.NO_PARENT << layout.PARENT_SHIFT, np.int64)
    no_word = layout.NO_WORD << layout.COST_BITS | layout.NO_WORD
    for prefix in prefixes:
        base = bases.get(prefix, layout.NO_PARENT)  # past the end, for a node with no child
        links = base << layout.BASE_SHIFT | places[prefix[:-1]] << layout.PARENT_SHIFT
        trie[places[prefix]] = links | costs.get(prefix, no_word)
    return trie


def cost(share: float | None) -> int:
    return round(-math.log2(share) * layout.STEPS_PER_BIT) if share else layout.NO_WORD


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with languages/ and segmentation/")
    data = parser.parse_args().data
    simplified, traditional, japanese, thai = (
        frequencies(data, source) for source in (SIMPLIFIED, TRADITIONAL, JAPANESE, THAI)
    )
    # Thai shares a column with Chinese, as they share no letter. Texts mix the two Chinese scripts.
    chinese = dict(Counter(simplified) | Counter(traditional))
    others = thai | rare_pairs(data, chinese, traditional) | chinese
    japanese = {word: share for word, share in japanese.items() if share > RAREST or len(word) == 1}
    costs = {
        word: cost(japanese.get(word)) << layout.COST_BITS | cost(others.get(word))
        for word in others | japanese
    }
    container.save(layout.LEXICON, "Lexicon", {}, {"trie": double_array(costs)})
    print(f"{len(costs):,} words in {layout.LEXICON.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
