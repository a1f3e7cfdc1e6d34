"""skill-eval init"""

from pathlib import Path
from typing import Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import print_json, say
from skill_eval.core.command import Command
from skill_eval.core.errors import UsageError, short_path
from skill_eval.system.resources import resource_folder

_WITHOUT_A_MODEL = ("target", "evals", "from_session", "expect", "as_json")
"""The parameters that have an effect without --draft."""


def init(
    context: typer.Context,
    target: flags.Target,
    evals: flags.Evals = None,
    draft: Annotated[
        bool, typer.Option("--draft", help="Have a model draft the set, or additions to it, for you to review.")
    ] = False,
    from_session: Annotated[
        str | None,
        typer.Option(metavar="FILE|last", help="Add a scenario from a Claude Code session's JSONL. Needs no model."),
    ] = None,
    expect: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="With --from-session: what the agent should have done. Repeatable."),
    ] = None,
    model: flags.Model = None,
    judge_model: flags.JudgeModel = None,
    allow_tools: flags.AllowTools = None,
    sandbox: flags.Sandbox = None,
    trust: Annotated[
        bool | None, typer.Option("--trust", help="Run the draft's setup commands and install its packages, unread.")
    ] = None,
    jobs: flags.Jobs = None,
    max_cost_usd: flags.MaxCost = None,
    reuse: flags.Reuse = None,
    local: flags.Local = None,
    detach: flags.Detach = False,
    as_json: flags.Json = False,
) -> None:
    """Write a starter eval set, a drafted one, or a scenario from a session. Overwrites nothing."""
    if draft and from_session is not None:
        raise UsageError("--draft and --from-session do not go together. Run one, then the other.")
    if expect and from_session is None:
        raise UsageError("--expect is about a session. Add --from-session last, or name the session's file.")
    if not draft:
        _refuse_flags_of_a_draft(context)
    if draft:
        from skill_eval.cli.draft import draft_set

        settings = flags.settings_from(
            context, **flags.OWN_ARMS, only="scenarios", case=(), tag=(), ablation="with-without"
        )
        draft_set(target, evals, settings, detach, as_json)
    elif from_session is not None:
        from skill_eval.cli.from_session import add_from_session

        add_from_session(target, evals, from_session, expect or (), as_json)
    else:
        _write_starter(target, evals, as_json)


def _refuse_flags_of_a_draft(context: typer.Context) -> None:
    for option in context.command.params:
        value = context.params.get(option.name or "")
        if option.name not in _WITHOUT_A_MODEL and value not in (option.default, (), []):
            flag = (option.secondary_opts or option.opts)[0] if value is False else option.opts[0]
            raise UsageError(f"{flag} is about drafting with a model. Leave it out, or add --draft.")


def _write_starter(target: str, evals: Path | None, as_json: bool) -> None:
    from skill_eval.formats.native.format import Native
    from skill_eval.formats.parsing import find
    from skill_eval.project.target import locate
    from skill_eval.storage.folders import missing_git_rules
    from skill_eval.system.disk import write_together

    found = locate(target, evals, may_be_new=True)
    typed = Command("init", (target,), {"evals": evals})
    if found.subject is None:
        raise UsageError(f"There is no SKILL.md in {target}. Write the skill first, then its set.")
    if found.format and not isinstance(found.format, Native):
        raise UsageError(f"{found.name} already has a set in another format. Run it as it is: {typed.to('run')}")
    starters = sorted((resource_folder("templates") / "starter").iterdir())
    files = {found.evals / path.name: path.read_bytes() for path in starters if not find(found.evals, path.name)}
    write_together(files | missing_git_rules(found.evals))
    for path in (found.evals / path.name for path in starters):
        say(f"Wrote {short_path(path)}" if path in files else f"Kept {short_path(path)}, which exists.", err=as_json)
    command = typed.to("check")
    say(f"Replace each EDIT-ME, then run: {command}" if files else f"Check the set: {command}", err=as_json)
    if len(files) == len(starters):
        say(f"Or delete both, and have a model draft the set: {typed.but(draft=True)}", err=as_json)
    if as_json:
        print_json([{"name": found.name, "written": [short_path(path) for path in files]}], as_list=False)
