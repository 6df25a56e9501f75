"""Approvals, autonomy, containers, the architecture and the settings."""

import asyncio
import re

from playwright.async_api import expect

from tests.support.crew import module
from tests.support.images import BUSYBOX
from tests.support.model import Call
from tests.support.work import FILES, infra_files, pull_request


async def test_always_allow_shows_its_rule_and_is_not_offered_under_a_ceiling(crew, tab):
    session = await crew.session()
    await session.propose("terminal", command="git push origin main")
    await session.propose("terminal", command="npm test")
    await tab.open("/approvals")
    cards = tab.card("Approval: Run a command")
    push = cards.filter(has_text="git push origin main")
    await expect(push).to_contain_text("always needs a person")
    await expect(tab.button("Always allow…", push)).to_have_count(0)
    await tab.inspect("approvals-commands")

    await tab.button("Always allow…", cards.filter(has_text="npm test")).click()
    await expect(tab.page.get_by_role("dialog")).to_contain_text("ExactCommand(npm test)")
    await tab.inspect("approvals-rule")
    await tab.button("Approve and add the rule").click()

    await session.until("action.approved")
    assert (await session.project.get("/permissions"))["allow"] == ["ExactCommand(npm test)"]


async def test_manual_shows_the_rules_that_outlive_it_and_changes_them_in_a_click(crew, tab):
    project = await crew.project(routing={"api": BUSYBOX})
    await project.put("/autonomy", agent="infra", action_type="*", mode="auto_approve")
    await project.put(
        "/autonomy", agent="infra", action_type="container_start", mode="auto_approve"
    )
    await tab.open(f"{project.path}/agents")

    await tab.page.get_by_role("switch", name="Auto for Infra Lead").click()

    await expect(tab.card("Infra Lead")).to_contain_text("Start the container: allow")
    await tab.inspect("agents")
    await tab.button("Change to ask: Start the container").click()
    await expect(tab.text("These rules still win")).to_have_count(0)
    assert {rule["mode"] for rule in await project.items("/autonomy")} == {"require_approval"}


async def test_a_container_is_started_connected_stopped_and_removed(crew, tab):
    project = await crew.project(routing={"api": BUSYBOX}, name="Shop")
    await tab.open("/containers")
    card = tab.card("Shop")
    await expect(tab.button("Stop", card)).to_be_disabled()

    for button, asks, shown in [
        ("Start", True, "State.*Running.*State.*Running"),
        ("Grant network", True, "Granted.*Granted"),
        ("Revoke network", False, "NetworkNone.*NetworkNone"),
        ("Stop", True, "Stopped.*Exited"),
        ("Remove", True, "Removed.*No container"),
    ]:
        await tab.button(button, card).click()
        if button == "Grant network":
            await expect(card).to_contain_text("the internet, the host")
            await tab.inspect("containers-grant")
        if asks:
            await tab.button("Approve", card).click()
        await expect(card).to_contain_text(re.compile(shown))

    assert (await project.container())["status"] == "removed"


async def test_an_architecture_is_drafted_and_edited_with_no_model(crew, tab):
    project = await crew.project(files={"go.mod": "module example.com/shop\n\ngo 1.22\n"})
    await tab.open(f"{project.path}/architecture")
    await tab.button("Draft from the repository").click()
    await expect(tab.field("Test command")).to_have_value(re.compile("gotestsum"))
    await tab.button("Add module").click()
    await tab.field("Name").last.fill("web")
    await tab.field("Image").last.fill("node:latest")
    await tab.button("Save architecture").click()
    await expect(tab.page.get_by_role("alert")).to_contain_text("a tag other than latest")
    await tab.inspect("architecture-editor")

    await tab.field("Image").last.fill("node:22")
    await tab.button("Save architecture").click()

    await expect(tab.card("Modules and routing")).to_contain_text("node:22")
    assert (await project.get("/architecture"))["modules"][1]["image"] == "node:22"
    assert not crew.model.requests


