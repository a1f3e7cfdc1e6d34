"""What a run says when a model drafted some of its cases, and nobody has reviewed them."""

from collections.abc import Iterator

from skill_eval.core.results import Action, Verdict
from skill_eval.core.wording import HOW_TO_REVIEW, drafted_note, listed
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of


def assess_drafted(run: ScoredRun) -> Iterator[Assessment]:
    if drafted := run.technical.scope.drafted:
        answer = f"Not {listed(drafted)}. Those are model-drafted, so they may test the wrong thing."
        finding = finding_of("WARN", "Has a person reviewed the cases?", answer, f"{len(drafted)} drafted")
        yield Assessment(finding, "WARN", action=Action(label="Review the drafted cases", detail=HOW_TO_REVIEW))


def with_drafted_note(verdict: Verdict, run: ScoredRun) -> Verdict:
    """The note is part of the headline, since some outputs show nothing else."""
    if not (drafted := run.technical.scope.drafted):
        return verdict
    return verdict.replace(headline=f"{verdict.headline} {drafted_note(len(drafted))}")
