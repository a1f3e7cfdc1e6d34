"""From a suite and the settings to the list of trials. Nothing here costs anything."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from fnmatch import fnmatchcase

from skill_eval.formats.variants import variant
from skill_eval.model.errors import UsageError, suggest
from skill_eval.model.measurement import Group, Plan
from skill_eval.model.record import digest
from skill_eval.model.settings import FULL_TRIALS, Settings
from skill_eval.model.suite import CONTROL, TREATMENT, Arm, Case, Subject, Suite
from skill_eval.model.trial import Trial
from skill_eval.pipeline.shared_inputs import shared_inputs
from skill_eval.pipeline.trials import TrialMaker

MAX_TRIALS = 100_000
FLAKY_EXTRA_TRIALS = 2


def make_plan(suite: Suite, settings: Settings) -> Plan:
    suite = _without_untrusted_hooks(suite, settings)
    subject = suite.subject
    if subject is None:
        raise UsageError("\n".join(suite.blockers))
    cases = _selected(suite, settings)
    no_triggers = _why_no_triggers(subject, settings) if suite.triggers else None
    cases = [case for case in cases if case.is_scenario or not no_triggers]
    if not cases:
        filters = " or ".join(f"--{name}" for name in ("only", "case", "tag") if getattr(settings, name))
        raise UsageError(f"{suite.name}: there is nothing to run. {no_triggers or f'Loosen {filters}.'}")
    arms = suite.arms or _arms(suite, subject, settings)
    compared = {case.name for case in cases if _has_control(case, settings)}
    arms = tuple(arm for arm in arms if compared or arm.name != CONTROL)
    trials = max(_repeats(case, settings) for case in cases)
    if len(cases) * len(arms) * trials > MAX_TRIALS:
        raise UsageError(f"{suite.name}: the run is over the limit of {MAX_TRIALS:,} trials. Lower --trials.")
    triggers = [case for case in cases if not case.is_scenario]
    shared = shared_inputs(suite, cases, compared, settings)
    maker = TrialMaker(subject, settings, shared.rules, shared.rivals)
    return Plan(
        suite=suite.replace(warnings=tuple(dict.fromkeys((*suite.warnings, *shared.warnings)))),
        settings=settings,
        arms=arms,
        cases=tuple(cases),
        groups=tuple(_groups(cases, arms, maker)),
        probe=_probe(triggers[0], arms, maker) if triggers else None,
        rules=shared.rules,
        rule_paths=shared.rule_paths,
        no_triggers=no_triggers,
        partial=_why_partial(suite, settings, cases),
        trials=trials,
        unscored_rows=frozenset(row.name for row in suite.rows if row.with_only and compared & set(row.cases or ())),
    )


def _without_untrusted_hooks(suite: Suite, settings: Settings) -> Suite:
    """Only a plugin suite is written with the hooks in mind. Any other set is about the skills, and runs without."""
    subject = suite.subject
    if subject is None or not subject.has_hooks or settings.runs_hooks or suite.format == "plugin":
        return suite
    warning = f"The hooks of {subject.name} do not run. To measure with them, read them and add --trust."
    return suite.replace(subject=subject.replace(has_hooks=False), hooks_off=True, warnings=(*suite.warnings, warning))


def _repeats(case: Case, settings: Settings) -> int:
    usual = case.runs if case.runs and not settings.was_given("trials") else settings.trials
    return usual + FLAKY_EXTRA_TRIALS * case.flaky


def _has_control(case: Case, settings: Settings) -> bool:
    return settings.noise or (case.needs_control if settings.ablation is None else settings.ablation != "none")


def _treatment(arms: tuple[Arm, ...]) -> Arm:
    return next(arm for arm in arms if arm.name == TREATMENT)


def _arms(suite: Suite, subject: Subject, settings: Settings) -> tuple[Arm, ...]:
    if not subject.files and (settings.against or settings.ablation == "with-without"):
        raise UsageError(f"{suite.name} has no plugin to compare. Add .claude-plugin/plugin.json, or drop that flag.")
    control = Arm(name=CONTROL, description=f"no {subject.kind}")
    if settings.noise:
        return control, Arm(name=f"{CONTROL}-again", description=f"no {subject.kind} again")
    arms = [
        control,
        Arm(name=TREATMENT, subject=subject, description=f"with {subject.name}" if subject.files else "nothing loaded"),
    ]
    for against in dict.fromkeys(settings.against):
        arm = variant(against, suite)
        if arm.subject and arm.subject.has_hooks and not settings.runs_hooks and suite.format != "plugin":
            arm = arm.replace(subject=arm.subject.replace(has_hooks=False))
        if settings.local is not None and (arm.model or arm.style):
            raise UsageError(f"--against {against} does not go with --local, which has one model and no output styles.")
        taken = any(other.name == arm.name for other in arms)
        arms.append(arm.replace(name=f"{arm.name}-{len(arms)}") if taken else arm)
    return tuple(arms)


def _selected(suite: Suite, settings: Settings) -> list[Case]:
    def matches(case: Case, glob: str) -> bool:
        return case.name == glob or fnmatchcase(case.name.casefold(), glob.casefold())

    for glob in settings.case:
        if not any(matches(case, glob) for case in suite.cases):
            raise UsageError(
                f"--case {glob} matches no case of {suite.name}. {suggest(glob, [c.name for c in suite.cases])}"
            )
    tags = {tag.casefold() for tag in settings.tag}
    return [
        case
        for case in suite.cases
        if settings.only in (None, "scenarios" if case.is_scenario else "triggers")
        and (not settings.case or any(matches(case, glob) for glob in settings.case))
        and (not tags or tags & {tag.casefold() for tag in case.tags})
    ]


def _why_no_triggers(subject: Subject, settings: Settings) -> str | None:
    if settings.local is not None:
        return subject.no_trigger or "The local model cannot call tools, so it cannot load a skill."
    return subject.no_trigger or ("A noise run has no skill to trigger." if settings.noise else None)


def _why_partial(suite: Suite, settings: Settings, cases: list[Case]) -> str | None:
    if settings.noise:
        return "it is a noise run"
    if suite.is_part or len(_selected(suite, settings)) < len(suite.cases):
        return "it is filtered"
    return f"it has under {FULL_TRIALS} trials" if has_too_few_trials(cases, settings) else None


def has_too_few_trials(cases: Iterable[Case], settings: Settings) -> bool:
    """Whether the run's results would go to partial/ for that reason."""
    return all(_repeats(case.replace(flaky=False), settings) < FULL_TRIALS for case in cases)


