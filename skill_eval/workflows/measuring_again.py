"""The command that measures saved results again, now that the refs among its flags may have moved."""

from collections.abc import Iterable

from skill_eval.agents.registry import CHOICES, check_agent
from skill_eval.core.agent import DEFAULT_AGENT, agent_named_by
from skill_eval.core.command import Command
from skill_eval.core.errors import UsageError
from skill_eval.core.results import Results
from skill_eval.core.suite import Suite
from skill_eval.project.against import arm_against, is_a_setting
from skill_eval.project.config import configured_agent
from skill_eval.project.versions import ref_of_version
from skill_eval.report.commands import again_from


def command_to_measure_again(results: Results, suite: Suite | None) -> Command:
    """`suite` is the set and the subject as they are now, if they load."""
    command = again_from(results)
    if command.takes("agent") and results.technical.scope.agent == DEFAULT_AGENT != configured_agent():
        command = command.but(agent=DEFAULT_AGENT)
    if suite and suite.subject and (against := command.options.get("against")):
        return command.but(against=worth_comparing(against, results, suite))
    return command


def also_on(command: Command, agents: Iterable[str]) -> Command:
    """The run with these agents added, by their saved names. That of an acp:COMMAND does not tell the command."""
    added = [f"agent:{name}" for name in agents if name in CHOICES]
    return command.but(against=tuple(dict.fromkeys([*(command.options.get("against") or ()), *added])))


def worth_comparing(against: Iterable[str], results: Results, suite: Suite) -> tuple[str, ...]:
    """The values of --against that can still be had.

    One that is now the subject's own text gives way to the commit that the results measured, if there is one.
    """
    assert suite.subject
    now, measured = suite.subject.digest, results.technical.scope.skill_digest
    kept = []
    for value in against:
        try:
            if (agent := agent_named_by(value)) is not None:
                check_agent(agent)
                kept.append(value)
                continue
            version = arm_against(value, suite).subject
        except UsageError:
            continue
        if is_a_setting(value) or version is None or version.digest != now:
            kept.append(value)
        elif measured != now and (ref := ref_of_version(measured, suite)):
            kept.append(ref)
    return tuple(dict.fromkeys(kept))
