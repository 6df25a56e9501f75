"""Autonomy, permissions and architecture files, and trying a policy out."""

import codecs
import json

import pytest
import yaml

from tests.support.crew import module, ok, refusal
from tests.support.images import BUSYBOX

PERMISSIONS = {"allow": ["Terminal(npm test:*)"], "ask": [], "deny": ["WriteFile(clés/**)"]}
ARCHITECTURE = {"modules": [module("app", responsibility="Café.", test_command="cd a\nmake\n")]}


def as_people_save_it(document):
    as_json = json.dumps(document, indent=2, ensure_ascii=False)
    for text in (as_json, yaml.safe_dump(document, allow_unicode=True)):
        windows = text.replace("\n", "\r\n")
        yield from (text.encode(), windows.encode(), windows.encode("utf-8-sig"))
        yield codecs.BOM_UTF16_LE + windows.encode("utf-16-le")
        yield codecs.BOM_UTF16_BE + text.encode("utf-16-be")


@pytest.mark.parametrize(
    ("name", "document"), [("permissions", PERMISSIONS), ("architecture", ARCHITECTURE)]
)
async def test_a_file_reads_the_same_however_it_was_saved(crew, name, document):
    project = await crew.project()
    clean = await project.put(f"/{name}", **document)

    for content in as_people_save_it(document):
        read = ok(await crew.http.put(f"{project.path}/{name}", content=content))
        assert read | {"version": 1} == clean, content


async def test_a_bad_file_is_refused_by_line_or_key_and_the_last_good_one_stays(crew):
    project = await crew.project(modules=ARCHITECTURE["modules"])
    good = [await project.put("/permissions", **PERMISSIONS), await project.get("/architecture")]

    for name, content, cause in [
        ("permissions", b'{"denny": []}', "denny: unknown key; did you mean deny?"),
        ("permissions", b'{"deny": ["Terminal(rm)"], "deny": []}', "deny is repeated"),
        ("permissions", b"deny: [Terminal(rm)]\ndeny: []\n", "line 2"),
        ("permissions", b'{"deny": ["Terminal(rm"]}', "deny[0]"),
        ("permissions", b'{"deny": ["Termnal(rm)"]}', "did you mean Terminal?"),
        ("permissions", rb'{"deny": ["Termnal(\ud83d)"]}', "deny[0]"),
        ("permissions", b'{"deny": "Terminal(rm)"}', "deny"),
        ("permissions", b'{\n"deny": [],\n}', "line"),
        ("permissions", '{"deny": ["WriteFile(clés)"]}'.encode("cp1252"), "UTF-8"),
        ("permissions", b"", "empty"),
        ("architecture", b"modules:\n- {name: a, stack: b, responsibilty: c}", "responsibilty"),
        ("architecture", b"modules: []\nmodules: []\n", "modules is repeated"),
    ]:
        answer = await crew.http.put(f"{project.path}/{name}", content=content)
        assert refusal(answer) == (422, "bad_permissions" if name == "permissions" else "invalid")
        assert cause in answer.json()["detail"]

    assert [await project.get("/permissions"), await project.get("/architecture")] == good


async def test_switching_to_manual_leaves_the_seeds_and_ask_outlives_an_acceptance(crew):
    session = await crew.session(routing={"app": BUSYBOX})
    project = session.project
    await project.put("/permissions", ask=["ContainerStart()"])
    await session.accept("infra")

    manual = await project.put("/autonomy", agent="infra", action_type="*", mode="require_approval")

    assert {rule["action_type"]: rule["mode"] for rule in manual["still_apply"]} == {
        "container_start": "auto_approve",
        "open_infra_pr": "auto_approve",
        "terminal": "deny",
    }
    for type, verdict in [("open_infra_pr", "auto_approve"), ("terminal", "deny")]:
        decision = ok(await project.post("/policy/explain", type=type, agent="infra"))
        assert decision["verdict"] == verdict
    reasons = {
        r["stage"]: r["verdict"] for r in (await session.pending("container_start"))["reasons"]
    }
    assert (reasons["autonomy"], reasons["permissions"]) == ("auto_approve", "require_approval")


async def test_explaining_a_write_judges_its_path(crew):
    project = await crew.project()
    asking = {"type": "write_file", "permissions": {"deny": ["WriteFile(src/**)"]}}

    answers = [await project.post("/policy/explain", **asking, command=p) for p in ("src/a", "b")]

    assert [ok(answer)["verdict"] for answer in answers] == ["deny", "require_approval"]


async def test_a_replay_lists_the_verdicts_that_a_draft_would_change_and_changes_none(crew_on_both):
    session = await crew_on_both.session()
    for command in ("ls", "cd web && curl -V", "git push", "make"):
        await session.propose("terminal", command=command)
    draft = {"allow": ["Terminal(ls)", "Terminal(git push)"], "deny": ["Terminal(curl)"]}

    replay = ok(await session.project.post("/policy/replay", **draft))

    assert replay["examined"] == 4
    assert {item["summary"]: item["would_be"]["verdict"] for item in replay["items"]} == {
        "Run ls": "auto_approve",
        "Run cd web && curl -V": "deny",
    }
    assert (await session.project.get("/permissions"))["version"] == 0
    assert len(await session.items("/actions", status="pending")) == 4


async def test_permissions_in_the_repository_count_for_nothing(crew):
    allow_all = json.dumps({"allow": ["Terminal()"]})
    session = await crew.session(files={"permissions.json": allow_all})
    ok(await session.project.post("/repository"))

    assert (await session.propose("terminal", command="ls"))["status"] == "pending"


async def test_a_save_from_an_older_version_is_refused_and_one_that_names_none_is_not(crew):
    project = await crew.project()
    for path, body in (("permissions", {}), ("architecture", {"modules": [module("app")]})):
        url = f"{project.path}/{path}"

        assert ok(await crew.http.put(f"{url}?version=0", json=body))["version"] == 1
        assert refusal(await crew.http.put(f"{url}?version=0", json=body)) == (409, "conflict")
        assert ok(await crew.http.put(f"{url}?version=1", json=body))["version"] == 2
        assert ok(await crew.http.put(url, json=body))["version"] == 3
