"""An option takes effect or is refused. The cases are checked against the declared options.

Each command is run in each of its `MODES`, with and without each of its options. A new command
needs its modes here, and a new option its sample in `SAMPLES`.
"""

import csv
import io
import json
import random
import shlex
import shutil
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import click
import openpyxl
import pytest

import textbits as tb
from textbits.cli.app import all_commands
from textbits.cli.options import FILE_FLAGS, TOKEN_FLAGS
from textbits.core import cluster, container, outputs
from textbits.jobs.duplicates.documents import Deduplication

COMMANDS = all_commands()
UNSEEN = ("--mmap", "--memory", "--scratch")  # in the output

# DOCS stands for two files, and ONE for the first of them.
MODES = {
    "add": ["index.tb DOCS"],
    "analyze": ["DOCS", "DOCS --html out"],
    "attribute": ["DOCS --disputed third.txt", "DOCS --disputed third.txt --window 50"],
    "classifier train": ["DOCS -o out", "DOCS -o out --method markov"],
    "classifier predict": ["markov.tb DOCS"],
    "classifier evaluate": ["DOCS --format json", "markov.tb DOCS"],
    "classifier explain": ["markov.tb DOCS"],
    "classifier features": ["markov.tb"],
    "classifier learn": ["markov.tb DOCS --label spam"],
    "classifier tag": ["markov.tb"],
    "classifier unlearn": ["learned.tb DOCS --label spam"],
    "collocations": ["DOCS", "DOCS --term le"],
    "compare": ["DOCS", "DOCS --format csv", "DOCS --format json --html out"],
    "compile": [],
    "concordance": ["chat DOCS", "chat DOCS --sample 5", "chat DOCS --per-document"],
    "count": ["DOCS --order 2", "DOCS --order 2 -o out"],
    "describe": ["DOCS", "DOCS --by topic"],
    "detect": ["DOCS", "DOCS --top 3", "DOCS --spans", "DOCS --explain", "--list"],
    "distances": [
        "DOCS",
        "DOCS --matrix",
        "ONE --dendrogram out",
        "DOCS third.txt --corpora --measure jensen-shannon --order 2",
    ],
    "duplicates": ["DOCS --threshold 0.05"],
    "explore": ["DOCS"],
    "extract": ["DOCS", "DOCS -o out"],
    "filter": [
        "DOCS -o folder --min-length 5",
        "DOCS -o folder --language fr",
        "DOCS -o folder --model lm.tb",
        "DOCS -o folder --target lm.tb --general unigrams.tb",
        "DOCS -o folder --classifier markov.tb --label ham",
    ],
    "index": ["DOCS -o out"],
    "keyness": ["DOCS"],
    "keywords": ["DOCS", "DOCS --corpus"],
    "lm train": ["DOCS -o out", "DOCS -o out --smoothing additive", "counts.tb --counts -o out"],
    "lm score": ["lm.tb DOCS", "lm.tb DOCS --total", "lm.tb DOCS --tokens", "lm.tb DOCS --color"],
    "lm generate": ["lm.tb --seed 1", "lm.tb --temperature 0"],
    "lm export": ["lm.tb", "lm.tb -o out"],
    "lm import": ["lm.arpa -o out"],
    "quality": ["DOCS"],
    "overlap": ["DOCS --words 2"],
    "remove": [],
    "search": ["index.tb 'le chat'", "index.tb chat --total", "index.tb --queries ONE --snippets"],
    "trends": ["'pri*,* le' DOCS"],
}

