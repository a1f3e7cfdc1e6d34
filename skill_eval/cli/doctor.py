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


def doctor(
    context: typer.Context,
    live: Annotated[
        bool, typer.Option("--live", help="Also run a tiny built-in set on your account, for under $0.25.")
    ] = False,
    model: flags.Model = None,
    effort: flags.Effort = None,
    judge_model: flags.JudgeModel = None,
) -> None:
    """Check the binary, credentials, sandbox and store. Free without --live."""
    if (model or effort or judge_model) and not live:
        command = Command("doctor", options={**context.params, "live": True})
        raise UsageError(f"--model, --effort and --judge-model choose what --live tries. Add --live: {command}")
    from skill_eval.agents.claude_code.access import Access

    access = Access.from_environment()
    lines = _free_checks(access)
    has_failed = any(status == "FAIL" for status, _ in lines)
    if live:
        raise typer.Exit(_live(access, flags.settings_from(context), lines, has_failed))
    for status, text in lines:
        say_status(status, text)
    raise typer.Exit(int(has_failed))


def _free_checks(access: "Access") -> list[tuple[str, str]]:
    """A status and a line for each thing that a run needs."""
    from skill_eval.agents.claude_code import health
    from skill_eval.content.documents.libreoffice import find_libreoffice
    from skill_eval.execution.sandbox import why_no_sandbox

    def line(name: str, works: bool, detail: str, otherwise: str = "FAIL") -> tuple[str, str]:
        return "PASS" if works else otherwise, f"{name}: {detail}"

    no_sandbox, git = why_no_sandbox(), shutil.which("git")
    sandbox = f"Only sets that use Bash need it: {no_sandbox}" if no_sandbox else "It works."
    lines = [
        line("Claude Code binary", *health.binary(access)),
        line("Credentials", *health.credentials(access)),
        line("Sandbox", not no_sandbox, sandbox, otherwise="WARN"),
        line("Store", *_store()),
        line("Git", bool(git), git or "Not found. Install it for precommit, and to compare with a git ref.", "WARN"),
    ]
    if office := find_libreoffice():
        lines.append(("PASS", f"LibreOffice: {office}"))
    else:
        lines.append(("NOTE", "LibreOffice: Not found. The judge gets the text of office files, but not their pages."))
    if why := health.why_inside_sandbox():
        lines.append(line("Shell", False, why))
    return lines


def _live(access: "Access", settings: "Settings", free_lines: list[tuple[str, str]], has_failed: bool) -> int:
    """Runs the built-in set and returns the exit code. All that it prints is safe to paste into a bug report."""
    import platform

    from skill_eval.agents.claude_code.access import cli_version
    from skill_eval.core.version import __version__
    from skill_eval.core.wording import about_dollars, duration, exact_dollars
    from skill_eval.workflows.doctor import PROMISED_USD, try_assumptions, without_private_details

    say(
        f"This runs a tiny built-in set on your account. It takes about a minute and costs under {exact_dollars(PROMISED_USD)}."
    )
    say(
        f"skill-eval {__version__}, Claude Code {cli_version()}, Python {platform.python_version()}, {platform.system()}"
    )
    models = f"Model {access.model_id(settings.models.model)}, judge {access.model_id(settings.models.judge_model)}"
    say(without_private_details(f"{models}, credentials from {access.source or 'a stored login'}", access))
    for status, text in free_lines:
        if status != "PASS":
            say_status(status, without_private_details(text, access))
    if has_failed:
        say("Nothing was run or spent. Mend that first.")
        return 1
    assumptions, results = try_assumptions(access, settings.models)
    said: set[str | None] = set()
    for assumption in assumptions:
        remedy = "For the same reason." if assumption.remedy in said else assumption.remedy
        said |= {assumption.remedy} - {None}
        text = f"{assumption.claim}: {remedy}" if remedy else assumption.claim
        say_status("FAIL" if remedy else "OK", without_private_details(text, access), width=4)
    spending = results.technical.spending
    say(f"It cost {about_dollars(spending.spent_usd)} and took {duration(spending.wall_s)}.")
    return int(any(assumption.remedy for assumption in assumptions))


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
