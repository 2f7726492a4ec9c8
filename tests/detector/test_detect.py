"""The built-in detector, as a user meets it."""

import html.entities
import itertools
import multiprocessing
import pickle
import random
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textbits as tb
from textbits.core.errors import UsageError
from textbits.core.strings import Strings
from textbits.models.detector import predictor
from textbits.models.detector.model import BIT
from textbits.models.detector.prepare import cleaned

SENTENCES = {
    "ar": "ذهبت إلى السوق صباح اليوم لشراء الخبز والحليب",
    "bn": "আমি গতকাল বাজারে গিয়েছিলাম এবং অনেক বই কিনেছি",
    "cs": "Včera večer jsme šli s přáteli do divadla a pak na večeři.",
    "de": "Die Straße vor unserem Haus wird nächste Woche gesperrt.",
    "el": "Ο καιρός ήταν πολύ καλός και πήγαμε όλοι μαζί στη θάλασσα.",
    "en": "The committee will meet again on Thursday to discuss the budget.",
    "es": "Mañana por la tarde vamos a visitar a mis abuelos en el pueblo.",
    "fa": "من دیروز با دوستانم به کتابخانه رفتم و چند کتاب خریدم",
    "fi": "Huomenna menemme koko perheen kanssa mökille järven rannalle.",
    "fr": "Nous irons à la plage dès que le temps le permettra.",
    "he": "אתמול הלכתי עם החברים שלי לים ואכלנו גלידה",
    "hi": "मैं कल अपने दोस्तों के साथ बाज़ार गया था और हमने फल खरीदे",
    "ja": "明日は友達と一緒に映画を見に行くつもりです。",
    "ko": "내일은 친구들과 함께 영화를 보러 갈 예정입니다.",
    "ru": "Вчера вечером мы долго гуляли по старому городу.",
    "sw": "Watoto wanacheza mpira uwanjani kila siku baada ya shule.",
    "ta": "நான் நேற்று கடைக்குப் போனேன்",
    "th": "พรุ่งนี้ฉันจะไปตลาดกับแม่",
    "tr": "Yarın sabah arkadaşlarımla birlikte kütüphaneye gideceğim.",
    "uk": "Учора ввечері ми довго гуляли старим містом і їли морозиво.",
    "vi": "Ngày mai chúng tôi sẽ đi thăm ông bà ở quê.",
    "zh": "我们明天下午一起去图书馆看书。",
}
FRENCH, ENGLISH, GERMAN = SENTENCES["fr"], SENTENCES["en"], SENTENCES["de"]
DISGUISES = {
    "plain": str,
    "capitals": str.upper,
    "nfd": lambda text: unicodedata.normalize("NFD", text),
    "full width": lambda text: "".join(
        chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in text
    ),
    "bold": lambda text: "".join(chr(ord(c) + 0x1D3B9) if "a" <= c <= "z" else c for c in text),
    "url": "{} https://example.com/the/best/holiday-photos?view=latest&from=the-newsletter".format,
    "host": "www.example.org/about-the-team {} weather.example.com".format,
    "mentions": "@the_morning_news @another_account {} write.to.me@example.com".format,
    "markup": '<div class="main content"><p style="color: red">{}</p>&nbsp;</div>'.format,
    "references": lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
    "style": lambda text: "<STYLE>p { font-weight: bold; margin: auto }</STYLE>" + text,
    "script": "<script>if (a < b) return the.value;</script>{}<!-- end of the page -->".format,
    "path": "{} /home/user/my-documents/notes.txt".format,
    "controls": lambda text: "\x1b[1;31m" + text.replace(" ", "\0 ") + "\x1b[0m\x7f\ud800",
    "soft hyphens": "\xad".join,
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_the_answer_survives_a_disguise(disguise):
    texts = list(map(DISGUISES[disguise], SENTENCES.values()))
    found = tb.detect_many(texts)
    assert found.language.tolist() == list(SENTENCES)
    assert found.confidence.min() > 0.6


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("BITTE SCHLIESSEN SIE DAS FENSTER, BEVOR SIE DEN RAUM VERLASSEN", "de"),
        ("這間圖書館週末開放到晚上九點", "zh"),
        ("新幹線改札口付近で駅弁販売中", "ja"),
        ("정부는 來年 예산안을 國會에 제출했다.", "ko"),
        ("我的 laptop 连不上办公室的 WiFi，请帮我看一下", "zh"),
        ("Купил новый Samsung Galaxy вчера", "ru"),
        ("The city of Beijing (北京) is very large", "en"),
        ("Menu\nLa soupe du jour est servie avec du pain frais\net un morceau de fromage.", "fr"),
        ("The angle θ grows slowly while the wavelength λ stays the same.", "en"),
        ("See you tomorrow", "en"),
        ("Je ne sais pas", "fr"),
        ("toi khong biet noi tieng viet", "vi"),
        ("ذَهَبَ الوَلَدُ إِلَى المَدْرَسَةِ فِي الصَّبَاحِ", "ar"),
        ("if x < y and y > z then we are done, and/or finished.Next we sleep", "en"),
    ],
)
def test_hard_cases(text, language):
    assert tb.detect(text).language == language


