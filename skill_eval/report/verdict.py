"""Draws a run's verdict and its advice from the assessments."""

from collections.abc import Iterable, Iterator, Sequence

from skill_eval.core.agent import AgentProfile
from skill_eval.core.results import Action, Finding, Results, RunStatus, Technical, Verdict
from skill_eval.report.findings.assessment import Assessment, ScoredRun
from skill_eval.report.findings.falls import FALLS_QUESTION
from skill_eval.report.findings.further_runs import after_a_clean_run
from skill_eval.report.leading import is_noise_run, leading_arm, shows_gain
from skill_eval.report.not_measured import part_left_out

_RANKS = {"INCOMPLETE": 1, "FAIL": 2, "WARN": 3, "PASS": 4}
_ON_UNKNOWNS, _ON_DOUBT = "on Unknown grades", "on a close call"


def worst_first(assessments: Iterable[Assessment]) -> list[Assessment]:
    """The assessments in the order that the other functions here expect. Equally bad ones keep their order."""
    return sorted(
        assessments,
        key=lambda each: (_rank(each), each.is_due_to_filter, each.verdict == "PASS" and not _is_warning(each.finding)),
    )


def _is_warning(finding: Finding) -> bool:
    """Whether the reader has to look at it, even if the run passes."""
    return finding.status in ("WARN", "FAIL") or finding.question.startswith(FALLS_QUESTION.removesuffix("?"))


def verdict_of(run: ScoredRun, assessments: Sequence[Assessment], remarks: Sequence[str] = ()) -> Verdict:
    """The verdict of the worst assessment, under the first headline. `remarks` are further sentences for the summary."""
    technical = run.technical
    status = assessments[0].verdict if assessments else "PASS"
    headlines = [each.headline for each in _reliable(run, assessments) if each.headline]
    where = f"On {run.plan.agent.program}: " if run.plan.others else ""
    headline = headlines[0] if headlines else where + _plain_headline(run)
    if technical.is_complete and (part := part_left_out(run.plan)):
        headline += f" Not measured on {run.plan.agent.program}: {part}."
    sentences = headlines[1:4] + [item.why for item in technical.pending if item.blocking][:1]
    gates = technical.gates_on_each_agent
    have_held = gates and all(gate.status == "PASS" for gate in gates) and not technical.other_breaches
    if technical.is_complete and have_held:
        sentences.append("Every gate held.")
    sentences += [*remarks, *caveats(run.plan.agent, status)]
    return Verdict(status=status, headline=headline, summary=" ".join(sentences) or headline)


def with_headline(verdict: Verdict, headline: str) -> Verdict:
    """The verdict under another headline. Its own then opens the summary."""
    return verdict.replace(headline=headline, summary=" ".join(dict.fromkeys([verdict.headline, verdict.summary])))


def is_good_news(results: Results) -> bool:
    """Whether an output may look pleased. A PASS says that nothing is wrong, which is less than a gain."""
    return results.verdict.status == "PASS" and not reservation(results)


def reservation(results: Results) -> str:
    """Why a PASS is not good news, in a few words; empty for any other run."""
    if results.verdict.status != "PASS":
        return ""
    if is_noise_run(results.technical.scope):
        return "noise only"
    if not _has_gain(results.technical):
        return "no gain shown"
    return "with warnings" if any(map(_is_warning, results.findings)) else ""


def _has_gain(technical: Technical) -> bool:
    if technical.review or technical.replay:  # they pass by reaching targets of their own
        return True
    if arm := leading_arm(technical):
        return shows_gain(technical, arm)
    return technical.overall_pct is not None


def status_words(results: Results) -> str:
    """The status with its reservation, as in 'PASS (no gain shown)'."""
    words = reservation(results)
    return f"{results.verdict.status} ({words})" if words else results.verdict.status


def caveats(agent: AgentProfile, status: RunStatus) -> list[str]:
    """The sentences that qualify a verdict which was reached on this agent. Most agents have none."""
    sentences = [agent.caveat]
    if status == "FAIL":
        sentences.append(agent.fail_caveat)
    return [sentence for sentence in sentences if sentence]


def actions_of(run: ScoredRun, assessments: Sequence[Assessment]) -> list[Action]:
    """What the reader should do next. The list is never empty."""
    reliable = _reliable(run, assessments)
    return [*_first_actions(run, reliable), *(action for each in reliable for action in each.later_actions)]


def _first_actions(run: ScoredRun, reliable: Sequence[Assessment]) -> list[Action]:
    ordered = sorted(reliable, key=lambda each: (not each.overrides_incomplete, not each.leads_actions))
    actions = list(_own_actions(ordered))
    for alternative in (each.alternative for each in reliable):
        if alternative and alternative not in actions:
            actions.append(alternative)
    if actions:
        return actions
    if worst := next((each.finding for each in reliable if each.verdict != "PASS"), None):
        return [run.action_with_evidence("Look into it", worst.answer, worst.shown_by)]
    return [after_a_clean_run(run)]


def _own_actions(assessments: Sequence[Assessment]) -> Iterator[Action]:
    """Each assessment's action, unless an earlier one has given advice of the same sort."""
    given = {_ON_DOUBT} if any(each.verdict == "FAIL" for each in assessments) else set()
    for each in assessments:
        if each.action is None:
            continue
        sorts = {each.action.label}
        if each.advises_on_unknowns:
            sorts.add(_ON_UNKNOWNS)
        if each.advises_on_doubt:
            sorts.add(_ON_DOUBT)
        if given.isdisjoint(sorts):
            given |= sorts
            yield each.action


def _plain_headline(run: ScoredRun) -> str:
    """The headline of a run in which no finding offers one."""
    scored = [row for row in run.technical.rows if row.awarded is not None]
    if not scored:
        return f"Nothing in this run could be scored for {run.name}."
    if all(row.awarded == row.max for row in scored):
        return f"{run.name} passed every check that was run."
    return f"{run.name} reached its targets, though it lost some points."


def _reliable(run: ScoredRun, assessments: Sequence[Assessment]) -> Sequence[Assessment]:
    """The assessments that may give a headline or advice.

    What is drawn from part of a run would be a guess, so an incomplete run keeps only that fact and broken safety rules.
    """
    if run.technical.is_complete:
        return assessments
    return [each for each in assessments if _rank(each) <= _RANKS["INCOMPLETE"]]


def _rank(assessment: Assessment) -> int:
    return 0 if assessment.overrides_incomplete else _RANKS[assessment.verdict]
