"""Which suites a command was asked about."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.project.changes import changed_since
from skill_eval.project.loading import load_suite
from skill_eval.project.target import Target, every_target, locate


def select(
    names: Sequence[str | PathLike[str]] | None, everything: bool, settings: Settings, changed: str | None = None
) -> list[Target]:
    """The targets for the given names, --all or --changed. With none of those, the set in the current folder."""
    evals, eval_dir = settings.selection.evals, settings.selection.eval_dir
    targets = [locate(name, evals, eval_dir=eval_dir) for name in names or ()]
    if changed is not None:
        touched = [target for target in map(locate, changed_since(changed)) if target.has_set]
        return [target for target in touched if not targets or target in targets]
    if everything:
        targets += [target for target in every_target() if target.has_set]
        if not targets:
            raise UsageError("No skill in this project has an eval set. Write one: skill-eval init SKILL")
    if targets:
        return list(dict.fromkeys(targets))
    here = locate(Path.cwd(), evals, eval_dir=eval_dir)
    if not here.has_set:
        raise UsageError("Name a skill, or pass --all.")
    return [here]


def load_all(targets: Sequence[Target]) -> list[Suite]:
    """The targets' suites. All are loaded before any is run, so that no mistake surfaces after money is spent."""
    suites, errors = [], []
    for target in targets:
        try:
            suites.append(load_suite(target))
        except UsageError as error:
            errors.append(str(error))
    if errors:
        raise UsageError("\n".join(errors))
    return suites
