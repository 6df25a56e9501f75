"""Probes, the installation's status, and the flow."""

import sqlalchemy as sa
from fastapi import APIRouter, Request

from crewdock_api.context import Api
from crewdock_api.http.access import Calling, GuardedRoute, needs, new_router
from crewdock_api.status import status
from crewdock_contracts.base import Empty
from crewdock_contracts.errors import Unavailable
from crewdock_contracts.flow import Flow
from crewdock_contracts.resources import Status

probes = APIRouter(tags=["status"], route_class=GuardedRoute)
router = new_router("status")


@probes.get("/healthz", **needs("none"))
async def get_health() -> Empty:
    return Empty()


@probes.get("/readyz", **needs("none"))
async def get_readiness(request: Request) -> Empty:
    """The api's own: it reaches the database and the bus."""
    api: Api = request.app.state.api
    async with api.read() as reader:
        await reader.sql.execute(sa.select(1))
    if not api.bus.connected:
        raise Unavailable("The connection to NATS is down.")
    return Empty()


@router.get("/status", **needs("viewer"))
async def get_status(caller: Calling) -> Status:
    return await status(caller.api, caller.user.id)


@router.get("/flow", **needs("viewer"))
async def get_flow(caller: Calling) -> Flow:
    return caller.api.flow
