"""Bars and curves. Each function draws on `ax`, or on new axes, and returns them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from textbits.core.arrays import Array
from textbits.core.display import is_number
from textbits.core.errors import TextbitsError, UsageError, check_whole
from textbits.core.field_values import distinct
from textbits.core.table import Table
from textbits.counts.counts import Counts
from textbits.jobs.analyze import entropy_table
from textbits.jobs.compare import Comparison, unit_name
from textbits.jobs.profile import Profile
from textbits.jobs.trends import Trends
from textbits.measures.laws import expected_vocabulary, fit_heaps, fit_zipf
from textbits.report.axes import (
    COLOURS,
    GREY,
    PALETTE,
    add_legend,
    as_plain_text,
    label_rows,
    percent,
    short_label,
    short_names,
    styled_axes,
    use_log_scales,
)

MOST_ROWS = 200

_MOST_TICKS = 25
_POINTS = 300  # on a curve, so that a plot's size does not grow with the corpus


def frequencies(
    source: Counts | Profile | Comparison, k: int = 20, order: int = 1, *, ax: Axes | None = None
) -> Axes:
    """Bars for the `k` commonest symbols or n-grams; a pair of bars for a Comparison."""
    require(source, Counts, Profile, Comparison)
    check_whole("k", k, 1, MOST_ROWS)
    if isinstance(source, Comparison):
        table, unit = source.top(k, "frequency"), source.unit
        terms, shares = table.term, [table.count_a / source.a.total, table.count_b / source.b.total]
    else:
        counts = source.word_counts if isinstance(source, Profile) else source
        table, unit = counts.table(k, order), unit_name(counts.tokenizer, order)
        terms = source.as_written(table.symbol) if isinstance(source, Profile) else table.symbol
        shares = [table.frequency]
    ax = _bars(ax, terms, shares)
    ax.set_xlabel(f"share of all {unit}s")
    ax.xaxis.set_major_formatter(percent)
    if isinstance(source, Comparison):
        add_legend(ax, _sides(source))
    return ax


def keywords(profile: Profile, *, ax: Axes | None = None) -> Axes:
    """Bars for the terms with the most TF-IDF weight in a corpus."""
    require(profile, Profile)
    ax = _bars(ax, profile.as_written(profile.keywords.term), [profile.keywords.weight])
    ax.set_xlabel("frequency × IDF, bits")
    return ax


def subjects(profile: Profile, *, ax: Axes | None = None) -> Axes:
    """Bars for what a corpus is about: each word's frequency in it, and in its language."""
    require(profile, Profile)
    found = profile.about
    ax = _bars(ax, profile.as_written(found.term), [found.per_million, found.language_per_million])
    ax.set_xlabel("per million words")
    names = "this corpus", "its language"
    add_legend(ax, [(Patch(color=c), name) for c, name in zip(COLOURS, names, strict=True)])
    return ax


def word_shift(
    comparison: Comparison, k: int = 24, by: str = "robust_bits", *, ax: Axes | None = None
) -> Axes:
    """Each leading term's bits, to the left for side A and to the right for side B.

    The pale end of a bar is what the term owes to a single document.
    """
    require(comparison, Comparison)
    table = comparison.top(check_whole("k", k, 1, MOST_ROWS), by)
    ax = styled_axes(ax, _height(len(table)), grid="x")
    signs = np.where(table.side == "a", -1, 1)
    colours = np.where(table.side == "a", *COLOURS).tolist()
    for bits, alpha in (table.bits, 0.3), (table.robust_bits, 1.0):
        ax.barh(range(len(table)), signs * bits, 0.72, color=colours, alpha=alpha)
    reach = 1.05 * float(table.bits.max()) or 1.0
    ax.set(xlim=(-reach, reach), xlabel="bits of divergence")
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.spines["left"].set_visible(False)
    ax.xaxis.set_major_locator(MaxNLocator(5, symmetric=True))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{abs(round(value, 15)):.3g}"))
    label_rows(ax, [short_label(term) for term in table.term])
    add_legend(ax, _sides(comparison))
    return ax