# Options that apply in every mode, but need one of their own for the difference to show.
OWN_MODES = {
    "attribute --by": ["DOCS --disputed third.txt"],
    "attribute --id-field": ["DOCS third.txt --by @file --disputed-group ham.csv"],
    "attribute --input-format": ["DOCS --text 'le chat'"],
    "distances --by": ["DOCS --measure jensen-shannon"],
    "attribute --text": ["ham.csv spam.csv"],
    "attribute --disputed-group": ["DOCS third.txt --by @file"],
    "add --upsert": ["fields.tb ham.csv --id-field key"],
    "collocations --syntax": ["DOCS", "DOCS --term 'l*'"],
    "concordance --syntax": ["'ch*' DOCS"],
    "search --syntax": ["index.tb 'le -chat'"],
    "search --typos": ["index.tb chzt"],
    "index --language-field": ["tongues.csv -o out"],
    "search --where": ["fields.tb 'le chat'"],
    "classifier evaluate --unmask": ["styled.csv"],
    "classifier learn --instead-of": ["learned.tb DOCS --label ham"],
    "classifier learn --new-class": ["markov.tb DOCS --label news"],
    "collocations --text": ["DOCS --min-count 1"],
    "attribute --overwrite": ["DOCS --disputed third.txt --window 50 --plot out"],
    "trends --overwrite": ["le DOCS --plot out"],
    "duplicates --text-field": ["DOCS --words 1 --threshold 0.5"],
    "duplicates --threshold": ["DOCS --words 1 --threshold 0.5"],
    "duplicates --exact": ["--text a --text A"],
    "duplicates --field": ["DOCS", "DOCS --exact", "DOCS --lines"],
    "duplicates --lines": ["DOCS"],
    "duplicates --min-documents": ["DOCS", "DOCS --lines --text-field topic"],
    "duplicates --top": ["DOCS", "DOCS --lines --text-field topic"],
    "filter --by": ["DOCS -o folder --model lm.tb --keep-top 50"],
    "filter --dedup-exact": ["DOCS -o folder --dedup"],
    "filter --dedup-threshold": ["DOCS -o folder --dedup"],
    "filter --exclude-field": ["DOCS -o folder --exclude ham.csv --exclude-words 4"],
    "filter --exclude-words": ["DOCS -o folder --exclude ham.csv"],
    "filter --max-overlap": ["DOCS -o folder --exclude ham.csv --exclude-words 4"],
    "filter --thresholds": ["DOCS -o folder --rules gopher"],
    "filter --within": ["DOCS -o folder --model lm.tb --keep-top 50"],
    "filter --mmap": ["DOCS -o folder --model lm.tb", "DOCS -o folder --min-length 5"],
    "lm score --per": ["lm.tb DOCS", "lm.tb DOCS --total", "lm.tb DOCS --tokens"],
}

