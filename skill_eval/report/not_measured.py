"""Says what a run could not measure, why, and what to do about it."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from skill_eval.analysis.gaps import CannotTrigger, Gap, LostGrades, LostTrials, StoppedEarly
from skill_eval.analysis.gates import unmeasured_parts
from skill_eval.core.arm_names import arm_words_of
from skill_eval.core.plan import Plan
from skill_eval.core.results import Pending, Technical
from skill_eval.core.wording import as_sentence, count, exact_dollars, listed
from skill_eval.engine.beyond_agent import by_reason, names_of
from skill_eval.report.commands import again

_PREFACES = {"contaminated": "Contaminated", "managed": "Your organisation's settings got in the way"}
_FIXES = {
    "contaminated": "Remove what loaded, or run on a machine without it. These trials are void.",
    "timeout": "If the task needs longer, raise the case's time limit.",
    "bad_prompt": "Reword the prompt.",
    "unanswered": "Mend `answers` in the case's setup. One with no `question` answers anything.",
    "rejected": "Mend what the API names, in the case or in your account.",
    "too_large": "Make the case's prompt or files smaller.",
    "managed": "Run it on a machine without these managed settings, such as CI, or ask whoever sets them.",
    "unlisted": (
        "The wording is not at fault, and your own sessions have the same budget. Shorten or remove other skills' "
        'descriptions, or set "skillListingBudgetFraction": 0.05 in ~/.claude/settings.json.'
    ),
    "other_model": "These trials are void. Have your gateway or provider serve one model.",
}
_KEPT = "Finished trials are kept, and only the missing ones are bought"


def resume(plan: Plan | None) -> str:
    """The sentence on how to finish a run. Without a plan it is for a command such as `tune`, which makes many."""
    if plan is None:
        return f"Run the same command again with --reuse. {_KEPT}."
    return f"Run it again. {_KEPT}: {again(plan)}"


def raise_the_cap(plan: Plan, of_tokens: bool = False) -> str:
    if of_tokens:
        tokens = plan.settings.limits.max_tokens
        return f"Raise --max-tokens above {tokens:,}. {_KEPT}: {again(plan, max_tokens=2 * tokens)}"
    cap = plan.settings.limits.max_cost_usd
    return f"Raise --max-cost-usd above {exact_dollars(cap)}. {_KEPT}: {again(plan, max_cost_usd=math.ceil(2 * cap))}"


def pending_items(gaps: Sequence[Gap], technical: Technical, plan: Plan) -> list[Pending]:
    """An item for each gap and for trigger prompts that were not run; without a gap, also for each unscored row."""
    items = [*_obstructed(technical), *(gap_item(gap, plan) for gap in gaps)]
    has_gaps, triggers = bool(items), technical.triggers
    items += beyond_agent_items(plan)
    named = {row.name for row in plan.suite.rows if unmeasured_parts(row, plan)}
    unscored = [row for row in technical.rows if row.awarded is None and row.criterion not in named]
    if triggers.state == "unmeasured":
        if not any(item.is_beyond_agent and item.why == triggers.reason for item in items):
            items.append(Pending(what="Triggers", why=triggers.reason))
        unscored = [row for row in unscored if row.category != "trigger"]
    if not has_gaps:
        items += [Pending(what=f"Row {row.criterion}", why=row.note) for row in unscored]
    return items


def beyond_agent_items(plan: Plan) -> list[Pending]:
    """An item for each thing that the plan's agent cannot do or does not report."""
    found = [(f"T{names_of(group)[1:]}", group[0].why) for group in by_reason(plan.unmeasured)]
    if why := plan.why_triggers_unmeasured:
        found.append(("The trigger prompts", why))
    return [Pending(what=what, why=why, is_beyond_agent=True) for what, why in found]


def part_left_out(plan: Plan) -> str:
    """The same in a few words, as in '2 scenarios and 1 row'; empty if the agent measures everything."""
    parts = [count(number, kind) for kind, number in Counter(each.kind for each in plan.unmeasured).items()]
    return listed([*parts, "the trigger prompts"] if plan.why_triggers_unmeasured else parts)


