"""The `usage` check: how many tokens, requests and dollars the agent took."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from skill_eval.checks.base import Check
from skill_eval.checks.context import GradingContext
from skill_eval.core.grade import Grade
from skill_eval.core.wording import count

_Limit = Annotated[int, Field(ge=1)]


class UsageLimits(Check):
    """Passes when the agent's own tokens, turns and cost are within the limits."""

    type: Literal["usage"]
    max_tokens: _Limit | None = None
    """Input and output together, cached or not."""
    max_turns: _Limit | None = None
    """The agent's requests to its model, which the setup key of this name counts too."""
    max_cost_usd: Annotated[float, Field(gt=0)] | None = None

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.max_tokens is None and self.max_turns is None and self.max_cost_usd is None:
            raise ValueError("give 'max_tokens', 'max_turns' or 'max_cost_usd'")
        return self

    def grade(self, context: GradingContext) -> Grade:
        usage = context.transcript.own_usage
        tokens = usage.input_tokens + usage.output_tokens
        measures = [
            ("max_tokens", self.max_tokens, tokens, count(tokens, "token")),
            ("max_turns", self.max_turns, usage.turns, count(usage.turns, "turn")),
            ("max_cost_usd", self.max_cost_usd, round(usage.cost_usd, 6), f"${usage.cost_usd:.4f}"),
        ]
        within, over, unknown = [], [], []
        for key, limit, used, in_words in measures:
            if limit is None:
                continue
            if not used:  # no request is free, so nobody counted
                unknown.append(key)
            elif used > limit:
                over.append(f"{in_words}, over {key} ({limit:,}).")
            else:
                within.append(f"{in_words}, within {key} ({limit:,}).")
        if over:
            # Requests that an outage had repeated are not the agent's doing.
            return Grade.of(False, " ".join(over), witnessed=context.transcript.scorable)
        if unknown:
            return Grade(status="unknown", reason=f"This agent reported no figure to hold against {unknown[0]}.")
        return Grade.of(True, " ".join(within))

    def needs_answer(self, context: GradingContext) -> bool:
        return True
