"""From a suite and the settings to the list of trials. Nothing here costs anything."""

from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase

from skill_eval.formats.project import other_skills, read_rules
from skill_eval.formats.variants import variant
from skill_eval.model.errors import UsageError, suggest
from skill_eval.model.measurement import Group, Plan
from skill_eval.model.record import digest
from skill_eval.model.settings import FULL_TRIALS, Settings
from skill_eval.model.suite import CONTROL, GRANTED_TOOLS, TREATMENT, Arm, Case, Subject, Suite
from skill_eval.model.trial import Trial
from skill_eval.model.wording import listed
from skill_eval.pipeline.trials import TrialMaker
from skill_eval.running.sandbox import why_no_sandbox

MAX_TRIALS = 100_000


def make_plan(suite: Suite, settings: Settings) -> Plan:
    subject = suite.subject
    if subject is None:
        raise UsageError("\n".join(suite.blockers))
    arms = _arms(suite, subject, settings)
    cases = _selected(suite, settings)
    no_triggers = _why_no_triggers(subject, settings) if suite.triggers else None
    cases = [case for case in cases if case.is_scenario or not no_triggers]
    if not cases:
        raise UsageError(f"{suite.name}: there is nothing to run. {no_triggers or 'Loosen --only, --case or --tag.'}")
    if len(cases) * len(arms) * settings.trials > MAX_TRIALS:
        raise UsageError(f"{suite.name}: the run is over the limit of {MAX_TRIALS:,} trials. Lower --trials.")
    triggers = [case for case in cases if not case.is_scenario]
    rules = read_rules(suite.project, [suite.folder, subject.path]) if settings.project_rules else {}
    rivals = other_skills(suite.project, subject) if triggers or settings.load == "natural" else []
    maker = TrialMaker(subject, settings, rules, rivals)
    return Plan(
        suite=suite,
        settings=settings,
        arms=arms,
        cases=tuple(cases),
        groups=tuple(_groups(cases, arms, maker)),
        probe=_probe(triggers[0], arms[1], maker) if triggers else None,
        rules=rules,
        no_triggers=no_triggers,
        partial=_why_partial(suite, settings),
    )


def obstacles(plan: Plan) -> Iterator[str]:
    """Why the plan cannot be run as it stands."""
    yield from plan.suite.blockers
    settings, name = plan.settings, plan.suite.name
    tools = {tool: group.case.name for group in plan.groups for trial in group.trials.values() for tool in trial.tools}
    if wanted := [tool for tool in GRANTED_TOOLS if tool in tools and tool not in settings.allow_tools]:
        yield f"'{tools[wanted[0]]}' uses {listed(wanted)}. To allow that, add --allow-tools {','.join(wanted)}."
    elif "Bash" in tools and settings.sandbox and (why := why_no_sandbox()):
        yield f"Bash needs Claude Code's sandbox: {why}\nOr pass --no-sandbox, which lets the agent reach your files, key and network."
    for case in plan.scenarios:
        if any(path.startswith(f".claude/skills/{name}/") for path in case.files):
            yield f"'{case.name}' plants .claude/skills/{name}, which would give the control the skill. Remove it."
    if settings.local is not None and settings.load == "natural":
        yield "The local model cannot call tools, so it cannot load a skill. Drop --load natural or --local."


def _arms(suite: Suite, subject: Subject, settings: Settings) -> tuple[Arm, ...]:
    control = Arm(name=CONTROL, description=f"no {subject.kind}")
    if settings.noise:
        return control, Arm(name=f"{CONTROL}-again", description=f"no {subject.kind} again")
    arms = [control, Arm(name=TREATMENT, subject=subject, description=f"with {subject.name}")]
    for against in dict.fromkeys(settings.against):
        arm = variant(against, suite)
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


def _why_partial(suite: Suite, settings: Settings) -> str | None:
    if settings.noise:
        return "it is a noise run"
    if len(_selected(suite, settings)) < len(suite.cases):
        return "it is filtered"
    return f"it has under {FULL_TRIALS} trials" if settings.trials < FULL_TRIALS else None


def _groups(cases: list[Case], arms: tuple[Arm, ...], maker: TrialMaker) -> Iterator[Group]:
    """Repeat by repeat, so that a run which is cut short has seen every case."""
    seen: Counter[str] = Counter()

    def distinct(trial: Trial) -> Trial:
        key = digest(trial)
        seen[key] += 1
        return trial.replace(twin=seen[key] - 1)

    trials = {
        case.name: {arm.name: distinct(maker.scenario(case, arm)) for arm in arms}
        if case.is_scenario
        else {TREATMENT: distinct(maker.trigger(case, arms[1]))}
        for case in cases
    }
    for repeat in range(maker.settings.trials):
        for case in cases:
            repeated = {arm: trial.replace(repeat=repeat) for arm, trial in trials[case.name].items()}
            yield Group(case=case, repeat=repeat, trials=repeated)


def _probe(like: Case, arm: Arm, maker: TrialMaker) -> Group:
    prompt = f'Use the "{maker.subject.name}" skill now: call the Skill tool with skill "{maker.subject.name}".'
    case = like.replace(name="(probe)", kind="probe", prompts=(prompt,))
    return Group(case=case, repeat=0, trials={TREATMENT: maker.trigger(case, arm)})
