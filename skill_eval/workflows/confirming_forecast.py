"""The most that confirming trials could add to a run."""

from skill_eval.agents.protocol import Agent
from skill_eval.analysis.confirmation import most_pairs
from skill_eval.core.plan import Group, Plan, Round
from skill_eval.engine.estimate import estimate
from skill_eval.engine.rounds import confirming_arms


def most_confirming(plan: Plan, first: Round, agent: Agent) -> Round:
    """The confirming trials if every suspect took all of its looks, in the dearest cases. `first` has the ordinary ones."""

    def price(group: Group) -> float:
        return sum(estimate(plan, Round(groups=(group,)), agent).values())

    groups: list[Group] = []
    for arm in plan.settled_arms:
        pairs = [_pair_with(arm, group, plan) for group in first.groups if group.repeat == 0 and arm in group.trials]
        for is_scenario in (True, False):
            dearest_first = sorted((each for each in pairs if each.case.is_scenario == is_scenario), key=price)[::-1]
            for group, count in zip(dearest_first, most_pairs(len(dearest_first)), strict=True):
                groups += [group] * count
    return Round(groups=tuple(groups), is_confirming=True)


def _pair_with(arm: str, group: Group, plan: Plan) -> Group:
    return group.replace(trials={name: group.trials[name] for name in confirming_arms(plan, group.case, [arm])})
