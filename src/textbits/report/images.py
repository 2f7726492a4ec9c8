"""A plot as an image file of its own."""

import io
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib import pyplot
from matplotlib.axes import Axes

from textbits.core.atomic import StrPath
from textbits.core.errors import check_choice
from textbits.core.outputs import IMAGE, write_output
from textbits.core.progress import note

FORMATS = ("svg", "png", "pdf")

_NO_GLYPH = r"Glyph \d+"
_SIGNATURE = "Made with textbits"  # by which a later run knows that it may replace the file


def image_format(path: StrPath) -> str:
    """The format that a file's extension asks for. With none, it is SVG."""
    return check_choice("kind of image", Path(path).suffix[1:].lower() or "svg", FORMATS)


def save_image(draw: Callable[[], Axes], path: StrPath, overwrite: bool) -> None:
    """Draw a plot with no window, and write it. The same plot gives the same bytes."""
    kind, content = image_format(path), io.BytesIO()
    tags = {
        "svg": {"Creator": _SIGNATURE, "Date": None},
        "png": {"Software": _SIGNATURE},
        "pdf": {"CreationDate": None},
    }
    pyplot.switch_backend("agg")
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": _SIGNATURE}
    with pyplot.rc_context(settings), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _NO_GLYPH)
        draw()
        pyplot.savefig(content, format=kind, dpi=150, metadata=tags[kind])
        pyplot.close()
    others = [each for each in caught if not re.match(_NO_GLYPH, str(each.message))]
    for each in others:
        warnings.warn(each.message, stacklevel=2)
    if len(others) < len(caught) and kind != "svg":  # whose viewer finds the fonts
        note(f"No installed font has all the characters in {path}. Install one, or draw an .svg.")
    if kind == "pdf":
        content.write(f"%{_SIGNATURE}\n".encode())
    with write_output(path, IMAGE, overwrite=overwrite) as stream:
        stream.write(content.getvalue())
