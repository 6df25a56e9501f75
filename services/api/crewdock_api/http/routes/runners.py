"""`/v1/runner`: a runner's token, its hello, then frames until either side leaves."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from fastapi.websockets import WebSocketState
from pydantic import ValidationError

from crewdock_api.context import Api
from crewdock_api.gateway import runner_admission as admission
from crewdock_api.gateway.runner_admission import Dismissed
from crewdock_api.gateway.runner_bridge import Bridge
from crewdock_api.record.columns import new_id
from crewdock_contracts.errors import Unavailable
from crewdock_contracts.runner import Hello, Welcome

_HELLO_SECONDS = 30
_CHECK_SECONDS = 2
_REASON_BYTES = 120

router = APIRouter(prefix="/v1")


@router.websocket("/runner")
async def connect_runner(socket: WebSocket) -> None:
    api: Api = socket.app.state.api
    scheme, _, secret = socket.headers.get("Authorization", "").partition(" ")
    with contextlib.suppress(WebSocketDisconnect):
        try:
            await _serve(api, socket, secret.strip() if scheme.lower() == "bearer" else "")
        except Dismissed as dismissed:
            reason = str(dismissed).encode()[-_REASON_BYTES:].decode(errors="ignore")
            await socket.close(dismissed.code, reason)
        except Unavailable:
            if socket.application_state is WebSocketState.CONNECTING:
                raise  # A close would now be a 403, which a runner takes for a bad token.
            await socket.close(status.WS_1013_TRY_AGAIN_LATER, "The database is not available.")
        except (ValidationError, TimeoutError):
            await socket.close(status.WS_1008_POLICY_VIOLATION, "Send a Hello, then Frames.")


async def _serve(api: Api, socket: WebSocket, secret: str) -> None:
    async with api.read() as reader:
        await admission.holder(reader, secret)
    await socket.accept()
    incoming, connection_id = _incoming(socket), new_id("con")
    async with asyncio.timeout(_HELLO_SECONDS):
        hello = Hello.model_validate_json(await anext(incoming))
    project = await admission.admit(api, secret, hello.folder, connection_id)
    welcome = Welcome(
        installation=api.installation, project_id=project.id, project_name=project.name
    )
    bridge = Bridge(api, project.id)
    async with bridge.open():
        await socket.send_text(welcome.model_dump_json())
        carrying = asyncio.create_task(bridge.link.carry(socket.send_text, incoming))
        try:
            while not (await asyncio.wait([carrying], timeout=_CHECK_SECONDS))[0]:
                await admission.check_again(api, secret, connection_id)
            await carrying
        finally:
            carrying.cancel()
            await asyncio.gather(carrying, return_exceptions=True)


async def _incoming(socket: WebSocket) -> AsyncIterator[str | bytes]:
    while (message := await socket.receive())["type"] == "websocket.receive":
        yield message.get("text") or message.get("bytes") or ""
    raise WebSocketDisconnect
