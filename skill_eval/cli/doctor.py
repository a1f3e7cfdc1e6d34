"""skill-eval doctor"""

import shutil
import tempfile
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import say, say_status
from skill_eval.core.command import Command
from skill_eval.core.errors import UsageError

if TYPE_CHECKING:
    from skill_eval.agents.claude_code.access import Access
    from skill_eval.core.settings import Settings

LOW_DISK_BYTES = 200_000_000
_NO_SANDBOX = "Only --no-sandbox runs it without one, and that lets it reach your files, credentials and network."

Line = tuple[str, str]
"""A status, and what was found about one thing that a run needs."""


def doctor(
    context: typer.Context,
    live: Annotated[
        bool,
        typer.Option("--live", help="Also run a tiny built-in set on your account. On Claude it costs under $0.25."),
    ] = False,
    agent: flags.Agent = None,
    model: flags.Model = None,
    effort: flags.Effort = None,
    judge_model: flags.JudgeModel = None,
    sandbox: flags.Sandbox = None,
    max_tokens: Annotated[
        int | None, typer.Option(metavar="N", help="The cap of --live where prices are not known. [default: 1000000]")
    ] = None,
) -> None:
    """Check the agent's program, credentials, sandbox and store. Free without --live."""
    from skill_eval.agents.claude_code.access import Access
    from skill_eval.core.agent import DEFAULT_AGENT
    from skill_eval.project.config import configured_agent
    from skill_eval.project.configured_agent import agent_as_meant

    is_default = (configured_agent() if agent is None else agent_as_meant(agent)) == DEFAULT_AGENT
    if not live and (effort or max_tokens is not None or (is_default and (model or judge_model))):
        command = Command("doctor", options={**context.params, "live": True})
        which = "--max-tokens caps" if max_tokens is not None else "--model, --effort and --judge-model choose"
        raise UsageError(f"{which} what --live tries. Add --live: {command}")
    access = Access.from_environment()
    settings = flags.settings_from(context) if live or not is_default else None
    lines = [*(_agent_checks(settings) if settings and not is_default else _claude_checks(access)), *_common_checks()]
    has_failed = any(status == "FAIL" for status, _ in lines)
    if live and settings:
        raise typer.Exit(_live(access, settings, lines, has_failed))
    for status, text in lines:
        say_status(status, text)
    raise typer.Exit(int(has_failed))


def _line(name: str, works: bool, detail: str, otherwise: str = "FAIL") -> Line:
    return "PASS" if works else otherwise, f"{name}: {detail}"


def _claude_checks(access: "Access") -> list[Line]:
    from skill_eval.agents.claude_code import health
    from skill_eval.execution.sandbox import why_no_sandbox

    no_sandbox = why_no_sandbox()
    sandbox = f"Only sets that use Bash need it: {no_sandbox}" if no_sandbox else "It works."
    return [
        _line("Claude Code binary", *health.binary(access)),
        _line("Credentials", *health.credentials(access)),
        _line("Sandbox", not no_sandbox, sandbox, otherwise="WARN"),
    ]


def _agent_checks(settings: "Settings") -> list[Line]:
    """The same for any other agent, and who would judge its work."""
    from skill_eval.workflows.agent_health import checked_agent, who_judges

    lines = []
    for name, works, detail in checked_agent(settings).health():
        if name == "Sandbox" and not works:
            is_needed = settings.permissions.sandbox
            lines.append(("FAIL" if is_needed else "WARN", f"{name}: {detail} {_NO_SANDBOX}"))
        else:
            lines.append(_line(name, works, detail))
    status, judge = who_judges(settings)
    return [*lines, (status, f"Judge: {judge}")]


def _common_checks() -> list[Line]:
    from skill_eval.agents.claude_code.health import why_inside_sandbox
    from skill_eval.content.documents.libreoffice import find_libreoffice

    git = shutil.which("git")
    lines = [
        _line("Store", *_store()),
        _line("Git", bool(git), git or "Not found. Install it for precommit, and to compare with a git ref.", "WARN"),
    ]
    if office := find_libreoffice():
        lines.append(("PASS", f"LibreOffice: {office}"))
    else:
        lines.append(("NOTE", "LibreOffice: Not found. The judge gets the text of office files, but not their pages."))
    if why := why_inside_sandbox():
        lines.append(_line("Shell", False, why))
    return lines


