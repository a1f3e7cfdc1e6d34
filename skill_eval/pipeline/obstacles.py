"""What keeps a plan from running, and what its reader should know if it does."""

from collections.abc import Iterator
from importlib.util import find_spec

from skill_eval.model.checks import Command
from skill_eval.model.measurement import Plan
from skill_eval.model.suite import GRANTED_TOOLS
from skill_eval.model.text import is_unicode
from skill_eval.model.wording import listed
from skill_eval.running.sandbox import why_no_sandbox


def obstacles(plan: Plan) -> Iterator[str]:
    yield from plan.suite.blockers
    yield from (blocker for case in plan.cases for blocker in case.blockers)
    yield from _untrusted(plan)
    yield from _unsavable_names(plan)
    settings, name = plan.settings, plan.suite.name
    tools = {tool: group.case.name for group in plan.groups for trial in group.trials.values() for tool in trial.tools}
    if wanted := [tool for tool in GRANTED_TOOLS if tool in tools and tool not in settings.allowed_tools]:
        yield f"'{tools[wanted[0]]}' uses {listed(wanted)}. To allow that, add --allow-tools {','.join(wanted)}."
    elif "Bash" in tools and settings.sandbox and not settings.cluster and (why := why_no_sandbox()):
        yield f"Bash needs Claude Code's sandbox: {why}\nOr pass --no-sandbox, which lets the agent reach your files, key and network."
    elif _commands(plan) and settings.sandbox and (why := why_no_sandbox()):
        yield f"A command check needs a sandbox: {why}\nOr pass --no-sandbox, which runs the agent's code unfenced."
    if settings.cluster and settings.local is not None:
        yield "--cluster does not go with --local, whose model is on this machine. Drop one."
    elif settings.cluster and find_spec("distributed") is None:
        yield "--cluster needs Dask. Install skill-eval with its `cluster` extra."
    for case in plan.scenarios:
        if any(path.startswith(f".claude/skills/{name}/") for path in case.files):
            yield f"'{case.name}' plants .claude/skills/{name}, which would give the control the skill. Remove it."
    if settings.local is not None and settings.load == "natural":
        yield "The local model cannot call tools, so it cannot load a skill. Drop --load natural or --local."


def _unsavable_names(plan: Plan) -> Iterator[str]:
    """Results are UTF-8, and these names can come from folders whose names are not."""
    suite = plan.suite
    names = [suite.name, suite.target, *suite.warnings]
    names += [case.name for case in plan.cases] + [row.name for row in suite.rows] + [arm.name for arm in plan.arms]
    if name := next((name for name in names if not is_unicode(name)), None):
        yield f"'{name}' holds a name that is not UTF-8, so the results could not be saved. Rename the file or folder."


def _commands(plan: Plan) -> list[str]:
    return [
        row.name for row in plan.suite.rows if isinstance(row.check, Command) and any(map(row.applies_to, plan.cases))
    ]


def _untrusted(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    scripted = [case for case in plan.cases if case.scaffold]
    if scripted and settings.scaffold is None and not settings.trust:
        yield (
            f"A scaffold script builds the workspace of {listed([case.name for case in scripted])}, and runs as you. "
            "Read it, then add --trust. Or add --no-scaffold to start from an empty workspace."
        )
    for case in scripted if settings.runs_scaffolds else ():
        if case.scaffold and not case.scaffold.path.is_file():
            yield f"The scaffold script of '{case.name}', {case.scaffold.path.name}, does not exist. Add it."
    if not settings.trust and (commands := _commands(plan)):
        yield f"The set runs a command of its own for {listed(commands)}. Read it, then add --trust."
    plugins = [*(arm.subject for arm in plan.arms), *(plugin for case in plan.cases for plugin in case.plugins or ())]
    hooked = sorted({plugin.name for plugin in plugins if plugin and plugin.has_hooks})
    if hooked and not settings.runs_hooks and settings.local is None:
        yield f"The hooks of {listed(hooked)} run as you, outside any sandbox. Read them, then add --trust."


def cautions(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    denied = {t: case.name for case in plan.cases for t in case.wished_tools if t not in settings.allowed_tools}
    if denied and settings.local is None:
        cases = listed(list(dict.fromkeys(denied.values())))
        yield f"Not granted, though {cases} asks for it: {listed(list(denied))}. Add --allow-tools {','.join(denied)}."
    is_plugin = plan.suite.subject and plan.suite.subject.kind == "plugin"
    if is_plugin and settings.was_given("load") and settings.load == "injected" and settings.local is None:
        yield "--load injected has no effect on a plugin, which is always installed."
    if settings.scaffold is False and (bare := [case.name for case in plan.cases if case.scaffold]):
        yield f"Run without the scaffold script, on an empty workspace: {listed(bare)}."
    if settings.local is not None and (toolless := [c.name for c in plan.cases if c.mocks or c.beside or c.answers]):
        yield f"The local model gets no mocks, history, added folders or questions: {listed(toolless)}."
