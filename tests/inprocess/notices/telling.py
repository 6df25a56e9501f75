"""Short ways to set a project's addresses, and to know that nothing more is on its way."""

import sqlalchemy as sa

from crewdock_api.notices import watching
from crewdock_api.record.tables import NoticeRow
from tests.support.crew import ok
from tests.support.waiting import eventually


async def notify(project, *addresses):
    ok(await project.http.patch(project.path, json={"notify": addresses}))
    return await project.items("/notify")


async def queued(crew):
    async with crew.stack.api.inside.read() as reader:
        return await reader.all(sa.select(NoticeRow))


async def all_is_told(crew):
    """Every replica has looked at every session, and what that queued has been dealt with."""
    for replica in crew.stack.of("api"):
        await watching.sweep(replica.inside)
        await watching.sweep_open(replica.inside)

    async def is_empty():
        return not await queued(crew)

    await eventually(is_empty, "the queue of notices to be empty")
