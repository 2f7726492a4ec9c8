"""Attribution, among made-up authors who each draw the same words with weights of their own."""

import json
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import textbits as tb
from textbits.counts.encoded import read_sequences
from textbits.counts.markers import Markers
from textbits.measures import delta
from textbits.tokens.tokenizer import WORDS_AND_PUNCTUATION

WORDS = [f"w{i}" for i in range(120)] + [",", ";"]
AUTHORS = "ann", "bob", "cy"


def write(author, words, seed=0):
    taste = np.random.default_rng(list(author.encode())).lognormal(0, 0.3, len(WORDS))
    rng = np.random.default_rng([seed, words, *author.encode()])
    return " ".join(rng.choice(WORDS, words, p=taste / taste.sum()))


KNOWN = {name: [write(name, 9000, 1), write(name, 9000, 2)] for name in AUTHORS}


@pytest.mark.parametrize("words", [500, 2000, 9000])
def test_each_text_goes_to_its_author(words):
    found = tb.attribute(KNOWN, [write(name, words) for name in AUTHORS])
    assert (found.id, found.author) == ([0, 1, 2], list(AUTHORS))
    assert (found.confidence > 0.9).all()
    assert found.accuracy == 1


def test_an_outsider_is_none_of_them_unless_one_must_be_named():
    texts = [write(f"stranger {i}", 2000) for i in range(10)]
    found, forced = (tb.attribute(KNOWN, texts, min_fit=fit) for fit in (delta.LEAST_FIT, None))
    assert found.author == [None] * 10
    assert (found.confidence > 0.5).all()
    assert forced.author == forced.nearest == found.nearest


def test_authors_who_cannot_be_told_apart_get_no_confidence():
    twins = {name: write("ann", 20_000, seed) for seed, name in enumerate("ab", 1)}
    found = tb.attribute(twins, [write("ann", 2000, seed) for seed in range(20)], min_fit=None)
    assert found.confidence.mean() < 0.65


def test_a_row_does_not_depend_on_the_other_disputed_texts():
    text = f"; {write('bob', 1500)} ,"
    alone, among = (
        tb.attribute(KNOWN, texts) for texts in (text, ["new , x " * 900, "!", text, "?"])
    )
    assert among[2][1:] == pytest.approx(alone[0][1:])
    assert (among.author[1], among.confidence[1], len(among.explain(1))) == (None, 0, 0)


def test_the_deciding_terms_are_those_that_differ():
    known = {"on": write("ann", 20_000, 1), "upon": write("ann", 20_000, 2).replace("w7 ", "upon ")}
    text = write("ann", 2000).replace("w7 ", "upon ")
    found = tb.attribute(known, text, "words")
    assert set(found.deciding[0].split()[:2]) == {"+[upon]", "-[w7]"}
    upon = next(row for row in found.explain(k=2) if row.term == "upon")
    words = tb.tokenize(text)
    assert upon.in_text == pytest.approx(1000 * words.count("upon") / len(words))
    assert (upon.in_nearest > 0, upon.in_runner_up, upon.weight > 0) == (True, 0, True)


def test_the_weights_add_up_to_the_gap_between_cosines_but_for_a_constant():
    found = tb.attribute(
        {n: KNOWN[n] for n in AUTHORS[:2]}, [write("ann", 2000, s) for s in (3, 4)]
    )
    sums = [found.explain(row, None).weight.sum() for row in (0, 1)]
    assert np.diff(sums) == pytest.approx(np.diff(found.cosines[:, 0] - found.cosines[:, 1]))


def test_cosines_are_those_of_the_textbook_formula():
    rng, authors = np.random.default_rng(0), np.repeat([0, 1, 2], [5, 8, 6])
    known, text = rng.random((19, 6)), rng.random((1, 6))
    means = np.array([np.sqrt(known[authors == a]).mean(axis=0) for a in range(3)])
    residuals = np.sqrt(known) - means[authors]
    within, centre = (residuals**2).sum(axis=0) / 16, means.mean(axis=0)
    metric = np.linalg.inv(residuals.T @ residuals / 19 + np.diag(within + means.var(axis=0)))
    between, x = means.var(axis=0, ddof=1), np.sqrt(text[0]) - centre
    centroids = (means - centre) * between / (between + 2 * within * (1 / 5 + 1 / 8 + 1 / 6) / 3)
    wanted = [x @ metric @ c / np.sqrt((x @ metric @ x) * (c @ metric @ c)) for c in centroids]
    assert delta.Styles.of(known, authors).measure(text)[0][0] == pytest.approx(wanted)


