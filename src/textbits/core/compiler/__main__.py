"""Compile kernels into a folder, on all cores. `kernel_cache.run_compiler` starts this."""

import gc
import os
import sys
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path

from textbits.core.executor import thread_count
from textbits.core.jit import KERNELS
from textbits.core.kernel_cache import cached_name
from textbits.core.kernel_files import SUFFIX, file_name, is_sound, sealed

try:
    from filelock import FileLock

    from textbits.core.compiler.lowering import prepare
    from textbits.core.compiler.machine_code import machine_code, whole_module
except ModuleNotFoundError as error:
    sys.exit(f"A checkout needs {error.name} for its kernels: pip install -e '.[compile]'")


def main() -> None:
    """Compile all that can be compiled, and fail if any kernel cannot."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--cache", action="store_true", help="name files by their source's hash")
    parser.add_argument("--variant", action="append", required=True)
    parser.add_argument("folder", type=Path)
    parser.add_argument("kernels", nargs="+")
    options = parser.parse_args()
    prepare()  # once, for workers that are forked
    gc.disable()  # Numba keeps nearly all that it makes, and collecting took a tenth of the time
    work = partial(_compile, folder=options.folder, variants=options.variant, cache=options.cache)
    with ProcessPoolExecutor(min(thread_count(None), len(options.kernels))) as pool:
        failures = "\n".join(filter(None, pool.map(work, options.kernels)))
    sys.exit(failures or 0)


def _compile(name: str, folder: Path, variants: list[str], cache: bool) -> str:
    """Write a kernel's file for each variant. Return what went wrong."""
    try:
        import_module(name.rpartition(".")[0])
        if name not in KERNELS:
            return f"{name}: a kernel must be at the top level of a module that can be imported."
        function, module = KERNELS[name], None
        for variant in variants:
            file = cached_name(name, function, variant) if cache else file_name(name, variant)
            # Of several processes that need one kernel, one compiles it and the others wait.
            with FileLock(folder / f"{file}.lock") if cache else nullcontext():
                if not is_sound(folder / file):
                    module = module or whole_module(function)
                    _write(folder / file, machine_code(module, variant, linked=SUFFIX == ".so"))
    except Exception as error:  # one faulty kernel must not hold up the others
        return f"{name}: {type(error).__name__}: {error}"
    return ""


def _write(path: Path, code: bytes) -> None:
    """A process that has the old file mapped keeps it, since the new one is renamed into place."""
    unfinished = path.with_name(f"{path.name}.{os.getpid()}")
    unfinished.write_bytes(sealed(code, path.name))
    unfinished.replace(path)


if __name__ == "__main__":
    main()
