"""A real broker process, driven over real NATS by its contracts, in the api's place."""

import asyncio
import os
import secrets
import sys
from collections import defaultdict

from crewdock_broker.sandbox import spec
from crewdock_broker.sandbox.docker import labels
from crewdock_broker.sandbox.protocol import SandboxId
from crewdock_contracts import effects, subjects
from crewdock_contracts.actions import Terminal, WriteFile
from crewdock_contracts.architecture import Resources
from crewdock_contracts.queries import About, Look, Wanted
from crewdock_runtime.bus import Bus
from tests.support import images
from tests.support.engine import list_containers
from tests.support.waiting import eventually

BROKER = (sys.executable, "-c", "from crewdock_broker.main import main; main()")


class Listener:
    """All that brokers say to the api."""

    def __init__(self, nats_url):
        self.nats_url = nats_url
        self.bus = Bus(nats_url, "api")
        self.heard = defaultdict(list)
        self.unwanted = set()

    async def listen(self):
        for contract in (
            subjects.REPORT_OUTCOME,
            subjects.REPORT_CONTAINER,
            subjects.REPORT_WAITING,
            subjects.PROGRESS,
            subjects.PRESENCE,
        ):
            await self.bus.serve(contract, self._keeper(contract))
        await self.bus.serve(subjects.SANDBOXES_WANTED, self._wanted)

    async def _wanted(self, asked):
        unwanted = {name for project_id, name in self.unwanted if project_id == asked.project_id}
        return Wanted(sandboxes=sorted(set(asked.sandboxes) - unwanted))

    def of(self, contract, **facts):
        return [
            message
            for message in self.heard[contract.name]
            if all(getattr(message, key) == value for key, value in facts.items())
        ]

    async def next(self, contract, count=1, **facts):
        await eventually(
            lambda: len(self.of(contract, **facts)) >= count, f"{contract.name} {facts}"
        )
        return self.of(contract, **facts)[count - 1]

    def _keeper(self, contract):
        async def keep(message):
            self.heard[contract.name].append(message)

        return keep


class BrokerProcess:
    def __init__(self, api, directory, docker, **settings):
        self.api, self.directory, self.docker = api, directory, docker
        self.mount_root = directory / "mounts"
        self.mount_root.mkdir()
        self.installation = f"test-{secrets.token_hex(4)}"
        self.environment = {
            **os.environ,
            "CREWDOCK_DATA_DIR": str(directory / "data"),
            "CREWDOCK_NATS_URL": api.nats_url,
            "CREWDOCK_MOUNT_ROOT": str(self.mount_root),
            **dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), ""),
            **images.PROXY_SETTINGS,
            **settings,
        }

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.stop()
        filters = {"label": f"{spec.INSTALLATION}={self.installation}"}
        for container in list_containers(self.docker, filters, all=True):
            container.remove(force=True, v=True)
        for network in self.docker.networks.list(filters=filters):
            network.remove()

    async def start(self):
        self.api.heard[subjects.PRESENCE.name].clear()
        self.process = await asyncio.create_subprocess_exec(*BROKER, env=self.environment)
        kept = self.directory / "data/broker/id"
        self.id = await eventually(
            lambda: kept.exists() and kept.read_text().strip(), "a broker id"
        )
        self.presence = await self.api.next(subjects.PRESENCE, instance=self.id, leaving=False)

    async def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
        await self.process.wait()

    async def kill(self):
        self.process.kill()
        await self.process.wait()

    def project(self, mode="container", **site):
        site = {"installation": self.installation, "project_id": secrets.token_hex(5), **site}
        return Project(self, effects.ProjectRef(mode=mode, **site))

    async def running(self, image=images.BUSYBOX, **resources):
        project = self.project()
        await project.start(image, **resources)
        return project


class Project:
    def __init__(self, broker, site):
        self.broker, self.api, self.site, self.id = broker, broker.api, site, site.project_id
        self.sandbox = SandboxId.of(site)
        self.files = broker.directory / "data/broker/projects" / self.id
        self.checkout = self.files / "workspace/project"

    async def ask(self, contract, message=None):
        return await self.api.bus.ask(contract, message or About(site=self.site), self.broker.id)

    async def send(self, effect, action_id=None):
        action_id = action_id or secrets.token_hex(8)
        order = effects.Execute(action_id=action_id, session_id="s", site=self.site, effect=effect)
        await self.ask(subjects.EXECUTE, order)
        return action_id

    async def cancel(self, action_id):
        await self.ask(subjects.CANCEL, effects.Cancel(action_id=action_id, site=self.site))

    async def outcome(self, action_id, count=1):
        return await self.api.next(subjects.REPORT_OUTCOME, count, action_id=action_id)

    async def perform(self, effect):
        outcome = await self.outcome(await self.send(effect))
        assert outcome.status == "executed", outcome
        return outcome.result

    async def failure(self, effect):
        outcome = await self.outcome(await self.send(effect))
        assert outcome.status == "failed", outcome
        return outcome.result["error"]

    async def start(self, image=images.BUSYBOX, **resources):
        return effects.ContainerStarted(**await self.perform(start(image, **resources)))

    async def run(self, line, **options):
        return effects.CommandResult(**await self.perform(command(line, **options)))

    async def output(self, line, **options):
        result = await self.run(line, **options)
        assert result.exit_code == 0, result
        return result.output

    async def look(self, query):
        asked = Look(site=self.site, query=query, checkout="project")
        return (await self.ask(subjects.LOOK, asked)).text

    async def until_output(self, action_id, text):
        def streamed():
            return "".join(p.text for p in self.api.of(subjects.PROGRESS, action_id=action_id))

        await eventually(lambda: text in streamed(), f"the output {text!r}")

    def containers(self):
        return list_containers(self.broker.docker, labels.filters_of(self.sandbox), all=True)

    def networks(self):
        return self.broker.docker.networks.list(filters=labels.filters_of(self.sandbox))

    def processes(self, beginning):
        """As Docker sees them from outside."""
        [container] = self.containers()
        return [row[-1] for row in container.top()["Processes"] if row[-1].startswith(beginning)]


def start(image=images.BUSYBOX, **resources):
    return effects.StartContainer(image=image, resources=Resources(**resources))


def command(line, checkout="project", timeout_s=120, environment=None):
    terminal = Terminal(command=line, timeout_s=timeout_s)
    return effects.RunCommand(checkout=checkout, terminal=terminal, environment=environment)


def change(path, **fields):
    return effects.ChangeFile(checkout="project", change=WriteFile(path=path, **fields))
