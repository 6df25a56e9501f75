"""The `crewdock` command. Each command imports what is heavy only when it runs."""

import os
import sys
from typing import Annotated

import typer

from crewdock_cli.commands import (
    approvals,
    backups,
    environment,
    evaluation,
    forges,
    grants,
    notices,
    people,
    policy,
    projects,
    reviews,
    services,
    sessions,
    tasks,
    work,
)
from crewdock_cli.errors import CannotContinue, message_of
from crewdock_cli.explain import explain
from crewdock_cli.terminal import say
from crewdock_runtime.environment import env_file, load_env_file
from crewdock_runtime.text import hold_secrets_of, without_credentials

app = typer.Typer(
    help="A team of LLM agents that takes a repository and a brief to a tested branch.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
policy_app = typer.Typer(help="Explain, apply and replay permissions.", no_args_is_help=True)
app.add_typer(policy_app, name="policy")

app.add_typer(projects.mcp, name="mcp")
app.add_typer(notices.app, name="notify")
app.add_typer(people.users, name="users")
app.add_typer(people.tokens, name="tokens")
app.add_typer(people.members, name="members")
app.add_typer(evaluation.app, name="eval")
policy_app.command()(explain)
policy_app.command()(policy.apply)
policy_app.command()(policy.replay)

for command in (
    *(environment.init, environment.check),
    *(work.run, work.demo, services.up, services.doctor, sessions.login_link),
    *(sessions.projects, sessions.sessions, sessions.follow, sessions.send, sessions.stop),
    *(sessions.close, sessions.export),
    *(reviews.status, reviews.fetch, reviews.diff, reviews.evidence, reviews.comment),
    *(reviews.waive, reviews.merge, tasks.tasks, tasks.tell, tasks.retry, tasks.cancel),
    *(projects.settings, forges.forge, grants.grants, grants.allow, grants.revoke),
    *(approvals.approvals, approvals.approve, approvals.reject, approvals.container),
    *(services.runner, services.serve, services.migrate, services.nats_config),
    *(backups.backup, backups.restore),
):
    app.command()(command)
app.command(hidden=True)(services.keep)


def _say_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"crewdock {version('crewdock')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_say_version, help="Print the release and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        _load_settings()
        app(prog_name="crewdock")
    except Exception as error:
        if os.environ.get("CREWDOCK_LOG_LEVEL") == "debug":
            raise
        hold_secrets_of()
        say(("error: ", "bold red"), without_credentials(message_of(error)), stderr=True)
        sys.exit(1)


def _load_settings() -> None:
    try:
        load_env_file()
    except ValueError:
        raise CannotContinue(f"{env_file()} is not UTF-8 text. Save it as UTF-8.") from None
