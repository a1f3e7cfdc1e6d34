"""What a script can answer with, and how the real API would dress that answer."""

import base64
import hashlib
import io
import json
import uuid
from dataclasses import dataclass, field

from PIL import Image

CHARACTERS_PER_TOKEN = 4
PIXELS_PER_TOKEN, MAX_IMAGE_TOKENS = 750, 1600


@dataclass
class Say:
    """A reply made of text and tool calls."""

    blocks: list
    stop: str | None = None
    tokens_in: int | None = None
    """Billed as uncached input. Without it, the request is billed by its size and by what is in the cache."""
    tokens_out: int = 20
    usage: dict | None = None
    """The whole `usage` object."""
    model: str | None = None
    """The model that served it, if not the one asked for."""
    cut: bool = False
    stall: bool = False
    error: str | None = None
    """`cut`, `stall` and an `error` event of this type each break the stream inside the first scripted block."""
    as_text: bool = False
    """Sends speech before a tool call as text, as older models do."""


@dataclass
class Fail:
    status: int
    kind: str = "api_error"
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    code: str | None = None
    """`error.details.error_code`."""

    @property
    def body(self):
        details = {"details": {"error_code": self.code}} if self.code else {}
        return {"type": "error", "error": {"type": self.kind, "message": self.message, **details}}


def say(*blocks, **options):
    return Say([{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks], **options)


def call(tool, **arguments):
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:20]}", "name": tool, "input": arguments}


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _without_markers(value):
    if isinstance(value, dict):
        return {key: _without_markers(inner) for key, inner in value.items() if key != "cache_control"}
    return [_without_markers(inner) for inner in value] if isinstance(value, list) else value


def _hash(*values):
    return hashlib.sha256(json.dumps(_without_markers(list(values)), sort_keys=True).encode()).hexdigest()


def signature(thinking, messages_before):
    """Ties a thinking block to its text and to what the user and the tools had said before it."""
    return _hash(thinking, [blocks_of(m["content"]) for m in messages_before if m["role"] == "user"])


def _tokens(part):
    if part.get("type") == "image":
        width, height = Image.open(io.BytesIO(base64.b64decode(part["source"]["data"]))).size
        return min(MAX_IMAGE_TOKENS, width * height // PIXELS_PER_TOKEN)
    return len(json.dumps(_without_markers(part), ensure_ascii=False)) // CHARACTERS_PER_TOKEN


class PromptCache:
    """Bills a request as prompt caching does: the longest prefix that an earlier request marked is a cache read."""

    def __init__(self):
        self._prefixes = set()

    def usage(self, body):
        parts = [*body.get("tools", []), *blocks_of(body.get("system", []))]
        parts += [block for message in body["messages"] for block in blocks_of(message["content"])]
        prefix, total, read, marked, lifetime, entries = body["model"], 0, 0, 0, "5m", []
        for part in parts:
            prefix = _hash(prefix, part)
            total += _tokens(part)
            if prefix in self._prefixes:
                read = total
            if "cache_control" in part:
                entries.append(prefix)
                marked, lifetime = total, part["cache_control"].get("ttl", "5m")
        self._prefixes.update(entries)
        written = max(0, marked - read)
        return {
            "input_tokens": total - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "cache_creation": {
                f"ephemeral_{ttl}_input_tokens": written if ttl == lifetime else 0 for ttl in ("5m", "1h")
            },
        }


def message_for(body, reply, cache):
    calls = any(block["type"] == "tool_use" for block in reply.blocks)
    updates = calls and not reply.as_text and body.get("thinking", {}).get("display") == "updates"

    def thinking(text):
        return {"type": "thinking", "thinking": text, "signature": signature(text, body["messages"])}

    spoken = [thinking(block["text"]) if updates and block["type"] == "text" else block for block in reply.blocks]
    billed = cache.usage(body) if reply.tokens_in is None else {"input_tokens": reply.tokens_in}
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": reply.model or body["model"],
        "content": [thinking(""), *spoken],
        "stop_reason": reply.stop or ("tool_use" if calls else "end_turn"),
        "usage": reply.usage or {**billed, "output_tokens": reply.tokens_out},
    }


def events_of(message):
    opening = {**message, "content": [], "stop_reason": None, "usage": {**message["usage"], "output_tokens": 1}}
    yield "message_start", {"message": opening}
    yield "ping", {}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start, deltas = {**block, "text": ""}, _pieces("text_delta", "text", block["text"])
        elif block["type"] == "thinking":
            start = {**block, "thinking": "", "signature": ""}
            deltas = _pieces("thinking_delta", "thinking", block["thinking"])
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        else:
            start = {**block, "input": {}}
            deltas = _pieces("input_json_delta", "partial_json", json.dumps(block["input"]))
        yield "content_block_start", {"index": index, "content_block": start}
        for delta in deltas:
            yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    yield "message_delta", {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield "message_stop", {}


def _pieces(kind, key, text):
    """Two halves, so that nothing can count on a whole word or secret in one event."""
    middle = len(text) // 2
    return [{"type": kind, key: half} for half in (text[:middle], text[middle:]) if half]
