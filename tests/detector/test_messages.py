"""Text as people type it, text in no language, and text in several."""

import random

import numpy as np
import pytest

import textbits as tb
from textbits.core.strings import Strings
from textbits.models.detector import explain, predictor, word_bits
from textbits.models.detector.glimpse import glimpse, glimpses

ENGLISH = "The committee will meet again on Thursday to discuss the budget. "
FRENCH = "Nous irons à la plage dès que le temps le permettra. "
GERMAN = "Die Straße vor unserem Haus wird nächste Woche gesperrt. "
RUSSIAN = "Вчера вечером мы долго гуляли по старому городу. "


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Guten Morgen #monday #coffee #motivation", "de"),
        ("#bonjour", "fr"),
        ("Muito bom :clapping_hands::party_popper:", "pt"),
        (":thumbs_up: (╯°□°）╯︵ ┻━┻ ʕ•ᴥ•ʔ", "und"),
        ("seriously (ノಠ益ಠ)ノ", "en"),
        ("pleaseeeeee", "en"),
        ("спасибоооо", "ru"),
        ("V\u0435rif\u0443 \u0443\u043eur \u0440\u0430ssw\u043erd", "en"),
        ("Tickets to Santiago de Compostela", "en"),
        ("会社概要", "ja"),
        ("这家店的ラーメン真的很好吃", "zh"),
        ("Microsoft Surface Laptop Studio 评测", "zh"),
    ],
)
def test_messages(text, language):
    assert tb.detect(text).language == language


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("kal subah mujhe office jana hai", "hi"),
        ("ya ne znayu chto delat segodnya vecherom", "ru"),
        ("ma3andich wa9t lyoum 7it 3andi khedma", "ar"),
    ],
)
def test_a_romanised_text_has_its_language_and_the_latin_script(text, language):
    for candidates in (None, [language], [language, "en"], [f"{language}-Latn"]):
        found = tb.detect(text, candidates)
        assert (found.language, found.script) == (language, "Latn")


@pytest.mark.parametrize(
    ("words", "language"), [("yay btw nvm", "en"), ("ага оч пон", "ru"), ("ach", "de")]
)
def test_a_very_short_text_leans_to_a_common_language(words, language):
    assert set(tb.detect_many(words.split()).language) == {language}


def test_only_the_models_own_priors_count_for_more_in_a_very_short_text():
    assert tb.detect("no", ["en", "es"]).explain().prior == 0
    weighed = tb.detect("no", ["en", "es"], priors={"es": 1024}).explain()
    assert (weighed.language, weighed.prior) == ("es", 10)


@pytest.mark.parametrize("text", [*"峠凪雫躾笹塀丼", "山の峠"])
def test_a_kanji_that_chinese_lacks_is_japanese(text):
    assert tb.detect(text).language == "ja"


def test_han_characters_that_both_write_stay_chinese():
    assert set(tb.detect_many(["中文", "你好", "我們", "的"]).language) == {"zh"}


def test_frequent_words_count_twice_in_a_close_call():
    sentence, start = "Jeg har ikke en hund, men jeg har en kat", "Jeg har ikke en hund"
    long, short = (tb.detect(text, ["da", "nb"]).explain() for text in (sentence, start))
    assert short.evidence[:3].any()
    assert abs(long.evidence[:3]).tolist() == abs(2 * short.evidence[:3]).tolist()


def test_a_credit_grows_with_the_words_up_to_a_limit():
    pair = ["rn", "rw"]
    starts = [tb.detect("abantu " * n, pair).explain() for n in (4, 8, 24, 90)]
    ahead = [why.prior if why.language == "rn" else -why.prior for why in starts]
    assert 0 < 6 * ahead[0] == 3 * ahead[1] == ahead[2] == ahead[3]


def test_english_does_not_pass_for_a_romanised_candidate():
    for repeats in (1, 30):
        assert tb.detect(ENGLISH * repeats, ["ru", "uk"]).language == "und"
    texts = ["See you tomorrow", "hello", "privet kak dela u tebya segodnya", "До завтра, друзья"]
    expected = ["und", "und", "ru", "ru"]
    assert tb.detect_many(texts, ["ru", "uk"]).language.tolist() == expected
    assert [tb.detect(text, ["ru", "uk"]).language for text in texts] == expected
    assert tb.detect(texts[0], ["ru", "uk"]).shares == {}


def test_dialects_and_script_subtags():
    egyptian = "انا مش عايز اروح البيت دلوقتي"
    assert tb.detect(egyptian, ["ar", "fa"]).language == "arz"
    chosen = predictor(tb.Detector.builtin())
    columns = chosen.predict(
        Strings.of([egyptian, "這是我們的圖書館", "这是我们的图书馆", ""])
    ).columns
    assert chosen.matching(["ar", "zh-Hant"])[columns].tolist() == [True, True, False, False]
    assert tb.detect("Ја сам ђак у овој школи", ["sr-Latn"]).language == "und"


