"""A sandbox's services: containers that share its network, and so its `localhost`."""

import contextlib
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from docker.errors import NotFound

from crewdock_broker.sandbox.common import services
from crewdock_broker.sandbox.docker import config, labels
from crewdock_broker.sandbox.docker.engine import Docker, DockerRefused
from crewdock_broker.sandbox.docker.processes import run_briefly
from crewdock_broker.sandbox.protocol import SandboxId, Spec
from crewdock_broker.sandbox.spec import SERVICE
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.architecture import Service
from crewdock_contracts.limits import MIB


@dataclass(frozen=True)
class Services:
    docker: Docker
    sandbox: SandboxId
    ready_s: float

    async def start(self, spec: Spec, beside: dict[str, Any], keep_running: bool) -> None:
        """Those that ran beside a sandbox that has since stopped are cut off from it."""
        kept = {}
        for listed in await self._listed():
            if keep_running and listed["State"] == "running":
                kept[listed["Labels"][SERVICE]] = listed["Id"]
            else:
                await self.docker.call(partial(_remove, listed["Id"]))
        await services.side_by_side(
            self._start(service, kept.get(service.name), spec, beside) for service in spec.services
        )

    async def trouble(self) -> str | None:
        stopped = [each for each in await self._listed() if each["State"] != "running"]
        found = [
            await _Started(self.docker, c["Labels"][SERVICE], c["Id"]).ending() for c in stopped
        ]
        return "\n".join(filter(None, found)) or None

    async def _start(
        self, service: Service, container_id: str | None, spec: Spec, beside: dict[str, Any]
    ) -> None:
        try:
            container_id = container_id or await self.docker.call(
                lambda api: self._create(api, service, spec, beside)
            )
        except DockerRefused as refusal:
            raise EffectFailed(f"The service {service.name} did not start. {refusal}") from None
        started = _Started(self.docker, service.name, container_id)
        await services.until_ready(service, started, self.ready_s)

    def _create(self, api: Any, service: Service, spec: Spec, beside: dict[str, Any]) -> str:
        image = api.inspect_image(service.image)["Config"] or {}
        is_root = (image.get("User") or "0").partition(":")[0] in ("0", "root")
        options = {
            "Image": service.image,
            **command_of(service.command, image.get("Entrypoint") or []),
            "Env": [f"{name}={value}" for name, value in service.env.items()],
            "Healthcheck": {"Test": ["NONE"]},
            "Labels": {**labels.inherited(beside), SERVICE: service.name},
            "HostConfig": {
                **config.confined(spec.resources, config.host_cpus(api)),
                "CapAdd": services.TO_LEAVE_ROOT if is_root else [],
                "NetworkMode": f"container:{beside['Id']}",
            },
        }
        name = f"{labels.name_of(self.sandbox)}.service.{service.name}"
        container_id = str(api.create_container_from_config(options, name)["Id"])
        api.start(container_id)
        return container_id

    async def _listed(self) -> list[Any]:
        filters = {"label": [*labels.filters_of(self.sandbox)["label"], SERVICE]}
        return list(await self.docker.call(lambda api: api.containers(all=True, filters=filters)))


@dataclass(frozen=True)
class _Started:
    docker: Docker
    name: str
    container_id: str

    async def run_briefly(self, script: str, argument: str) -> str:
        try:
            return await run_briefly(self.docker, self.container_id, script, argument)
        except DockerRefused as refusal:
            return str(refusal)

    async def ending(self) -> str | None:
        container = await self.docker.call(lambda api: api.inspect_container(self.container_id))
        state = container["State"]
        if state["Running"]:
            return None
        cause = f"exited with code {state['ExitCode']}"
        if state["OOMKilled"]:
            cause = services.out_of_memory(container["HostConfig"]["Memory"] // MIB)
        return f"The service {self.name} {cause}. {await self.log()}"

    async def log(self) -> str:
        lines = services.LOG_LINES
        return services.end_of(
            await self.docker.call(lambda api: api.logs(self.container_id, tail=lines))
        )


def command_of(line: str | None, entrypoint: list[str]) -> dict[str, list[str]]:
    """Plain words go through the image's entrypoint, which for a database makes its files first."""
    if not line:
        return {}
    words = services.plain_words(line)
    if words and entrypoint and PurePosixPath(words[0]).name != PurePosixPath(entrypoint[0]).name:
        return {"Cmd": words}
    return {"Entrypoint": ["sh", "-c"], "Cmd": [line]}


def _remove(container_id: str, api: Any) -> None:
    with contextlib.suppress(NotFound):
        api.remove_container(container_id, v=True, force=True)
