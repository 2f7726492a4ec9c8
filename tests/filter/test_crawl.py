"""The steps of cleaning a crawl: rules, duplicates, the top, edits and the outputs."""

import csv
import gzip
import json
import math
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pages import FRENCH, PROSE

import textbits as tb
from textbits.core.errors import UsageError
from textbits.jobs.filter.rules import Rules
from textbits.jobs.quality.thresholds import MEASURES
from textbits.report.reasons import meaning_of


def write(path, texts, **fields):
    path.parent.mkdir(exist_ok=True)
    rows = ({"text": text} | {n: v[i] for n, v in fields.items()} for i, text in enumerate(texts))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def page(seed, words=200):
    return " ".join(f"w{n}" for n in random.Random(seed).choices(range(9999), k=words))


@pytest.fixture
def measured(monkeypatch):
    """The sizes of the batches that have been scored."""
    sizes, measure = [], Rules.measure
    monkeypatch.setattr(Rules, "measure", lambda r, b: sizes.append(len(b)) or measure(r, b))
    return sizes


def test_the_whole_job(tmp_path, out, results, scores):
    question = PROSE.replace("keeper", "warden").replace(
        "\n", " Which bird is on the roof at noon?\n", 1
    )
    texts = [PROSE, FRENCH, "Buy it now! " * 40, PROSE + " Yes.", question, "Das ist ein Haus."]
    summary = tb.filter(
        write(tmp_path / "in.jsonl", texts),
        out,
        language="en,fr",
        rules="fineweb",
        dedup=True,
        exclude=["Q: which bird is on the roof at noon"],
        exclude_words=8,
        split_by="language",
        dropped=False,
    )
    rows = scores(out)
    assert [r["reason"] for r in rows] == ["", "", "top_2gram", "duplicate", "overlap", "language"]
    assert rows[3]["original_id"] == f"{tmp_path}/in.jsonl:1"
    assert results(out / "kept").keys() == {"en/in.jsonl", "fr/in.jsonl"}
    assert list(tb.read(out / "kept/fr")) == [FRENCH]
    assert not (out / "dropped").exists()
    sizes = [len(text.encode()) for text in texts]
    assert (summary.bytes, summary.kept_bytes) == (sum(sizes), sum(sizes[:2]))
    assert summary.reason_bytes == {row["reason"]: sizes[i] for i, row in enumerate(rows) if i > 1}
    assert list(summary.languages.rows()) == [("fr", 1, sizes[1]), ("en", 1, sizes[0])]
    assert summary.examples.reason == ["language", "top_2gram", "overlap", "duplicate"]


def test_the_rules_are_those_of_quality(texts):
    pages = [*texts[:50], PROSE, FRENCH]
    table, expected = tb.filter(pages, rules="fineweb"), tb.quality(pages)
    assert tb.Table({name: table[name] for name in expected.columns}) == expected


@pytest.mark.parametrize(("threads", "shard_size"), [(1, 10**6), (2, 9_000), (3, 40_000)])
def test_the_first_of_a_group_that_passes_is_kept(tmp_path, out, scores, threads, shard_size):
    seeds = random.Random(0).choices(range(60), k=240)
    texts = [page(seed) + " more" * (i % 3) for i, seed in enumerate(seeds)]
    for number, (start, stop) in enumerate([(0, 100), (100, 101), (101, 101), (101, 240)]):
        write(tmp_path / f"raw/{number}.jsonl", texts[start:stop])
    rules = {"dedup": True, "rules": lambda texts: [text.endswith("more") for text in texts]}
    tb.filter(tmp_path / "raw", out, **rules, threads=threads, shard_size=shard_size)
    firsts = {}
    for i, (seed, row) in enumerate(zip(seeds, scores(out), strict=True)):
        first = firsts.setdefault(seed, row) if i % 3 else None
        assert row["reason"] == ("rule1" if not first else "" if first is row else "duplicate")
        assert row["original_id"] == (first["id"] if row["reason"] == "duplicate" else "")
    assert tb.filter(texts, **rules).reason == [row["reason"] for row in scores(out)]


