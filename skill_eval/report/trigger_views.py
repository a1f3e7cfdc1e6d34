"""Arranges each trigger prompt's trials for reading."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from skill_eval.core.arm_names import arm_words_in
from skill_eval.core.evidence import Evidence, TrialEvidence
from skill_eval.core.results import Technical, TriggerCase, TriggerTrial
from skill_eval.report.addresses import case_anchor, trial_anchor


@dataclass(frozen=True)
class TriggerTrialView:
    prompt: TriggerCase
    arm: str
    arm_words: str
    number: int
    """Counted from 1."""
    trial: TriggerTrial
    evidence: TrialEvidence | None
    is_confirming: bool

    @property
    def anchor(self) -> str:
        return trial_anchor(self.prompt.name, self.arm, self.number)

    @property
    def state(self) -> str:
        """PASS, FAIL or UNKNOWN."""
        right = "fired" if self.prompt.kind == "should_fire" else "quiet"
        return {right: "PASS", "unknown": "UNKNOWN"}.get(self.trial.outcome, "FAIL")

    @property
    def outcome(self) -> str:
        instead = f"; {self.trial.winner} loaded instead" if self.trial.winner else ""
        return f"{self.trial.outcome}{instead}"


@dataclass(frozen=True)
class TriggerView:
    prompt: TriggerCase
    trials: list[TriggerTrialView]
    """Those of the arm under test come first."""
    has_failure: bool
    """Whether the arm under test got any trial wrong, or lost one."""

    @property
    def anchor(self) -> str:
        return case_anchor(self.prompt.name)

    @property
    def wanted(self) -> str:
        return "should fire" if self.prompt.kind == "should_fire" else "should stay quiet"

    @property
    def ordinary_trials(self) -> dict[str, list[TriggerTrialView]]:
        """The trials that are in the rates, by arm."""
        by_arm = defaultdict(list)
        for trial in self.trials:
            if not trial.is_confirming:
                by_arm[trial.arm].append(trial)
        return dict(by_arm)


def trigger_views(technical: Technical, evidence: Evidence | None) -> list[TriggerView]:
    """A view of each trigger prompt, with those that went wrong first."""
    cases = evidence.cases if evidence else []
    found = {(case.name, trial.arm, trial.repeat + 1): trial for case in cases for trial in case.trials}
    views = []
    prompts = {each.name: each for each in technical.triggers.prompts}
    prompts |= {
        each.name: each for other in technical.agents for each in other.triggers.cases if each.name not in prompts
    }
    for prompt in prompts.values():
        trials = [
            TriggerTrialView(
                prompt=prompt,
                arm=arm,
                arm_words=arm_words_in(technical.scope, arm),
                number=number,
                trial=trial,
                evidence=found.get((prompt.name, arm, number)),
                is_confirming=is_confirming,
            )
            for arm, number, trial, is_confirming in _trials(technical, prompt)
        ]
        has_failure = any(trial.arm == technical.scope.focus and trial.state != "PASS" for trial in trials)
        views.append(TriggerView(prompt, trials, has_failure))
    return sorted(views, key=lambda view: not view.has_failure)


def _trials(technical: Technical, prompt: TriggerCase) -> Iterator[tuple[str, int, TriggerTrial, bool]]:
    """Each trial's arm, number and outcome, and whether it is a confirming one."""
    triggers = technical.triggers
    by_arm = {technical.scope.focus: triggers.cases} | {older.arm: older.cases for older in triggers.against}
    by_arm |= {other.arm: other.triggers.cases for other in technical.agents[1:]}
    for arm, cases in by_arm.items():
        trials = next((case.trials for case in cases if case.name == prompt.name), [])
        for number, trial in enumerate(trials, start=1):
            yield arm, number, trial, False
    for each in technical.confirming_trials:
        if each.case == prompt.name:
            yield each.arm, each.repeat + 1, _confirming_outcome(each.score, prompt), True


def _confirming_outcome(score: float | None, prompt: TriggerCase) -> TriggerTrial:
    if score is None:
        return TriggerTrial(outcome="unknown")
    has_fired = bool(score) == (prompt.kind == "should_fire")
    return TriggerTrial(outcome="fired" if has_fired else "quiet")
