"""What a reader has to know of a run's agents before anything is spent. The findings say it again afterwards."""

from collections.abc import Iterator

from skill_eval.core.plan import Plan
from skill_eval.core.wording import count, listed
from skill_eval.engine.beyond_agent import by_reason, sentence_on


def agent_notices(plan: Plan) -> Iterator[str]:
    for each in plan.on_each_agent:
        yield from (sentence_on(group, each.agent) for group in by_reason(each.unmeasured))
        if why := each.why_triggers_unmeasured:
            yield f"Not measured on {each.agent.program}: the trigger prompts. {why}"
    if plan.has_own_judge:
        yield own_judge_notice(plan)
    yield from _idle_caps(plan)
    unpriced = [agent for agent in plan.working_agents if agent.has_unknown_prices]
    if counted := [agent.program for agent in unpriced if agent.reports_tokens]:
        cap = count(plan.settings.limits.max_tokens, "token")
        yield f"The prices of {listed(counted)} are not known, so that work is capped at {cap} (--max-tokens), not in dollars."
    for agent in unpriced:
        if not agent.reports_tokens:
            yield (
                f"{agent.program} reports neither prices nor tokens, so no cap holds for it. "
                "Only --trials and each case's limits bound what it uses."
            )


def _idle_caps(plan: Plan) -> Iterator[str]:
    """The caps that were given and hold nothing back. A configured token cap may be meant for other runs."""
    settings, agents = plan.settings, plan.working_agents
    programs = listed([agent.program for agent in agents])
    if "max_cost_usd" in settings.given and all(agent.has_unknown_prices for agent in agents):
        yield f"--max-cost-usd caps nothing in this run: none of its work, on {programs}, has a known price."
    is_asked = "max_tokens" in settings.given and settings.configured.get("max_tokens") != settings.limits.max_tokens
    if is_asked and not any(agent.has_unknown_prices and agent.reports_tokens for agent in agents):
        yield "--max-tokens caps nothing in this run: it holds only for an agent that reports tokens and has no known prices."


def own_judge_notice(plan: Plan, verb: str = "will judge") -> str:
    others = listed([each.agent.program for each in plan.others])
    work = f"its own work and that of {others}" if others else "its own work"
    first = "leave --judge-model out and " if "judge_model" in plan.settings.given else ""
    return f"{plan.agent.program} {verb} {work}. For an outside judge, {first}set ANTHROPIC_API_KEY."
