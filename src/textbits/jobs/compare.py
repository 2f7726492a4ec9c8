"""`compare`: how far apart two texts are, whether chance explains it, and which terms do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from textbits.core.arrays import F64, I64, largest, offsets_of
from textbits.core.columns import as_list
from textbits.core.display import Part, Result, as_text, printable
from textbits.core.errors import TextbitsError, UsageError, check_choice, check_whole
from textbits.core.field_values import distinct, is_blank
from textbits.core.grouping import Grouping
from textbits.core.progress import reported
from textbits.core.rows import Rows
from textbits.core.string_ops import gather
from textbits.core.table import Table
from textbits.corpus.groups import with_fields
from textbits.corpus.texts import Loaded, Texts, as_corpus
from textbits.counts.encoded import Sequences, Terms, read_sequences
from textbits.jobs.baseline import Baseline, baseline, even_edges, without_repeats
from textbits.measures import divergence, keyness
from textbits.measures.entropy import entropy
from textbits.tokens.tokenizer import Tokenizer

PSEUDOCOUNT = 0.5
RANKINGS = ("robust_bits", "bits", "g2", "log_ratio", "frequency")
MOST_PERMUTATIONS = 1_000_000
CAVEAT = "A difference does not name its cause: the two halves of one novel also differ."

_NOT_INDEPENDENT = "If documents share authors or sources, give that field as the unit to shuffle."
_BLOCK_WORDS, _BLOCK_CHARACTERS = 1000, 5000
_PARTS_OF_A_LONE_DOCUMENT = 10


def compare(
    a: Texts,
    b: Texts,
    tokenizer: str | Tokenizer = "words",
    order: int = 1,
    *,
    unit: str | tuple[Sequence[Any], Sequence[Any]] | None = None,
    names: Sequence[str] = ("A", "B"),
    permutations: int = 256,
    seed: int = 0,
    threads: int | None = None,
) -> "Comparison":
    """Compare the n-grams of one order in two texts or corpora. `names` label the two sides.

    The baseline permutes documents. If those of one author or source resemble each other, name that
    field as the `unit`, and it permutes whole authors. Texts in memory take two lists of labels.

    >>> result = compare("le chat dort", "le chien dort")
    >>> round(result.js, 3), result.terms.term[:2]
    (0.333, ['chat', 'chien'])
    """
    chosen = Tokenizer.of(tokenizer)
    check_whole("permutations", permutations, 1, MOST_PERMUTATIONS)
    check_whole("seed", seed)
    if isinstance(names, str) or len(names) != 2:
        raise UsageError(f"`names` must be two labels, such as ('May', 'June'), not {names!r}.")
    labels = None if unit is None else _labels(unit, a, b)
    read = read_sequences([a, b], chosen, order, threads)
    for side, (letter, name) in enumerate(zip("AB", names, strict=True)):
        if read.edges(side)[0] == read.edges(side)[-1]:
            raise TextbitsError(
                f"Side {letter}{'' if name == letter else f' ({name})'} is empty: it has no "
                f"{unit_name(chosen, order)}s. Give it a text that has some."
            )
    documents = np.diff(read.corpora).tolist()
    block: int | None = _BLOCK_CHARACTERS if chosen.by_character else _BLOCK_WORDS
    if labels is not None:
        (read, shared), block = _by_unit(read, labels), None
    first, second = (
        _side(str(names[i]), documents[i], read, i, texts if labels is None else [])
        for i, texts in enumerate((a, b))
    )
    js = divergence.js_divergence(first.counts, second.counts)
    chance = baseline(read, js, block, permutations, seed, threads)
    if labels is not None:
        chance = replace(chance, unit=unit if isinstance(unit, str) else "label", shared=shared)
    return Comparison(chosen, read.terms, first, second, chance)


def unit_name(tokenizer: Tokenizer, order: int) -> str:
    """What to call one term.

    >>> unit_name(Tokenizer("letters"), 2)
    'letter 2-gram'
    """
    return tokenizer.unit if order == 1 else f"{tokenizer.unit} {order}-gram"


@dataclass(frozen=True, eq=False, repr=False)
class Side:
    """One of the two texts. Its arrays run over the terms of both."""

    name: str
    documents: int
    counts: I64
    dispersion: F64
    lowest: F64  # each term's lowest frequency with one document left out

    @property
    def total(self) -> int:
        """The number of terms counted."""
        return int(self.counts.sum())

    @property
    def vocabulary(self) -> int:
        """The number of distinct terms."""
        return int(np.count_nonzero(self.counts))

    def to_dict(self) -> dict[str, Any]:
        """The name and the sizes."""
        return {key: getattr(self, key) for key in ("name", "documents", "total", "vocabulary")}

    def __repr__(self) -> str:
        return f"Side({self.to_dict()})"


class Comparison(Result):
    """Two texts side by side. All but `cosine` is in bits.

    `kl_ab` is D(a‖b) and `cross_entropy_ab` the cost of `a` under `b`. Both add 0.5 to the model's
    count of every term of either side, which keeps them finite. Nothing else is smoothed.
    """

    pseudocount = PSEUDOCOUNT

    def __init__(
        self, tokenizer: Tokenizer, terms: Terms, a: Side, b: Side, chance: Baseline
    ) -> None:
        self.tokenizer, self.order = tokenizer, terms.grams.shape[1]
        self.unit = unit_name(tokenizer, self.order)
        self.a, self.b = a, b
        self.baseline = chance
        self.js = chance.observed
        self.entropy_a, self.entropy_b = entropy(a.counts), entropy(b.counts)
        self.kl_ab = divergence.kl_divergence(a.counts, b.counts, PSEUDOCOUNT)
        self.kl_ba = divergence.kl_divergence(b.counts, a.counts, PSEUDOCOUNT)
        self.cross_entropy_ab = self.entropy_a + self.kl_ab
        self.cross_entropy_ba = self.entropy_b + self.kl_ba
        p, q = a.counts / a.total, b.counts / b.total
        self.cosine = min(float((p * q).sum() / np.sqrt((p * p).sum() * (q * q).sum())), 1.0)
        self._terms = terms

    @cached_property
    def terms(self) -> Table:
        """Every term, ranked as by `top`. The `bits` add up to `js`."""
        return self.top(None)

    @property
    def caveat(self) -> str:
        """What a difference does not show.

        :meta private:
        """
        return f"{CAVEAT} {_NOT_INDEPENDENT}" if self.baseline.unit == "document" else CAVEAT

    def top(self, k: int | None = 20, by: str = "robust_bits", side: str | None = None) -> Table:
        """The `k` terms that most set the sides apart, or set apart side `a` or `b`.

        `side` is where a term is more frequent, and `dispersion` its DP there. `robust_bits` is
        what is left of its `bits` when that side loses the document that helps the term most.
        Ties go by `bits`, then by code point.
        """
        columns = self._columns
        if check_choice("ranking", by, RANKINGS) == "frequency":
            scores = self.a.counts / self.a.total + self.b.counts / self.b.total
        else:
            scores = np.abs(columns[by])
        wanted = np.arange(len(scores))
        if side is not None:
            wanted = wanted[columns["side"] == check_choice("side", side, ("a", "b"))]
        if k is not None and check_whole("k", k):
            best = scores[wanted][largest(scores[wanted], k)]
            wanted = wanted[scores[wanted] >= best.min(initial=np.inf)]
        wanted = wanted[np.lexsort((-columns["bits"][wanted], -scores[wanted]))][:k]
        ranked = {name: column[wanted] for name, column in columns.items()}
        return Table({"term": self._terms.spell(wanted)} | ranked)

    def measures(self) -> Table:
        """The figures that have a value for each side."""
        rows = [
            ("documents", self.a.documents, self.b.documents),
            (f"{self.unit}s", self.a.total, self.b.total),
            ("distinct", self.a.vocabulary, self.b.vocabulary),
            ("entropy, bits", self.entropy_a, self.entropy_b),
            ("cross-entropy under the other", self.cross_entropy_ab, self.cross_entropy_ba),
            ("KL divergence from the other", self.kl_ab, self.kl_ba),
        ]
        return Table(dict(zip(("measure", "A", "B"), zip(*rows, strict=True), strict=True)))

    def to_dict(self, k: int | None = 20, by: str = "robust_bits") -> dict[str, Any]:
        """Every figure, and the `k` leading terms."""
        names = "order js cosine entropy_a entropy_b cross_entropy_ab cross_entropy_ba kl_ab kl_ba"
        return (
            {"a": self.a.to_dict(), "b": self.b.to_dict(), "tokenizer": self.tokenizer.preset}
            | {name: getattr(self, name) for name in [*names.split(), "pseudocount"]}
            | {"baseline": self.baseline.to_dict(), "terms": self.top(k, by).to_records()}
        )

    def to_arrow(self) -> Any:
        """`terms`, as a `pyarrow.Table`."""
        return self.terms.to_arrow()

    def summary(self, k: int | None = 20, by: str = "robust_bits") -> str:
        """What the command prints: the finding, the figures and `k` terms."""
        return as_text(self._parts(k, by))

    def _parts(self, k: int | None = 10, by: str = RANKINGS[0]) -> list[Part]:
        chance = self.baseline
        finding = [chance.sentence, self.caveat] if chance.significant else [chance.sentence]
        if (self.a.name, self.b.name) != ("A", "B"):
            finding[:0] = f"A: {printable(self.a.name)}", f"B: {printable(self.b.name)}", ""
        figures = [
            f"Jensen-Shannon divergence {self.js:.3g} bits; 95% of permutations give "
            f"{chance.low:.3g} to {chance.high:.3g}. Cosine {self.cosine:.3f}.",
            f"Cross-entropy and KL add {PSEUDOCOUNT} to each count of the other side.",
        ]
        return ["\n".join(finding), self.measures(), "\n".join(figures), self.top(k, by)]

    @cached_property
    def _columns(self) -> dict[str, Any]:
        a, b = self.a, self.b
        p, q = a.counts / a.total, b.counts / b.total
        in_a = p >= q
        lowest = np.where(in_a, a.lowest, b.lowest)
        return {
            "side": np.where(in_a, "a", "b"),
            "bits": divergence.js_contributions(a.counts, b.counts),
            "robust_bits": keyness.lead_bits(lowest, np.minimum(p, q)),
            "count_a": a.counts,
            "count_b": b.counts,
            "g2": keyness.g_squared(a.counts, b.counts, a.total, b.total),
            "log_ratio": keyness.log_ratio(a.counts, b.counts, a.total, b.total),
            "dispersion": np.where(in_a, a.dispersion, b.dispersion),
        }


def _labels(unit: Any, a: Texts, b: Texts) -> list[list[Any]]:
    """The unit of each document of each side."""
    if isinstance(unit, str):
        grouping = Grouping.parse(unit)
        fields = (reported(with_fields(t, "unit").field, grouping.field)[0] for t in (a, b))
        keyed = map(grouping.keys, fields)
        return [[keys[place] for place in places.tolist()] for keys, places in keyed]
    if not isinstance(unit, list | tuple) or len(unit) != 2 or str in map(type, unit):
        raise UsageError("`unit` is the name of a field, or two lists: each side's labels.")
    return [as_list(side) for side in unit]


def _by_unit(read: Sequences, labels: list[list[Any]]) -> tuple[Sequences, int]:
    """The two sides with one row for each unit, and how many units are on both."""
    found: list[list[Any]] = []
    places = []
    for letter, own, documents in zip("AB", labels, np.diff(read.corpora).tolist(), strict=True):
        if (lacking := sum(map(is_blank, own))) or len(own) != documents:
            fault = f"{len(own):,} labels" if len(own) != documents else f"{lacking:,} with no unit"
            raise TextbitsError(
                f"Side {letter} has {documents:,} documents and {fault}. "
                "Give each document a value for `unit`, or leave it out."
            )
        units, place = distinct(own)
        places.append(place + sum(map(len, found)))
        found.append(units)
    unit_of, rows = np.concatenate(places), read.rows
    order = np.argsort(unit_of, kind="stable")
    edges = rows.offsets * rows.ids.itemsize
    ids = gather(rows.ids.view(np.uint8), edges[order], edges[order + 1]).data.view(np.int32)
    joined = Rows(ids, offsets_of(np.bincount(unit_of, rows.lengths).astype(np.int64)))
    corpora = offsets_of(np.array(list(map(len, found))))
    return replace(read, rows=joined, corpora=corpora), len({*found[0]} & {*found[1]})


def _side(name: str, documents: int, read: Sequences, side: int, texts: Texts) -> Side:
    edges = _edges_of_parts(read, side, texts)
    spread = keyness.spread(read.postings(edges), np.diff(edges))
    return Side(name, documents, *spread)


def _edges_of_parts(read: Sequences, side: int, texts: Texts) -> I64:
    """What dispersion runs over: files that were cut up, else documents, else tenths of one."""
    edges = read.edges(side)
    choices = [edges, even_edges(edges, _PARTS_OF_A_LONE_DOCUMENT)]
    corpus = texts if isinstance(texts, Loaded) else as_corpus(texts)
    if corpus and any(source.per not in (None, "file") for source in corpus.sources):
        files = groupby(read.origins[side], lambda origin: origin.path)
        rows = [sum(1 if o.rows is None else len(o.rows) for o in run) for _, run in files]
        choices.insert(0, edges[offsets_of(np.array(rows))])
    parts = [without_repeats(choice) for choice in choices]
    return next((part for part in parts if len(part) > 2), parts[-1])
