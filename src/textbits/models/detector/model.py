"""How a model lies in memory and in its file. It holds hashes and costs, and no text.

A *variety* is a language in one script. The varieties of one script that were trained together make
a *group*. Each has a *column* in the group's rows of costs, so one row gives a word's cost in all
of them. A group has three hash tables:

    n-grams  a character with up to three before it
             key: 24 bits of hash, 8 of least cost; row: 4 bits per column, the cost above that
    common   a word that many languages use
             key: the same; row: 8 bits per column
    listed   any other word, with a key for each of the few languages that use it
             key: 14 bits of hash, 8 of column, 6 of cost, 4 of lead; no row

A script may have any number of groups. Those marked `rare` follow its first, and are consulted only
about a text that the first explains badly. A *decoy* is a variety of the language `und`, such as
lorem ipsum: it is there to take texts that would otherwise pass for a language.

A bucket is one cache line of 16 keys and never overflows into the next: what does not fit was the
least useful, and is left out. Costs are whole numbers of quarter bits. A listed word's *lead* is
the number of bits by which its language beats every language that does not list it.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from textbits.core import container
from textbits.core.arrays import I32, I64, U8, U32, Array, Grid, aligned_zeros
from textbits.core.intrinsics import choose, first_bit, load64, mix
from textbits.core.jit import inline
from textbits.core.simd import BUCKET, LANES, matches
from textbits.models.detector.scripts import LATIN, SCRIPTS

DATA = Path(__file__).with_name("data")
TUNING = DATA / "tuning.json"  # see `tuned`
NO_LANGUAGE, NO_SCRIPT_CODE = "und", "Zzzz"

BIT = 4  # one bit, as a cost
NGRAM_STEP, LISTED_STEP = 3, 2  # the cost of one unit in an n-gram's row, and in a listed key
ORDER, CHARACTER_BITS = 4, 16  # an n-gram is packed in 64 bits, with its last character lowest
BOUNDARY = 0x20  # the character before and after a word
ROW_KEY_SHIFT, FLOOR_MASK = 8, 0xFF
LISTED_KEY_SHIFT, COLUMN_SHIFT, COST_SHIFT = 18, 10, 4
WIDEST_GROUP, HIGHEST_LISTED_COST, HIGHEST_LEAD = 256, 63, 15
EXCLUDED = 1 << 28  # the prior cost of a column that is no candidate; no other prior has this bit

# The rows of `Tables.columns`. The first two change with a call's candidates and priors: OBSCURITY
# is a variety's own `prior`, or 0 if candidates are given. LANGUAGE is an index, or -1 for a decoy.
PRIOR, OBSCURITY, UNLISTED, CAP, CREDIT, LANGUAGE, NEAR_RARE, WARY, ROMANISED, JAPANESE = range(10)
# The columns of `Tables.scripts`: a script's first group, or -1; the end of the groups
# that are always consulted, and of all; the least prior cost in the others; and its standing.
FIRST_GROUP, USUAL_END, GROUPS_END, RARE_PRIOR, STANDING = range(5)
# Standings: no candidate uses the script; only romanised ones do; some do.
UNUSED, LAST_RESORT, USED = range(3)
_LEAST_RARITY = 4 * BIT  # a rare group that is nearer the likeliest candidate is always consulted
_PADDING_COLUMN = EXCLUDED, 0, 1 << 16, 0, 0, -1, 0, 0, 0, 0

_ODD, _OTHER_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)


class Variety(NamedTuple):
    """A language in one script, and its costs in bits.

    A text pays `prior` for being in the language, unless candidates are given, and `rarity` for
    being in this script of it. A word pays `unlisted` if it has to be spelled out. One word counts
    at most `cap` against the language, since it may be a name or a loan. A `romanised`
    variety is a language typed in Latin letters instead of its own script. One that is `near_rare`
    has a close neighbour in a rare group, so it wins no text until that has been consulted.
    One that would lose its own sentences to a better known neighbour has a `credit` per word. If
    a sample of another language's words can pass for this one, the short cuts are `wary` of it.
    """

    language: str
    script: str
    prior: float
    rarity: float
    unlisted: float
    cap: float
    romanised: bool = False
    near_rare: bool = False
    credit: float = 0.0
    wary: bool = False


class Group(NamedTuple):
    """A script, its varieties, and the number of buckets in each table.

    With `pairs`, the tables hold words of two Han characters, as well as single ones.
    A `literal` group was saved by release 0.1.0, and is scored as it was then: every word counts
    once, as written.
    """

    script: str
    varieties: tuple[Variety, ...]
    grams: int
    common: int
    listed: int
    rare: bool = False
    pairs: bool = False
    literal: bool = False

    @property
    def width(self) -> int:
        """The number of columns, padded to whole vectors."""
        return len(self.varieties) + -len(self.varieties) % LANES

    @property
    def key_sizes(self) -> list[int]:
        """The number of keys in each table."""
        return [BUCKET * self.grams, BUCKET * self.common, BUCKET * self.listed]

    @property
    def row_sizes(self) -> list[int]:
        """The bytes in the rows of the n-grams and of the common words."""
        return [BUCKET * self.grams * self.width // 2, BUCKET * self.common * self.width]


class Layout(NamedTuple):
    """A group as kernels see it: its script's index in SCRIPTS, and where its parts start."""

    script: int
    first_column: int
    width: int
    ngram_keys: int
    common_keys: int
    listed_keys: int
    ngram_buckets: int
    common_buckets: int
    listed_buckets: int
    ngram_rows: int
    common_rows: int
    pairs: int
    literal: int


