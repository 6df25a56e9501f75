from crewdock_contracts import effects, subjects
from tests.integration.sandbox.harness import start
from tests.integration.sandbox.proxy import Proxy
from tests.support.waiting import eventually

NEW_LAYER = "RUN head -c 8000000 /dev/urandom >/noise"


def push(docker, image):
    """Leaves the image in the registry only, and gives its id."""
    image_id = docker.images.get(image).id
    assert "errorDetail" not in docker.images.push(image)
    docker.images.remove(image)
    return image_id


async def test_a_missing_image_is_pulled(broker, registry):
    image, project = registry.publish(), broker.project()

    started = await project.start(image)

    assert started.image_id == broker.docker.images.get(image).id


async def test_an_image_that_is_present_is_not_pulled(broker, registry, build_image):
    never_pushed = build_image(name=f"{registry.address}/local")

    action = await (project := broker.project()).send(start(never_pushed))

    assert (await project.outcome(action)).status == "executed"
    assert not broker.api.of(subjects.PROGRESS, action_id=action)


async def test_an_unknown_tag_fails_with_the_engines_message(broker, registry):
    error = await broker.project().failure(start(f"{registry.address}/nothing:9"))

    assert "Could not pull" in error
    assert "not found" in error


async def test_an_error_inside_a_200_stream_fails_the_start(broker, registry, build_image):
    image = build_image(name=f"{registry.address}/damaged")
    digest = push(broker.docker, image).removeprefix("sha256:")
    damage = f"for f in $(find /data /var/lib -path '*/blobs/*/{digest}/data'); do echo >$f; done"
    registry.container.exec_run(["sh", "-c", damage])

    error = await broker.project().failure(start(image))

    assert f"Could not pull {image}. Docker said:" in error
    assert not broker.docker.api.images(image)


async def test_a_slow_pull_fails_by_name_and_goes_on(own_broker, registry, build_image):
    broker = await own_broker(CREWDOCK_PULL_SECONDS="1")
    project = broker.project()
    pushed = build_image(NEW_LAYER, name=f"{registry.address}/slow")
    image_id = push(broker.docker, pushed)

    async def shows_a_percentage():
        assert "CREWDOCK_PULL_SECONDS" in await project.failure(start(image))
        shown = broker.api.of(subjects.PROGRESS, project_id=project.id, kind="pull")
        return shown[-1].percent and shown[-1]

    async with Proxy(registry.port, stall_after_bytes=3_000_000) as proxy:
        image = pushed.replace(registry.address, proxy.address)
        progress = await eventually(shows_a_percentage)
        proxy.release.set()
        await eventually(lambda: broker.docker.api.images(image), "the pull to end by itself")

    try:
        assert 0 < progress.percent < 100
        assert " MB" in progress.text
        assert (await project.start(image)).image_id == image_id
    finally:
        await project.ask(subjects.PURGE)
        broker.docker.images.remove(image)


async def test_a_removal_during_a_pull_leaves_no_container_afterwards(broker, registry):
    project, image = broker.project(), registry.publish()
    registry.pause()
    try:
        starting = await project.send(start(image))
        await broker.api.next(subjects.PROGRESS, action_id=starting)
        await project.perform(effects.RemoveContainer())
    finally:
        registry.unpause()

    assert "was removed" in (await project.outcome(starting)).result["error"]
    assert not project.containers()
