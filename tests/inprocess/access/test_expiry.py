"""Tokens that end by themselves, and an owner's reissue of a colleague's sign-in."""

import asyncio
from datetime import UTC, datetime, timedelta, timezone

import pytest

from crewdock_api.identity import tokens
from tests.support.crew import ok, refusal


def in_days(days, zone=UTC):
    return (datetime.now(zone) + timedelta(days=days)).replace(microsecond=0)


def end_of(token):
    return datetime.fromisoformat(token["expires_at"])


async def make_token(http, end=None):
    return await http.post("/tokens", json={"label": "CI", "expires_at": end and end.isoformat()})


@pytest.fixture
def days_pass(monkeypatch):
    return lambda days: monkeypatch.setattr(tokens, "now", lambda: in_days(days))


async def test_an_expiry_is_listed_as_the_same_moment_whatever_its_zone(crew_on_both):
    user, end = await crew_on_both.user("viewer"), in_days(7, timezone(timedelta(hours=9)))

    made = ok(await make_token(user, end))

    first, listed = ok(await user.get("/tokens"))["items"]
    assert (first["expires_at"], end_of(listed), end_of(made)) == (None, end, end)


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        ("2020-01-01T00:00:00Z", "has passed"),
        ("2999-01-01T00:00:00", "timezone"),
        ("9999-12-31T23:00:00-05:00", "year 9999"),
    ],
)
async def test_an_expiry_that_cannot_be_kept_is_refused(crew, end, cause):
    answer = await crew.http.post("/tokens", json={"label": "CI", "expires_at": end})

    assert refusal(answer) == (422, "invalid")
    assert cause in answer.json()["detail"]


async def test_an_expired_token_ends_its_streams_and_browser_sessions_and_says_so(crew, days_pass):
    session, user, end = await crew.session(), await crew.user("viewer"), in_days(1)
    token = ok(await make_token(user, end))["token"]

    async with crew.stack.client(token) as http, crew.stack.client(None) as browser:
        ok(await browser.post("/login", json={"token": token}))
        async with http.stream("GET", f"{session.path}/events/stream") as stream:
            assert stream.status_code == 200
            days_pass(2)
            await session.close()
            async with asyncio.timeout(60):
                assert b"session.closed" not in await stream.aread()

        assert (await browser.get("/me")).status_code == 401
        await tokens.prune(crew.stack.api.inside)
        for path in ("/me", f"{session.path}/events/stream"):
            answer = await http.get(path)
            assert refusal(answer) == (401, "unauthenticated")
            assert f"expired on {end:%Y-%m-%d %H:%M} UTC" in answer.json()["detail"]


async def test_an_expired_token_leaves_the_list_after_a_month(crew, days_pass):
    user = await crew.user("viewer")
    ok(await make_token(user, in_days(1)))

    days_pass(32)
    await tokens.prune(crew.stack.api.inside)

    assert [each["label"] for each in ok(await user.get("/tokens"))["items"]] == ["First token"]


async def test_a_token_makes_none_that_outlasts_it(crew):
    end = in_days(7)
    guest = {"name": "Guest", "role": "viewer", "expires_at": end.isoformat()}
    token = ok(await crew.http.post("/users", json=guest))["token"]

    async with crew.stack.client(token) as http, crew.stack.client(None) as browser:
        browser.headers["X-Crewdock-Client"] = "web"
        ok(await browser.post("/login", json={"token": token}))
        for maker in (http, browser):
            assert end_of(ok(await make_token(maker))) == end
            assert refusal(await make_token(maker, in_days(8))) == (422, "invalid")


async def test_a_reissue_ends_every_old_way_in_and_is_on_the_record(crew_on_both):
    crew, end = crew_on_both, in_days(30)
    user = await crew.user("developer")
    old_link = ok(await user.post("/login-links"))["path"].removeprefix("/login#")
    spare = ok(await make_token(user))["token"]

    async with crew.stack.client(None) as browser:
        ok(await browser.post("/login", json={"token": spare}))
        wish = {"expires_at": end.isoformat()}
        new = ok(await crew.http.post(f"/users/{user.user_id}/reissue", json=wish))

        assert [(await http.get("/me")).status_code for http in (user, browser)] == [401, 401]
        for old in (old_link, spare):
            assert (await browser.post("/login", json={"token": old})).status_code == 401
        for fresh in (new["path"].removeprefix("/login#"), new["token"]):
            assert ok(await browser.post("/login", json={"token": fresh}))["id"] == user.user_id

    [entry] = ok(await crew.http.get("/audit", params={"limit": 1}))["items"]
    assert (entry["type"], entry["payload"]["user_id"]) == ("user.reissued", user.user_id)
    assert entry["actor"]["id"] == ok(await crew.http.get("/me"))["id"]
    assert end_of(new) == end


async def test_a_repeated_reissue_gives_the_same_token_and_stores_it_sealed(crew, sqlite_stack):
    path = f"/users/{(await crew.user('viewer')).user_id}/reissue"

    first, again = [ok(await crew.http.post(path, headers={"Idempotency-Key": "k"})) for _ in "12"]

    files = (sqlite_stack.folder / "data").glob("crewdock.db*")
    assert first == again
    assert first["token"].encode() not in b"".join(file.read_bytes() for file in files)


async def test_an_owner_reissues_neither_their_own_sign_in_nor_that_of_the_setting(crew):
    owner, first = await crew.user("owner"), ok(await crew.http.get("/me"))["id"]

    for user_id, cause in ((owner.user_id, "sign you out"), (first, "CREWDOCK_OWNER_TOKEN")):
        answer = await owner.post(f"/users/{user_id}/reissue")
        assert refusal(answer) == (409, "conflict")
        assert cause in answer.json()["detail"]
