"""Every page in the app's own route table, so that a new one is covered without being listed."""

import re

import pytest

from tests.support.model import Call
from tests.support.work import APP, FILES, at_rest, direct, pull_request, writes

# React keeps its tree on the root element, and the router is a prop near the top of it.
_PATHS = """() => {
    const root = document.getElementById("root");
    let fiber = root[Object.keys(root).find((key) => key.startsWith("__reactContainer"))];
    for (fiber = fiber.stateNode.current; !fiber.memoizedProps?.router; fiber = fiber.child);
    const leaves = (routes, above) => routes.flatMap(({ path, children }) => {
        const here = path ? `${above}/${path}` : above;
        return children ? leaves(children, here) : [here || "/"];
    });
    return leaves(fiber.memoizedProps.router.routes, "");
}"""
LONG = "a_name_with_no_place_to_break_it_" * 3


async def something_for_each_page(crew):
    """Gives a value for each parameter of a route."""
    project = await crew.project(FILES, [APP], name=LONG[:60])
    asks = Call("ask_user", {"question": f"Is {LONG} right?"})
    crew.model.script("dev-app", writes({f"{LONG}.txt": LONG * 3}), asks)
    session = await direct(project, f"Add {LONG}")
    request = await pull_request(session)
    await session.propose("terminal", command=f"git push origin {LONG}")
    await at_rest(await direct(project, "Ask first"))
    return {"projectId": project.id, "sessionId": session.id, "pullRequestId": request.id}


@pytest.mark.timeout(900)
async def test_each_passes_axe_in_light_and_dark_and_is_readable_on_a_phone(crew, tab):
    ids = await something_for_each_page(crew)
    paths = await tab.page.evaluate(_PATHS)
    assert {"/", "/projects/:projectId/settings/permissions"} <= set(paths)

    for path in paths:
        await tab.open(re.sub(r":(\w+)", lambda name: ids[name[1]], path))
        await tab.page.get_by_role("heading", level=1).wait_for()
        await tab.inspect("page" + re.sub(r"\W+", "-", path), strictly=True)

    assert tab.faults == []
