"""What a run would do, cost and be able to show, worked out for free."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING

from skill_eval.agents.protocol import Agent
from skill_eval.agents.registry import agent_for
from skill_eval.agents.team import judge_of, member_of
from skill_eval.analysis.intervals import detectable
from skill_eval.core.arm_names import arm_on
from skill_eval.core.model_names import resolve
from skill_eval.core.plan import Plan, Round
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.wording import HOW_TO_REVIEW, about_dollars, count, dollars, drafted_note, exact_dollars
from skill_eval.engine.blockers import blockers
from skill_eval.engine.estimate import JUDGE, estimate
from skill_eval.engine.rounds import first_round
from skill_eval.obstacles.foresight import advance_warnings
from skill_eval.project.versions import has_uncommitted_edits
from skill_eval.report.cost import unknown_prices
from skill_eval.storage.agent_folders import why_folder_is_taken
from skill_eval.storage.conflicts import files_in_conflict
from skill_eval.storage.folders import output_folder
from skill_eval.storage.history import read_history
from skill_eval.workflows.confirming_forecast import most_confirming
from skill_eval.workflows.planning import plan_among

if TYPE_CHECKING:
    from skill_eval.workflows.reuse_forecast import ReuseForecast

TYPICAL_NOISE = 0.25
"""The standard deviation of a trial's score that the forecast calls typical."""
LARGE_EFFECT = 0.3


@dataclass(frozen=True)
class Forecast:
    cases: int
    """The number of scenarios, without trigger prompts."""
    triggers: int
    rows: int
    warnings: list[str]
    agent_trials: int | None
    estimated_cost_usd: float | None
    cost_basis: str
    smallest_effect: float | None
    """The smallest effect that the set can show, in points, if every trial of an arm scores the same."""
    typical_effect: float | None
    trials: int
    samples: int
    """Passing and failing samples that their checks got right."""
    estimated_cost_by_arm: dict[str, float] = field(default_factory=dict)
    """In dollars. The judge has an entry of its own."""
    trials_to_buy: int | None = None
    """Those of `agent_trials` that are not stored. This and the next four are None without --reuse. With it, the
    estimated costs leave out what is stored."""
    reused_trials: int | None = None
    undecided_trials: int | None = None
    """Those of `trials_to_buy` that may turn out to be stored, once their scripts have run or packages are installed."""
    reused_grades: int | None = None
    regradings: int | None = None
    """How often the judge has to be asked about a stored trial."""
    most_confirming_trials: int = 0
    """The most that confirming suspected changes could add to `agent_trials`, whatever is stored."""
    most_confirming_cost_usd: float | None = None
    """Their cost, which is no part of `estimated_cost_usd`. None if there can be none, or the agent has no prices."""
    unknown_prices: list[str] = field(default_factory=list)
    """The programs with work to do whose prices are not known. `estimated_cost_usd` is then None, and the other costs
    leave them out."""


@dataclass(frozen=True)
class _Prices:
    basis: str
    by_arm: dict[str, float] = field(default_factory=dict)
    """Dollars for the ordinary trials that have to be bought."""
    confirming_usd: float | None = None
    is_known: bool = False
    """Whether `by_arm` is the whole cost."""


def forecast(suite: Suite, settings: Settings, many: bool = False) -> Forecast:
    """`many` says that the run would be of several suites."""
    agent = agent_for(settings)
    plan = plan_among(suite, settings, many) if suite.subject and _has_work(suite, settings) else None
    planned = _first_rounds(plan, agent) if plan else []
    warnings = _warnings(suite, plan, settings, agent)
    trials = plan.trials if plan else settings.limits.trials
    compared = _compared_scenarios(suite, plan)
    smallest, typical = (detectable(compared, trials, noise) for noise in (0, TYPICAL_NOISE))
    if compared and (typical is None or typical > LARGE_EFFECT):
        size = "no effect" if typical is None else f"only an effect of about {100 * typical:.0f} points or more"
        warnings.append(f"The set is too small: it can show {size}. Add scenarios, or raise --trials.")
    reuses = [_reuse(each, agent) for each in plan.on_each_agent] if plan and settings.execution.reuse else []
    confirming = most_confirming(plan, planned[0], agent) if plan and planned else Round(groups=())
    prices = _prices(plan, planned, confirming, reuses, agent) if plan and planned else _Prices("the set cannot be run")
    costs = prices.by_arm
    cost, cap = sum(costs.values()), settings.limits.max_cost_usd
    if cost > cap:
        warnings.append(f"A run may cost {dollars(cost)}, over the cap of {exact_dollars(cap)}. Raise --max-cost-usd.")
    unknown = _unpriced_work(plan, reuses) if plan else []
    return Forecast(
        cases=len(suite.scenarios),
        triggers=len(suite.triggers),
        rows=len(suite.rows),
        warnings=warnings,
        agent_trials=sum(each.trial_count for each in planned) if planned else None,
        estimated_cost_usd=round(cost, 4) if prices.is_known else None,
        cost_basis=prices.basis,
        smallest_effect=None if smallest is None else round(100 * smallest, 1),
        typical_effect=None if typical is None else round(100 * typical, 1),
        trials=trials,
        samples=sum(settings.permissions.trust or not sample.is_command for sample in suite.samples),
        estimated_cost_by_arm={arm: round(usd, 4) for arm, usd in costs.items()},
        trials_to_buy=sum(each.to_buy.trial_count for each in reuses) if reuses else None,
        reused_trials=sum(each.reused_trials for each in reuses) if reuses else None,
        undecided_trials=sum(each.undecided_trials for each in reuses) if reuses else None,
        reused_grades=sum(each.reused_grades for each in reuses) if reuses else None,
        regradings=sum(each.regradings for each in reuses) if reuses else None,
        most_confirming_trials=confirming.trial_count,
        most_confirming_cost_usd=prices.confirming_usd,
        unknown_prices=unknown,
    )


