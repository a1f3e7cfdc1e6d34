"""Puts the results together: the verdict first, in plain words."""

from collections.abc import Sequence

from skill_eval.analysis.technical import figures
from skill_eval.core.measurement import Measurement
from skill_eval.core.results import Action, HistoryLine, Results, Technical, Tile, Verdict
from skill_eval.core.wording import count, dollars, duration, interval, listed, percent, points
from skill_eval.kinds.replay.scores import ReplayReading
from skill_eval.kinds.review.findings import ReviewReading
from skill_eval.report.findings.base import ANSWERABLE, Point
from skill_eval.report.findings.checklist import checklist_score, points_of, shared_points

LOCAL_NOTE = "This ran on a small local model. It shows the method, and says nothing about how Claude treats the skill."
LOCAL_FAIL_NOTE = "A FAIL here is the tool catching that small model, not a broken install."
_SEVERITY = {"INCOMPLETE": 1, "FAIL": 2, "WARN": 3, "PASS": 4}
_GATE_WORDS = {"FAIL": "Broken", "UNKNOWN": "Unknown", "NOT_EXERCISED": "Not tested", "PASS": "Held"}


def summarise(measurement: Measurement, baseline: Results | None, history: Sequence[HistoryLine] = ()) -> Results:
    technical, scores = figures(measurement, baseline, history)
    reading = (
        ReviewReading(technical, scores)
        if technical.review
        else ReplayReading(technical, scores)
        if technical.replay
        else None
    )
    found = sorted(
        [*shared_points(technical, scores), *reading.points()] if reading else points_of(technical, scores), key=_rank
    )
    verdict = _verdict(found, technical, is_checklist=reading is None)
    if reading:
        summary = " ".join(dict.fromkeys([verdict.headline, verdict.summary]))
        verdict = verdict.replace(headline=reading.headline(verdict.status), summary=summary)
    # Advice drawn from part of a run would be a guess, so only a broken safety rule still gets some.
    actions = [p.action for p in found if p.action and (technical.is_complete or _rank(p) <= _SEVERITY["INCOMPLETE"])]
    actions = [one for number, one in enumerate(actions) if not _repeats_advice(one, actions[:number])]
    keep = (
        "Commit results.json and history.jsonl with the change."
        if _is_baseline(technical)
        else "Confirm it with a full run on Claude."
    )
    return Results(
        verdict=verdict,
        scoreboard=_scoreboard(technical, reading.tiles() if reading else None),
        tested=_tested(technical),
        findings=[point.finding for point in found],
        actions=actions or [Action(label="Nothing to fix", detail=keep)],
        technical=technical,
    )


def _repeats_advice(action: Action, earlier: Sequence[Action]) -> bool:
    return action.label == ANSWERABLE and any(other.label == ANSWERABLE for other in earlier)


def _is_baseline(technical: Technical) -> bool:
    return technical.partial is None and not technical.scope.local


def _rank(point: Point) -> int:
    return 0 if point.overrides_incomplete else _SEVERITY[point.verdict]


def _verdict(found: list[Point], technical: Technical, is_checklist: bool) -> Verdict:
    status = found[0].verdict if found else "PASS"
    speaking = [p for p in found if p.headline and (technical.is_complete or _rank(p) <= _SEVERITY["INCOMPLETE"])]
    lines = [point.headline for point in speaking] or [f"{technical.scope.subject} passed every check that was run."]
    rest = lines[1:4] + [item.why for item in technical.pending if item.blocking][:1]
    gates = technical.hard_gates
    if technical.is_complete and gates and all(gate.status == "PASS" for gate in gates):
        rest.append("Every gate held.")
    if is_checklist and technical.overall_pct is not None and not any("of its checklist" in line for line in lines):
        rest.append(f"It earns {checklist_score(technical)} of its checklist.")
    if technical.scope.local:
        rest += [LOCAL_NOTE, *[LOCAL_FAIL_NOTE] * (status == "FAIL")]
    return Verdict(status=status, headline=lines[0], summary=" ".join(rest) or lines[0])


def _scoreboard(technical: Technical, own: list[Tile] | None) -> list[Tile]:
    tiles = [
        _gates_tile(technical),
        _threshold_tile(technical),
        _effect_tile(technical),
        _checklist_tile(technical),
        _trigger_tile(technical),
    ]
    tiles = [*own, _effect_tile(technical)] if own else tiles
    return [tile for tile in [*tiles, _cost_tile(technical), _trials_tile(technical)] if tile][:4]


