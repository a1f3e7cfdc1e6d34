"""What a run measured, and with what: its digests, models and arms."""

from skill_eval.core.keys import companion_digests, effort_of, rule_digests, setup_digest
from skill_eval.core.listing import is_unchanged
from skill_eval.core.measurement import Measurement
from skill_eval.core.results import ArmScope, Scope, is_local_agent, stored_agent_name
from skill_eval.core.run_command import saved_flags
from skill_eval.core.suite import Arm
from skill_eval.core.version import __version__


def scope_of(measurement: Measurement) -> Scope:
    plan, settings, subject = measurement.plan, measurement.plan.settings, measurement.plan.suite.subject
    assert subject
    ran_on = ", ".join(measurement.case_models) or measurement.model
    return Scope(
        subject=subject.name,
        kind=subject.kind,
        skill_digest=subject.digest,
        set_digest=plan.suite.digest,
        executables=plan.suite.executables,
        model=ran_on,
        default_model=None if ran_on == measurement.model else measurement.model,
        asked_model=settings.models.model,
        effort=effort_of(plan),
        judge_model=measurement.judge_model,
        cli_version=measurement.cli_version,
        tool_version=__version__,
        arms=[_arm_scope(arm, measurement) for arm in plan.arms],
        focus=plan.focus,
        target=plan.suite.target,
        load="natural" if subject.kind == "plugin" else settings.comparison.load,
        setup_digest=setup_digest(plan),
        has_rules=settings.comparison.project_rules and plan.suite.project_rules,
        rules=rule_digests(plan.shared.rules),
        companions=companion_digests(subject, plan.shared.listed_skills),
        drafted=[case.name for case in plan.cases if case.is_drafted],
        local=is_local_agent(plan.agent.name),
        agent_name=stored_agent_name(plan.agent.name),
        other_agents={other.agent.name: other.agent.program for other in plan.others},
        judged_own_work=plan.has_own_judge,
        flags=saved_flags(plan),
    )


def _arm_scope(arm: Arm, measurement: Measurement) -> ArmScope:
    transcripts = [outcome.transcript for outcome in measurement.outcomes if outcome.arm == arm.name]
    return ArmScope(
        name=arm.name,
        description=arm.description,
        digest=arm.subject.digest if arm.subject else None,
        models=sorted({model for transcript in transcripts for model in transcript.models}),
        is_unchanged=is_unchanged(arm, measurement.plan),
    )
