"""`crewdock doctor`: each thing that Crewdock needs, whether it is there, and what to do if not."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from sqlalchemy import make_url
from sqlalchemy.exc import SQLAlchemyError

from crewdock_api.record.migrate import is_current
from crewdock_api.web.pages import BUILT
from crewdock_broker.repository.importing import OLDEST_GIT
from crewdock_broker.sandbox.docker.engine import Docker
from crewdock_broker.settings import BrokerSettings
from crewdock_broker.shell import EffectFailed
from crewdock_cli.connection import find_api, problems_in
from crewdock_cli.errors import message_of
from crewdock_cli.settings import CliSettings
from crewdock_cli.stack.nats import INSTALL_HINT, nats_program
from crewdock_cli.terminal import say
from crewdock_contracts.resources import Status
from crewdock_engine.models.endpoints import resolve
from crewdock_engine.models.errors import ModelFailure, ModelNotConfigured
from crewdock_engine.models.settings import ModelSettings
from crewdock_runtime.database import open_database
from crewdock_runtime.text import hold_secrets_of, without_credentials

_STYLES = {"ok": "green", "note": "yellow", "problem": "red"}


class Finding(NamedTuple):
    level: Literal["ok", "note", "problem"]
    text: str


def examine(call_model: bool = False) -> bool:
    """False when something would keep `crewdock demo` from working, or a setting is wrong."""
    hold_secrets_of()
    say(f"Settings come from the environment, then {CliSettings().home / '.env'}.")
    healthy = True
    for name, check in (_CHECKS | (_calls() if call_model else {})).items():
        level, text = _finding_of(check)
        say((f"{level:<8}", _STYLES[level]), (f"{name:<10}", "bold"), without_credentials(text))
        healthy &= level != "problem"
    return healthy


def _finding_of(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except Exception as error:
        return Finding("problem", message_of(error))


def _docker() -> Finding:
    if BrokerSettings().sandboxes == "kubernetes":
        return Finding("ok", "Not needed, as sandboxes are pods. The broker reports on them.")

    async def version() -> str:
        docker = Docker()
        try:
            return str((await docker.request("GET", "/version"))["Version"])
        finally:
            await docker.close()

    try:
        return Finding("ok", f"Engine {asyncio.run(version())} answers.")
    except EffectFailed as error:
        return Finding("problem", str(error))


def _git() -> Finding:
    remedy = f"Install git {'.'.join(map(str, OLDEST_GIT))} or later."
    if not shutil.which("git"):
        return Finding("problem", f"There is no git. {remedy}")
    version = subprocess.run(["git", "version"], capture_output=True, text=True).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        return Finding("problem", f"{version} is too old. {remedy}")
    return Finding("ok", version)


def _nats() -> Finding:
    if url := os.environ.get("CREWDOCK_NATS_URL"):
        return _shared_nats(url.split(",")[0])
    if program := nats_program():
        return Finding("ok", program)
    if shutil.which("docker"):
        return Finding("note", f"No nats-server, so it will run from {CliSettings().nats_image}.")
    return Finding("problem", f"There is neither nats-server nor docker. {INSTALL_HINT}")


def _shared_nats(url: str) -> Finding:
    try:
        address = urlsplit(url if "://" in url else f"nats://{url}")
        socket.create_connection((address.hostname, address.port or 4222), timeout=5).close()
    except (OSError, ValueError) as error:
        return Finding("problem", f"Nothing answers at CREWDOCK_NATS_URL: {error}")
    return Finding("ok", "CREWDOCK_NATS_URL accepts connections.")


def _model() -> Finding:
    settings = ModelSettings()
    try:
        endpoint = resolve(None, settings)
    except ModelNotConfigured as error:
        if settings.model:
            return Finding("problem", error.message)
        return Finding("note", f"{error.message} Dev work needs one; `crewdock demo` does not.")
    key = "with a key" if endpoint.key else "without a key"
    where = f" at {endpoint.url}" if endpoint.url else ""
    return Finding("ok", f"{endpoint.model}{where}, {key}. It was not called; --model does that.")


def _calls() -> dict[str, Callable[[], Finding]]:
    def call(model: str | None) -> Finding:
        from crewdock_engine.models.probe import probe

        try:
            return Finding("ok", asyncio.run(probe(model, ModelSettings())))
        except ModelFailure as failure:
            return Finding("problem", failure.message)

    fallback = os.environ.get("CREWDOCK_MODEL_FALLBACK")
    return {"Model": partial(call, None)} | (
        {"Fallback": partial(call, fallback)} if fallback else {}
    )


def _database() -> Finding:
    url = CliSettings().database

    async def has_current_schema() -> bool:
        engine = open_database(url)
        try:
            return await is_current(engine)
        finally:
            await engine.dispose()

    try:
        if url.startswith("sqlite") and not Path(make_url(url).database or "").exists():
            return Finding("ok", f"{url} will be made at the first start.")
        if asyncio.run(has_current_schema()):
            return Finding("ok", url)
    except (OSError, ValueError, SQLAlchemyError) as error:
        cause = getattr(error, "orig", None) or error
        return Finding("problem", f"Cannot open {url}. Check CREWDOCK_DATABASE_URL. ({cause})")
    return Finding("note", f"{url} needs `crewdock migrate`, which `up` and `run` do themselves.")


def _web_app() -> Finding:
    if (BUILT / "index.html").exists():
        return Finding("ok", "Built.")
    return Finding("note", "Not built. Install Node, then run `make web` or reinstall Crewdock.")


def _services() -> Finding:
    if (api := find_api()) is None:
        return Finding("note", "Not running. `crewdock up` starts them, and so does `run`.")
    status = api.get(Status, "/status")
    if problems := problems_in(status):
        return Finding("note" if status.ready else "problem", f"At {api.url}: {' '.join(problems)}")
    return Finding("ok", f"All four answer at {api.url}.")


_CHECKS = {
    "Docker": _docker,
    "git": _git,
    "NATS": _nats,
    "Model": _model,
    "Database": _database,
    "Web app": _web_app,
    "Services": _services,
}
