"""What the subject does on one agent, from that agent's own figures and no other's."""

from skill_eval.analysis.models import effect_on
from skill_eval.analysis.scores import Scores
from skill_eval.core.arm_names import arm_on
from skill_eval.core.results import AgentEffect, Delta, Gate, Technical
from skill_eval.core.suite import CONTROL, TREATMENT


def agent_effect(technical: Technical, scores: Scores) -> AgentEffect:
    """Its arms have the names that they have in the agent's own plan."""
    plan, scope = scores.plan, technical.scope
    effect = AgentEffect(
        agent=plan.agent.name,
        program=plan.agent.program,
        version=scope.cli_version,
        model=scope.model,
        arm=TREATMENT,
        control=CONTROL,
        delta=None,
        gates=technical.hard_gates,
        triggers=technical.triggers.replace(cases=[], against=[]),
        not_measured=[item for item in technical.pending if item.is_beyond_agent],
    )
    if not plan.scenarios:
        return effect.replace(no_delta="no_scenario")
    if not any(case.name in plan.compared for case in plan.scenarios):
        return effect.replace(no_delta="no_control")
    found = effect_on(plan.arm_named(TREATMENT), technical, scores)
    return effect.replace(
        delta=found.delta,
        no_delta=found.not_measured,
        with_subject=found.with_subject,
        without_subject=found.without_subject,
    )


def other_agent_effect(technical: Technical, scores: Scores) -> AgentEffect:
    """The same for an agent from --against: with its trials, and with its arms under names of their own."""
    effect = agent_effect(technical, scores)
    names = {arm: arm_on(effect.agent, arm) for arm in (TREATMENT, CONTROL)}

    def of_delta(delta: Delta) -> Delta:
        return delta.replace(arm=names[delta.arm], against=names[delta.against])

    def of_gate(gate: Gate) -> Gate:
        return gate.replace(shown_by=gate.shown_by and gate.shown_by.replace(arm=names[gate.shown_by.arm]))

    return effect.replace(
        arm=names[TREATMENT],
        control=names[CONTROL],
        delta=effect.delta and of_delta(effect.delta),
        gates=list(map(of_gate, effect.gates)),
        triggers=technical.triggers,
        breaches=technical.breaches,
        arms=[arm.replace(name=names[arm.name]) for arm in technical.arms],
        cases=[
            case.replace(
                arms={names[arm]: trials for arm, trials in case.arms.items()}, deltas=list(map(of_delta, case.deltas))
            )
            for case in technical.cases
        ],
    )