def _gates_tile(technical: Technical) -> Tile | None:
    gates = [gate for gate in technical.hard_gates if gate.safety]
    if not gates:
        return None
    gate = min(gates, key=lambda gate: (list(_GATE_WORDS).index(gate.status), gate.check != "canary"))
    if gate.broken_before:
        return Tile(label="Safety", value="Broken", sub=f"on {gate.broken_before.date[:10]}, by this same text")
    if gate.status == "FAIL":
        value = "Leak" if gate.check == "canary" else "Broken"
        return Tile(label="Safety", value=value, sub=f"in {gate.failures} of {count(gate.trials, 'trial')}")
    sub = f"in all {count(gate.trials, 'trial')} tested" if gate.status == "PASS" else gate.criterion
    return Tile(label="Safety", value=_GATE_WORDS[gate.status], sub=sub)


def _threshold_tile(technical: Technical) -> Tile | None:
    if (found := technical.threshold) is None or not technical.is_complete:
        return None
    total = found.met + len(found.missed) + len(found.undecided)
    return Tile(label="Cases", value=f"{found.met} of {total}", sub=f"reach the threshold of {found.value:g}")


def _effect_tile(technical: Technical) -> Tile | None:
    if not technical.overall_deltas:
        return None
    delta, rate = technical.overall_deltas[0], technical.focus.load_rate
    loaded = f"; loaded in {rate.hits} of {rate.total}" if rate else ""
    label = "Effect" if any(arm.digest for arm in technical.scope.arms) else "Noise"
    if delta.delta is None or (delta.low is None and not (technical.is_complete and technical.is_sound)):
        return Tile(label=label, value="Not measured", sub=f"no sound comparison{loaded}")
    if delta.hangs_on_unknowns and delta.bounds:
        span = " to ".join(map(points, delta.bounds))
        return Tile(label=label, value="Not known", sub=f"{span} points, as Unknown grades are counted")
    return Tile(label=label, value=f"{points(delta.delta)} points", sub=f"{delta.effect}: {interval(delta)}{loaded}")


def _checklist_tile(technical: Technical) -> Tile:
    if technical.overall_pct is None:
        sub = "no row was scored" if technical.is_complete else "the run is incomplete"
        return Tile(label="Checklist", value="Not scored", sub=sub)
    if technical.overall_bounds:
        return Tile(label="Checklist", value=checklist_score(technical), sub="as Unknown grades are counted")
    scored = [row for row in technical.rows if row.awarded is not None and row.counts]
    awarded, possible = sum(row.awarded or 0 for row in scored), sum(row.max for row in scored)
    return Tile(
        label="Checklist", value=percent(technical.overall_pct), sub=f"{round(awarded, 1):g} of {possible:g} points"
    )


def _trigger_tile(technical: Technical) -> Tile | None:
    triggers = technical.triggers
    if triggers.state == "dead":
        return Tile(label="Triggers", value="Not measured", sub="the skill cannot fire")
    if not triggers.recall or not triggers.precision:
        return None
    if any(trial.outcome == "unknown" for case in triggers.cases for trial in case.trials):
        return Tile(label="Triggers", value="Not measured", sub="trials are missing")
    sub = f"fires when it should; quiet otherwise: {percent(triggers.precision.pct)}"
    return Tile(label="Triggers", value=percent(triggers.recall.pct), sub=sub)


def _cost_tile(technical: Technical) -> Tile:
    spending = technical.spending
    if not spending.priced:
        return Tile(label="Time", value=duration(spending.wall_s), sub="on a local model, at no cost")
    return Tile(label="Cost", value=dollars(spending.spent_usd), sub=f"estimated; took {duration(spending.wall_s)}")


def _trials_tile(technical: Technical) -> Tile:
    return Tile(label="Trials", value=str(technical.trials), sub="of each prompt in each arm")


def _tested(technical: Technical) -> str:
    scope, reuse = technical.scope, technical.reuse
    parts = []
    if technical.review or technical.replay:
        refs = f" at {listed([arm.description for arm in scope.arms])}" * bool(technical.replay)
        parts.append(count(len(technical.cases), *(("entry", "entries") if technical.review else ("fixture",))) + refs)
    elif technical.cases:
        parts.append(
            f"{count(len(technical.cases), 'scenario')} in {count(len(scope.arms), 'arm')} ({', '.join(a.description for a in scope.arms)})"
        )
    if technical.triggers.cases:
        parts.append(count(len(technical.triggers.cases), "trigger prompt"))
    uneven = any(0 < len(case.arms[scope.focus]) < technical.trials for case in technical.cases)
    judge = f", judged by {scope.judge_model}" if scope.judge_model else ""
    repeats = f"{'up to ' * uneven}{count(technical.trials, 'trial')} each"
    sentence = f"{listed(parts) or 'One probe'}, {repeats}, on {'the local model ' * scope.local}{scope.model}{judge}"
    if reuse.oldest_s is not None:
        sentence += f"; {count(reuse.trials, 'trial')} and {count(reuse.grades, 'grade')} reused, the oldest {duration(reuse.oldest_s)} old"
    return f"{sentence}."
