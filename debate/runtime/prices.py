"""What a call costs: at the user's price, or else at the provider's list price from ``genai-prices``."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, Provider

from debate.config.models import LLM

_HOSTED_ONLY = re.compile(r"(gpt-\d|o\d|claude-|gemini-|grok-)[^:]*", re.I)


@dataclass(frozen=True)
class Usage:
    """The tokens of one call. Those read from or written to the prompt cache are part of the input."""

    input_tokens: int = 0
    output_tokens: int = 0
    """Thinking included."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0


@cache
def _listed(name: str, address: str) -> tuple[Provider, ModelInfo] | None:
    """A model in its server's price list or, behind an unknown address such as a proxy's, in its maker's.

    The lists match names loosely, and a local model that resembles a hosted one has no price. So behind an
    unknown address the name must be the list's own, or that of a model which only its maker serves.
    """
    prices = get_snapshot()
    with suppress(LookupError):
        return prices.find_provider_model(name, None, None, address)
    with suppress(LookupError):
        provider, listed = prices.find_provider_model(name, None, None, None)
        if listed.id == name or _HOSTED_ONLY.fullmatch(name):
            return provider, listed
    return None


def cost(model: LLM, usage: Usage) -> float | None:
    """Dollars at this moment, or None if the model has no price."""
    if price := model.price:
        cache = [(usage.cached_tokens, price.cached), (usage.cache_write_tokens, price.cache_write)]
        change = sum(tokens * (rate - price.input) for tokens, rate in cache if rate is not None)
        return (usage.input_tokens * price.input + usage.output_tokens * price.output + change) / 1e6
    if (found := _listed(model.name, model.base_url)) is None:
        return None
    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    tier = {"service_tier": str(model.extra["service_tier"])} if "service_tier" in model.extra else None
    return float(found[1].get_prices(datetime.now(UTC), tier).calc_price(counts)["total_price"])


def highest_cost(model: LLM, input_tokens: int, output_tokens: int) -> float:
    """The cost if the whole prompt is written to the cache, where that is dearer; 0 with no price."""
    ways = (Usage(input_tokens, output_tokens, 0, written) for written in (0, input_tokens))
    return max(cost(model, usage) or 0.0 for usage in ways)
