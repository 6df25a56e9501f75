"""Setting a project's addresses, and keeping them secret."""

import asyncio
import io
import json
import re

import pytest
from standardwebhooks.webhooks import Webhook

from crewdock_api.notices.webhooks import new_secret
from crewdock_api.record import snapshot
from tests.inprocess.notices.telling import notify
from tests.support.crew import ok, refusal
from tests.support.receivers import PATH_SECRET

HOOK = f"http://127.0.0.1:9/{PATH_SECRET}"
CHAT = f"mmost://127.0.0.1:9/{PATH_SECRET}"


async def test_only_an_owner_sets_addresses(crew):
    project, maintainer = await crew.project(), await crew.user("maintainer")
    before = await notify(project, HOOK)

    for wish in ({"notify": []}, {"notify": [CHAT]}):
        assert refusal(await maintainer.patch(project.path, json=wish)) == (403, "forbidden")
        created = await maintainer.post("/projects", json={"name": "Mine", **wish})
        assert refusal(created) == (403, "forbidden")
    ok(await maintainer.patch(project.path, json={"review": True}))

    assert await project.items("/notify") == before


async def test_addresses_are_added_and_removed_one_by_one_or_replaced_as_a_list(crew):
    project, other = await crew.project(), await crew.project()
    [hook] = await notify(project, HOOK, HOOK)

    chat = ok(await project.post("/notify", url=CHAT, name="Team"))
    assert refusal(await project.post("/notify", url=CHAT)) == (409, "conflict")
    assert await notify(project, CHAT, HOOK) == [hook, chat]
    assert refusal(await crew.http.delete(f"{other.path}/notify/{hook['id']}"))[0] == 404
    ok(await crew.http.delete(f"{project.path}/notify/{hook['id']}"))

    assert await project.items("/notify") == [chat]
    assert (chat["name"], chat["kind"], chat["hint"]) == ("Team", "apprise", "mmost://…")


async def test_a_project_has_at_most_twenty_addresses(crew):
    project = await crew.project(notify=[f"{HOOK}{number}" for number in range(20)])

    refused = await project.post("/notify", url=HOOK)

    assert (refused.status_code, "at most 20" in refused.text) == (422, True)


async def test_an_address_is_in_one_table_and_in_no_answer(crew):
    secret, once = new_secret(), {"Idempotency-Key": "once"}
    body = {"name": "Shop", "notify": [CHAT]}
    answers = [await crew.http.post("/projects", json=body, headers=once)]
    project = crew.adopt(ok(answers[0])["id"])
    signed = {"url": HOOK, "secret": secret}
    answers += [
        await crew.http.post(f"{project.path}/notify", json=signed, headers=once),
        await crew.http.patch(project.path, json={"notify": [signed, CHAT, f"{HOOK}2"]}),
        *[await crew.http.get(project.path + path) for path in ("", "/notify", "/audit")],
    ]
    record = io.BytesIO()
    await asyncio.to_thread(snapshot.dump, crew.stack.database_url, record)

    shown = json.dumps([ok(answer) for answer in answers])
    assert "notice_address.added" in shown
    assert (PATH_SECRET in shown, secret in shown) == (False, False)
    assert record.getvalue().count(PATH_SECRET.encode()) == 3
    assert record.getvalue().count(secret.encode()) == 1


async def test_a_bad_address_is_refused_with_its_cause_and_changes_nothing(crew, tmp_path):
    project = await crew.project()
    before = await notify(project, HOOK)
    causes = [
        (PATH_SECRET, "must be one URL"),
        (f"{HOOK} {CHAT}", "must be one URL"),
        (f"pigeon://{PATH_SECRET}", "knows no service pigeon://"),
        (f"http:///{PATH_SECRET}", "names no host"),
        (f"http://127.0.0.1:{PATH_SECRET}/", "port cannot be read"),
        ("http://127.0.0.1:70000/", "between 1 and 65535"),
        (f"json://{PATH_SECRET}@", "not of the form"),
        (f"{CHAT}?overflow={PATH_SECRET}&mode={PATH_SECRET}", "mode"),
        ("syslog://", "acts on the server itself"),
        ("DBUS://", "acts on the server itself"),
        (f"file://{tmp_path}/{PATH_SECRET}", "acts on the server itself"),
        (f"mailto://u:p@127.0.0.1:9?pgppub={tmp_path}/key", "pgppub would read a file"),
        (f"workflows://127.0.0.1:9/a/b?Template={tmp_path}/card", "template would read a file"),
        ({"url": HOOK, "secret": PATH_SECRET}, "must be whsec_"),
        ({"url": HOOK, "secret": f"whsec_{'a' * 33}"}, "not base64"),
        ({"url": CHAT, "secret": new_secret()}, "only a webhook"),
    ]

    for address, cause in causes:
        answer = await crew.http.patch(project.path, json={"notify": [CHAT, address]})
        assert refusal(answer) == (422, "invalid"), address
        assert re.match(rf"notify\.1\b.*{cause}", answer.json()["detail"]), answer.text
        assert PATH_SECRET.lower() not in answer.text.lower()
    assert await project.items("/notify") == before


@pytest.mark.slow
async def test_the_command_line_adds_tests_lists_and_removes_an_address(crew, crewdock, receivers):
    project, receiver = await crew.project(), await receivers(200, 410)

    added = await crewdock("notify", "add", project.id, receiver.url(), "--name", "ci")
    await crewdock("notify", "test", project.id, "ci")
    failed = await crewdock("notify", "test", project.id, "ci", code=1)
    listed = await crewdock("notify", "list", project.id)
    await crewdock("notify", "remove", project.id, "ci")

    hook = Webhook(re.search(r"whsec_\S+", added.out)[0])
    assert hook.verify(receiver.got[0].body, receiver.got[0].headers)["type"] == "test"
    assert "410 Gone" in failed.err
    assert re.search(r"ci +http://… +failed .*410 Gone", listed.out)
    assert await project.items("/notify") == []
