"""Puts each way in which a tuning can end into words."""

from collections.abc import Sequence

from skill_eval.analysis.tuning import FEWEST_PROMPTS, gain_between, outcome_of
from skill_eval.core.advice_results import Tuning
from skill_eval.core.results import ArmTriggers, Rate, RunStatus, TriggerCase, Verdict
from skill_eval.core.run_command import command_for
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.wording import count, drafted_note, listed
from skill_eval.report.wording import percent, points

NO_PATCH = "No patch is offered."


def too_few_prompts(suite: Suite, settings: Settings) -> Tuning:
    firing = sum(case.kind == "should_fire" for case in suite.triggers)
    headline = f"{suite.name} has too few trigger prompts to tune on. {NO_PATCH}"
    if drafted := sum(case.is_drafted for case in suite.triggers):
        headline += f" {drafted_note(drafted)}"
    summary = (
        f"It has {firing} that should fire and {len(suite.triggers) - firing} that should not. Holding half of them out "
        f"takes {FEWEST_PROMPTS} of each, and 10 of each can show a smaller gain. Write more, or have them drafted: "
        f"{command_for(suite, settings).to('init', draft=True)}"
    )
    return Tuning(
        name=suite.name,
        verdict=_verdict("WARN", headline, summary),
        outcome="too_few_prompts",
        drafted=drafted,
        spent_usd=0,
    )


def no_misses(name: str) -> Tuning:
    headline = f"The description of {name} got every prompt right that it would be tuned on. {NO_PATCH}"
    summary = "The held-out prompts were not run. To find its limits, add harder prompts and near misses."
    return Tuning(name=name, verdict=_verdict("PASS", headline, summary), outcome="no_misses")


def no_better(name: str, candidates: int) -> Tuning:
    headline = f"Of {count(candidates, 'candidate')}, none did better than the description of {name}. {NO_PATCH}"
    summary = "The held-out prompts were not run. Check that each prompt is in the right group, or raise --rounds."
    return Tuning(name=name, verdict=_verdict("WARN", headline, summary), outcome="no_better")


def incomplete(name: str, why: str) -> Tuning:
    headline = f"The description of {name} could not be tuned. {NO_PATCH}"
    return Tuning(name=name, verdict=_verdict("INCOMPLETE", headline, why), outcome="incomplete")


def measured(suite: Suite, winner: str, before: ArmTriggers, after: ArmTriggers) -> Tuning:
    outcome, gain = outcome_of(before, after), gain_between(before, after)
    figure = f"{points(gain.delta)} points (95% interval {points(gain.low)} to {points(gain.high)})"
    on = f"on {count(len(after.cases), 'held-out prompt')}"
    if outcome == "confirmed":
        summary = "That holds for these prompts. How far it carries over to others depends on how typical they are."
        verdict = _verdict("PASS", f"A new description does better {on}: {figure}.", summary)
    elif outcome == "trade_off":
        summary = "It gains on one of recall and precision by losing on the other. Whether that is worth it is for you to say."
        verdict = _verdict("WARN", f"The best candidate is a trade-off {on}: {figure}. {NO_PATCH}", summary)
    else:
        summary = "Add prompts before you tune again: with the same held-out ones, enough tries would confirm a fluke."
        verdict = _verdict("WARN", f"The best candidate's gain is not confirmed {on}: {figure}. {NO_PATCH}", summary)
    return Tuning(
        name=suite.name, verdict=verdict, outcome=outcome, description=winner, before=before, after=after, gain=gain
    )


def among_siblings(confirmed: Tuning, tried: int, taken: Sequence[TriggerCase], has_siblings: bool) -> Tuning:
    """A confirmed gain, once the winner has been tried on this many of the other skills' own prompts."""
    if taken:
        headline = f"{confirmed.verdict.headline} But it takes other skills' prompts. {NO_PATCH}"
        names = listed([f'{case.name} ("{case.prompt[:100]}")' for case in taken])
        summary = f"It newly loads for {names}. Add such prompts to this set as near misses, and tune again."
        verdict = _verdict("WARN", headline, summary)
        return confirmed.replace(
            outcome="trade_off", verdict=verdict, taken_from_siblings=[case.name for case in taken]
        )
    sentences = [confirmed.verdict.summary]
    if tried:
        sentences.append(f"It took none of the {count(tried, 'prompt')} of other skills that it was tried on.")
    elif has_siblings:
        sentences.append("No other skill has trigger prompts, so whether it takes theirs is not known.")
    return confirmed.replace(verdict=confirmed.verdict.replace(summary=" ".join(sentences)))


def rate_text(rate: Rate) -> str:
    if rate.pct is None:
        return "n/a (it never fired)"
    return f"{percent(rate.pct)} ({rate.hits} of {rate.total}; {percent(rate.low)} to {percent(rate.high)})"


def _verdict(status: RunStatus, headline: str, summary: str) -> Verdict:
    return Verdict(status=status, headline=headline, summary=summary)
