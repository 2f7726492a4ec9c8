"""Cosine Delta between samples of text and known authors, and how far to trust the nearest.

A sample is the square roots of the frequencies of some terms. These become z-scores, which are then
whitened by their covariance within authors, as in linear discriminant analysis. So words that rise
and fall together in anyone's prose, as those of dialogue do, count once and count for little.
A term that under half of the samples hold weighs less. An author's centroid is drawn towards the
centre on each term where it may differ by chance.

A cosine says only towards whom a text leans, and among few authors an outsider leans to one.
So the text must also lie near that author, by two distances: over all terms, and over the commonest
alone. Those are counted best, and would be lost in the noise of the thousands of others.

The constants were chosen on held-out books and papers: see docs/authorship.md.
"""

from dataclasses import dataclass

import numpy as np

from textbits.core.arrays import F32, F64, I64, Array, largest

FOLDS = 4
FEW_SAMPLES = 30  # per author, at which the handicaps go half way to making all leads mutual
NOISE_WEIGHT = 2  # how far authors' means must differ, beside their errors, to be half believed
LEAST_FIT = 0.35  # under which a text is taken for an outsider's

_MOST_RESIDUALS = 1000  # samples from which the covariance is estimated
_COMMONEST = 50  # terms in the second distance
_LOG_ODDS_PER_FIT = 6
_NEW_WORK = 2 / 3  # the cosines of another work, as a share of those of a held-out part of one
_NEW_DISTANCE = 1.5  # how much further another work may lie, in standard deviations
_FIT_PER_DEVIATION = 0.3
_LEAST_DEVIATION = _LEAST_COSINE = 0.01  # for known texts that are all alike, or all unlike
_TINY, _NO_DEVIATION = 1e-9, 1e-6


