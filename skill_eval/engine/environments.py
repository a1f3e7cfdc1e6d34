"""What the cases' environments need before a run: trust, this machine's programs, and the packages of scripts."""

import re
import shutil
from collections.abc import Iterator

from skill_eval.agents.protocol import Agent
from skill_eval.content.inline_requirements import inline_requirements
from skill_eval.core.case import Case, Environment
from skill_eval.core.plan import Plan
from skill_eval.core.toolbox import Toolbox
from skill_eval.core.trial import Trial
from skill_eval.core.wording import listed
from skill_eval.execution.programs import missing_programs

Scripts = dict[tuple[str, ...], str]
"""From a list of requirements to the name of a script that declares them."""


def needs_trust(plan: Plan) -> bool:
    return bool(_keys_to_trust(plan))


def _keys_to_trust(plan: Plan) -> dict[str, str]:
    """Each such key of the setup blocks, with a scenario that has it."""
    return {key: case.name for case in plan.scenarios for key in _keys_used(case.environment) if key in _EFFECTS}


def environment_blockers(plan: Plan) -> Iterator[str]:
    keys = _keys_to_trust(plan)
    if keys and not plan.settings.permissions.trust:
        names, effects = (
            listed([f"`{key}`" for key in keys]),
            listed(list(dict.fromkeys(map(_EFFECTS.__getitem__, keys)))),
        )
        yield f"The setup of '{next(iter(keys.values()))}' has {names}, so it {effects}. Read it, then add --trust."
    missing = {name: case.name for case in plan.scenarios for name in missing_programs(case.environment.toolbox)}
    # On a cluster, each machine looks for itself before its first request.
    if not plan.settings.execution.cluster:
        for name, case_name in missing.items():
            yield f"'{case_name}' requires {name}, which is not on PATH. Install it, or add its folder to PATH."


_EFFECTS = {
    "run": "runs a command as you",
    "python": "installs packages",
    "node": "installs packages",
    "network": "lets commands reach the network",
}
"""The keys that need --trust, and why."""


def _keys_used(environment: Environment) -> list[str]:
    toolbox = environment.toolbox
    values = {
        "run": environment.setup_command,
        "path": toolbox.path,
        "python": toolbox.python.wanted,
        "node": toolbox.node.wanted,
        "requires": toolbox.requires,
        "network": environment.hosts,
    }
    return [key for key, value in values.items() if value]


def environment_warnings(plan: Plan, agent: Agent) -> Iterator[str]:
    if not plan.settings.permissions.trust:
        scripts = {name for case in plan.scenarios for needs, name in _scripts_in(plan, case, agent).items() if needs}
        if scripts:
            yield f"The packages that {listed(sorted(scripts))} declares inline are not installed. Add --trust to install them."
    has_commands = any(row.check.type == "command" for row in plan.suite.rows)
    for case in plan.scenarios:
        idle = [key for key in _keys_used(case.environment) if key != "run"]
        if has_commands or case.environment.setup_command or case.environment.servers:
            idle = [key for key in idle if key == "network"]
        if idle and not agent.make_trial(plan, case, plan.arms[-1]).runs_commands:
            yield (
                f"In '{case.name}', {listed([f'`{key}`' for key in idle])} has no effect, since the agent cannot run "
                "commands. Add a shell to the scenario's `tools`."
            )
            return


def with_inline_requirements(plan: Plan, agent: Agent) -> Plan:
    """The plan with the packages of its PEP 723 scripts in every arm's toolbox, if the set is trusted."""
    if not plan.settings.permissions.trust:
        return plan
    cases = []
    for case in plan.cases:
        toolbox = case.environment.toolbox
        if case.is_scenario and (scripts := _scripts_in(plan, case, agent)):
            toolbox = toolbox.replace(python=toolbox.python.replace(inline=tuple(scripts)))
            if any(_mentions_uv(agent.make_trial(plan, case, arm)) for arm in plan.arms_of(case)):
                toolbox = _with_uv(toolbox, is_here=not plan.settings.execution.cluster and bool(shutil.which("uv")))
            case = case.with_environment(toolbox=toolbox)
        cases.append(case)
    return plan.replace(cases=tuple(cases))


def _mentions_uv(trial: Trial) -> bool:
    files = trial.context | trial.outside_files
    texts = [blob.text(limit=200_000) for path, blob in files.items() if path.endswith((".md", ".py", ".sh"))]
    return any(re.search(r"\buv run\b", text) for text in (trial.instructions, *trial.prompts, *texts))


def _with_uv(toolbox: Toolbox, is_here: bool) -> Toolbox:
    """Adds this machine's uv, or else the package."""
    if is_here:
        return toolbox.replace(requires=(*toolbox.requires, "uv"))
    return toolbox.replace(python=toolbox.python.replace(wanted=(*toolbox.python.wanted, "uv")))


def _scripts_in(plan: Plan, case: Case, agent: Agent) -> Scripts:
    """The scripts that the case's trials could run. Those of the arm under test come last, so their versions win."""
    scripts: Scripts = {}
    for arm in sorted(plan.arms_of(case), key=lambda arm: arm.name == plan.focus):
        trial = agent.make_trial(plan, case, arm)
        if not trial.runs_commands:
            continue
        planted = {} if trial.is_large else trial.files
        for tree in (planted, *trial.toolbox.path, trial.outside_files, trial.context):
            for path, blob in tree.items():
                if (needs := inline_requirements(path, blob)) is not None:
                    scripts.pop(needs, None)
                    scripts[needs] = path.rpartition("/")[2]
    return scripts
