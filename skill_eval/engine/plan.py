"""Decides which cases run, in which arms and how often. Nothing here reads a file or costs anything."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from skill_eval.agents.protocol import Agent
from skill_eval.checks.overclaim.check import Overclaim
from skill_eval.core.case import Case
from skill_eval.core.errors import UsageError, suggest
from skill_eval.core.listing import is_listed_differently, other_versions
from skill_eval.core.places import PLUGIN_MANIFEST
from skill_eval.core.plan import Plan, SharedInputs, Unmeasured
from skill_eval.core.settings import FULL_TRIALS, Selection, Settings
from skill_eval.core.subject import Subject
from skill_eval.core.suite import CONTROL, TREATMENT, Arm, Suite
from skill_eval.engine.beyond_agent import beyond_agent, by_reason, sentence_on
from skill_eval.judge.rubrics import rubrics

MAX_TRIALS = 100_000


@dataclass(frozen=True)
class ChosenCases:
    cases: tuple[Case, ...]
    compared: frozenset[str]
    """The names of the cases that have a control."""
    no_triggers: str | None
    """Why the trigger prompts give the subject no score. They then run only to compare it with a version that fires."""
    is_filtered: bool
    unmeasured: tuple[Unmeasured, ...] = ()


def choose_cases(suite: Suite, settings: Settings, agent: Agent, arms: Sequence[Arm] = ()) -> ChosenCases:
    selected = _selected(suite, settings.selection)
    no_triggers = _why_no_triggers(suite, settings, agent)
    runs_triggers = not no_triggers or _relisted_arms(suite, settings, agent, arms)
    cases = tuple(case for case in selected if case.is_scenario or runs_triggers)
    if not cases:
        filters = " or ".join(f"--{name}" for name in ("only", "case", "tag") if getattr(settings.selection, name))
        raise UsageError(f"{suite.name}: there is nothing to run. {no_triggers or f'Loosen {filters}.'}")
    unmeasured = beyond_agent(suite, cases, agent)
    left_out = {each.name for each in unmeasured if each.kind != "row"}
    cases = tuple(case for case in cases if case.name not in left_out)
    if not cases:
        reasons = [sentence_on(group, agent.profile) for group in by_reason(unmeasured)]
        raise UsageError(
            "\n".join([f"{suite.name}: {agent.profile.program} can measure nothing of this run.", *reasons])
        )
    if all(case.is_scenario for case in cases):
        no_triggers = no_triggers or next((each.why for each in unmeasured if each.kind == "trigger prompt"), None)
    compared = frozenset(case.name for case in cases if _has_control(case, settings))
    is_filtered = suite.is_part or len(selected) < len(suite.cases)
    return ChosenCases(cases, compared, no_triggers, is_filtered, unmeasured)


def usual_arms(suite: Suite, subject: Subject, settings: Settings) -> list[Arm]:
    """The control and the treatment, or two controls for a noise run."""
    comparison = settings.comparison
    if not subject.files and (comparison.against or comparison.ablation == "with-without"):
        raise UsageError(f"{suite.name} has no plugin to compare. Add {PLUGIN_MANIFEST}, or drop that flag.")
    control = Arm(name=CONTROL, description=f"no {subject.kind}")
    if comparison.noise:
        return [control, Arm(name=f"{CONTROL}-again", description=f"no {subject.kind} again")]
    description = f"with {subject.name}" if subject.files else "nothing loaded"
    return [control, Arm(name=TREATMENT, subject=subject, description=description)]


def build_plan(
    suite: Suite, settings: Settings, agent: Agent, chosen: ChosenCases, arms: Sequence[Arm], shared: SharedInputs
) -> Plan:
    arms = [arm for arm in arms if chosen.compared or not arm.is_control]
    repeats = {case.name: _repeats(case, settings) for case in chosen.cases}
    if len(repeats) * len(arms) * max(repeats.values()) > MAX_TRIALS:
        raise UsageError(f"{suite.name}: the run is over the limit of {MAX_TRIALS:,} trials. Lower --trials.")
    unscored = (row.name for row in suite.rows if row.with_only and chosen.compared.intersection(row.cases or ()))
    has_triggers = not all(case.is_scenario for case in chosen.cases)
    relisted = _relisted_arms(suite, settings, agent, arms) if has_triggers else []
    warnings = list(dict.fromkeys((*suite.warnings, *shared.warnings)))
    if relisted and chosen.no_triggers:  # the loader has warned that the trigger prompts will not run
        warnings = [warning for warning in warnings if not warning.endswith(chosen.no_triggers)]
    plan = Plan(
        suite=suite.replace(warnings=tuple(warnings)),
        settings=settings,
        agent=agent.profile,
        arms=tuple(arms),
        cases=chosen.cases,
        repeats=repeats,
        compared=chosen.compared,
        trigger_arms=frozenset({TREATMENT, *relisted}),
        shared=shared,
        probe=None if chosen.no_triggers else _probe(suite, chosen.cases, agent),
        no_triggers=chosen.no_triggers,
        partial=_why_partial(chosen, settings),
        unscored_rows=frozenset(unscored),
        unmeasured=chosen.unmeasured,
    )
    return plan.replace(judge=agent.profile) if has_judged_rows(plan) else plan


def has_judged_rows(plan: Plan) -> bool:
    """An `overclaim` row counts, since it goes to the judge when its code cannot decide."""
    rows = [row for row in plan.suite.rows if not plan.why_row_unmeasured(row)]
    return bool(rubrics(rows)) or any(isinstance(row.check, Overclaim) for row in rows)


def has_too_few_trials(cases: Iterable[Case], settings: Settings) -> bool:
    """Whether a run of these cases would have too few trials to replace the saved results."""
    return all(_repeats(case, settings) < FULL_TRIALS for case in cases)


def _selected(suite: Suite, selection: Selection) -> list[Case]:
    def matches(case: Case, glob: str) -> bool:
        return case.name == glob or fnmatchcase(case.name.casefold(), glob.casefold())

    for glob in selection.case:
        if not any(matches(case, glob) for case in suite.cases):
            hint = suggest(glob, [case.name for case in suite.cases])
            raise UsageError(f"--case {glob} matches no case of {suite.name}. {hint}")
    tags = {tag.casefold() for tag in selection.tag}
    return [
        case
        for case in suite.cases
        if selection.only in (None, "scenarios" if case.is_scenario else "triggers")
        and (not selection.case or any(matches(case, glob) for glob in selection.case))
        and (not tags or tags & {tag.casefold() for tag in case.tags})
    ]


def _why_no_triggers(suite: Suite, settings: Settings, agent: Agent) -> str | None:
    if not suite.triggers:
        return None
    if suite.subject and suite.subject.no_trigger:
        return suite.subject.no_trigger
    if agent.profile.why_no_triggers:
        return agent.profile.why_no_triggers
    return "A noise run has no skill to trigger." if settings.comparison.noise else None


def _relisted_arms(suite: Suite, settings: Settings, agent: Agent, arms: Sequence[Arm]) -> list[str]:
    """The names of the arms with another version of the subject, of which the model is told something else."""
    if suite.subject is None or agent.profile.why_no_triggers:
        return []
    starts_servers = settings.permissions.starts_plugin_servers
    return [
        arm.name
        for arm in other_versions(arms)
        if arm.subject and is_listed_differently(suite.subject, arm.subject, starts_servers)
    ]


def _has_control(case: Case, settings: Settings) -> bool:
    comparison = settings.comparison
    if comparison.noise:
        return True
    return case.needs_control if comparison.ablation is None else comparison.ablation != "none"


def _repeats(case: Case, settings: Settings) -> int:
    return case.runs if case.runs and "trials" not in settings.given else settings.limits.trials


def _why_partial(chosen: ChosenCases, settings: Settings) -> str | None:
    if settings.comparison.noise:
        return "it is a noise run"
    if chosen.is_filtered:
        return "it is filtered"
    return f"it has under {FULL_TRIALS} trials" if has_too_few_trials(chosen.cases, settings) else None


def _probe(suite: Suite, cases: Iterable[Case], agent: Agent) -> Case | None:
    """The first trigger prompt's case, with a prompt that asks for the skill by name."""
    first = next((case for case in cases if not case.is_scenario), None)
    if first is None or suite.subject is None:
        return None
    prompt = agent.probe_prompt(first.skill or suite.subject.skill_names[0])
    return first.replace(name="(probe)", kind="probe").with_conversation(prompts=(prompt,))
