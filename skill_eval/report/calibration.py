"""Puts the judge's agreement with the labels into words."""

from skill_eval.analysis.calibration import MIN_PER_LABEL, Agreement, MissingVerdicts
from skill_eval.core.command import Command
from skill_eval.core.results import Calibration, Rate
from skill_eval.core.run_command import command_for
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.wording import count
from skill_eval.report.wording import percent

_OPENINGS = {
    "passed": "The judge is calibrated for this rubric",
    "failed": "The judge failed calibration",
    "too_few": (
        f"The judge is not calibrated yet, as that takes {MIN_PER_LABEL} outputs labelled pass "
        f"and {MIN_PER_LABEL} labelled fail"
    ),
}


def calibration_of(found: Agreement | MissingVerdicts) -> Calibration:
    """The record for calibration.json, with its note."""
    if isinstance(found, MissingVerdicts):
        note = f"{count(len(found.errors), 'output')} got no verdict. {found.errors[0]}"
        return Calibration(status="incomplete", note=note)
    kappa = "n/a" if found.kappa is None else f"{found.kappa:.2f}"
    figures = (
        f"true-positive rate {_rate(found.true_positive)}, true-negative rate {_rate(found.true_negative)}, "
        f"kappa {kappa}, Unknown {_rate(found.unknown)}"
    )
    return Calibration(
        status=found.status,
        note=f"{_OPENINGS[found.status]}: {figures}.",
        true_positive=found.true_positive,
        true_negative=found.true_negative,
        unknown=found.unknown,
        kappa=None if found.kappa is None else round(found.kappa, 4),
        disagreements=found.disagreements,
    )


def calibrating_command(suite: Suite, settings: Settings) -> Command:
    return command_for(suite, settings).to("calibrate")


def labelling_command(suite: Suite, settings: Settings) -> Command:
    """It keeps the flags that choose the judge, which labelling passes on to the command that it advises."""
    return calibrating_command(suite, settings).but(labelling=True)


def _rate(rate: Rate) -> str:
    return f"{percent(rate.pct)} ({rate.hits}/{rate.total})"
