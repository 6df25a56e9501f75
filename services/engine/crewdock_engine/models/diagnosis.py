"""Names what a provider's error means, and what to do about it."""

import re

from pydantic_ai import exceptions as provider

from crewdock_engine.models.endpoints import Endpoint
from crewdock_engine.models.errors import (
    ContextTooLong,
    KeyRefused,
    ModelFailure,
    ModelUnavailable,
    QuotaSpent,
    RequestRefused,
    UnknownModel,
)
from crewdock_runtime.text import MASK, clean

QUOTED_CHARACTERS = 500
PASSING_STATUSES = (408, 409, 425, 429)
# Servers of local models say this in their own words, which the library does not all know.
CONTEXT_WORDS = re.compile(r"context (size|length|window)", re.IGNORECASE)


def diagnose(error: Exception, endpoint: Endpoint) -> ModelFailure:
    status = error.status_code if isinstance(error, provider.ModelHTTPError) else None
    model, said = endpoint.model, _quote(error, status, endpoint.key)
    or_url = " and CREWDOCK_MODEL_BASE_URL" if endpoint.is_custom else ""
    too_long = status == 413 or (status == 400 and CONTEXT_WORDS.search(said))
    if too_long or isinstance(error, provider.ModelContextWindowExceededError):
        return ContextTooLong(f"The conversation is too long for {model}. {said}")
    if status == 402 or isinstance(error, provider.ModelQuotaExceededError):
        return QuotaSpent(f"The account behind {endpoint.key_setting} has no credit left. {said}")
    if status in (401, 403) or isinstance(error, provider.ModelAuthenticationError):
        return KeyRefused(f"Access to {model} was refused. Check {endpoint.key_setting}. {said}")
    if status == 404 or isinstance(error, provider.ModelNotFoundError):
        return UnknownModel(f"{model} was not found. Check {endpoint.named_by}{or_url}. {said}")
    if isinstance(error, provider.ModelConnectionError) and status is None:
        check = " Check CREWDOCK_MODEL_BASE_URL." if endpoint.is_custom else ""
        return ModelUnavailable(f"The connection to {model} failed.{check} {said}")
    if _may_pass(error, status):
        return ModelUnavailable(f"{model} failed. {said}", getattr(error, "retry_after", None))
    return RequestRefused(f"{model} refused the request. {said}")


def _may_pass(error: Exception, status: int | None) -> bool:
    if status is not None:
        return status >= 500 or status in PASSING_STATUSES
    lasting = provider.ModelRequestRejectedError | provider.ContentFilterError | provider.UserError
    return not isinstance(error, lasting)


def _quote(error: Exception, status: int | None, key: str) -> str:
    """The provider's own words, without the key, which some of them repeat."""
    words = _message_in(error.body) if isinstance(error, provider.ModelHTTPError) else str(error)
    masked = words.replace(key, MASK) if key else words
    line = re.sub(r"\s+", " ", clean(masked)).strip()[:QUOTED_CHARACTERS]
    return f"(HTTP {status}: {line})" if status else f"({line})"


def _message_in(body: object) -> str:
    match body:
        case {"error": inner} | {"message": inner}:
            return _message_in(inner)
    return str(body or "no details")