@pytest.mark.parametrize("repeats", [1, 10, 1000])
@pytest.mark.parametrize(
    "text",
    [
        "sdfghj",
        "mmmmmmmmmmmm",
        "Lorem ipsum dolor sit amet, consectetur adipiscing elit.",
        "for (int i = 0; i < size; i++) { total += values[i]; }",
        RUSSIAN.encode().decode("latin-1"),
        RUSSIAN.encode().decode("cp1251", "replace"),
        RUSSIAN.encode("cp1251").decode("latin-1"),
    ],
)
def test_text_in_no_language_gets_low_confidence(text, repeats):
    assert tb.detect(f"{text} " * repeats).confidence < 0.5


@pytest.mark.parametrize("scale", [1, 10, 300])
@pytest.mark.parametrize(
    "parts",
    [
        {"en": ENGLISH, "fr": FRENCH},
        {"fr": FRENCH * 4, "en": ENGLISH},
        {"ru": RUSSIAN * 3, "en": ENGLISH},
        {"de": GERMAN * 2, "en": ENGLISH, "fr": FRENCH},
        {"de": GERMAN},
    ],
)
def test_shares_follow_the_lengths_of_the_parts(parts, scale):
    text = "".join(part * scale for part in parts.values())
    found = tb.detect(text)
    expected = {language: scale * len(part) / len(text) for language, part in parts.items()}
    assert found.shares == pytest.approx(expected, abs=0.07)
    assert found.shares[found.language] == found.share == tb.detect_many([text, ""]).share[0]
    assert 0.7 * found.share < found.confidence <= found.share


def test_a_glimpse_is_the_same_from_bytes_as_from_a_string():
    rng = random.Random(0)
    alphabets = ["ab ", "aé 中🙂", "中文", "a" * 900 + "<", "a" * 60 + "</"]
    texts = [
        "".join(rng.choices(rng.choice(alphabets), k=rng.randint(1500, 5000))) for _ in range(99)
    ]
    indices, windows = glimpses(Strings.of(texts))
    expected = {i: glimpse(text) for i, text in enumerate(texts) if glimpse(text) != text}
    assert dict(zip(indices.tolist(), windows.tolist(), strict=True)) == expected
    texts += [FRENCH * 99, FRENCH * 99 + ENGLISH * 50, None]
    assert tb.detect_many(texts) == tb.detect_many(iter(texts))


def test_spans_run_on_across_the_pieces_of_a_long_text(monkeypatch):
    parts = [ENGLISH * 500, RUSSIAN * 30, FRENCH * 500]
    monkeypatch.setattr(explain, "_PIECE", 20_000)
    assert tb.Detector.builtin().spans("".join(parts)).text == parts


@pytest.mark.parametrize("word", ["caf&eacute;", "perch&#233;", "citt&#x00E0;", "&#x05D0;&#x05DD;"])
def test_a_word_that_ends_in_a_reference_keeps_its_whole_span(word):
    assert tb.detect(f"{word} {word}.").explain().word == [word, word]


def test_word_bits():
    bits = word_bits(["le", "Maison", "ornithorynque", "42", "дом", ""], "fr")
    assert bits[:3].tolist() == tb.detect("le maison ornithorynque", ["fr"]).explain().bits.tolist()
    assert np.isnan(bits[3:]).all()


def test_a_twin_in_a_batch_gets_the_answer_that_it_would_get_alone():
    forms = ["Order {} was sent", "ma{}andich", "{}abibi", "caf&#23{};", "x_{} = fin", "x {}   fin"]
    texts = [form.format(n) for form in forms for n in range(12)] * 2
    assert tb.detect_many(texts).to_records() == [tb.detect(text).to_dict() for text in texts]


def test_a_long_program_is_settled_by_its_glimpse_and_not_split():
    program = "def count_words(text):\n    return len(text) if size < limit else None\n" * 200
    program = "import sys\n" * 10 + program
    assert glimpse(program) != program
    found = tb.detect(program)
    assert (found.language, found.share, found.confidence < 0.05) == ("en", 1, True)
    assert found == tb.detect(glimpse(program))


@pytest.mark.parametrize("size", [2048, 2049, 5000, 9000])
def test_a_long_text_gets_the_same_answer_alone_as_in_a_batch(size):
    english = "We stayed at home all day long, because it rained. "
    texts = [(FRENCH * size)[:size], "中" * size, (FRENCH * 3 + english * size)[:size]]
    texts += [((FRENCH + english) * size)[:size], ("total_size = add_up(items);\n" * size)[:size]]
    assert tb.detect_many(texts).to_records() == [tb.detect(text).to_dict() for text in texts]


def test_a_long_script_does_not_hide_the_text_of_a_page():
    page = "<script>" + "total_size = add_up(items);\n" * 900 + f"</script>{FRENCH}"
    assert tb.detect(page).language == tb.detect_many([page]).language[0] == "fr"
