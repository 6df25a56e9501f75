"""MCP servers on the official SDK. The model is scripted."""

import asyncio
import contextlib
import json
import shlex
import socket
import sys
from pathlib import Path
from subprocess import DEVNULL

import pytest

from crewdock_contracts.limits import REQUEST_BODY_BYTES
from crewdock_runtime import text
from tests.inprocess.harness.sandbox import outside
from tests.support.crew import ok, refusal
from tests.support.model import Call, Reply
from tests.support.server import free_port
from tests.support.waiting import eventually
from tests.support.work import APP, DONE, FILES, at_rest, direct

PROGRAM = [sys.executable, str(Path(__file__).parents[2] / "support/mcp_server.py")]
AWKWARD = {"name": "odd", "command": shlex.join(map(outside, PROGRAM))}
TOKEN = "the-token-of-the-remote-server"


async def at_work(crew, servers, *replies):
    project = await crew.project(FILES, [APP], mcp_servers=servers)
    await project.put("/permissions", allow=["Mcp()"])
    crew.model.script("dev-app", *replies, DONE)
    return await direct(project)


def results(crew):
    return [result.text for result in crew.model.requests[-1].results]


@pytest.fixture
async def remote():
    port = free_port()
    process = await asyncio.create_subprocess_exec(
        *PROGRAM, str(port), stdout=DEVNULL, stderr=DEVNULL
    )

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    await eventually(listens, "the server to listen")
    yield port
    process.kill()
    await process.wait()


async def test_only_a_maintainer_adds_a_server_and_only_a_whole_one(crew):
    project, developer = await crew.project(), await crew.user("developer")

    assert (await developer.patch(project.path, json={"mcp_servers": [AWKWARD]})).status_code == 403
    for servers in ([AWKWARD] * 2, [{"name": "a"}], [{"name": "a", "url": "http://me:pw@a.test"}]):
        changed = await crew.http.patch(project.path, json={"mcp_servers": servers})
        assert refusal(changed) == (422, "invalid")


@pytest.mark.slow
async def test_a_server_that_is_down_slow_or_awkward_costs_only_its_own_tools(crew):
    servers = [
        AWKWARD,
        {"name": "absent", "command": "no-such-program"},
        {"name": "mute", "command": "sleep 600", "timeout_s": 1},
        {"name": "down", "url": f"http://127.0.0.1:{free_port()}/mcp"},
    ]
    theirs = Call("mcp__odd__terminal", {"command": None})

    def flood(asked):
        return Call(next(name for name in asked.tools if "flood" in name))

    ours = Call("terminal", {"command": "echo ours"})
    calls = [theirs, theirs, ours, Call("mcp__odd__die"), theirs]
    await at_rest(await at_work(crew, servers, Reply(calls=calls), flood))

    told = crew.model.requests[0].last_user_text
    assert all(f"server {name} gives no tools" in told for name in ("absent", "mute", "down"))
    assert "no-such-program: not found" in told
    first, second, own, died, anew, flooded = results(crew)
    assert (first, second, anew) == ("call 1 got None", "call 2 got None", "call 1 got None")
    assert own == "Exit code 0.\nours\n"
    assert "exited with code 3." in died
    assert "out of cheese" in died
    assert (flooded[:3], len(flooded) <= 32 * 1024) == ("xxx", True)


@pytest.mark.slow
async def test_a_remote_answer_is_not_read_past_the_limit(crew):
    async def huge(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n")
        writer.write(b" " * (REQUEST_BODY_BYTES + 1))
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            await reader.read()

    async with await asyncio.start_server(huge, "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/mcp"
        await at_rest(await at_work(crew, [{"name": "huge", "url": url, "timeout_s": 30}]))

    told = crew.model.requests[0].last_user_text
    assert "server huge gives no tools. Its answer is over 8 MiB." in told


@pytest.mark.slow
async def test_a_token_goes_to_its_own_origin_and_to_no_model(private_crew, remote, monkeypatch):
    monkeypatch.setattr(text, "_held", set(text._held))
    crew = await private_crew(CREWDOCK_MCP_TOKENS=json.dumps({f"http://127.0.0.1:{remote}": TOKEN}))
    hosts = {"known": "127.0.0.1", "other": "localhost"}
    servers = [{"name": n, "url": f"http://{host}:{remote}/mcp"} for n, host in hosts.items()]

    session = await at_work(
        crew, servers, Reply(calls=[Call(f"mcp__{n}__credential") for n in hosts])
    )
    await at_rest(session)

    assert results(crew) == ["Bearer [masked]", "none"]
    assert TOKEN not in json.dumps([await session.events(), await session.items("/actions")])


@pytest.mark.slow
async def test_a_call_is_not_repeated_after_a_timeout_or_a_crash(private_crew, remote, tmp_path):
    crew, url = await private_crew(), f"http://127.0.0.1:{remote}/mcp"
    servers = [{"name": "hasty", "url": url, "timeout_s": 3}, {"name": "patient", "url": url}]
    calls = [Call(f"mcp__{s['name']}__slow", {"note": str(tmp_path / s["name"])}) for s in servers]
    session = await at_work(crew, servers, *calls)
    await eventually((tmp_path / "patient").exists, "the second call to begin")

    await crew.stack.broker.kill()
    await crew.stack.broker.start()
    await at_rest(session)

    assert "took over 3 s" in results(crew)[0]
    assert all("may have taken effect" in result for result in results(crew))
    assert [(tmp_path / s["name"]).read_text() for s in servers] == ["began\n"] * 2


@pytest.mark.slow
async def test_servers_and_settings_are_changed_from_the_command_line(crew, crewdock):
    project = await crew.project(review=True)

    await crewdock("mcp", "add", project.id, "time", "--command", "mcp-server-time")
    assert "mcp-server-time" in (await crewdock("mcp", "list", project.id)).out
    await crewdock("mcp", "remove", project.id, "time")
    await crewdock("settings", project.id, "--no-review", "--default-route", "direct")
    await crewdock("settings", project.id, "--model", "architect=openai:o3@high", "--model", "*=")

    found = ok(await crew.http.get(project.path))
    assert ("mcp_servers" in found, "review" in found) == (False, False)
    assert (found["default_route"], found["models"]) == ("direct", {"architect": "openai:o3@high"})
