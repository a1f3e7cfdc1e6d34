"""The API's errors, ready for a script to return."""

from tests.support.replies import Fail, say

RESETS_AT = 4_102_444_800
"""2100-01-01 00:00 UTC."""

SERVER_ERROR = Fail(500)
GATEWAY_TIMEOUT = Fail(504, "timeout_error")
OVERLOADED = Fail(529, "overloaded_error", "Overloaded")
ERROR_EVENT = say("Half", error="overloaded_error")
SCHEMA_RATE_LIMIT = Fail(429, "rate_limit_error", "Too many schemas.", code="schema_compilation_rate_limit_exceeded")
SPEND_LIMIT = Fail(429, "rate_limit_error", "This request was not served.", code="enforced_spend_limit_reached")
UNAUTHORIZED = Fail(401, "authentication_error", "invalid x-api-key")
BILLING = Fail(402, "billing_error", "Payment is overdue.")
NO_CREDIT = Fail(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API.")
FORBIDDEN = Fail(403, "permission_error", "This workspace may not use the model in your region.")
UNKNOWN_MODEL = Fail(404, "not_found_error", "model: nope")
USAGE_LIMIT = Fail(400, "invalid_request_error", "You have reached your specified workspace API usage limits.")
RETENTION = Fail(400, "invalid_request_error", "This model needs data retention to be enabled for your workspace.")
TOO_LARGE = Fail(413, "request_too_large", "Request exceeds the maximum allowed number of bytes.")
TOO_LONG = Fail(400, "invalid_request_error", "prompt is too long: 300000 tokens > 200000 maximum")
SUBSCRIPTION_LIMIT = Fail(
    429,
    "rate_limit_error",
    "This request would exceed your account's rate limit.",
    headers={
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-reset": RESETS_AT,
    },
)


def busy(seconds):
    return Fail(429, "rate_limit_error", headers={"retry-after": seconds})
