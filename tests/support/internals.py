"""The package's internal names that tests/released/ needs, so that those tests stay the same when code moves."""

from skill_eval.cli.main import app
from skill_eval.core.evidence import Evidence
from skill_eval.core.history import comparable
from skill_eval.core.settings import Options
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.storage.history import read_history
from skill_eval.storage.results import read_calibrations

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
    return sorted(Options.model_fields)
