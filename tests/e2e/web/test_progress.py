"""What the pages show while work is under way. The model is scripted."""

from playwright.async_api import expect

from tests.support.model import Call
from tests.support.registry import stalled_pull
from tests.support.work import ready


async def test_a_pull_shows_until_the_container_runs(crew, tab, registry):
    async with stalled_pull(registry) as (image, release):
        session = await crew.session(routing={"app": image}, name="Slow shop")
        await tab.open("/containers")
        pull = tab.card("Slow shop").get_by_role("progressbar", name="Image pull")

        await session.accept("infra")

        await expect(pull).to_be_visible()
        await tab.inspect("containers-pull")
        release.set()
        await session.project.until_container("running")
        await expect(pull).to_have_count(0)


async def test_a_commands_output_shows_before_it_ends(crew, tab):
    ticks = Call("terminal", {"command": "while sleep 0.2; do echo tick-$((6 * 7)); done"})
    crew.model.script("dev-app", ticks)
    session = await ready(crew)
    await tab.open(session.project.path + session.path)

    await session.plan(("Tick", "app"))

    await expect(tab.thread).to_contain_text("tick-42")
    await tab.inspect("session-live-output")
    assert await session.events("action.ended", action_type="terminal") == []
    await session.stop("dev-app")


async def test_the_chain_is_drawn_from_the_declaration_that_the_api_gives(crew, tab):
    async def with_a_scribe(route):
        flow = await (await route.fetch()).json()
        first, *others = flow["agents"]
        scribe = first | {"name": "scribe", "title": "Scribe"}
        first["hands_to"] = [{"to": "scribe", "gives": ["need"], "when": "artifact"}]
        await route.fulfill(json={"agents": [first, scribe, *others]})

    session = await crew.session()
    names = tab.page.get_by_role("list", name="The chain").locator(".name")
    await tab.open(session.project.path + session.path)
    await expect(names).to_contain_text(["Creative", "Product Owner", "Infra Lead", "Merge"])

    await tab.page.route("**/v1/flow", with_a_scribe)
    await tab.page.reload()

    await expect(names).to_contain_text(["Creative", "Scribe", "Product Owner", "Merge"])
