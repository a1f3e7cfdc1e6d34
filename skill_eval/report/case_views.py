"""Arranges each scenario's trials for reading: the arms side by side, with what went wrong marked."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from skill_eval.core.arm_names import arm_words_in
from skill_eval.core.evidence import CaseEvidence, Evidence
from skill_eval.core.results import CaseScore, ConfirmingTrial, Technical, TrialAddress
from skill_eval.report.addresses import case_anchor, worst_trial
from skill_eval.report.layout import Faults
from skill_eval.report.trial_view import TrialView, offending_text


@dataclass(frozen=True)
class RepeatView:
    """One repeat of a scenario, with its arms side by side. The arm under test comes first."""

    number: int
    """Counted from 1."""
    trials: list[TrialView]
    has_failure: bool
    """Whether the arm under test failed anything or was lost, on any agent."""
    is_confirming: bool

    @property
    def has_worst(self) -> bool:
        return any(trial.is_worst for trial in self.trials)


@dataclass(frozen=True)
class CaseView:
    """One scenario with all of its trials."""

    case: CaseScore
    evidence: CaseEvidence | None
    repeats: list[RepeatView]
    broke_safety_rule: bool

    @property
    def anchor(self) -> str:
        return case_anchor(self.case.name)

    @property
    def has_failure(self) -> bool:
        return any(repeat.has_failure for repeat in self.repeats)

    @property
    def worst(self) -> TrialView | None:
        return next((trial for repeat in self.repeats for trial in repeat.trials if trial.is_worst), None)

    @property
    def ordinary_trials(self) -> dict[str, list[TrialView]]:
        """The trials that are in the scores, by arm."""
        by_arm = defaultdict(list)
        for repeat in self.repeats:
            for trial in repeat.trials if not repeat.is_confirming else ():
                by_arm[trial.arm].append(trial)
        return dict(by_arm)


def case_views(technical: Technical, evidence: Evidence | None, faults: Faults | None = None) -> list[CaseView]:
    """A view of each scenario: broken safety rules, further faults, confirmed losses, then other failures."""
    by_name = {case.name: case for case in evidence.cases} if evidence else {}
    safety_rows = {gate.criterion for gate in technical.gates_on_each_agent if gate.safety}
    focus = technical.scope.focus
    treated = {focus, *(each.arm for each in technical.agents)}
    confirming, views = defaultdict(list), []
    for trial in technical.confirming_trials:
        confirming[trial.case].append(trial)
    for case in _on_every_agent(technical):
        case_evidence = by_name.get(case.name)
        trials = _with_worst_marked(
            technical, list(_trials(technical, case, confirming[case.name], case_evidence, faults))
        )
        is_unsafe = any(safety_rows.intersection(trial.score.failed) for trial in trials if trial.arm in treated)
        views.append(CaseView(case, case_evidence, _repeats(case, trials, focus, treated), is_unsafe))
    broken = {change.case for change in technical.confirmed if change.effect == "worse"}

    def rank(view: CaseView) -> tuple[bool, bool, bool, bool, float, float]:
        worst = view.worst
        return (
            not view.broke_safety_rule,
            not (worst and worst.further_faults),
            view.case.name not in broken,
            not view.has_failure,
            min([0, *(delta.delta or 0 for delta in view.case.deltas)]),
            int(worst.points) if worst and worst.points else 100,
        )

    return sorted(views, key=rank)


def _on_every_agent(technical: Technical) -> list[CaseScore]:
    """The scenarios with the trials of the agents from --against too. Their deltas stay those of the run's own."""
    cases = {case.name: case for case in technical.cases}
    for case in (case for other in technical.agents for case in other.cases):
        known = cases.get(case.name, case.replace(arms={}, deltas=[], delta=None))
        cases[case.name] = known.replace(arms=known.arms | dict(reversed(case.arms.items())))
    return list(cases.values())


def _trials(
    technical: Technical,
    case: CaseScore,
    confirming: Sequence[ConfirmingTrial],
    evidence: CaseEvidence | None,
    faults: Faults | None,
) -> Iterator[TrialView]:
    gates = {gate.criterion: gate for gate in technical.gates_on_each_agent}
    link_rows = {name for name, gate in gates.items() if gate.check == "links"}
    arms_with_unknowns = {arm for row in technical.rows for arm in row.unscored} if evidence is None else set()
    by_trial = {(trial.arm, trial.repeat): trial for trial in evidence.trials} if evidence else {}
    scores = {(arm, repeat): score for arm, found in case.arms.items() for repeat, score in enumerate(found)}
    scores |= {(trial.arm, trial.repeat): trial for trial in confirming}
    for (arm, repeat), score in scores.items():
        address, found = TrialAddress(case=case.name, arm=arm, trial=repeat + 1), by_trial.get((arm, repeat))
        yield TrialView(
            address=address,
            arm_words=arm_words_in(technical.scope, arm),
            score=score,
            evidence=found,
            offending=offending_text(found, link_rows),
            broken_gates=[row for row in score.failed if row in gates],
            further_faults=faults(technical, address, found) if faults else [],
            may_be_unscored=arm in arms_with_unknowns,
        )


def _with_worst_marked(technical: Technical, trials: list[TrialView]) -> list[TrialView]:
    """The trials of one scenario, of which the worst that failed is marked."""
    failed = [trial for trial in trials if trial.arm == technical.scope.focus and trial.state == "FAIL"]
    if not failed:
        return trials
    lowest = worst_trial(technical, case=failed[0].address.case)
    worst = min(failed, key=lambda trial: (not trial.further_faults, trial.address != lowest))
    return [replace(trial, is_worst=True) if trial is worst else trial for trial in trials]


def _repeats(case: CaseScore, trials: Sequence[TrialView], focus: str, treated: Collection[str]) -> list[RepeatView]:
    ordinary = max(map(len, case.arms.values()), default=0)
    by_number = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: (trial.address.trial, trial.arm != focus)):
        by_number[trial.address.trial].append(trial)
    return [
        RepeatView(
            number, found, any(each.arm in treated and each.state != "PASS" for each in found), number > ordinary
        )
        for number, found in by_number.items()
    ]
