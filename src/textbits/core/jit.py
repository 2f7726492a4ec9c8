"""The decorators that compile hot loops, and their cache.

A kernel's annotations are its one signature. An array (see `textbits.core.arrays`) is contiguous,
one-dimensional and read-only unless marked `Grid[...]` or `Out[...]`; a read-only parameter also
accepts a writable array. Kernels release the GIL and allocate nothing: the caller passes the
outputs, which spares the loops all reference counting.
"""

import hashlib
import os
import shutil
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, update_wrapper
from pathlib import Path
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, cast, get_args, get_origin

import numba
import numpy as np

from textbits.core.progress import waiting

P = ParamSpec("P")
R = TypeVar("R")
Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list["Kernel[..., Any]"] = []

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_compiling = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit a half-finished compilation
    os.register_at_fork(
        before=_compiling.acquire,
        after_in_parent=_compiling.release,
        after_in_child=_compiling.release,
    )


class Kernel(Generic[P, R]):
    """A function that is compiled, or fetched from the cache, on its first call."""

    def __init__(self, function: Callable[P, R], allocates: bool) -> None:
        update_wrapper(self, function)
        self._function = function
        self._options = _OPTIONS | {"_nrt": allocates}
        self._compiled: Callable[P, R] | None = None
        KERNELS.append(self)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return (self._compiled or self.compile())(*args, **kwargs)

    def __reduce__(self) -> str:
        return self._function.__name__

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return numba.typeof(self.compile())

    def compile(self) -> Callable[P, R]:
        """The compiled function, to be called directly where 100 ns matter."""
        with _compiling:
            if self._compiled is None:
                folder = _cache_folder(self._function.__module__)
                try:
                    self._compiled = self._build(folder)
                except numba.core.errors.NumbaError:
                    raise
                except Exception:  # a damaged or unwritable cache can fail in any way
                    if folder is None:
                        raise
                    shutil.rmtree(folder, ignore_errors=True)
                    self._compiled = self._build(None)
            return self._compiled

    def _build(self, folder: Path | None) -> Callable[P, R]:
        dispatcher = numba.njit(**self._options)(self._function)
        if folder is not None:
            theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            try:
                dispatcher.enable_caching()
            finally:
                numba.config.CACHE_DIR = theirs
            if not self._options["_nrt"]:
                _load_without_the_compiler(dispatcher)
        if folder is None or not any(folder.glob(f"*/*.{self._function.__name__}-*.nbi")):
            waiting("Compiling for this machine. Later runs start at once.")
        hints = self._function.__annotations__
        dispatcher.compile(tuple(_numba_type(hints[name]) for name in hints if name != "return"))
        dispatcher.disable_compile()
        return cast(Callable[P, R], dispatcher)


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """Compile a loop that allocates nothing."""
    return Kernel(function, allocates=False)


def allocating_kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """Compile a loop that makes arrays of its own, at some cost in speed and compile time."""
    return Kernel(function, allocates=True)


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it. Python cannot call it."""
    options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(**options)(function))


def _load_without_the_compiler(dispatcher: Any) -> None:
    """Spare a cache hit the import of all Numba's compiler and of SciPy: 0.3 s of each command.

    This leans on Numba's internals, and does nothing if they have moved.
    """
    with suppress(AttributeError, ImportError):
        from numba.core.runtime import rtsys

        store = dispatcher._cache
        load = store._load_overload
        rtsys.initialize(dispatcher.targetctx)
        store.load_overload = load


def _numba_type(hint: Any) -> Any:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if isinstance(hint, type):
        return numba.from_dtype(np.dtype(hint))
    array, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    (scalar,) = get_args(get_args(array)[-1]) or get_args(array)[-1:]
    dimensions = 2 if "two-dimensional" in marks else 1
    element = numba.from_dtype(np.dtype(scalar))
    return numba.types.Array(element, dimensions, "C", readonly="writable" not in marks)


def _cache_folder(module: str) -> Path | None:
    """A writable folder named for all that the module's kernels are compiled from."""
    try:
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        root = Path(os.environ.get("TEXTBITS_CACHE") or Path(home, "textbits"))
        folder = root / f"{module}-{_fingerprint(module)}"
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None


@cache
def _fingerprint(name: str) -> str:
    """Hash a module's source with the kernels and constants that it imports.

    Numba's own cache looks at one file, and so misses a change to a callee in another.
    """
    module = sys.modules[name]
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
    digest.update(f"{numba.__version__} {numba.config.BOUNDSCHECK} {_OPTIONS}".encode())
    for key, value in sorted(vars(module).items()):
        if key.isupper() and isinstance(value, int | float | np.number):
            digest.update(f"{key}={value}".encode())
        elif isinstance(value, Kernel) or type(value).__module__.startswith("numba."):
            home = getattr(value, "__module__", "")
            if home != name and home.startswith("textbits."):
                digest.update(_fingerprint(home).encode())
    return digest.hexdigest()[:16]
