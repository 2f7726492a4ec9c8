"""`distances`: how far each of many documents or corpora is from each other one."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from textbits.core.arrays import F64, I64, largest
from textbits.core.display import Part, Result
from textbits.core.errors import TextbitsError, UsageError, check_choice, check_whole
from textbits.core.grouping import Grouping
from textbits.core.rows import Rows
from textbits.core.table import Table, preview
from textbits.corpus.groups import with_fields
from textbits.corpus.texts import Loaded, Texts, as_corpus
from textbits.counts.encoded import read_sequences
from textbits.jobs.compare import unit_name
from textbits.measures.pairwise import (
    burrows_delta,
    classical_scaling,
    cosine_delta,
    jensen_shannon,
    z_scores,
)
from textbits.tokens.tokenizer import Tokenizer

MEASURES = {
    "cosine-delta": "Cosine Delta",
    "burrows-delta": "Burrows's Delta",
    "jensen-shannon": "Jensen-Shannon divergence",
}
LINKAGES = ("ward", "average", "complete", "single")
MOST_TEXTS = 5000

_MOST_CELLS = 1 << 26


def distances(
    texts: Texts | Mapping[Any, Texts],
    measure: str = "cosine-delta",
    tokenizer: str | Tokenizer = "words",
    order: int = 1,
    *,
    commonest: int = 500,
    ids: Iterable[Any] | None = None,
    threads: int | None = None,
) -> "Distances":
    """Measure every two documents of `texts`, or every two corpora of a mapping of name to texts.

    Both Deltas compare z-scores of the frequencies of the `commonest` terms, and `cosine-delta`
    is the one that groups texts by author. `jensen-shannon` takes every term, and is in bits.

    >>> distances({"x": "a b", "y": "a c", "z": "d"}, "jensen-shannon").matrix[0].tolist()
    [0.0, 0.5, 1.0]
    """
    check_choice("measure", measure, MEASURES)
    check_whole("commonest", commonest, 1)
    chosen = Tokenizer.of(tokenizer)
    if isinstance(texts, Mapping):
        read = read_sequences(list(texts.values()), chosen, order, threads)
        edges, names = read.rows.offsets[read.corpora], list(texts)
    else:
        read = read_sequences([texts], chosen, order, threads)
        edges = read.rows.offsets
        names = [name for origin in read.origins[0] for name in origin.ids]
    sizes = np.diff(edges)
    names = names if ids is None else list(ids)
    _check(names, sizes, measure, unit_name(chosen, order))
    postings = read.postings(edges)
    if measure == "jensen-shannon":
        matrix = jensen_shannon(postings, sizes, threads)
    else:
        scores = z_scores(_frequencies(postings, sizes, commonest))
        by_angle = measure == "cosine-delta"
        matrix = cosine_delta(scores) if by_angle else burrows_delta(scores, threads)
    matrix = matrix.round(12)  # equal texts are 0 apart, not 1e-16
    has_fields = not isinstance(texts, Mapping) and (isinstance(texts, Loaded) or as_corpus(texts))
    return Distances(measure, names, matrix, texts if has_fields else None)


class Distances(Result):
    """`matrix[i, j]` is the distance between `ids[i]` and `ids[j]`."""

    _gap = "\n"

    def __init__(
        self, measure: str, ids: list[Any], matrix: F64, corpus: Texts | None = None
    ) -> None:
        self.measure = measure
        self.ids = ids
        self.matrix = matrix
        self._corpus = corpus

    def field(self, name: str) -> list[Any]:
        """Each text's value of a field of the corpus, or its bin, as for `year:10`."""
        if self._corpus is None:
            raise UsageError(
                f"These texts have no field {name!r}, as they are not the documents of read(). "
                "Give one value per text."
            )
        grouping = Grouping.parse(name)
        labels = grouping.labels(with_fields(self._corpus, name).field(grouping.field))
        if all(label is None for label in labels):
            raise UsageError(f"No text has a value for {name!r}. Check the field's name.")
        return labels

    def tree(self, linkage: str = "ward") -> F64:
        """The hierarchical clustering, as a SciPy linkage matrix.

        `linkage` is `ward`, `average`, `complete` or `single`.
        """
        from scipy.cluster import hierarchy
        from scipy.spatial.distance import squareform

        method = check_choice("linkage", linkage, LINKAGES)
        tree: F64 = hierarchy.linkage(squareform(self.matrix, checks=False), method)
        return tree

    def coordinates(self) -> tuple[F64, F64]:
        """Each text's place on a map, and the share of the variation that each axis shows.

        It is classical scaling. Cosine Delta and Jensen-Shannon are squared Euclidean distances, so
        for the first this gives the principal components of the z-scores scaled to length 1.
        """
        return classical_scaling(self.matrix**2 if self.measure == "burrows-delta" else self.matrix)

    def nearest(self, k: int = 1) -> Table:
        """Each text's `k` nearest neighbours: id, rank, neighbour, distance. Ties go by index."""
        k = min(check_whole("k", k, 1), len(self.ids) - 1)
        ranked = [largest(-row, k + 1) for row in self.matrix]
        others = np.concatenate([near[near != i][:k] for i, near in enumerate(ranked)])
        rows = np.repeat(np.arange(len(self.ids)), k)
        return Table(
            {
                "id": [self.ids[row] for row in rows.tolist()],
                "rank": np.tile(np.arange(1, k + 1), len(self.ids)),
                "neighbour": [self.ids[other] for other in others.tolist()],
                "distance": self.matrix[rows, others],
            }
        )

    def table(self) -> Table:
        """The matrix: the column `id`, then one per text, named by its id or else by its index."""
        names = [str(name) for name in self.ids]
        if len({"id", *names}) <= len(names):
            names = [str(i) for i in range(len(names))]
        return Table({"id": self.ids, **dict(zip(names, self.matrix, strict=True))})

    def to_arrow(self) -> Any:
        """`table`, as a `pyarrow.Table`."""
        return self.table().to_arrow()

    def _parts(self) -> list[Part]:
        headline = f"{MEASURES[self.measure]} among {len(self.ids):,} texts"
        return [headline, *preview(self.nearest())]


