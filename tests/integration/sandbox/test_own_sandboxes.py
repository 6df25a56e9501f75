import asyncio
import re

import pytest

from crewdock_contracts import effects, queries, subjects
from crewdock_contracts.actions import WriteFile
from crewdock_contracts.architecture import Resources
from tests.integration.sandbox.tasks import Task, gate, gated, gates_of, of_tasks, with_repository
from tests.support import images
from tests.support.waiting import eventually

GRANT, REVOKE = effects.SetNetwork(connected=True, serial=1), {"connected": False, "serial": 2}
SLEEPERS = "ps -o args | sed -n '/^sleep/p'"
INTERFACES = "echo $(ls /sys/class/net | grep -E '^(eth|lo)' | cut -c1-2)"


@pytest.fixture
async def project(broker, tmp_path):
    project = await with_repository(broker, tmp_path)
    yield project
    await project.ask(subjects.PURGE)
    assert project.containers() == project.networks() == []


@pytest.mark.parametrize("mode", ["container", "mounted"])
async def test_a_task_sees_only_its_own_checkout_and_nothing_of_it_reaches_a_gate(
    broker, tmp_path, mode
):
    project = await with_repository(broker, tmp_path, mode)
    one, two = await Task.of(project, "one", env={"WHO": "me"}), await Task.of(project, "two")
    litter = "/tmp/x $HOME/x $XDG_CACHE_HOME/x $PIP_CACHE_DIR/x"
    find = f"ls /workspace; ls -d {litter} 2>/dev/null; httpd -p 8080 && echo port free"

    await one.output(f"for f in {litter}; do mkdir -p $f; done; httpd -p 8080")
    change = WriteFile(path="note", content="from a file tool\n")
    await project.perform(effects.ChangeFile(checkout="one", change=change))

    assert await one.output("echo $WHO; cat note; echo work >new") == "me\nfrom a file tool\n"
    assert await two.output(find) == "two\n/home/crewdock/cache/pip/x\nport free\n"
    for _ in range(2):
        check = await gated(project, f"{find}; touch /tmp/x $HOME/x")
        assert re.fullmatch(r"gate-\d\nport free\n", check["output"])
    commit = effects.Commit(checkout="one", branch="crewdock/task/one", message="m", author="a")
    assert (await project.perform(commit))["commit"] != project.head
    assert len(of_tasks(project.containers())) == 2

    await one.end()
    await project.ask(subjects.DISCARD, queries.Discard(site=project.site, checkout="two"))

    folders = project.files / "sandboxes"
    await eventually(lambda: [path.name for path in folders.iterdir()] == ["one"], "the gates' end")
    assert project.containers() == []
    again = await one.output("cat new")
    assert again.startswith("[This sandbox had ended")
    assert again.endswith("work\n")
    await project.ask(subjects.PURGE)
    assert project.containers() == []


async def test_a_path_too_long_to_name_stops_no_later_gate(project):
    name = "d" * 200
    wrap = f"mkdir w && mv {name} w && mv w {name}"
    litter = f"cd /tmp && mkdir {name} && for _ in $(seq 25); do {wrap}; done"

    checks = [await gated(project, f"ls /tmp; {litter}; echo {run}") for run in "123"]

    assert [check["output"] for check in checks] == ["1\n", "2\n", "3\n"]


async def test_a_task_that_began_in_the_projects_container_takes_its_work_along(project):
    await project.start()
    task = await Task.of(project)
    install = (
        "mkdir -p ~/.local/bin; echo 'echo installed' >~/.local/bin/tool; chmod +x ~/.local/bin/*"
    )
    await project.output(f"{install}; echo edited >main.sh; sleep 600 &", checkout="task")

    assert await task.output("tool; cat main.sh") == "installed\nedited\n"
    assert await project.output(f"ls /workspace; {SLEEPERS}") == "project\n"
    # An older api sends no environment.
    assert await project.output("ls /workspace", checkout="task") == "task\n"