def _live(access: "Access", asked: "Settings", free_lines: list[Line], has_failed: bool) -> int:
    """Runs the built-in set and returns the exit code. All that it prints is safe to paste into a bug report."""
    from skill_eval.core.agent import DEFAULT_AGENT
    from skill_eval.core.wording import about_dollars, duration
    from skill_eval.report.cost import cost_sentences
    from skill_eval.workflows.doctor import live_settings, safe_to_paste, try_assumptions

    settings = live_settings(asked)
    safe, is_default = safe_to_paste(settings, access), settings.models.agent == DEFAULT_AGENT
    for line in _claude_heading(access, settings) if is_default else _agent_heading(settings):
        say(safe(line))
    for status, text in free_lines:
        if status != "PASS" or not (is_default or text.startswith(("Store", "Git:", "LibreOffice"))):
            say_status(status, safe(text))
    if has_failed:
        say("Nothing was run or spent. Mend that first.")
        return 1
    assumptions, results = try_assumptions(access, settings)
    said: set[str | None] = set()
    for assumption in assumptions:
        remedy = "For the same reason." if assumption.remedy in said else assumption.remedy
        said |= {assumption.remedy} - {None}
        if assumption.is_beyond_agent:
            say_status("NOTE", safe(f"{assumption.claim}: Not measured. {remedy}"), width=4)
        else:
            text = f"{assumption.claim}: {remedy}" if remedy else assumption.claim
            say_status("FAIL" if remedy else "OK", safe(text), width=4)
    spending = results.technical.spending
    if is_default:
        say(f"It cost {about_dollars(spending.spent_usd)} and took {duration(spending.wall_s)}.")
    else:
        say(f"It took {duration(spending.wall_s)}. {cost_sentences(spending)}")
    return int(any(assumption.remedy and not assumption.is_beyond_agent for assumption in assumptions))


def _claude_heading(access: "Access", settings: "Settings") -> list[str]:
    from skill_eval.agents.claude_code.access import cli_version
    from skill_eval.core.wording import exact_dollars
    from skill_eval.workflows.doctor import PROMISED_USD

    models = f"Model {access.model_id(settings.models.model)}, judge {access.model_id(settings.models.judge_model)}"
    return [
        f"This runs a tiny built-in set on your account. It takes about a minute and costs under {exact_dollars(PROMISED_USD)}.",
        _versions(f"Claude Code {cli_version()}"),
        f"{models}, credentials from {access.source or 'a stored login'}",
    ]


def _agent_heading(settings: "Settings") -> list[str]:
    from skill_eval.agents.registry import agent_for
    from skill_eval.core.wording import count
    from skill_eval.project.main_model import model_of

    profile = agent_for(settings).profile
    cap = f"it is capped at {count(settings.limits.max_tokens, 'token')}" if profile.reports_tokens else "no cap holds"
    return [
        f"This runs a tiny built-in set on your account. The prices of {profile.program} are not known, and {cap}.",
        _versions(f"{profile.program} with {model_of(settings)}"),
    ]


def _versions(agent: str) -> str:
    import platform

    from skill_eval.core.version import __version__

    return f"skill-eval {__version__}, {agent}, Python {platform.python_version()}, {platform.system()}"


def _store() -> tuple[bool, str]:
    from skill_eval.storage.store import Store

    store = Store()
    try:
        store.create()
        tempfile.TemporaryFile(dir=store.root).close()
    except OSError as error:
        return False, f"{store.root} cannot be written ({error.strerror}). Set SKILL_EVAL_CACHE to a folder that can."
    if shutil.disk_usage(store.root).free < LOW_DISK_BYTES:
        return False, f"The disk of {store.root} is nearly full. Free some space: skill-eval prune"
    entries, size = store.prune(0, dry_run=True)
    return True, f"{store.root} holds {entries:,} entries ({size / 1e6:.1f} MB)."
