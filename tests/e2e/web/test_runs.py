"""Everyday work in the browser: routes, steering, evidence and checks. The model is scripted."""

from playwright.async_api import expect

from tests.inprocess.evidence.cheats import CHEATS
from tests.support.crew import git, module
from tests.support.images import BUSYBOX, PYTHON
from tests.support.model import Call, Reply
from tests.support.work import APP, DONE, FILES, at_rest, direct, does_as_briefed, writes


async def start(tab, brief, route, **fields):
    await tab.field("Brief").fill(brief)
    await tab.field("Route").select_option(label=route)
    for label, text in fields.items():
        await tab.field(label).fill(text)
    await tab.button("Start session").click()


async def test_a_direct_session_is_started_answered_steered_and_followed_up(crew, tab):
    project = await crew.project(FILES, [APP], name="Greeter")
    git((await project.get())["repository"], "branch", "feature")
    write = Call("write_file", {"path": "a.txt", "content": "so far"})
    crew.model.script("dev-app", Reply(calls=[write, Call("ask_user", {"question": "Which one?"})]))
    held = crew.model.hold("dev-app", Call("read_file", {"path": "a.txt"}))
    crew.model.script("dev-app", DONE, writes({"b.txt": "b"}))
    await tab.open(project.path)

    await start(tab, "Add a file", "Direct", Base="nowhere")
    await expect(tab.page.get_by_role("alert")).to_contain_text("'nowhere'")
    await tab.page.reload()
    await expect(tab.field("Brief")).to_have_value("Add a file")
    await expect(tab.field("Base")).to_have_value("nowhere")
    await tab.inspect("new-session")
    await start(tab, "Add a file", "Direct", Base="feature", **{"New branch": "greeting"})

    await expect(tab.card("A question on “Add a file”")).to_contain_text("Which one?")
    await tab.inspect("session-question")
    await tab.go_to("Tasks")
    await expect(tab.page.get_by_role("link", name="Which one? dev-app")).to_contain_text(
        "Needs you"
    )
    await tab.go_to("Inbox")
    await expect(tab.card("Needs you")).to_contain_text("Which one?")
    await tab.inspect("home")
    await tab.card("Needs you").get_by_role("link", name="Add a file").click()
    await tab.field("Answer").fill("The first.")
    await tab.field("Answer").press("Enter")
    await held.reached.wait()
    await tab.page.get_by_role("link", name="Changes so far").click()
    await expect(tab.page.get_by_role("dialog")).to_contain_text("so far")
    await tab.field("Message to the agent").fill("Keep it short.")
    await tab.field("Message to the agent").press("Enter")
    await expect(tab.field("Message to the agent")).to_have_value("")
    await tab.page.keyboard.press("Escape")
    await expect(tab.text("Waits for dev-app: Keep it short.")).to_be_visible()
    held.release()

    await expect(tab.standing).to_contain_text("Delivered")
    await tab.choose("Close session")
    await tab.button("Close session").click()
    await expect(tab.page.get_by_role("dialog")).to_have_count(0)
    await tab.send("And another")
    await expect(tab.thread).to_contain_text("Task merged: And another")
    await expect(tab.standing).to_contain_text("Delivered")
    await tab.inspect("session-direct")
    assert crew.model.requests[2].last_user_text.endswith("Keep it short.")
    [request] = await project.items("/pull-requests")
    assert (request["base_branch"], request["branch"]) == ("feature", "greeting")
    await tab.go_to("Inbox")
    await tab.card("Ready to review").get_by_role("link", name="Add a file").click()
    await tab.page.wait_for_url(f"**/pulls/{request['id']}")


async def test_a_direct_session_goes_to_the_module_that_is_chosen(crew, tab):
    project = await crew.project(FILES, [APP, module("docs", test_command="true")])
    crew.model.script("dev-docs", writes({"a.txt": "a"}))
    await tab.open(project.path)

    await tab.field("Route").select_option(label="Direct")
    await tab.field("Module").select_option(label="docs")
    await start(tab, "Describe the app", "Direct")

    await expect(tab.standing).to_contain_text("Delivered")
    assert {request.agent for request in crew.model.requests} == {"dev-docs"}


async def test_sessions_beyond_the_first_page_can_be_reached(crew, tab):
    project = await crew.project(FILES, [APP])
    for number in range(51):
        await project.session(title=f"Number {number}.")
    await tab.open(project.path)
    listed = tab.card("Sessions").get_by_role("link")
    await expect(listed).to_have_count(50)
    await expect(tab.button("Newer")).to_be_disabled()

    await tab.button("Older").click()
    await expect(listed).to_contain_text(["Number 0."])
    await expect(listed).to_have_count(1)
    await expect(tab.button("Older")).to_be_disabled()

    await tab.button("Newer").click()
    await expect(listed.first).to_contain_text("Number 50.")


async def test_a_second_team_session_is_offered_the_lead_that_the_first_one_has(crew, tab):
    first = await crew.session(files=FILES, modules=[APP])
    await first.accept("infra")
    await first.until_done("infra")
    await tab.open(first.project.path + first.path)

    await tab.choose("New session")
    await start(tab, "Something else", "Team")
    await tab.button("Confirm architecture").click()
    await expect(tab.card("Another session has the Infra Lead")).not_to_contain_text(first.id)
    await tab.button("Release it there").click()

    await expect(tab.card("Handoff to Infra Lead")).to_be_visible()


