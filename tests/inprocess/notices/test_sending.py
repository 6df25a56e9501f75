"""How notices get there, on real servers on loopback. The model is scripted."""

import asyncio
import logging
from datetime import timedelta

import pytest
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from crewdock_api import status
from crewdock_api.notices import courier, sending
from crewdock_api.notices.webhooks import new_secret
from tests.inprocess.notices.telling import all_is_told, notify, queued
from tests.support.crew import ok
from tests.support.receivers import PATH_SECRET
from tests.support.server import free_port
from tests.support.work import APP, FILES, direct, writes

SHOUT = "@everyone <!channel> <at>Ann</at> <script>x</script>\r\nBcc: x@example.com"


async def tried(project, address):
    return ok(await project.post(f"/notify/{address['id']}/test"))


async def test_a_webhook_verifies_and_keeps_its_id_across_retries(crew, receivers):
    receiver, secret = await receivers(500, 302, 200), new_secret()
    project = await crew.project(notify=[{"url": receiver.url(), "secret": secret}])

    await project.session()
    await all_is_told(crew)

    bodies = [Webhook(secret).verify(each.body, each.headers) for each in receiver.got]
    assert bodies == [bodies[0]] * 3
    assert len({each.headers["webhook-id"] for each in receiver.got}) == 1
    [address] = await project.items("/notify")
    assert address["failure"] == "It answered 302 Found"
    assert address["sent_at"] > address["failed_at"]


async def test_a_plain_webhook_is_signed_and_a_new_secret_replaces_the_old(crew, receivers):
    receiver, project = await receivers(), await crew.project()
    [address] = await notify(project, receiver.url())
    assert await tried(project, address) == {"sent": True, "failure": None}

    hook = Webhook((await project.put(f"/notify/{address['id']}/secret"))["secret"])
    await tried(project, address)

    before, after = receiver.got
    assert hook.verify(after.body, after.headers)["type"] == "test"
    with pytest.raises(WebhookVerificationError, match="No matching signature"):
        hook.verify(before.body, before.headers)


async def test_a_notice_is_given_up_after_its_last_attempt_and_counted(crew, receivers):
    receiver, outcomes = await receivers(503), ("sent", "failed", "given_up")

    async def counts():
        count = crew.stack.api.metric
        return [await count("crewdock_notices_total", outcome=each) for each in outcomes]

    before = await counts()
    await (await crew.project(notify=[receiver.url(), (await receivers()).url()])).session()
    await all_is_told(crew)

    assert len(receiver.got) == 3
    assert [now - was for now, was in zip(await counts(), before, strict=True)] == [1, 3, 1]


async def test_a_notice_that_is_being_retried_is_counted(crew, receivers):
    receiver = await receivers(503, None)
    await (await crew.project(notify=[receiver.url()])).session()
    await receiver.until(2)

    await status.refresh_gauges(crew.stack.api.inside)

    assert await crew.stack.api.metric("crewdock_notices_waiting", state="retried") == 1


@pytest.mark.slow
async def test_dead_and_hanging_endpoints_hold_up_neither_work_nor_the_others(
    crew, receivers, monkeypatch
):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 3600)
    monkeypatch.setattr(courier, "LEASE", timedelta(hours=1))
    hook, chat, alive = await receivers(None), await receivers(None), await receivers()
    dead = f"http://127.0.0.1:{free_port()}/"
    addresses = [hook.url(), f"{chat.url('json')}?rto=3600", dead, alive.url()]
    project = await crew.project(FILES, [APP], notify=addresses)
    await project.session()
    await asyncio.gather(hook.until(), chat.until(), alive.until())

    crew.model.script("dev-app", writes({"a.txt": "a"}))
    await direct(project)

    assert (await alive.until(2)).json["type"] == "session.delivered"
    assert (len(hook.got), len(chat.got)) == (1, 1)


@pytest.mark.parametrize("scheme", ["http", "json"])
async def test_an_endpoint_that_hangs_is_left_at_the_time_limit(
    crew, receivers, monkeypatch, scheme
):
    project = await crew.project()
    [address] = await notify(project, f"{(await receivers(None)).url(scheme)}?rto=3600")
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.2)

    assert await tried(project, address) == {
        "sent": False,
        "failure": "It did not answer within 0.2 s.",
    }