# What follows a flag, or else the whole of another spelling. A key may name one command.
SAMPLES = {
    "collocations --per": "3",
    "concordance --field": "topic",
    "concordance --sample": "3",
    "concordance --sort": "right",
    "index --field": "other",
    "--keep-field": "topic",
    "--language-field": "tongue",
    "--literal": "",
    "--offset": "1",
    "--per-document": "",
    "--side": "left",
    "--typos": "--no-typos",
    "--upsert": "",
    "--all": "",
    "--any-labels": "",
    "--avoided": "",
    "--by": "topic",
    "--class-weight": "spam=1e6",
    "--classifier": "learned.tb",
    "--instead-of": "spam",
    "--open-set": "",
    "--unmask": "--no-unmask",
    "classifier tag --min-probability": "0",
    "--color": "",
    "--color-by": "topic",
    "--commonest": "3",
    "--dendrogram": "other",
    "--disputed": "third.txt",
    "--label-by": "topic",
    "--linkage": "single",
    "--map": "other",
    "--min-fit": "50",
    "--plot": "other",
    "--step": "30",
    "--disputed-group": "third.txt",
    "attribute --window": "40",
    "--corpora": "",
    "--corpus": "",
    "--counts": "",
    "--detector": "detector.tb",
    "--encoding": "cp1252",
    "--exact": "",
    "--exact-languages": "",
    "--explain": "",
    "--false-positive-rate": "0.2",
    "duplicates --field": "topic",
    "--fold-accents": "",
    "--field": "topic",
    "filter --by": "length",
    "filter --common-lines": "2",
    "filter --dedup": "",
    "filter --dedup-exact": "",
    "filter --dedup-field": "topic",
    "filter --dedup-threshold": "0.05",
    "filter --dropped": "--no-dropped",
    "filter --edit": "mail",
    "filter --exclude": "third.txt --exclude-words 2",
    "filter --exclude-field": "other",
    "filter --exclude-words": "3",
    "filter --keep-top": "30",
    "filter --max-overlap": "6",
    "filter --min-share": "0.99",
    "filter --scores-only": "",
    "filter --split-by": "language",
    "filter --whole": "",
    "filter --within": "language",
    "--folds": "2",
    "--format": "jsonl",
    "explore --browser": "--no-browser",
    "explore --port": "8123",
    "extract --format": "csv",
    "--general": "lm.tb",
    "--header": "",
    "--html": "other",
    "--hyphens": "",
    "--id-field": "key",
    "--input-format": "jsonl",
    "--keep-texts": "--no-keep-texts",
    "--label": "ham",
    "--label-by-path": "",
    "--label-field": "topic",
    "--language": "en",
    "--languages": "en,es",
    "--lemmas": "fr",
    "--length": "3",
    "--lines": "",
    "--list": "",
    "--lowercase": "--keep-case",
    "lm import --lowercase": "",
    "--main-text": "--all-text",
    "--matrix": "",
    "--max-length": "40",
    "--max-perplexity": "9",
    "--max-unknown": "0",
    "collocations --measure": "pmi",
    "distances --measure": "burrows-delta",
    "--metadata": "by_id.csv",
    "--metadata-key": "key",
    "--memory": "1",
    "--method": "markov",
    "--min-confidence": "0.99",
    "--min-count": "40",
    "--min-documents": "30",
    "keyness --min-documents": "12",
    "--min-entropy": "3.7",
    "--min-length": "40",
    "--min-probability": "0.999",
    "--min-ratio": "0.5",
    "--mmap": "",
    "--model": "unigrams.tb",
    "detect --model": "detector.tb",
    "--new-class": "",
    "--order": "3",
    "lm train --order": "2",
    "--other-text-field": "other",
    "--output": "other",
    "--overwrite": "",
    "--pairs": "",
    "--passages": "",
    "--parts": "3",
    "--per": "paragraph",
    "--percentile": "50",
    "--permutations": "7",
    "--positive": "ham",
    "--prior": "es=1e30",
    "--prompt": "gagnez",
    "--prune": "1",
    "--pseudocount": "0.5",
    "--punctuation": "--no-punctuation",
    "quality --language": "auto",
    "--queries": "ham.csv",
    "--quoting": "",
    "--rank-by": "frequency",
    "keyness --rank-by": "log_ratio",
    "--ranking": "bm25",
    "--rules": "c4",
    "--scheduler": "tcp://127.0.0.1:1",
    "--scratch": ".",
    "--seed": "5",
    "--shard-size": "0.001",
    "--sheet": "second",
    "--skip-bad": "",
    "--smoothing": "witten-bell",
    "--snippets": "--no-snippets",
    "--shares": "",
    "--spans": "",
    "--segment": "--no-segment",
    "--stem": "fr",
    "--stop-words": "it",
    "--syntax": "--no-syntax",
    "--target": "unigrams.tb",
    "--temperature": "0.2",
    "--term": "chat",
    "--text": "'le chat et le prix, le prix, le prix'",
    "--text-field": "other",
    "--threads": "1",
    "--thresholds": "limits.toml",
    "--threshold": "0.5",
    "--tokenizer": "chars",
    "concordance --tokenizer": "whitespace",
    "lm import --tokenizer": "words",
    "--tokens": "",
    "--top": "2",
    "duplicates --top": "1",
    "--top-k": "1",
    "--total": "",
    "--unit": "topic",
    "--where": "'topic = a'",
    "--where-a": "'topic = a'",
    "--where-b": "'topic = a'",
    "--width": "3",
    "--window": "1",
    "duplicates --words": "1",
    "overlap --words": "3",
}

