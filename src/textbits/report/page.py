"""`report`: a result as one HTML page that needs no other file, no script and no network."""

import io
import re
import threading
import warnings
from functools import partial
from importlib.resources import files

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from textbits import __version__
from textbits.core.atomic import StrPath
from textbits.core.display import Section, printable, show
from textbits.core.outputs import REPORT, write_output
from textbits.core.table import Table
from textbits.jobs.compare import Comparison
from textbits.jobs.filter import Summary
from textbits.jobs.profile import Profile
from textbits.report.axes import COLOURS, label_rows, percent, short_label, styled_axes
from textbits.report.charts import require
from textbits.report.contents import Page, Panel, comparison_page, profile_page

_WIDTH = 4.3  # inches: a phone shows the figure at about its own size
# Labels stay text, so the browser finds their fonts, joins Arabic letters and lets them be copied.
_STYLE = {"svg.fonttype": "none", "font.size": 9.5, "text.color": "#1f2937"}
_drawing = threading.Lock()  # Matplotlib's settings are global


def report(
    result: Profile | Comparison | Summary,
    path: StrPath | None = None,
    *,
    title: str | None = None,
    overwrite: bool = False,
) -> str:
    """The page for what `analyze`, `compare` or `filter` returned. With `path`, it is saved too.

    It takes `overwrite` to replace a file that is not a report.
    """
    require(result, Profile, Comparison, Summary)
    if isinstance(result, Summary):
        page = summary_page(result)
    else:
        page = profile_page(result) if isinstance(result, Profile) else comparison_page(result)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(svg=_svg, short_label=short_label)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    heading = page.title if title is None else printable(title)
    text = template.render(page=page, title=heading, version=__version__)
    if path is not None:
        with write_output(path, REPORT, overwrite=overwrite, empty=_is_empty(result)) as stream:
            stream.write(text.encode())
    return text


def _is_empty(result: Profile | Comparison | Summary) -> bool:
    """Was there no text? A comparison is never made of none."""
    if isinstance(result, Summary):
        return not result.bytes
    return isinstance(result, Profile) and not result.words


def _svg(panel: Panel) -> Markup:
    """A panel's plot as an inline element. Matplotlib escapes the text in it."""
    buffer = io.StringIO()
    settings = _STYLE | {"svg.hashsalt": panel.title}  # ids that are stable, and differ by figure
    with _drawing, style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        figure = Figure((_WIDTH, panel.height), layout="constrained")
        panel.draw(ax=figure.add_subplot())
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(buffer, format="svg", metadata=blank, transparent=True)
    svg = buffer.getvalue()
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])  # each figure repeats these
    return Markup(re.sub(r' xmlns(:xlink)?="[^"]*"', "", svg, count=2))


_LANGUAGES = 20


def summary_page(summary: Summary) -> Page:
    """What there is nothing of is left out."""
    figures = [
        (show(summary.documents), "documents read"),
        (show(summary.kept), "documents kept"),
        (f"{summary.bytes / 1e6:,.2f} MB", "of text read"),
        (f"{summary.kept_bytes / 1e6:,.2f} MB", "of text kept"),
    ]
    panels, sections, rules = [], [], summary.by_reason()
    if len(rules):
        meaning = "A document counts only for the first rule that it fails."
        sections.append(Section("Dropped by each rule", meaning, rules))
        for unit in ("documents", "bytes"):
            draw = partial(_shares, rules.reason, rules[f"% of {unit}"] / 100)
            sentence = f"Each rule's share of all the {unit} read."
            panels.append(Panel(f"Dropped {unit}", sentence, draw, 2 + 0.2 * len(rules)))
    if len(summary.languages):
        meaning = f"The {_LANGUAGES} largest, at most."
        sections.append(Section("Kept in each language", meaning, summary.languages[:_LANGUAGES]))
    for reason, dropped in summary.reasons.items():
        own = summary.examples.take([each == reason for each in summary.examples.reason])
        if len(own):
            scores = [show(score) for score in own.score]
            table = Table({"text": own.text, "score": scores, "id": own.id})
            sections.append(Section(f"Dropped for {reason}", f"The first of {dropped:,}.", table))
    findings = [summary.headline()]
    return Page("What the filter kept", findings, figures, panels, sections, passages=True)


def _shares(names: list[str], shares: np.ndarray, *, ax: Axes) -> None:
    styled_axes(ax, grid="x").barh(np.arange(len(names)), shares, 0.76, color=COLOURS[0])
    ax.xaxis.set_major_formatter(percent)
    label_rows(ax, names)
