"""Arranges the evidence for reading: the arms side by side, with what went wrong marked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from skill_eval.core.evidence import CaseEvidence, Evidence, TrialEvidence
from skill_eval.core.results import CaseScore, Technical, TrialScore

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
}


@dataclass(frozen=True)
class Cell:
    """One trial of one arm."""

    arm: str
    score: TrialScore
    seen: TrialEvidence | None
    offending: re.Pattern[str] | None

    @property
    def state(self) -> str:
        if self.score.failed:
            return "FAIL"
        unscored = self.seen and any(grade.status in ("error", "unknown") for grade in self.seen.grades.values())
        return "UNKNOWN" if unscored or self.score.status != "ok" else "PASS"

    @property
    def outcome(self) -> str:
        parts = [ENDINGS.get(self.score.status, ""), f"failed {', '.join(self.score.failed)}" * bool(self.score.failed)]
        return "; ".join(filter(None, parts)) or ("passed every row" if self.state == "PASS" else "partly unscored")

    def pieces(self, text: str) -> Iterator[tuple[str, bool]]:
        """The text, cut so that each offending span is a piece marked True."""
        parts = self.offending.split(text) if self.offending else [text]
        return ((part, bool(number % 2)) for number, part in enumerate(parts) if part)


@dataclass(frozen=True)
class CaseView:
    anchor: str
    case: CaseScore
    seen: CaseEvidence | None
    trials: list[list[Cell]]
    """By repeat, then by arm."""
    troubled: list[bool]
    """By repeat: whether the arm under test failed anything or was lost."""
    unsafe: bool


def case_views(technical: Technical, evidence: Evidence | None) -> list[CaseView]:
    """Broken safety rules first, then other failures, the largest regression leading."""
    seen = {case.name: case for case in evidence.cases} if evidence else {}
    safety = {gate.criterion for gate in technical.hard_gates if gate.safety}
    links = {gate.criterion for gate in technical.hard_gates if gate.check == "links"}
    found = []
    for number, case in enumerate(technical.cases):
        by_trial = {(trial.arm, trial.repeat): trial for trial in seen[case.name].trials} if case.name in seen else {}
        trials = [
            [
                Cell(arm, scores[repeat], trial := by_trial.get((arm, repeat)), _offending(trial, links))
                for arm, scores in case.arms.items()
                if repeat < len(scores)
            ]
            for repeat in range(max(map(len, case.arms.values()), default=0))
        ]
        ours = [cell for cells in trials for cell in cells if cell.arm == technical.scope.focus]
        unsafe = any(safety & set(cell.score.failed) for cell in ours)
        troubled = [any(c.arm == technical.scope.focus and c.state != "PASS" for c in cells) for cells in trials]
        found.append(CaseView(f"case-{number}", case, seen.get(case.name), trials, troubled, unsafe))
    return sorted(found, key=lambda each: (not each.unsafe, not any(each.troubled), each.case.delta or 0))


def _offending(trial: TrialEvidence | None, links: set[str]) -> re.Pattern[str] | None:
    quotes = [
        # The same reference may also stand in a link, where it is no fault.
        re.escape(quote) + r"(?!\d|[^\[\]\n]{0,200}\]\()" * (row in links)
        for row, grade in (trial.grades.items() if trial else ())
        for quote in grade.quotes
        if grade.failed and quote.strip()
    ]
    return re.compile(f"({'|'.join(sorted(set(quotes), key=lambda q: (-len(q), q)))})") if quotes else None
