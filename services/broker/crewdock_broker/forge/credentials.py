"""The forge's token or App, and the one origin that may see what comes of them."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from crewdock_broker.forge.addresses import origin_of
from crewdock_broker.forge.github.app import App, Installation, installation_of
from crewdock_broker.settings import BrokerSettings
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import Forge
from crewdock_runtime.text import hold_secret


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    name = "CREWDOCK_FORGE_TOKEN"

    def token(self) -> str:
        return self.value

    def renew(self) -> bool:
        return False


def configured_for(url: str) -> Token | App | None:
    """The App, if there are both."""
    settings = BrokerSettings()
    token = settings.forge_token.get_secret_value().strip()
    hold_secret(token)
    # Parsers disagree about where the host of a URL with a backslash or a user ends.
    plain = not {"\\", "@"} & set(urlsplit(url).netloc)
    if not (plain and settings.forge_url and origin_of(url) == origin_of(str(settings.forge_url))):
        return None
    return _app(settings) or (Token(token) if token else None)


def credential_of(forge: Forge) -> Token | Installation:
    found = configured_for(forge.url)
    if found is None:
        raise EffectFailed(
            f"The broker has no token for {forge.url}. Set CREWDOCK_FORGE_URL to that address, "
            "and CREWDOCK_FORGE_TOKEN to a token that can push and open pull requests there."
        )
    if isinstance(found, Token):
        return found
    if forge.kind != "github":
        raise EffectFailed(
            f"{App.name} are for GitHub, and the project's forge is {forge.kind}. "
            "Set CREWDOCK_FORGE_TOKEN instead."
        )
    return installation_of(found, forge)


def token_for(address: str) -> str | None:
    """For git, at a repository's address. With an App, this may have to ask GitHub."""
    found = configured_for(address)
    if not isinstance(found, App):
        return found.token() if found else None
    url = urlsplit(address)
    name = url.path.strip("/").removesuffix(".git")
    try:
        forge = Forge(kind="github", url=f"{url.scheme}://{url.netloc}", repository=name)
    except ValueError:
        return None
    return installation_of(found, forge).token()


def _app(settings: BrokerSettings) -> App | None:
    id, key = settings.forge_app_id.strip(), settings.forge_app_key.get_secret_value().strip()
    if bool(id) != bool(key):
        raise EffectFailed(f"A GitHub App needs both {App.name}.")
    return App(id, key) if id else None
