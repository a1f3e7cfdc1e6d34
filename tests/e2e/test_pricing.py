import pytest

from skill_eval.model.pricing import ALIASES, usage_of
from tests.support.server import say
from tests.support.trials import run_trials


def test_our_aliases_and_prices_are_claude_codes(project, server):
    server.agent = lambda request: say("Done.", tokens_in=10_000, tokens_out=1000)
    transcripts = run_trials(project, [{"model": alias} for alias in ALIASES])
    for (alias, model), transcript in zip(ALIASES.items(), transcripts, strict=True):
        assert transcript.models == (model,)
        ours = usage_of(alias, {"input_tokens": 10_000, "output_tokens": 1000})
        assert transcript.usage.cost_usd == pytest.approx(ours.cost_usd)
