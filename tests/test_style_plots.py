"""The dendrogram, the map, an attribution along a text, and the graph of a chain."""

import json
from itertools import combinations

import numpy as np
import pytest
from matplotlib import font_manager, pyplot
from matplotlib.collections import PathCollection
from matplotlib.patches import FancyArrowPatch
from scipy.spatial.distance import pdist, squareform

import textbits as tb
from textbits import plot
from textbits.measures.pairwise import classical_scaling
from textbits.report import axes

pyplot.switch_backend("agg")


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


def write(author, seed, words=400):
    taste = np.random.default_rng(author).lognormal(0, 1, 60)
    drawn = np.random.default_rng([author, seed]).choice(60, words, p=taste / taste.sum())
    return " ".join(f"w{i}" for i in drawn)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    records = [
        {"author": f"$\\a{i % 8}$", "title": f"<t{i}>", "year": 1800 + i, "text": write(i % 8, i)}
        for i in range(200)
    ]
    path = tmp_path_factory.mktemp("styles") / "books.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def overlapping(texts):
    boxes = [text.get_window_extent().shrunk(1, 0.9) for text in texts]
    return any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_dendrogram_of_200_texts_names_each_and_keeps_authors_together(path):
    ax = plot.dendrogram(tb.distances(tb.read(path)), color="author", label="title")
    ax.figure.draw_without_rendering()
    labels = ax.get_yticklabels()
    assert {text.get_text() for text in labels} == {f"$\\a{i % 8}$ · <t{i}>" for i in range(200)}
    colours = [text.get_color() for text in labels]
    assert len(set(colours)) == 8
    assert colours == [colour for colour in colours[::25] for _ in range(25)]
    assert labels[0].get_fontsize() >= 7
    assert not overlapping(labels)


@pytest.mark.parametrize(("color", "entries"), [("author", 8), ("year:100", 2), ("year", 0)])
def test_a_map_has_a_point_per_text_and_no_label_on_another(path, color, entries):
    ax = plot.text_map(tb.distances(tb.read(path)), color)
    assert sum(len(c.get_offsets()) for c in ax.collections if isinstance(c, PathCollection)) == 200
    assert len(ax.get_legend().get_texts()) == entries if entries else len(ax.figure.axes) == 2
    assert len(ax.texts) >= max(entries, 2)
    assert not overlapping(ax.texts)


def test_scaling_keeps_the_distances_of_a_plane():
    apart = pdist(np.random.default_rng(0).random((9, 2)))
    points, shares = classical_scaling(squareform(apart) ** 2)
    assert (pdist(points), shares.sum()) == (pytest.approx(apart), pytest.approx(1))


@pytest.mark.parametrize("draw", [plot.dendrogram, plot.text_map])
def test_equal_texts_and_blank_values_are_drawn_but_wrong_fields_refused(draw, path):
    same = tb.distances(["a b"] * 2, "jensen-shannon")
    assert draw(same, ["x", None], [None, 1]).collections
    for result, field in (same, "author"), (same, ["x"]), (tb.distances(tb.read(path)), "nope"):
        with pytest.raises(tb.TextbitsError):
            draw(result, field)


@pytest.mark.parametrize("kind", ["svg", "png", "pdf"])
def test_the_command_replaces_its_own_images(cli, path, tmp_path, kind):
    files = tmp_path / f"tree.{kind}", tmp_path / f"map.{kind}"
    line = "distances", path, "--where", "year < 1809", "--color-by", "author"
    for _ in range(2):
        assert cli(*line, "--dendrogram", files[0], "--map", files[1]).returncode == 0
    assert all(kind.encode() in file.read_bytes()[:200].lower() for file in files)
    assert cli(*line, "--map", tmp_path / "map.bmp").returncode == 2


def test_an_attribution_is_a_line_per_author():
    known = {"a": write(1, 0, 4000), "b": write(2, 0, 4000)}
    found = tb.attribute(known, f"{write(1, 1)} {write(2, 1)}", window=200)
    drawn = {tuple(line.get_ydata()) for line in plot.attribution(found).lines}
    assert drawn == set(map(tuple, found.cosines.T))
    with pytest.raises(tb.TextbitsError, match="window"):
        plot.attribution(tb.attribute(known, "w1"))


def test_a_chain_has_an_arrow_per_likely_transition():
    ax = plot.markov_chain(tb.count("aaabab", "letters", 2), min_probability=0.5)
    assert sum(isinstance(patch, FancyArrowPatch) for patch in ax.patches) == 3
    assert sorted(text.get_text() for text in ax.texts) == ["0.50", "0.50", "1.00", "a", "b"]


@pytest.mark.parametrize(("kind", "notes"), [("png", 1), ("svg", 0)])
def test_characters_that_no_font_has_get_one_note(cli, tmp_path, kind, notes):
    word, image = "\U00017001\U00017002", tmp_path / f"trend.{kind}"  # Tangut
    rare = {ord(letter) for letter in word}
    if any(rare & axes._characters(path) for path in font_manager.findSystemFonts()):
        pytest.skip("A font here has these characters.")
    errors = cli("trends", word, "--text", f"{word} a " * 20, "--plot", image).stderr
    assert (errors.count("No installed font"), "Glyph" in errors) == (notes, False)


def test_a_font_that_is_installed_after_matplotlib_is_used(monkeypatch):
    manager, letter = font_manager.fontManager, "\U0001d49c"  # in STIX, which Matplotlib ships
    having = [font for font in manager.ttflist if ord(letter) in axes._characters(font.fname)]
    monkeypatch.setattr(manager, "ttflist", [f for f in manager.ttflist if f not in having])
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [f.fname for f in having])
    axes._add_new_fonts.cache_clear()
    assert axes.as_plain_text([letter])["fontfamily"][-1] in {font.name for font in having}
    axes._add_new_fonts.cache_clear()
