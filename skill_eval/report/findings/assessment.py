"""The input and the output of every function that writes a finding: ScoredRun and Assessment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skill_eval.analysis.confirmation import Settlement
from skill_eval.analysis.falls import Falls
from skill_eval.analysis.scores import Scores
from skill_eval.core.plan import Plan
from skill_eval.core.results import Action, EvidenceLink, Finding, FindingStatus, RunStatus, Technical, TrialAddress
from skill_eval.core.wording import listed
from skill_eval.engine.masking import masked
from skill_eval.report.addresses import worst_trial
from skill_eval.report.changes import WordedChange
from skill_eval.report.commands import on_results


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
    """Advice that goes after all the actions, such as what a reader who disagrees can do."""
    later_actions: Sequence[Action] = ()
    """Advice that holds whatever the run found. It comes last, and takes the place of no other."""
    overrides_incomplete: bool = False
    """Whether its verdict holds even when the run is incomplete, as a broken safety rule's does."""
    leads_actions: bool = False
    """Whether its action goes before those of worse findings, other than a broken safety rule."""
    is_due_to_filter: bool = False
    """Whether it only says what a filter left out. That goes after the equally bad things that the run did find."""
    advises_on_unknowns: bool = False
    """Whether its action is the advice on Unknown grades, which a report gives only once."""
    advises_on_doubt: bool = False
    """Whether its action is to run more, to settle a close call. A report gives that once, and not beside a failure."""
    states_checklist_score: bool = False
    """Whether its headline gives the checklist score, which the summary then does not repeat."""
    is_gain: bool = False
    """Whether it shows that the arm under test is better. That goes before the news that nothing broke."""
    against: str | None = None
    """The arm with which it compares the one under test, if it is about one."""

    def about(self, arm: str) -> "Assessment":
        return replace(self, against=arm)


@dataclass(frozen=True)
class ScoredRun:
    """A run's figures, with the scores behind them."""

    technical: Technical
    scores: Scores
    settlements: Sequence[Settlement] = ()
    changes: Sequence[WordedChange] = ()
    """The suspects of those settlements."""
    falls: Falls | None = None
    """What fell since the saved results, if no arm has the version that they measured."""
    secrets: Sequence[str] = ()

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

    @property
    def faults_outside_score(self) -> list[str]:
        """A sentence on the failures that a difference in points does not show; none if there are none."""
        technical = self.technical
        parts = [f"the failed gate '{gate.criterion}'" for gate in technical.hard_gates if gate.status == "FAIL"]
        rates = (technical.triggers.recall, technical.triggers.precision)
        if any(rate and rate.hits < rate.total for rate in rates):
            parts.append("the trigger prompts")
        return [f"These points leave out {listed(parts)}."] if parts else []

    def settlement_with(self, arm: str) -> Settlement | None:
        """What confirming found on the scenarios against this arm; None if it does not apply."""
        of_scenarios = (each for each in self.settlements if not each.comparison.is_of_triggers)
        return next((each for each in of_scenarios if each.comparison.against == arm), None)

    def action_with_evidence(
        self, label: str, advice: str, where: TrialAddress | str | None, trial: int | None = None
    ) -> Action:
        """An action that ends by pointing to a trial. A case's name stands for this trial of it, or else its worst."""
        if isinstance(where, str) and trial:
            where = TrialAddress(case=where, arm=self.technical.scope.focus, trial=trial)
        elif isinstance(where, str):
            where = worst_trial(self.technical, case=where)
        if where is None:
            return Action(label=label, detail=advice)
        # Results have a secret in a case's name masked, and the mask has to be quoted for the shell.
        command = on_results(self.plan, "show", masked(where.case, self.secrets), trial=where.trial)
        link = EvidenceLink(case=where.case, advice=advice, shown_by=where)
        return Action(label=label, detail=f"{advice} See the evidence: {command}".lstrip(), evidence=link)


def finding_of(
    status: FindingStatus, question: str, answer: str, score: str, shown_by: TrialAddress | None = None
) -> Finding:
    return Finding(status=status, question=question, answer=answer, score=score, shown_by=shown_by)


def undecided_by_unknowns(run: ScoredRun, finding: Finding, headline: str, advice: str) -> Assessment:
    """The assessment of a question that Unknown grades leave open."""
    action = run.action_with_evidence("Make the rows answerable", advice, finding.shown_by)
    return Assessment(finding, "WARN", headline, action, advises_on_unknowns=True)