def test_a_new_file_is_compared_with_the_results_of_those_that_are_gone(tmp_path, out, measured):
    raw = tmp_path / "raw"
    write(raw / "b.jsonl", [page(1), page(2)])
    write(raw / "c.jsonl", [page(2), page(3)])
    assert tb.filter(raw, out, dedup=True).kept == 3
    write(raw / "d.jsonl", [page(3), page(4)])
    summary = tb.filter(raw, out, dedup=True)
    assert (summary.kept, summary.resumed, sum(measured)) == (4, 2, 6)
    (raw / "c.jsonl").unlink()
    write(raw / "a.jsonl", [page(3), page(4), page(5)])
    for _ in range(2):
        tb.filter(raw, out, dedup=True)
        assert sorted(tb.read(out / "kept")) == sorted(map(page, range(1, 6)))


def test_duplicates_by_a_field_and_exact_ones(tmp_path, out, scores):
    texts = [page(1), page(2), page(1) + ".", page(3), page(4), page(1)]
    urls = ["a", "a", "b", None, None, "c"]
    source = write(tmp_path / "in.jsonl", texts, url=urls)
    rules = {"dedup_field": "url", "dedup": True, "dedup_exact": True}
    tb.filter(source, out, **rules)
    assert [row["kept"] for row in scores(out)] == [True, False, True, True, True, False]
    assert tb.filter(source, **rules).duplicate_of.tolist() == [-1, 0, -1, -1, -1, 0]


def test_a_frame_goes_in_and_a_mask_comes_out(out):
    frame = pd.DataFrame({"text": [PROSE, None, "Hi", PROSE], "n": range(4)}, index=list("dcba"))
    table = tb.filter(frame, rules="gopher-quality", dedup=True)
    assert table.reason == ["", "words", "words", "duplicate"]
    assert frame[table.kept].index.tolist() == ["d"]
    frame["n"] = [1, 2, 2, 1]
    assert tb.filter(frame, dedup_field="n").duplicate_of.tolist() == [-1, -1, 1, 0]
    assert tb.filter(frame, out, dedup_field="n").kept == 2


@pytest.mark.parametrize("name", ["id", "doc_id"])
@pytest.mark.parametrize("as_index", [False, True])
def test_a_frame_keeps_its_ids(out, name, as_index):
    frame = pd.DataFrame({name: [7, 8, 9], "text": ["good review", "x", "fine review"]})
    frame = frame.set_index(name) if as_index else frame
    assert tb.filter(frame, min_length=5).id == [7, 8, 9]
    tb.filter(frame, out, min_length=5)
    assert tb.read(out).ids == tb.read(out).field(name) == [7, 9]


def test_a_frame_keeps_an_index_that_is_also_a_column_or_has_no_name(out):
    frame = pd.DataFrame({"id": ["a", None], "text": ["one", "two"]})
    assert tb.filter(frame.set_index("id", drop=False), min_length=1).id == ["a", 1]
    tb.filter(frame.set_axis(["x", "y"]), out, min_length=1)
    assert tb.read(out).field("index") == ["x", "y"]


def test_a_mail_address_is_masked_whole_and_in_a_link(out):
    tb.filter(["'john.o'brien@corp.ie' at ?to=ann%40corp.com"], out, min_length=1, edit="mail")
    assert list(tb.read(out)) == ["'name@example.com' at ?to=name@example.com"]


def test_a_script_and_a_share_can_be_required():
    texts = ["這個國家的經濟發展與環境保護並重。", "这个国家的经济发展与环境保护并重。"]
    assert tb.filter(texts, language="zh-Hant").reason == ["", "language"]
    mixed = f"{PROSE}\n{FRENCH[:150]}"
    assert tb.filter([PROSE, mixed], language="en", min_share=0.9).reason == ["", "share"]


