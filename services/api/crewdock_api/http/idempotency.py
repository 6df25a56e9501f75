"""A `POST` that is repeated with the same `Idempotency-Key` gets the first answer."""

import asyncio
import base64
import hashlib
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

import sqlalchemy as sa
import stamina
from fastapi import Request, Response
from sqlalchemy.dialects import postgresql, sqlite

from crewdock_api.context import Api
from crewdock_api.http.problems import PROBLEM_JSON
from crewdock_api.presence import ALIVE_SECONDS
from crewdock_api.record.columns import now
from crewdock_api.record.tables import AnswerRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.errors import Refusal, Unavailable

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

HEADER = "Idempotency-Key"
_LONGEST_KEY = 255
_KEPT = timedelta(hours=24)
_PATIENCE_SECONDS = 30
_NOTING_SECONDS = 2
_FORGET = sa.delete(AnswerRow)
_UNKNOWN = (
    "The api could not finish the first request with this Idempotency-Key, so that may or "
    "may not have been carried out. Look, and then use a new key."
)
_TOOK_EFFECT = b"?"
"""The body of an answer that has no status yet, once its request has changed the record."""


@dataclass(frozen=True)
class Once:
    api: Api
    id: str
    request: str
    repeatable: bool
    """Serving it again does nothing more, so a crash leaves no doubt."""
    seal: "Fernet | None"
    """For an answer that holds a credential. Only the caller's own token opens it."""

    async def answer(self, serve: Callable[[], Awaitable[Response]]) -> Response:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while first := await self._claim():
            if first.request != self.request:
                raise Refusal("invalid", f"{HEADER}: that key has been used with another body.")
            if first.status is not None:
                return self._replay(first.status, first.body or b"")
            if self._is_orphaned(first):
                if not self.repeatable:
                    raise Refusal("conflict", _UNKNOWN)
                await self._change(sa.delete(AnswerRow).filter_by(replica=first.replica))
            elif time.monotonic() > deadline:
                raise Unavailable(f"The first request with this {HEADER} is still being served.")
            await asyncio.sleep(0.1)
        return await self._serve(serve)

    async def _serve(self, serve: Callable[[], Awaitable[Response]]) -> Response:
        """A failure of the api's own is not kept, so that the request can be tried again.

        Unless it has taken effect: the database can fail after a commit, or lose the word of one.
        """
        try:
            response = await serve()
        except BaseException:
            self.api.answering.discard(self.id)
            raise
        body = self.seal.encrypt(bytes(response.body)) if self.seal else response.body
        kept = sa.update(AnswerRow).values(status=response.status_code, body=body)
        forgotten = _FORGET if self.repeatable else _FORGET.where(AnswerRow.body.is_(None))
        noting = self.api.tasks.spawn(
            self._note(forgotten if response.status_code >= 500 else kept)
        )
        await asyncio.wait([noting], timeout=_NOTING_SECONDS)
        return response

    async def _note(self, statement: sa.Update | sa.Delete) -> None:
        """Outlasts an outage of the database. Meanwhile a repeat of the request waits."""
        try:
            insisting = stamina.AsyncRetryingCaller(attempts=None, timeout=_KEPT, wait_max=1)
            await insisting(
                Unavailable, self._change, statement.filter_by(replica=self.api.instance)
            )
        finally:
            self.api.answering.discard(self.id)

    async def _claim(self) -> AnswerRow | None:
        """Gives the row of an earlier request, if there is one."""
        insert = (sqlite if self.api.database.is_sqlite else postgresql).insert(AnswerRow)
        ours = insert.values(id=self.id, request=self.request, replica=self.api.instance)
        claiming, is_ours = ours.on_conflict_do_nothing().returning(AnswerRow.id), False
        try:
            async with self.api.transaction() as tx:
                while not (is_ours := bool(await tx.sql.scalar(claiming))):
                    if first := await tx.find(AnswerRow, self.id):
                        return first
                self.api.answering.add(self.id)
        except Unavailable:
            if is_ours:  # The commit may have gone through.
                self.api.tasks.spawn(self._note(_FORGET.where(AnswerRow.body.is_(None))))
            raise
        return None

    def _is_orphaned(self, first: AnswerRow) -> bool:
        if first.replica == self.api.instance:
            return self.id not in self.api.answering
        presences = self.api.presences
        return min(presences.silent_s(first.replica), presences.hearing_s()) > ALIVE_SECONDS

    def _replay(self, status: int, body: bytes) -> Response:
        content = _opened(self.seal, body) if self.seal else body
        media_type = PROBLEM_JSON if status >= 400 else "application/json" if content else None
        return Response(content, status, {"Idempotent-Replayed": "true"}, media_type)

    async def _change(self, statement: sa.Update | sa.Delete) -> None:
        async with self.api.transaction() as tx:
            await tx.sql.execute(statement.filter_by(id=self.id))


async def note_effect(tx: Tx, id: str | None) -> None:
    """In the transaction of the request's use case."""
    if id:
        await tx.sql.execute(sa.update(AnswerRow).filter_by(id=id).values(body=_TOOK_EFFECT))


def id_of(request: Request, user_id: str) -> str | None:
    key = request.headers.get(HEADER) if request.method == "POST" else None
    if key is not None and not 0 < len(key) <= _LONGEST_KEY:
        raise Refusal("invalid", f"{HEADER}: a key has 1 to {_LONGEST_KEY} characters.")
    return key and _digest(json.dumps([user_id, request.url.path, key]).encode())


async def digest_of(request: Request) -> str:
    return _digest(json.dumps(request.url.query).encode() + await request.body())


def seal_for(id: str, token: str) -> "Fernet":
    from cryptography.fernet import Fernet  # It takes 8 MB, and few answers are sealed.

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"{id}{token}".encode()).digest()))


def _opened(seal: "Fernet", body: bytes) -> bytes:
    from cryptography.fernet import InvalidToken

    try:
        return seal.decrypt(body)
    except InvalidToken:
        detail = "The first answer held a credential. Only the token that asked can read it."
        raise Refusal("conflict", detail) from None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


async def prune(api: Api) -> None:
    async with api.transaction() as tx:
        await tx.sql.execute(sa.delete(AnswerRow).where(AnswerRow.created_at < now() - _KEPT))
