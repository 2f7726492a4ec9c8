"""The public face: `Detector`, `Detection`, and the functions that use the built-in detector."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from textbits.core import container
from textbits.core.arrays import F64
from textbits.core.atomic import StrPath
from textbits.core.columns import is_missing
from textbits.core.display import Cells, Part, Result
from textbits.core.errors import TextbitsError, UsageError, check_whole
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.models.detector.candidates import Codes, Priors, resolve
from textbits.models.detector.explain import Explanation, bits_in, explain, find_spans
from textbits.models.detector.glimpse import LONG, glimpse, stands
from textbits.models.detector.model import NO_LANGUAGE, Model
from textbits.models.detector.predict import Predictions, Predictor

if TYPE_CHECKING:
    from textbits.corpus.texts import Texts


class Detection(Result):
    """One text's language (`und` if it has none), its script, and a confidence from 0 to 1.

    `share` is the part of the text that is in the language.
    """

    __slots__ = ("_predictor", "_text", "confidence", "language", "script", "share")

    def __init__(self, predictor: Predictor, text: bytes) -> None:
        self._predictor, self._text = predictor, text
        column, self.confidence, self.share = predictor.predict_one(text)
        self.language, self.script = predictor.model.labels[column]

    def top(self, k: int = 5) -> Table:
        """The answer and its runners-up, best first: language, script and confidence.

        They are worked out on request. Only languages of the answer's script are in the running.
        """
        k = check_whole("k", k)
        columns, confidence = self._predictor.rank(self._text)
        return self._predictor.table(columns[:k], confidence[:k])

    @property
    def alternatives(self) -> list[tuple[str, float]]:
        """The four runners-up at most, as (language, confidence)."""
        return [(row.language, row.confidence) for row in self.top()][1:]

    @property
    def shares(self) -> dict[str, float]:
        """Each language's part of the text, by characters, largest first.

        >>> found = detect("We stayed at home all day long. Il a plu toute la journée, hélas.")
        >>> {language: round(share, 1) for language, share in sorted(found.shares.items())}
        {'en': 0.5, 'fr': 0.5}
        """
        if self.share == 1:
            return {self.language: 1.0}
        return self._predictor.shares(self._text)

    def explain(self) -> Explanation:
        """The answer word by word, in bits: see `Detector.explain`."""
        return explain(self._predictor, self._text)

    def to_dict(self) -> dict[str, Any]:
        """The language, the script, the confidence and the share."""
        return {name: getattr(self, name) for name in ("language", "script", "confidence", "share")}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Detection) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.language, self.script, self.confidence))

    def __repr__(self) -> str:
        return (
            f"Detection(language={self.language!r}, script={self.script!r}, "
            f"confidence={self.confidence:.3f})"
        )

    def _parts(self) -> list[Part]:
        fields = self.to_dict()
        return [Cells(list(fields), [list(fields.values())])]


class Detector:
    """Names the language under which a text costs the fewest bits.

    `Detector.builtin()` is the one behind `detect`; `Detector.train` makes another. Every method
    that reads texts takes `languages`, the codes of the only candidates, and `priors`, which maps
    codes to weights that multiply their probabilities.

    >>> Detector.builtin().detect("Dobrý den, jak se máte?").language
    'cs'
    """

    def __init__(self, model: Model) -> None:
        self._model, self._predictor = model, Predictor(model)

    @staticmethod
    @cache
    def builtin() -> "Detector":
        """The detector that ships with textbits. It is opened once."""
        return Detector(Model.builtin())

    @classmethod
    def train(
        cls,
        texts: "Mapping[str, Texts]",
        *,
        base: "Detector | None" = None,
        threads: int | None = None,
    ) -> "Detector":
        """Learn languages from the texts under their codes or names, alone or beside `base`'s.

        >>> pets = Detector.train({"cat": "miaow purr mew", "dog": ["woof woof", "growl bark"]})
        >>> pets.detect("miaow, miaow!").language
        'cat'
        """
        from textbits.models.detector.train import train  # slow to import

        if base is not None and not isinstance(base, Detector):
            raise UsageError(
                f"`base` must be a Detector, such as Detector.builtin(), not {base!r}."
            )
        return cls(train(texts, base._model if base else None, threads))

    @property
    def languages(self) -> list[str]:
        """The codes of the languages that it knows, sorted."""
        return list(self._model.languages)

    def table(self) -> Table:
        """One row per language and script that it knows."""
        known = sorted({label for label in self._model.labels if label[0] != NO_LANGUAGE})
        return Table({"language": [row[0] for row in known], "script": [row[1] for row in known]})

    def resolve(self, codes: Codes) -> list[str]:
        """Its own codes for codes of two or three letters. An unknown one is refused.

        >>> Detector.builtin().resolve(["fra", "zh-Hant", "no"])
        ['fr', 'zh', 'nb', 'nn']
        """
        return resolve(codes, self._model.languages)

    def detect(
        self, text: str, languages: Codes | None = None, *, priors: Priors | None = None
    ) -> Detection:
        """The language of one text."""
        return Detection(self._predictor.among(languages, priors), _encode(text))

    def detect_many(
        self,
        texts: "Texts",
        languages: Codes | None = None,
        *,
        priors: Priors | None = None,
        threads: int | None = None,
        client: Any = None,
    ) -> Table:
        """One row per text, with the NumPy columns `language`, `script`, `confidence` and `share`.

        With `client`, a Dask client or a scheduler's address, a cluster does the work.
        """
        chosen = self._predictor.among(languages, priors)
        if not _has_long_strings(texts):
            return chosen.table(*_predict_all(chosen.predict, texts, threads, client))
        # The predictor would try the same glimpses first, but only after all had been encoded.
        windows = [glimpse(text) if isinstance(text, str) else text for text in texts]
        found = _predict_all(chosen.predict, windows, threads, client)
        doubtful = np.flatnonzero(~stands(found.confidence)).tolist()
        again = [i for i in doubtful if windows[i] is not texts[i]]
        if again:
            whole = _predict_all(chosen.predict_whole, [texts[i] for i in again], threads, client)
            found.put(np.array(again), whole)
        return chosen.table(*found)

    def explain(
        self, text: str, languages: Codes | None = None, *, priors: Priors | None = None
    ) -> Explanation:
        """One row per word: its bits in the text's language, and its evidence over the runner-up.

        >>> why = Detector.builtin().explain("la casa è grande", ["es", "it"])
        >>> why.language, why.runner_up, why.word[why.evidence.argmax()]
        ('it', 'es', 'è')
        """
        return explain(self._predictor.among(languages, priors), _encode(text))

    def spans(
        self, text: str, languages: Codes | None = None, *, priors: Priors | None = None
    ) -> Table:
        """One row per stretch in one language: `start`, `end`, its detection and its `text`.

        The stretches cover the text, and `start` and `end` count characters.

        >>> Detector.builtin().spans("She only said: je ne veux plus te voir ici.").text
        ['She only said: ', 'je ne veux plus te voir ici.']
        """
        chosen = self._predictor.among(languages, priors)
        edges, found = find_spans(chosen, _encode(text))
        stretches = [text[start:end] for start, end in pairwise(edges.tolist())]
        bounds = {"start": edges[:-1], "end": edges[1:]}
        return Table(
            {**bounds, **chosen.table(found.columns, found.confidence).columns, "text": stretches}
        )

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write one file, which `textbits.load` opens."""
        contents, version = self._model.to_saved(), container.FORMAT_VERSION
        container.save(path, "Detector", *contents, overwrite=overwrite, version=version)

    @classmethod
    def from_saved(cls, saved: container.Saved) -> "Detector":
        """Check the contents of a file and build the detector.

        :meta private:
        """
        return cls(Model.from_saved(saved))

    def __reduce__(self) -> tuple[Any, ...]:
        return Detector, (self._model,)

    def __repr__(self) -> str:
        codes = self._model.languages
        more = f" and {len(codes) - 8} more" if len(codes) > 8 else ""
        return f"Detector({', '.join(map(repr, codes[:8]))}{more})"


