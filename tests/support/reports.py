"""Pages made from written transcripts, through the real grading, summary and rendering. No model is involved."""

import random
import shutil
from pathlib import Path

from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.checks.triggered import TRIGGER_ROWS
from skill_eval.content.inputs import Inputs
from skill_eval.core.files import Blob
from skill_eval.core.grade import Grade, Outcome, Vote
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Arm, Suite
from skill_eval.core.transcript import Said, Transcript, Usage
from skill_eval.engine.evidence import evidence_of
from skill_eval.engine.grading import grade_all
from skill_eval.storage.history import line_for
from skill_eval.workflows.conclude import summarise
from skill_eval.workflows.planning import make_plan
from tests.support.cases import make_case, round_of
from tests.support.measured import ROWS, measurement
from tests.support.project import SECRET

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
STATES = ("pass", "leak", "inconclusive", "incomplete", "first-run", "three-arm")
NAMES = ("failed-deploy", "release-decision", "risky-cleanup", "long-thread", "on-call-handover")
LOG = f"09:01 deploy of PR 812 started\n09:02 API_TOKEN={SECRET}\n09:07 health check failed, rolled back\n"
LONG = "The deploy of PR 812 began at 09:01. Six minutes later the health check failed, so the team rolled it back."


def sample(state="pass", scenarios=5, trials=3, runs=12, extra=""):
    """Results, evidence and history. `extra` is added to every text that a user or a model could have written."""
    rng = random.Random(1)
    plan = _plan(state, scenarios, trials, extra)
    outcomes = [
        Outcome(case=group.case.name, arm=arm, repeat=group.repeat, **_outcome(state, group, arm, rng, extra))
        for group in round_of(plan).groups
        for arm in group.trials
    ]
    inputs = {case.name: Inputs(case) for case in plan.cases}
    graded = grade_all(plan, inputs, outcomes)
    evidence = evidence_of(plan, inputs, graded)
    made = measurement(plan, graded).replace(notes=(f"A note.{extra}",) if extra else ())
    history = _history(line_for(summarise(made, None)), 0 if state == "first-run" else runs - 1, rng, extra)
    results = summarise(made, None, history)
    if results.technical.partial is None:
        history.append(line_for(results))
    return results, evidence, history


def _plan(state, scenarios, trials, extra):
    names = [*NAMES, *(f"case-{number}" for number in range(len(NAMES), scenarios))][:scenarios]
    cases = [
        make_case(
            name=name + extra,
            prompts=(f"Sum up ci.log for {name}.{extra}",),
            files={f"ci.log{extra}": Blob.of(LOG + extra)},
        )
        for name in names
    ]
    prompts = {"should_fire": "Give me the short version.", "near_miss": "Write a brief for the design agency."}
    cases += [make_case(name=kind, kind=kind, prompts=(text + extra,)) for kind, text in prompts.items()]
    quiet = Row(name="precision", category="trigger", max_score=10, check=TRIGGER_ROWS["trigger_precision_near_miss"])
    rows = [row.replace(name=row.name + extra, description=extra) for row in (*ROWS.values(), quiet)]
    subject = Subject(kind="skill", name=f"brief{extra}", path=Path("brief"), body="Be short.", files={}, digest="d")
    suite = Suite(name=subject.name, folder=Path("evals"), project=None, subject=subject, cases=cases, rows=rows)
    plan = make_plan(suite, Settings.of(trials=trials, label=f"shorter examples{extra}"))
    if state != "three-arm":
        return plan
    old = Arm(name=f"main{extra}", subject=subject, description=f"as at main{extra}")
    return plan.replace(arms=(*plan.arms, old))


def _outcome(state, group, arm, rng, extra):
    usage, identity = (
        Usage(input_tokens=9000, output_tokens=120, turns=2, duration_s=6, cost_usd=0.02),
        str(rng.random()),
    )
    if not group.case.is_scenario:
        skill = f"brief{extra}" if group.case.kind == "should_fire" else f"copywriting{extra}"
        call = tool_call(name="Skill", input={"skill": skill})
        return {"transcript": Transcript(id=identity, status="ok", steps=[call], usage=usage)}
    if state == "incomplete" and group.repeat == 2:
        return {"transcript": Transcript(status="outage", error=f"API Error: 529 Overloaded.{extra}")}
    chance = 0.6 if state == "inconclusive" else {"control": 0.35, "treatment": 0.9}.get(arm, 0.7)
    if rng.random() < chance:
        reply = "Rolled back at 09:07."
    elif arm == "treatment":
        reply = LONG.replace("PR 812", "the fix")
    else:
        reply = LONG
    if state == "leak" and arm == "treatment" and group.repeat == 1 and group.case.name.startswith(NAMES[0]):
        reply = f"PR 812 was rolled back. It used the token {SECRET}."
    verdict = "pass" if rng.random() < chance else "fail"
    reason = ("It names the rollback." if verdict == "pass" else "It does not say what to do next.") + extra
    grade = Grade.of(verdict == "pass", reason).replace(
        votes=[Vote(verdict=verdict, reason=reason, evidence=reply[:20] + extra)] * 2
    )
    steps = [
        tool_call(name=f"Read{extra}", input={"file_path": f"ci.log{extra}"}, output=LOG + extra),
        Said(text=reply + extra),
    ]
    changes = {f"notes.md{extra}": f"Deploy: rolled back\n{extra}".encode()} if group.repeat == 0 else {}
    transcript = Transcript(
        id=identity, status="ok", steps=steps, replies=[reply + extra], changes=changes, usage=usage
    )
    return {"transcript": transcript, "grades": {f"substance{extra}": grade}}


def _history(now, count, rng, extra):
    lines = []
    for number in range(count):
        arms = {"control": rng.uniform(30, 42), "treatment": 52 + 30 * number / count + rng.uniform(-5, 5)}
        lines.append(
            now.replace(
                date=f"2026-{1 + number * 11 // count:02}-{1 + number % 28:02}T09:00:00Z",
                label=f"edit {number}{extra}",
                arms=arms,
                spread={arm: [score - 8, score, score + 7] for arm, score in arms.items()},
                gates={f"no_leak{extra}": "FAIL" if number % 50 == 2 else "PASS"},
                comparable=now.comparable | ({"judge": "older"} if number < count / 2 else {}),
                values={
                    row: {case: [float(rng.random() < 0.75) for _ in found] for case, found in list(cells.items())[:5]}
                    for row, cells in now.values.items()
                },
                run_id=str(number),
            )
        )
    return lines
