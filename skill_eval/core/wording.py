"""How numbers and lists are written, the same in every output."""

from collections import Counter
from collections.abc import Sequence

from skill_eval.core.results import Delta
from skill_eval.core.review_results import Metric

SEE_EVIDENCE = " See the evidence: "


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def points(value: float) -> str:
    """Rounding never hides which side of zero an interval ends on."""
    return f"{value:+.0f}" if round(value) else f"{value:+.1f}" if round(value, 1) else "0"


def percent(value: float | None) -> str:
    """Rounding never turns a miss into 100% or a hit into 0%."""
    if value is None:
        return "n/a"
    return f"{min(99, max(1, round(value))) if 0 < value < 100 else round(value)}%"


def share(metric: Metric) -> str:
    return f"{metric_value(metric)} ({metric.hits}/{metric.total}{' known' if metric.span else ''})"


def metric_value(metric: Metric) -> str:
    return " to ".join(map(percent, metric.span)) if metric.span else percent(metric.pct)


def tally(words: Sequence[str]) -> str:
    return ", ".join(f"{word} ×{times}" if len(words) > 1 else word for word, times in Counter(words).items())


def dollars(value: float) -> str:
    return "under $0.01" if 0 < value < 0.005 else f"${value:,.2f}"


def interval(delta: Delta) -> str:
    return "no interval" if delta.low is None or delta.high is None else f"{points(delta.low)} to {points(delta.high)}"


def listed(names: Sequence[str], most: int = 4) -> str:
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def duration(seconds: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return count(round(seconds / size), unit)
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def moment(date: str) -> str:
    """A saved date, to the minute."""
    return f"{date[:10]} {date[11:16]} UTC" if date.endswith("Z") else date
