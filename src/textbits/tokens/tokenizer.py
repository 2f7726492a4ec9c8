"""The tokenizer: what counts as a symbol."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from textbits.core.errors import TextbitsError, UsageError, check_choice
from textbits.tokens.encoder import Encoder
from textbits.tokens.listing import listed
from textbits.tokens.rules import Rules, rules_for
from textbits.tokens.stemming import stem_words, stemmer_code
from textbits.tokens.stop_words import stop_list

_SWITCHES = ("lowercase", "fold_accents", "punctuation", "keep_spaces")
PRESETS = {
    "words": (True, False, False, False),
    "chars": (False, False, True, True),
    "letters": (True, True, False, False),
    "whitespace": (False, False, True, False),
}


@dataclass(frozen=True, init=False, repr=False)
class Tokenizer:
    """A preset (`words`, `chars`, `letters` or `whitespace`) and options that default to its own.

    `stem` is a language code. `stop_words`, dropped before stemming, is a code or the words.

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
    stem: str | None
    stop_words: frozenset[str]

    def __init__(
        self,
        preset: str = "words",
        *,
        lowercase: bool | None = None,
        fold_accents: bool | None = None,
        punctuation: bool | None = None,
        keep_spaces: bool | None = None,
        stem: str | None = None,
        stop_words: str | Iterable[str] | None = None,
    ) -> None:
        defaults = PRESETS[check_choice("tokenizer", preset, PRESETS)]
        given = (lowercase, fold_accents, punctuation, keep_spaces)
        fields = vars(self)
        fields.update(preset=preset, stem=None, stop_words=frozenset())
        for name, value, default in zip(_SWITCHES, given, defaults, strict=True):
            if value not in (None, True, False):
                raise UsageError(f"{name} must be True or False, not {value!r}.")
            fields[name] = default if value is None else bool(value)
        if self.by_character and stem:
            raise UsageError(f"The {preset} tokenizer has no words to stem. Use words instead.")
        if self.keep_spaces and not self.by_character:
            raise UsageError(f"keep_spaces does not apply to {preset}. Use letters or chars.")
        if stop_words is not None:
            fields["stop_words"] = self._as_tokens(stop_words)
        if stem:
            fields["stem"] = stemmer_code(stem)

    @classmethod
    def of(cls, tokenizer: "str | Tokenizer") -> "Tokenizer":
        """What a `tokenizer` argument stands for."""
        if isinstance(tokenizer, Tokenizer):
            return tokenizer
        return _BY_PRESET[check_choice("tokenizer", tokenizer, PRESETS)]

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Tokenizer":
        """The tokenizer that `settings()` described."""
        tokenizer = cls(**{name: settings[name] for name in settings if name != "stop_words"})
        vars(tokenizer)["stop_words"] = frozenset(map(str, settings["stop_words"]))
        return tokenizer

    def settings(self) -> dict[str, Any]:
        """Every option, as JSON. Stop words are spelled out, so a saved model keeps its own."""
        return asdict(self) | {"stop_words": sorted(self.stop_words)}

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

    @cached_property
    def rules(self) -> Rules:
        """The data that directs the scanner."""
        switches = self.lowercase, self.fold_accents, self.punctuation, self.keep_spaces
        return rules_for(self.preset, *switches)

    def encoder(self) -> Encoder:
        """A new encoder, which turns batches of documents into ids."""
        return Encoder(self.rules, self.refine if self.stem or self.stop_words else None)

    def refine(self, tokens: list[str]) -> list[str]:
        """The symbol of each scanned token: its stem, or "" for a stop word."""
        if self.stop_words:
            tokens = ["" if token in self.stop_words else token for token in tokens]
        return stem_words(self.stem, tokens) if self.stem else tokens

    def tokenize(self, text: str) -> list[str]:
        """The symbols of one text."""
        if not isinstance(text, str):
            raise TextbitsError(f"tokenize takes one str, not {type(text).__name__}.")
        found = listed(text, self.rules)
        return list(filter(None, self.refine(found))) if self.stem or self.stop_words else found

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer.from_settings, (self.settings(),)  # without its table of 4 MB

    def __repr__(self) -> str:
        defaults = zip(_SWITCHES, PRESETS[self.preset], strict=True)
        options = [
            f"{name}={not usual}" for name, usual in defaults if getattr(self, name) != usual
        ]
        if self.stem:
            options.append(f"stem={self.stem!r}")
        if self.stop_words:
            options.append(f"stop_words=<{len(self.stop_words)} words>")
        return f"Tokenizer({', '.join([repr(self.preset), *options])})"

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
        return frozenset(self.tokenize(" ".join(given)))


_BY_PRESET = {preset: Tokenizer(preset) for preset in PRESETS}


def tokenize(text: str, tokenizer: str | Tokenizer = "words") -> list[str]:
    """The symbols of one text.

    >>> tokenize("L'oiseau s'envole, aujourd’hui.")
    ['l', 'oiseau', 's', 'envole', "aujourd'hui"]
    >>> tokenize("Cœur", "letters")
    ['c', 'o', 'e', 'u', 'r']
    """
    return Tokenizer.of(tokenizer).tokenize(text)
