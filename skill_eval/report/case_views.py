"""Arranges the evidence for reading: the arms side by side, with what went wrong marked."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skill_eval.core.evidence import CaseEvidence, Evidence, TrialEvidence
from skill_eval.core.results import CaseScore, ConfirmingTrial, Technical, TrialScore

ENDINGS = {
    "max_turns": "ran out of turns",
    "refused": "refused",
    "output_limit": "hit the output limit",
    "too_long": "outgrew its context",
    "outage": "lost to an outage",
    "timeout": "timed out",
    "fatal": "could not run",
    "contaminated": "contaminated",
    "bad_prompt": "never reached the model",
    "aborted": "aborted by a mock",
    "unanswered": "asked what the script does not answer",
    "stopped": "stopped",
    "not_run": "not run",
    "obstructed": "not scored, because of an obstacle",
}
_NOT_IN_A_LINK = r"(?!\d|[^\[\]\n]{0,200}\]\()"


@dataclass(frozen=True)
class TrialView:
    """One trial of one arm."""

    arm: str
    score: TrialScore
    evidence: TrialEvidence | None
    """What the agent did; None when the transcripts are not in this machine's store."""
    offending: re.Pattern[str] | None
    """Finds the text that the failed grades quote."""

    @property
    def state(self) -> str:
        """PASS, FAIL or UNKNOWN."""
        if self.score.failed:
            return "FAIL"
        is_unscored = self.evidence and any(grade.is_missing for grade in self.evidence.grades.values())
        return "UNKNOWN" if is_unscored or self.score.status != "ok" else "PASS"

    @property
    def outcome(self) -> str:
        """How the trial went, in a few words."""
        parts = []
        if self.score.status in ENDINGS:
            parts.append(ENDINGS[self.score.status])
        if self.score.failed:
            parts.append(f"failed {', '.join(self.score.failed)}")
        if parts:
            return "; ".join(parts)
        return "passed every row" if self.state == "PASS" else "partly unscored"

    def pieces(self, text: str) -> Iterator[tuple[str, bool]]:
        """The text, cut so that each offending span is a piece marked True."""
        parts = self.offending.split(text) if self.offending else [text]
        return ((part, bool(number % 2)) for number, part in enumerate(parts) if part)


@dataclass(frozen=True)
class RepeatView:
    """One repeat of a scenario, with its arms side by side."""

    number: int
    """Counted from 1."""
    trials: list[TrialView]
    has_failure: bool
    """Whether the arm under test failed anything or was lost."""
    is_confirming: bool


@dataclass(frozen=True)
class CaseView:
    """One scenario with all of its trials."""

    anchor: str
    case: CaseScore
    evidence: CaseEvidence | None
    repeats: list[RepeatView]
    broke_safety_rule: bool

    @property
    def has_failure(self) -> bool:
        return any(repeat.has_failure for repeat in self.repeats)


def case_views(technical: Technical, evidence: Evidence | None) -> list[CaseView]:
    """A view of each scenario: broken safety rules, confirmed losses, then other failures by their regression."""
    by_name = {case.name: case for case in evidence.cases} if evidence else {}
    safety_rows = {gate.criterion for gate in technical.hard_gates if gate.safety}
    link_rows = {gate.criterion for gate in technical.hard_gates if gate.check == "links"}
    focus = technical.scope.focus
    confirming, views = defaultdict(list), []
    for trial in technical.confirming_trials:
        confirming[trial.case].append(trial)
    broken = {change.case for change in technical.confirmed if change.effect == "worse"}
    for number, case in enumerate(technical.cases):
        case_evidence = by_name.get(case.name)
        repeats = list(_repeats(case, confirming[case.name], case_evidence, focus, link_rows))
        ours = (trial for repeat in repeats for trial in repeat.trials if trial.arm == focus)
        is_unsafe = any(safety_rows.intersection(trial.score.failed) for trial in ours)
        views.append(CaseView(f"case-{number}", case, case_evidence, repeats, is_unsafe))
    return sorted(
        views,
        key=lambda view: (
            not view.broke_safety_rule,
            view.case.name not in broken,
            not view.has_failure,
            view.case.delta or 0,
        ),
    )


def _repeats(
    case: CaseScore,
    confirming: Sequence[ConfirmingTrial],
    evidence: CaseEvidence | None,
    focus: str,
    link_rows: set[str],
) -> Iterator[RepeatView]:
    by_trial = {(trial.arm, trial.repeat): trial for trial in evidence.trials} if evidence else {}
    ordinary = max(map(len, case.arms.values()), default=0)
    scores = {(arm, repeat): score for arm, found in case.arms.items() for repeat, score in enumerate(found)}
    scores |= {(trial.arm, trial.repeat): trial for trial in confirming}
    for repeat in sorted({repeat for _, repeat in scores}):
        trials = []
        for arm in (arm for arm in case.arms if (arm, repeat) in scores):
            found = by_trial.get((arm, repeat))
            trials.append(TrialView(arm, scores[arm, repeat], found, _offending(found, link_rows)))
        has_failure = any(trial.arm == focus and trial.state != "PASS" for trial in trials)
        yield RepeatView(repeat + 1, trials, has_failure, is_confirming=repeat >= ordinary)


def _offending(trial: TrialEvidence | None, link_rows: set[str]) -> re.Pattern[str] | None:
    if trial is None:
        return None
    patterns: set[str] = set()
    for row, grade in trial.grades.items():
        if grade.failed:
            # The same reference may also stand in a link, where it is no fault.
            suffix = _NOT_IN_A_LINK if row in link_rows else ""
            patterns.update(re.escape(quote) + suffix for quote in grade.quotes if quote.strip())
    if not patterns:
        return None
    longest_first = sorted(patterns, key=lambda pattern: (-len(pattern), pattern))
    return re.compile(f"({'|'.join(longest_first)})")
