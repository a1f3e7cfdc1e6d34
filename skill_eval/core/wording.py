"""How messages write counts, lists, money and time. report/wording.py has what only reports need."""

from collections.abc import Sequence

HOW_TO_REVIEW = "Read each drafted case and its rows, then delete its MODEL-DRAFTED line in scenarios.md."


def count(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun, as in '1 trial' or '2,000 trials'."""
    if number == 1:
        return f"{number} {noun}"
    return f"{number:,} {plural or noun + 's'}"


def dollars(value: float) -> str:
    """An amount that stands alone. After a word such as 'about' or 'up to', use one of the next three."""
    return "under $0.01" if 0 < value < 0.005 else f"${value:,.2f}"


def about_dollars(value: float) -> str:
    """An estimate, as in 'about $1.20' or 'under $0.01'."""
    return "under $0.01" if value < 0.005 else f"about {dollars(value)}"


def up_to_dollars(value: float) -> str:
    """The most that something can cost, as in 'up to $1.20' or 'under $0.01'."""
    return "under $0.01" if value < 0.005 else f"up to {dollars(value)}"


def exact_dollars(value: float) -> str:
    """An amount that the user chose, such as a cap, with every digit that it has: '$5.00' or '$0.001'."""
    whole, _, fraction = f"{value:,.8f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def listed(names: Sequence[str], most: int = 4) -> str:
    """Names as in 'a, b and c'. Those beyond `most` are only counted."""
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def as_sentence(text: str) -> str:
    """The text with a full stop, unless it has its own ending. Someone else's words may have one, or may not."""
    text = text.rstrip()
    return text if not text or text.rstrip("\"')").endswith((".", "?", "!")) else f"{text}."


def drafted_note(cases: int) -> str:
    """What every output says when it rests on this many cases that a model drafted."""
    return f"This rests on {count(cases, 'model-drafted case')} that nobody has reviewed."


def duration(seconds: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return count(round(seconds / size), unit)
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
