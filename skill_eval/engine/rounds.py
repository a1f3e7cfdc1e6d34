"""Turns a plan into rounds of trials: the first that the plan calls for, and any that the results ask for."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import cached_property

from skill_eval.agents.protocol import Agent
from skill_eval.checks.judged import is_pairwise
from skill_eval.core.case import Case
from skill_eval.core.digests import trial_form
from skill_eval.core.grade import Outcome
from skill_eval.core.measurement import Measurement
from skill_eval.core.plan import Group, Plan, Round
from skill_eval.core.record import digest
from skill_eval.core.trial import Trial

MoreRepeats = Callable[[Plan, Sequence[Outcome]], Mapping[str, int]]
"""Is asked after each round, with the plan and the graded outcomes so far. It returns the number of further repeats
that it wants, by case. Nothing ends the run."""
PairsWanted = Mapping[str, Mapping[str, int]]
"""By case, and then by the other arm: how many more trials to run in it and in the arm under test."""
Confirm = Callable[[Measurement], PairsWanted]
"""Is asked once the ordinary trials are graded, and again after each round of confirming trials."""


def first_round(plan: Plan, agent: Agent) -> Round:
    probe = None
    if plan.probe:
        trials = {arm.name: agent.make_trial(plan, plan.probe, arm) for arm in plan.arms_of(plan.probe)}
        probe = Group(case=plan.probe, repeat=0, trials=trials)
    repeats = {name: range(count) for name, count in plan.repeats.items()}
    return Round(groups=_groups(plan, agent, repeats), probe=probe)


def further_round(plan: Plan, agent: Agent, more: Mapping[str, int]) -> tuple[Plan, Round]:
    """The plan with these repeats added, and the round that runs them. Their numbers go on from the earlier ones."""
    repeats = {name: range(done, done + more.get(name, 0)) for name, done in plan.repeats.items()}
    extended = plan.replace(repeats={name: numbers.stop for name, numbers in repeats.items()})
    return extended, Round(groups=_groups(plan, agent, repeats))


class ConfirmingRounds:
    """Makes the rounds of confirming trials. Their repeat numbers go on from the ordinary ones."""

    def __init__(self, plan: Plan, agent: Agent) -> None:
        self._plan, self._agent, self._next_repeat = plan, agent, dict(plan.repeats)

    @cached_property
    def _trials(self) -> dict[str, dict[str, Trial]]:
        return trials_by_case(self._plan, self._agent)

    def next_round(self, wanted: PairsWanted) -> Round:
        """The groups are in the order of `wanted`, so that the cap cuts the weakest suspects first."""
        cases, groups = {case.name: case for case in self._plan.cases}, []
        for name, pairs in wanted.items():
            for number in range(max(pairs.values())):
                arms = confirming_arms(self._plan, cases[name], [arm for arm in pairs if number < pairs[arm]])
                repeat = self._next_repeat[name]
                self._next_repeat[name] += 1
                groups.append(confirming_group(cases[name], repeat, {arm: self._trials[name][arm] for arm in arms}))
        return Round(groups=tuple(groups), is_confirming=True)


def confirming_group(case: Case, repeat: int, trials: Mapping[str, Trial]) -> Group:
    """A group whose trials are never taken from, or for, any other."""
    together = digest(sorted(map(_digest_without_files, trials.values())))
    fresh = {arm: trial.replace(repeat=repeat, confirms=together) for arm, trial in trials.items()}
    return Group(case=case, repeat=repeat, trials=fresh)


def confirming_arms(plan: Plan, case: Case, others: Collection[str]) -> list[str]:
    """The arms of a confirming group: the one under test, those others, and the controls that a pairwise row needs."""
    names = {plan.focus, *others}
    if any(map(is_pairwise, plan.rows_for(case))):
        names |= {plan.arm_named(name).control for name in names}
    return [arm.name for arm in plan.arms_of(case) if arm.name in names]


def _groups(plan: Plan, agent: Agent, repeats: Mapping[str, range]) -> tuple[Group, ...]:
    """The groups in order of repeat, so that a run which is cut short has seen every case."""
    trials = trials_by_case(plan, agent)
    groups = [
        Group(case=case, repeat=repeat, trials={arm: t.replace(repeat=repeat) for arm, t in trials[case.name].items()})
        for case in plan.cases
        if not case.skipped
        for repeat in repeats[case.name]
    ]
    return tuple(sorted(groups, key=lambda group: group.repeat))


def trials_by_case(plan: Plan, agent: Agent) -> dict[str, dict[str, Trial]]:
    """One trial for each case and arm. Equal ones are numbered, so that they never share a stored transcript."""
    seen: Counter[Hashable] = Counter()
    trials: dict[str, dict[str, Trial]] = {}
    for case in plan.cases:
        trials[case.name] = {}
        for arm in plan.arms_of(case):
            trial = agent.make_trial(plan, case, arm)
            identity = _identity(trial)
            trials[case.name][arm.name] = trial.replace(duplicate=seen[identity])
            seen[identity] += 1
    return trials


def _identity(trial: Trial) -> Hashable:
    # Serialising a large fixture for every scenario and arm would take most of `check`'s time.
    files = frozenset((name, blob.digest, blob.executable, blob.kind) for name, blob in trial.files.items())
    return _digest_without_files(trial), files


def _digest_without_files(trial: Trial) -> str:
    return digest(trial_form(trial.as_first_seen().replace(files={})))
