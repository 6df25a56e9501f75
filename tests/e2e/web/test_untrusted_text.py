"""Whatever models, file names and commands hold is shown, and is never run or fetched."""

import shlex

from playwright.async_api import expect

from tests.support.crew import module
from tests.support.images import BUSYBOX
from tests.support.model import Call

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
FILE_NAME = "<img src=x onerror=alert(3)>.txt"


async def assert_nothing_became_an_element(tab):
    made = tab.page.locator("main :is(img, script, iframe, style), a[href^='javascript' i]")
    assert await made.count() == 0


async def test_model_output_stays_text(crew, tab):
    # The test's own api under another name, which makes it another origin.
    image = crew.stack.url.replace("127.0.0.1", "localhost") + "/favicon.svg"
    crew.model.script(
        "creative", f"{MARKUP}\n\n[go](javascript:alert(4)) ![leak]({image}) **bold**"
    )
    session = await crew.session()
    await session.send("creative", MARKUP)
    await tab.open(session.path)

    said = tab.thread.locator(".said")
    await expect(said.locator("strong")).to_have_text("bold")
    for text in (MARKUP, "go (javascript:alert(4))", f"![leak]({image})"):
        await expect(said).to_contain_text(text)
    await expect(tab.thread.locator(".bubble")).to_have_text(MARKUP)
    await assert_nothing_became_an_element(tab)


async def test_file_names_and_command_output_stay_text(crew, tab):
    crew.model.script(
        "dev-api",
        Call("write_file", {"path": FILE_NAME, "content": MARKUP}),
        Call("terminal", {"command": f"cat {shlex.quote(FILE_NAME)}"}),
        Call("report_done", {"summary": MARKUP}),
    )
    session = await crew.session(modules=[module("api", test_command="cat ./*.txt || true")])
    await session.start_container(BUSYBOX)
    await session.plan(("Write a file", "api"))
    await session.until("pull_request.status", status="open")
    await tab.open(session.path)

    command = tab.thread.locator("details", has_text=f"cat '{FILE_NAME}'").last
    await command.locator("summary").click()
    await expect(command).to_contain_text(MARKUP)
    await assert_nothing_became_an_element(tab)
    await tab.inspect("session-output")

    await tab.page.get_by_role("link", name="Review the pull request").click()
    await expect(tab.card("Changes").locator(".file-head")).to_contain_text(FILE_NAME)
    await expect(tab.card("Changes")).to_contain_text(MARKUP)
    await tab.text("Description").click()
    await tab.card("Evidence").get_by_text("Tests").first.click()
    await expect(tab.card("Evidence")).to_contain_text(MARKUP)
    await assert_nothing_became_an_element(tab)

    await tab.button(f"Comment on line 1 of {FILE_NAME}").click()
    await tab.field(f"Your comment on {FILE_NAME}:1").fill("Escape this.")
    await tab.button("Request changes").click()
    await expect(tab.card("Review")).to_contain_text(f"{FILE_NAME}:1")
    assert "Escape this." in (await session.until("correction.started"))["payload"]["text"]


async def test_the_page_refuses_inline_script(tab):
    ran = await tab.page.evaluate("""() => {
        const script = Object.assign(document.createElement("script"), { text: "window.ran = 1" });
        document.body.append(script);
        return "ran" in window;
    }""")

    assert not ran
    await tab.page.reload()
    assert "Content Security Policy" in tab.faults.pop()