class Tables(NamedTuple):
    """A model as kernels see it."""

    layouts: Grid[I64]  # one `Layout` per group, sorted by script
    scripts: Grid[I64]  # one row per script in SCRIPTS
    keys: U32
    rows: U8
    columns: Grid[I32]  # PRIOR and the other rows, by column
    decisive_scripts: int  # one bit per script that settles a text's language by itself


class Model:
    """Groups, with their keys and their rows end to end."""

    def __init__(self, groups: Sequence[Group], keys: U32, rows: U8) -> None:
        self.groups, self.keys, self.rows = tuple(groups), keys, rows
        self.varieties: list[Variety | None] = []  # by column; None is padding
        self.script_columns: dict[str, slice] = {}
        key_starts = [0, *accumulate(size for group in groups for size in group.key_sizes)]
        row_starts = [0, *accumulate(size for group in groups for size in group.row_sizes)]
        self._layouts, self._rare = [], []
        for i, group in sorted(enumerate(groups), key=lambda each: SCRIPTS.index(each[1].script)):
            first, script = len(self.varieties), group.script
            self.varieties += [*group.varieties, *[None] * (group.width - len(group.varieties))]
            earlier = self.script_columns.get(script, slice(first, None))
            self.script_columns[script] = slice(earlier.start, len(self.varieties))
            columns = SCRIPTS.index(script), first, group.width
            tables = *key_starts[3 * i : 3 * i + 3], group.grams, group.common, group.listed
            self._rare.append(group.rare)
            rest = *row_starts[2 * i : 2 * i + 2], group.pairs, group.literal
            self._layouts.append(Layout(*columns, *tables, *rest))
        self.languages = sorted({v.language for v in self.varieties if v} - {NO_LANGUAGE})
        # The language and the script of each column. Column -1 stands for no language.
        none = NO_LANGUAGE, NO_SCRIPT_CODE
        self.labels = [(v.language, v.script) if v else none for v in [*self.varieties, None]]
        self.language_codes, self.script_codes = map(np.array, zip(*self.labels, strict=True))

    @staticmethod
    @cache
    def builtin() -> "Model":
        """The model that ships with textbits."""
        return container.open_packaged(DATA / "languages.tb", "Detector").restore(_BuiltinModel)

    @staticmethod
    def concatenate(models: Sequence["Model"]) -> "Model":
        """One model with the groups of all."""
        keys = np.concatenate([model.keys for model in models])
        rows = np.concatenate([model.rows for model in models])
        return Model([group for model in models for group in model.groups], keys, rows)

    @classmethod
    def from_saved(cls, saved: container.Saved) -> Self:
        """Check a file's groups. Keys and rows need no check: no value leads out of bounds."""
        groups = [_read_group(saved, settings) for settings in saved.settings["shelves"]]
        saved.require(groups, "list of groups")
        keys = saved.array("keys", np.uint32, sum(sum(group.key_sizes) for group in groups))
        rows = saved.array("rows", np.uint8, sum(sum(group.row_sizes) for group in groups))
        return cls(groups, keys, rows)

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The settings and the arrays to save. The format calls the groups "shelves"."""
        groups = [
            group._asdict() | {"varieties": [variety._asdict() for variety in group.varieties]}
            for group in self.groups
        ]
        return {"shelves": groups}, {"keys": self.keys, "rows": self.rows}

    @cached_property
    def tables(self) -> Tables:
        """What kernels read, with the model's own priors."""
        indices = {language: i for i, language in enumerate([NO_LANGUAGE, *self.languages], -1)}
        columns = [
            _column(variety, indices[variety.language]) if variety else _PADDING_COLUMN
            for variety in self.varieties
        ]
        decisive = 0
        for script, own in self.script_columns.items():
            # It has one language, and lists too few of its words to tell it from any other.
            first, *others = filter(None, self.varieties[own])
            decisive |= (not others and first.unlisted <= 1) << SCRIPTS.index(script)
        layouts = np.array(self._layouts, np.int64)
        costs = aligned_zeros((len(_PADDING_COLUMN), len(columns)), np.int32)
        costs[:] = np.rint(columns).T
        return Tables(layouts, self._scripts(costs[PRIOR]), self.keys, self.rows, costs, decisive)

    def tables_with(self, priors: Grid[I32]) -> Tables:
        """What kernels read, with the rows PRIOR and OBSCURITY of one call."""
        columns = aligned_zeros(self.tables.columns.shape, np.int32)
        columns[:] = *priors, *self.tables.columns[len(priors) :]
        return self.tables._replace(scripts=self._scripts(priors[PRIOR]), columns=columns)

    def _scripts(self, priors: I32) -> Grid[I64]:
        scripts = np.tile(np.array([-1, 0, 0, EXCLUDED, UNUSED]), (len(SCRIPTS), 1))
        starts = [layout.first_column for layout in self._layouts]
        least = np.minimum.reduceat(priors, starts).tolist()
        for g, layout in enumerate(self._layouts):
            row = scripts[layout.script]
            if row[FIRST_GROUP] < 0:
                row[FIRST_GROUP], row[USUAL_END] = g, g + 1
            elif self._rare[g] and least[g] >= min(
                least[row[FIRST_GROUP]] + _LEAST_RARITY, EXCLUDED
            ):
                row[RARE_PRIOR] = min(row[RARE_PRIOR], least[g])
            else:
                row[USUAL_END] = g + 1
            row[GROUPS_END] = g + 1
            row[STANDING] = USED if least[g] < EXCLUDED else row[STANDING]
        if scripts[LATIN, STANDING] == USED:
            latin = self.script_columns["Latn"]
            pairs = zip(self.varieties[latin], priors[latin].tolist(), strict=True)
            left = [v for v, prior in pairs if v and prior < EXCLUDED]
            if all(v.romanised for v in left) and (scripts[:, STANDING] == USED).sum() > 1:
                scripts[LATIN, STANDING] = LAST_RESORT
        return scripts

    def script_of(self, column: int) -> str:
        """The script of a column's group."""
        return next(script for script, own in self.script_columns.items() if column < own.stop)


