"""The input and the output of every function that writes a finding: ScoredRun and Assessment."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from skill_eval.analysis.confirmation import Settlement
from skill_eval.analysis.falls import Falls
from skill_eval.analysis.scores import Scores
from skill_eval.core.plan import Plan
from skill_eval.core.results import Action, EvidenceLink, Finding, FindingStatus, RunStatus, Technical
from skill_eval.report.changes import WordedChange


@dataclass(frozen=True)
class Assessment:
    """One finding, and what it means for the verdict and the advice."""

    finding: Finding
    verdict: RunStatus = "PASS"
    """The best verdict that the finding leaves possible."""
    headline: str = ""
    """The sentence that the finding offers to the verdict; empty if it offers none."""
    action: Action | None = None
    alternative: Action | None = None
    """What to do in place of the action, for a reader who disagrees."""
    overrides_incomplete: bool = False
    """Whether its verdict holds even when the run is incomplete, as a broken safety rule's does."""
    leads_actions: bool = False
    """Whether its action goes before those of worse findings, other than a broken safety rule."""
    advises_on_unknowns: bool = False
    """Whether its action is the advice on Unknown grades, which a report gives only once."""
    states_checklist_score: bool = False
    """Whether its headline gives the checklist score, which the summary then does not repeat."""


@dataclass(frozen=True)
class ScoredRun:
    """A run's figures, with the scores behind them."""

    technical: Technical
    scores: Scores
    settlements: Sequence[Settlement] = ()
    changes: Sequence[WordedChange] = ()
    """The suspects of those settlements."""
    falls: Falls | None = None
    """What fell since the saved results, in a run that has no older version as an arm."""

    @property
    def plan(self) -> Plan:
        return self.scores.plan

    @property
    def name(self) -> str:
        """The subject's name."""
        return self.technical.scope.subject

    @property
    def noun(self) -> str:
        """What sentences call the subject, such as 'skill' or 'plugin'."""
        return self.technical.scope.kind

    def settlement_with(self, arm: str) -> Settlement | None:
        """What confirming found on the scenarios against this arm; None if it does not apply."""
        of_scenarios = (each for each in self.settlements if not each.comparison.is_of_triggers)
        return next((each for each in of_scenarios if each.comparison.against == arm), None)

    def command(self, name: str, *arguments: str) -> str:
        """A skill-eval command on this run's eval set, ready to be pasted into a shell."""
        return shlex.join(["skill-eval", name, self.technical.scope.target or self.name, *arguments])

    def first_failing_case(self, row: str | None = None) -> str | None:
        """The name of the first scenario in which the arm under test failed this row, or any row."""
        for case in self.technical.cases:
            failed = [name for trial in case.arms[self.technical.scope.focus] for name in trial.failed]
            if any(row in (None, name) for name in failed):
                return case.name
        ours = (trial for trial in self.technical.confirming_trials if trial.arm == self.technical.scope.focus)
        return next((trial.case for trial in ours if row in trial.failed), None)

    def action_with_evidence(self, label: str, advice: str, case: str | None, trial: int | None = None) -> Action:
        """An action that ends by pointing to a case's transcripts, if there is a case."""
        if case is None:
            return Action(label=label, detail=advice)
        only = ("--trial", str(trial)) if trial else ()
        detail = f"{advice} See the evidence: {self.command('show', case, *only)}"
        return Action(label=label, detail=detail, evidence=EvidenceLink(case=case, advice=advice))


def finding_of(status: FindingStatus, question: str, answer: str, score: str) -> Finding:
    return Finding(status=status, question=question, answer=answer, score=score)


def undecided_by_unknowns(finding: Finding, headline: str, advice: str) -> Assessment:
    """The assessment of a question that Unknown grades leave open."""
    action = Action(label="Make the rows answerable", detail=advice)
    return Assessment(finding, "WARN", headline, action, advises_on_unknowns=True)
