"""The figures of a run: the `technical` part of results.json."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

from skill_eval.analysis.deltas import Values, delta_between
from skill_eval.analysis.gates import gate_for
from skill_eval.analysis.pending import pending_items
from skill_eval.analysis.scores import Scores, overall_bounds, overall_pct, total
from skill_eval.analysis.triggers import summarise_triggers, trigger_row
from skill_eval.checks.judged import Judged
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.keys import setup_digest
from skill_eval.core.measurement import Measurement
from skill_eval.core.model_names import plain_name
from skill_eval.core.record import digest
from skill_eval.core.results import (
    OVERALL,
    ArmScope,
    Delta,
    HistoryLine,
    Pending,
    Previous,
    Results,
    Reuse,
    Scope,
    Spending,
    Technical,
    comparable,
)
from skill_eval.core.version import __version__
from skill_eval.kinds.replay.scores import replay_scores
from skill_eval.kinds.review.scores import missing_diffs, review_scores, without_contaminated

_SET_ASIDE = Grade(status="unknown", reason="The judge failed calibration, so its verdict does not count.")


def figures(
    measurement: Measurement, baseline: Results | None, history: Sequence[HistoryLine]
) -> tuple[Technical, Scores]:
    plan, settings = measurement.plan, measurement.plan.settings
    scores = Scores(plan, _trusted(measurement), _set_aside(measurement))
    triggers = summarise_triggers(measurement)
    rows = [trigger_row(r, triggers, plan.trials) if r.is_trigger else scores.row_score(r) for r in plan.suite.rows]
    pending = [*missing_diffs(plan), *pending_items(measurement, triggers, rows)]
    if plan.suite.limits and not any(item.blocking for item in pending) and not _any_scored(scores):
        why = "Every entry is contaminated, so nothing was scored."
        pending.append(Pending(what="The corpus", why=why, fix="The scorecard lists the reasons.", blocking=True))
    complete = not any(item.blocking for item in pending)
    arms = [scores.arm_summary(arm) for arm in scores.by_arm]
    # What is missing is rarely missing at random, so a delta over the rest is given no effect and no interval.
    whole = not any(g.status == "error" for found in scores.by_arm.values() for o in found for g in o.grades.values())
    unloaded = any(arm.load_rate and not arm.load_rate.hits for arm in arms if arm.name == plan.focus)
    sound = whole and not (unloaded and plan.suite.must_load)
    cases = scores.case_scores()
    bounds = {
        row.name if row else OVERALL: found
        for row in (None, *scores.rows)
        if (found := scores.values(plan.focus, row).bounds)
    }
    counted = [row for row in rows if row.criterion not in _set_aside(measurement)]
    technical = Technical(
        scope=_scope(measurement),
        trials=plan.trials,
        hard_gates=[]
        if settings.comparison.noise
        else [gate_for(row, scores, measurement.breaches) for row in scores.rows if row.is_gate],
        rows=rows,
        deltas=[delta if sound else _undecided(delta) for delta in scores.deltas()],
        cases=cases if sound else [case.replace(deltas=list(map(_undecided, case.deltas))) for case in cases],
        pending=pending,
        overall_pct=overall_pct(rows) if complete else None,
        overall_bounds=overall_bounds(counted, bounds) if complete else None,
        triggers=triggers,
        arms=arms,
        spending=_spending(measurement),
        reuse=_reuse(measurement),
        calibration=measurement.calibration,
        previous=None,
        is_sound=sound,
        bounds=bounds,
        breaches=list(measurement.breaches),
        threshold=None if plan.suite.limits or plan.suite.arms else scores.threshold(),
        review=review_scores(plan, scores.by_arm[plan.focus], plan.suite.limits, complete)
        if plan.suite.limits
        else None,
        replay=replay_scores(scores) if plan.suite.arms else None,
        warnings=[*plan.suite.warnings, *measurement.notes],
        date=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        label=settings.reporting.label,
        run_id=_run_id(measurement, scores),
        partial=plan.partial if complete else "it is incomplete",
    )
    if technical.review and technical.review.is_undecided:
        return technical.replace(partial="what it is missing could decide a threshold"), scores
    if complete and not settings.comparison.noise:
        previous = _previous(technical, baseline.technical) if baseline else None
        technical = technical.replace(previous=previous, last_run=_last_run(technical, history))
    return technical, scores


def _any_scored(scores: Scores) -> bool:
    verdicts = (row for row in scores.rows if row.category == "verdict")
    return any(scores.cells(scores.plan.focus, row) for row in verdicts)


def _set_aside(measurement: Measurement) -> set[str]:
    is_distrusted = measurement.calibration.status == "failed" and not measurement.plan.suite.limits
    return {row.name for row in measurement.plan.suite.rows if is_distrusted and isinstance(row.check, Judged)}


def _trusted(measurement: Measurement) -> list[Outcome]:
    if measurement.plan.suite.limits:
        return without_contaminated(measurement.plan, measurement.outcomes)
    if not (judged := _set_aside(measurement)):
        return list(measurement.outcomes)
    return [
        outcome.replace(
            grades=outcome.grades
            | {row: _SET_ASIDE for row, grade in outcome.grades.items() if row in judged and grade.status == "scored"}
        )
        for outcome in measurement.outcomes
    ]


def _undecided(delta: Delta) -> Delta:
    return delta.replace(
        effect="inconclusive",
        low=None,
        high=None,
        similar_low=None,
        similar_high=None,
        bounds=None,
        hangs_on_unknowns=False,
    )


def _scope(measurement: Measurement) -> Scope:
    plan, settings, subject = measurement.plan, measurement.plan.settings, measurement.plan.suite.subject
    assert subject
    ran_on = ", ".join(measurement.case_models) or measurement.model
    return Scope(
        subject=subject.name,
        kind=subject.kind,
        skill_digest=subject.digest,
        set_digest=plan.suite.digest,
        executables=plan.suite.executables,
        model=ran_on,
        default_model=None if ran_on == measurement.model else measurement.model,
        judge_model=measurement.judge_model,
        cli_version=measurement.cli_version,
        tool_version=__version__,
        arms=[
            ArmScope(
                name=arm.name,
                description=arm.description,
                digest=arm.subject.digest if arm.subject else None,
                models=sorted({m for o in measurement.outcomes if o.arm == arm.name for m in o.transcript.models}),
            )
            for arm in plan.arms
        ],
        focus=plan.focus,
        target=plan.suite.target,
        load="natural" if subject.kind == "plugin" else settings.comparison.load,
        setup_digest=setup_digest(plan),
        local=plan.agent.name == "local",
    )


def _spending(measurement: Measurement) -> Spending:
    outcomes, scenarios = measurement.outcomes, {case.name for case in measurement.plan.scenarios}
    judge = total(outcome.judge_usage for outcome in outcomes)
    return Spending(
        priced=measurement.plan.agent.is_priced,
        spent_usd=round(measurement.spent_usd, 6),
        worth_usd=round(judge.cost_usd + sum(outcome.transcript.usage.cost_usd for outcome in outcomes), 6),
        estimate_usd=measurement.estimate_usd,
        judge=judge,
        triggers=total(outcome.transcript.usage for outcome in outcomes if outcome.case not in scenarios),
        wall_s=round(measurement.wall_s, 1),
    )


def _reuse(measurement: Measurement) -> Reuse:
    times = [outcome.transcript.finished_at for outcome in measurement.outcomes if outcome.reused]
    return Reuse(
        trials=len(times),
        grades=sum(outcome.reused_grades for outcome in measurement.outcomes),
        oldest_s=round(time.time() - min(times)) if times else None,
    )


def _run_id(measurement: Measurement, scores: Scores) -> str:
    grades = [{row: grade.value for row, grade in o.grades.items()} for found in scores.by_arm.values() for o in found]
    return digest([outcome.transcript.id for outcome in measurement.outcomes], grades, measurement.plan.suite.digest)


def _previous(now: Technical, then: Technical) -> Previous | None:
    if comparable(now.scope) != comparable(then.scope):
        return None
    before, after = ({plain_name(m) for arm in run.scope.arms for m in arm.models} for run in (then, now))
    if before and after and before.isdisjoint(after):
        return None  # a gateway gave the same name to another model
    if now.run_id == then.run_id:
        return then.previous
    return _since(now, then)


def _last_run(now: Technical, history: Sequence[HistoryLine]) -> Previous | None:
    alike = (line for line in reversed(history) if line.comparable == comparable(now.scope) and line.values)
    return next((_since(now, line) for line in alike if line.run_id != now.run_id), None)


def _since(now: Technical, then: Technical | HistoryLine) -> Previous:
    earlier = then.values
    changes = [
        delta_between(
            now.scope.focus,
            "previous",
            name,
            Values(ours, now.bounds.get(name)),
            Values(earlier.get(name, {}), then.bounds.get(name)),
        )
        for name, ours in now.values.items()
    ]
    return Previous(date=then.date, label=then.label, overall_pct=then.overall_pct, changes=changes)
