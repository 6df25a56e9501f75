"""One transaction holds a use case's state change, its events and its outbox rows."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeVar, TypeVarTuple

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.ext.asyncio import AsyncSession

from crewdock_api.record import long_texts
from crewdock_api.record.appending import append
from crewdock_api.record.columns import new_id, now
from crewdock_api.record.tables import ArtifactRow, ProjectRow, Table
from crewdock_contracts.base import SERVER, Actor, Empty
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import Entry, Payload
from crewdock_contracts.subjects import Contract, In
from crewdock_runtime.outbox import outbox
from crewdock_runtime.tracing import trace_headers

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
R = TypeVar("R", bound=Table)
M = TypeVar("M", bound=BaseModel)


def view(model: type[M], row: object, /, **others: Any) -> M:
    """A contract's type, from a row's columns of the same names."""
    columns = {
        name: getattr(row, name)
        for name, field in model.model_fields.items()
        if name not in others and (field.is_required() or hasattr(row, name))
    }
    return model(**columns, **others)


class Fact:
    """What a layer says has happened, without knowing who above it cares."""


Reaction = Callable[["Tx", Any], Awaitable[object]]
Reactions = Mapping[type[Fact], Sequence[Reaction]]


class Reader:
    def __init__(self, sql: AsyncSession) -> None:
        self.sql = sql
        self.artifacts: dict[str, dict[str, ArtifactRow]] = {}
        self._kept: list[object] = []

    async def find(self, table: type[R], key: str | tuple[str, ...]) -> R | None:
        """SQLAlchemy holds rows weakly. Kept here, a row that is asked for twice is read once."""
        row = await self.sql.get(table, key)
        self._kept.append(row)
        return row

    async def get(self, table: type[R], key: str) -> R:
        if (row := await self.find(table, key)) is None:
            what = table.__tablename__.removesuffix("s").replace("_", " ")
            raise Refusal("not_found", f"There is no such {what}.")
        return row

    async def together(self, query: sa.Select[*Ts], **values: object) -> sa.Row[*Ts] | None:
        """Several rows in one round trip. `find` and `get` then have them at hand."""
        found = (await self.sql.execute(query, values)).first()
        self._kept.append(found)
        return found

    async def all(self, query: sa.Select[T], **values: object) -> Sequence[T]:
        return (await self.sql.scalars(query, values)).all()

    async def first(self, query: sa.Select[T]) -> T | None:
        return (await self.sql.scalars(query.limit(1))).first()


class Tx(Reader):
    """Locks are taken in one order: the project, then turns, and last the logs."""

    project: ProjectRow
    """Set, and locked, in a transaction that `Api.project` began."""

    def __init__(self, sql: AsyncSession, reactions: Reactions) -> None:
        super().__init__(sql)
        self._reactions = reactions
        self.entries: dict[str, list[tuple[Entry, str | None]]] = defaultdict(list)
        self.last_seq: dict[str, int] = {}
        self.outgoing: list[dict[str, Any]] = []
        self.facts: list[Fact] = []

    def add(self, row: R) -> R:
        self.sql.add(row)
        return row

    async def delete(self, row: Table) -> None:
        await self.sql.flush()
        await self.sql.delete(row)
        await self.sql.flush()

    def log(
        self, session_id: str, payload: Payload, actor: Actor = SERVER, thread: str | None = None
    ) -> None:
        self.append(session_id, Entry.of(payload, actor, thread))

    def append(self, session_id: str, entry: Entry, turn_id: str | None = None) -> None:
        self.entries[session_id].append((entry, turn_id))

    def send(self, contract: Contract[In, Empty], message: In) -> None:
        """Through the outbox: it goes out if, and only if, this transaction commits."""
        row = {"id": new_id("out"), "contract": contract.name, "body": message, "state": "waiting"}
        self.outgoing.append({**row, "headers": trace_headers(), "created_at": now()})

    async def state(self, fact: Fact) -> None:
        """Its reactions run now, inside this transaction, and its follow-ups after the commit."""
        self.facts.append(fact)
        for react in self._reactions.get(type(fact), ()):
            await react(self, fact)

    async def commit(self) -> None:
        await self.sql.flush()
        connection = await self.sql.connection()
        if self.outgoing:
            await connection.execute(outbox.insert(), self.outgoing)
        for session_id, entries in sorted(self.entries.items()):
            stored = [(await self._slim(session_id, entry), turn) for entry, turn in entries]
            self.last_seq[session_id] = await connection.run_sync(append, session_id, stored)
        await self.sql.commit()

    async def _slim(self, session_id: str, entry: Entry) -> Entry:
        payload = await long_texts.set_apart(self.sql, session_id, entry.payload)
        return entry if payload is entry.payload else entry.model_copy(update={"payload": payload})
