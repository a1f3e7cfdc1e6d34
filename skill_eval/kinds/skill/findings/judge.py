"""The findings on whether the judge can be trusted."""

from collections.abc import Iterator

from skill_eval.core.results import Action
from skill_eval.core.wording import count
from skill_eval.engine.notices import own_judge_notice
from skill_eval.report.commands import on_results
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of
from skill_eval.report.findings.showing import address_of


def assess_judge(run: ScoredRun) -> Iterator[Assessment]:
    if not run.plan.scenarios and run.technical.calibration.status != "failed":
        return  # trigger prompts are not judged
    calibration, question = run.technical.calibration, "Can the judge be trusted?"
    command = on_results(run.plan, "calibrate")
    if calibration.status == "failed":
        advice = f"Sharpen the rows' pass and fail definitions or choose another --judge-model, then run: {command}"
        yield Assessment(
            finding_of("WARN", question, f"No. {calibration.note} Its rows are left out of every score.", "failed"),
            "WARN",
            "The judge failed calibration, so only the deterministic rows count.",
            Action(label="Mend the judge", detail=advice),
        )
    elif calibration.status == "passed":
        yield Assessment(finding_of("PASS", question, calibration.note, "calibrated"))
    elif calibration.status != "not_needed":
        yield Assessment(finding_of("INFO", question, f"{calibration.note} To check it: {command}", "not calibrated"))


def assess_own_judge(run: ScoredRun) -> Iterator[Assessment]:
    """The finding that the agent under test was the judge, if it was."""
    if run.plan.has_own_judge and any(each.scenarios for each in run.plan.on_each_agent):
        answer = f"No. {own_judge_notice(run.plan, 'judged')}"
        yield Assessment(finding_of("INFO", "Is the judge independent of the agent?", answer, "own judge"))


def assess_disagreements(run: ScoredRun) -> Iterator[Assessment]:
    """The finding on trials in which the judge and the link parser disagreed, if there are any."""
    graded = ((outcome, row) for outcome in run.scores.outcomes for row in outcome.grades)
    if disputes := [(outcome, row) for outcome, row in graded if outcome.grades[row].disagreement]:
        question, (first, row) = "Do the link parser and the judge agree?", disputes[0]
        opinion = first.grades[row].disagreement
        answer = f"They disagreed in {count(len(disputes), 'trial')}; the parser decides. {opinion}"
        yield Assessment(finding_of("INFO", question, answer, count(len(disputes), "dispute"), address_of(first, row)))
