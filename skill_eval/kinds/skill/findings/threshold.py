"""The finding on whether every case reaches the threshold."""

from collections.abc import Iterator

from skill_eval.core.wording import count, listed
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of, undecided_by_unknowns


def assess_threshold(run: ScoredRun) -> Iterator[Assessment]:
    threshold = run.technical.threshold
    if threshold is None or not run.technical.is_complete:
        return
    question = f"Does every case score {threshold.value:g} or more?"
    score, cases = f"{threshold.met}/{threshold.case_count} cases", count(threshold.case_count, "case")
    if missed := threshold.missed:
        yield Assessment(
            finding_of("FAIL", question, f"No: {listed(missed, 8)} did not.", score),
            "FAIL",
            f"{run.name} misses the threshold of {threshold.value:g} in {len(missed)} of {cases}.",
            run.action_with_evidence("Look at the cases that missed", f"Start with {missed[0]}.", missed[0]),
        )
    elif threshold.undecided or not threshold.case_count:
        names = listed(threshold.undecided) or "any case"
        answer = f"Not known: grades that are Unknown could put {names} on either side."
        yield undecided_by_unknowns(
            finding_of("UNKNOWN", question, answer, score),
            "The threshold could not be checked.",
            "Reword the rows that the judge could not settle.",
        )
    else:
        yield Assessment(finding_of("PASS", question, f"Yes, in {cases}.", score))
