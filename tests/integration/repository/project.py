"""A project as the api drives it, with real git."""

import asyncio

from crewdock_broker import handlers
from crewdock_broker.holds import Holds
from crewdock_broker.repository.fetches import Fetches
from crewdock_broker.storage import Storage
from crewdock_contracts import effects, queries, subjects
from tests.support.git import git, write

SESSION = "crewdock/session"


class NoSandbox:
    """For what must work with no container."""

    def of(self, checkout, environment):
        raise AssertionError("nothing should have run")

    def fresh(self, environment):
        raise AssertionError("nothing should have run")

    async def forget(self, checkout):
        pass


class OnThisMachine(NoSandbox):
    """Runs a test's own setup commands in the checkout, with no container."""

    def __init__(self, folders):
        self._folders = folders

    def of(self, checkout, environment):
        self.checkout, self._folder = checkout, self._folders.checkout(checkout)
        return self

    async def run(self, command, timeout_s, setup=False):
        process = await asyncio.create_subprocess_shell(command, cwd=self._folder)
        return effects.CommandResult(exit_code=await process.wait(), output="")


class Project:
    def __init__(self, root, mode="container", project_id="project-1", **site):
        self.site = effects.ProjectRef(
            installation="tests", project_id=project_id, mode=mode, **site
        )
        self.folders = Storage(root / "data" / "broker", root).folders_of(self.site)
        self.bare = self.folders.private / "repository.git"
        self.shell = NoSandbox()
        self._handlers = {}

    async def serve(self, contract, handler):
        self._handlers[contract] = handler

    async def ask(self, contract, **fields):
        holds = Holds(self.folders.private.parent)
        await handlers.serve(self, lambda _: self.folders, lambda _: self.shell, Fetches(), holds)
        return await self._handlers[contract](contract.message(site=self.site, **fields))

    async def ensure(self):
        return await self.ask(subjects.ENSURE_REPOSITORY)

    async def base(self, base=None, **options):
        return await self.ask(subjects.OPEN_BASE, base=base, **options)

    async def session(self, base=None, branch=SESSION, **options):
        return Session(self, await self.base(base, branch=branch, **options), branch)

    async def perform(self, effect):
        return await handlers.perform(effect, self.folders, self.shell)

    async def prepare(self, task, suites=()):
        effect = effects.PrepareCheckout(
            checkout=task, branch=branch_of(task), start_from=SESSION, suites=suites
        )
        return await self.perform(effect)

    async def commit(self, task, files=None):
        write(self.folders.checkout(task), files or {})
        effect = effects.Commit(
            checkout=task, branch=branch_of(task), message=f"Do {task}", author="dev-app"
        )
        return await self.perform(effect)

    async def catch_up(self, task):
        return await self.merge(self.head(SESSION), branch_of(task), checkout=task)

    async def merge(self, commit, into, **options):
        return await self.perform(
            effects.Merge(commit=commit, into=into, message="Merge", **options)
        )

    async def finish(self, task, files):
        """Takes a task all the way into the session's branch."""
        await self.prepare(task)
        await self.commit(task, files)
        return (await self.merge((await self.catch_up(task)).commit, SESSION)).commit

    async def gate(self, commit, base=None, suites=(), infra=False):
        return await self.perform(
            effects.Gate(commit=commit, base=base, suites=suites, infra=infra)
        )

    async def open(self, branch=SESSION, files=None, title="Title", body="Evidence", **options):
        infra = [{"path": path, "content": content} for path, content in (files or {}).items()]
        effect = effects.OpenPullRequest(
            branch=branch, title=title, body=body, files=infra, **options
        )
        return await self.perform(effect)

    async def read(self, path):
        return (await handlers.look_committed(self.folders, queries.ReadFile(path=path))).text

    def git(self, *arguments):
        return git(self.bare, *arguments)

    def head(self, branch):
        return self.git("rev-parse", branch)

    def paths(self, commit):
        return set(self.git("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1])


class Session:
    """Work that starts from a base, with the fields that the api then sends."""

    def __init__(self, project, base, branch):
        self.project, self.base, self.branch = project, base, branch
        self.fields = {"base": base.commit, "identity": base.identity}

    async def prepare(self, task, suites=()):
        return await self.project.perform(
            effects.PrepareCheckout(
                checkout=task,
                branch=branch_of(task),
                start_from=self.branch,
                suites=suites,
                base=self.base.commit,
            )
        )

    async def commit(self, task, files=None):
        write(self.project.folders.checkout(task), files or {})
        words = {"message": f"Do {task}", "author": "dev-app"}
        effect = effects.Commit(checkout=task, branch=branch_of(task), **words, **self.fields)
        return await self.project.perform(effect)

    async def finish(self, task, files):
        await self.prepare(task)
        await self.commit(task, files)
        merge, head = self.project.merge, self.project.head(self.branch)
        caught_up = await merge(head, branch_of(task), checkout=task, **self.fields)
        return await merge(caught_up.commit, self.branch, **self.fields)

    async def open(self, branch=None, files=None):
        fields = {"target": self.base.target, **self.fields}
        return await self.project.open(branch or self.branch, files, **fields)

    async def move_base(self, task, alone=True):
        names = {"session_branch": self.branch, "task_branch": branch_of(task), "checkout": task}
        start = {"base": self.fields["base"], "target": self.base.target}
        moved = await self.project.ask(subjects.MOVE_BASE, alone=alone, **names, **start)
        self.fields["base"] = moved.base
        return moved

    async def landing(self):
        work = {"commit": self.project.head(self.branch), "base": self.base.commit}
        return await self.project.ask(subjects.LANDING, target=self.base.target, **work)


def branch_of(task):
    return f"crewdock/task/{task}"
