"""Runs an edited skill beside its older version on the fake agent, through the engine and the analysis."""

from pathlib import Path

from skill_eval.checks.regex import Regex
from skill_eval.core.files import Blob
from skill_eval.core.plan import SharedInputs
from skill_eval.core.results import Calibration
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Arm, Suite
from skill_eval.engine.measure import RunContext, measure
from skill_eval.engine.plan import build_plan, choose_cases, usual_arms
from skill_eval.kinds.registry import kind_of
from skill_eval.storage.store import Store
from skill_eval.workflows.conclude import summarise
from tests.support.cases import make_case
from tests.support.fake_agent import FakeAgent, answered

WORDS = ("why", "what", "when", "who")
ROWS = [Row(name=f"says_{word}", max_score=1, check=Regex(type="regex", pattern=word)) for word in WORDS]
ALL = " ".join(WORDS)
NO_WHY = "what when who"


def version(text):
    return Subject(
        kind="skill", name="terse", path=Path("terse"), body=text, files={"SKILL.md": Blob.of(text)}, digest=text
    )


class Edit:
    """`reply(version, scenario, repeat)` gives a trial's text or transcript. The versions are new, old, and '' for none."""

    def __init__(
        self,
        reply,
        scenarios="abcdef",
        rows=ROWS,
        older=("old",),
        baseline=None,
        new="new",
        calibration="not_needed",
        **options,
    ):
        def respond(trial):
            given = reply(trial.instructions, trial.prompts[0], trial.repeat)
            return answered(given) if isinstance(given, str) else given

        self.agent, settings = FakeAgent(respond), Settings.of(**options)
        cases = [make_case(name, (name,)) for name in scenarios]
        suite = Suite(name="terse", folder=Path("evals"), project=None, subject=version(new), cases=cases, rows=rows)
        arms = [*usual_arms(suite, suite.subject, settings), *(Arm(name=name, subject=version(name)) for name in older)]
        plan = build_plan(suite, settings, self.agent, choose_cases(suite, settings, self.agent), arms, SharedInputs())
        context, calibration = RunContext(self.agent, self.agent, Store()), Calibration(status=calibration, note="")
        confirm = kind_of(suite).pairs_to_confirm
        self.measurement, self.evidence = measure(plan, context, calibration, confirm=confirm)
        self.results = summarise(self.measurement, baseline)
        self.technical, self.verdict = self.results.technical, self.results.verdict

    @property
    def confirmed(self):
        return [(each.against, each.case, each.criterion, each.effect) for each in self.technical.confirmed]

    @property
    def suspicions(self):
        return [(each.case, each.criterion, each.state) for each in self.technical.suspicions]

    @property
    def bought(self):
        """The version and the scenario of each confirming trial that the agent ran."""
        ordinary = self.measurement.plan.repeats
        return [
            (t.instructions, t.prompts[0]) for t in self.agent.executor.trials if t.repeat >= ordinary[t.prompts[0]]
        ]

    @property
    def advice(self):
        return " ".join(f"{action.label}. {action.detail}" for action in self.results.actions)


def breaks(*scenarios, repeats=range(100), reply=NO_WHY):
    """Every version but the control says it all, except for the new one in these scenarios and repeats."""

    def script(version, scenario, repeat):
        if version == "new" and scenario in scenarios and repeat in repeats:
            return reply
        return ALL if version else "Nothing."

    return script