async def test_a_draft_of_the_permissions_is_explained_and_replayed_before_it_is_saved(crew, tab):
    session = await crew.session()
    await session.propose("terminal", command="rm -rf build")
    await tab.open(f"{session.project.path}/settings/permissions")
    await tab.field("Deny").fill("Terminl(rm)")
    await tab.button("Save permissions").click()
    await expect(tab.page.get_by_role("alert")).to_contain_text("Terminl")

    await tab.field("Deny").fill("Terminal(rm)")
    await tab.button("Replay over past actions").click()
    await tab.field("Command").fill("ls && rm x")
    await tab.button("Explain").click()

    await expect(tab.card("Permissions")).to_contain_text("changed 1 of 1 past verdict")
    await expect(tab.card("Try an action")).to_contain_text("Verdict Deny")
    assert (await session.project.get("/permissions"))["deny"] == []
    await tab.inspect("permissions")
    await tab.button("Save permissions").click()
    await expect(tab.text("Permissions saved.")).to_be_visible()
    assert (await session.project.get("/permissions"))["deny"] == ["Terminal(rm)"]


async def test_each_settings_form_changes_only_its_own_fields(crew, tab):
    project = await crew.project(max_dev_agents=7)
    await tab.open(f"{project.path}/settings/spending")
    await tab.field("US dollars").fill("12.5")
    await tab.button("Save", tab.card("Budget")).click()
    await expect(tab.text("Budget saved.")).to_be_visible()
    await tab.field("Architect").fill("openai:larger")
    await tab.button("Save", tab.card("Models")).click()
    await expect(tab.text("Models saved.")).to_be_visible()

    saved = await project.get()
    assert (saved["budget_usd"], saved["max_dev_agents"]) == (12.5, 7)
    assert saved["models"] == {"*": crew.model.name, "architect": "openai:larger"}


async def test_a_blocked_task_says_why_and_can_be_retried_or_cancelled(crew, tab):
    for reason in ("The schema is missing.", "It still is."):
        crew.model.script("dev-api", Call("report_blocked", {"reason": reason}))
    session = await crew.session(modules=[module("api", test_command="true")])
    await session.start_container()
    await session.plan(("Add a column", "api"))
    await tab.open(f"{session.project.path}/tasks")
    await expect(tab.card("Blocked")).to_contain_text("The schema is missing.")

    diffs = asyncio.Queue()
    await tab.page.route("**/diff*", diffs.put, times=1)
    await tab.text("Add a column").click()
    late, place = await diffs.get(), await tab.button("Retry").bounding_box()
    await late.continue_()
    await tab.page.locator(".loading").first.wait_for(state="detached")
    assert await tab.button("Retry").bounding_box() == place, "It must not move from under a click."
    await tab.button("Retry").click()
    await expect(tab.page.get_by_role("dialog")).to_contain_text("It still is.")
    await tab.button("Cancel task…").click()
    await tab.button("Cancel task").click()

    await session.until("task.status", status="cancelled")


async def test_a_waived_gate_stays_in_the_evidence_with_its_reason(crew, tab):
    crew.model.answers(lambda asked: infra_files({"Dockerfile": "FORM busybox:1.36\n"}))
    session = await crew.session(files=FILES, modules=[module("app", image=None)])
    await session.accept("infra")
    request = await pull_request(session, "infra", "blocked")
    await tab.open(session.path)
    await tab.page.get_by_role("link", name="Review the infra files").click()
    await expect(tab.card("Evidence")).to_be_visible()
    await expect(tab.text("the gate still fails")).to_be_visible()
    await tab.inspect("pull-request-blocked")

    await tab.button("Waive gate…").click()
    await tab.field("Reason").fill("We build it another way.")
    await tab.button("Waive").click()

    await expect(tab.card("Evidence")).to_contain_text("We build it another way.")
    await tab.inspect("pull-request-waived")
    assert (await request.get())["status"] == "open"
    await tab.button("Merge…").click()
    await expect(tab.page.get_by_role("dialog")).to_contain_text("Waived by owner")
