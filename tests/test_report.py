import html
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from selectolax.lexbor import LexborHTMLParser

import textbits as tb
from textbits import plot

EXAMPLES = Path(__file__).parents[1] / "examples"
ODD = ["$\\nope{$", "<script>x</script>", "</svg>&amp;", "紅樓夢", "مرحبا", "\x1b[2J", "{{7*7}}"]
ODD_TEXT = " ".join([*ODD, "W" * 5000])
OPTIONS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
# The page is framed, as Chromium's own window cannot be as narrow as a phone.
FRAME = """<meta charset="utf-8"><iframe style="width:%dpx;height:800px" srcdoc="%s"></iframe>
<script>onload = () => {
  const page = frames[0].document, box = (node) => node.getBoundingClientRect();
  const labels = [...page.querySelectorAll("svg text")];
  const outside = (a, b) => a.left < b.left || a.right > b.right;
  document.body.textContent = JSON.stringify({
    sideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    labels: labels.filter((text) => box(text).width > 0).map((text) => text.textContent),
    spilled: labels.filter((text) => outside(box(text), box(text.closest("figure")))).length,
    smallest: Math.min(...labels.map(
      (text) => parseFloat(text.style.fontSize) * Math.hypot(text.getCTM().a, text.getCTM().b))),
  });
}</script>"""


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def odd_pages():
    names = "<img src=x>$", "_" + "名" * 300
    results = (
        tb.compare(ODD_TEXT, "plain words", "whitespace", names=names),
        tb.analyze([ODD_TEXT, "plain words"], "whitespace"),
    )
    return [plot.report(result) for result in results]


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_frequency_bars(ax):
    assert plot.frequencies(tb.count("abracadabra", "letters"), 2, ax=ax) is ax
    assert labels(ax) == ["a", "b"]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([5 / 11, 2 / 11])


@pytest.mark.parametrize(("draw", "value"), [(plot.bigrams, 0.2), (plot.transitions, 0.5)])
def test_heat_maps_have_the_first_symbol_in_rows(ax, draw, value):
    draw(tb.count("abracadabra", "letters", 2), 3, ax=ax)
    assert labels(ax) == ["a", "b", "r"]
    assert ax.images[0].get_array()[[0, 1], [1, 0]].tolist() == [value, 0]


def test_word_shift_points_to_the_side(ax):
    plot.word_shift(tb.compare("le chat dort", "le chien dort"), 2, ax=ax)
    assert labels(ax) == ["chat", "chien"]
    assert [bar.get_width() for bar in ax.patches[:2]] == pytest.approx([-1 / 6, 1 / 6])


def test_curves_end_at_the_texts_own_figures():
    counts = tb.count(EXAMPLES, order=2)
    zipf, heaps, entropy = (
        draw(counts, ax=Figure().add_subplot()).lines
        for draw in (plot.rank_frequency, plot.vocabulary_growth, plot.entropy_by_order)
    )
    assert (len(zipf), len(heaps)) == (2, 2)
    assert zipf[0].get_xydata()[0].tolist() == [1, counts.most_common(1)[0][1]]
    assert heaps[0].get_xydata()[-1] == pytest.approx([counts.total, len(counts)])
    assert entropy[0].get_ydata() == pytest.approx([counts.entropy(), counts.conditional_entropy()])


def test_the_distance_matrix_groups_similar_texts(ax):
    texts = {"in/x1": "a a b", "in/y1": "c d", "in/x2": "a b", "in/y2": "c d d d"}
    plot.distances(tb.distances(texts, "jensen-shannon"), ax=ax)
    assert labels(ax) == ["x1", "x2", "y1", "y2"]
    assert ax.images[0].get_array()[0, 2] == 1


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_dollar_in_a_label_is_no_formula():
    text = "$\\nope{$ $\\nope{$ b"
    counts = tb.count(text, "whitespace", 2)
    comparison = tb.compare(text, "b", "whitespace", names=("$\\no{$", "b"))
    matrix = tb.distances(dict.fromkeys(ODD, "a"))
    drawings = [
        (plot.frequencies, counts),
        (plot.bigrams, counts),
        (plot.word_shift, comparison),
        (plot.distances, matrix),
    ]
    for draw, source in drawings:
        ax = draw(source, ax=Figure().add_subplot())
        ax.figure.savefig(io.BytesIO(), format="png")
        assert ODD[0] in labels(ax)


