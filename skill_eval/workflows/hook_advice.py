"""The run that gives a staged skill fresh results: as it was last measured, and as the hook and the set require."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from skill_eval.core.command import FILTERS, PERMISSIONS, Command
from skill_eval.core.errors import UsageError
from skill_eval.core.results import Results
from skill_eval.core.run_command import options_of
from skill_eval.core.saved_command import saved_command
from skill_eval.core.settings import FULL_TRIALS, Options, Settings
from skill_eval.core.suite import CONTROL, Suite
from skill_eval.engine.plan import has_too_few_trials
from skill_eval.workflows.measuring_again import also_on, worth_comparing
from skill_eval.workflows.needed_permissions import with_needed_permissions
from skill_eval.workflows.planning import make_plan
from skill_eval.workflows.precommit import StagedSkill

_NOT_REPEATED = ("evals", "eval_dir", "local", "noise", *FILTERS)
"""The hook's target names the set itself, and the others would keep a run's results out of results.json."""


@dataclass(frozen=True)
class HookAdvice:
    command: Command
    """For a person to read and run. It may grant what the staged results or the set ask for, so the hook never runs it."""
    inherited: Command
    """Its options that come from the staged results, and that the hook's own settings lack."""
    added_permissions: list[str]
    """Its flags that grant more than the hook's own settings do."""
    in_the_way: list[str]
    """The configured options under which no run's results replace the saved ones."""


def hook_advice(skill: StagedSkill, suite: Suite, settings: Settings) -> HookAdvice:
    own = options_of(settings)
    inherited = _beyond(own, _earlier_options(skill.results, suite))
    options = own | inherited
    for name in ("against", "allow_tools"):
        options[name] = (*own.get(name, ()), *inherited.get(name, ()))
    command = Command("run", (skill.target,), options).without(*_NOT_REPEATED).but(reuse=True)
    command = also_on(command, skill.broken_on)
    if has_too_few_trials(suite.cases, _settings_of(command)):
        command = command.but(trials=FULL_TRIALS)
    command = _with_needs(command, suite)
    return HookAdvice(
        command,
        Command("run", options=inherited),
        permission_flags(_beyond(own, command.options)),
        [name for name in (*FILTERS, "local", "noise") if own.get(name) not in (None, (), False)],
    )


def permission_flags(options: Mapping[str, Any]) -> list[str]:
    return Command("run", options={name: options.get(name) for name in PERMISSIONS}).flags


def _beyond(own: dict[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """What `options` add to the hook's own. Those win, so that an edit to the configuration takes effect."""
    added = {name: value for name, value in options.items() if name not in own and not _is_default(name, value)}
    for name in ("against", "allow_tools"):
        added[name] = tuple(value for value in options.get(name) or () if value not in own.get(name, ()))
    return added


def _is_default(name: str, value: Any) -> bool:
    """A model or a number of trials that was asked for beats a case's own, so it counts even at its default."""
    field = Options.model_fields[name]
    return value is None or (value == field.default and name not in ("model", "trials"))


def _earlier_options(results: Results | None, suite: Suite) -> dict[str, Any]:
    """The options of the run that made these results, with only the arms that are still worth having."""
    if results is None or (saved := saved_command(results)).name != "run":
        return {}
    # A mended skill has to face again whatever it lost against, also where --compare-edits brought that arm.
    losses = (change.against for change in results.technical.confirmed if change.effect == "worse")
    wanted = dict.fromkeys([*(saved.options.get("against") or ()), *(arm for arm in losses if arm != CONTROL)])
    saved = saved.without("agent", *_NOT_REPEATED).but(against=worth_comparing(wanted, results, suite))
    if saved.options.get("settle") is False and not wanted:
        saved = saved.without("settle")  # it served once, to accept a loss
    return dict(saved.options)


def _settings_of(command: Command) -> Settings:
    return Settings.of(**{name: value for name, value in command.options.items() if value is not None})


def _with_needs(command: Command, suite: Suite) -> Command:
    try:
        plan = make_plan(suite, _settings_of(command.without("against", "compare_edits")))
    except UsageError:
        return command  # the run itself says what is wrong
    return with_needed_permissions(command, plan)
