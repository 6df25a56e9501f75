"""Drives an installation over HTTP, as a user would. Only the model is scripted.

    session = await crew.session(routing={"api": PYTHON})
    await session.accept("infra")
    await session.until("handoff.offered", to_agent="dev-lead")

`crew` uses an installation on SQLite that a worker's tests share, each with its own projects and
scripted model. `crew_on_both` runs a test on Postgres too. `private_crew(...)` starts an
installation that the test may break.
"""

import contextlib
import os
import secrets
import subprocess

import httpx
import pytest

from tests.support.images import BUSYBOX
from tests.support.postgres import BOTH_DATABASES
from tests.support.stack import Stack
from tests.support.waiting import eventually


def ok(response):
    """The body of an answer that must be a success."""
    assert response.is_success, f"{response.request.url.path}: {response.text}"
    return response.json() if response.content else None


def refusal(response):
    return response.status_code, response.json().get("code")


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    settings = ["-c", "safe.directory=*", "-c", "gc.auto=0"]
    command = ["git", *identity, *settings, "-C", str(folder), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def make_repository(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--message=First commit")
    return folder


def module(name, image=BUSYBOX, **more):
    return {"name": name, "stack": "sh", "responsibility": f"The {name}.", "image": image, **more}


class Resource:
    """Something of the api's with an id, and short ways to call the routes under it."""

    def __init__(self, http, path, id):
        self.http, self.id, self.path = http, id, f"/{path}/{id}"

    async def get(self, path="", **params):
        return ok(await self.http.get(self.path + path, params=params))

    async def items(self, path, **params):
        return (await self.get(path, **params))["items"]

    async def post(self, path, /, **body):
        """The response, whatever its status."""
        return await self.http.post(self.path + path, json=body)

    async def put(self, path, **body):
        return ok(await self.http.put(self.path + path, json=body))


class Project(Resource):
    def __init__(self, http, id):
        super().__init__(http, "projects", id)

    async def session(self, http=None, **body):
        """Opened, and then used, as the owner unless another user's client is given."""
        http = http or self.http
        return Session(http, self, ok(await http.post(f"{self.path}/sessions", json=body))["id"])

    async def container(self):
        return await self.get("/container")

    async def until_container(self, status):
        async def reached():
            container = await self.container()
            return container["status"] == status and container

        return await eventually(reached, f"the container to be {status}")


class Session(Resource):
    def __init__(self, http, project, id):
        super().__init__(http, "sessions", id)
        self.project = project
        self._log = {}

    async def events(self, type=None, by=None, **payload):
        """The log so far, or those events of a type, an actor's id and some payload fields."""
        more = True
        while more:
            page = await self.get("/events", after=len(self._log), limit=1000)
            self._log |= {event["seq"]: event for event in page["items"]}
            more = page["more"]
        return [
            event
            for event in self._log.values()
            if type in (None, event["type"])
            and by in (None, event["actor"]["id"])
            and payload.items() <= event["payload"].items()
        ]

    async def until(self, type, by=None, count=1, **payload):
        """The `count`th such event, whether it has come already or not."""

        async def found():
            with contextlib.suppress(httpx.TransportError):
                return (await self.events(type, by, **payload))[count - 1 : count]

        try:
            return (await eventually(found, f"{type} {by or ''} {payload}"))[0]
        except AssertionError as error:
            lines = [
                f"{e['type']} {e['actor']['id']} {e['payload']}"[:400] for e in self._log.values()
            ]
            raise AssertionError("\n".join([str(error), *lines[-40:]])) from None

    async def until_done(self, agent, count=1):
        return await self.until("agent.done", agent, count)

    async def send(self, agent, text="Hello.", **more):
        return await self.post("/messages", agent=agent, text=text, **more)

    async def stop(self, agent):
        return ok(await self.post(f"/agents/{agent}/stop"))

    async def close(self):
        return ok(await self.post("/close"))

    async def offer(self, agent):
        """Infra's comes from confirming the architecture, and any other is made by hand."""
        if agent == "infra":
            return ok(await self.post("/architecture/confirm"))
        return ok(await self.post("/handoffs", to_agent=agent))

    async def accept(self, agent):
        return ok(await self.http.post(f"/handoffs/{(await self.offer(agent))['id']}/accept"))

    async def propose(self, type, **payload):
        return ok(await self.post("/actions", type=type, payload=payload))

    async def pending(self, type):
        async def found():
            return [a for a in await self.items("/actions", status="pending") if a["type"] == type]

        return (await eventually(found, f"a pending {type}"))[0]

    async def approve(self, action, **body):
        return ok(await self.http.post(f"/actions/{action['id']}/approve", json=body))

    async def reject(self, action, **body):
        return ok(await self.http.post(f"/actions/{action['id']}/reject", json=body))

    async def ended(self, action):
        await self.until("action.ended", action_id=action["id"])
        return ok(await self.http.get(f"/actions/{action['id']}"))

    async def do(self, type, **payload):
        """Proposes as the person, approves if that is needed, and waits for the end."""
        action = await self.propose(type, **payload)
        if action["status"] == "pending":
            await self.approve(action)
        return await self.ended(action)

    async def start_container(self, image=BUSYBOX):
        action = await self.do("container_start", image=image)
        assert action["status"] == "executed", action["result"]

    async def plan(self, *tasks, **more):
        """Runs a person's plan of (title, module, *dependencies). Its description is its title."""
        planned = [
            {"title": title, "module": name, "description": title, "depends_on": needs}
            for title, name, *needs in tasks
        ]
        action = await self.do("propose_execution_plan", tasks=planned, **more)
        assert action["status"] == "executed", action["result"]
        return action["result"]["task_ids"]


class Crew:
    def __init__(self, stack, model, folder):
        self.stack, self.model, self.http = stack, model, stack.http
        self._folder, self._projects, self._clients = folder, [], []

    async def project(self, files=None, modules=None, routing=None, network="none", **settings):
        """`files` become its repository. `routing` is short for modules with only an image."""
        if files:
            folder = make_repository(self._folder / f"repository-{len(self._projects)}", files)
            settings["repository"] = str(folder)
        body = {"name": "Test", "mode": "container", "models": {"*": self.model.name}, **settings}
        project = self.adopt(ok(await self.http.post("/projects", json=body))["id"])
        if modules := modules or [module(name, image) for name, image in (routing or {}).items()]:
            await project.put("/architecture", modules=modules, network=network)
        return project

    def adopt(self, project_id):
        """The project is deleted when the test ends."""
        self._projects.append(Project(self.http, project_id))
        return self._projects[-1]

    async def session(self, **project):
        return await (await self.project(**project)).session()

    async def user(self, role, name=None):
        """A client that acts as a new user, whose id is its `user_id`."""
        user = ok(
            await self.http.post(
                "/users", json={"name": name or f"{role} {secrets.token_hex(3)}", "role": role}
            )
        )
        client = self.stack.client(user["token"])
        client.user_id = user["id"]
        self._clients.append(client)
        return client

    async def tidy(self):
        for client in self._clients:
            await client.aclose()
        for project in self._projects:
            with contextlib.suppress(httpx.TransportError):
                await self.http.delete(project.path)


@pytest.fixture(scope="session")
async def postgres_stack(docker_client, postgres, model_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("postgres-stack")
    with postgres.fresh_database() as url:
        async with Stack(folder, model_server.environment, url) as stack:
            yield stack


@pytest.fixture(scope="session")
async def sqlite_stack(docker_client, model_server, tmp_path_factory):
    async with Stack(tmp_path_factory.mktemp("sqlite-stack"), model_server.environment) as stack:
        yield stack


@pytest.fixture
def stack(request):
    """CREWDOCK_TEST_DATABASE=postgres moves every test that shares a stack to Postgres."""
    return request.getfixturevalue(f"{os.environ.get('CREWDOCK_TEST_DATABASE', 'sqlite')}_stack")


@pytest.fixture(params=BOTH_DATABASES)
def stack_on_both(request):
    return request.getfixturevalue(f"{request.param}_stack")


@contextlib.asynccontextmanager
async def crew_of(stack, model, folder):
    crew, errors_before = Crew(stack, model, folder), stack.errors()
    yield crew
    new_errors = [error for error in stack.errors() if error not in errors_before]
    await crew.tidy()
    assert not new_errors, "\n".join(f"{e['event']}\n{e.get('exception', e)}" for e in new_errors)


@pytest.fixture
async def crew(stack, model, tmp_path):
    """The test fails if a service logs an error meanwhile."""
    async with crew_of(stack, model, tmp_path) as crew:
        yield crew


@pytest.fixture
async def crew_on_both(stack_on_both, model, tmp_path):
    async with crew_of(stack_on_both, model, tmp_path) as crew:
        yield crew


@pytest.fixture(scope="session")
def stack_type(docker_client):
    return Stack


@pytest.fixture
async def private_crew(stack_type, model_server, model, tmp_path_factory):
    """`crew = await private_crew(engine=2, CREWDOCK_SWEEP_SECONDS=0)`. See `Stack` for options."""
    async with contextlib.AsyncExitStack() as stacks:

        async def start(database_url=None, **options):
            folder = tmp_path_factory.mktemp("stack")
            stack = stack_type(folder, model_server.environment, database_url, **options)
            return Crew(await stacks.enter_async_context(stack), model, folder)

        yield start
