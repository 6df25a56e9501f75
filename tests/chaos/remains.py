"""Reads what a run has left: in the record, in Docker, on the disks and on the forge."""

import asyncio
import json
import tempfile

from crewdock_broker.sandbox.protocol import GATE
from crewdock_broker.sandbox.spec import CHECKOUT, PROJECT
from tests.chaos.checks import OnTheForge, Remains
from tests.chaos.jobs import Issue, matching
from tests.support.crew import git


async def remains_of(cluster, job, struck):
    person, project = job.person, f"/projects/{job.project_id}"
    session, log = await person.get(job.path), await person.read_on(job.path, [])
    lines = "".join(f"{json.dumps(event)}\n" for event in log)
    (cluster.folder / f"{job.name.replace(' ', '-')}.jsonl").write_text(lines)
    requests = {e["payload"]["pull_request_id"] for e in matching(log, "pull_request.status")}
    sandboxes = await asyncio.to_thread(cluster.sandboxes)
    branch = session["branch"] if job.kind in ("direct", "runner") else "main"
    return Remains(
        job=job,
        struck=struck,
        log=log,
        session=session,
        container=await person.get(f"{project}/container"),
        pull_requests=[await person.get(f"/pull-requests/{id}") for id in requests],
        sandboxes=[box for box in sandboxes if box["Labels"][PROJECT] == job.project_id],
        ledger=[e for e in ledger_of(cluster, job.project_id) if e.startswith(job.entries)],
        files=[] if job.stopped_by else await asyncio.to_thread(_files, cluster, project, branch),
        forge=await _on_the_forge(job, session) if isinstance(job, Issue) else None,
    )


def ledger_of(cluster, project_id="*"):
    files = (cache / "ledger" for cache in cluster.caches(project_id))
    return [entry for file in files if file.exists() for entry in file.read_text().split()]


def left_by_finished_work(cluster):
    """With every task merged, no task or gate may have anything."""
    folders = [
        path
        for own in cluster.project_folders()
        for within in ("sandboxes", "workspace", "private/checkouts")
        for name in ("tsk_", GATE)
        for path in own.glob(f"{within}/{name}*")
    ]
    docker = [*cluster.sandboxes(), *cluster.networks()]
    return _named([each for each in docker if CHECKOUT in each["Labels"]], folders)


def left_by_deleted_projects(cluster):
    return _named([*cluster.sandboxes(), *cluster.networks()], cluster.project_folders())


def _named(docker, folders):
    return [
        *(f"the container {each['Names'][0]}" for each in docker if "Names" in each),
        *(f"the network {each['Name']}" for each in docker if "Name" in each),
        *(f"the checkout {folder}" for folder in folders),
    ]


def _files(cluster, project, branch):
    stack = cluster.stack
    url = f"{stack.url}/v1{project}/git".replace("//", f"//me:{stack.token}@")
    with tempfile.TemporaryDirectory() as folder:
        git(folder, "clone", "--branch", branch, url, ".")
        return git(folder, "ls-files").split()


async def _on_the_forge(job, session):
    repository, pulls = job.repository, await job.pulls(session)
    told = await job.person.get(f"{job.path}/actions", limit=200)
    commits = {a["payload"]["commit"] for a in told["items"] if a["type"] == "forge_status"}
    return OnTheForge(
        sessions=[each["id"] for each in await job.sessions()],
        pulls=pulls,
        issue_comments=await repository.comments(job.issue),
        pull_comments=[c for pull in pulls for c in await repository.comments(pull.number)],
        statuses=[(c, *each) for c in commits for each in await repository.statuses_ever(c)],
    )
