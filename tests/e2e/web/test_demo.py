"""`crewdock demo --web`, whose model is scripted."""

import asyncio
import subprocess
import sys

from playwright.async_api import expect

from tests.support.environment import inherited_environment
from tests.support.images import PYTHON
from tests.support.waiting import eventually


async def test_the_demo_opens_a_browser_on_its_session(docker_client, new_tab, tmp_path):
    opened = tmp_path / "opened"
    environment = {
        **inherited_environment(),
        "BROWSER": f"""sh -c 'echo "$0" > "$1"' %s {opened}""",
        "CREWDOCK_DATA_DIR": str(tmp_path / "data"),
        "CREWDOCK_DEMO_IMAGE": PYTHON,
    }
    command = [sys.executable, "-m", "crewdock_cli", "demo", "--web"]
    demo = await asyncio.create_subprocess_exec(*command, env=environment, stdin=subprocess.DEVNULL)
    try:
        link = await eventually(lambda: opened.exists() and opened.read_text(), "a browser", 240)
        tab = await new_tab(link.partition("/login")[0])
        await tab.page.goto(link.strip())

        await expect(tab.card("Confirm the architecture")).to_contain_text(PYTHON)
        await tab.page.close()
    finally:
        demo.terminate()
        await demo.wait()
