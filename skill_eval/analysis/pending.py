"""What a run could not measure, and why."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skill_eval.core.measurement import Measurement
from skill_eval.core.results import Pending, RowScore, Triggers
from skill_eval.core.wording import count, dollars, listed

RESUME = "Run again with --reuse: finished trials are kept, and only the missing ones are bought."
_PREFACES = {"contaminated": "Contaminated", "managed": "Your organisation's settings got in the way"}
_FIXES = {
    "contaminated": "Remove what loaded, or run on a machine without it. These trials are void.",
    "timeout": f"If the task needs longer, raise the case's time limit. {RESUME}",
    "bad_prompt": "Reword the prompt.",
    "unanswered": "Mend `answers` in the case's setup. One with no `question` answers anything.",
    "rejected": f"Mend what the API names, in the case or in your account. {RESUME}",
    "too_large": "Make the case's prompt or files smaller.",
    "managed": "Run it on a machine without these managed settings, such as CI, or ask whoever sets them.",
    "unlisted": (
        "The wording is not at fault, and your own sessions have the same budget. Shorten or remove other skills' "
        'descriptions, or set "skillListingBudgetFraction": 0.05 in ~/.claude/settings.json.'
    ),
    "other_model": f"These trials are void. Have your gateway or provider serve one model. {RESUME}",
}


def pending_items(measurement: Measurement, triggers: Triggers, rows: Sequence[RowScore]) -> list[Pending]:
    items = [*_lost_trials(measurement), *_lost_grades(measurement)]
    if triggers.state == "dead":
        fix = "Check that SKILL.md has valid frontmatter with a description, and that the model can call tools."
        is_unlisted = any(outcome.transcript.status == "unlisted" for outcome in measurement.outcomes)
        fix = _FIXES["unlisted"] if is_unlisted else fix
        items.append(Pending(what="Triggers", why=triggers.reason, fix=fix, blocking=True))
    elif triggers.state == "unmeasured":
        items.append(Pending(what="Triggers", why=triggers.reason))
    if not any(item.blocking for item in items):
        unscored = [
            row for row in rows if row.awarded is None and (row.category != "trigger" or triggers.state != "unmeasured")
        ]
        items += [Pending(what=f"Row {row.criterion}", why=row.note) for row in unscored]
    return items


def _lost_trials(measurement: Measurement) -> Iterator[Pending]:
    stop = measurement.stop
    skipped = {case.name for case in measurement.plan.cases if not case.is_scenario and measurement.cannot_trigger}
    probe = measurement.plan.probe
    skipped |= {probe.name} if probe and measurement.cannot_trigger else set()
    lost = [o for o in measurement.outcomes if not o.transcript.scorable and o.case not in skipped]
    halting = ("not_run", "stopped", "fatal") if stop else ()
    if stop:
        halted = [outcome for outcome in lost if outcome.transcript.status in halting]
        limit = measurement.plan.settings.limits.max_cost_usd
        fix = f"Raise --max-cost-usd above {dollars(limit)}. {RESUME}" if stop.kind == "budget" else RESUME
        what = count(len(halted), "trial") if halted else "The rest of the run"
        yield Pending(what=what, why=stop.reason, fix=fix, blocking=True)
    by_status: dict[str, list[tuple[str, str, str]]] = {}
    for outcome in lost:
        if outcome.transcript.status not in halting:
            by_status.setdefault(outcome.transcript.status, []).append(
                (outcome.case, outcome.arm, outcome.transcript.error)
            )
    for status, found in by_status.items():
        cases, arms, errors = zip(*found, strict=True)
        yield Pending(
            what=f"{count(len(found), 'trial')} of {listed(list(dict.fromkeys(cases)))} ({_per_arm(arms)})",
            why=f"{_PREFACES[status]}: {errors[0]}." if status in _PREFACES else errors[0],
            fix=_FIXES.get(status, RESUME),
            blocking=True,
        )


def _lost_grades(measurement: Measurement) -> Iterator[Pending]:
    reasons: dict[str, list[tuple[str, str]]] = {}
    for outcome in measurement.outcomes:
        for row, grade in outcome.grades.items():
            if grade.status == "error" and outcome.transcript.scorable:
                reasons.setdefault(grade.reason, []).append((row, outcome.arm))
    for reason, found in reasons.items():
        rows, arms = zip(*found, strict=True)
        what = f"{count(len(found), 'grade')} on {listed(list(dict.fromkeys(rows)))} ({_per_arm(arms)})"
        yield Pending(what=what, why=reason, fix=RESUME, blocking=True)


def _per_arm(arms: Sequence[str]) -> str:
    return ", ".join(f"{number} in {arm}" for arm, number in Counter(arms).items())
