"""Reads a model's reply as it streams, in any of the four APIs that the agents use.

An agent's program reports no usage for a trial that is stopped, and may pass a cut reply off as a whole one.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from skill_eval.agents.confined.api_errors import ApiError
from skill_eval.core.transcript import Usage

Event = dict[str, Any]
Ending = Literal["ok", "output_limit", "refused"]
_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(("max_output_tokens", "max_tokens", "length", "model_context_window_exceeded"), "output_limit"),
    **dict.fromkeys(
        ("content_filter", "refusal", "safety", "recitation", "blocklist", "prohibited_content", "spii"), "refused"
    ),
}


@dataclass
class ModelReply:
    text: str = ""
    parts: list[Event] = field(default_factory=list)
    """In Google's API, its text and tool calls in order."""
    model: str = ""
    usage: Usage = field(default_factory=Usage)
    ending: Ending | None = None
    """None until the reply is whole."""
    error: ApiError | None = None

    def end(self, reason: str | None) -> None:
        if reason:
            self.ending = _ENDINGS.get(reason.lower(), "ok")

    def name_model(self, model: str | None) -> None:
        """OpenAI adds a date to the name that was asked for."""
        self.model = re.sub(r"-\d{4}-\d\d-\d\d$", "", model) if model else self.model

    def count(self, input_tokens: int | None, cached: int | None, output: int | None) -> None:
        self.usage = Usage(input_tokens=input_tokens or 0, cached_tokens=cached or 0, output_tokens=output or 0)


def reader_for(path: str) -> Callable[[ModelReply, Event], None] | None:
    """The function that takes each event of a reply from this path. None if the path asks no model to write."""
    readers = {
        "/responses": _openai_responses,
        "/chat/completions": _openai_chat,
        "/messages": _anthropic,
        ":streamGenerateContent": _google,
        ":generateContent": _google,
    }
    return next((reader for end, reader in readers.items() if path.endswith(end)), None)


def _openai_responses(reply: ModelReply, event: Event) -> None:
    kind, response = event.get("type"), event.get("response") or {}
    reply.name_model(response.get("model"))
    if usage := response.get("usage"):
        cached = (usage.get("input_tokens_details") or {}).get("cached_tokens")
        reply.count(usage.get("input_tokens"), cached, usage.get("output_tokens"))
    if kind == "response.output_text.delta":
        reply.text += event.get("delta", "")
    elif kind == "response.completed":
        reply.end("completed")
    elif kind == "response.incomplete":
        reply.ending = _ENDINGS.get((response.get("incomplete_details") or {}).get("reason", ""))
    elif kind in ("response.failed", "error"):
        reply.error = ApiError.of(None, response.get("error") or event)


def _openai_chat(reply: ModelReply, event: Event) -> None:
    reply.name_model(event.get("model"))
    if event.get("error"):
        reply.error = ApiError.of(None, event)
    if usage := event.get("usage"):
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        reply.count(usage.get("prompt_tokens"), cached, usage.get("completion_tokens"))
    for choice in event.get("choices") or ():
        reply.text += (choice.get("delta") or {}).get("content") or ""
        reply.end(choice.get("finish_reason"))


def _anthropic(reply: ModelReply, event: Event) -> None:
    delta = event.get("delta") or {}
    match event.get("type"):
        case "message_start":
            reply.name_model(event["message"].get("model"))
            usage = event["message"].get("usage") or {}
            inputs = [usage.get(f"{kind}input_tokens") or 0 for kind in ("", "cache_creation_", "cache_read_")]
            reply.count(sum(inputs), inputs[-1], usage.get("output_tokens"))
        case "content_block_delta":
            reply.text += delta.get("text", "")
        case "message_delta":
            reply.usage = reply.usage.replace(output_tokens=(event.get("usage") or {}).get("output_tokens") or 0)
            reply.end(delta.get("stop_reason"))
        case "error":
            reply.error = ApiError.of(None, event)


def _google(reply: ModelReply, event: Event) -> None:
    reply.name_model(event.get("modelVersion"))
    if event.get("error"):
        reply.error = ApiError.of(None, event)
    if usage := event.get("usageMetadata"):
        output = usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0)
        reply.count(usage.get("promptTokenCount"), usage.get("cachedContentTokenCount"), output)
    if (event.get("promptFeedback") or {}).get("blockReason"):
        reply.end("refusal")
    for candidate in (event.get("candidates") or ())[:1]:
        parts = [part for part in (candidate.get("content") or {}).get("parts") or () if not part.get("thought")]
        reply.parts += parts
        reply.text += "".join(part.get("text", "") for part in parts)
        reply.end(candidate.get("finishReason"))
