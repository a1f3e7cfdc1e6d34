"""The catalogue of everything that a project measures."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from skill_eval.core.history import HistoryLine
from skill_eval.core.results import Results
from skill_eval.core.trigger_grid import TriggerGrid
from skill_eval.report import trigger_grid
from skill_eval.report.page import render_template


@dataclass(frozen=True)
class CatalogueEntry:
    """One skill in the catalogue."""

    name: str
    note: str = ""
    """Why it has no results, or why they are stale."""
    results: Results | None = None
    history: Sequence[HistoryLine] = field(default_factory=list)
    link: str = ""
    other_models: Sequence["CatalogueEntry"] = ()
    """An entry for each other model with results, named after the model."""


def render_catalogue(entries: Sequence[CatalogueEntry], grid: TriggerGrid | None = None) -> str:
    shown = grid if grid and trigger_grid.is_worth_showing(grid) else None
    return render_template("catalogue.html", entries=entries, grid=shown, grid_words=trigger_grid)
