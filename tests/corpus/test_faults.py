"""Damaged saved files, failed saves, interruptions, and fuzzing of the container and scanner."""

import io
import json
import os
import signal
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xxhash

import textbits as tb
from textbits.cli import terminal
from textbits.core import container
from textbits.core.strings import Strings
from textbits.tokens.scanner import scan

SAVED = Path(__file__).parents[1] / "saved/v1/Counts.tb"
CONTENT = SAVED.read_bytes()


def python(code, *arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code, *arguments], **pipes | options)


def textbits(*arguments, before="", **options):
    return python(f"{before}\nfrom textbits.cli.app import main\nmain()", *arguments, **options)


def test_counts_saved_in_format_1_still_open():
    counts = tb.load(SAVED)
    assert counts.most_common(2) == [("le", 3), ("chat", 2)]
    assert (counts["le", "chat"], counts.total, counts.order) == (2, 9, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is damaged: it is empty"),
        (CONTENT[:20], "is damaged: it is cut short"),
        (CONTENT[:-1], "is damaged: it is cut short"),
        (CONTENT[:300] + b"\xff" * 8 + CONTENT[308:], "is damaged: its checksum"),
        (CONTENT + b"\0", "is damaged: its checksum"),
        (b"label,text\n" * 9, "is not a textbits file"),
        (CONTENT[:8] + b"\3" + CONTENT[9:], "has format version 3"),
    ],
    ids=["empty", "header", "cut", "overwritten", "extended", "foreign", "newer"],
)
def test_a_damaged_saved_file_is_refused_by_name(put, content, message):
    with pytest.raises(tb.TextbitsError, match=f"a.tb {message}"):
        tb.load(put("a.tb", content))


def test_a_saved_file_of_another_kind_is_refused(cli):
    result = cli("lm", "score", SAVED, "--text", "le chat")
    assert result.returncode == 1
    assert "Counts.tb holds a saved Counts" in result.stderr


def test_fuzz_forged_files_with_a_right_checksum(put, mutations):
    opened = 0
    for body in mutations(CONTENT[32:]):
        header = CONTENT[:16] + struct.pack("<QQ", 32 + len(body), xxhash.xxh3_64_intdigest(body))
        Path(put("a.tb", b"")).unlink()  # the last one may still be mapped
        try:
            counts = tb.load(put("a.tb", header + body))
        except tb.TextbitsError:
            continue
        opened += 1
        assert set((counts + counts).symbols) == set(counts.symbols)
        for order in range(1, counts.order + 1):
            assert len(counts.most_common(5, order)) <= 5
    assert opened


@pytest.mark.parametrize(
    "tokenizer",
    [
        *(tb.Tokenizer(name) for name in ("words", "chars", "letters", "whitespace")),
        tb.Tokenizer("words", punctuation=True, fold_accents=True),
        tb.Tokenizer("letters", keep_spaces=True),
    ],
    ids=repr,
)
def test_fuzz_the_scanner(tokenizer, mutations):
    seed = "L’été ΣΑΣ' İȺ ﬃ œß qu'il a\u200db\xad e\u0301\u0323 日本語 ก้ 각 ﷺ 😀\U0010ffff\0"
    for damaged in mutations(("Un été à Москва, " * 6 + seed).encode()):
        text = damaged.decode(errors="surrogateescape")
        texts = Strings.of([text[:9], "", text[9:]])
        plain, placed = (scan(texts, tokenizer.rules, spans) for spans in (False, True))
        assert plain.tokens.tolist() == placed.tokens.tolist()
        assert ((placed.starts >= 0) & (placed.starts <= placed.ends)).all()
        assert placed.ends.max(initial=0) <= len(texts.data)


@pytest.mark.parametrize("output", ["in/a.txt", "in/../in/a.txt", "link"])
def test_an_output_that_is_an_input_is_refused(cli, put, output):
    put("in/a.txt", "precious")
    Path("link").symlink_to("in/a.txt")
    result = cli("count", "in", "-o", output)
    assert (result.returncode, Path("in/a.txt").read_text()) == (2, "precious")
    assert "also an input" in result.stderr


def test_a_save_replaces_the_file_and_keeps_its_mode(put):
    path = Path(put("a.tb", CONTENT))
    path.chmod(0o600)
    tb.count("new").save(path)
    assert (tb.load(path).symbols, path.stat().st_mode & 0o777) == (["new"], 0o600)
    assert list(Path().iterdir()) == [path]


