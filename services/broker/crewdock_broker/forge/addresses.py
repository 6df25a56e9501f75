"""Origins, and where a forge has its APIs."""

from urllib.parse import urlsplit

from crewdock_contracts.effects import Forge


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    host = parts.hostname or ""
    port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{port}"


def is_githubs_own(url: str) -> bool:
    """GitHub.com or GHE.com, which have their API on another host."""
    origin = origin_of(url)
    is_tenant = origin.startswith("https://") and origin.endswith(".ghe.com:443")
    return is_tenant or origin == "https://github.com:443"


def api_url(forge: Forge) -> str:
    if forge.kind == "github" and is_githubs_own(forge.url):
        return f"https://api.{urlsplit(forge.url).hostname}"
    return f"{forge.url.rstrip('/')}/api/{'v3' if forge.kind == 'github' else 'v1'}"


def page_url(forge: Forge, path: str) -> str:
    return f"{forge.url.rstrip('/')}/{forge.repository}{path}"


def graphql_url(forge: Forge) -> str:
    return f"{api_url(forge).removesuffix('/v3')}/graphql"
