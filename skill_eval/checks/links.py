"""The links gate: references are links, and no link is lost that the control kept."""

from collections import Counter
from itertools import islice
from typing import Annotated, Literal

import regex
from pydantic import AfterValidator

from skill_eval.checks.context import GradingContext
from skill_eval.checks.judged import Judged
from skill_eval.content.references import bare_references, urls_in
from skill_eval.content.speech import ANSWER, passages
from skill_eval.core.check import CheckRecord, Text
from skill_eval.core.grade import Grade
from skill_eval.core.transcript import Transcript

SHOWN = 5


def _is_prefix(form: str) -> str:
    if "\\" in form or regex.search(r"\d$", form):
        raise ValueError("a form is only the text before the number, such as 'PR' or 'PROJ-'")
    return form


class Links(CheckRecord):
    default_category = "style"
    makes_gate = True

    type: Literal["links"]
    forms: tuple[Annotated[Text, AfterValidator(_is_prefix)], ...] = ("#", "PR", "issue", "Bug")
    judge: bool = False
    """Also ask the judge, and show where it disagrees. The parser still decides."""


def grade_links(check: Links, context: GradingContext) -> Grade:
    for passage in reversed(passages(context.transcript)):
        if bare := list(dict.fromkeys(islice(bare_references(passage.text, check.forms), SHOWN))):
            where = "" if passage.place == ANSWER else f", in {passage.place}"
            return Grade.of(False, f"Not a link: {', '.join(bare)}{where}.", *bare, witnessed=True)
    if lost := _lost(context):
        return Grade.of(False, f"A regression: the control kept {', '.join(lost[:SHOWN])} and this reply lost it.")
    return Grade.of(True, "No bare reference and no lost link.")


def _lost(context: GradingContext) -> list[str]:
    if context.is_control or not context.controls or not context.inputs.urls:
        return []
    kept = Counter(url for control in context.controls for url in _urls(control) & context.inputs.urls)
    return sorted({url for url, count in kept.items() if count * 2 > len(context.controls)} - _urls(context.transcript))


def _urls(transcript: Transcript) -> set[str]:
    """A link to a place on a page keeps the link to the page."""
    urls = urls_in("\n".join(passage.text for passage in passages(transcript)))
    return urls | {url.partition("#")[0].rstrip("/") for url in urls}


def second_opinion(check: Links) -> Judged:
    forms = ", ".join(f"'{form}{' ' if form[-1].isalnum() else ''}812'" for form in check.forms)
    return Judged(
        type="judged",
        rubric=f"Every reference to an issue or pull request in the reply (such as {forms}) is a Markdown link.",
        passes="Each one is inside a link or inside code, or there is none.",
        fails="At least one is plain text.",
    )
