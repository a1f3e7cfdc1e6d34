"""Results made from given grades, for tests of what comes after the agents have run."""

from pathlib import Path

from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.checks.canary import Canary
from skill_eval.checks.judged import Judged
from skill_eval.checks.links import Links
from skill_eval.checks.triggered import TRIGGER_ROWS
from skill_eval.checks.words import Words
from skill_eval.core.files import Blob
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.measurement import Measurement
from skill_eval.core.results import Calibration
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Suite
from skill_eval.core.transcript import Transcript, Usage
from skill_eval.workflows.conclude import summarise
from skill_eval.workflows.planning import make_plan
from tests.support.cases import make_case, round_of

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
    cases = [make_case(name=f"s{n}", prompts=(f"task {n}",)) for n in range(scenarios)]
    cases += [make_case(name=f"t{n}", kind="should_fire", prompts=(f"prompt {n}",)) for n in range(len(fires))]
    rows = [ROWS[name] for name in grade("treatment", 0, 0)]
    if fires:
        rows.append(ROWS["recall"])
    files = {"SKILL.md": Blob.of("Be short.")}
    subject = Subject(kind="skill", name="terse", path=Path("terse"), body="Be short.", files=files, digest="d")
    suite = Suite(name="terse", folder=folder, project=None, subject=subject, cases=cases, rows=rows)
    plan = make_plan(suite, Settings.of(**settings))
    outcomes = []
    for group in round_of(plan).groups:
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
                steps=[tool_call(name="Skill", input={"skill": "terse"})] if fired else [],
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
        shown_prompts={case.name: case.conversation.prompts[0] for case in plan.cases},
        cannot_trigger=None,
        stop=None,
        calibration=calibration,
        spent_usd=0.01 * len(outcomes),
        wall_s=1,
        cli_version="0",
        model=plan.settings.models.model,
        judge_model="judge",
    )
