"""Messages above the NATS size limit. The sender keeps the body, and the receiver fetches it."""

import asyncio
import secrets

from nats.aio.client import Client
from nats.aio.msg import Msg

from crewdock_contracts.errors import Unavailable

PREFIX = "crewdock.parts"
_HEADER = "Crewdock-Parts"
_ROOM_FOR_HEADERS_BYTES = 4096
_KEEP_SECONDS = 60


class Parts:
    def __init__(self, client: Client, service: str) -> None:
        self._client = client
        self._subject = f"{PREFIX}.{service}.{secrets.token_hex(8)}"
        self._kept: dict[str, bytes] = {}

    async def start(self) -> None:
        await self._client.subscribe(self._subject, cb=self._hand_out)

    def pack(self, body: bytes, headers: dict[str, str]) -> tuple[bytes, dict[str, str]]:
        size = self._client.max_payload - _ROOM_FOR_HEADERS_BYTES
        if len(body) <= size:
            return body, headers
        ticket = secrets.token_hex(16)
        starts = range(0, len(body), size)
        for index, start in enumerate(starts):
            key = f"{ticket}.{index}"
            self._kept[key] = body[start : start + size]
            asyncio.get_running_loop().call_later(_KEEP_SECONDS, self._kept.pop, key, None)
        return b"", {**headers, _HEADER: f"{self._subject} {ticket} {len(starts)}"}

    async def unpack(self, message: Msg) -> bytes:
        if not message.headers or _HEADER not in message.headers:
            return message.data
        subject, ticket, count = message.headers[_HEADER].split()
        if not subject.startswith(f"{PREFIX}."):
            raise Unavailable("A large message pointed outside the subjects for parts.")
        return b"".join([await self._fetch(subject, f"{ticket}.{n}") for n in range(int(count))])

    async def _fetch(self, subject: str, key: str) -> bytes:
        part = await self._client.request(subject, key.encode(), timeout=10)
        if not part.data:
            raise Unavailable("The sender no longer has a part of its large message.")
        return part.data

    async def _hand_out(self, request: Msg) -> None:
        if is_inbox(request.reply):
            await request.respond(self._kept.pop(request.data.decode(), b""))


def is_inbox(subject: str) -> bool:
    """Replies go nowhere else, or a sender could make us publish where it may not."""
    return subject.startswith("_INBOX.")
