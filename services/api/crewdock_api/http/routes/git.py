"""`git fetch` from a project, over git's smart HTTP protocol. Nothing can be pushed."""

import base64
import contextlib
import time
import zlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal

import anyio
import anyio.lowlevel
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from crewdock_api.http.access import TRUSTED_SECONDS, Caller, Calling, needs, new_router
from crewdock_api.projects import brokers, repository
from crewdock_api.record.columns import new_id
from crewdock_api.record.tables import ProjectRow
from crewdock_contracts.errors import Refusal
from crewdock_contracts.limits import REQUEST_BODY_BYTES
from crewdock_contracts.queries import UploadPack
from crewdock_contracts.subjects import UPLOAD_PACK
from crewdock_runtime.logs import log

router = new_router("git")


@router.get("/projects/{project_id}/git/info/refs", response_class=Response, **needs("viewer"))
async def advertise_refs(
    caller: Calling, project_id: str, service: Literal["git-upload-pack"], request: Request
) -> Response:
    first, rest = await _upload_pack(caller, request, advertise=True)
    if not first.startswith((b"001e# service", b"000eversion 2")):
        first = b"001e# service=git-upload-pack\n0000" + first
    return _Answer(first, rest, "application/x-git-upload-pack-advertisement")


@router.post(
    "/projects/{project_id}/git/git-upload-pack", response_class=Response, **needs("viewer")
)
async def upload_pack(caller: Calling, project_id: str, request: Request) -> Response:
    first, rest = await _upload_pack(caller, request, advertise=False)
    return _Answer(first, rest, "application/x-git-upload-pack-result")


@dataclass
class _Fetch:
    """A piece is asked for only once the client has taken the one before."""

    caller: Caller
    project: ProjectRow
    asking: UploadPack
    more: bool = True

    async def read(self) -> bytes:
        pack = await brokers.ask(self.caller.api, self.project, UPLOAD_PACK, self.asking)
        following = {"piece": self.asking.piece + 1, "body_base64": ""}
        self.asking, self.more = self.asking.model_copy(update=following), pack.more
        return base64.b64decode(pack.body_base64)

    async def pieces(self, first: bytes) -> AsyncIterator[bytes]:
        """The status has been sent, so a failure can only end it early, which git notices."""
        yield first
        trusted = time.monotonic()
        try:
            while self.more:
                await anyio.lowlevel.checkpoint()  # Where a client that has left is noticed.
                with anyio.CancelScope(shield=True):  # Or `abandon` could overtake the read.
                    if time.monotonic() - trusted >= TRUSTED_SECONDS:
                        await self.caller.check_again()
                        trusted = time.monotonic()
                    piece = await self.read()
                yield piece
        except Refusal as refusal:
            log.warning("a fetch was cut short", project_id=self.project.id, cause=refusal.detail)

    async def abandon(self) -> None:
        if self.more:
            self.asking = self.asking.model_copy(update={"abandon": True})
            with contextlib.suppress(Refusal):
                await self.read()


class _Answer(StreamingResponse):
    def __init__(self, first: bytes, rest: _Fetch, media_type: str) -> None:
        super().__init__(rest.pieces(first), 200, {"X-Accel-Buffering": "no"}, media_type)
        self._rest = rest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._rest.caller.api.tasks.spawn(self._rest.abandon())


async def _upload_pack(
    caller: Caller, request: Request, *, advertise: bool
) -> tuple[bytes, _Fetch]:
    project = await repository.imported(caller.api, caller.project_id)
    exchange = UploadPack(
        site=brokers.site_of(caller.api, project),
        advertise=advertise,
        protocol=request.headers.get("Git-Protocol"),
        body_base64=base64.b64encode(await _wants(request)).decode(),
        fetch_id=new_id("fetch"),
    )
    fetch = _Fetch(caller, project, exchange)
    return await fetch.read(), fetch


async def _wants(request: Request) -> bytes:
    body = await request.body()
    if request.headers.get("Content-Encoding") != "gzip":
        return body
    try:
        return zlib.decompressobj(wbits=31).decompress(body, REQUEST_BODY_BYTES)
    except zlib.error as error:
        raise Refusal("bad_request", f"The body is not gzip: {error}") from error
