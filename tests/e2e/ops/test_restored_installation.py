"""A backup of running services goes on elsewhere, on the other database. The model is scripted."""

import pytest

from crewdock_broker.sandbox.protocol import GATE
from crewdock_broker.sandbox.spec import CHECKOUT
from tests.e2e.ops.commands import complaint, crewdock, succeeded
from tests.fixtures.work import DONE, WRITE, until_the_plan_waits
from tests.support.crew import Project, Session, git, ok
from tests.support.model import Call
from tests.support.stack import Stack

INSTALL = 'ln -s greet.sh link && echo installed >"$HOME/tool" && mkfifo pipe'
USE = 'sh link && cat "$HOME/tool" && rm link'


@pytest.mark.parametrize("to_postgres", [True, False], ids=["to postgres", "to sqlite"])
async def test_an_unfinished_task_is_finished_after_a_restore(
    private_crew, model, model_server, postgres_url, docker_client, tmp_path, to_postgres
):
    old = await private_crew(None if to_postgres else postgres_url)
    before = await until_the_plan_waits(old, "Moved")
    model.script("dev-app", WRITE, Call("terminal", {"command": INSTALL}))
    model.hold("dev-app")
    await before.approve(await before.pending("propose_execution_plan"))
    await model.until_request("dev-app", 3)
    old_container = (await before.project.container())["container_id"]
    user = ok(await old.http.post("/users", json={"name": "Kept", "role": "maintainer"}))
    once = {"json": {"name": "Once"}, "headers": {"Idempotency-Key": "before the backup"}}
    async with old.stack.client(user["token"]) as http:
        made = ok(await http.post("/projects", **once))
    file, source = tmp_path / "backup.tar.gz", (old.stack.folder / "data", old.stack.database_url)

    refused = await crewdock(*source, "backup", "--only", "broker", file)
    assert ("A broker is running" in complaint(refused), file.exists()) == (True, False)
    log = await before.events()
    succeeded(await crewdock(*source, "backup", file))
    for process in old.stack.processes:
        await process.kill()

    folder, url = tmp_path / "new", postgres_url if to_postgres else None
    said = succeeded(await crewdock(folder / "data", url, "restore", file)).decode()
    resumed = model.hold("dev-app", Call("terminal", {"command": USE}))
    model.script("dev-app", DONE)
    async with (
        Stack(folder, model_server.environment, url) as new,
        new.client(user["token"]) as http,
    ):
        session = Session(http, Project(http, before.project.id), before.id)
        assert (await session.events())[: len(log)] == log
        assert ok(await http.post("/projects", **once)) == made
        [broker] = [
            p for p in ok(await http.get("/status"))["services"] if p["service"] == "broker"
        ]
        assert broker["instance"] == (source[0] / "broker" / "id").read_text().strip()

        await session.project.until_container("failed")
        await session.start_container()
        resumed.release()
        await session.until("pull_request.status", kind="code", status="open")

        commands = [a for a in await session.items("/actions") if a["type"] == "terminal"]
        outputs = {
            a["payload"]["command"]: a["result"]["output"].rpartition("]\n")[2] for a in commands
        }
        assert (len(commands), outputs) == (2, {INSTALL: "", USE: "hello\ninstalled\n"})
        remote = f"{new.url}/v1{session.project.path}/git".replace("//", f"//me:{new.token}@")
        git(tmp_path, "clone", "--branch", f"crewdock/{session.id}", remote, "clone")
        assert (tmp_path / "clone" / "greet.sh").read_text().endswith("echo hello\n")
        assert (await session.project.container())["container_id"] != old_container
        assert not new.errors()

    left = docker_client.api.containers(filters={"label": said.rpartition("label=")[2].strip()})
    states = [e["State"] for e in left if not e["Labels"].get(CHECKOUT, "").startswith(GATE)]
    assert states == ["running"] * 2, "the project's, and the task's"
    assert old_container in [each["Id"] for each in left]
