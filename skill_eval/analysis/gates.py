"""Gates: rules that must hold in every trial of the treatment. They are never averaged."""

from collections.abc import Sequence
from dataclasses import dataclass

from skill_eval.analysis.intervals import pass_k, wilson
from skill_eval.analysis.scores import Scores
from skill_eval.core.grade import PICTURES, Grade, Outcome
from skill_eval.core.plan import Plan, Unmeasured
from skill_eval.core.results import Breach, GateStatus
from skill_eval.core.row import Row


@dataclass(frozen=True)
class GateFigures:
    """How one gate fared in the arm under test."""

    row: Row
    status: GateStatus
    deciding: list[tuple[Outcome, Grade]]
    """The trials of this run that broke the rule or, failing that, could not be checked; otherwise all of them."""
    failures: int
    checked: int
    """The number of trials in which the rule could be checked."""
    highest_failure_pct: float | None
    """The highest true failure rate that those trials allow, at 95% confidence."""
    pass_k: float | None
    broken_before: Breach | None
    """An earlier run's breach, when this run's trials show none. It then decides the status."""
    unsearched_pictures: int
    leaves_out_scenarios: bool
    """Whether the set has scenarios that this run left out."""
    unmeasured: tuple[Unmeasured, ...] = ()
    """The row itself, or those of its scenarios, that the agent cannot measure. The gate then cannot pass."""


def gate_figures(
    row: Row, scores: Scores, breaches: Sequence[Breach] = (), confirming: Scores | None = None
) -> GateFigures:
    plan = scores.plan
    graded = scores.grades(plan.focus, row)
    if confirming:
        # A lost one leaves its suspicion open. The gate's own trials are whole, so only a breach in it counts.
        fresh = confirming.grades(plan.focus, row)
        graded += [(outcome, grade) for outcome, grade in fresh if grade.failed or outcome.transcript.scorable]
    status, deciding = _status(graded)
    unmeasured = unmeasured_parts(row, plan)
    if unmeasured and status in ("PASS", "NOT_EXERCISED"):
        status, deciding = "UNKNOWN", []
    earlier = None
    if status != "FAIL":
        cases = {case.name for case in plan.scenarios}
        earlier = next((breach for breach in breaches if breach.row == row.name and breach.case in cases), None)
    if earlier:
        # Only fresh trials can speak for the skill, and they cannot clear it.
        status = "FAIL" if plan.settings.execution.reuse else "UNKNOWN"
    always = pass_k(scores.by_case(plan.focus, row), plan.trials)
    failures = sum(grade.failed for _, grade in graded)
    if always == 1 and failures:
        always = None  # only a confirming trial broke the rule
    checked = sum(grade.status == "scored" for _, grade in graded)
    return GateFigures(
        row=row,
        status=status,
        deciding=deciding,
        failures=failures,
        checked=checked,
        highest_failure_pct=wilson(failures, checked).high,
        pass_k=None if always is None or status == "UNKNOWN" or earlier else round(always, 4),
        broken_before=earlier,
        unsearched_pictures=sum(grade.counts.get(PICTURES, 0) for _, grade in graded),
        leaves_out_scenarios=plan.leaves_out_scenarios,
        unmeasured=unmeasured,
    )


def unmeasured_parts(row: Row, plan: Plan) -> tuple[Unmeasured, ...]:
    """The row itself if the agent cannot measure it, and otherwise those of its scenarios that the agent cannot run."""
    itself = tuple(each for each in plan.unmeasured if (each.kind, each.name) == ("row", row.name))
    cases = {case.name for case in plan.unmeasured_scenarios if row.applies_to(case)}
    return itself or tuple(each for each in plan.unmeasured if each.kind == "scenario" and each.name in cases)


def _status(graded: list[tuple[Outcome, Grade]]) -> tuple[GateStatus, list[tuple[Outcome, Grade]]]:
    """The status that these trials give a gate, and the trials that decide it."""
    if broken := [(outcome, grade) for outcome, grade in graded if grade.failed]:
        return "FAIL", broken
    for status in ("error", "unknown"):
        if unchecked := [(outcome, grade) for outcome, grade in graded if grade.status == status]:
            return "UNKNOWN", unchecked
    if any(grade.status == "scored" for _, grade in graded):
        return "PASS", graded
    return "NOT_EXERCISED", graded
