"""Takes an export into the store, and says how its runs relate to the results that are saved here."""

from dataclasses import dataclass
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.core.evidence import Evidence
from skill_eval.core.results import Results
from skill_eval.project.target import locate
from skill_eval.storage.export_file import ExportedRun, ExportFile
from skill_eval.storage.results import read_results, result_folders
from skill_eval.storage.store import Store


@dataclass(frozen=True)
class RunImport:
    run: ExportedRun
    own_trials: int
    """The number of its trials in whose place --reuse takes one that was run here."""
    saved: list[Results]
    """The results that this project has for the run's set."""

    @property
    def results(self) -> Results | None:
        """The saved results that the evidence belongs to."""
        return next((each for each in self.saved if each.technical.run_id == self.run.run_id), None)


def take_in(file: ExportFile) -> list[RunImport]:
    """Nothing that was run here is replaced. A trial of an earlier import is, by the same trial of this one."""
    store = Store()
    evidence = {run.run_id: run.evidence for run in file.runs if not store.get("evidence", run.run_id, Evidence)}
    store.take_in({(entry.section, entry.name): entry.data for entry in file.entries}, evidence)
    return [
        RunImport(run, sum(store.has_own("trials", name) for name in run.trials), _saved_results(run.target))
        for run in file.runs
    ]


def _saved_results(target: str) -> list[Results]:
    try:
        folders: list[Path] = result_folders(locate(target).evals)
        return [read_results(folder) for folder in folders]
    except (UsageError, OSError, ValueError):  # the name is the sender's, and may be anything
        return []
