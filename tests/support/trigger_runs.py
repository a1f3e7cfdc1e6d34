"""Skills with trigger prompts, and saved runs of them from written transcripts. No model is involved."""

import json

from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.content.inputs import Inputs
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.model_names import resolve
from skill_eval.core.settings import Settings
from skill_eval.core.transcript import Transcript
from skill_eval.engine.evidence import evidence_of
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.storage.store import Store
from skill_eval.workflows.conclude import conclude
from skill_eval.workflows.planning import make_plan
from tests.support.cases import round_of
from tests.support.measured import measurement
from tests.support.project import CONCISE, ONE_SCENARIO, TRIGGER_ROWS


def write_skill(project, folder, description="Does one job.", frontmatter="", has_set=True, prompt=""):
    """A skill in `folder`, or in skills/ if that is a bare name. Its set has two should-fire prompts and a near miss."""
    folder = folder if "/" in folder else f"skills/{folder}"
    name = folder.rpartition("/")[2]
    project.write(f"{folder}/SKILL.md", f"---\n{frontmatter}description: {description}\n---\nThe steps of {folder}.\n")
    if has_set:
        prompts = (
            f"### Should fire\n- FIRST for {name}.{prompt}\n- SECOND for {name}.\n### Near misses\n- NEAR {name}.\n"
        )
        project.write(f"{folder}/evals/scenarios.md", f"## Triggers\n{prompts}{ONE_SCENARIO}")
        project.write(f"{folder}/evals/criteria.json", json.dumps({"checklist": [*TRIGGER_ROWS, CONCISE]}))


def save_run(target, loads=None, dropped=(), built_in=(), cannot_trigger=None, **settings):
    """Saves a run of three repeats, and returns it. The current folder is the project's.

    `loads` has, by a prompt's first word, the skills that each of its trials loads. A last word that starts with ! is
    the trial's status. Any other prompt goes right.
    """
    plan = make_plan(load_suite(locate(target)), Settings.of(**settings))
    outcomes = []
    for group in round_of(plan).groups:
        case = group.case
        right = (case.skill or plan.suite.name) if case.kind == "should_fire" else ""
        names = (loads or {}).get(case.conversation.prompts[0].split()[0], right).split()
        status = names.pop()[1:] if names and names[-1].startswith("!") else "ok"
        steps = [tool_call(name="Skill", input={"skill": name}) for name in names]
        for arm in group.trials:
            identity = f"{target} {case.name} {arm} {group.repeat}"
            listing = {"dropped_descriptions": dropped, "built_in_skills": built_in}
            transcript = Transcript(id=identity, status=status, steps=steps, **listing)
            grades = {"concise": Grade.of(True, "Short.")} if case.is_scenario else {}
            outcomes.append(Outcome(case=case.name, arm=arm, repeat=group.repeat, transcript=transcript, grades=grades))
    made = measurement(plan, outcomes).replace(cannot_trigger=cannot_trigger, model=resolve(plan.settings.models.model))
    return conclude(made, evidence_of(plan, {case.name: Inputs(case) for case in plan.cases}, outcomes), Store())


def edit_results(run, change):
    """Has `change` edit the `technical` part of the run's results.json."""
    path = run.report.with_name("results.json")
    data = json.loads(path.read_bytes())
    change(data["technical"])
    path.write_text(json.dumps(data), "utf-8")
