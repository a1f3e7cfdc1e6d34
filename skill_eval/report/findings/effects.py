"""The findings on how the arm under test differs from each other arm."""

from skill_eval.analysis.intervals import trials_to_settle
from skill_eval.core.results import Action, Delta, Finding, Technical
from skill_eval.core.suite import CONTROL
from skill_eval.core.wording import count, dollars, listed
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of, undecided_by_unknowns
from skill_eval.report.wording import interval, points


def assess_effects(run: ScoredRun) -> list[Assessment]:
    deltas = [delta for delta in run.technical.overall_deltas if delta.arm == run.technical.scope.focus]
    assess = _noise if run.plan.settings.comparison.noise else _effect
    return [assess(run, delta) for delta in deltas]


def _effect(run: ScoredRun, delta: Delta) -> Assessment:
    if delta.against == CONTROL:
        other, question = f"no {run.noun}", f"Does the {run.noun} help?"
    else:
        other, question = delta.against, f"Is it better than {delta.against}?"
    if why := _why_not_measured(run.technical, delta):
        return Assessment(finding_of("UNKNOWN", question, f"Not measured. {why}", "not measured"))
    if delta.hangs_on_unknowns or delta.delta is None:
        advice = "Reword those rows so that the output alone can settle them, or give them a deterministic check."
        return undecided_by_unknowns(
            finding_of("UNKNOWN", question, " ".join(["Not known.", *_unknowns(run, delta)]), "not known"),
            f"No effect of {run.name} can be claimed, since it hangs on grades that are Unknown.",
            f"{_first_unknown(run, delta)} {advice}",
        )
    return _measured_effect(run, delta, f"{points(delta.delta)} points", question, other)


def _measured_effect(run: ScoredRun, delta: Delta, score: str, question: str, other: str) -> Assessment:
    doubt = ", from one trial each" if delta.low is None else f" (95% interval {interval(delta)})"
    size = f"{score} against {other}{doubt}"
    details = [*_unknowns(run, delta), *_weak_spots(run, delta.against)]
    answer = " ".join([f"{size}.", *details])
    if delta.effect == "better":
        return Assessment(finding_of("PASS", question, f"Yes: {answer}", score), headline=f"{run.name} helps: {size}.")
    settlement = run.settlement_with(delta.against)
    has_confirmed = any(change.against == delta.against for change in run.technical.confirmed)
    if delta.effect == "worse" and settlement and not settlement.is_worse:
        doubt = "It looked worse, but fresh trials have not confirmed that"
        return Assessment(finding_of("UNKNOWN", question, f"{doubt}: {answer}", score))
    if delta.effect == "worse":
        action = run.action_with_evidence("Undo or rework the change", " ".join(details), run.first_failing_case())
        return Assessment(
            finding_of("FAIL", question, f"No, it does worse: {answer}", score),
            "FAIL",
            f"{run.name} makes results worse: {size}.",
            None if settlement and settlement.found("worse", "confirmed") else action,
        )
    if settlement and run.plan.arm_named(delta.against).is_version:
        return _beside_settled_rows(run, delta, finding_of("INFO", question, answer, score), has_confirmed)
    if delta.effect == "same":
        advice = (
            f"The model does as well with {other}. Add scenarios that need the {run.noun}, or consider dropping it."
        )
        return Assessment(
            finding_of("INFO", question, f"No real difference: {answer}", score),
            headline=f"{run.name} makes no real difference: {size}.",
            action=Action(label="Try harder scenarios", detail=advice) if delta.against == CONTROL else None,
        )
    return Assessment(
        finding_of("UNKNOWN", question, f"Too close to call: {answer}", score),
        headline=f"Too close to call: {run.name} scores {size}.",
        action=_more_trials(run, delta),
    )


def _beside_settled_rows(run: ScoredRun, delta: Delta, finding: Finding, has_confirmed: bool) -> Assessment:
    """An overall delta that shows no effect. The rows say what the edit did, so it offers no headline."""
    if delta.effect == "same":
        return Assessment(finding.replace(answer=f"No real difference overall: {finding.answer}"))
    finding = finding.replace(status="UNKNOWN", answer=f"Too close to call overall: {finding.answer}")
    if has_confirmed or (delta.delta or 0) <= 0:
        return Assessment(finding)
    return Assessment(finding, action=_more_trials(run, delta))


