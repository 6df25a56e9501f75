"""Changing a project's container as the person, whose command is the approval."""

from crewdock_cli.client import Api
from crewdock_cli.errors import CannotContinue
from crewdock_contracts.actions import Action


def propose_and_approve(api: Api, project_id: str, change: str) -> Action:
    action = api.post(Action, f"/projects/{project_id}/container/{change}")
    if action.status == "pending":
        return api.post(Action, f"/actions/{action.id}/approve")
    return action


def change_container(api: Api, project_id: str, change: str) -> Action:
    action = propose_and_approve(api, project_id, change)
    while action.status == "executing":
        action = api.get(Action, f"/actions/{action.id}", wait_s=20)
    if action.status != "executed":
        raise CannotContinue(f"{action.type} was {action.status}: {action.error}")
    return action
