import os
import subprocess
import sys

import pytest


@pytest.fixture
def crewdock(tmp_path):
    """Runs the command with an empty data directory and none of this machine's settings."""

    def run(*arguments, python=(), cwd=tmp_path, **environment):
        settings = {"PATH": os.environ["PATH"], "CREWDOCK_DATA_DIR": str(tmp_path / "data")}
        return subprocess.run(
            [sys.executable, *python, "-m", "crewdock_cli", *map(str, arguments)],
            env={**settings, **environment},
            cwd=cwd,
            capture_output=True,
            text=True,
        )

    return run