def _groups(cases: list[Case], arms: tuple[Arm, ...], maker: TrialMaker) -> Iterator[Group]:
    """Repeat by repeat, so that a run which is cut short has seen every case."""
    seen: Counter[Hashable] = Counter()

    def distinct(trial: Trial) -> Trial:
        # Serialising a large fixture for every scenario and arm would take most of `check`'s time.
        files = frozenset((name, blob.digest, blob.executable, blob.kind) for name, blob in trial.files.items())
        key = digest(trial.replace(files={})), files
        seen[key] += 1
        return trial.replace(twin=seen[key] - 1)

    trials = {
        case.name: {
            arm.name: distinct(maker.scenario(case, arm))
            for arm in arms
            if arm.name != CONTROL or _has_control(case, maker.settings)
        }
        if case.is_scenario
        else {TREATMENT: distinct(maker.trigger(case, _treatment(arms)))}
        for case in cases
    }
    for repeat in range(max(_repeats(case, maker.settings) for case in cases)):
        for case in (case for case in cases if repeat < _repeats(case, maker.settings) and not case.skipped):
            repeated = {arm: trial.replace(repeat=repeat) for arm, trial in trials[case.name].items()}
            yield Group(case=case, repeat=repeat, trials=repeated)


def _probe(like: Case, arms: tuple[Arm, ...], maker: TrialMaker) -> Group:
    skill = like.skill or maker.subject.skill_names[0]
    prompt = f'Use the "{skill}" skill now: call the Skill tool with skill "{skill}".'
    case = like.replace(name="(probe)", kind="probe", prompts=(prompt,))
    return Group(case=case, repeat=0, trials={TREATMENT: maker.trigger(case, _treatment(arms))})
