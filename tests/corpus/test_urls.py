"""URLs are opened with their secrets, and shown without."""

import gzip
import pickle
import socket
import traceback
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import fsspec
import pytest
from http_server import SECRETS, SIGNATURE, Server
from hypothesis import given
from hypothesis import strategies as st

import textbits as tb
from textbits.core.redaction import has_secret, is_ambiguous, public_url, redact

ANN = "user-49915e0d"


@pytest.fixture(autouse=True)
def _no_look_ups(monkeypatch):
    """Only loopback can be reached, and the test fails if anything else is asked for."""
    others, resolve = [], socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            others.append(host)
            raise socket.gaierror
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    yield
    assert not others


@pytest.fixture
def server():
    with Server() as started:
        started.files["/a.csv.gz"] = gzip.compress(b"n,text\n1,le chat\n2,le loup\n")
        yield started


def leaked(*outputs):
    return [secret for secret in SECRETS if secret in repr(outputs)]


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("https://ann@example.org/a", f"https://{ANN}@example.org/a"),
        ("https://ann:p@s s@example.org/a", f"https://{ANN}@example.org/a"),
        ("ftp://ann:p/a?s#s@example.org/a", "ftp://..."),
        ("https://example.org/@ann/a?download=true", "https://example.org/@ann/a"),
        (
            "zip://a?.txt::sftp://ann:pw@[::1]:22/b.zip",
            f"zip://a?.txt::sftp://{ANN}@[::1]:22/b.zip",
        ),
        ("zip://a@b.txt::me@home.zip", "zip://a@b.txt::me@home.zip"),
        ("https://example.org/a;jsessionid=F00", "https://example.org/a"),
        ("az://box/a.txt?sv=1&se=2&sp=r&sig=abc", "az://box/a.txt"),
        ("abfs://box@account.example.org/a", "abfs://box@account.example.org/a"),
        ("hf://datasets/a/b@main/c.csv", "hf://datasets/a/b@main/c.csv"),
    ],
)
def test_the_public_form(url, public):
    assert public_url(url) == public_url(public) == public
    assert redact(f"Cannot read {url}: no.") == f"Cannot read {public}: no."


def test_an_unknown_parameter_is_hidden_but_tells_files_apart():
    first, second = (public_url(f"https://example.org/get?code={s}") for s in SECRETS[:2])
    assert (leaked(first, second), first != second, public_url(first)) == ([], True, first)


@pytest.mark.parametrize("withheld", [(), ("Content-Length",)])
def test_ids_and_formats_ignore_the_secrets(server, withheld):
    server.withheld = withheld
    corpus = tb.read(server.url("/a.csv.gz"))
    assert list(corpus) == ["le chat", "le loup"]
    assert corpus.ids == [f"{public_url(server.url('/a.csv.gz'))}:{row}" for row in (1, 2)]
    assert not leaked(corpus, corpus.sources, corpus.locations)


@pytest.mark.parametrize("file", ["/a.txt", "/a.csv.gz"])
@pytest.mark.parametrize(
    "command", ["index -o out", "analyze --html out", "detect", "filter --min-length 1 -o out"]
)
def test_no_output_holds_a_secret(server, cli, put, command, file):
    server.files["/a.txt"] = b"le chat dort"
    result = cli(*command.split(), server.url(file))
    assert result.returncode == 0
    written = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert not leaked(result.stdout, result.stderr, written)


@pytest.mark.parametrize("fault", ["missing", "gone", "midway", "model", "output", "scheduler"])
def test_no_error_holds_a_secret(server, fault):
    url = server.url("/a.csv.gz")
    corpus = tb.read(url)
    calls = {
        "missing": lambda: tb.read(server.url("/b.csv")),
        "gone": lambda: server.files.clear() or list(corpus),
        "midway": lambda: setattr(server, "fails_midway", True) or list(corpus),
        "model": lambda: tb.load(url),
        "output": lambda: tb.count("a").save(url),
        "scheduler": lambda: tb.count("a", client=url.replace("http", "tcp")),
    }
    with pytest.raises(tb.TextbitsError) as raised:
        calls[fault]()
    assert not leaked(traceback.format_exception(raised.value))


