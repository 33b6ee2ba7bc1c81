"""Builds the engine, and puts it into the wheel with its libraries and their licences."""

import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class EngineHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.staging = tempfile.TemporaryDirectory()
        tree = Path(self.staging.name)
        subprocess.run([Path(self.root, "run"), "install", tree], check=True)
        (tree / "lib/faultline/libfaultline.so").unlink()  # It is for C++ programs.
        for part in ("bin", "lib/faultline", "share/faultline", "share/doc"):
            build_data["force_include"][str(tree / part)] = f"faultline/engine/{part}"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
