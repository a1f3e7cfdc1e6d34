"""What `ablate`, `tune` and `init --draft` have in common: how they report progress, their folder and their totals."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from skill_eval.core.advice_results import Advice
from skill_eval.core.case import Case
from skill_eval.core.plan import Plan
from skill_eval.core.suite import Suite
from skill_eval.core.wording import about_dollars, count, drafted_note
from skill_eval.engine.masking import masked, suite_secrets
from skill_eval.engine.open_run import OpenRun
from skill_eval.report.verdict import caveats
from skill_eval.storage.folders import git_rules_folder, missing_git_rules, output_folder
from skill_eval.system.disk import write_together
from skill_eval.workflows.batch import ProgressDisplay

A = TypeVar("A", bound=Advice)


@dataclass(frozen=True)
class Reporter:
    """How a workflow tells the user what it is doing."""

    say: Callable[[str], None]
    display: ProgressDisplay


def advice_folder(suite: Suite, agent: str) -> Path:
    """Where patches and pages go. Git ignores it, and no trial is given it."""
    write_together(missing_git_rules(git_rules_folder(suite.folder, agent)))
    return output_folder(suite.folder, agent, partial=True)


def finished(advice: A, plan: Plan, cases: Iterable[Case], run: OpenRun, estimate_usd: float) -> A:
    """The advice with what it cost and what it rests on, and with planted secrets masked."""
    verdict, drafted = advice.verdict, sum(case.is_drafted for case in cases)
    if drafted:
        status = "WARN" if verdict.status == "PASS" else verdict.status
        verdict = verdict.replace(status=status, headline=f"{verdict.headline} {drafted_note(drafted)}")
    verdict = verdict.replace(summary=" ".join([verdict.summary, *caveats(plan.agent, verdict.status)]).strip())
    advice = advice.replace(verdict=verdict, drafted=drafted, warnings=[*plan.suite.warnings, *advice.warnings])
    advice = advice.replace(agent_trials=run.trials, reused_trials=run.reused)
    if plan.agent.is_priced:
        advice = advice.replace(estimated_cost_usd=round(estimate_usd, 4), spent_usd=round(run.spent_usd, 6))
    elif plan.agent.has_unknown_prices:
        advice = advice.replace(warnings=[*advice.warnings, _known_spending(plan, run)])
    return masked(advice, suite_secrets(plan.suite))


def _known_spending(plan: Plan, run: OpenRun) -> str:
    """What can be said of the cost where the agent's prices are not known."""
    agent = plan.agent
    used = f"used {count(run.spent_tokens, 'token')}" if agent.reports_tokens else "does not report its tokens"
    judge = f" The judge cost {about_dollars(run.spent_usd)}." if run.spent_usd else ""
    return f"{agent.program} {used}, and its cost is not known.{judge}"
