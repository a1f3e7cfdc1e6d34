"""report.html, and what all pages share. Each is a single file that makes no requests and needs no script."""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from skill_eval.agents.registry import profile_of
from skill_eval.core.arm_names import arm_words, arm_words_in
from skill_eval.core.check import RULE
from skill_eval.core.command import Command
from skill_eval.core.evidence import Evidence
from skill_eval.core.history import HistoryLine
from skill_eval.core.results import Action, Results, Technical, TrialAddress
from skill_eval.core.wording import count, dollars, duration
from skill_eval.report import addresses, diff_lines, plots
from skill_eval.report.agent_views import agent_views, has_trigger_prompts
from skill_eval.report.case_views import case_views
from skill_eval.report.change_views import change_views
from skill_eval.report.cost import cost_sentences
from skill_eval.report.layout import PageLayout
from skill_eval.report.leading import version_arms
from skill_eval.report.page_context import PageContext
from skill_eval.report.plot_links import delta_link
from skill_eval.report.prose import prose_pieces, wrapping_pieces
from skill_eval.report.row_views import row_views
from skill_eval.report.trigger_views import trigger_views
from skill_eval.report.verdict import is_good_news, reservation
from skill_eval.report.wording import interval, moment, percent, points
from skill_eval.system.resources import resource_folder

# These would reorder the text around them, or show as nothing.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN_LAYOUT = PageLayout()
_NO_CONTEXT = PageContext()


@dataclass(frozen=True)
class _Advice:
    """An action as the page shows it: with a link in place of the terminal's `show` command."""

    label: str
    text: str
    shown_by: TrialAddress | None = None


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
        cost=cost_sentences,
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
        "diffs": diff_lines,
        "delta_link": delta_link,
        "profile_of": profile_of,
        "prose_pieces": prose_pieces,
        "wrapping_pieces": wrapping_pieces,
        "RULE": RULE,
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
    technical = results.technical
    cases, prompts = case_views(technical, evidence, layout.further_faults), trigger_views(technical, evidence)
    rows = row_views(technical, cases, prompts)
    script = (resource_folder("templates") / "report.js").read_text("utf-8")
    return render_template(
        "report.html",
        r=results,
        t=technical,
        is_good_news=is_good_news(results),
        reservation=reservation(results),
        has_evidence=evidence is not None,
        case_views=cases,
        trigger_views=prompts,
        agent_views=agent_views(technical),
        has_trigger_prompts=has_trigger_prompts(technical),
        row_views=rows,
        rows={view.row.criterion: view for view in rows},
        change_views=change_views(technical, cases),
        edits=evidence.edits if evidence else {},
        versions=version_arms(technical.scope),
        actions=[_advice(action, technical) for action in results.actions],
        export_command=str(Command("export", (technical.scope.target or technical.scope.subject,))),
        history=history,
        notes=notes,
        layout=layout,
        context=context,
        script=script,
        script_digest=hashlib.sha256(script.encode()).digest(),
        **layout.helpers,
    )


def render_template(template: str, **variables: object) -> str:
    return _UNPRINTABLE.sub("\ufffd", _templates().get_template(template).render(variables))


def _advice(action: Action, technical: Technical) -> _Advice:
    link = action.evidence
    address = link and (link.shown_by or addresses.trial_of_case(technical, link.case))  # older results name a case
    if link and address:
        return _Advice(action.label, link.advice, address)
    return _Advice(action.label, action.detail)
