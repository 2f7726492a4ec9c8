"""The build hook: it compiles every kernel into the wheel, for each processor of the platform."""

import sys
import sysconfig
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.requirements import Requirement
from packaging.tags import platform_tags

# Installing every dependency would take longer than compiling. A test keeps this list true.
IMPORTED = ("filelock", "numpy", "orjson", "xxhash")


class KernelsHook(BuildHookInterface):
    """An editable install compiles on demand instead, so it gets the compiler as a dependency."""

    def dependencies(self) -> list[str]:
        """The compiler, and the few dependencies that modules of kernels import at their top."""
        core = self.metadata.core
        imported = [each for each in core.dependencies if Requirement(each).name in IMPORTED]
        return [*imported, *core.optional_dependencies["compile"]]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Compile, and mark the wheel as being for this platform."""
        self._folder = TemporaryDirectory()
        if version == "editable":
            build_data["dependencies"] += self.metadata.core.optional_dependencies["compile"]
            return
        sys.path.insert(0, str(Path(self.root, "src")))
        from textbits.core import jit, kernel_cache, kernel_files

        for module in jit.kernel_modules():
            import_module(module)
        options = [f"--variant={variant}" for variant in kernel_files.variants()]
        if failures := kernel_cache.run_compiler(Path(self._folder.name), jit.KERNELS, *options):
            raise RuntimeError(f"Cannot compile every kernel.\n{failures}")
        build_data["force_include"][self._folder.name] = "textbits/core/compiled"
        build_data["pure_python"] = False
        if sysconfig.get_config_var("Py_GIL_DISABLED"):  # it has no stable ABI
            build_data["infer_tag"] = True
        else:
            build_data["tag"] = f"cp311-abi3-{next(iter(platform_tags()))}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        """Remove the kernels' files, which the wheel now holds."""
        self._folder.cleanup()
