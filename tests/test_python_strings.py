"""Encoding Python's strings in a kernel, beside `str.encode`."""

import pickle
import random
import sys
import threading

import numpy as np
import pytest

from textbits.core import python_strings
from textbits.core.python_strings import as_utf8
from textbits.core.strings import Strings

LIMITS = (0x80, 0x100, 0x800, 0x10000, 0x110000)


def encoded(texts):
    return Strings.of_bytes(text.encode("utf-8", "surrogatepass") for text in texts)


def test_every_code_point_in_every_width_of_string():
    texts = tuple("".join(map(chr, range(limit))) for limit in LIMITS)
    assert Strings(*as_utf8(texts)) == encoded(texts)


def test_mixed_lists():
    draw = random.Random(0)
    for _ in range(200):
        limits = draw.choices(LIMITS, k=draw.randrange(30))
        texts = tuple("".join(map(chr, draw.sample(range(n), draw.randrange(70)))) for n in limits)
        assert Strings(*as_utf8(texts)) == encoded(texts)


@pytest.mark.parametrize("odd", [np.str_("été"), type("Own", (str,), {})("été")])
def test_a_subclass_is_left_to_python(odd):
    texts = ("a",) * 100 + (odd,)
    assert as_utf8(texts) is None
    assert Strings.of(texts) == encoded(texts)


@pytest.mark.parametrize("odd", [None, 1, b"a", object()])
def test_what_is_no_string_is_not_read(odd):
    assert as_utf8(("a", odd)) is None


@pytest.mark.parametrize("field", ["items", "ascii", "other"])
def test_another_layout_is_noticed(monkeypatch, field):
    layout = python_strings._LAYOUT
    moved = layout._replace(**{field: getattr(layout, field) - 8})
    monkeypatch.setattr(python_strings, "_LAYOUT", moved)
    assert not python_strings._is_laid_out_so.__wrapped__()


@pytest.mark.parametrize("odd", ["", "a\0b", "\ud800", "é" * 500])
def test_many_short_strings_are_listed_as_they_were(odd):
    texts = [odd, *("é🙂a"[: n % 4] * (n % 5) for n in range(300)), odd]
    assert Strings.of(texts).tolist() == texts


def test_a_list_may_change_while_it_is_encoded():
    """Another thread frees strings while the kernel runs, and puts wider ones in their place."""
    texts, done = ["é" * 200 for _ in range(2000)], threading.Event()

    def change():
        draw = random.Random(0)
        while not done.is_set():
            texts[:] = [c * 200 for c in draw.choices("aéя🙂", k=draw.randrange(100, 2000))]

    thread = threading.Thread(target=change)
    thread.start()
    try:
        seen = {text for _ in range(30) for text in Strings.of(texts).tolist()}
    finally:
        done.set()
        thread.join()
    assert set() < seen <= {c * 200 for c in "aéя🙂"}


def test_a_string_that_has_cached_its_utf8_or_was_interned():
    texts = tuple(sys.intern(character * 9) for character in "aéя🙂")
    pickle.dumps(texts)  # leaves a UTF-8 copy in each
    assert Strings(*as_utf8(texts)) == encoded(texts)
