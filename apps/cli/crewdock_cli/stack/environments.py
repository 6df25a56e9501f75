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
_MODELS = ("CREWDOCK_MODEL*", "AWS_BEARER_TOKEN_BEDROCK", *(f"{p}_API_KEY" for p in _PROVIDERS))
_CLOUDS = ("AWS_*", "AZURE_*", "CLOUDSDK_*", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*")
_GO = ("GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE")
_INDEXES = (
    "PIP_*",
    "UV_*",
    "*_NPM_REGISTRY*",
    "NPM_CONFIG_REGISTRY",
    "npm_config_registry",
    "RUSTUP_DIST_SERVER",
    *_GO,
)
# Docker's credential helpers run as the broker's children, and find their keys through these.
_CREDENTIAL_HELPERS = (
    *("DBUS_SESSION_BUS_ADDRESS", "XDG_*", "DISPLAY", "WSL_INTEROP"),
    *("GNUPGHOME", "GPG_*", "PASSWORD_STORE_*"),
    *("AWS_*", "CLOUDSDK_*", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("AZURE_CLIENT_*", "AZURE_TENANT_ID", "AZURE_CONFIG_DIR", "AZURE_FEDERATED_TOKEN_FILE"),
)

_OWN: dict[Service, tuple[str, ...]] = {
    API: (
        *_DATABASE,
        *_PROXIES,
        *("CREWDOCK_OWNER_TOKEN", "CREWDOCK_PUBLIC_URL", "CREWDOCK_FORGE_WEBHOOK_SECRET"),
        "CREWDOCK_OIDC_*",
    ),
    RELAY: _DATABASE,
    ENGINE: (*_PROXIES, *_MODELS, *_CLOUDS),
    BROKER: (
        *_PROXIES,
        *("CREWDOCK_FORGE_URL", "CREWDOCK_FORGE_TOKEN", "CREWDOCK_FORGE_APP_*"),
        *("CREWDOCK_MCP_*", "CREWDOCK_MOUNT_ROOT", "DOCKER_*"),
        *("GIT_SSL_CAINFO", "SSH_AUTH_SOCK"),
        *("CREWDOCK_SECRET_*", "CREWDOCK_SANDBOX_PROXY", *_INDEXES, *_CREDENTIAL_HELPERS),
    ),
}
# Any other CREWDOCK_ variable is tuning, and goes to all four, unless it could hold a secret
# or would have them all listen on one port.
_WITHHELD = ("*TOKEN", "*PASSWORD*", "*SECRET*", "*KEY*", "*_URL", "CREWDOCK_HEALTH_*")


def environment_of(service: Service, parent: Mapping[str, str]) -> dict[str, str]:
    allowed = (*_BASICS, *_PYTHON, *_OWN[service])
    passed = {name: parent[name] for name in parent if _matches(name, allowed) or _is_tuning(name)}
    if service != ENGINE:
        passed = {name: value for name, value in passed.items() if not _matches(name, _MODELS)}
    return {**passed, "CREWDOCK_ENV_FILE": os.devnull}


def environment_of_nats(parent: Mapping[str, str]) -> dict[str, str]:
    return {name: parent[name] for name in parent if _matches(name, (*_BASICS, "DOCKER_*"))}


def _is_tuning(name: str) -> bool:
    owned = any(_matches(name, patterns) for patterns in _OWN.values())
    return name.startswith("CREWDOCK_") and not owned and not _matches(name, _WITHHELD)


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