def _warnings(suite: Suite, plan: Plan | None, settings: Settings, agent: Agent) -> list[str]:
    if plan:
        taken = why_folder_is_taken(suite, plan.agent.name)
        found = [*plan.suite.warnings, *blockers(plan, agent), *filter(None, [taken]), *advance_warnings(plan, agent)]
    else:
        found = [*suite.warnings, *suite.blockers, *(blocker for case in suite.cases for blocker in case.blockers)]
    warnings = list(dict.fromkeys(found))
    if drafted := [case.name for case in suite.cases if case.is_drafted]:
        warnings.insert(0, f"{drafted_note(len(drafted))} A run's verdict is WARN at best. {HOW_TO_REVIEW}")
    if files_in_conflict(home := output_folder(suite.folder, agent.profile.name)):
        from skill_eval.workflows.merging import merge_problem  # slow to import

        warnings[:0] = filter(None, [merge_problem(home, suite)])
    if any(sample.is_command for sample in suite.samples):
        from skill_eval.engine.command_checks import try_samples  # slow to import

        warnings += try_samples(suite, settings, agent)
    return warnings


def _compared_scenarios(suite: Suite, plan: Plan | None) -> int:
    """The number of scenarios in which an effect could show."""
    if plan and len(plan.arms) < 2:
        return 0
    scenarios = plan.scenarios if plan else suite.scenarios
    return sum(any(row.is_quality for row in (plan or suite).rows_for(case)) for case in scenarios)


def _has_work(suite: Suite, settings: Settings) -> bool:
    """Whether there is anything to plan. A set of trigger prompts is valid even if its skill cannot be triggered."""
    if suite.scenarios or settings.comparison.against or not (suite.subject and suite.subject.no_trigger):
        return True
    return settings.comparison.compare_edits and has_uncommitted_edits(suite)


def _reuse(plan: Plan, agent: Agent) -> "ReuseForecast":
    from skill_eval.workflows.reuse_forecast import forecast_reuse  # slow to import

    return forecast_reuse(plan, agent)


def _first_rounds(plan: Plan, agent: Agent) -> list[Round]:
    return [first_round(each, member_of(agent, each.agent.name)) for each in plan.on_each_agent]


def _prices(
    plan: Plan, planned: Sequence[Round], confirming: Round, reuses: Sequence["ReuseForecast"], agent: Agent
) -> _Prices:
    """`planned`, and `reuses` unless it is empty, have an entry for each of the plan's agents."""
    if plan.agent.is_free:
        return _Prices(f"a {plan.agent.label} costs nothing")
    costs = _estimates(plan, planned, agent)
    unknown = _unpriced_work(plan, reuses)
    is_priced = not any(each.has_unknown_prices for each in plan.working_agents)
    factor, basis = 1.0, "all work whose prices are not known is stored"
    if is_priced:
        factor, basis = _correction(plan, sum(costs.values()) / max(1, sum(each.trial_count for each in planned)))
    if reuses:
        costs = dict.fromkeys(costs, 0.0) | _estimates(plan, [each.to_buy for each in reuses], agent)
    if (regradings := sum(each.regradings for each in reuses)) and not plan.has_own_judge:
        costs[JUDGE] = costs.get(JUDGE, 0) + regradings * judge_of(agent).estimate_judging_usd()
    if unknown:
        rest = f"; the rest, which is only a part of the cost, comes to {about_dollars(sum(costs.values()))}"
        basis = unknown_prices(unknown) + (rest if any(costs.values()) else "")
    confirming_usd = None
    if confirming.groups and plan.agent.is_priced:
        confirming_usd = round(factor * sum(estimate(plan, confirming, agent).values()), 4)
    is_known = bool(costs) if is_priced else not unknown
    return _Prices(basis, {arm: usd * factor for arm, usd in costs.items()}, confirming_usd, is_known)


def _unpriced_work(plan: Plan, reuses: Sequence["ReuseForecast"]) -> list[str]:
    """The programs whose prices are not known, and that have something left to do."""
    agents = plan.working_agents
    if reuses:
        pairs = zip(plan.on_each_agent, reuses, strict=True)
        busy = {each.agent.name for each, reuse in pairs if reuse.to_buy.trial_count}
        if plan.judge and (busy or any(reuse.regradings for reuse in reuses)):
            busy.add(plan.judge.name)
        agents = [each for each in agents if each.name in busy]
    return [each.program for each in agents if each.has_unknown_prices]


def _estimates(plan: Plan, rounds: Sequence[Round], agent: Agent) -> dict[str, float]:
    """Dollars by arm and for the judge, on all of the plan's agents."""
    costs = estimate(plan, rounds[0], agent)
    for other, planned in zip(plan.others, rounds[1:], strict=True):
        for arm, usd in estimate(other, planned, agent).items():
            name = arm if arm == JUDGE else arm_on(other.agent.name, arm)
            costs[name] = costs.get(name, 0) + usd
    return costs


def _correction(plan: Plan, per_trial: float) -> tuple[float, str]:
    """The factor by which past runs correct the price that the size of the prompts suggests, and its basis."""
    history = read_history(plan.suite.folder).lines
    alike = [line for line in history if line.comparable.get("model") == resolve(plan.settings.models.model)]
    # A line without an estimate is taken to be about trials of today's size.
    factors = [
        line.cost_usd / (line.estimate_usd or per_trial * line.agent_trials)
        for line in alike
        if line.cost_usd and line.agent_trials and per_trial
    ][-3:]
    if not factors:
        return 1, "a rough guess, as there is no history yet"
    return fmean(factors), f"from the last {count(len(factors), 'run')} in history.jsonl"