# The kind of file on which an option has an effect, where that is not "csv".
INPUTS = {
    "--any-labels": "lists.csv",
    "--encoding": "1252.csv",
    "--header": "bare.csv",
    "--input-format": "jsonl.txt",
    "--label-by-path": "swapped.csv",
    "--main-text": "book.txt",
    "--per": "txt",
    "--quoting": "quotes.tsv",
    "--sheet": "xlsx",
    "--skip-bad": "broken.jsonl",
}
TEXTS = ["le chat dort, le Chat joue", "le prix du chien", "le chien dort"]
SHARED_WORDS = ["le", "le", "le", "la", "été", ",", "jardin", "chat", "Chat", "prix", "."]
WORDS = {"ham": ["chat", "chien", "dort", "joue"], "spam": ["prix", "gagnez", "vite", "argent"]}


def rows_of(label):
    """Rows in which some words lean to the label, and the topic cuts across it."""
    choose = random.Random(label)
    words = SHARED_WORDS + WORDS[label]

    def text():
        return "le " + " ".join(choose.choices(words, k=choose.randint(4, 12)))

    names = "text", "other", "key", "label", "topic"
    rows = [(text(), text(), f"{label}{i}", label, "ab"[i % 2]) for i in range(24)]
    return [dict(zip(names, row, strict=True)) for row in rows]


