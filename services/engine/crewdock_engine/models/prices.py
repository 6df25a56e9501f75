"""What a call cost. Prices come from the settings or the bundled table, and are never fetched."""

from collections.abc import Mapping

from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from crewdock_engine.models.settings import Price

MILLION = 1_000_000


class Prices:
    def __init__(self, configured: Mapping[str, Price]) -> None:
        self._configured = configured
        # A miss searches the whole table, so each is remembered.
        self._unlisted: set[str] = set()

    def cost_usd(self, model: str, response: ModelResponse) -> float | None:
        """None when the price is unknown, or the provider reported no usage."""
        if response.usage.unmeasured_requests:
            return None
        if price := self._configured.get(model):
            return _at(price, response.usage)
        if (billed := (response.provider_details or {}).get("cost")) is not None:
            return float(billed)
        return None if model in self._unlisted else self._listed(model, response)

    def _listed(self, model: str, response: ModelResponse) -> float | None:
        try:
            return float(response.cost().total_price)
        except LookupError:
            self._unlisted.add(model)
        except ValueError:  # The usage does not add up.
            pass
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
