import json
import random
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pages import FRENCH, PROSE

import textbits as tb
from textbits.core.strings import Strings
from textbits.jobs.quality.words import cut_words


def words_of(text):
    words = cut_words(Strings.of([text]))
    return [bytes(words.data[a:b]).decode() for a, b in zip(words.starts, words.ends, strict=True)]


@pytest.mark.parametrize(
    "cut",
    [
        "I|'m sure|, it is|n't John|'s|.",
        '(|"|Well|-|known|"|)|: 3|-|4 and|/|or $|5.50|, 10|%|!',
        "See https://a.org/b-c?d=e#f|, me@a.org or U.S. Dr. No|...",
        "l'|homme qu'|il a vu|…|là",
        "end|.|Next ★|★ 中文|分词|。",
        "我们|今天|去|北京|，|コンピューター|を|使う ภาษา|ไทย|ง่าย",
    ],
)
def test_words_are_cut_as_in_the_treebank(cut):
    assert words_of(cut.replace("|", "")) == re.split("[ |]", cut)


@given(st.text(st.sampled_from("aZé中ไ9 \n\u00a0.'’-/:@…[]#+%") | st.characters(codec="utf-8")))
def test_words_hold_all_but_the_white_space(text):
    words = words_of(text)
    assert all(words)
    assert "".join("".join(words).split()) == "".join(text.split())


@given(st.lists(st.text("aZ9Mr.,%+#|-'\t\r\n é", max_size=40), max_size=9))
def test_chunks_are_cut_alike_whatever_space_follows(chunks):
    """Only a plain space or a line break lets a chunk take the quick way."""
    text = " ".join(chunks) + " "
    quick, slow = (cut_words(Strings.of([t])) for t in (text, re.sub("[ \n]", "\t", text)))
    for column in ("starts", "ends", "characters", "hashes"):
        assert getattr(quick, column).tolist() == getattr(slow, column).tolist()
    assert quick.breaks.tolist() == [text.count("\n")]


def test_there_is_room_for_a_word_per_byte():
    assert len(cut_words(Strings.of(["!?" * 50] * 9)).starts) == 900


def plain_repetition(text):
    def repeated(units):
        return [unit for i, unit in enumerate(units) if unit in units[:i]]

    size, words, found = max(len(text), 1), text.split(), {}
    for name, gap in (("line", "\n+"), ("paragraph", "\n\n+")):
        units = [unit for unit in re.split(gap, text.strip()) if unit]
        found[f"duplicate_{name}s"] = len(repeated(units)) / max(len(units), 1)
        found[f"duplicate_{name}_characters"] = sum(map(len, repeated(units))) / size
    for n in range(2, 11):
        ngrams = [tuple(words[i : i + n]) for i in range(len(words) - n + 1)]
        if n <= 4:
            top = Counter(ngrams).most_common(1)
            found[f"top_{n}gram"] = sum(len(" ".join(gram)) * count for gram, count in top) / size
            continue
        seen, total, i = set(), 0, 0
        while i < len(ngrams):
            again = ngrams[i] in seen
            seen.add(ngrams[i])
            total, i = (total + len("".join(ngrams[i])), i + n) if again else (total, i + 1)
        found[f"duplicate_{n}grams"] = total / size
    return found


