"""A finding with what follows from it, and what every part of the reading starts from."""

import shlex
from dataclasses import dataclass

from skill_eval.analysis.scores import Scores
from skill_eval.core.results import Action, Finding, FindingStatus, RunStatus, Technical
from skill_eval.core.wording import SEE_EVIDENCE

ANSWERABLE = "Make the rows answerable"
"""The label of the advice on Unknown grades, which several findings may lead to."""


@dataclass(frozen=True)
class Point:
    finding: Finding
    verdict: RunStatus = "PASS"
    """The best verdict that this leaves possible."""
    headline: str = ""
    action: Action | None = None
    overrides_incomplete: bool = False


def finding_of(status: FindingStatus, question: str, answer: str, score: str) -> Finding:
    return Finding(status=status, question=question, answer=answer, score=score)


class Reading:
    def __init__(self, technical: Technical, scores: Scores) -> None:
        self.technical, self.scores = technical, scores
        self.settings = scores.plan.settings
        self.name = technical.scope.subject
        self.noun = technical.scope.kind

    def show(self, row: str | None = None, case: str | None = None) -> str:
        focus = self.technical.scope.focus
        failing = (
            c.name for c in self.technical.cases for t in c.arms[focus] if (row in t.failed if row else t.failed)
        )
        case = case or next(failing, None)
        return (
            SEE_EVIDENCE + shlex.join(["skill-eval", "show", self.technical.scope.target or self.name, case])
            if case
            else ""
        )
