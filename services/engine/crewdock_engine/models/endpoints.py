"""Where a `provider:name` is sent, and with which key."""

from dataclasses import dataclass, field

from pydantic import SecretStr

from crewdock_engine.models.errors import ModelNotConfigured
from crewdock_engine.models.settings import ModelSettings

DEFAULT_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "google": "https://generativelanguage.googleapis.com",
    "openrouter": "https://openrouter.ai/api/v1",
    "ollama": "http://localhost:11434/v1",
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    name: str
    url: str
    key: str = field(repr=False)
    named_by: str

    @property
    def model(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def key_setting(self) -> str:
        return f"{self.provider.upper()}_API_KEY"

    @property
    def is_custom(self) -> bool:
        return self.url != DEFAULT_URLS[self.provider]


def resolve(model: str | None, settings: ModelSettings) -> Endpoint:
    """`model` is a project's own choice; without one, the installation's applies."""
    named_by = "CREWDOCK_MODEL" if model in (None, settings.model) else "the project's `models`"
    provider, name = _split(model or settings.model, named_by)
    key: SecretStr | None = getattr(settings, f"{provider}_api_key")
    secret = key.get_secret_value().strip() if key else ""
    endpoint = Endpoint(provider, name, _url(provider, settings), secret, named_by)
    if not (secret or endpoint.is_custom or provider == "ollama"):
        raise ModelNotConfigured(f"{endpoint.model} needs a key. Set {endpoint.key_setting}.")
    if not (secret.isascii() and secret.isprintable()):
        raise ModelNotConfigured(f"{endpoint.key_setting} holds a character that no key has.")
    return endpoint


def _split(model: str | None, named_by: str) -> tuple[str, str]:
    if not model:
        raise ModelNotConfigured("No model is configured. Set CREWDOCK_MODEL to provider:name.")
    provider, _, name = model.partition(":")
    if provider not in DEFAULT_URLS or not name:
        raise ModelNotConfigured(
            f"{model!r} in {named_by} is not provider:name. "
            f"The providers are {', '.join(DEFAULT_URLS)}."
        )
    return provider, name


def _url(provider: str, settings: ModelSettings) -> str:
    """The base URL serves one provider only, so that no other provider's key can reach it."""
    if settings.model_base_url and (settings.model or "").startswith(f"{provider}:"):
        return str(settings.model_base_url).rstrip("/")
    return DEFAULT_URLS[provider]