async def test_a_failure_names_its_cause_and_nothing_shows_the_address(crew, receivers, caplog):
    caplog.set_level(logging.WARNING)
    project, port, refusing = await crew.project(), free_port(), await receivers(403)
    added = await notify(
        project,
        f"http://user:{PATH_SECRET}@127.0.0.1:{port}/{PATH_SECRET}",
        f"{refusing.url('json')}?optional=yes&retry=2",
        f"mailto://user:{PATH_SECRET}@127.0.0.1:{port}?from={PATH_SECRET}@example.com",
    )

    failures = [(await tried(project, address))["failure"] for address in added]

    for failure, cause in zip(failures, ("ConnectError", "403", "Connection"), strict=True):
        assert cause in failure
    assert [address["failure"] for address in await project.items("/notify")] == failures
    assert len(refusing.got) == 1
    assert "a notice was not sent" in caplog.text
    assert PATH_SECRET.lower() not in f"{failures} {caplog.text}".lower()


@pytest.mark.parametrize(("options", "kind"), [("", "plain"), ("&format=html", "html")])
async def test_a_mail_has_the_link_and_a_title_stays_text(crew, mail_server, options, kind):
    project = await crew.project(notify=[mail_server.url(options)])
    session = await project.session(title=SHOUT)
    await mail_server.until()

    await session.propose("terminal", command=f"echo '{SHOUT}'")

    mail = await mail_server.until(2)
    body = mail.get_body([kind]).get_content()
    assert (mail["To"], mail["Bcc"]) == ("team@example.com", None)
    assert mail["Subject"].startswith("Test: “@\u200beveryone")
    assert mail["Subject"].endswith("needs you")
    assert f"{crew.stack.url}/sessions/{session.id}" in body
    assert ("&lt;" if kind == "html" else "<") + "\u200bscript" in body


@pytest.mark.parametrize("scheme", ["http", "json", "mmost"])
async def test_a_title_mentions_nobody_in_a_chat(crew, receivers, scheme):
    receiver = await receivers()
    project = await crew.project(name="@here", notify=[receiver.url(scheme)])

    session = await project.session(title=SHOUT)

    sent = str((await receiver.until()).json)
    assert "everyone" in sent
    assert f"/sessions/{session.id}" in sent
    assert [m for m in ("@here", "@everyone", "<!channel", "<at>", "<script") if m in sent] == []


async def test_a_chat_that_takes_only_markdown_gets_a_link_that_works(crew, receivers):
    receiver = await receivers()
    url = f"rocket://aaaaaaaa/bbbbbbbb@127.0.0.1:{receiver.port}"

    session = await (await crew.project(notify=[url])).session()

    link = f"[Open in Crewdock]({crew.stack.url}/sessions/{session.id})"
    assert (await receiver.until()).json["text"].endswith(link)


@pytest.mark.slow
async def test_a_restart_neither_repeats_a_notice_nor_loses_one(
    private_crew, receivers, monkeypatch
):
    crew = await private_crew()
    monkeypatch.setattr(courier, "RETRY_AFTER_SECONDS", (0,) * 100_000)
    alive, down = await receivers(), await receivers(503)
    await (await crew.project(notify=[alive.url(), down.url()])).session()
    await asyncio.gather(alive.until(), down.until())

    await crew.stack.api.terminate()
    down.statuses, refused = [200], len(down.got)
    await crew.stack.api.start()
    await all_is_told(crew)

    assert (len(alive.got), len(down.got)) == (1, refused + 1)
    assert len({each.headers["webhook-id"] for each in down.got}) == 1


@pytest.mark.slow
async def test_an_attempt_that_its_replica_did_not_finish_is_made_again(
    private_crew, receivers, monkeypatch
):
    crew = await private_crew()
    monkeypatch.setattr(courier, "LEASE", timedelta(0))
    monkeypatch.setattr(courier, "_FAREWELL_SECONDS", 0)
    receiver = await receivers(None, 200)
    await (await crew.project(notify=[receiver.url()])).session()
    first = await receiver.until()

    await crew.stack.api.kill()
    await crew.stack.api.start()
    await all_is_told(crew)

    assert [each.headers["webhook-id"] for each in receiver.got] == [
        first.headers["webhook-id"]
    ] * 2


async def test_an_address_that_is_removed_takes_its_waiting_notices_along(
    crew, receivers, monkeypatch
):
    monkeypatch.setattr(courier, "RETRY_AFTER_SECONDS", (3600,))
    receiver = await receivers(503)
    project = await crew.project(notify=[receiver.url()])
    await project.session()
    await receiver.until()
    assert len(await queued(crew)) == 1

    await notify(project)

    assert await queued(crew) == []


@pytest.mark.slow
async def test_two_replicas_tell_each_thing_once(database_url, private_crew, receivers):
    crew, receiver = await private_crew(database_url, api=2), await receivers()
    project = await crew.project(notify=[receiver.url()])

    sessions = await asyncio.gather(*(project.session() for _ in range(8)))
    await asyncio.gather(all_is_told(crew), all_is_told(crew))

    told = [each.json["data"]["session_id"] for each in receiver.got]
    assert sorted(told) == sorted(session.id for session in sessions)
    assert crew.stack.errors() == []