@pytest.mark.slow
def test_a_full_disk_leaves_the_previous_file(put):
    code = """if 1:
        import resource, textbits as tb
        counts = tb.count([str(i) for i in range(9999)])
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        counts.save("a.tb")"""
    put("a.tb", CONTENT)
    assert "TextbitsError: Cannot write a.tb" in python(code).communicate()[1]
    assert [path.read_bytes() for path in Path().iterdir()] == [CONTENT]


@pytest.mark.slow
@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_a_save_that_is_stopped_leaves_the_previous_file(put, blow):
    put("a.tb", CONTENT)
    before = f"import os; os.fsync = lambda _: os.kill(os.getpid(), {int(blow)})"
    process = textbits("count", "--text", "new", "-o", "a.tb", before=before)
    assert (process.communicate()[1], process.returncode) == ("", -blow)
    assert Path("a.tb").read_bytes() == CONTENT


@pytest.mark.slow
def test_ctrl_c_ends_a_call_that_never_returns_to_python():
    before = (
        "import textbits; textbits.count = lambda *_, **k: print(flush=True) or sum(range(10**15))"
    )
    process = textbits("count", "--text", "a", before=before)
    try:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", -signal.SIGINT)
    finally:
        process.kill()


@pytest.mark.slow
def test_a_closed_pipe_ends_the_command_quietly(put):
    process = textbits("count", put("a.txt", " ".join(map(str, range(10**5)))), "--format", "csv")
    process.stdout.readline()
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["index -o", "classifier train -o", "analyze --html"])
def test_an_output_is_saved_although_nobody_reads_what_is_printed(put, command):
    put("in/.hidden", "worth a note")
    put("in/a.csv", "label,text\n" + "cat,le chat dort\ndog,le chien court\n" * 9)
    reading, writing = os.pipe()
    os.close(reading)
    process = textbits(*command.split(), "out", "in", stdout=writing, stderr=writing)
    os.close(writing)
    assert (process.wait(), Path("out").exists()) == (0, True)


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="needs /dev/stdout")
def test_an_output_that_the_shell_has_opened_is_added_to(put):
    with Path("all").open("w") as stream:
        for text in ("one", "two"):
            textbits("extract", "--text", text, "-o", "/dev/stdout", stdout=stream).communicate()
    assert list(tb.read("all")) == ["one", "two"]


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_is_one_line():
    with Path("/dev/full").open("w") as full:
        process = textbits("count", "--text", "a", stdout=full)
    message = "textbits: Cannot write the output: No space left on device.\n"
    assert (process.communicate()[1], process.returncode) == (message, 1)


def test_output_that_is_taken_in_part_is_not_cut_short(monkeypatch):
    class Unbuffered(io.BytesIO):
        def write(self, data):
            return super().write(data[:3])

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(taken := Unbuffered()))
    terminal.write("a whole ", b"", np.frombuffer(b"message", np.uint8))
    assert taken.getvalue() == b"a whole message"


@pytest.mark.slow
def test_no_home_and_no_writable_cache():
    nowhere = {"HOME": os.devnull, "XDG_CACHE_HOME": "", "TEXTBITS_CACHE": ""}
    process = python("import textbits as tb; print(tb.tokenize('A b'))", env=os.environ | nowhere)
    assert process.communicate() == ("['a', 'b']\n", "")


@pytest.mark.slow
def test_plain_text_loads_no_library_of_another_format(put):
    code = "import sys, json, textbits as tb; tb.count(tb.read('a.txt', per='line'))"
    put("a.txt", "some text")
    loaded = json.loads(python(f"{code}; print(json.dumps(list(sys.modules)))").communicate()[0])
    assert not {"pyarrow", "selectolax", "python_calamine", "fsspec"} & set(loaded)


def test_saved_counts_with_a_repeated_symbol_are_refused(tmp_path):
    counts = tb.count("a b")
    arrays = counts.to_arrays() | {"symbols.data": np.frombuffer(b"aa", np.uint8)}
    settings = {"tokenizer": counts.tokenizer.settings(), "order": 1}
    container.save(tmp_path / "a.tb", "Counts", settings, arrays)
    with pytest.raises(tb.TextbitsError, match="invalid alphabet"):
        tb.load(tmp_path / "a.tb")
