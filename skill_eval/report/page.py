"""report.html and the catalogue: single files with no script, which make no requests."""

import base64
import re
from collections.abc import Sequence
from functools import cache
from types import SimpleNamespace

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from skill_eval.agents.registry import profile_of
from skill_eval.core.arm_names import arm_words, arm_words_in
from skill_eval.core.evidence import Evidence
from skill_eval.core.history import HistoryLine
from skill_eval.core.results import Action, Results
from skill_eval.core.wording import count, dollars, duration
from skill_eval.report import addresses, plots
from skill_eval.report.case_views import CaseView, case_views
from skill_eval.report.change_views import change_views
from skill_eval.report.layout import PageLayout
from skill_eval.report.page_context import PageContext
from skill_eval.report.wording import interval, moment, percent, points
from skill_eval.system.resources import resource_folder

_FLAG = re.compile(r"((?<!\S)--[a-z][a-z-]{2,20}\b)")
# These would reorder the text around them, or show as nothing.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN_LAYOUT = PageLayout()
_NO_CONTEXT = PageContext()


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(resource_folder("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    wording = SimpleNamespace(
        arm=arm_words_in,
        arm_words=arm_words,
        count=count,
        dollars=dollars,
        duration=duration,
        interval=interval,
        moment=moment,
        percent=percent,
        points=points,
    )
    templates.globals |= {
        "w": wording,
        "plots": plots,
        "addresses": addresses,
        "profile_of": profile_of,
        "split_flags": _FLAG.split,
    }
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return templates


def compile_templates() -> None:
    """Does ahead of time what takes most of the first page's time."""
    for name in _templates().list_templates(extensions=["html"]):
        _templates().get_template(name)


def render_page(
    results: Results,
    evidence: Evidence | None,
    history: Sequence[HistoryLine],
    notes: Sequence[str] = (),
    layout: PageLayout = _PLAIN_LAYOUT,
    context: PageContext = _NO_CONTEXT,
) -> str:
    """The content of report.html. `notes` are about the saved files, such as their being stale."""
    views, edits = case_views(results.technical, evidence), evidence.edits if evidence else {}
    return render_template(
        "report.html",
        r=results,
        t=results.technical,
        has_evidence=evidence is not None,
        case_views=views,
        change_views=change_views(results.technical, views),
        edits=edits,
        has_changes=bool(results.technical.confirmed or results.technical.suspicions or any(edits.values())),
        actions=[_with_link(action, views) for action in results.actions],
        history=history,
        notes=notes,
        layout=layout,
        context=context,
        **layout.helpers,
    )


def render_template(template: str, **variables: object) -> str:
    return _UNPRINTABLE.sub("\ufffd", _templates().get_template(template).render(variables))


def _with_link(action: Action, views: Sequence[CaseView]) -> tuple[str, str, CaseView | None]:
    """An action's label, its text, and the case that the page links to in place of the terminal's command."""
    if action.evidence:
        for view in views:
            if view.case.name == action.evidence.case:
                return action.label, action.evidence.advice, view
    return action.label, action.detail, None
