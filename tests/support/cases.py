"""Builds cases and their first round of trials, for tests that need no files."""

from skill_eval.agents.registry import agent_for
from skill_eval.core.case import Case, Conversation, Environment
from skill_eval.engine.rounds import first_round


def make_case(name="case", prompts=("Go.",), files=None, **more):
    return Case(
        name=name, conversation=Conversation(prompts=prompts), environment=Environment(files=files or {}), **more
    )


def round_of(plan):
    return first_round(plan, agent_for(plan.settings))
