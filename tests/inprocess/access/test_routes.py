"""Every route checks who calls it, before it looks at anything else."""

import re

import pytest

from crewdock_contracts.flow import FLOW, Flow
from crewdock_contracts.policy import ROLES, reaches
from tests.support.crew import ok, refusal
from tests.support.routes import IN_A_PROJECT, answer_to, document, real_ids, routes

NOT_VALID = {"content": b"{", "params": {"limit": "many"}}


def with_unknown_ids(route):
    return re.sub(r"\{\w+\}", "unknown", route.path)


async def test_only_signing_in_and_the_probes_need_no_token(crew):
    async with crew.stack.client(None) as nobody, crew.stack.client("crw_unknown") as stranger:
        assert ok(await answer_to(nobody, "GET", "/openapi.json"))["paths"].keys() == (
            document()["paths"].keys()
        )
        for route in routes():
            for http in (nobody, stranger) if route.role != "none" else ():
                answer = await answer_to(http, route.method, with_unknown_ids(route), **NOT_VALID)
                assert refusal(answer) == (401, "unauthenticated"), route
                assert answer.headers["Content-Type"] == "application/problem+json"

    sign_on = ("/v1/sign-on", "/v1/sign-on/start", "/v1/sign-on/callback")
    open_to_all = {route.path for route in routes() if route.role == "none"}
    assert open_to_all == {"/healthz", "/readyz", "/v1/login", "/v1/forge/webhook", *sign_on}


def test_a_viewer_can_change_nothing_but_their_own_credentials():
    not_reading = {r.path for r in routes() if r.role == "viewer" and r.method != "GET"}
    own = {"/v1/logout", "/v1/login-links", "/v1/tokens", "/v1/tokens/{token_id}"}
    asking = ("policy/explain", "policy/replay", "git/git-upload-pack")
    assert not_reading == own | {f"/v1/projects/{{project_id}}/{path}" for path in asking}


async def test_a_role_that_is_too_low_is_refused_before_validation(crew):
    for role in ROLES:
        http = crew.http if role == "owner" else await crew.user(role)
        for route in (route for route in routes() if route.role != "none"):
            answer = await answer_to(http, route.method, with_unknown_ids(route), **NOT_VALID)
            wanted = (200, 201, 204, 404, 422) if reaches(role, route.role) else (403,)
            wanted = (404,) if IN_A_PROJECT.search(route.path) else wanted
            assert answer.status_code in wanted, (role, route, answer.text)


@pytest.mark.slow
async def test_a_project_role_overrides_the_installations_on_every_route(crew):
    ids, other = await real_ids(crew), await crew.project()
    lowered, raised = await crew.user("maintainer"), await crew.user("viewer")
    for http, role in ((lowered, "viewer"), (raised, "owner")):
        path = f"/projects/{ids['project_id']}/members/{http.user_id}"
        ok(await crew.http.put(path, json={"role": role}))

    for route in (route for route in routes() if IN_A_PROJECT.search(route.path)):
        path = route.path.format(**ids)
        answer = await answer_to(lowered, route.method, path, **NOT_VALID)
        assert (answer.status_code == 403) == (route.role != "viewer"), route
        answer = await answer_to(raised, route.method, path, **NOT_VALID)
        assert answer.status_code in (200, 201, 204, 404, 409, 422), (route, answer.text)

    assert refusal(await raised.post(f"{other.path}/sessions")) == (403, "forbidden")
    assert ok(await lowered.post(f"{other.path}/sessions"))["status"] == "open"


async def test_the_flow_is_served_as_it_is_declared(crew):
    assert Flow.model_validate(ok(await crew.http.get("/flow"))) == FLOW
