import pickle
import random
import unicodedata
from collections import Counter

import numpy as np
import oracles
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import textbits as tb
from textbits.core.string_ops import code_point_order, sorted_union
from textbits.core.strings import Strings
from textbits.tokens.lookup import Lookup
from textbits.tokens.scanner import character_places, scan
from textbits.tokens.tokenizer import LONGEST_SHORT
from textbits.tokens.vocabulary import Vocabulary


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("बच्चे बगीचे में खेल रहे हैं।", "बच्चे बगीचे में खेल रहे हैं"),
        ("நான் தினமும் பால் குடிக்கிறேன்.", "நான் தினமும் பால் குடிக்கிறேன்"),
        ("L'oiseau s'envole jusqu'au toit.", "l oiseau s envole jusqu au toit"),
        ("Voici l’heure d’ouvrir la boutique.", "voici l heure d ouvrir la boutique"),
        ("Aujourd’hui, dell'arte, QU'IL", "aujourd'hui dell arte qu il"),
        ("We didn't ask why they're late.", "we didn't ask why they're late"),
        ("'tis the dogs' 80's", "tis the dogs 80 s"),
        ("I bought a box of vitamin C.", "i bought a box of vitamin c"),
        ("İzmir ile I\u0307znik arası uzak.", "izmir ile iznik arası uzak"),
        ("Der Fußweg heißt auf dem Schild FUSSWEG.", "der fußweg heißt auf dem schild fussweg"),
        ("ΦΩΣ και φως, ΣΟΦΟΣ.ΑΣ Σ", "φως και φως σοφος ας σ"),
        ("Die Kranken\xadver\xadsicherung zahlt.", "die krankenversicherung zahlt"),
        ("من هر روز کتاب می\u200cخوانم.\u200c", "من هر روز کتاب می\u200cخوانم"),
        ("The ﬁrst ﬂoor oﬃce is closed.", "the first floor office is closed"),
        ("Le\xa0train part bientôt\u202f!", "le train part bientôt"),
        ("ذَهَبَ الوَلَدُ إِلَى السُّوقِ.", "ذَهَبَ الوَلَدُ إِلَى السُّوقِ"),
        ("הַיֶּלֶד קוֹרֵא סֵפֶר.", "הַיֶּלֶד קוֹרֵא סֵפֶר"),
        ("Le cafe\u0301 pre\u0300s du the\u0301a\u0302tre", "le café près du théâtre"),
        ("Ｆｕｌｌ１２ ｶﾞｽ", "full12 ガス"),
        ("東京でWiFiを ที่นี่ 한국어", "東京 で wifi を ที่ นี่ 한국어"),
        ("a\u200c\u200db c\u200c\u200c", "a\u200c\u200db c"),
        ("snake_case ❤\ufe0f a\ud800b", "snake case a b"),
    ],
)
def test_words(text, expected):
    assert tb.tokenize(text) == unicodedata.normalize("NFC", expected).split()


@pytest.mark.parametrize(
    ("preset", "options", "text", "expected"),
    [
        ("letters", {}, "Éé ø-Œß 1Ж й!", list("eeooessжй")),
        ("letters", {}, "e\u0323\u0301łđ", list("eld")),
        ("letters", {"keep_spaces": True}, " L'été,  ici. ", list("l ete ici")),
        ("letters", {"fold_accents": False, "lowercase": False}, "É œ", ["É", "œ"]),
        ("chars", {"lowercase": True, "keep_spaces": False}, "A ΩΣ!", list("aως!")),
        ("chars", {"punctuation": False}, "a, b", list("a b")),
        ("words", {"fold_accents": True}, "Cœur ÉTÉ мой", ["coeur", "ete", "мой"]),
        ("words", {"lowercase": False}, "L'Été", ["L", "Été"]),
        ("words", {"punctuation": True}, "Oui... 5€", ["oui", ".", ".", ".", "5", "€"]),
        ("words", {"stem": "fra", "stop_words": ["Les"]}, "les chevaux", ["cheval"]),
        ("whitespace", {"lowercase": True}, "A,b  C", ["a,b", "c"]),
    ],
)
def test_options(preset, options, text, expected):
    tokenizer = tb.Tokenizer(preset, **options)
    assert tb.tokenize(text, tokenizer) == expected
    assert tb.Tokenizer.from_settings(tokenizer.settings()) == tokenizer
    assert pickle.loads(pickle.dumps(tokenizer)) == tokenizer
    assert sorted(set(expected)) == tb.count(text, tokenizer).symbols


