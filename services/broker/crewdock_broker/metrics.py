"""What a broker counts. Each effect also gets a span and a line in the log."""

import time
from collections.abc import Awaitable

from prometheus_client import Gauge, Histogram

from crewdock_contracts.effects import Execute, Outcome
from crewdock_runtime.logs import log
from crewdock_runtime.tracing import span

EFFECT_SECONDS = Histogram(
    "crewdock_effect_seconds",
    "Time taken by an effect.",
    ["kind", "status"],
    buckets=(0.1, 0.5, 2.5, 10, 60, 300, 1800),
)
SANDBOXES = Gauge("crewdock_sandboxes", "Sandboxes of tasks and gates.", ["kind", "state"])
PLACES = Gauge("crewdock_sandbox_places", "How many sandboxes the broker runs at once.")
SANDBOX_WAIT = Gauge("crewdock_sandbox_wait_seconds", "Age of the oldest wait for a place.")


async def measured(order: Execute, attempt: Awaitable[Outcome]) -> Outcome:
    kind, began = order.effect.kind, time.perf_counter()
    with span(f"effect {kind}"):
        outcome = await attempt
        log.info("an effect ended", action_id=order.action_id, kind=kind, status=outcome.status)
    EFFECT_SECONDS.labels(kind, outcome.status).observe(time.perf_counter() - began)
    return outcome
