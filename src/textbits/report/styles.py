"""Texts by their style: a dendrogram, a map, and an attribution along a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize, to_hex
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox

from textbits.core.arrays import F64, I64
from textbits.core.errors import UsageError, check_choice
from textbits.core.field_values import as_number, as_text, distinct, sort_key, typed
from textbits.jobs.attribute import Attribution
from textbits.jobs.distances import MEASURES, Distances
from textbits.report.axes import (
    COLOURS,
    GREY,
    PALETTE,
    as_plain_text,
    label_rows,
    short_label,
    short_names,
    styled_axes,
)
from textbits.report.charts import require

Field = str | Sequence[Any] | None  # a field's name, or a value per text

MOST_LEAVES = 1000

_MARKERS = "os^DvP"  # with the palette, they tell 60 groups apart
_MOST_NUMBERS = 10  # distinct ones that get a colour each; more get a scale
_MOST_POINT_LABELS = 60
_ROW_INCHES = 0.15
_LEGEND_ROWS = 32
# Where a label may stand: its offset from its point, and which of its edges is there.
_SIDES = (
    *((5, 0, "left", "center"), (-5, 0, "right", "center")),
    *((0, 4, "center", "bottom"), (0, -5, "center", "top")),
    *((3, 8, "left", "bottom"), (-3, -8, "right", "top")),
)


def dendrogram(
    result: Distances,
    color: Field = None,
    label: Field = None,
    linkage: str = "ward",
    *,
    ax: Axes | None = None,
) -> Axes:
    """The texts as a tree, in which similar ones join first. New axes grow with their number.

    `color` and `label` are each a field of the corpus, or one value per text.
    """
    from scipy.cluster.hierarchy import leaves_list

    require(result, Distances)
    if (n := len(result.ids)) > MOST_LEAVES:
        raise UsageError(
            f"{n:,} texts are too many for a dendrogram: the limit is {MOST_LEAVES:,}. "
            "Group them, or draw a map."
        )
    groups, names, tree = _Groups.of(result, color), _names(result, label), result.tree(linkage)
    order, ax = leaves_list(tree), styled_axes(ax, max(3, 1 + _ROW_INCHES * n), "x", width=8)
    rows, heights, codes = np.argsort(order).tolist(), [0.0] * n, groups.codes.tolist()
    branches, colours = [], []
    for *children, height, _ in tree.tolist():
        pair = list(map(int, children))
        rows.append((rows[pair[0]] + rows[pair[1]]) / 2)
        heights.append(height)
        codes.append(codes[pair[0]] if codes[pair[0]] == codes[pair[1]] else -1)
        for child in pair:
            branches.append([(heights[child], rows[child]), (height, rows[child])])
            colours.append(groups.colour(codes[child]))
        branches.append([(height, rows[child]) for child in pair])
        colours.append(groups.colour(codes[-1]))
    ax.add_collection(LineCollection(branches, colors=colours, linewidths=1.1, capstyle="round"))
    ax.set(
        xlim=(1.02 * max(heights) or 1, 0), xlabel=f"{MEASURES[result.measure]}, {linkage} linkage"
    )
    ax.yaxis.tick_right()
    ax.spines["left"].set_visible(False)
    if len(groups.names) > 1 and color is not label:
        # Colours repeat, so a label that does not name its group gets that too.
        own = [groups.names[code] if code >= 0 else "" for code in groups.codes]
        pairs = zip(own, names, strict=True)
        names = [name if g.casefold() in name.casefold() else f"{g} · {name}" for g, name in pairs]
    points = 72 * ax.figure.bbox.height / ax.figure.dpi * ax.get_position().height
    label_rows(ax, [names[i] for i in order], fontsize=min(8.5, points / n))
    for text, i in zip(ax.get_yticklabels(), order, strict=True):
        text.set_color(groups.colour(codes[i]))
    return ax


def text_map(
    result: Distances, color: Field = None, label: Field = None, *, ax: Axes | None = None
) -> Axes:
    """The texts as points, near where they are alike. `color` and `label` are as in `dendrogram`.

    Labels that would overlap are left out. Past 60 texts, each group is named instead of each
    text, at its middle, unless `label` is given.
    """
    require(result, Distances)
    groups, names = _Groups.of(result, color), _names(result, label)
    points, shares = result.coordinates()
    ax, size = styled_axes(ax, 7.5, width=9.5), 36 if len(points) <= _MOST_POINT_LABELS else 22
    handles = []
    for code in np.unique(groups.codes).tolist():
        marker = "o" if code < 0 or groups.scale else _MARKERS[code // len(PALETTE) % len(_MARKERS)]
        style: dict[str, Any] = {"color": groups.colour(code), "marker": marker}
        x, y = points[groups.codes == code].T
        ax.scatter(x, y, size, edgecolors="white", lw=0.4, **style)
        handles += [Line2D([], [], linestyle="", markersize=5, **style)] * (code >= 0)
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.08)
    ax.set_xlabel(f"first axis of {MEASURES[result.measure]}: {shares[0]:.0%} of the variation")
    ax.set_ylabel(f"second axis: {shares[1]:.0%}")
    if groups.scale:
        ax.figure.colorbar(groups.scale, ax=ax, shrink=0.6).outline.set_visible(False)
    elif color is not None and len(groups.names) <= len(PALETTE) * len(_MARKERS):
        _side_legend(ax, handles, groups.names)
    codes = groups.codes.tolist()
    if len(points) > _MOST_POINT_LABELS and label is None and len(handles) > 1 and not groups.scale:
        codes, names = list(range(len(groups.names))), groups.names
        middles = np.array([_medoid(points[groups.codes == code]) for code in codes])
        grouped = groups.codes[groups.codes >= 0]
        spokes = np.stack([points[groups.codes >= 0], middles[grouped]], axis=1)
        colours = [groups.colour(code) for code in grouped]
        ax.add_collection(LineCollection(list(spokes), colors=colours, lw=0.6, alpha=0.3, zorder=0))
        points = middles
    _label_points(ax, points, names, [groups.colour(code) for code in codes])
    return ax


def attribution(result: Attribution, text: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each author's likeness to each window along a text: that with the id `text`, or the first.

    A band at the foot has the colour of the author who is named, and is blank for none of them.
    """
    require(result, Attribution)
    if "start" not in result.columns or not len(result):
        raise UsageError("This plot follows a window along a text. Give `window`, and a text.")
    chosen = result.id[0] if text is None else check_choice("text", text, dict.fromkeys(result.id))
    rows = np.flatnonzero([name == chosen for name in result.id])
    middles, cosines = (result.start[rows] + result.end[rows]) / 2, result.cosines[rows]
    edges = [0, *(middles[:-1] + middles[1:]) / 2, result.end[rows[-1]]]
    leads = np.bincount(cosines.argmax(axis=1), minlength=len(result.authors))
    shown = np.lexsort([-cosines.mean(axis=0), -leads])[: np.clip(np.count_nonzero(leads), 5, 10)]
    ax = styled_axes(ax, 4, "y", width=9)
    ax.plot(middles, np.delete(cosines, shown, axis=1), color="#d1d5db", linewidth=0.7)
    lines = []
    for author, colour in zip(shown, PALETTE, strict=False):
        marker = "o" * (len(rows) == 1)
        lines += ax.plot(middles, cosines[:, author], color=colour, linewidth=1.8, marker=marker)
        named = [i for i, row in enumerate(rows) if result.author[row] == result.authors[author]]
        bands = [(edges[i], edges[i + 1] - edges[i]) for i in named]
        ax.broken_barh(bands, (0, 0.035), color=colour, lw=0, transform=ax.get_xaxis_transform())
    ax.margins(y=0.12)
    ax.set(xlim=(0, edges[-1] or 1), ylabel="cosine with the author")
    ax.set_xlabel("words into the text; the band shows the answer, and is blank for none of them")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    title = short_label(as_text(chosen), 60, keep_end=True)
    ax.set_title(title, loc="left", fontsize=10, **as_plain_text([title]))
    _side_legend(ax, lines, short_names([result.authors[a] for a in shown], 24))
    return ax


