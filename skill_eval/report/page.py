"""report.html: one file that makes no requests."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from skill_eval.model import wording
from skill_eval.model.evidence import Evidence
from skill_eval.model.results import HistoryLine, Results


def render_page(results: Results, evidence: Evidence | None, history: Sequence[HistoryLine]) -> str:
    templates = Environment(loader=PackageLoader("skill_eval"), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("report.html").render(
        r=results, t=results.technical, evidence=evidence, history=history, w=wording
    )
