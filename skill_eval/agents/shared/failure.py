"""How a trial ended, if not with an answer."""

from dataclasses import dataclass

from skill_eval.core.transcript import Status

MAX_WAIT_S = 120
"""A run does not sit out a longer `retry-after`."""


@dataclass(frozen=True)
class Failure:
    status: Status
    reason: str
    retry: bool = False
    throttled: bool = False
    wait_s: float = 0
    """How long the API asked to be left alone."""
