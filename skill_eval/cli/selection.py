"""Loads the suites that a command was asked about."""

from collections.abc import Sequence

from skill_eval.cli.console import say
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.project.selection import load_all, select


def selected_suites(
    names: Sequence[str] | None, everything: bool, settings: Settings, changed: str | None
) -> list[Suite]:
    suites = load_all(select(names, everything, settings, changed))
    if not suites:
        say(f"No skill with an eval set has changed since {changed}.", err=True)
    return suites
