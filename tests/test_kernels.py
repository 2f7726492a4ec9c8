import ast
import importlib
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from textbits import TextbitsError, count, load
from textbits.core import kernel_cache, kernel_files

pytestmark = pytest.mark.slow

SOURCE = """
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F32, I64, U8, Grid, Out
from textbits.core.intrinsics import load64
from textbits.core.jit import inline, kernel

FACTOR = 2

class Scale(NamedTuple):
    weights: Grid[F32]
    shift: float

class Job(NamedTuple):
    scale: Scale
    out: Out[I64]

@inline
def scaled(x):
    return FACTOR * x

@kernel
def double(x: int) -> int:
    return scaled(x)

@kernel
def run(job: Job, row: int, key: np.uint64, flag: bool) -> tuple[float, np.uint64, bool]:
    job.out[0] = double(row)
    return job.scale.weights[row, 1] + job.scale.shift, key, not flag

@kernel
def word(data: U8, index: int) -> np.uint64:
    return load64(data, index) + data[index - 1]
"""
SCRIPT = """
import logging, sys, sample_kernels
logging.basicConfig()
logging.getLogger("textbits").setLevel("INFO")
print(sample_kernels.double(21), {"numba", "llvmlite"} & set(sys.modules))
"""


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """A module of kernels, compiled into a cache in its own folder."""
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "sample_kernels.py").write_text(SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("TEXTBITS_CACHE", str(folder))
        patch.setattr("textbits.core.jit.KERNELS", sources := {})
        module = importlib.import_module("sample_kernels")
        for each in (module.double, module.run, module.word):
            each.compile()
    module.folder, module.sources = folder, sources
    return module


@pytest.fixture
def folder(sample, tmp_path):
    return shutil.copytree(sample.folder, tmp_path / "copy", ignore=lambda *_: ["__pycache__"])


def python(script, folder, **environment):
    environment = os.environ | {"TEXTBITS_CACHE": str(folder)} | environment
    command = [sys.executable, "-B", "-c", script]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def compiles(folder, answer=42):
    result = python(SCRIPT, folder)
    assert result.stdout == f"{answer} set()\n", result.stderr
    return "Compiling" in result.stderr


def job(sample, weights=None, shift=0.5, out=None):
    weights = np.arange(6, dtype=np.float32).reshape(3, 2) if weights is None else weights
    return sample.Job(sample.Scale(weights, shift), np.zeros(1, np.int64) if out is None else out)


def test_arguments_and_results_keep_their_values(sample):
    given = job(sample)
    given.scale.weights.flags.writeable = False
    assert sample.run(given, np.int32(2), 2**64 - 1, np.True_) == (5.5, 2**64 - 1, False)
    assert given.out[0] == 4
    assert sample.double(-1) == -2


@pytest.mark.parametrize(
    "weights",
    [
        np.zeros((3, 2), np.float64),
        np.zeros((3, 2), np.int32),
        np.zeros((3, 2), np.dtype(np.float32).newbyteorder()),
        np.zeros(6, np.float32),
        np.zeros((3, 4), np.float32)[:, ::2],
        np.zeros((3, 2), np.float32, order="F"),
        [[0.0, 1.0]],
    ],
)
def test_a_wrong_array_raises(sample, weights):
    with pytest.raises(TypeError, match=r"job\.scale\.weights as .* array of float32"):
        sample.run(job(sample, weights), 0, 0, True)


def test_other_wrong_arguments_raise(sample):
    for arguments, message in [
        ((job(sample, out=np.frombuffer(bytes(8), np.int64)), 0, 0, True), "job.out as a writable"),
        ((job(sample, shift="a"), 0, 0, True), "job.scale.shift as one float64"),
        ((job(sample), 0.5, 0, True), "row as one int64"),
        ((None, 0, 0, True), "job as Job"),
        ((job(sample),), "4 arguments"),
    ]:
        with pytest.raises(TypeError, match=message):
            sample.run(*arguments)


def test_bounds_checks_raise(folder):
    script = """
import numpy as np, sample_kernels
for index in (8, 9, 99):
    try: print(sample_kernels.word(np.zeros(16, np.uint8), index))
    except IndexError as error: print(error)
"""
    result = python(script, folder, NUMBA_BOUNDSCHECK="1")
    assert result.stdout == "0\n" + 2 * "index is out of bounds\n", result.stderr


def test_only_a_change_to_what_is_compiled_compiles(folder):
    (folder / "sample_kernels.py").write_text(f"# A comment.\nOTHER = 1\n{SOURCE}")
    assert not compiles(folder)
    (folder / "sample_kernels.py").write_text(SOURCE.replace("FACTOR = 2", "FACTOR = 3"))
    assert compiles(folder, answer=63)
    assert len(list(folder.glob(f"*.word.*{kernel_files.SUFFIX}"))) == 1


def test_a_damaged_file_is_compiled_again_by_processes_that_race(folder):
    (file,) = folder.glob(f"*.double.*{kernel_files.SUFFIX}")
    file.write_bytes(file.read_bytes()[:900] + bytes(200) + file.read_bytes()[1100:])
    with ThreadPoolExecutor() as pool:
        assert any(list(pool.map(compiles, [folder] * 2)))
    assert not compiles(folder)


def test_no_flipped_bit_and_no_other_processors_code_is_loaded(folder, monkeypatch):
    (compiled,) = folder.glob(f"*.double.*{kernel_files.SUFFIX}")
    name = kernel_files.file_name("textbits.double", kernel_files.best_variant())
    monkeypatch.setattr(kernel_files, "INSTALLED", folder)
    sound = kernel_files.sealed(compiled.read_bytes(), name)
    (folder / name).write_bytes(sound)
    assert kernel_files.installed("textbits.double") == folder / name
    flipped = [sound[:i] + bytes([sound[i] ^ 1]) + sound[i + 1 :] for i in range(0, len(sound), 97)]
    foreign = kernel_files.sealed(compiled.read_bytes(), "textbits.double.other.so")
    for content in [*flipped, foreign, sound[:-1], b""]:
        (folder / name).write_bytes(content)
        with pytest.raises(TextbitsError, match="Install textbits again"):
            kernel_files.installed("textbits.double")


def test_each_processor_has_its_own_file_in_the_cache(sample):
    name = "sample_kernels.double"
    files = {kernel_cache.cached_name(name, sample.sources[name], v) for v in ("x86-64", "arm64")}
    assert len(files) == 2


def test_object_files_run_as_they_do_on_other_systems_than_linux(folder):
    script = """
from pathlib import Path
import numpy as np, sample_kernels
from textbits.core import kernel_files
from textbits.core.compiler.machine_code import machine_code, whole_module
module = whole_module(sample_kernels.word.__wrapped__)
code = machine_code(module, kernel_files.best_variant(), linked=False)
Path("word.o").write_bytes(kernel_files.sealed(code, "word.o"))
word = kernel_files.load(Path("word.o"))
print(word(np.array([3, 1, 1, 0, 0, 0, 0, 0, 0], np.uint8), 1))
word(None, 1)
"""
    result = python(script, folder)
    assert result.stdout == "260\n", result.stderr
    assert "TypeError: The kernel word takes data" in result.stderr


def test_a_kernel_that_cannot_be_compiled_says_why_and_spares_the_others(folder):
    faulty = "@kernel\ndef faulty(x: int) -> int:\n    return missing(x)\n"
    (folder / "sample_kernels.py").write_text(SOURCE + faulty)
    result = python("import sample_kernels as s; print(s.double(1)); s.faulty(1)", folder)
    assert result.stdout == "2\n"
    assert "Cannot compile sample_kernels.faulty" in result.stderr
    assert "'missing' is not defined" in result.stderr


def test_a_build_installs_all_that_the_modules_of_kernels_import(folder):
    hook = (Path(__file__).parents[1] / "hatch_build.py").read_text()
    installed = ast.literal_eval(re.search(r"(?m)^IMPORTED = (.*)", hook)[1])
    script = """
import importlib, sys
before = set(sys.modules)
from textbits.core.jit import kernel_modules
for name in kernel_modules():
    importlib.import_module(name)
new = [module for name, module in sys.modules.items() if name not in before]
print(*{m.__name__.split(".")[0] for m in new if "site-packages" in str(vars(m).get("__file__"))})
"""
    assert {"numpy"} <= set(python(script, folder).stdout.split()) <= {"textbits", *installed}


def test_a_missing_kernel_does_not_make_a_saved_file_damaged(tmp_path, monkeypatch):
    def missing(symbols):
        kernel_files.installed("textbits.core.sorting._digits")

    count("le chat").save(tmp_path / "counts.tb")
    monkeypatch.setattr(kernel_files, "INSTALLED", tmp_path)
    monkeypatch.setattr("textbits.counts.counts.code_point_order", missing)
    with pytest.raises(TextbitsError, match=r"Install textbits again\.$"):
        load(tmp_path / "counts.tb")
