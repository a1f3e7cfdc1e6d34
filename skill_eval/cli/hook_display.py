"""What the commit hook tells a person to do about a skill that it refuses."""

import os
import shlex
from pathlib import Path

from skill_eval.cli.console import say, say_status
from skill_eval.core.command import Command
from skill_eval.core.errors import short_path
from skill_eval.core.run_command import relative_to, with_paths
from skill_eval.core.settings import Settings
from skill_eval.core.wording import listed
from skill_eval.project.configured_agent import folder_name_of
from skill_eval.project.names import unlike_a_name
from skill_eval.storage.folders import output_folder
from skill_eval.system.git import current_index
from skill_eval.workflows.hook_advice import HookAdvice, hook_advice
from skill_eval.workflows.precommit import StagedSkill, commits_only_paths


def explain(skill: StagedSkill, status: str, settings: Settings) -> None:
    first_line, *details = f"{skill.folder.name}: {skill.problem}".split("\n")
    say_status(status, first_line)
    for line in details:
        say(f"  - {line.strip()}")  # each on its own line, since it may end in a command
    if skill.is_in_merge:
        return
    if skill.suite is None:
        say(f"Mend it and stage it. To check it: {Command('check', (skill.target,))}")
        return
    advice = hook_advice(skill, skill.suite, settings)
    if advice.in_the_way:
        keys = listed([f"`{name}`" for name in advice.in_the_way])
        say(f"Take {keys} out of the configuration: such a run does not replace the saved results.")
    say("Mend the skill and stage it, then run:" if skill.failed else "Run:")
    outputs = output_folder(skill.suite.folder, folder_name_of(settings.models.agent))
    say(f"  {_run_and_stage(advice.command, outputs, settings)}")
    if advice.added_permissions:
        flags = shlex.join(advice.added_permissions)
        say(f"That has {flags}, which the staged results or the set ask for. Read the skill and its set first.")
    if skill.failed and skill.has_confirmed_loss:
        say("If the trade-off is meant, see 'What to do' in RESULTS.md.")
    if skill.edited_since:
        say("That measures the working tree, which has unstaged changes to its files. Stage or stash them first.")
        if staged_only := _on_the_index(advice):
            say(f"Or measure only what is staged: {_where_typed(staged_only)}")


def say_staged(outputs: Path) -> None:
    say(f"Staged the results in {short_path(outputs)}.")
    if commits_only_paths(current_index()[1]):
        say(f"A commit of named paths leaves the old results in git's index. After it, run: {_git_add(outputs)}")


def _run_and_stage(command: Command, outputs: Path, settings: Settings) -> str:
    # Under a configured `strict`, a WARN would exit 1 and so stage nothing, though the hook takes it.
    command = command.but(strict=False) if settings.reporting.strict else command
    return f"{_where_typed(command)} && {_git_add(outputs)}"


def _git_add(outputs: Path) -> str:
    return f"git add {shlex.quote(unlike_a_name(relative_to(outputs, _shell_folder())))}"


def _on_the_index(advice: HookAdvice) -> Command | None:
    """The same run by `precommit --run`. None if that lacks one of the flags."""
    same = advice.command.without("reuse")
    staged = Command("precommit", options=same.options)
    return staged.but(run=True) if sorted(staged.flags) == sorted(same.flags) else None


def _shell_folder() -> Path:
    """Where the person is. Git runs a hook at the top of the repository, and names their folder in GIT_PREFIX."""
    return Path.cwd().resolve() / os.environ.get("GIT_PREFIX", "")


def _where_typed(command: Command) -> Command:
    """The command with the paths of its options as they are typed in that folder. A target works in any."""
    if not os.environ.get("GIT_PREFIX"):
        return command

    def moved(value: str) -> str:
        return unlike_a_name(relative_to(Path(value).resolve(), _shell_folder())) if os.path.lexists(value) else value

    return with_paths(command, moved)
