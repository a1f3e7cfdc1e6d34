"""The end of a run: analyses a measurement, renders the outputs and saves them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from skill_eval.analysis.figures import figures_of
from skill_eval.core.evidence import Evidence
from skill_eval.core.history import Checkout, HistoryLine
from skill_eval.core.measurement import Measurement, Stop
from skill_eval.core.results import Results, Technical
from skill_eval.core.wording import count
from skill_eval.engine.masking import masked
from skill_eval.kinds.registry import kind_of
from skill_eval.project.main_model import replaces_main_model
from skill_eval.report.changes import worded_changes
from skill_eval.report.findings.assessment import ScoredRun
from skill_eval.report.save import Outputs
from skill_eval.report.technical import technical_of
from skill_eval.report.tiles import scoreboard
from skill_eval.report.verdict import actions_of, worst_first
from skill_eval.report.what_was_tested import what_was_tested
from skill_eval.storage.baselines import Place, place_for, read_model_baseline, saved_results
from skill_eval.storage.folders import output_folder
from skill_eval.storage.history import read_history
from skill_eval.storage.store import Store
from skill_eval.workflows.earlier_runs import EarlierRuns
from skill_eval.workflows.merging import Merge, after_merge, resolve
from skill_eval.workflows.page_context import page_context
from skill_eval.workflows.sharing.contents import note_contents


@dataclass(frozen=True)
class Run:
    """A finished run."""

    results: Results
    """They tell what this run spent and reused, even where the saved ones stay as they were."""
    report: Path | None
    """The path of report.html; None when the outputs could not be written."""
    save_error: str | None = None
    stop: Stop | None = None
    measurement: Measurement | None = None
    kept: Path | None = None
    """The folder that --keep-temp filled."""
    place: Place | None = None
    """Where a full run was saved."""
    repeated: Results | None = None
    """The saved results, if the run said the same and so left their files alone."""
    about_files: tuple[str, ...] = ()
    """Lines for the terminal on what became of the saved files, such as a merge conflict that was resolved."""


def conclude(measurement: Measurement, evidence: Evidence, store: Store, checkout: Checkout | None = None) -> Run:
    """Summarises a measurement and saves its outputs.

    It compares, dates and saves under one lock, so that runs which end together follow each other in the history.
    """
    plan, model, analysis = measurement.plan, measurement.model, _Analysis(measurement)
    evals, home = plan.suite.folder, output_folder(plan.suite.folder, plan.agent.name)
    evidence, replaces = masked(evidence, measurement.secrets), partial(replaces_main_model, plan.settings)
    is_full, results = analysis.technical().partial is None, None
    with store.lock(evals):
        try:
            merge = Merge.found_in(home)
            kept = resolve(merge, plan.suite, model, replaces, store) if merge and is_full else []
            place = place_for(home, model, replaces) if is_full else None
            earlier, notes = _earlier_runs(measurement, place, merge, store, evidence)
            results = masked(analysis.results(earlier, notes), measurement.secrets)
            page, repeated = _save(measurement, results, earlier, place, store, checkout)
        except OSError as error:
            advice = f"The results could not be saved: {error.strerror}. Mend that, then run again with --reuse."
            return Run(results or masked(analysis.results(EarlierRuns()), measurement.secrets), None, advice)
        about_files = [_unchanged(repeated)] if repeated else _why_saved_again(earlier, results)
        about_files += [*kept, *after_merge(merge, plan, is_full)]
    stop = measurement.stop or measurement.confirming.stop
    return Run(results, page, stop=stop, place=place, repeated=repeated, about_files=tuple(about_files))


def summarise(measurement: Measurement, baseline: Results | None, history: Sequence[HistoryLine] = ()) -> Results:
    """A measurement's results: its figures, their movement since earlier runs, and what they say. Nothing is masked."""
    return _Analysis(measurement).results(EarlierRuns([baseline] if baseline else [], history))


