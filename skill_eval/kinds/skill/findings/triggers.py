"""The findings on whether the skill loaded when it should, and only then."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from skill_eval.core.command import Command
from skill_eval.core.listing import other_versions
from skill_eval.core.plan import Plan
from skill_eval.core.results import Action, ArmTriggers, FindingStatus, Rate, TrialAddress, TriggerCase
from skill_eval.core.wording import as_sentence, count, listed
from skill_eval.report.addresses import trigger_trial
from skill_eval.report.commands import again, in_full
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of
from skill_eval.report.findings.showing import first_of, lost_trigger_trial
from skill_eval.report.wording import percent


@dataclass(frozen=True)
class _Measure:
    """How the findings on recall and on precision differ."""

    question: str
    did: str
    should_fire: bool
    wrong_outcome: str
    label: str
    advice: str


_RECALL = _Measure(
    question="Does it load when it should?",
    did="fired",
    should_fire=True,
    wrong_outcome="quiet",
    label="Widen the skill's description",
    advice="Say that it is also for requests such as",
)
_PRECISION = _Measure(
    question="Does it stay out of other requests?",
    did="stayed quiet",
    should_fire=False,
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
    is_enough, outcomes = _is_high_enough(run, rate), run.scores.by_arm[run.plan.focus]
    shown_by = first_of(
        each for each in outcomes if each.loaded is (is_enough and rate.hits > 0) and each.transcript.scorable
    )
    if is_enough:
        yield Assessment(finding_of("PASS", question, f"In {tally}.", score, shown_by))
    elif not run.plan.suite.must_load:
        answer = f"In {tally}. The other trials say nothing about its skills."
        yield Assessment(finding_of("INFO", question, answer, score, shown_by))
    else:
        advice = f"Name these tasks in the description. To measure the instructions alone: {_injected(run.plan)}"
        answer = f"In {tally}. The other trials say nothing about its instructions."
        often = f"only {tally}" if rate.hits else tally
        yield Assessment(
            finding_of("WARN", question, answer, score, shown_by),
            "WARN",
            f"{run.name} loaded in {often}, so the comparison says little.",
            Action(label="Make the skill load", detail=advice),
        )


def _injected(plan: Plan) -> Command:
    """The run that puts the skill's text into every prompt. A plugin's set is run on its first skill."""
    suite, settings = plan.suite, plan.settings
    if suite.subject is None or suite.subject.kind != "plugin":
        return again(plan, load="injected")
    main_file = next((path for path in suite.subject.files if PurePosixPath(path).name == "SKILL.md"), "SKILL.md")
    skill = suite.subject.replace(path=(suite.subject.path / main_file).parent)
    selection = settings.selection.replace(evals=suite.source or suite.folder, eval_dir=None)
    on_skill = plan.replace(suite=suite.replace(subject=skill), settings=settings.replace(selection=selection))
    return again(on_skill, load="injected", against=settings.comparison.agent_arms)


def assess_triggers(run: ScoredRun) -> Iterator[Assessment]:
    """The findings on the trigger prompts: recall, precision, and then how other versions did."""
    if run.plan.settings.comparison.noise:
        return
    triggers = run.technical.triggers
    recall, precision = triggers.recall, triggers.precision
    should_fire = [case for case in triggers.cases if case.kind == "should_fire"]
    should_not_fire = [case for case in triggers.cases if case.kind != "should_fire"]
    if triggers.state in ("dead", "unmeasured"):
        status: FindingStatus = "UNKNOWN" if triggers.state == "dead" else "INFO"
        yield Assessment(finding_of(status, _RECALL.question, f"Not measured. {triggers.reason}", "not measured"))
    if recall and recall.total:
        yield _assess_rate(run, _RECALL, recall, should_fire)
    if precision and precision.total:
        yield _assess_rate(run, _PRECISION, precision, should_not_fire)
    elif should_not_fire and not _lacks_trials(triggers.cases):
        yield _assess_silence(run, has_tried_to_fire=bool(should_fire))
    for older in triggers.against:
        assess = _assess_older if triggers.state == "measured" else _assess_switched_off
        yield assess(run, older).about(older.arm)
    if triggers.state == "measured" and not run.plan.scenarios:
        yield from _assess_arms_not_run(run)


def _assess_silence(run: ScoredRun, has_tried_to_fire: bool) -> Assessment:
    """The finding on precision when no trial fired at all."""
    shown_by = trigger_trial(run.technical, should_fire=False)
    finding = finding_of("INFO", _PRECISION.question, "It never fired, so its silence shows nothing.", "n/a", shown_by)
    if has_tried_to_fire or not any(case.kind == "should_fire" for case in run.plan.suite.triggers):
        return Assessment(finding)
    advice = f"The filter left out the prompts that should load it: {in_full(run.plan)}"
    return Assessment(finding, action=Action(label="Run the rest of the set", detail=advice))


def _assess_older(run: ScoredRun, older: ArmTriggers) -> Assessment:
    """Both versions' counts. They give no verdict: a difference in so few trials has to be confirmed first."""
    question, cases = _comparing(older.arm), run.technical.triggers.cases
    if _lacks_trials([*cases, *older.cases]):
        shown_by = lost_trigger_trial(run.technical)
        return Assessment(finding_of("UNKNOWN", question, "Not known: trials are missing.", "incomplete", shown_by))
    sentences, scores = [], []
    for measure, label in ((_RECALL, "Fired when it should"), (_PRECISION, "Stayed quiet when it should")):
        (before, of_before), (after, of_after) = _right_of(older.cases, measure), _right_of(cases, measure)
        if of_before and of_after:
            sentences.append(f"{label}: {before} of {of_before} before, {after} of {of_after} after.")
            scores.append(f"{percent(100 * before / of_before)} to {percent(100 * after / of_after)}")
    if (subject := run.plan.subject_of(older.arm)) and subject.no_trigger:
        sentences.append(f"At {older.arm} the model could not load it.")
    shown_by = _first_to_differ(run, older)
    return Assessment(finding_of("INFO", question, " ".join(sentences), next(iter(scores), "n/a"), shown_by))