def _obstructed(technical: Technical) -> Iterator[Pending]:
    if blocking := [obstacle for obstacle in technical.obstacles if obstacle.blocking]:
        names = [
            case.name
            for case in technical.cases
            if any(trial.status == "obstructed" for trials in case.arms.values() for trial in trials)
        ]
        yield Pending(
            what=f"{count(len(names), 'scenario')} ({listed(names)})",
            why=" ".join(obstacle.problem for obstacle in blocking[:4]),
            fix=technical.obstacle_remedy,
            blocking=True,
            is_obstacle=True,
        )


def gap_sentences(gaps: Iterable[Gap]) -> list[str]:
    """What is missing, why, and what to do, for an output that has no list of pending items."""
    return [f"{item.what} could not be measured. {item.why} {item.fix}" for item in map(gap_item, gaps)]


def gap_item(gap: Gap, plan: Plan | None = None) -> Pending:
    """With the plan, it names the arms and gives the command that finishes the run."""
    match gap:
        case StoppedEarly():
            return _stopped_early(gap, plan)
        case LostTrials():
            return _lost_trials(gap, plan)
        case LostGrades():
            return _lost_grades(gap, plan)
        case CannotTrigger():
            return _cannot_trigger(gap, plan)


def _stopped_early(gap: StoppedEarly, plan: Plan | None) -> Pending:
    if gap.stop.kind != "budget":
        fix = resume(plan)
    elif plan:
        fix = raise_the_cap(plan, gap.stop.is_of_tokens)
    elif gap.stop.is_of_tokens:
        fix = f"Raise --max-tokens above {gap.max_tokens:,}. {resume(None)}"
    else:
        fix = f"Raise --max-cost-usd above {exact_dollars(gap.max_cost_usd)}. {resume(None)}"
    what = count(gap.lost_trials, "trial") if gap.lost_trials else "The rest of the run"
    return Pending(what=what, why=as_sentence(gap.stop.reason), fix=fix, blocking=True)


def _lost_trials(gap: LostTrials, plan: Plan | None) -> Pending:
    cases = list(dict.fromkeys(outcome.case for outcome in gap.outcomes))
    arms = _per_arm((outcome.arm for outcome in gap.outcomes), plan)
    error = gap.outcomes[0].transcript.error
    return Pending(
        what=f"{count(len(gap.outcomes), 'trial')} of {listed(cases)}{arms}",
        why=as_sentence(f"{_PREFACES[gap.status]}: {error}" if gap.status in _PREFACES else error),
        fix=f"{_FIXES.get(gap.status, '')} {resume(plan)}".lstrip(),
        blocking=True,
    )


def _lost_grades(gap: LostGrades, plan: Plan | None) -> Pending:
    rows = list(dict.fromkeys(row for row, _ in gap.rows_and_arms))
    arms = _per_arm((arm for _, arm in gap.rows_and_arms), plan)
    what = f"{count(len(gap.rows_and_arms), 'grade')} on {listed(rows)}{arms}"
    return Pending(what=what, why=as_sentence(gap.error), fix=resume(plan), blocking=True)


def _cannot_trigger(gap: CannotTrigger, plan: Plan | None) -> Pending:
    if gap.is_unlisted:
        fix = _FIXES["unlisted"]
    else:
        fix = "Check that SKILL.md has valid frontmatter with a description, and that the model can call tools."
    return Pending(what="Triggers", why=gap.cause, fix=f"{fix} {resume(plan)}", blocking=True)


def _per_arm(arms: Iterable[str], plan: Plan | None) -> str:
    """A bracket that says how many fell in each arm, with a space before it."""
    if plan is None:
        return ""
    parts = [f"{number} {arm_words_of(plan, arm)}" for arm, number in Counter(arms).items()]
    return f" ({', '.join(parts)})"
