"""How pages and messages name an arm. The names `treatment` and `control` are only for files and flags."""

from skill_eval.core.plan import Plan
from skill_eval.core.results import Scope
from skill_eval.core.suite import CONTROL, TREATMENT

REPLAYED = "prompt"
"""The kind of subject whose arms are git refs."""


def arm_on(agent: str, arm: str) -> str:
    """The name by which outputs know the control or the treatment of an agent from --against."""
    return f"{CONTROL}:agent:{agent}" if arm == CONTROL else f"agent:{agent}"


def arm_words(name: str, noun: str, description: str = "") -> str:
    """An arm as a phrase that can follow a figure, as in '3 of 5 without the skill'. `noun` is the subject's kind."""
    if noun == REPLAYED:
        return "in the working tree" if description == "working tree" else f"at {description or name}"
    if name == TREATMENT:
        return f"with the {noun}"
    if name == CONTROL:
        return f"without the {noun}"
    if name == f"{CONTROL}-again":
        return f"without the {noun}, again"
    if name.startswith(f"{CONTROL}:"):
        return f"without the {noun} on {name.removeprefix(f'{CONTROL}:')}"
    if description.startswith("the copy in "):
        return f"with {description}"
    if description.startswith("in the style "):
        return description
    if description.startswith(("on ", "at ")):
        return f"with the {noun} {description}"
    return f"with the {noun} at {name}"


def arm_words_in(scope: Scope, name: str) -> str:
    """The phrase for one arm of a run."""
    for agent, program in scope.other_agents.items():
        for arm in (CONTROL, TREATMENT):
            if name == arm_on(agent, arm):
                return f"{arm_words(arm, scope.kind)} on {program}"
    description = next((arm.description for arm in scope.arms if arm.name == name), "")
    return arm_words(name, scope.kind, description)


def arm_words_of(plan: Plan, name: str) -> str:
    """The phrase for one arm of a plan."""
    subject = plan.suite.subject
    return arm_words(name, subject.kind if subject else "skill", plan.arm_named(name).description)


def is_replay(plan: Plan) -> bool:
    """Whether the arms are git refs, of which none is known to be the reader's own edit."""
    return plan.suite.subject is not None and plan.suite.subject.kind == REPLAYED


def case_noun(plan: Plan) -> str:
    return "fixture" if is_replay(plan) else "scenario"
