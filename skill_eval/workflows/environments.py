"""Builds the cases' environments: packages, scaffold scripts and `run` commands. This lies between planning and running."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from skill_eval.agents.registry import agent_for
from skill_eval.core.case import Case, Environment
from skill_eval.core.digests import toolbox_form, tree_form
from skill_eval.core.plan import Plan
from skill_eval.core.record import digest
from skill_eval.core.toolbox import Toolbox
from skill_eval.engine.blockers import refuse_if_blocked
from skill_eval.engine.environments import with_inline_requirements
from skill_eval.execution.packages import installed
from skill_eval.execution.setup_scripts import scaffolded, set_up
from skill_eval.project.leaks import Leaks
from skill_eval.project.shared_inputs import refuse_leaks
from skill_eval.system.disk import remove_tree


@contextmanager
def with_environments(plan: Plan, say: Callable[[str], None] = lambda line: None) -> Iterator[Plan]:
    """The plan with its environments built. Their files can be read until the block ends. Raises UsageError."""
    with ExitStack() as stack:
        own, *others = [stack.enter_context(_built(each.replace(others=()), say)) for each in plan.on_each_agent]
        yield own.replace(others=tuple(others))


@contextmanager
def _built(plan: Plan, say: Callable[[str], None]) -> Iterator[Plan]:
    plan = with_inline_requirements(plan, agent_for(plan.settings))
    cases = [_with_toolbox(case, installed(case.environment.toolbox, say)) for case in plan.cases]
    runs_scaffolds = plan.settings.permissions.runs_scaffolds
    if not any((runs_scaffolds and case.environment.scaffold) or case.environment.setup_command for case in cases):
        yield plan.replace(cases=tuple(cases))
        return
    assert plan.suite.subject
    folder = Path(tempfile.mkdtemp(prefix="scaffolds-")).resolve()
    try:
        builder = WorkspaceBuilder(folder, runs_scaffolds)
        built = plan.replace(cases=tuple(map(builder.build, cases)))
        # What a script made has to pass the same checks as what a set plants.
        refuse_leaks(Leaks(plan.suite, plan.suite.subject), built.cases, plan.compared)
        refuse_if_blocked(built, agent_for(plan.settings))
        yield built
    finally:
        remove_tree(folder)


def _with_toolbox(case: Case, toolbox: Toolbox) -> Case:
    return case if toolbox == case.environment.toolbox else case.with_environment(toolbox=toolbox)


class WorkspaceBuilder:
    """Runs a case's scaffold script and its `run` command. What they make stays in `folder`."""

    def __init__(self, folder: Path, runs_scaffolds: bool) -> None:
        self._folder, self._runs_scaffolds = folder, runs_scaffolds
        self._set_up: dict[str, Environment] = {}

    def build(self, case: Case) -> Case:
        if case.environment.scaffold and self._runs_scaffolds:
            case = case.replace(environment=scaffolded(case, Path(tempfile.mkdtemp(dir=self._folder))))
        start = case.environment
        if not start.setup_command:
            return case
        # Scenarios that share a setup block often start alike, and the command then runs once for them all.
        toolbox = toolbox_form(start.toolbox, tree_form)
        key = digest(start.setup_command.digest, tree_form(start.files), start.repository_key, start.variables, toolbox)
        if key not in self._set_up:
            self._set_up[key] = set_up(case, Path(tempfile.mkdtemp(dir=self._folder)))
        made = self._set_up[key]
        return case.with_environment(files=made.files, repository=made.repository, repository_key=made.repository_key)
