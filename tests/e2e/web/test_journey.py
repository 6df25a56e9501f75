"""From the first login to a merged pull request, with the demo's sample and its scripted model."""

import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.async_api import expect

from crewdock_cli.demo import script
from tests.support.crew import Project, git, make_repository, ok
from tests.support.images import PYTHON
from tests.support.model import Call, Reply

SAMPLE = Path(script.__file__).with_name("sample-repository")
BRIEF = "Make the shares add up to the cent, and add a --tip PERCENT option."


@pytest.mark.timeout(900)
async def test_a_first_login_leads_to_a_merged_pull_request(private_crew, model, sign_in, tmp_path):
    prices = json.dumps({model.name: {"input": 3, "output": 15}})
    crew = await private_crew(CREWDOCK_MODEL=model.name, CREWDOCK_MODEL_PRICES=prices)
    model.answers(script.script_for(PYTHON))
    repository = make_repository(shutil.copytree(SAMPLE, tmp_path / "tabsplit"), {})
    tab = await sign_in(crew)

    model.hold("architect")
    await create_the_project(tab, repository)
    await be_refused_then_stop(tab, model)
    await hand_over_to_infra(tab)
    await reject_the_first_plan(tab, model)
    await approve_the_plan_from_the_inbox(tab)
    await review_and_merge(tab)

    project = Project(crew.http, ok(await crew.http.get("/projects"))["items"][0]["id"])
    location = (await project.get())["imported"]["location"]
    assert "divmod" in git(location, "show", "main:tabsplit/bill.py")
    await look_at_the_other_pages(tab, project)


async def create_the_project(tab, repository):
    await expect(tab.page.get_by_role("heading", name="Start your first project")).to_be_visible()
    await tab.inspect("first-run")
    await tab.field("Name").fill("tabsplit")
    await tab.field("Brief").fill(BRIEF)
    await tab.field("Repository").fill(f"{repository}-mistyped")
    await tab.button("Create project").click()
    await expect(tab.page.get_by_role("alert")).to_contain_text("mistyped")
    await expect(tab.field("Brief")).to_have_value(BRIEF)
    await tab.field("Repository").fill(str(repository))
    await tab.button("Create project").click()
    await expect(tab.standing).to_have_text("Working The Architect is working.")


async def be_refused_then_stop(tab, model):
    await model.until_request("architect")
    await tab.send("Keep to the standard library.")
    await expect(tab.page.get_by_role("alert")).to_contain_text("your message was not sent")
    await expect(tab.field("Message")).to_have_value("Keep to the standard library.")
    await tab.inspect("session-refused")

    await tab.button("Stop").click()
    await model.until_hung_up()
    await expect(tab.standing).to_contain_text("Stuck The Architect was stopped")
    await expect(tab.page.get_by_role("alert")).to_have_count(0)
    await tab.button("Send").click()
    await expect(tab.field("Message")).to_have_value("")


async def hand_over_to_infra(tab):
    await expect(tab.card("Confirm the architecture")).to_contain_text("unittest tests.test_bill")
    await tab.inspect("session-confirm")
    await tab.button("Confirm architecture").click()
    await expect(tab.card("Handoff to Infra Lead")).to_contain_text("Run a command: deny")
    await tab.button("Accept handoff").click()
    await expect(tab.card("Handoff to Dev Lead")).to_have_count(1)
    await expect(tab.thread).to_contain_text("Pull request open: Add a Dockerfile")
    await expect(tab.button("Accept handoff")).to_be_in_viewport()
    await expect(tab.field("Recipient")).to_have_value("infra")
    await tab.inspect("session-handoff")


async def reject_the_first_plan(tab, model):
    everything = {"title": "Rewrite it all", "module": "bill", "description": "From nothing."}
    demo = script.script_for(PYTHON)
    model.script(
        "dev-lead",
        Call("propose_execution_plan", {"tasks": [everything]}),
        lambda asked: demo(model.requests_of("dev-lead")[0]),
        Reply("The plan is under way."),
    )
    await tab.button("Accept handoff").click()
    await expect(tab.card("Approval: Carry out a plan")).to_contain_text("Rewrite it all")
    await expect(tab.button("Always allow…")).to_have_count(0)
    await tab.button("Reject…").click()
    await tab.field("Reason").fill("Too big. One task for each module.")
    await tab.button("Reject").click()
    assert "Too big." in str((await model.until_request("dev-lead", 2)).messages)
    await expect(tab.card("Approval: Carry out a plan")).to_contain_text("Add a tip option")
    await expect(tab.standing).to_contain_text("Needs you Approve or reject: Carry out a plan")
    await tab.inspect("session-plan")


async def approve_the_plan_from_the_inbox(tab):
    await tab.go_to("Approvals")
    await expect(tab.page).to_have_title("(1) Approvals · Crewdock")
    await tab.text("Why you are asked").click()
    await tab.inspect("approvals")
    await tab.button("Approve").click()
    await expect(tab.page).to_have_title("Approvals · Crewdock")
    await tab.go_to("tabsplit")
    await tab.card("Sessions").get_by_role("link").click()
    await expect(tab.standing).to_contain_text("ready for review")
    await tab.inspect("session-review")


async def review_and_merge(tab):
    await tab.page.get_by_role("link", name="Review the pull request").click()
    await expect(tab.card("Changes")).to_contain_text("divmod(total_cents, people)")
    await expect(tab.card("Evidence")).to_contain_text(re.compile(r"Tests\s*bill\s*Passed"))
    await tab.inspect("pull-request")
    await tab.button("Merge…").click()
    await tab.button("Approve and merge").click()
    await expect(tab.page.get_by_role("dialog")).to_have_count(0)
    await tab.page.go_back()
    await expect(tab.standing).to_contain_text("Merged into Crewdock's copy of main")


async def look_at_the_other_pages(tab, project):
    pages = {
        "projects": ("/projects", "New project"),
        "containers": ("/containers", "Observed in Docker"),
        "status": ("/status", "Every service answers"),
        "pull-requests": (f"{project.path}/pulls", "Add a Dockerfile"),
        "architecture": (f"{project.path}/architecture", "2 of 2 modules"),
        "spending": (f"{project.path}/settings/spending", "Share of cost"),
        "settings": (f"{project.path}/settings", "Default branch"),
        "tasks": (f"{project.path}/tasks", "1 correction"),
    }
    for name, (path, expected) in pages.items():
        await tab.open(path)
        await expect(tab.text(expected).first).to_be_visible()
        await tab.inspect(name)
    await tab.text("Make the shares add up").last.click()
    await expect(tab.page.get_by_role("dialog")).to_contain_text("divmod")
    await tab.inspect("task")
