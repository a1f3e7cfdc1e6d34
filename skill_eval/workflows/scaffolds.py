"""Builds the workspaces of the cases that have a scaffold script. This step lies between planning and running."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skill_eval.agents.registry import agent_for
from skill_eval.core.plan import Plan
from skill_eval.engine.blockers import refuse_if_blocked
from skill_eval.execution.scripts import scaffolded
from skill_eval.project.leaks import Leaks
from skill_eval.project.shared_inputs import refuse_leaks
from skill_eval.system.disk import remove_tree


@contextmanager
def with_scaffolds(plan: Plan) -> Iterator[Plan]:
    """The plan with its workspaces built. Their files can be read until the block ends."""
    if not (plan.settings.permissions.runs_scaffolds and any(case.environment.scaffold for case in plan.cases)):
        yield plan
        return
    assert plan.suite.subject
    folder = Path(tempfile.mkdtemp(prefix="scaffolds-")).resolve()
    try:
        cases = [
            scaffolded(case, folder / str(number)) if case.environment.scaffold else case
            for number, case in enumerate(plan.cases)
        ]
        built = plan.replace(cases=tuple(cases))
        # What a script made has to pass the same checks as what a set plants.
        refuse_leaks(Leaks(plan.suite, plan.suite.subject), cases, plan.compared)
        refuse_if_blocked(built, agent_for(plan.settings))
        yield built
    finally:
        remove_tree(folder)
