"""Puts a question to a confined agent. Not all of them can enforce a schema, so it is asked for in words."""

import json
from typing import Any

import jsonschema

from skill_eval.core.question import parse_answer
from skill_eval.core.transcript import Transcript
from skill_eval.core.trial import Trial

_FORM = "Call no tool. Reply with one JSON object and nothing else. It must fit this JSON Schema:\n"


def with_answer_form(trial: Trial) -> Trial:
    if trial.answer_schema is None:
        return trial
    return trial.replace(instructions=f"{trial.instructions}\n\n{_FORM}{json.dumps(trial.answer_schema)}")


def structured_answer(trial: Trial, transcript: Transcript) -> Any:
    """None unless the answer fits the trial's schema."""
    if trial.answer_schema is None:
        return None
    value = parse_answer(transcript.answer)
    return value if jsonschema.Draft202012Validator(trial.answer_schema).is_valid(value) else None
