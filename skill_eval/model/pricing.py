"""Model aliases and list prices, as the pinned Claude Code has them. A test compares the two."""

from collections.abc import Mapping
from typing import Any

from skill_eval.model.trial import Usage

ALIASES = {
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
    "fable": "claude-fable-5-2",
}
INPUT_USD_PER_MTOK = {
    "claude-haiku-5": 0.1,
    "claude-haiku-4": 1.0,
    "claude-sonnet-5": 2.0,
    "claude-sonnet-4": 3.0,
    "claude-opus-5": 4.0,
    "claude-opus-4": 5.0,
    "claude-fable-5": 8.0,
}
UNKNOWN_USD_PER_MTOK = 4.0
OUTPUT_FACTOR, CACHE_WRITE_FACTOR, CACHE_READ_FACTOR = 5, 1.25, 0.1


def resolve(model: str) -> str:
    return ALIASES.get(model, model)


def usage_of(model: str, tokens: Mapping[str, Any]) -> Usage:
    """Prices the `usage` object of one API response."""
    fresh, written, cached, output = (
        tokens.get(key) or 0
        for key in ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
    )
    price = next((usd for name, usd in INPUT_USD_PER_MTOK.items() if name in resolve(model)), UNKNOWN_USD_PER_MTOK)
    weighted = fresh + written * CACHE_WRITE_FACTOR + cached * CACHE_READ_FACTOR + output * OUTPUT_FACTOR
    return Usage(
        input_tokens=fresh + written + cached,
        cached_tokens=cached,
        output_tokens=output,
        turns=1,
        cost_usd=weighted * price / 1e6,
    )