@pytest.mark.parametrize(
    "text",
    [
        *("", " \n", None, "17 204 3.5 88 1024", "🌧️☔🌈", "?!…", "\0\1", "\ud800", "@someone"),
        *("https://example.com/p/48213?ref=77", "example.com", "me@example.org", "<br/><hr>"),
        *("9f3c1a7e5b2d48c6a0e17d94b3f8c25e", "550e8400-e29b-41d4-abcd-446655440000", "٣٤٥"),
        *("2024-03-01T10:00:00Z", "๑๒๓๔ " * 20),
        "ܫܠܡܐ ܥܠܝܟܘܢ",  # a script that no built-in language has
    ],
)
def test_no_language(text):
    found = tb.detect(text)
    assert (found.language, found.confidence, found.alternatives) == ("und", 0, [])
    assert len(found.explain()) == 0


def test_a_script_of_one_language_settles_only_its_own_texts():
    thai = SENTENCES["th"]
    assert tb.detect(f"{ENGLISH} {thai} {ENGLISH} {ENGLISH}").language == "en"
    assert tb.detect(f'<p title="{thai * 9}">{FRENCH}</p>').language == "fr"
    assert tb.detect(thai, ["lo", "en"]).language == "und"


@pytest.mark.parametrize(
    "text", ["ọ̀rẹ́ mi", "خانهٔ", "أنا", "Việt", "য়োগ", "한국", "がっこう", "мой"]
)
def test_both_normal_forms_get_the_same_verdict(text):
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert tb.detect(composed).top() == tb.detect(decomposed).top()


def test_scripts():
    texts = ["这是我们的图书馆", "這是我們的圖書館", "Ја сам ђак у овој школи", FRENCH]
    found = tb.detect_many(texts, ["zh", "sr", "fra"])
    assert found.script.tolist() == ["Hans", "Hant", "Cyrl", "Latn"]


def test_a_language_that_the_model_lacks_gets_low_confidence():
    cornish = "Yma hwans dhymm a vos dhe'n chi lemmyn, drefen bos ow fleghes ow kortos aga hinyow."
    for repeats in (1, 100):
        assert tb.detect(f"{cornish} " * repeats).confidence < 0.5
    assert tb.detect("xqzv wkrpt jjhg fdsqw zxcvb mnbvq").confidence < 0.5
    assert tb.detect(SENTENCES["fi"], ["en", "fr"]).confidence < 0.5


