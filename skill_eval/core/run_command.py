"""The command that makes a run's trials again: from the run's settings, and in the form that results keep."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from skill_eval.core.command import OPTIONS_OF, Command
from skill_eval.core.plan import Plan
from skill_eval.core.settings import Options, Settings
from skill_eval.core.suite import DEFAULT_KIND, Suite

PATH_OPTIONS = ("evals", "corpus", "repo", "baseline", "repos", "prompts")
_MAY_BE_PATHS = ("against", "local")
_STYLE = re.compile(r"style[:=]", re.I)


def command_for(suite: Suite, settings: Settings) -> Command:
    """The `run`, `review` or `replay` that measures this suite with these settings, from the current folder.

    It holds no absolute path, since advice is saved with the results.
    """
    name = "run" if suite.kind == DEFAULT_KIND else suite.kind
    options = options_of(settings) | suite.own_options
    target = suite.own_target or suite.target or suite.name
    if name == "review":
        target = suite.own_target or suite.name
    if name == "replay":
        options["git_history"] = bool(settings.permissions.allow_tools)
    if name != "run":
        options = {option: value for option, value in options.items() if option in OPTIONS_OF[name]}
    elif settings.selection.evals and suite.subject:
        target = _as_target(_from_here(str(suite.subject.path)))  # the set's path need not lead to the subject
    elif settings.selection.eval_dir and suite.subject and suite.subject.path in suite.folder.parents:
        target = _as_target(_from_here(str(suite.subject.path)))
    return with_paths(Command(name, (_from_here(target),), options), _from_here)


def options_of(settings: Settings) -> dict[str, Any]:
    """The options that a later command has to repeat. One that was asked for counts even at its default."""
    groups = (settings.selection, settings.comparison, settings.models, settings.permissions, settings.limits)
    values = {name: value for group in (*groups, settings.reporting) for name, value in group}
    return {
        name: values[name]
        for name in OPTIONS_OF["run"]
        if name in values and (name in settings.given or values[name] != Options.model_fields[name].default)
    }


def saved_flags(plan: Plan) -> list[str]:
    """What results keep of the command. Paths start at the top of the repository, and those that leave it are left out."""
    suite, refs = plan.suite, {arm.name for arm in plan.arms if arm.commit}
    command = command_for(suite, plan.settings).without("max_cost_usd")
    command = with_paths(command, lambda path: path if path in refs else _from_top(path))
    usual = suite.name if command.name == "review" else suite.target or suite.name
    target = _from_top(command.arguments[0]) if command.arguments != (usual,) else None
    return [_as_target(target), *command.flags] if target else command.flags


def with_paths(command: Command, change: Callable[[str], str | None]) -> Command:
    """The command with `change` applied to each value that may be a path. None leaves the value out."""

    def changed(value: str) -> str | None:
        prefix = found[0] if (found := _STYLE.match(value)) else ""
        path = change(value.removeprefix(prefix))
        return path and prefix + path

    options = dict(command.options)
    for name in (*PATH_OPTIONS, *_MAY_BE_PATHS):
        value = options.get(name)
        if isinstance(value, tuple):
            options[name] = tuple(filter(None, map(changed, value)))
        elif value:
            options[name] = change(os.fspath(value)) or ("" if name == "local" else None)
    return replace(command, options=options)


def top_of_here() -> Path:
    """The top of the repository that the current folder is in, or else that folder."""
    here = Path.cwd().resolve()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def relative_to(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # it is on another drive
        return path.as_posix()


def _from_here(value: str) -> str:
    if not Path(value).is_absolute():
        return value
    return _as_target(relative_to(Path(value).resolve(), Path.cwd().resolve()))


def _from_top(value: str) -> str | None:
    if value.startswith("~"):
        return None
    if not os.path.lexists(value) and not os.path.lexists(Path(value).parent if "*" in value else ""):
        return value
    path, top = Path(value).resolve(), top_of_here()
    if not path.is_relative_to(top):
        return None
    return value if top == Path.cwd().resolve() else _as_target(relative_to(path, top))


def _as_target(path: str) -> str:
    """A relative path in a form that is not taken for a name, a git ref, a flag or a home folder."""
    is_mistakable = Path(path).name == path or path.startswith(("-", "~"))
    return f"./{path}" if is_mistakable and path != ".." else path