async def test_a_link_in_place_of_a_tasks_home_is_not_mounted(project, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/private").touch()
    await project.start()
    task = await Task.of(project)
    await project.output(f"ln -s {tmp_path}/outside ~/../task")

    assert await task.output("ls ~") == ""


async def test_a_grant_and_a_revocation_hold_for_every_sandbox(project):
    early, late = await Task.of(project, "early"), await Task.of(project, "late", network=True)
    assert await early.output(INTERFACES) == "lo\n"

    await project.perform(GRANT)

    assert await early.output(INTERFACES) == await late.output(INTERFACES) == "et lo\n"
    assert len(project.networks()) == 2

    await project.perform(effects.SetNetwork(**REVOKE))

    assert await early.output(INTERFACES) == await late.output(INTERFACES) == "lo\n"
    assert (await gated(project, INTERFACES, network=True))["output"] == "lo\n"
    assert "later decision" in await project.failure(GRANT)
    assert project.networks() == []


async def test_a_kill_for_memory_names_the_limit_and_how_to_raise_it(project):
    check = await gated(project, "tail /dev/zero", resources=Resources(memory_mib=32))

    assert check["status"] == "failed"
    assert "Out of memory: a process was killed at the limit of 32 MiB" in check["output"]
    assert "resources.memory_mib" in check["output"]


async def test_what_fills_the_disk_is_killed_by_name_and_the_files_can_be_removed(project):
    task = await Task.of(project, resources=Resources(disk_mib=10))
    fill = "dd if=/dev/zero of=/tmp/big bs=1M count=30 2>/dev/null; sleep 600"

    result = await task.run(fill)

    assert (result.exit_code, result.interrupted) == (137, False)
    assert "past its limit of 10 MiB" in result.output
    assert "resources.disk_mib" in result.output
    assert await task.output("sleep 1.2; rm /tmp/big; echo removed") == "removed\n"


async def test_work_past_the_cap_waits_and_says_so_but_a_gate_gets_through(own_broker, tmp_path):
    project = await with_repository(await own_broker(CREWDOCK_MAX_SANDBOXES="2"), tmp_path)
    first, second, third = [await Task.of(project, name) for name in ("a", "b", "c")]
    await first.output("true")

    waits = await project.send(second.command("echo at last"))
    told = await project.api.next(subjects.REPORT_WAITING, action_id=waits)
    gives_up = await project.send(third.command("true"))
    await project.api.next(subjects.REPORT_WAITING, action_id=gives_up)
    await project.cancel(gives_up)

    assert "CREWDOCK_MAX_SANDBOXES" in told.detail
    assert (await project.outcome(gives_up)).result["interrupted"]
    checks = await asyncio.gather(gated(project, "true"), gated(project, "true"))
    assert [check["status"] for check in checks] == ["passed", "passed"]
    assert not project.api.of(subjects.REPORT_OUTCOME, action_id=waits)

    await first.end()

    assert (await project.outcome(waits)).result["output"] == "at last\n"
    assert project.api.of(subjects.REPORT_WAITING, action_id=waits)[-1].detail is None


async def test_after_a_crash_wanted_sandboxes_are_adopted_and_the_rest_removed(
    own_broker, tmp_path
):
    settings = {"CREWDOCK_CONTAINER_SWEEP_SECONDS": "0.5", "CREWDOCK_MAX_SANDBOXES": "3"}
    broker = await own_broker(**settings)
    project = await with_repository(broker, tmp_path)
    service = {"name": "web", "image": images.BUSYBOX, "command": "httpd -f"}
    kept, ended = await Task.of(project, "kept"), await Task.of(project, "ended", network=True)
    await asyncio.gather(kept.output("sleep 601 &"), ended.output("true"))
    running = await project.send(kept.command("echo in; sleep 602"))
    gating = await project.send(gate(project, "echo in; sleep 603", services=[service]))
    for action in (running, gating):
        await project.until_output(action, "in")

    await broker.kill()
    project.api.unwanted.add((project.id, "ended"))
    broker.environment |= {"CREWDOCK_MAX_SANDBOXES": "2", "CREWDOCK_SANDBOX_IDLE_SECONDS": "0"}
    await broker.start()

    assert (await project.outcome(running)).status == "unknown"
    await eventually(lambda: len(project.containers()) == 1, "one sandbox")
    await eventually(lambda: not project.networks(), "no network")
    assert await kept.output(SLEEPERS) == "sleep 601\n"
    project.api.unwanted.clear()  # Or the next sweep would remove the new one too.
    # The adopted one counts against the cap, and gives way because it is idle.
    await ended.output("true")
    assert project.containers() == [ended.container()]


async def test_toolchains_of_the_official_images_find_a_writable_home(project, build_image):
    """The image has the variables and the layout of the official ones, and no real toolchain."""
    program = "printf '#!/bin/sh\\necho {0} \"$@\"' >/bin/{0} && chmod +x /bin/{0}"
    image = build_image(
        "ENV RUSTUP_HOME=/usr/local/rustup MAVEN_CONFIG=/root/.m2",
        "RUN mkdir -p $RUSTUP_HOME/toolchains/1.80 && echo default >$RUSTUP_HOME/settings.toml",
        f"RUN {program.format('corepack')} && {program.format('cargo')}",
    )
    plain, pinned = [await Task.of(project, name, image=image) for name in ("plain", "pinned")]
    file = WriteFile(path="rust-toolchain.toml", content='components = ["clippy"]\n')
    await project.perform(effects.ChangeFile(checkout="pinned", change=file))

    rustup = "cd $RUSTUP_HOME; mkdir toolchains/nightly; cat settings.toml; ls toolchains"
    assert await plain.output(rustup) == "default\n1.80\nnightly\n"
    await pinned.output("touch $RUSTUP_HOME/toolchains/1.80/clippy")
    assert (
        await plain.output('pnpm install; echo "[$MAVEN_CONFIG]"') == "corepack pnpm install\n[]\n"
    )
    await plain.output("cd $CARGO_HOME; touch registry/crate config.toml")
    assert (
        await pinned.output("cd $CARGO_HOME; ls . registry/")
        == ".:\ngit\nregistry\n\nregistry/:\ncrate\n"
    )
    await project.ask(subjects.PURGE)


async def test_a_gate_whose_sandbox_is_taken_away_runs_again_and_blames_no_test(project):
    once = "mkdir -p $PIP_CACHE_DIR; mkdir $PIP_CACHE_DIR/ran 2>/dev/null || exit 0"
    gating = await project.send(gate(project, f"{once}; echo in; sleep 600"))
    await project.until_output(gating, "in")

    await asyncio.to_thread(project.containers()[0].kill)

    checks = (await project.outcome(gating)).result["checks"]
    assert [check["status"] for check in checks] == ["passed"]


async def standing_by(project):
    def started():
        notes = project.files.glob("sandboxes/gate-*/environment.json")
        return any(notes) and gates_of(project)

    [standby] = await eventually(started, "a gate's sandbox to start")
    return standby


async def test_a_gate_gets_the_sandbox_that_was_started_while_the_agent_worked(project):
    task = await Task.of(project)
    await task.output("true")
    (await standing_by(project)).exec_run("touch /tmp/this-one")

    assert (await gated(project, "test -e /tmp/this-one && ls"))["output"] == "main.sh\n"

    await eventually(lambda: not gates_of(project), "the used one to go")
    await task.output("true")
    await asyncio.to_thread((await standing_by(project)).kill)
    (crashed := project.files / "sandboxes/gate-7").mkdir()
    assert (await gated(project, "echo fresh"))["output"] == "fresh\n"
    await eventually(lambda: not crashed.exists(), "a crashed gate's files to go")

    await task.output("true")
    await task.end()
    await eventually(lambda: not project.containers(), "none to outlast the last task")


async def test_a_sandbox_that_only_stands_by_gives_way(own_broker, tmp_path):
    project = await with_repository(await own_broker(CREWDOCK_MAX_SANDBOXES="4"), tmp_path)
    tasks = [await Task.of(project, name) for name in "abc"]
    await tasks[0].output("true")
    await standing_by(project)
    for task in tasks[1:]:
        await task.output("true")

    assert (await gated(project, "echo $KIND", env={"KIND": "other"}))["output"] == "other\n"

    await eventually(lambda: not gates_of(project), "the gates' sandboxes to go")