@pytest.mark.parametrize("preset", ["words", "chars", "whitespace", "kenlm"])
@settings(max_examples=600)
@given(text=oracles.unicode_text)
def test_presets_agree_with_their_oracles(preset, text):
    assume(not oracles.UNDEFINED.search(text))
    assert tb.tokenize(text, tb.Tokenizer(preset, segment=False)) == getattr(oracles, preset)(text)


@pytest.mark.parametrize("preset", ["words", "letters", "chars"])
@given(text=oracles.unicode_text)
def test_decomposed_text_gives_the_same_symbols(preset, text):
    assert tb.tokenize(unicodedata.normalize("NFD", text), preset) == tb.tokenize(text, preset)


@pytest.mark.parametrize("preset", ["words", "letters", "chars", "whitespace"])
@given(texts=st.lists(oracles.unicode_text, max_size=4))
def test_a_batch_is_its_documents_and_spans_stay_inside_them(preset, texts):
    encoder, batch = tb.Tokenizer(preset).encoder(), Strings.of(texts)
    encoded = encoder.encode(batch, spans=True)
    symbols = encoder.symbols.tolist()
    for d, text in enumerate(texts):
        own = slice(encoded.offsets[d], encoded.offsets[d + 1])
        assert [symbols[i] for i in encoded.ids[own]] == tb.tokenize(text, preset)
        assert (encoded.starts[own] >= batch.offsets[d]).all()
        assert (encoded.starts[own] < encoded.ends[own]).all()
        assert (encoded.ends[own] <= batch.offsets[d + 1]).all()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "tokenizer",
    [
        *map(tb.Tokenizer, ["words", "letters", "chars", "whitespace"]),
        tb.Tokenizer(punctuation=True),
        tb.Tokenizer(lowercase=False, fold_accents=True),
    ],
    ids=repr,
)
def test_long_plain_runs_scan_as_they_do_a_character_at_a_time(tokenizer, seed):
    """Asking for spans turns the fast way off."""
    draw = random.Random(seed)
    plain = draw.sample(["abcXYZ09", "éÉßñ", "жЖяЯ", "  ", ".,«»", "日"], draw.randint(1, 5))
    rare = oracles.TRICKY + "".join(map(chr, draw.sample(range(0x800), 200)))
    odds = [0, 0.002, 0.02, 0.2][seed % 4]
    sizes = [draw.choice([0, 1, 31, 32, 63, 64, 65, 480, 960, 3000]) for _ in range(40)]
    texts = Strings.of(
        [
            "".join(draw.choice(rare if draw.random() < odds else "".join(plain)) for _ in range(n))
            for n in sizes
        ]
    )
    fast, slow = (scan(texts, tokenizer.rules, spans) for spans in (False, True))
    assert fast.tokens.tolist() == slow.tokens.tolist()
    assert fast.offsets.tolist() == slow.offsets.tolist()


@pytest.mark.parametrize("preset", ["words", "chars", "whitespace"])
@given(text=oracles.unicode_text, before=st.integers(0, 970))
def test_presets_agree_with_their_oracles_anywhere_in_a_long_text(preset, text, before):
    text = ("Été Жук a" * 70).encode()[:before].decode(errors="ignore") + text + "Fin du mot" * 9
    assume(not oracles.UNDEFINED.search(text))
    assert tb.tokenize(text, tb.Tokenizer(preset, segment=False)) == getattr(oracles, preset)(text)