def test_files_in_an_archive(put):
    with zipfile.ZipFile(put("d.zip", ""), "w") as archive:
        archive.writestr("a.csv", "n,text\n1,le chat\n")
        archive.writestr("in/b.txt", "le loup")
    assert list(tb.read("zip://a.csv::d.zip")) == ["le chat"]
    assert list(tb.read("zip://*.csv::d.zip", "zip://in::d.zip")) == ["le chat", "le loup"]
    assert tb.read("zip://**/*.txt::d.zip").ids == ["zip://in/b.txt::d.zip"]


def test_a_remote_folder_and_glob(tmp_path):
    top = f"memory://{tmp_path.name}"
    fsspec.filesystem("memory").pipe({f"{top}/{name}": b"x" for name in ("a/b.txt", ".c.txt")})
    for pattern in ("", "/", "/*/*.txt", "/**", "/a/?.txt"):
        assert tb.read(top + pattern).ids == [f"{top}/a/b.txt"]


@pytest.mark.parametrize("name", ["skip", "sku", "st", "pageToken", "token", "download", "policy"])
def test_urls_that_differ_in_an_ordinary_parameter_are_two_files(name):
    assert len({public_url(f"https://example.org/a.jsonl?{name}={n}") for n in (7, 8)}) == 2


def test_a_url_in_the_wrong_place_is_not_echoed(cli):
    url = f"https://ann:{SECRETS[0]}@127.0.0.1/a?sig={SECRETS[1]}"
    wrong = cli("compile", url), cli(url), cli("count", "--order", url)
    assert ([result.returncode for result in wrong], leaked([r.stderr for r in wrong])) == (
        [2] * 3,
        [],
    )
    with pytest.raises(tb.TextbitsError) as error:
        tb.read(Path(url))
    assert not leaked(str(error.value))


def test_what_needs_a_password_stays_private(server, put):
    tb.count(tb.read(server.url("/a.csv.gz"))).save("out")
    assert Path("out").stat().st_mode & 0o77 == 0


def test_an_archive_is_known_by_its_place(cli, put, monkeypatch):
    for folder in ("x", "y"):
        with zipfile.ZipFile(put(f"{folder}/d.zip", ""), "w") as archive:
            archive.writestr("a.jsonl", f'{{"text": "from {folder}"}}\n')
    statuses = []
    for folder in ("x", "../y"):
        monkeypatch.chdir(folder)
        call = cli("filter", "zip://a.jsonl::d.zip", "-o", "../clean", "--min-length", 1)
        statuses.append(bool(call.returncode))
    assert (statuses, list(tb.read("../clean"))) == ([False, True], ["from x"])
    assert cli("index", "zip://a.jsonl::d.zip", "-o", "d.zip", "--overwrite").returncode == 2


def test_any_login_or_query_may_be_a_secret():
    ends = {"ann@h/a": True, "h/a?key=1": True, "h/a?x=1": True, "h/a?dl=1": False, "h/@a": False}
    assert {end: has_secret(f"https://{end}") for end in ends} == ends


@given(st.lists(st.sampled_from([*"/?#@:[]\\ %&=.'", "::", "12", "é"]), max_size=4), st.booleans())
def test_a_password_is_never_shown_nor_taken_for_a_host(marks, starts_with_mark):
    password = "QQ" * (not starts_with_mark) + "QQ".join(marks) + "QQ"
    url = f"http://ann:{password}@127.0.0.1:8000/a.txt"
    assert "QQ" not in public_url(url) + redact(f"No {url!r}, nor {url}.", [url])
    assert " " in password or "QQ" not in redact(f"Cannot open {url}.")
    assert is_ambiguous(url) or urlsplit(url).hostname == "127.0.0.1"


