"""Hands an executing action to its broker. Doing so again is harmless, and a sweep does."""

import contextlib

from crewdock_api.context import Api
from crewdock_api.projects import brokers
from crewdock_api.record.tables import ActionRow, ProjectRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.effects import Cancel, Execute
from crewdock_contracts.errors import Unavailable
from crewdock_contracts.subjects import CANCEL, EXECUTE


async def send(api: Api, project: ProjectRow, action: ActionRow) -> None:
    if action.effect is None:
        return
    site = brokers.site_of(api, project)
    execute = {"action_id": action.id, "session_id": action.session_id, "effect": action.effect}
    with contextlib.suppress(Unavailable):
        if action.cancelled:
            await brokers.ask(api, project, CANCEL, Cancel(action_id=action.id, site=site))
        await brokers.ask(api, project, EXECUTE, Execute.model_validate({**execute, "site": site}))


def cancel(tx: Tx, action: ActionRow) -> None:
    """The action stays `executing` until its broker says how it ended."""
    action.cancelled = True
    tx.after_commit(lambda: send(tx.api, tx.project, action))