@pytest.mark.parametrize("unit", ["Ⱥ ", "!", "ﬃ"])
@pytest.mark.parametrize("extra", [0, 1])
def test_texts_as_long_as_the_buffer_for_short_ones(unit, extra):
    tokenizer = tb.Tokenizer(punctuation=True)
    text = unit * (LONGEST_SHORT // len(unit.encode()) + extra)
    assert Counter(tb.tokenize(text, tokenizer)) == dict(tb.count(text, tokenizer).most_common())


@given(
    parts=st.lists(
        st.lists(
            st.tuples(st.sampled_from([0, 7, 14, 15, 29, 30]), st.text("\0aé日", max_size=3)).map(
                lambda drawn: "a" * drawn[0] + drawn[1]
            ),
            unique=True,
        ),
        max_size=5,
    )
)
def test_a_union_is_sorted_and_places_every_string(parts):
    union, places = sorted_union([Strings.of(part) for part in parts])
    assert union.tolist() == sorted(set().union(*parts))
    assert [[union[place] for place in own] for own in places] == parts


def test_spans_point_into_the_original_text():
    text = "\xadLe cafe\u0301, l’oﬃce 日本 Kran\xadken the end"
    batch = Strings.of([text])
    encoded = tb.Tokenizer(stop_words=["the"]).encoder().encode(batch, spans=True)
    starts, ends = (character_places(batch.data, p) for p in (encoded.starts, encoded.ends))
    pieces = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    assert pieces == ["Le", "cafe\u0301", "l", "oﬃce", "日本", "Kran\xadken", "end"]


@pytest.mark.parametrize("seed", range(4))
def test_vocabulary_is_exact_and_sorts_by_code_point(seed):
    rng = np.random.default_rng(seed)
    stems = ["", "x" * 7, "x" * 14, "é" * 15, "y" * 300]
    words = [
        rng.choice(stems) + "".join(map(chr, rng.choice([0, 97, 98, 233], rng.integers(9))))
        for _ in range(20_000)
    ]
    vocabulary = Vocabulary()
    ids = np.concatenate(
        [vocabulary.add(Strings.of(words[i : i + 999])) for i in range(0, 20_000, 999)]
    )
    distinct = list(dict.fromkeys(words))
    assert vocabulary.strings.tolist() == distinct
    assert [distinct[i] for i in ids] == words
    assert vocabulary.find(Strings.of([*words, "z"])).tolist() == [*ids, -1]
    assert [distinct[i] for i in code_point_order(vocabulary.strings)] == sorted(distinct)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"preset": "word"}, "Choose from: words, chars, letters, whitespace"),
        ({"stem": "xx"}, "Unknown stemming language"),
        ({"preset": "chars", "stem": "en"}, "no words to stem"),
        ({"keep_spaces": True}, "does not apply"),
        ({"lowercase": "no"}, "True or False"),
    ],
)
def test_wrong_options_are_named(arguments, message):
    with pytest.raises(tb.TextbitsError, match=message):
        tb.Tokenizer(**arguments)


@pytest.mark.parametrize(
    "tokenizer",
    [
        *map(tb.Tokenizer, ["words", "chars", "whitespace"]),
        tb.Tokenizer("letters", keep_spaces=True),
        tb.Tokenizer(punctuation=True, stem="fr", stop_words=["a"]),
    ],
    ids=str,
)
@given(texts=st.lists(oracles.unicode_text, max_size=4), spans=st.booleans())
def test_cutting_long_documents_changes_nothing(monkeypatch, tokenizer, texts, spans):
    batch, encoder = Strings.of(texts), tokenizer.encoder()
    monkeypatch.undo()
    whole = encoder.encode(batch, spans)
    monkeypatch.setattr("textbits.tokens.encoder.LARGEST_AT_ONCE", 8)
    monkeypatch.setattr("textbits.corpus.batch.BATCH_BYTES", 10)
    for pieces in (
        encoder.encode(batch, spans),
        Lookup(tokenizer, encoder.symbols).encode(batch, spans),
    ):
        for name in ("ids", "offsets", "starts", "ends"):
            assert getattr(pieces, name).tolist() == getattr(whole, name).tolist()


@pytest.mark.parametrize(
    "tokenizer",
    [*map(tb.Tokenizer, ["words", "chars", "kenlm"]), tb.Tokenizer(punctuation=True, stem="en")],
)
@settings(max_examples=40)
@given(text=oracles.unicode_text, copies=st.sampled_from([1, 1, 1, 3000]))
def test_one_text_is_looked_up_as_in_a_batch(tokenizer, text, copies):
    symbols = sorted(set(tokenizer.tokenize(text)))[::2]
    ids = {symbol: i for i, symbol in enumerate(symbols)}
    expected = [ids.get(token, -1) for token in tokenizer.tokenize(text * copies)]
    assert Lookup(tokenizer, Strings.of(symbols)).encode_one(text * copies).tolist() == expected


@pytest.mark.parametrize(
    "tokenizer",
    ["words", "chars", "letters", "whitespace", tb.Tokenizer(stem="fr", stop_words="fr")],
)
def test_a_long_text_is_cut_as_a_short_one_is(tokenizer, monkeypatch):
    texts = ["L'été, les chats\0 dorment. 今天天气很好 İ e\u0301 \ud800 didn't " * 9, " ", ""]
    expected = [tb.tokenize(text, tokenizer) for text in texts]
    monkeypatch.setattr("textbits.tokens.tokenizer._SHORTEST_LONG", 0)
    assert [tb.tokenize(text, tokenizer) for text in texts] == expected
