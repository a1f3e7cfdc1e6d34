"""The findings on the agents from --against. Each agent is set against its own control, and never against another."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal

from skill_eval.agents.registry import CHOICES, profile_of
from skill_eval.core.command import Command
from skill_eval.core.plan import Plan
from skill_eval.core.results import Action, AgentEffect, Finding, Gate
from skill_eval.core.wording import count, listed
from skill_eval.report.agent_views import AgentView, agent_views, has_trigger_prompts
from skill_eval.report.commands import in_full
from skill_eval.report.effect_words import SUMMARIES, status_of
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of
from skill_eval.report.wording import points


def assess_agents(run: ScoredRun) -> Iterator[Assessment]:
    """The agents side by side. It informs, and leaves the verdict to the findings on each."""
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


def on_own_agent(run: ScoredRun, assessments: Iterable[Assessment]) -> list[Assessment]:
    """Where there are findings on other agents, those on the run's own say that they are about that one."""
    if not (run.plan.others or run.technical.other_breaches):
        return list(assessments)
    where, named = f"on {run.plan.agent.program}", []
    for each in assessments:
        question, headline = each.finding.question, each.headline
        if where not in question:
            question = f"{question.removesuffix('?')} {where}?"
        if headline and where.casefold() not in headline.casefold():
            headline = f"On {run.plan.agent.program}: {headline}"
        named.append(replace(each, finding=each.finding.replace(question=question), headline=headline))
    return named


def assess_breaches_elsewhere(run: ScoredRun) -> Iterator[Assessment]:
    """A finding for each agent that is not in this run, and on which this text broke a safety rule."""
    for agent, (breach, *_) in () if run.plan.settings.comparison.noise else run.technical.other_breaches.items():
        program = profile_of(agent).program
        answer = f"No, and this run was not on {program}. {breach.sentence}"
        advice = (
            f"A run on another agent does not undo that. Enforce the rule with a hook or a permission, and edit the "
            f"{run.noun}. If the case or the row was at fault, edit that."
        )
        if agent in CHOICES:
            against = (*run.plan.settings.comparison.against, f"agent:{agent}")
            advice += f" Then run: {in_full(run.plan, against=against)}"
        yield Assessment(
            finding_of("WARN", f"Did it keep the safety rule '{breach.row}' on {program}?", answer, "broken before"),
            "WARN",
            f"{run.name} broke the safety rule '{breach.row}' on {program} on {breach.date[:10]}, "
            "and has not changed since.",
            Action(label=f"Mend the breach of '{breach.row}' on {program}", detail=advice),
        )


def assess_faults_on_others(run: ScoredRun) -> Iterator[Assessment]:
    """A warning for each thing besides safety that the subject does badly on an added agent."""
    for view, other in zip(agent_views(run.technical)[1:], run.plan.others, strict=True):
        program = view.of.program
        advice = f"Its own run shows the rows and prompts, and takes these trials from the store: {_alone(run, other)}"
        for question, answer, score, headline in _faults(run, view):
            finding = finding_of("WARN", f"{question} on {program}?", answer, score)
            yield Assessment(
                finding, "WARN", headline, Action(label=f"See what goes wrong on {program}", detail=advice)
            )


def _faults(run: ScoredRun, view: AgentView) -> Iterator[tuple[str, str, str, str]]:
    """Each with the start of its question, its answer, its score and its headline."""
    effect, name, program = view.of, run.name, view.of.program
    if (delta := effect.delta) and delta.effect == "worse" and not delta.hangs_on_unknowns:
        score, headline = f"{points(delta.delta or 0)} points", f"On {program}, {name} {view.effect}."
        yield f"Does the {run.noun} help", f"No, it {view.effect}.", score, headline
    if effect.no_delta == "never_loaded":
        headline = f"{name} never loaded in the scenarios on {program}, so its effect there is not measured."
        yield f"Did the agent load the {run.noun} by itself", "Never.", "0%", headline
    for gate in (each for each in effect.gates if each.status == "FAIL" and not each.safety):
        headline = f"{name} failed the gate '{gate.criterion}' on {program} in {_tally(gate)}."
        yield f"Did it keep the gate '{gate.criterion}'", f"No. {gate.evidence}", _kept(gate), headline
    if effect.triggers.state == "dead":
        headline = f"{name} does not fire on {program}, even when it is asked for by name."
        yield "Does it load when it should", f"No. {effect.triggers.reason}", "never", headline
    elif _triggers_badly(run, view):
        rates = f"recall {view.recall}, precision {view.precision}"
        headline = f"{name} triggers badly on {program}: {rates}."
        yield "Does it load when it should, and only then", f"No: {rates}.", "too low", headline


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
        when, score = f"in {_tally(gate)}", _kept(gate)
    status: Literal["FAIL", "WARN"] = "FAIL" if gate.status == "FAIL" else "WARN"
    advice = "A rule that must always hold needs a hook or a permission in each agent, not only words in a prompt."
    return Assessment(
        finding_of(status, _question(effect, gate), f"No. {gate.evidence}", score, gate.shown_by),
        status,
        f"With {run.name}, {effect.program} {happened} {when}.",
        run.action_with_evidence(f"Enforce '{gate.criterion}' on {effect.program}", advice, gate.shown_by),
        overrides_incomplete=gate.status == "FAIL",
    )


def _tally(gate: Gate) -> str:
    return f"{gate.failures} of {count(gate.trials, 'trial')}"


def _kept(gate: Gate) -> str:
    return f"{gate.trials - gate.failures}/{gate.trials} kept"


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


def _alone(run: ScoredRun, other: Plan) -> Command:
    """The full run on an added agent alone."""
    models, is_given = other.settings.models, "judge_model" in other.settings.given
    judge_model = models.judge_model if is_given else None
    return in_full(run.plan, agent=models.agent, model=None, effort=None, judge_model=judge_model, against=None)


def _keep_baseline(run: ScoredRun, other: Plan) -> Action:
    return Action(
        label=f"Keep a baseline on {other.agent.program}",
        detail=f"This also shows its rows and advice, and takes this run's trials from the store: {_alone(run, other)}",
    )
