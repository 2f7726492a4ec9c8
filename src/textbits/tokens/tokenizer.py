"""The tokenizer: what counts as a symbol."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from textbits.core.arrays import I64, U8, U32, Out
from textbits.core.errors import TextbitsError, UsageError, check_choice, check_whole
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.strings import Strings
from textbits.tokens.encoder import Encoder
from textbits.tokens.languages import lemma_code, lemmatize, stem_words, stemmer_code, stop_list
from textbits.tokens.rules import Rules, rules_for
from textbits.tokens.scanner import characters, scan, scan_words

LONGEST_SHORT = 1 << 14  # bytes of a text that is cut in a thread's own buffers
_SHORTEST_LONG = 1 << 17  # characters of a text whose equal tokens share one str

# What a saved tokenizer records, so that it keeps its tokens. 2 has more Italian elisions than 1.
EDITION = 2

# The options that came later, as the first release behaved. A file need not record these values.
_FIRST_RELEASE = {"hyphens": False, "segment": False, "lemmas": None, "edition": 1}
_TAB = 0x09
_SWITCHES = ("lowercase", "fold_accents", "punctuation", "keep_spaces", "hyphens", "segment")
PRESETS = {
    "words": (True, False, False, False, False, True),
    "chars": (False, False, True, True, False, False),
    "letters": (True, True, False, False, False, False),
    "whitespace": (False, False, True, False, False, False),
    "kenlm": (False, False, True, False, False, False),
    "given": (False, False, True, False, False, False),
}


@dataclass(frozen=True, init=False, repr=False)
class Tokenizer:
    """A preset (`words`, `chars`, `letters`, `whitespace`, `kenlm` or `given`) and its options.

    `stem` and `lemmas` are language codes. `stop_words`, dropped first, is a code or the words.
    `hyphens` keeps a hyphenated word whole. `segment=False` takes Chinese, Japanese and Thai a
    character at a time, instead of cutting them into words.

    >>> Tokenizer("words", punctuation=True).tokenize("L’été, we didn't!")
    ['l', "'", 'été', ',', 'we', "didn't", '!']
    >>> Tokenizer("words", stem="en", stop_words=["The"]).tokenize("The cats running")
    ['cat', 'run']
    >>> Tokenizer("words", stop_words="fr").tokenize("L'été de la Saint-Martin")
    ['été', 'saint', 'martin']
    """

    preset: str
    lowercase: bool
    fold_accents: bool
    punctuation: bool
    keep_spaces: bool
    hyphens: bool
    segment: bool
    stem: str | None
    lemmas: str | None
    stop_words: frozenset[str]
    edition: int = field(compare=False)

    def __init__(
        self,
        preset: str = "words",
        *,
        lowercase: bool | None = None,
        fold_accents: bool | None = None,
        punctuation: bool | None = None,
        keep_spaces: bool | None = None,
        hyphens: bool | None = None,
        segment: bool | None = None,
        stem: str | None = None,
        lemmas: str | None = None,
        stop_words: str | Iterable[str] | None = None,
    ) -> None:
        defaults = PRESETS[check_choice("tokenizer", preset, PRESETS)]
        given = (lowercase, fold_accents, punctuation, keep_spaces, hyphens, segment)
        fields = vars(self)
        fields.update(preset=preset, stem=None, lemmas=None, stop_words=frozenset())
        fields.update(edition=EDITION)
        for name, value, default in zip(_SWITCHES, given, defaults, strict=True):
            if value not in (None, True, False):
                raise UsageError(f"{name} must be True or False, not {value!r}.")
            fields[name] = default if value is None else bool(value)
        if self.by_character and (stem or lemmas):
            raise UsageError(f"The {preset} tokenizer has no words to stem. Use words instead.")
        if self.keep_spaces and not self.by_character:
            raise UsageError(f"keep_spaces does not apply to {preset}. Use letters or chars.")
        if (self.hyphens or self.segment) and preset != "words":
            option = "hyphens" if self.hyphens else "segment"
            raise UsageError(f"`{option}` does not apply to {preset}. Use words.")
        if stem and lemmas:
            raise UsageError("A word becomes its stem or its lemma. Give `stem` or `lemmas`.")
        if lemmas:
            fields["lemmas"] = lemma_code(lemmas)
        if stop_words is not None:
            fields["stop_words"] = self._as_tokens(stop_words)
        if stem:
            fields["stem"] = stemmer_code(stem)

    @classmethod
    def of(cls, tokenizer: "str | Tokenizer") -> "Tokenizer":
        """What a `tokenizer` argument stands for.

        :meta private:
        """
        if isinstance(tokenizer, Tokenizer):
            return tokenizer
        return _BY_PRESET[check_choice("tokenizer", tokenizer, PRESETS)]

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Tokenizer":
        """The tokenizer that `settings()` described.

        :meta private:
        """
        options = {**_FIRST_RELEASE, **settings}
        edition = check_whole("edition", options.pop("edition"), 1, EDITION)
        stop_words = frozenset(map(str, options.pop("stop_words")))
        tokenizer = cls(**options)
        vars(tokenizer).update(edition=edition, stop_words=stop_words)
        return tokenizer

    def changed(self, **options: Any) -> "Tokenizer":
        """A tokenizer like this one, but for these options.

        >>> Tokenizer(stop_words=["the"]).changed(stem="en").tokenize("The cats")
        ['cat']
        """
        own = asdict(self)
        del own["edition"]
        tokenizer = Tokenizer(**own | options)
        return Tokenizer.from_settings(tokenizer.settings() | {"edition": self.edition})

    def settings(self) -> dict[str, Any]:
        """The options, as JSON. Stop words are spelled out, so a saved model keeps its own.

        :meta private:
        """
        every = asdict(self) | {"stop_words": sorted(self.stop_words)}
        return dict(option for option in every.items() if option not in _FIRST_RELEASE.items())

    @property
    def by_character(self) -> bool:
        """Is each symbol one character?"""
        return self.preset in ("chars", "letters")

    @property
    def unit(self) -> str:
        """What to call one symbol."""
        if self.by_character:
            return "letter" if self.preset == "letters" else "character"
        return "token" if self.punctuation else "word"

    @property
    def refines(self) -> bool:
        """Are the scanned tokens changed or dropped afterwards?

        :meta private:
        """
        return bool(self.stem or self.lemmas or self.stop_words)

    @cached_property
    def rules(self) -> Rules:
        """The data that directs the scanner.

        :meta private:
        """
        fold_accents = self.fold_accents and not self.lemmas  # a dictionary needs the accents
        switches = self.lowercase, fold_accents, self.punctuation, self.keep_spaces, self.hyphens
        return rules_for(self.preset, *switches, self.segment, self.edition > 1)

    def encoder(self) -> Encoder:
        """A new encoder, which turns batches of documents into ids.

        :meta private:
        """
        return Encoder(self.rules, self._refine_all if self.refines else None)

    def refine(self, tokens: list[str]) -> list[str]:
        """The symbol of each scanned token: its stem or lemma, or "" for a stop word.

        :meta private:
        """
        if self.stop_words:
            tokens = ["" if token in self.stop_words else token for token in tokens]
        if self.lemmas:
            return self._folded(tokens, lemmatize(self.lemmas, tokens))
        return stem_words(self.stem, tokens) if self.stem else tokens

    def tokenize(self, text: str) -> list[str]:
        """The symbols of one text."""
        if not isinstance(text, str):
            raise TextbitsError(f"tokenize takes one str, not {type(text).__name__}.")
        if len(text) >= _SHORTEST_LONG:
            encoder = self.encoder()
            ids = encoder.encode(Strings.of([text])).ids
            found: list[str] = np.array(encoder.symbols.tolist(), object)[ids].tolist()
            return found
        found = scanned_tokens(text, self.rules)
        return list(filter(None, self.refine(found))) if self.refines else found

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer.from_settings, (self.settings(),)  # without its table of 4 MB

    def __repr__(self) -> str:
        defaults = zip(_SWITCHES, PRESETS[self.preset], strict=True)
        options = [
            f"{name}={not usual}" for name, usual in defaults if getattr(self, name) != usual
        ]
        if self.stem:
            options.append(f"stem={self.stem!r}")
        if self.lemmas:
            options.append(f"lemmas={self.lemmas!r}")
        if self.stop_words:
            options.append(f"stop_words=<{len(self.stop_words)} words>")
        return f"Tokenizer({', '.join([repr(self.preset), *options])})"

    def _refine_all(self, tokens: Strings) -> Strings:
        return Strings.of(self.refine(tokens.tolist()))

    def _folded(self, tokens: list[str], lemmas: list[str]) -> list[str]:
        """Each lemma in the case and accents of a symbol, or "" if it is a stop word."""
        pairs = zip(tokens, lemmas, strict=True)
        lemmas = [lemma if len(lemma.split()) == 1 else token for token, lemma in pairs]
        encoder = Encoder(rules_for("given", self.lowercase, self.fold_accents, True, False))
        folded, symbols = encoder.encode(Strings.of(lemmas)), encoder.symbols.tolist()
        found = map(symbols.__getitem__, folded.ids.tolist())
        spelled = [next(found) if length else "" for length in folded.lengths.tolist()]
        stopped = self.stop_words.__contains__
        each = zip(lemmas, spelled, strict=True)
        return ["" if stopped(lemma) or stopped(symbol) else symbol for lemma, symbol in each]

    def _as_tokens(self, words: str | Iterable[str]) -> frozenset[str]:
        if isinstance(words, str):
            if self.by_character:
                raise UsageError(f"The {self.preset} tokenizer has no words to stop. Use words.")
            words = stop_list(words)
            if not self.lowercase:
                words = words + [word.capitalize() for word in words]
        given = list(words) if isinstance(words, Iterable) else [words]
        if not all(isinstance(word, str) for word in given):
            raise UsageError("stop_words must be a language code or a list of words.")
        separator = " " if self.by_character else "\n"
        return frozenset(scanned_tokens(separator.join(given), self.rules))


_BY_PRESET = {preset: Tokenizer(preset) for preset in PRESETS}
WORDS_AND_PUNCTUATION = Tokenizer("words", punctuation=True)


def tokenize(text: str, tokenizer: str | Tokenizer = "words") -> list[str]:
    """The symbols of one text.

    >>> tokenize("L'oiseau s'envole, aujourd’hui.")
    ['l', 'oiseau', 's', 'envole', "aujourd'hui"]
    >>> tokenize("Cœur", "letters")
    ['c', 'o', 'e', 'u', 'r']
    """
    return Tokenizer.of(tokenizer).tokenize(text)


def pretokenized(documents: Iterable[Iterable[str]]) -> list[str]:
    """Documents that you have cut into tokens yourself, as texts for the `given` tokenizer.

    >>> from textbits import count
    >>> texts = pretokenized([["New York", "is", "big", "."], ["New York", "!"]])
    >>> count(texts, "given").most_common(1)
    [('New York', 2)]
    """
    return ["\t".join(_checked_tokens(tokens, row)) for row, tokens in enumerate(documents)]


def _checked_tokens(tokens: Iterable[str], row: int) -> Iterator[str]:
    if isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
        raise TextbitsError(
            f"Document {row} is of type {type(tokens).__name__}. Give a list of tokens for each."
        )
    for token in tokens:
        if not isinstance(token, str):
            raise TextbitsError(
                f"Document {row} has a token of type {type(token).__name__}. Give each as a str."
            )
        if not token or "\t" in token or "\n" in token or "\r" in token:
            raise TextbitsError(
                f"Document {row} has the token {token[:40]!r}. A token cannot be empty, or hold a "
                "tab or a line end. Leave it out, or replace those."
            )
        yield token


class _ShortBuffers(threading.local):
    """A thread's buffers, kept between calls."""

    def __init__(self) -> None:
        data = np.empty(5 * LONGEST_SHORT, np.uint8)
        self.buffers = data.data, data, np.empty(LONGEST_SHORT + 5, np.int64)