def _check(names: list[Any], sizes: I64, measure: str, unit: str) -> None:
    if len(names) != len(sizes):
        raise UsageError(f"There are {len(names):,} ids for {len(sizes):,} texts. Give one each.")
    fewest = 2 if measure == "jensen-shannon" else 3  # the z-scores of two texts are always ±0.707
    if len(sizes) < fewest:
        raise TextbitsError(
            f"{MEASURES[measure]} needs at least {fewest} texts, not {len(sizes)}. "
            "Give more, or use compare for two."
        )
    if len(sizes) > MOST_TEXTS:
        raise TextbitsError(
            f"{len(sizes):,} texts are too many for a matrix: the limit is {MOST_TEXTS:,}. "
            "Group them into corpora, or build an Index and use its similar()."
        )
    if not sizes.all():
        raise TextbitsError(
            f"Text {names[sizes.argmin()]!r} has no {unit}s, so no distance to the others. "
            f"Leave out the empty texts ({np.count_nonzero(sizes == 0):,} in all)."
        )


def _frequencies(postings: Rows, sizes: I64, commonest: int) -> F64:
    """Texts by the commonest terms."""
    terms = largest(
        np.add.reduceat(postings.counts, postings.offsets[:-1], dtype=np.int64), commonest
    )
    if len(terms) * len(sizes) > _MOST_CELLS:
        raise UsageError(
            f"{len(terms):,} terms are too many for {len(sizes):,} texts. "
            f"Set `commonest` to at most {_MOST_CELLS // len(sizes):,}."
        )
    counts = np.zeros((len(sizes), len(terms)))
    for column, term in enumerate(terms):
        entries = slice(postings.offsets[term], postings.offsets[term + 1])
        counts[postings.ids[entries], column] = postings.counts[entries]
    return counts / sizes[:, None]
