"""The three containers through which a sandbox reaches its allowed hosts.

The sandbox keeps its loopback as its only interface, so there is no route, resolver or neighbour
to close off. HAProxy carries one port of that loopback over a Unix socket to Squid:

    sandbox, 127.0.0.1:31280 -> inside -> socket -> outside -> squid -> the network
"""

import asyncio
import contextlib
import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.errors import NotFound

from crewdock_broker.network import squid
from crewdock_broker.sandbox.common.way_out import LOG_BYTES, PROXY_MEMORY_MIB, ProxyFiles
from crewdock_broker.sandbox.docker.engine import Docker, DockerRefused
from crewdock_broker.sandbox.docker.processes import run_briefly
from crewdock_broker.sandbox.protocol import NotRunning
from crewdock_broker.settings import BrokerSettings
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.limits import MIB

PORT = 31280
URL = f"http://127.0.0.1:{PORT}"
PART = "dev.crewdock.proxy"
_MADE_FOR = "dev.crewdock.proxy-for"
_PARTS = ("squid", "outside", "inside")
_SOCKET = "unix@/tmp/proxy.sock"
_START_SECONDS = 30
_RELAY = """\
global
    maxconn 512
    nbthread 1
listen relay
    mode tcp
    timeout connect 5s
    timeout client 1h
    timeout server 1h
    bind "$FROM"
    server next "$TO"
"""
# Squid turns this request down itself, which shows that all three are up.
_PROBE = f"""
for try in 1 2 3 4 5 6 7 8 9 10; do
    case $(wget -qO- -Y off {URL}/ 2>&1) in *HTTP/*) echo up; exit; esac
    sleep 0.05
done
"""


@dataclass(frozen=True)
class Beside:
    """The sandbox that a proxy serves."""

    container_id: str
    name: str
    labels: Mapping[str, str]
    files: ProxyFiles
    owner: tuple[int, int]


class Proxies:
    def __init__(self, docker: Docker, settings: BrokerSettings) -> None:
        self._docker, self._settings = docker, settings
        self.images = (settings.proxy_image, settings.relay_image)

    async def ensure(self, beside: Beside, configuration: str) -> None:
        """Replaces a proxy that has died, or is for other hosts or an earlier start."""
        found, wanted = await self._docker.call(lambda api: _look(api, beside, configuration))
        fitting = [c for c in found if (c["Labels"][_MADE_FOR], c["State"]) == (wanted, "running")]
        if len(fitting) == len(_PARTS):
            return
        await self.remove(beside)
        try:
            ids = await self._docker.call(
                lambda api: self._start(api, beside, configuration, wanted)
            )
            await self._until_it_answers(ids)
        except DockerRefused as refusal:
            await self.remove(beside)
            raise EffectFailed(f"The proxy for allowed hosts did not start. {refusal}") from None
        except BaseException:
            await self.remove(beside)
            raise

    async def remove(self, beside: Beside) -> None:
        await self._docker.call(lambda api: _remove(api, beside))

    def _start(self, api: Any, beside: Beside, configuration: str, made_for: str) -> list[str]:
        beside.files.write({"squid.conf": configuration, "relay.cfg": _RELAY}, beside.owner)
        ids: list[str] = []
        for part in _PARTS:
            config = _walled(beside, self._part(part, beside, ids[-1] if ids else ""))
            config["Labels"] = {**beside.labels, PART: beside.name, _MADE_FOR: made_for}
            ids.append(api.create_container_from_config(config, f"{beside.name}.{part}")["Id"])
            api.start(ids[-1])
        return ids

    def _part(self, part: str, beside: Beside, previous: str) -> dict[str, Any]:
        if part == "squid":
            return _squid(self._settings, beside)
        relay = {
            "Image": self._settings.relay_image,
            "Entrypoint": ["haproxy", "-db", "-f", "/etc/relay.cfg"],
        }
        if part == "outside":
            mounts = [bind(beside.files.folder / "relay.cfg", "/etc/relay.cfg")]
            return relay | {
                "Env": [f"FROM={_SOCKET}", f"TO=127.0.0.1:{squid.PORT}"],
                "Volumes": {"/tmp": {}},
                "HostConfig": {"NetworkMode": f"container:{previous}", "Mounts": mounts},
            }
        network = f"container:{beside.container_id}"
        return relay | {
            "Env": [f"FROM=127.0.0.1:{PORT}", f"TO={_SOCKET}"],
            "HostConfig": {"NetworkMode": network, "VolumesFrom": [previous]},
        }

    async def _until_it_answers(self, ids: list[str]) -> None:
        deadline = asyncio.get_running_loop().time() + _START_SECONDS
        while asyncio.get_running_loop().time() < deadline:
            with contextlib.suppress(DockerRefused, TimeoutError):
                said = await run_briefly(self._docker, ids[-1], _PROBE, limit_s=10)
                if said == "up":
                    return
            await self._docker.call(lambda api: _refuse_the_dead(api, ids))
        raise EffectFailed(f"The proxy for allowed hosts did not answer in {_START_SECONDS} s.")


