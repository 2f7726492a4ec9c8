"""scikit-learn's text vectorizers, on our kernels.

They are its classes with the counting replaced, so parameters, checks and the other methods are
its own. Whatever the kernels do not cover runs on its code too. They use private names of its
classes, so pyproject.toml allows only the versions that are known to have them.
"""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction import text

from textbits.core.arrays import I64, Array
from textbits.core.errors import TextbitsError
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.corpus.texts import Batched, encode_strings, numbered
from textbits.counts.sklearn_analyzer import Settings
from textbits.sklearn.columns import Columns
from textbits.sklearn.matrices import apply_tfidf, as_matrix, count_known, count_new
from textbits.tokens.vocabulary import Vocabulary

_DEFAULT_PATTERN = r"(?u)\b\w\w+\b"
_LONGEST_GRAM = 32
# A subclass that overrides one of these, to stem say, has features of its own.
_HOOKS = (
    *("build_analyzer", "build_preprocessor", "build_tokenizer", "_count_vocab"),
    *("_word_ngrams", "_char_ngrams", "_char_wb_ngrams", "_limit_features", "_sort_features"),
)


class CountVectorizer(text.CountVectorizer):  # type: ignore[misc]
    """`sklearn.feature_extraction.text.CountVectorizer`, with the same parameters and results.

    >>> CountVectorizer().fit_transform(["le chat", "le chien, le chat"]).toarray()
    array([[1, 0, 1],
           [1, 1, 2]])
    """

    @property
    def vocabulary_(self) -> dict[Any, int]:
        """The column of each feature."""
        columns: Columns = self._columns
        return columns.mapping()

    @vocabulary_.setter
    def vocabulary_(self, mapping: dict[Any, int]) -> None:
        self._columns = Columns(None, mapping)

    @vocabulary_.deleter
    def vocabulary_(self) -> None:
        del self._columns

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_columns")

    def _count_vocab(self, raw_documents: Iterable[Any], fixed_vocab: bool) -> tuple[Any, Any]:
        """Count the features of a vocabulary that is fitted or given."""
        settings = self._settings() if fixed_vocab else None
        if settings is None:
            return super()._count_vocab(raw_documents, fixed_vocab)  # type: ignore[no-any-return]
        rows = count_known(self._batches(raw_documents), settings, self._columns)
        matrix = as_matrix(rows, len(self._columns), self.dtype, self.binary)
        matrix.has_canonical_format = True
        return None, matrix

    def _check_vocabulary(self) -> None:
        if not len(getattr(self, "_columns", ())):
            super()._check_vocabulary()

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Any:
        """Learn the vocabulary, and return the matrix of documents by features."""
        return self._fit_counts(raw_documents)[0]

    def _fit_counts(self, raw_documents: Iterable[Any]) -> tuple[Any, I64 | None]:
        """The counts and, if they are at hand, each feature's document frequency."""
        self._validate_params()
        self._validate_ngram_range()
        learns = self.vocabulary is None and not isinstance(raw_documents, str)
        if not learns or (settings := self._settings()) is None:
            return text.CountVectorizer.fit_transform(self, raw_documents), None
        self._warn_for_unused_params()
        self._validate_vocabulary()
        features, rows, frequency = count_new(self._batches(raw_documents), settings)
        if not len(features):
            raise TextbitsError("empty vocabulary; perhaps the documents only contain stop words")
        matrix = as_matrix([rows], len(features), self.dtype, self.binary)
        kept = self._kept_columns(matrix, frequency)
        if len(kept) < len(features):
            features, matrix, frequency = take(features, kept), matrix[:, kept], frequency[kept]
        self._columns = Columns(features)
        return matrix, frequency

    def _kept_columns(self, matrix: Any, frequency: I64) -> I64:
        """Apply `min_df`, `max_df` and `max_features`. The errors are worded as callers expect."""
        least, most = (
            float(limit) * (1 if isinstance(limit, Integral) else matrix.shape[0])
            for limit in (self.min_df, self.max_df)
        )
        if most < least:
            raise TextbitsError("max_df corresponds to < documents than min_df")
        kept = np.flatnonzero((frequency >= least) & (frequency <= most))
        if not len(kept):
            raise TextbitsError(
                "After pruning, no terms remain. Try a lower min_df or a higher max_df."
            )
        if self.max_features is None or len(kept) <= self.max_features:
            return kept
        # The same unstable sort of the same type as scikit-learn's, so that ties fall alike.
        totals = np.asarray(matrix.sum(axis=0)).ravel()[kept]
        return np.sort(kept[np.argsort(-totals)[: self.max_features]])

    def _settings(self) -> Settings | None:
        """What the kernels need to know, or None if the features are not theirs to find."""
        if self.analyzer not in ("word", "char", "char_wb") or any(map(self._overrides, _HOOKS)):
            return None
        low, high = self.ngram_range
        whole = isinstance(low, Integral) and isinstance(high, Integral)
        if not (whole and 1 <= self.ngram_range[0] <= self.ngram_range[1] <= _LONGEST_GRAM):
            return None
        stop_words = None
        if self.analyzer == "word":
            if self.tokenizer is not None or self.token_pattern != _DEFAULT_PATTERN:
                return None
            if words := self.get_stop_words():
                self.build_analyzer()  # warns of stop words that can never match
                stop_words = Vocabulary(Strings.of([w for w in words if isinstance(w, str)]))
        lowercase = bool(self.lowercase) and not self._preprocesses()
        return Settings(self.analyzer, lowercase, int(low), int(high), stop_words)

    def _overrides(self, name: str) -> bool:
        return name in vars(self) or getattr(type(self), name) is not getattr(CountVectorizer, name)

    def _preprocesses(self) -> bool:
        return self.preprocessor is not None or bool(self.strip_accents)

    def _batches(self, raw_documents: Any) -> Batched:
        """The documents, with all done to them that comes before the tokenizer."""
        decode = self.decode
        if hasattr(raw_documents, "to_pylist"):  # an Arrow column's own items are not str
            raw_documents = raw_documents.to_pylist()
        if self.input != "content" or self._preprocesses() or self._overrides("decode"):
            raw_documents, decode = map(decode, raw_documents), lambda document: document
            if self._preprocesses():
                raw_documents = map(self.build_preprocessor(), raw_documents)
        elif hasattr(raw_documents, "tolist") and np.ndim(raw_documents) == 1:
            raw_documents = raw_documents.tolist()

        def as_text(value: object, row: int) -> str:
            """Bytes are decoded and a missing value is refused, as in scikit-learn."""
            if not isinstance(document := decode(value), str):
                raise TextbitsError(
                    f"Document {row} is {type(document).__name__}, not text. "
                    "Pass one str per document."
                )
            return document

        return Batched(numbered(encode_strings(raw_documents, as_text)))


