"""Builds each provider's model. An SDK takes seconds to import: call this off the event loop."""

from collections.abc import Callable

import httpx2
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model

from crewdock_engine.models.endpoints import Endpoint
from crewdock_engine.models.errors import ModelNotConfigured

# The SDKs insist on a key, and would otherwise look for one in the environment.
NO_KEY = "none"


def build_model(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    build = BUILDERS[endpoint.provider]
    try:
        return build(endpoint.name, endpoint.url, endpoint.key or NO_KEY, http)
    except UserError as error:
        raise ModelNotConfigured(f"Check {endpoint.named_by}. {error}") from error


def _openai(name: str, url: str, key: str, http: httpx2.AsyncClient) -> Model:
    from crewdock_engine.models.openai_sdk import openai_model

    return openai_model(name, url, key, http)


def _ollama(name: str, url: str, key: str, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.ollama import OllamaModel
    from pydantic_ai.providers.ollama import OllamaProvider

    from crewdock_engine.models.openai_sdk import PROFILE, chat_client

    provider = OllamaProvider(openai_client=chat_client(url, key, http))
    return OllamaModel(name, provider=provider, profile=PROFILE)


def _openrouter(name: str, url: str, key: str, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    from crewdock_engine.models.openai_sdk import PROFILE, chat_client

    provider = OpenRouterProvider(openai_client=chat_client(url, key, http))
    return OpenRouterModel(name, provider=provider, profile=PROFILE)


def _anthropic(name: str, url: str, key: str, http: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(base_url=url, api_key=key, http_client=http, max_retries=0)
    return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client))


def _google(name: str, url: str, key: str, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    return GoogleModel(name, provider=GoogleProvider(base_url=url, api_key=key, http_client=http))


BUILDERS: dict[str, Callable[[str, str, str, httpx2.AsyncClient], Model]] = {
    "openai": _openai,
    "anthropic": _anthropic,
    "google": _google,
    "openrouter": _openrouter,
    "ollama": _ollama,
}