def write_inputs(folder, label):
    def table(suffix, rows, encoding="utf-8"):
        with (folder / f"{label}.{suffix}").open("w", encoding=encoding, newline="") as stream:
            csv.writer(stream).writerows(rows)

    def lines(suffix, texts):
        (folder / f"{label}.{suffix}").write_text("\n".join(texts) + "\n", encoding="utf-8")

    rows = rows_of(label)
    kept = list(rows[0])
    table("csv", [kept, *(row.values() for row in rows)])
    table("1252.csv", [kept, *(row.values() for row in rows)], "cp1252")
    texts = [*(row["text"] for row in rows), '"le chat', 'le chat prix"']
    lines("quotes.tsv", ["text\tlabel", *(f"{text}\t{label}" for text in texts)])
    table("swapped.csv", [("text", "label"), *((row["text"], row["topic"]) for row in rows)])
    lists = [",".join(random.Random(i).sample("abcdefgh", 1 + i % 3)) for i in range(len(rows))]
    table("lists.csv", [("text", "label"), *zip((row["text"] for row in rows), lists, strict=True)])
    table("bare.csv", [[row["text"]] for row in rows])
    lines("txt", [f"{row['text']}\n{row['other']}\n" for row in rows])
    marker = "*** START OF THE PROJECT GUTENBERG EBOOK ***"
    lines("book.txt", [f"Project Gutenberg, {rows[0]['other']}, le chat", marker, *texts])
    lines("jsonl.txt", map(json.dumps, rows))
    lines("broken.jsonl", [*map(json.dumps, rows), "{"])
    book = openpyxl.Workbook()
    for sheet, field in (book.active, "text"), (book.create_sheet("second"), "other"):
        for cells in [("text", "label"), *((row[field], label) for row in rows)]:
            sheet.append(cells)
    book.save(folder / f"{label}.xlsx")
    return [row["text"] for row in rows], [row["other"] for row in rows]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (ham, more), (spam, most) = write_inputs(folder, "ham"), write_inputs(folder, "spam")
    texts, labels = ham + spam, ["ham"] * len(ham) + ["spam"] * len(spam)
    (folder / "styled.csv").write_text("label,text\n" + "ham,𝑎\nspam,𝐚\n" * 5, "utf-8")
    tb.Classifier.train(texts, labels, method="markov").save(folder / "markov.tb")
    everything = [*texts, *more, *most, *TEXTS, SAMPLES["--text"].strip("'")]
    for kind in {"csv", *INPUTS.values()} - {"xlsx", "1252.csv"}:
        for path in folder.glob(f"*m.{kind}"):
            everything += tb.read(path, format="text", per="line", main_text=False)
    learned = tb.Classifier.train(texts, labels, method="markov")
    learned.learn(everything, ["spam"] * len(everything)).save(folder / "learned.tb")
    keys = [f"{label}{i}" for label in WORDS for i in range(24)]
    places = [f"{label}.csv:{i + 1}" for label in WORDS for i in range(24)]
    rows = [f"{place},{keys[i - 1]},{'ab'[i % 3 == 0]}" for i, place in enumerate(places)]
    (folder / "by_id.csv").write_text("\n".join(["id,key,topic", *rows]))
    (folder / "tongues.csv").write_text("text,tongue\nles chats,fr\nthe cats,en\n")
    (folder / "limits.toml").write_text("min_characters = 40")
    (folder / "third.txt").write_text("\n".join(more), encoding="utf-8")
    tb.LanguageModel.train(ham).save(folder / "lm.tb")
    tb.LanguageModel.train(ham).to_arpa(folder / "lm.arpa")
    tb.LanguageModel.train(spam, order=1).save(folder / "unigrams.tb")
    tb.count(texts, tb.Tokenizer("words", punctuation=True), 3).save(folder / "counts.tb")
    tb.Index.build(texts, language="none", keep_texts=True).save(folder / "index.tb")
    records = tb.read(folder / "ham.csv", id_field="key")
    tb.Index.build(records, language="none", keep_fields="topic").save(folder / "fields.tb")
    tb.Detector.train({"fr": ham, "es": spam}).save(folder / "detector.tb")
    return folder


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def outcome(cli, files, monkeypatch):
    """Run a command line: its status, what it prints and what it writes, which is then undone."""
    originals = contents(files)

    def unreachable(address):
        if address is None:
            return nullcontext()
        raise tb.TextbitsError(f"asked for {address}")

    def stop_if_asked(sketcher, field, memory, scratch):
        unreachable(scratch or (memory if memory == 1 else None))
        return Deduplication(sketcher, field, memory, scratch)

    def print_what_is_served(session, read, port, browser):
        print(port, browser, (corpus := read()).ids, list(corpus), corpus.frequencies().term)

    monkeypatch.setattr(cluster, "connected", unreachable)
    monkeypatch.setattr("textbits.cli.commands.explore.serve", print_what_is_served)
    monkeypatch.chdir(files)

    def run(line, obstacle=None):
        with monkeypatch.context() as patch:
            if obstacle == "--threads":  # whatever is not given the option will stumble on this
                patch.setenv("TEXTBITS_THREADS", "unusable")
            elif obstacle == "--exact-languages":
                patch.setattr("textbits.jobs.analyze.SAMPLE_BYTES", 500)
            elif obstacle == "--mmap":
                patch.setattr(container, "_map", lambda _: unreachable("a mapping"))
            elif obstacle in ("--memory", "--scratch"):
                patch.setattr("textbits.cli.commands.duplicates.Deduplication", stop_if_asked)
            elif obstacle == "--overwrite" and line.startswith("filter") and "--html" not in line:
                cli("filter", "--text", "other texts", "-o", "folder", "--min-length", 1)
            elif obstacle == "--overwrite":
                Path("out").write_text("my only copy")
            if line.startswith("classifier tag"):
                patch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"To: me\n")))
            result = cli(*shlex.split(line))
        written = dict(contents(files).items() - originals.items())
        for path in set(files.iterdir()) - {files / path for path in originals}:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path in written.keys() & originals.keys():
            path.write_bytes(originals[path])
        return result.returncode, result.stdout, result.stderr, written

    return run


