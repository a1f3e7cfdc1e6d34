"""Reviews and replays of the example project, from written replies. Loading, grading and saving are real."""

from skill_eval.content.inputs import Inputs
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.settings import Settings
from skill_eval.core.transcript import Said, Transcript
from skill_eval.engine.evidence import evidence_of
from skill_eval.engine.grading import grade_all
from skill_eval.kinds.replay.loading import ReplaySource
from skill_eval.kinds.review.loading import ReviewSource
from skill_eval.storage.store import Store
from skill_eval.workflows.conclude import conclude
from skill_eval.workflows.planning import make_plan
from tests.support.cases import round_of
from tests.support.measured import measurement

GOOD = {
    "search": "CAUGHT in search.py\nVerdict: CHANGES REQUESTED",
    "cancel": "CAUGHT in cancel.py\nVerdict: CHANGES REQUESTED",
    "paging": "CAUGHT in paging.py\nVerdict: COMMENT",
    "prices": "prices.py is fine.\nVerdict: APPROVED",
}
REPORTS = "docs/eval-agents/reports/reviewer"


def review(agent="reviewer", corpus=None, options=None, **replies):
    """A reply is a text, or a list of one for each trial. The judge looks for CAUGHT, UNCLEAR, LOST and BOGUS in it."""
    settings = Settings.of(ablation="none", **options or {})
    script = GOOD | replies

    def reply(case, arm, repeat):
        return script[case] if isinstance(script[case], str) else script[case][repeat]

    return _run(ReviewSource(agent, corpus, None, settings).load(), settings, reply)


def replay(project, reply=lambda case, arm, repeat: "CAUGHT", refs=(), fixtures="evals", baseline=None, **paths):
    settings = Settings.of(ablation="none", settle=False)
    clones = project.tmp / f"clones-{len(list(project.tmp.iterdir()))}"
    clones.mkdir()
    return _run(ReplaySource(fixtures, refs, settings, baseline, **paths).load(clones), settings, reply)


def _run(suite, settings, reply):
    plan, outcomes = make_plan(suite, settings), []
    for group in round_of(plan).groups:
        for arm in group.trials:
            name, text = group.case.name, reply(group.case.name, arm, group.repeat)
            judged = (row for row in suite.rows_for(group.case) if row.check.type == "judged")
            grades = {row.name: _judge(row, text) for row in judged}
            transcript = Transcript(id=f"{name} {arm} {group.repeat} {text}", status="ok", replies=[text])
            transcript = transcript.replace(steps=(Said(text=text),))
            outcomes.append(Outcome(case=name, arm=arm, repeat=group.repeat, transcript=transcript, grades=grades))
    inputs = {case.name: Inputs(case) for case in plan.cases}
    graded = grade_all(plan, inputs, outcomes)
    return conclude(measurement(plan, graded), evidence_of(plan, inputs, graded), Store())


def _judge(row, text):
    if row.check.form == "tally":
        alarms = text.count("BOGUS")
        return Grade.of(not alarms, "Counted.").replace(counts={"findings": 1 + alarms, "false_alarms": alarms})
    if "UNCLEAR" in text or "LOST" in text:
        return Grade(status="unknown" if "UNCLEAR" in text else "error", reason="Why not.")
    return Grade.of("CAUGHT" in text, "Why.")
