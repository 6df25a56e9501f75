"""The build hook, run by hatchling and npm on a copy of the project with a one-file web app."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support.missing import require_program

ROOT = Path(__file__).parents[2]
STATIC = "../../services/api/crewdock_api/web/static"
PAGE = "crewdock_api/web/static/index.html"


@pytest.fixture
def project(tmp_path):
    project = tmp_path / "project"
    (project / "services/api/crewdock_api").mkdir(parents=True)
    (project / "services/api/crewdock_api/__init__.py").touch()
    for name in ("pyproject.toml", "hatch_build.py", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, project)
    for licence in ROOT.glob("LICEN[CS]E*"):
        shutil.copy(licence, project)
    write_web_app(project, build=f"mkdir -p {STATIC} && echo built > {STATIC}/index.html")
    return project


def write_web_app(project, build):
    web = project / "apps/web"
    web.mkdir(parents=True, exist_ok=True)
    (web / "package.json").write_text(json.dumps({"scripts": {"build": build}}))
    (web / "package-lock.json").write_text(json.dumps({"lockfileVersion": 3, "packages": {}}))


def build(project, target, **environment):
    return subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "--target", target],
        cwd=project,
        env={**os.environ, "npm_config_update_notifier": "false", **environment},
        capture_output=True,
        text=True,
    )


def files_in_wheel(project):
    [wheel] = project.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        return archive.namelist()


def test_a_wheel_built_from_the_sdist_holds_the_web_app(project, tmp_path):
    require_program("npm")
    build(project, "sdist").check_returncode()
    [sdist] = project.glob("dist/*.tar.gz")
    with tarfile.open(sdist) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    [unpacked] = (tmp_path / "unpacked").iterdir()

    build(unpacked, "wheel").check_returncode()

    assert PAGE in files_in_wheel(unpacked)


def test_without_npm_the_wheel_is_built_with_a_warning_and_no_web_app(project):
    result = build(project, "wheel", PATH="")

    assert "without its web app" in result.stderr
    assert "crewdock_api/__init__.py" in files_in_wheel(project)
    assert PAGE not in files_in_wheel(project)


def test_a_web_app_that_does_not_build_fails_the_wheel(project):
    require_program("npm")
    write_web_app(project, build="exit 1")

    result = build(project, "wheel")

    assert result.returncode != 0
    assert "`npm run build` failed" in result.stderr
