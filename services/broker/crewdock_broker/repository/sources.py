"""Where a repository comes from, and how git reaches it."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

import stamina

from crewdock_broker.folders import ProjectFolders
from crewdock_broker.forge.addresses import origin_of
from crewdock_broker.forge.credentials import token_for
from crewdock_broker.forge.github.app import NotInstalled
from crewdock_broker.repository.git import Git, GitFailed
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import Forge
from crewdock_runtime.environment import data_dir
from crewdock_runtime.text import hold_secret, without_credentials

_SCP_LIKE = re.compile(r"(?:\w[\w.-]*@)?\w[\w.-]*:(?!:|//)\S+")
# git drops its settings when it starts a local upload-pack, which then distrusts the owner.
_LOCAL_UPLOAD_PACK = "--upload-pack=git -c 'safe.directory=*' upload-pack"
_PORTS = {"http": 80, "https": 443, "ssh": 22, "git": 9418}
_FETCH = ("fetch", "-q", "--no-tags", "--update-shallow", "--no-recurse-submodules")
_BROKEN_OFF = re.compile(
    "Failed to connect|Empty reply|Recv failure|Send failure|Connection reset|early EOF"
    r"|RPC failed; (curl|HTTP 5)|returned error: 50[0234]|unexpected disconnect|transfer closed"
)
_MET_ANOTHER_PUSH = re.compile(r"cannot lock ref .*(already exists|but expected|File exists)")
"""Most likely our own, which the forge went on with after the connection had broken."""


def _was_broken_off(error: BaseException) -> bool:
    said = str(error) if isinstance(error, GitFailed) else ""
    return bool(_BROKEN_OFF.search(said) or _MET_ANOTHER_PUSH.search(said))


# A push whose answer was lost finds the branch up to date, and so changes nothing again.
_patiently = stamina.retry(
    on=_was_broken_off, attempts=None, timeout=30, wait_initial=0.3, wait_max=3
)


@dataclass(frozen=True)
class Listing:
    """What a source has at one moment."""

    checked_out: str | None
    """The branch that HEAD names."""
    head: str | None
    branches: dict[str, str]
    tags: dict[str, str]


@dataclass(frozen=True)
class Source:
    address: str
    """Holds no credentials."""
    config: Mapping[str, str] = field(default_factory=dict, repr=False)
    is_the_forge: bool = field(default=False, compare=False)

    def access(self) -> Mapping[str, str]:
        """git's settings for reaching it. A token is found only now, because an App's expires."""
        has_login = any(key.endswith(".extraHeader") for key in self.config)
        if has_login or not self.address.startswith(("http://", "https://")):
            return self.config
        try:
            token = token_for(self.address)
        except NotInstalled:
            if self.is_the_forge:
                raise
            token = None  # A public repository, such as a submodule's, needs none.
        login = _logging_in(self.address, f"x-access-token:{token}") if token else {}
        return {**self.config, **login}

    @property
    def path(self) -> Path | None:
        return Path(self.address) if self.address.startswith("/") else None

    def listing(self, git: Git) -> Listing:
        lines = self._ask(git, ["ls-remote", "--symref"], "HEAD", "refs/heads/*", "refs/tags/*")
        checked_out, refs = None, {}
        for value, name in (line.split("\t") for line in lines.split("\n") if line):
            if value.startswith("ref: "):
                checked_out = (
                    value.removeprefix("ref: refs/heads/") if name == "HEAD" else checked_out
                )
            elif not name.endswith("^{}"):
                refs[name] = value
        return Listing(
            checked_out, refs.get("HEAD"), _under("refs/heads/", refs), _under("refs/tags/", refs)
        )

    def fetch(self, git: Git, wanted: str, *options: str) -> str:
        """Returns the commit that `wanted`, a full ref or object id, stands for."""
        self._ask(git, [*_FETCH, *options], f"+{wanted}:refs/crewdock/fetched")
        return git.text("rev-parse", "refs/crewdock/fetched^{commit}")

    def mirror(self, git: Git, theirs: str, ours: str) -> None:
        """Makes the refs under one prefix the same as the source's under another."""
        self._ask(git, [*_FETCH, "--prune"], f"+{theirs}*:{ours}*")

    def push(self, git: Git, commit: str, branch: str, replacing: str | None = None) -> None:
        lease = [f"--force-with-lease=refs/heads/{branch}:{replacing}"] if replacing else []
        self._ask(git, ["push", "-q", *lease], f"{commit}:refs/heads/{branch}")

    def _ask(self, git: Git, command: list[str], *refs: str) -> str:
        local = [_LOCAL_UPLOAD_PACK] if self.path else []
        ask = git.having(self.access()).text
        return (_patiently(ask) if self.is_the_forge else ask)(
            *command, *local, "--", self.address, *refs
        )


