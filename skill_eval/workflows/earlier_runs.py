"""How a full run stands to those before it: what it is compared with, and whether it says anything new."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from skill_eval.analysis.movement import differences, has_judge_changed, with_movement
from skill_eval.core.evidence import Evidence
from skill_eval.core.history import Checkout, HistoryLine, comparable
from skill_eval.core.results import Previous, Results, Scope, Technical
from skill_eval.core.settings import Comparison
from skill_eval.project.versions import HEAD
from skill_eval.report.leading import version_arms
from skill_eval.storage.history import line_for, lines_of_model
from skill_eval.storage.repeats import (
    has_same_own_trials,
    has_the_same_arms,
    has_the_same_terms,
    other_stored_trials,
    says_the_same,
)
from skill_eval.storage.store import Store


@dataclass(frozen=True)
class EarlierRuns:
    baselines: Sequence[Results] = ()
    """The committed results on the run's model. In a merge, those of each side."""
    history: Sequence[HistoryLine] = ()
    saved: Results | None = None
    """The results that the run would replace. None in a merge, when neither side may stay as it is."""
    is_merge: bool = False
    store: Store | None = None
    evidence: Evidence = field(default_factory=lambda: Evidence(cases=[]))
    """This run's. With the store, it tells which earlier runs had the same trials."""

    def baseline_for(self, now: Technical) -> Results | None:
        """Of a merge's two sides, it is the one beside which the run looks worse, so that no loss is hidden."""
        if len(self.baselines) < 2:
            return next(iter(self.baselines), None)
        return min(self.baselines, key=lambda side: _worst_first(self._since(now, side)))

    def with_movement(self, now: Technical) -> Technical:
        """Trials are never compared with themselves: they keep the movement that they had when they were saved."""
        if self.saved and self._has_same_trials(now, self.saved.technical):
            return now.replace(previous=self.saved.technical.previous, last_run=self.saved.technical.last_run)
        others = [line for line in self.history if not self._has_same_trials(now, line)]
        baseline = self.baseline_for(now)
        return with_movement(now, None, others).replace(previous=self._since(now, baseline) if baseline else None)

    def judge_notes(self, now: Technical) -> list[str]:
        """Says so if another judge is why the run is not compared with the saved results."""
        if now.previous or (baseline := self.baseline_for(now)) is None:
            return []
        then, judge = baseline.technical.scope.judge_model, now.scope.judge_model
        if not has_judge_changed(now.scope.agent, then, judge):
            return []
        return [f"This run and the saved results were not compared: the judge changed from {then} to {judge}."]

    def repeated_by(self, results: Results, comparison: Comparison) -> Results | None:
        """The saved results, if these add nothing to them."""
        if (saved := self.saved) is None or says_the_same(saved, results):
            return saved
        # Once the edit is committed, there is nothing left to compare. That is no reason to forget the result.
        caught_up = _caught_up(saved.technical.scope, results.technical.scope, comparison)
        is_same = caught_up and has_the_same_arms(saved, results, caught_up) and has_the_same_terms(saved, results)
        return saved if is_same and self._has_same_trials(results.technical, saved.technical) else None

    def reused_from_other_runs(self, now: Technical) -> int:
        """How many reused trials are not those of the saved results, if those measured the same thing."""
        if self.saved is None or self.store is None or (then := self.saved.technical).run_id == now.run_id:
            return 0
        has_same_inputs = (then.scope.skill_digest, then.scope.set_digest) == (
            now.scope.skill_digest,
            now.scope.set_digest,
        )
        if not has_same_inputs or differences(comparable(now.scope), comparable(then.scope)):
            return 0
        evidence = self.store.get("evidence", then.run_id, Evidence)
        if evidence is None and now.values == then.values and now.scope.arms != then.scope.arms:
            return 0  # the other arms alone may be what differs
        return other_stored_trials(evidence, self.evidence, now.scope, now.trials)

    def new_line(self, results: Results, checkout: Checkout | None) -> HistoryLine | None:
        """The line for results that are being saved. None if the last one, or in a merge any, has recorded their trials."""
        line, now = line_for(results, checkout), results.technical
        alike = lines_of_model(self.history, now.scope.run_model)
        for known in alike if self.is_merge else alike[-1:]:
            has_same_outcome = (known.status, known.gates) == (line.status, line.gates)
            is_same_run = known.run_id == line.run_id or (has_same_outcome and line.label in ("", known.label))
            if is_same_run and known.drafted == line.drafted and self._has_same_trials(now, known, on_any_terms=True):
                return None
        return line

    def missing_line(self, saved: Results) -> HistoryLine | None:
        """The line for results that stay as they are, if the history has lost it."""
        line = line_for(saved)
        for known in self.history:
            if known.run_id == line.run_id or (known.skill_digest, known.values) == (line.skill_digest, line.values):
                return None
        return line

    def _since(self, now: Technical, baseline: Results) -> Previous | None:
        if self._has_same_trials(now, baseline.technical):
            return baseline.technical.previous
        return with_movement(now, baseline, ()).previous

    def _has_same_trials(self, now: Technical, then: Technical | HistoryLine, on_any_terms: bool = False) -> bool:
        """Whether it had the same trials and grades, apart from those of a comparison.

        With `on_any_terms`, the very same run counts even if it had another judge or setup.
        """
        terms = comparable(then.scope) if isinstance(then, Technical) else then.comparable
        is_comparable = not differences(comparable(now.scope), terms)
        if now.run_id == then.run_id:
            return is_comparable or on_any_terms
        if not is_comparable or self.store is None or now.values != then.values:
            return False
        evidence = self.store.get("evidence", then.run_id, Evidence)
        return has_same_own_trials(evidence, self.evidence, now.scope, now.trials)


def _caught_up(then: Scope, now: Scope, comparison: Comparison) -> set[str]:
    """The arms that had another version of the subject then, and would have its own text now."""
    before, digests = ({arm.name: arm.digest for arm in scope.arms} for scope in (then, now))
    if comparison.compare_edits:
        digests.setdefault(HEAD, now.skill_digest)  # it has that arm only while HEAD differs
    return {name for name in version_arms(then) if digests.get(name) == now.skill_digest != before[name]}


def _worst_first(movement: Previous | None) -> tuple[int, float]:
    if movement is None or (overall := movement.changes[0]).delta is None:
        return 2, 0
    return (0 if overall.effect == "worse" else 1), overall.delta
