"""The findings on whether the skill loaded when it should, and only then."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from skill_eval.core.listing import other_versions
from skill_eval.core.results import Action, ArmTriggers, FindingStatus, Rate, TriggerCase
from skill_eval.core.wording import count, listed
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of
from skill_eval.report.wording import percent


@dataclass(frozen=True)
class _Measure:
    """How the findings on recall and on precision differ."""

    question: str
    did: str
    should: str
    wrong_outcome: str
    label: str
    advice: str


_RECALL = _Measure(
    question="Does it load when it should?",
    did="fired",
    should="should have",
    wrong_outcome="quiet",
    label="Widen the skill's description",
    advice="Say that it is also for requests such as",
)
_PRECISION = _Measure(
    question="Does it stay out of other requests?",
    did="stayed quiet",
    should="should not load",
    wrong_outcome="fired",
    label="Narrow the skill's description",
    advice="Say that it is not for requests such as",
)


def assess_load_rate(run: ScoredRun) -> Iterator[Assessment]:
    """The finding on how often the agent loaded the skill in the scenarios, where that was left to it."""
    if (rate := run.technical.focus.load_rate) is None:
        return
    question, score = "Did the agent load the skill by itself?", percent(rate.pct)
    tally = f"{rate.hits} of {count(rate.total, 'trial')}"
    if _is_high_enough(run, rate):
        yield Assessment(finding_of("PASS", question, f"In {tally}.", score))
    elif not run.plan.suite.must_load:
        answer = f"In {tally}. The other trials say nothing about its skills."
        yield Assessment(finding_of("INFO", question, answer, score))
    else:
        how = "name one skill: skill-eval run SKILL --evals DIR" if run.noun == "plugin" else "use --load injected"
        advice = f"Name these tasks in the description. To measure the instructions alone, {how}."
        often = f"only {tally}" if rate.hits else tally
        yield Assessment(
            finding_of("WARN", question, f"In {tally}. The other trials say nothing about its instructions.", score),
            "WARN",
            f"{run.name} loaded in {often}, so the comparison says little.",
            Action(label="Make the skill load", detail=advice),
        )


def assess_triggers(run: ScoredRun) -> Iterator[Assessment]:
    """The findings on the trigger prompts: recall, precision, and then how other versions did."""
    triggers = run.technical.triggers
    recall, precision = triggers.recall, triggers.precision
    should_fire = [case for case in triggers.cases if case.kind == "should_fire"]
    should_not_fire = [case for case in triggers.cases if case.kind != "should_fire"]
    if triggers.state in ("dead", "unmeasured"):
        status: FindingStatus = "UNKNOWN" if triggers.state == "dead" else "INFO"
        yield Assessment(finding_of(status, _RECALL.question, f"Not measured. {triggers.reason}", "not measured"))
    if recall and recall.total:
        yield _assess_rate(run, _RECALL, recall, should_fire, _loaded_instead(should_fire))
    if precision and precision.total:
        yield _assess_rate(run, _PRECISION, precision, should_not_fire, "A near miss counts twice.")
    elif recall and recall.total and not recall.hits and should_not_fire:
        answer = "It never fired, so its silence shows nothing."
        yield Assessment(finding_of("INFO", _PRECISION.question, answer, "n/a"))
    for older in triggers.against:
        yield _assess_older(run, older) if triggers.state == "measured" else _assess_switched_off(run, older)
    if triggers.state == "measured" and not run.plan.scenarios:
        yield from _assess_arms_not_run(run)


def _assess_older(run: ScoredRun, older: ArmTriggers) -> Assessment:
    """Both versions' counts. They give no verdict: a difference in so few trials has to be confirmed first."""
    question, cases = _comparing(older.arm), run.technical.triggers.cases
    if _lacks_trials([*cases, *older.cases]):
        return Assessment(finding_of("UNKNOWN", question, "Not known: trials are missing.", "incomplete"))
    sentences, scores = [], []
    for measure, label in ((_RECALL, "Fired when it should"), (_PRECISION, "Stayed quiet when it should")):
        (before, of_before), (after, of_after) = _right_of(older.cases, measure), _right_of(cases, measure)
        if of_before and of_after:
            sentences.append(f"{label}: {before} of {of_before} before, {after} of {of_after} after.")
            scores.append(f"{percent(100 * before / of_before)} to {percent(100 * after / of_after)}")
    if (subject := run.plan.subject_of(older.arm)) and subject.no_trigger:
        sentences.append(f"At {older.arm} the model could not load it.")
    return Assessment(finding_of("INFO", question, " ".join(sentences), next(iter(scores), "n/a")))


