"""Asks a model for a piece of writing, such as a draft of a set: by the judge's route, within the cap, and stored."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic.json_schema import GenerateJsonSchema

from skill_eval.agents.protocol import Agent, Connection
from skill_eval.agents.team import member_of
from skill_eval.core.digests import question_form
from skill_eval.core.question import MOST_REPLY_TOKENS, Question, Reply
from skill_eval.core.record import Record, digest
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.wording import exact_dollars, up_to_dollars
from skill_eval.engine.dispatch import dispatching
from skill_eval.storage.store import Store

ATTEMPTS = 2


class Written(Record):
    """The base of the forms in which a model answers. Their fields have no defaults, so that it has to fill in each."""


W = TypeVar("W", bound=Written)


class NotWritten(Exception):
    """The model gave no answer that can be used. The message says why."""


class _PlainSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(form: type[Written]) -> dict[str, Any]:
    return form.model_json_schema(schema_generator=_PlainSchema)


def as_writer(settings: Settings) -> Settings:
    """The settings of an agent that puts questions to the run's own model, and not to the judge's."""
    return settings.replace(models=settings.models.replace(judge_model=settings.models.model))


@dataclass
class Writer:
    """`agent` and `settings` are those of `as_writer`."""

    agent: Agent
    connection: Connection
    suite: Suite
    settings: Settings
    store: Store
    spent_usd: float = 0

    @property
    def model(self) -> str:
        return self.connection.model_id(self.settings.models.judge_model)

    def write(self, question: Question, form: type[W], spent_elsewhere_usd: float = 0) -> W:
        """Raises NotWritten."""
        key = digest("writing", question_form(question), self.model, dict(self.connection.endpoint))
        if self.settings.execution.reuse and (stored := self.store.get("grades", key, form)):
            return stored
        for _ in range(ATTEMPTS):
            self._keep_to_cap(question, spent_elsewhere_usd)
            reply = asyncio.run(self._ask(question, spent_elsewhere_usd))
            self.spent_usd += reply.usage.cost_usd
            if reply.error:
                # The route's messages are worded for its usual traffic.
                error = reply.error.replace("--judge-model", "--model").replace("judge", "model")
                raise NotWritten(error if reply.fatal else f"{error} Try again, or with another --model.")
            try:
                written = form.model_validate(reply.value, extra="ignore")
            except ValidationError:
                continue
            self.store.put("grades", key, written)
            return written
        raise NotWritten(f"The model's reply could not be read, {ATTEMPTS} times. Try another --model.")

    def _keep_to_cap(self, question: Question, spent_elsewhere_usd: float) -> None:
        """A request cannot be stopped halfway, so it is made only if its longest reply would fit."""
        longest = question.replace(writing_tokens=MOST_REPLY_TOKENS)
        price = self.agent.estimate_question_usd(longest) if self.agent.profile.is_priced else 0
        if self.spent_usd + spent_elsewhere_usd + price > (cap := self.settings.limits.max_cost_usd):
            raise NotWritten(
                f"The request may cost {up_to_dollars(price)}, which does not fit what is left of the cap of "
                f"{exact_dollars(cap)}. Raise --max-cost-usd."
            )

    async def _ask(self, question: Question, spent_elsewhere_usd: float) -> Reply:
        async with dispatching(self.suite, self.settings, self.connection, [], self.agent.profile) as dispatcher:
            dispatcher.budgets.dollars.pay(self.spent_usd + spent_elsewhere_usd)
            return await dispatcher.ask(question)


@contextmanager
def open_writer(agent: Agent, suite: Suite, settings: Settings, say: Callable[[str], None]) -> Iterator[Writer]:
    agent = member_of(agent, agent.profile.name)  # it writes itself, whoever would judge its work
    with agent.connect(say) as connection:
        yield Writer(agent, connection, suite, settings, Store())
