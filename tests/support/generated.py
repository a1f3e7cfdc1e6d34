"""Runs of every sort, drawn from a seed. Made-up transcripts and grades go through the real confirming and summary."""

import random
from pathlib import Path

from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.agents.registry import agent_for
from skill_eval.checks.regex import Regex
from skill_eval.checks.triggered import TRIGGER_ROWS
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.measurement import Confirming, Stop
from skill_eval.core.plan import SharedInputs
from skill_eval.core.results import Calibration
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Arm, Sample, Suite
from skill_eval.core.transcript import Transcript, Usage
from skill_eval.engine.plan import build_plan, choose_cases, usual_arms
from skill_eval.kinds.registry import kind_of
from skill_eval.project.against import arm_against
from skill_eval.storage.history import line_for
from skill_eval.workflows.conclude import summarise
from tests.support.cases import make_case
from tests.support.edited import version
from tests.support.measured import ROWS, measurement

QUALITY = [Row(name=f"says_{word}", max_score=10, check=Regex(type="regex", pattern=word)) for word in ("why", "who")]
TRIGGERS = [Row(name=name, category="trigger", max_score=5, check=check) for name, check in TRIGGER_ROWS.items()]
PROMPTS = ("should_fire", "should_fire", "should_not_fire", "near_miss", "near_miss")
CHANCES = [(0, 1), (0.2, 0.9), (1, 1), (1, 1), (0.8, 0.85), (0.7, 0.9), (0.5, 0.5), (0, 0), (0.9, 0.2)]
"""How often a row passes without the skill, and with it."""


