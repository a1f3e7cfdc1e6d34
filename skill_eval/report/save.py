"""Writes a run's outputs. Only a full run replaces its model's baseline and adds to the history."""

from collections.abc import Callable, Sequence
from pathlib import Path

from skill_eval.core.evidence import Evidence
from skill_eval.core.history import HistoryLine
from skill_eval.core.results import Results, Technical
from skill_eval.report.layout import PageLayout
from skill_eval.report.markdown import render_markdown
from skill_eval.report.page import render_page
from skill_eval.report.page_context import PageContext
from skill_eval.storage.baselines import Place, remove_obsolete
from skill_eval.storage.folders import HISTORY, PAGE, RESULTS, SUMMARY, missing_git_rules, output_folder
from skill_eval.storage.history import line_for, lines_of_model
from skill_eval.system.disk import with_line, write_together

ExtraFiles = Callable[[Technical, Path, Path], dict[Path, bytes]]
"""Takes the figures, the run's output folder and that of full runs, and gives further files to save, by path."""
ContextOf = Callable[[Path, Sequence[HistoryLine]], PageContext]
"""Takes the run's output folder and the history with this run in it."""


def save(
    results: Results,
    evidence: Evidence,
    evals: Path,
    earlier: Sequence[HistoryLine],
    layout: PageLayout,
    extra_files: ExtraFiles,
    place: Place | None = None,
    context_of: ContextOf | None = None,
) -> Path:
    """Writes all outputs or none, and returns the page's path.

    The caller has held the store's lock on `evals` since it read the history, `earlier`, and found the `place`.
    Without a place, a full run is saved as the main model's.
    """
    technical = results.technical
    home = output_folder(evals, technical.scope.agent)
    place = place or Place(output_folder(evals, technical.scope.agent, partial=technical.partial is not None))
    folder, history = place.folder, list(earlier)
    # The moved files come before those that replace them, so that a crash in between loses nothing.
    files = missing_git_rules(evals, with_models=bool(place.main_model or place.moved)) | place.moved
    alike = lines_of_model(history, technical.scope.run_model)
    is_recorded = alike and (alike[-1].run_id, alike[-1].drafted) == (technical.run_id, len(technical.scope.drafted))
    if technical.partial is None and not is_recorded:
        history.append(line_for(results))
        files[home / HISTORY] = with_line(home / HISTORY, history[-1].model_dump_json())
    files[folder / RESULTS] = f"{results.model_dump_json(indent=2)}\n".encode()
    files[folder / SUMMARY] = render_markdown(results).encode()
    context = context_of(folder, history) if context_of else PageContext()
    files[folder / PAGE] = render_page(results, evidence, history, layout=layout, context=context).encode()
    files |= extra_files(technical, folder, home)
    write_together(files)
    remove_obsolete(place, set(files))
    return folder / PAGE
