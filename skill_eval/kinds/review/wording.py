"""How a reviewer's metrics and verdicts are written, the same in every output."""

from collections import Counter
from collections.abc import Sequence

from skill_eval.core.results import Technical
from skill_eval.core.review_results import Metric
from skill_eval.kinds.review.faults import DefectView
from skill_eval.kinds.review.loading import file_words
from skill_eval.report.wording import percent


def measured_file(technical: Technical) -> str:
    """The agent's file. Results that do not record it name it only if their command did; otherwise this is empty."""
    assert technical.review
    if technical.review.agent_file is not None or "agent" in technical.review.outside:
        return file_words(technical.review.agent_file or "")
    target = next(iter(technical.scope.flags or ()), "")
    return target if target.lower().endswith(".md") and not target.startswith("-") else ""


def metric_value(metric: Metric) -> str:
    """A metric as a percentage, or as a range of them when data is missing."""
    return " to ".join(map(percent, metric.span)) if metric.span else percent(metric.pct)


def share(metric: Metric) -> str:
    """A metric with its counts, as in '75% (3/4)'."""
    known = " known" if metric.span else ""
    return f"{metric_value(metric)} ({metric.hits}/{metric.total}{known})"


def defect_line(view: DefectView) -> str:
    """A defect with its severity, its place, what became of it and its description."""
    defect = view.defect
    place = f", at {defect.location}" if defect.location else ""
    return f"{defect.severity} {view.name}{place}. {view.outcome} The defect: {' '.join(defect.description.split())}"


def tally(verdicts: Sequence[str]) -> str:
    """The verdicts of an entry's reviews, as in 'APPROVED ×2, COMMENT ×1'."""
    if len(verdicts) == 1:
        return verdicts[0]
    return ", ".join(f"{verdict} ×{times}" for verdict, times in Counter(verdicts).items())
