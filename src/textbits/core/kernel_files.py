"""A compiled kernel's file: its name, its checksum and how it is loaded.

On Linux the file is a shared library. Elsewhere it is an object file, which llvmlite links in
memory. Either ends with a checksum, since damaged machine code would crash or give wrong answers.
"""

import ctypes
import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from xxhash import xxh3_64_digest

from textbits.core.errors import InstallationError

INSTALLED = Path(__file__).with_name("compiled")  # a wheel has this folder, and a checkout has not
SUFFIX = ".so" if sys.platform == "linux" else ".o"
EXPORT = "textbits_bind"  # the one symbol of a file

_CHECKSUM_BYTES = 8
# Each level of x86-64 above the first, best first, with NumPy's name for it since 2.4 and before.
_X86_LEVELS = {"x86-64-v4": ("X86_V4", "AVX512_SKX"), "x86-64-v3": ("X86_V3", "AVX2")}


def variants() -> list[str]:
    """The processors that a wheel for this platform has code for, best first."""
    machine = (os.uname().machine if hasattr(os, "uname") else _windows_machine()).lower()
    return [*_X86_LEVELS, "x86-64"] if machine in ("x86_64", "amd64") else [machine]


def _windows_machine() -> str:
    return "arm64" if "(ARM64)" in sys.version else "amd64"


@cache
def best_variant() -> str:
    """The best of `variants` that this processor runs."""
    features = import_module("numpy._core._multiarray_umath").__cpu_features__

    runs = (
        level for level, (new, old) in _X86_LEVELS.items() if features.get(new, features.get(old))
    )
    return next(runs, variants()[-1])


def file_name(kernel: str, variant: str) -> str:
    """The name of a kernel's file, in a wheel and in the cache."""
    return f"{kernel}.{variant}{SUFFIX}"


def installed(kernel: str) -> Path | None:
    """The file that came with the package, checked. None in a checkout."""
    if not (kernel.startswith("textbits.") and INSTALLED.is_dir()):
        return None
    path = INSTALLED / file_name(kernel, best_variant())
    if not is_sound(path):
        raise InstallationError(f"{path} is damaged or missing. Install textbits again.")
    return path


def sealed(code: bytes, name: str) -> bytes:
    """Machine code with a checksum. It covers the file's name too, and so the processor."""
    return code + xxh3_64_digest(name.encode() + code)


def is_sound(path: Path) -> bool:
    """Whether the file exists and is as the compiler wrote it."""
    try:
        content = path.read_bytes()
    except OSError:
        return False
    return content == sealed(content[:-_CHECKSUM_BYTES], path.name)


def load(path: Path) -> Callable[..., Any]:
    """The built-in function in a sound file. Its code stays in memory for good."""
    address = _open_library(path) if path.suffix == ".so" else _link_in_memory(path)
    bind = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(address)
    function: Callable[..., Any] = bind((np.ndarray, TypeError, _raise))
    return function


def _open_library(path: Path) -> int:
    return ctypes.cast(ctypes.PyDLL(str(path.absolute()))[EXPORT], ctypes.c_void_p).value or 0


def _link_in_memory(path: Path) -> int:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(path.read_bytes()[:-_CHECKSUM_BYTES]))
    engine.finalize_object()
    address = int(engine.get_function_address(EXPORT))
    engine.detach()  # or collecting it would free the code
    return address


def _raise(pickled: bytes) -> NoReturn:
    """Raise a kernel's exception, which the compiler stored among its constants."""
    kind, arguments, _ = pickle.loads(pickled)
    raise kind(*arguments)