def test_markers_are_tokens_pairs_frames_and_shared_runs_of_letters(monkeypatch):
    monkeypatch.setattr("textbits.counts.markers.UNMASKED", 1)
    rng, tokens = np.random.default_rng(0), ["a", "a", "a", "walking", "singing", ",", "!"]
    documents = [list(rng.choice(tokens, rng.integers(6))) for _ in range(200)]
    read = read_sequences([list(map(" ".join, documents)), []], WORDS_AND_PUNCTUATION, 1, 1)
    markers = Markers.of(read)
    every = np.arange(len(markers))
    for (start, end), own in zip(pairwise(markers.documents), documents, strict=True):
        assert end - start == sum(map(str.isalpha, own))
        if end > start:
            masked = ["*" if len(token) > 1 else token for token in own]
            frames = [" ".join(masked[i : i + 3]) for i in range(len(own) - 2)]
            wanted = Counter([*own, *map(" ".join, pairwise(own)), *frames])
            wanted.update(["*ing"] * masked.count("*"))
            sample = np.array([[start, end]])
            counts = (markers.frequencies(sample, every)[0] * (end - start)).round()
            assert Counter(dict(zip(markers.spell(every), counts, strict=True))) == wanted
            assert set(markers.spell(markers.widespread(sample, np.ones(1), 99, 0))) == set(wanted)


def test_a_window_finds_where_the_author_changes():
    text = f"{write('ann', 5000)} {write('cy', 5000)}"
    length = len(tb.tokenize(text))
    found = tb.attribute(KNOWN, [text, "w1 w2"], window=1000, step=2000)
    assert found.start.tolist() == [0, 2000, 4000, 6000, 8000, length - 1000, 0]
    assert (found.end - found.start).tolist() == [1000] * 6 + [2]
    assert found.author[:2] + found.author[3:6] == ["ann"] * 2 + ["cy"] * 3


def test_no_disputed_text_gives_no_row():
    assert len(tb.attribute(KNOWN, [])) == len(tb.attribute(KNOWN, [], window=9)) == 0


@pytest.mark.parametrize(
    ("known", "options", "message"),
    [
        (["a", "b"], {}, "two or more"),
        ({"ann": KNOWN["ann"]}, {}, "two or more"),
        (KNOWN | {"dee": "too few"}, {}, "'dee' has only 2"),
        (KNOWN, {"step": 5}, "window"),
        (KNOWN, {"min_fit": float("nan")}, "min_fit"),
        (KNOWN, {"commonest": 10**6}, "commonest"),
    ],
)
def test_what_cannot_be_attributed_is_refused(known, options, message):
    with pytest.raises(tb.TextbitsError, match=message):
        tb.attribute(known, "w1 w2", **options)


def test_the_command_takes_paths_or_a_field(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {name: " ".join(own) for name, own in KNOWN.items()} | {"?": write("bob", 2000)}
    for name, text in texts.items():
        (tmp_path / f"{name.replace('?', 'unsigned')}.txt").write_text(text)
    records = (json.dumps({"author": name, "text": text}) for name, text in texts.items())
    (tmp_path / "all.jsonl").write_text("\n".join(records))

    def authors(*words):
        return [
            row["author"] for row in json.loads(cli("attribute", *words, "--format", "json").stdout)
        ]

    assert authors("ann.txt", "bob.txt", "--disputed", "unsigned.txt") == ["bob.txt"]
    assert authors("all.jsonl", "--by", "author", "--disputed-group", "?") == ["bob"]
    stranger = "ann.txt", "bob.txt", "--text", write("stranger", 2000)
    assert authors(*stranger) == [None]
    assert authors(*stranger, "--min-fit", "-inf") != [None]
    assert "none of them" in cli("attribute", *stranger).stdout
    assert (
        "both known and disputed"
        in cli("attribute", "ann.txt", "bob.txt", "--disputed", "bob.txt").stderr
    )


def test_an_outsider_who_leans_to_one_of_two_authors_is_betrayed_by_the_commonest_words():
    def draw(tastes, words, seed):
        ranks = np.arange(1, 1501)
        weights = np.prod(tastes, axis=0) / (ranks + 20)
        drawn = np.random.default_rng(seed).choice(ranks, words, p=weights / weights.sum())
        return " ".join(f"w{rank}" for rank in drawn)

    ann, bob, habits = np.random.default_rng(0).lognormal(0, 0.35, (3, 1500))
    habits[40:] = 1
    habits **= 1.5
    known = {"ann": draw([ann], 60_000, 1), "bob": draw([bob], 60_000, 2)}
    texts = [draw(tastes, 2000, seed) for tastes in ([ann], [ann, habits]) for seed in range(3, 8)]
    found = tb.attribute(known, texts)
    assert found.nearest == ["ann"] * 10
    assert found.author == ["ann"] * 5 + [None] * 5


@pytest.mark.parametrize(
    "line", ["ann bob --disputed x.txt y.txt", "--disputed new/x.txt new/y.txt ann bob"]
)
def test_a_second_disputed_path_is_not_taken_for_a_known_author(cli, line):
    assert "takes one path" in cli("attribute", *line.split()).stderr
