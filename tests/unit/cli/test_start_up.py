"""What happens before any service is needed."""

import json
import socket
import tomllib
from pathlib import Path

import pytest

from crewdock_cli.documents import read_architecture, read_permissions

EXAMPLES = Path(__file__).parents[3] / "examples"
HEAVY = {
    *("fastapi", "starlette", "uvicorn", "faststream", "nats", "sqlalchemy", "docker"),
    *("httpx", "httpx2", "pydantic_ai", "openai", "anthropic"),
}
EXPLAIN = ("policy", "explain", "--permissions", EXAMPLES / "permissions.json", "--role", "owner")
PASSWORDS = {
    f"CREWDOCK_NATS_{name}_PASSWORD": f'{name} "quoted"'
    for name in ("API", "ENGINE", "BROKER", "OUTBOX_RELAY")
}

pytestmark = pytest.mark.slow


def error_of(ran):
    assert ran.returncode != 0
    assert "Traceback" not in ran.stderr
    return ran.stderr


@pytest.mark.parametrize("arguments", [("--help",), (*EXPLAIN, "terminal", "pytest -q")])
def test_help_and_explain_import_no_framework_http_client_or_model_sdk(crewdock, arguments):
    ran = crewdock(*arguments, python=("-X", "importtime"))

    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in ran.stderr.splitlines()}
    assert ran.returncode == 0
    assert "typer" in imported
    assert not imported & HEAVY


def test_the_version_is_the_projects(crewdock):
    project = tomllib.loads((EXAMPLES.parent / "pyproject.toml").read_text())["project"]

    assert crewdock("--version").stdout == f"crewdock {project['version']}\n"


def test_a_bad_setting_is_named_and_its_value_is_not_repeated(crewdock):
    message = error_of(crewdock("projects", CREWDOCK_URL="hunter2"))

    assert "CREWDOCK_URL" in message
    assert "hunter2" not in message


def test_settings_come_from_the_data_directory_and_never_from_the_working_one(crewdock, tmp_path):
    (tmp_path / ".env").write_text("CREWDOCK_URL=not-a-url\n")
    assert "Start it with `crewdock up`" in error_of(crewdock("projects"))

    (tmp_path / "data").mkdir()
    (tmp_path / "data" / ".env").write_text("CREWDOCK_URL=not-a-url\r\n", encoding="utf-8-sig")
    assert "CREWDOCK_URL: " in error_of(crewdock("projects"))


def test_a_busy_port_is_named(crewdock):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]

        assert f"Cannot use port {port}" in error_of(crewdock("up", "--port", port))


def test_a_bad_architecture_is_refused_before_anything_starts(crewdock, tmp_path):
    file = tmp_path / "architecture.yaml"
    file.write_text("modules:\n- {name: a, stack: b, responsibility: c, test_comand: d}\n")

    message = error_of(crewdock("run", tmp_path, "brief", "--architecture", file))

    assert "did you mean test_command?" in message
    assert not (tmp_path / "data").exists()


def test_a_path_that_does_not_exist_is_refused(crewdock):
    assert "neither a folder" in error_of(crewdock("run", "no/such/folder", "brief"))


def test_the_nats_configuration_takes_each_password_from_the_environment(crewdock):
    assert "CREWDOCK_NATS_OUTBOX_RELAY_PASSWORD" in error_of(crewdock("nats-config"))

    users = json.loads(crewdock("nats-config", **PASSWORDS).stdout)["authorization"]["users"]

    assert [user["password"] for user in users] == list(PASSWORDS.values())


def test_the_examples_are_valid():
    assert read_architecture(EXAMPLES / "architecture.yaml").network == "egress"
    assert read_permissions(EXAMPLES / "permissions.json").deny


def test_migrate_names_the_setting_of_a_database_that_it_cannot_use(crewdock):
    error = error_of(crewdock("migrate", CREWDOCK_DATABASE_URL="mysql://me:hunter2@localhost/db"))

    assert "CREWDOCK_DATABASE_URL" in error
    assert "hunter2" not in error
