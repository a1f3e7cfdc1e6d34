"""Errors as each vendor's API words them, by what they mean."""

from tests.support.replies import Fail
from tests.support.vendors.script import Error


def _openai(status, kind, code, message, headers=None, **more):
    return Error(
        status, {"error": {"message": message, "type": kind, "param": None, "code": code, **more}}, headers or {}
    )


def _google(status, name, message, *details):
    typed = [{"@type": f"type.googleapis.com/google.rpc.{kind}", **fields} for kind, fields in details]
    return Error(status, {"error": {"code": status, "message": message, "status": name, "details": typed}})


def _quota(period, delay):
    violation = {"quotaId": f"GenerateRequests{period}PerProjectPerModel", "quotaValue": "10"}
    details = ("QuotaFailure", {"violations": [violation]}), ("RetryInfo", {"retryDelay": delay})
    return _google(
        429,
        "RESOURCE_EXHAUSTED",
        "You exceeded your current quota, please check your plan and billing details.",
        *details,
    )


OPENAI = {
    "bad key": _openai(
        401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided: sk-proj-****wxyz."
    ),
    "no credit": _openai(429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."),
    "rate limit": _openai(429, "tokens", "rate_limit_exceeded", "Rate limit reached. Please try again in 20ms."),
    "long wait": _openai(429, "tokens", "rate_limit_exceeded", "Rate limit reached.", {"retry-after": "3600"}),
    "overloaded": _openai(503, "service_unavailable_error", "server_is_overloaded", "The server is overloaded."),
    "no model": _openai(404, "invalid_request_error", "model_not_found", "The model does not exist."),
    "too long": _openai(
        400, "invalid_request_error", "context_length_exceeded", "Your input exceeds the context window."
    ),
    "subscription": _openai(
        429, "usage_limit_reached", None, "The usage limit has been reached", resets_at=1_900_000_000
    ),
}
GOOGLE = {
    "bad key": _google(
        400,
        "INVALID_ARGUMENT",
        "API key not valid. Please pass a valid API key.",
        ("ErrorInfo", {"reason": "API_KEY_INVALID"}),
    ),
    "no credit": _quota("PerDay", "30s"),
    "rate limit": _quota("PerMinute", "0.02s"),
    "long wait": _quota("PerMinute", "3600s"),
    "overloaded": _google(503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
    "no model": _google(404, "NOT_FOUND", "models/x is not found for API version v1beta."),
    "too long": _google(
        400,
        "INVALID_ARGUMENT",
        "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).",
    ),
    "region": _google(400, "FAILED_PRECONDITION", "User location is not supported for the API use."),
}
ANTHROPIC = {
    "bad key": Fail(401, "authentication_error", "invalid x-api-key"),
    "no credit": Fail(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    "rate limit": Fail(429, "rate_limit_error", "Rate limited."),
    "overloaded": Fail(529, "overloaded_error", "Overloaded"),
    "no model": Fail(404, "not_found_error", "model: x"),
}