@pytest.mark.parametrize(
    "password", ["12/QQ", "a@b/QQ", "12#QQ", "1?QQ", "a::QQ", "12 [QQ]", "1/ QQ"]
)
def test_an_ambiguous_url_is_refused_unseen(cli, put, monkeypatch, password):
    monkeypatch.setattr("fsspec.core.url_to_fs", lambda *_: pytest.fail("a client was given it"))
    url, text = f"http://ann:{password}@127.0.0.1:1/a.txt", put("a.txt", "le chat")
    refused = [
        cli("count", url),
        cli("count", text, "--metadata", url),
        cli("count", text, "--stop-words", url),
        cli("filter", text, "-o", url, "--min-length", 1),
        cli("filter", text, "-o", "out", "--model", url),
        cli("lm", "import", url, "-o", "out"),
    ]
    assert ["Percent-encode" in result.stderr for result in refused] == [True] * len(refused)
    misplaced = [
        cli("search", url, "a"),
        cli("remove", url, "a"),
        cli("count", "--order", url),
        cli("quality", text, "--thresholds", url),
        cli("duplicates", text, "--scratch", url),
        cli("distances", text, "--map", f"{url}?sig=QQ"),
    ]
    assert "QQ" not in "".join(result.stderr for result in refused + misplaced).upper()


def test_a_percent_encoded_password_is_decoded(server):
    url = server.url("/a.csv.gz").replace("hunter2", "%68unter2")
    assert list(tb.read(url)) == ["le chat", "le loup"]


def test_two_users_files_are_two_inputs_and_two_keys_are_refused(tmp_path):
    urls = [f"memory://{login}@{tmp_path.name}/me.txt" for login in ("ann:a", "bob:b", "ann:c")]
    fsspec.filesystem("memory").pipe({url: b"text %d" % n for n, url in enumerate(urls)})
    assert list(tb.read(urls[:2])) == ["text 0", "text 1"]
    tb.filter(tb.read(urls[0]), tmp_path / "out", min_length=1)
    with pytest.raises(tb.TextbitsError, match="other inputs"):
        tb.filter(tb.read(urls[1]), tmp_path / "out", min_length=1)
    with pytest.raises(tb.TextbitsError, match="two passwords"):
        tb.read(urls[0], urls[2])


def test_a_file_with_an_at_sign_is_found_behind_a_login(tmp_path):
    top = f"memory://ann:secret@{tmp_path.name}"
    fsspec.filesystem("memory").pipe({f"{top}/in/{name}@b.txt": b"le chat" for name in "xy"})
    corpus = tb.read(f"{top}/in")
    assert corpus.ids == [f"memory://{ANN}@{tmp_path.name}/in/{name}@b.txt" for name in "xy"]
    assert tb.filter(corpus, f"{top}/out", min_length=1).kept == 2


@pytest.mark.parametrize("url", ["ann:QQ1@127.0.0.1:9/a.txt", "127.0.0.1:9/a.txt?token=QQ1"])
def test_a_url_without_its_protocol_is_not_echoed(cli, url):
    message = cli("count", url).stderr
    assert "127.0.0.1:9/a.txt" in message
    assert "QQ" not in message


def test_a_url_in_a_path_becomes_no_local_folder(put):
    with pytest.raises(tb.TextbitsError, match="a slash") as error:
        tb.filter(["some text"], Path("memory://ann:QQ1@bucket/out"), min_length=1)
    assert "QQ" not in str(error.value)
    assert not Path("memory:").exists()


@pytest.mark.parametrize("start", ["", "http//", "http:/"])
def test_a_url_with_a_mistyped_start_is_in_no_traceback(start):
    url = f"{start}ann:hunter2@127.0.0.1:1/a.json?token=hunter2"
    with pytest.raises(tb.TextbitsError) as raised:
        tb.read(url)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))
    if start:
        with pytest.raises(tb.TextbitsError) as raised:
            tb.quality(["a text"], thresholds=url)
        assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_a_corpus_in_memory_keeps_no_secret():
    with Server() as server:
        server.files["/a.txt"] = b"le chat"
        corpus = tb.MemoryCorpus(tb.read(server.url("/a.txt")))
    assert list(corpus) == ["le chat"]
    assert not [secret for secret in SECRETS if secret.encode() in pickle.dumps(corpus)]


