"""The OpenAI SDK's client, for every provider that speaks chat completions."""

import httpx2
from openai import AsyncOpenAI
from pydantic_ai.profiles.openai import OpenAIModelProfile

# Without this, a stream that ends early passes for a complete reply.
PROFILE = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)


def chat_client(url: str, key: str, http: httpx2.AsyncClient) -> AsyncOpenAI:
    return AsyncOpenAI(base_url=url, api_key=key, http_client=http, max_retries=0)
