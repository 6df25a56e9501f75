"""Refuses, when it is configured, what a project's broker has said that it cannot do."""

from collections.abc import Iterable

from crewdock_api.presence import Presences
from crewdock_api.record.tables import ProjectRow
from crewdock_contracts.architecture import Module
from crewdock_contracts.errors import Refusal
from crewdock_contracts.queries import IMAGE_BUILD, MOUNTED, PROCESS_LIMIT


def check_mode(presences: Presences, mode: str) -> None:
    if mode == "mounted":
        _require(presences, None, MOUNTED, "mode")


def check_modules(presences: Presences, project: ProjectRow, modules: Iterable[Module]) -> None:
    for module in modules:
        where = f"module {module.name}"
        if module.dockerfile or module.packages:
            _require(presences, project.broker_id, IMAGE_BUILD, where)
        if module.resources and module.resources.limits_processes:
            _require(presences, project.broker_id, PROCESS_LIMIT, where)


def _require(presences: Presences, broker_id: str | None, ability: str, where: str) -> None:
    """With no broker yet, any may become the project's. One that is away refuses later itself."""
    brokers = [each for each in presences.present("broker") if broker_id in (None, each.instance)]
    if brokers and all(ability in each.lacks for each in brokers):
        raise Refusal("invalid", f"{where}: {brokers[0].lacks[ability]}")
