"""The shipped manifests on a real cluster, in the order of an operator's day.

`make cluster-check` runs this. The model is scripted.
"""

import asyncio
import json

import pytest

from crewdock_broker.sandbox.kubernetes import names
from tests.e2e.ops.cluster import kubectl as k
from tests.e2e.ops.cluster.briefs import BRIEFS, LEDGER, Script, entry_in
from tests.e2e.ops.cluster.images import CREWDOCK, UPGRADED
from tests.e2e.ops.cluster.installation import NAMESPACES, Installation
from tests.support import images
from tests.support.crew import Project, git, make_repository, module, ok, refusal
from tests.support.waiting import eventually
from tests.support.work import at_rest, pull_request

NOT_ENFORCED = "This cluster does not enforce network policies"
ACCEPTED = "Sandboxes may reach any network"


@pytest.fixture(scope="module")
def script():
    return Script()


@pytest.fixture(scope="module")
async def installation(script, tmp_path_factory):
    async with Installation(tmp_path_factory.mktemp("installation")).running(script) as running:
        yield running


@pytest.fixture(scope="module")
async def accepted(installation):
    await installation.apply(CREWDOCK_ACCEPT_OPEN_NETWORK="true")
    return installation


async def new_project(installation, name, files, modules):
    make_repository(installation.repositories / name, files)
    body = {"name": name, "mode": "container", "repository": f"git://{k.NODE_ADDRESS}/{name}"}
    made = ok(await installation.http.post("/projects", json=body))
    project = Project(installation.http, made["id"])
    await project.put("/architecture", modules=modules)
    return project


async def of_broker(installation, what):
    services = (await installation.status())["services"]
    return [said for each in services if each["service"] == "broker" for said in each.get(what, [])]


async def made_by_the_broker():
    return await k.get("pods,networkpolicies", "--selector", names.PART)


async def test_nothing_mounts_the_node_and_all_passes_the_restricted_level(installation):
    volumes = [v for pod in await installation.pods() for v in pod["spec"].get("volumes", [])]
    label = ["label", "--dry-run=server", "--overwrite", "namespace", *NAMESPACES]

    _, warnings = await k.kubectl(*label, "pod-security.kubernetes.io/enforce=restricted")

    assert [volume for volume in volumes if "hostPath" in volume] == []
    assert warnings == ""


async def test_the_probe_refuses_this_cluster_and_clients_say_why(installation):
    [problem] = await eventually(lambda: of_broker(installation, "problems"), "the probe's verdict")
    project = await new_project(installation, "refused", {"a": ""}, [module("app")])
    url = (await project.get())["repository"]

    start = await (await project.session()).do("container_start", image=images.BUSYBOX)
    said = await installation.crewdock("run", url, "Do it", "--direct", codes=(1,))

    assert problem.startswith(NOT_ENFORCED)
    assert (start["status"], start["result"]["error"]) == ("failed", problem)
    assert NOT_ENFORCED in said
    assert await k.get("pods", "--selector", f"{names.PART}=sandbox") == []
    ok(await installation.http.delete(project.path))


async def test_once_the_operator_accepts_that_clients_say_so(accepted):
    [warning] = await of_broker(accepted, "warnings")

    assert warning.startswith(ACCEPTED)
    assert await of_broker(accepted, "problems") == []
    assert ACCEPTED in await accepted.crewdock("doctor", codes=(0, 1))


async def test_what_pods_cannot_do_is_refused_when_it_is_configured(accepted):
    project = await new_project(accepted, "built", {"a": ""}, [module("app")])
    built = {"modules": [module("app", packages=["libpq-dev"])]}
    mounted = {"name": "Mounted", "mode": "mounted", "path": "/srv/shop"}

    answers = [
        await accepted.http.put(f"{project.path}/architecture", json=built),
        await accepted.http.post("/projects", json=mounted),
    ]

    assert [refusal(answer) for answer in answers] == [(422, "invalid")] * 2
    assert "push it to a registry" in answers[0].text
    assert "`runner` mode" in answers[1].text
    ok(await accepted.http.delete(project.path))


def restart(*components):
    async def fault(installation, sessions):
        chosen = f"app.kubernetes.io/component in ({','.join(components)})"
        await k.kubectl("delete", "pods", "--all-namespaces", "--selector", chosen, namespace=None)

    return fault


async def upgrade(installation, sessions):
    await installation.apply(tag=UPGRADED)


async def delete_the_shops_sandbox(installation, sessions):
    pods = await k.get("pods", "--selector", f"{names.PART}=sandbox")
    shops = [each for each in pods if names.id_in(each).project_id == sessions["shop"].project.id]
    [pod] = [each for each in shops if not names.id_in(each).is_gate]
    await k.kubectl("delete", "pod", pod["metadata"]["name"])


