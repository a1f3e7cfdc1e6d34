"""The flags that an advised command needs in order to measure what this run measured."""

from skill_eval.core.settings import FULL_TRIALS, Comparison, Options, Selection, Settings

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
