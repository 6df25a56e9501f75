"""One streamed call to a model, with bounded retries. Cancelling the task ends the request."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import AgentRunError, UserError
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ToolCallPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings as RequestSettings
from pydantic_ai.tools import ToolDefinition

from crewdock_engine.models.connections import closing_responses, connection_pool
from crewdock_engine.models.diagnosis import diagnose
from crewdock_engine.models.endpoints import Endpoint, resolve
from crewdock_engine.models.errors import ModelNotConfigured, ModelUnavailable
from crewdock_engine.models.prices import Prices
from crewdock_engine.models.providers import build_model
from crewdock_engine.models.settings import ModelSettings
from crewdock_runtime.text import clean


@dataclass(frozen=True)
class Reply:
    """`input_tokens` includes those read from the cache."""

    response: ModelResponse
    model: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cost_usd: float | None


@dataclass(frozen=True)
class Retry:
    """Attempt number `attempt` failed. The text that it streamed is void."""

    attempt: int
    wait_s: float
    reason: str
    message: str


class Models:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._prices = Prices(settings.model_prices)
        self._models: dict[str, Model] = {}
        self._loading = asyncio.Lock()
        self._http = connection_pool()

    def problem(self) -> str | None:
        """Which setting stands in the way of calling the model, if any. Asks no provider."""
        try:
            resolve(None, self._settings)
        except ModelNotConfigured as failure:
            return failure.message
        return None

    async def warm_up(self) -> None:
        """Imports the configured provider's SDK in a thread, so that no turn waits for it."""
        with suppress(ModelNotConfigured):
            await self._load(resolve(None, self._settings))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def complete(
        self,
        model: str | None,
        messages: list[ModelMessage],
        tools: Sequence[ToolDefinition],
        *,
        on_text: Callable[[str], None],
        on_retry: Callable[[Retry], Awaitable[None]],
    ) -> Reply:
        """Raises a `ModelFailure` if no attempt gives a reply. An empty reply is a reply."""
        endpoint = resolve(model, self._settings)
        attempts = count(1)
        while True:
            try:
                response = await self._attempt(endpoint, messages, tools, on_text)
            except ModelUnavailable as failure:
                retry = plan_retry(failure, next(attempts), self._settings)
            else:
                return self._reply(endpoint, response)
            await on_retry(retry)
            await asyncio.sleep(retry.wait_s)

    async def _attempt(
        self,
        endpoint: Endpoint,
        messages: list[ModelMessage],
        tools: Sequence[ToolDefinition],
        on_text: Callable[[str], None],
    ) -> ModelResponse:
        try:
            response = await self._stream(await self._load(endpoint), messages, tools, on_text)
        except TimeoutError:
            silence = f"{self._settings.model_stall_seconds:g} s (CREWDOCK_MODEL_STALL_SECONDS)"
            raise ModelUnavailable(f"{endpoint.model} sent nothing for {silence}.") from None
        except (AgentRunError, UserError) as error:
            # The cause is left out because a provider's words may hold the key.
            raise diagnose(error, endpoint) from None
        if not _is_finished(response):
            raise ModelUnavailable(f"The reply of {endpoint.model} ended before it was finished.")
        return response

    async def _stream(
        self,
        model: Model,
        messages: list[ModelMessage],
        tools: Sequence[ToolDefinition],
        on_text: Callable[[str], None],
    ) -> ModelResponse:
        stall_s, now = self._settings.model_stall_seconds, asyncio.get_running_loop().time
        request = model_request_stream(
            model,
            messages,
            model_settings=self._request_settings(),
            model_request_parameters=ModelRequestParameters(function_tools=list(tools)),
        )
        async with closing_responses(), asyncio.timeout(stall_s) as silence, request as stream:
            async for event in stream:
                silence.reschedule(now() + stall_s)
                if text := _text_in(event):
                    on_text(clean(text))
        return _storable(stream.get())

    def _request_settings(self) -> RequestSettings:
        # The system prompt goes out as written: nothing is put ahead of it.
        settings = RequestSettings(cache=True, framing_announcement="never")
        if limit := self._settings.model_max_output_tokens:
            settings["max_tokens"] = limit
        return settings

    async def _load(self, endpoint: Endpoint) -> Model:
        if endpoint.model not in self._models:
            async with self._loading:
                if endpoint.model not in self._models:
                    model = await asyncio.to_thread(build_model, endpoint, self._http)
                    self._models[endpoint.model] = model
        return self._models[endpoint.model]

    def _reply(self, endpoint: Endpoint, response: ModelResponse) -> Reply:
        return Reply(
            response=response,
            model=endpoint.model,
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
            cache_read_tokens=response.usage.cache_read_tokens,
            cost_usd=self._prices.cost_usd(endpoint.model, response),
        )


def plan_retry(failure: ModelUnavailable, attempt: int, settings: ModelSettings) -> Retry:
    """Doubles the wait each time, and never comes back before the provider asked us to."""
    asked_s, longest_s = failure.retry_after_s or 0, settings.model_max_wait_seconds
    if attempt >= settings.model_attempts:
        raise ModelUnavailable(f"{failure.message} Gave up after attempt {attempt}.")
    if asked_s > longest_s:
        raise ModelUnavailable(
            f"{failure.message} It asks for a wait of {asked_s:.0f} s, "
            "which is longer than CREWDOCK_MODEL_MAX_WAIT_SECONDS."
        )
    # The jitter keeps turns that failed together from coming back together.
    backoff_s = min(settings.model_backoff_seconds * 2 ** (attempt - 1), longest_s)
    wait_s = max(asked_s, backoff_s * random.uniform(0.75, 1))
    return Retry(attempt, wait_s, failure.reason, failure.message)


def _storable(response: ModelResponse) -> ModelResponse:
    """A model can emit half of a surrogate pair, which no later request could carry."""
    for part in response.parts:
        if isinstance(part, TextPart):
            part.content = clean(part.content)
        elif isinstance(part, ToolCallPart) and isinstance(part.args, str):
            part.args = clean(part.args)
    return response


def _is_finished(response: ModelResponse) -> bool:
    """A finish reason that the library has no name for still ends the reply."""
    if response.finish_reason is None:
        return "finish_reason" in (response.provider_details or {})
    return response.finish_reason != "error"


def _text_in(event: ModelResponseStreamEvent) -> str:
    match event:
        case PartStartEvent(part=TextPart(content=text)):
            return text
        case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
            return text
    return ""
