"""skill-eval report"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import unquote

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import print_json, say, say_status
from skill_eval.core.errors import UsageError, short_path

if TYPE_CHECKING:
    from skill_eval.report.catalogue import CatalogueEntry

_MARK_WIDTH = 10
_NO_TRANSCRIPTS = (
    "The transcripts are not in this machine's store, so outputs, tool calls and the judge's reasons are absent."
)


def report(
    target: Annotated[
        str | None, typer.Argument(metavar="[TARGET]", help="Without it, the catalogue of the whole project.")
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
    from skill_eval.report.catalogue import NOUNS, state_counts, summary
    from skill_eval.report.trigger_grid import is_worth_showing, refresh_command
    from skill_eval.system.git import repository_of
    from skill_eval.workflows.catalogue import listed_others, listed_skills, project_targets, write_catalogue
    from skill_eval.workflows.page_context import CATALOGUE
    from skill_eval.workflows.trigger_grid import saved_grid

    targets = project_targets()
    if not (everything := [*listed_skills(targets), *listed_others()]):
        raise UsageError(
            "There is no skill in this project, and no reviewer's corpus or replay's fixture. "
            "Run it in one that has some, or name a TARGET."
        )
    page = (repository_of(Path.cwd()) or Path.cwd()) / CATALOGUE
    grid = saved_grid(targets)
    entries = write_catalogue(everything, page, grid)
    for entry in entries:
        _print_entry(entry, err=as_json)
    if is_worth_showing(grid):
        print_grid(grid, err=as_json)
        if command := refresh_command(grid):
            say(f"To measure what is missing: {command}", err=as_json)
    say(f"\n{summary(entries)}", err=as_json)
    say(f"Catalogue: {short_path(page)}", bold=True, err=as_json)
    if as_json:
        document: dict[str, object] = {"page": short_path(page), "counts": state_counts(entries)}
        for kind, noun in NOUNS.items():
            document[f"{noun}s"] = [_entry_document(entry, page) for entry in entries if entry.kind == kind]
        print_json([document | {"trigger_grid": grid.model_dump(mode="json")}], as_list=False)


def _print_entry(entry: "CatalogueEntry", err: bool) -> None:
    from skill_eval.core.suite import DEFAULT_KIND
    from skill_eval.report.catalogue import STATES

    name = entry.name if entry.kind == DEFAULT_KIND else f"{entry.name} ({entry.description})"
    say_status(STATES[entry.state].mark, _about(name, entry), width=_MARK_WIDTH, err=err)
    _print_step(entry, "", err)
    for other in entry.others:
        mark = "" if other.state == "stale" else f"{STATES[other.state].mark}."  # its note starts with that word
        say_status("", _about(f"  on {other.name}", other, mark), width=_MARK_WIDTH, err=err)
        _print_step(other, "  ", err)


def _about(name: str, entry: "CatalogueEntry", mark: str = "") -> str:
    return " ".join(filter(None, [f"{name}:", mark, entry.note, entry.headline, *entry.caveats]))


def _print_step(entry: "CatalogueEntry", indent: str, err: bool) -> None:
    if entry.command:
        say_status("", f"{indent}{entry.step}: {entry.command}", width=_MARK_WIDTH, err=err)


def _entry_document(entry: "CatalogueEntry", page: Path) -> dict[str, object]:
    results = entry.results
    return {
        "name": entry.name,
        "measured": entry.measured or None,
        "state": entry.state,
        "note": entry.note,
        "command": entry.command or None,
        "page": short_path(Path(os.path.normpath(page.parent / unquote(entry.link)))) if entry.link else None,
        "verdict": results.verdict.model_dump(mode="json") if results else None,
        "agent": results.technical.scope.agent if results else None,
        "model": results.technical.scope.run_model if results else None,
        "date": results.technical.date if results else None,
        "other_models": [_entry_document(other, page) for other in entry.other_models],
        "other_agents": [_entry_document(other, page) for other in entry.other_agents],
    }


def _render_reports(target: str, evals: Path | None, as_json: bool) -> None:
    from skill_eval.project.target import locate
    from skill_eval.report.run_names import ran_on
    from skill_eval.report.verdict import status_words
    from skill_eval.storage.folders import PAGE
    from skill_eval.storage.results import required_folders
    from skill_eval.workflows.rerender import rerender

    found = locate(target, evals)
    folders = required_folders(found.evals)
    documents: list[object] = []
    for folder in folders:
        rendered = rerender(found, folder)
        verdict, scope = rendered.results.verdict, rendered.results.technical.scope
        where = ran_on(scope, scope.run_model, folders)
        headline = f"On {where}: {verdict.headline}" if where else verdict.headline
        say_status(status_words(rendered.results), headline, err=as_json)
        notes = rendered.notes if rendered.has_transcripts else [*rendered.notes, _NO_TRANSCRIPTS]
        for note in notes:
            say_status("NOTE", note, err=as_json)
        if rendered.stale:
            say(f"Measure it again: {rendered.command_to_measure()}", err=as_json)
        page = short_path(folder / PAGE)
        say(f"Report: {page}", bold=True, err=as_json)
        documents.append({"page": page, "notes": notes, "results": rendered.results.model_dump(mode="json")})
    if as_json:
        print_json(documents, as_list=True)
