"""Reading a large change."""

from playwright.async_api import expect

from tests.support.model import Call
from tests.support.work import DONE, FILES, pull_request, ready

COUNTING = "".join(f"n = {number}\n" for number in range(1, 61))
CHANGE = """
seq 60000 > Cargo.lock
printf '%053000d\\n' 0 > bundle.js
chmod +x greet.sh
sed -i 's/^n = 50$/n = 50 + 1/' count.py
mkdir many
for n in $(seq 1000 1995); do echo "value = $n" > many/m$n.py; done
"""


async def test_a_thousand_files_can_be_read_and_only_those_near_the_screen_are_drawn(crew, tab):
    crew.model.script("dev-app", Call("terminal", {"command": CHANGE}), DONE)
    session = await ready(crew, FILES | {"count.py": COUNTING})
    await session.plan(("Change much", "app"))
    request = await pull_request(session)
    scripts = []
    tab.page.on("request", lambda asked: scripts.append(asked.url.rpartition("/")[2]))
    await tab.open(f"{session.project.path}/pulls")
    await expect(tab.text("Change much").first).to_be_visible()
    assert not [name for name in scripts if name.startswith(("DiffView", "grammars"))]
    await tab.open(f"{session.project.path}/pulls/{request.id}")
    # Looking for a role or a label takes long in a page of this size.
    toolbar, tree = tab.page.locator(".toolbar"), tab.page.locator(".tree-pane")

    def file(path):
        return tab.page.locator(f'[data-path="{path}"]')

    await expect(toolbar).to_contain_text("1,000 files changed")
    await expect(file("greet.sh")).to_contain_text("It becomes executable.")
    await expect(file("bundle.js")).to_contain_text("has 53,000 characters")
    await expect(file("Cargo.lock").locator("tr")).to_have_count(0)
    assert (await file("bundle.js").bounding_box())["height"] < 300
    assert await tab.page.locator(".diff-line").count() < 100
    assert [name for name in scripts if name.startswith("DiffView")]

    await tree.get_by_title("Cargo.lock").press("End")
    await tab.page.keyboard.press("Enter")
    await expect(file("many/m1995.py").get_by_text("1995", exact=True)).to_be_in_viewport()
    assert await tab.page.locator(".diff-line").count() < 150

    await tree.locator("input").fill("co")
    await tab.button("Side by side").click()
    await expect(file("count.py").locator("tr", has_text="50 + 1")).to_contain_text("50n = 5050")
    await tab.button("All of count.py").click()
    await expect(file("count.py").locator(".diff-line")).to_have_count(60)
    await tab.inspect("diff")

    await tab.field("Filter files").fill("lock")
    await tab.button("Expand all").click()
    await expect(file("Cargo.lock")).to_contain_text("59,600 more lines")
    await tab.page.get_by_label("Viewed Cargo.lock").check()
    await tab.page.reload()
    await expect(toolbar).to_contain_text("1 viewed")