@pytest.mark.parametrize("refuses_head", [False, True])
def test_a_debugging_log_holds_no_secret(server, caplog, refuses_head):
    server.refuses_head = refuses_head
    caplog.set_level("DEBUG")
    assert list(tb.read(server.url("/a.csv.gz"))) == ["le chat", "le loup"]
    assert "a.csv.gz" in caplog.text
    assert not leaked(caplog.text)


def test_a_url_in_the_place_of_terms_is_not_printed(server, cli):
    result = cli("trends", *[server.url("/a.csv.gz")] * 2)
    assert (result.returncode, leaked(result.stdout, result.stderr)) == (2, [])


def test_signed_links_on_a_page_lose_their_secrets(server, cli, put):
    link = f"/share/a.txt?sig={SIGNATURE}"
    server.is_open = True
    server.files |= {"/share/": f'<a href="{link}">'.encode(), "/share/a.txt": b"le chat dort"}
    result = cli("filter", f"{server.public}/share/*", "--min-length", "1", "-o", "out")
    written = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert written[Path("out/kept/a.txt")] == b"le chat dort"
    assert not leaked(result.stdout, result.stderr, written)


@pytest.mark.parametrize("url", ["file://~/a.txt", "zip://a.txt::~/a.zip", "dir://a.txt::file://."])
def test_a_private_file_behind_a_url_stays_private(put, monkeypatch, url):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(put("a.txt", "le chat dort"))
    for name in ("a.txt", "a.zip"):
        Path(name).chmod(0o600)
    tb.filter(tb.read(url), f"local://{Path.cwd()}/out", min_length=1)
    assert Path("out/kept/a.txt").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "slip",
    [
        "zip://a.txt:http://ann:hunter2@127.0.0.1/z.zip",
        "ann@corp.org:hunter2@127.0.0.1/a",
        "localhost:1/a?code=hunter2",
        "http://127.0.0.1/a?ip=::1&hmac=hunter2",
        "http//127.0.0.1/a?n=a b&sig=hunter2",
    ],
)
def test_a_mistyped_url_is_not_echoed(cli, put, slip):
    result = cli("count", slip)
    assert (result.returncode > 0, leaked(result.stderr)) == (True, [])


def test_a_url_that_is_taken_for_a_text_is_noted(caplog):
    tb.count("https://ann:hunter2@example.org/a.txt")
    assert "pass it to read" in caplog.text
    assert not leaked(caplog.text)


def test_a_url_in_a_condition_names_its_file_and_is_not_shown(server, cli, put):
    server.files |= {"/a.txt": b"le chat dort", "/b.txt": b"le loup court"}
    a, b = server.url("/a.txt"), server.url("/b.txt")
    assert list(tb.read(a, b).where(f"@file != {b}")) == ["le chat dort"]
    sides = "--where-a", f"@file = {a}", "--where-b", f"@file != {a}"
    result = cli("compare", a, b, *sides, "--html", "c.html")
    assert (result.returncode, leaked(result.stdout, Path("c.html").read_text())) == (0, [])


def test_a_document_is_removed_by_its_url(server, cli, put):
    server.files["/a.txt"] = b"le chat dort"
    cli("index", url := server.url("/a.txt"), "-o", "a.tb")
    assert (cli("remove", "a.tb", url).returncode, len(tb.load("a.tb"))) == (0, 0)


@pytest.mark.parametrize("url", ["ann:hunter2@127.0.0.1/out", "out/http:/a", "dir://out::file://."])
def test_a_url_becomes_no_open_folder(put, url):
    with pytest.raises(tb.TextbitsError, match="The output"):
        tb.filter(["a"], url, min_length=1)
    assert not list(Path().iterdir())


def test_a_glob_in_a_url_reads_only_what_was_kept(put):
    tb.filter(Path(put("a.txt", "long enough\nshort\n")), "out", min_length=9)
    assert list(tb.read(f"file://{Path.cwd()}/out/**/*.txt", per="line")) == ["long enough"]