short_buffers = _ShortBuffers()


def scanned_tokens(text: str, rules: Rules) -> list[str]:
    """One text's tokens. Short texts come by the million, so each call must be cheap."""
    encoded = text.encode("utf-8", "surrogatepass")
    if len(encoded) <= LONGEST_SHORT and not rules.by_character:
        view, data, numbers = short_buffers.buffers
        view[: len(encoded)] = encoded
        size = _list_words(data, len(encoded), rules.table, rules.pairs, rules.elisions, numbers)
        if size >= 0:
            return str(view[:size], "utf-8").split("\t")[:-1]
    tokens = scan(Strings.one(encoded), rules).tokens
    return (tokens if isinstance(tokens, Strings) else characters(tokens)).tolist()


@inline
def scan_short(
    data: U8, size: int, table: U32, pairs: U32, elisions: I64, numbers: I64
) -> tuple[int, U8, I64]:
    """Cut the first `size` bytes of `short_buffers` into words, further on in the same buffers.

    Returns their number, or -1 if the text needs all of `scan`, then their bytes and offsets.
    """
    text, offsets, no_spans = data[3 * LONGEST_SHORT :], numbers[4:], numbers[:0]
    numbers[0], numbers[1] = 0, size
    outputs = text, offsets, numbers[2:4], no_spans, no_spans
    seen = scan_words(data[:size], numbers[:2], table, pairs, elisions, *outputs)
    return -1 if seen else numbers[3], text, offsets


@kernel
def _list_words(
    data: Out[U8], size: int, table: U32, pairs: U32, elisions: I64, numbers: Out[I64]
) -> int:
    """Replace the first `size` bytes by their tokens, each followed by a tab, which none holds.

    Returns the new size, or -1 if the text needs all of `scan`.
    """
    tokens, text, offsets = scan_short(data, size, table, pairs, elisions, numbers)
    if tokens < 0:
        return -1
    for token in range(tokens):
        for i in range(offsets[token], offsets[token + 1]):
            data[at(i + token)] = text[at(i)]
        data[at(offsets[token + 1] + token)] = _TAB
    return int(offsets[tokens] + tokens)
