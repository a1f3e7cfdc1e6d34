"""The package's internal names that tests/released/ needs, so that those tests stay the same when code moves."""

from skill_eval.cli.main import app
from skill_eval.formats.loading import load_suite
from skill_eval.formats.target import locate
from skill_eval.model.evidence import Evidence
from skill_eval.model.results import comparable
from skill_eval.model.settings import Settings
from skill_eval.report.history import read_history
from skill_eval.report.saved import read_calibrations

__all__ = [
    "Evidence",
    "app",
    "comparable",
    "load_suite",
    "locate",
    "read_calibrations",
    "read_history",
    "setting_names",
]


def setting_names():
    """The options that a configuration file or the Python API may give."""
    return sorted(Settings.model_fields)
