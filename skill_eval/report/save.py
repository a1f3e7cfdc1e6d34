"""Writes a run's outputs. Only a full run replaces its model's baseline and adds to the history."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skill_eval.core.evidence import Evidence
from skill_eval.core.history import HistoryLine
from skill_eval.core.results import Results, Technical
from skill_eval.report.layout import PageLayout
from skill_eval.report.markdown import render_markdown
from skill_eval.report.page import render_page
from skill_eval.report.page_context import PageContext
from skill_eval.storage.baselines import Place, remove_obsolete
from skill_eval.storage.folders import (
    HISTORY,
    PAGE,
    RESULTS,
    SUMMARY,
    git_rules_folder,
    missing_git_rules,
    output_folder,
)
from skill_eval.system.disk import with_line, write_together

ExtraFiles = Callable[[Technical, Path, Path], dict[Path, bytes]]
"""Takes the figures, the run's output folder and that of full runs, and gives further files to save, by path."""
ContextOf = Callable[[Path, Sequence[HistoryLine]], PageContext]
"""Takes the run's output folder and the history with this run in it."""


def summary_files(results: Results, folder: Path) -> dict[Path, bytes]:
    return {
        folder / RESULTS: f"{results.model_dump_json(indent=2)}\n".encode(),
        folder / SUMMARY: render_markdown(results).encode(),
    }


@dataclass(frozen=True)
class Outputs:
    """Where and how one run is saved. Each method writes all of its files or none, and returns the page's path.

    The caller has held the store's lock on `evals` since it read the history, `earlier`, and found the `place`.
    """

    evals: Path
    place: Place
    earlier: Sequence[HistoryLine]
    layout: PageLayout
    extra_files: ExtraFiles
    context_of: ContextOf

    def save(self, results: Results, evidence: Evidence, line: HistoryLine | None) -> Path:
        """`line` is what the run adds to the history."""
        place, technical = self.place, results.technical
        with_models, with_rules = (
            bool(place.main_model or place.moved),
            git_rules_folder(self.evals, technical.scope.agent),
        )
        # The moved files come before those that replace them, so that a crash in between loses nothing.
        files = missing_git_rules(with_rules, with_models, with_results=technical.is_baseline) | place.moved
        files |= self._history_and_page(results, evidence, line) | self._describing(results)
        write_together(files)
        remove_obsolete(place, set(files))
        return place.folder / PAGE

    def keep(self, saved: Results, evidence: Evidence | None, line: HistoryLine | None) -> Path:
        """For a run that repeats the saved results: writes their page, and of the rest only what is absent."""
        absent = {path: content for path, content in self._describing(saved).items() if not path.exists()}
        write_together(self._history_and_page(saved, evidence, line) | absent)
        with suppress(OSError):
            os.utime(self.place.folder / RESULTS)  # `show` finds the latest run by this
        return self.place.folder / PAGE

    def _home(self, results: Results) -> Path:
        return output_folder(self.evals, results.technical.scope.agent)

    def _describing(self, results: Results) -> dict[Path, bytes]:
        folder = self.place.folder
        return summary_files(results, folder) | self.extra_files(results.technical, folder, self._home(results))

    def _history_and_page(
        self, results: Results, evidence: Evidence | None, line: HistoryLine | None
    ) -> dict[Path, bytes]:
        files, history, folder = {}, list(self.earlier), self.place.folder
        if line:
            history.append(line)
            path = self._home(results) / HISTORY
            files[path] = with_line(path, line.model_dump_json())
        page = render_page(results, evidence, history, layout=self.layout, context=self.context_of(folder, history))
        return files | {folder / PAGE: page.encode()}