@dataclass(frozen=True)
class _Groups:
    """Text `i` is in the group `names[codes[i]]`, or in none at -1."""

    names: list[str]
    codes: I64
    colours: list[str]
    scale: ScalarMappable | None = None  # for many numbers, such as years

    @classmethod
    def of(cls, result: Distances, field: Field) -> "_Groups":
        if field is None:
            return cls([""], np.zeros(len(result.ids), np.int64), [COLOURS[0]])
        found, places = distinct(typed(_values(result, field)))
        values = sorted((value for value in found if value is not None), key=sort_key)
        ranks = {value: rank for rank, value in enumerate(values)}
        codes = np.array([ranks.get(value, -1) for value in found])[places]
        names = [short_label(as_text(value), 24) for value in values]
        numbers = [number for number in map(as_number, values) if number is not None]
        if len(numbers) == len(values) > _MOST_NUMBERS:
            dark = colormaps["viridis"](np.linspace(0, 0.85, 64))
            scale = ScalarMappable(Normalize(numbers[0], numbers[-1]), ListedColormap(dark))
            return cls(names, codes, list(map(to_hex, scale.to_rgba(np.array(numbers)))), scale)
        return cls(names, codes, [PALETTE[i % len(PALETTE)] for i in range(len(values))])

    def colour(self, code: int) -> str:
        return self.colours[code] if code >= 0 else GREY