class TfidfVectorizer(text.TfidfVectorizer, CountVectorizer):  # type: ignore[misc]
    """`sklearn.feature_extraction.text.TfidfVectorizer`, with the same parameters and results.

    Its IDF is ln((1 + n) / (1 + df)) + 1, not the documentary information of `textbits.tfidf`.

    >>> TfidfVectorizer().fit_transform(["le chat", "le"]).toarray().round(2)
    array([[0.81, 0.58],
           [0.  , 1.  ]])
    """

    def fit(self, raw_documents: Iterable[Any], y: Any = None) -> Self:
        """Learn the vocabulary and the IDF."""
        self._fit_idf(raw_documents)
        return self

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Any:
        """Learn the vocabulary and the IDF, and return the matrix of documents by features."""
        return self._tfidf_of(self._fit_idf(raw_documents))

    def transform(self, raw_documents: Iterable[Any]) -> Any:
        """The matrix of documents by the features that were learnt."""
        if not hasattr(self, "_tfidf"):
            return super().transform(raw_documents)  # which says that it is not fitted
        return self._tfidf_of(CountVectorizer.transform(self, raw_documents))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_tfidf") and hasattr(self, "_columns")

    def _fit_idf(self, raw_documents: Iterable[Any]) -> Any:
        self._check_params()
        counts, frequency = self._fit_counts(raw_documents)
        names = "norm", "use_idf", "smooth_idf", "sublinear_tf"
        self._tfidf = text.TfidfTransformer(**{name: getattr(self, name) for name in names})
        if frequency is None or counts.dtype != np.float64:
            self._tfidf.fit(counts)
            return counts
        self._tfidf.n_features_in_ = len(frequency)
        if self.use_idf:
            extra = int(self.smooth_idf)
            self._tfidf.idf_ = np.log((counts.shape[0] + extra) / (frequency + extra)) + 1
        return counts

    def _tfidf_of(self, counts: Any) -> Any:
        transformer = self._tfidf
        idf: Array | None = getattr(transformer, "idf_", None)
        usual = counts.dtype == np.float64 and counts.indices.dtype == np.int32 and counts.shape[0]
        if not usual or (idf is not None and np.shape(idf) != counts.shape[1:]):
            return transformer.transform(counts, copy=False)
        apply_tfidf(counts, idf, transformer.norm, transformer.sublinear_tf)
        return counts
