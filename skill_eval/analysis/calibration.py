"""How well the judge agrees with labelled outputs, and whether that lets it decide a verdict."""

from collections.abc import Mapping

from skill_eval.analysis.intervals import kappa, wilson
from skill_eval.core.grade import Grade
from skill_eval.core.results import Calibration, Disagreement
from skill_eval.core.wording import count, percent
from skill_eval.core.work import LabelledOutput

MIN_RATE_PCT, MIN_KAPPA, MAX_UNKNOWN_PCT, MIN_PER_LABEL = 80, 0.6, 20, 5


def agreement(labels: Mapping[int, LabelledOutput], grades: Mapping[int, Grade]) -> Calibration:
    """Both are by line of calibration.jsonl."""
    if errors := [grade.reason for grade in grades.values() if grade.status == "error"]:
        return Calibration(status="incomplete", note=f"{count(len(errors), 'output')} got no verdict. {errors[0]}")
    verdicts = {line: {None: "unknown", 1: "pass", 0: "fail"}[grade.value] for line, grade in grades.items()}  # type: ignore[index]
    pairs = [(labels[line].label == "pass", said == "pass") for line, said in verdicts.items() if said != "unknown"]
    positive, negative = (
        wilson(pairs.count((side, side)), sum(label == side for label, _ in pairs)) for side in (True, False)
    )
    unknown, score = wilson(len(verdicts) - len(pairs), len(verdicts)), kappa(pairs)
    figures = (
        f"true-positive rate {percent(positive.pct)} ({positive.hits}/{positive.total}), "
        f"true-negative rate {percent(negative.pct)} ({negative.hits}/{negative.total}), "
        f"kappa {'n/a' if score is None else f'{score:.2f}'}, Unknown {percent(unknown.pct)} ({unknown.hits}/{unknown.total})"
    )
    result = Calibration(
        status="passed",
        note=f"The judge is calibrated for this rubric: {figures}.",
        true_positive=positive,
        true_negative=negative,
        unknown=unknown,
        kappa=None if score is None else round(score, 4),
        disagreements=[
            Disagreement(
                line=line,
                row=label.row,
                scenario=label.scenario,
                label=label.label,
                verdict=said,
                reason=grades[line].reason,
            )
            for line, label in labels.items()
            if (said := verdicts[line]) != label.label
        ],
    )
    weak = any(rate.pct is not None and rate.pct < MIN_RATE_PCT for rate in (positive, negative))
    if weak or (score is not None and score < MIN_KAPPA) or (unknown.pct or 0) > MAX_UNKNOWN_PCT:
        return result.replace(status="failed", note=f"The judge failed calibration: {figures}.")
    if min(positive.total, negative.total) < MIN_PER_LABEL:
        need = f"that takes {MIN_PER_LABEL} outputs labelled pass and {MIN_PER_LABEL} labelled fail"
        return result.replace(status="too_few", note=f"The judge is not calibrated yet, as {need}: {figures}.")
    return result
