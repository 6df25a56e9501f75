"""A container counts as running once a command has run in it."""

import contextlib
from collections.abc import Callable, Mapping

from crewdock_broker.sandbox.common.commands import Carried, output_of
from crewdock_broker.sandbox.common.scripts import NEEDS, READY, first_command
from crewdock_broker.sandbox.docker.engine import Docker, DockerRefused
from crewdock_broker.sandbox.protocol import Spec
from crewdock_broker.shell import EffectFailed

Start = Callable[[list[str], Mapping[str, str]], Carried]

_PROBE = first_command(
    "Docker must see Crewdock's files at the same\n"
    "path and with the same owner, which a remote or rootless engine does not."
)


async def probe(docker: Docker, container_id: str, spec: Spec, start: Start) -> None:
    writable = [mount.target for mount in spec.mounts if not mount.read_only]
    try:
        answer = await output_of(start(["sh", "-c", _PROBE, "sh", *writable], {}))
    except DockerRefused as refusal:
        answer = str(refusal)
    except TimeoutError:
        answer = "A first command did not finish in time."
    if answer != READY:
        last_words = await _last_words(docker, container_id)
        if "exec sh failed: No such file" in last_words or '"sh": executable file' in answer:
            answer, last_words = f"It has no shell. {NEEDS}", ""
        raise EffectFailed(f"{spec.image} cannot be a sandbox. {answer} {last_words}".strip())


async def _last_words(docker: Docker, container_id: str) -> str:
    with contextlib.suppress(DockerRefused):
        logs = await docker.call(lambda api: api.logs(container_id, stdout=False, tail=5))
        return logs.decode(errors="replace")[-1000:]
    return ""
