"""Which forge a git remote is on. Only the forge in the broker's settings is ever asked."""

import re
from urllib.parse import SplitResult, urlsplit

from pydantic import BaseModel

from crewdock_broker.forge.addresses import is_githubs_own
from crewdock_broker.forge.credentials import Token, configured_for
from crewdock_broker.forge.failures import Rejected, Unauthenticated
from crewdock_broker.forge.http import Http
from crewdock_broker.forge.transport import new_client
from crewdock_broker.settings import BrokerSettings
from crewdock_contracts.effects import Forge
from crewdock_runtime.text import without_credentials

_SCP_LIKE = re.compile(r"((?:[\w.-]+@)?(?:[\w.-]+|\[[\da-fA-F:]+\])):(?!//)/?(\S+)")
_PATH = re.compile(r"((?:/[\w.~-]+)*?)/([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_SSH_HOSTS = {"ssh.github.com": "github.com"}


class _GiteaVersion(BaseModel):
    version: str


class _GitHubMeta(BaseModel):
    verifiable_password_authentication: bool


def find_forge(remote: str) -> Forge | None:
    home = BrokerSettings().forge_url
    place = _place(remote.strip(), urlsplit(str(home))) if home else None
    if place is None or (credential := configured_for(place[0])) is None:
        return None
    github = Forge(kind="github", url=place[0], repository=place[1])
    if is_githubs_own(github.url) or not isinstance(credential, Token):
        return github
    gitea = github.model_copy(update={"kind": "gitea"})
    if _answers(gitea, credential, "/version", _GiteaVersion):
        return gitea
    return github if _answers(github, credential, "/meta", _GitHubMeta) else None


def _place(remote: str, home: SplitResult) -> tuple[str, str] | None:
    """The forge's address and the repository's name."""
    if "\\" in remote:
        return None  # Parsers disagree about where its host ends.
    remote = without_credentials(remote)
    scp = _SCP_LIKE.fullmatch(remote)
    try:
        url = urlsplit(f"ssh://{scp[1]}/{scp[2]}" if scp else remote)
        path = _PATH.fullmatch(url.path) if _is_at(url, home) else None
    except ValueError:
        return None
    if path is None or {".", ".."} & set(url.path.split("/")):
        return None
    under, own = path[1], "" if is_githubs_own(home.geturl()) else home.path.rstrip("/")
    # An ssh address leaves the forge's sub-path out, and the setting may give only the origin.
    fits = under in ("", own) if url.scheme == "ssh" else under == own or not own
    if not fits or (under and is_githubs_own(home.geturl())):
        return None
    return f"{home.scheme}://{home.netloc}{own or under}", path[2]


def _is_at(url: SplitResult, home: SplitResult) -> bool:
    if url.scheme == "ssh":
        return _SSH_HOSTS.get(url.hostname or "", url.hostname) == home.hostname
    is_http = url.scheme in ("http", "https")
    return is_http and (url.hostname, _unusual_port(url)) == (home.hostname, _unusual_port(home))


def _unusual_port(url: SplitResult) -> int | None:
    return None if url.port in (80, 443) else url.port


def _answers(forge: Forge, token: Token, path: str, model: type[BaseModel]) -> bool:
    with new_client() as client:
        try:
            Http(client, forge, token).get(model, path)
        except Unauthenticated:
            raise
        except Rejected:
            return False
    return True
