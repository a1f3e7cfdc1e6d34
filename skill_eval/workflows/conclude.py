"""The end of a run: analyses a measurement, renders the outputs and saves them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from skill_eval.analysis.figures import figures_of
from skill_eval.analysis.movement import with_movement
from skill_eval.core.evidence import Evidence
from skill_eval.core.history import HistoryLine
from skill_eval.core.measurement import Measurement, Stop
from skill_eval.core.results import Results
from skill_eval.engine.masking import masked
from skill_eval.kinds.registry import kind_of
from skill_eval.project.main_model import replaces_main_model
from skill_eval.report.changes import worded_changes
from skill_eval.report.findings.assessment import ScoredRun
from skill_eval.report.save import save
from skill_eval.report.technical import technical_of
from skill_eval.report.tiles import scoreboard
from skill_eval.report.verdict import actions_of, worst_first
from skill_eval.report.what_was_tested import what_was_tested
from skill_eval.storage.baselines import Place, place_for, read_model_baseline
from skill_eval.storage.folders import output_folder
from skill_eval.storage.history import read_history
from skill_eval.storage.store import Store
from skill_eval.workflows.page_context import page_context


@dataclass(frozen=True)
class Run:
    """A finished run."""

    results: Results
    report: Path | None
    """The path of report.html; None when the outputs could not be written."""
    save_error: str | None = None
    stop: Stop | None = None
    measurement: Measurement | None = None
    kept: Path | None = None
    """The folder that --keep-temp filled."""
    place: Place | None = None
    """Where a full run was saved."""


def conclude(measurement: Measurement, evidence: Evidence, store: Store) -> Run:
    """Summarises a measurement and saves its outputs.

    It compares, dates and saves under one lock, so that runs which end together follow each other in the history.
    """
    kind, evals = kind_of(measurement.plan.suite), measurement.plan.suite.folder
    home = output_folder(evals, measurement.plan.agent.name)
    with store.lock(evals):
        baseline, baseline_warnings = read_model_baseline(home, measurement.model)
        history = read_history(home)
        notes = [*measurement.notes, *baseline_warnings, *history.warnings]
        if store.failure:
            notes.append(f"Trials could not be stored ({store.failure}), so --reuse will not find them.")
        results = summarise(measurement.replace(notes=tuple(notes)), baseline, history.lines)
        results, evidence = masked(results, measurement.secrets), masked(evidence, measurement.secrets)
        store.put("evidence", results.technical.run_id, evidence)
        try:
            replaces = partial(replaces_main_model, measurement.plan.settings)
            place = None if results.technical.partial else place_for(home, measurement.model, replaces)
            context_of = partial(page_context, evals, store)
            page = save(results, evidence, evals, history.lines, kind.layout, kind.extra_files, place, context_of)
        except OSError as error:
            advice = f"The results could not be saved: {error.strerror}. Mend that, then run again with --reuse."
            return Run(results, None, advice)
        return Run(results, page, stop=measurement.stop or measurement.confirming.stop, place=place)


def summarise(measurement: Measurement, baseline: Results | None, history: Sequence[HistoryLine] = ()) -> Results:
    """A measurement's results: its figures, their movement since earlier runs, and what they say. Nothing is masked."""
    kind = kind_of(measurement.plan.suite)
    scores = kind.scores(measurement)
    figures = figures_of(measurement, scores, kind.confirming_scores(measurement))
    changes = worded_changes(measurement, figures.settlements)
    technical = kind.add_figures(technical_of(measurement, figures, changes), scores)
    if why := kind.why_undecided(technical):
        technical = technical.replace(partial=why)
    elif technical.is_complete and not measurement.plan.settings.comparison.noise:
        technical = with_movement(technical, baseline, history)
    run = ScoredRun(technical, scores, figures.settlements, changes, kind.falls(measurement, technical, baseline))
    assessments = worst_first(kind.assessments(run))
    return Results(
        verdict=kind.verdict(run, assessments),
        scoreboard=scoreboard(run, kind.tiles(technical)),
        tested=what_was_tested(run, kind.describe_cases(technical)),
        findings=[assessment.finding for assessment in assessments],
        actions=actions_of(run, assessments),
        technical=technical,
    )
