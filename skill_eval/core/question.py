"""A request to the judge, and its reply."""

import json
from typing import Any, Self

from skill_eval.core.record import Record
from skill_eval.core.transcript import Status, Usage
from skill_eval.core.trial import Trial

MOST_REPLY_TOKENS = 32_000
"""The limit on a reply, thinking included. Every model from the fourth generation on allows this many."""


class Question(Record):
    """A request to the judge."""

    system: str
    prompt: str
    """If it is empty, nothing is asked: the agent's program only gets ready for questions of this form."""
    answer_schema: dict[str, Any]
    pictures: tuple[tuple[str, str], ...] = ()
    """Each a media type, and base64. The prompt says what each one shows."""
    writing_tokens: int = 0
    """For a piece of writing, roughly how long the answer will be. 0 for a vote."""

    def as_trial(self, model: str, timeout_s: float) -> Trial:
        """The trial that puts the question through an agent's own program."""
        return Trial(
            prompts=(self.prompt,),
            pictures=self.pictures,
            model=model,
            instructions=self.system,
            system="plain",
            answer_schema=self.answer_schema,
            max_turns=3,
            timeout_s=timeout_s,
        )


def is_question(trial: Trial) -> bool:
    """Whether the trial is a question and no more: it has no files, tools or other settings of its own."""
    if trial.answer_schema is None or not trial.prompts:
        return False
    question = Question(
        system=trial.instructions, prompt=trial.prompts[0], answer_schema=trial.answer_schema, pictures=trial.pictures
    )
    return trial == question.as_trial(trial.model, trial.timeout_s)


class Reply(Record):
    value: Any = None
    """The parsed answer, or None."""
    error: str = ""
    outage: bool = False
    throttled: bool = False
    fatal: bool = False
    rejected: bool = False
    wait_s: float = 0
    model: str = ""
    """The model that answered, as the reply named it."""
    usage: Usage = Usage()

    @classmethod
    def failed(cls, status: Status, error: str, retry: bool, throttled: bool, wait_s: float) -> Self:
        """The reply for a request that failed as a trial with this status would."""
        fatal, rejected = status == "fatal", status == "rejected"
        return cls(error=error, outage=retry, throttled=throttled, fatal=fatal, rejected=rejected, wait_s=wait_s)


def parse_answer(text: str) -> Any:
    """The JSON object in a model's reply, without any half of a surrogate pair; None if there is none."""
    try:
        value = json.JSONDecoder(strict=False).raw_decode(text, max(0, text.find("{")))[0]
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None
