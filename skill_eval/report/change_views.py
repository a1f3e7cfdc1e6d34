"""Picks, for each confirmed change, the two outputs that show it best."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from skill_eval.core.results import Change, ConfirmingTrial, Technical, TriggerCase
from skill_eval.report.case_views import CaseView
from skill_eval.report.trial_view import TrialView


@dataclass(frozen=True)
class ChangeView:
    change: Change
    case: CaseView | None
    """The scenario of the two outputs; None for a trigger prompt."""
    prompt: TriggerCase | None
    trials: list[TrialView]
    """Before and after."""


def telling_pair(
    technical: Technical, change: Change, cases: Collection[str] = ()
) -> tuple[ConfirmingTrial, ConfirmingTrial] | None:
    """The confirming trials of one repeat, before and after, that differ most in the way that the change says."""
    cases = cases or ([change.case] if change.case else ())
    trials = [each for each in technical.confirming_trials if not cases or each.case in cases]
    ours = {(each.case, each.repeat): each for each in trials if each.arm == change.arm}
    theirs = (each for each in trials if each.arm == change.against and (each.case, each.repeat) in ours)

    def contrast(pair: tuple[ConfirmingTrial, ConfirmingTrial]) -> tuple[bool, bool, float]:
        good, bad = pair if change.effect == "worse" else pair[::-1]
        fails = change.criterion in bad.failed
        return fails and change.criterion not in good.failed, fails, (good.score or 0) - (bad.score or 0)

    return max(((each, ours[each.case, each.repeat]) for each in theirs), key=contrast, default=None)


def change_views(technical: Technical, case_views: Sequence[CaseView]) -> list[ChangeView]:
    """A view of each confirmed change, the losses first."""
    scenarios = {view.case.name: view for view in case_views}
    prompts = {case.name: case for case in technical.triggers.prompts}
    views = []
    for change in sorted(technical.confirmed, key=lambda each: each.effect != "worse"):
        if (pair := telling_pair(technical, change)) is None:
            continue
        case, trials = scenarios.get(pair[0].case), []
        if case:
            repeat = next(each for each in case.repeats if each.number == pair[0].repeat + 1)
            trials = [trial for arm in (change.against, change.arm) for trial in repeat.trials if trial.arm == arm]
        views.append(ChangeView(change, case, prompts.get(pair[0].case), trials))
    return views
