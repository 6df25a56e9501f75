"""What is pruned, and when. Removing an image is also tested on Docker."""

import os
from datetime import timedelta

import sqlalchemy as sa

from crewdock_api.delivery.pruning import Pruner
from crewdock_api.record.columns import now
from crewdock_api.record.tables import EventRow, ProjectRow
from tests.support.crew import git, module, ok
from tests.support.images import BUSYBOX
from tests.support.model import Call
from tests.support.work import FILES, at_rest, clone, deliver, merge, pull_request, ready, writes

BUILT = module("app", dockerfile="Dockerfile")


def files_of(crew, session):
    return crew.stack.folder / "data/broker/projects" / session.project.id


async def prune_after(crew, session, days):
    """As if the project and all that the session has done were so old."""
    api, then = crew.stack.api.inside, now() - timedelta(days=days)
    async with api.project(session.project.id) as tx:
        await tx.sql.execute(sa.update(EventRow).filter_by(session_id=session.id).values(at=then))
        project = sa.update(ProjectRow).filter_by(id=session.project.id)
        await tx.sql.execute(project.values(created_at=now() - timedelta(days=365)))
    for asked in files_of(crew, session).glob("private/image-*"):
        os.utime(asked, (then.timestamp(),) * 2)
    await Pruner(api).sweep()


async def test_a_cancelled_checkout_goes_once_it_is_old_and_its_work_is_on_its_branch(
    crew_on_both, tmp_path
):
    crew = crew_on_both
    crew.model.script("dev-app", Call("write_file", {"path": "half.txt", "content": "done"}))
    crew.model.hold("dev-app")
    session = await ready(crew, modules=[module("app", setup_command="true")])
    [task] = await session.plan(("Greet", "app"))
    await crew.model.until_request("dev-app", 2)
    checkout, cache = (files_of(crew, session) / p for p in (f"sandboxes/{task}", "caches/tasks"))

    await prune_after(crew, session, days=31)
    assert (checkout.exists(), cache.exists()) == (True, True), "its task is unfinished"
    await session.close()
    await at_rest(session)
    await prune_after(crew, session, days=29)
    assert (checkout.exists(), cache.exists()) == (True, True)

    newer = await session.project.session()
    await prune_after(crew, session, days=31)
    assert (checkout.exists(), cache.exists()) == (False, True), "a newer session may want it"
    copy = await clone(crew, session.project, tmp_path / "clone")
    assert git(copy, "show", f"origin/crewdock/task/{task}:half.txt") == "done"

    await prune_after(crew, newer, days=31)
    assert not [*files_of(crew, session).glob("private/spare-*"), *cache.parent.iterdir()]


async def test_a_checkout_whose_work_cannot_be_committed_stays(crew):
    crew.model.hold("dev-app")
    session = await ready(crew)
    [task] = await session.plan(("Greet", "app"))
    await crew.model.until_request("dev-app", 1)
    await session.close()
    await at_rest(session)
    large = files_of(crew, session) / f"sandboxes/{task}/workspace/{task}/large"
    large.touch()
    os.truncate(large, 101 * 2**20)

    await prune_after(crew, session, days=31)

    assert large.exists()


async def test_an_image_stays_until_its_work_is_merged_and_a_follow_up_builds_it_again(crew):
    session = await ready(crew, {**FILES, "Dockerfile": f"FROM {BUSYBOX}\n"}, [BUILT])
    request = await deliver(crew, session, {"one.txt": "1"})
    [build] = [a for a in await session.items("/actions") if a["type"] == "image_build"]
    image, built = build["result"]["image"], crew.stack.sandboxes.builder.built

    await prune_after(crew, session, days=31)
    assert image in built
    await merge(session, request)
    await at_rest(session)
    await prune_after(crew, session, days=31)
    assert image not in built

    crew.model.script("dev-app", writes({"two.txt": "2"}))
    ok(await session.post("/continue", text="Add another."))
    await pull_request(session, count=2)
    assert image in built
