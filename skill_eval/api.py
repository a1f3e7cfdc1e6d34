"""The public Python API."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, overload

from skill_eval.core.errors import UsageError
from skill_eval.core.results import Results
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.text import json_text, one_line
from skill_eval.project.config import configured_grants, load_settings
from skill_eval.project.selection import load_all, select, with_prompts_to_run
from skill_eval.project.skips import Skipped, Skips
from skill_eval.storage.results import parse_results
from skill_eval.system.disk import typed_path
from skill_eval.workflows.batch import built_plans, ready_plans, run_in_turn
from skill_eval.workflows.extra_outputs import ExtraOutputs, documents_of
from skill_eval.workflows.forecast import Forecast, forecast

__all__ = ["Forecast", "Results", "UsageError", "check", "load_results", "run"]

Name = str | PathLike[str]
_OUTPUTS = ("junit", "summary", "aggregate", "report", "output_dir")
_ALWAYS_SO = {"no_publish": True, "verbose": True}
"""Flags of `claude plugin eval` that ask for what skill-eval does anyway."""


@overload
def run(target: Name, **options: Any) -> Results: ...
@overload
def run(target: Sequence[Name] | None = None, **options: Any) -> Any: ...
def run(target: Name | Sequence[Name] | None = None, **options: Any) -> Any:
    """Does what `skill-eval run` does, without printing. The options are its flags, with underscores.

    Returns Results, or a list of them for a list of targets, `all=True` or `changed=REF`.
    If one of several targets cannot run, the others do. UsageError is then raised, with theirs as its `results`.
    """
    if options.pop("detach", False):
        raise UsageError("detach: run() returns the results, so it cannot detach. Use a thread, or the command.")
    as_json = options.pop("json", False)
    if isinstance(as_json, str | PathLike):
        options["aggregate"], as_json = as_json, False
    paths = {name: _output_path(name, options.pop(name, None)) for name in _OUTPUTS}
    asked = _Request.of(target, options)
    extras = ExtraOutputs(many=asked.many, **paths)
    for grant in configured_grants(options):
        logging.getLogger("skill_eval").warning(one_line(grant))
    skips = asked.skips
    with built_plans(ready_plans(asked.suites, asked.settings, asked.many, skips), skips) as built:
        for skipped in skips.found:
            logging.getLogger("skill_eval").warning(one_line(f"{skipped.name} cannot run: {skipped.problem}"))
        runs = list(run_in_turn(built, asked.settings, _ignore, lambda name: nullcontext(_ignore)))
    if as_json:
        print(json_text(asked.shaped(documents_of(runs, skips.found))))
    extras.write(runs, asked.settings.reporting.strict, skips.found)
    if errors := [done.save_error for done in runs if done.save_error]:
        raise OSError(errors[0])
    if skips.found:
        raise _SomeNotRun(skips.found, [done.results for done in runs])
    return asked.shaped([done.results for done in runs])


@overload
def check(target: Name, **options: Any) -> Forecast: ...
@overload
def check(target: Sequence[Name] | None = None, **options: Any) -> Any: ...
def check(target: Name | Sequence[Name] | None = None, **options: Any) -> Any:
    """Does what `skill-eval check` does. It makes no request and writes nothing.

    Returns a Forecast, or a list of them for a list of targets, `all=True` or `changed=REF`.
    """
    as_json = options.pop("json", False)
    asked = _Request.of(target, options)
    asked.skips.raise_if_any()
    forecasts = [forecast(suite, asked.settings, asked.many) for suite in asked.suites]
    if as_json:
        documents = [{"name": s.name, **asdict(f)} for s, f in zip(asked.suites, forecasts, strict=True)]
        print(json_text(asked.shaped(documents)))
    return asked.shaped(forecasts)


def load_results(path: Name) -> Results:
    """Reads a results.json written by this or any earlier release."""
    return parse_results(Path(path).read_bytes(), Path(path))


class _SomeNotRun(UsageError):
    """Some targets could not run. A list that merely lacked them would pass for the whole."""

    def __init__(self, skipped: Sequence[Skipped], results: list[Results]) -> None:
        super().__init__("\n".join(f"{each.headline} {each.problem}" for each in skipped))
        self.results = results


@dataclass(frozen=True)
class _Request:
    suites: list[Suite]
    settings: Settings
    many: bool
    skips: Skips

    @classmethod
    def of(cls, target: Name | Sequence[Name] | None, options: dict[str, Any]) -> "_Request":
        """Loads the suites and the settings. The options that are no settings are removed from `options`."""
        everything, changed = bool(options.pop("all", False)), options.pop("changed", None)
        for name, value in _ALWAYS_SO.items():
            if options.pop(name, value) not in (value, False, None):
                raise UsageError(f"{name}: only {value!r} is supported. Drop it.")
        settings = load_settings(options)
        names = [target] if isinstance(target, str | PathLike) else target
        many = everything or changed is not None or not isinstance(target, str | PathLike | None)
        skips = Skips()
        suites = load_all(select(names, everything, settings, changed, skips), skips)
        if everything and not names:
            suites = with_prompts_to_run(suites, settings, logging.getLogger("skill_eval").warning)
        return cls(suites, settings, many, skips)

    def shaped(self, values: Sequence[object]) -> object:
        return values if self.many else values[0]


def _output_path(name: str, value: object) -> Path | None:
    if value is not None and not isinstance(value, str | PathLike):
        raise UsageError(f"{name}: {value!r} is not a path. Name a file.")
    return None if value is None else typed_path(value)


def _ignore(news: object) -> None:
    """Stands in for the command's display."""
