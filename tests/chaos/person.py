"""A patient client of the apis: it asks again until one of them answers."""

import asyncio
import contextlib
import itertools
import json
import re
import uuid

import httpx

PAUSE_S = 0.3
_TIMEOUT = httpx.Timeout(6)
_STREAM_TIMEOUT = httpx.Timeout(8)
"""A stream says that it is alive every five seconds."""
_AWAY = re.compile(r'"no_broker"|runner is not connected')


class Refused(Exception):
    """An answer that a patient person cannot get past."""


class InDoubt(Refused):
    """The api says that it may have carried the request out. The person has to look."""


class Person:
    def __init__(self, clients):
        self._clients = itertools.cycle(clients)
        self._client = next(self._clients)

    async def attempt(self, method, path, **request):
        """The answer, or None when it is not known what became of the request."""
        with contextlib.suppress(httpx.TransportError):
            response = await self._client.request(method, path, timeout=_TIMEOUT, **request)
            if response.status_code != 503:
                return response
        self._client = next(self._clients)
        await asyncio.sleep(PAUSE_S)
        return None

    async def ask(self, method, path, done_if=(), **request):
        """`done_if` names the refusals which mean that an unanswered attempt went through."""
        repeated = False
        while (response := await self.attempt(method, path, **request)) is None:
            repeated = True
        if response.is_success:
            return response.json() if response.content else None
        if repeated and response.json()["code"] in done_if:
            return None
        raise Refused(f"{method} {path} was answered {response.status_code}: {response.text}")

    async def get(self, path, **params):
        return await self.ask("GET", path, params=params)

    async def post(self, path, done_if=(), **body):
        return await self.ask("POST", path, done_if, json=body)

    async def post_once(self, path, **body):
        """Repeats it under one `Idempotency-Key`, and anew while its broker or runner is away."""
        key = None
        while True:
            key = key or {"Idempotency-Key": str(uuid.uuid4())}
            if (response := await self.attempt("POST", path, json=body, headers=key)) is None:
                continue
            if response.is_success:
                return response.json()
            if not _AWAY.search(response.text):
                failure = InDoubt if "may not have been carried" in response.text else Refused
                raise failure(f"POST {path} was answered {response.status_code}: {response.text}")
            key = await asyncio.sleep(1)

    async def read_on(self, session_path, events):
        """Adds to `events` those that follow."""
        more = True
        while more:
            after = events[-1]["seq"] if events else 0
            page = await self.get(f"{session_path}/events", after=after, limit=1000)
            events += page["items"]
            more = page["more"]
        return events

    async def follow(self, session_path, events):
        """Adds whatever the stream sends, and reconnects as a browser does. It never returns."""
        while True:
            headers = {"Last-Event-ID": str(events[-1]["seq"])} if events else {}
            request = {"headers": headers, "timeout": _STREAM_TIMEOUT}
            with contextlib.suppress(httpx.TransportError):
                path = f"{session_path}/events/stream"
                async with next(self._clients).stream("GET", path, **request) as response:
                    async for event in _stored_events(response):
                        events.append(event)
            await asyncio.sleep(PAUSE_S)


async def _stored_events(response):
    is_stored = False
    async for line in response.aiter_lines():
        if is_stored:
            yield json.loads(line.removeprefix("data: "))
        is_stored = line.startswith("id: ")
