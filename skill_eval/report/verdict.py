"""Draws a run's verdict and its advice from the assessments."""

from collections.abc import Iterable, Sequence

from skill_eval.core.agent import AgentProfile
from skill_eval.core.results import Action, Results, RunStatus, Verdict
from skill_eval.report.findings.assessment import Assessment, ScoredRun
from skill_eval.report.leading import is_noise_run, leading_arm, shows_gain

_RANKS = {"INCOMPLETE": 1, "FAIL": 2, "WARN": 3, "PASS": 4}


def worst_first(assessments: Iterable[Assessment]) -> list[Assessment]:
    """The assessments in the order that the other functions here expect. Equally bad ones keep their order."""
    return sorted(assessments, key=_rank)


def verdict_of(run: ScoredRun, assessments: Sequence[Assessment], remarks: Sequence[str] = ()) -> Verdict:
    """The verdict of the worst assessment, under the first headline. `remarks` are further sentences for the summary."""
    technical = run.technical
    status = assessments[0].verdict if assessments else "PASS"
    headlines = [each.headline for each in _reliable(run, assessments) if each.headline]
    headline = headlines[0] if headlines else f"{run.name} passed every check that was run."
    sentences = headlines[1:4] + [item.why for item in technical.pending if item.blocking][:1]
    gates = technical.hard_gates
    if technical.is_complete and gates and all(gate.status == "PASS" for gate in gates):
        sentences.append("Every gate held.")
    sentences += [*remarks, *caveats(run.plan.agent, status)]
    return Verdict(status=status, headline=headline, summary=" ".join(sentences) or headline)


def with_headline(verdict: Verdict, headline: str) -> Verdict:
    """The verdict under another headline. Its own then opens the summary."""
    return verdict.replace(headline=headline, summary=" ".join(dict.fromkeys([verdict.headline, verdict.summary])))


def is_good_news(results: Results) -> bool:
    """Whether an output may look pleased. A PASS says that nothing is wrong, which is less than a gain."""
    technical = results.technical
    if results.verdict.status != "PASS" or is_noise_run(technical.scope):
        return False
    if technical.review or technical.replay:
        return True  # they pass by reaching targets of their own
    arm = leading_arm(technical)
    return arm is None or shows_gain(technical, arm)


def caveats(agent: AgentProfile, status: RunStatus) -> list[str]:
    """The sentences that qualify a verdict which was reached on this agent. Most agents have none."""
    sentences = [agent.caveat]
    if status == "FAIL":
        sentences.append(agent.fail_caveat)
    return [sentence for sentence in sentences if sentence]


def actions_of(run: ScoredRun, assessments: Sequence[Assessment]) -> list[Action]:
    """What the reader should do next. The list is never empty."""
    actions: list[Action] = []
    has_advised_on_unknowns = False
    reliable = _reliable(run, assessments)
    for assessment in sorted(reliable, key=lambda each: (not each.overrides_incomplete, not each.leads_actions)):
        if assessment.advises_on_unknowns:
            if has_advised_on_unknowns:
                continue
            has_advised_on_unknowns = True
        if assessment.action and assessment.action not in actions:
            actions.append(assessment.action)
    for alternative in (each.alternative for each in reliable):
        if alternative and alternative not in actions:
            actions.append(alternative)
    if actions:
        return actions
    if run.technical.is_baseline:
        return [Action(label="Nothing to fix", detail="Commit results.json and history.jsonl with the change.")]
    return [Action(label="Nothing to fix", detail="Confirm it with a full run on Claude.")]


def _reliable(run: ScoredRun, assessments: Sequence[Assessment]) -> Sequence[Assessment]:
    """The assessments that may give a headline or advice.

    What is drawn from part of a run would be a guess, so an incomplete run keeps only that fact and broken safety rules.
    """
    if run.technical.is_complete:
        return assessments
    return [each for each in assessments if _rank(each) <= _RANKS["INCOMPLETE"]]


def _rank(assessment: Assessment) -> int:
    return 0 if assessment.overrides_incomplete else _RANKS[assessment.verdict]
