"""One browser tab, and what every page in it must live up to."""

import os
import re
from pathlib import Path

AXE = Path(__file__).parents[3] / "apps/web/node_modules/axe-core/axe.min.js"
DESKTOP = {"width": 1360, "height": 860}
PHONE = {"width": 390, "height": 800}
LOOKS = [("light", DESKTOP), ("dark", DESKTOP), ("dark", PHONE), ("light", PHONE)]
CHECKED_LOOKS = [("light", DESKTOP), ("dark", PHONE)]

_VIOLATIONS = """async (strictly) => {
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    return violations
        .filter(({ impact }) => strictly || impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map((at) => `${id}: ${at.html} ${at.failureSummary}`));
}"""
_TINY_TEXT = """() => [...document.body.querySelectorAll("*")]
    .filter((at) => [...at.childNodes].some((node) => node.nodeType === 3 && node.data.trim()))
    .filter((at) => at.checkVisibility() && parseFloat(getComputedStyle(at).fontSize) < 12)
    .map((at) => `under 12 px: ${at.outerHTML.slice(0, 120)}`)"""
_SIDEWAYS = """() => [...document.querySelectorAll("html, main, .thread, .dialog")]
    .filter((frame) => frame.scrollWidth > frame.clientWidth + 1)
    .map((frame) => [...frame.querySelectorAll("*")]
        .findLast((at) => at.getBoundingClientRect().right > innerWidth) ?? frame)
    .map((at) => `too wide: ${at.outerHTML.slice(0, 200)}`)"""
_TWO_FRAMES = "new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))"


class Tab:
    def __init__(self, page, origin):
        self.page = page
        self.origin = origin
        self.faults = []
        self.other_origins = []
        page.on("pageerror", lambda error: self.faults.append(f"uncaught: {error}"))
        page.on("dialog", lambda dialog: self.faults.append(f"a script ran: {dialog.message}"))
        page.on("console", self._note_blocked_content)
        page.on("request", self._note_other_origin)

    def _note_blocked_content(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def _note_other_origin(self, request):
        if not request.url.startswith((f"{self.origin}/", *self.other_origins)):
            self.faults.append(f"asked another origin: {request.url}")

    async def open(self, path):
        await self.page.goto(self.origin + path)

    async def follow(self, path):
        """Opens a session and waits for its stream. What is live before that is not sent again."""
        async with self.page.expect_response("**/events/stream?*"):
            await self.open(path)

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def card(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def text(self, text):
        return self.page.get_by_text(text)

    @property
    def thread(self):
        return self.card("Thread")

    @property
    def standing(self):
        return self.page.get_by_role("status", name="Where the work stands")

    async def go_to(self, name):
        await self.page.get_by_role("navigation").get_by_role("link", name=name).first.click()

    async def send(self, text):
        await self.field("Message").fill(text)
        await self.field("Message").press("Enter")

    async def choose(self, item):
        await self.button("Session menu").click()
        await self.page.get_by_role("menuitem", name=item).click()

    async def lose_answer(self, path):
        """The next POST to an address that matches is carried out, and its answer never arrives."""
        lost = []

        async def lose_the_first(route):
            if route.request.method != "POST" or lost:
                return await route.continue_()
            lost.append(await route.fetch())
            return await route.abort()

        await self.page.route(re.compile(path), lose_the_first)

    async def inspect(self, name, strictly=False):
        """In each theme and size: no tiny text, nothing too wide, and nothing serious from axe.

        `strictly` takes none of axe's findings, however slight, and tries all four pairings.
        """
        await self.page.locator(".loading").first.wait_for(state="detached")
        if not await self.page.evaluate("'axe' in window"):
            await self.page.evaluate(AXE.read_text())
        folder = os.environ.get("CREWDOCK_SCREENSHOTS")
        checked = LOOKS if strictly else CHECKED_LOOKS
        for theme, size in LOOKS if folder else checked:
            await self.page.emulate_media(color_scheme=theme)
            await self.page.set_viewport_size(size)
            await self.page.evaluate(_TWO_FRAMES)
            look = f"{name}-{theme}-{size['width']}"
            if folder:
                await self.page.screenshot(path=Path(folder, f"{look}.png"))
            if (theme, size) in checked:
                for check in (_SIDEWAYS, _TINY_TEXT, _VIOLATIONS):
                    found = await self.page.evaluate(check, strictly)
                    self.faults += [f"{look}: {fault}" for fault in found]
        await self.page.set_viewport_size(DESKTOP)