def _more_trials(run: ScoredRun, delta: Delta) -> Action:
    against = "" if delta.against == CONTROL else f" against {delta.against}"
    return Action(label=f"Run more trials to settle it{against}", detail=_how_to_settle(run.technical, delta))


def _noise(run: ScoredRun, delta: Delta) -> Assessment:
    question = "How much do two runs without the skill differ?"
    if delta.delta is None or not run.technical.is_complete:
        return Assessment(finding_of("UNKNOWN", question, "Not measured.", "not measured"))
    score = f"{points(delta.delta)} points"
    answer = f"By {score} (95% interval {interval(delta)}). A real effect has to stand out from that."
    headline = f"The set's own noise: control against control differs by {score} ({interval(delta)})."
    if delta.effect not in ("better", "worse"):
        return Assessment(finding_of("INFO", question, answer, score), headline=headline)
    advice = "Equal arms should look different in at most one run in twenty. If it happens again, add scenarios."
    action = Action(label="Repeat the noise run", detail=advice)
    return Assessment(finding_of("WARN", question, answer, score), "WARN", headline, action)


def _why_not_measured(technical: Technical, delta: Delta) -> str | None:
    has_no_value = delta.delta is None and not delta.hangs_on_unknowns
    is_withheld = delta.low is None and not (technical.is_complete and technical.is_sound)
    if not has_no_value and not is_withheld:
        return None
    if any(obstacle.blocking for obstacle in technical.obstacles):
        return "An obstacle kept scenarios from being scored."
    if not technical.is_complete:
        return "Trials are missing."
    if delta.delta is not None:
        return "The skill never loaded."
    return "No quality row was scored in both arms."


def _first_unknown(run: ScoredRun, delta: Delta) -> str:
    return next(
        f"The first Unknown is on {row} in {outcome.case} ({arm}): {outcome.grades[row].reason}"
        for arm in (delta.arm, delta.against)
        for row in run.scores.unknown_grades(arm)
        for outcome in run.scores.by_arm[arm]
        if row in outcome.grades and outcome.grades[row].is_missing
    )


def _unknowns(run: ScoredRun, delta: Delta) -> list[str]:
    """Sentences on how far the Unknown grades could move the delta; none if there is no such grade."""
    if delta.bounds is None:
        return []
    rows = run.scores.unknown_grades(delta.arm, delta.against)
    low, high = delta.bounds
    return [
        f"{count(rows.total(), 'grade')} on {listed(list(rows))} came back Unknown.",
        f"Counted either way, the difference is between {points(low)} and {points(high)} points.",
    ]


def _weak_spots(run: ScoredRun, against: str) -> list[str]:
    """Sentences on the scenarios that got worse, however Unknown grades are counted, and on the rows that failed."""
    best_deltas = sorted(
        (delta.bounds[1] if delta.bounds else delta.delta or 0, case.name)
        for case in run.technical.cases
        for delta in case.deltas
        if delta.against == against
    )
    worse = [f"{name} ({points(delta)})" for delta, name in best_deltas if round(delta) < 0]
    quality = {row.name for row in run.scores.rows if row.is_quality}
    failed = [
        row.criterion
        for row in run.technical.rows
        if row.criterion in quality and row.awarded is not None and row.awarded < row.max
    ]
    sentences = []
    if worse:
        sentences.append(f"Scenarios that got worse: {listed(worse, 8)}.")
    if failed:
        sentences.append(f"Rows that failed in some trials: {listed(failed, 8)}.")
    return sentences


def _how_to_settle(technical: Technical, delta: Delta) -> str:
    trials, spending = technical.trials, technical.spending
    if delta.delta is None or delta.low is None or delta.high is None:
        return "One trial gives no interval. Run with --reuse --trials 3."
    needed = trials_to_settle(delta.delta / 100, (delta.high - delta.low) / 200, trials)
    cost = f" (about {dollars(spending.worth_usd * (needed - trials) / trials)} more)" if spending.priced else ""
    return (
        f"If this gap is the true one, about {needed} trials per scenario would settle it: --reuse --trials {needed}{cost}. "
        "Choose the number once; adding trials until it looks good finds effects that are not there."
    )