@pytest.mark.parametrize("within", [None, "language"])
@pytest.mark.parametrize("by", ["perplexity", "ratio", "-length", "signed"])
def test_the_top_by_any_score(source, out, model, english, scores, by, within):
    rules = {
        "model": model,
        "target": model,
        "general": tb.LanguageModel.train(english, order=1),
        "min_ratio": -math.inf,
        "rules": {"signed": lambda texts: [len(text) % 7 - 3 for text in texts]},
    }
    tb.filter(source, out, **rules, keep_top=30, by=by, within=within, shard_size=20_000)
    name, sign = by.lstrip("-"), 1 if by in ("perplexity", "-length") else -1
    rows = [row for row in scores(out) if row["reason"] in ("", name)]
    for language in {row.get("language") for row in rows}:
        own = [row for row in rows if row.get("language") == language]
        limit = sorted(sign * row[name] for row in own)[math.ceil(len(own) * 0.3) - 1]
        assert [row["kept"] for row in own] == [sign * row[name] <= limit for row in own]


def test_other_limits_reuse_the_scores(source, out, tmp_path, model, results, measured):
    rules = {"model": model, "rules": "c4", "shard_size": 30_000}
    tb.filter(source, out, **rules, language="fr", scores_only=True)
    assert {name.partition("/")[0] for name in results(out)} == {"scores", "summary.json"}
    rules |= {"language": "en,fr", "thresholds": {"min_sentences": 0}}
    for limits in ({"max_perplexity": 20}, {"keep_top": 40}):
        summary = tb.filter(source, out, **rules, **limits)
    assert sum(measured) == 600
    assert summary == tb.filter(source, tmp_path / "fresh", **rules, keep_top=40)
    assert results(out) == results(tmp_path / "fresh")
    with pytest.raises(tb.TextbitsError, match="holds records"):
        tb.filter(source, out, **rules, scores_only=True)


def test_damaged_scores_are_not_used(source, out, results):
    tb.filter(source, out, language="fr")
    before, (stored,) = results(out), out.glob(".textbits-filter/scores/*")
    stored.write_bytes(bytes(64) + stored.read_bytes()[64:])
    with pytest.raises(tb.TextbitsError, match="damaged"):
        tb.filter(source, out, language="en")
    assert results(out) == before
    assert tb.filter(source, out, language="en").kept == tb.filter(source, language="en").kept.sum()


def test_a_function_is_never_taken_for_the_last_one(source, out):
    for least in (50, 100):
        summary = tb.filter(source, out, rules={"size": lambda t: map(len, t)}, min_size=least)
        assert summary.kept == sum(len(text) >= least for text in tb.read(source))


def test_several_classifiers(french, english, tmp_path):
    texts = french + english
    long = [str(len(text) > 100) for text in texts]
    tb.Classifier.train(texts, long).save(tmp_path / "size.tb")
    tb.Classifier.train(texts, [str(t in french) for t in texts]).save(tmp_path / "french.tb")
    files = [tmp_path / "size.tb", tmp_path / "french.tb"]
    with pytest.raises(UsageError, match="Write size=True"):
        tb.filter(texts, classifier=files, label="True")
    labels = ["size=False", "french=True"]
    table = tb.filter(texts, classifier=files, label=labels, min_probability={"size": 0.3})
    assert table.size_probability.tolist() == tb.load(files[0]).probabilities(texts)[:, 0].tolist()
    wanted = (table.size_probability >= 0.3) & (np.array(table.french_label) == "True")
    assert table.kept.tolist() == wanted.tolist()
    assert set(table.reason) == {"", "size_probability", "french_label"}


