"""The routes of the OpenAPI document, and a real thing for each kind of id in their paths."""

import functools
import re
from typing import NamedTuple

from crewdock_api.http.app import create_app
from tests.support.crew import ok
from tests.support.work import deliver, ready

IN_A_PROJECT = re.compile(r"\{(project|session|handoff|action|task|pull_request)_id\}")


class Route(NamedTuple):
    method: str
    path: str
    role: str

    @property
    def order(self):
        """Whatever takes something away comes after what needs it."""
        return (self.method == "DELETE", self.path.endswith(("/close", "_id}")), -len(self.path))


@functools.cache
def document():
    return create_app().openapi()


def routes():
    found = [
        Route(method.upper(), path, operation["x-role"])
        for path, operations in document()["paths"].items()
        for method, operation in operations.items()
    ]
    return sorted(found, key=lambda route: route.order)


async def real_ids(crew):
    session = await ready(crew)
    request = await deliver(crew, session, {"a.txt": "a"})
    merge = ok(await request.post("/merge", commit=(await request.get())["commit"]))
    somebody = await crew.user("viewer")
    return {
        "project_id": session.project.id,
        "session_id": session.id,
        "handoff_id": (await session.offer("staff"))["id"],
        "action_id": merge["id"],
        "task_id": (await session.items("/tasks"))[0]["id"],
        "pull_request_id": request.id,
        "user_id": somebody.user_id,
        "token_id": ok(await somebody.post("/tokens", json={"label": "Spare"}))["id"],
        "queued_id": "inp_none",
        "address_id": "adr_none",
        "grant_id": "grt_none",
        "agent": "staff",
        "action_type": "terminal",
        "control": "stop",
    }


async def answer_to(http, method, path, **request):
    """Reads all of it, unless it is a stream."""
    async with http.stream(method, http.base_url.join(path), **request) as answer:
        if "event-stream" not in answer.headers.get("Content-Type", ""):
            await answer.aread()
        return answer
