"""Checks that the trials which asked for one model were all answered by one model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from skill_eval.model.grade import Outcome
from skill_eval.model.measurement import Plan
from skill_eval.model.pricing import plain_name
from skill_eval.model.wording import listed
from skill_eval.running.access import Access


class Served:
    def __init__(self, plan: Plan, access: Access, outcomes: Sequence[Outcome]) -> None:
        trials = {
            (group.case.name, group.repeat, arm): trial
            for group in (*plan.groups, *filter(None, [plan.probe]))
            for arm, trial in group.trials.items()
        }
        self._asked = {place: plain_name(access.api_model(trial.model)) for place, trial in trials.items()}
        self._switches = {arm.name for arm in plan.arms if arm.subject and arm.subject.names_a_model}
        self._names: dict[str, set[str]] = defaultdict(set)
        """The models that answered, by the model that was asked for."""
        for outcome in outcomes if not access.local_model else ():
            self._names[self._asked_of(outcome)] |= self._served(outcome)

    def why_void(self, outcome: Outcome) -> str | None:
        asked = self._asked_of(outcome)
        if len(self._names[asked]) > 1 and (others := self._served(outcome) - {asked}):
            return f"It was answered by {listed(sorted(others))} in place of {asked}, and other replies were not."
        return None

    def notes(self) -> Iterator[str]:
        for asked, names in self._names.items():
            if len(names) == 1 and asked not in names:
                yield (
                    f"Every request for {asked} was answered by {min(names)}, so the results are about that model. "
                    f"Costs and the cap are at the prices of {asked}."
                )

    def _asked_of(self, outcome: Outcome) -> str:
        return self._asked[outcome.case, outcome.repeat, outcome.arm]

    def _served(self, outcome: Outcome) -> set[str]:
        """A skill may name its own model, which Claude Code turns to once the skill is loaded."""
        if not outcome.transcript.scorable or (outcome.loaded and outcome.arm in self._switches):
            return set()
        return set(map(plain_name, outcome.transcript.served_by))
