"""List prices, as the pinned Claude Code has them. A test compares the two."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from skill_eval.core.model_names import ALIASES, plain_name
from skill_eval.core.transcript import Usage


class Price(NamedTuple):
    """In dollars for a million tokens."""

    input: float
    cache_read: float
    long_prompt_factor: float = 1


PRICES = {
    "claude-3-5-haiku": Price(0.8, 0.08),
    "claude-haiku-4-5": Price(1, 0.1),
    "claude-haiku-5-5": Price(0.1, 0.01, long_prompt_factor=5),
    "claude-3-7-sonnet": Price(3, 0.3),
    "claude-sonnet-4": Price(3, 0.3),
    "claude-sonnet-4-0": Price(3, 0.3),
    "claude-sonnet-4-5": Price(3, 0.3),
    "claude-sonnet-4-6": Price(3, 0.3),
    "claude-sonnet-5": Price(2, 0.2),
    "claude-sonnet-5-5": Price(2, 0.1),
    "claude-sonnet-5-6": Price(2, 0.1),
    "claude-opus-4-5": Price(5, 0.5),
    "claude-opus-4-6": Price(5, 0.5),
    "claude-opus-4-7": Price(5, 0.5),
    "claude-opus-4-8": Price(5, 0.5),
    "claude-opus-5": Price(5, 0.5),
    "claude-opus-5-5": Price(4, 0.2),
    "claude-opus-5-6": Price(4, 0.2),
    "claude-fable-5": Price(10, 1),
    "claude-fable-5-1": Price(10, 0.25),
    "claude-fable-5-2": Price(8, 0.2),
    "claude-mythos-5": Price(10, 1),
    "claude-mythos-5-1": Price(10, 0.25),
    "claude-mythos-5-2": Price(8, 0.2),
}
UNKNOWN_PRICE = PRICES[ALIASES["opus"]]
LONG_PROMPT_TOKENS = 100_000
OUTPUT_FACTOR, CACHE_WRITE_FACTOR, HOUR_CACHE_WRITE_FACTOR = 5, 1.25, 2


def usage_of(model: str, tokens: Mapping[str, Any]) -> Usage:
    """Prices the `usage` object of one API response."""
    fresh, written, cached, output = (
        tokens.get(key) or 0
        for key in ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
    )
    for_an_hour = (tokens.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    price, prompt = PRICES.get(plain_name(model), UNKNOWN_PRICE), fresh + written + cached
    writing = (written - for_an_hour) * CACHE_WRITE_FACTOR + for_an_hour * HOUR_CACHE_WRITE_FACTOR
    cost = (fresh + writing + output * OUTPUT_FACTOR) * price.input + cached * price.cache_read
    return Usage(
        input_tokens=prompt,
        cached_tokens=cached,
        output_tokens=output,
        turns=1,
        cost_usd=cost * (price.long_prompt_factor if prompt > LONG_PROMPT_TOKENS else 1) / 1e6,
    )
