"""What happens to a test that needs something this machine lacks."""

import os
import shutil

import pytest


def missing(reason):
    """Skip the test, or fail it in CI, where a skip would pass for coverage."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require_program(name):
    return shutil.which(name) or missing(f"{name} is not on PATH; `make test` installs it")


def require_chromium():
    return shutil.which("chromium-headless-shell") or require_program("chromium")
