"""The end of a run: analyses a measurement, renders the outputs and saves them."""

from dataclasses import dataclass
from pathlib import Path

from skill_eval.core.evidence import Evidence
from skill_eval.core.measurement import Measurement, Stop
from skill_eval.core.results import Results
from skill_eval.engine.masking import masked
from skill_eval.report.save import save
from skill_eval.report.verdict import summarise
from skill_eval.storage.folders import output_folder
from skill_eval.storage.history import read_history
from skill_eval.storage.results import read_baseline
from skill_eval.storage.store import Store


@dataclass(frozen=True)
class Run:
    """A finished run."""

    results: Results
    report: Path | None
    """The page; None when the outputs could not be written."""
    save_error: str | None = None
    stop: Stop | None = None
    measurement: Measurement | None = None
    kept: Path | None = None
    """The folder that --keep-temp filled."""


def conclude(measurement: Measurement, evidence: Evidence, store: Store) -> Run:
    """Compares, dates and saves under one lock, so that runs which end together follow each other in the history."""
    evals = measurement.plan.suite.folder
    home = output_folder(evals, measurement.plan.agent.name)
    unsaved = [f"Trials could not be stored ({store.failure}), so --reuse will not find them."] * bool(store.failure)
    with store.lock(evals):
        baseline, trouble = read_baseline(home)
        history = read_history(home)
        notes = (*measurement.notes, *trouble, *history.warnings, *unsaved)
        results = summarise(measurement.replace(notes=notes), baseline, history.lines)
        results, evidence = masked(results, measurement.secrets), masked(evidence, measurement.secrets)
        store.put("evidence", results.technical.run_id, evidence)
        try:
            return Run(results, save(results, evidence, evals, history.lines), stop=measurement.stop)
        except OSError as error:
            advice = f"The results could not be saved: {error.strerror}. Mend that, then run again with --reuse."
            return Run(results, None, advice)