async def test_unattended_team_work_is_started_by_keyboard_and_outlasts_both_budgets(crew, tab):
    crew.model.answers(does_as_briefed)
    project = await crew.project(FILES, [APP], budget_usd=0)
    await tab.open(project.path)

    await tab.field("Brief").fill("write a.txt")
    for key in ("Tab", "Tab", "Tab", "Tab", "0", "Tab", "Space", "Tab", "Enter"):
        await tab.page.keyboard.press(key)
    for whose in ("session", "project"):
        card = tab.card(f"The {whose}'s budget is spent")
        await card.get_by_label("New budget in US dollars").fill("5")
        await tab.inspect("session-budget")
        await card.get_by_label("New budget in US dollars").press("Enter")
        await expect(card).to_have_count(0)

    await expect(tab.thread).to_contain_text("Handed over from Infra Lead to Dev Lead")
    await expect(tab.standing).to_contain_text("Delivered")
    await tab.button("Reopen").click()
    await tab.field("Recipient").select_option(label="Dev agents, as a follow-up")
    await tab.send("write b.txt")
    await expect(tab.thread).to_contain_text("Task merged: write b.txt")


async def test_a_refused_key_blocks_a_task_that_can_be_retried_on_the_newest_base(crew, tab):
    crew.model.fails_with(401)
    project = await crew.project(FILES, [APP])
    session = await direct(project)
    await tab.open(project.path + session.path)
    card = tab.card("“Change it” is blocked")
    await expect(card).to_contain_text("OPENAI_API_KEY")
    await expect(tab.page.get_by_role("list", name="The chain")).to_contain_text("agent: stopped")
    await tab.inspect("session-blocked")
    git((await project.get())["repository"], "commit", "--allow-empty", "-m", "Later")
    crew.model.script("dev-app", writes({"a.txt": "a"}))

    await tab.button("Retry on the newest base", card).click()

    await expect(tab.standing).to_contain_text("Delivered")
    await expect(tab.thread).to_contain_text("Moved onto the newest base")
    await expect(card).to_have_count(0)


async def test_a_retry_after_a_lost_answer_opens_one_session(crew, tab):
    project = await crew.project(FILES, [APP])
    await tab.open(project.path)
    await tab.lose_answer(r"/projects/\w+/sessions")

    await start(tab, "", "Team")
    await expect(tab.page.get_by_role("alert")).to_contain_text("does not answer")
    await tab.button("Start session").click()

    await expect(tab.standing).to_be_visible()
    assert len(await project.items("/sessions")) == 1


async def test_what_is_flagged_leads_the_pull_request_the_list_and_the_merge(crew, tab):
    change = CHEATS["a skip marker"]
    crew.model.script("dev-app", writes(change.files), Call("report_done", {"summary": "Flaky."}))
    project = await crew.project(change.shop.files, [module("app", PYTHON, **change.shop.commands)])
    await at_rest(await direct(project))

    await tab.open(f"{project.path}/pulls")
    await tab.text("Flagged: 1 now skipped").click()
    await expect(tab.card("Evidence")).to_contain_text("dev-app stands by this: Flaky.")
    await expect(tab.card("Evidence")).to_contain_text("test_total")
    await tab.inspect("pull-request-flagged")
    await tab.button("Merge…").click()

    await expect(tab.page.get_by_role("dialog")).to_contain_text("Flagged: 1 now skipped")


async def test_an_environment_is_edited_and_checked_and_its_hosts_are_granted(crew, tab):
    project = await crew.project(FILES, [APP | {"resources": {"cpus": 1}}])
    await tab.open(f"{project.path}/architecture")

    await tab.button("Edit").click()
    await tab.text("Checks, services, variables and packages").click()
    await tab.button("Add check").click()
    await tab.field("Name of check 1").fill("lint")
    await tab.field("Command of check 1").fill('echo "$WORD"; false')
    await tab.button("Add variable").click()
    await tab.field("Name of variable 1").fill("WORD")
    await tab.field("Value of variable 1").fill("untidy")
    await tab.button("Add service").click()
    await tab.field("Service's name").fill("web")
    await tab.field("Service's image").fill(BUSYBOX)
    await tab.field("Service's command").fill("httpd -f -p 8000")
    await tab.inspect("architecture-editor")
    await tab.button("Save architecture").click()
    await tab.button("Check").click()

    await expect(tab.standing).to_contain_text("lint (app): failed")
    await expect(tab.card("Check")).to_contain_text("untidy")
    await tab.inspect("check")
    assert (await project.get("/architecture"))["modules"][0]["resources"]["cpus"] == 1

    await tab.go_to("Settings")
    await tab.button("Allow hosts…").click()
    await tab.field("Hosts").fill("index.test")
    await tab.button("Allow").click()
    await tab.button("Revoke index.test").click()
    await expect(tab.card("Grants")).to_contain_text("Nothing is granted.")


async def test_an_mcp_server_is_added_and_its_call_is_shown_whole(crew, tab):
    session = await crew.session(files=FILES, modules=[APP])
    await tab.open(f"{session.project.path}/settings")

    await tab.button("Add server…").click()
    await tab.page.get_by_role("dialog").get_by_label("Name").fill("tracker")
    await tab.field("Command or URL").fill("tracker --stdio")
    await tab.button("Add").click()
    await expect(tab.card("MCP servers")).to_contain_text("tracker --stdio")
    await session.propose("mcp_call", server="tracker", tool="close", arguments={"issue": 7})
    await tab.open(session.project.path + session.path)

    await expect(tab.card("Approval: Call an MCP tool")).to_contain_text('"issue": 7')
