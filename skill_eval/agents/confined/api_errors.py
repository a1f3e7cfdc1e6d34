"""What an error from OpenAI's, Google's or Anthropic's API means for a run.

The cases are those that Codex tells apart in codex-api/src/api_bridge.rs, and Gemini CLI in googleQuotaErrors.ts.
"""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from skill_eval.agents.shared.failure import MAX_WAIT_S, Failure
from skill_eval.core.wording import duration

_NO_CREDIT = re.compile(r"insufficient_quota|usage_not_included|billing_error|credit balance|spend(ing)? cap", re.I)
_QUOTA_IS_OVER = re.compile(r"PerDay|Daily|QUOTA_EXHAUSTED|limit:\s*0(?!\.?\d)")
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|invalid_api_key")
_TOO_LONG = re.compile(r"context_length_exceeded|exceeds the maximum number of tokens|too long|context window", re.I)
_BLOCKED_PROMPT = re.compile(r'"(invalid_prompt|cyber_policy|content_policy_violation)"')
_BUSY = re.compile(r"rate_limit|overloaded|slow_down|RESOURCE_EXHAUSTED|CAPACITY_EX")
_WAIT = re.compile(r'(?:"retryDelay": ?"|[Rr]etry in |[Tt]ry again in )(\d+(?:\.\d+)?) ?(ms|s)')


@dataclass(frozen=True)
class ApiError:
    status: int | None
    """None when no HTTP error came: the connection failed, or a stream broke."""
    message: str
    details: str = ""
    """The whole error, as JSON."""
    retry_after: str = ""
    resets_at: float | None = None

    @classmethod
    def of(cls, status: int | None, error: Any, retry_after: str = "") -> Self:
        """From the body of a reply, or from the error in a stream."""
        if isinstance(error, list) and error:
            error = error[0]
        if isinstance(error, dict) and error.get("error"):
            error = error["error"]
        if not isinstance(error, dict):
            return cls(status, str(error), retry_after=retry_after)
        if status is None and isinstance(error.get("code"), int):
            status = error["code"]
        resets_at = error.get("resets_at") if isinstance(error.get("resets_at"), int | float) else None
        details = json.dumps(error)
        return cls(status, str(error.get("message") or error.get("detail") or details), details, retry_after, resets_at)

    @property
    def wait_s(self) -> float:
        if re.fullmatch(r"\d+(\.\d+)?", self.retry_after):
            return float(self.retry_after)
        found = _WAIT.search(self.details)
        return float(found[1]) / (1000 if found[2] == "ms" else 1) if found else 0


def failure_of(error: ApiError, model: str, flag: str, key_fix: str, is_first: bool) -> Failure:
    """`flag` is the one that chose the model. `is_first` tells whether no request of the trial has been answered."""
    said, details = f"The API said: {' '.join(error.message.split())[:400]}", error.details
    if reason := _why_run_stops(error, model, flag, key_fix):
        return Failure("fatal", f"{reason} {said}")
    if error.status == 413:
        return Failure("too_large", f"A request was too large. {said}")
    if error.status in (400, None) and _TOO_LONG.search(details):
        if is_first:
            return Failure("too_large", f"The first request was already too long for the model's context. {said}")
        return Failure("too_long", "The conversation outgrew the model's context.")
    if _BLOCKED_PROMPT.search(details):
        return Failure("refused", f"The model refused. {said}")
    if error.status in (400, 422):
        return Failure("rejected", f"A request was rejected (HTTP {error.status}). {said}")
    if error.wait_s > MAX_WAIT_S:
        return Failure("outage", f"The API asks for a pause of {duration(error.wait_s)}. {said}")
    throttled = error.status in (429, 529) or bool(_BUSY.search(details))
    reason = f"A request failed (HTTP {error.status}). {said}" if error.status else error.message[:500]
    return Failure("outage", reason, retry=True, throttled=throttled, wait_s=error.wait_s)


def _why_run_stops(error: ApiError, model: str, flag: str, key_fix: str) -> str | None:
    if "usage_limit_reached" in error.details:
        if not error.resets_at:
            return "The subscription's limit is reached. Once it resets, --reuse can go on."
        when = datetime.fromtimestamp(error.resets_at).astimezone().strftime("%Y-%m-%d %H:%M %Z")
        return f"The subscription's limit is reached. It resets at {when}, and --reuse can go on from then."
    if error.status == 402 or _NO_CREDIT.search(error.details):
        return "The account has no credit, or has reached its spending limit. Mend that, and go on with --reuse."
    if error.status == 429 and _QUOTA_IS_OVER.search(error.details):
        return f"The account has no quota left today for '{model}'. Raise it, or go on later with --reuse."
    if error.status == 401 or _BAD_KEY.search(error.details):
        return f"The API rejected the credentials. {key_fix}"
    if error.status == 403 or "FAILED_PRECONDITION" in error.details:
        return "This account or region may not make the request. Ask whoever manages the account."
    if error.status == 404 or "model_not_found" in error.details:
        return f"The model '{model}' is unknown or not open to this account. Check {flag}, and any base URL."
    if error.status and 300 <= error.status < 400:
        return f"The API's address leads elsewhere (HTTP {error.status}). Check the base URL."
    return None
