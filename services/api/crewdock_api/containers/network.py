"""The network is granted to a running container by a person, and revoked by anyone who may ask."""

from collections.abc import Awaitable, Callable
from typing import Any

import sqlalchemy as sa

from crewdock_api.actions import pipeline
from crewdock_api.actions.kind import Kind, Proposal
from crewdock_api.artifacts.architecture import routing_of
from crewdock_api.containers.state import announce, container_of, require_running
from crewdock_api.record.tables import ActionRow, SessionRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.actions import UNSETTLED, ContainerNetwork
from crewdock_contracts.effects import SetNetwork


class ChangeNetwork(Kind[ContainerNetwork]):
    payload = ContainerNetwork

    def __init__(self, once_decided: Callable[[Tx], Awaitable[object]]) -> None:
        self._once_decided = once_decided

    def summary(self, payload: ContainerNetwork) -> str:
        if payload.network == "none":
            return "Take the container off the network"
        return (
            "Give the container the network: the internet, this host and its LAN become reachable"
        )

    async def facts(self, tx: Tx, payload: ContainerNetwork) -> dict[str, Any]:
        return {"grants_network": payload.network == "egress"}

    async def begin(self, tx: Tx, action: ActionRow, payload: ContainerNetwork) -> SetNetwork:
        if payload.network == "egress" or (await container_of(tx)).network != "egress":
            await require_running(tx)
        return SetNetwork(connected=payload.network == "egress")

    async def settle(self, tx: Tx, action: ActionRow, payload: ContainerNetwork) -> None:
        container = await container_of(tx)
        if action.status == "executed" and container.status in ("running", "stopped", "failed"):
            container.network = payload.network
            await announce(tx, container)
        if action.status != "denied":
            await self._once_decided(tx)


async def ask_for_network(tx: Tx, session: SessionRow) -> ActionRow:
    return await pipeline.propose(tx, Proposal(session, "container_network", ContainerNetwork()))


async def is_outstanding(tx: Tx, session: SessionRow) -> bool:
    """Asks too, for a session that found the container running without the network it needs."""
    if (await container_of(tx)).network == "egress":
        return False
    asked = sa.select(ActionRow.status).filter_by(session_id=session.id, type="container_network")
    statuses = list(await tx.all(asked))
    if not statuses and (await routing_of(tx, tx.project.id)).network == "egress":
        statuses.append((await ask_for_network(tx, session)).status)
    return any(status in UNSETTLED for status in statuses)
