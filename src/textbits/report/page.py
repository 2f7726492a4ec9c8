"""`report`: a result as one HTML page that needs no other file, no script and no network."""

import io
import re
import threading
import warnings
from importlib.resources import files

import jinja2
from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure

from textbits import __version__
from textbits.core.atomic import StrPath
from textbits.core.display import printable
from textbits.core.outputs import REPORT, write_output
from textbits.jobs.compare import Comparison
from textbits.jobs.filter import Summary
from textbits.jobs.profile import Profile
from textbits.report.axes import short_label
from textbits.report.charts import require
from textbits.report.contents import Panel, comparison_page, profile_page, summary_page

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
