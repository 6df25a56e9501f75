"""Builds the web app into the wheel, so that an install from source or git serves it."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

WEB_APP = "apps/web"
WEB_BUILD = "services/api/crewdock_api/web/static"


class WebAppBuildFailed(Exception):
    pass


class WebAppHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source = Path(self.root, WEB_APP)
        if version == "editable" or not (source / "package.json").exists():
            return
        if npm := shutil.which("npm"):
            # NODE_ENV=production would otherwise leave out the build tools.
            run_npm(npm, source, "ci", "--include=dev", "--no-audit", "--no-fund")
            run_npm(npm, source, "run", "build")
        elif not Path(self.root, WEB_BUILD).exists():
            self.app.display_warning("npm is not on PATH: building Crewdock without its web app")


def run_npm(npm: str, source: Path, *arguments: str) -> None:
    if subprocess.run([npm, *arguments], cwd=source, check=False).returncode != 0:
        raise WebAppBuildFailed(
            f"`npm {' '.join(arguments)}` failed in {WEB_APP}. The web app needs Node.js 20.19 or "
            "later; with no npm on PATH, Crewdock is built without it."
        )
