"""OpenAI's Responses and Chat APIs and Google's API: what a request holds, what each refuses, and how it streams."""

import json
import re
import uuid

from tests.support.vendors.errors import GOOGLE, OPENAI
from tests.support.vendors.script import Error


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _halves(text):
    """So that nothing can count on a whole word or secret in one event."""
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _text(content):
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""


def _invalid(message):
    return Error(
        400, {"error": {"code": 400, "type": "invalid_request_error", "status": "INVALID_ARGUMENT", "message": message}}
    )


class Responses:
    errors = OPENAI

    def __init__(self, body, path):
        self.body, self.model, self._items = body, body["model"], body["input"]

    @property
    def texts(self):
        return [
            self.body.get("instructions") or "",
            *(_text(item.get("content") or item.get("output")) for item in self._items),
        ]

    @property
    def prompts(self):
        texts = (_text(item["content"]).strip() for item in self._items if item.get("role") == "user")
        return [text for text in texts if not text.startswith("<environment_context>")]

    @property
    def tools(self):
        listed = [*self.body.get("tools", ()), *(tool for item in self._items for tool in item.get("tools", ()))]
        return [each.get("name", each["type"]) for tool in listed for each in tool.get("tools", [tool])]

    @property
    def results(self):
        return [_text(item["output"]) for item in self._items if item.get("type", "").endswith("_call_output")]

    def refusal(self):
        calls, outputs = (
            {item["call_id"] for item in self._items if item.get("type", "").endswith(end)}
            for end in ("_call", "_output")
        )
        if calls != outputs:
            return _invalid("No tool output found for function call.")
        if self.body.get("store") is False and any(item.get("type") == "item_reference" for item in self._items):
            return _invalid("Items are not persisted when `store` is set to false.")
        return None

    def events(self, reply):
        response = {
            "id": _id("resp"),
            "created_at": 1,
            "model": reply.model or f"{self.model}-2026-10-01",
            "output": [],
        }
        yield {"type": "response.created", "response": response}
        reasoning = {"type": "reasoning", "id": _id("rs"), "summary": [], "encrypted_content": "opaque"}
        has_calls = not all(isinstance(block, str) for block in reply.blocks)
        for index, item in enumerate([reasoning, *(self._item(block, has_calls) for block in reply.blocks)]):
            place = {"output_index": index, "item_id": item["id"]}
            empty = {key: type(item[key])() for key in ("content", "arguments", "input") if key in item}
            yield {"type": "response.output_item.added", **place, "item": item | empty}
            for half in _halves(_text(item.get("content"))):
                yield {"type": "response.output_text.delta", **place, "content_index": 0, "delta": half}
            for half in _halves(item.get("arguments", "")):
                yield {"type": "response.function_call_arguments.delta", **place, "delta": half}
            yield {"type": "response.output_item.done", **place, "item": item}
        if reply.error:
            yield {"type": "response.failed", "response": response | {"status": "failed", **reply.error}}
        if reply.error or reply.ending in ("cut", "stall"):
            return
        response["usage"] = {
            "input_tokens": reply.tokens_in,
            "input_tokens_details": {"cached_tokens": reply.tokens_in // 2},
            "output_tokens": reply.tokens_out,
            "output_tokens_details": {"reasoning_tokens": 5},
            "total_tokens": reply.tokens_in + reply.tokens_out,
        }
        if reason := {"output_limit": "max_output_tokens", "refused": "content_filter"}.get(reply.ending):
            yield {"type": "response.incomplete", "response": response | {"incomplete_details": {"reason": reason}}}
        else:
            yield {"type": "response.completed", "response": response}

    def _item(self, block, has_calls):
        if isinstance(block, str):
            content = [{"type": "output_text", "text": block, "annotations": []}]
            phase = "commentary" if has_calls else "final_answer"
            return {"type": "message", "id": _id("msg"), "role": "assistant", "content": content, "phase": phase}
        name, value = block
        call = {"id": _id("fc"), "call_id": _id("call"), "name": name, "status": "completed"}
        if name in ("spawn_agent", "wait_agent"):
            call["namespace"] = "collaboration"
        if isinstance(value, str):
            return call | {"type": "custom_tool_call", "input": value}
        return call | {"type": "function_call", "arguments": json.dumps(value)}


class Chat:
    errors = OPENAI

    def __init__(self, body, path):
        self.body, self.model = body, body["model"]
        messages = body["messages"]
        self.texts = [_text(message.get("content")) for message in messages]
        self.prompts = [_text(message["content"]) for message in messages if message["role"] == "user"]
        self.results = [_text(message["content"]) for message in messages if message["role"] == "tool"]
        self.tools = [tool["function"]["name"] for tool in body.get("tools", ())]

    def refusal(self):
        calls = sum(len(message.get("tool_calls", ())) for message in self.body["messages"])
        return None if calls == len(self.results) else _invalid("Each tool call must be followed by a tool message.")

    def events(self, reply):
        chunk = {"id": _id("chatcmpl"), "created": 1, "model": reply.model or self.model}
        calls = [block for block in reply.blocks if not isinstance(block, str)]
        deltas = [{"content": half} for block in reply.blocks if isinstance(block, str) for half in _halves(block)]
        for index, (name, value) in enumerate(calls):
            function = {"name": name, "arguments": json.dumps(value)}
            deltas.append(
                {"tool_calls": [{"index": index, "id": _id("call"), "type": "function", "function": function}]}
            )
        for delta in deltas:
            yield chunk | {"choices": [{"index": 0, "delta": delta}]}
        if reply.error:
            yield reply.error
        elif reply.ending not in ("cut", "stall"):
            reason = {"output_limit": "length", "refused": "content_filter"}.get(
                reply.ending, "tool_calls" if calls else "stop"
            )
            yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
            yield chunk | {
                "choices": [],
                "usage": {"prompt_tokens": reply.tokens_in, "completion_tokens": reply.tokens_out},
            }


class Google:
    errors = GOOGLE

    def __init__(self, body, path):
        self.body, self.model = body, re.search(r"/models/([^:]+):", path)[1]
        self._parts = [part for content in body["contents"] for part in content["parts"]]
        responses = [part["functionResponse"]["response"] for part in self._parts if "functionResponse" in part]
        self.results = [
            str(each.get("output") or each.get("error") or each.get("content") or each) for each in responses
        ]
        self.texts = [_text(body.get("systemInstruction", {}).get("parts")), _text(self._parts), *self.results]
        said = (
            part.get("text", "")
            for content in body["contents"]
            if content["role"] == "user"
            for part in content["parts"]
        )
        self.prompts = [text.strip() for text in said if text and not text.startswith("<session_context>")]
        self.tools = [each["name"] for tool in body.get("tools", ()) for each in tool.get("functionDeclarations", ())]

    def refusal(self):
        if sum("functionCall" in part for part in self._parts) != len(self.results):
            return _invalid("The number of function response parts must equal the number of function call parts.")
        for content in self.body["contents"]:
            calls = [part for part in content["parts"] if "functionCall" in part]
            if calls and "thoughtSignature" not in calls[0]:
                return _invalid("Function call is missing a thought_signature in functionCall parts.")
        return None

    def events(self, reply):
        parts = [{"text": "**Planning**\nI weigh the task.", "thought": True}]
        for block in reply.blocks:
            if isinstance(block, str):
                parts += [{"text": half} for half in _halves(block)]
            else:
                parts.append({"functionCall": {"name": block[0], "args": block[1]}, "thoughtSignature": "b3BhcXVl"})
        chunk = {"modelVersion": reply.model or self.model, "usageMetadata": {"promptTokenCount": reply.tokens_in}}
        for part in parts:
            yield chunk | {"candidates": [{"content": {"role": "model", "parts": [part]}, "index": 0}]}
        if reply.error:
            yield reply.error
        elif reply.ending not in ("cut", "stall"):
            reason = {"output_limit": "MAX_TOKENS", "refused": "SAFETY"}.get(reply.ending, "STOP")
            usage = chunk["usageMetadata"] | {"candidatesTokenCount": reply.tokens_out - 5, "thoughtsTokenCount": 5}
            last = {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": reason, "index": 0}
            yield chunk | {"candidates": [last], "usageMetadata": usage}


def api_at(path):
    """The class for the API at this path, or None."""
    paths = {
        r"/v1/responses": Responses,
        r"/v1/chat/completions": Chat,
        r"/v1beta/models/[^:/]+:streamGenerateContent\?alt=sse": Google,
    }
    return next((api for pattern, api in paths.items() if re.fullmatch(pattern, path)), None)
