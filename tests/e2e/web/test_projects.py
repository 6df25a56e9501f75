"""Projects in the other two modes, and with a forge."""

import re

from playwright.async_api import expect

from tests.support.crew import make_repository, module
from tests.support.images import BUSYBOX

FILES = {"README.md": "A shop.\n"}


async def fill_in(tab, name, mode):
    await tab.open("/projects/new")
    await tab.field("Name").fill(name)
    await tab.page.get_by_role("radio", name=mode).check()


async def create(crew, tab):
    await tab.button("Create project").click()
    await tab.page.wait_for_url(re.compile("/sessions$"))
    return crew.adopt(re.search(r"prj_\w+", tab.page.url)[0])


async def test_a_mounted_folder_must_lie_under_the_root(crew, tab, tmp_path):
    outside = make_repository(tmp_path / "shop", FILES)
    inside = make_repository(crew.stack.mount_root / tmp_path.name, FILES)
    await fill_in(tab, "Mounted shop", "Mounted")
    await tab.field("Folder").fill(str(outside))
    await tab.button("Create project").click()
    await expect(tab.page.get_by_role("alert")).to_contain_text("CREWDOCK_MOUNT_ROOT")
    await tab.inspect("new-mounted")

    await tab.field("Folder").fill(str(inside))
    project = await create(crew, tab)

    assert (await project.get())["imported"]["location"] == str(inside)


async def test_a_runner_joins_with_the_pages_token_and_starts_the_container(
    crew, tab, launch_runner, tmp_path
):
    await fill_in(tab, "Runner shop", "Runner")
    project = await create(crew, tab)
    await project.put("/architecture", modules=[module("app")])
    await project.put("/image", image=BUSYBOX, rationale="It is small.")
    await tab.open("/containers")
    card = tab.card("Runner shop")
    await expect(tab.button("Start", card)).to_be_disabled()
    await expect(card.get_by_text("No runner has confirmed")).to_have_count(1)
    await tab.inspect("containers-no-runner")

    await tab.open(f"{project.path}/settings")
    await tab.button("Make a runner token").click()
    token = await tab.page.get_by_role("alert").locator("code").inner_text()
    await tab.inspect("runner-token")
    await launch_runner(crew.stack.url, token, make_repository(tmp_path / "shop", FILES))
    await tab.open("/containers")
    await tab.button("Start", card).click()
    await tab.button("Approve", card).click()

    await expect(card).to_contain_text(re.compile("State.*Running.*State.*Running"))


async def test_a_forge_and_its_triggers_are_set_and_taken_away(crew, tab, model_server):
    project = await crew.project()
    await tab.open(f"{project.path}/settings/forge")
    forge = tab.card("Forge")
    await tab.field("Kind").select_option("gitea")
    await tab.field("Address").fill(model_server.url)
    await forge.get_by_role("textbox", name="Repository").fill("shop")
    await tab.button("Save", forge).click()
    await expect(forge.get_by_role("alert")).to_contain_text("owner/name")

    await forge.get_by_role("textbox", name="Repository").fill("team/shop")
    await tab.button("Save", forge).click()
    await expect(tab.text("Forge saved.")).to_be_visible()
    assert (await project.get())["forge"]["repository"] == "team/shop"

    triggers = tab.card("Triggers")
    await triggers.get_by_role("checkbox").check()
    await tab.field("Budget for each session, in US dollars").fill("2.5")
    await tab.button("Save", triggers).click()
    await expect(tab.text("Triggers saved.")).to_be_visible()
    assert (await project.get())["triggers"]["budget_usd"] == 2.5
    await expect(tab.text("The broker has no")).to_be_visible()
    await tab.inspect("forge")

    await tab.field("Kind").select_option("")
    async with tab.page.expect_response(lambda answer: answer.request.method == "PATCH"):
        await tab.button("Save", forge).click()
    assert (await project.get())["forge"] is None