@pytest.mark.parametrize("name", sorted(set(plot.__all__) - {"report"}))
def test_a_plot_refuses_what_it_cannot_draw(name):
    with pytest.raises(tb.TextbitsError, match="not str"):
        getattr(plot, name)("a text")
    with pytest.raises(tb.TextbitsError, match=r"nothing to plot|not Counts"):
        getattr(plot, name)(tb.count("", order=2))


def test_users_text_stays_text_in_a_page(odd_pages):
    for page in odd_pages:
        tree = LexborHTMLParser(page)
        assert not tree.css("script, img, link, iframe")
        assert "\x1b" not in page
        assert "://" not in page
        shown = {node.text() for node in tree.css("svg text")}
        assert shown >= {term.replace("\x1b", r"\x1b") for term in ODD}
        assert all(figure.css_first("figcaption").text() for figure in tree.css("figure"))
        ids = [node.id for node in tree.css("[id]")]
        assert len(ids) == len(set(ids))


def test_a_page_does_not_grow_with_the_corpus():
    words = [f"w{n}" for n in np.random.default_rng(0).zipf(1.1, 200_000)]
    assert len(plot.report(tb.analyze([" ".join(words), "x" * 3_000_000]))) < 300_000


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", ["", "a", "42"])
def test_next_to_nothing_still_makes_a_page(text):
    results = [tb.analyze([text])] + ([tb.compare(text, text)] if text == "a" else [])
    for result in results:
        assert "nan" not in LexborHTMLParser(plot.report(result)).body.text()


def test_the_commands_write_the_same_page_each_time(cli, tmp_path):
    a, b = EXAMPLES / "le-phare.txt", EXAMPLES / "le-marche.txt"
    assert "bits apart" in cli("compare", a, b, "--html", tmp_path / "c.html").stdout
    expected = plot.report(tb.compare(a, b, names=(str(a), str(b))))
    assert (tmp_path / "c.html").read_text("utf-8") == expected
    assert "<h1>le-phare.txt against le-marche.txt</h1>" in expected
    assert cli("analyze", EXAMPLES, "--html", tmp_path / "a.html").returncode == 0
    assert (tmp_path / "a.html").read_text("utf-8").count("<svg") == 9
    assert cli("analyze", tmp_path / "a.html", "--html", tmp_path / "a.html").returncode == 2


@pytest.mark.slow
@pytest.mark.parametrize(("which", "width"), [(0, 375), (1, 375), (0, 1200)])
def test_a_browser_shows_the_page_whole(odd_pages, tmp_path, which, width):
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    frame = tmp_path / "frame.html"
    frame.write_text(FRAME % (width, html.escape(odd_pages[which])), "utf-8")
    call = [chromium, *OPTIONS.split(), f"--user-data-dir={tmp_path / 'profile'}", frame.as_uri()]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        call.append("--no-sandbox")  # Chromium will not start as root with it
    dom = subprocess.run(call, capture_output=True, check=True, timeout=120).stdout
    seen = json.loads(LexborHTMLParser(dom).body.text())
    assert (seen["sideways"], seen["spilled"]) == (False, 0)
    assert {"紅樓夢", "مرحبا"} <= set(seen["labels"])
    assert seen["smallest"] >= 7.5


@pytest.mark.slow
def test_a_home_that_cannot_be_written_gives_no_warning(tmp_path):
    own = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "MPL"))}
    (home := tmp_path / "a file").touch()
    command = [sys.executable, "-c", "import textbits.plot"]
    result = subprocess.run(command, env=own | {"HOME": str(home)}, capture_output=True, check=True)
    assert b"MPLCONFIGDIR" not in result.stderr
