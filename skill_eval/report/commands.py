"""The commands that advice prints. Each is whole, and measures what the run measured but for a stated change."""

from skill_eval.core.command import Command
from skill_eval.core.plan import Plan
from skill_eval.core.results import Results
from skill_eval.core.run_command import portable_command
from skill_eval.core.saved_command import saved_command
from skill_eval.core.settings import FULL_TRIALS, Comparison, Options, Selection, Settings


def again(plan: Plan, **changes: object) -> Command:
    """The `run`, `review` or `replay` that this plan came from, with --reuse and these options changed."""
    return portable_command(plan.suite, plan.settings).but(**{"reuse": True, **changes})


def again_from(results: Results, **changes: object) -> Command:
    """The same from saved results. It is for a person to read and run, since it may grant permissions."""
    return saved_command(results).but(**{"reuse": True, **changes})


def in_full(plan: Plan, **changes: object) -> Command:
    """The same without filters or --noise, and with enough trials for its results to be saved."""
    command = again(plan).unfiltered().without("noise")
    if plan.settings.limits.trials < FULL_TRIALS:
        command = command.but(trials=FULL_TRIALS)
    return command.but(**changes)


def accepting(plan: Plan, configured: Comparison) -> Command:
    """A full run that records the same trials, without the comparison that they failed."""
    return in_full(plan, against=None, settle=False, compare_edits=False if configured.compare_edits else None)


def on_results(plan: Plan, name: str, *more: str, **options: object) -> Command:
    """`show`, `report` or `calibrate` on what this plan's run saved. A review's results are not where its agent is."""
    command = portable_command(plan.suite, plan.settings)
    if command.name != "run" or plan.settings.selection.eval_dir:
        command = Command(name, (plan.suite.target or plan.suite.name,), command.options)
    return command.to(name, *more, **options)


_REPEATED = (
    "eval_dir",
    "model",
    "judge_model",
    "effort",
    "local",
    "trials",
    "load",
    "ablation",
    "project_rules",
    "allow_tools",
    "disallow_tools",
    "sandbox",
    "trust",
    "trust_plugin",
    "scaffold",
    "allow_real_servers",
    "mocks",
    "threshold",
)


def flags_of(settings: Settings) -> list[str]:
    """The words for each option that decides what the trials are, and that is not at its default."""
    groups = (settings.selection, settings.comparison, settings.models, settings.permissions, settings.limits)
    values = {name: value for group in (*groups, settings.reporting) for name, value in group}
    words: list[str] = []
    for name in _REPEATED:
        value, flag = values[name], name.replace("_", "-")
        # A number of trials that was asked for beats a case's own, even where it is the default.
        if value == Options.model_fields[name].default and not (name == "trials" and name in settings.given):
            continue
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, tuple):
            words += [f"--{flag}", ",".join(value)]
        else:
            words += [f"--{flag}", str(value)] if value != "" else [f"--{flag}"]
    return words


def comparison_flags(comparison: Comparison) -> list[str]:
    """The words that ask for these further arms, and for confirming changes against them."""
    words = [word for against in comparison.against for word in ("--against", against)]
    if comparison.compare_edits:
        words.append("--compare-edits")
    if comparison.settle is not None:
        words.append("--settle" if comparison.settle else "--no-settle")
    return words


def filter_flags(selection: Selection) -> list[str]:
    """The words that choose the same cases."""
    filters = {"--only": [selection.only] if selection.only else [], "--case": selection.case, "--tag": selection.tag}
    return [word for flag, values in filters.items() for value in values for word in (flag, value)]


def accepting_flags(settings: Settings, configured: Comparison) -> list[str]:
    """The words for a full run that records the same trials, without the comparison that they failed."""
    limits = settings.limits.replace(trials=max(settings.limits.trials, FULL_TRIALS))
    words = [*flags_of(settings.replace(limits=limits)), "--reuse", "--no-settle"]
    return [*words, "--no-compare-edits"] if configured.compare_edits else words
