"""How reports write scores, intervals and dates, the same in every output."""

from skill_eval.core.results import Delta, Rate


def points(value: float) -> str:
    """A difference with its sign. Rounding never hides which side of zero an interval ends on."""
    places = next((places for places in range(3) if round(value, places)), None)
    return "0" if places is None else f"{value:+.{places}f}"


def percent(value: float | None) -> str:
    """A whole percentage, or 'n/a'. Rounding never turns a miss into 100% or a hit into 0%."""
    if value is None:
        return "n/a"
    if 0 < value < 100:
        return f"{min(99, max(1, round(value)))}%"
    return f"{round(value)}%"


def interval(delta: Delta) -> str:
    """A delta's 95% interval in a column of its own, as in '+3 to +20'. Sentences use `named_interval`."""
    if delta.low is None or delta.high is None:
        return "no interval"
    return f"{points(delta.low)} to {points(delta.high)}"


def named_interval(delta: Delta) -> str:
    """The words for a bracket after a delta: '95% interval +3 to +20', or why there is none."""
    if delta.low is None or delta.high is None:
        return "too few trials for an interval"
    return f"95% interval {interval(delta)}"


def weighted_share(rate: Rate) -> str | None:
    """A rate's percentage, if weighting makes it another than its counts give; otherwise None."""
    if not rate.total or percent(rate.pct) == percent(round(100 * rate.hits / rate.total, 2)):
        return None
    return percent(rate.pct)


def moment(date: str) -> str:
    """A saved date, to the minute."""
    return f"{date[:10]} {date[11:16]} UTC" if date.endswith("Z") else date
