"""Words for what a run cost. A price that is not known is never written as a number."""

from skill_eval.core.results import Spending
from skill_eval.core.wording import about_dollars, count, dollars, listed


def unknown_prices(programs: list[str]) -> str:
    return f"the prices of {listed(programs)} are not known"


def cost_sentences(spending: Spending) -> str:
    """Empty for a run that was free."""
    if spending.priced:
        return f"Estimated cost: {dollars(spending.spent_usd)}."
    if not spending.unknown_prices:
        return ""
    sentences = [f"Cost: {unknown_prices(spending.unknown_prices)}."]
    if spending.spent_tokens is not None:
        counted = [program for program in spending.unknown_prices if program not in spending.unknown_tokens]
        sentences.append(f"{listed(counted)} used {count(spending.spent_tokens, 'token')}.")
    if spending.unknown_tokens:
        sentences.append(f"The tokens of {listed(spending.unknown_tokens)} are not measured.")
    if spending.spent_usd:
        sentences.append(f"The rest, which is only a part of the cost, came to {about_dollars(spending.spent_usd)}.")
    return " ".join(sentences)
