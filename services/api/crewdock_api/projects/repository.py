"""Makes sure that a project's repository exists, and records how that went."""

import asyncio
import contextlib

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.projects import brokers
from crewdock_api.projects.facts import ImportOwed
from crewdock_api.record.tables import ProjectRow
from crewdock_api.record.transaction import Tx, view
from crewdock_contracts.bases import Base, OpenBase
from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.events import RepositoryFailed, RepositoryReady
from crewdock_contracts.queries import (
    WHOLE_DIFF,
    About,
    AboutCommit,
    Compare,
    Diff,
    DiffPart,
    Draft,
    Repository,
)
from crewdock_contracts.requests import OpenSession
from crewdock_contracts.subjects import COMPARE, DRAFT, ENSURE_REPOSITORY, OPEN_BASE

NEEDED_BY = ("open_infra_pr", "propose_execution_plan")


async def ensure_later(tx: Tx, session_id: str) -> None:
    tx.project.import_for_session = session_id
    await tx.state(ImportOwed(tx.project))


async def ensure(api: Api, project: ProjectRow) -> ProjectRow:
    """When the broker does not answer, nothing is recorded and the import stays owed."""
    project_id = project.id
    try:
        if project.broker_id is None or brokers.absence(api.presences, project):
            async with api.project(project_id) as tx:
                await brokers.require(tx, api.presences)
            project = tx.project
        about = About(site=brokers.site_of(api, project))
        repository = await brokers.ask(api, project, ENSURE_REPOSITORY, about)
    except Unavailable:
        raise
    except Refusal as refusal:
        await _record(api, project_id, None, refusal.detail)
        raise Refusal("no_repository", refusal.detail) from refusal
    return await _record(api, project_id, repository, None)


async def imported(api: Api, project_id: str) -> ProjectRow:
    """The project, once its repository is there. An import under way is waited for."""
    project = await _read(api, project_id)
    if project.imported:
        return project
    async with _importing(api, project_id):
        project = await _read(api, project_id)
        return project if project.imported else await ensure(api, project)


async def try_to_import(api: Api, project_id: str) -> None:
    """A failure is recorded with the project, and the proposal is then refused with it."""
    try:
        await imported(api, project_id)
    except Refusal as refusal:
        if isinstance(refusal, Unavailable):
            raise


def require(project: ProjectRow) -> Repository:
    if project.imported is None:
        cause = project.repository_error or "It has not been imported yet."
        raise Refusal("no_repository", f"The project has no repository. {cause}")
    return project.imported


async def open_base(api: Api, project_id: str, wish: OpenSession) -> Base:
    project = await imported(api, project_id)
    if absence := brokers.absence(api.presences, project):
        raise Refusal("no_broker", absence)
    asked = view(OpenBase, wish, site=brokers.site_of(api, project), only_read=wish.check)
    return await brokers.ask(api, project, OPEN_BASE, asked)


async def draft(api: Api, project_id: str, commit: str | None = None) -> Draft:
    project = await imported(api, project_id)
    about = AboutCommit(site=brokers.site_of(api, project), commit=commit)
    return await brokers.ask(api, project, DRAFT, about)


async def diff(
    api: Api,
    project_id: str,
    base: str,
    commit: str,
    part: DiffPart = WHOLE_DIFF,
    *,
    checkout: str | None = None,
    exact: bool = False,
) -> Diff:
    project = await imported(api, project_id)
    site = brokers.site_of(api, project)
    compare = Compare(
        site=site, base=base, commit=commit, checkout=checkout, exact=exact, part=part
    )
    return await brokers.ask(api, project, COMPARE, compare)


async def ensure_owed(api: Api) -> None:
    owed = sa.select(ProjectRow).where(ProjectRow.import_for_session.is_not(None))
    async with api.read() as reader:
        projects = await reader.all(owed)
    for project in projects:
        api.tasks.spawn(import_once(api, ImportOwed(project)))


async def import_once(api: Api, owed: ImportOwed) -> None:
    """Imports its repository, unless that is under way already."""
    importing = _importing(api, owed.project.id)
    if importing.locked():
        return
    async with importing:
        with contextlib.suppress(Refusal):
            project = await _read(api, owed.project.id)  # One may have ended since the sweep.
            if project.import_for_session:
                await ensure(api, project)


def _importing(api: Api, project_id: str) -> asyncio.Lock:
    return api.importing.setdefault(project_id, asyncio.Lock())


async def _read(api: Api, project_id: str) -> ProjectRow:
    async with api.read() as reader:
        return await reader.get(ProjectRow, project_id)


async def _record(
    api: Api, project_id: str, repository: Repository | None, error: str | None
) -> ProjectRow:
    async with api.project(project_id) as tx:
        project = tx.project
        if (session_id := project.import_for_session) and repository:
            tx.log(session_id, RepositoryReady(**repository.model_dump(exclude={"location"})))
        elif session_id and error:
            tx.log(session_id, RepositoryFailed(message=error))
        project.imported = repository or project.imported
        project.repository_error, project.import_for_session = error, None
    return project
