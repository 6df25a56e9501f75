"""What a call cost. Prices come from the settings or the bundled table, and are never fetched."""

from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from crewdock_engine.models.settings import Price

MILLION = 1_000_000


def cost_usd(response: ModelResponse, price: Price | None) -> float | None:
    """None when the price is unknown, or the provider reported no usage."""
    if response.usage.unmeasured_requests:
        return None
    if price:
        return _at(price, response.usage)
    if (billed := (response.provider_details or {}).get("cost")) is not None:
        return float(billed)
    try:
        return float(response.cost().total_price)
    except (LookupError, ValueError):
        return None


def _at(price: Price, usage: RequestUsage) -> float:
    uncached = usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens
    charges = [
        (uncached, price.input),
        (usage.cache_read_tokens, price.cache_read),
        (usage.cache_write_tokens, price.cache_write),
        (usage.output_tokens, price.output),
    ]
    return sum(count * (price.input if rate is None else rate) for count, rate in charges) / MILLION
