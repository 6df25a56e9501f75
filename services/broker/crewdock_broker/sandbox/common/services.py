"""Waits for a service that has been started, and words what became of one."""

import asyncio
import contextlib
import re
import shlex
from collections.abc import Coroutine, Iterable
from typing import Any, Protocol

from crewdock_broker.shell import EffectFailed
from crewdock_contracts.architecture import Service
from crewdock_runtime.text import clean

# What an entrypoint that starts as root needs to hand its files to its own user, and become it.
TO_LEAVE_ROOT = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID"]
LOG_LINES, _LOG_BYTES = 40, 4000
_PLAIN_WORDS = re.compile(r"""(?!\w+=|exec\s)[^\n$`|&;<>()*?~#]+""")
_TRY = 'sh -c "$0" 2>&1; printf "\\n%s" $?'


class Started(Protocol):
    """A service's container."""

    async def run_briefly(self, script: str, argument: str) -> str:
        """The output, or why it did not start. May raise `TimeoutError`."""

    async def ending(self) -> str | None:
        """How it ended, with its log. None while it runs."""

    async def log(self) -> str: ...


async def side_by_side(starts: Iterable[Coroutine[Any, Any, None]]) -> None:
    """The first failure ends the others."""
    try:
        async with asyncio.TaskGroup() as group:
            for start in starts:
                group.create_task(start)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def until_ready(service: Service, started: Started, ready_s: float) -> None:
    said, pause_s = "It did not return.", 0.05
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(ready_s):
            while True:
                code, said = await _try(service, started)
                if ending := await started.ending():
                    raise EffectFailed(ending)
                if code == 0:
                    return
                if code in (126, 127):
                    raise EffectFailed(
                        f"The service {service.name} cannot be waited for: `{service.ready}` "
                        f"could not run in {service.image}. {said}"
                    )
                await asyncio.sleep(pause_s := min(pause_s * 1.5, 1))
    raise EffectFailed(
        f"The service {service.name} was not ready after {ready_s:g} s "
        f"(CREWDOCK_SERVICE_READY_SECONDS). `{service.ready}` last said: {said or 'nothing'}\n"
        + await started.log()
    )


async def _try(service: Service, started: Started) -> tuple[int, str]:
    if not service.ready:
        return 0, ""
    output = await started.run_briefly(_TRY, service.ready)
    said, _, code = output.rpartition("\n")
    if code.isdigit():
        return int(code), said.strip()
    return 127 if "executable file not found" in output else 1, output


def plain_words(line: str) -> list[str]:
    """Its words if the line needs no shell, and otherwise none."""
    with contextlib.suppress(ValueError):
        return shlex.split(line) if _PLAIN_WORDS.fullmatch(line.strip()) else []
    return []


def out_of_memory(limit_mib: int) -> str:
    return (
        f"ran out of memory at {limit_mib} MiB. To raise the limit, set resources.memory_mib for "
        "the module in the architecture"
    )


def end_of(log: bytes) -> str:
    text = clean(log[-_LOG_BYTES:].decode(errors="replace")).strip()
    return f"The end of its log:\n{text}" if text else "Its log is empty."