def test_a_model_reads_line_by_line_unless_it_knows_line_breaks(french):
    model, text = tb.LanguageModel.train(french, "chars"), "\r\n\n".join(french[:3])
    table = tb.filter([text, ""], model=model, max_unknown=0, min_entropy=0)
    lines = model.score(french[:3])
    assert table.kept.all()
    assert table.perplexity[0] == pytest.approx(2 ** (lines.bits.sum() / lines.tokens.sum()))
    assert tb.filter([text], model=model, max_unknown=0, whole=True).reason == ["unknown"]
    model = tb.LanguageModel.train([text], "chars")
    assert tb.filter([text], model=model).perplexity == model.score([text]).perplexity


def test_a_general_model_may_be_trained_on_the_pool():
    chance = random.Random(0)

    def about(topic, documents):
        words = [f"{kind}{n}" for kind in ("common", topic) for n in range(200)]
        return [" ".join(chance.choices(words, k=30)) for _ in range(documents)]

    pool = about("law", 20) + about("art", 200)
    target, general = tb.LanguageModel.train(about("law", 100)), tb.LanguageModel.train(pool)
    assert (target.score(pool).bits > general.score(pool).bits).all()
    table = tb.filter(pool, target=target, general=general, min_entropy=0)
    assert table.kept.tolist() == [True] * 20 + [False] * 200


def test_what_is_only_nearer_the_target_than_the_pool_is_not_selected():
    chance = random.Random(0)

    def about(kinds, documents):
        words = [f"{kind}{n}" for kind in kinds.split() for n in range(100)]
        return [" ".join(chance.choices(words, k=200)) for _ in range(documents)]

    pool = about("en en law", 20) + about("en art", 40) + about("de", 300)
    target, general = (tb.LanguageModel.train(own) for own in (about("en en law", 50), pool))
    table = tb.filter(pool, target=target, general=general, min_entropy=0)
    assert table.kept.tolist() == [True] * 20 + [False] * 340


def test_a_mere_guess_is_no_language(out):
    guess = tb.detect(text := "radio")
    assert guess.confidence < 0.2
    assert tb.filter([text], language=guess.language).reason == ["confidence"]
    assert tb.filter([text], language=guess.language, min_confidence=0).kept.all()
    tb.filter([text], out, split_by="language")
    assert list(tb.read(out / "kept/und")) == [text]


RAW = f'Menu\n{PROSE}[3]\nWrite to "josé.b@site.co.uk" from 10.0.0.7 or 2001:470:1f::2 now.'
EDITED = f'{PROSE}\nWrite to "name@example.com" from 192.0.2.1 or 2001:db8::1 now.'


@pytest.mark.parametrize("kind", ["jsonl", "json", "csv", "parquet", "txt"])
def test_edits_change_the_text_alone_and_are_recorded(tmp_path, out, scores, kind):
    texts, source = [RAW, PROSE, "a@b.org"], tmp_path / f"in.{kind}"
    rows = [{"text": text, "n": 10**18 + 1, "by": "me@here.org"} for text in texts]
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), source)
    elif kind == "csv":
        with source.open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows([list(rows[0]), *(row.values() for row in rows)])
    else:
        lines = "\n".join(map(json.dumps, rows))
        content = {"json": json.dumps(rows), "jsonl": lines, "txt": "\n\n".join(texts)}[kind]
        source.write_text(content, "utf-8")
    per = {"per": "paragraph"} if kind == "txt" else {}
    summary = tb.filter(tb.read(source, **per), out, rules="fineweb", edit="c4,mail,ip")
    assert list(tb.read(out / "kept", **per)) == [EDITED, PROSE]
    assert list(tb.read(out / "dropped", **per)) == ["a@b.org"]
    if not per:
        assert tb.read(out / "kept").field("by") == ["me@here.org"] * 2
    recorded = [(r["edited"], r["removed_lines"], r["masked"]) for r in scores(out)]
    assert recorded == [(True, 1, 3), (False, 0, 0), (False, 0, 0)]
    assert summary.edits == {"edited": 1, "masked": 3, "removed_lines": 1}
    assert summary.examples.text == ["name@example.com"]


