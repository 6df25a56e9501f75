"""Commands for deciding on pending actions."""

from typing import Annotated, Literal

import typer

from crewdock_cli.connection import connect
from crewdock_cli.names import project_named, task_of
from crewdock_cli.terminal import say, warn
from crewdock_cli.watch.proposals import show_action, show_reasons, show_rule, what_will_run
from crewdock_contracts.actions import Action
from crewdock_contracts.policy import AllowRule
from crewdock_contracts.requests import Approve, Decide

ActionId = Annotated[str, typer.Argument(metavar="ACTION", help="Its id, from `approvals`.")]


def approvals() -> None:
    """Show what each pending action will run, and why it waits."""
    api = connect()
    pending = api.all(Action, "/actions", status="pending")
    say(f"Pending actions: {len(pending)}" if pending else "Nothing is waiting for a decision.")
    for action in pending:
        show_action(action, task_of(api, action))
        show_reasons(action)


def approve(
    action: ActionId,
    always: Annotated[
        bool, typer.Option("--always", help="Also write the narrowest rule that allows it.")
    ] = False,
) -> None:
    """Approve a pending action."""
    from crewdock_cli.client import segment

    api = connect()
    if always:
        show_rule(api.get(AllowRule, f"/actions/{segment(action)}/allow-rule"), "The new rule:")
    approved = api.post(Action, f"/actions/{segment(action)}/approve", Approve(always=always))
    say((f"Approved {approved.type}{', now and from now on' if always else ''}:", "bold"))
    for line in what_will_run(approved):
        say(line)
    if approved.status == "failed":
        warn(f"It has failed. {approved.error}")


def reject(
    action: ActionId,
    reason: Annotated[str | None, typer.Option(help="The agent is told this.")] = None,
) -> None:
    """Reject a pending action."""
    from crewdock_cli.client import segment

    rejected = connect().post(Action, f"/actions/{segment(action)}/reject", Decide(reason=reason))
    say(f"Rejected {rejected.type}.")


def container(
    change: Literal["start", "stop", "remove", "grant", "revoke"],
    project: Annotated[str, typer.Argument(help="Its id or name.")],
) -> None:
    """Change a project's container, or its network."""
    from crewdock_cli.own_actions import change_container

    api = connect()
    action = change_container(api, project_named(api, project).id, change)
    for line in what_will_run(action):
        say(line)
    say(f"Done: {action.type}.")
