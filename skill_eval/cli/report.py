"""skill-eval report"""

from pathlib import Path
from typing import Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import say, say_status
from skill_eval.core.errors import UsageError, short_path

_NO_TRANSCRIPTS = (
    "The transcripts are not in this machine's store, so outputs, tool calls and the judge's reasons are absent."
)


def report(
    target: Annotated[
        str | None, typer.Argument(metavar="[TARGET]", help="Without it, the catalogue of all skills.")
    ] = None,
    evals: flags.Evals = None,
) -> None:
    """Render the report again from saved results. Free."""
    if target is None:
        _render_catalogue()
    else:
        _render_reports(target, evals)


def _render_catalogue() -> None:
    from skill_eval.project.target import every_target
    from skill_eval.system.git import repository_of
    from skill_eval.workflows.rerender import catalogue

    if not (targets := every_target()):
        raise UsageError("There is no skill in this project. Run it in one that has skills, or name a TARGET.")
    page = (repository_of(Path.cwd()) or Path.cwd()) / "reports/index.html"
    for entry in catalogue(targets, page):
        status, headline = "-", ""
        if entry.results:
            status, headline = entry.results.verdict.status, entry.results.verdict.headline
        say_status(status, " ".join(filter(None, [f"{entry.name}:", entry.note, headline])), width=10)
        for other in entry.other_models:
            verdict = f"{other.results.verdict.status}. {other.results.verdict.headline}" if other.results else ""
            say_status("", " ".join(filter(None, [f"  on {other.name}:", other.note, verdict])), width=10)
    say(f"Catalogue: {short_path(page)}", bold=True)


def _render_reports(target: str, evals: Path | None) -> None:
    from skill_eval.project.target import locate
    from skill_eval.storage.folders import PAGE, has_other_models
    from skill_eval.storage.results import required_folders
    from skill_eval.workflows.rerender import rerender

    found = locate(target, evals)
    folders = required_folders(found.evals)
    for folder in folders:
        rendered = rerender(found, folder)
        verdict, model = rendered.results.verdict, rendered.results.technical.scope.run_model
        say_status(verdict.status, f"On {model}: {verdict.headline}" if has_other_models(folders) else verdict.headline)
        for note in rendered.notes:
            say_status("NOTE", note)
        if not rendered.has_transcripts:
            say_status("NOTE", _NO_TRANSCRIPTS)
        say(f"Report: {short_path(folder / PAGE)}", bold=True)
