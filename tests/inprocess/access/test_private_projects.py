"""A private project exists only for its members and the installation's owners."""

import asyncio
import json

import pytest
from prometheus_client import generate_latest

from crewdock_contracts.queries import Presence
from crewdock_contracts.runner import runner_id
from tests.support.crew import Session, ok, refusal
from tests.support.images import BUSYBOX
from tests.support.routes import IN_A_PROJECT, answer_to, real_ids, routes

NAME = "Unannounced product"


async def make_private(http, project):
    return ok(await http.patch(project.path, json={"private": True}))


async def member_of(crew, project, role):
    http = await crew.user(role)
    await project.put(f"/members/{http.user_id}", role=role)
    return http


async def seen_by(http, route, ids):
    answer = await answer_to(http, route.method, route.path.format(**ids), json={})
    headers = {name: value for name, value in answer.headers.items() if name != "date"}
    return answer.status_code, headers, answer.text


async def lists_of(http):
    """The text of everything that can be read without an id, by path."""
    plain = [r.path for r in routes() if r.method == "GET" and "{" not in r.path]
    return {path: (await answer_to(http, "GET", path)).text for path in plain}


async def hold_a_turn(crew, project):
    crew.model.hold("architect")
    await (await project.session()).accept("architect")
    await crew.model.until_request("architect")


@pytest.mark.slow
async def test_a_non_member_learns_nothing_of_it_on_any_route(crew_on_both):
    crew = crew_on_both
    ids, lent = await real_ids(crew), await crew.project(name=NAME, mode="runner")
    project = crew.adopt(ids["project_id"])
    outsiders = [await crew.user("viewer"), await crew.user("maintainer")]
    ok(await outsiders[1].post(f"{lent.path}/runner-token"))
    await hold_a_turn(crew, project)
    runner = Presence(service="runner", instance=runner_id(lent.id), version="")
    own = {name: id for name, id in ids.items() if IN_A_PROJECT.search(f"{{{name}}}")}
    unknown, telltales = ids | dict.fromkeys(own, "unknown"), [NAME, lent.id, *own.values()]

    async def telling(http):
        await crew.stack.api.inside.presences.heard(runner)
        found = await lists_of(http)
        return {path for path, text in found.items() if any(word in text for word in telltales)}

    lists = {"projects", "containers", "sessions", "actions", "status", "tokens"}
    assert await telling(outsiders[1]) >= {f"/v1/{name}" for name in lists}
    for each in (project, lent):
        await make_private(crew.http, each)

    for http in outsiders:
        assert await telling(http) == set()
        for route in (route for route in routes() if "{" in route.path):
            if IN_A_PROJECT.search(route.path):
                answer = await seen_by(http, route, ids)
                assert answer == await seen_by(http, route, unknown), route
                assert answer[0] == 404 or route.role == "none", route
            else:
                assert route.path.startswith(("/v1/users/", "/v1/tokens/")), route
    assert not any(word in generate_latest().decode() for word in telltales)
    assert await telling(crew.http) >= {f"/v1/{name}" for name in lists - {"tokens"}}


def test_no_route_names_two_things_that_could_be_in_different_projects():
    assert [route for route in routes() if len(IN_A_PROJECT.findall(route.path)) > 1] == []


async def test_members_and_owners_see_it_with_their_role_until_it_is_opened_to_all(crew):
    project = await crew.project(private=True)
    member, owner, other = [await crew.user(role) for role in ("viewer", "owner", "maintainer")]
    await project.put(f"/members/{member.user_id}", role="developer")

    async def role_of(http):
        listed = {each["id"]: each["role"] for each in ok(await http.get("/projects"))["items"]}
        assert (await http.get(project.path)).json().get("role") == listed.get(project.id)
        return listed.get(project.id)

    assert [await role_of(http) for http in (member, owner, other)] == ["developer", "owner", None]
    assert refusal(await member.patch(project.path, json={"private": False})) == (403, "forbidden")
    ok(await owner.patch(project.path, json={"private": False}))
    assert await role_of(other) == "maintainer"


async def test_whoever_makes_it_private_stays_in_it(crew_on_both):
    crew = crew_on_both
    maker, changed = await crew.user("maintainer"), await crew.project()
    made = ok(await maker.post("/projects", json={"name": NAME, "private": True}))

    await make_private(maker, changed)

    for project in (crew.adopt(made["id"]), changed):
        assert ok(await maker.get(project.path))["private"]
        members = ok(await maker.get(f"{project.path}/members"))["items"]
        assert [(m["user_id"], m["role"]) for m in members] == [(maker.user_id, "maintainer")]


async def test_its_name_is_free_for_others(crew):
    await crew.project(name=NAME, private=True)

    made = await (await crew.user("maintainer")).post("/projects", json={"name": NAME})

    assert (await crew.adopt(ok(made)["id"]).get())["name"] == NAME


async def test_a_repeated_request_is_not_answered_to_one_who_has_lost_access(crew):
    project = await crew.project(private=True)
    member = await member_of(crew, project, "developer")
    request = {"url": f"{project.path}/sessions", "headers": {"Idempotency-Key": "one"}}
    ok(await member.post(**request))

    ok(await crew.http.delete(f"{project.path}/members/{member.user_id}"))

    assert refusal(await member.post(**request)) == (404, "not_found")


async def test_git_is_refused_alike_for_it_and_for_a_project_that_is_not_there(crew):
    project = await crew.project(files={"a.txt": "a"}, private=True)
    member, other = await member_of(crew, project, "viewer"), await crew.user("viewer")

    async def refs(http, path):
        password = ("git", http.headers["Authorization"].removeprefix("Bearer "))
        return await http.get(f"{path}/git/info/refs?service=git-upload-pack", auth=password)

    assert "refs/heads/main" in (await refs(member, project.path)).text
    assert (await refs(other, project.path)).json() == (await refs(other, "/projects/no")).json()


async def test_a_stream_ends_before_it_tells_what_happened_after_access_was_lost(crew):
    session, reader = await crew.session(), await crew.user("viewer")

    async with reader.stream("GET", f"{session.path}/events/stream") as stream:
        assert stream.status_code == 200
        await make_private(crew.http, session.project)
        await session.propose("terminal", command="echo too late")
        async with asyncio.timeout(60):
            assert b"too late" not in await stream.aread()

    assert "too late" in json.dumps(await session.events())


async def test_work_whose_opener_has_lost_access_is_judged_with_no_role(crew):
    project = await crew.project(routing={"api": BUSYBOX})
    opener = await crew.user("maintainer")
    session = Session(crew.http, project, (await project.session(opener)).id)

    await make_private(crew.http, project)
    await session.accept("infra")

    ended = await session.until("action.ended", action_type="container_start")
    assert ended["payload"]["status"] == "denied"
    assert "the session opener has no role in this project" in ended["payload"]["error"]
