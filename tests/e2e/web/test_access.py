"""Signing in, and what a person is told when something is missing or not theirs to do."""

from playwright.async_api import expect

from tests.support.crew import ok


async def test_a_signed_out_page_takes_a_token_and_then_shows_itself(crew, new_tab):
    tab = await new_tab(crew.stack.url)
    await tab.open("/status")
    await tab.field("Token").fill("wrong")
    await tab.page.keyboard.press("Enter")
    await expect(tab.page.get_by_role("alert")).to_be_visible()
    await tab.inspect("login")

    await tab.field("Token").fill(crew.stack.token)
    await tab.page.keyboard.press("Enter")

    await expect(tab.card("Services")).to_contain_text("outbox-relay")
    readable = await tab.page.evaluate("document.cookie + JSON.stringify(localStorage)")
    assert crew.stack.token not in readable
    await tab.page.get_by_role("navigation").get_by_role("button").click()
    await tab.page.get_by_role("menuitem", name="Sign out").click()
    await expect(tab.field("Token")).to_be_visible()
    await tab.page.reload()
    await expect(tab.field("Token")).to_be_visible()


async def test_a_login_link_works_once(crew, new_tab):
    link = ok(await crew.http.post("/login-links"))["path"]
    first, second = await new_tab(crew.stack.url), await new_tab(crew.stack.url)
    await first.open(link.replace("#", "?next=/status#"))
    await expect(first.page).to_have_url(f"{crew.stack.url}/status")

    await second.open(link)

    await expect(second.page.get_by_role("alert")).to_be_visible()
    await expect(second.field("Token")).to_be_visible()


async def test_the_first_run_names_what_is_missing(private_crew, sign_in):
    tab = await sign_in(await private_crew(broker=0, CREWDOCK_MODEL=""))

    await expect(tab.text("No broker is running")).to_be_visible()
    await expect(tab.text("CREWDOCK_MODEL").first).to_be_visible()
    await tab.inspect("first-run-lacking")


async def test_a_viewer_is_told_what_deciding_takes(crew, sign_in):
    session = await crew.session()
    await session.propose("terminal", command="make deploy")
    tab = await sign_in(crew, await crew.user("viewer"))

    await tab.open(session.path)

    await expect(tab.card("Approval: Run a command")).to_contain_text("takes a developer")
    await expect(tab.button("Approve")).to_have_count(0)
    await expect(tab.field("Message")).to_have_count(0)


async def test_a_new_person_becomes_a_member_and_a_token_can_be_revoked(crew, tab):
    project = await crew.project()
    await tab.open("/account")
    await tab.button("Add person…").click()
    await tab.field("Name").fill("Reviewer")
    await tab.button("Add").click()
    await tab.button("New token…").click()
    await tab.field("Label").fill("laptop")
    await tab.field("Expires").select_option(label="In a week")
    await tab.button("Create token").click()
    await expect(tab.page.get_by_role("row", name="laptop").locator("time")).to_have_count(2)
    token = await tab.card("Your tokens").get_by_role("alert").locator("code").inner_text()
    await tab.inspect("account")
    async with crew.stack.client(token) as laptop:
        assert (await laptop.get("/me")).status_code == 200
        await tab.button("Revoke…", tab.page.get_by_role("row", name="laptop")).click()
        await tab.button("Revoke").click()
        await expect(tab.page.get_by_role("dialog")).to_have_count(0)
        assert (await laptop.get("/me")).status_code == 401

    await tab.open(f"{project.path}/settings/members")
    await tab.button("Add member…").click()
    await tab.field("Person").select_option(label="Reviewer")
    await tab.field("Role").select_option("maintainer")
    await tab.button("Add").click()

    await expect(tab.field("Role of Reviewer")).to_have_value("maintainer")
    await tab.inspect("members")


async def test_a_private_project_is_gone_for_a_non_member_and_a_sign_in_is_reissued(
    crew, tab, sign_in
):
    project, user = await crew.project(name="Unannounced"), await crew.user("viewer")
    outsider = await sign_in(crew, user)
    await expect(outsider.page.get_by_role("link", name="Unannounced")).to_be_visible()

    await tab.open(f"{project.path}/settings/members")
    await tab.page.get_by_role("checkbox", name="Private").check()
    await tab.button("Save").click()
    await expect(tab.text("Visibility saved.")).to_be_visible()
    await outsider.open(project.path)
    await expect(outsider.page.get_by_role("heading", name="Not found")).to_be_visible()
    await expect(outsider.text("Unannounced")).to_have_count(0)

    await tab.open("/account")
    await tab.button("Reissue…").last.click()
    await tab.inspect("reissue")
    await tab.button("Reissue").click()
    link = await tab.card("People").get_by_role("alert").locator("code").last.inner_text()
    await tab.inspect("reissued")
    await outsider.open("/")
    await expect(outsider.field("Token")).to_be_visible()
    await outsider.page.goto(link)
    await expect(outsider.page.get_by_role("navigation", name="Main")).to_be_visible()


async def test_the_menu_works_on_a_phone(crew, tab):
    await tab.page.set_viewport_size({"width": 390, "height": 800})

    await tab.button("Menu").click()
    await tab.page.get_by_role("dialog").get_by_role("link", name="Status").click()

    await expect(tab.page.get_by_role("dialog")).to_have_count(0)
    await expect(tab.card("Services")).to_be_visible()
