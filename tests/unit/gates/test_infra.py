import pytest

from crewdock_broker.gates.infra import check_file, validate
from crewdock_contracts.actions import InfraFile
from tests.support.missing import require_program

DOCKERFILE = """\
# syntax=docker/dockerfile:1
ARG VERSION=3.12
FROM --platform=$BUILDPLATFORM python:${VERSION} AS build
RUN apt-get update \\
    # a comment inside
    && apt-get install -y \\
    git
RUN <<END
echo $((1<<BITS))
END
COPY --chown=1:1 . /app
EXPOSE 80 53/udp
CMD ["python"]
"""
COMPOSE = """\
x-common: &common
  restart: no
services:
  web:
    <<: *common
    image: nginx:1.27
    ports: !override ["80:80"]
"""
WORKFLOW = """\
on: [push]
jobs:
  test:
    runs-on: our-own-runner
    steps:
      - run: make test
"""
CI = ".github/workflows/ci.yml"
GOOD = {"Dockerfile": DOCKERFILE, "deploy/docker-compose.prod.yml": COMPOSE, CI: WORKFLOW}


def checks_of(path, content):
    return {check.name: check for check in validate(InfraFile(path=path, content=content))}


@pytest.mark.parametrize("path", GOOD)
@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("", "\r\n"), ("\ufeff", "\n")])
def test_a_good_file_passes_however_it_was_saved(path, start, newline):
    first = check_file(path, (start + GOOD[path].replace("\n", newline)).encode())[0]

    assert (first.status, first.output) == ("passed", "")


@pytest.mark.parametrize(
    ("path", "content", "why"),
    [
        ("Dockerfile", "", "no FROM"),
        ("api.Dockerfile", "RUN true\nFROM a:1", "line 1: only ARG"),
        ("Dockerfile.dev", "FROM a:1\nRUN a\n  && b", "line 3: unknown instruction &&"),
        ("Dockerfile", "FROM a:1\nCOPY .", "line 2: COPY needs"),
        ("Dockerfile", "FROM a:1\nRUN", "line 2: RUN needs"),
        ("Dockerfile", "```\nFROM a:1\n```", "unknown instruction"),
        ("Dockerfile", "FROM a:1 build", "FROM takes"),
        ("Dockerfile", "FROM a:1\nRUN <<END\ntrue", "END"),
        ("Dockerfile", "FROM a:1\nEXPOSE http", "EXPOSE takes"),
        ("compose.yaml", "services:\n  web:\n    imag: a:1", "'imag'"),
        ("compose.yaml", "services:\n  web: {}\n  web: {}", "line 3: found duplicate key"),
        ("compose.yaml", "services: [", "line 1"),
        ("compose.yaml", "", "not of type 'object'"),
        ("compose.yaml", "a: &a [*a]", "too deeply"),
        (CI, WORKFLOW.replace("on: [push]", ""), "'on' is a required"),
        (".gitea/workflows/a.yaml", WORKFLOW.replace("runs-on", "runs_on"), "jobs.test"),
        (".git/config", "", "inside .git"),
    ],
)
def test_a_broken_file_fails_with_the_cause(path, content, why):
    first = next(iter(checks_of(path, content).values()))

    assert first.status == "failed"
    assert why in first.output


def test_a_few_aliases_cannot_stand_for_billions_of_values():
    levels = [f"x-{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 12)]

    check = checks_of("compose.yml", "\n".join(["x-0: &l0 a", *levels]))["compose"]

    assert "expands to more than" in check.output


def test_a_file_in_another_encoding_is_told_so():
    assert "UTF-8" in check_file("Dockerfile", DOCKERFILE.encode("utf-16"))[0].output


@pytest.mark.parametrize("path", ["Makefile", "Dockerfile.dockerignore", "app/dockerfile.py"])
def test_any_other_file_is_scanned_and_its_format_not_passed(path):
    statuses = {name: check.status for name, check in checks_of(path, "text").items()}

    assert statuses == {"format": "not_run", "secrets": "passed"}


@pytest.mark.parametrize(("path", "linter"), [("Dockerfile", "hadolint"), (CI, "actionlint")])
def test_a_linter_that_is_not_installed_is_not_run(monkeypatch, path, linter):
    monkeypatch.setenv("PATH", "")

    assert checks_of(path, GOOD[path])[linter].status == "not_run"


def test_actionlint_finds_what_the_schema_cannot():
    require_program("actionlint")

    broken = checks_of(CI, WORKFLOW.replace("make test", "echo ${{ nothing.here }}"))

    assert checks_of(CI, WORKFLOW)["actionlint"].status == "passed"
    assert (broken["workflow"].status, broken["actionlint"].status) == ("passed", "failed")
