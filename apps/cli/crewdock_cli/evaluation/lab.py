"""An installation of its own for one evaluation, so that no project of the person's is touched."""

import contextlib
import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crewdock_cli.client import Api
from crewdock_cli.connection import warnings_in
from crewdock_cli.errors import CannotContinue
from crewdock_cli.evaluation.repositories import Repository
from crewdock_cli.run.decisions import asks_for_network
from crewdock_cli.run.watcher import OUTAGE_S
from crewdock_cli.stack.stack import running
from crewdock_cli.terminal import warn
from crewdock_contracts.actions import Action
from crewdock_contracts.architecture import Architecture
from crewdock_contracts.evidence import GateReport
from crewdock_contracts.requests import Approve, CreateProject, Decide, OpenSession
from crewdock_contracts.resources import Project, Session, SessionDetail, Status
from crewdock_runtime.environment import data_dir, env_file

_OF_ANOTHER_INSTALLATION = ("URL", "TOKEN", "OWNER_TOKEN", "DATABASE_URL", "NATS_URL")
_LOOK_EVERY_S = 0.3
_KEEP_GOING = "--continue-on-collection-errors"


class Paused(Exception):
    """The evaluation is ending, and this task is left to be resumed."""


class BrokenEnvironment(CannotContinue):
    """Says nothing about the model."""


@dataclass
class Lab:
    api: Api
    folder: Path
    allow_network: bool
    stopping: threading.Event = field(default_factory=threading.Event)

    def project(self, name: str) -> Project | None:
        return next((p for p in self.api.all(Project, "/projects") if p.name == name), None)

    def new_project(self, name: str, repository: Repository) -> Project:
        request = CreateProject(name=name, repository=str(repository.folder))
        return self.api.post(Project, "/projects", request)

    def discard(self, name: str) -> None:
        if project := self.project(name):
            self.api.send("DELETE", f"/projects/{project.id}")
        shutil.rmtree(self.place_of(name), ignore_errors=True)

    def place_of(self, name: str) -> Path:
        return self.folder / "repositories" / name

    def open(self, project: Project, **wishes: Any) -> Session:
        request = OpenSession(unattended=True, **wishes)
        return self.api.post(Session, f"/projects/{project.id}/sessions", request)

    def until_at_rest(
        self, session_id: str, on_look: Callable[[SessionDetail], None] = lambda _: None
    ) -> SessionDetail:
        """Grants the network if the person has, and refuses whatever else would need them."""
        while not self.stopping.wait(_LOOK_EVERY_S):
            on_look(session := self.api.get(SessionDetail, f"/sessions/{session_id}"))
            need = session.progress.need
            if need and need.kind == "action":
                self._decide(self.api.get(Action, f"/actions/{need.id}"))
            elif session.progress.state != "working":
                return session
        raise Paused

    def passing_tests(self, project: Project, commit: str, architecture: Architecture) -> list[str]:
        """In fresh sandboxes. Tests that fail are run twice."""
        wishes = {"check": True, "name_tests": True, "architecture": _for_tests(architecture)}
        session = self.until_at_rest(self.open(project, base=commit, **wishes).id)
        report: GateReport | None = session.trial.report if session.trial else None
        if report is None or (session.trial and session.trial.state == "cannot_run"):
            raise BrokenEnvironment(session.progress.detail)
        return report.passing

    def _decide(self, action: Action) -> None:
        if self.allow_network and asks_for_network(action):
            self.api.send("POST", f"/actions/{action.id}/approve", Approve(reason="By the flag"))
        else:
            why = Decide(reason="Nobody is there to approve it. Do without.")
            self.api.send("POST", f"/actions/{action.id}/reject", why)


def _for_tests(architecture: Architecture) -> Architecture:
    """One test file that cannot load must not hide all the others."""
    modules = []
    for module in architecture.modules:
        options = f"{module.env.get('PYTEST_ADDOPTS', '')} {_KEEP_GOING}".strip()
        env = module.env | {"PYTEST_ADDOPTS": options}
        modules.append(module.model_copy(update={"checks": {}, "env": env}))
    return architecture.model_copy(update={"modules": modules})


def require_runnable(architecture: Architecture, allow_network: bool) -> None:
    modules = architecture.modules
    if not any(module.test_report for module in modules):
        raise CannotContinue("Tests are told apart by name, so a module needs a test_report.")
    if any(module.secrets for module in modules):
        raise CannotContinue("An evaluation grants no secret. Give an image with the dependencies.")
    asks = architecture.network == "egress" or architecture.allowed_hosts
    if (asks or any(module.packages for module in modules)) and not allow_network:
        raise CannotContinue(
            "The architecture asks for the network, and an evaluation never prompts. Pass "
            "--allow-network, or give an image that has the dependencies."
        )


@contextlib.contextmanager
def lab_for(result: Path, allow_network: bool) -> Iterator[Lab]:
    """It is kept while it holds a project, so that the same command can go on with that."""
    key = hashlib.sha256(os.fsencode(result.resolve())).hexdigest()[:12]
    folder = data_dir() / f"eval-{key}"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.environ |= {"CREWDOCK_ENV_FILE": str(env_file()), "CREWDOCK_DATA_DIR": str(folder / "data")}
    for name in _OF_ANOTHER_INSTALLATION:
        os.environ.pop(f"CREWDOCK_{name}", None)
    is_empty = False
    try:
        with running(os.environ, port=0) as stack:
            stack.api.patience_s, lab = OUTAGE_S, Lab(stack.api, folder, allow_network)
            try:
                _require_docker(stack.api)
                yield lab
            finally:
                is_empty = not stack.api.all(Project, "/projects")
    finally:
        if is_empty:
            shutil.rmtree(folder, ignore_errors=True)


def _require_docker(api: Api) -> None:
    status = api.get(Status, "/status")
    for warning in warnings_in(status):
        warn(warning)
    for service in status.services:
        if service.service == "broker" and service.problems:
            raise CannotContinue(" ".join(service.problems))
