"""Renders saved results again, for one skill or as the catalogue of all."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from skill_eval.formats.loading import load_suite
from skill_eval.formats.target import Target
from skill_eval.model.errors import UsageError
from skill_eval.model.evidence import Evidence
from skill_eval.model.results import HistoryLine, Results
from skill_eval.report.folders import PAGE, SUMMARY, output_folder
from skill_eval.report.history import read_history
from skill_eval.report.markdown import render_markdown
from skill_eval.report.page import Entry, render_catalogue, render_page
from skill_eval.report.saved import read_results, result_folders, why_stale
from skill_eval.store import Store
from skill_eval.system.disk import write_together

_ORDER = ("FAIL", "INCOMPLETE", "WARN", "PASS")


@dataclass(frozen=True)
class Rendered:
    results: Results
    history: Sequence[HistoryLine]
    stale: str
    """The note that says why the results are out of date, or empty."""
    notes: list[str]
    has_transcripts: bool


def rerender(target: Target, folder: Path) -> Rendered:
    """Renders one of the set's output folders. Under the lock, it cannot cover the page of a run that ends meanwhile."""
    store = Store()
    with store.lock(target.evals):
        results = read_results(folder)
        history = read_history(output_folder(target.evals, results.technical.scope.local))
        evidence = store.get("evidence", results.technical.run_id, Evidence)
        stale = f"Stale: {cause}." if (cause := _stale(results, target)) else ""
        notes = [stale, *history.warnings] if stale else history.warnings
        page = render_page(results, evidence, history.lines, notes)
        summary = {} if (folder / SUMMARY).exists() else {folder / SUMMARY: render_markdown(results).encode()}
        write_together({folder / PAGE: page.encode(), **summary})
    return Rendered(results, history.lines, stale, notes, evidence is not None)


def _stale(results: Results, target: Target) -> str | None:
    if results.technical.review or results.technical.replay:
        return None  # telling would take a fetch
    try:
        return why_stale(results, load_suite(target))
    except UsageError:
        return "the eval set does not load any more"


def catalogue(targets: Sequence[Target], page: Path) -> list[Entry]:
    """Also renders each skill's own page, which git does not carry."""
    entries = [_entry(target, page.parent) for target in targets]
    entries.sort(key=lambda e: (_ORDER.index(e.results.verdict.status) if e.results else len(_ORDER), e.name))
    write_together({page: render_catalogue(entries).encode()})
    return entries


def _entry(target: Target, home: Path) -> Entry:
    if not target.has_set:
        return Entry(target.name, "No eval set. Write one with skill-eval init.")
    if not (folders := result_folders(target.evals)):
        return Entry(target.name, "Not measured yet. Start with skill-eval run.")
    try:
        rendered = rerender(target, folders[0])
    except UsageError as error:
        return Entry(target.name, str(error))
    link = quote(Path(os.path.relpath(folders[0] / PAGE, home)).as_posix())
    return Entry(target.name, rendered.stale, rendered.results, rendered.history, link)
