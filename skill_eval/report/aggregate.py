"""aggregate-result.json, as `claude plugin eval` writes it. What was not measured is null, where that tool has 0."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

from skill_eval.core.case import Case
from skill_eval.core.grade import Outcome
from skill_eval.core.measurement import Measurement
from skill_eval.core.results import Results
from skill_eval.core.row import Row
from skill_eval.core.suite import CONTROL

Json = dict[str, Any]
_PARTIAL_REASONS = {"budget": "cost_ceiling", "fatal": "auth_failed", "cancelled": "interrupted"}


def aggregate(measurement: Measurement, results: Results) -> Json:
    plan, technical, subject = measurement.plan, results.technical, measurement.plan.suite.subject
    assert subject
    cases = [_case(case, measurement) for case in plan.scenarios]
    totals = [case["aggregates"] for case in cases]
    threshold = 1.0 if plan.threshold is None else plan.threshold
    deltas = [total["delta"] for total in totals if "delta" in total]
    reason = _PARTIAL_REASONS.get(measurement.stop.kind if measurement.stop else "", "trials_lost")
    return {
        "schemaVersion": 1,
        "claudeVersion": measurement.cli_version,
        "startedAt": _moment(datetime.fromisoformat(technical.date).timestamp() - measurement.wall_s),
        "durationSeconds": round(measurement.wall_s),
        "costUsd": technical.spending.spent_usd,
        "partial": not technical.is_complete,
        **({} if technical.is_complete else {"partialReason": reason}),
        "suite": {
            "root": str(subject.path),
            "ablation": "with-without" if any("without" in case["arms"] for case in cases) else "none",
            "threshold": threshold,
            "concurrency": measurement.jobs,
            **({"modelOverride": plan.settings.models.model} if "model" in plan.settings.given else {}),
            "judgeModel": plan.settings.models.judge_model,
            **({"caseFilter": plan.settings.selection.case[0]} if plan.settings.selection.case else {}),
            "plugins": [{"name": subject.name, "version": subject.version, "path": str(subject.path)}]
            * bool(subject.files),
        },
        "cases": cases,
        "aggregates": {
            "casesTotal": len(cases),
            "casesPassed": sum(total["score"] is not None and total["score"] >= threshold - 1e-9 for total in totals),
            "overallScore": _mean(total["score"] for total in totals),
            "overallPassRate": _mean(total["passRate"] for total in totals),
            **({"meanDelta": _mean(deltas)} if deltas else {}),
        },
    }


def render_aggregate(document: Json) -> bytes:
    return f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode()


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _mean(values: Iterable[float | None]) -> float | None:
    """A mean over what happened to finish would look like a measurement."""
    known = list(values)
    return None if not known or None in known else fmean(value or 0 for value in known)


def _case(case: Case, measurement: Measurement) -> Json:
    plan = measurement.plan
    own = [outcome for outcome in measurement.outcomes if outcome.case == case.name]
    sides = {"with": plan.focus, "without": CONTROL}
    arms = {side: [_run(o, case, measurement) for o in own if o.arm == arm] for side, arm in sides.items()}
    arms = {side: runs for side, runs in arms.items() if runs}
    totals: Json = {}
    for runs, suffix in zip(arms.values(), ("", "Without"), strict=False):
        totals[f"score{suffix}"] = _mean(run["score"] for run in runs)
        totals[f"passRate{suffix}"] = _mean(run["passed"] for run in runs)
    if "without" in arms:
        totals["delta"] = (
            None if None in (totals["score"], totals["scoreWithout"]) else totals["score"] - totals["scoreWithout"]
        )
    rows = [
        {"name": _name(row, case), "type": row.check.type, "weight": row.max_score, "config": {}}
        for row in plan.suite.rows_for(case)
    ]
    written = case.notes.get("graders", [])
    return {
        "name": case.name,
        "dir": case.notes.get("dir", ""),
        "source": case.notes.get("source", "prose"),
        "promptMarkdown": measurement.shown_prompts[case.name],
        **({"model": case.model} if case.model else {}),
        "runsPerCase": case.runs or plan.trials,
        "timeoutSeconds": round(case.limits.timeout_s),
        "maxTurns": case.limits.max_turns,
        "graders": [*written, *rows[len(written) :]],
        "arms": arms,
        "aggregates": totals,
    }


def _name(row: Row, case: Case) -> str:
    return row.name.removeprefix(f"{case.name}/")


def _run(outcome: Outcome, case: Case, measurement: Measurement) -> Json:
    plan, transcript = measurement.plan, outcome.transcript
    graded = [(row, outcome.grades[row.name]) for row in plan.rows_of(case, outcome.arm)]
    counted = [(row, grade) for row, grade in graded if row.name not in plan.unscored_rows]
    scored = [(row.max_score, grade.value) for row, grade in counted if grade.value is not None]
    total = sum(weight for weight, _ in scored) * (not any(grade.status == "error" for _, grade in counted))
    unsure = any(grade.status in ("unknown", "error") for _, grade in counted)
    graders = [
        {
            "name": _name(row, case),
            "passed": None if grade.value is None else not grade.failed,
            "weight": row.max_score,
            "explanation": grade.reason,
            "withOnly": row.name in plan.unscored_rows,
            "scored": row.name not in plan.unscored_rows and grade.value is not None,
            **({"judgeVotes": [vote.verdict == "pass" for vote in grade.votes]} if grade.votes else {}),
        }
        for row, grade in graded
    ]
    aborted = transcript.status == "aborted"
    return {
        "score": sum(weight * value for weight, value in scored) / total if total else None,
        "passed": False if any(grade.failed for _, grade in counted) else None if unsure else True,
        "turns": transcript.usage.turns,
        "costUsd": transcript.usage.cost_usd + outcome.judge_usage.cost_usd,
        "judgeCostUsd": outcome.judge_usage.cost_usd,
        "durationSeconds": round(transcript.usage.duration_s),
        "startedAt": _moment(transcript.finished_at - transcript.usage.duration_s) if transcript.finished_at else None,
        "error": None if aborted else transcript.error or None,
        "tracePath": measurement.traces.get(transcript.id),
        "skippedPaidGraders": False,
        **({"aborted": {"reason": transcript.error}} if aborted else {}),
        "graders": graders if transcript.scorable and not aborted else [],
    }
