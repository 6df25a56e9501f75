"""A person grants the network to a project's sandboxes. Anyone who may ask can revoke it."""

from typing import Any

import sqlalchemy as sa

from crewdock_api.actions import pipeline
from crewdock_api.actions.facts import settling
from crewdock_api.actions.kind import Kind, Proposal
from crewdock_api.artifacts import architecture
from crewdock_api.record.tables import ActionRow, SessionRow
from crewdock_api.record.transaction import Tx
from crewdock_api.sandboxes.grants import network_decision
from crewdock_api.sandboxes.state import announce, container_of, is_ready, require_running
from crewdock_contracts.actions import UNSETTLED, ContainerNetwork
from crewdock_contracts.effects import SetNetwork


class ChangeNetwork(Kind[ContainerNetwork]):
    type = "container_network"

    def summary(self, payload: ContainerNetwork) -> str:
        if payload.network == "none":
            return "Take the container off the network"
        return (
            "Give the container the network: the internet, this host and its LAN become reachable"
        )

    async def situation(
        self, tx: Tx, proposal: Proposal, payload: ContainerNetwork
    ) -> dict[str, Any]:
        return {"grants_network": payload.network == "egress"}

    async def begin(self, tx: Tx, action: ActionRow, payload: ContainerNetwork) -> SetNetwork:
        is_revocation = payload.network == "none" and (await container_of(tx)).network == "egress"
        if not (is_revocation or await is_ready(tx, action.session_id)):
            await require_running(tx)
        return await network_decision(tx, connected=payload.network == "egress")


@settling("container_network")
async def conclude(tx: Tx, action: ActionRow) -> None:
    """Records the grant, or its end."""
    container = await container_of(tx)
    if action.status != "executed":
        return
    network = ContainerNetwork(**action.payload).network
    if container.status in ("running", "stopped", "failed"):
        container.network = network
        await announce(tx, container)
    elif network == "none" or (await tx.get(SessionRow, action.session_id)).route == "direct":
        container.network = network


@settling("container_remove")
async def withdraw(tx: Tx, removal: ActionRow) -> None:
    """Ends the requests for its network. A direct session's own are for its tasks, and stay."""
    if removal.status != "executed":
        return
    waiting = {"project_id": tx.project.id, "type": "container_network", "status": "pending"}
    for action in await tx.all(sa.select(ActionRow).filter_by(**waiting)):
        session = await tx.get(SessionRow, action.session_id)
        if not (session.route == "direct" and action.proposed_by.kind == "server"):
            await pipeline.settle(tx, action, "failed", {"error": "The container was removed."})


async def ask_for_network(tx: Tx, session: SessionRow) -> ActionRow:
    return await pipeline.propose(tx, Proposal(session, ChangeNetwork(), ContainerNetwork()))


async def was_lost(tx: Tx) -> bool:
    """For a container that has no network: whether it had a grant that nobody took back."""
    ended = sa.select(ActionRow).where(
        ActionRow.project_id == tx.project.id,
        ActionRow.ended_at.is_not(None),
        (ActionRow.type == "container_network")
        | (ActionRow.type == "container_remove") & (ActionRow.status == "executed"),
    )
    last = await tx.first(ended.order_by(ActionRow.ended_at.desc()))
    return last is not None and last.status == "executed" and last.situation.grants_network


async def is_outstanding(tx: Tx, session: SessionRow) -> bool:
    """Asks too, for a session that finds the container without the network that it needs or had."""
    if (await container_of(tx)).network == "egress":
        return False
    asked = sa.select(ActionRow.status).filter_by(session_id=session.id, type="container_network")
    statuses = await tx.all(asked)
    if any(status in UNSETTLED for status in statuses):
        return True
    confirmed = await architecture.of_session(tx, session)
    is_wanted = not statuses and confirmed is not None and confirmed.network == "egress"
    if is_wanted or await was_lost(tx):
        return (await ask_for_network(tx, session)).status in UNSETTLED
    return False
