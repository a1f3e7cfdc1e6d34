"""Reads the saved transcript that a `baseline` grader compares a trial with."""

from typing import Any

from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.core.question import parse_answer
from skill_eval.core.transcript import Said, ToolCall
from skill_eval.judge.steps import reference_text


def baseline_reference(text: str) -> str:
    """A transcript that was saved as JSON Lines, in the form in which the judge sees the new one."""
    steps: dict[object, Said | ToolCall] = {}
    for line in map(parse_answer, text.split("\n")):
        for block in _content_blocks(line):
            if block.get("type") == "text" and "assistant" in (line.get("type"), line.get("role")):
                steps[len(steps)] = Said(text=str(block.get("text")))
            elif block.get("type") == "tool_use" and isinstance(block.get("input"), dict):
                steps[str(block.get("id", len(steps)))] = tool_call(name=str(block.get("name")), input=block["input"])
            elif (call_id := str(block.get("tool_use_id"))) in steps:
                output, failed = str(block.get("content")), bool(block.get("is_error"))
                steps[call_id] = steps[call_id].replace(output=output, failed=failed)
    return reference_text(steps.values()) or text or "(empty)"


def _content_blocks(line: object) -> list[dict[str, Any]]:
    """The blocks of the message on one line, with or without Claude Code's envelope around it."""
    message = line.get("message", line) if isinstance(line, dict) else None
    content = message.get("content") if isinstance(message, dict) else None
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return []