def _remove(api: APIClient, beside: Beside) -> None:
    """`inside` goes first, so that the socket's volume is free when `outside` takes it along."""
    for listed in sorted(_listed(api, beside.name), key=lambda each: each["Names"][0]):
        with contextlib.suppress(NotFound):
            api.remove_container(listed["Id"], v=True, force=True)
    shutil.rmtree(beside.files.folder, ignore_errors=True)


def _listed(api: APIClient, name: str) -> list[dict[str, Any]]:
    return list(api.containers(all=True, filters={"label": f"{PART}={name}"}))


def _look(api: APIClient, beside: Beside, configuration: str) -> tuple[list[dict[str, Any]], str]:
    state: dict[str, Any] = {}
    with contextlib.suppress(NotFound):
        state = api.inspect_container(beside.container_id)["State"]
    if not state.get("Running"):
        raise NotRunning("The sandbox is not running.")
    facts = f"{beside.container_id} {state['StartedAt']} {configuration}"
    return _listed(api, beside.name), hashlib.sha256(facts.encode()).hexdigest()[:16]


def _refuse_the_dead(api: APIClient, ids: list[str]) -> None:
    for container in map(api.inspect_container, ids):
        if not container["State"]["Running"]:
            said = api.logs(container["Id"], tail=8).decode(errors="replace")[-2000:]
            image = container["Config"]["Image"]
            raise EffectFailed(f"The proxy for allowed hosts did not start. {image} said:\n{said}")


def _squid(settings: BrokerSettings, beside: Beside) -> dict[str, Any]:
    return {
        "Image": settings.proxy_image,
        "Entrypoint": ["squid", "-N", "-d", "1", "-f", "/etc/squid.conf"],
        "HostConfig": {
            "NetworkMode": settings.proxy_network,
            "Ulimits": [{"Name": "fsize", "Soft": LOG_BYTES, "Hard": LOG_BYTES}],
            "Mounts": [
                bind(beside.files.folder / "squid.conf", "/etc/squid.conf"),
                bind(beside.files.log, squid.LOG) | {"ReadOnly": False},
            ],
        },
    }


def _walled(beside: Beside, config: dict[str, Any]) -> dict[str, Any]:
    return config | {
        "Cmd": [],
        "User": "{}:{}".format(*beside.owner),
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": {
            **config["HostConfig"],
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "ReadonlyRootfs": True,
            "Memory": PROXY_MEMORY_MIB * MIB,
            "MemorySwap": PROXY_MEMORY_MIB * MIB,
            "PidsLimit": 64,
            "LogConfig": {"Type": "json-file", "Config": {"max-size": "1m"}},
        },
    }


def bind(source: Path, target: str) -> dict[str, Any]:
    return {"Type": "bind", "Source": str(source), "Target": target, "ReadOnly": True}
