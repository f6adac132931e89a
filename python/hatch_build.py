"""Puts the program that TONNAGE_WHEEL_BINARY names into the wheel, which then suits one platform.

TONNAGE_WHEEL_PLATFORM gives that platform's tag, such as macosx_12_0_arm64, if it is not this machine's.
"""

import os
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

BINARY = os.environ.get("TONNAGE_WHEEL_BINARY")


class Script(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        # Without a program of its own, the script would only hide the real one.
        metadata["scripts"] = {"tonnage": "tonnage._program:main"} if BINARY else {}


class Binary(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not BINARY:
            return
        platform = os.environ.get("TONNAGE_WHEEL_PLATFORM") or sysconfig.get_platform()
        name = "tonnage.exe" if platform.startswith("win") else "tonnage"
        build_data["force_include"][os.path.abspath(BINARY)] = f"tonnage/bin/{name}"
        build_data.update(pure_python=False, tag="py3-none-" + platform.replace("-", "_").replace(".", "_"))