class Generated:
    """One run. `options` are its settings, and `earlier` the saved results that it follows, if any."""

    def __init__(self, seed):
        self.seed, self.rng = seed, random.Random(seed)
        self.suite = self._suite()
        self.options = self._options()
        self.plan = self._plan(self.suite, self.options)
        self._draw_behaviour()
        self.earlier = self._earlier() if self._one_in(5) else None
        self.measurement = self._measure(self.plan)
        self.results = summarise(self.measurement, self.earlier, [line_for(self.earlier)] if self.earlier else [])
        self.technical = self.results.technical

    def _one_in(self, number):
        return self.rng.randrange(number) == 0

    def _suite(self):
        cases = [make_case(f"s{n}", (f"task {n}",)) for n in range(self.rng.choice([1, 2, 4, 6]))]
        rows = [*QUALITY, *(ROWS[name] for name in ("no_leak", "links", "substance") if self._one_in(3))]
        if self._one_in(3):
            cases += [make_case(f"t{n}", (f"prompt {n}",), kind=kind) for n, kind in enumerate(PROMPTS)]
            rows += TRIGGERS
        sample = Sample(
            row="says_why", case="s0", passes=True, transcript=Transcript(status="ok"), is_command=False, place=""
        )
        subject = version("new").replace(listing={"SKILL.md": "new"})
        samples = [sample] if self._one_in(2) else []
        return Suite(
            name="terse", folder=Path("evals"), project=None, subject=subject, cases=cases, rows=rows, samples=samples
        )

    def _options(self):
        rng = self.rng
        options = {"trials": rng.choice([1, 2, 3, 3, 3, 3, 5])}
        others = [("main",), ("main",), ("main",), ("model:haiku",), ("effort:low",), ("main", "style:Learning")]
        options |= rng.choice([{}, {}, {}, {"noise": True}, *({"against": rng.choice(others)} for _ in range(4))])
        filters = [{"case": ("s0",)}]
        if self.suite.triggers and "noise" not in options:
            filters += [{"only": "triggers"}, {"only": "scenarios"}, {"case": ("t3",)}, {"case": ("t[0-1]",)}]
        rare = [rng.choice(filters), {"allow_tools": ("Bash",), "trust": True}, {"settle": rng.random() < 0.5}]
        for each in rare:
            options |= each if self._one_in(4) else {}
        for each in ({"threshold": 0.7}, {"ablation": "none"}, {"load": "natural"}, {"local": ""}):
            options |= each if self._one_in(9) else {}
        if "local" in options:
            kept = ("trials", "noise", "local", "threshold")
            return {name: value for name, value in options.items() if name in kept or value == ("main",)}
        return options

    def _plan(self, suite, options):
        settings = Settings.of(**options)
        agent, arms = agent_for(settings), usual_arms(suite, suite.subject, settings)
        for against in settings.comparison.against:
            if against == "main":
                older = version("old").replace(listing={"SKILL.md": self.rng.choice(["new", "old"])})
                arms.append(Arm(name="main", subject=older, description="as at main (1a2b3c4)"))
            elif (arm := arm_against(against, suite)).model:
                name = f"control:{arm.model}"
                arms += [
                    arm.replace(control=name),
                    Arm(name=name, model=arm.model, control=name, description="no skill there"),
                ]
            else:
                arms.append(arm)
        return build_plan(suite, settings, agent, choose_cases(suite, settings, agent, arms), arms, SharedInputs())

    def _draw_behaviour(self):
        rng = self.rng
        usual = rng.choice(CHANCES)
        self.chances = {}
        for row in self.suite.rows:
            without, ours = rng.choice([usual, usual, rng.choice(CHANCES)])
            if row.is_gate:
                without, ours = rng.choice([(1, 1), (1, 1), (1, 1), (0.5, 0.8), (0, 0), (None, None)])
            self.chances[row.name] = without, ours, ours if ours is None else rng.choice([ours, ours, ours, 0, 1])
        self.fires = {kind: rng.choice([0, 0, 0.3]) for kind in PROMPTS} | {"should_fire": rng.choice([1, 1, 0.6, 0])}
        self.unknown = rng.choice([0, 0, 0.1, 0.5, 1])
        self.lost = rng.choice([*[0] * 10, 0.1])
        self.loads = rng.choice([1, 0.5, 0])
        self.cost = rng.choice([0.00001, 0.02, 0.5])
        if self._one_in(5):  # a skill with nothing wrong, which chance alone would seldom give
            self.chances = dict.fromkeys(self.chances, (0, 1, 1))
            self.fires = {kind: float(kind == "should_fire") for kind in PROMPTS}
            self.unknown, self.lost, self.loads = 0, 0, 1

    def _earlier(self):
        """A whole run of the older version, with the same model and setup."""
        kept = {
            name: value for name, value in self.options.items() if name in ("load", "local", "allow_tools", "trust")
        }
        plan = self._plan(self.suite.replace(subject=self.suite.subject.replace(digest="old")), kept)
        return summarise(self._measure(plan), None)

    def _measure(self, plan):
        outcomes = [
            self._outcome(plan, case, arm, repeat)
            for case in plan.cases
            for repeat in range(plan.repeats[case.name])
            for arm in plan.arms_of(case)
        ]
        calibration = self.rng.choice(["passed", "absent", "absent", "failed"])
        if ROWS["substance"] not in plan.suite.rows:
            calibration = "not_needed"
        made = measurement(plan, outcomes, Calibration(status=calibration, note="A note on the judge."))
        made = made.replace(spent_usd=self.cost * len(outcomes))
        if plan.probe and self.seed % 11 == 0:
            return made.replace(cannot_trigger="It did not load when it was asked for by name.")
        if self._one_in(12):
            stop = Stop(kind="budget", reason="The rest would not fit the cost cap.")
            return made.replace(confirming=Confirming(stop=stop))
        return self._confirmed(made)

    def _confirmed(self, made):
        plan, fresh, repeats = made.plan, [], dict(made.plan.repeats)
        while wanted := kind_of(plan.suite).pairs_to_confirm(made):
            for case in (case for case in plan.cases if case.name in wanted):
                for arm, pairs in wanted[case.name].items():
                    for repeat in range(repeats[case.name], repeats[case.name] + pairs):
                        fresh += [self._outcome(plan, case, plan.arm_named(name), repeat) for name in (plan.focus, arm)]
                    repeats[case.name] += pairs
            made = made.replace(confirming=Confirming(outcomes=fresh))
        return made

    def _outcome(self, plan, case, arm, repeat):
        rng = self.rng
        place = {"case": case.name, "arm": arm.name, "repeat": repeat}
        transcript = Transcript(id=str(rng.random()), status="ok", usage=Usage(cost_usd=self.cost))
        rows = plan.rows_of(case, arm.name)
        if rng.random() < self.lost:
            grades = {row.name: Grade(status="error", reason="The API is down.") for row in rows}
            return Outcome(
                **place, transcript=transcript.replace(status="outage", error="The API is down."), grades=grades
            )
        is_ours = arm.name == "treatment" and arm.subject.digest == "new"
        if not case.is_scenario:
            chance = self.fires[case.kind] if is_ours else float(case.kind == "should_fire")
            steps = [tool_call(name="Skill", input={"skill": "terse"})] if rng.random() < chance else []
            return Outcome(**place, transcript=transcript.replace(steps=steps))
        loaded = None
        if arm.subject and plan.settings.comparison.load == "natural":
            loaded = rng.random() < (self.loads if is_ours else 1)
        column = 0 if arm.subject is None or loaded is False else 2 - is_ours
        grades = {row.name: self._grade(row, self.chances[row.name][column]) for row in rows}
        return Outcome(**place, transcript=transcript, grades=grades, loaded=loaded)

    def _grade(self, row, chance):
        if chance is None:
            return Grade(status="not_applicable", reason="There was nothing to check.")
        if row.name == "substance" and self.rng.random() < self.unknown:
            return Grade(status="unknown", reason="The judge could not tell.")
        return Grade.of(self.rng.random() < chance, "A reason.")
