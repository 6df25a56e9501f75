"""The life of a service's process: set up, say that it is there, work until a signal, leave."""

import asyncio
import contextlib
import gc
import os
import secrets
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from importlib.metadata import version

import stamina
import uvloop

from crewdock_contracts.queries import Presence
from crewdock_contracts.subjects import BROKER, BROKER_PRESENCE, PRESENCE, Service
from crewdock_runtime.bus import Bus
from crewdock_runtime.link import Link
from crewdock_runtime.logs import configure_logs, log
from crewdock_runtime.settings import Settings
from crewdock_runtime.tasks import Tasks
from crewdock_runtime.text import hold_secrets_of
from crewdock_runtime.tracing import configure_tracing

VERSION = version("crewdock")
SHUTDOWN_SECONDS = 25

Work = Callable[[Bus], AbstractAsyncContextManager[object]]


def run_service(service: Service, settings: Settings, work: Work, broker_id: str = "*") -> None:
    """Enters `work` once the bus is connected, and leaves it on SIGTERM or SIGINT."""
    hold_secrets_of()
    configure_logs(service, settings.log_level)
    configure_tracing(service)
    stamina.instrumentation.set_on_retry_hooks([])
    # What the imports built lives as long as the process, so the collector need not walk it.
    gc.freeze()
    gc.set_threshold(20_000)
    with contextlib.suppress(asyncio.CancelledError):
        uvloop.run(_live(Bus(settings.nats_url, service, broker_id), settings, work))


async def _live(bus: Bus, settings: Settings, work: Work) -> None:
    cancel_on_signal()
    async with bus, work(bus), _health(settings, bus):
        log.info("started", version=VERSION)
        try:
            await asyncio.Event().wait()
        finally:
            asyncio.get_running_loop().call_later(SHUTDOWN_SECONDS, _exit_now)


def _exit_now() -> None:
    """A frozen peer can hold a shutdown up for ever, and every service survives a crash."""
    waiting = sorted({repr(task.get_coro()) for task in asyncio.all_tasks()})
    log.error("the shutdown took too long", waiting=waiting)
    os._exit(1)


def cancel_on_signal() -> None:
    """Only the first signal counts, so that a second one cannot cut a handover short."""
    main = asyncio.current_task()
    assert main is not None
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(
            number, lambda: main.cancelling() or main.cancel()
        )


def _health(settings: Settings, bus: Bus) -> AbstractAsyncContextManager[None]:
    if settings.health_port is None:
        return contextlib.nullcontext()
    from crewdock_runtime.health import health_app, serving

    return serving(health_app(lambda: bus.connected), settings.health_host, settings.health_port)


def instance_name() -> str:
    return f"{socket.gethostname()}-{secrets.token_hex(3)}"


@contextlib.asynccontextmanager
async def present(link: Link, describe: Callable[[], Awaitable[Presence]]) -> AsyncIterator[None]:
    """Tells the api every second that this process is alive, and at the end that it leaves."""
    last = await describe()

    async def say() -> None:
        nonlocal last
        last = (await describe()).model_copy(update={"connection": link.connection})
        await announce(link, last)

    tasks = Tasks()
    tasks.every(1, say)
    try:
        yield
    finally:
        await tasks.close()
        await announce(link, last.model_copy(update={"leaving": True}))


async def announce(link: Link, presence: Presence) -> None:
    """An api of release 0.1.0 hears only `presence`."""
    if presence.service == BROKER:
        await link.tell(BROKER_PRESENCE, presence)
    await link.tell(PRESENCE, presence)
