import json
from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import zscore

import textbits as tb

RNG = np.random.default_rng(0)
TEXTS = [" ".join(f"w{n}" for n in RNG.zipf(1.5, size)) for size in RNG.integers(50, 300, 12)]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("measure", ["jensen-shannon", "burrows-delta", "cosine-delta"])
def test_the_matrix_matches_scipy(measure, threads):
    counts = [Counter(text.split()) for text in TEXTS]
    pooled = sum(counts, Counter())
    terms = sorted(pooled, key=lambda term: (-pooled[term], term))
    shares = np.array([[each[term] / each.total() for term in terms] for each in counts])
    scores = zscore(shares[:, :20], ddof=1)
    expected = {
        "jensen-shannon": pdist(shares, "jensenshannon") ** 2 / np.log(2),
        "burrows-delta": pdist(scores, "cityblock") / 20,
        "cosine-delta": pdist(scores, "cosine"),
    }
    result = tb.distances(TEXTS, measure, commonest=20, threads=threads)
    assert result.matrix == pytest.approx(squareform(expected[measure]))
    assert (result.matrix == result.matrix.T).all()


def test_corpora_and_their_neighbours():
    corpora = {"x": TEXTS[:3], "far": "q r", "twin": TEXTS[:3], "y": TEXTS[3:]}
    result = tb.distances(corpora, "jensen-shannon", order=2)
    assert result.matrix[0, 3] == pytest.approx(tb.compare(TEXTS[:3], TEXTS[3:], order=2).js)
    assert result.nearest().neighbour == ["twin", "x", "x", "x"]
    assert result.nearest(9).neighbour[:3] == ["twin", "y", "far"]
    assert result.to_arrow().column_names == ["id", *corpora]
    assert "twin" in repr(result)


@pytest.mark.parametrize("measure", ["jensen-shannon", "burrows-delta", "cosine-delta"])
def test_equal_texts_are_not_apart(measure):
    result = tb.distances(["a b c c c"] * 7, measure, ids="iiiiiii")
    assert result.matrix == pytest.approx(np.zeros((7, 7)))
    assert len(result.table().columns) == 8


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["a", "b"], {}, "at least 3"),
        ([], {}, "at least 3"),
        ({"x": "a", "y": "!", "z": "b"}, {}, "'y' has no words"),
        (["a"] * 5001, {}, "limit is 5,000"),
        (["a"] * 3, {"ids": [1]}, "1 ids for 3"),
        (["a"] * 3, {"measure": "delta"}, "Choose from"),
    ],
)
def test_refusals(texts, options, message):
    with pytest.raises(tb.TextbitsError, match=message):
        tb.distances(texts, **options)


def test_the_command(cli, tmp_path):
    paths = [tmp_path / name for name in ("a.txt", "b.txt", "c.txt")]
    for path, text in zip(paths, ["a a b\na", "c c c\nb", "a a a\nb b"], strict=True):
        path.write_text(text)
    rows = json.loads(cli("distances", tmp_path, "--format", "json").stdout)
    assert (rows[0]["id"], rows[0]["neighbour"]) == (str(paths[0]), str(paths[2]))
    flags = "--per", "line", "--matrix", "--format", "json"
    assert len(json.loads(cli("distances", *paths, *flags).stdout)) == 6
    assert len(json.loads(cli("distances", *paths, "--corpora", *flags).stdout)) == 3
