import json

import pytest
import typer
from typer.testing import CliRunner

from crewdock_cli.explain import explain


@pytest.fixture
def run(tmp_path):
    app = typer.Typer()
    app.command()(explain)

    def run(*arguments, content=b'{"deny": ["Terminal(curl)", "WriteFile(*.pem)"]}'):
        file = tmp_path / "permissions.json"
        if content is not None:
            file.write_bytes(content)
        options = ["--permissions", str(file), "--role", "maintainer"]
        return CliRunner().invoke(app, [*options, *arguments])

    return run


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        (["terminal", "ls"], "require_approval"),
        (["--autonomy", "auto_approve", "terminal", "ls"], "auto_approve"),
        (["--sandboxed", "terminal", "ls"], "auto_approve"),
        (["terminal", "env curl x"], "deny"),
        (["write_file", "certs/a.pem"], "deny"),
        (["--autonomy", "auto_approve", "container_network"], "require_approval"),
        (["--autonomy", "auto_approve", "git_merge", "next"], "require_approval"),
        (["--autonomy", "auto_approve", "--unprotected", "git_merge", "next"], "auto_approve"),
    ],
)
def test_explain_prints_the_verdict_and_its_reasons_as_json(run, arguments, verdict):
    result = run("--json", *arguments)
    decision = json.loads(result.stdout)
    assert (result.exit_code, decision["verdict"]) == (0, verdict)
    assert decision["reasons"][0]["stage"] == "role"


def test_explain_prints_a_line_for_each_stage(run):
    starts = [line.split()[0] for line in run("terminal", "ls").stdout.splitlines()]
    assert starts == ["require_approval", "role", "base", "autonomy", "permissions", "ceilings"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"denny": []}', "denny: unknown key; did you mean deny?"),
        (b'{"ask": ["Termnal(ls)"]}', "ask[0]: `Termnal(ls)`"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_gives_no_verdict(run, content, cause):
    result = run("container_stop", content=content)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_terminal_without_a_command_is_refused(run):
    assert "needs the command line" in run("terminal").stderr
