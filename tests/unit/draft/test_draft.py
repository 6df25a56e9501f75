import json

import pytest

from tests.unit.draft.drafting import Starting, drafted

PYPROJECT = """\
[build-system]
requires = ["hatchling"]
[project]
name = "My_Shop"
description = "Sells things."
requires-python = ">=3.9,<3.12"
optional-dependencies.test = ["httpx"]
[dependency-groups]
dev = ["ruff>=0.5", {include-group = "more"}]
more = ["freezegun", {include-group = "dev"}]
"""
PYTHON = {"pyproject.toml": PYPROJECT, "tests/test_shop.py": ""}
NODE = json.dumps({"scripts": {"test": "ava"}, "devDependencies": {"ava": "6"}})
PYTEST = "python -m pytest --junitxml=junit-pytest.xml"


def summary(files):
    modules = drafted(files).architecture.modules
    return {m.name: (m.image, m.setup_command, m.test_command) for m in modules}


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_python_package_is_installed_with_what_its_tests_need(start, newline):
    files = {**PYTHON, "pyproject.toml": start + PYPROJECT.replace("\n", newline)}
    setup = "python -m pip install -e '.[test]' 'ruff>=0.5' freezegun pytest"

    assert summary(files) == {"my-shop": ("python:3.11", setup, PYTEST)}
    assert drafted(files).architecture.network == "egress"
    assert drafted(files).sources == ["pyproject.toml"]


def test_each_manifest_of_a_monorepo_is_a_module():
    files = {
        "services/api/requirements.txt": "flask",
        "services/api/test_api.py": "",
        "my web/package.json": NODE,
        "my web/package-lock.json": "{}",
        "my web/.nvmrc": "v20.11.0",
        "lead/go.mod": "module example.com/lead/v2\n\ngo 1.25.1\nrequire example.com/x v1.0.0\n",
        "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\npackage.rust-version = "1.91"',
        "crates/api/Cargo.toml": '[package]\nname = "api"\nrust-version.workspace = true',
        "docs/requirements.txt": "sphinx",
        "my web/node_modules/x/package.json": NODE,
    }

    assert summary(files) == {
        "api": ("rust:1.91", None, Starting("cd ./crates/api && set -o pipefail && ")),
        "lead-2": (
            "golang:1.25",
            Starting("cd ./lead && go mod download && "),
            "cd ./lead && gotestsum --junitfile junit-go.xml -- ./...",
        ),
        "my-web": ("node:20", "cd './my web' && npm ci", "cd './my web' && CI=true npm test"),
        "api-2": (
            "python:3.12",
            "cd ./services/api && python -m pip install -r requirements.txt pytest",
            f"cd ./services/api && {PYTEST}",
        ),
    }


def test_the_members_of_a_workspace_are_set_up_from_its_root():
    files = {
        "package.json": '{"engines": {"node": ">=18"}}',
        "pnpm-workspace.yaml": "packages: ['packages/*']",
        "pnpm-lock.yaml": "",
        "packages/ui/package.json": NODE,
    }
    setup, test = (
        "npm install --global pnpm@10 && pnpm install --frozen-lockfile",
        "CI=true pnpm run test",
    )

    assert summary(files) == {"ui": ("node:22", setup, f"cd ./packages/ui && {test}")}


def test_nothing_to_install_means_no_network_and_no_tests_means_no_command():
    files = {"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}'}

    assert summary(files) == {"app": ("node:22", None, None)}
    assert drafted(files).architecture.network == "none"


@pytest.mark.parametrize(
    ("files", "image"),
    [
        (
            {".devcontainer.json": '// Ours\n{"image": "x.example/python:1-3.13",}'},
            "x.example/python:1-3.13",
        ),
        ({".devcontainer.json": '{"image": "x.example/our-tools:4"}'}, "x.example/our-tools:4"),
        (
            {".devcontainer.json": '{"image": "x.example/base:4", "features": {"a": {}}}'},
            "python:3.11",
        ),
        ({".devcontainer.json": '{"image": "python:latest"}'}, "python:3.11"),
        ({".devcontainer.json": "{broken"}, "python:3.11"),
        (
            {"Dockerfile": "ARG V=3.10\nFROM python:${V}-slim AS b\nFROM nginx:1"},
            "python:3.10-slim",
        ),
        ({"Dockerfile": "FROM nginx:1"}, "python:3.11"),
        (
            {
                ".devcontainer/devcontainer.json": json.dumps(
                    {"build": {"dockerfile": "../D", "args": {"V": "3.9"}}}
                ),
                "D": "ARG V\nFROM python:$V",
            },
            "python:3.9",
        ),
    ],
)
def test_the_repositorys_own_image_is_used_when_it_is_pinned_and_can_run_the_tests(files, image):
    assert summary(PYTHON | files)["my-shop"][0] == image


def test_a_dockerfile_alone_gives_one_untested_module():
    assert summary({"Dockerfile": "FROM ruby:3.3"}) == {"app": ("ruby:3.3", None, None)}


@pytest.mark.parametrize(
    "name", ["pyproject.toml", "package.json", "go.mod", "Cargo.toml", "pom.xml"]
)
@pytest.mark.parametrize("content", ["{[", "\udcff", "[]", "[" * 100_000], ids=range(4))
def test_a_broken_manifest_is_passed_over(name, content):
    draft = drafted({f"bad/{name}": content, **PYTHON})

    assert draft.model_copy(update={"notes": []}) == drafted(PYTHON)
    assert draft.notes == [Starting(f"Passed over bad/{name}: ")]


def test_a_repository_with_no_manifest_has_no_draft():
    assert drafted({"README.md": ""}).architecture is None
