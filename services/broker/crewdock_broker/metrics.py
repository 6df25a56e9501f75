"""What a broker reports of each effect: a span, a line in the log and a sample."""

import time
from collections.abc import Awaitable

from prometheus_client import Histogram

from crewdock_contracts.effects import Execute, Outcome
from crewdock_runtime.logs import log
from crewdock_runtime.tracing import span

EFFECT_SECONDS = Histogram(
    "crewdock_effect_seconds",
    "Time taken by an effect.",
    ["kind", "status"],
    buckets=(0.1, 0.5, 2.5, 10, 60, 300, 1800),
)


async def measured(order: Execute, attempt: Awaitable[Outcome]) -> Outcome:
    kind, began = order.effect.kind, time.perf_counter()
    with span(f"effect {kind}"):
        outcome = await attempt
        log.info("an effect ended", action_id=order.action_id, kind=kind, status=outcome.status)
    EFFECT_SECONDS.labels(kind, outcome.status).observe(time.perf_counter() - began)
    return outcome
