"""Words in Chinese, Japanese and Thai."""

import math
import random
from functools import cache

import pytest

import textbits as tb
from textbits.core.strings import Strings
from textbits.tokens import segmentation as layout
from textbits.tokens.encoder import passages
from textbits.tokens.scanner import character_places, scan

CHARACTERS = tb.Tokenizer(segment=False)
PIECES = [*"我们在北京大学中国人の東ガスーเกาที่้ั  ，\nab1ｶﾞ𠀀", "学习", "ภาษา", "\ufe00"]


def random_texts(count, longest):
    choose = random.Random(0)
    return ["".join(choose.choices(PIECES, k=choose.randrange(longest))) for _ in range(count)]


@pytest.mark.parametrize(
    "marked",
    [
        "我们|今天|在|北京|学习|历史",
        "我們|今天|在|臺北|學習|歷史",
        "黛玉|和|寶釵|去|看|賈母",
        "黛玉|和|宝钗|去|看|贾母",
        "私|は|昨日|図書館|で|コンピューター|を|使い|まし|た",
        "ฉัน|ชอบ|กิน|ข้าว|กับ|เพื่อน",
        "2024|年|的|iphone|手机",
        "ສ|ະ|ບ|າ|ຍ|ດີ",  # Lao has no lexicon
    ],
)
def test_words_end_at_the_bars(marked):
    assert tb.tokenize(marked.replace("|", "")) == marked.split("|")


def test_text_that_is_cut_already_keeps_its_cuts():
    words = ["我", "们", "在", "北京图书馆", "学习", "历史"]
    assert tb.tokenize(" ".join(words)) == words
    assert tb.tokenize("我们今天学习 他们明天休息") == [
        "我们",
        "今天",
        "学习",
        "他们",
        "明天",
        "休息",
    ]


def cost_of(word, shift):
    """A word's cost in one column of the lexicon."""
    trie, place, base = layout._trie(), 0, 0
    for character in word:
        child = base + ord(character)
        node = int(trie[child]) if 0 <= child < len(trie) else -1
        if node >> layout.PARENT_SHIFT & layout.NO_PARENT != place:
            node = layout.NO_WORD << shift
            break
        place, base = child, node >> layout.BASE_SHIFT
    cost = node >> shift & layout.NO_WORD
    unknown = layout.UNKNOWN_BITS * layout.STEPS_PER_BIT if len(word) == 1 else math.inf
    return unknown if cost == layout.NO_WORD else min(cost, unknown)


@cache
def cheapest(text, shift):
    cuts = range(1, len(text) + 1)
    return min((cost_of(text[:i], shift) + cheapest(text[i:], shift) for i in cuts), default=0)


def test_no_other_cut_is_cheaper():
    choose, columns = random.Random(0), (0, layout.COST_BITS)
    for _ in range(300):
        text = "".join(
            choose.choices("中国人民大学生活动的日本語のはいる龘", k=choose.randint(1, 12))
        )
        words = tb.tokenize(text)
        ours = min(sum(cost_of(word, shift) for word in words) for shift in columns)
        assert ours == min(cheapest(text, shift) for shift in columns), text


def test_words_are_whole_characters_and_come_from_their_spans():
    texts = random_texts(1000, 30)
    strings, whole = Strings.of(texts), "".join(texts)
    plain, found = (scan(strings, tb.Tokenizer().rules, spans) for spans in (False, True))
    singles = scan(strings, CHARACTERS.rules, spans=True)
    assert plain.tokens == found.tokens
    assert found.tokens.tolist() == [word for text in texts for word in tb.tokenize(text)]
    assert found.tokens.data.tobytes() == singles.tokens.data.tobytes()
    assert set(found.tokens.offsets) < set(singles.tokens.offsets)
    starts, ends = (character_places(strings.data, at) for at in (found.starts, found.ends))
    for word, start, end in zip(found.tokens.tolist(), starts, ends, strict=True):
        assert "".join(CHARACTERS.tokenize(whole[start:end])) == word


@pytest.mark.parametrize("size", [1, 7, 40])
def test_passages_change_no_word(size):
    texts, rules = Strings.of(random_texts(100, 200)), tb.Tokenizer().rules
    cut = passages(texts, rules, size)
    assert len(cut) > 2 * len(texts)
    assert scan(cut, rules).tokens == scan(texts, rules).tokens


def test_a_stretch_or_a_run_of_marks_may_be_of_any_length():
    assert tb.count("学习" * 600_000).most_common() == [("学习", 600_000)]
    marked = "学" + "\ufe00" * 1_100_000
    assert tb.tokenize(marked + "学习") == [marked, "学习"]


def test_a_tokenizer_saved_by_the_first_release_keeps_its_tokens():
    switches = {"lowercase": True, "fold_accents": False, "punctuation": False}
    saved = {"preset": "words", "keep_spaces": False, "stem": None, "stop_words": [], **switches}
    old = tb.Tokenizer.from_settings(saved)
    for tokenizer in old, tb.Tokenizer.from_settings(old.settings()), old.changed(hyphens=True):
        assert tokenizer.tokenize("東京 bell'uomo") == ["東", "京", "bell'uomo"]


def test_counts_merge_where_segmenting_makes_no_difference():
    assert tb.count("le chat", CHARACTERS) + tb.count("東京") == tb.count(["le chat", "東京"])
    assert (tb.count("le chat") + tb.count("東京", CHARACTERS)).tokenizer == CHARACTERS
    with pytest.raises(tb.TextbitsError, match="segment=False"):
        tb.count("東京", CHARACTERS) + tb.count("東京")


LONG_LINE = "我们今天在北京学习历史，" * 2


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_word_crosses_a_hard_wrap(end):
    wrapped = f"{LONG_LINE}我们学{end}习历史"
    assert tb.tokenize(wrapped) == tb.tokenize(wrapped.replace(end, ""))


@pytest.mark.parametrize(
    "text", ["我们学\n习", f"{LONG_LINE}我们学\n\n习", f"{LONG_LINE} 我们 学\n习"]
)
def test_no_word_crosses_the_end_of_a_short_line_a_paragraph_or_a_cut_line(text):
    assert tb.tokenize(text)[-2:] == ["学", "习"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("size", [1, 50])
def test_passages_keep_wrapped_words_whole(end, size):
    texts, rules = Strings.of([f"习{LONG_LINE * 2}我们学{end}" * 20]), tb.Tokenizer().rules
    cut = passages(texts, rules, size)
    assert len(cut) > 10
    assert scan(cut, rules).tokens == scan(texts, rules).tokens


def test_a_wrapped_file_is_counted_alike_in_pieces(tmp_path, small_batches):
    text = (f"习{LONG_LINE}我们学\n" * 5 + f"习{LONG_LINE}\n") * 60
    (path := tmp_path / "novel.txt").write_text(text, "utf-8")
    small_batches(2000)
    assert tb.count(tb.read(path))["学习"] == tb.tokenize(text).count("学习") == 60 * 17