def test_common_lines(out):
    texts = ["Home\nRain today\nLog in", "Home\nSun", "Home"]
    table = tb.filter(iter(texts), common_lines=3)
    assert (table.text, table.reason) == (["Rain today\nLog in", "Sun", ""], ["", "", "emptied"])
    tb.filter(texts, out, common_lines=3)
    assert (list(tb.read(out / "kept")), list(tb.read(out / "dropped"))) == (
        table.text[:2],
        ["Home"],
    )


@pytest.mark.parametrize("shard_size", [3_000, 10**6])
def test_common_lines_are_counted_once_per_group_of_duplicates(out, shard_size):
    pages = [page(1), page(2), page(3)]
    near = [f"Home\n{pages[0]}\nSeen {n} times" for n in range(5)]
    texts = [*near, f"Home\n{pages[1]}", f"Home\n{pages[2]}"]
    expected = [f"{pages[0]}\nSeen 0 times", *pages[1:]]
    tb.filter(texts, out, dedup=True, common_lines=3, shard_size=shard_size)
    assert list(tb.read(out / "kept")) == expected
    table = tb.filter(texts, dedup=True, common_lines=3)
    assert [text for text, kept in zip(table.text, table.kept, strict=True) if kept] == expected
    assert tb.filter(["Home\n\n", "Home\nSun"], common_lines=2).reason == ["emptied", ""]
    assert tb.filter(near[:1] * 5, common_lines=3).text == near[:1] * 5


@pytest.mark.parametrize("ids", [["x", "y", 'a "z"\n', "w"], [7, 8, 9, 10]])
def test_a_duplicate_names_the_id_and_file_of_its_original(tmp_path, out, scores, ids):
    first = write(tmp_path / "raw/a.jsonl", [page(1), page(2), page(3)], id=ids)
    write(tmp_path / "raw/b.jsonl", [page(3), page(1), page(4)], id=ids[::-1])
    none = -1 if isinstance(ids[0], int) else ""
    tb.filter(tmp_path / "raw", out, dedup=True)
    assert [row["original_id"] for row in scores(out)] == [none] * 3 + [ids[2], ids[0], none]
    first.unlink()
    write(tmp_path / "raw/c.jsonl", [page(2)], id=ids[3:])
    tb.filter(tmp_path / "raw", out, dedup=True)
    assert (scores(out)[-1]["original_id"], scores(out)[-1]["original_file"]) == (
        ids[1],
        str(first),
    )


@pytest.mark.parametrize("name", ["in.warc", "in.warc.gz"])
def test_edited_pages_of_a_crawl_are_written_as_wet(tmp_path, out, name):
    def record(number, kind, content_type, content):
        head = (
            f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:{number}>\r\n"
            f"WARC-Target-URI: http://site.test/{number}\r\nWARC-Payload-Digest: sha1:OLD\r\n"
            f"Content-Type: {content_type}\r\nContent-Length: {len(content.encode())}\r\n\r\n"
        )
        return f"{head}{content}\r\n\r\n".encode()

    http = 'HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<a href="mailto:me@here.org">Hi</a>'
    records = [
        record(1, "response", "application/http; msgtype=response", http),
        record(2, "conversion", "text/plain", "Écrire à me@here.org\r\n\r\nMerci"),
        record(3, "conversion", "text/plain", "No address"),
    ]
    with (gzip.open if name.endswith("gz") else open)(tmp_path / name, "wb") as file:
        file.writelines(records)
    tb.filter(tb.read(tmp_path / name, main_text=False), out, edit="mail")
    kept = tb.read(out / "kept")
    assert list(kept) == ["Hi", "Écrire à name@example.com\r\n\r\nMerci", "No address"]
    assert kept.field("url") == [f"http://site.test/{n}" for n in (1, 2, 3)]
    written = (out / "kept" / name).read_bytes()
    written = gzip.decompress(written) if name.endswith("gz") else written
    assert b"here.org" not in written
    assert written.endswith(records[2])
    assert written.count(b"sha1:OLD") == 1


