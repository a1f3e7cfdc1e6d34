"""Reads the tool calls so far from a request, in any of the four APIs that the agents use."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from skill_eval.core.question import parse_answer
from skill_eval.core.record import compact
from skill_eval.core.transcript import RawCall

Part = dict[str, Any]


@dataclass(frozen=True)
class ModelRequest:
    headers: Mapping[str, str]
    body: dict[str, Any]

    @property
    def results(self) -> list[str]:
        return [_as_text(result) for part in self._parts for result in _result_in(part)]

    @property
    def calls(self) -> list[RawCall]:
        """Each with its result. Every API has those in the order of the calls."""
        calls = (call for part in self._parts for call in _calls_in(part))
        return [
            RawCall(name=name, input=arguments if isinstance(arguments, dict) else {}, output=result)
            for (name, arguments), result in zip(calls, self.results, strict=False)
        ]

    @property
    def _parts(self) -> Iterator[Part]:
        for message in (each for key in ("input", "messages", "contents") for each in self.body.get(key, ())):
            yield message
            if isinstance(inner := message.get("content") or message.get("parts"), list):
                yield from inner


def _calls_in(part: Part) -> Iterator[tuple[str, Any]]:
    functions = (
        [part] if part.get("type") == "function_call" else [each["function"] for each in part.get("tool_calls") or ()]
    )
    yield from ((function["name"], parse_answer(function["arguments"])) for function in functions)
    if part.get("type") in ("tool_use", "custom_tool_call"):
        yield part["name"], part["input"]
    elif "functionCall" in part:
        yield part["functionCall"]["name"], part["functionCall"].get("args")


def _result_in(part: Part) -> Iterator[Any]:
    if part.get("type") in ("function_call_output", "custom_tool_call_output"):
        yield part.get("output")
    elif part.get("type") == "tool_result" or part.get("role") == "tool":
        yield part.get("content")
    elif "functionResponse" in part:
        response = part["functionResponse"].get("response") or {}
        yield response.get("content", response)


def _as_text(result: Any) -> str:
    if isinstance(result, list):
        return "\n".join(str(part.get("text", "")) for part in result)
    return result if isinstance(result, str) else compact(result)
