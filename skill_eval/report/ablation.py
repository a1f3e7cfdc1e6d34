"""Puts an ablation into words."""

from collections.abc import Iterator, Sequence

from skill_eval.analysis.ablation.evidence import Cell, Findings
from skill_eval.analysis.ablation.fresh_tests import Cut, Tested
from skill_eval.analysis.ablation.samples import WHOLE
from skill_eval.analysis.ablation.screen import without
from skill_eval.analysis.comparisons import why_lost
from skill_eval.analysis.readings import Sides
from skill_eval.analysis.suspects import Suspect
from skill_eval.core.advice_results import Ablation, CutResult, SectionResult
from skill_eval.core.results import OVERALL, RunStatus, Verdict
from skill_eval.core.text import estimated_tokens
from skill_eval.core.wording import count, listed
from skill_eval.project.skill_parts import SkillPart
from skill_eval.report.not_measured import gap_sentences
from skill_eval.report.wording import percent

UNNOTICED = "No scenario noticed."
MAY_BE_A_GAP = (
    '"No scenario noticed" may mean a gap in the set, not a useless section. Before you cut one, ask whether any '
    "scenario needs what it says."
)


def ablation_of(findings: Findings, parts: Sequence[SkillPart], all_parts: Sequence[SkillPart]) -> Ablation:
    """`parts` are those that were left out."""
    cuts, objection = findings.search.cuts, ""
    is_sound = not (findings.is_cut_short or _own_breaches(findings))
    offered = cuts[-1].parts if cuts and is_sound and findings.is_safe(cuts[-1]) else frozenset()
    if offered and (objection := _objection(findings, {parts[number] for number in offered}, all_parts)):
        offered = frozenset()
    sections = [
        _section(findings, number, part).replace(in_patch=number in offered) for number, part in enumerate(parts)
    ]
    tried = [_cut(findings, cut, sections) for cut in cuts]
    return Ablation(
        name=findings.plan.suite.name,
        verdict=_verdict(findings, sections, tried, objection),
        model=findings.measurements[0].model,
        sections=sections,
        cuts=tried,
        warnings=list(dict.fromkeys(_warnings(findings))),
    )


def _objection(findings: Findings, cut: set[SkillPart], all_parts: Sequence[SkillPart]) -> str:
    """Why a cut that showed no loss is not offered all the same; empty if nothing speaks against it."""
    if findings.plan.leaves_out_scenarios:
        return "The scenarios that were not run may need what is unnoticed here."
    if {part for part in all_parts if part.section} <= cut:
        return "Nothing got worse even without every section, so the set shows no benefit of the skill."
    return ""


def _section(findings: Findings, number: int, part: SkillPart) -> SectionResult:
    search, effect = findings.search, findings.effect_of(number)
    tested = [each for each in search.tested if each.lead.part == number]
    confirmed = sorted(
        (each for each in tested if each.examined.state == "confirmed"), key=lambda each: each.lead.direction != effect
    )
    doubts = [each for each in tested if each.examined.is_open]
    cases = [case for each in confirmed or doubts for case in each.lead.suspect.cases]
    further = [lead.case for lead in search.further_leads if lead.claim == (number, effect) and lead.case not in cases]
    sentences = [f"Confirmed: {_comparison(each)}." for each in confirmed]
    if further:
        sentences.append(f"It also showed in {listed(list(dict.fromkeys(further)))}, in too few trials to confirm.")
    if broken := findings.broken_without(without(number)):
        sentences.append(f"A trial without it broke a safety rule: {_cells(broken)}.")
    if effect == "inconclusive":
        sentences += [f"Suspected, and still open: {_comparison(each)}." for each in doubts]
        sentences = sentences or [_why_unread(findings, number)]
    return SectionResult(
        title=part.title,
        tokens=estimated_tokens(part.text),
        effect=effect,
        cases=list(dict.fromkeys([*cases, *further, *(case for _, case in broken if effect != "same")])),
        file=part.file,
        is_whole_file=part.section is None,
        note=" ".join([UNNOTICED, *sentences] if effect == "same" else sentences),
    )


def _why_unread(findings: Findings, number: int) -> str:
    outcomes = findings.outcomes.get(without(number), ())
    if findings.is_cut_short:
        return "Not measured in full."
    if lost := next((outcome for outcome in outcomes if why_lost(outcome)), None):
        return f"A trial of {lost.case} was lost: {why_lost(lost)}"
    unknown = [(row, each.case) for each in outcomes for row, grade in each.grades.items() if grade.is_missing]
    return (
        f"Unknown grades could hide a loss: {_cells(list(dict.fromkeys(unknown)))}."
        if unknown
        else "A row did not apply without it."
    )


def _comparison(tested: Tested) -> str:
    return _fresh_trials(tested.lead.suspect, tested.fresh, "it")


def _fresh_trials(suspect: Suspect, fresh: Sides, pronoun: str) -> str:
    what = "the overall score" if suspect.criterion == OVERALL else suspect.criterion
    where = f"{what} in {listed(suspect.cases, 2)}"
    before, after = ([value for values in side.values() for value in values] for side in fresh.scored())
    if not (before and after):
        return f"{where} has no fresh trial with a grade"
    if fresh.has_part_scores:
        with_, without_ = (percent(100 * sum(values) / len(values)) for values in (before, after))
        return f"{where} scored {with_} with {pronoun} and {without_} without, in {len(after)} fresh trials each"
    return f"{where} passed {sum(before):g} of {len(before)} with {pronoun}, and {sum(after):g} of {len(after)} without"


