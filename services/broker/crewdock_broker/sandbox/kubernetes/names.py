"""How a sandbox's pods and policies are named, and found again."""

import hashlib
import re
from typing import Any, Literal

from crewdock_broker.sandbox.protocol import SandboxId
from crewdock_broker.sandbox.spec import BROKER, CHECKOUT, INSTALLATION, PROJECT

Json = dict[str, Any]
Part = Literal["sandbox", "proxy", "probe"]

WALLED = "dev.crewdock.walled"
"""On every pod whose network is closed. Its value is the pod's name, by which policies open it."""
PART = "dev.crewdock.part"
MAIN = "sandbox"
"""The container that commands run in."""


def name_of(sandbox: SandboxId) -> str:
    """An id may be too long for a name, and may have characters that a name cannot."""
    ids = f"{sandbox.installation} {sandbox.project_id} {sandbox.checkout or ''}"
    readable = re.sub(r"[^a-z0-9]+", "-", (sandbox.checkout or sandbox.project_id)[:30])
    return f"{readable}-{hashlib.sha256(ids.encode()).hexdigest()[:16]}".strip("-")


def proxy_of(sandbox: SandboxId) -> str:
    return f"{name_of(sandbox)}-proxy"


def metadata(name: str, owner: str, part: Part, sandbox: SandboxId | None = None) -> Json:
    """The ids are annotations, which have no limit on their form."""
    ids: dict[str, str] = {}
    if sandbox:
        ids = {INSTALLATION: sandbox.installation, PROJECT: sandbox.project_id}
        ids[CHECKOUT] = sandbox.checkout or ""
    return {"name": name, "labels": {BROKER: owner, PART: part, WALLED: name}, "annotations": ids}


def id_in(found: Json) -> SandboxId:
    ids = found["metadata"]["annotations"]
    return SandboxId(ids[INSTALLATION], ids[PROJECT], ids[CHECKOUT] or None)


def selector(owner: str, *parts: Part) -> str:
    return f"{BROKER}={owner},{PART} in ({','.join(parts)})"
