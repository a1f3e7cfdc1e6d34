"""The events that a running trial sends to the runner."""

from collections.abc import Callable
from typing import Any, Literal

from skill_eval.core.transcript import Transcript, TrialUpdate, Usage

Event = Literal["began", "paused", "spent", "used", "update", "throttled", "answered"]
"""Each comes with a value:

began      the first prompt is about to be sent; the executor passes this to no listener
paused     dollars committed so far; the trial makes no request until it has an answer
spent      the same, from a trial that cannot wait
used       tokens used so far, from an agent whose prices are not known; it comes before each `paused`
update     a TrialUpdate, as JSON
throttled  a request failed and is tried again
answered   the trial will make no more requests
"""
SendEvent = Callable[[Event, Any], None]
"""The trial's end."""
Listener = Callable[[Event, Any], bool | None]
"""The runner's end. It returns whether the trial may go on. After None, a paused trial waits for `resume`."""
WORKER_DIED = Transcript(status="outage", error="The worker process died.", retry=True)


def apply_event(seen: Transcript, event: Event, value: Any) -> Transcript:
    """What is known of a running trial after one more of its events."""
    if event == "update":
        return TrialUpdate.model_validate_json(value).added_to(seen)
    if event in ("paused", "spent"):
        return seen.replace(usage=Usage(cost_usd=value))
    return seen
