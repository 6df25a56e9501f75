"""Requests to a forge's API. Every call here blocks."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Protocol, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from crewdock_broker.forge import failures
from crewdock_broker.forge.addresses import api_url, origin_of
from crewdock_broker.forge.cache import Cache, Kept
from crewdock_broker.forge.limits import clock_of, limit_of
from crewdock_contracts.effects import Forge
from crewdock_runtime.text import cap

Model = TypeVar("Model", bound=BaseModel)
Query = Mapping[str, str | int]

_GITHUB = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_FAILURES: dict[int, type[failures.Rejected]] = {
    401: failures.Unauthenticated,
    403: failures.Forbidden,
    404: failures.Missing,
    405: failures.NotAllowed,
    410: failures.Missing,
    422: failures.Unprocessable,
}
_HINTS = {
    401: "Check {}.",
    403: "{} needs write access to the repository, its issues, pull requests and statuses.",
    404: "Check the repository's name, and that {} can see it.",
}
_MOVED = "Redirects are not followed: give the forge's and the repository's current names."

_cache = Cache(32 * 2**20)


class Credential(Protocol):
    @property
    def name(self) -> str:
        """What a person should check when the forge refuses it."""

    def token(self) -> str: ...

    def renew(self) -> bool:
        """The forge has refused the token. Says whether the next one will be another."""


class Http:
    """A path is relative to the repository's address in the API, or with a `/`, to the API's."""

    def __init__(self, client: httpx.Client, forge: Forge, credential: Credential) -> None:
        self.forge, self.limit = forge, limit_of(forge.url)
        self._client, self._credential, self._api = client, credential, api_url(forge)
        self.began: datetime | None = None
        """When the first answer came, by the forge's clock."""

    def url(self, path: str, query: Query | None = None) -> httpx.URL:
        within = "" if path.startswith("/") else f"/repos/{self.forge.repository}/"
        return httpx.URL(f"{self._api}{within}{path}".removesuffix("/"), params=query)

    def get(self, model: type[Model], path: str, query: Query | None = None) -> Model:
        return self.parse(model, self.fetch(self.url(path, query)))

    def write(self, model: type[Model], method: str, path: str, body: object) -> Model:
        return self.parse(model, self.send(method, self.url(path), body))

    def parse(self, model: type[Model], answer: httpx.Response) -> Model:
        try:
            return model.model_validate_json(answer.content)
        except ValidationError as error:
            [first, *_] = error.errors()
            where = ".".join(map(str, first["loc"])) or "the answer"
            raise failures.Rejected(
                f"{self.forge.url} did not answer {answer.url.path} as a forge's API does "
                f"({where}: {first['msg']})."
            ) from None

    def fetch(self, url: httpx.URL) -> httpx.Response:
        """A conditional GET. What has not changed is answered from the cache."""
        kept = _cache.get(str(url))
        answer = self.send("GET", url, headers={"If-None-Match": kept.etag} if kept else {})
        if kept and answer.status_code == 304:
            link = {"link": answer.headers.get("link", kept.link)}
            return httpx.Response(200, headers=link, content=kept.content, request=answer.request)
        if etag := answer.headers.get("etag"):
            _cache.put(str(url), Kept(etag, answer.headers.get("link", ""), answer.content))
        return answer

    def send(
        self, method: str, url: httpx.URL, body: object = None, headers: Mapping[str, str] = {}
    ) -> httpx.Response:
        with self.stream(method, url, body, headers) as answer:
            answer.read()
            return answer

    @contextmanager
    def stream(
        self, method: str, url: httpx.URL, body: object = None, headers: Mapping[str, str] = {}
    ) -> Iterator[httpx.Response]:
        with self._reaching(), closing(self._authorized(method, url, body, headers)) as answer:
            yield self._accepted(answer)

    @contextmanager
    def anonymously(self, url: str) -> Iterator[httpx.Response]:
        """For a download or a public page, which may be on another origin."""
        with self._reaching(), self._client.stream("GET", url) as answer:
            if not answer.is_success:
                raise failures.Rejected(f"{origin_of(url)} answered {answer.status_code}.")
            yield answer

    def is_ours(self, url: httpx.URL) -> bool:
        return not url.userinfo and origin_of(str(url)) == origin_of(self._api)

    def _authorized(
        self, method: str, url: httpx.URL, body: object, headers: Mapping[str, str]
    ) -> httpx.Response:
        def attempt() -> httpx.Response:
            own = {"Authorization": f"Bearer {self._credential.token()}", **headers}
            own |= _GITHUB if self.forge.kind == "github" else {}
            self.limit.check()
            request = self._client.build_request(method, url, json=body, headers=own)
            return self._client.send(request, stream=True)

        answer = attempt()
        if answer.status_code == 401 and self._credential.renew():
            answer.close()
            return attempt()
        return answer

    def _accepted(self, answer: httpx.Response) -> httpx.Response:
        self.began = self.began or clock_of(answer)
        if not answer.is_success:
            answer.read()
        self.limit.heed(answer)
        if answer.is_success or answer.status_code == 304:
            return answer
        raise self._failure(answer)

    def _failure(self, answer: httpx.Response) -> Exception:
        status, request = answer.status_code, answer.request
        hint = _MOVED if answer.is_redirect else _HINTS.get(status, "")
        said = (
            f"{self.forge.url} answered {status} to {request.method} {request.url.path}: "
            f"{cap(answer.text.strip(), 600)} {hint.format(self._credential.name)}"
        ).strip()
        if answer.is_redirect:
            moved = failures.Moved(said)
            moved.location = answer.headers.get("location", "")
            return moved
        # Gitea says this while it is still working out whether a pull request can be merged.
        if answer.is_server_error or "try again later" in answer.text.lower():
            return failures.ForgeBusy(said)
        return _FAILURES.get(status, failures.Rejected)(said)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (httpx.RequestError, httpx.InvalidURL) as error:
            raise failures.ForgeBusy(f"{self.forge.url} could not be reached: {error}") from None
