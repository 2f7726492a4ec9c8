"""The `textbits` command: finds the subcommands, and turns failures into one line and a status."""

import gc
import io
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

import click

from textbits import __version__
from textbits.cli import terminal
from textbits.cli.command import Command, Group
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.redaction import redact

# Each has a module in `commands`, with a function `build`. It is imported only when it is to run.
COMMANDS = {
    "add": "Add documents to an index.",
    "analyze": "Profile a corpus: languages, entropy, words and keywords.",
    "attribute": "Name the author of disputed texts, or none.",
    "classifier": "Label texts as spam, fraud or a topic, and say why.",
    "collocations": "List the words that go together more than by chance.",
    "compare": "Measure how far apart two texts are, and by which terms.",
    "compile": "Check every kernel, and in a checkout compile it now.",
    "concordance": "Show each use of a term or phrase in its context.",
    "count": "Count words, letters or their n-grams, commonest first.",
    "describe": "Give each document's size, variety of words and readability.",
    "detect": "Print the language of each document.",
    "distances": "Find each document's nearest neighbours in style or words.",
    "duplicates": "Find the documents, or the lines, that repeat others.",
    "explore": "Explore a corpus in the browser.",
    "extract": "Write each document as the other commands see it.",
    "filter": "Keep the documents that pass every rule.",
    "index": "Index documents for textbits search.",
    "keyness": "List the terms that each group uses more than the rest.",
    "keywords": "List the terms that set each document apart, by TF-IDF.",
    "lm": "Train language models; score and generate text.",
    "overlap": "Find the passages that two sets of texts share.",
    "quality": "Judge web pages by the rules of Gopher, C4 and FineWeb.",
    "remove": "Remove documents from an index.",
    "search": "Search an index.",
    "trends": "Count terms in each group, or along a text.",
}


class _Textbits(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _built(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


def build() -> click.Group:
    """The application."""
    app = _Textbits(
        "textbits",
        commands=[click.Command(name) for name in COMMANDS],  # for Click's "Did you mean"
        help="Measure text in bits. Start with: textbits analyze FOLDER",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    return click.version_option(__version__, message="textbits %(version)s")(app)


def all_commands() -> dict[str, Command]:
    """Every command under its full name, such as "lm train". This imports them all."""
    found: dict[str, Command] = {}
    for name in COMMANDS:
        if isinstance(built := _built(name), Group):
            found |= {f"{name} {command.name}": command for command in built.members}
        else:
            found[name] = built
    return found


def main() -> None:
    """Run the command line. The status is 0, or 1 for bad data, or 2 for a wrong call."""
    # Python's own handler would wait for the end of a kernel, a compilation or a library call.
    # Files are renamed into place, so there is nothing to undo.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or its idle threads spin on our cores
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    try:
        # Not Click's `main`, which prints errors unredacted, takes a closed pipe for a failure, and
        # on Windows expands globs, `~` and variables, even in a quoted text.
        app = build()
        with terminal.talking(), app.make_context("textbits", sys.argv[1:]) as context:
            app.invoke(context)
        sys.exit(0)
    except click.exceptions.Exit as stop:
        sys.exit(stop.exit_code)
    except click.ClickException as error:
        error.show(shown := io.StringIO())  # it may quote any argument
        sys.stderr.write(redact(shown.getvalue(), sys.argv[1:]))
        sys.exit(error.exit_code)
    except BrokenPipeError:  # the reader has had all that it wanted
        _exit(0)
    except TextbitsError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        _fail("Out of memory. Use less text or a lower --order.", 1)
    except OSError as error:
        _fail(f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.", 1)
    finally:
        gc.freeze()  # or Python would walk every object on its way out


def _built(name: str) -> Command | Group:
    gc.disable()  # importing makes many objects and no garbage, so collecting only costs time
    try:
        built: Command | Group = import_module(f"textbits.cli.commands.{name}").build()
    finally:
        gc.freeze()
        gc.enable()
    return built


def _fail(message: str, status: int) -> NoReturn:
    terminal.say(redact(message, sys.argv[1:]))
    _exit(status)


def _exit(status: int) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:
        terminal.discard(sys.stdout)
    sys.exit(status)
