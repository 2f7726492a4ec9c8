import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from classifier_data import HAM, LABELS, SPAM, TEXTS

import textbits as tb

PAIRS = list(zip(LABELS, TEXTS, strict=True))
GROUPS = {"ham": HAM, "spam": SPAM}
TABBED = "".join(f"{label}\t{text}\n" for label, text in PAIRS)


def message(text):
    return f"Subject: note\n\n{text}\n"


def mailbox(texts):
    return "".join(f"From - Mon Jan  1 00:00:00 2024\n{message(text)}\n" for text in texts)


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


FOLDERS = {f"d/{label}/{i}.txt": text for i, (label, text) in enumerate(PAIRS)}
MAILBOXES = {f"d/{label}.mbox": mailbox(texts) for label, texts in GROUPS.items()}
MAILDIRS = {f"d/{y}/{('cur', 'new')[i % 2]}/{i}": message(x) for i, (y, x) in enumerate(PAIRS)}
ACCOUNT = {name[2:].replace("spam", "ham/.spam"): text for name, text in MAILDIRS.items()}
LAYOUTS = [
    ({"d.jsonl": json_lines({"label": y, "text": x} for y, x in PAIRS)}, "d.jsonl"),
    ({"d.tsv": "kind\ttext\n" + TABBED}, "d.tsv --label-field kind"),
    ({"d.tsv": TABBED.replace("spam", "Spam ", 1)}, "d.tsv"),
    ({"d.txt": TABBED}, "d.txt"),
    ({"collection": TABBED}, "collection"),
    (FOLDERS, "d"),
    (FOLDERS, "d/ham d/spam/"),
    (FOLDERS, "d/*/*.txt"),
    (FOLDERS, " ".join(FOLDERS)),
    (MAILBOXES, "d"),
    (MAILBOXES, "d/ham.mbox d/spam.mbox"),
    (MAILDIRS, "d"),
    (MAILDIRS, "d/ham d/spam"),
    (MAILDIRS | {"d/ham/.Junk/cur/1": message("cash")}, "d"),
    (MAILDIRS | {"d/ham/.Junk/cur/1": message("cash")}, "d/ham d/spam"),
    (ACCOUNT, "ham"),
    (ACCOUNT, "ham ham/.spam"),
    ({f"{y}.txt": "\n".join(x) for y, x in GROUPS.items()}, "ham.txt spam.txt --per line"),
    (
        {f"d/{y}.jsonl": json_lines({"text": t} for t in x) for y, x in GROUPS.items()},
        "d --label-by-path",
    ),
]


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.tsv").write_text("label\ttext\n" + TABBED)
    tb.Classifier.train(TEXTS, LABELS, "markov").save("saved.tb")
    return lambda line, *more: cli("classifier", *line.split(), *more)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


@pytest.mark.parametrize(("files", "arguments"), LAYOUTS, ids=[a[:30] for _, a in LAYOUTS])
def test_where_labels_come_from(run, files, arguments):
    write(files)
    assert "Trained on 8 texts, labelled 'ham', 'spam'." in run(f"train {arguments} -o m").stderr
    report = json.loads(run(f"evaluate m {arguments} --format json").stdout)
    assert report["confusion"] == [[4, 0], [0, 4]]


@pytest.mark.parametrize(
    ("paths", "junk"),
    [("ham", "spam"), ("./ham/", "spam"), ("ham ham/.spam", "ham"), ("ham/.s*", "ham")],
)
def test_an_inbox_is_learned_without_its_junk(run, paths, junk):
    write(ACCOUNT)
    run("train ham -o m.tb")
    done = run(f"learn m.tb {paths} --label ham")
    assert ("without its subfolders" in done.stderr) == (junk == "spam")
    assert set(tb.load("m.tb").predict(tb.read("ham/.spam"))) == {junk}


