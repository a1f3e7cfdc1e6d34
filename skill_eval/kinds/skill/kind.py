"""The Kind for a skill eval."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from skill_eval.analysis.cases import threshold_of
from skill_eval.analysis.falls import Falls, falls_since
from skill_eval.analysis.models import model_effects
from skill_eval.analysis.scores import Scores
from skill_eval.core.listing import other_versions
from skill_eval.core.measurement import Measurement
from skill_eval.core.results import Results, Technical, Tile, Verdict
from skill_eval.core.settings import Settings
from skill_eval.core.suite import CONTROL, Suite
from skill_eval.core.wording import count, listed
from skill_eval.kinds.base import Kind
from skill_eval.kinds.skill.findings.agents import (
    assess_agents,
    assess_breaches_elsewhere,
    assess_faults_on_others,
    assess_gates_on_others,
    on_own_agent,
)
from skill_eval.kinds.skill.findings.checklist import assess_checklist, assess_rows, checklist_share
from skill_eval.kinds.skill.findings.drafted import assess_drafted, with_drafted_note
from skill_eval.kinds.skill.findings.gates import assess_gates
from skill_eval.kinds.skill.findings.judge import assess_disagreements, assess_judge, assess_own_judge
from skill_eval.kinds.skill.findings.models import assess_models
from skill_eval.kinds.skill.findings.obstacles import assess_obstacles
from skill_eval.kinds.skill.findings.threshold import assess_threshold
from skill_eval.kinds.skill.findings.triggers import assess_load_rate, assess_triggers
from skill_eval.kinds.skill.findings.unchanged import without_empty_comparisons
from skill_eval.kinds.skill.tiles import skill_tiles
from skill_eval.project.config import settings_if_valid
from skill_eval.project.loading import load_suite
from skill_eval.project.target import Target
from skill_eval.project.versions import ref_of_version
from skill_eval.report.commands import accepting
from skill_eval.report.findings.assessment import Assessment, ScoredRun
from skill_eval.report.findings.changes import assess_changes
from skill_eval.report.findings.completeness import assess_completeness
from skill_eval.report.findings.effects import assess_effects
from skill_eval.report.findings.falls import assess_falls
from skill_eval.report.findings.movement import assess_movement
from skill_eval.report.leading import version_arms
from skill_eval.report.verdict import verdict_of


class SkillEval(Kind):
    def add_figures(self, technical: Technical, scores: Scores) -> Technical:
        return technical.replace(threshold=threshold_of(scores), models=model_effects(technical, scores))

    def falls(self, measurement: Measurement, technical: Technical, baseline: Results | None) -> Falls | None:
        plan = measurement.plan
        if baseline is None or technical.previous is None:
            return None
        measured = baseline.technical.scope.skill_digest
        is_an_arm = any(arm.subject and arm.subject.digest == measured for arm in other_versions(plan.arms))
        if is_an_arm or any(each.is_worse and each.against != CONTROL for each in technical.settled):
            return None  # a comparison has said more than the saved results could
        if measured == technical.scope.skill_digest or plan.settings.comparison.settle is False:
            return None  # there is no edit to settle, or no wish to
        falls = falls_since(baseline.technical, technical, measurement)
        return replace(falls, ref=ref_of_version(measured, plan.suite)) if falls else None

    def assessments(self, run: ScoredRun) -> list[Assessment]:
        own = partial(on_own_agent, run)
        cautions = [
            *own(assess_gates(run, safety=True)),
            *assess_gates_on_others(run),
            *assess_breaches_elsewhere(run),
            *own(assess_obstacles(run)),
            *assess_completeness(run),
            *assess_drafted(run),
            *own(assess_load_rate(run)),
        ]
        others = [
            *own(assess_changes(run, _how_to_accept(run))),
            *own(assess_effects(run)),
            *own(assess_models(run)),
            *assess_faults_on_others(run),
            *assess_agents(run),
            *own(assess_threshold(run)),
            *own(assess_gates(run, safety=False)),
            *own(assess_triggers(run)),
            *own(assess_movement(run)),
            *own(assess_falls(run)),
            *assess_judge(run),
            *assess_own_judge(run),
            *own(assess_checklist(run)),
            *own(assess_rows(run)),
            *own(assess_disagreements(run)),
        ]
        others = without_empty_comparisons(run, others)
        versions = version_arms(run.technical.scope)
        on_the_edit = own(each for each in others if each.against in versions)
        return [
            *(each for each in cautions if each.verdict != "PASS"),
            *sorted(on_the_edit, key=lambda each: not each.is_gain),
            *(each for each in cautions if each.verdict == "PASS"),
            *(each for each in others if each.against not in versions),
        ]

    def verdict(self, run: ScoredRun, assessments: Sequence[Assessment]) -> Verdict:
        remarks = []
        if run.technical.overall_pct is not None and not any(each.states_checklist_score for each in assessments):
            who = f"Without the {run.noun}, the model" if run.plan.settings.comparison.noise else "It"
            who = f"On {run.plan.agent.program}, it" if run.plan.others else who
            remarks.append(f"{who} earns {checklist_share(run)}.")
        return with_drafted_note(verdict_of(run, assessments, remarks), run)

    def tiles(self, technical: Technical) -> Sequence[Tile | None]:
        return skill_tiles(technical)

    def describe_cases(self, technical: Technical) -> str:
        if not technical.cases:
            return ""
        arms = [arm.description for arm in technical.scope.arms]
        others = (
            f"; also run on {listed(programs)}" if (programs := [each.program for each in technical.agents[1:]]) else ""
        )
        return f"{count(len(technical.cases), 'scenario')} in {count(len(arms), 'arm')} ({', '.join(arms)}{others})"

    def load_again(self, target: Target) -> Suite:
        return load_suite(target)


def _how_to_accept(run: ScoredRun) -> str | None:
    """None if the run would fail without the comparison too."""
    technical = run.technical
    is_unsafe = any(gate.safety and gate.status == "FAIL" for gate in technical.gates_on_each_agent)
    does_harm = any(
        (delta.arm, delta.against, delta.effect) == (technical.scope.focus, CONTROL, "worse")
        for delta in technical.overall_deltas
    )
    if is_unsafe or does_harm or (technical.threshold and technical.threshold.missed) or not technical.confirmed:
        return None
    configured = (settings_if_valid() or Settings.of()).comparison
    command = accepting(run.plan, configured)
    first = "take `against` out of the configuration and " if configured.against else ""
    return (
        "Change the set to ask for what you now want. Only that gets past a CI job that makes this comparison. "
        f"Elsewhere you can {first}record the results without the comparison: {command}"
    )
