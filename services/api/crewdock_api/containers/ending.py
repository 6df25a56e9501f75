"""Stopping and removing a container. The project's files stay."""

from crewdock_api.actions import pipeline
from crewdock_api.actions.kind import Kind, Proposal
from crewdock_api.containers.state import container_of, move, require_running
from crewdock_api.projects import brokers
from crewdock_api.record.tables import ActionRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.actions import ContainerRemove, ContainerStop
from crewdock_contracts.effects import RemoveContainer, StopContainer
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import ContainerStatus


class Stop(Kind[ContainerStop]):
    payload = ContainerStop

    async def admit(self, tx: Tx, proposal: Proposal, payload: ContainerStop) -> ContainerStop:
        await brokers.require(tx)
        return payload

    def summary(self, payload: ContainerStop) -> str:
        return "Stop the container"

    async def begin(self, tx: Tx, action: ActionRow, payload: ContainerStop) -> StopContainer:
        container = await require_running(tx)
        if container.action_id:
            raise Refusal("wrong_state", "The container is being stopped or removed already.")
        container.action_id = action.id
        return StopContainer()

    async def settle(self, tx: Tx, action: ActionRow, payload: ContainerStop) -> None:
        await _conclude(tx, action, "stopped")


class Remove(Kind[ContainerRemove]):
    payload = ContainerRemove

    async def admit(self, tx: Tx, proposal: Proposal, payload: ContainerRemove) -> ContainerRemove:
        await brokers.require(tx)
        return payload

    def summary(self, payload: ContainerRemove) -> str:
        return "Remove the container"

    async def begin(self, tx: Tx, action: ActionRow, payload: ContainerRemove) -> RemoveContainer:
        """Works from any state. A start that is under way ends here, so that none is sent again."""
        container = await container_of(tx)
        if container.action_id:
            overtaken = await tx.get(ActionRow, container.action_id)
            await pipeline.settle(tx, overtaken, "failed", {"error": "The container was removed."})
        container.action_id = action.id
        return RemoveContainer()

    async def settle(self, tx: Tx, action: ActionRow, payload: ContainerRemove) -> None:
        await _conclude(tx, action, "removed")


async def _conclude(tx: Tx, action: ActionRow, status: ContainerStatus) -> None:
    container = await container_of(tx)
    if container.action_id == action.id:
        container.action_id = None
        if action.status == "executed":
            await move(tx, container, status)
