"""The kernel that picks fields out of JSON, beside the standard library's parser."""

import json
import os
import random
from itertools import product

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


@pytest.mark.parametrize("bracket", "}]")
def test_a_run_of_stray_brackets_is_refused(put, bracket):
    path = put("a.json", '{"text": "a"}\n' + bracket * 10_000)
    with pytest.raises(tb.TextbitsError, match="line 2: invalid JSON"):
        list(tb.read(path))


def test_no_bytes_make_more_values_than_there_is_room_for():
    for size in range(6):
        for content, in_array in product(product(b'{}[]",\n1', repeat=size), [False, True]):
            data, room = np.array(content, np.uint8), np.empty((2, size + 1), np.int64)
            assert json_format._frame(data, in_array, True, *room)[0] <= size // 2 + 1


@pytest.mark.parametrize("first", ["// exported", "```json"])
def test_a_line_above_an_array_is_named_as_the_fault(put, first):
    path = put("a.json", first + '\n[{"text": "a b"}, {"text": "c d"}]')
    with pytest.raises(tb.TextbitsError, match="line 1: invalid JSON"):
        list(tb.read(path))


NUMBERS = [
    "-0",
    "-0.0",
    "1E5",
    "1e400",
    "01",
    "1.",
    "-",
    "-NaN",
    *("9" * n for n in (19, 20, 5000)),
]
ESCAPES = [r"\uD83D\uDE42", r"\ud83d\u0041", r"\ude42\ud83d", r"\/\b\f", r"\x41", r"\u12g4", "\t"]
KEYS = ["text", r"t\u0065xt", "Text", "id", "a", "é", r"\u00E9", "b"]


def handwritten(draw, depth=0):
    """An object as `json.dumps` never writes one: odd numbers and escapes, and repeated keys."""

    def inner():
        scalars = [draw.choice(NUMBERS), f'"{draw.choice(ESCAPES)}"', json.dumps(value(draw))]
        nested = depth < 2 and draw.random() < 0.3
        return handwritten(draw, depth + 1) if nested else draw.choice(scalars)

    return "{" + ",".join(f'"{key}":{inner()}' for key in draw.choices(KEYS, k=3)) + "}"


@pytest.mark.parametrize("extension", ["jsonl", "json"])
def test_a_file_reads_alike_with_and_without_the_kernel(put, monkeypatch, extension):
    def outcome(path, smallest):
        monkeypatch.setattr(json_format, "_WORTH_A_KERNEL", smallest)
        corpus = tb.read(path, text_field="text", skip_bad=True)
        fields = [list(batch.fields["a.é"]) for batch in corpus.batches(["a.é"])]
        return repr([list(corpus), corpus.ids, fields])

    draw = random.Random(3)
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 150))):
        odd = draw.choice([line, handwritten])(draw)
        lines = ['{"text": "a", "id": 1, "a": {"é": 2}}', odd]
        content = "\n".join(lines) if extension == "jsonl" else f"[{','.join(lines)}]"
        path = put(f"a.{extension}", content)
        assert outcome(path, 0) == outcome(path, 1 << 30), odd


def test_a_handwritten_record_is_refused_unless_python_reads_it_alike():
    draw = random.Random(4)
    records = [[handwritten(draw)] for _ in range(5000)]
    accepted = [(lines, picked) for lines in records if (picked := pick(lines))]
    assert len(accepted) > 300
    for lines, picked in accepted:
        check(lines, picked)


@pytest.mark.parametrize("records", [1, 500])
def test_a_long_integer_within_a_field_keeps_its_digits(put, records):
    path = put("a.jsonl", (json.dumps({"text": "a", "refs": [{"id": 2**70 + 1}]}) + "\n") * records)
    (batch,) = tb.read(path).batches(["refs"])
    assert batch.fields["refs"] == [[{"id": 2**70 + 1}]] * records