def flag_of(option):
    return next(flag for flag in option.opts if flag.startswith("--"))


def sample(name, flag):
    words = SAMPLES.get(f"{name} {flag}", SAMPLES.get(flag))
    assert words is not None, f"{flag} has no sample"
    return words if words.startswith("--") else f"{flag} {words}"


def command_line(name, mode, kind="csv"):
    return f"{name} {mode}".replace("DOCS", f"ham.{kind} spam.{kind}").replace("ONE", f"ham.{kind}")


def with_texts(name, mode, count):
    return f"{name} {mode}".replace("DOCS", " ".join(f"--text '{t}'" for t in TEXTS[:count]))


def without(option, line):
    """The line, less the option and its value."""
    words = shlex.split(line)
    for flag in set(option.opts) & set(words):
        del words[words.index(flag) : words.index(flag) + 1 + (not option.is_flag)]
    return shlex.join(words)


def each_option(keep=lambda option: True):
    cases = [(name, o) for name, command in COMMANDS.items() for o in command.options if keep(o)]
    ids = [f"{name} {flag_of(option)}" for name, option in cases]
    return pytest.mark.parametrize(("name", "option"), cases, ids=ids)


def test_every_command_has_modes():
    assert set(MODES) == set(COMMANDS)


# The flags of `Tokenizing` arrive together, so one stands for all: see also test_tokenizing.py.
@each_option(lambda option: flag_of(option) not in TOKEN_FLAGS[1:])
def test_an_option_takes_effect_or_is_refused(outcome, name, option):
    flag, worked, said_in = flag_of(option), False, {}
    obstacle = flag if flag in ("--threads", "--overwrite", "--exact-languages", *UNSEEN) else None
    for mode in OWN_MODES.get(f"{name} {flag}", MODES[name]):
        line = command_line(name, mode, INPUTS.get(flag, "csv"))
        if flag == "--header" and name in ("classifier train", "classifier evaluate"):
            line += " --label-by-path"
        if flag.startswith("--metadata") and "DOCS" in mode:
            line += " --where 'topic = a'" + " --metadata by_id.csv" * (flag != "--metadata")
        if flag == "--text":
            line = with_texts(name, mode, 1 if name in ("compare", "overlap") else 3)
        if flag != "--text" and without(option, line) != shlex.join(shlex.split(line)):
            before, after = outcome(without(option, line)), outcome(line)
        else:
            line_after = f"{line} {sample(name, flag)}"
            before, after = outcome(line, obstacle), outcome(line_after, obstacle)
        status, _, said, _ = after
        said_in[line] = said
        if flag in ("--scheduler", *UNSEEN) and status != 2:
            assert "asked for" in said, f"ignored in: {line}"
            assert "asked for" not in before[2]
            worked = True
        elif status == 0:
            changed = after != before
            assert changed, f"ignored in: {line}"
            worked = True
        else:
            assert "unusable" not in said, f"not passed on in: {line}"
    assert worked, f"no mode shows its effect: {said_in}"


@pytest.mark.parametrize("name", COMMANDS)
def test_an_option_with_one_value_is_not_repeated(cli, name, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))  # `tag` copies it regardless
    for option in (option for option in COMMANDS[name].options if not option.multiple):
        words = sample(name, flag_of(option))
        result = cli(*shlex.split(f"{command_line(name, MODES[name][0])} {words} {words}"))
        assert result.returncode == 2
        assert "Give it once" in result.stderr


@each_option(lambda option: flag_of(option) in FILE_FLAGS)
def test_a_reading_option_is_refused_where_there_is_no_file(outcome, name, option):
    line = with_texts(name, MODES[name][0], 2)
    assert outcome(f"{line} {sample(name, flag_of(option))}")[0] == 2