@pytest.mark.parametrize("repeats", [5, 100, 5000])
def test_a_long_document_is_judged_on_its_body(repeats):
    menu = "Home About us Contact Privacy policy Sign in to your account\n" * (repeats // 3)
    assert tb.detect(menu + f"{FRENCH}\n" * repeats + menu).language == "fr"


def test_few_words_in_a_long_document_are_found():
    assert tb.detect("1234 5678\n" * 50_000 + GERMAN + '<td class="cell">' * 9000).language == "de"


@pytest.mark.parametrize(
    "unit", ["a", "<a", "<script>", "a@", "a.b", "/a", "&a", "a\u0301\u0323", "ﷺ"]
)
def test_long_repetitive_input_hides_no_words(unit):
    """Each unit opens something that never closes, and must not swallow the words after it."""
    for repeats in (16_000 // len(unit.encode()), 100_000):
        assert tb.detect(unit * repeats + f" {SENTENCES['ru']}" * repeats, ["ru"]).language == "ru"
        assert tb.detect(unit * repeats, ["ru"]).language == "und"


def test_candidates_and_priors():
    assert tb.detect(FRENCH, "deu,ENG").language in ("de", "en")
    assert tb.detect(SENTENCES["ru"], ["en"]).language == "und"
    assert tb.detect("animal", priors={"pt": 1000}).language == "pt"
    assert tb.detect(FRENCH, priors={"fr": 0}).language != "fr"
    assert tb.detect("animal", iter(["es"])).language == "es"
    assert tb.Detector.builtin().resolve(["cmn", "iw", "fil", "ger", "tgl"]) == [
        "zh",
        "he",
        "tl",
        "de",
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        *(
            {"languages": codes}
            for codes in (["xx"], ["french"], [], "", [1], 3, [["fr"]], ["und"])
        ),
        *({"priors": p} for p in ({"xx": 1}, {"fr": -1}, {"fr": np.nan}, {"fr": []}, ["fr"])),
        {"languages": ["fr"], "priors": {"fr": 0}},
        {"languages": ["fr", "de"], "priors": {"en": 3}},
        {"languages": ["fr-Cyrl"]},
    ],
)
def test_a_wrong_choice_is_refused(arguments):
    for call in (tb.detect, tb.detect_many):
        with pytest.raises(UsageError):
            call(FRENCH, **arguments)


@pytest.mark.parametrize("text", [b"abc", ["abc"], 3])
def test_detect_takes_one_string(text):
    with pytest.raises(tb.TextbitsError, match="one str"):
        tb.detect(text)


PIECES = [*SENTENCES.values(), *"<>@/.&;: \0\x1b[\u0301\ud800ßΣ1", "www.", "<style>", "http://"]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(), max_size=6).map("".join), max_size=5))
def test_one_at_a_time_equals_many_at_once(texts):
    many = tb.detect_many(texts)
    assert [tb.detect(text).to_dict() for text in texts] == many.to_records()
    for text, row in zip(texts, many, strict=True):
        top = tb.detect(text).top(300)
        assert top.to_records()[0].items() <= tb.detect(text).to_dict().items()
        assert tb.detect(text).shares.get(row.language, 0) >= row.share
        assert (np.diff(top.confidence) <= 0).all()
        assert 0 <= top.confidence.sum() <= 1 + 1e-9
        assert len(set(top.language)) == len(top)
        assert "".join(tb.Detector.builtin().spans(text).text) == text
        why = tb.detect(text).explain()
        assert [text[word.start : word.end] for word in why] == why.word


def test_threads_change_nothing():
    texts = random.Random(0).choices(
        [s[:n] for s in SENTENCES.values() for n in (4, 12, 99)], k=40_000
    )
    expected = tb.detect_many(texts, threads=1)
    assert tb.detect_many(texts, threads=3) == expected
    with ThreadPoolExecutor(3) as pool:
        found = [d.to_dict() for d in pool.map(tb.detect, texts[:2000])]
    assert found == expected[:2000].to_records()


def test_the_built_in_model_pickles_by_name():
    assert len(pickle.dumps(tb.Detector.builtin())) < 200
    assert pickle.loads(pickle.dumps(tb.detect(FRENCH))).top(2) == tb.detect(FRENCH).top(2)


@pytest.mark.slow
def test_it_works_after_a_fork():
    expected = [tb.detect(FRENCH), tb.detect(GERMAN)]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(tb.detect, [FRENCH, GERMAN]) == expected


def test_the_explanation_adds_up():
    why = tb.detect("El perro come en la casa, @you 123", ["es", "pt"]).explain()
    assert (why.language, why.runner_up, why.prior) == ("es", "pt", 0)
    assert why.word == ["El", "perro", "come", "en", "la", "casa"]
    in_portuguese = tb.detect("El perro come en la casa", ["pt"]).explain().bits
    assert why.evidence.tolist() == np.clip(in_portuguese - why.bits, -19, 19).tolist()
    assert why.margin > 10
    assert why.evidence[1] > 3 > abs(why.evidence[5])
    assert "bits ahead of pt" in repr(why)


