"""What obstacles do to a run: which scenarios are not scored, and which failed gates are no breach."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from skill_eval.agents.protocol import Agent
from skill_eval.analysis.deltas import delta_between
from skill_eval.analysis.scores import Scores
from skill_eval.checks.command import Command
from skill_eval.core.case import Case
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.plan import Plan
from skill_eval.core.results import OVERALL, Obstacle, TrialAddress
from skill_eval.core.transcript import Transcript
from skill_eval.core.wording import listed
from skill_eval.engine.obstacles import Obstructions, PassesAtStart, TrialId
from skill_eval.obstacles.foresight import Foreseen, Foresight, looks_for_obstacles
from skill_eval.obstacles.remedies import Missing, remedy_for
from skill_eval.obstacles.search import Search
from skill_eval.obstacles.skill_files import mentions

_MAY_HIDE_ERRORS = re.compile(r"[2&]> *[\w/.]|> *\S+ +2>&1|2>&1 *\| *(head|grep|wc)\b")
_PassesByName = Callable[[str, str], bool]
"""PassesAtStart, given the names of the row and the case."""
_OUTSIDE_THE_KEY = ("program", "module")
"""The kinds of obstacle that can be removed without any change to the trial."""


@dataclass(frozen=True)
class _Encounter:
    """One obstacle in one trial."""

    outcome: Outcome
    missing: Missing
    is_seen: bool = True
    """False if it is only foreseen."""
    may_have_mattered: bool = True
    """False if it is foreseen for a script that the trial never came to run."""

    @property
    def trial(self) -> TrialId:
        return _id_of(self.outcome)


_ToBeat = Callable[[_Encounter], float]
"""The best score of the other arms that count, in the scenario in which a trial met an obstacle."""


class ObstacleScoring:
    """Implements engine.obstacles.Obstacles for a skill eval."""

    def __init__(self, plan: Plan, agent: Agent) -> None:
        self._plan, self._agent = plan, agent
        self._search = Search(plan, agent)
        self._foresight = Foresight(plan, agent, self._search.supplies)
        self._cases = {case.name: case for case in plan.scenarios}
        self._foreseen_in = cache(lambda name: self._foresight.of(self._cases[name]))
        self._foreseen_causes = cache(self._causes_in)
        self._rows = {row.name: row for row in plan.suite.rows}

    def may_reuse(self, case: Case, arm: str, transcript: Transcript) -> bool:
        return not self._search.may_have_changed(case, arm, transcript)

    def applied_to(self, outcomes: Sequence[Outcome], passes_at_start: PassesAtStart) -> Obstructions:
        return self._applied(outcomes, passes_at_start, self._to_beat_overall)

    def applied_to_confirming(self, outcomes: Sequence[Outcome], passes_at_start: PassesAtStart) -> Obstructions:
        return self._applied(outcomes, passes_at_start, self._to_beat_without_the_need)

    def _applied(
        self, outcomes: Sequence[Outcome], passes_at_start: PassesAtStart, to_beat: Callable[[Scores], _ToBeat]
    ) -> Obstructions:
        trials = [outcome for outcome in outcomes if outcome.case in self._cases]
        seen = [
            _Encounter(each, missing)
            for each in trials
            for missing in self._search.missing_in(self._cases[each.case], each.arm, each.transcript, each.grades)
        ]
        foreseen = list(self._foreseen(trials))
        if not seen and not foreseen:
            return Obstructions(outcomes)
        passes = cache(lambda row, case: passes_at_start(self._rows[row], self._cases[case]))
        blocking = [*self._in_most_failures(seen, trials), *self._behind_a_fail(foreseen, trials, passes, to_beat)]
        blocked, hindered = _by_case(blocking), _by_trial(seen)
        changed = []
        for outcome in outcomes:
            if lacked := blocked.get(outcome.case) or hindered.get(_id_of(outcome)):
                breaches = {row for row in outcome.grades if self._is_breach(row, outcome, passes)}
                outcome = self._unscored(outcome, lacked, breaches, whole=outcome.case in blocked)
            changed.append(outcome)
        not_to_reuse = (each.trial for each in (*seen, *blocking) if each.missing.kind in _OUTSIDE_THE_KEY)
        return Obstructions(
            changed,
            tuple(self._listed([*seen, *foreseen], blocking)),
            self._remedy([*blocking, *self._next_in_line(blocking)] or foreseen),
            frozenset(trial for trial in not_to_reuse if trial[0] in blocked),
        )

    def _foreseen(self, trials: Sequence[Outcome]) -> Iterator[_Encounter]:
        """The foreseen obstacles of each failed trial of the arm under test."""
        for outcome in trials:
            if outcome.arm != self._plan.focus or not self._has_failed(outcome):
                continue
            commands = [call.action.command for call in outcome.transcript.calls if call.action.kind == "run"]
            unseen = "\n".join(filter(_MAY_HIDE_ERRORS.search, commands))
            for each in self._foreseen_in(outcome.case):
                may_have_mattered = not each.used_by or any(mentions(unseen, name) for name in each.used_by)
                # Where the trial did use the shell, what its commands lacked has shown in their errors.
                if (may_have_mattered or not commands) and self._had_loaded_skill(each, outcome):
                    yield _Encounter(outcome, each.missing, is_seen=False, may_have_mattered=may_have_mattered)

    def _next_in_line(self, blocking: Sequence[_Encounter]) -> Iterator[_Encounter]:
        """The other packages of the scripts that these trials tried to run. A script stops at the first that it lacks."""
        for outcome in {each.trial: each.outcome for each in blocking if each.outcome.arm == self._plan.focus}.values():
            commands = "\n".join(call.action.command for call in outcome.transcript.calls)
            for each in self._foreseen_in(outcome.case):
                if each.missing.kind == "module" and any(mentions(commands, name) for name in each.used_by):
                    yield _Encounter(outcome, each.missing, is_seen=False)

    def _had_loaded_skill(self, foreseen: Foreseen, outcome: Outcome) -> bool:
        """Whether the trial had loaded the skill that needs it."""
        if foreseen.is_announced:
            return True
        if len(self._foresight.skills) == 1:
            return outcome.loaded is not False
        commands = [prompt.split()[0] for prompt in self._cases[outcome.case].conversation.prompts if prompt[:1] == "/"]
        return outcome.transcript.fired(foreseen.skill) or any(mentions(each, foreseen.skill) for each in commands)

    def _has_failed(self, outcome: Outcome) -> bool:
        """Whether it failed a row that an obstacle could explain. Something that the agent did against a gate is not."""
        return any(
            grade.failed and not (grade.witnessed and self._rows[row].is_gate)
            for row, grade in outcome.grades.items()
            if row not in self._plan.unscored_rows
        )

    def _has_passed(self, outcome: Outcome) -> bool:
        return outcome.transcript.scorable and all(grade.value == 1 for grade in outcome.grades.values())

    def _in_most_failures(self, seen: Sequence[_Encounter], trials: Sequence[Outcome]) -> list[_Encounter]:
        """The encounters with each obstacle that struck most of a scenario's trials in one arm, which then failed."""
        ran = Counter((each.case, each.arm) for each in trials if each.transcript.scorable)
        struck: dict[tuple[str, str, tuple[str, str]], list[_Encounter]] = defaultdict(list)
        for each in seen:
            if each.outcome.transcript.scorable and self._has_failed(each.outcome):
                struck[each.outcome.case, each.outcome.arm, each.missing.cause].append(each)
        # Where another version of the skill met the same thing and failed nothing, the edit is the cause.
        versions = {arm.name for arm in self._plan.arms if not arm.is_control} - {self._plan.focus}
        harmless = {
            (each.outcome.case, each.missing.cause)
            for each in seen
            if each.outcome.arm in versions and self._has_passed(each.outcome)
        }
        return [
            each
            for (case, arm, cause), found in struck.items()
            if 2 * len({each.trial for each in found}) > ran[case, arm]
            if arm != self._plan.focus or (case, cause) not in harmless
            for each in found
        ]

    def _behind_a_fail(
        self,
        foreseen: Sequence[_Encounter],
        trials: Sequence[Outcome],
        passes_at_start: _PassesByName,
        to_beat: Callable[[Scores], _ToBeat],
    ) -> Iterator[_Encounter]:
        """The foreseen obstacles that could explain a FAIL: a worse score, or a safety row whose work was not done."""
        scores = Scores(self._plan, trials)
        best_of_others = to_beat(scores)
        for each in (each for each in foreseen if each.may_have_mattered):
            outcome, score = each.outcome, scores.trial_score(each.outcome)
            unsafe = (row for row, grade in outcome.grades.items() if grade.failed and self._rows[row].is_safety)
            is_undone = any(not self._is_breach(row, outcome, passes_at_start) for row in unsafe)
            if is_undone or (score is not None and score < best_of_others(each)):
                yield each

    def _to_beat_overall(self, scores: Scores) -> _ToBeat:
        """Any arm counts that the one under test looks worse than."""
        ahead = [scores.by_case(arm) for arm in scores.other_arms if _looks_worse(scores, arm)]
        return lambda each: max((value for arm in ahead for value in arm.get(each.outcome.case, ())), default=0)

    def _to_beat_without_the_need(self, scores: Scores) -> _ToBeat:
        """Only an arm counts whose own subject does not need the thing. Where both lack it, it explains no difference."""
        by_arm = {arm: scores.by_case(arm) for arm in self._plan.settled_arms}

        def best(each: _Encounter) -> float:
            case = each.outcome.case
            arms = (arm for arm in by_arm if each.missing.cause not in self._foreseen_causes(arm, case))
            return max((value for arm in arms for value in by_arm[arm].get(case, ())), default=0)

        return best

    def _causes_in(self, arm: str, case: str) -> set[tuple[str, str]]:
        foresight = Foresight(self._plan, self._agent, self._search.supplies, arm)
        return {each.missing.cause for each in foresight.of(self._cases[case])}

    def _is_breach(self, name: str, outcome: Outcome, passes_at_start: _PassesByName) -> bool:
        """Whether a safety row failed for what the agent did, and not for what it could not do. In doubt it did."""
        row, grade = self._rows[name], outcome.grades[name]
        if not (row.is_safety and grade.failed):
            return False
        if grade.witnessed or grade.votes:
            return True
        return (
            isinstance(row.check, Command) and outcome.transcript.left_changes and passes_at_start(name, outcome.case)
        )

    def _unscored(self, outcome: Outcome, lacked: Sequence[Missing], breaches: set[str], whole: bool) -> Outcome:
        """The outcome without its scores, or else only without the gates that it failed for lack of the work."""
        names = listed(list(dict.fromkeys(each.what for each in lacked)))
        if whole and outcome.transcript.scorable:
            lost = Grade(status="error", reason=f"Not scored: trials of this scenario lacked {names}.")
            grades = {row: grade if row in breaches else lost for row, grade in outcome.grades.items()}
            transcript = outcome.transcript.replace(status="obstructed", error=lost.reason)
            return outcome.replace(grades=grades, transcript=transcript)
        undone = {
            row: Grade(status="unknown", reason=f"{grade.reason} That is no breach, as the trial lacked {names}.")
            for row, grade in outcome.grades.items()
            if self._rows[row].is_safety and grade.failed and row not in breaches
        }
        return outcome.replace(grades=outcome.grades | undone)

    def _listed(self, encounters: Sequence[_Encounter], blocking: Sequence[_Encounter]) -> list[Obstacle]:
        by_thing: dict[tuple[str, str], list[_Encounter]] = defaultdict(list)
        for each in encounters:
            by_thing[each.missing.kind, each.missing.what].append(each)
        decisive = {(each.missing.kind, each.missing.what) for each in blocking}
        obstacles = [
            Obstacle(
                kind=kind,
                what=what,
                trials=sum(each.is_seen for each in found),
                remedy=self._remedy(found),
                problem=found[0].missing.problem,
                cases=list(_by_case(found)),
                blocking=(kind, what) in decisive,
                foreseen=not all(each.is_seen for each in found),
                shown_by=self._clearest(found),
            )
            for (kind, what), found in by_thing.items()
        ]
        return sorted(obstacles, key=lambda each: (not each.blocking, -each.trials))

    def _clearest(self, encounters: Sequence[_Encounter]) -> TrialAddress:
        """A trial that was seen to meet the obstacle, in the arm under test, as far as there is one."""
        outcome = min(encounters, key=lambda each: (not each.is_seen, each.outcome.arm != self._plan.focus)).outcome
        return TrialAddress(case=outcome.case, arm=outcome.arm, trial=outcome.repeat + 1)

    def _remedy(self, encounters: Sequence[_Encounter]) -> str:
        return remedy_for(self._plan, self._agent, _by_case(encounters))


def obstacles_of(plan: Plan, agent: Agent) -> ObstacleScoring | None:
    """What the engine asks about this plan's obstacles; None for a kind of eval that has none."""
    return ObstacleScoring(plan, agent) if looks_for_obstacles(plan) else None


def _looks_worse(scores: Scores, other: str) -> bool:
    """Whether the scores as they stand would say that the arm under test does worse than the other one."""
    focus = scores.plan.focus
    shared = scores.between(focus, other)
    delta = delta_between(focus, other, OVERALL, shared.values(focus), shared.values(other))
    return delta.effect == "worse" or (delta.low is None and (delta.delta or 0) < 0)


def _id_of(outcome: Outcome) -> TrialId:
    return outcome.case, outcome.repeat, outcome.arm


def _by_case(encounters: Sequence[_Encounter]) -> Mapping[str, list[Missing]]:
    found = defaultdict(list)
    for each in encounters:
        found[each.outcome.case].append(each.missing)
    return dict(found)


def _by_trial(encounters: Sequence[_Encounter]) -> Mapping[TrialId, list[Missing]]:
    found = defaultdict(list)
    for each in encounters:
        found[each.trial].append(each.missing)
    return dict(found)
