"""How a run's scores have moved since the committed results, and since the last comparable run."""

from collections.abc import Mapping, Sequence

from skill_eval.analysis.deltas import Values, delta_between
from skill_eval.core.history import HistoryLine, comparable
from skill_eval.core.model_names import is_same_model
from skill_eval.core.results import Previous, Results, Technical, stored_agent_name

_MODEL_KEYS = ("model", "judge")


def with_movement(technical: Technical, baseline: Results | None, history: Sequence[HistoryLine]) -> Technical:
    """The figures with `previous` and `last_run` filled in, where there is a run to compare with."""
    previous = _since_baseline(technical, baseline.technical) if baseline else None
    return technical.replace(previous=previous, last_run=_since_last_run(technical, history))


def differences(one: Mapping[str, str | None], other: Mapping[str, str | None]) -> list[str]:
    """The keys in which two runs' `comparable` objects differ. An alias does not differ from its model's id."""
    keys = [key for key in {**one, **other} if one.get(key) != other.get(key)]
    return [
        key for key in keys if key not in _MODEL_KEYS or not is_same_model(one.get(key) or "", other.get(key) or "")
    ]


def has_judge_changed(agent: str, before: str | None, after: str | None) -> bool:
    """Whether two runs on a further agent had different judges. There the credentials choose one, so it changes unasked."""
    return bool(stored_agent_name(agent) and before and after and not is_same_model(before, after))


def other_model_answered(before: Sequence[str], after: Sequence[str]) -> bool:
    """Whether a gateway or a provider gave one name to another model, going by the models that answered two runs."""
    return bool(before and after) and not any(is_same_model(one, other) for one in before for other in after)


def _is_comparable(now: Technical, then: Mapping[str, str | None], answered_by: Sequence[str]) -> bool:
    return not differences(comparable(now.scope), then) and not other_model_answered(answered_by, now.scope.answered_by)


def _since_baseline(now: Technical, then: Technical) -> Previous | None:
    if not _is_comparable(now, comparable(then.scope), then.scope.answered_by):
        return None
    if now.run_id == then.run_id:
        return then.previous
    return _since(now, then)


def _since_last_run(now: Technical, history: Sequence[HistoryLine]) -> Previous | None:
    alike = (
        line for line in reversed(history) if line.values and _is_comparable(now, line.comparable, line.answered_by)
    )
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
