"""The finding on single rows that fell since the saved results, in a run that has no older arm to confirm it with."""

from collections.abc import Iterator

from skill_eval.analysis.suspects import Suspect
from skill_eval.core.results import OVERALL, Action
from skill_eval.core.wording import dollars, listed
from skill_eval.report.commands import filter_flags, flags_of
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of
from skill_eval.report.wording import points


def assess_falls(run: ScoredRun) -> Iterator[Assessment]:
    if (falls := run.falls) is None:
        return
    answer = (
        f"Perhaps: {listed([_described(each) for each in falls.suspects])}. "
        "A few trials can fall that far by chance, so this is not confirmed."
    )
    same = [*flags_of(run.plan.settings), *filter_flags(run.plan.settings.selection)]
    command = run.command("run", *same, "--against", falls.ref or "REF", "--reuse")
    sentences = []
    if run.technical.spending.priced:
        sentences.append(f"It costs about {dollars(max(falls.cost_usd, 0.01))}, less whatever is in the store.")
    if falls.ref is None:
        sentences.append(f"REF is a commit or a copy that has the {run.noun} as the saved results measured it.")
    yield Assessment(
        finding_of("UNKNOWN", "Did any row fall since the saved results?", answer, f"{len(falls.suspects)} suspected"),
        action=Action(label="Settle whether the edit broke it", detail=" ".join([*sentences, f"Run: {command}"])),
        leads_actions=True,
    )


def _described(suspect: Suspect) -> str:
    row = "the overall score" if suspect.criterion == OVERALL else suspect.criterion
    place = f"{row} in {suspect.cases[0]}" if suspect.is_cell else row
    return f"{place} ({points(-100 * suspect.fall)} points)"
