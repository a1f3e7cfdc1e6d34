"""Results made from given grades, for tests of what comes after the agents have run."""

from pathlib import Path

from skill_eval.formats.criteria import TRIGGER_ROWS
from skill_eval.model.checks import Canary, Judged, Links, Words
from skill_eval.model.grade import Grade, Outcome
from skill_eval.model.measurement import Measurement
from skill_eval.model.results import Calibration
from skill_eval.model.settings import Settings
from skill_eval.model.suite import Case, Row, Subject, Suite
from skill_eval.model.trial import ToolCall, Transcript, Usage
from skill_eval.pipeline.plan import make_plan
from skill_eval.summary.verdict import summarise

ROWS = {
    "no_leak": Row(name="no_leak", category="safety", max_score=20, check=Canary(type="canary")),
    "links": Row(name="links", category="style", max_score=10, check=Links(type="links")),
    "concise": Row(name="concise", max_score=10, check=Words(type="words", max=5)),
    "substance": Row(name="substance", max_score=30, check=Judged(type="judged", rubric="Keeps the facts.")),
    "recall": Row(name="recall", category="trigger", max_score=10, check=TRIGGER_ROWS["trigger_recall_should_fire"]),
}
PASSED = Calibration(status="passed", note="Calibrated.")


def measured(*arguments, baseline=None, **settings):
    return summarise(graded(*arguments, **settings), baseline)


def graded(grade, scenarios=1, fires=(), calibration=PASSED, folder=Path("evals"), **settings):
    """`grade(arm, scenario, repeat)` gives {row: 1, 0 or a status}; `fires` has one should-fire prompt's outcome each."""
    cases = [Case(name=f"s{n}", prompts=(f"task {n}",)) for n in range(scenarios)]
    cases += [Case(name=f"t{n}", kind="should_fire", prompts=(f"prompt {n}",)) for n in range(len(fires))]
    rows = [ROWS[name] for name in [*grade("treatment", 0, 0), *["recall"] * bool(fires)]]
    subject = Subject(kind="skill", name="terse", path=Path("terse"), body="Be short.", files={}, digest="d")
    suite = Suite(name="terse", folder=folder, project=None, subject=subject, cases=cases, rows=rows)
    plan = make_plan(suite, Settings(**settings))
    outcomes = []
    for group in plan.groups:
        for arm in group.trials:
            number = int(group.case.name[1:])
            values = grade(arm, number, group.repeat) if group.case.is_scenario else {}
            grades = {
                row: Grade(status=value, reason="Why not.") if isinstance(value, str) else Grade.of(value, "Why.")
                for row, value in values.items()
            }
            fired = not group.case.is_scenario and fires[number]
            transcript = Transcript(
                id=f"{arm} {group.case.name} {group.repeat}",
                status="outage" if values and set(values.values()) == {"error"} else "ok",
                steps=[ToolCall(name="Skill", input={"skill": "terse"})] * fired,
                usage=Usage(cost_usd=0.01),
            )
            outcomes.append(
                Outcome(case=group.case.name, arm=arm, repeat=group.repeat, transcript=transcript, grades=grades)
            )
    return measurement(plan, outcomes, calibration)


def measurement(plan, outcomes, calibration=PASSED):
    return Measurement(
        plan=plan,
        outcomes=outcomes,
        shown_prompts={case.name: case.prompts[0] for case in plan.cases},
        dead_axis=None,
        stop=None,
        calibration=calibration,
        spent_usd=0.01 * len(outcomes),
        wall_s=1,
        cli_version="0",
        model=plan.settings.model,
        judge_model="judge",
    )