FAULTS = (
    restart("engine", "outbox-relay"),
    restart("api", "nats"),
    restart("broker"),
    upgrade,
    delete_the_shops_sandbox,
)


async def until_all_are_in(stage, installation):
    """The three sandboxes' temp folders, as the node has them."""

    def under_way():
        marks = list(installation.files.glob(f"broker/projects/*/sandboxes/*/tmp/in-{stage}"))
        return len(marks) == len(BRIEFS) and [mark.parent for mark in marks]

    return await eventually(under_way, f"three commands of stage {stage}")


@pytest.fixture(scope="module")
async def delivered(accepted, script):
    sessions = {}
    for brief in BRIEFS:
        project = await new_project(accepted, brief.name, brief.files, brief.modules)
        how = {"brief": "Mend the answer.", "route": brief.route, "unattended": True}
        sessions[brief.name] = await project.session(**how)
    for stage, fault in enumerate((*FAULTS, None)):
        folders = await until_all_are_in(stage, accepted)
        if fault:
            await fault(accepted, sessions)
            await accepted.until_settled()
        script.stage, script.is_last = stage + 1, fault is None
        for folder in folders:
            (folder / f"end-{stage}").touch()
    await asyncio.gather(*map(at_rest, sessions.values()))
    return sessions


async def fetched(installation, session, folder):
    request = await (await pull_request(session)).get()
    url = f"{installation.url}/v1{session.project.path}/git"
    git(folder, "init")
    source = url.replace("//", f"//me:{installation.token}@")
    await asyncio.to_thread(git, folder, "fetch", source, request["branch"])
    assert git(folder, "rev-parse", "FETCH_HEAD") == request["commit"]
    return request


@pytest.mark.parametrize("name", [brief.name for brief in BRIEFS])
async def test_through_every_fault_a_brief_becomes_a_tested_branch(
    accepted, delivered, name, tmp_path
):
    session = delivered[name]
    assert (await session.get())["progress"]["state"] == "delivered"

    evidence = (await fetched(accepted, session, tmp_path))["evidence"]

    assert (evidence["verdict"], len(evidence["tests"]["fixed"])) == ("passed", 1)
    assert git(tmp_path, "show", "FETCH_HEAD:answer.py") == "ANSWER = 42"


@pytest.mark.parametrize("name", [brief.name for brief in BRIEFS])
async def test_each_command_ran_once_and_no_event_is_missing(accepted, delivered, name, tmp_path):
    session = delivered[name]
    await fetched(accepted, session, tmp_path)
    ledger = git(tmp_path, "show", f"FETCH_HEAD:{LEDGER}").split()
    commands = [a for a in await session.items("/actions", limit=1000) if a["type"] == "terminal"]
    status_of = {entry_in(each["payload"]["command"]): each["status"] for each in commands}
    # One that was stopped before it started, or in its first moment, has written nothing.
    finished = {
        entry_in(c["payload"]["command"]) for c in commands if c["result"].get("exit_code") == 0
    }

    assert len(set(ledger)) == len(ledger)
    assert len(status_of) == len(commands)
    assert finished <= set(ledger) <= set(status_of)
    assert {entry.split("-")[1] for entry in ledger} == {str(n) for n in range(len(FAULTS) + 1)}
    numbers = [event["seq"] for event in await session.events()]
    assert numbers == list(range(1, len(numbers) + 1))
    assert len(await session.events("pull_request.status", kind="code", status="open")) == 1


async def test_the_agent_was_told_that_its_pod_was_deleted(delivered):
    told = json.dumps(await delivered["shop"].events("tool.result"))

    assert "Its pod was deleted. The command was cut short, and is not run again." in told
    assert "This sandbox had ended, and was started again." in told


async def test_every_service_was_upgraded_and_none_has_crashed_since(accepted, delivered):
    pods = [p for p in await accepted.pods() if "crewdock.dev/service" in p["metadata"]["labels"]]
    states = [pod["status"]["containerStatuses"][0] for pod in pods]

    assert {(s["image"].endswith(f"{CREWDOCK}:{UPGRADED}"), s["restartCount"]) for s in states} == {
        (True, 0)
    }


async def test_a_lost_container_is_recorded_and_nothing_is_left_behind(accepted, delivered):
    async def only_the_teams_container():
        left = [names.id_in(each) for each in await made_by_the_broker()]
        return [(s.project_id, s.checkout) for s in left] == [(delivered["team"].project.id, None)]

    await eventually(only_the_teams_container, "the sandboxes of tasks and gates to go")
    await k.kubectl("delete", "pods", "--selector", f"{names.PART}=sandbox")
    lost = await delivered["team"].project.until_container("failed")
    assert "Its pod was deleted" in lost["failure_reason"]
    for session in delivered.values():
        ok(await accepted.http.delete(session.project.path))

    assert await made_by_the_broker() == []
    assert list((accepted.files / "broker/projects").iterdir()) == []
