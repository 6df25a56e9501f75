"""Which broker a project belongs to. It stays with the one that has its files."""

import asyncio

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.presence import Presences
from crewdock_api.record.tables import ProjectRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.effects import ProjectRef
from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.runner import runner_id
from crewdock_contracts.subjects import Contract, In, Out

_BRIEF_SECONDS = 10


def site_of(api: Api, project: ProjectRow) -> ProjectRef:
    return ProjectRef(
        installation=api.installation,
        project_id=project.id,
        mode=project.mode,
        repository=project.repository,
        path=project.path,
        forge=project.forge,
        submodule_origins=project.submodule_origins,
    )


def absence(presences: Presences, project: ProjectRow) -> str | None:
    """Why nothing could carry out an action for the project now, if that is so."""
    if project.mode == "runner":
        if project.path is None:
            return "No runner has confirmed this project's folder. Start `crewdock runner` in it."
        if not presences.is_present(runner_id(project.id)):
            return "This project's runner is not connected. Start `crewdock runner` in its folder."
    elif project.broker_id is None:
        if not presences.remembered_brokers():
            return "No broker is running. Start one with `crewdock serve broker`."
    elif project.broker_id not in presences.remembered_brokers():
        return f"The broker that has this project's files, {project.broker_id}, is not running."
    return None


def require_patiently(presences: Presences, project: ProjectRow) -> None:
    """For an agent, who asks again until a runner is back. A person is told at once."""
    if problem := absence(presences, project):
        if (
            project.mode == "runner"
            and project.path
            and presences.may_return(runner_id(project.id))
        ):
            raise Unavailable(problem)
        raise Refusal("no_broker", problem)


async def recall(api: Api) -> None:
    """A replica that starts during a broker's restart gives it the same time as the others do."""
    known = sa.select(ProjectRow.broker_id).filter_by(deleted=False).distinct()
    async with api.read() as reader:
        api.presences.remember(
            filter(None, await reader.all(known.where(ProjectRow.mode != "runner")))
        )


async def require(tx: Tx, presences: Presences) -> None:
    """Refuses when the project has no broker at hand. A new project gets the least busy one."""
    if problem := absence(presences, tx.project):
        raise Refusal("no_broker", problem)
    if tx.project.broker_id is None:
        if not (brokers := presences.present("broker")):
            raise Unavailable("No broker answers at the moment. One was here lately: try again.")
        count = sa.select(ProjectRow.broker_id, sa.func.count()).group_by(ProjectRow.broker_id)
        load = dict((await tx.sql.execute(count)).all())
        best = min(
            brokers,
            key=lambda b: (bool(b.problems), tx.project.mode in b.lacks, load.get(b.instance, 0)),
        )
        tx.project.broker_id = best.instance


async def ask(api: Api, project: ProjectRow, contract: Contract[In, Out], message: In) -> Out:
    if project.broker_id is None:
        raise Refusal("no_broker", "The project has no broker yet.")
    asking = api.bus.ask(contract, message, project.broker_id)
    if contract.timeout_s <= _BRIEF_SECONDS:
        return await asking
    return await _unless_lost(api, project.broker_id, asyncio.create_task(asking))


async def _unless_lost(api: Api, broker_id: str, asking: asyncio.Task[Out]) -> Out:
    """An import may take minutes. Nobody should wait them out for an answer that cannot come."""
    ours, theirs = api.bus.connection, api.presences.connection_of(broker_id)
    try:
        while not (await asyncio.wait([asking], timeout=1))[0]:
            latest = api.presences.connection_of(broker_id)
            if ours != api.bus.connection or theirs not in (None, latest):
                raise Unavailable("The connection to the broker broke before it had answered.")
            theirs = latest
        return asking.result()
    finally:
        asking.cancel()