def baseline(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """The divergence found, beside that of the permutations and their 95% interval."""
    require(comparison, Comparison)
    chance = comparison.baseline
    ax = styled_axes(ax, 2.0, grid="x")
    ax.barh([0, 1], [chance.observed, chance.mean], 0.6, color=[COLOURS[0], "#b6bcc6"])
    ax.plot([chance.low, chance.high], [1, 1], "|-", color="black", linewidth=1, markersize=8)
    for row, value, end in (0, chance.observed, chance.observed), (1, chance.mean, chance.high):
        point = max(value, end), row
        ax.annotate(f"{value:.3g}", point, (5, 0), textcoords="offset points", va="center")
    ax.set_xlim(0, 1.25 * max(chance.observed, chance.high) or 1)
    ax.set_xlabel("Jensen-Shannon divergence, bits")
    ax.xaxis.set_major_locator(MaxNLocator(4))
    label_rows(ax, ["found", "by chance"])
    return ax


def rank_frequency(source: Counts | Profile | Comparison, *, ax: Axes | None = None) -> Axes:
    """Count against rank on log scales, with Zipf's law dashed over the ranks it was fitted to."""
    series, _ = _series(source)
    ax = styled_axes(ax, grid="xy")
    entries = []
    for (name, counts), colour in zip(series, COLOURS, strict=False):
        ranks = np.unique(np.geomspace(1, len(counts), _POINTS).round()).astype(np.int64)
        entries.append((_curve(ax, ranks, np.sort(counts)[-ranks], colour), name))
        if law := fit_zipf(counts):
            ends = np.array([1, law.ranks])
            line = _fit(ax, ends, law.constant / ends**law.exponent, colour)
            entries.append((line, f"Zipf, s = {law.exponent:.2f}"))
    use_log_scales(ax)
    ax.set(xlabel="rank", ylabel="count")
    add_legend(ax, entries)
    return ax


def vocabulary_growth(source: Counts | Profile | Comparison, *, ax: Axes | None = None) -> Axes:
    """The distinct symbols expected in a random sample of each size, with Heaps's law dashed."""
    series, unit = _series(source)
    ax = styled_axes(ax, grid="xy")
    entries = []
    for (name, counts), colour in zip(series, COLOURS, strict=False):
        law, total = fit_heaps(counts), int(counts.sum())
        sizes = np.geomspace(max(total // 1000, 1), total, 60).clip(max=total)
        entries.append((_curve(ax, sizes, expected_vocabulary(counts, sizes), colour), name))
        if law:
            ends = np.array([law.shortest, total])
            line = _fit(ax, ends, law.constant * ends**law.exponent, colour)
            entries.append((line, f"Heaps, β = {law.exponent:.2f}"))
    use_log_scales(ax)
    ax.set(xlabel=f"{unit}s read", ylabel=f"distinct {unit}s")
    add_legend(ax, entries)
    return ax


def entropy_by_order(source: Counts | Profile, *, ax: Axes | None = None) -> Axes:
    """Bits per symbol against the length of its context.

    A profile gives held-out figures. Counts give plug-in ones, hollow if they rest on too little.
    """
    require(source, Counts, Profile)
    if isinstance(source, Profile):
        table = source.entropy_by_order
        table = table.take([bits is not None for bits in table.held_out])
        held_out = {"bits": np.array(table.held_out), "supported": np.ones(len(table), bool)}
        table = Table(table.columns | held_out)
    else:
        table = entropy_table(f"{source.tokenizer.unit}s", source, source)
    require_some(len(table))
    ax = styled_axes(ax, grid="y")
    entries: list[tuple[Artist, str]] = []
    for unit, colour in zip(dict.fromkeys(table.unit), COLOURS, strict=False):
        rows = table.take(np.flatnonzero(np.array(table.unit) == unit))
        entries.append((_curve(ax, rows.order - 1, rows.bits, colour), unit))
        fills = np.where(rows.supported, colour, "white").tolist()
        ax.scatter(rows.order - 1, rows.bits, c=fills, edgecolors=colour, zorder=3, clip_on=False)
        for row in rows:
            point = row.order - 1, row.bits
            ax.annotate(f"{row.bits:.2f}", point, (4, 6), textcoords="offset points", color=colour)
    ax.set_xticks(range(table.order.max()))
    ax.set(xlim=(-0.25, table.order.max() - 0.55), ylim=(0, 1.12 * table.bits.max() or 1))
    ax.set(xlabel="symbols known before", ylabel="bits per symbol")
    add_legend(ax, entries)
    return ax


def trends(table: Table, *, ax: Axes | None = None) -> Axes:
    """A curve for each term of what `trends` returned: its rate in each group."""
    require(table, Table)
    if not {"group", "term", "per_million"} <= {*table.columns}:
        raise UsageError("This plot draws the table that trends returns. Pass that.")
    require_some(len(table))
    groups, places = distinct(table.group)
    terms, term_of = distinct(table.term)
    check_whole("The number of terms", len(terms), 1, len(PALETTE))
    numeric = all(map(is_number, groups))
    x = np.array(groups)[places] if numeric else places
    ax = styled_axes(ax, grid="y")
    entries: list[tuple[Artist, str]] = []
    for i, (term, colour) in enumerate(zip(terms, PALETTE, strict=False)):
        line = _curve(ax, x[term_of == i], table.per_million[term_of == i], colour)
        line.set(marker="o", markersize=4, clip_on=False)
        entries.append((line, short_label(term)))
    if not numeric:
        shown = range(0, len(groups), len(groups) // _MOST_TICKS + 1)
        names = [short_label(groups[i]) for i in shown]
        ax.set_xticks(shown, names, rotation=45, ha="right", **as_plain_text(names))
    elif x.dtype.kind == "i":  # no year 1862.5
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    by = short_label(table.by or "part of the text", 40) if isinstance(table, Trends) else "group"
    ax.set_xlabel(by, **as_plain_text([by]))
    ax.set(ylabel="per million", ylim=(0, None))
    add_legend(ax, entries)
    return ax


def require(source: object, *kinds: type) -> None:
    """Refuse what a plot cannot draw, such as the text in place of its counts."""
    if not isinstance(source, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise UsageError(
            f"This plot draws {wanted}, not {type(source).__name__}. "
            "Pass the result of count, analyze, compare, distances or trends."
        )


def require_some(symbols: int) -> None:
    """Refuse an empty plot."""
    if not symbols:
        raise TextbitsError("There is nothing to plot. Give a longer text.")


def _series(source: Counts | Profile | Comparison) -> tuple[list[tuple[str, Array]], str]:
    """The name and the counts of each curve, and what they count."""
    require(source, Counts, Profile, Comparison)
    if isinstance(source, Comparison):
        sides = zip(_sides(source), (source.a, source.b), strict=True)
        return [(name, side.counts[side.counts > 0]) for (_, name), side in sides], source.unit
    counts = source.word_counts if isinstance(source, Profile) else source
    require_some(counts.total)
    return [(f"{counts.tokenizer.unit}s", counts.occurrences())], counts.tokenizer.unit


def _sides(comparison: Comparison) -> list[tuple[Artist, str]]:
    names = short_names([comparison.a.name, comparison.b.name], 14)
    return [
        (Patch(color=colour), letter if name == letter else f"{letter}: {name}")
        for letter, name, colour in zip("AB", names, COLOURS, strict=True)
    ]


def _height(rows: int) -> float:
    return 1.2 + 0.2 * rows


def _bars(ax: Axes | None, terms: Sequence[Any], series: Sequence[Array]) -> Axes:
    require_some(len(terms))
    ax = styled_axes(ax, _height(len(terms)), grid="x")
    thickness = 0.76 / len(series)
    for i, values in enumerate(series):
        rows = np.arange(len(terms)) + thickness * (i - (len(series) - 1) / 2)
        ax.barh(rows, values, thickness, color=COLOURS[i])
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    label_rows(ax, [short_label(term) for term in terms])
    return ax


def _curve(ax: Axes, x: Array, y: Array, colour: str) -> Line2D:
    return ax.plot(x, y, color=colour, linewidth=2, marker="o" if x[0] == x[-1] else "")[0]


def _fit(ax: Axes, x: Array, y: Array, colour: str) -> Line2D:
    return ax.plot(x, y, color=colour, linewidth=1, linestyle="--")[0]
