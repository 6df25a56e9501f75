"""What somebody else changes while a page is open."""

import asyncio

from playwright.async_api import expect

from tests.support.crew import module
from tests.support.images import BUSYBOX, PYTHON

MERGE = "Merge them into my draft"


async def test_a_later_save_of_the_permissions_keeps_a_colleagues_rule(crew, tab):
    project = await crew.project()
    await tab.open(f"{project.path}/settings/permissions")
    await tab.field("Action").select_option("write_file")
    await tab.field("Path").fill("certs/key.pem")
    await tab.page.reload()
    await tab.field("Action").select_option("write_file")
    await tab.button("Explain").click()
    await expect(tab.card("Try an action")).to_contain_text("Verdict")
    await tab.field("Deny").fill("WriteFile(*.pem)")
    await expect(tab.card("Try an action")).not_to_contain_text("Verdict")
    await tab.button("Explain").click()
    await expect(tab.card("Try an action")).to_contain_text("Verdict Deny")

    await project.put("/permissions", deny=["Terminal(rm)"])
    await tab.button("Save permissions").click()
    await expect(tab.text("Nothing was saved")).to_be_visible()
    await expect(tab.button(MERGE)).to_be_visible()
    await tab.inspect("permissions-overtaken")
    await tab.button(MERGE).click()
    await tab.button("Save permissions").click()

    await expect(tab.text("Permissions saved.")).to_be_visible()
    assert (await project.get("/permissions"))["deny"] == ["Terminal(rm)", "WriteFile(*.pem)"]


async def test_two_edits_of_the_architecture_are_merged_and_a_clash_is_shown(crew, tab):
    project = await crew.project(modules=[module("api")])
    await project.put("/image", image=BUSYBOX, rationale="It is small.")
    await tab.open(f"{project.path}/architecture")
    await tab.button("Edit").click()
    await tab.field("Image").fill(PYTHON)
    await tab.field("Test command").fill("mine")

    theirs = [module("api", setup_command="make", test_command="theirs"), module("web", PYTHON)]
    await project.put("/architecture", modules=theirs)
    await tab.button("Save architecture").click()
    await expect(tab.text("Nothing was saved")).to_be_visible()
    await tab.button(MERGE).click()
    await expect(tab.text('"theirs"')).to_be_visible()
    await tab.inspect("architecture-merged")
    await tab.button("Save architecture").click()

    await expect(tab.card("Sandbox")).to_contain_text("Not decided")
    api, web = (await project.get("/architecture"))["modules"]
    assert (api["image"], api["setup_command"], api["test_command"]) == (PYTHON, "make", "mine")
    assert web["name"] == "web"


async def test_a_paused_container_says_so_and_its_removal_ends_a_request(crew, tab, docker_client):
    session = await crew.session(routing={"api": BUSYBOX}, name="Paused shop")
    await session.start_container()
    grant = await session.propose("container_network")
    container_id = (await session.project.container())["container_id"]
    await asyncio.to_thread(docker_client.api.pause, container_id)

    await tab.open("/containers")
    card = tab.card("Paused shop")
    await expect(card).to_contain_text("It was paused outside Crewdock")
    assert (await session.do("container_stop"))["status"] == "executed"
    await session.do("container_remove")

    await expect(tab.button("Approve", card)).to_have_count(0)
    assert (await session.ended(grant))["result"] == {"error": "The container was removed."}


async def test_controls_follow_a_change_of_role_without_a_reload(crew, sign_in):
    project, person = await crew.project(mode="runner"), await crew.user("viewer")
    tab = await sign_in(crew, person)
    await tab.open(f"{project.path}/settings")
    await expect(tab.card("Limits")).to_contain_text("takes a maintainer")
    await expect(tab.page.get_by_role("main").get_by_role("button")).to_have_count(0)

    await project.put(f"/members/{person.user_id}", role="maintainer")

    await expect(tab.button("Make a runner token")).to_be_visible()
