"""skill-eval report"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import print_json, say, say_status
from skill_eval.core.errors import UsageError, short_path

if TYPE_CHECKING:
    from skill_eval.report.catalogue import CatalogueEntry

_NO_TRANSCRIPTS = (
    "The transcripts are not in this machine's store, so outputs, tool calls and the judge's reasons are absent."
)


def report(
    target: Annotated[
        str | None, typer.Argument(metavar="[TARGET]", help="Without it, the catalogue of all skills.")
    ] = None,
    evals: flags.Evals = None,
    as_json: flags.Json = False,
) -> None:
    """Render the report again from saved results. Free."""
    if target is None:
        _render_catalogue(as_json)
    else:
        _render_reports(target, evals, as_json)


def _render_catalogue(as_json: bool) -> None:
    from skill_eval.cli.grid_display import print_grid
    from skill_eval.project.target import every_target
    from skill_eval.report.trigger_grid import is_worth_showing, refresh_command
    from skill_eval.system.git import repository_of
    from skill_eval.workflows.rerender import catalogue
    from skill_eval.workflows.trigger_grid import saved_grid

    if not (targets := every_target()):
        raise UsageError("There is no skill in this project. Run it in one that has skills, or name a TARGET.")
    page = (repository_of(Path.cwd()) or Path.cwd()) / "reports/index.html"
    grid = saved_grid(targets)
    entries = catalogue(targets, page, grid)
    for entry in entries:
        status, headline = "-", ""
        if entry.results:
            status, headline = entry.results.verdict.status, entry.results.verdict.headline
        say_status(status, " ".join(filter(None, [f"{entry.name}:", entry.note, headline])), width=10, err=as_json)
        for other in entry.other_models:
            verdict = f"{other.results.verdict.status}. {other.results.verdict.headline}" if other.results else ""
            say_status("", " ".join(filter(None, [f"  on {other.name}:", other.note, verdict])), width=10, err=as_json)
    if is_worth_showing(grid):
        print_grid(grid, err=as_json)
        if command := refresh_command(grid):
            say(f"To measure what is missing: {command}", err=as_json)
        say(err=as_json)
    say(f"Catalogue: {short_path(page)}", bold=True, err=as_json)
    if as_json:
        skills = [_entry_document(entry) for entry in entries]
        document = {"page": short_path(page), "skills": skills, "trigger_grid": grid.model_dump(mode="json")}
        print_json([document], as_list=False)


def _entry_document(entry: "CatalogueEntry") -> dict[str, object]:
    results = entry.results
    return {
        "name": entry.name,
        "note": entry.note,
        "verdict": results.verdict.model_dump(mode="json") if results else None,
        "model": results.technical.scope.run_model if results else None,
        "date": results.technical.date if results else None,
        "other_models": [_entry_document(other) for other in entry.other_models],
    }


def _render_reports(target: str, evals: Path | None, as_json: bool) -> None:
    from skill_eval.project.target import locate
    from skill_eval.storage.folders import PAGE, has_other_models
    from skill_eval.storage.results import required_folders
    from skill_eval.workflows.rerender import rerender

    found = locate(target, evals)
    folders = required_folders(found.evals)
    documents: list[object] = []
    for folder in folders:
        rendered = rerender(found, folder)
        verdict, model = rendered.results.verdict, rendered.results.technical.scope.run_model
        headline = f"On {model}: {verdict.headline}" if has_other_models(folders) else verdict.headline
        say_status(verdict.status, headline, err=as_json)
        notes = rendered.notes if rendered.has_transcripts else [*rendered.notes, _NO_TRANSCRIPTS]
        for note in notes:
            say_status("NOTE", note, err=as_json)
        page = short_path(folder / PAGE)
        say(f"Report: {page}", bold=True, err=as_json)
        documents.append({"page": page, "notes": notes, "results": rendered.results.model_dump(mode="json")})
    if as_json:
        print_json(documents, as_list=True)
