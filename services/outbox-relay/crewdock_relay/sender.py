"""Puts outbox rows on NATS."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from nats.js import api as jetstream
from nats.js.errors import NoStreamResponseError, ServiceUnavailableError
from pydantic_core import to_json
from sqlalchemy import Row

from crewdock_contracts.subjects import CONTRACTS, RELAY
from crewdock_runtime.bus import STREAM, Bus, delivery_subject
from crewdock_runtime.tracing import span, trace_headers

RELAYED = {
    name: contract
    for name, contract in CONTRACTS.items()
    if RELAY in contract.senders and contract.delivery != "broadcast"
}
_TIMEOUT_S = 3
_CANNOT_STORE = (
    "NATS cannot store messages, as happens when its disk is full. Work goes on without its "
    "store. Make room there, and restart NATS if this stays."
)
_WARNING_SECONDS = 30
_DURABLE = [contract for contract in RELAYED.values() if contract.delivery == "at_least_once"]


class Sender:
    def __init__(self, bus: Bus) -> None:
        self._client = bus.client
        self._jetstream = bus.client.jetstream(timeout=_TIMEOUT_S)
        self._publishers = {name: bus.publisher(contract) for name, contract in RELAYED.items()}
        self._declared = False
        self._warn_until = 0.0

    @property
    def warnings(self) -> list[str]:
        return [_CANNOT_STORE] if time.monotonic() < self._warn_until else []

    def obstacle(self, row: Row[Any]) -> str | None:
        """Why the row can never be sent, if that is so."""
        if row.contract not in RELAYED:
            return f"This relay does not know the subject {row.contract}."
        if len(to_json([row.body, row.headers])) + 1024 > self._client.max_payload:
            return "It is larger than the NATS server takes."
        return None

    async def store(self, rows: Sequence[Row[Any]]) -> None:
        """Returns once JetStream has them, in order. A repeat is dropped there by its id.

        If it says that it cannot store, they go straight to their receivers: a repeat is harmless,
        the api announces again what nobody takes, and NATS may not recover without a restart.
        """
        try:
            if not self._declared:
                await self._declare()
            await asyncio.gather(*map(self._store, rows))
            self._warn_until = 0
        except ServiceUnavailableError:
            self._warn_until = time.monotonic() + _WARNING_SECONDS
            for row in rows:
                subject = delivery_subject(RELAYED[row.contract])
                await self._client.publish(subject, to_json(row.body), headers=row.headers or None)

    async def publish(self, row: Row[Any]) -> None:
        with span("outbox.send", row.headers):
            await self._publishers[row.contract].publish(to_json(row.body), headers=trace_headers())

    async def _store(self, row: Row[Any]) -> None:
        with span("outbox.send", row.headers):
            headers = {**trace_headers(), "Nats-Msg-Id": row.id}
            try:
                await self._publishers[row.contract].publish(
                    to_json(row.body), headers=headers, stream=STREAM, timeout=_TIMEOUT_S
                )
            except NoStreamResponseError:
                self._declared = False
                raise

    async def _declare(self) -> None:
        await self._jetstream.add_stream(
            name=STREAM,
            subjects=[contract.subject() for contract in _DURABLE],
            retention=jetstream.RetentionPolicy.WORK_QUEUE,
            max_age=3600,
        )
        for contract in _DURABLE:
            await self._jetstream.add_consumer(
                STREAM,
                durable_name=contract.name.replace(".", "-"),
                filter_subject=contract.subject(),
                deliver_subject=delivery_subject(contract),
                deliver_group=contract.receiver,
                ack_policy=jetstream.AckPolicy.EXPLICIT,
                ack_wait=10,
            )
        self._declared = True
