"""An adapter in the test's own process, and what a test needs to know of where it runs."""

import asyncio
import secrets

from crewdock_broker.main import adapter_for
from crewdock_broker.sandbox import spec
from crewdock_broker.sandbox.docker import labels
from crewdock_broker.sandbox.own_folders import OwnFolders
from crewdock_broker.sandbox.protocol import Command
from crewdock_broker.settings import BrokerSettings
from crewdock_broker.storage import Storage
from crewdock_contracts.effects import ProjectRef
from crewdock_contracts.environment import Environment
from tests.support import images
from tests.support.engine import list_containers
from tests.support.waiting import eventually


class Box:
    """A task's sandbox, with its folders."""

    def __init__(self, ground, image=images.BUSYBOX, **fields):
        project = ProjectRef(installation="test", project_id=secrets.token_hex(5), mode="container")
        own = OwnFolders(Storage(ground.directory).folders_of(project), "tsk_1")
        spec.make_own_mounts(own)
        self.own, self.id, self.files = own, own.id, own.workspace
        self.spec = spec.of_own(own, Environment(image=image, **fields))
        self.sandbox, self.waits = ground.adapter.sandbox(own.id), []

    async def start(self):
        async def note(why):
            self.waits.append(why)
            return True

        return await self.sandbox.start(self.spec, note)

    async def run(self, line, timeout_s=300, **fields):
        return await self.sandbox.run(order(line, timeout_s, **fields))

    async def output(self, line, **fields):
        result = await self.run(line, **fields)
        assert result.exit_code == 0, result
        return result.output

    async def underway(self, line, **fields):
        """The task that runs it, once it has printed something."""
        printed = []
        running = asyncio.create_task(self.run(line, on_output=printed.append, **fields))
        await eventually(lambda: any(printed) or running.done(), "the first output")
        return running

    async def processes(self, beginning):
        listed = await self.output("ps -o args")
        return [line for line in listed.splitlines() if line.startswith(beginning)]

    async def until_ended(self):
        async def ended():
            seen = await self.sandbox.observe()
            return seen.state != "running" and seen

        return await eventually(ended, "the sandbox to end")


def order(line, timeout_s, **fields):
    usual = {"variables": {}, "marks": "", "stop": asyncio.Event(), "on_output": lambda _: None}
    return Command(line=line, folder="/workspace", timeout_s=timeout_s, **usual | fields)


class Ground:
    def __init__(self, folder, **settings):
        self.directory, self.owner = folder / "broker", secrets.token_hex(8)
        self.directory.mkdir(exist_ok=True)
        self.settings = BrokerSettings(
            data_dir=folder, proxy_image=images.SQUID, relay_image=images.HAPROXY, **settings
        )
        self.adapter, self._boxes = self.new_adapter(), []

    def new_adapter(self):
        return adapter_for(self.owner, self.directory, self.settings)

    def box(self, *arguments, **fields):
        self._boxes.append(Box(self, *arguments, **fields))
        return self._boxes[-1]

    async def started(self, *arguments, **fields):
        box = self.box(*arguments, **fields)
        await box.start()
        return box

    async def clear(self):
        boxes, self._boxes = self._boxes, []
        await asyncio.gather(*(box.sandbox.remove() for box in boxes))

    async def aclose(self):
        await self.clear()
        await self.adapter.close()


class DockerGround(Ground):
    def __init__(self, folder, docker, internet):
        super().__init__(folder, proxy_network=internet.name)
        self._docker, self._internet = docker, internet

    async def web_server(self):
        await asyncio.to_thread(self._internet.host, "suite.test")
        return "suite.test"

    async def parts_of(self, box):
        filters = labels.filters_of(box.id)
        found = list_containers(self._docker, filters, all=True)
        return [*found, *self._docker.networks.list(filters=filters)]

    async def take_away(self, box):
        remove = self._docker.api.remove_container
        await asyncio.to_thread(remove, labels.name_of(box.id), force=True)

    async def gets_out(self, box):
        return "eth" in await box.output("cat /proc/net/route")
