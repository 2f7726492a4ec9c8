"""`textbits explore`."""

import threading
import webbrowser
from collections.abc import Callable
from dataclasses import asdict
from pathlib import PurePath
from typing import Annotated

from textbits.cli import terminal
from textbits.cli.command import Command, Option
from textbits.cli.options import Paths, Reading, Tokenizing
from textbits.core import progress
from textbits.core.redaction import redact
from textbits.explorer.scripts import call
from textbits.explorer.server import Server
from textbits.explorer.session import Session
from textbits.jobs.memory import MemoryCorpus
from textbits.tokens.tokenizer import Tokenizer


def build() -> Command:
    """The command."""
    return Command(run, "explore")


def run(
    reading: Reading,
    tokenizing: Tokenizing,
    paths: Paths = None,
    port: Annotated[int, Option(min=0, max=65535, help="On this machine; 0 is any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Explore a corpus in the browser.

    It shows words, contexts, trends, groups and styles. The command prints the page's address, and
    runs until Ctrl-C.

    Example: textbits explore novels/ --metadata metadata.csv
    """
    texts, report = progress.reported(reading.documents, paths)
    report.deliver()
    tokenizer = tokenizing.chosen()
    name = ", ".join(PurePath(path).name or path for path in paths or ())
    session = Session(name, _opening(reading, paths, tokenizing, tokenizer), report.notes)
    serve(session, lambda: MemoryCorpus(texts, tokenizer, threads=reading.threads), port, browser)


def serve(session: Session, read: Callable[[], MemoryCorpus], port: int, browser: bool) -> None:
    """Listen first, so that the page can show how the reading goes."""
    server = Server(session, port)
    with server.running() as thread:
        terminal.write(f"{server.address}\n")
        if browser:  # a browser of the terminal would not return
            threading.Thread(target=webbrowser.open, args=[server.invitation], daemon=True).start()
        session.load(read)
        terminal.say("The explorer is running. Press Ctrl-C to stop it.")
        session.warm()
        thread.join()


def _opening(
    reading: Reading, paths: list[str] | None, tokenizing: Tokenizing, tokenizer: Tokenizer
) -> list[str]:
    """The Python that reads the same corpus."""
    usual = asdict(Reading())
    given = {name: value for name, value in asdict(reading).items() if value != usual[name]}
    text, where, _ = (given.pop(name, None) for name in ("text", "where", "threads"))
    given["format"] = given.pop("input_format", None)
    if reading.metadata:
        given["metadata"] = redact(reading.metadata)
    texts = repr(text) if text else call("tb.read", *paths or (), **given)
    texts += call(".where", *where) if where else ""
    if tokenizing == Tokenizing():
        return [f"corpus = tb.MemoryCorpus({texts})"]
    options = asdict(tokenizing) | {"stop_words": sorted(tokenizer.stop_words or ()) or None}
    chosen = call("tb.Tokenizer", options.pop("tokenizer") or "words", **options)
    return [f"tokenizer = {chosen}", f"corpus = tb.MemoryCorpus({texts}, tokenizer)"]
