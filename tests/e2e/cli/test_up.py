import asyncio
import os
import shlex
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from tests.e2e.cli.harness import DEADLINE_S, DONE, GOOD_WORK, git, session_in
from tests.support import images
from tests.support.model import Call, Status

SECRETS = {
    "ANTHROPIC_API_KEY": "model-key-for-the-engine",
    "CREWDOCK_FORGE_TOKEN": "forge-token-for-the-broker",
    "UNRELATED_SECRET": "secret-for-nobody",
}


def processes():
    """The id, parent and command line of each that is not a zombie."""
    listing = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,state=,args="], text=True)
    rows = [line.split(None, 3) for line in listing.splitlines()]
    return [(int(pid), int(parent), args) for pid, parent, state, args in rows if state[0] != "Z"]


def children_of(up):
    return {pid: args for pid, parent, args in processes() if parent == up.process.pid}


def services_of(up):
    return {args.split()[-1]: pid for pid, args in children_of(up).items() if " serve " in args}


def survivors(pids):
    return [args for pid, _, args in processes() if pid in pids]


def environment_of(pid):
    return Path(f"/proc/{pid}/environ").read_text()


async def eventually(holds):
    async with asyncio.timeout(DEADLINE_S):
        while not holds():  # noqa: ASYNC110
            await asyncio.sleep(0.2)


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="reads environments from /proc")
async def test_up_keeps_secrets_apart_restarts_a_service_and_stops_on_sigterm(cli):
    cli.home.mkdir()
    (cli.home / ".env").write_text("".join(f"{name}={value}\n" for name, value in SECRETS.items()))
    up = await cli.start("up", "--port", 0)
    code = (await up.until(r"/login#(\S+)\n"))[1]
    await up.until("warning: No model is configured")
    services = services_of(up)

    holders = {
        name: [service for service, pid in services.items() if value in environment_of(pid)]
        for name, value in SECRETS.items()
    }
    assert list(holders.values()) == [["engine"], ["broker"], []]
    assert all(f"=nats://{name}:" in environment_of(pid) for name, pid in services.items())
    assert stat.S_IMODE((cli.home / "nats.conf").stat().st_mode) == 0o600
    async with cli.http() as http:
        assert (await http.post("/login", json={"token": code})).is_success
    assert "already running" in (await cli("up", "--port", 0)).output

    os.kill(services["engine"], signal.SIGKILL)
    await up.until("engine died")
    await eventually(lambda: (cli.home / "logs/engine.log").read_text().count('"started"') == 2)

    children = children_of(up)
    up.process.terminate()
    assert (await up.ended()).code == 0
    assert survivors(children) == []
    assert "Crewdock is not running" in (await cli("projects")).output


async def test_nats_runs_from_its_image_and_nothing_outlives_a_killed_up(
    cli, tmp_path, docker_client
):
    programs = tmp_path / "programs"
    programs.mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    # The real client passes a signal on to the container most of the time. This one never does.
    real = shlex.quote(shutil.which("docker"))
    (programs / "docker").write_text(f'#!/bin/sh\n{real} "$@" <&0 &\nwait $!\n')
    (programs / "docker").chmod(0o755)
    up = await cli.start("up", "--port", 0, PATH=str(programs), CREWDOCK_NATS_IMAGE=images.NATS)
    await up.until(f"(?s)NATS runs from the image {images.NATS}.*Crewdock is up")
    children = children_of(up)
    [container] = [args.split()[-1] for args in children.values() if "docker start" in args]
    assert len(services_of(up)) == 4

    up.process.kill()

    await eventually(lambda: not survivors(children))
    await eventually(
        lambda: not docker_client.api.containers(all=True, filters={"name": container})
    )


@pytest.mark.parametrize(
    ("service", "name", "value"),
    [
        ("engine", "CREWDOCK_SWEEP_SECONDS", "often"),
        ("broker", "CREWDOCK_GATE_TIMEOUT_SECONDS", "15m"),
        ("broker", "CREWDOCK_FORGE_URL", "forge.example"),
    ],
)
async def test_a_service_with_a_bad_setting_stops_up_with_the_variable_named(
    cli, service, name, value
):
    ended = await cli("up", "--port", 0, **{name: value})

    assert ended.code == 1
    assert f"{service} did not start: {name}: " in ended.output


async def test_up_uses_the_database_and_the_bus_that_it_is_given(cli, postgres_url, private_nats):
    given = {"CREWDOCK_DATABASE_URL": postgres_url, "CREWDOCK_NATS_URL": private_nats.url}
    up = await cli.start("up", "--port", 0, **given)
    await up.until("Crewdock is up")

    async with cli.http() as http:
        assert (await http.get("/status")).json()["ready"]
    assert not [args for args in children_of(up).values() if "nats" in args]
    assert not list(cli.home.glob("*.db"))


async def test_a_key_corrected_in_the_file_takes_effect_and_the_work_goes_on(
    cli, repository, architecture, model, model_server
):
    def save(key):
        settings = {**model_server.environment, "CREWDOCK_MODEL": model.name, "OPENAI_API_KEY": key}
        (cli.home / ".env").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))

    def answer(asked):
        if asked.headers["authorization"] != "Bearer the-right-key":
            return Status(401)
        reads = Call("read_file", {"path": "NOTE"})
        return DONE if asked.agent == "dev-app" else "ready" if asked.results else reads

    cli.home.mkdir()
    save("the-expired-key")
    model.script("dev-app", GOOD_WORK[0])
    model.answers(answer)
    up = await cli.start("up", "--port", 0)
    await up.until("Crewdock is up")
    run = ("run", repository, "Greet in French", "--direct", "--yes")

    assert "Check OPENAI_API_KEY" in (await cli(*run, "--architecture", architecture)).output
    refused = await cli("doctor", "--model")
    assert (refused.code, "Check OPENAI_API_KEY" in refused.output) == (1, True)
    save("the-right-key")
    await up.until("settings of the engine have changed")

    assert "called a tool and took its result" in (await cli("doctor", "--model")).output
    output = await cli.ok(*run, "--resume")
    assert git(repository, "show", f"crewdock/{session_in(output)}:greeting") == "bonjour"
