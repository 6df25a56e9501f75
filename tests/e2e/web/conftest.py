"""Chromium, on the real services. Only the model is scripted."""

import pytest
from playwright.async_api import async_playwright, expect

from crewdock_api.web.pages import BUILT
from tests.e2e.web.tab import AXE, DESKTOP, Tab
from tests.support.crew import Crew, ok
from tests.support.missing import missing, require_chromium
from tests.support.waiting import DEADLINE_S

# Playwright adds --no-sandbox itself. Without these, Chromium calls home as it starts.
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]

expect.set_options(timeout=DEADLINE_S * 1000)


@pytest.fixture(scope="session")
async def chromium():
    if not (BUILT / "index.html").exists() or not AXE.exists():
        missing("The web app is not built; `make web` builds it")
    program = require_chromium()
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield browser
        await browser.close()


@pytest.fixture
async def new_tab(chromium):
    """Signed out. The test fails on an uncaught error, blocked content or another origin."""
    tabs = []

    async def open_on(origin):
        context = await chromium.new_context(viewport=DESKTOP, reduced_motion="reduce")
        context.set_default_timeout(DEADLINE_S * 1000)
        tabs.append(Tab(await context.new_page(), origin))
        return tabs[-1]

    yield open_on
    for tab in tabs:
        await tab.page.context.close()
    faults = [fault for tab in tabs for fault in tab.faults]
    assert not faults, "\n".join(faults)


@pytest.fixture
def sign_in(new_tab):
    async def by_login_link(crew, http=None):
        tab = await new_tab(crew.stack.url)
        await tab.open(ok(await (http or crew.http).post("/login-links"))["path"])
        await expect(tab.page.get_by_role("navigation", name="Main")).to_be_visible()
        return tab

    return by_login_link


@pytest.fixture
async def crew_on_sqlite(sqlite_stack, model, tmp_path):
    crew = Crew(sqlite_stack, model, tmp_path)
    yield crew
    await crew.tidy()


@pytest.fixture
async def tab(crew, sign_in):
    return await sign_in(crew)
