"""A rough price for a plan, from the size of what each arm is sent."""

from collections import defaultdict

from skill_eval.grading.judge import rubrics
from skill_eval.model.measurement import Plan
from skill_eval.model.pricing import usage_of
from skill_eval.model.trial import Trial

BYTES_PER_TOKEN = 3
REQUESTS = 3
"""In a typical trial. The first writes the prompt to the cache, and the others read it."""
CLAUDE_CODES_TOKENS, OUTPUT_TOKENS = 6000, 600
_JUDGE_TOKENS = {"input_tokens": 4000, "output_tokens": 800}
JUDGE = "judge"


def estimate(plan: Plan) -> dict[str, float]:
    """Dollars by arm, and for the judge."""
    costs: dict[str, float] = defaultdict(float)
    for group in (*plan.groups, *filter(None, [plan.probe])):
        for arm, trial in group.trials.items():
            size = CLAUDE_CODES_TOKENS + _own_bytes(trial) // BYTES_PER_TOKEN
            first = usage_of(trial.model, {"cache_creation_input_tokens": size, "output_tokens": OUTPUT_TOKENS})
            later = usage_of(trial.model, {"cache_read_input_tokens": size})
            costs[arm] += (first.cost_usd + (REQUESTS - 1) * later.cost_usd) * len(trial.prompts)
        if rubrics(plan.suite.rows_for(group.case)):
            costs[JUDGE] += len(group.trials) * usage_of(plan.settings.judge_model, _JUDGE_TOKENS).cost_usd
    return dict(costs)


def _own_bytes(trial: Trial) -> int:
    """The prompts, the instructions, the project's rules and the body of a skill that the agent is to load."""
    loaded = tuple(f"/{skill}/SKILL.md" for skill in trial.skills if not trial.stop_when_fired)
    files = [blob for path, blob in trial.context.items() if not path.startswith(".claude/skills/")]
    files += [blob for path, blob in (trial.context | trial.beside).items() if path.endswith(loaded)]
    return len("".join((*trial.prompts, trial.instructions)).encode()) + sum(blob.size for blob in files)
