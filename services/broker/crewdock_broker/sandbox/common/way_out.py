"""Hands a command the way out that its sandbox was granted, and says what it was refused."""

import contextlib
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from crewdock_broker.folders import Owner
from crewdock_broker.network import outside, squid
from crewdock_broker.network.outside import Handed
from crewdock_broker.sandbox.protocol import Command, Reach, SandboxId
from crewdock_contracts.effects import CommandResult
from crewdock_contracts.limits import MIB
from crewdock_runtime.logs import log

Run = Callable[[Command], Awaitable[CommandResult]]

LOG_BYTES = 16 * MIB
PROXY_MEMORY_MIB = 256
_NAMED_AT_MOST = 20


def is_proxied(reach: Reach) -> bool:
    return not reach.everything and bool(reach.hosts or reach.list_refused_hosts)


class Outside:
    """The installation's proxy, CA bundle and indexes, as a sandbox gets them."""

    def __init__(self, directory: Path, environ: Mapping[str, str]) -> None:
        self._directory, self._environ = directory, environ
        self._ca = outside.ca_variables(environ)

    def bundle(self) -> Path | None:
        """A copy among the broker's files, since the original may be where no sandbox sees it."""
        if not self._ca.variables:
            return None
        copy, text = self._directory / "ca.pem", outside.certificates(self._environ)
        if not copy.exists() or copy.read_text() != text:
            copy.write_text(text)
            copy.chmod(0o644)
        return copy

    def upstream(self, reach: Reach) -> outside.Upstream | None:
        return outside.upstream_of(self._environ) if reach.hosts else None

    def handed(self, proxy_url: str | None, services: Sequence[str], has_bundle: bool) -> Handed:
        """With no `proxy_url`, it has the whole network. An older sandbox may lack the bundle."""
        if proxy_url is None:
            way_out = outside.own_proxy(self._environ, services)
        else:
            way_out = Handed(outside.proxy_variables(proxy_url, services), [])
        ca = self._ca if has_bundle else Handed({}, self._ca.withheld)
        return way_out | outside.indexes(self._environ) | ca


@dataclass(frozen=True)
class ProxyFiles:
    """No sandbox sees them."""

    folder: Path

    @property
    def log(self) -> Path:
        return self.folder / "refused.log"

    def write(self, files: Mapping[str, str], owner: Owner) -> None:
        self.folder.mkdir(parents=True)
        for name, text in {**files, self.log.name: ""}.items():
            (self.folder / name).touch(0o600)
            (self.folder / name).write_text(text)
            if os.geteuid() == 0:
                os.chown(self.folder / name, *owner)

    def log_bytes(self) -> int:
        with contextlib.suppress(FileNotFoundError):
            return self.log.stat().st_size
        return 0

    def log_after(self, seen_bytes: int) -> str:
        with contextlib.suppress(FileNotFoundError), self.log.open("rb") as file:
            file.seek(seen_bytes)
            return file.read(MIB).decode(errors="replace")
        return ""


@dataclass(frozen=True)
class WayOut:
    sandbox: SandboxId
    hosts: frozenset[str]
    handed: Handed
    files: ProxyFiles

    async def run(self, command: Command, run: Run) -> CommandResult:
        seen_bytes = self.files.log_bytes()
        variables = {**self.handed.variables, **command.variables}
        result = await run(replace(command, variables=variables))
        refused = squid.refused_in(self.files.log_after(seen_bytes))[:_NAMED_AT_MOST]
        for name in refused:
            log.info("a host was refused", project_id=self.sandbox.project_id, host=name)
        private = [name for name in refused if squid.is_listed(name, self.hosts)]
        notes = [*map(_is_private, private), *(self.handed.withheld if result.exit_code else ())]
        told = "".join(f"\n[{note}]" for note in notes)
        command.on_output(told.encode())
        update = {
            "output": result.output + told,
            "refused_hosts": [name for name in refused if name not in private],
        }
        return result.model_copy(update=update)


def _is_private(name: str) -> str:
    return (
        f"{name} is allowed, but was refused because its address is private or link-local. "
        "Whoever runs the broker can allow that network with CREWDOCK_PRIVATE_NETWORKS."
    )
