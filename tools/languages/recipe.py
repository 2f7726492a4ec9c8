"""How the built-in model is mixed from its sources, and how its room is shared out."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from sources import Sources

from textbits.models.detector.layout import Model, Variety
from textbits.models.detector.training import Learner, Room, train_shelf
from textbits.models.detector.words import WordList
from textbits.tokens.vocabulary import Vocabulary

MOST_WORDS = 200_000
TRUST = {"tesseract": 0.4, "ordbank": 0.1}  # a noisy list with made-up counts, and a dictionary
UNCOUNTED = ("ordbank", "tesseract", "wordfreq")  # their figures are not occurrences
DISCOUNT = 0.6  # off each count: a word seen once is rarer than it looks

ROOM = {
    "Latn": Room(64_000, 8_000, 3_150_000),
    "Cyrl": Room(24_000, 2_000, 800_000),
    "Arab": Room(16_000, 2_000, 280_000),
    "Deva": Room(10_000, 1_500, 130_000),
    "Hani": Room(8_000, 4_000, 16_000),
}
SHARED_SCRIPT, LONE_SCRIPT = Room(2_000, 16, 12_000), Room(600, 16, 3_000)

# A language with few words borrows those of a close and better known one. Otherwise it would lose
# its own texts to that neighbour, on the vocabulary that they share.
BORROWERS_WORDS, BORROWED_WORDS = 30_000, 10_000
CLOSE = 0.25  # Bhattacharyya coefficient
BORROWED_SHARE = 0.3

# Bits for being written so, given the language. Japanese seldom goes without kana, and the first
# kana repays this.
RARITY = {"ja": 4, "zh-Hant": 1, "sr-Latn": 2, "az-Cyrl": 3, "uz-Cyrl": 1}

WEIGHT = 0.35
FREQUENT = 1e-4
HT, HP = 3, 0.4
LENDERS_WORDS = 80_000


def build(sources: Sources, scale: float = 1) -> Model:
    """The whole model. `scale` shrinks or widens its tables."""
    shelves = []
    for script in sorted(set(map(sources.shelf_script, sources.tags))):
        shelf = learners(sources, script)
        room = ROOM.get(script, SHARED_SCRIPT if len(shelf) > 1 else LONE_SCRIPT)
        shelves.append(
            train_shelf(script, shelf, Room(*(int(scale * n) for n in vars(room).values())))
        )
    return Model.joined(shelves)


def learners(sources: Sources, script: str) -> list[Learner]:
    """The languages of one script, ready to train."""
    tags = [tag for tag in sources.tags if sources.shelf_script(tag) == script]
    lists = {tag: frequencies(sources.word_lists(tag)) for tag in tags}
    lenders = _lenders(lists) if script != "Hani" else {}  # there, every word is one character
    found = []
    for tag, words in lists.items():
        variety = _variety(sources, tag, len(words) if script != "Hani" else 100_000)
        if tag in lenders:
            loans = lists[lenders[tag]].commonest(BORROWED_WORDS)
            words = _mixed([(words, 1 - BORROWED_SHARE), (loans, BORROWED_SHARE)])
        found.append(Learner(variety, words, 2 ** (-WEIGHT * variety.prior)))
    return found


def frequencies(lists: dict[str, WordList]) -> WordList:
    """One language's sources, mixed.

    Any text shows how frequent the frequent words are, so there the sources have nearly equal
    say. Only a large list can tell rare words apart, so there the say goes by size.
    """
    heads, tails = [], []
    for source, each in lists.items():
        counts = each.weights - DISCOUNT * (source not in UNCOUNTED)
        shares = WordList(each.words, counts / each.weights.sum())
        trust = TRUST.get(source, 1)
        heads.append((shares, trust**HT * len(each) ** HP))
        tails.append((shares, trust * len(each) ** 0.9))
    head, tail = _mixed(heads), _mixed(tails)
    frequent = head.weights / (head.weights + FREQUENT)
    weights = frequent * head.weights + (1 - frequent) * tail.weights
    return WordList(head.words, weights / weights.sum()).commonest(MOST_WORDS)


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


def _lenders(lists: dict[str, WordList]) -> dict[str, str]:
    """For each language with few words, the closest one with twice as many, if it is close."""
    vocabulary = Vocabulary()
    heads = {tag: words.commonest(BORROWED_WORDS) for tag, words in lists.items()}
    ids = {tag: vocabulary.add(head.words) for tag, head in heads.items()}
    lenders = {}
    for tag in lists:
        if len(lists[tag]) < BORROWERS_WORDS:
            roots = np.bincount(ids[tag], np.sqrt(heads[tag].weights), len(vocabulary))
            larger = [
                other
                for other in lists
                if len(lists[other]) >= max(LENDERS_WORDS, 2 * len(lists[tag]))
            ]
            closeness = {o: roots[ids[o]] @ np.sqrt(heads[o].weights) for o in larger}
            if max(closeness.values(), default=0) > CLOSE:
                lenders[tag] = max(closeness, key=closeness.__getitem__)
    return lenders


def _writers() -> dict[str, int]:
    lines = Path(__file__).with_name("writers.tsv").read_text("utf-8").splitlines()
    return {tag: int(n) for tag, n in (line.split("\t") for line in lines if line[0] != "#")}


_WRITERS = _writers()
