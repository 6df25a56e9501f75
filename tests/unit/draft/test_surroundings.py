"""Services and variables, from CI, compose files and devcontainer.json."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.draft.drafting import drafted, only_module

CI = ".github/workflows/ci.yml"
API = {"requirements.txt": "psycopg", "test_api.py": ""}
WORKFLOW = """
on: push
env: {PG: 16, PATH: /opt/bin, RUSTFLAGS: -D warnings, UV_PYTHON_PREFERENCE: only-managed}
jobs:
  lint:
    env: {WRONG: job}
    steps: [{run: pip install pytest ruff}]
  benchmarks:
    services: {}
    steps: [{run: pytest --codspeed}]
  test:
    strategy: {matrix: {queue: [3.10, 4]}}
    services:
      db:
        image: postgres:${{ env.PG }}
        env: {POSTGRES_HOST_AUTH_METHOD: trust}
        ports: ["5544:5432"]
      Queue.1:
        image: example.com/queue:${{ matrix.queue }}
        options: --health-cmd="queue ping" --health-retries 5
      cache: {image: redis}
      search: {image: example.com/search}
    env:
      DEBUG: yes
      DB_PORT: 5544
      DB_URL: postgres://localhost:5544/x
      KEY: ${{ secrets.KEY }}
    steps:
      - run: sudo apt-get install -y gettext
      - run: pytest
        env: {CACHE_PORT: "${{ job.services.cache.ports[6379] }}"}
"""
COMPOSE = """
x-base: &base {restart: always}
services:
  app:
    build: ./api
    depends_on: {db: {condition: service_healthy}}
    environment: ["DB_URL=postgres://db/${DB:-shop}", "TOKEN=${TOKEN}", "PRICE=$$5"]
  db:
    <<: *base
    image: postgres:16-alpine
    command: [postgres, -c, "port=5000"]
    healthcheck: {test: [CMD, pg_isready, -p, 5000]}
  cache: {image: "redis:7"}
  console: {image: "adminer:4"}
"""


def services_of(module):
    return {each.name: (each.image, each.ready) for each in module.services}


def test_the_job_that_runs_the_tests_gives_its_services_and_variables():
    module = only_module(API | {CI: WORKFLOW})

    assert services_of(module) == {
        "db": ("postgres:16", "pg_isready -h localhost"),
        "queue-1": ("example.com/queue:3.10", "queue ping"),
        "cache": ("redis:7", "redis-cli ping"),
    }
    assert module.env == {
        "PG": "16",
        "DEBUG": "yes",
        "DB_PORT": "5432",
        "DB_URL": "postgres://localhost:5432/x",
        "CACHE_PORT": "6379",
    }


@pytest.mark.parametrize(
    ("asked", "files", "image"),
    [
        ("${{ matrix.py }}", {}, "python:3.10"),
        ("3.11.4", {}, "python:3.11"),
        ("3.x", {}, "python:3.12"),
        ("${{ matrix.absent }}", {}, "python:3.12"),
        ("${{ matrix.py }}", {".python-version": "3.13"}, "python:3.13"),
        ("3.9", {"pyproject.toml": 'project.requires-python = ">=3.11"'}, "python:3.12"),
    ],
)
def test_an_unpinned_python_is_one_that_ci_tests(asked, files, image):
    workflow = """
    jobs:
      release:
        steps: [{with: {python-version: 3.13}}, {run: twine upload}]
      test:
        strategy: {matrix: {py: [3.9, 3.10, pypy-3.11]}}
        steps: [{with: {python-version: "ASKED"}}, {run: pipenv run py.test}]
    """

    assert only_module(API | files | {CI: workflow.replace("ASKED", asked)}).image == image


def test_what_was_guessed_or_left_out_is_said():
    assert drafted(API | {CI: WORKFLOW}).notes == [
        "The service cache names no version, so it got redis:7.",
        "Left out the service search: example.com/search needs a tag other than latest.",
        f"Left out KEY: {CI} does not hold the value.",
        f"{CI} installs gettext. Add any that is missing to `packages`.",
    ]


def test_of_two_modules_in_one_job_only_the_one_with_a_client_gets_the_database():
    workflow = """
    jobs:
      all:
        services: {db: {image: "postgres:16"}}
        steps:
          - run: cd api && pytest
          - {run: npm test, working-directory: web}
    """
    files = {f"api/{path}": text for path, text in API.items()}
    files |= {"web/package.json": '{"scripts": {"test": "ava"}}', CI: workflow}

    api, web = drafted(files).architecture.modules

    assert (list(services_of(api)), web.services) == (["db"], [])


def test_compose_gives_a_module_what_it_depends_on_or_has_a_client_for():
    files = {"api/requirements.txt": "", "api/test_a.py": "", "compose.yaml": COMPOSE}
    files |= {"jobs/requirements.txt": "redis", "jobs/test_a.py": "", ".env": "TOKEN=secret"}

    draft = drafted(files)

    api, jobs = draft.architecture.modules
    assert services_of(api) == {"db": ("postgres:16-alpine", "pg_isready -p 5000")}
    assert api.services[0].command == "postgres -c port=5000"
    assert api.env == {"DB_URL": "postgres://db/shop", "PRICE": "$5"}
    assert (list(services_of(jobs)), jobs.env) == (["cache"], {})
    assert ".env" not in draft.sources


def test_a_dev_container_names_its_compose_file_and_its_variables():
    described = """{"dockerComposeFile": "stack.yml", "service": "app",
        "containerEnv": {"TZ": "UTC", "MINE": "${localEnv:MINE}"}}"""
    files = {".devcontainer/devcontainer.json": described, ".devcontainer/stack.yml": COMPOSE}

    module = only_module(API | files)

    assert list(services_of(module)) == ["db"]
    assert module.env == {"TZ": "UTC", "DB_URL": "postgres://db/shop", "PRICE": "$5"}


@pytest.mark.parametrize("path", [CI, "compose.yaml"])
@pytest.mark.parametrize("text", ["{[", "a: !!bool x", "services: [1]\njobs: {a: {steps: 1}}"])
def test_a_broken_file_costs_no_module(path, text):
    assert only_module(API | {path: text}) == only_module(API)


def test_merges_of_merges_stay_small():
    levels = "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))

    module = only_module(API | {"compose.yaml": "a0: &a0 {x: y}\n" + levels + COMPOSE})

    assert list(services_of(module)) == ["db"]


def places(node, path=()):
    children = node.items() if isinstance(node, dict) else enumerate(node)
    for key, child in children:
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from places(child, (*path, key))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.data(), st.sampled_from([None, "", "'", "\0", 7, [], [[]], {}, {"a": ["b"]}]))
@pytest.mark.slow
def test_any_value_in_any_place_still_gives_a_draft(data, value):
    path, text = data.draw(st.sampled_from([(CI, WORKFLOW), ("compose.yaml", COMPOSE)]))
    owner = document = yaml.safe_load(text)
    *steps, last = data.draw(st.sampled_from(list(places(document))))
    for step in steps:
        owner = owner[step]
    owner[last] = value

    assert only_module(API | {path: yaml.safe_dump(document)}).test_command
