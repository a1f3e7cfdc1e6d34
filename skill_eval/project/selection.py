"""Which suites a command was asked about."""

import os
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.wording import listed
from skill_eval.project.loading import init_command, load_suite
from skill_eval.project.saved_target import distinct_names
from skill_eval.project.skips import Skips
from skill_eval.project.target import Target, every_target, locate


def select(
    names: Sequence[str | PathLike[str]] | None,
    everything: bool,
    settings: Settings,
    changed: str | None,
    skips: Skips,
) -> list[Target]:
    """The targets for the given names, --all or --changed. With none of those, the set in the current folder."""
    evals, eval_dir = settings.selection.evals, settings.selection.eval_dir
    targets = []
    for name in dict.fromkeys(os.fspath(name) for name in names or ()):
        with skips.on_error(name):
            targets.append(locate(name, evals, eval_dir=eval_dir))
    if changed is not None:
        from skill_eval.project.changes import changed_since  # it brings in much that a named target does not need

        touched = changed_since(changed, settings.comparison.project_rules)
        return [target for target in touched if not names or _is_among(target, targets)]
    if everything:
        in_project = every_target()
        targets += [target for target in in_project if target.has_set]
        if not targets and not skips.found:
            raise UsageError(_why_no_set(in_project))
    if targets or names:
        return list(dict.fromkeys(targets))
    here = locate(Path.cwd(), evals, eval_dir=eval_dir)
    if not here.has_set:
        raise UsageError("Name a skill, or pass --all.")
    return [here]


def _why_no_set(targets: Sequence[Target]) -> str:
    if not targets:
        return "This project has no skill, and so no eval set. Go to a project that has one, or give a skill's path."
    first = targets[0]
    return f"No skill in this project has an eval set. Write one, such as for {first.name}: {init_command(first)}"


def _is_among(target: Target, named: Sequence[Target]) -> bool:
    return any(target == other or target.source in other.sets_of_skill for other in named)


def load_all(targets: Sequence[Target], skips: Skips) -> list[Suite]:
    """The suites that load. All are loaded before any is run, so that no mistake surfaces after money is spent."""
    suites = []
    for target, name in zip(targets, distinct_names(targets), strict=True):
        with skips.on_error(name):
            suites.append(load_suite(target))
    if not suites:
        skips.raise_if_any()
    return suites


def with_prompts_to_run(suites: list[Suite], settings: Settings, say: Callable[[str], None]) -> list[Suite]:
    """Of all a project's sets, those that `--only triggers` is about. If there is none, each is left to say why."""
    idle = [suite for suite in suites if not suite.triggers or (suite.subject and suite.subject.no_trigger)]
    if settings.selection.only != "triggers" or len(idle) in (0, len(suites)):
        return suites
    say(f"Passed over, with no trigger prompt to run: {listed([suite.name for suite in idle], most=20)}.")
    return [suite for suite in suites if not any(suite is each for each in idle)]
