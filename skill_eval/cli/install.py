"""skill-eval install"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from skill_eval.cli.console import say
from skill_eval.core.errors import UsageError, short_path
from skill_eval.system.resources import resource_folder

SKILLS = ("eval", "eval-agents")


def install(
    user: Annotated[bool, typer.Option("--user", help="For all your projects, not only this one.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace an installed skill that differs.")] = False,
    git_hook: Annotated[bool, typer.Option("--git-hook", help="Install the pre-commit check instead.")] = False,
    warn_only: Annotated[bool, typer.Option("--warn-only", help="The hook warns and never blocks.")] = False,
    measure: Annotated[bool, typer.Option("--run", help="The hook measures stale skills itself.")] = False,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="The hook goes by this agent's results.")] = None,
) -> None:
    """Add /eval and /eval-agents to Claude Code, or the check to git."""
    from skill_eval.project.layout import user_folder
    from skill_eval.system.disk import write_together
    from skill_eval.system.git import repository_of
    from skill_eval.system.hooks import install_hook

    has_wrong_flag = (user or force) if git_hook else (warn_only or measure)
    if agent is not None and not git_hook:
        raise UsageError("--agent goes with --git-hook. /eval and /eval-agents are only for Claude Code.")
    if has_wrong_flag:
        raise UsageError("--warn-only and --run go with --git-hook; --user and --force go without it.")
    if git_hook:
        passed_on = [flag for flag, is_given in (("--warn-only", warn_only), ("--run", measure)) if is_given]
        if agent is not None:
            passed_on += ["--agent", _checked(agent)]
        hook = install_hook(passed_on)
        say(
            f"{short_path(hook)} now runs `{shlex.join(['skill-eval', 'precommit', *passed_on])}`. To undo that, delete the line that says so."
        )
        return
    folder = (user_folder() if user else (repository_of(Path.cwd()) or Path.cwd()) / ".claude") / "skills"
    source = resource_folder("skills")
    files = {folder / name / "SKILL.md": (source / name / "SKILL.md").read_bytes() for name in SKILLS}
    for path, content in files.items():
        if path.exists() and path.read_bytes().splitlines() != content.splitlines() and not force:
            raise UsageError(f"{short_path(path)} exists and differs from this release's. Add --force to replace it.")
    write_together(files)
    say(f"Installed in {short_path(folder)}. In Claude Code, type /eval SKILL or /eval-agents AGENT")


def _checked(agent: str) -> str:
    from skill_eval.agents.registry import check_agent
    from skill_eval.project.configured_agent import agent_as_meant

    if not agent.isprintable():  # the hook is one line
        raise UsageError(f"--agent: {agent!r} holds an unprintable character. Remove it.")
    check_agent(value := agent_as_meant(agent))
    return value
