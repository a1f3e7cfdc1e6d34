"""Builds the scenarios' workspaces as far as --trust allows. The check goes on without those that it cannot build."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from skill_eval.core.case import Case
from skill_eval.core.settings import Permissions
from skill_eval.core.suite import Suite
from skill_eval.execution.packages import installed
from skill_eval.system.disk import remove_tree
from skill_eval.workflows.environments import WorkspaceBuilder


def needs_trust(case: Case, permissions: Permissions) -> bool:
    """Whether the workspace is built by a script that may not be run."""
    has_scaffold = case.environment.scaffold is not None and permissions.scaffold is None
    return not permissions.trust and (has_scaffold or case.environment.setup_command is not None)


def lacks_script(case: Case, permissions: Permissions) -> bool:
    scaffold = case.environment.scaffold
    return scaffold is not None and permissions.runs_scaffolds and not scaffold.path.is_file()


def unprepared_scenarios(suite: Suite, permissions: Permissions) -> set[str]:
    """The scenarios whose workspace may lack files. An absent input that no case lists could be any one's."""
    return {
        case.name
        for case in suite.scenarios
        if suite.blockers or case.blockers or lacks_script(case, permissions) or needs_trust(case, permissions)
    }


@contextmanager
def with_workspaces(suite: Suite, permissions: Permissions, say: Callable[[str], None]) -> Iterator[Suite]:
    """The suite with what its scripts make. The files can be read until the block ends. Raises UsageError."""
    folder = Path(tempfile.mkdtemp(prefix="scaffolds-")).resolve()
    to_build = {case.name for case in suite.scenarios} - unprepared_scenarios(suite, permissions)
    builder = WorkspaceBuilder(folder, permissions.runs_scaffolds)
    try:
        cases = (_built(case, builder, say) if case.name in to_build else case for case in suite.cases)
        yield suite.replace(cases=tuple(cases))
    finally:
        remove_tree(folder)


def _built(case: Case, builder: WorkspaceBuilder, say: Callable[[str], None]) -> Case:
    if case.environment.setup_command:
        case = case.with_environment(toolbox=installed(case.environment.toolbox, say))
    return builder.build(case)
