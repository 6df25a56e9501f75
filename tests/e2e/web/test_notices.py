"""An owner says where notices go, and a notice's link leads to its session."""

from playwright.async_api import expect
from standardwebhooks.webhooks import Webhook

from tests.support.receivers import PATH_SECRET


async def add(tab, url, name):
    await tab.field("URL").fill(url)
    await tab.field("Name").fill(name)
    assert url not in await tab.page.evaluate("JSON.stringify(localStorage)")
    await tab.button("Add").click()


async def test_addresses_are_added_tested_and_removed_and_a_link_opens_the_session(
    crew, tab, receivers
):
    project, hook, chat = await crew.project(), await receivers(), await receivers(404)
    await tab.open(f"{project.path}/settings")
    await tab.go_to("Notices")
    await tab.button("Add address…").click()
    await add(tab, "syslog://", "CI")
    await expect(tab.page.get_by_role("alert")).to_contain_text("acts on the server itself")
    await add(tab, hook.url(), "CI")
    secret = await tab.card("Notices").get_by_role("alert").locator("code").inner_text()
    await tab.button("Add address…").click()
    await add(tab, chat.url("mmost"), "Team chat")

    await tab.button("Test CI").click()
    await tab.button("Test Team chat").click()

    rows = tab.page.get_by_role("row")
    await expect(rows.filter(has_text="CI")).to_contain_text("Sent")
    await expect(rows.filter(has_text="Team chat")).to_contain_text("404")
    await tab.inspect("notices")
    assert PATH_SECRET not in await tab.page.content()

    await tab.button("Remove Team chat").click()
    await tab.button("Remove").click()
    await expect(rows.filter(has_text="Team chat")).to_have_count(0)
    await project.session(title="Add a discount")
    notice = await hook.until(2)
    await tab.page.goto(Webhook(secret).verify(notice.body, notice.headers)["data"]["link"])
    await expect(tab.page.get_by_role("heading", name="Add a discount")).to_be_visible()


async def test_a_maintainer_is_told_whose_setting_it_is(crew, sign_in):
    project = await crew.project()
    tab = await sign_in(crew, await crew.user("maintainer"))

    await tab.open(f"{project.path}/settings/notices")

    await expect(tab.card("Notices")).to_contain_text("Only an owner")
