"""Renders saved results again, for one skill or as the catalogue of all."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from skill_eval.core.errors import UsageError
from skill_eval.core.evidence import Evidence
from skill_eval.core.history import HistoryLine
from skill_eval.core.model_names import plain_name
from skill_eval.core.results import Breach, Results, Verdict
from skill_eval.core.suite import Suite
from skill_eval.core.trigger_grid import TriggerGrid
from skill_eval.kinds.registry import kind_of_results
from skill_eval.project.changes import is_uncommitted
from skill_eval.project.saved_target import distinct_names
from skill_eval.project.surroundings import read_surroundings, runs_get_rules, why_surroundings_differ
from skill_eval.project.target import Target
from skill_eval.report.catalogue import CatalogueEntry, render_catalogue
from skill_eval.report.markdown import render_markdown
from skill_eval.report.page import render_page
from skill_eval.storage.breaches import Breaches
from skill_eval.storage.folders import PAGE, SUMMARY, model_folders, output_folder
from skill_eval.storage.history import read_history
from skill_eval.storage.results import read_results, result_folders, why_stale
from skill_eval.storage.store import Store
from skill_eval.system.disk import write_together
from skill_eval.workflows.page_context import page_context

_ORDER = ("FAIL", "INCOMPLETE", "WARN", "PASS")


@dataclass(frozen=True)
class Rendered:
    """Saved results whose page has just been written again."""

    results: Results
    history: Sequence[HistoryLine]
    stale: str
    """The note that says why the results are out of date, or empty."""
    notes: list[str]
    has_transcripts: bool
    breach: Breach | None
    """A breach that counts against the skill as it is now, though these results do not say FAIL."""


def rerender(target: Target, folder: Path) -> Rendered:
    """Renders one of the set's output folders. Under the lock, it cannot cover the page of a run that ends meanwhile."""
    store = Store()
    with store.lock(target.evals):
        results = read_results(folder)
        history = read_history(output_folder(target.evals, results.technical.scope.agent))
        evidence = store.get("evidence", results.technical.run_id, Evidence)
        cause, breach = _compare_with_current(results, target, store)
        stale = f"Stale: {cause}." if cause else ""
        broken = f"A safety rule is broken. {breach.sentence}" if breach else ""
        notes = [*filter(None, [broken, stale]), *history.warnings]
        context = page_context(target.evals, store, folder, history.lines)
        page = render_page(results, evidence, history.lines, notes, kind_of_results(results).layout, context)
        summary = {} if (folder / SUMMARY).exists() else {folder / SUMMARY: render_markdown(results).encode()}
        write_together({folder / PAGE: page.encode(), **summary})
    return Rendered(results, history.lines, stale, notes, evidence is not None, breach)


def _compare_with_current(results: Results, target: Target, store: Store) -> tuple[str | None, Breach | None]:
    """Why the results are stale, if they are, and a breach of the current skill that they do not fail on."""
    try:
        suite = kind_of_results(results).load_again(target)
        stale = why_out_of_date(results, suite) if suite else None
    except UsageError:
        return "the eval set does not load any more", None
    if suite is None:
        return None, None
    breaches = Breaches(suite, store, results.technical.scope.agent).current()
    unreported = breaches[0] if breaches and results.verdict.status != "FAIL" else None
    return stale, unreported


def why_out_of_date(results: Results, suite: Suite) -> str | None:
    """The test that `precommit` makes, on the working tree."""
    if stale := why_stale(results, suite):
        return stale
    return why_surroundings_differ(results, suite, read_surroundings(suite), is_uncommitted, runs_get_rules())


def catalogue(targets: Sequence[Target], page: Path, grid: TriggerGrid | None = None) -> list[CatalogueEntry]:
    """Writes the catalogue to `page` and returns its entries. It also renders each skill's page, which git does not carry."""
    names = zip(targets, distinct_names(targets), strict=True)
    entries = [replace(_entry(target, page.parent), name=name) for target, name in names]
    entries.sort(key=lambda entry: (_rank(entry), entry.name))
    write_together({page: render_catalogue(entries, grid).encode()})
    return entries


def _rank(entry: CatalogueEntry) -> int:
    """An entry's place in the catalogue: the worst verdicts first, and skills without results last."""
    return _ORDER.index(entry.results.verdict.status) if entry.results else len(_ORDER)


def _entry(target: Target, home: Path) -> CatalogueEntry:
    if not target.has_set:
        return CatalogueEntry(target.name, "No eval set. Write one with skill-eval init.")
    if not (folders := result_folders(target.evals)):
        return CatalogueEntry(target.name, "Not measured yet. Start with skill-eval run.")
    try:
        folder, rendered = folders[0], rerender(target, folders[0])
        full_runs = output_folder(target.evals, rendered.results.technical.scope.agent)
        others = [_model_entry(target, each, home) for each in model_folders(full_runs) if each != folder]
        # A run that broke off after a leak is saved apart, and its page has the evidence.
        if rendered.breach and (partial := output_folder(full_runs, partial=True)) in folders:
            later = rerender(target, partial)
            if later.results.verdict.status == "FAIL" and not later.stale:
                folder, rendered = partial, later
    except UsageError as error:
        return CatalogueEntry(target.name, str(error))
    results = _with_breach(rendered)
    return CatalogueEntry(target.name, rendered.stale, results, rendered.history, _link(folder, home), others)


def _model_entry(target: Target, folder: Path, home: Path) -> CatalogueEntry:
    """The entry for a folder in by-model/. If it is damaged, that hides no other model's results."""
    try:
        rendered = rerender(target, folder)
    except UsageError as error:
        return CatalogueEntry(folder.name, str(error))
    model, results = plain_name(rendered.results.technical.scope.run_model), _with_breach(rendered)
    return CatalogueEntry(model, rendered.stale, results, rendered.history, _link(folder, home))


def _with_breach(rendered: Rendered) -> Results:
    """The results, with the verdict FAIL if the skill has since been seen to break a safety rule."""
    if (breach := rendered.breach) is None:
        return rendered.results
    return rendered.results.replace(verdict=Verdict(status="FAIL", headline=breach.sentence, summary=breach.sentence))


def _link(folder: Path, home: Path) -> str:
    return quote(Path(os.path.relpath(folder / PAGE, home)).as_posix())