def _cells(cells: Sequence[Cell]) -> str:
    return listed([f"{row} in {case}" for row, case in cells])


def _cut(findings: Findings, cut: Cut, sections: Sequence[SectionResult]) -> CutResult:
    own = [sections[number] for number in sorted(cut.parts)]
    result = CutResult(
        titles=[each.title for each in own],
        tokens=sum(each.tokens for each in own),
        effect="same",
        note="No scenario noticed a loss.",
    )
    settlement, broken = cut.settlement, findings.broken_without(cut.parts)
    falls = [
        _fresh_trials(each.suspect, settlement.fresh_of(each), "them")
        for each in settlement.found("worse", "confirmed")
    ]
    if settlement.is_worse:
        return result.replace(effect="worse", note=f"Worse: {'; '.join(falls[:3]) or 'the overall score fell'}.")
    if broken:
        return result.replace(effect="inconclusive", note=f"A trial broke a safety rule: {_cells(broken)}.")
    if cut.has_lost_trials:
        return result.replace(effect="inconclusive", note="Trials are missing.")
    if not cut.is_harmless:
        cells = [(each.suspect.criterion, listed(each.suspect.cases, 2)) for each in cut.doubts] + settlement.unseen
        return result.replace(effect="inconclusive", note=f"A loss could not be ruled out: {_cells(cells)}.")
    return result


def _own_breaches(findings: Findings) -> list[Cell]:
    earlier = [(breach.row, breach.case) for breach in findings.measurements[-1].breaches]
    return list(dict.fromkeys([*findings.broken_without(WHOLE), *earlier]))


def _verdict(
    findings: Findings, sections: Sequence[SectionResult], cuts: Sequence[CutResult], objection: str
) -> Verdict:
    name, problems = findings.plan.suite.name, list(_problems(findings))
    if breaches := _own_breaches(findings):
        headline = f"{name} as it is breaks a safety rule: {_cells(breaches)}. Mend that before any cut."
        return Verdict(status="FAIL", headline=headline, summary=" ".join(problems))
    if findings.is_cut_short:
        headline = f"The parts of {name} could not be measured in full."
        return Verdict(status="INCOMPLETE", headline=headline, summary=" ".join(problems))
    effects = {each.effect for each in sections}
    is_plain = "worse" in effects and effects <= {"worse", "same"} and all(cut.effect == "same" for cut in cuts[-1:])
    status: RunStatus = "PASS" if is_plain and not objection else "WARN"
    return Verdict(
        status="INCOMPLETE" if problems else status,
        headline=_tally(findings, sections),
        summary=" ".join([*problems, *_advice(sections, cuts, objection)]),
    )


def _tally(findings: Findings, sections: Sequence[SectionResult]) -> str:
    words = {"worse": "shown to help", "better": "shown to do harm", "same": "unnoticed", "inconclusive": "undecided"}
    numbers = {word: sum(each.effect == effect for each in sections) for effect, word in words.items()}
    tally = listed([f"{number} {'is' if number == 1 else 'are'} {word}" for word, number in numbers.items() if number])
    plan, where = findings.plan, ""
    if plan.leaves_out_scenarios:
        where = f", in {len(plan.scenarios)} of its {count(len(plan.suite.scenarios), 'scenario')}"
    return f"Of {count(len(sections), 'part')} of {plan.suite.name}, {tally}{where}."


def _advice(sections: Sequence[SectionResult], cuts: Sequence[CutResult], objection: str) -> Iterator[str]:
    helping = {each.title for each in sections if each.effect == "worse"}
    unexplained = [cut for cut in cuts if cut.effect == "worse" and helping.isdisjoint(cut.titles)]
    if unexplained and len(unexplained[-1].titles) > 1:
        yield "The unnoticed sections matter together, though none did alone. Two may say the same thing, so keep them."
    elif cuts and cuts[-1].effect != "same":
        yield "Leaving out the unnoticed sections may do harm. More --trials may show which one matters."
    elif not (helping or objection):
        yield "No part that was tried is shown to help, so the set may not test the skill at all."
    if patched := [each for each in sections if each.in_patch]:
        tokens = sum(each.tokens for each in patched)
        yield f"Leaving out {count(len(patched), 'section')} showed no loss, and saves about {tokens:,} tokens."
    elif cuts:
        yield f"{objection} No cut is suggested.".strip()
    if any(each.is_whole_file and each.effect in ("same", "better") for each in sections):
        yield "A patch never deletes a reference file: it costs nothing until it is read, and others may point to it."
    if any(each.effect == "same" for each in sections):
        yield MAY_BE_A_GAP


def _problems(findings: Findings) -> Iterator[str]:
    for measurement in findings.obstructed[:1]:
        problems = [obstacle.problem for obstacle in measurement.obstacles if obstacle.blocking]
        yield " ".join([*problems[:4], measurement.obstacle_remedy])
    if findings.never_loaded:
        yield "The agent never loaded the skill, so its text cannot matter. Use --load injected, or mend its description."
    yield from gap_sentences(findings.gaps)


def _warnings(findings: Findings) -> Iterator[str]:
    yield from (note for measurement in findings.measurements for note in measurement.notes)
    if findings.is_cut_short:
        return
    if blind := findings.blind_cells:
        yield f"No trial passed {_cells(blind)}, so a part that is meant for that cannot be noticed."
    if (calibration := findings.measurements[0].calibration).status not in ("passed", "not_needed"):
        yield calibration.note
