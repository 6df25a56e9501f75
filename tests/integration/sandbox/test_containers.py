import asyncio
import os

import pytest

from crewdock_contracts import effects, subjects
from crewdock_contracts.errors import Refusal
from crewdock_contracts.limits import MIB
from tests.integration.sandbox.harness import BROKER, command, start
from tests.support import images


async def test_a_container_is_locked_down(busybox, docker_client):
    [container] = busybox.containers()
    host = container.attrs["HostConfig"]
    status = await busybox.output("cat /proc/self/status")

    assert (host["Memory"], host["PidsLimit"], host["Init"]) == (4096 * MIB, 512, True)
    assert host["NanoCpus"] == min(2, docker_client.info()["NCPU"]) * 10**9
    assert "CapBnd:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status
    assert await busybox.output("id -u") != "0\n"
    assert await busybox.output("whoami; ls /sys/class/net | grep -c eth; :") == "crewdock\n0\n"
    assert "Read-only" in (await busybox.run("touch /new")).output


@pytest.mark.parametrize("folder", ["$HOME", "/tmp", "."])
async def test_home_temp_and_workspace_are_on_disk_and_executable(busybox, folder):
    script = f"cd {folder}; echo 'echo ran' >x.sh; chmod +x x.sh; ./x.sh"

    assert await busybox.output(script) == "ran\n"
    assert {mount["Type"] for mount in busybox.containers()[0].attrs["Mounts"]} == {"bind"}


async def test_an_image_whose_entrypoint_exits_starts_all_the_same(broker, build_image):
    image = build_image('ENTRYPOINT ["false"]', "USER root", "ENV PATH=/opt/tools:/bin")
    project = broker.project()

    started = await project.start(image)

    assert started.image_id == broker.docker.images.get(image).id
    assert (await project.output("echo $PATH")).endswith("/.local/bin:/opt/tools:/bin\n")


@pytest.mark.parametrize(("program", "named"), [("sh", "has no shell"), ("cat", "has no cat")])
async def test_an_image_that_lacks_something_fails_naming_it(broker, build_image, program, named):
    project = broker.project()
    image = build_image(f'RUN ["rm", "/bin/{program}"]', base=images.PYTHON)

    assert named in await project.failure(start(image))
    assert not project.containers()


async def test_a_cpu_limit_above_the_hosts_count_starts(broker):
    project = await broker.running(cpus=8)

    assert await project.output("echo up") == "up\n"


async def test_twenty_simultaneous_starts_make_one_container(broker):
    project = broker.project()

    started = await asyncio.gather(*(project.start() for _ in range(20)))

    assert {each.container_id for each in started} == {each.id for each in project.containers()}
    assert len(project.containers()) == 1


async def test_stop_needs_no_grace_period_and_a_start_resumes_the_same_container(broker):
    project = await broker.running()
    [container] = project.containers()

    await project.perform(effects.StopContainer())

    assert container.attrs["Config"]["StopSignal"] == "SIGKILL"
    assert (await project.ask(subjects.OBSERVE)).state == "exited"
    assert "not running" in await project.failure(command("true"))
    assert (await project.start()).container_id == container.id
    assert (await project.run("sleep 600", timeout_s=1)).output == ""


async def test_another_image_replaces_the_container_and_keeps_the_files(broker):
    project = await broker.running()
    await project.output("echo kept >file")
    await project.perform(effects.SetNetwork(connected=True))

    started = await project.start(images.PYTHON)

    assert [each.id for each in project.containers()] == [started.container_id]
    assert (started.network, project.networks()) == (False, [])
    assert await project.output("python3 -c pass && cat file") == "kept\n"


async def test_our_own_stop_and_removal_are_not_reported_but_a_death_is(broker):
    project = await broker.running()
    await project.perform(effects.StopContainer())
    await project.perform(effects.RemoveContainer())
    started = await project.start()

    project.containers()[0].kill()

    report = await broker.api.next(subjects.REPORT_CONTAINER, project_id=project.id)
    assert (report.state, report.container_id) == ("exited", started.container_id)
    assert "137" in report.cause


async def test_a_container_that_dies_for_lack_of_memory_is_reported_with_that_cause(broker):
    project = await broker.running(memory_mib=32)
    offer_all = "for each in /proc/[0-9]*; do echo 1000 >$each/oom_score_adj; done"

    await project.run(f"{offer_all}; echo 0 >/proc/$$/oom_score_adj; x=$(yes)")

    report = await broker.api.next(subjects.REPORT_CONTAINER, project_id=project.id)
    assert "running out of memory" in report.cause


async def test_a_container_removed_behind_our_back_is_reported(broker):
    project = await broker.running()
    [container] = project.containers()

    container.remove(force=True)

    report = await broker.api.next(
        subjects.REPORT_CONTAINER, project_id=project.id, state="missing"
    )
    assert (report.container_id, report.cause) == (container.id, "It was removed.")


async def test_another_installations_container_is_never_touched(broker):
    theirs = await broker.running()
    ours = broker.project(installation="another", project_id=theirs.id)

    await ours.perform(effects.StopContainer())
    await ours.perform(effects.RemoveContainer())

    assert (await ours.ask(subjects.OBSERVE)).state == "missing"
    assert (await theirs.ask(subjects.OBSERVE)).state == "running"


async def test_purge_leaves_no_container_network_or_file(broker):
    project = await broker.running()
    await project.perform(effects.SetNetwork(connected=True))
    await project.output("mkdir -p a/b; touch a/b/c; chmod 0 a/b a")
    await project.send(command("sleep 600"))

    await project.ask(subjects.PURGE)

    assert "deleted" in await project.failure(start())
    assert (project.containers(), project.networks(), project.files.exists()) == ([], [], False)


async def test_a_purge_that_races_a_start_leaves_nothing(broker):
    projects = [broker.project() for _ in range(6)]
    for step, project in enumerate(projects):
        await project.send(start())
        await asyncio.sleep(step * 0.06)
        await project.ask(subjects.PURGE)
    await broker.running()

    assert not [each for each in projects if each.containers() or each.files.exists()]


async def test_without_docker_the_broker_starts_and_says_what_to_do(own_broker, tmp_path):
    nothing = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    broker = await own_broker(**nothing)

    assert "docker version" in broker.presence.problems[0]
    assert "No Docker engine answers" in await broker.project().failure(start())
    with pytest.raises(Refusal, match="No Docker engine answers"):
        await broker.project().ask(subjects.OBSERVE)


async def test_a_second_broker_on_one_data_directory_is_refused(broker):
    second = await asyncio.create_subprocess_exec(
        *BROKER, env=broker.environment, stderr=asyncio.subprocess.PIPE
    )

    assert b"Another process is using" in (await second.communicate())[1]
    assert second.returncode == 1


async def test_without_docker_host_the_current_context_is_used(own_broker, tmp_path):
    config, endpoint = tmp_path / "docker", f"host={os.environ['DOCKER_HOST']}"
    create = ("docker", "--config", config, "context", "create", "mine", "--docker", endpoint)
    assert await (await asyncio.create_subprocess_exec(*create)).wait() == 0
    (config / "config.json").write_text('{"currentContext": "mine"}')

    broker = await own_broker(DOCKER_HOST="", DOCKER_CONFIG=str(config))

    assert len((await broker.running()).containers()) == 1
