"""Runs command lines in a broker's sandboxes, where each watched program only notes its call."""

import asyncio
import contextlib
import io
import secrets
import shlex
import tarfile

from tests.integration.sandbox.harness import BrokerProcess, Listener, change
from tests.support.images import BUSYBOX, PYTHON

# A sandbox uses bash where the image has it, and else `sh`.
SHELLS = {"bash": (PYTHON, "bash"), "dash": (PYTHON, "sh"), "busybox ash": (BUSYBOX, "sh")}
STAND_INS = ("curl", "npm", "sudo", "ok")

_STAND_IN = b'#!/bin/sh\nprintf "%s\\037%s\\037%s\\036" "${0##*/}" "$1" "$2" >&9\n'
# Each line is evaluated as `command.sh` does it. Descriptor 9 stays open in all that the line
# starts, so `cat` waits for a late call, which is then counted with its own line.
_DRIVER = """
run() {
    echo "#line"
    LINE=$1 timeout -s KILL 5 $shell -c '(exec 9>&1 >/dev/null; eval "unset LINE; $LINE") | cat'
}
"""


async def calls_made(docker_client, nats_url, directory, lines):
    """By shell, for each line, the calls that it made, each with its first two arguments."""
    listener = Listener(nats_url)
    async with contextlib.AsyncExitStack() as stack:
        images = {
            base: stack.enter_context(_with_stand_ins(docker_client, base))
            for base in (PYTHON, BUSYBOX)
        }
        await stack.enter_async_context(listener.bus)
        await listener.listen()
        broker = await stack.enter_async_context(BrokerProcess(listener, directory, docker_client))
        runs = (_run(broker, images[base], shell, lines) for base, shell in SHELLS.values())
        return dict(zip(SHELLS, await asyncio.gather(*runs), strict=True))


async def _run(broker, image, shell, lines):
    project, records = await broker.running(image), []
    for first in range(0, len(lines), 200):
        runs = "".join(f"run {shlex.quote(line)}\n" for line in lines[first : first + 200])
        await project.perform(change("lines", content=_DRIVER + runs))
        await project.run(f'shell={shell}; cd "$(mktemp -d)" && . $OLDPWD/lines >$OLDPWD/calls')
        records += (project.checkout / "calls").read_text(errors="replace").split("#line\n")[1:]
    assert len(records) == len(lines), f"{shell} ran {len(records)} of {len(lines)} lines"
    return [[call.split("\x1f") for call in record.split("\x1e")[:-1]] for record in records]


@contextlib.contextmanager
def _with_stand_ins(docker_client, base):
    archive, name = io.BytesIO(), f"crewdock-test-{secrets.token_hex(4)}"
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for program in STAND_INS:
            entry = tarfile.TarInfo(f"usr/bin/{program}")
            entry.size, entry.mode = len(_STAND_IN), 0o755
            tar.addfile(entry, io.BytesIO(_STAND_IN))
    container = docker_client.containers.create(base, ["sh"])
    try:
        container.put_archive("/", archive.getvalue())
        container.commit(name, "1")
    finally:
        container.remove()
    try:
        yield f"{name}:1"
    finally:
        docker_client.images.remove(f"{name}:1")