@pytest.mark.parametrize("path", ["Junk", "Junk/cur"])
def test_an_empty_maildir_is_called_so(run, path):
    for name in ("cur", "new"):
        Path("Junk", name).mkdir(parents=True)
    assert f"{path} has no messages" in run(f"learn saved.tb {path} --label spam").stderr


def test_predict(run):
    printed = run("predict saved.tb --text cash --text lunch --all --format jsonl").stdout
    rows = [json.loads(line) for line in printed.splitlines()]
    assert [(row["id"], row["label"]) for row in rows] == [(0, "spam"), (1, "ham")]
    assert (
        rows[0]["probability"]
        == rows[0]["p(spam)"]
        == tb.load("saved.tb").probabilities("cash")[0, 1]
    )


def test_numbers_in_a_csv_file_match_a_model_trained_on_numbers(run):
    tb.Classifier.train(TEXTS, [1] * 4 + [0] * 4).save("numbers.tb")
    Path("test.csv").write_text("label,text\n1,win cash\n0,see you\n")
    assert "Accuracy 100.00% on 2 texts" in run("evaluate numbers.tb test.csv").stdout
    assert json.loads(run("predict numbers.tb --text cash --format jsonl").stdout)["label"] == 1


def test_evaluate_cross_validates_without_a_model(run):
    printed = run("evaluate train.tsv --folds 4 --method markov").stdout
    for part in ("on 8 texts", "precision", "true \\ predicted", "spam caught at 0.1% false"):
        assert part in printed
    assert "0.1% false positives (rough" in printed


def test_explain_and_features(run):
    assert run("explain saved.tb --text", "Cash now").stdout.startswith("0: spam rather than ham")
    rows = json.loads(run("explain saved.tb --format json --text", "Cash now").stdout)
    assert [row["piece"] for row in rows] == [None, "Cash", "now"]
    assert sum(r["bits"] for r in rows) == pytest.approx(
        tb.load("saved.tb").explain("Cash now").total
    )
    assert "ham,you," in run("features saved.tb --label ham --top 1 --format csv").stdout


def test_learn_and_unlearn(run):
    before = tb.load("saved.tb").scores("lottery")
    assert run("learn saved.tb --text lottery --label spam").returncode == 0
    assert tb.load("saved.tb").features("spam", 99).feature.count("lottery") == 1
    assert run("unlearn saved.tb --text lottery --label spam").returncode == 0
    assert (tb.load("saved.tb").scores("lottery") == before).all()


def test_a_new_class_is_asked_for(run):
    assert run("learn saved.tb --text sale --label advert --new-class").returncode == 0
    assert tb.load("saved.tb").labels.tolist() == ["advert", "ham", "spam"]


@pytest.mark.slow
def test_commands_that_learn_at_once_lose_nothing(run):
    model, words = Path("saved.tb"), [f"word{letter}" for letter in "abcdef"]
    model.chmod(0o640)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        os.chown(model, 1234, 1234)
    before = model.stat()
    command = [sys.executable, "-m", "textbits", "classifier", "learn", model, "--label", "spam"]
    learners = [subprocess.Popen([*command, "--text", word]) for word in words]
    assert [learner.wait() for learner in learners] == [0] * len(words)
    assert set(words) <= set(tb.load(model).features("spam", 99).feature)
    after = model.stat()
    assert (after.st_mode, after.st_uid) == (before.st_mode, before.st_uid)


@pytest.mark.slow
def test_a_cluster_predicts_the_same(run):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    line = "predict saved.tb train.tsv --all --format csv"
    with distributed.LocalCluster(processes=False, n_workers=2, **loopback) as cluster:
        there = run(line, "--scheduler", cluster.scheduler_address)
    assert (there.returncode, there.stdout) == (0, run(line).stdout)
    assert there.stdout.count("\n") == 9