def _assess_switched_off(run: ScoredRun, older: ArmTriggers) -> Assessment:
    """The finding on an edit after which the model cannot load the skill at all."""
    question, headline = _comparing(older.arm), f"{run.name} can no longer load by itself."
    answer = f"No. {run.technical.triggers.reason}"
    if older.recall.total and not _lacks_trials(older.cases):
        tally = f"{older.recall.hits} of {count(older.recall.total, 'trial')}"
        answer += f" At {older.arm} it fired in {tally} where it should."
    advice = f"{run.technical.triggers.reason} If that is meant, take the trigger prompts out of the set."
    action = Action(label="Let the model load it again", detail=advice)
    return Assessment(finding_of("WARN", question, answer, "cannot fire"), "WARN", headline, action)


def _assess_arms_not_run(run: ScoredRun) -> Iterator[Assessment]:
    """Why an arm from --against got no trial, in a run of trigger prompts alone."""
    plan, versions = run.plan, {arm.name for arm in other_versions(run.plan.arms)}
    for arm in plan.arms:
        if arm.name in plan.trigger_arms or arm.subject is None:
            continue
        if arm.name in versions:
            answer = (
                f"The model is told the same of both versions before it loads one, so {arm.name} was not run. "
                "The scenarios show what the rest of an edit does."
            )
            headline = f"{run.name} is listed to the model as at {arm.name}, so the edit cannot change when it loads."
            yield Assessment(finding_of("INFO", _comparing(arm.name), answer, "same listing"), headline=headline)
        else:
            answer = "Not measured. Trigger prompts compare only versions: a git ref, or a copy."
            yield Assessment(finding_of("INFO", f"Does it load as well {arm.description}?", answer, "not measured"))


def _comparing(arm: str) -> str:
    return f"Does it load as it did at {arm}?"


def _right_of(cases: list[TriggerCase], measure: _Measure) -> tuple[int, int]:
    """How many trials of the measure's prompts did the right thing, and how many there are."""
    of_measure = [case for case in cases if (case.kind == "should_fire") == (measure is _RECALL)]
    outcomes = [trial.outcome for case in of_measure for trial in case.trials]
    return sum(outcome != measure.wrong_outcome for outcome in outcomes), len(outcomes)


def _lacks_trials(cases: list[TriggerCase]) -> bool:
    return any(trial.outcome == "unknown" for case in cases for trial in case.trials)


def _assess_rate(run: ScoredRun, measure: _Measure, rate: Rate, cases: list[TriggerCase], remark: str) -> Assessment:
    tally = f"{measure.did} in {rate.hits} of {count(rate.total, 'trial')}"
    if _lacks_trials(cases):
        answer = f"Not known: trials are missing. It {tally} that finished."
        return Assessment(finding_of("UNKNOWN", measure.question, answer, "incomplete"))
    answer = f"It {tally} (95% interval {percent(rate.low)} to {percent(rate.high)})."
    if remark:
        answer += f" {remark}"
    if _is_high_enough(run, rate):
        return Assessment(finding_of("PASS", measure.question, answer, percent(rate.pct)))
    worst = max(cases, key=lambda case: sum(trial.outcome == measure.wrong_outcome for trial in case.trials))
    return Assessment(
        finding_of("WARN", measure.question, answer, percent(rate.pct)),
        "WARN",
        f"{run.name} {tally} where it {measure.should}.",
        Action(label=measure.label, detail=f'{measure.advice} "{worst.prompt[:200]}"'),
    )


def _loaded_instead(cases: list[TriggerCase]) -> str:
    """A sentence on the other skills that these prompts loaded; empty if there were none."""
    others = Counter(trial.winner for case in cases for trial in case.trials if trial.winner)
    if not others:
        return ""
    return f"Loaded instead: {listed([f'{name} ({times})' for name, times in others.most_common()])}."


def _is_high_enough(run: ScoredRun, rate: Rate) -> bool:
    return (rate.pct or 0) >= run.plan.settings.reporting.min_trigger_pct
