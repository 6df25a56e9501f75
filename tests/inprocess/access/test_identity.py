"""Login links, the cookie, tokens and the audit trail."""

import asyncio
import hashlib
from collections import Counter

import pytest

from tests.support.crew import ok, refusal

FROM_THE_APP = {"X-Crewdock-Client": "web"}


async def link_of(http):
    return {"token": ok(await http.post("/login-links"))["path"].removeprefix("/login#")}


async def test_a_login_link_works_once_even_when_it_is_used_at_the_same_moment(crew_on_both):
    link = await link_of(await crew_on_both.user("viewer"))

    async with crew_on_both.stack.client(link["token"]) as http:
        assert refusal(await http.get("/me")) == (401, "unauthenticated")
        answers = await asyncio.gather(*(http.post("/login", json=link) for _ in range(8)))

    assert Counter(answer.status_code for answer in answers) == {200: 1, 401: 7}


async def test_the_cookie_is_out_of_reach_of_scripts_and_of_other_sites(crew):
    user = await crew.user("viewer")
    async with crew.stack.client(None, crew.stack.url) as browser:
        cookie = (await browser.post("/login", json=await link_of(user))).headers["Set-Cookie"]
        kept = {"Cookie": cookie.partition(";")[0]}

        assert {"HttpOnly", "SameSite=strict"} <= set(cookie.split("; "))
        assert ok(await browser.get("/me"))["id"] == user.user_id
        assert refusal(await browser.post("/login-links")) == (403, "forbidden")
        ok(await browser.post("/logout", headers=FROM_THE_APP))
        assert refusal(await browser.get("/me", headers=kept)) == (401, "unauthenticated")

        behind_tls = {"X-Forwarded-Proto": "https"}
        again = await browser.post("/login", json=await link_of(user), headers=behind_tls)
        assert "Secure" in again.headers["Set-Cookie"].split("; ")


@pytest.mark.slow
async def test_revoking_a_token_ends_its_streams_and_its_browser_sessions(crew_on_both):
    crew = crew_on_both
    session, user = await crew.session(), await crew.user("viewer")
    token = ok(await user.post("/tokens", json={"label": "Laptop"}))

    async with crew.stack.client(token["token"]) as http, crew.stack.client(None) as browser:
        ok(await browser.post("/login", json=await link_of(http)))
        unused = await link_of(http)
        async with http.stream("GET", f"{session.path}/events/stream") as stream:
            assert stream.status_code == 200
            ok(await user.delete(f"/tokens/{token['id']}"))
            async with asyncio.timeout(60):
                await stream.aread()

        assert (await http.get("/me")).status_code == 401
        assert (await browser.get("/me")).status_code == 401
        assert (await browser.post("/login", json=unused)).status_code == 401
    assert ok(await user.get("/me"))["id"] == user.user_id


async def test_only_its_holder_or_an_owner_revokes_a_token(crew):
    holder, other = await crew.user("viewer"), await crew.user("maintainer")
    [token] = ok(await holder.get("/tokens"))["items"]

    assert refusal(await other.delete(f"/tokens/{token['id']}")) == (403, "forbidden")
    ok(await crew.http.delete(f"/tokens/{token['id']}"))
    assert (await holder.get("/me")).status_code == 401


async def test_a_runners_token_opens_no_route(crew):
    project = await crew.project(mode="runner")
    token = ok(await project.post("/runner-token"))["token"]

    async with crew.stack.client(token) as http:
        assert (await http.get(project.path)).status_code == 401
        assert (await http.post("/login", json={"token": token})).status_code == 401


async def test_the_database_holds_a_tokens_digest_and_not_the_token(sqlite_stack):
    user = ok(await sqlite_stack.http.post("/users", json={"name": "New", "role": "viewer"}))

    files = (sqlite_stack.folder / "data").glob("crewdock.db*")
    stored = b"".join(file.read_bytes() for file in files)
    for token in (user["token"].encode(), sqlite_stack.token.encode()):
        assert hashlib.sha256(token).hexdigest().encode() in stored
        assert token not in stored


async def test_changes_to_roles_and_policy_are_on_the_record_with_who_made_them(crew_on_both):
    crew = crew_on_both
    project, user = await crew.project(), await crew.user("viewer")
    owner_id = ok(await crew.http.get("/me"))["id"]
    rule = {"agent": "infra", "action_type": "*", "mode": "deny"}

    await project.put(f"/members/{user.user_id}", role="maintainer")
    ok(await user.put(f"{project.path}/permissions", json={"deny": ["Terminal(curl)"]}))
    ok(await user.put(f"{project.path}/autonomy", json=rule))
    ok(await user.delete(f"{project.path}/autonomy/infra/*"))
    ok(await crew.http.put(f"/users/{user.user_id}/role", json={"role": "developer"}))
    ok(await crew.http.delete(f"/users/{user.user_id}"))

    entries = ok(await crew.http.get("/audit", params={"limit": 6}))["items"][::-1]
    assert [(entry["type"], entry["actor"]["id"]) for entry in entries] == [
        ("member.role_changed", owner_id),
        ("permissions.changed", user.user_id),
        ("autonomy.changed", user.user_id),
        ("autonomy.removed", user.user_id),
        ("user.role_changed", owner_id),
        ("user.removed", owner_id),
    ]
    assert entries[1]["payload"]["permissions"]["deny"] == ["Terminal(curl)"]
    assert (await project.items("/audit"))[:4] == entries[3::-1]
    assert (await user.get("/me")).status_code == 401


async def test_two_people_cannot_have_names_that_read_alike(crew):
    await crew.user("viewer", "Night shift")

    for name in ("Night shift", " night\u00a0 SHIFT"):
        answer = await crew.http.post("/users", json={"name": name, "role": "viewer"})
        assert refusal(answer) == (409, "conflict")
