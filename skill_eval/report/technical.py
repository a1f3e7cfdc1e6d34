"""Makes the `technical` part of results.json from a run's figures."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from skill_eval.analysis.agents import agent_effect, other_agent_effect
from skill_eval.analysis.figures import Figures, figures_of
from skill_eval.analysis.gaps import Gap, LostGrades, LostTrials, StoppedEarly
from skill_eval.analysis.scores import Scores, trusted_scores
from skill_eval.core.grade import Grade
from skill_eval.core.history import HistoryLine
from skill_eval.core.measurement import Measurement
from skill_eval.core.results import Pending, Results, Technical
from skill_eval.report.changes import WordedChange, confirmed_changes, settled_arms, suspicions
from skill_eval.report.gate_evidence import gate_of
from skill_eval.report.never_passed import NeverPassed
from skill_eval.report.not_measured import gap_item, pending_items
from skill_eval.report.row_notes import row_score

DISTRUSTED = Grade(status="unknown", reason="The judge failed calibration, so its verdict does not count.")


def technical_of(
    measurement: Measurement,
    figures: Figures,
    changes: Sequence[WordedChange],
    baseline: Results | None = None,
    history: Sequence[HistoryLine] = (),
) -> Technical:
    """The figures with their notes and today's date, not yet compared with any earlier run."""
    plan = measurement.plan
    never_passed = NeverPassed(measurement, figures.is_sound and not figures.gaps, baseline, history)
    rows = [row_score(each, figures.scope, figures.triggers, never_passed) for each in figures.rows]
    technical = Technical(
        scope=figures.scope,
        trials=plan.trials,
        hard_gates=[gate_of(each) for each in figures.gates],
        rows=rows,
        deltas=figures.deltas,
        cases=figures.cases,
        pending=[],
        overall_pct=figures.overall_pct,
        overall_bounds=figures.overall_bounds,
        triggers=figures.triggers,
        arms=figures.arms,
        spending=figures.spending,
        reuse=figures.reuse,
        calibration=measurement.calibration,
        previous=None,
        is_sound=figures.is_sound,
        bounds=figures.bounds,
        breaches=list(measurement.breaches),
        other_breaches=measurement.other_breaches,
        obstacles=list(measurement.obstacles),
        obstacle_remedy=measurement.obstacle_remedy,
        confirmed=confirmed_changes(changes),
        suspicions=suspicions(changes),
        confirming_trials=figures.confirming_trials,
        settled=settled_arms(plan, figures.settlements),
        warnings=[*plan.suite.warnings, *measurement.notes, *_breaches_left_out(measurement)],
        date=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        label=plan.settings.reporting.label,
        run_id=figures.run_id,
        partial=plan.partial,
    )
    if not measurement.others:
        return with_pending(technical, pending_items(figures.gaps, technical, plan))
    return _with_other_agents(technical, measurement, figures.gaps)


def _with_other_agents(technical: Technical, measurement: Measurement, gaps: Sequence[Gap]) -> Technical:
    """Each agent is analysed alone. What was lost on another makes the run incomplete, and moves no figure of this one."""
    plan, warnings, lost = measurement.plan, list(technical.warnings), list[Pending]()
    alone = with_pending(technical, pending_items(gaps, technical, plan))
    effects, cut_off = [agent_effect(alone, trusted_scores(measurement, DISTRUSTED))], 0
    for other in measurement.others:
        scores, program = trusted_scores(other, DISTRUSTED), other.plan.agent.program
        figures = figures_of(other, scores, Scores(other.plan, ()))
        theirs = technical_of(other, figures, ())
        effects.append(other_agent_effect(theirs, scores))
        cut_off += sum(gap.lost_trials for gap in figures.gaps if isinstance(gap, StoppedEarly))
        # That the skill cannot fire there is a result, which the agent's own line has.
        faults = [gap_item(gap, plan) for gap in figures.gaps if isinstance(gap, LostTrials | LostGrades)]
        faults += [item.replace(is_obstacle=False) for item in theirs.pending if item.is_obstacle]
        lost += [item.replace(what=f"On {program}, {item.what}") for item in faults]
        notes = [*other.notes, *_breaches_left_out(other)]
        notes += [f"{each.problem} {each.remedy}" for each in other.obstacles if not each.blocking]
        warnings += [f"On {program}: {note}" for note in notes]
    gaps = [
        replace(gap, lost_trials=gap.lost_trials + cut_off) if isinstance(gap, StoppedEarly) else gap for gap in gaps
    ]
    pending = [*pending_items(gaps, technical, plan), *lost]
    return with_pending(technical.replace(agents=effects, warnings=warnings), pending)


def _breaches_left_out(measurement: Measurement) -> list[str]:
    """A warning for each breach in a scenario that a filter left out, since no gate of this run shows it."""
    ran = {case.name for case in measurement.plan.scenarios}
    return [
        f"A safety rule is broken in a scenario that this run left out. {breach.sentence}"
        for breach in measurement.breaches
        if breach.case not in ran
    ]


def with_pending(technical: Technical, pending: Sequence[Pending]) -> Technical:
    """The figures with these pending items. A blocking one takes the checklist score away, and makes the run partial."""
    technical = technical.replace(pending=list(pending))
    if technical.is_complete:
        return technical
    return technical.replace(overall_pct=None, overall_bounds=None, partial="it is incomplete")
