"""How the built-in model is mixed from its sources, and how its room is shared out."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from sources import Sources

from textbits.core.strings import Strings
from textbits.models.detector.layout import Model, Variety
from textbits.models.detector.training import Learner, Room, train_shelf
from textbits.models.detector.words import WordList
from textbits.tokens import unicode
from textbits.tokens.vocabulary import Vocabulary

MOST_WORDS = 200_000
TRUST = {"tesseract": 0.4, "ordbank": 0.1}  # a noisy list with made-up counts, and a dictionary
UNCOUNTED = ("ordbank", "tesseract", "wordfreq")  # their figures are not occurrences
DISCOUNT = 0.6  # off each count: a word seen once is rarer than it looks
FREQUENT = 1e-4  # the frequency at which a word is half frequent and half rare

ROOM = {
    "Latn": Room(64_000, 8_000, 3_080_000),
    "Cyrl": Room(24_000, 2_000, 800_000),
    "Arab": Room(16_000, 2_000, 280_000),
    "Deva": Room(10_000, 1_500, 130_000),
    "Hani": Room(8_000, 4_000, 16_000),
}
SHARED_SCRIPT, LONE_SCRIPT = Room(2_000, 16, 24_000), Room(600, 16, 6_000)

# These take their learned words from a neighbour of which we have far more text. Unless they
# borrow its words, they lose their own texts to it, on the very vocabulary that they share.
LENDERS = {"ary": "ar", "arz": "ar", "rn": "rw"}
LENDERS |= dict.fromkeys(("awa", "bho", "hne", "mag", "mai", "raj"), "hi")
BORROWED_WORDS, BORROWED_SHARE = 30_000, 0.22

# People type without accents, and Persian or Urdu on Arabic keyboards.
HASTY_WORDS, HASTY_SHARE = 8_000, 0.06
ARABIC_KEYS = str.maketrans("یک", "يك")

# Bits for being written so, given the language. Japanese seldom goes without kana, and the first
# kana repays this. Speakers of Cantonese and Wu mostly write standard Chinese.
RARITY = {"ja": 4, "yue": 3, "wuu": 3, "zh-Hant": 1, "sr-Latn": 2, "az-Cyrl": 3, "uz-Cyrl": 1}


def build(sources: Sources, scale: float = 1) -> Model:
    """The whole model. `scale` shrinks or widens its tables."""
    shelves = []
    for script in sorted(set(map(sources.shelf_script, sources.tags))):
        shelf = learners(sources, script)
        room = ROOM.get(script, SHARED_SCRIPT if len(shelf) > 1 else LONE_SCRIPT)
        scaled = Room(*(int(scale * keys) for keys in vars(room).values()))
        shelves.append(train_shelf(script, shelf, scaled))
    return Model.joined(shelves)


def learners(sources: Sources, script: str) -> list[Learner]:
    """The languages of one script, ready to train. The likelier get more room."""
    tags = [tag for tag in sources.tags if sources.shelf_script(tag) == script]
    lists = {tag: frequencies(sources.word_lists(tag)) for tag in tags}
    found = []
    for tag, words in lists.items():
        # A Han word is one character, and any fair text has most of those.
        variety = _variety(sources, tag, MOST_WORDS // 2 if script == "Hani" else len(words))
        if len(tags) == 1:  # with no rival, it keeps few of its words
            variety = replace(variety, unlisted=1)
        if script in ("Latn", "Grek") or tag in ("fa", "ur"):
            words = _mixed([(words, 1 - HASTY_SHARE), (_hastily_typed(words, script), HASTY_SHARE)])
        if tag in LENDERS:
            loans = lists[LENDERS[tag]].commonest(BORROWED_WORDS)
            words = _mixed([(words, 1 - BORROWED_SHARE), (loans, BORROWED_SHARE)])
        found.append(Learner(variety, words, 2 ** (-0.35 * variety.prior)))
    return found


def frequencies(lists: dict[str, WordList]) -> WordList:
    """One language's sources, mixed.

    Any sound text shows how frequent the frequent words are, so there size matters little and
    trust much. Only a large list can tell rare words apart, so there the say goes by size.
    """
    heads, tails = [], []
    for source, each in lists.items():
        counts = each.weights - DISCOUNT * (source not in UNCOUNTED)
        shares, trust = WordList(each.words, counts / each.weights.sum()), TRUST.get(source, 1)
        heads.append((shares, trust**3 * len(each) ** 0.4))
        tails.append((shares, trust * len(each) ** 0.9))
    head, tail = _mixed(heads), _mixed(tails)
    frequent = head.weights / (head.weights + FREQUENT)
    weights = frequent * head.weights + (1 - frequent) * tail.weights
    return WordList(head.words, weights / weights.sum()).commonest(MOST_WORDS)


def _hastily_typed(words: WordList, script: str) -> WordList:
    head = words.commonest(HASTY_WORDS)
    text = "\n".join(head.words.tolist())
    if script == "Arab":
        text = text.translate(ARABIC_KEYS)
    else:
        bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
        text = bare.translate(unicode.mapping("plain"))
    return WordList(Strings.of(text.split("\n")), head.weights)


def _mixed(parts: Iterable[tuple[WordList, float]]) -> WordList:
    vocabulary = Vocabulary()
    ids, weights = zip(*((vocabulary.add(w.words), s * w.weights) for w, s in parts), strict=True)
    summed = np.bincount(np.concatenate(ids), np.concatenate(weights))
    return WordList(vocabulary.strings, summed / summed.sum())


def _variety(sources: Sources, tag: str, words: int) -> Variety:
    """A language is likelier the more people write it and the more of it has been published.

    The fewer of its words we know, the more of a text's must be spelled out, and the less a
    strange one should count against it.
    """
    scarcity = math.log2(MOST_WORDS / words)
    writers = _WRITERS.get(tag, 100)
    prior = 0.15 * math.log2(_WRITERS["en"] / writers) + 0.8 * scarcity
    prior += 2 * math.log2(16 / len(sources.files(tag)))
    unlisted = max(4.5 - 0.55 * scarcity, 1)
    costs = prior, RARITY.get(tag, 0), unlisted, 16 - scarcity
    return Variety(tag.partition("-")[0], sources.scripts[tag], *(round(c, 2) for c in costs))


def _writers() -> dict[str, int]:
    lines = Path(__file__).with_name("writers.tsv").read_text("utf-8").splitlines()
    return {tag: int(n) for tag, n in (line.split("\t") for line in lines if line[0] != "#")}


_WRITERS = _writers()
