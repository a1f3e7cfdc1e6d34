"""What a run would do, cost and be able to show, worked out for free."""

from dataclasses import dataclass, field
from statistics import fmean

from skill_eval.model.measurement import Plan
from skill_eval.model.pricing import resolve
from skill_eval.model.settings import Settings
from skill_eval.model.suite import Suite
from skill_eval.model.wording import count, dollars
from skill_eval.pipeline.estimate import estimate
from skill_eval.pipeline.obstacles import cautions, obstacles
from skill_eval.pipeline.plan import make_plan
from skill_eval.report.history import read_history
from skill_eval.summary.intervals import detectable

TYPICAL_NOISE = 0.25
"""The standard deviation of a trial's score that the forecast calls typical."""
LARGE_EFFECT = 0.3


@dataclass(frozen=True)
class Forecast:
    cases: int
    """Scenarios, without trigger prompts."""
    triggers: int
    rows: int
    warnings: list[str]
    agent_trials: int | None
    estimated_cost_usd: float | None
    cost_basis: str
    smallest_effect: float | None
    """In points, when every trial of an arm scores the same."""
    typical_effect: float | None
    trials: int
    samples: int
    """Passing and failing samples that their checks got right."""
    estimated_cost_by_arm: dict[str, float] = field(default_factory=dict)
    """The judge has an entry of its own."""


def forecast(suite: Suite, settings: Settings) -> Forecast:
    plan = make_plan(suite, settings) if suite.subject and _has_work(suite, settings) else None
    absent = [*suite.blockers, *(blocker for case in suite.cases for blocker in case.blockers)]
    warnings = list(
        dict.fromkeys([*plan.suite.warnings, *obstacles(plan), *cautions(plan)] if plan else [*suite.warnings, *absent])
    )
    if any(sample.is_command for sample in suite.samples):
        from skill_eval.pipeline.commands import try_samples  # slow to import

        warnings += try_samples(suite, settings)
    trials = plan.trials if plan else settings.trials
    scenarios = plan.scenarios if plan else suite.scenarios
    compared = sum(any(row.is_quality for row in suite.rows_for(case)) for case in scenarios) * (
        not plan or len(plan.arms) > 1
    )
    smallest, typical = (detectable(compared, trials, noise) for noise in (0, TYPICAL_NOISE))
    if compared and (typical is None or typical > LARGE_EFFECT):
        size = "no effect" if typical is None else f"only an effect of about {100 * typical:.0f} points or more"
        warnings.append(f"The set is too small: it can show {size}. Add scenarios or --trials.")
    costs, basis = _costs(plan) if plan else ({}, "the set cannot be run")
    cost = sum(costs.values()) if costs else None
    if cost and cost > settings.max_cost_usd:
        warnings.append(
            f"A run may cost {dollars(cost)}, over the cap of {dollars(settings.max_cost_usd)}. Raise --max-cost-usd."
        )
    return Forecast(
        cases=len(suite.scenarios),
        triggers=len(suite.triggers),
        rows=len(suite.rows),
        warnings=warnings,
        agent_trials=plan.trial_count if plan else None,
        estimated_cost_usd=None if cost is None else round(cost, 4),
        cost_basis=basis,
        smallest_effect=None if smallest is None else round(100 * smallest, 1),
        typical_effect=None if typical is None else round(100 * typical, 1),
        trials=trials,
        samples=sum(settings.trust or not sample.is_command for sample in suite.samples),
        estimated_cost_by_arm={arm: round(usd, 4) for arm, usd in costs.items()},
    )


def _has_work(suite: Suite, settings: Settings) -> bool:
    """A set of trigger prompts is valid even while its skill cannot be triggered."""
    return bool(suite.scenarios) or not (suite.subject and suite.subject.no_trigger)


def _costs(plan: Plan) -> tuple[dict[str, float], str]:
    """Each arm is priced by its size. Past runs say how far off such a price tends to be for this set."""
    if plan.settings.local is not None:
        return {}, "a local model costs nothing"
    costs = estimate(plan)
    history = read_history(plan.suite.folder).lines
    alike = [line for line in history if line.comparable.get("model") == resolve(plan.settings.model)]
    per_trial = sum(costs.values()) / max(1, plan.trial_count)
    # A line without an estimate is taken to be about trials of today's size.
    factors = [
        line.cost_usd / (line.estimate_usd or per_trial * line.agent_trials)
        for line in alike
        if line.cost_usd and line.agent_trials and per_trial
    ][-3:]
    if not factors:
        return costs, "a rough guess, as there is no history yet"
    scaled = {arm: usd * fmean(factors) for arm, usd in costs.items()}
    return scaled, f"from the last {count(len(factors), 'run')} in history.jsonl"
