"""From a loaded suite to a plan that is ready to run. Nothing here costs anything."""

from collections.abc import Sequence

from skill_eval.agents.protocol import Agent
from skill_eval.agents.registry import agent_for, settings_of_others
from skill_eval.agents.team import judge_of
from skill_eval.core.agent import agent_named_by
from skill_eval.core.errors import UsageError
from skill_eval.core.plan import Plan
from skill_eval.core.settings import Settings
from skill_eval.core.subject import Subject
from skill_eval.core.suite import CONTROL, DEFAULT_KIND, Arm, Suite
from skill_eval.engine.plan import build_plan, choose_cases, has_judged_rows, usual_arms
from skill_eval.project.against import NotThereYet, arm_against, is_a_setting
from skill_eval.project.leaks import Leaks
from skill_eval.project.shared_inputs import refuse_leaks, shared_inputs
from skill_eval.project.versions import HEAD, has_uncommitted_edits, with_unmeasured_edits
from skill_eval.workflows.written_files import with_written_files


def make_plan(suite: Suite, settings: Settings) -> Plan:
    """Reads what else the run needs from the project, and has the engine plan it."""
    other_settings = settings_of_others(settings)
    if other_settings and suite.kind != DEFAULT_KIND:
        raise UsageError(
            f"A {suite.kind} runs on one agent, so it cannot take --against agent:{other_settings[0].models.agent}. "
            "Take that out of `against`."
        )
    agent = agent_for(settings)
    own, *others = (_plan_on_one_agent(suite, each) for each in (settings, *other_settings))
    judge = judge_of(agent).profile if any(map(has_judged_rows, (own, *others))) else None
    return own.replace(judge=judge, others=tuple(other.replace(judge=judge) for other in others))


def _plan_on_one_agent(suite: Suite, settings: Settings) -> Plan:
    suite = _without_untrusted_hooks(suite, settings)
    if settings.comparison.noise and settings.comparison.against:
        suite = suite.replace(warnings=(*suite.warnings, "A noise run compares no versions, so --against is left out."))
    if suite.subject is None:
        raise UsageError("\n".join(suite.blockers))
    agent = agent_for(settings)
    arms = suite.arms or _arms(suite, suite.subject, settings, agent)
    chosen = choose_cases(suite, settings, agent, arms)
    leaks = Leaks(suite, suite.subject)
    refuse_leaks(leaks, chosen.cases, chosen.compared)
    shared = shared_inputs(suite, leaks, chosen.cases, settings.comparison)
    arms = [with_unmeasured_edits(arm, suite, shared) for arm in arms]
    return with_written_files(build_plan(suite, settings, agent, chosen, arms, shared))


def plan_among(suite: Suite, settings: Settings, many: bool) -> Plan:
    """Among many skills, one that is too new for an --against runs without that arm, so as not to stop the rest."""
    try:
        return make_plan(suite, settings)
    except NotThereYet as error:
        if not many:
            raise
        rest = tuple(against for against in settings.comparison.against if against != error.against)
        settings = settings.replace(comparison=settings.comparison.replace(against=rest))
        return plan_among(suite.replace(warnings=(*suite.warnings, str(error))), settings, many)


def _arms(suite: Suite, subject: Subject, settings: Settings, agent: Agent) -> Sequence[Arm]:
    """The usual two arms, one more for each --against, and last a control for each arm on another model."""
    arms = usual_arms(suite, subject, settings)
    if settings.comparison.noise:
        return arms
    for against in dict.fromkeys((*settings.comparison.against, *_implied_against(suite, settings))):
        if agent_named_by(against) is not None:
            continue  # it has a plan of its own
        arm = arm_against(against, suite)
        if why := agent.why_no_arm(against, arm):
            raise UsageError(why)
        if arm.subject and _hooks_stay_off(arm.subject, suite, settings):
            arm = arm.replace(subject=arm.subject.replace(has_hooks=False))
        arms.append(arm.replace(name=_free_name(arm.name, arms)))
    for number, arm in enumerate(list(arms)):
        if arm.model:
            name = _free_name(f"{CONTROL}:{arm.model}", arms)
            arms[number] = arm.replace(control=name)
            arms.append(Arm(name=name, model=arm.model, control=name, description=f"no {subject.kind} on {arm.model}"))
    return arms


def _implied_against(suite: Suite, settings: Settings) -> tuple[str, ...]:
    comparison = settings.comparison
    if not comparison.compare_edits or not all(map(is_a_setting, comparison.against)):
        return ()
    return (HEAD,) if has_uncommitted_edits(suite) else ()


def _free_name(name: str, arms: Sequence[Arm]) -> str:
    return f"{name}-{len(arms)}" if any(arm.name == name for arm in arms) else name


def _without_untrusted_hooks(suite: Suite, settings: Settings) -> Suite:
    subject = suite.subject
    if subject is None or not _hooks_stay_off(subject, suite, settings):
        return suite
    warning = f"The hooks of {subject.name} do not run. To measure with them, read them and add --trust."
    return suite.replace(subject=subject.replace(has_hooks=False), hooks_off=True, warnings=(*suite.warnings, warning))


def _hooks_stay_off(subject: Subject, suite: Suite, settings: Settings) -> bool:
    return subject.has_hooks and not settings.permissions.runs_hooks and not suite.needs_hooks
