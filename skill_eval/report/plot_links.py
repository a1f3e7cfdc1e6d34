"""Where each bar of the effect plots leads."""

from skill_eval.core.results import Delta, Technical
from skill_eval.report.addresses import anchor_of, worst_trial


def delta_link(technical: Technical, delta: Delta, is_of_scenario: bool = False) -> str:
    """The link to the worst trial of the arm that did worse, which stands beside the other arm's. Empty if none has.

    A scenario's delta has the scenario's name as its criterion.
    """
    arm = delta.against if delta.effect == "better" else delta.arm
    row, case = (None, delta.criterion) if is_of_scenario else (delta.criterion, None)
    found = worst_trial(technical, row=row, case=case, arm=arm)
    return f"#{anchor_of(found)}" if found else ""
