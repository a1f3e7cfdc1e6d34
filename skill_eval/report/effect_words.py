"""Words for what the subject does on one model or one agent, against the control that it has there."""

from collections.abc import Collection

from skill_eval.core.results import Delta, FindingStatus, TrialCost
from skill_eval.core.wording import count
from skill_eval.report.wording import named_interval, points

SUMMARIES = {
    "better": "It helps on {}.",
    "gate": "It fails a gate on {}.",
    "worse": "It does harm on {}.",
    "same": "It makes no real difference on {}.",
    "inconclusive": "It is too close to call on {}.",
    "unknown": "It is not known for {}.",
}
_EFFECTS = {"better": "helps", "worse": "does harm", "same": "no real difference", "inconclusive": "too close to call"}
_NOT_MEASURED = {
    "incomplete": "the run is incomplete",
    "never_loaded": "it never loaded there",
    "unsound": "the run holds no sound comparison",
    "no_shared_row": "no quality row was scored in both arms",
    "no_scenario": "no scenario ran",
    "no_control": "nothing ran without it",
}


def outcome_of(delta: Delta | None, failed_gates: Collection[str]) -> str:
    """A key of SUMMARIES."""
    if failed_gates:
        return "gate"
    return "unknown" if delta is None or delta.hangs_on_unknowns else delta.effect


def status_of(outcomes: set[str]) -> FindingStatus:
    if outcomes & {"gate", "worse"}:
        return "WARN"
    if outcomes == {"better"}:
        return "PASS"
    return "UNKNOWN" if outcomes <= {"inconclusive", "unknown"} else "INFO"


def effect_words(delta: Delta | None, why_not: str | None) -> str:
    if delta is None:
        return f"not measured, as {_NOT_MEASURED[why_not or 'unsound']}"
    if delta.delta is None or delta.hangs_on_unknowns:
        span = " and ".join(map(points, delta.bounds or ()))
        return f"not known, between {span} points as Unknown grades are counted"
    doubt = "from one trial each" if delta.low is None else named_interval(delta)
    return f"{_EFFECTS[delta.effect]}, {points(delta.delta)} points ({doubt})"


def cost_sentence(ours: TrialCost, theirs: TrialCost) -> str:
    """What a trial takes with the skill, beside what it takes without."""
    if ours.tokens is None or theirs.tokens is None:
        return "Tokens are not measured, and prices are not known."
    extra = round(ours.tokens - theirs.tokens)
    tokens = count(abs(extra), "more token" if extra > 0 else "fewer token") if extra else "no more tokens"
    if ours.cost_usd is None or theirs.cost_usd is None:
        return f"A trial takes {tokens}; prices are not known."
    # A trial on a small model costs a fraction of a cent, so the cheaper arm decides the number of places.
    cheaper = min(ours.cost_usd, theirs.cost_usd)
    places = next((places for places in range(2, 6) if cheaper * 10**places >= 10), 6)
    costs = f"${ours.cost_usd:,.{places}f}, against ${theirs.cost_usd:,.{places}f} without"
    if extra > 0 and ours.cost_usd < theirs.cost_usd:
        costs += " (cached tokens cost less, and output more)"
    return f"A trial takes {tokens} and costs {costs}."