def test_splitting_overwrites_nothing(tmp_path, out, results):
    raw = tmp_path / "raw"
    raw.mkdir()
    write(raw / "fr/a.jsonl", [PROSE])
    tb.filter(raw, out, min_length=1)
    (raw / "fr/a.jsonl").unlink()
    write(raw / "a.jsonl", [FRENCH])
    tb.filter(raw, out, split_by="language")
    assert results(out / "kept").keys() == {"fr/a.jsonl", "fr/2/a.jsonl"}
    write(raw / "b.jsonl", [FRENCH])
    (out / "kept/fr/b.jsonl").write_text("mine")
    with pytest.raises(tb.TextbitsError, match="in the way"):
        tb.filter(raw, out, split_by="language")
    (out / "kept/fr/b.jsonl").unlink()
    tb.filter(raw, out, min_length=1, overwrite=True)
    assert sorted(path.name for path in (out / "kept").iterdir()) == ["a.jsonl", "b.jsonl"]


def test_the_page_shows_examples_as_text(out):
    texts = ["<script>alert(1)</script>", *map(str, range(9)), PROSE]
    html = tb.plot.report(tb.filter(texts, out, min_length=99))
    assert "&lt;script&gt;alert" in html
    assert "<script" not in html
    assert "Too few characters, or too many. Shown here: the first 5 of 10." in html
    assert tb.plot.report(tb.filter(texts, out, min_length=99)) == html
    assert "the end" in tb.plot.report(tb.filter(["so " * 90 + "the end"], out / "2", max_length=9))
    assert "Dropped" not in tb.plot.report(tb.filter(texts, out, min_length=0))


def test_the_fields_of_a_benchmark_have_their_own_flag(cli, tmp_path, out, scores):
    question, answer = page(1, 20), page(2, 20)
    pages = write(tmp_path / "pages.jsonl", [question, answer, page(3)])
    (test := tmp_path / "test.jsonl").write_text(json.dumps({"q": question, "a": answer}))
    call = "filter", pages, "-o", out, "--exclude", test
    said = cli(*call).stderr
    assert "--exclude-field" in said
    assert "--text-field" not in said
    cli(*call, "--exclude-field", "q", "--exclude-field", "a")
    assert [row["reason"] for row in scores(out)] == ["overlap", "overlap", ""]


def test_the_page_explains_every_published_rule():
    assert [name for name in MEASURES if not meaning_of(name)] == []


@pytest.mark.parametrize("dedup", [False, True])
def test_tiny_files_get_their_notes_once(tmp_path, out, caplog, dedup):
    (raw := tmp_path / "raw").mkdir()
    for name, text in {"a": "<html>Hi</html>", "b": "__label__x Hi", "c": "Hello"}.items():
        (raw / f"{name}.txt").write_text(text)
    assert tb.filter(raw, out, min_length=1, dedup=dedup).documents == 3
    assert caplog.text.count(f"1 ({raw / 'a.txt'})") == 1
    assert caplog.text.count(f"1 ({raw / 'b.txt'} as fasttext)") == 1


def test_the_page_may_lie_in_the_new_output_folder(cli, source, out):
    cli("filter", source, "-o", out, "--min-length", 50, "--html", out / "page.html")
    assert "Dropped" in (out / "page.html").read_text("utf-8")


def test_a_tiny_file_is_opened_once(tmp_path, out, monkeypatch):
    for n in range(3):
        write(tmp_path / f"raw/{n}.jsonl", ["kept", "no"])
    opened, real = [], open
    monkeypatch.setattr(
        "builtins.open", lambda p, *a, **k: opened.append(str(p)) or real(p, *a, **k)
    )
    assert tb.filter(tmp_path / "raw", out, min_length=3).kept == 3
    assert opened.count(str(tmp_path / "raw/2.jsonl")) == 1


