"""`textbits detect`."""

import json
import subprocess
import sys

import pytest

import textbits as tb

MIXED = "She only said: je ne veux plus te voir ici."


def rows(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_row_a_document(cli, tmp_path):
    path = tmp_path / "lines.txt"
    path.write_text("Je ne sais pas\n12345\nSee you tomorrow\n")
    found = rows(cli("detect", path, "--per", "line", "--format", "jsonl"))
    assert [row["language"] for row in found] == ["fr", "und", "en"]
    assert found[0] == {"id": f"{path}:1", **tb.detect("Je ne sais pas").to_dict()}


def test_other_tables(cli):
    def column(name, *options):
        return [row[name] for row in rows(cli("detect", *options, "--format", "jsonl"))]

    assert column("language", "--text", MIXED, "--text", "", "--spans") == ["en", "fr"]
    assert column("word", "--text", "Guten Tag", "--text", "1", "--explain") == ["Guten", "Tag"]
    choice = "--languages", "spa,pt", "--prior", "pt=100"
    assert column("language", "--text", "casa", "--top", 3, *choice) == ["pt", "es"]
    assert sorted(set(column("language", "--list"))) == tb.languages()


def test_the_languages_of_each_group(cli, tmp_path):
    path = tmp_path / "posts.csv"
    posts = "a,See you tomorrow", "b,Guten Morgen", "a,Je ne sais pas", "a,Il fait beau", "a,12"
    path.write_text("\n".join(["forum,text", *posts]))
    found = rows(cli("detect", path, "--by", "forum", "--format", "jsonl"))
    assert list(found[0]) == ["group", "language", "documents", "share"]
    assert [tuple(row.values()) for row in found] == [
        ("a", "fr", 2, 0.5),
        ("a", "en", 1, 0.25),
        ("a", "und", 1, 0.25),
        ("b", "de", 1, 1.0),
    ]
    assert cli("detect", path, "--by", "forum", "--top", 2).returncode == 2


def test_a_saved_model(cli, tmp_path):
    tb.Detector.train({"cat": "miaow purr", "dog": "woof growl"}).save(tmp_path / "pets.tb")
    found = rows(
        cli("detect", "--text", "woof", "--model", tmp_path / "pets.tb", "--format", "jsonl")
    )
    assert found[0]["language"] == "dog"


@pytest.mark.parametrize(
    "options",
    [("--languages", "xx"), ("--prior", "fr"), ("--prior", "fr=-1"), ("--spans", "--explain")],
)
def test_a_wrong_call(cli, options):
    result = cli("detect", "--text", "a", *options)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)


@pytest.mark.slow
def test_start_up_imports_nothing_heavy():
    call = [sys.executable, "-X", "importtime", "-m", "textbits", "detect", "--text", "bonjour"]
    log = subprocess.run(call, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert not imported & {"pyarrow", "langcodes", "scipy.sparse", "matplotlib"}
