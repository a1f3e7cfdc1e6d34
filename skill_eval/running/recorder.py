"""Follows the SDK's messages, and decides whose doing the ending was."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from claude_agent_sdk import (
    AssistantMessage,
    Message,
    ResultMessage,
    StreamEvent,
    SystemMessage,
    TextBlock,
    ToolResultBlock,
    ToolUseBlock,
    UserMessage,
)
from claude_agent_sdk._internal.message_parser import parse_message

from skill_eval.model.pricing import usage_of
from skill_eval.model.record import compact
from skill_eval.model.trial import THROTTLED, Said, Status, ToolCall, Transcript, Trial, Usage
from skill_eval.running.access import NO_CREDENTIALS_FIX
from skill_eval.running.inspection import problems_at_init

Signal = Callable[[str, float], None]
"""Tells the scheduler ("spent", dollars so far) before a further request, ("throttled", 0) or ("answered", 0)."""

_NO_SANDBOX = "Sandbox is required but failed to initialize"
"""It starts with the first command, so the check before the prompt cannot see this."""

_FATAL = {
    "authentication_failed": f"Claude Code has no credentials that work. {NO_CREDENTIALS_FIX}",
    "billing_error": "The account has no credit. Add some, then run again with --reuse.",
    "model_not_found": "The model is unknown or not open to this account. Check --model and --judge-model.",
}


@dataclass
class Recorder:
    trial: Trial
    signal: Signal
    steps: list[Said | ToolCall] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    ending: tuple[Status, str, bool] | None = None
    """Status, reason and whether to retry. Set once the trial cannot go on."""
    offered: bool | None = None
    heard_at: float = field(default_factory=time.monotonic)
    _trace: list[str] = field(default_factory=list)
    _last_message: str = ""
    _result: ResultMessage | None = None
    _api_error: str | None = None
    _pieces: list[str] = field(default_factory=list)
    _streaming: list[str] = field(default_factory=list)
    _calls: dict[str, int] = field(default_factory=dict)
    _models: dict[str, None] = field(default_factory=dict)
    _tokens: dict[str, Any] = field(default_factory=dict)
    _estimate: Usage = field(default_factory=Usage)
    _message_id: str | None = None

    def end(self, status: Status, reason: str = "", retry: bool = False) -> None:
        self.ending = self.ending or (status, reason, retry)

    def take(self, data: dict[str, Any]) -> Message | None:
        """`data` is one line of Claude Code's output."""
        self.heard_at = time.monotonic()
        # Events about streaming and progress are left out, as they are when nobody asks for them.
        if data.get("type") in ("assistant", "user", "result") or data.get("subtype") == "init":
            self._trace.append(compact(data))
        match message := parse_message(data):
            case StreamEvent():
                self._stream(message.event)
            case AssistantMessage():
                self._assistant(message)
            case UserMessage(content=list(blocks)):
                for block in blocks:
                    if isinstance(block, ToolResultBlock) and block.tool_use_id in self._calls:
                        index = self._calls[block.tool_use_id]
                        self.steps[index] = self.steps[index].replace(output=_text(block), failed=bool(block.is_error))
                        if block.is_error and _text(block).startswith(_NO_SANDBOX):
                            self.end("outage", _text(block).partition(". ")[0] + ".", retry=True)
            case SystemMessage():
                self._system(message)
            case ResultMessage():
                self._result = message
                self._close_prompt(message)
        return message

    def _stream(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "message_start":
                self._keep_broken_text()
                self._tokens = dict(event["message"].get("usage") or {})
            case "content_block_delta":
                self._streaming.append(event["delta"].get("text", ""))
            case "message_delta":
                self._estimate += usage_of(self.trial.model, self._tokens | (event.get("usage") or {}))
                self._tokens = {}
                if event["delta"].get("stop_reason") == "tool_use":
                    self.signal("spent", self._estimate.cost_usd)
                elif event["delta"].get("stop_reason") == "max_tokens" and self.trial.system == "bare":
                    self._cut_short()

    def _cut_short(self) -> None:
        """Claude Code would have a rambling local model resume three times. Its last reply stands as it is."""
        if self.ending is None and len(self.replies) + 1 == len(self.trial.prompts):
            self.replies.append("".join([*self._pieces, *self._streaming]))
            self._last_message = self.replies[-1]
            self.end("ok")

    def _keep_broken_text(self) -> None:
        """What a cut or stalled stream had already said and used."""
        if text := "".join(self._streaming):
            self.steps.append(Said(text=text))
        if self._tokens:
            self._estimate += usage_of(self.trial.model, self._tokens)
        self._streaming, self._tokens = [], {}

    def _assistant(self, message: AssistantMessage) -> None:
        if message.error or message.model == "<synthetic>":
            # Claude Code's own words about a failure are not the agent's.
            self._api_error = message.error
            return
        self._models[message.model] = None
        main = message.parent_tool_use_id is None
        for block in message.content:
            if isinstance(block, TextBlock):
                if (streamed := "".join(self._streaming)) not in block.text:
                    self.steps.append(Said(text=streamed))
                self._streaming = []
                self.steps.append(Said(text=block.text))
                if main:
                    # The result holds only the last piece of a reply that was resumed in a new message.
                    self._pieces.append(("\n\n" if message.message_id == self._message_id else "") + block.text)
                    self._message_id, self._last_message = message.message_id, block.text
            elif isinstance(block, ToolUseBlock):
                self._calls[block.id] = len(self.steps)
                self.steps.append(ToolCall(name=block.name, input=block.input))
                if main:
                    self._pieces, self._message_id = [], None

    def _system(self, message: SystemMessage) -> None:
        if message.subtype == "init" and (problems := list(problems_at_init(self.trial, message.data))):
            self.end("contaminated", "; ".join(problems))
        elif message.data.get("tag") == "settings_not_in_effect":
            self.end("contaminated", "Claude Code discarded the settings that fence the trial")
        elif message.subtype == "api_retry":
            if message.data.get("error_status") == 401:
                self.end("fatal", _FATAL["authentication_failed"])
            self.signal("throttled", 0)

    def _close_prompt(self, result: ResultMessage) -> None:
        detail = (result.result or "; ".join(result.errors or []) or result.subtype)[:500]
        if result.terminal_reason == "hook_stopped":
            self.end("ok")
        elif result.stop_reason == "refusal":
            self.end("refused", "The model refused.")
        elif self._api_error == "max_output_tokens" and result.is_error:
            self.end("output_limit", "The reply ran past the output limit.")
        elif result.terminal_reason == "prompt_too_long":
            self.end("too_long", "The conversation outgrew the model's context.")
        elif result.subtype == "error_max_turns":
            self.end("max_turns", f"The agent used all {self.trial.max_turns} turns without answering.")
        elif result.subtype == "error_max_structured_output_retries":
            self.end("ok")
        elif result.is_error and self._api_error in _FATAL:
            self.end("fatal", f"{_FATAL[self._api_error or '']} (Claude Code said: {detail})")
        elif result.is_error:
            self.end("outage", detail, retry=result.api_error_status not in (400, 413, 422))
        elif result.num_turns == 0:
            self.end("bad_prompt", "Claude Code handled the prompt itself and never asked the model.")
        elif self.ending is None:
            self.replies.append("".join(self._pieces))
        self._pieces, self._api_error = [], None

    def transcript(self) -> Transcript:
        self._keep_broken_text()
        status, error, retry = self.ending or ("ok", "", False)
        return Transcript(
            status=status,
            error=error,
            retry=retry,
            throttled=retry and self._result is not None and self._result.api_error_status in THROTTLED,
            steps=tuple(self.steps),
            replies=tuple(self.replies),
            last_message=self._last_message,
            trace=tuple(self._trace),
            structured=self._result.structured_output if self._result else None,
            offered=self.offered,
            models=tuple(self._models),
            usage=self._usage(),
        )

    def _usage(self) -> Usage:
        """Claude Code's own totals cover subagents, but a trial that was killed has only our running count."""
        if self._result is None or (self._result.total_cost_usd or 0) * 1.5 < self._estimate.cost_usd:
            return self._estimate
        models = list((self._result.model_usage or {}).values())
        cached = sum(model["cacheReadInputTokens"] for model in models)
        return Usage(
            input_tokens=cached + sum(model["inputTokens"] + model["cacheCreationInputTokens"] for model in models),
            cached_tokens=cached,
            output_tokens=sum(model["outputTokens"] for model in models),
            turns=self._estimate.turns or self._result.num_turns,
            cost_usd=self._result.total_cost_usd or 0,
        )


def _text(block: ToolResultBlock) -> str:
    if isinstance(block.content, list):
        return "\n".join(str(part.get("text", f"[{part.get('type')}]")) for part in block.content)
    return block.content or ""
