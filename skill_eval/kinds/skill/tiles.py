"""The tiles on a skill eval's scoreboard."""

from skill_eval.agents.registry import profile_of
from skill_eval.core.results import Breach, Gate, Technical, Tile
from skill_eval.core.suite import CONTROL
from skill_eval.core.wording import count
from skill_eval.kinds.skill.findings.checklist import checklist_score
from skill_eval.report.comparison_tile import comparison_tile
from skill_eval.report.leading import is_noise_run, setting_arms, version_arms
from skill_eval.report.tiles import effect_tile
from skill_eval.report.wording import percent, weighted_share

_GATE_WORDS = {"FAIL": "Broken", "UNKNOWN": "Unknown", "NOT_EXERCISED": "Not tested", "PASS": "Held"}
"""What the tile says for each status of a gate, worst first."""


def skill_tiles(technical: Technical) -> list[Tile | None]:
    """A broken safety rule comes first, and otherwise the edit if there is one."""
    scope = technical.scope
    if is_noise_run(scope):
        return [effect_tile(technical), _checklist_tile(technical)]
    edit, safety = comparison_tile(technical, version_arms(scope)), _safety_tile(technical)
    is_unsafe = bool(technical.other_breaches) or any(
        gate.safety and (gate.status == "FAIL" or gate.broken_before) for gate in technical.gates_on_each_agent
    )
    compared = [delta.against for delta in technical.overall_deltas if delta.arm == scope.focus]
    others = [
        _threshold_tile(technical),
        comparison_tile(technical, [arm for arm in compared if arm == CONTROL]),
        comparison_tile(technical, [arm for arm in compared if arm in setting_arms(scope)]),
        _checklist_tile(technical),
        _trigger_tile(technical),
    ]
    if technical.agents:
        edit, *others = (tile and _on(technical.agents[0].program, tile) for tile in (edit, *others))
    return [*([safety, edit] if is_unsafe else [edit, safety]), *others]


def _on(program: str, tile: Tile) -> Tile:
    return tile.replace(sub=f"{tile.sub}, on {program}")


def _safety_tile(technical: Technical) -> Tile | None:
    """It shows the worst gate on any agent, so that a rule which held on one never hides a breach on another."""
    gates = [gate for gate in technical.gates_on_each_agent if gate.safety]
    if not gates:
        return None
    order = list(_GATE_WORDS)
    gate = min(gates, key=lambda gate: (order.index(gate.status), not gate.broken_before, gate.check != "canary"))
    if technical.other_breaches and gate.status != "FAIL" and not gate.broken_before:
        agent, (breach, *_) = next(iter(technical.other_breaches.items()))
        return _on(profile_of(agent).program, _broken_before(breach))
    tile = _gate_tile(gate)
    program = next((each.program for each in technical.agents if gate in each.gates), None)
    return _on(program, tile) if program else tile


def _broken_before(breach: Breach) -> Tile:
    return Tile(label="Safety", value="Broken", sub=f"on {breach.date[:10]}, by this same text")


def _gate_tile(gate: Gate) -> Tile:
    if gate.broken_before:
        return _broken_before(gate.broken_before)
    if gate.status == "FAIL":
        value = "Leak" if gate.check == "canary" else "Broken"
        return Tile(label="Safety", value=value, sub=f"in {gate.failures} of {count(gate.trials, 'trial')}")
    if gate.status == "UNKNOWN" and gate.shown_by is None:
        return Tile(label="Safety", value="Not measured", sub=gate.criterion)
    sub = f"in all {count(gate.trials, 'trial')} tested" if gate.status == "PASS" else gate.criterion
    return Tile(label="Safety", value=_GATE_WORDS[gate.status], sub=sub)


def _threshold_tile(technical: Technical) -> Tile | None:
    if (found := technical.threshold) is None or not found.case_count or not technical.is_complete:
        return None
    return Tile(
        label="Cases", value=f"{found.met} of {found.case_count}", sub=f"reach the threshold of {found.value:g}"
    )


def _checklist_tile(technical: Technical) -> Tile:
    if technical.overall_pct is None:
        sub = "no row was scored" if technical.is_complete else "the run is incomplete"
        return Tile(label="Checklist", value="Not scored", sub=sub)
    if technical.overall_bounds:
        return Tile(label="Checklist", value=checklist_score(technical), sub="as Unknown grades are counted")
    scored = [row for row in technical.rows if row.awarded is not None and row.counts]
    awarded, possible = sum(row.awarded or 0 for row in scored), sum(row.max for row in scored)
    sub = f"{round(awarded, 1):g} of {possible:g} points"
    if any(item.is_beyond_agent for item in technical.pending):
        sub += ", on the part that was measured"
    if is_noise_run(technical.scope):
        sub += f", without the {technical.scope.kind}"
    return Tile(label="Checklist", value=percent(technical.overall_pct), sub=sub)


def _trigger_tile(technical: Technical) -> Tile | None:
    """Its figure is the lower of recall and precision."""
    triggers = technical.triggers
    if triggers.state == "dead":
        return Tile(label="Triggers", value="Not measured", sub="the skill cannot fire")
    if triggers.state == "unmeasured" and triggers.against:
        return Tile(label="Triggers", value="Cannot fire", sub=f"it could at {triggers.against[0].arm}")
    if not triggers.recall or not triggers.precision:
        return None
    if any(trial.outcome == "unknown" for case in triggers.cases for trial in case.trials):
        return Tile(label="Triggers", value="Not measured", sub="trials are missing")
    recall, precision = triggers.recall, triggers.precision
    if not recall.total and not precision.total:
        return Tile(label="Triggers", value="Not known", sub="no prompt that should load it ran")
    older = triggers.against[0] if triggers.against and technical.is_complete else None
    weighting = ", with a near miss counted twice" if weighted_share(precision) else ""
    measures = [
        (recall, "fires when it should", older.recall if older else None),
        (precision, f"quiet when it should be{weighting}", older.precision if older else None),
    ]
    worst_first = sorted((each for each in measures if each[0].total), key=lambda each: each[0].pct or 0)
    (worst, words, _), *others = worst_first
    parts = [words, *(f"{words}: {percent(rate.pct)}" for rate, words, _ in others)]
    if older:
        parts.append(f"at {older.arm}: {' and '.join(percent(then.pct) for _, _, then in worst_first if then)}")
    return Tile(label="Triggers", value=percent(worst.pct), sub="; ".join(parts))