def _values(result: Distances, field: str | Sequence[Any]) -> list[Any]:
    values = result.field(field) if isinstance(field, str) else list(field)
    if len(values) != len(result.ids):
        raise UsageError(
            f"There are {len(values):,} values for {len(result.ids):,} texts. Give one each."
        )
    return values


def _names(result: Distances, label: Field) -> list[str]:
    if label is None:
        return short_names(result.ids, 40)
    return [short_label("" if v is None else as_text(v), 40) for v in _values(result, label)]


def _medoid(points: F64) -> F64:
    """The point nearest to the middle of them all."""
    nearest: F64 = points[np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin()]
    return nearest


def _side_legend(ax: Axes, handles: Sequence[Line2D], names: Sequence[str]) -> None:
    columns = -(-len(names) // _LEGEND_ROWS) or 1
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": columns}
    legend = ax.legend(handles, names, frameon=False, fontsize=8.5, **place)
    style = as_plain_text(names)
    for text in legend.get_texts():
        text.set(**style)


def _label_points(ax: Axes, points: F64, names: Sequence[str], colours: Sequence[str]) -> None:
    """Put each label on the first side of its point that is free, from the outermost point in."""
    ax.get_figure(root=True).draw_without_rendering()  # type: ignore[union-attr]
    style: dict[str, Any] = as_plain_text(names) | {"textcoords": "offset points", "fontsize": 8}
    style |= {"path_effects": [withStroke(linewidth=2, foreground="white")], "in_layout": False}
    style["zorder"] = 0.9  # under the points
    taken: list[Bbox] = []
    for i in np.argsort(-np.linalg.norm(points, axis=1), kind="stable")[:MOST_LEAVES].tolist():
        for x, y, across, down in _SIDES:
            text = ax.annotate(
                names[i], points[i], (x, y), ha=across, va=down, color=colours[i], **style
            )
            box = text.get_window_extent()
            if (
                ax.bbox.containsx(box.x0)
                and ax.bbox.containsx(box.x1)
                and not box.count_overlaps(taken)
            ):
                taken.append(box)
                break
            text.remove()
