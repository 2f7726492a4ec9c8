"""How the built-in model is mixed from its sources, and how its space is shared out."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from itertools import compress
from pathlib import Path

import decoys
import numpy as np
from sources import UNCOUNTED, Sources

from textbits.core.arrays import largest
from textbits.core.strings import Strings
from textbits.models.detector.model import NO_LANGUAGE, NO_SCRIPT_CODE, WIDEST_GROUP, Model, Variety
from textbits.models.detector.train import MOST_WORDS, Capacity, TrainingSet, WordList, train_group
from textbits.tokens import unicode
from textbits.tokens.vocabulary import Vocabulary

# Noisy lists, lists with made-up counts, and the narrow vocabulary of interfaces.
TRUST = {"tesseract": 0.4, "ordbank": 0.1, "persoarabic_words": 0.3}
TRUST |= {"gatitos": 0.7, "wikimedia_ui": 0.6, "dakshina_words": 0.8}
DISCOUNT = 0.6  # off each count: a word seen once is rarer than it looks
FREQUENT = 1e-4  # the frequency at which a word is half frequent and half rare
HEAD_TRUST_POWER, HEAD_SIZE_POWER, TAIL_SIZE_POWER = 3, 0.4, 0.9  # see `frequencies`

# Bits, for each halving of a language's writers, known words (its scarcity) and sources.
PRIOR_PER_WRITERS, PRIOR_PER_SCARCITY, PRIOR_PER_SOURCES = 0.15, 0.8, 2
HIGHEST_UNLISTED, UNLISTED_PER_SCARCITY, HIGHEST_CAP = 4.5, 0.55, 19
OBSCURE, OBSCURITY = 9, 1  # past the first prior, a language pays up to so much more
MOST_SOURCES, UNKNOWN_WRITERS = 16, 100
# These collections set out to cover many languages, so being in them is a sign of being written.
SURVEYS = (
    *("afriqa", "commonvoice", "latinlibrary", "latinlibrary_words", "nchlt", "norne", "ntrex"),
    *("nusa", "ordbank", "seed", "sona", "storybooks", "subtitles", "tatoeba", "tesseract"),
    *("tico19", "ud", "unilex", "wikifreq", "wikipedia_app", "wordfreq", "xquad"),
)
SPACE_PER_PRIOR_BIT = 0.35  # halvings of a language's claim on the tables

# Their sources are thin, and most of their held-out lines go to a neighbour: see held_out.py.
LEFT_OUT = {"pa-Arab", "rki", "skr"}

ROMANISED = [
    f"{code}-Latn"
    for code in [
        "ar",
        "bn",
        "el",
        "fa",
        "gu",
        "hi",
        "ja",
        "kn",
        "ml",
        "mr",
        "ne",
        "pa",
        "ru",
        "sd",
        "si",
        "ta",
        "te",
        "ur",
        "zh",
    ]
]
ROMANISED_PRIOR, ROMANISED_RARITY = 7, 4
DECOY = Variety(NO_LANGUAGE, NO_SCRIPT_CODE, prior=0, rarity=0, unlisted=2, cap=16)

# The Latin script's first group, which most texts never leave, has so many columns: see `_split`.
FIRST_GROUP, WELL_KNOWN = 160, 11.1  # the latter in bits of prior
COMPARED_WORDS, SHARED_WITHIN, CLOSE = 2000, 32, 0.3  # see `_closeness`

CAPACITY = {
    "Latn": Capacity(84_000, 8_000, 4_000_000),
    "Cyrl": Capacity(24_000, 2_000, 800_000),
    "Arab": Capacity(20_000, 6_000, 400_000),
    "Deva": Capacity(12_000, 8_000, 220_000),
    "Hani": Capacity(24_000, 8_000, 120_000),
    "Ethi": Capacity(12_000, 500, 100_000),
    "Beng": Capacity(4_000, 200, 40_000),
}
RARE_GROUP = Capacity(20_000, 2_000, 400_000)
SHARED_SCRIPT, LONE_SCRIPT = Capacity(2_000, 16, 24_000), Capacity(600, 16, 6_000)

# These take their learned words from a neighbour of which we have far more text. Unless they
# borrow its words, they lose their own texts to it, on the very vocabulary that they share.
LENDERS = {"rn": "rw", "hi-Latn": "ur-Latn", "ast": "es", "kea": "pt", "azb": "fa"}
LENDERS |= dict.fromkeys(("acm", "aeb", "apc", "ary", "arz"), "ar")
LENDERS |= dict.fromkeys(("awa", "bho", "hne", "mag", "mai", "raj"), "hi")
LENDERS |= dict.fromkeys(("ceb", "war", "pag"), "tl")
BORROWED_WORDS, BORROWED_SHARE = 50_000, 0.8
ARABIC_SHARE = 0.5  # with more, the dialects take a tenth of standard Arabic's sentences
TELLING_FREQUENCY = 3e-4  # see `_borrowed`
ENGLISH_WORDS, ENGLISH_SHARE = 5_000, 0.04  # in romanised text
PAIR_SHARE, MOST_PAIRS, HAN_UNLISTED = 0.4, 60_000, 9

# People type without accents, and Persian or Urdu on Arabic keyboards.
RETYPED_WORDS, RETYPED_SHARE = 8_000, 0.06
ARABIC_KEYS = str.maketrans("یک", "يك")

# Bits for being written so, given the language. Japanese seldom goes without kana, and the first
# kana repays this. Speakers of Cantonese and Wu mostly write standard Chinese.
RARITY = {"ja": 4, "yue": 3, "wuu": 3, "zh-Hant": 1, "sr-Latn": 2, "az-Cyrl": 3, "uz-Cyrl": 1}


def build(sources: Sources, scale: float = 1, left_out: Collection[str] = LEFT_OUT) -> Model:
    """The whole model. `scale` shrinks or widens its tables."""
    scripts = sorted({sources.group_script(tag) for tag in sources.tags if tag not in left_out})
    return Model.concatenate(
        [group for script in scripts for group in groups(sources, script, scale, left_out)]
    )


def groups(
    sources: Sources, script: str, scale: float, left_out: Collection[str]
) -> Iterator[Model]:
    """The groups of one script."""
    sets = training_sets(sources, script, left_out)
    capacity = CAPACITY.get(script, SHARED_SCRIPT if len(sets) > 1 else LONE_SCRIPT)
    first, others = _split(sets) if len(sets) > FIRST_GROUP else (sets, [])
    parts = math.ceil(len(others) / WIDEST_GROUP)
    members = [first, *(others[i::parts] for i in range(parts))]
    for i, own in enumerate(members):
        scaled = Capacity(*(int(scale * keys) for keys in (RARE_GROUP if i else capacity)))
        trained = train_group(script, own, scaled)
        group = trained.groups[0]._replace(rare=i > 0, pairs=script == "Hani")
        yield Model([group], trained.keys, trained.rows)


def training_sets(sources: Sources, script: str, left_out: Collection[str]) -> list[TrainingSet]:
    """The languages and the decoys of one script, ready to train. The likelier get more space."""
    tags = [tag for tag in sources.tags if sources.group_script(tag) == script]
    lists = {tag: frequencies(sources.word_lists(tag)) for tag in tags}
    found = [
        (DECOY._replace(prior=bits), words) for words, bits in decoys.word_lists(sources, script)
    ]
    for tag, words in lists.items():
        if tag in left_out:
            continue
        # A Han word is one character, and any fair text has most of those.
        variety = _variety(sources, tag, MOST_WORDS // 2 if script == "Hani" else len(words))
        if script == "Hani":
            variety = variety._replace(unlisted=HAN_UNLISTED)
        if len(tags) == 1:  # with no rival, it keeps few of its words
            variety = variety._replace(unlisted=1)
        if script in ("Latn", "Grek") or tag in ("fa", "ur"):
            words = _with(words, _retyped(words, script), RETYPED_SHARE)
        if tag in LENDERS:
            words = _borrowed(
                words, lists[LENDERS[tag]], ARABIC_SHARE if LENDERS[tag] == "ar" else BORROWED_SHARE
            )
        if tag in ROMANISED:
            words = _with(words, lists["en"].commonest(ENGLISH_WORDS), ENGLISH_SHARE)
        if script == "Hani":
            words = _with(
                words, frequencies(sources.han_pairs(tag)).commonest(MOST_PAIRS), PAIR_SHARE
            )
        found.append((variety, words))
    return [TrainingSet(v, words, 2 ** (-SPACE_PER_PRIOR_BIT * v.prior)) for v, words in found]


def _split(sets: list[TrainingSet]) -> tuple[list[TrainingSet], list[TrainingSet]]:
    """The first group, and the rare languages.

    The first has the decoys, the well-known languages, and the neighbours closest to those, whose
    texts it would otherwise explain well enough to keep. Any with a neighbour left out is marked.
    """
    closeness, priors = _closeness(sets), np.array([each.variety.prior for each in sets])
    is_decoy = np.array([each.variety.language == NO_LANGUAGE for each in sets])
    known = (priors < WELL_KNOWN) & ~is_decoy
    # A neighbour matters the more, the likelier it is, and the language that it is near.
    claims = (closeness[:, known] * 0.93 ** priors[known]).max(axis=1) * 0.93**priors
    first = np.zeros(len(sets), bool)
    first[largest(np.where(known | is_decoy, np.inf, claims), FIRST_GROUP)] = True
    near = (closeness[~first].max(axis=0) > CLOSE) & ~is_decoy
    marked = [
        s._replace(variety=s.variety._replace(near_rare=bool(n)))
        for s, n in zip(sets, near, strict=True)
    ]
    return list(compress(marked, first)), list(compress(sets, ~first))


def _closeness(sets: list[TrainingSet]) -> np.ndarray:
    """For each language and each other: the share of its text, in letters, that is in words which
    the other uses too, at most SHARED_WITHIN times more rarely.
    """
    vocabulary = Vocabulary()
    heads = [each.words.commonest(COMPARED_WORDS) for each in sets]
    ids = np.concatenate([vocabulary.add(head.words) for head in heads])
    owners = np.repeat(np.arange(len(sets)), list(map(len, heads)))
    weights = np.concatenate([head.weights for head in heads])
    letters = weights * np.concatenate([head.words.lengths for head in heads])
    shared = []
    for each in sets:
        theirs = each.words.commonest(10 * COMPARED_WORDS)
        frequency = np.bincount(vocabulary.add(theirs.words), theirs.weights, len(vocabulary))
        shared.append(np.bincount(owners, letters * (SHARED_WITHIN * frequency[ids] > weights)))
    return np.transpose(shared) / np.bincount(owners, letters)[:, None]


def _borrowed(words: WordList, lender: WordList, share: float) -> WordList:
    """A language's words, with those of its neighbour that its sources are too small to show.

    It borrows a rare word almost whole, and next to nothing of a frequent one: had it used that,
    even a small source would have it. So the frequent words are what tells the two apart.
    """
    loans = lender.commonest(BORROWED_WORDS)
    weights = share * loans.weights / (1 + loans.weights / TELLING_FREQUENCY)
    return _mix([(words, 1 - weights.sum()), (WordList(loans.words, weights), 1)])


def frequencies(lists: dict[str, WordList]) -> WordList:
    """One language's sources, mixed.

    Any sound text shows how frequent the frequent words are, so there size matters little and
    trust much. Only a large list can tell rare words apart, so there the say goes by size.
    """
    heads, tails = [], []
    for source, each in lists.items():
        counts = each.weights - DISCOUNT * (source not in UNCOUNTED)
        shares, trust = WordList(each.words, counts / each.weights.sum()), TRUST.get(source, 1)
        heads.append((shares, trust**HEAD_TRUST_POWER * len(each) ** HEAD_SIZE_POWER))
        tails.append((shares, trust * len(each) ** TAIL_SIZE_POWER))
    head, tail = _mix(heads), _mix(tails)
    frequent = head.weights / (head.weights + FREQUENT)
    weights = frequent * head.weights + (1 - frequent) * tail.weights
    return WordList(head.words, weights).frequencies().commonest(MOST_WORDS)


def _retyped(words: WordList, script: str) -> WordList:
    head = words.commonest(RETYPED_WORDS)
    text = "\n".join(head.words.tolist())
    if script == "Arab":
        text = text.translate(ARABIC_KEYS)
    else:
        bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
        text = bare.translate(unicode.mapping("plain"))
    return WordList(Strings.of(text.split("\n")), head.weights)


def _with(words: WordList, others: WordList, share: float) -> WordList:
    return _mix([(words, 1 - share), (others, share)])


def _mix(parts: Iterable[tuple[WordList, float]]) -> WordList:
    scaled = (WordList(each.words, share * each.weights) for each, share in parts)
    return WordList.merge(scaled).frequencies()


def _variety(sources: Sources, tag: str, words: int) -> Variety:
    """A language is likelier the more people write it and the more of it has been published.

    The fewer of its words we know, the more of a text's must be spelled out, and the less a
    strange one should count against it.
    """
    scarcity = math.log2(MOST_WORDS / words)
    writers = _WRITERS.get(tag, UNKNOWN_WRITERS)
    prior = PRIOR_PER_WRITERS * math.log2(_WRITERS["en"] / writers) + PRIOR_PER_SCARCITY * scarcity
    surveys = sum(path.parent.name in SURVEYS for path in sources.files(tag))
    prior += PRIOR_PER_SOURCES * math.log2(MOST_SOURCES / max(surveys, 1))
    prior += min(max(prior - OBSCURE, 0), OBSCURITY)
    rarity, romanised = RARITY.get(tag, 0), tag in ROMANISED
    if romanised:
        prior, rarity = ROMANISED_PRIOR, ROMANISED_RARITY
    unlisted = max(HIGHEST_UNLISTED - UNLISTED_PER_SCARCITY * scarcity, 1)
    costs = (round(bits, 2) for bits in (prior, rarity, unlisted, HIGHEST_CAP - scarcity))
    return Variety(tag.partition("-")[0], sources.scripts[tag], *costs, romanised)


def _writers() -> dict[str, int]:
    lines = Path(__file__).with_name("writers.tsv").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if line[0] != "#")
    return {tag: int(thousands) for tag, thousands in rows}


_WRITERS = _writers()
