"""A checkout's kernels, compiled on demand and kept under a hash of what they were compiled from.

The compiler runs in processes of its own, so the caller never imports Numba.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, get_type_hints

import numpy as np
from xxhash import xxh3_64_hexdigest

from textbits.core.errors import InstallationError
from textbits.core.kernel_files import best_variant, file_name, is_sound
from textbits.core.progress import waiting

Sources = Mapping[str, Callable[..., Any]]

_compiling: dict[int, threading.Lock] = {}  # by process, so that a fork inherits no held lock


def cache_root() -> Path:
    """TEXTBITS_CACHE, else `textbits` in the user's cache folder."""
    if chosen := os.environ.get("TEXTBITS_CACHE"):
        return Path(chosen)
    with suppress(RuntimeError):  # no home folder
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "textbits")
    return Path(os.devnull)


def checks_bounds() -> bool:
    """Whether a checkout's kernels are to check every index."""
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


def fetch(name: str, kernels: Sources) -> Path:
    """A sound file for one of the kernels. If it has to be compiled, so are all that lack one."""
    file = cached_name(name, kernels[name], best_variant())
    if is_sound(path := cache_root() / file):
        return path
    with _compiling.setdefault(os.getpid(), threading.Lock()):
        folder = cache_root() if is_writable(cache_root()) else Path(_temporary_folder().name)
        failures = "" if is_sound(folder / file) else fill(folder, kernels)
    if not is_sound(folder / file):
        reason = failures or "Its source, or a constant in it, has changed since it was imported."
        raise InstallationError(f"Cannot compile {name}. {reason.strip()}")
    return folder / file


def fill(folder: Path, kernels: Sources) -> str:
    """Compile the kernels that neither the cache nor `folder` holds. Return what went wrong."""
    files = {name: cached_name(name, kernels[name], best_variant()) for name in list(kernels)}
    missing = {
        name: kernels[name]
        for name, file in files.items()
        if not (is_sound(cache_root() / file) or is_sound(folder / file))
    }
    if not missing:
        return ""
    waiting("Compiling this checkout's kernels, once. `textbits compile` does it all ahead.")
    return run_compiler(folder, missing, "--cache", "--variant", best_variant())


def run_compiler(folder: Path, kernels: Sources, *options: str) -> str:
    """Compile kernels into a folder, on all cores. Return what went wrong."""
    import subprocess
    import tempfile

    # The largest go first, so that no core is left to finish one alone.
    names = sorted(kernels, key=lambda name: -len(list(_described(kernels[name], (), set()))))
    command = [sys.executable, "-Pm", "textbits.core.compiler", *options, str(folder), *names]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    environment["PYTHONPATH"] = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    environment["NUMBA_BOUNDSCHECK"] = str(int("--cache" in options and checks_bounds()))
    with tempfile.TemporaryFile() as log:  # a fork could hold a pipe open
        status = subprocess.call(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        log.seek(0)
        return (log.read().decode(errors="replace") or f"Exit status {status}.") if status else ""


def is_writable(folder: Path) -> bool:
    """Whether files can be made in the folder, which is created if need be."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder.is_dir() and os.access(folder, os.W_OK)


@cache
def _temporary_folder() -> Any:
    import tempfile

    return tempfile.TemporaryDirectory(prefix="textbits-", ignore_cleanup_errors=True)


def cached_name(name: str, function: Callable[..., Any], variant: str) -> str:
    """A kernel's file name in the cache. It changes with anything that the kernel compiles from."""
    parts = [_compiler_version(), str(checks_bounds()), *_described(function, (), set())]
    return file_name(f"{name}.{xxh3_64_hexdigest(repr(parts).encode())}", variant)


@cache
def _compiler_version() -> str:
    sources = sorted(Path(__file__).with_name("compiler").glob("*.py"))
    digest = xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sources))
    return f"{digest} {sys.platform} {sys.implementation.cache_tag} {object.__basicsize__}"


def _described(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[Any]:
    """All that the compiler reads of a value. `names` are those that its user's code mentions."""
    if hasattr(value, "compiled_as"):
        function = getattr(value, "__wrapped__", value)
        yield function.__name__, function.compiled_as
        if function not in seen:
            seen.add(function)
            yield from _described_function(function, seen)
    elif isinstance(value, type) and hasattr(value, "_fields"):
        yield value.__name__, value._fields
        yield from _described_hints(value, seen)
    elif isinstance(value, ModuleType | type):
        yield value.__name__
        for name in names:
            member = vars(value).get(name)
            yield from _described(member, () if isinstance(member, ModuleType) else names, seen)
    elif isinstance(value, tuple):
        yield getattr(value, "_fields", len(value))
        for item in value:
            yield from _described(item, names, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, xxh3_64_hexdigest(value.tobytes())
    elif isinstance(value, int | float | str | bytes | Enum | np.generic | np.dtype):
        yield type(value).__name__, str(value.value if isinstance(value, Enum) else value)
    elif value is not None:
        yield getattr(value, "__name__", type(value).__name__)


def _described_function(function: FunctionType, seen: set[Any]) -> Iterator[Any]:
    codes = [function.__code__]
    for code in codes:  # the list grows by the functions defined within
        codes += [item for item in code.co_consts if isinstance(item, CodeType)]
        constants = [repr(item) for item in code.co_consts if not isinstance(item, CodeType)]
        yield code.co_code, code.co_names, code.co_varnames, constants
    names = tuple(name for code in codes for name in code.co_names)
    used = (
        *(function.__globals__.get(name) for name in names),
        *(cell.cell_contents for cell in function.__closure__ or ()),
        function.__defaults__,
    )
    yield from _described(used, names, seen)
    if vars(function)["compiled_as"] != "inline":  # a helper takes its callers' types
        yield from _described_hints(function, seen)


def _described_hints(owner: Any, seen: set[Any]) -> Iterator[Any]:
    for hint in get_type_hints(owner, include_extras=True).values():
        yield from _described(hint, (), seen) if hasattr(hint, "_fields") else [repr(hint)]
