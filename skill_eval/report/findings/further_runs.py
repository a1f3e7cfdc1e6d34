"""The advice to run more: more trials, the rest of the set, or the run that is worth saving."""

import math

from skill_eval.analysis.intervals import trials_to_settle
from skill_eval.core.arm_names import case_noun
from skill_eval.core.results import Action, Delta, is_local_agent
from skill_eval.core.settings import FULL_TRIALS
from skill_eval.core.wording import about_dollars
from skill_eval.report.commands import again, in_full
from skill_eval.report.findings.assessment import ScoredRun

MOST_TRIALS = 10
"""The most trials of a scenario that advice asks for, or else twice those of the run. Beyond it, scenarios tell more."""
_ROOM = 1.5
"""How far above the estimate an advised cost cap lies."""


def run_the_rest(run: ScoredRun) -> Action:
    """What a filtered run advises, where a whole one would ask for more scenarios."""
    return Action(
        label="Run the rest of the set", detail=f"The filter left {case_noun(run.plan)}s out: {in_full(run.plan)}"
    )


def more_trials(run: ScoredRun, delta: Delta, label: str) -> Action | None:
    """The advice to settle a close call with more trials; None if that would take too many."""
    trials, spending = run.technical.trials, run.technical.spending
    if delta.delta is None or delta.low is None or delta.high is None:
        command = again(run.plan, trials=max(FULL_TRIALS, trials + 1))
        return Action(label=label, detail=f"One trial cannot tell a difference from chance. Run more: {command}")
    needed = trials_to_settle(delta.delta / 100, (delta.high - delta.low) / 200, trials)
    if needed > max(MOST_TRIALS, 2 * trials):
        return None
    command, cost = again(run.plan, trials=needed), ""
    if spending.priced:
        extra_usd = spending.worth_usd * (needed - trials) / trials
        cost = f", for {about_dollars(extra_usd)} more"
        if _ROOM * extra_usd > run.plan.settings.limits.max_cost_usd:
            command = command.but(max_cost_usd=math.ceil(_ROOM * extra_usd))
    detail = (
        f"If this gap is the true one, about {needed} trials per {case_noun(run.plan)} would settle it{cost}. Choose the number "
        f"once, since adding trials until it looks good finds effects that are not there: {command}"
    )
    return Action(label=label, detail=detail)


def after_a_clean_run(run: ScoredRun) -> Action:
    """What is left to do when no finding has advice."""
    plan, technical = run.plan, run.technical
    if plan.settings.comparison.noise:
        detail = f"An effect has to stand out from this noise. To measure it: {in_full(plan)}"
        return Action(label=f"Now run it with the {run.noun}", detail=detail)
    if is_local_agent(technical.scope.agent):
        command = in_full(plan, local=None)
        return Action(label="Measure it on Claude", detail=f"This run found nothing to fix. To try Claude: {command}")
    if technical.partial:
        detail = f"This run is not saved as the baseline, because {technical.partial}. For one that is: {in_full(plan)}"
        return Action(label="Nothing to fix so far", detail=detail)
    where = f", in {name}/," if (name := technical.scope.agent_name) else ""
    return Action(label="Nothing to fix", detail=f"Commit results.json and history.jsonl{where} with the change.")