class _BuiltinModel(Model):
    """It is pickled by name, since every process has its own copy."""

    def __init__(self, groups: Sequence[Group], keys: U32, rows: U8) -> None:
        super().__init__(tuned(groups, json.loads(TUNING.read_bytes())), keys, rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.builtin, ()


def tuned(groups: Sequence[Group], tuning: Mapping[str, Mapping[str, Any]]) -> list[Group]:
    """The groups, with some fields of some varieties replaced: `{"rn-Latn": {"credit": 0.25}}`."""

    def changed(variety: Variety) -> Variety:
        fields = tuning.get(f"{variety.language}-{variety.script}")
        return variety._replace(**fields) if fields else variety

    return [group._replace(varieties=tuple(map(changed, group.varieties))) for group in groups]


def _column(v: Variety, language: int) -> tuple[float, ...]:
    costs = BIT * (v.prior + v.rarity), BIT * v.prior, BIT * v.unlisted, BIT * v.cap, BIT * v.credit
    return *costs, language, v.near_rare, v.wary, v.romanised, v.script == "Jpan"


def _read_group(saved: container.Saved, settings: dict[str, Any]) -> Group:
    varieties = tuple(Variety(**variety) for variety in settings["varieties"])
    group = Group(**settings)._replace(varieties=varieties)
    if "rare" not in settings:  # as 0.1.0 wrote it
        group = group._replace(literal=True)
    saved.require(group.script in SCRIPTS[1:] and 0 < len(varieties) <= WIDEST_GROUP, "group")
    for buckets in (group.grams, group.common, group.listed):
        saved.require(isinstance(buckets, int) and 0 < buckets < 1 << 31, "table size")
    saved.require({*map(type, (group.rare, group.pairs, group.literal))} == {bool}, "group")
    for language, script, *costs in varieties:
        saved.require(isinstance(language, str) and isinstance(script, str), "language")
        saved.require(all(0 <= bits < 256 for bits in costs), "cost")
    return group


# These three serve NumPy arrays in training, and single numbers in kernels.
def ngram_hash(ngram: Any) -> Any:
    """The hash of up to four packed characters."""
    mixed = ngram * _ODD
    return (mixed ^ mixed >> np.uint64(32)) * _OTHER_ODD


def bucket_of(hashed: Any, buckets: int) -> Any:
    """Which bucket a hash belongs in."""
    return (hashed >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)


def fingerprint(hashed: Any, shift: int) -> Any:
    """The bits of a hash that a key holds. They are never 0, as an empty key is."""
    return np.maximum((hashed & np.uint64(0xFFFFFFFF)) >> np.uint64(shift), np.uint64(1))


_ngram_hash, _bucket_of, _fingerprint = inline(ngram_hash), inline(bucket_of), inline(fingerprint)


@inline
def word_hash(text: U8, start: int, end: int) -> np.uint64:
    """The hash of a padded text's word, with no branch for one of up to 16 bytes."""
    size = end - start
    spare = np.uint64(64 - 8 * min(size, 8))
    hashed = load64(text, start) << spare
    for i in range(start + 8, end - 8, 8):
        hashed = mix(hashed ^ _ODD, load64(text, i) ^ _OTHER_ODD)
    tail = load64(text, max(end - 8, start)) << spare
    return np.uint64(mix(mix(hashed ^ _ODD, tail ^ _OTHER_ODD) + np.uint64(size), _ODD))


@inline
def layout_of(tables: Tables, group: int) -> Layout:
    """One row of `tables.layouts`, with names."""
    r = tables.layouts[np.uint64(group)]
    return Layout(r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7], r[8], r[9], r[10], r[11], r[12])


