"""The providers that go through the OpenAI SDK, with its costliest habits taken out.

A test compares the requests sent from here with those of the SDK as it comes.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import httpx2
from openai import AsyncOpenAI, AsyncStream, NotGiven, Omit
from openai.resources.chat import AsyncChat, AsyncCompletions
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.openai import (
    OpenAIChatModel,
    OpenAIResponsesModel,
    OpenAIResponsesModelSettings,
)
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.tools import ToolDefinition
from pydantic_core import to_json

# Without this, a stream that ends early passes for a complete reply.
PROFILE = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
REMEMBERED_TOOL_SETS = 64


def openai_model(name: str, url: str, key: str, http: httpx2.AsyncClient) -> Model:
    """Chat completions, except for models that refuse tools there while they reason."""
    provider = OpenAIProvider(openai_client=chat_client(url, key, http))
    chat = _ChatModel(name, provider=provider, profile=PROFILE)
    if not chat.profile.get("openai_chat_function_tools_require_reasoning_off"):
        return chat
    _ = provider.client.responses  # Imported on first use, which must not be on the event loop.
    stateless = OpenAIResponsesModelSettings(openai_store=False)
    return OpenAIResponsesModel(name, provider=provider, settings=stateless)


def chat_client(url: str, key: str, http: httpx2.AsyncClient) -> AsyncOpenAI:
    return _Client(base_url=url, api_key=key, http_client=http, max_retries=0)


class _ChatModel(OpenAIChatModel):
    """Adapts an agent's tool schemas to the provider once, not on every step."""

    @cached_property
    def _adapted(self) -> list[tuple[list[ToolDefinition], list[ToolDefinition]]]:
        return []

    def customize_request_parameters(
        self, model_request_parameters: ModelRequestParameters
    ) -> ModelRequestParameters:
        tools = model_request_parameters.function_tools
        for given, adapted in self._adapted:
            if given == tools:
                return replace(model_request_parameters, function_tools=list(adapted))
        customized = super().customize_request_parameters(model_request_parameters)
        self._adapted.insert(0, (list(tools), list(customized.function_tools)))
        del self._adapted[REMEMBERED_TOOL_SETS:]
        return customized


class _Client(AsyncOpenAI):
    @cached_property
    def chat(self) -> AsyncChat:
        return _Chat(self)


class _Chat(AsyncChat):
    @cached_property
    def completions(self) -> AsyncCompletions:
        return _Completions(self._client)


class _Completions(AsyncCompletions):
    """Posts the request as it is.

    The SDK would first walk every message against its type hints. That changes nothing in plain
    JSON, and with a long history it takes most of the CPU time of a step.
    """

    async def create(  # type: ignore[override]
        self, *, extra_headers: dict[str, str], extra_body: dict[str, Any] | None, **fields: Any
    ) -> Any:
        body = {
            name: each for name, each in fields.items() if not isinstance(each, Omit | NotGiven)
        }
        return await self._client.post(
            "/chat/completions",
            content=to_json(body | (extra_body or {})),
            options={"headers": extra_headers, "security": {"bearer_auth": True}},
            cast_to=ChatCompletion,
            stream=body["stream"],
            stream_cls=AsyncStream[ChatCompletionChunk],
        )
