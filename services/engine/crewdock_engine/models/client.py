"""One streamed call to a model, with bounded retries. Cancelling the task ends the request."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartEndEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ToolCallPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings as RequestSettings
from pydantic_ai.tools import ToolDefinition

from crewdock_engine.models.connections import connection_pool, watching_responses
from crewdock_engine.models.diagnosis import diagnose, is_from_an_sdk
from crewdock_engine.models.endings import cut_by_ollama, fault_in, ollama_context
from crewdock_engine.models.endpoints import Endpoint, resolve
from crewdock_engine.models.errors import (
    ModelFailure,
    ModelNotConfigured,
    ModelUnavailable,
    NeedsResponses,
    RequestRefused,
)
from crewdock_engine.models.prices import Prices
from crewdock_engine.models.providers import build_model
from crewdock_engine.models.settings import ModelSettings
from crewdock_runtime.text import clean

_OUTAGE_SECONDS = 300
"""For so long after an outage, calls go straight to the fallback."""
_LONG_CALL_CHARACTERS = 100_000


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


@dataclass(frozen=True)
class _Call:
    messages: list[ModelMessage]
    tools: Sequence[ToolDefinition]
    on_text: Callable[[str], object]
    on_retry: Callable[[Retry], Awaitable[None]]
    on_discarded: Callable[[Reply], None]


class Models:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._prices = Prices(settings.model_prices)
        self._models: dict[Endpoint, Model] = {}
        self._loading = asyncio.Lock()
        self._http = connection_pool()
        self._down_until = 0.0

    def problem(self) -> str | None:
        """Which setting stands in the way of calling the model, if any. Asks no provider."""
        try:
            resolve(None, self._settings)
            resolve(self._settings.model_fallback, self._settings)
        except ModelNotConfigured as failure:
            return failure.message
        return None

    async def warm_up(self) -> None:
        """Imports the configured provider's SDK in a thread, so that no turn waits for it."""
        with suppress(ModelFailure):
            await self._load(resolve(None, self._settings))

    async def context_of(self, model: str | None) -> int | None:
        """In tokens, where a local server has just run the model with a context of its choice."""
        return await ollama_context(self._http, resolve(model, self._settings))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def complete(
        self,
        model: str | None,
        messages: list[ModelMessage],
        tools: Sequence[ToolDefinition],
        *,
        on_text: Callable[[str], object],
        on_retry: Callable[[Retry], Awaitable[None]],
        on_discarded: Callable[[Reply], None] = lambda reply: None,
    ) -> Reply:
        """Raises a `ModelFailure` if no attempt gives a reply. An empty reply is a reply."""
        call, settings = _Call(messages, tools, on_text, on_retry, on_discarded), self._settings
        endpoint = resolve(model, settings)
        # A project may have chosen its model so that its code goes to no other provider.
        if not (settings.model_fallback and _is_the_installations(endpoint, settings)):
            return await self._patiently(endpoint, call)
        if time.monotonic() >= self._down_until:
            try:
                return await self._patiently(endpoint, call)
            except ModelUnavailable as failure:
                self._down_until = time.monotonic() + _OUTAGE_SECONDS
                message = f"{failure.message} Going on with {settings.model_fallback}."
                await on_retry(Retry(settings.model_attempts, 0, failure.reason, message))
        return await self._patiently(resolve(settings.model_fallback, settings), call)

    async def _patiently(self, endpoint: Endpoint, call: _Call) -> Reply:
        attempts = count(1)
        while True:
            try:
                return await self._attempt(endpoint, call)
            except NeedsResponses:
                if endpoint.by_responses:
                    raise
                asked, endpoint = endpoint, replace(endpoint, by_responses=True)
                self._models[asked] = await self._load(endpoint)
            except ModelUnavailable as failure:
                retry = plan_retry(failure, next(attempts), self._settings)
                await call.on_retry(retry)
                await asyncio.sleep(retry.wait_s)

    async def _attempt(self, endpoint: Endpoint, call: _Call) -> Reply:
        model = await self._load(endpoint)
        try:
            response = await self._stream(model, endpoint, call)
        except Exception as error:
            if not is_from_an_sdk(error):
                raise
            # The cause is left out because a provider's words may hold the key.
            raise diagnose(error, endpoint) from None
        if not _is_finished(response):
            raise ModelUnavailable(f"The reply of {endpoint.model} ended before it was finished.")
        reply = self._reply(endpoint, response)
        cut = await cut_by_ollama(self._http, endpoint, call.messages, call.tools)
        if fault := cut or fault_in(response, endpoint):
            call.on_discarded(reply)
            raise fault
        return reply

    async def _stream(self, model: Model, endpoint: Endpoint, call: _Call) -> ModelResponse:
        stall_s, whole_s = self._settings.model_stall_seconds, self._settings.model_reply_seconds
        silence, whole = asyncio.timeout(stall_s), asyncio.timeout(whole_s)

        def hear() -> None:
            if not silence.expired():
                silence.reschedule(asyncio.get_running_loop().time() + stall_s)

        has_own_ids = model.profile.get("tool_call_id_length")
        request = model_request_stream(
            model,
            model.prepare_messages(call.messages) if has_own_ids else call.messages,
            model_settings=self._request_settings(endpoint),
            model_request_parameters=ModelRequestParameters(function_tools=list(call.tools)),
        )
        is_long = False
        try:
            async with watching_responses(hear), whole, silence, request as stream:
                async for event in stream:
                    hear()
                    is_long |= _ends_a_long_call(event)
                    if text := _text_in(event):
                        call.on_text(clean(text))
        except TimeoutError:
            if whole.expired():  # It would be as slow, and as dear, another time.
                limit = f"{whole_s:g} s (CREWDOCK_MODEL_REPLY_SECONDS)"
                raise RequestRefused(f"{endpoint.model} had not finished after {limit}.") from None
            limit = f"{stall_s:g} s (CREWDOCK_MODEL_STALL_SECONDS)"
            raise ModelUnavailable(f"{endpoint.model} sent nothing for {limit}.") from None
        if is_long:  # `get` scans the arguments again, which would hold up every other turn.
            return await asyncio.to_thread(lambda: _storable(stream.get()))
        return _storable(stream.get())

    def _request_settings(self, endpoint: Endpoint) -> RequestSettings:
        # The system prompt goes out as written: nothing is put ahead of it.
        settings = RequestSettings(cache=True, framing_announcement="never")
        if limit := self._settings.model_max_output_tokens:
            settings["max_tokens"] = limit
        if endpoint.thinking is not None:
            settings["thinking"] = endpoint.thinking
        return settings

    async def _load(self, endpoint: Endpoint) -> Model:
        if endpoint not in self._models:
            async with self._loading:
                if endpoint not in self._models:
                    model = await asyncio.to_thread(build_model, endpoint, self._http)
                    self._models[endpoint] = model
        return self._models[endpoint]

    def _reply(self, endpoint: Endpoint, response: ModelResponse) -> Reply:
        return Reply(
            response=response,
            model=endpoint.model,
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
            cache_read_tokens=response.usage.cache_read_tokens,
            cost_usd=self._prices.cost_usd(endpoint.model, response),
        )


def _is_the_installations(endpoint: Endpoint, settings: ModelSettings) -> bool:
    with suppress(ModelNotConfigured):
        return endpoint == resolve(None, settings)
    return False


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


def _ends_a_long_call(event: ModelResponseStreamEvent) -> bool:
    match event:
        case PartEndEvent(part=ToolCallPart(args=str(arguments))):
            return len(arguments) > _LONG_CALL_CHARACTERS
    return False


def _text_in(event: ModelResponseStreamEvent) -> str:
    match event:
        case PartStartEvent(part=TextPart(content=text)):
            return text
        case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
            return text
    return ""
