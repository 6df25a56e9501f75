import asyncio

import pytest

from crewdock_contracts import effects, subjects
from tests.integration.sandbox.tasks import Task, gate, of_tasks, with_repository
from tests.support import images

WEB = {
    "name": "web",
    "image": images.BUSYBOX,
    "env": {"WORD": "hello"},
    "command": "sleep 0.5; echo $WORD >/word; echo listening; exec nc -ll -p 80 -e cat /word",
    "ready": "nc 127.0.0.1 80",
}
# Busybox's static build resolves no names.
ASK = """python3 -c "
import socket
for host in 'localhost', 'web':
    print(socket.create_connection((host, 80)).recv(9).decode(), end='')"
"""


@pytest.fixture
async def project(broker, tmp_path):
    project = await with_repository(broker, tmp_path)
    yield project
    await project.ask(subjects.PURGE)


async def test_a_service_is_waited_for_and_answers_on_localhost_and_by_name(project):
    task = await Task.of(project, image=images.PYTHON, services=[WEB], resources={"cpus": 1})

    assert await task.output(ASK) == "hello\nhello\n"

    options = task.container("web").attrs
    host = options["HostConfig"]
    assert (host["CapDrop"], host["SecurityOpt"]) == (["ALL"], ["no-new-privileges"])
    assert host["CapAdd"] == ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID"]
    assert (host["NanoCpus"], host["PidsLimit"], options["Mounts"]) == (10**9, 512, [])
    assert host["Memory"] == task.container().attrs["HostConfig"]["Memory"] > 0
    for serial, connected in enumerate((True, False), 1):
        await project.perform(effects.SetNetwork(connected=connected, serial=serial))
        assert await task.output(ASK) == "hello\nhello\n"


async def test_a_service_that_dies_is_named_with_its_log_and_started_afresh(project):
    task = await Task.of(project, image=images.PYTHON, services=[WEB])
    await task.output("true")

    await asyncio.to_thread(task.container("web").stop, timeout=0)
    failed, again = await task.run(ASK), await task.output(ASK)

    assert "The service web exited with code" in failed.output
    assert "listening" in failed.output
    assert again.endswith("It was started afresh.]\nhello\nhello\n")

    await asyncio.to_thread(task.container().remove, force=True)

    assert (await task.output(ASK)).endswith("are gone.]\nhello\nhello\n")
    assert len(of_tasks(project.containers())) == 2


@pytest.mark.parametrize(
    ("service", "told"),
    [
        (
            {"command": "echo bad config; exit 3"},
            "web exited with code 3. The end of its log:\nbad",
        ),
        ({"ready": "pg_isready"}, "web cannot be waited for: `pg_isready` could not run"),
    ],
)
async def test_a_service_that_cannot_start_fails_the_gate_by_name(project, service, told):
    assert told in await project.failure(gate(project, "true", services=[WEB | service]))
    assert project.containers() == []


async def test_a_service_that_is_never_ready_is_given_up(own_broker, tmp_path):
    project = await with_repository(await own_broker(CREWDOCK_SERVICE_READY_SECONDS="2"), tmp_path)
    never = WEB | {"command": "echo recovering; sleep 600", "ready": "false"}

    told = await project.failure(gate(project, "true", services=[never]))

    assert "web was not ready after 2 s (CREWDOCK_SERVICE_READY_SECONDS)" in told
    assert told.endswith("recovering")
