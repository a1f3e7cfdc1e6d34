"""Which efforts each model has. Claude Code drops or lowers any other without a word, so that is refused here."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from skill_eval.agents.claude_code.access import Access
from skill_eval.agents.claude_code.trials import TrialMaker
from skill_eval.core.model_names import alias_of, plain_name
from skill_eval.core.plan import Plan
from skill_eval.core.settings import EFFORTS
from skill_eval.core.suite import Arm
from skill_eval.core.trial import Trial
from skill_eval.core.wording import listed


class Efforts(NamedTuple):
    default: str | None
    levels: tuple[str, ...] = EFFORTS


_NONE = Efforts(None, ())
_WITHOUT_XHIGH = Efforts("high", ("low", "medium", "high", "max"))
EFFORTS_OF = {
    "claude-haiku-4-5": _NONE,
    "claude-haiku-5-5": Efforts("medium"),
    "claude-sonnet-4-5": _NONE,
    "claude-sonnet-4-6": _WITHOUT_XHIGH,
    "claude-sonnet-5": Efforts("high"),
    "claude-sonnet-5-5": Efforts("medium"),
    "claude-sonnet-5-6": Efforts("medium"),
    "claude-opus-4-5": Efforts("high", ("low", "medium", "high")),
    "claude-opus-4-6": _WITHOUT_XHIGH,
    "claude-opus-4-7": Efforts("xhigh"),
    "claude-opus-4-8": Efforts("high"),
    "claude-opus-5": Efforts("high"),
    "claude-opus-5-5": Efforts("medium"),
    "claude-opus-5-6": Efforts("medium"),
    "claude-fable-5": Efforts("high"),
    "claude-fable-5-1": Efforts("high"),
    "claude-fable-5-2": Efforts("medium"),
}
"""As the pinned Claude Code has them. A test compares the two."""


EDIT_INSTEAD = "Drop it, and edit that line instead. A run with --against HEAD then compares the two."


def effort_blockers(plan: Plan) -> Iterator[str]:
    run_effort = plan.settings.models.effort
    for arm, model, known in _arms_with_effort(plan):
        effort = arm.effort or run_effort
        flag = f"--against effort:{effort}" if arm.effort else f"--effort {effort}"
        own = arm.subject.calling.effort if arm.subject else None
        if own and (arm.effort or own != effort):
            yield f"{flag} would not change the skill, which sets `effort: {own}`. {EDIT_INSTEAD}"
        elif known and not known.levels:
            yield f"{flag} would change nothing, since {model} has no effort. Drop it, or choose another model."
        elif known and effort not in known.levels:
            yield f"{flag} is not open to {model}, which has {listed(known.levels)}. Choose one of those."
        elif arm.effort and arm.effort == (run_effort or (known.default if known else None)):
            yield f"{flag} would compare two equal setups, since {model} runs at {effort} already. Name another effort."


def effort_warnings(plan: Plan) -> Iterator[str]:
    if plan.settings.models.effort:
        return
    for arm, model, known in _arms_with_effort(plan):
        if known is None:
            yield f"The usual effort of {model} is not known, and may be {arm.effort} too. A run with --effort names the one to compare it with."


def why_not_applied(trial: Trial, settings: Mapping[str, Any]) -> str | None:
    """A message if Claude Code would not send the trial's effort. `settings` is its answer to get_settings."""
    applied = (settings.get("applied") or {}).get("effort")
    if trial.effort in (None, applied):
        return None
    instead = f"at effort {applied}" if applied else "with no effort"
    return (
        f"Claude Code would run {trial.model} {instead} in place of {trial.effort}, "
        "as the model or your organisation's settings do not allow that. Choose another effort or model."
    )


def _arms_with_effort(plan: Plan) -> Iterator[tuple[Arm, str, Efforts | None]]:
    """Each arm that is given an effort, with each model that it runs on and what is known of that model."""
    arms = [arm for arm in plan.arms if arm.effort or plan.settings.models.effort]
    if not arms:
        return
    access, maker = Access.from_environment(), TrialMaker(plan)
    for arm in arms:
        for model in dict.fromkeys(maker.model_of(case, arm) for case in plan.cases if arm in plan.arms_of(case)):
            if access.provider and alias_of(model):  # each cloud provider has its own meaning for an alias
                yield arm, model, None
            else:
                yield arm, model, EFFORTS_OF.get(plain_name(access.api_model(model)))
