"""One attempt to send a notice, and the note that it leaves on its address."""

import asyncio

import anyio
import sqlalchemy as sa

from crewdock_api import metrics
from crewdock_api.context import Api
from crewdock_api.notices import messengers, webhooks
from crewdock_api.notices.failures import BadAddress, NotSent
from crewdock_api.notices.rules import urls, wording
from crewdock_api.record.columns import new_id, now
from crewdock_api.record.tables import NoticeAddressRow, ProjectRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.notices import Notice, Tried
from crewdock_runtime.logs import log
from crewdock_runtime.text import cap

TIMEOUT_SECONDS: float = 20
_FAILURE_BYTES = 500


async def attempt(address: NoticeAddressRow, notice_id: str, notice: Notice) -> str | None:
    """Gives the cause if it fails. It raises nothing, since a traceback could quote the address."""
    failure = await _failure_of(address, notice_id, notice)
    metrics.NOTICES.labels(urls.kind_of(address.url), "failed" if failure else "sent").inc()
    if failure is None:
        return None
    failure = cap(failure, _FAILURE_BYTES)
    log.warning("a notice was not sent", address=address.id, notice=notice_id, cause=failure)
    return failure


async def _failure_of(address: NoticeAddressRow, notice_id: str, notice: Notice) -> str | None:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await _send(address, notice_id, notice)
    except TimeoutError:
        return f"It did not answer within {TIMEOUT_SECONDS:g} s."
    except (BadAddress, NotSent) as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {urls.without_parts_of(address.url, str(error))}"
    return None


async def _send(address: NoticeAddressRow, notice_id: str, notice: Notice) -> None:
    if address.secret:
        await webhooks.send(address.url, address.secret, notice_id, notice)
        return
    # A thread of its own, which neither waits for a place in a pool nor holds up a shutdown.
    alone = anyio.CapacityLimiter(1)
    await anyio.to_thread.run_sync(
        messengers.send, address.url, notice, abandon_on_cancel=True, limiter=alone
    )


async def note_outcome(tx: Tx, address_id: str, failure: str | None) -> None:
    outcome = {"failed_at": now(), "failure": failure} if failure else {"sent_at": now()}
    await tx.sql.execute(sa.update(NoticeAddressRow).filter_by(id=address_id).values(outcome))


async def try_out(api: Api, project: ProjectRow, address: NoticeAddressRow) -> Tried:
    """A test notice is tried once, while its owner waits."""
    notice = wording.as_a_test(api.settings.public_url, project.id, project.name, now())
    failure = await attempt(address, new_id("msg"), notice)
    async with api.transaction() as tx:
        await note_outcome(tx, address.id, failure)
    return Tried(sent=failure is None, failure=failure)
