"""Puts a draft's first trials into words, for the terminal and for the notes in scenarios.md."""

from collections.abc import Iterator

from skill_eval.core.advice_results import Drafting, RowMark
from skill_eval.core.command import Command
from skill_eval.core.results import RunStatus, Verdict
from skill_eval.core.wording import count, listed

_MARKS: dict[RowMark, str] = {
    "broken": "With the skill, the agent broke {rows}. See whether the skill or the row is at fault.",
    "control_only": "Only the agent without the skill passed {rows}. The skill may do harm here, or the row may be wrong.",
    "nobody_passes": "Nobody passed {rows}. That may ask for too much, or for the wrong thing.",
    "control_passes": "The agent without the skill already passed {rows}, which may then not test what the skill adds.",
    "unknown": "There was no grade for {rows}.",
    "skill_only": "Only the agent with the skill passed {rows}.",
    "held": "The agent with the skill kept {rows}.",
}


def scenario_notes(drafting: Drafting, case: str) -> Iterator[str]:
    """A sentence for each thing that the scenario's trials showed, the most pressing first."""
    if why := drafting.not_tried.get(case):
        yield f"Not tried. {why}"
    for obstacle in drafting.obstacles:
        if case in obstacle.cases:
            yield f"Obstacle: {obstacle.problem} {obstacle.remedy}"
    for mark, sentence in _MARKS.items():
        if rows := [each.row for each in drafting.tried if (each.case, each.mark) == (case, mark)]:
            yield sentence.format(rows=listed(rows, most=20))


def verdict_of(drafting: Drafting, problems: list[str]) -> Verdict:
    """`problems` are what kept the trials from finishing."""
    sizes = [
        (len(drafting.scenarios), "scenario"),
        (drafting.trigger_prompts, "trigger prompt"),
        (len(drafting.rows), "row"),
    ]
    drafted = listed([count(number, noun) for number, noun in sizes if number])
    to_add = " to add" if drafting.patch or drafting.uncovered else ""
    headline = f"{drafted}{to_add} for {drafting.name}, model-drafted and not yet reviewed."
    if any(each.mark == "broken" for each in drafting.tried):
        headline += " The skill broke one of its gates."
    sentences = [f"The model found no row for: {'; '.join(drafting.uncovered)}."] if drafting.uncovered else []
    sentences += problems
    if drafting.tried:
        sentences.append("One trial with the skill and one without is a hint for your review, and no measurement.")
    sentences.append("Until you delete each MODEL-DRAFTED line in scenarios.md, a run's verdict is WARN at best.")
    status: RunStatus = "INCOMPLETE" if problems else "WARN"
    return Verdict(status=status, headline=headline, summary=" ".join(sentences))


def nothing_drafted(name: str, why: str) -> Verdict:
    return Verdict(
        status="INCOMPLETE", headline=f"No set was drafted for {name}, and nothing was written.", summary=why
    )


def nothing_to_add(name: str, ablating: Command) -> Verdict:
    headline = f"The model proposed no addition to the set of {name}."
    return Verdict(
        status="PASS",
        headline=headline,
        summary=f"That is its opinion. To measure which parts the set notices, run `{ablating}`.",
    )
