"""A session's events, by the page and as server-sent events."""

import contextlib
import time
from collections.abc import AsyncIterator
from typing import Annotated

import anyio
from fastapi import Header, Query
from fastapi.responses import StreamingResponse

from crewdock_api.http.access import TRUSTED_SECONDS, Caller, Calling, needs, new_router
from crewdock_api.http.paging import Limit
from crewdock_api.record import log
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import Event
from crewdock_contracts.resources import Page
from crewdock_contracts.turns import TextDelta

router = new_router("log")

_LAST_SEQ = 2**53
_QUIET_SECONDS = 5


@router.get("/sessions/{session_id}/events", **needs("viewer"))
async def list_events(
    caller: Calling,
    session_id: str,
    after: Annotated[int, Query(ge=0, le=_LAST_SEQ)] = 0,
    before: Annotated[int | None, Query(ge=0, le=_LAST_SEQ)] = None,
    limit: Limit = 200,
) -> Page[Event]:
    """The page that follows `after`, or with `before` the newest page that ends before it.

    Large events make a page shorter than `limit`. Only `more` says whether it is the last.
    """
    async with caller.api.read() as reader:
        if before is not None:
            return await log.page_before(reader, session_id, before, limit)
        return await log.page_after(reader, session_id, after, limit)


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/sessions/{session_id}/events/stream", response_class=EventStream, **needs("viewer"))
async def stream_events(
    caller: Calling,
    session_id: str,
    after: Annotated[int, Query(ge=0, le=_LAST_SEQ)] = 0,
    last_event_id: Annotated[int | None, Header(ge=0, le=_LAST_SEQ)] = None,
) -> EventStream:
    """Stored events carry their `seq` as the id. `delta` and `progress` are live only."""
    seq = after if last_event_id is None else last_event_id
    return EventStream(_frames(caller, session_id, seq), headers={"X-Accel-Buffering": "no"})


async def _page_after(caller: Caller, session_id: str, seq: int) -> Page[Event]:
    with anyio.CancelScope(shield=True):
        async with caller.api.read() as reader:
            page = await log.page_after(reader, session_id, seq, 500)
        await caller.check_again()  # After the read, so nothing stored since a removal gets out.
    return page


async def _frames(caller: Caller, session_id: str, seq: int) -> AsyncIterator[str]:
    """Ends when the caller loses access or the database is away. A client then reconnects.

    Reads are shielded: a client that leaves cancels every await, even a connection's clean-up.
    """
    with (
        caller.api.live.follow(session_id, unstored=True) as follower,
        contextlib.suppress(Refusal),
    ):
        yield "retry: 1000\n\n"
        checked = trusted = time.monotonic()
        behind = True
        while not caller.api.live.closed:
            if follower.unstored and time.monotonic() - trusted >= TRUSTED_SECONDS:
                with anyio.CancelScope(shield=True):
                    await caller.check_again()
                trusted = time.monotonic()
            while follower.unstored:
                message = follower.unstored.popleft()
                name = "delta" if isinstance(message, TextDelta) else "progress"
                yield f"event: {name}\ndata: {message.model_dump_json()}\n\n"
            while behind:
                page = await _page_after(caller, session_id, seq)
                behind = page.more
                if page.items:
                    seq = page.items[-1].seq
                    yield "".join(
                        f"id: {e.seq}\ndata: {e.model_dump_json()}\n\n" for e in page.items
                    )
            await follower.wait(_QUIET_SECONDS)
            behind = follower.hinted_seq > seq
            if time.monotonic() - checked >= _QUIET_SECONDS:
                checked, behind = time.monotonic(), True
                yield ": alive\n\n"
