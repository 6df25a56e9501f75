"""Tasks and gates that have sandboxes of their own, on a real broker and real Docker."""

from crewdock_broker.sandbox import spec
from crewdock_contracts import effects, queries, subjects
from crewdock_contracts.environment import Environment
from crewdock_contracts.evidence import Suite
from tests.integration.sandbox.harness import command
from tests.support import images
from tests.support.git import git, new_repository


def environment(image=images.BUSYBOX, **fields):
    return Environment(image=image, **fields)


async def with_repository(broker, tmp_path, mode="container"):
    root = broker.mount_root if mode == "mounted" else tmp_path
    folder = new_repository(root / f"repository-{tmp_path.name}", {"main.sh": "true\n"})
    project = broker.project(mode, **{"path" if mode == "mounted" else "repository": str(folder)})
    await project.ask(subjects.ENSURE_REPOSITORY)
    project.head, project.folder = git(folder, "rev-parse", "HEAD"), folder
    return project


class Task:
    def __init__(self, project, name, environment):
        self.project, self.name, self.environment = project, name, environment

    @classmethod
    async def of(cls, project, name="task", **fields):
        branches = {"branch": f"crewdock/task/{name}", "start_from": "crewdock/session"}
        await project.perform(effects.PrepareCheckout(checkout=name, suites=[], **branches))
        return cls(project, name, environment(**fields))

    def command(self, line):
        return command(line, self.name, environment=self.environment)

    async def run(self, line):
        return await self.project.run(line, checkout=self.name, environment=self.environment)

    async def output(self, line):
        return await self.project.output(line, checkout=self.name, environment=self.environment)

    async def end(self):
        asked = queries.EndSandbox(site=self.project.site, checkout=self.name)
        await self.project.ask(subjects.END_SANDBOX, asked)

    def container(self, service=None):
        [found] = [
            each
            for each in self.project.containers()
            if (each.labels.get(spec.CHECKOUT), each.labels.get(spec.SERVICE))
            == (self.name, service)
        ]
        return found


def gates_of(project):
    """One of them may be standing by for the next gate."""
    return [each for each in project.containers() if ".gate-" in each.name]


def of_tasks(containers):
    return [each for each in containers if ".gate-" not in each.name]


def gate(project, line, **fields):
    suite = Suite(module="app", test_command=line, environment=environment(**fields))
    return effects.Gate(commit=project.head, base=None, suites=[suite], infra=False)


async def gated(project, line, **fields):
    checks = (await project.perform(gate(project, line, **fields)))["checks"]
    return next(check for check in checks if check["name"] == "tests")
