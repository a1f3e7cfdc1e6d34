"""Loads the suites that a command was asked about."""

from collections.abc import Sequence

from skill_eval.cli.console import say, say_error, say_status
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.project.selection import load_all, select, with_prompts_to_run
from skill_eval.project.skips import Skipped, Skips


def selected_suites(
    names: Sequence[str] | None, everything: bool, settings: Settings, changed: str | None, skips: Skips
) -> list[Suite]:
    """The suites that load. The others go into `skips`, unless none is left: then their problems are raised."""
    suites = load_all(select(names, everything, settings, changed, skips), skips)
    if everything and not names:
        suites = with_prompts_to_run(suites, settings, lambda note: say_status("NOTE", note, err=True))
    if not suites:
        say(f"No skill with an eval set has changed since {changed}.", err=True)
    return suites


def say_skipped(skipped: Skipped) -> None:
    say_status("NOTE", f"{skipped.name} cannot run, so it is left out:", err=True)
    say_error(skipped.problem)
