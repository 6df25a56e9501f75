"""Which architecture and base a session works with. The model is scripted."""

from pathlib import Path

import pytest
import yaml

from tests.support.crew import git, ok
from tests.support.work import APP, FILES, at_rest, direct, does_as_briefed, progress


def named(name, **more):
    return {"modules": [APP | {"name": name}], **more}


def in_file(architecture):
    return {"crewdock.yaml": yaml.safe_dump(architecture)}


async def commit(project, files):
    folder = Path((await project.get())["repository"])
    for path, text in files.items():
        (folder / path).write_text(text)
    git(folder, "add", "--all")
    git(folder, "commit", "--message=More")
    return folder


async def module_of(session):
    seen = await session.get("/architecture")
    return (seen["confirmed"] or seen["proposed"])["modules"][0]["name"]


async def test_the_one_given_comes_first_then_the_file_then_the_projects_then_a_draft(crew):
    project = await crew.project({"package.json": '{"name": "drafted"}'})

    drafted = await module_of(await direct(project))
    await project.put("/architecture", **named("stored"))
    stored = await module_of(await direct(project))
    await commit(project, in_file(named("filed")))
    filed = await module_of(await direct(project))
    given = await module_of(await direct(project, architecture=named("given")))

    assert (drafted, stored, filed, given) == ("drafted", "stored", "filed", "given")
    assert (await project.get("/architecture"))["modules"][0]["name"] == "given"


async def test_a_changed_file_is_confirmed_again_and_only_asks_for_the_network(crew):
    project = await crew.project(FILES, [APP])
    changed = {"modules": [APP | {"test_command": "true"}], "network": "egress"}
    await commit(project, in_file(changed))

    session = await direct(project)

    assert await progress(session) == ("needs_you", "confirm")
    seen = await session.get("/architecture")
    commands = [seen[each]["modules"][0]["test_command"] for each in ("previous", "proposed")]
    assert commands == [APP["test_command"], "true"]
    ok(await session.post("/architecture/adopt"))
    await session.pending("container_network")
    assert crew.model.requests == []


@pytest.mark.slow
async def test_a_follow_up_keeps_the_base_and_architecture_that_have_since_moved(crew):
    crew.model.answers(does_as_briefed)
    project = await crew.project(FILES, [APP])
    session = await direct(project, "write a.txt", unattended=True)
    await session.until("session.closed")
    first = await session.get()
    red = {"modules": [APP | {"test_command": "false"}]}
    await commit(project, in_file(red))
    await project.put("/architecture", **red)

    ok(await session.post("/continue", text="write b.txt"))
    await session.until("session.closed", count=2)

    last = await at_rest(session)
    assert (last["progress"]["state"], last["base"]) == ("delivered", first["base"])
    assert last["commit"] != first["commit"]
