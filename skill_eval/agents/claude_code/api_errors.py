"""What an error from the API means, and what to do about it. Agents and both routes to the judge share this table."""

import re
from dataclasses import dataclass
from datetime import datetime

from skill_eval.agents.claude_code.access import NO_CREDENTIALS_FIX
from skill_eval.agents.shared.failure import MAX_WAIT_S, Failure
from skill_eval.core.wording import duration

# The API gives these no type or code of their own. If the words change, a run still stops once they repeat.
_NO_CREDIT = re.compile(r"credit balance", re.IGNORECASE)
_ACCOUNT_SETTING = re.compile(r"usage limits?\b|data retention", re.IGNORECASE)
_TOO_LONG = re.compile(r"too long|too large|context (limit|window)", re.IGNORECASE)


THROTTLED = (429, 529)
"""The HTTP statuses that mean too many requests at once."""


class Unreachable(Exception):
    """No connection could be made."""


@dataclass(frozen=True)
class ApiError:
    status: int | None
    """None when no HTTP error came: the connection failed, or a stream broke."""
    message: str
    kind: str = ""
    code: str = ""
    retry_after_s: float = 0
    resets_at: float | None = None
    """When a subscription's limit ends."""


def failure_of(error: ApiError, model: str, flag: str) -> Failure:
    """What the error means for the run. `flag` is the one that chose the model. A 401 has been tried twice by now."""
    said = f"The API said: {error.message[:400]}"
    if reason := _why_run_stops(error, model, flag):
        return Failure("fatal", f"{reason} {said}")
    if error.status == 413 or (error.status == 400 and _TOO_LONG.search(error.message)):
        return Failure("too_large", f"A request was too large. {said}")
    if error.status in (400, 422):
        return Failure("rejected", f"A request was rejected (HTTP {error.status}). {said}")
    if error.retry_after_s > MAX_WAIT_S:
        return Failure("outage", f"The API asks for a pause of {duration(error.retry_after_s)}. {said}")
    throttled = error.status in THROTTLED or error.kind == "overloaded_error"
    return Failure("outage", error.message[:500], retry=True, throttled=throttled, wait_s=error.retry_after_s)


def _why_run_stops(error: ApiError, model: str, flag: str) -> str | None:
    if error.resets_at:
        when = datetime.fromtimestamp(error.resets_at).astimezone().strftime("%Y-%m-%d %H:%M %Z")
        return f"The subscription's limit is reached. It resets at {when}, and --reuse can go on from then."
    if error.code == "enforced_spend_limit_reached":
        return "The account's spend limit is reached. Raise it in the Claude Console, or wait until it resets."
    if (
        error.status == 402
        or error.kind == "billing_error"
        or (error.status == 400 and _NO_CREDIT.search(error.message))
    ):
        return "The account has no credit, or its billing has failed. Mend that in the Claude Console."
    if error.status == 401:
        return f"The API rejected the credentials twice. {NO_CREDENTIALS_FIX}"
    if error.status == 403:
        return "This workspace or region may not make the request (HTTP 403). Ask whoever manages the account."
    if error.status == 404:
        return f"The model '{model}' is unknown or not open to this account. Check {flag}."
    if error.status == 400 and _ACCOUNT_SETTING.search(error.message):
        return "A setting of the account blocks every request."
    return None
