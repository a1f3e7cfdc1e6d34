"""The finding on a run that did not measure everything."""

from collections.abc import Iterator

from skill_eval.core.results import Action
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of
from skill_eval.report.findings.showing import missing_trial
from skill_eval.report.not_measured import part_left_out


def assess_completeness(run: ScoredRun) -> Iterator[Assessment]:
    if gaps := [item for item in run.technical.pending if item.blocking and not item.is_obstacle]:
        answer = " ".join(f"{item.what}: {item.why}" for item in gaps[:3])
        shown_by = missing_trial(run.technical, run.scores)
        yield Assessment(
            finding_of("UNKNOWN", "Was everything measured?", f"No. {answer}", "incomplete", shown_by),
            "INCOMPLETE",
            f"No verdict on {run.name}: the measurement is incomplete.",
            Action(label="Finish the measurement", detail=f"{gaps[0].why} {gaps[0].fix}"),
        )
    if beyond := [item for item in run.technical.pending if item.is_beyond_agent]:
        question = f"Can {run.plan.agent.program} measure the whole set?"
        answer = f"No. Every figure leaves out {part_left_out(run.plan)}."
        lines = [f"{item.what}: not measured. {item.why}" for item in beyond]
        yield Assessment(finding_of("WARN", question, answer, "not measured").replace(lines=lines))
