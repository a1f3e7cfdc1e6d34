"""report.html and the catalogue: single files with no script, which make no requests."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from skill_eval.core import wording
from skill_eval.core.evidence import Evidence
from skill_eval.core.results import Action, HistoryLine, Results
from skill_eval.report import plots
from skill_eval.report.case_views import CaseView, case_views
from skill_eval.system.resources import resource_folder

_FLAG = re.compile(r"((?<!\S)--[a-z][a-z-]{2,20}\b)")
# These would reorder the text around them, or show as nothing.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Entry:
    """One skill in the catalogue."""

    name: str
    note: str = ""
    """Why it has no results, or why they are stale."""
    results: Results | None = None
    history: Sequence[HistoryLine] = field(default_factory=list)
    link: str = ""


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(resource_folder("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"w": wording, "plots": plots, "split_flags": _FLAG.split}
    return templates


def render_page(
    results: Results, evidence: Evidence | None, history: Sequence[HistoryLine], notes: Sequence[str] = ()
) -> str:
    """`notes` are about the saved files, such as their being stale."""
    shown = case_views(results.technical, evidence)
    page = (
        _templates()
        .get_template("report.html")
        .render(
            r=results,
            t=results.technical,
            has_evidence=evidence is not None,
            case_views=shown,
            actions=[
                _with_link(action, results.technical.scope.target or results.technical.scope.subject, shown)
                for action in results.actions
            ],
            history=history,
            notes=notes,
        )
    )
    return _UNPRINTABLE.sub("\ufffd", page)


def render_catalogue(entries: Sequence[Entry]) -> str:
    return _UNPRINTABLE.sub("\ufffd", _templates().get_template("catalogue.html").render(entries=entries))


def _with_link(action: Action, subject: str, shown: Sequence[CaseView]) -> tuple[str, str, CaseView | None]:
    """Where the terminal is given a command for the evidence, the page links to it."""
    detail, _, command = action.detail.rpartition(wording.SEE_EVIDENCE)
    for view in shown:
        if command == shlex.join(["skill-eval", "show", subject, view.case.name]):
            return action.label, detail, view
    return action.label, action.detail, None