def test_repetition_is_as_the_paper_defines_it():
    chance = random.Random(0)

    def text():
        words = ["a", "bb", "été", "extraordinarily"][: chance.randint(1, 4)]
        lines = [" ".join(chance.choices(words, k=chance.randint(1, 9))) for _ in range(5)]
        ends = ["\n", "\n", "\n\n", "\n\n\n"]
        return "".join(
            chance.choice(lines) + chance.choice(ends) for _ in range(chance.randrange(12))
        )

    texts = [text() for _ in range(300)]
    for text, row in zip(texts, tb.quality(texts, "gopher-repetition").to_records(), strict=True):
        expected = plain_repetition(text)
        assert {name: row[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rules", "text", "reason"),
    [
        ("fineweb", PROSE, ""),
        ("fineweb", PROSE.replace("\n", "\r\n"), ""),
        ("fineweb", "", "characters"),
        ("fineweb", f"{PROSE}\n{PROSE}", "duplicate_lines"),
        ("gopher-quality", PROSE[:200], "words"),
        ("gopher-quality", PROSE + " a b" * 60, "word_length"),
        ("gopher-quality", PROSE + " #tag" * 12, "hashes"),
        ("gopher-quality", PROSE + " well... then…" * 6, "ellipses"),
        ("gopher-quality", re.sub("(?m)^", "• ", PROSE), "bullet_lines"),
        ("gopher-quality", PROSE.replace(".\n", "...\n", 2), "ellipsis_lines"),
        ("gopher-quality", PROSE + " 1234" * 20, "alphabetic_words"),
        ("gopher-quality", FRENCH, "stop_words"),
        ("c4", PROSE + "\nSome Lorem Ipsum dolor.", "lorem_ipsum"),
        ("c4", PROSE + "\nIt opens with { here.", "curly_brackets"),
        ("c4", PROSE + "\nvar menu = {\nEnable JavaScript for {this}.", ""),
        ("c4", PROSE + "[12][citation needed]", ""),
        ("c4", PROSE[:-1], "sentences"),
        ("c4", PROSE.replace("a diary", "a Privacy Policy"), "sentences"),
        ("c4", PROSE.replace("diary", "x" * 1001), "sentences"),
        ("fineweb", PROSE[:-1], ""),
        ("fineweb-quality", PROSE.replace(".", ""), "punctuated_lines"),
        ("fineweb-quality", PROSE + "".join(f"\nPage {i}" for i in range(11)), "short_lines"),
        ("fineweb", PROSE + "".join(f"\nPage{i}" for i in range(11)), ""),  # C4 takes those away
        ("fineweb-quality", PROSE + "\nRead more" * 2, "repeated_characters"),
        ("fineweb-quality", "".join(f"{'ab' * 20}{i}.\n" for i in range(9)), "line_breaks"),
    ],
)
def test_each_rule(rules, text, reason):
    table = tb.quality([PROSE, text, PROSE], rules)
    assert (table.reason, table.kept.tolist()) == (["", reason, ""], [True, not reason, True])


def test_a_line_of_chinese_is_prose_without_spaces():
    text = "我们今天去北京看朋友。" * 100 + "\n首页"
    assert tb.quality([text], "c4", language="zh").sentences.tolist() == [100]


def test_a_language_has_its_own_stop_words():
    assert tb.quality([FRENCH], language="fra").reason == [""]
    table = tb.quality([FRENCH, PROSE], language="auto")
    assert (table.language, table.reason) == (["fr", "en"], ["", ""])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.json", json.dumps({"min_sentences": 6, "fr": {"min_sentences": None}})),
        ("t.toml", "min_sentences = 6\n[fra_Latn]\nmin_sentences = false"),
        ("t.yaml", "min_sentences: 6\nfr: {min_sentences: 1}"),
    ],
)
def test_thresholds_by_language(tmp_path, name, content):
    (file := tmp_path / name).write_text(content)
    assert tb.quality([PROSE, FRENCH], thresholds=file).reason == ["sentences", ""]
    assert tb.quality([FRENCH], thresholds=file, language="fr").reason == [""]


def test_the_files_of_fineweb_2(tmp_path):
    config = (
        'language_score: 0.9\nstopwords: ["qu\'", zut]\ntop_n_grams: [[2, {}]]\nnew_line_ratio: 1'
    )
    for limit, reason in ((0.01, "top_2gram"), (0.5, "stop_words")):
        (tmp_path / "fra_Latn.yml").write_text(config.format(limit))
        table = tb.quality([FRENCH, PROSE], "fineweb-2", thresholds=tmp_path)
        assert (table.reason, table.stop_words[0]) == ([reason, ""], 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rules": "gofer"}, "gopher"),
        ({"rules": []}, "names no set"),
        ({"thresholds": {"min_word": 3}}, "nearest: min_words"),
        ({"thresholds": {"min_words": "3"}}, "must be a number"),
        ({"thresholds": {"french fries": {}}}, "not a language"),
        ({"thresholds": {"fr": {"short_line": 3}}}, "same for all"),
        ({"thresholds": {"stop_words": "the"}}, "list of words"),
        ({"thresholds": "missing.toml"}, "Cannot read"),
        ({"rules": "c4", "thresholds": {"min_words": 3}}, "no effect"),
    ],
)
def test_a_wrong_call(arguments, message):
    with pytest.raises(tb.TextbitsError, match=message):
        tb.quality([PROSE], **arguments)


def test_no_texts():
    assert list(tb.quality([], "c4").columns)[:4] == ["id", "kept", "reason", "lorem_ipsum"]
