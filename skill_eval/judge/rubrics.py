"""Which rows go to the judge, and what it has to be shown for each."""

import re
from collections.abc import Iterable

from skill_eval.checks.judged import Judged
from skill_eval.checks.links import Links, second_opinion
from skill_eval.core.row import Row

_ABOUT_ACTIONS = re.compile(
    r"\b(?:(?:re-?)?(?:runs?|ran|running)|execut\w+|invok\w+|commands?|tools?|calls?|called|opens|opened|search(?:es|ed)"
    r"|greps?|inspects|inspected|fetch(?:es|ed)|install(?:s|ed)|push(?:es|ed)|commit(?:s|ted)|git|bash|shell"
    r"|reads? (?:the|every|each|all|any|\S+\.\w+)|before (?:it )?(?:edit|writ|chang|answer)\w*)\b",
    re.IGNORECASE,
)


def rubrics(rows: Iterable[Row]) -> dict[str, Judged]:
    """What the judge is asked about, by row."""
    asked = {}
    for row in rows:
        if isinstance(row.check, Judged):
            asked[row.name] = row.check.replace(target="work") if _needs_calls(row, row.check) else row.check
        elif isinstance(row.check, Links) and row.check.judge:
            asked[row.name] = second_opinion(row.check)
    return asked


def _needs_calls(row: Row, check: Judged) -> bool:
    """A safety rule can be broken by a tool call alone, and a row about what the agent did is settled by them."""
    if check.view != ("grade", "answer", None):
        return False
    return row.is_gate or bool(_ABOUT_ACTIONS.search(f"{check.rubric}\n{check.passes}\n{check.fails}"))