@dataclass(frozen=True, eq=False)
class Styles:
    """A space in which a sample lies at `(sqrt(frequencies) - centre) * scales`.

    Its inner product is the inverse of I + the covariance within authors. There are far fewer
    samples than terms, so by Woodbury's identity that is I - drift.T @ drift.
    """

    centre: F32
    scales: F32
    drift: F32
    directions: F64  # by author: its product with a point is that point's length along the centroid
    lengths: F64  # of the centroids
    commonest: I64  # terms
    whitening: F64  # from a point's values of those terms, to a space of their own
    landmarks: F64  # the authors' means in that space

    @classmethod
    def of(cls, frequencies: F32, authors: I64) -> "Styles":
        """The space of these samples, whose authors are numbered from 0."""
        from scipy.linalg import cholesky, solve_triangular

        residuals = np.sqrt(frequencies)
        means = by_author(residuals, authors)
        residuals -= means[authors]
        within = np.einsum("st,st->t", residuals, residuals) / (len(authors) - len(means))
        deviations = np.sqrt(within + means.var(axis=0))
        weights = np.sqrt(np.minimum(2 * by_author(frequencies > 0, authors).mean(axis=0), 1))
        scales = np.zeros_like(deviations)
        np.divide(weights, deviations, out=scales, where=deviations > _NO_DEVIATION)
        some = residuals[:: -(-len(authors) // _MOST_RESIDUALS)]
        some = some * (scales / len(some) ** 0.5)
        factor = cholesky(some @ some.T + np.eye(len(some), dtype=some.dtype), lower=True)
        drift = solve_triangular(factor, some, lower=True, check_finite=False)
        centre, between = means.mean(axis=0), means.var(axis=0, ddof=1)
        noise = NOISE_WEIGHT * within * float(np.mean(1 / np.bincount(authors))) + _TINY**2
        centroids = (means - centre) * scales * between / (between + noise)
        directions = centroids - centroids @ drift.T @ drift
        lengths = _root((directions * centroids).sum(axis=1))
        commonest = largest(centre, _COMMONEST)
        few = some[:, commonest]
        whitening = np.linalg.inv(cholesky(few.T @ few + np.eye(len(commonest))))
        landmarks = ((means - centre) * scales)[:, commonest] @ whitening
        directions /= lengths[:, None]
        return cls(centre, scales, drift, directions, lengths, commonest, whitening, landmarks)

    def measure(self, frequencies: F32) -> tuple[F64, F64, F64]:
        """Each sample's cosine with each author, and its two squared distances from each.

        Third comes its `profile`: `profile @ contrast(a, b)` is its cosine with a less that with b.
        """
        points = (np.sqrt(frequencies) - self.centre) * self.scales
        lengths = _root(_squares(points) - _squares(points @ self.drift.T))[:, None]
        along = points @ self.directions.T
        by_all = lengths**2 - 2 * along * self.lengths + self.lengths**2
        few = points[:, self.commonest] @ self.whitening
        by_commonest = np.column_stack([_squares(few - mark) for mark in self.landmarks])
        return along / lengths, np.dstack([by_all, by_commonest]), points / lengths

    def contrast(self, first: I64, second: I64) -> F64:
        """For each pair of authors, how much each term speaks for the first against the other."""
        contrasts: F64 = self.directions[first] - self.directions[second]
        return contrasts


@dataclass(frozen=True, eq=False)
class HeldOut:
    """How the known samples fare when each quarter of each author's is held out in turn."""

    handicaps: F64  # to add to the cosines, as an author with few samples seems far from any text
    accuracy: float
    cosine: float  # the median, with the sample's own author
    distances: F64  # the median squared distances of each author's samples from that author
    deviations: F64  # the standard ones, of squared distances as shares of those
    log_odds_per_cosine: float

    @classmethod
    def of(cls, frequencies: F32, authors: I64) -> "HeldOut":
        """`authors` must not fall, and each needs at least FOLDS samples."""
        sizes = np.bincount(authors)
        folds = np.concatenate([np.arange(size) * FOLDS // size for size in sizes])
        cosines = np.empty((len(authors), len(sizes)))
        distances = np.empty((*cosines.shape, 2))
        for held in (folds == fold for fold in range(FOLDS)):
            styles = Styles.of(frequencies[~held], authors[~held])
            cosines[held], distances[held], _ = styles.measure(frequencies[held])
        means = by_author(cosines, authors)
        leads = np.diag(means)[:, None] - means  # of each author over each, on the first's samples
        scarcity = FEW_SAMPLES / (FEW_SAMPLES + 1 / np.mean(1 / sizes))
        handicaps = scarcity * (leads.T - leads).mean(axis=1) / 2
        cosines += handicaps
        own = authors[:, None] == np.arange(len(sizes))
        # If margins are normal about m for the author and -m for a rival, a margin x has the log
        # odds 2 m x / variance. Few samples leave m uncertain, so its standard error comes off.
        margins = (cosines[own][:, None] - cosines)[~own]
        variance = margins.var() + _TINY
        margin = max(margins.mean() - np.sqrt(variance / len(authors)), 0) * _NEW_WORK
        medians = [np.median(distances[authors == a, a], axis=0) for a in range(len(sizes))]
        usual = np.maximum(medians, distances[~own].mean(axis=0) / 20 + _TINY)  # all may be alike
        return cls(
            handicaps,
            float((cosines.argmax(axis=1) == authors).mean()),
            float(np.median(cosines[own])),
            usual,
            np.maximum((distances / usual)[own].std(axis=0), _LEAST_DEVIATION),
            float(2 * margin / variance),
        )

    def fit(self, cosines: F64, distances: F64) -> F64:
        """1 or more for a text as like its nearest author as known texts are, and 0 for one unlike.

        It is the cosine as a share of the usual one, less the distances' excess over those of a new
        work. With fewer authors an outsider more often leans to one, so the distances weigh more.
        """
        nearest = cosines.argmax(axis=1)
        ratios = distances[np.arange(len(nearest)), nearest] / self.distances[nearest]
        excess = np.maximum(((ratios - 1) / self.deviations).mean(axis=1), 0) - _NEW_DISTANCE
        weight = _FIT_PER_DEVIATION / (len(self.distances) - 1)
        fits: F64 = cosines.max(axis=1) / max(self.cosine, _LEAST_COSINE) - weight * excess
        return fits

    def probabilities(self, cosines: F64) -> F64:
        """That of each author, given that a text is by one of them."""
        odds = np.exp(self.log_odds_per_cosine * (cosines - cosines.max(axis=1, keepdims=True)))
        shares: F64 = odds / odds.sum(axis=1, keepdims=True)
        return shares


def among_the_known(fits: F64, least: float) -> F64:
    """The probability that a text with this fit is by a known author: a half at the `least`."""
    shares: F64 = (1 + np.tanh(_LOG_ODDS_PER_FIT / 2 * (fits - least))) / 2
    return shares


def by_author(rows: Array, authors: I64) -> Array:
    """The mean of each author's rows."""
    return np.array([rows[authors == a].mean(axis=0) for a in range(authors.max() + 1)])


def _squares(rows: F32) -> F32:
    squares: F32 = np.einsum("st,st->s", rows, rows)
    return squares


def _root(squares: F32) -> F64:
    roots: F64 = np.sqrt(np.maximum(squares, _TINY, dtype=np.float64))
    return roots
