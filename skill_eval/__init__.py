"""skill-eval: did a change to a skill help, hurt or break a safety rule?

The names in `__all__` are the public API; docs/commands.md describes them. Everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from skill_eval.core.version import __version__

if TYPE_CHECKING:
    from skill_eval.api import Forecast, Results, UsageError, check, load_results, run

__all__ = ["Forecast", "Results", "UsageError", "__version__", "check", "load_results", "run"]


def __getattr__(name: str) -> object:
    """Imports the API on first use, so that `skill-eval --help` does not wait for it."""
    if name in __all__:
        return getattr(import_module("skill_eval.api"), name)
    raise AttributeError(f"module 'skill_eval' has no attribute '{name}'")
