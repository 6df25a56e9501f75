"""A pull request, from the first comment to the follow-up."""

from playwright.async_api import expect

from tests.support.crew import ok
from tests.support.model import Call, Reply
from tests.support.work import deliver, pull_request, ready, task_when, writes

BLOCKED = Call("report_blocked", {"reason": "Which currency?"})
DRAFT = {"price.py": "def price():\n    return 1\n", "greet.sh": "echo hello\n"}
MENDED = Reply(
    calls=[
        Call(
            "write_file", {"path": "price.py", "content": "# Euros.\ndef price():\n    return 2\n"}
        ),
        Call("report_done", {"summary": "It costs two now."}),
    ]
)


async def test_a_review_goes_by_keyboard_stalls_is_answered_and_is_merged(crew, tab):
    session = await ready(crew)
    request = await deliver(crew, session, DRAFT)
    await session.close()
    await tab.open(f"{session.project.path}/pulls/{request.id}")

    await comment_on_two_lines(tab)
    await send_after_a_reload_and_a_dropped_connection(crew, tab)
    await retry_the_correction(tab)
    await read_the_answer(tab)
    await merge_and_ask_for_more(crew, tab)

    assert len(await session.events("pull_request.commented")) == 3
    assert (await pull_request(session, count=3)).id != request.id
    assert len(await session.items("/tasks")) == 3


async def comment_on_two_lines(tab):
    keys = tab.page.keyboard
    await tab.page.get_by_label("Viewed price.py").focus()
    await expect(tab.button("Comment on line 1 of price.py")).to_be_attached()
    for key in ("Tab", "ArrowDown", "Enter"):
        await keys.press(key)
    await keys.type("Too cheap.")
    await keys.press("Escape")
    await expect(tab.button("Comment on line 2 of price.py")).to_be_focused()
    await tab.button("Comment on removed line 1 of greet.sh").click()
    await keys.type("Why did this go?")
    await tab.inspect("review-unsent")
    await tab.button("Review (2)…").press("Enter")
    await keys.type("Nearly.")


async def send_after_a_reload_and_a_dropped_connection(crew, tab):
    crew.model.script("dev-app", BLOCKED, MENDED)
    await tab.page.reload()
    await expect(tab.field("Your comment on price.py:2")).to_have_value("Too cheap.")
    await tab.page.route("**/reviews", lambda route: route.abort(), times=1)
    await tab.button("Request changes").click()
    await expect(tab.page.get_by_role("alert")).to_contain_text("does not answer")
    await expect(tab.field("Comment")).to_have_value("Nearly.")
    await tab.button("Request changes").click()


async def retry_the_correction(tab):
    await expect(tab.card("Correction")).to_contain_text("Which currency?")
    await expect(tab.card("Review")).to_contain_text("Stalled")
    await expect(tab.card("Review")).not_to_contain_text("not sent yet")
    await expect(tab.button("Merge…")).to_be_disabled()
    await tab.card("Correction").scroll_into_view_if_needed()
    await tab.inspect("review-stalled")
    await tab.button("Retry").click()


async def read_the_answer(tab):
    below_its_line = tab.page.locator("tr:has-text('return 2') + tr")
    for text in ("Changed since", "return 1", "Too cheap.", "It costs two now."):
        await expect(below_its_line).to_contain_text(text)
    await expect(tab.page.locator("tr:has-text('echo hi') + tr").first).to_contain_text("Why did")
    await tab.button("price.py:2", tab.card("Review")).click()
    await expect(below_its_line.get_by_text("Too cheap.")).to_be_in_viewport(ratio=1)
    await tab.button("See what changed since").click()
    await expect(tab.card("Changes")).to_contain_text("1 file changed")
    await tab.inspect("review-answered")


async def merge_and_ask_for_more(crew, tab):
    crew.model.script("dev-app", writes({"tax.py": "RATE = 0\n"}))
    await tab.button("Merge…").click()
    await tab.button("Approve and merge").click()
    await tab.field("Follow-up").fill("Add the tax.")
    await tab.button("Ask for it").click()
    await expect(tab.card("Ready for review")).to_contain_text("Add the tax")


async def test_cancelled_work_and_a_merge_that_did_not_happen_are_said_everywhere(crew, tab):
    session = await ready(crew)
    crew.model.script("dev-app", writes({"a.txt": "a"}), BLOCKED)
    _, dropped = await session.plan(("Add a", "app"), ("Add b", "app"))
    await task_when(session, dropped, "blocked")
    ok(await crew.http.post(f"/tasks/{dropped}/cancel"))
    await pull_request(session)
    await session.project.put("/permissions", deny=["GitMerge(main)"])
    lacks, dialog = "It lacks 1 cancelled task: “Add b”.", tab.page.get_by_role("dialog")

    await tab.open(f"{session.project.path}/pulls")
    await tab.text(lacks).click()
    await tab.button("Merge…").click()
    await expect(dialog).to_contain_text(lacks)
    await tab.button("Approve and merge").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("GitMerge(main)")
    await tab.inspect("merge-refused")
    await tab.button("Cancel").click()
    await tab.go_to("Pull requests")

    badge = tab.page.locator(".badge", has_text="Not merged")
    await expect(badge).to_have_attribute("data-tone", "warn")
    await tab.inspect("pull-requests-not-merged")
