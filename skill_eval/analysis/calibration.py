"""How well the judge agrees with labelled outputs, and whether that lets it decide a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from skill_eval.analysis.intervals import kappa, wilson
from skill_eval.core.grade import Grade
from skill_eval.core.results import Disagreement, Rate
from skill_eval.core.work import LabelledOutput

MIN_RATE_PCT = 80
MIN_KAPPA = 0.6
MAX_UNKNOWN_PCT = 20
MIN_PER_LABEL = 5
_VERDICTS: dict[float | None, str] = {None: "unknown", 1: "pass", 0: "fail"}


@dataclass(frozen=True)
class MissingVerdicts:
    """The judge gave no verdict on some outputs, so there are no figures."""

    errors: list[str]
    """The error of each such output."""


@dataclass(frozen=True)
class Agreement:
    """How the judge's verdicts compare with the labels."""

    true_positive: Rate
    true_negative: Rate
    unknown: Rate
    kappa: float | None
    disagreements: list[Disagreement]

    @property
    def status(self) -> Literal["passed", "failed", "too_few"]:
        rates = (self.true_positive, self.true_negative)
        has_low_rate = any(rate.pct is not None and rate.pct < MIN_RATE_PCT for rate in rates)
        has_low_kappa = self.kappa is not None and self.kappa < MIN_KAPPA
        if has_low_rate or has_low_kappa or (self.unknown.pct or 0) > MAX_UNKNOWN_PCT:
            return "failed"
        if any(rate.total < MIN_PER_LABEL for rate in rates):
            return "too_few"
        return "passed"


def agreement(labels: Mapping[int, LabelledOutput], grades: Mapping[int, Grade]) -> Agreement | MissingVerdicts:
    """Compares the judge's grades with the labels. Both are by line of calibration.jsonl."""
    if errors := [grade.reason for grade in grades.values() if grade.status == "error"]:
        return MissingVerdicts(errors)
    verdicts = {line: _VERDICTS[grade.value] for line, grade in grades.items()}
    pairs = [(labels[line].label == "pass", said == "pass") for line, said in verdicts.items() if said != "unknown"]
    on_passes = [judged for labelled, judged in pairs if labelled]
    on_fails = [judged for labelled, judged in pairs if not labelled]
    return Agreement(
        true_positive=wilson(on_passes.count(True), len(on_passes)),
        true_negative=wilson(on_fails.count(False), len(on_fails)),
        unknown=wilson(len(verdicts) - len(pairs), len(verdicts)),
        kappa=kappa(pairs),
        disagreements=[
            Disagreement(
                line=line,
                row=label.row,
                scenario=label.scenario,
                label=label.label,
                verdict=verdicts[line],
                reason=grades[line].reason,
            )
            for line, label in labels.items()
            if verdicts[line] != label.label
        ],
    )
