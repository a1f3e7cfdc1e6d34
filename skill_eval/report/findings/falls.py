"""The finding on single rows that fell since the saved results, in a run in which no arm has the version that they measured."""

from collections.abc import Iterator

from skill_eval.analysis.falls import Falls
from skill_eval.analysis.suspects import Suspect
from skill_eval.core.results import OVERALL, Action, TrialAddress
from skill_eval.core.wording import about_dollars, listed
from skill_eval.report.addresses import trigger_trial, worst_trial
from skill_eval.report.commands import again
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of
from skill_eval.report.wording import points

FALLS_QUESTION = "Did any row fall since the saved results?"


def assess_falls(run: ScoredRun) -> Iterator[Assessment]:
    if (falls := run.falls) is None:
        return
    answer = (
        f"Perhaps: {listed([_described(each) for each in falls.suspects])}. "
        "A few trials can fall that far by chance, so this is not confirmed."
    )
    first = falls.suspects[0]
    shown_by = worst_trial(run.technical, row=first.criterion, case=first.cases[0] if first.is_cell else None)
    score = f"{len(falls.suspects)} suspected"
    yield Assessment(
        finding_of("UNKNOWN", FALLS_QUESTION, answer, score, shown_by or _trigger_trial(run, first)),
        action=Action(label="Settle whether the edit broke it", detail=_how_to_settle(run, falls)),
        leads_actions=True,
    )


def _trigger_trial(run: ScoredRun, suspect: Suspect) -> TrialAddress | None:
    case = suspect.cases[0]
    should_fire = any(each.name == case and each.kind == "should_fire" for each in run.technical.triggers.cases)
    return trigger_trial(run.technical, should_fire=should_fire, case=case)


def _how_to_settle(run: ScoredRun, falls: Falls) -> str:
    sentences = []
    if run.technical.spending.priced:
        sentences.append(f"It costs {about_dollars(falls.cost_usd)}, less whatever is in the store.")
    if falls.ref is None:
        sentences.append(
            f"No commit has the {run.noun} as the saved results measured it. "
            "If you have a copy of that version, a run with --against and its folder settles it."
        )
    else:
        unchanged = {arm.name for arm in run.technical.scope.arms if arm.is_unchanged}
        others = (each for each in run.plan.settings.comparison.against if each not in unchanged)
        sentences.append(f"Run: {again(run.plan, against=(*others, falls.ref))}")
    return " ".join(sentences)


def _described(suspect: Suspect) -> str:
    row = "the overall score" if suspect.criterion == OVERALL else suspect.criterion
    place = f"{row} in {suspect.cases[0]}" if suspect.is_cell else row
    return f"{place} ({points(-100 * suspect.fall)} points)"
