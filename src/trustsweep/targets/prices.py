"""List prices of models, from the table that genai-prices bundles. Nothing is fetched."""

from datetime import datetime


def cost_usd(
    model: str | None, input_tokens: int, output_tokens: int, *, cached_tokens: int = 0, at: datetime | None = None
) -> float | None:
    """The price of one call, or None for a model that is not listed. `input_tokens` includes `cached_tokens`."""
    if not model:
        return None
    from genai_prices import Usage, calc_price

    cached_tokens = min(cached_tokens, input_tokens)
    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, cache_read_tokens=cached_tokens)
    try:
        # Gateways put the provider in front: openai/gpt-4o.
        return float(calc_price(usage, model.rpartition("/")[2], genai_request_timestamp=at).total_price)
    except LookupError:
        return None
