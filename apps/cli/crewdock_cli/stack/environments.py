"""Which variables each child gets. A secret goes only to the service whose job needs it."""

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from crewdock_contracts.subjects import API, BROKER, ENGINE, RELAY, Service

_BASICS = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_*", "TZ", "TMPDIR", "LD_LIBRARY_PATH")
_PYTHON = ("PYTHON*", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "OTEL_*")
_PROXIES = ("*_PROXY", "*_proxy")
_DATABASE = ("CREWDOCK_DATABASE_*", "PG*")
_PROVIDERS = ("OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "OPENROUTER", "OLLAMA")

_OWN: dict[Service, tuple[str, ...]] = {
    API: (*_DATABASE, "CREWDOCK_OWNER_TOKEN"),
    RELAY: _DATABASE,
    ENGINE: (*_PROXIES, "CREWDOCK_MODEL*", *(f"{each}_API_KEY" for each in _PROVIDERS)),
    BROKER: (
        *_PROXIES,
        *("CREWDOCK_FORGE*", "CREWDOCK_MOUNT_ROOT", "DOCKER_*"),
        *("GIT_SSL_CAINFO", "SSH_AUTH_SOCK"),
    ),
}
# Any other CREWDOCK_ variable is tuning, and goes to all four, unless it could hold a secret
# or would have them all listen on one port.
_WITHHELD = ("*TOKEN", "*PASSWORD*", "*SECRET*", "*KEY*", "*_URL", "CREWDOCK_HEALTH_*")


def environment_of(service: Service, parent: Mapping[str, str]) -> dict[str, str]:
    allowed = (*_BASICS, *_PYTHON, *_OWN[service])
    passed = {name: parent[name] for name in parent if _matches(name, allowed) or _is_tuning(name)}
    return {**passed, "CREWDOCK_ENV_FILE": os.devnull}


def environment_of_nats(parent: Mapping[str, str]) -> dict[str, str]:
    return {name: parent[name] for name in parent if _matches(name, (*_BASICS, "DOCKER_*"))}


def _is_tuning(name: str) -> bool:
    owned = any(_matches(name, patterns) for patterns in _OWN.values())
    return name.startswith("CREWDOCK_") and not owned and not _matches(name, _WITHHELD)


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
