"""The kernel that picks fields out of JSON, beside the standard library's parser."""

import json
import random

import numpy as np
import pytest

import textbits as tb
from textbits.core.strings import Strings
from textbits.corpus.formats import json as json_format
from textbits.corpus.formats.json_fields import ABSENT, Picker

PICKER = Picker.of([("text",), ("id",), ("a", "é")])
SCALARS = [None, True, False, 0, -7, 10**17, 10**30, 1.5, -2e-30, float("nan"), float("-inf")]
PIECES = ["a", " ", '"', "\\", "/", "\n", "\0", "é", "語", "🙂", "\ud83d", "\ude42", "x" * 70]


def text(draw):
    return "".join(draw.choices(PIECES, k=draw.randrange(6)))


def value(draw, depth=0):
    kind = draw.randrange(4 if depth < 3 else 2)
    if kind < 2:
        return text(draw) if kind else draw.choice(SCALARS)
    keys = draw.sample(["text", "id", "a", "é", "", "tex", "texts"], draw.randrange(4))
    inner = {key: value(draw, depth + 1) for key in keys}
    return inner if kind == 2 else list(inner.values())


def line(draw):
    fields = {"text": text(draw), "id": value(draw), "a": {"é": value(draw)}, "b": value(draw)}
    record = dict(draw.sample(list(fields.items()), draw.randrange(5)))
    separators = draw.choice([(",", ":"), (", ", ": "), (" ,\t", " : ")])
    written = json.dumps(record, ensure_ascii=draw.random() < 0.5, separators=separators)
    return written.encode("utf-8", "backslashreplace").decode()


def pick(lines):
    joined = Strings.of(lines)
    return PICKER.pick(joined.data, joined.offsets[:-1], joined.offsets[1:])


def check(lines, picked):
    records = [json.loads(each, strict=False) for each in lines]
    texts, (_, ids, nested) = picked
    assert texts.tolist() == [record.get("text") or "" for record in records]
    inner = [r["a"] if isinstance(r.get("a"), dict) else {} for r in records]
    for values, key, owners in [(ids, "id", records), (nested, "é", inner)]:
        assert (values.starts != ABSENT).tolist() == [key in owner for owner in owners]
        expected = [owner[key] for owner in owners if key in owner]
        assert repr(json.loads(values.as_array(), strict=False)) == repr(expected)


def test_valid_records_give_what_python_finds():
    draw = random.Random(1)
    for _ in range(200):
        lines = [line(draw) for _ in range(draw.randrange(20))]
        check(lines, pick(lines))


def test_a_damaged_record_is_refused_unless_python_reads_it_alike():
    draw, refused = random.Random(2), 0
    for _ in range(20_000):
        sound = line(draw)
        i, new = draw.randrange(1, len(sound)), draw.choice(["", *'{}[]",:\\ -+.0eEuN\t'])
        lines = [sound[:i] + new + sound[i + draw.randrange(3) :], line(draw)]
        if (picked := pick(lines)) is None:
            refused += 1
        else:
            check(lines, picked)
    assert 5000 < refused < 19_000


@pytest.mark.parametrize(
    "record",
    ['{"text": "a", "text": "b"}', '{"text": 1}', '{"text": NaN}', "{} {}", "{},", " ", "[" * 9999],
)
def test_what_is_irregular_is_left_to_python(record):
    assert pick([record]) is None


def test_ids_of_one_kind_stay_arrays():
    def ids(*given):
        return pick([json.dumps({"id": each}) for each in given])[1][1].as_ids()

    assert np.array_equal(ids(0, -12, 10**18 - 1), [0, -12, 10**18 - 1])
    assert ids("é", "", "a\n") == Strings.of(["é", "", "a\n"])
    assert ids(1, "a") is ids(1, None) is ids(1.5) is ids(2**64) is None


def test_a_record_of_megabytes_is_not_parsed_in_python(put, monkeypatch):
    long = "un été\n" * 400_000
    path = put("a.jsonl", json.dumps({"Id": 2**70, "text": long}) + '\n{"text": null}\n')
    monkeypatch.delattr(json_format, "_python_rows")
    assert list(tb.read(path)) == [long, ""]
    assert tb.read(path).ids == [2**70, f"{path}:2"]
