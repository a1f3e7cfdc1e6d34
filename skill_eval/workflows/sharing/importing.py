"""Takes an export into the store, and says how its runs relate to the results that are saved here."""

from dataclasses import dataclass
from pathlib import Path

from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.evidence import Evidence
from skill_eval.core.results import Results
from skill_eval.project.target import locate
from skill_eval.storage.export_file import ExportedRun, ExportFile
from skill_eval.storage.folders import RESULTS
from skill_eval.storage.results import read_results, result_folders
from skill_eval.storage.store import Store


@dataclass(frozen=True)
class RunImport:
    run: ExportedRun
    own_trials: int
    """The number of its trials in whose place --reuse takes one that was run here."""
    saved: list[Results]
    """The results that this project has for the run's set."""
    unreadable: list[str]
    """What is wrong with those that cannot be read, such as a merge conflict."""
    beside: Results | None
    """The run's own results, if they lie beside the imported file, as in the Action's artifact."""

    @property
    def results(self) -> Results | None:
        """The saved results that the evidence belongs to."""
        return next((each for each in self.saved if each.technical.run_id == self.run.run_id), None)


def take_in(file: ExportFile, folder: Path) -> list[RunImport]:
    """Nothing that was run here is replaced. A trial of an earlier import is, by the same trial of this one.

    `folder` is where the file lies.
    """
    store = Store()
    evidence = {run.run_id: run.evidence for run in file.runs if not store.get("evidence", run.run_id, Evidence)}
    store.take_in({(entry.section, entry.name): entry.data for entry in file.entries}, evidence)
    beside = {results.technical.run_id: results for results in _read([folder])[0]}
    return [
        RunImport(
            run,
            sum(store.has_own("trials", name) for name in run.trials),
            *_read(_result_folders(run.target)),
            beside.get(run.run_id),
        )
        for run in file.runs
    ]


def _result_folders(target: str) -> list[Path]:
    try:
        return result_folders(locate(target).evals)
    except (UsageError, OSError, ValueError):  # the name is the sender's, and may be anything
        return []


def _read(folders: list[Path]) -> tuple[list[Results], list[str]]:
    """The results that can be read, and what is wrong with the others."""
    found, problems = [], []
    for folder in folders:
        try:
            found.append(read_results(folder))
        except UsageError as error:
            problems.append(str(error))
        except OSError as error:
            problems.append(f"{short_path(folder / RESULTS)} cannot be read: {error.strerror}.")
    return found, problems
