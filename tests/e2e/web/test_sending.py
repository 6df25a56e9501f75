"""Nothing that was typed is lost, and nothing is sent twice."""

import secrets

from playwright.async_api import expect

from tests.support.crew import make_repository, ok


async def test_a_lost_answer_a_reload_and_a_double_click_make_one_project(crew, tab, tmp_path):
    name = f"Shop {secrets.token_hex(4)}"
    await tab.open("/projects/new")
    await tab.field("Name").fill(name)
    await tab.field("Repository").fill(str(make_repository(tmp_path / "shop", {"a.txt": "a"})))
    await tab.field("Brief").fill("Sell tea.")
    await tab.lose_answer(r"/projects/\w+/repository")
    await tab.button("Create project").click()
    await expect(tab.page.get_by_role("alert")).to_contain_text("does not answer")

    await tab.page.reload()
    await tab.button("Create project").dblclick()

    await expect(tab.thread.locator(".bubble")).to_have_text(["Sell tea."])
    [made] = [one for one in ok(await crew.http.get("/projects"))["items"] if one["name"] == name]
    assert len(await crew.adopt(made["id"]).items("/sessions")) == 1
    await tab.open("/projects/new")
    await expect(tab.field("Name")).to_have_value("")


async def test_typed_text_outlives_escape_another_page_and_a_reload_but_not_cancel(crew, tab):
    session = await crew.session()
    commands = ("make one", "make two")
    for command in commands:
        await session.propose("terminal", command=command)
    one, two = (tab.card("Approval: Run a command").filter(has_text=text) for text in commands)
    await tab.open(f"{session.project.path}/settings/spending")
    await tab.field("US dollars").fill("12.5")
    await tab.go_to("Approvals")
    await tab.button("Reject…", one).click()
    await tab.field("Reason").fill("Not now.")
    await tab.page.keyboard.press("Escape")

    await tab.page.reload()
    await tab.button("Reject…", two).click()
    await expect(tab.field("Reason")).to_have_value("")
    await tab.page.keyboard.press("Escape")
    await tab.button("Reject…", one).click()
    await expect(tab.field("Reason")).to_have_value("Not now.")
    await tab.button("Cancel").click()
    await tab.button("Reject…", one).click()
    await expect(tab.field("Reason")).to_have_value("")

    await tab.open(f"{session.project.path}/settings/spending")
    await expect(tab.field("US dollars")).to_have_value("12.5")
    await tab.button("Discard", tab.card("Budget")).click()
    await expect(tab.field("US dollars")).to_have_value("")
