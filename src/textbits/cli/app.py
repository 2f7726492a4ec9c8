"""The `textbits` command: finds the subcommands, and turns failures into one line and a status."""

import gc
import os
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from textbits import __version__
from textbits.cli import commands
from textbits.core.display import printable
from textbits.core.errors import TextbitsError, UsageError


def build() -> typer.Typer:
    """The application. A command imports the library only when it runs, so `--help` is quick."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_textbits)
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    """Run the command line. The status is 0, or 1 for bad data, or 2 for a wrong call."""
    # Python's own handler would wait for the end of a kernel, a compilation or a library call.
    # Files are renamed into place, so there is nothing to undo.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    from textbits.cli.terminal import talking

    try:
        with talking():
            build()(prog_name="textbits")
    except SystemExit as stop:
        if not isinstance(stop.__context__, BrokenPipeError):
            raise
        sys.exit(0)  # the reader has had all that it wanted, which Typer takes for a failure
    except TextbitsError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        _fail("Out of memory. Use less text or a lower --order.", 1)
    except OSError as error:
        _fail(f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.", 1)
    finally:
        gc.freeze()  # or Python would walk all of Numba's objects on its way out


def _fail(message: str, status: int) -> NoReturn:
    print(f"textbits: {printable(message)}", file=sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:  # or Python would try again on its way out, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"textbits {__version__}")
        raise typer.Exit


def _textbits(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure text in bits. Start with: textbits analyze FOLDER"""