@inline
def _find(keys: U32, first_key: int, buckets: int, hashed: np.uint64) -> int:
    start = BUCKET * np.int64(_bucket_of(hashed, buckets))
    found = matches(keys, first_key + start, _fingerprint(hashed, ROW_KEY_SHIFT), ROW_KEY_SHIFT)
    return int(choose(found != 0, start + first_bit(found), -1))


@inline
def find_common(keys: U32, group: Layout, hashed: np.uint64) -> int:
    """A word's index in the table of common words, or -1."""
    return _find(keys, group.common_keys, group.common_buckets, hashed)


@inline
def find_ngram(keys: U32, group: Layout, history: np.uint64, order: int) -> int:
    """The index among the n-grams of the last `order` packed characters, or -1."""
    ngram = history & (np.uint64(-1) >> np.uint64(CHARACTER_BITS * (ORDER - order)))
    return _find(keys, group.ngram_keys, group.ngram_buckets, _ngram_hash(ngram))


@inline
def listed_bucket(group: Layout, hashed: np.uint64) -> int:
    """Where in the keys a word's bucket of the listed table starts."""
    return int(group.listed_keys + BUCKET * np.int64(_bucket_of(hashed, group.listed_buckets)))


@inline
def find_listed(keys: U32, group: Layout, hashed: np.uint64) -> tuple[int, int]:
    """A word's `listed_bucket`, and a mask of the keys in it that are the word's."""
    first = listed_bucket(group, hashed)
    return first, matches(keys, first, _fingerprint(hashed, LISTED_KEY_SHIFT), LISTED_KEY_SHIFT)


@inline
def unpack_listed(key: int) -> tuple[int, int, int]:
    """A listed key's column within its group, the word's cost there, and its lead as a cost."""
    cost = LISTED_STEP * ((key >> COST_SHIFT) & HIGHEST_LISTED_COST)
    return (key >> COLUMN_SHIFT) & (WIDEST_GROUP - 1), cost, BIT * (key & HIGHEST_LEAD)
