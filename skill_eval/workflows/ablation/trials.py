"""Turns the search's requests into rounds for the engine, and their outcomes into readings."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from skill_eval.agents.protocol import Agent
from skill_eval.analysis.ablation.samples import WHOLE, Readings, Request, Version
from skill_eval.analysis.comparisons import readings_of, why_lost
from skill_eval.analysis.scores import is_relative
from skill_eval.core.grade import Outcome
from skill_eval.core.measurement import Measurement
from skill_eval.core.plan import Group, Plan, Round
from skill_eval.core.suite import CONTROL, TREATMENT, Arm
from skill_eval.core.trial import Trial
from skill_eval.core.wording import listed
from skill_eval.engine.open_run import OpenRun
from skill_eval.engine.rounds import confirming_group, trials_by_case
from skill_eval.kinds.registry import kind_of
from skill_eval.obstacles.scoring import obstacles_of
from skill_eval.project.skill_parts import SkillPart, without_parts


class VersionRounds:
    """Plans rounds in which each arm is the skill without some of its parts."""

    def __init__(self, plan: Plan, parts: Sequence[SkillPart], agent: Agent) -> None:
        self._plan, self._parts, self._agent = plan, parts, agent
        self._cases = {case.name: case for case in plan.cases}
        self._repeats: Counter[tuple[str, Version | None]] = Counter()
        self.arms = {WHOLE: plan.arm_named(TREATMENT)}
        self._trials: dict[str, dict[str, Trial]] = {}

    def next_round(self, requests: Sequence[Request]) -> tuple[Plan, Round, list[int]]:
        """The round, a plan with its arms, and the number of the repeat that answers each request."""
        versions = dict.fromkeys(version for request in requests for version in request.versions)
        if new := {version: self._arm(version) for version in versions if version not in self.arms}:
            self.arms |= new
            self._trials = {}
        self._trials = self._trials or trials_by_case(self._plan_with(list(self.arms)), self._agent)
        repeats = list(map(self._next_repeat, requests))
        together: dict[tuple[str, int, int | None], list[str]] = defaultdict(list)
        for number, (request, repeat) in enumerate(zip(requests, repeats, strict=True)):
            # Versions that are graded against a control share one.
            apart = None if self._needs_control(request.case) else number
            together[request.case, repeat, apart] += [self.arms[version].name for version in request.versions]
        is_confirming = requests[0].is_confirming
        groups = tuple(self._group(case, repeat, arms, is_confirming) for (case, repeat, _), arms in together.items())
        return self._plan_with(list(versions)), Round(groups=groups, is_confirming=is_confirming), repeats

    def _arm(self, version: Version) -> Arm:
        assert self._plan.suite.subject
        parts = [self._parts[number] for number in sorted(version)]
        name = f"without {listed([repr(part.title) for part in parts])}"
        if any(arm.name == name for arm in self.arms.values()):
            name += f" ({len(self.arms)})"
        return Arm(name=name, subject=without_parts(self._plan.suite.subject, parts), description=name)

    def _plan_with(self, versions: Sequence[Version]) -> Plan:
        return self._plan.replace(arms=(*self._plan.arms, *(self.arms[version] for version in versions if version)))

    def _next_repeat(self, request: Request) -> int:
        series = request.case, None if request.is_confirming else request.versions[0]
        self._repeats[series] += 1
        return self._repeats[series] - 1

    def _needs_control(self, case: str) -> bool:
        return case in self._plan.compared and any(map(is_relative, self._plan.suite.rows_for(self._cases[case])))

    def _group(self, case: str, repeat: int, arms: list[str], is_confirming: bool) -> Group:
        names = [CONTROL, *arms] if self._needs_control(case) else arms
        trials = {name: self._trials[case][name].replace(repeat=repeat) for name in names}
        if is_confirming:
            return confirming_group(self._cases[case], repeat, trials)
        return Group(case=self._cases[case], repeat=repeat, trials=trials)


class VersionTrials:
    """Runs what the search asks for, and keeps every round's measurement."""

    def __init__(self, plan: Plan, parts: Sequence[SkillPart], agent: Agent, run: OpenRun) -> None:
        self._rounds, self._agent, self._run = VersionRounds(plan, parts, agent), agent, run
        self.measurements: list[Measurement] = []
        self.outcomes: dict[Version, list[Outcome]] = defaultdict(list)
        """With the grades that can be trusted."""

    def run(self, requests: Sequence[Request]) -> list[dict[Version, Readings]]:
        if self._run.stop:
            return [{} for _ in requests]
        plan, planned, repeats = self._rounds.next_round(requests)
        # A trial without a part may go astray for that reason. So obstacles count only beside the whole skill.
        has_whole = any(WHOLE in request.versions for request in requests)
        measurement = self._run.run(plan, planned, obstacles_of(plan, self._agent) if has_whole else None)
        self.measurements.append(measurement)
        scores = kind_of(plan.suite).scores(measurement)
        found = {(outcome.case, outcome.repeat, outcome.arm): outcome for outcome in scores.outcomes}
        answers: list[dict[Version, Readings]] = []
        for request, repeat in zip(requests, repeats, strict=True):
            outcomes = {each: found[request.case, repeat, self._rounds.arms[each].name] for each in request.versions}
            for version, outcome in outcomes.items():
                self.outcomes[version].append(outcome)
            answers.append({each: readings_of(scores, got) for each, got in outcomes.items() if not why_lost(got)})
        return answers
