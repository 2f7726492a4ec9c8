"""The server answers only its own user, and the command starts and stops cleanly."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import textbits as tb
from textbits.explorer.server import Server
from textbits.explorer.session import Session


def fetch(address, path=None, method="GET", body=None, **headers):
    url = urlsplit(address)
    connection = HTTPConnection(url.netloc, timeout=20)
    connection.request(method, url.path if path is None else path, body, headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


@pytest.fixture(scope="module")
def server():
    session = Session("texts", [])
    session.load(lambda: tb.MemoryCorpus(["le chat dort", "un secret"]))
    with (server := Server(session, 0)).running():
        yield server


def test_it_listens_on_loopback_and_serves_the_page_under_a_policy(server):
    page = fetch(server.address)
    assert server._socket.getsockname()[0] == "127.0.0.1"
    assert (page.status, page.getheader("Referrer-Policy")) == (200, "no-referrer")
    assert "default-src 'none'; script-src 'self';" in page.getheader("Content-Security-Policy")
    assert fetch(server.address.rstrip("/")).getheader("Location") == urlsplit(server.address).path


def test_a_short_answer_is_sent_at_once(server):
    assert server._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.parametrize("path", ["/", "/app.js", "/status", "/wrong/", "/%C3%A9/status"])
def test_nothing_is_served_without_the_token(server, path):
    assert fetch(server.address, path).status == 403
    assert fetch(server.address, "/wrong/json/summary", "POST", "{}").status == 403


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9", 200), ("other.invalid", 403), ("127.0.0.1.other.invalid", 403), ("", 403)],
)
def test_the_host_must_be_this_machine(server, host, status):
    assert fetch(server.address + "status", Host=host).status == status


@pytest.mark.parametrize("name", ["../server.py", "..%2Fserver.py", "page/app.js", __file__])
def test_no_file_is_served_by_path(server, name):
    assert fetch(server.address + name).status == 404


def test_an_invitation_works_once(server):
    assert fetch(server.invitation).getheader("Location") == urlsplit(server.address).path
    assert fetch(server.invitation).status == 403


@pytest.mark.parametrize("body", ["", "[]", '{"arguments": 1}', b"\xff"])
def test_a_broken_question_gets_a_message(server, body):
    answer = fetch(server.address + "json/summary", method="POST", body=body)
    assert answer.status == 400
    assert answer.getheader("Content-Type").startswith("text/plain")


def test_a_port_in_use_is_reported(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("explore", "--text", "a", "--port", taken.getsockname()[1], "--no-browser")
    assert result.returncode == 1
    assert "Give another --port" in result.stderr


@pytest.mark.parametrize(("content", "said"), [(b"caf\xe9", "--encoding"), (b"...", "no words")])
def test_texts_that_cannot_be_explored_end_the_command(cli, tmp_path, content, said):
    (tmp_path / "a.txt").write_bytes(content)
    result = cli("explore", tmp_path, "--no-browser")
    assert result.returncode == 1
    assert said in result.stderr


@pytest.mark.slow
def test_the_command_opens_a_browser_without_the_token_and_stops_on_ctrl_c(explore, tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o700)
    environment, opened = os.environ | {"BROWSER": str(browser)}, tmp_path / "opened"
    with explore("scripts", env=environment, stderr=subprocess.PIPE) as (address, process):
        assert "Ctrl-C" in process.stderr.readline()
        assert json.loads(fetch(address + "status").body)["documents"] == 2
        deadline = time.monotonic() + 20
        while not (opened.exists() and opened.read_text()) and time.monotonic() < deadline:
            time.sleep(0.05)
        token = urlsplit(address).path
        assert token not in opened.read_text()
        assert fetch(opened.read_text().strip()).getheader("Location") == token
        process.send_signal(signal.SIGINT)
        assert (process.wait(20), process.stderr.read()) == (-signal.SIGINT, "")


@pytest.mark.slow
def test_no_other_command_imports_the_server():
    code = (
        "import sys, textbits.cli.commands.count; print({'starlette', 'uvicorn'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
