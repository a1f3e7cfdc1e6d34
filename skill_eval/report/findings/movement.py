"""The finding on how the score has moved since the saved results."""

from collections.abc import Iterator

from skill_eval.core.results import OVERALL
from skill_eval.core.wording import listed
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of
from skill_eval.report.wording import interval, points


def assess_movement(run: ScoredRun) -> Iterator[Assessment]:
    if (previous := run.technical.previous) is None:
        return
    change = next((delta for delta in previous.changes if delta.criterion == OVERALL), None)
    if change is None or change.delta is None:
        return
    question, score = "Has it changed since the saved results?", f"{points(change.delta)} points"
    size = f"{score} since {previous.date[:10]} (95% interval {interval(change)})"
    if change.hangs_on_unknowns and change.bounds:
        span = " and ".join(map(points, change.bounds))
        answer = f"Not known: between {span} points since {previous.date[:10]}, as Unknown grades are counted."
        yield Assessment(finding_of("UNKNOWN", question, answer, "not known"))
    elif change.effect == "worse":
        rows = [delta.criterion for delta in previous.changes[1:] if (delta.delta or 0) < 0]
        advice = f"Rows that fell: {listed(rows)}."
        yield Assessment(
            finding_of("WARN", question, f"It got worse: {size}.", score),
            "WARN",
            f"{run.name} got worse: {size}.",
            run.action_with_evidence("Look at what changed since then", advice, run.first_failing_case()),
        )
    elif change.effect == "better":
        yield Assessment(finding_of("PASS", question, f"It got better: {size}.", score))
    else:
        yield Assessment(finding_of("INFO", question, f"Not beyond the noise: {size}.", score))
