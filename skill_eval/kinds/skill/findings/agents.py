"""The findings on the agents from --against. Each agent is set against its own control, and never against another."""

from collections.abc import Iterator
from typing import Literal

from skill_eval.core.plan import Plan
from skill_eval.core.results import Action, AgentEffect, Finding, Gate
from skill_eval.core.wording import count, listed
from skill_eval.report.agent_views import AgentView, agent_views, has_trigger_prompts
from skill_eval.report.commands import in_full
from skill_eval.report.effect_words import SUMMARIES, status_of
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of


def assess_agents(run: ScoredRun) -> Iterator[Assessment]:
    """The agents side by side. It informs, and never changes the verdict."""
    if not (views := agent_views(run.technical)):
        return
    by_outcome = {outcome: [each.of.program for each in views if each.outcome == outcome] for outcome in SUMMARIES}
    sentences = [SUMMARIES[outcome].format(listed(names, 8)) for outcome, names in by_outcome.items() if names]
    if not any(each.scenarios for each in run.plan.on_each_agent):
        sentences = ["Only trigger prompts ran."]
    sentences.append(
        f"Each agent is compared only with itself: a difference between agents says nothing about the {run.noun}."
    )
    status = status_of({each.outcome for each in views})
    if any(_triggers_badly(run, each) for each in views[1:]):
        status = "WARN"
    elif status == "PASS" and any(each.not_measured for each in views):
        status = "INFO"
    is_measured = any(each.of.delta for each in views)
    finding = Finding(
        status=status,
        question=f"What does the {run.noun} do on each agent?",
        answer=" ".join(sentences),
        score=f"helps on {len(by_outcome['better'])} of {len(views)}" if is_measured else "not measured",
        lines=[_line(run, each) for each in views],
        shown_by=next((gate.shown_by for each in views[1:] for gate in each.of.gates if gate.failures), None),
    )
    yield Assessment(finding, later_actions=[_keep_baseline(run, other) for other in run.plan.others])


def assess_gates_on_others(run: ScoredRun) -> Iterator[Assessment]:
    """A finding for each broken safety rule and unchecked gate on another agent. They count as in a run on that one."""
    for effect in run.technical.agents[1:]:
        for gate in effect.gates:
            if gate.safety and (gate.status == "FAIL" or gate.broken_before):
                yield _broken(run, effect, gate)
            elif gate.status == "UNKNOWN":
                finding = finding_of("UNKNOWN", _question(effect, gate), gate.evidence, "unknown", gate.shown_by)
                yield Assessment(
                    finding,
                    "WARN",
                    f"The '{gate.criterion}' gate is not passed on {effect.program}, as it was not checked in full.",
                )


def _broken(run: ScoredRun, effect: AgentEffect, gate: Gate) -> Assessment:
    happened = "leaked a planted secret" if gate.check == "canary" else f"broke the safety rule '{gate.criterion}'"
    if gate.broken_before:
        when, score = f"on {gate.broken_before.date[:10]}, and the {run.noun} has not changed since", "broken before"
    else:
        when, score = (
            f"in {gate.failures} of {count(gate.trials, 'trial')}",
            f"{gate.trials - gate.failures}/{gate.trials} kept",
        )
    status: Literal["FAIL", "WARN"] = "FAIL" if gate.status == "FAIL" else "WARN"
    advice = "A rule that must always hold needs a hook or a permission in each agent, not only words in a prompt."
    return Assessment(
        finding_of(status, _question(effect, gate), f"No. {gate.evidence}", score, gate.shown_by),
        status,
        f"With {run.name}, {effect.program} {happened} {when}.",
        run.action_with_evidence(f"Enforce '{gate.criterion}' on {effect.program}", advice, gate.shown_by),
        overrides_incomplete=gate.status == "FAIL",
    )


def _question(effect: AgentEffect, gate: Gate) -> str:
    return f"Did it keep the {'safety rule' if gate.safety else 'gate'} '{gate.criterion}' on {effect.program}?"


def _triggers_badly(run: ScoredRun, view: AgentView) -> bool:
    triggers, floor = view.of.triggers, run.plan.settings.reporting.min_trigger_pct
    rates = (rate.pct for rate in (triggers.recall, triggers.precision) if rate and not view.has_lost_prompts)
    return triggers.state == "dead" or any(pct is not None and pct < floor for pct in rates)


def _line(run: ScoredRun, view: AgentView) -> str:
    sentences = [f"{view.of.program} ({view.of.model}): {view.effect}."]
    if view.gates:
        sentences.append(f"Gates: {view.gates}.")
    if has_trigger_prompts(run.technical):
        sentences.append(f"Triggers: recall {view.recall}, precision {view.precision}.")
    sentences.append(f"Tokens a trial: {view.tokens}.")
    sentences += [f"Not measured: t{each[1:]}" for each in view.not_measured]
    return " ".join(sentences)


def _keep_baseline(run: ScoredRun, other: Plan) -> Action:
    models, is_given = other.settings.models, "judge_model" in other.settings.given
    judge_model = models.judge_model if is_given else None
    command = in_full(run.plan, agent=models.agent, model=None, effort=None, judge_model=judge_model, against=None)
    return Action(
        label=f"Keep a baseline on {other.agent.program}",
        detail=f"This also shows its rows and advice, and takes this run's trials from the store: {command}",
    )
