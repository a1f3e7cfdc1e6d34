"""How a run's scores have moved since the committed results, and since the last comparable run."""

from collections.abc import Sequence

from skill_eval.analysis.deltas import Values, delta_between
from skill_eval.core.model_names import plain_name
from skill_eval.core.results import HistoryLine, Previous, Results, Technical, comparable


def with_movement(technical: Technical, baseline: Results | None, history: Sequence[HistoryLine]) -> Technical:
    """The figures with `previous` and `last_run` filled in, where there is a run to compare with."""
    previous = _since_baseline(technical, baseline.technical) if baseline else None
    return technical.replace(previous=previous, last_run=_since_last_run(technical, history))


def _since_baseline(now: Technical, then: Technical) -> Previous | None:
    if comparable(now.scope) != comparable(then.scope):
        return None
    before, after = _served_models(then), _served_models(now)
    if before and after and before.isdisjoint(after):
        return None  # a gateway gave the same name to another model
    if now.run_id == then.run_id:
        return then.previous
    return _since(now, then)


def _since_last_run(now: Technical, history: Sequence[HistoryLine]) -> Previous | None:
    alike = (line for line in reversed(history) if line.comparable == comparable(now.scope) and line.values)
    return next((_since(now, line) for line in alike if line.run_id != now.run_id), None)


def _since(now: Technical, then: Technical | HistoryLine) -> Previous:
    earlier = then.values
    changes = [
        delta_between(
            now.scope.focus,
            "previous",
            name,
            Values(ours, now.bounds.get(name)),
            Values(earlier.get(name, {}), then.bounds.get(name)),
        )
        for name, ours in now.values.items()
    ]
    return Previous(date=then.date, label=then.label, overall_pct=then.overall_pct, changes=changes)


def _served_models(technical: Technical) -> set[str]:
    return {plain_name(model) for arm in technical.scope.arms for model in arm.models}
