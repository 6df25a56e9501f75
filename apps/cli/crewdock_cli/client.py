"""The HTTP API, as the CLI uses it."""

import time
import uuid
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from crewdock_cli.terminal import warn
from crewdock_contracts.errors import Problem, Refusal, Unavailable
from crewdock_contracts.events import Event
from crewdock_contracts.limits import PAGE_ITEMS
from crewdock_contracts.requests import ProjectSettings
from crewdock_contracts.resources import Page

M = TypeVar("M", bound=BaseModel)
Body = BaseModel | None

# An import clones the whole repository before it answers.
_TIMEOUT = httpx.Timeout(30, connect=10)
_SLOW = httpx.Timeout(1200, connect=10)
_SILENT_S = 1
_NO_BODY: dict[str, dict[str, str]] = {"POST": {}}


class Api:
    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = url.rstrip("/"), token
        self.patience_s = 0.0
        """For how long a request is repeated while the api, or its database, is away."""
        self.http = httpx.Client(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=_TIMEOUT,
            # A proxy cannot reach our loopback, and must not be handed the token for trying.
            trust_env=httpx.URL(url).host not in ("127.0.0.1", "localhost", "::1"),
        )

    def get(self, kind: type[M], path: str, **query: Any) -> M:
        return kind.model_validate_json(self.send("GET", path, **query).content)

    def post(self, kind: type[M], path: str, body: Body = None) -> M:
        return kind.model_validate_json(self.send("POST", path, body).content)

    def put(self, kind: type[M], path: str, body: Body) -> M:
        return kind.model_validate_json(self.send("PUT", path, body).content)

    def find(self, kind: type[M], path: str) -> M | None:
        try:
            return self.get(kind, path)
        except Refusal as refusal:
            if refusal.code == "not_found":
                return None
            raise

    def all(self, kind: type[M], path: str, **query: Any) -> list[M]:
        items: list[M] = []
        while True:
            page = self.get(Page[Any], path, limit=PAGE_ITEMS, offset=len(items), **query)
            items += map(kind.model_validate, page.items)
            if not page.more:
                return items

    def events(self, session_id: str, after: int = 0) -> Iterator[Event]:
        while True:
            path = f"/sessions/{session_id}/events"
            page = self.get(Page[Event], path, after=after, limit=PAGE_ITEMS)
            yield from page.items
            if not (page.more and page.items):
                return
            after = page.items[-1].seq

    def send(self, method: str, path: str, body: Body = None, **query: Any) -> httpx.Response:
        request = self.http.build_request(
            method,
            path,
            params=query,
            headers={"Idempotency-Key": str(uuid.uuid4())} if method == "POST" else None,
            timeout=_TIMEOUT if method == "GET" else _SLOW,
            json=_as_sent(body) if body else _NO_BODY.get(method),
        )
        failed_at: float | None = None
        has_told = False
        while True:
            try:
                return self._answer_to(request)
            except Unavailable as away:
                failed_at = failed_at or time.monotonic()
                if (waited_s := time.monotonic() - failed_at) >= self.patience_s:
                    raise
                if waited_s >= _SILENT_S and not has_told:
                    warn(f"{away.detail} Trying again.")
                    has_told = True
            time.sleep(0.5)

    def _answer_to(self, request: httpx.Request) -> httpx.Response:
        while (response := self._exchange(request)).status_code == 429:
            time.sleep(1)
        if not response.is_success:
            raise refusal_in(response)
        return response

    def _exchange(self, request: httpx.Request) -> httpx.Response:
        try:
            return self.http.send(request)
        except httpx.TransportError as error:
            raise Unavailable(f"Crewdock does not answer at {self.url}: {error}") from None


def _as_sent(body: BaseModel) -> dict[str, Any]:
    """A setting that is put back to its default is sent too, though a dump leaves it out."""
    dumped = body.model_dump(mode="json", exclude_unset=True)
    is_change = isinstance(body, ProjectSettings)
    return {name: getattr(body, name) for name in body.model_fields_set if is_change} | dumped


def segment(text: str) -> str:
    """What a person typed stays one step of a path, even if it is `..` or holds a slash."""
    return quote(text, safe="").replace(".", "%2E") or "%20"


def refusal_in(response: httpx.Response) -> Refusal:
    try:
        problem = Problem.model_validate_json(response.read())
    except ValidationError:
        detail = f"{response.url} answered {response.status_code}, and not as Crewdock does"
        return Unavailable(detail) if response.is_server_error else Refusal("bad_request", detail)
    if problem.code == "unavailable":
        return Unavailable(problem.detail)
    hint = " Check CREWDOCK_TOKEN." if problem.code == "unauthenticated" else ""
    return Refusal(problem.code, problem.detail + hint)
