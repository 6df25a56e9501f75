"""Short ways to script dev agents, and to follow their work to the default branch."""

import asyncio
import contextlib
import re

import httpx

from crewdock_broker.sandbox.spec import CHECKOUT
from tests.support.crew import Resource, git, module, ok
from tests.support.engine import list_containers
from tests.support.model import Call, Reply
from tests.support.waiting import eventually

DONE = Call("report_done", {"summary": "It is done."})
FILES = {"greet.sh": "echo hi\n", "check.sh": "sh greet.sh | grep -q h\n"}
APP = module("app", test_command="sh check.sh")
KEY = "AKIA" + "Q3EGRZ7XK2M4TW6B"
DOCKERFILE = {"Dockerfile": "FROM busybox:1.36\n"}


def writes(files):
    """One reply that writes the files and claims that the task is done."""
    calls = [Call("write_file", {"path": path, "content": text}) for path, text in files.items()]
    return Reply(calls=[*calls, DONE])


def infra_files(files):
    listed = [{"path": path, "content": text} for path, text in files.items()]
    return Call("propose_infra_pr", {"title": "Add infra", "files": listed})


async def ready(crew, files=FILES, modules=(APP,), **settings):
    """A session whose project has its repository and a running container."""
    session = await crew.session(files=files, modules=list(modules), **settings)
    ok(await session.project.post("/repository"))
    await session.start_container()
    return session


async def task_when(session, task_id, status, count=1):
    await session.until("task.status", count=count, task_id=task_id, status=status)
    return ok(await session.http.get(f"/tasks/{task_id}"))


async def pull_request(session, kind="code", status="open", count=1):
    event = await session.until("pull_request.status", count=count, kind=kind, status=status)
    return Resource(session.http, "pull-requests", event["payload"]["pull_request_id"])


async def deliver(crew, session, files, title="Change it", count=1):
    crew.model.script("dev-app", writes(files))
    await session.plan((title, "app"))
    return await pull_request(session, count=count)


async def merge(session, request):
    """Merges the commit that it is at, and gives the pull request as it is afterwards."""
    action = ok(await request.post("/merge", commit=(await request.get())["commit"]))
    await session.approve(action)
    await session.ended(action)
    return await request.get()


async def clone(crew, project, folder):
    url = f"{crew.stack.url}/v1{project.path}/git".replace("//", f"//me:{crew.stack.token}@")
    await asyncio.to_thread(git, folder.parent, "clone", url, folder.name)
    return folder


def statuses(report):
    return {(check["name"], check["subject"]): check["status"] for check in report["checks"]}


async def direct(project, brief="Change it", **body):
    return await project.session(brief=brief, route="direct", **body)


async def at_rest(session):
    """The session, once the api has nothing more to do for it."""

    async def rested():
        with contextlib.suppress(httpx.TransportError):
            found = await session.get()
            return found["progress"]["state"] != "working" and found

    return await eventually(rested, "the session to come to rest")


async def progress(session):
    found = (await at_rest(session))["progress"]
    return found["state"], (found["need"] or {}).get("kind")


def plans(*titles, module="app"):
    tasks = [{"title": title, "module": module, "description": title} for title in titles]
    return Call("propose_execution_plan", {"tasks": tasks})


def does_as_briefed(asked):
    """A script for any number of sessions, whose briefs each name a file as `write NAME.txt`."""
    wishes = re.findall(r"write (\w+\.txt)", "\n".join(asked.user_texts))
    if asked.agent == "dev-lead" and not asked.calls:
        return plans(f"write {wishes[0]}")
    if asked.agent.startswith("dev-") and asked.agent != "dev-lead":
        return writes({name: name for name in wishes})
    return None


async def in_task_sandbox(docker, task_id, command):
    """Its exit code, behind the agent's back. None until the task has a sandbox."""
    for container in list_containers(docker, {"label": f"{CHECKOUT}={task_id}"}):
        return (await asyncio.to_thread(container.exec_run, ["sh", "-c", command])).exit_code
    return None


async def until_it_passes_in(docker, task_id, command):
    async def passes():
        return await in_task_sandbox(docker, task_id, command) == 0

    await eventually(passes, command)
