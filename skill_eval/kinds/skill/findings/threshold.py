"""The finding on whether every case reaches the threshold."""

from collections.abc import Iterator

from skill_eval.core.wording import count, listed
from skill_eval.report.addresses import worst_trial
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of, undecided_by_unknowns
from skill_eval.report.findings.further_runs import run_the_rest
from skill_eval.report.findings.showing import unknown_trial

_UNCHECKED = "The threshold could not be checked."


def assess_threshold(run: ScoredRun) -> Iterator[Assessment]:
    threshold = run.technical.threshold
    if threshold is None or not run.technical.is_complete:
        return
    question = f"Does every case score {threshold.value:g} or more?"
    cases = count(threshold.case_count, "case")
    score = f"{threshold.met}/{cases}"
    if missed := threshold.missed:
        shown_by = worst_trial(run.technical, case=missed[0])
        yield Assessment(
            finding_of("FAIL", question, f"No: {listed(missed, 8)} did not.", score, shown_by),
            "FAIL",
            f"{run.name} misses the threshold of {threshold.value:g} in {len(missed)} of {cases}.",
            run.action_with_evidence("Look at the cases that missed", f"Start with {missed[0]}.", shown_by),
        )
    elif threshold.undecided and any(each.kind != "trigger prompt" for each in run.plan.unmeasured):
        answer = f"Not known for {listed(threshold.undecided)}, as a part of the set is not measured."
        yield Assessment(finding_of("UNKNOWN", question, answer, score), "WARN", _UNCHECKED)
    elif undecided := threshold.undecided:
        answer = f"Not known: grades that are Unknown could put {listed(undecided)} on either side."
        finding = finding_of("UNKNOWN", question, answer, score, unknown_trial(run.scores, case=undecided[0]))
        yield undecided_by_unknowns(run, finding, _UNCHECKED, "Reword the rows that the judge could not settle.")
    elif not threshold.case_count:
        why = "no scenario that ran has a score" if run.plan.scenarios else "no scenario ran"
        finding = finding_of("UNKNOWN", question, f"Not known: {why}.", "no case")
        yield Assessment(finding, "WARN", _UNCHECKED, run_the_rest(run) if run.plan.leaves_out_scenarios else None)
    else:
        yield Assessment(finding_of("PASS", question, f"Yes, in {cases}.", score, worst_trial(run.technical)))
