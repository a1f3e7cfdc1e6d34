"""The finding on how the score has moved since the saved results."""

from collections.abc import Iterator

from skill_eval.core.results import OVERALL
from skill_eval.core.wording import listed
from skill_eval.report.addresses import worst_trial
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of
from skill_eval.report.findings.showing import best_trial, unknown_trial
from skill_eval.report.wording import named_interval, points


def assess_movement(run: ScoredRun) -> Iterator[Assessment]:
    if (previous := run.technical.previous) is None:
        return
    change = next((delta for delta in previous.changes if delta.criterion == OVERALL), None)
    if change is None or change.delta is None:
        return
    question, score = "Has it changed since the saved results?", f"{points(change.delta)} points"
    size = f"{score} since {previous.date[:10]} ({named_interval(change)})"
    by_row = sorted((delta.delta or 0, delta.criterion) for delta in previous.changes if delta.criterion != OVERALL)
    if change.hangs_on_unknowns and change.bounds:
        span = " and ".join(map(points, change.bounds))
        answer = f"Not known: between {span} points since {previous.date[:10]}, as Unknown grades are counted."
        yield Assessment(finding_of("UNKNOWN", question, answer, "not known", unknown_trial(run.scores)))
    elif change.effect == "worse":
        fallen = [row for delta, row in by_row if delta < 0]
        of_scenarios = {row.name for row in run.scores.rows}
        shown_by = worst_trial(run.technical, row=next((row for row in fallen if row in of_scenarios), None))
        advice = f"Rows that fell: {listed(fallen)}." if fallen else ""
        yield Assessment(
            finding_of("WARN", question, f"It got worse: {size}.", score, shown_by),
            "WARN",
            f"{run.name} got worse: {size}.",
            run.action_with_evidence("Look at what changed since then", advice, shown_by),
        )
    elif change.effect == "better":
        shown_by = best_trial(run.scores, [row for _, row in reversed(by_row)])
        yield Assessment(finding_of("PASS", question, f"It got better: {size}.", score, shown_by))
    else:
        shown_by = worst_trial(run.technical)
        answer = " ".join([f"Not beyond the noise: {size}.", *run.faults_outside_score])
        yield Assessment(finding_of("INFO", question, answer, score, shown_by))