def _first_to_differ(run: ScoredRun, older: ArmTriggers) -> TrialAddress | None:
    """The first trial that went otherwise than the older version's; failing that, the first of all."""
    before = {case.name: case.trials for case in older.cases}
    trials = [
        (ours.outcome == theirs.outcome, TrialAddress(case=case.name, arm=run.plan.focus, trial=number))
        for case in run.technical.triggers.cases
        for number, (ours, theirs) in enumerate(zip(case.trials, before.get(case.name, []), strict=False), start=1)
    ]
    return min(trials, key=lambda each: each[0])[1] if trials else None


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
            finding = finding_of("INFO", _comparing(arm.name), answer, "same listing")
            yield Assessment(finding, headline=headline, against=arm.name)
        else:
            answer = "Not measured. Trigger prompts compare only versions: a git ref, or a copy."
            yield Assessment(finding_of("INFO", f"Does it load as well {arm.description}?", answer, "not measured"))


def _comparing(arm: str) -> str:
    return f"Does it load as it did at {arm}?"


def _right_of(cases: list[TriggerCase], measure: _Measure) -> tuple[int, int]:
    """How many trials of the measure's prompts did the right thing, and how many there are."""
    of_measure = [case for case in cases if (case.kind == "should_fire") == measure.should_fire]
    outcomes = [trial.outcome for case in of_measure for trial in case.trials]
    return sum(outcome != measure.wrong_outcome for outcome in outcomes), len(outcomes)


def _lacks_trials(cases: list[TriggerCase]) -> bool:
    return any(trial.outcome == "unknown" for case in cases for trial in case.trials)


def _assess_rate(run: ScoredRun, measure: _Measure, rate: Rate, cases: list[TriggerCase]) -> Assessment:
    trials, score = count(rate.total, "trial"), percent(rate.pct)
    if _lacks_trials(cases):
        answer = f"Not known: trials are missing. It {measure.did} in {rate.hits} of {trials} that finished."
        shown_by = lost_trigger_trial(run.technical)
        return Assessment(finding_of("UNKNOWN", measure.question, answer, "incomplete", shown_by))
    answer = " ".join(filter(None, [_rate_in_words(measure, rate, cases), _loaded_instead(cases, measure)]))
    if _is_high_enough(run, rate):
        right = _first_right(run, measure, cases)
        reply = "Yes" if rate.hits == rate.total else "Often enough"
        return Assessment(finding_of("PASS", measure.question, f"{reply}. {answer}", score, right))
    worst = max(cases, key=lambda case: sum(trial.outcome == measure.wrong_outcome for trial in case.trials))
    shown_by = trigger_trial(run.technical, should_fire=measure.should_fire, case=worst.name)
    wrong = f"{rate.total - rate.hits} of {trials}"
    if measure.should_fire:
        headline = f"{run.name} failed to fire in {wrong} where it should have."
    else:
        headline = f"{run.name} fired in {wrong} where it should not have."
    return Assessment(
        finding_of("WARN", measure.question, f"{'Not often enough' if rate.hits else 'No'}. {answer}", score, shown_by),
        "WARN",
        headline,
        run.action_with_evidence(measure.label, as_sentence(f'{measure.advice} "{worst.prompt[:200]}"'), shown_by),
    )


def _rate_in_words(measure: _Measure, rate: Rate, cases: list[TriggerCase]) -> str:
    trials, doubt = count(rate.total, "trial"), f"(95% interval {percent(rate.low)} to {percent(rate.high)})"
    is_weighted = len({case.kind for case in cases}) > 1
    if measure.should_fire or rate.hits == rate.total:
        weighting = " A near miss counts twice." if is_weighted else ""
        return f"It {measure.did} in {rate.hits} of {trials} {doubt}.{weighting}"
    weighting = "A near miss counts twice, so its" if is_weighted else "Its"
    wrong = f"It fired in {rate.total - rate.hits} of {trials} where it should not have."
    return f"{wrong} {weighting} precision is {percent(rate.pct)} {doubt}."


def _first_right(run: ScoredRun, measure: _Measure, cases: list[TriggerCase]) -> TrialAddress | None:
    for case in cases:
        for number, trial in enumerate(case.trials, start=1):
            if trial.outcome != measure.wrong_outcome:
                return TrialAddress(case=case.name, arm=run.plan.focus, trial=number)
    return None


def _loaded_instead(cases: list[TriggerCase], measure: _Measure) -> str:
    """A sentence on the other skills that these prompts loaded; empty if there were none."""
    others = Counter(trial.winner for case in cases for trial in case.trials if trial.winner)
    if not others or not measure.should_fire:
        return ""
    return f"Loaded instead: {listed([f'{name} ({times})' for name, times in others.most_common()])}."


def _is_high_enough(run: ScoredRun, rate: Rate) -> bool:
    return (rate.pct or 0) >= run.plan.settings.reporting.min_trigger_pct
