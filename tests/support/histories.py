"""History lines written by hand, for the trend."""

from statistics import fmean

from skill_eval.core.history import HistoryLine

ALL, NONE, MOST = [1.0] * 3, [0.0] * 3, [1.0, 1.0, 0.0]


def line_with(rows=None, **more):
    """A line whose rows have these values in one scenario. A row whose values are None was not scored."""
    rows = rows or {}
    fields = {
        "date": "",
        "trials": 3,
        "overall_pct": 80,
        "gates": {},
        "rows": {name: (10 * fmean(values) if values else None, 10) for name, values in rows.items()},
        "values": {name: {"deploy": values or []} for name, values in rows.items()},
        "arms": {"treatment": 80},
        "comparable": {"model": "sonnet", "set": "first"},
    }
    return HistoryLine(**fields | more)


def in_order(*lines):
    """The lines with dates and ids, each on another version of the skill unless it names one."""
    return [
        line.replace(
            date=f"2026-01-01T{number // 60:02}:{number % 60:02}:00Z",
            run_id=f"run-{number}",
            skill_digest=line.skill_digest or f"version-{number}",
        )
        for number, line in enumerate(lines)
    ]


def history_of(*values, row="links"):
    return in_order(*(line_with({row: each}) for each in values))
