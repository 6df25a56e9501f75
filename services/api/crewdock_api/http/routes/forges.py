"""A project's forge, and the forge's webhooks."""

import hmac
import json
from urllib.parse import parse_qs

from fastapi import Request

from crewdock_api.context import Api
from crewdock_api.forges import polling, watches
from crewdock_api.http.access import Calling, needs, new_router
from crewdock_api.http.routes.projects import get_project
from crewdock_api.record.tables import WatchRow
from crewdock_api.record.transaction import view
from crewdock_contracts.errors import Refusal
from crewdock_contracts.resources import Project
from crewdock_contracts.triggers import FindForge, ForgeWatch

router = new_router("forges")

_UNSIGNED = "X-Hub-Signature-256 is not this body's, under CREWDOCK_FORGE_WEBHOOK_SECRET."


@router.get("/projects/{project_id}/forge", **needs("viewer"))
async def get_forge_watch(caller: Calling, project_id: str) -> ForgeWatch:
    async with caller.api.read() as reader:
        row = await reader.find(WatchRow, project_id)
    return view(ForgeWatch, row or WatchRow())


@router.post("/projects/{project_id}/forge", **needs("maintainer"))
async def find_forge(caller: Calling, project_id: str, body: FindForge) -> Project:
    """Gives a project with no forge that of the remote, if the broker has credentials for it."""
    await watches.find_forge(caller.api, project_id, body.remote, caller.actor)
    return await get_project(caller, project_id)


@router.post("/forge/webhook", status_code=204, **needs("none"))
async def receive_webhook(request: Request) -> None:
    """Any signed event of GitHub or Gitea. Only its repository is read: the forge is then asked."""
    api: Api = request.app.state.api
    body, secret = await request.body(), api.settings.forge_webhook_secret.get_secret_value()
    expected = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
    given = request.headers.get("X-Hub-Signature-256", "")
    if not (secret and hmac.compare_digest(expected.encode(), given.encode())):
        raise Refusal("unauthenticated", _UNSIGNED)
    if repository := _repository_in(body, request.headers.get("Content-Type", "")):
        await polling.hurry(api, repository)


def _repository_in(body: bytes, content_type: str) -> str | None:
    try:
        is_form = content_type.startswith("application/x-www-form-urlencoded")
        event = json.loads(parse_qs(body.decode())["payload"][0] if is_form else body)
    except (ValueError, KeyError) as error:
        raise Refusal("invalid", "The body is neither JSON nor a form with a payload.") from error
    match event:
        case {"repository": {"full_name": str(name)}}:
            return name
    return None