@pytest.mark.parametrize(
    ("flag", "kind"),
    [("--per", "csv"), ("--sheet", "csv"), ("--text-field", "txt"), ("--encoding", "xlsx")],
)
@pytest.mark.parametrize("name", [name for name in MODES if "DOCS" in "".join(MODES[name])])
def test_a_reading_option_is_refused_where_no_file_can_take_it(outcome, name, flag, kind):
    mode = MODES[name][0].replace("--disputed third.txt", "--text 'le chat'")
    status, _, said, _ = outcome(f"{command_line(name, mode, kind)} {flag} {SAMPLES[flag]}")
    assert status == 2
    where = "this command" if flag in COMMANDS[name].without else f"ham.{kind}"
    assert f"{flag} has no effect on {where}" in said


def test_one_file_that_takes_an_option_is_enough(outcome):
    assert outcome("compare ham.csv spam.txt --per line --text-field other")[0] == 0


def writes_a_file(option):
    """An option that names a file is taken for an output, unless it is known to be an input."""
    inputs = ("--model", "--detector", "--target", "--general", "--classifier")
    names_a_file = option.metavar in ("FILE", "MODEL", "INDEX") or "--output" in option.opts
    return names_a_file and option.metavar != "FOLDER" and flag_of(option) not in inputs


@each_option(writes_a_file)
def test_an_output_replaces_only_a_file_of_its_kind(cli, outcome, name, option):
    line = f"{without(option, command_line(name, MODES[name][0]))} {flag_of(option)} out"
    status, _, said, written = outcome(line, "--overwrite")
    assert (status, written[Path("out")]) == (2, b"my only copy")
    assert ("--overwrite" in said) == (name != "filter")  # where it would delete results too
    status, _, _, written = outcome(f"{line} --overwrite", "--overwrite")
    assert status == 0
    assert written[Path("out")] != b"my only copy"
    assert cli(*shlex.split(line)).returncode == 0
    # Now there is a file of its kind, but nothing tells what extract wrote from a user's own data.
    assert outcome(line)[0] == (2 if name == "extract" else 0)
    an_input = next(word for word in shlex.split(line) if "." in word)
    assert outcome(f"{line.removesuffix('out')} {an_input} --overwrite")[0] == 2


@each_option(lambda option: isinstance(option.type, click.Choice))
def test_a_wrong_choice_is_a_usage_error(outcome, name, option):
    line = without(option, command_line(name, MODES[name][0]))
    status, _, said, _ = outcome(f"{line} {flag_of(option)} nonsense")
    assert status == 2
    assert option.type.choices[0] in said


def named_files(line):
    return {word for word in shlex.split(line) if Path(word).is_file()}


@pytest.mark.parametrize("name", COMMANDS)
def test_no_output_could_replace_a_file_that_a_command_reads(outcome, monkeypatch, name):
    """Whatever a command writes, now or in future, it must ask `check_output`."""
    lines = [command_line(name, mode) for mode in MODES[name]]
    for option in COMMANDS[name].options:
        flag = flag_of(option)
        is_path = any(kind in (option.metavar or "") for kind in ("FILE", "PATH", "TABLE", "MODEL"))
        words = "--stop-words third.txt" if flag == "--stop-words" else sample(name, flag)
        assert not is_path or named_files(words) or words.endswith(" other"), f"{flag}: no file"
        for mode in OWN_MODES.get(f"{name} {flag}", MODES[name]) if named_files(words) else ():
            lines.append(f"{without(option, command_line(name, mode))} {words}")
    exposed = set()

    @contextmanager
    def probed():
        with outputs.protecting_inputs():
            yield
            for file in inputs:
                with suppress(tb.TextbitsError):
                    outputs.check_output(file, outputs.TABLE, overwrite=True)
                    exposed.add((file, line))

    monkeypatch.setattr("textbits.cli.command.protecting_inputs", probed)
    statuses = set()
    for line in lines:
        inputs = named_files(line)
        statuses.add(outcome(line)[0])
    assert (exposed, 0 in statuses) == (set(), bool(lines))
