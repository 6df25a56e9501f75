"""Sends a notice as a Standard Webhook."""

import asyncio
import base64
import secrets

import httpx
from standardwebhooks.webhooks import Webhook

from crewdock_api.notices.failures import BadAddress, NotSent
from crewdock_api.record.columns import now
from crewdock_contracts.notices import Notice
from crewdock_runtime.service import VERSION


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def check_url(url: str) -> None:
    try:
        host, port = (parsed := httpx.URL(url)).host, parsed.port
    except (httpx.InvalidURL, ValueError):
        raise BadAddress("its host or its port cannot be read") from None
    if not host:
        raise BadAddress("it names no host")
    if port is not None and not 0 < port < 65536:
        raise BadAddress("its port is not between 1 and 65535")


def check_secret(secret: str) -> None:
    try:
        Webhook(secret)
    except ValueError:
        raise BadAddress("the secret is not base64") from None


async def send(url: str, secret: str, notice_id: str, notice: Notice) -> None:
    """Follows no redirect, and reads nothing of the answer but its status."""
    body, at = notice.model_dump_json(), now()
    headers = {
        "content-type": "application/json",
        "user-agent": f"Crewdock/{VERSION}",
        "webhook-id": notice_id,
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": Webhook(secret).sign(notice_id, at, body),
    }
    # Making a client reads the certificates from disk.
    client = await asyncio.to_thread(httpx.AsyncClient, timeout=None, follow_redirects=False)
    async with client, client.stream("POST", url, content=body, headers=headers) as answer:
        if not answer.is_success:
            status = answer.status_code
            raise NotSent(f"It answered {status} {httpx.codes.get_reason_phrase(status)}".strip())