def excerpts_of_sentences(n, seed=0):
    """Runs of words from the sentences, a third of them with a second language's words after."""
    rng, sentences = random.Random(seed), [text.split() for text in SENTENCES.values()]

    def run(longest):
        words = rng.choice(sentences) * 4
        start = rng.randrange(len(words) // 4)
        return words[start : start + rng.randint(1, longest)]

    return [" ".join(run(30) + (run(3) if i % 3 == 0 else [])) for i in range(n)]


@pytest.mark.parametrize("languages", [None, list(SENTENCES)])
def test_the_short_cuts_agree_with_the_thorough_path(languages):
    texts = excerpts_of_sentences(6000)
    texts += [disguise(text) for disguise in DISGUISES.values() for text in texts[:60]]
    chosen = predictor(tb.Detector.builtin(), languages)
    quick, thorough = (chosen.table(*chosen.predict(Strings.of(texts), t)) for t in (False, True))
    assert (quick.confidence != thorough.confidence).mean() > 0.2  # short cuts were taken
    assert (quick.language == thorough.language).mean() > 0.995
    sure = thorough.confidence > 0.99
    assert (quick.language[sure] == thorough.language[sure]).mean() > 0.999
    assert np.abs(quick.confidence - thorough.confidence).mean() < 0.02


@pytest.mark.parametrize("languages", [None, list(SENTENCES)])
def test_the_margin_is_the_gap_between_the_thorough_scores(languages):
    detector, compared = tb.Detector.builtin(), 0
    chosen = predictor(detector, languages)
    for text, disguise in zip(excerpts_of_sentences(300), itertools.cycle(DISGUISES.values())):
        why = detector.explain(disguise(text), languages)
        if why.runner_up:
            encoded = disguise(text).encode("utf-8", "surrogatepass")
            columns = chosen.rank(encoded)[0][:2]
            first = chosen.model.script_columns[chosen.model.script_of(columns[0])].start
            winner, runner_up = chosen.scores(encoded).scores[columns - first]
            assert why.margin == (runner_up - winner) / BIT
            compared += 1
    assert compared > 150


def test_references_are_resolved_as_the_standard_library_does():
    numbers = [*range(0x20, 0x500), 0x4E2D, 0xD55C, 0x20000]
    references = [f"&{name}" for name in html.entities.html5 if name[-1] == ";" and len(name) < 10]
    references += [form.format(n) for n in numbers for form in ("&#{};", "&#x{:X};")]
    prepared = cleaned(Strings.of(references)).tolist()
    for reference, text in zip(references, prepared, strict=True):
        character = html.unescape(reference)
        if len(character) == 1 and unicodedata.category(character) in ("Lu", "Ll", "Lo"):
            if len(reference) - len(character.encode()) >= 2:
                assert tb.tokenize(text) == tb.tokenize(character), reference
        elif len(character) == 1 and unicodedata.category(character)[0] in "PZ":
            assert text.strip() == ";", reference


def test_spans():
    parts = [f"{ENGLISH} ", f"«{FRENCH}» ", f"{SENTENCES['ru']} ", SENTENCES["ja"], GERMAN]
    spans = tb.Detector.builtin().spans("".join(parts))
    assert spans.language.tolist() == ["en", "fr", "ru", "ja", "de"]
    assert spans.text == parts
    assert spans.end.tolist() == np.cumsum(list(map(len, parts))).tolist()
    loans = "Nous avons acheté un smartphone à New York pendant le week-end."
    assert tb.Detector.builtin().spans(loans).language.tolist() == ["fr"]
    assert len(tb.Detector.builtin().spans(f"{ENGLISH} {FRENCH} " * 150)) == 300


def test_languages():
    assert len(tb.languages()) >= 450
    assert tb.languages() == sorted(set(tb.languages()))
    assert not any("-" in code for code in tb.languages())


def test_letter_counts():
    french, english = tb.letter_counts("fra"), tb.letter_counts("en")
    assert "".join(french.symbols) == "abcdefghijklmnopqrstuvwxyz"
    assert french.frequency("e") == pytest.approx(0.17, abs=0.01)
    assert french.conditional("u", given="q") > 0.95
    assert french.transition_matrix().sum(axis=1) == pytest.approx(1)
    message = tb.count(FRENCH, "letters")
    assert tb.log_likelihood_ratio(message, french, english) > 0 < tb.kl_divergence(french, english)
    assert ("ж" in tb.letter_counts("sr"), "ж" in tb.letter_counts("sr-Latn")) == (True, False)
    for code in ("zh", "xx", "fr-Cyrl", "no", None):
        with pytest.raises(UsageError):
            tb.letter_counts(code)


def test_a_reference_is_its_letter_in_every_call():
    plain, written = "Café très fermé & vide", "Caf&eacute; tr&#232;s ferm&#xE9; &amp; vide"
    assert tb.detect(written) == tb.detect(plain)
    why = tb.detect(written).explain()
    assert why.bits.tolist() == tb.detect(plain).explain().bits.tolist()
    assert [written[row.start : row.end] for row in why] == why.word
    russian = DISGUISES["references"](SENTENCES["ru"])
    assert tb.detect(russian * 100).language == "ru"
    assert tb.Detector.builtin().spans(f"{russian} {ENGLISH}").text == [f"{russian} ", ENGLISH]
    assert tb.detect("&#0; &#55296; &#99999999; &nothing; &#128512;").language == "und"


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_a_missing_value_is_an_empty_text(missing):
    assert tb.detect(missing) == tb.detect("")
    assert not len(tb.Detector.builtin().spans(missing))


def test_a_standard_variety_stands_for_its_language():
    assert tb.Detector.builtin().resolve(["pbt", "quy", "cmn"]) == ["ps", "qu", "zh"]
