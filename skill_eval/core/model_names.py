"""The aliases that --model takes, and one plain name for each model."""

import re

ALIASES = {
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
    "fable": "claude-fable-5-2",
}
_OTHER_NAMES = {"best": "opus", "default": "opus", "opusplan": "sonnet"}


def resolve(model: str) -> str:
    return ALIASES.get(model, model)


def without_context_size(model: str) -> str:
    """The name without a suffix such as `[1m]`, which asks for a larger context and is no part of a model's id."""
    return re.sub(r"\[\w+\]$", "", model)


def alias_of(model: str) -> str | None:
    """`sonnet` for every name by which Claude Code knows it, such as `Sonnet[1m]`. None for a model's id."""
    name = without_context_size(model).lower()
    return name if name in ALIASES else _OTHER_NAMES.get(name)


def plain_name(model: str) -> str:
    """One name for one model, without the date, region or version that an API or a cloud provider adds."""
    name = ALIASES.get(alias_of(model) or "", without_context_size(model))
    match = re.search(r"claude-[a-z0-9-]+?(?=[-@]\d{8}|-v\d|-latest|[^a-z0-9-]|$)", name)
    return match[0] if match else name


def is_same_model(one: str, other: str) -> bool:
    """Whether two names, such as an alias and an id, are of one model. Snapshots of different dates are not."""
    dates = {date for name in (one, other) for date in re.findall(r"(?<=[-@])\d{8}(?!\d)", name)[:1]}
    return plain_name(one) == plain_name(other) and len(dates) < 2


def is_in_family(model: str, alias: str) -> bool:
    """Whether the alias stands for this model, or did at some time."""
    return alias in re.findall(r"[a-z]+", model.lower())
