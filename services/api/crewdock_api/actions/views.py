"""An action as clients and engines see it."""

import time

from crewdock_api.actions.facts import ActionSettled
from crewdock_api.context import Api
from crewdock_api.policy.rules.decide import minimum_role
from crewdock_api.record import long_texts
from crewdock_api.record.tables import ActionRow, Json
from crewdock_api.record.transaction import view
from crewdock_contracts.actions import Action

_LOOK_ANYWAY_SECONDS = 1


def action_view(action: ActionRow) -> Action:
    reasons = action.decision.reasons
    return view(Action, action, reasons=reasons, minimum_role=minimum_role(action.situation))


async def in_full(api: Api, action: Action) -> Action:
    """For a client. An engine has the long texts of what it proposed, and is not sent them back."""
    payload = await with_long_texts(api, action.session_id, action.payload)
    return action.model_copy(update={"payload": payload})


async def with_long_texts(api: Api, session_id: str, stored: Json) -> Json:
    """Reads the record only if there are any."""
    if not long_texts.size_apart(stored):
        return stored
    async with api.read() as reader:
        return await long_texts.made_whole(reader.sql, session_id, stored)


async def wait_for(api: Api, action: Action, wait_s: float, *, is_new: bool = False) -> Action:
    """Holds while the action is executing, for `wait_s` at most.

    One that `is_new` was committed this instant, so there is nothing to read before the next hint.
    """
    deadline = time.monotonic() + wait_s
    with api.live.follow(action.session_id) as follower:
        follower.action = action
        while action.status == "executing" and (left_s := deadline - time.monotonic()) > 0:
            if not is_new:
                async with api.read() as reader:
                    action = action_view(await reader.get(ActionRow, action.id))
            if action.status == "executing":
                await follower.wait(min(left_s, _LOOK_ANYWAY_SECONDS))
                action = follower.action
            is_new = False
    return action


async def wake_waiters(api: Api, settled: ActionSettled) -> None:
    """Answers the requests that wait for it."""
    await api.live.action_ended(action_view(settled.action))
