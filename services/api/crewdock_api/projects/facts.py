"""What the layers above may react to."""

from dataclasses import dataclass

from crewdock_api.record.tables import ProjectRow
from crewdock_api.record.transaction import Fact
from crewdock_contracts.base import Actor


@dataclass(frozen=True)
class ProjectCreated(Fact):
    project: ProjectRow


@dataclass(frozen=True)
class ProjectDeleted(Fact):
    project: ProjectRow
    by: Actor


@dataclass(frozen=True)
class ImportOwed(Fact):
    project: ProjectRow


@dataclass(frozen=True)
class BudgetChanged(Fact):
    """The project's, or one of its sessions'."""


@dataclass(frozen=True)
class ForgeChanged(Fact):
    """It has another forge, or its triggers were turned on or off."""

    project: ProjectRow
    moved: bool
