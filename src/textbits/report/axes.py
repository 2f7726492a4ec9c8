"""What all plots share: the axes, the colours, and labels that stay plain text."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import takewhile
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from rich.cells import cell_len

from textbits.core.display import show

# Blue and orange stay apart for colour-blind readers.
COLOURS = "#2563a8", "#d9701a"
# Each is dark enough for text on white.
PALETTE = (
    *COLOURS,
    *("#1b8a5a", "#c2273b", "#7b4fb5", "#8a5a2b", "#d04fa0", "#0f93a8", "#7f8500", "#1f2937"),
)
GREY = "#6b7280"
RULE = "#e3e6ea"


def styled_axes(ax: Axes | None, height: float = 4.0, grid: str = "", width: float = 0) -> Axes:
    """The caller's axes, or new ones in pyplot, with little ink besides the data."""
    if ax is None:
        from matplotlib import pyplot

        size = width or max(6.4, 1.1 * height), height
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
    ax.set_axisbelow(True)
    for axis in grid:
        getattr(ax, f"{axis}axis").grid(color=RULE)
    return ax


def short_label(value: object, cells: int = 20, keep_end: bool = False) -> str:
    """A label of at most so many cells, with its control characters spelled out.

    >>> short_label("anticonstitutionnel", 8), short_label("data/2024/may", 8, keep_end=True)
    ('anticon…', '…024/may')
    """
    text = show(value)
    if len(text) <= 2 * cells and cell_len(text) <= cells:
        return text
    step = -1 if keep_end else 1
    text = text[::step][: 2 * cells]
    while cell_len(text) >= cells:
        text = text[:-1]
    return f"{text}…"[::step]


def short_names(ids: Sequence[object], cells: int) -> list[str]:
    """Labels for ids that may be paths, without the folders that they all share.

    >>> short_names(["data/may/", "data/june/a.txt"], 20)
    ['may', 'june/a.txt']
    """
    paths = [str(name).rstrip("/").split("/") for name in ids]
    folders = zip(*(path[:-1] for path in paths), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, folders)))
    names = ["/".join(path[shared:]) for path in paths]
    labels = [short_label(name, cells) for name in names]
    if len(set(labels)) < len(set(names)):
        return [short_label(name, cells, keep_end=True) for name in names]
    return labels


def as_plain_text(labels: Iterable[str]) -> dict[str, Any]:
    """Text properties under which `$` is a dollar sign, with fonts for the labels' scripts."""
    missing = set(map(ord, "".join(labels)))
    missing -= _characters(font_manager.findfont(font_manager.FontProperties()))
    families = list(rcParams["font.family"])
    if missing:
        _add_new_fonts()
    upright = (
        f for f in font_manager.fontManager.ttflist if (f.weight, f.style) == (400, "normal")
    )
    for font in sorted(upright, key=lambda font: ("Sans" not in font.name, font.name)):
        if missing and "Last Resort" not in font.name and missing & _characters(font.fname):
            missing -= _characters(font.fname)
            families.append(font.name)
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def label_rows(ax: Axes, labels: Sequence[str], **style: Any) -> None:
    """Name the rows at 0, 1, ..., from the top down."""
    ax.set_yticks(range(len(labels)), labels, **as_plain_text(labels), **style)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def add_legend(ax: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """A legend above the plot, where it hides nothing and can spread over the row labels."""
    handles, labels = zip(*entries, strict=True)
    legend = ax.legend(
        handles,
        labels,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=2,
        frameon=False,
        borderaxespad=0,
        handlelength=1.4,
        columnspacing=1.2,
    )
    for text in legend.get_texts():
        text.set(**as_plain_text(labels))


def use_log_scales(ax: Axes) -> None:
    """Make both axes logarithmic, with ticks such as 1, 10, 100 and 1k."""
    ax.set(xscale="log", yscale="log")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(LogLocator())
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(_compact))


def percent(value: float, _: object) -> str:
    """A share as a tick label, with no trailing zeros."""
    return f"{100 * value:g}%"


def _compact(value: float, _: object) -> str:
    for size, letter in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if value >= size:
            return f"{value / size:g}{letter}"
    return f"{value:g}"


@cache
def _add_new_fonts() -> None:
    """Matplotlib lists the system's fonts once, and so misses any that are installed later."""
    listed = {font.fname for font in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - listed):
        with suppress(OSError, RuntimeError):  # as for a font of bitmaps
            font_manager.fontManager.addfont(path)


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # Matplotlib's list of fonts outlives an uninstalled one
        return frozenset()
