"""What a kind of eval may change on report.html."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from skill_eval.core.evidence import TrialEvidence
from skill_eval.core.results import Technical, TrialAddress

Faults = Callable[[Technical, TrialAddress, TrialEvidence | None], list[str]]


@dataclass(frozen=True)
class MetricColumn:
    """A column in the table of past runs."""

    title: str
    metric: str
    """Its key in a history line's `metrics`."""


@dataclass(frozen=True)
class PageLayout:
    section: str | None = None
    """The template of the kind's own section, which follows the verdict; None if it has none."""
    helpers: Mapping[str, Callable[..., object]] = field(default_factory=dict)
    """The functions that this template calls, by name."""
    score_name: str = "Score"
    """What the trend calls an arm's score."""
    metric_column: MetricColumn | None = None
    """What the table of past runs shows in place of the control's score."""
    further_faults: Faults | None = None
    """What a trial did wrong although no row failed for it, each as a phrase such as 'approved a severe defect'."""