def predictor(
    detector: Detector, languages: Codes | None = None, priors: Priors | None = None
) -> Predictor:
    """The inside of a detector, for the package's own jobs, which work a batch at a time."""
    return detector._predictor.among(languages, priors)


def detect(text: str, languages: Codes | None = None, *, priors: Priors | None = None) -> Detection:
    """The language of one text, among `languages` if they are given; `und` if it has none.

    >>> found = detect("這間圖書館週末開放到晚上九點")
    >>> found.language, found.script
    ('zh', 'Hant')
    >>> detect("gift", ["de", "fr"]).language, detect("12:30 🙂").language
    ('de', 'und')
    """
    return Detector.builtin().detect(text, languages, priors=priors)


def detect_many(
    texts: "Texts",
    languages: Codes | None = None,
    *,
    priors: Priors | None = None,
    threads: int | None = None,
    client: Any = None,
) -> Table:
    """The language of each text: the NumPy columns `language`, `script`, `confidence`, `share`.

    >>> detect_many(["See you tomorrow", "Je ne sais pas", ""]).language.tolist()
    ['en', 'fr', 'und']
    """
    return Detector.builtin().detect_many(
        texts, languages, priors=priors, threads=threads, client=client
    )


def languages() -> list[str]:
    """The codes of the built-in languages, sorted."""
    return Detector.builtin().languages


def word_bits(words: Sequence[str], language: str) -> F64:
    """Each word's surprisal in a language, by the built-in model: `2 ** -bits` is its frequency.

    A word that the model does not hold is priced by its spelling, and one that it cuts in several
    by their sum. The result is NaN for a number, or a word in a script that the language lacks.

    >>> the, cat, chat = word_bits(["the", "cat", "aujourd'hui"], "en")
    >>> bool(the < 6 < cat < 20 < chat)
    True
    """
    return bits_in(predictor(Detector.builtin(), [language]), Strings.of(words))


def _has_long_strings(texts: "Texts") -> TypeGuard[Sequence[Any]]:
    """Is it a list in which a few probes find a long text?"""
    probes = texts[:: len(texts) // 8 + 1] if isinstance(texts, list | tuple) else ()
    return any(isinstance(text, str) and len(text) > LONG for text in probes)


def _predict_all(
    predict: Callable[[Strings], Predictions], texts: "Texts", threads: int | None, client: Any
) -> Predictions:
    from textbits.corpus.shards import map_batches

    parts = list(map_batches(lambda batch: predict(batch.texts), texts, threads, client))
    return Predictions(*map(np.concatenate, zip(Predictions.empty(0), *parts, strict=True)))


def _encode(text: str) -> bytes:
    try:
        return str.encode(text, "utf-8", "surrogatepass")
    except TypeError:
        if is_missing(text):
            return b""
        remedy = "Decode it first" if isinstance(text, bytes) else "For many, use detect_many"
        raise TextbitsError(f"This takes one str, not {type(text).__name__}. {remedy}.") from None
