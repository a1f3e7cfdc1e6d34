"""The `links` gate: references are links, and no link is lost that the control kept."""

from collections import Counter
from itertools import islice
from typing import Annotated, Literal

import regex
from pydantic import AfterValidator

from skill_eval.checks.base import Check
from skill_eval.checks.context import GradingContext
from skill_eval.checks.judged import Judged
from skill_eval.content.references import bare_references, urls_in
from skill_eval.content.speech import ANSWER, passages
from skill_eval.core.check import Text
from skill_eval.core.grade import Grade
from skill_eval.core.transcript import Transcript

MAX_LISTED = 5
"""The most references or lost links that a grade's reason names."""


def _validate_form(form: str) -> str:
    if "\\" in form or regex.search(r"\d$", form):
        raise ValueError("a form is only the text before the number, such as 'PR' or 'PROJ-'")
    return form


class Links(Check):
    """Passes when every reference such as #812 is a link, and no link is lost that was kept without the skill."""

    default_category = "style"
    makes_gate = True

    type: Literal["links"]
    forms: tuple[Annotated[Text, AfterValidator(_validate_form)], ...] = ("#", "PR", "issue", "Bug")
    judge: bool = False
    """Also ask the judge, and show where it disagrees. The parser still decides."""

    def grade(self, context: GradingContext) -> Grade:
        for passage in reversed(passages(context.transcript)):
            references = islice(bare_references(passage.text, self.forms), MAX_LISTED)
            if bare := list(dict.fromkeys(references)):
                where = "" if passage.place == ANSWER else f", in {passage.place}"
                return Grade.of(False, f"Not a link: {', '.join(bare)}{where}.", *bare, witnessed=True)
        if lost := _lost_urls(context)[:MAX_LISTED]:
            return Grade.of(
                False, f"A regression: this reply lost {', '.join(lost)}, which was kept without the skill."
            )
        return Grade.of(True, "No bare reference and no lost link.")

    def judge_rubric(self, is_gate: bool) -> Judged | None:
        if not self.judge:
            return None
        examples = ", ".join(map(_example_reference, self.forms))
        return Judged(
            type="judged",
            rubric=f"Every reference to an issue or pull request in the reply (such as {examples}) is a Markdown link.",
            passes="Each one is inside a link or inside code, or there is none.",
            fails="At least one is plain text.",
        )

    def combine(self, own: Grade, external: Grade, context: GradingContext, is_gate: bool) -> Grade:
        """The parser's grade, with the judge's votes and any disagreement as a second opinion."""
        disagreement = ""
        # The judge is asked about bare references only, so a lost link is nothing to disagree about.
        if external.status == "scored" and external.failed != own.witnessed:
            verdict = "fail" if external.failed else "pass"
            disagreement = f"The judge would {verdict} this: {external.reason}"
        return own.replace(votes=external.votes, disagreement=disagreement)


def _example_reference(form: str) -> str:
    gap = " " if form[-1].isalnum() else ""
    return f"'{form}{gap}812'"


def _lost_urls(context: GradingContext) -> list[str]:
    """The URLs that this trial was given and never repeated, though most of the control's trials did."""
    if context.is_control or not context.controls:
        return []
    given = context.inputs.urls | urls_in("\n".join(each.text for each in context.whole.played))
    if not given:
        return []
    times_kept = Counter(url for control in context.controls for url in _urls_said(control) & given)
    usually_kept = {url for url, times in times_kept.items() if times * 2 > len(context.controls)}
    return sorted(usually_kept - _urls_said(context.whole))


def _urls_said(transcript: Transcript) -> set[str]:
    """The URLs in what the agent said. A link to a place on a page also counts as a link to the page."""
    urls = urls_in("\n".join(passage.text for passage in passages(transcript)))
    return urls | {url.partition("#")[0].rstrip("/") for url in urls}