@pytest.mark.slow
def test_predicting_imports_no_training_code(run):
    command = [sys.executable, "-X", "importtime", "-m", "textbits", "classifier", "predict"]
    done = subprocess.run([*command, "saved.tb", "--text", "cash"], capture_output=True, text=True)
    imported = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert "textbits.models.classifier.state" in imported
    assert not imported & {
        "textbits.models.classifier.training",
        "textbits.counts.counts",
        "pandas",
    }


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("train train.tsv -o train.tsv", 2, "also an input"),
        ("train --text hello -o m", 2, "--text has no effect"),
        ("train other.jsonl -o m", 1, "--label-field"),
        ("train gap.csv -o m", 1, "gap.csv:2 has nothing in 'label'"),
        ("train one.csv -o m", 1, "at least two classes"),
        ("evaluate saved.tb train.tsv --method markov", 2, "for cross-validation"),
        ("evaluate saved.tb train.tsv --folds 5", 2, "for cross-validation"),
        ("train train.tsv -o m --id-field text", 2, "no effect"),
        ("train train.tsv ./train.tsv -o m", 2, "twice"),
        ("evaluate train.tsv train.tsv", 2, "twice"),
        ("train train.tsv -o one.csv", 2, "--overwrite"),
        ("train lists.csv -o m", 1, "--any-labels"),
        ("learn saved.tb --text lottery --label spma", 2, "--new-class"),
        ("evaluate saved.tb", 2, "Give labelled texts"),
        ("predict train.tsv --text hello", 1, "not a textbits file"),
    ],
)
def test_refusals(run, line, status, message):
    Path("other.jsonl").write_text(json_lines([{"kind": "a", "text": "b"}]))
    Path("gap.csv").write_text("label,text\na,one\n,two\n")
    Path("one.csv").write_text("label,text\na,one\na,two\n")
    Path("lists.csv").write_text('label,text\na,one\nb,two\n"a,b",one two\n')
    result = run(line)
    assert (result.returncode, message in result.stderr) == (status, True), result.stderr
    assert not Path("m").exists()


def test_several_labels_the_likeliest_and_none(run):
    lists = [{"text": x, "label": [y] * (y == "spam") + ["eat"] * ("unch" in x)} for y, x in PAIRS]
    Path("lists.jsonl").write_text(json_lines(lists * 5))
    assert run("train lists.jsonl -o lists.tb").returncode == 0

    def rows(line):
        return [json.loads(row) for row in run(line, "--format", "jsonl").stdout.splitlines()]

    assert [set(row["label"]) for row in rows("predict lists.tb lists.jsonl")[:8]] == [
        set(record["label"]) for record in lists
    ]
    assert rows("evaluate lists.tb lists.jsonl")[0]["micro_f1"] == 1
    for output in ("csv", "table"):
        assert "spam" in run(f"predict lists.tb --text cash --format {output}").stdout
    assert run("learn lists.tb --text soup --label eat --label spam").returncode == 0
    assert rows("predict lists.tb --text soup")[0]["label"] == ["eat", "spam"]
    assert [row["label"] for row in rows("predict saved.tb --text cash --top 2")] == ["spam", "ham"]
    unsure = rows("predict saved.tb --text cash --text zebra --min-probability 0.6")
    assert [row["label"] for row in unsure] == ["spam", None]


def test_evaluate_gives_a_row_per_group(run):
    Path("own.csv").write_text("text,label\n" + "red apple,fruit\nfast car,thing\n" * 10)
    rows = ["red apple,fruit,1991", "fast car,fruit,1999", "fast car,thing,1985", "fast car,thing,"]
    Path("dated.csv").write_text("\n".join(["text,label,year", *rows]))
    run("train own.csv -o own.tb")
    printed = run("evaluate own.tb dated.csv --by year:10 --format jsonl").stdout
    found = [json.loads(line) for line in printed.splitlines()]
    assert [(row["group"], row["documents"], row["accuracy"]) for row in found] == [
        (1980, 1, 1.0),
        (1990, 2, 0.5),
    ]
