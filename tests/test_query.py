"""The query language, against a matcher that tries every pattern on every token."""

import fnmatch
import random
import re
from functools import cache

import pytest

import textbits as tb
from textbits.core.strings import Strings
from textbits.query.matcher import checked_phrase, map_tokenised
from textbits.query.patterns import edit_distances
from textbits.query.syntax import Clause, parse_search


@cache
def distance(a, b):
    if not a or not b:
        return len(a + b)
    ways = [distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0])]
    if len(a) > 1 and a[:2] == b[1::-1]:
        ways.append(distance(a[2:], b[2:]) + 1)
    return min(ways)


def fits(chunk, token):
    if chunk.startswith("/"):
        return bool(re.fullmatch(chunk[1:-1], token))
    return any(
        distance(part[:-1], token) <= 1 if part.endswith("~") else fnmatch.fnmatchcase(token, part)
        for part in chunk.split("|")
    )


def random_word(rng, letters="abé"):
    return "".join(rng.choices(letters, k=rng.randint(1, 4)))


def random_chunk(rng, letters="abé"):
    a, b = random_word(rng, letters), random_word(rng, letters)
    patterns = [f"{a}*", f"*{a}", f"{a[0]}*{b[0]}*", f"{a}|{b}", f"{a}*|{b}", f"{a}~"]
    return rng.choice([a, a[:1], a[:2], *patterns, f"/{a[0]}(a|b)+/", f"/\\w{b[0]}.?/"])


def matches(texts, query, tokenizer=None):
    tokenizer = tokenizer or tb.Tokenizer()
    phrase = checked_phrase(query, tokenizer)

    def find(some):
        starts, ends = some.find(phrase)
        documents = some.documents_of(starts)
        firsts, ids = some.layout.documents[documents], some.labels(documents, [])[0]
        return list(zip(ids, starts - firsts, ends - firsts, strict=True))

    return [match for found in map_tokenised(find, texts, tokenizer, 2) for match in found]


def test_random_phrases_match_where_each_token_fits(small_batches):
    small_batches(200)
    rng, found = random.Random(0), 0
    rows = [[random_word(rng) for _ in range(rng.randrange(12))] for _ in range(60)]
    for _ in range(150):
        chunks = [rng.choice([random_chunk(rng)] * 4 + ["*"]) for _ in range(rng.randint(1, 3))]
        expected = [
            (d, i, i + len(chunks))
            for d, row in enumerate(rows)
            for i in range(len(row) - len(chunks) + 1)
            if all(map(fits, chunks, row[i:]))
        ]
        assert matches(list(map(" ".join, rows)), " ".join(chunks)) == expected, chunks
        found += bool(expected)
    assert found > 70


def test_edit_distances_are_those_of_the_recurrence():
    rng = random.Random(1)
    words = [random_word(rng, "abé語𐐨") + random_word(rng) for _ in range(120)]
    for word in words[:25]:
        expected = [min(distance(word, other), 3) for other in words]
        assert edit_distances(word, Strings.of(words), 2).tolist() == expected


def test_alternatives_may_differ_in_length():
    found = matches(["il vient peut-être, il vient demain"], "vient peut|peut-être|demain")
    assert found == [(0, 1, 4), (0, 5, 7)]


def test_a_word_goes_by_its_stem_and_a_pattern_by_the_token():
    english = tb.Tokenizer(stem="en", stop_words="en")
    texts = ["Running the races", "runs races"]
    assert matches(texts, "run race", english) == [(1, 0, 2)]
    assert matches(texts, "run the race", english) == [(0, 0, 3)]
    assert matches(texts, "*ING", english) == matches(texts, "/R.*G/", english) == [(0, 0, 1)]


@pytest.mark.parametrize(
    "pasted",
    [
        'a 5" nail and a 7" screw',
        'he said "never again',
        "wait - what? -- no --really",
        "note: see http://example.org/a/b/ at 10:30",
        "it was -5 or +3 and/or 2 * 3 | 4 ~ 5",
        "well-known C++ e-mail: yes",
        'stray " quotes " here',
    ],
)
def test_a_pasted_sentence_has_no_operator(pasted):
    assert parse_search(pasted, ["title"]) == [Clause(pasted)]


def test_patterns_are_bounded():
    assert matches(["a" * 5000], "/(a+)+b/") == matches(["a" * 5000], "a*" * 60 + "b") == []
    for query in ["/a(/", "/a)(b/", r"/(a)\1/", "a-b|c-d " * 7, "a" * 300 + "*"]:
        with pytest.raises(tb.TextbitsError):
            matches(["a"], query)
    with pytest.raises(tb.TextbitsError, match="at most 32 patterns"):
        parse_search("a* " * 33)
