import json
import os
import subprocess

import pytest

from crewdock_cli.stack.environments import environment_of
from crewdock_contracts import effects, queries, subjects
from tests.support import images
from tests.support.waiting import eventually

# A Debian repository inside the image, so that the real apt needs no network.
WITH_A_REPOSITORY = (
    "RUN mkdir -p /repo/p/DEBIAN /repo/p/opt && cd /repo && echo packaged >p/opt/greeting && "
    "printf 'Package: greeting\\nVersion: 1\\nArchitecture: all\\n' >p/DEBIAN/control && "
    "dpkg-deb -b p g.deb && { cat p/DEBIAN/control; echo Filename: ./g.deb; "
    "echo Size: $(stat -c %s g.deb); echo SHA256: $(sha256sum <g.deb | cut -c-64); } >Packages && "
    "rm -rf /etc/apt/sources.list.d && "
    "echo 'deb [trusted=yes] file:/repo ./' >/etc/apt/sources.list"
)


class Source:
    def __init__(self, folder, broker):
        self.folder, self.broker, self.projects = folder, broker, []
        self.git("init", "-qb", "main")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *arguments]
        return subprocess.check_output(command, cwd=self.folder, text=True).strip()

    def commit(self, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", "work")
        return self.git("rev-parse", "HEAD")

    def steps(self, *lines):
        commit = self.commit({"Dockerfile": "\n".join([f"FROM {images.BUSYBOX}", *lines])})
        return effects.BuildImage(dockerfile="Dockerfile", commit=commit)

    async def project(self):
        self.projects.append(project := self.broker.project(repository=str(self.folder)))
        await project.ask(subjects.ENSURE_REPOSITORY)
        return project


@pytest.fixture
async def source(tmp_path, broker):
    source = Source(tmp_path, broker)
    yield source
    for project in source.projects:
        await project.ask(subjects.PURGE)


def output_of(broker, image, line):
    """Read after its end: the SDK's own `run` can miss what a quick container prints."""
    run = broker.docker.containers.run
    container = run(image, ["sh", "-c", line], network_mode="none", detach=True)
    try:
        assert container.wait()["StatusCode"] == 0
        return container.logs().decode()
    finally:
        container.remove()


async def test_a_dockerfile_is_built_from_its_commit_once_for_what_it_copies(source, broker):
    dockerfile = f"FROM {images.BUSYBOX}\nCOPY needs /needs\nRUN cat /needs/* >/seen"
    files = {"api/Dockerfile": dockerfile, "api/.dockerignore": "**/*.key", "api/needs/a.key": "no"}
    first = source.commit({**files, "api/needs/list": "one"})
    unrelated = source.commit({"api/code.py": "pass"})
    changed = source.commit({"api/needs/list": "two"})
    project = await source.project()

    def build(commit, **options):
        order = effects.BuildImage(dockerfile="api/Dockerfile", commit=commit, **options)
        return project.perform(order)

    built = await build(first)
    assert output_of(broker, built["image"], "cat /seen") == "one"
    assert await build(unrelated, cached_only=True) == built
    assert await build(changed, cached_only=True) == {}
    assert output_of(broker, (await build(changed))["image"], "cat /seen") == "two"

    await project.ask(subjects.PURGE)
    assert not broker.docker.api.images(built["image"])
    start = effects.StartContainer(image=built["image"], resources={})
    assert "has been removed from Docker" in await broker.project().failure(start)


async def test_pruning_removes_only_the_projects_own_unwanted_images(source, broker):
    wanted, unwanted = (source.steps(f"ENV WHICH={which}") for which in ("wanted", "unwanted"))
    project, other = await source.project(), await source.project()
    made = [(project, unwanted), (project, wanted), (other, unwanted)]
    tags = [(await each.perform(order))["image"] for each, order in made]

    async def left_after(keep_s):
        order = queries.Prune(
            site=project.site, checkouts=[], caches=False, keep_images=[tags[1]], keep_s=keep_s
        )
        await project.ask(subjects.PRUNE, order)
        return [bool(broker.docker.api.images(tag)) for tag in (*tags, images.BUSYBOX)]

    assert await left_after(keep_s=3600) == [True, True, True, True]
    assert await left_after(keep_s=0) == [False, True, True, True]


async def test_a_failed_build_shows_the_failing_step_and_its_output(source):
    order = source.steps("RUN echo earlier", "RUN echo the cause; exit 7")

    error = await (await source.project()).failure(order)

    assert error.splitlines() == [
        "Could not build Dockerfile at step 3 of 3, RUN echo the cause; exit 7: Exit code 7",
        "the cause",
        "It was built with no network.",
    ]


async def test_a_build_has_the_network_only_when_it_was_given(source, broker):
    order = source.steps("RUN ls /sys/class/net >/interfaces")
    download = source.steps("ADD http://files.test/a /a")
    project = await source.project()

    without = await project.perform(order)
    given = await project.perform(order.model_copy(update={"network": True}))

    assert "eth" not in output_of(broker, without["image"], "cat /interfaces")
    assert "eth" in output_of(broker, given["image"], "cat /interfaces")
    assert "may download.\nIt was built with no network." in await project.failure(download)


async def test_a_build_shows_its_progress_and_can_be_stopped(source, broker):
    order = source.steps("RUN echo halfway; sleep 613")
    project = await source.project()

    def steps_running():
        return [each for each in broker.docker.api.containers() if "sleep 613" in each["Command"]]

    def shows_the_step():
        told = broker.api.of(subjects.PROGRESS, action_id=action, kind="pull", percent=50)
        return told and "Building Dockerfile: step 2 of 2, RUN echo halfway" in told[-1].text

    action = await project.send(order)
    await project.until_output(action, "halfway\n")
    await eventually(shows_the_step, "the step")
    await project.cancel(action)

    assert (await project.outcome(action)).result["error"] == "The build was stopped."
    await eventually(lambda: not steps_running(), "the step to end")


async def test_packages_are_added_by_the_images_own_package_manager(source, broker):
    commit = source.commit({"Dockerfile": f"FROM {images.PYTHON}\n{WITH_A_REPOSITORY}\nUSER 1000"})
    project = await source.project()

    def order(package):
        return effects.BuildImage(dockerfile="Dockerfile", commit=commit, packages=[package])

    built = await project.perform(order("greeting"))

    assert output_of(broker, built["image"], "cat /opt/greeting") == "packaged\n"
    error = await project.failure(order("no-such-package"))
    assert "RUN the package manager: Exit code 100" in error
    assert "Unable to locate package no-such-package" in error


async def test_a_missing_dockerfile_is_named(source):
    order = effects.BuildImage(dockerfile="ci/Dockerfile", commit=source.commit({"a": "b"}))
    assert "has no file ci/Dockerfile" in await (await source.project()).failure(order)


async def test_a_credential_helper_is_asked_with_the_environment_that_up_gives_the_broker(
    own_broker, registry, tmp_path
):
    helper = tmp_path / "docker-credential-test"
    answer = json.dumps({"Username": "me", "Secret": "word"})
    helper.write_text(f"#!/bin/sh\necho $AWS_PROFILE >{tmp_path}/asked\necho '{answer}'\n")
    helper.chmod(0o755)
    (tmp_path / "config.json").write_text(json.dumps({"credHelpers": {registry.address: "test"}}))
    users = {"AWS_PROFILE": "work", "DOCKER_CONFIG": str(tmp_path)}
    users["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    broker = await own_broker(**environment_of("broker", users))

    await broker.project().perform(effects.StartContainer(image=registry.publish(), resources={}))

    assert (tmp_path / "asked").read_text() == "work\n"
