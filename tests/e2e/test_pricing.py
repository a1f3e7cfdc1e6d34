import pytest

from skill_eval.agents.claude_code.access import Access
from skill_eval.agents.claude_code.pricing import PRICES, usage_of
from skill_eval.core.model_names import ALIASES
from tests.support.server import say
from tests.support.trials import run_trials

pytestmark = pytest.mark.slow

WRITTEN = {"ephemeral_5m_input_tokens": 3000, "ephemeral_1h_input_tokens": 7000}
USAGE = {
    "input_tokens": 1100,
    "output_tokens": 130,
    "cache_read_input_tokens": 50_000,
    "cache_creation_input_tokens": 10_000,
    "cache_creation": WRITTEN,
}
LONG = {**USAGE, "cache_read_input_tokens": 110_000}


def test_our_aliases_and_prices_are_claude_codes(project, server):
    names = [*ALIASES, "Sonnet[1m]", "opusplan", "best", "claude-haiku-4-5-20251001", "a-gateways-own"]
    names += [model for model in PRICES if model not in ALIASES.values()]
    asked = [*((name, "short") for name in names), ("haiku", "long"), ("sonnet", "long")]
    server.models |= {*PRICES, "a-gateways-own"}
    server.agent = lambda request: say("Done.", usage=LONG if request.prompt == "long" else USAGE)
    transcripts = run_trials(project, [{"model": name, "prompts": (size,)} for name, size in asked])
    for (name, size), transcript in zip(asked, transcripts, strict=True):
        assert transcript.models == (Access({}).api_model(name),)
        assert transcript.usage.cost_usd == pytest.approx(usage_of(name, LONG if size == "long" else USAGE).cost_usd), (
            name
        )
