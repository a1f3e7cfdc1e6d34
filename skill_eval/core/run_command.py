"""The command that makes a run's trials again: from the run's settings, and in the form that results keep."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.command import OPTIONS_OF, Command
from skill_eval.core.plan import Plan
from skill_eval.core.settings import Options, Settings
from skill_eval.core.suite import DEFAULT_KIND, Suite

MAY_BE_PATHS = ("evals", "corpus", "repo", "baseline", "repos", "prompts", "against", "local")
_STYLE = re.compile(r"style[:=]", re.I)


def command_for(suite: Suite, settings: Settings) -> Command:
    """The `run`, `review` or `replay` that measures this suite with these settings, from the current folder."""
    command = portable_command(suite, settings)
    return (
        replace(command, arguments=(target_here(suite),)) if command.arguments == (_saved_target(suite),) else command
    )


def portable_command(suite: Suite, settings: Settings) -> Command:
    """The same for advice that is saved. Its target works in the suite's own repository, in any clone of it."""
    name = "run" if suite.kind == DEFAULT_KIND else suite.kind
    options = options_of(settings) | suite.own_options
    target, subject, selection = suite.own_target or _saved_target(suite), suite.subject, settings.selection
    if name == "replay":
        options["git_history"] = bool(settings.permissions.allow_tools)
    if name != "run":
        options = {option: value for option, value in options.items() if option in OPTIONS_OF[name]}
    elif subject and (selection.evals or (selection.eval_dir and subject.path in suite.folder.parents)):
        target = str(subject.path)  # the set's path need not lead to the subject
    return with_paths(Command(name, (_from_here(target),), options), _from_here)


def target_here(suite: Suite) -> str:
    """What reaches the suite from the current folder. For a skill in another repository, that is a path."""
    target, subject, top = _saved_target(suite), suite.subject, top_of_here()
    places = (suite.project, suite.folder)
    is_users_own = target.startswith("~") or os.path.lexists(Path.home() / ".claude/skills" / target)
    if suite.kind != DEFAULT_KIND or is_users_own or any(place and place.is_relative_to(top) for place in places):
        return target
    is_subjects_own = subject is not None and suite.source is None and suite.folder == subject.path / "evals"
    return _from_here(str(suite.folder.parent if is_subjects_own else suite.source or suite.folder))


def as_typed_here(text: str, suite: Suite) -> str:
    """Saved advice, with the target of each command as it is typed in the current folder."""
    saved, here = shlex.quote(_saved_target(suite)), shlex.quote(target_here(suite))
    return re.sub(rf"(\bskill-eval [a-z]+ ){re.escape(saved)}(?![^\s`])", lambda found: found[1] + here, text)


def _saved_target(suite: Suite) -> str:
    return suite.name if suite.kind == "review" else suite.target or suite.name


def options_of(settings: Settings) -> dict[str, Any]:
    """The options that a later command has to repeat. One that was asked for counts even at its default."""
    groups = (settings.selection, settings.comparison, settings.models, settings.permissions, settings.limits)
    values = {name: value for group in (*groups, settings.reporting) for name, value in group}
    if "judge_model" not in settings.given and settings.models.agent != DEFAULT_AGENT:
        del values["judge_model"]  # it is the configuration's, and as a flag it would name a model of this agent's
    return {
        name: values[name]
        for name in OPTIONS_OF["run"]
        if name in values
        and name != "strict"
        and (name in settings.given or values[name] != Options.model_fields[name].default)
    }


def saved_flags(plan: Plan) -> list[str]:
    """What results keep of the command. Paths start at the top of the repository, and those that leave it are left out."""
    suite, refs = plan.suite, {arm.name for arm in plan.arms if arm.commit}
    command = portable_command(suite, plan.settings).without("max_cost_usd", "max_tokens")
    command = with_paths(command, lambda path: path if path in refs else _from_top(path))
    target = _from_top(command.arguments[0]) if command.arguments != (_saved_target(suite),) else None
    return [_as_target(target), *command.flags] if target else command.flags


def with_paths(command: Command, change: Callable[[str], str | None]) -> Command:
    """The command with `change` applied to each value that may be a path. None leaves the value out."""

    def changed(value: str) -> str | None:
        prefix = found[0] if (found := _STYLE.match(value)) else ""
        path = change(value.removeprefix(prefix))
        return path and prefix + path

    options = dict(command.options)
    for name in MAY_BE_PATHS:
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


def names_a_file(path: Path) -> bool:
    """Whether a value is a path or a glob of files, and not a name or a git ref."""
    return os.path.lexists(path.parent if set(path.name) & set("*?[") else path)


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
    if not names_a_file(Path(value)):
        return value
    path, top = Path(value).resolve(), top_of_here()
    if not path.is_relative_to(top):
        return None
    return value if top == Path.cwd().resolve() else _as_target(relative_to(path, top))


def _as_target(path: str) -> str:
    """A relative path in a form that is not taken for a name, a git ref, a flag or a home folder."""
    is_mistakable = Path(path).name == path or path.startswith(("-", "~"))
    return f"./{path}" if is_mistakable and path != ".." else path
