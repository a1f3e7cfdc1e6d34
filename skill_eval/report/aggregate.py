"""aggregate-result.json, as `claude plugin eval` writes it. What was not measured is null, where that tool has 0."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

from skill_eval.core.case import Case
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.measurement import Measurement
from skill_eval.core.results import Results
from skill_eval.core.row import Row
from skill_eval.core.suite import CONTROL

Json = dict[str, Any]
_PARTIAL_REASONS = {"budget": "cost_ceiling", "fatal": "auth_failed", "cancelled": "interrupted"}


def aggregate(measurement: Measurement, results: Results) -> Json:
    """The document for one run. Its keys are added in the order in which that tool writes them."""
    plan, technical = measurement.plan, results.technical
    cases = [_case(case, measurement) for case in plan.scenarios]
    threshold = 1.0 if plan.threshold is None else plan.threshold
    document: Json = {
        "schemaVersion": 1,
        "claudeVersion": measurement.cli_version,
        "startedAt": _timestamp(datetime.fromisoformat(technical.date).timestamp() - measurement.wall_s),
        "durationSeconds": round(measurement.wall_s),
        "costUsd": None if technical.spending.unknown_prices else technical.spending.spent_usd,
        "partial": not technical.is_complete,
    }
    if not technical.is_complete:
        stop_kind = measurement.stop.kind if measurement.stop else ""
        document["partialReason"] = _PARTIAL_REASONS.get(stop_kind, "trials_lost")
    if technical.scope.drafted:
        document["modelDrafted"] = technical.scope.drafted
    document["suite"] = _suite(measurement, cases, threshold)
    document["cases"] = cases
    document["aggregates"] = _suite_totals([case["aggregates"] for case in cases], threshold)
    return document


def render_aggregate(document: Json) -> bytes:
    return f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode()


def _suite(measurement: Measurement, cases: Sequence[Json], threshold: float) -> Json:
    settings, subject = measurement.plan.settings, measurement.plan.suite.subject
    assert subject
    suite: Json = {
        "root": str(subject.path),
        "ablation": "with-without" if any("without" in case["arms"] for case in cases) else "none",
        "threshold": threshold,
        "concurrency": measurement.jobs,
    }
    if "model" in settings.given:
        suite["modelOverride"] = settings.models.model
    suite["judgeModel"] = settings.models.judge_model
    if settings.selection.case:
        suite["caseFilter"] = settings.selection.case[0]
    suite["plugins"] = []
    if subject.files:
        suite["plugins"].append({"name": subject.name, "version": subject.version, "path": str(subject.path)})
    return suite


def _suite_totals(by_case: Sequence[Json], threshold: float) -> Json:
    totals: Json = {
        "casesTotal": len(by_case),
        "casesPassed": sum(case["score"] is not None and case["score"] >= threshold - 1e-9 for case in by_case),
        "overallScore": _mean(case["score"] for case in by_case),
        "overallPassRate": _mean(case["passRate"] for case in by_case),
    }
    if deltas := [case["delta"] for case in by_case if "delta" in case]:
        totals["meanDelta"] = _mean(deltas)
    return totals


def _case(case: Case, measurement: Measurement) -> Json:
    plan = measurement.plan
    outcomes = [outcome for outcome in measurement.outcomes if outcome.case == case.name]
    arms = {}
    for side, arm in (("with", plan.focus), ("without", CONTROL)):
        if runs := [_run(outcome, case, measurement) for outcome in outcomes if outcome.arm == arm]:
            arms[side] = runs
    rows = [
        {"name": _grader_name(row, case), "type": row.check.type, "weight": row.max_score, "config": {}}
        for row in plan.rows_for(case)
    ]
    written = case.notes.get("graders", [])
    document: Json = {
        "name": case.name,
        "dir": case.notes.get("dir", ""),
        "source": case.notes.get("source", "prose"),
        "promptMarkdown": measurement.shown_prompts[case.name],
    }
    if case.model:
        document["model"] = case.model
    return document | {
        "runsPerCase": case.runs or plan.trials,
        "timeoutSeconds": round(case.limits.timeout_s),
        "maxTurns": case.limits.max_turns,
        "graders": [*written, *rows[len(written) :]],
        "arms": arms,
        "aggregates": _case_totals(arms),
    }


def _case_totals(arms: Mapping[str, Sequence[Json]]) -> Json:
    totals: Json = {}
    for runs, suffix in zip(arms.values(), ("", "Without"), strict=False):
        totals[f"score{suffix}"] = _mean(run["score"] for run in runs)
        totals[f"passRate{suffix}"] = _mean(run["passed"] for run in runs)
    if "without" in arms:
        ours, theirs = totals["score"], totals["scoreWithout"]
        totals["delta"] = None if ours is None or theirs is None else ours - theirs
    return totals


def _run(outcome: Outcome, case: Case, measurement: Measurement) -> Json:
    plan, transcript = measurement.plan, outcome.transcript
    graded = [(row, outcome.grades[row.name]) for row in plan.rows_of(case, outcome.arm)]
    counted = [(row, grade) for row, grade in graded if row.name not in plan.unscored_rows]
    is_aborted = transcript.status == "aborted"
    started_at = transcript.finished_at - transcript.usage.duration_s
    run: Json = {
        "score": _score(counted),
        "passed": _passed([grade for _, grade in counted]),
        "turns": transcript.usage.turns,
        "costUsd": None if plan.agent.has_unknown_prices else transcript.usage.cost_usd + outcome.judge_usage.cost_usd,
        "judgeCostUsd": None if plan.has_own_judge else outcome.judge_usage.cost_usd,
        "durationSeconds": round(transcript.usage.duration_s),
        "startedAt": _timestamp(started_at) if transcript.finished_at else None,
        "error": None if is_aborted else transcript.error or None,
        "tracePath": measurement.traces.get(transcript.id),
        "skippedPaidGraders": False,
    }
    if is_aborted:
        run["aborted"] = {"reason": transcript.error}
    run["graders"] = []
    if transcript.scorable and not is_aborted:
        run["graders"] = [_grader(row, grade, case, row.name in plan.unscored_rows) for row, grade in graded]
    return run


def _score(graded: Sequence[tuple[Row, Grade]]) -> float | None:
    """A trial's weighted score from 0 to 1; None if a grade was lost or none was scored."""
    if any(grade.status == "error" for _, grade in graded):
        return None
    scored = [(row.max_score, grade.value) for row, grade in graded if grade.value is not None]
    total = sum(weight for weight, _ in scored)
    return sum(weight * value for weight, value in scored) / total if total else None


def _passed(grades: Sequence[Grade]) -> bool | None:
    """Whether a trial passed every row; None if it failed none but a grade is missing."""
    if any(grade.failed for grade in grades):
        return False
    if any(grade.is_missing for grade in grades):
        return None
    return True


def _grader(row: Row, grade: Grade, case: Case, is_unscored: bool) -> Json:
    grader: Json = {
        "name": _grader_name(row, case),
        "passed": None if grade.value is None else not grade.failed,
        "weight": row.max_score,
        "explanation": grade.reason,
        "withOnly": is_unscored,
        "scored": not is_unscored and grade.value is not None,
    }
    if grade.votes:
        grader["judgeVotes"] = [vote.verdict == "pass" for vote in grade.votes]
    return grader


def _grader_name(row: Row, case: Case) -> str:
    return row.name.removeprefix(f"{case.name}/")


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _mean(values: Iterable[float | None]) -> float | None:
    """The mean, or None if any value is missing. A mean over what happened to finish would look like a measurement."""
    known = list(values)
    return None if not known or None in known else fmean(value or 0 for value in known)
