"""Checks that the trials which asked for one model were all answered by one model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from skill_eval.agents.protocol import Connection
from skill_eval.core.grade import Outcome
from skill_eval.core.model_names import plain_name
from skill_eval.core.plan import Plan
from skill_eval.core.trial import Trial
from skill_eval.core.wording import listed


class ServedModels:
    def __init__(self, plan: Plan, connection: Connection, finished: Sequence[tuple[Trial, Outcome]]) -> None:
        self._connection, self._is_priced = connection, plan.agent.is_priced
        self._arms_with_own_model = {arm.name for arm in plan.arms if arm.subject and arm.subject.names_a_model}
        self._answered_by: dict[str, set[str]] = defaultdict(set)
        """The models that answered, by the model that was asked for."""
        if not plan.agent.has_one_model:
            for trial, outcome in finished:
                self._answered_by[self._asked(trial)] |= self._served(trial, outcome)

    def why_void(self, trial: Trial, outcome: Outcome) -> str | None:
        """Why this trial cannot be compared with the others, if another model answered it."""
        asked = self._asked(trial)
        if len(self._answered_by[asked]) > 1 and (others := self._served(trial, outcome) - {asked}):
            return f"It was answered by {listed(sorted(others))} in place of {asked}, and other replies were not."
        return None

    def notes(self) -> Iterator[str]:
        for asked, names in self._answered_by.items():
            if len(names) == 1 and asked not in names:
                prices = f" Costs and the cap are at the prices of {asked}." if self._is_priced else ""
                yield f"Every request for {asked} was answered by {min(names)}, so the results are about that model.{prices}"

    def _asked(self, trial: Trial) -> str:
        return plain_name(self._connection.api_model(trial.model))

    def _served(self, trial: Trial, outcome: Outcome) -> set[str]:
        # A skill may name its own model, which the agent turns to once the skill is loaded.
        is_loaded = outcome.loaded or trial.slash_command
        if not outcome.transcript.scorable or (is_loaded and outcome.arm in self._arms_with_own_model):
            return set()
        return set(map(plain_name, outcome.transcript.served_by))