def source_of(folders: ProjectFolders) -> Source | None:
    if folders.user_folder:
        return _folder_source(folders.user_folder.resolve())
    if named := (folders.project.repository or "").strip():
        return named_source(named, folders)
    return forge_source(folders.project.forge) if folders.project.forge else None


def forge_source(forge: Forge) -> Source:
    source = _http_source(f"{forge.url.rstrip('/')}/{forge.repository}.git")
    return replace(source, is_the_forge=True)


def origin_named(address: str) -> str | None:
    """Scheme, host and any unusual port. None for a path, or for what is no address."""
    if _SCP_LIKE.fullmatch(address):
        address = f"ssh://{address.partition(':')[0]}"
    try:
        url = urlsplit(address)
        if url.scheme not in _PORTS or not url.hostname or "\\" in url.netloc:
            return None
        host = f"[{url.hostname}]" if ":" in url.hostname else url.hostname
        port = "" if url.port in (None, _PORTS[url.scheme]) else f":{url.port}"
    except ValueError:
        return None
    return f"{url.scheme}://{host}{port}"


def _under(prefix: str, refs: dict[str, str]) -> dict[str, str]:
    return {name.removeprefix(prefix): at for name, at in refs.items() if name.startswith(prefix)}


def named_source(named: str, folders: ProjectFolders) -> Source:
    try:
        url = urlsplit(named)
        if not named.isprintable():
            raise ValueError
        if url.scheme in ("http", "https") and url.hostname:
            return _http_source(named)
    except ValueError:
        raise EffectFailed("The repository's address is not a valid URL or path.") from None
    if url.scheme in ("ssh", "git") and re.match(r"\w", url.netloc) and not url.password:
        return Source(named)
    if url.scheme == "file":
        return _path_source(Path("/", unquote(url.path)), folders)
    if named.startswith(("/", "~/")):
        return _path_source(Path(named).expanduser(), folders)
    if _SCP_LIKE.fullmatch(named):
        return Source(named)
    raise EffectFailed(
        f"Cannot import {without_credentials(named)!r}. Give an absolute path on the broker's "
        "host, or an https, ssh or file URL."
    )


def _http_source(named: str) -> Source:
    url = urlsplit(named)
    address = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    origin_of(address)  # Refuses a port that is no number.
    if not (url.username or url.password):
        return Source(address)
    hold_secret(unquote(url.password or url.username or ""))
    login = f"{unquote(url.username or '')}:{unquote(url.password or '')}"
    return Source(address, _logging_in(address, login))


def _logging_in(address: str, login: str) -> dict[str, str]:
    header = f"Authorization: Basic {base64.b64encode(login.encode()).decode()}"
    return {f"http.{origin_of(address)}.extraHeader": header, "http.followRedirects": "false"}


def _path_source(path: Path, folders: ProjectFolders) -> Source:
    path = path.resolve()
    ours = (data_dir(), folders.private, folders.workspace)
    if ".crewdock" in path.parts or any(path.is_relative_to(own.resolve()) for own in ours):
        raise EffectFailed(f"{path} is among Crewdock's own files, which cannot be imported.")
    is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
    return Source(str(path)) if is_bare else _folder_source(path)


def _folder_source(path: Path) -> Source:
    if not path.is_dir():
        raise EffectFailed(f"There is no folder {path} on the broker's host.")
    if (path / ".git").exists():
        return Source(str(path))
    if top := next((parent for parent in path.parents if (parent / ".git").exists()), None):
        raise EffectFailed(
            f"{path} is a folder inside the git repository {top}. Name that repository instead, "
            f"and give {path.relative_to(top)} as a module's path."
        )
    raise EffectFailed(
        f"{path} is not a git repository. Make it one by running there: "
        'git init && git add . && git commit -m "First commit"'
    )