def test_no_texts(out, model):
    rules = {"language": "fr", "rules": "fineweb", "dedup": True, "model": model, "keep_top": 5}
    assert len(tb.filter([], **rules, edit="c4")) == tb.filter([], out, **rules).documents == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"keep_top": 5}, "needs `by`"),
        ({"keep_top": 5, "by": "perplexity"}, "Unknown score"),
        ({"min_length": 1, "by": "length"}, "needs `keep_top`"),
        ({"dedup": 0.9}, "True or False"),
        ({"dedup_threshold": 0.9}, "needs `dedup`"),
        ({"dedup_field": "url"}, "no field"),
        ({"split_by": "script"}, "Choose from: language"),
        ({"split_by": "language", "scores_only": True}, "no effect"),
        ({"edit": "c4"}, "needs `rules`"),
        ({"rules": 3}, "is no rule"),
        ({"rules": {"length": len}}, "cannot be called"),
    ],
)
def test_a_wrong_call_makes_nothing(source, out, arguments, message):
    with pytest.raises(tb.TextbitsError, match=message):
        tb.filter(source, out, **arguments)
    assert not out.exists()


@pytest.mark.parametrize("answer", [True, [1], ["a", "b"], [math.nan, 1]])
def test_a_function_must_answer_for_each_text(answer):
    with pytest.raises(tb.TextbitsError, match="for each of its 2 texts"):
        tb.filter(["a", "b"], rules=lambda texts: answer)


def test_a_classifier_with_several_labels_per_text(french, english):
    texts = french + english
    labels = [["fr"] * (text in french) + ["long"] * (len(text) > 100) for text in texts]
    classifier = tb.Classifier.train(texts, labels)
    table = tb.filter(texts, classifier=classifier, label="fr")
    assert table.kept.tolist() == ["fr" in own for own in classifier.predict(texts)]


def test_texts_in_memory_keep_their_fields_and_a_missing_value_is_no_duplicate(out, tmp_path):
    records = [{"id": name, "text": f"by {name}", "url": None, "n": 1} for name in ("ann", "bob")]
    tb.filter(pd.DataFrame(records).astype({"url": "string"}), out, dedup_field="url")
    written = out / "kept/texts.jsonl"
    assert list(map(json.loads, written.read_text().splitlines())) == records
    tb.filter(tb.MemoryCorpus(tb.read(written)), tmp_path / "again", min_length=1)
    assert (tmp_path / "again/kept/texts.jsonl").read_text() == written.read_text()


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("at 2a00::200e or FE80::1", "at 2001:db8::1 or 2001:db8::1"),
        ("host_10.1.2.3_a 10.0.0.1_10.0.0.2", "host_192.0.2.1_a 192.0.2.1"),
        ("from 192.168.001.010", "from 192.0.2.1"),
        ("Face::add, a::b and v1.2.3.4", "Face::add, a::b and v1.2.3.4"),
    ],
)
def test_short_and_joined_ip_addresses_are_masked_but_no_code(text, masked, tmp_path):
    tb.filter([text], tmp_path / "out", min_length=1, edit="ip")
    assert list(tb.read(tmp_path / "out")) == [masked]


@pytest.mark.parametrize("benchmark", [[], [""], ["Too short to find"]])
def test_a_benchmark_that_could_drop_nothing_is_refused(benchmark):
    with pytest.raises(tb.TextbitsError, match="would drop nothing"):
        tb.filter([PROSE], exclude=benchmark)


def test_a_frame_with_two_columns_of_one_name_is_refused(out):
    frame = pd.DataFrame([["a", 1, 2], ["b", 3, 4]], columns=["text", "score", "score"])
    with pytest.raises(tb.TextbitsError, match="two columns 'score'"):
        tb.filter(frame, out, min_length=1)