class _Analysis:
    """A measurement's scores and figures, which no earlier run changes."""

    def __init__(self, measurement: Measurement) -> None:
        self._measurement, self._kind = measurement, kind_of(measurement.plan.suite)
        self._scores = self._kind.scores(measurement)
        self._figures = figures_of(measurement, self._scores, self._kind.confirming_scores(measurement))
        self._changes = worded_changes(measurement, self._figures.settlements)

    def technical(
        self, baseline: Results | None = None, history: Sequence[HistoryLine] = (), notes: Sequence[str] = ()
    ) -> Technical:
        measurement = self._measurement.replace(notes=(*self._measurement.notes, *notes))
        technical = technical_of(measurement, self._figures, self._changes, baseline, history)
        technical = self._kind.add_figures(technical, self._scores)
        why = self._kind.why_undecided(technical)
        return technical.replace(partial=why) if why else technical

    def results(self, earlier: EarlierRuns, notes: Sequence[str] = ()) -> Results:
        measurement, kind = self._measurement, self._kind
        technical = self.technical(next(iter(earlier.baselines), None), earlier.history, notes)
        is_decided = technical.is_complete and not kind.why_undecided(technical)
        if is_decided and not measurement.plan.settings.comparison.noise:
            technical = earlier.with_movement(technical)
            technical = technical.replace(warnings=[*technical.warnings, *earlier.judge_notes(technical)])
        falls = kind.falls(measurement, technical, earlier.baseline_for(technical))
        run = ScoredRun(technical, self._scores, self._figures.settlements, self._changes, falls, measurement.secrets)
        assessments = worst_first(kind.assessments(run))
        return Results(
            verdict=kind.verdict(run, assessments),
            scoreboard=scoreboard(run, kind.tiles(technical)),
            tested=what_was_tested(run, kind.describe_cases(technical)),
            findings=[assessment.finding for assessment in assessments],
            actions=actions_of(run, assessments),
            technical=technical,
        )


def _earlier_runs(
    measurement: Measurement, place: Place | None, merge: Merge | None, store: Store, evidence: Evidence
) -> tuple[EarlierRuns, list[str]]:
    """Also the notes on what could not be read or stored. `place` is None unless the run is a full one."""
    home, model = output_folder(measurement.plan.suite.folder, measurement.plan.agent.name), measurement.model
    baselines = merge.baselines(model) if merge else []
    notes: list[str] = []
    saved = saved_results(place, model) if place and not baselines else None
    if not baselines:
        committed, notes = read_model_baseline(home, model)
        baselines = [committed] if committed else []
    history = read_history(home)
    notes += history.warnings
    if store.failure:
        notes.append(f"Trials could not be stored ({store.failure}), so --reuse will not find them.")
    return EarlierRuns(baselines, history.lines, saved, merge is not None, store, evidence), notes


def _save(
    measurement: Measurement,
    results: Results,
    earlier: EarlierRuns,
    place: Place | None,
    store: Store,
    checkout: Checkout | None,
) -> tuple[Path, Results | None]:
    """Returns the page's path, and the saved results if they stay as they were."""
    plan, kind, evidence = measurement.plan, kind_of(measurement.plan.suite), earlier.evidence
    evals = plan.suite.folder
    context_of = partial(page_context, evals, store, suite=plan.suite, secrets=measurement.secrets)
    folder = place or Place(output_folder(evals, plan.agent.name, partial=True))
    outputs = Outputs(evals, folder, earlier.history, kind.layout, kind.extra_files, context_of)
    store.put("evidence", results.technical.run_id, evidence)
    note_contents(measurement, results.technical.run_id, store)
    if (saved := earlier.repeated_by(results, plan.settings.comparison)) is None:
        return outputs.save(results, evidence, earlier.new_line(results, checkout) if place else None), None
    is_same_run = saved.technical.run_id == results.technical.run_id
    shown = evidence if is_same_run else store.get("evidence", saved.technical.run_id, Evidence)
    return outputs.keep(saved, shown, earlier.missing_line(saved)), saved


def _why_saved_again(earlier: EarlierRuns, results: Results) -> list[str]:
    """Only for a cause that is in the store, where neither the command nor git shows it."""
    if not (others := earlier.reused_from_other_runs(results.technical)):
        return []
    trials = count(others, "stored trial")
    return [f"The results were saved again, because this run reused {trials} from another run than the saved one."]


def _unchanged(saved: Results) -> str:
    return f"The saved results of {saved.technical.date[:10]} say the same, so they were left as they are."
