"""Builds a transcript from the SDK's messages, and decides whether the agent or a fault ended the trial."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from claude_agent_sdk import (
    AssistantMessage,
    Message,
    RateLimitEvent,
    ResultMessage,
    StreamEvent,
    SystemMessage,
    TextBlock,
    ThinkingBlock,
    ToolResultBlock,
    ToolUseBlock,
    UserMessage,
)
from claude_agent_sdk._internal.message_parser import parse_message

from skill_eval.agents.claude_code.access import NO_CREDENTIALS_FIX
from skill_eval.agents.claude_code.api_errors import ApiError, failure_of
from skill_eval.agents.claude_code.inspection import problems_at_init
from skill_eval.agents.claude_code.managed_settings import ManagedSettings
from skill_eval.agents.claude_code.pricing import usage_of
from skill_eval.agents.claude_code.shell import why_sandbox_failed
from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.agents.shared.failure import Failure
from skill_eval.core.record import compact
from skill_eval.core.transcript import Said, Status, ToolCall, Transcript, Usage
from skill_eval.core.trial import Trial
from skill_eval.execution.events import SendEvent


@dataclass
class Recorder:
    trial: Trial
    send_event: SendEvent
    redact: Callable[[str], str]
    managed: ManagedSettings = field(default_factory=ManagedSettings)
    steps: list[Said | ToolCall] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    ending: Failure | None = None
    """Set once the trial cannot go on."""
    waited_s: float = 0
    """The time between attempts at a request, which does not count towards the trial's limit."""
    offered: bool | None = None
    dropped_descriptions: tuple[str, ...] | None = None
    built_in_skills: tuple[str, ...] = ()
    last_message_at: float = field(default_factory=time.monotonic)
    _trace: list[str] = field(default_factory=list)
    _last_message: str = ""
    _result: ResultMessage | None = None
    _api_error: str | None = None
    _retry_delay_s: float = 0
    _resets_at: float | None = None
    _unauthorized: int = 0
    _shows_thinking: bool = True
    _reply_is_open: bool = False
    """Whether a reply has begun, and no tool result or further prompt has followed it."""
    _reply_pieces: list[str] = field(default_factory=list)
    _streaming: list[str] = field(default_factory=list)
    _calls: dict[str, int] = field(default_factory=dict)
    _models: dict[str, None] = field(default_factory=dict)
    _served_by: dict[str, None] = field(default_factory=dict)
    _tokens: dict[str, Any] = field(default_factory=dict)
    _estimate: Usage = field(default_factory=Usage)
    _message_id: str | None = None
    _fork: str | None = None
    """How far the subagent is that a prompt's /name started, for a skill with `context: fork`."""
    _fork_id: str | None = None
    _fork_replies: set[str | None] = field(default_factory=set)
    """The ids of its replies. They count as the agent's turns, since the main agent takes none."""

    def end(self, status: Status, reason: str = "", retry: bool = False) -> None:
        self.ending = self.ending or Failure(status, self.redact(reason), retry)

    @property
    def steps_so_far(self) -> list[Said | ToolCall]:
        """The steps, with the words of a block that is still arriving."""
        text = "".join(self._streaming)
        return [*self.steps, Said(text=text)] if text else list(self.steps)

    def take(self, data: dict[str, Any]) -> Message | None:
        """Records one line of Claude Code's output, and returns it parsed."""
        self.last_message_at = time.monotonic()
        if _belongs_in_trace(data):
            is_error = data.get("error") or data.get("is_error")
            self._trace.append(self.redact(compact(data)) if is_error else compact(data))
        match message := parse_message(data):
            case StreamEvent():
                self._stream(message.event)
            case AssistantMessage():
                self._assistant(message, data)
            case UserMessage(content=list(blocks)):
                for block in blocks:
                    if isinstance(block, ToolResultBlock) and block.tool_use_id in self._calls:
                        self._tool_result(block, data)
            case RateLimitEvent(rate_limit_info=limit):
                self._resets_at = limit.resets_at if limit.status == "rejected" else None
            case SystemMessage():
                self._system(message)
            case ResultMessage():
                self._result = message
                self._close_prompt(message, data)
        return message

    def _stream(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "message_start":
                self._report_repeat()
                self._reply_is_open = True
                self._tokens = dict(event["message"].get("usage") or {})
            case "content_block_delta":
                spoken = event["delta"].get("thinking", "") if self._shows_thinking else ""
                self._streaming.append(event["delta"].get("text", spoken))
            case "message_delta":
                self._estimate += usage_of(self.trial.model, self._tokens | (event.get("usage") or {}))
                self._tokens = {}
                if event["delta"].get("stop_reason") == "max_tokens" and self.trial.system == "bare":
                    self._end_at_output_limit()
                elif event["delta"].get("stop_reason") in ("max_tokens", "model_context_window_exceeded"):
                    self.send_event("spent", self._estimate.cost_usd)  # Claude Code resumes it, and no hook comes first

    def _end_at_output_limit(self) -> None:
        """Ends a bare trial at the output limit, with the reply so far. Claude Code would resume it three times."""
        if self.ending is None and len(self.replies) + 1 == len(self.trial.prompts):
            self.replies.append("".join([*self._reply_pieces, *self._streaming]))
            self._last_message = self.replies[-1]
            self.end("ok")

    def _report_repeat(self) -> None:
        """Reports the cost when Claude Code asks again after a cut, empty or refused reply. No hook comes before that."""
        self._keep_broken_text()
        if self._reply_is_open:
            self.send_event("spent", self._estimate.cost_usd)

    def _keep_broken_text(self) -> None:
        """Records what a cut or stalled stream had already said and used."""
        if text := "".join(self._streaming):
            self.steps.append(Said(text=text))
        if self._tokens:
            self._estimate += usage_of(self.trial.model, self._tokens)
        self._streaming, self._tokens = [], {}

    def _assistant(self, message: AssistantMessage, data: dict[str, Any]) -> None:
        main = message.parent_tool_use_id is None
        if message.error or message.model == "<synthetic>":
            # Claude Code's own words about a failure are not the agent's.
            self._api_error = message.error if main else self._api_error
            return
        self._models[message.model], self._unauthorized, self._retry_delay_s = None, 0, 0
        if main:
            self._served_by[message.model] = None
        elif str(message.parent_tool_use_id).startswith("forked-command-"):
            self._fork_replies.add(message.message_id)
        if "thinking_display" in data:
            self._shows_thinking = data["thinking_display"] == "updates"
        for index, block in enumerate(message.content):
            if isinstance(block, ThinkingBlock):
                # Speech between tool calls comes as thinking, and Claude Code shows it. Real thinking stays hidden.
                if block.thinking and (self._shows_thinking or index in data.get("narration_block_indexes", ())):
                    self._say(block.thinking, main)
                elif block.thinking and main:
                    self._streaming = []
            elif isinstance(block, TextBlock):
                self._say(block.text, main)
                if main:
                    # The result holds only the last piece of a reply that was resumed in a new message.
                    self._reply_pieces.append(("\n\n" if message.message_id == self._message_id else "") + block.text)
                    self._message_id, self._last_message = message.message_id, block.text
            elif isinstance(block, ToolUseBlock):
                self._calls[block.id] = len(self.steps)
                self.steps.append(tool_call(name=block.name, input=block.input))
                if main:
                    self._reply_pieces, self._message_id = [], None

    def _say(self, text: str, main: bool) -> None:
        if main:
            if (streamed := "".join(self._streaming)) not in text:
                self.steps.append(Said(text=streamed))
            self._streaming = []
        self.steps.append(Said(text=text))

    def _tool_result(self, block: ToolResultBlock, data: dict[str, Any]) -> None:
        index, text = self._calls[block.tool_use_id], _text(block)
        call, self._reply_is_open = self.steps[index], False
        assert isinstance(call, ToolCall)
        details: dict[str, Any] = next(
            (d for d in data.get("tool_result_meta", ()) if d["id"] == block.tool_use_id), {}
        )
        remedy = details.get("remedy") or {}
        if remedy.get("kind") == "api_error":
            text = self.redact(text)
            self._subagent_failed(remedy)
        elif block.is_error and (why := why_sandbox_failed(call.action.command, text)):
            self.end("outage", why, retry=True)
        elif problem := self.managed.problem_with_call(call.name, details.get("refused_by")):
            self.end("managed", problem)
        self.steps[index] = call.replace(output=text, failed=bool(block.is_error))

    def _subagent_failed(self, remedy: dict[str, Any]) -> None:
        """Ends the trial. The main agent would go on without the subagent's work, and be scored for the lack."""
        status = re.search(r"HTTP (\d{3})", remedy.get("details", ""))
        failure = self._failure(ApiError(int(status[1]) if status else None, remedy.get("message", "")))
        if status and status[1] == "404":
            failure = Failure("fatal", "The model that a subagent asked for is unknown or not open to this account.")
        if failure.status != "too_large":
            self.ending = self.ending or failure

    def _system(self, message: SystemMessage) -> None:
        if message.subtype == "init" and (problems := list(problems_at_init(self.trial, message.data))):
            self.end("contaminated", "; ".join(problems))
        elif message.data.get("tag") == "settings_not_in_effect":
            self.end("contaminated", "Claude Code discarded the settings that isolate the trial")
        elif message.subtype == "task_started" and self._is_forked_prompt(message.data):
            self._fork, self._fork_id = "running", message.data.get("task_id")
        elif message.subtype == "task_notification" and self._fork and message.data.get("task_id") == self._fork_id:
            self._fork = message.data.get("status")
        elif message.subtype == "api_retry":
            self._retry_delay_s = message.data.get("retry_delay_ms", 0) / 1000
            self.waited_s += self._retry_delay_s
            self.last_message_at += self._retry_delay_s
            self._unauthorized += message.data.get("error_status") == 401
            if self._unauthorized == 2:
                self.ending = self.ending or self._failure(ApiError(401, "HTTP 401."))
            self._report_repeat()
            self.send_event("throttled", 0)

    def _is_forked_prompt(self, task: dict[str, Any]) -> bool:
        is_command = str(task.get("description", "")).startswith("/") and not task.get("tool_use_id")
        return self.trial.slash_command and is_command and self._fork is None

    def _close_fork(self, answer: str) -> None:
        """Ends a prompt that a forked skill handled. Claude Code reports that as a success even if the API failed."""
        if self._fork != "completed":
            status = re.search(r"API Error: (\d{3})", answer)
            self.ending = self.ending or self._failure(ApiError(int(status[1]) if status else None, answer))
        elif self.ending is None:
            if self.steps[-1:] != [Said(text=answer)]:
                self.steps.append(Said(text=answer))
            self.replies.append(answer)
            self._last_message = answer

    def _failure(self, error: ApiError) -> Failure:
        error = replace(error, message=self.redact(error.message), resets_at=self._resets_at)
        return failure_of(error, self.trial.model, "--judge-model" if self.trial.answer_schema else "--model")

    def _close_prompt(self, result: ResultMessage, data: dict[str, Any]) -> None:
        detail = result.result or "; ".join(result.errors or []) or result.subtype
        if result.terminal_reason == "hook_stopped":
            self.end("ok")
        elif result.stop_reason == "refusal":
            self.end("refused", "The model refused.")
        elif result.stop_reason == "schema_enforcement_failed":
            self.end("outage", "The API cut a reply that did not fit its schema.", retry=True)
        elif self._api_error == "max_output_tokens" and result.is_error:
            self.end("output_limit", "The reply ran past the output limit.")
        elif result.terminal_reason == "prompt_too_long" and not self._served_by:
            self.end("too_large", "The first request was already too long for the model's context.")
        elif result.terminal_reason == "prompt_too_long":
            self.end("too_long", "The conversation outgrew the model's context.")
        elif result.subtype == "error_max_turns":
            self.end("max_turns", f"The agent used all {self.trial.max_turns} turns without answering.")
        elif result.subtype == "error_max_structured_output_retries":
            self.end("ok")
        elif result.is_error and self._api_error == "authentication_failed" and not result.api_error_status:
            self.end("fatal", f"Claude Code has no credentials that work. {NO_CREDENTIALS_FIX} It said: {detail[:400]}")
        elif result.is_error:
            kind, code = data.get("api_error_type") or "", data.get("api_error_code") or ""
            wait_s = self._retry_delay_s if result.api_error_status == 429 else 0
            self.ending = self.ending or self._failure(ApiError(result.api_error_status, detail, kind, code, wait_s))
        elif result.num_turns == 0 and self._fork:
            self._close_fork(result.result or "")
        elif result.num_turns == 0 and detail.startswith("Shell command"):
            self.end("bad_prompt", f"The skill did not load, because of one of its !`commands`. {detail[:400]}")
        elif result.num_turns == 0:
            self.end("bad_prompt", "Claude Code handled the prompt itself and never asked the model.")
        elif self.ending is None:
            self.replies.append("".join(self._reply_pieces))
        self._reply_pieces, self._api_error, self._reply_is_open = [], None, False
        self._fork = None

    def transcript(self) -> Transcript:
        self._keep_broken_text()
        ending = self.ending or Failure("ok", "")
        return Transcript(
            status=ending.status,
            error=ending.reason,
            retry=ending.retry,
            throttled=ending.throttled,
            wait_s=ending.wait_s,
            steps=tuple(self.steps),
            replies=tuple(self.replies),
            last_message=self._last_message,
            trace=tuple(self._trace),
            structured=self._result.structured_output if self._result else None,
            offered=self.offered,
            dropped_descriptions=self.dropped_descriptions,
            built_in_skills=self.built_in_skills,
            models=tuple(self._models),
            served_by=tuple(self._served_by),
            usage=self._usage(),
        )

    @property
    def has_total(self) -> bool:
        """Whether Claude Code lived to report the cost of everything that it did."""
        return self._result is not None and (self._result.total_cost_usd or 0) * 1.5 >= self._estimate.cost_usd

    def _usage(self) -> Usage:
        """Claude Code's own totals, which cover subagents; or our running count, for a trial that was killed."""
        if self._result is None or not self.has_total:
            return self._estimate
        models = list((self._result.model_usage or {}).values())
        cached = sum(model["cacheReadInputTokens"] for model in models)
        return Usage(
            input_tokens=cached + sum(model["inputTokens"] + model["cacheCreationInputTokens"] for model in models),
            cached_tokens=cached,
            output_tokens=sum(model["outputTokens"] for model in models),
            turns=(self._estimate.turns or self._result.num_turns) + len(self._fork_replies),
            cost_usd=self._result.total_cost_usd or 0,
        )


def _belongs_in_trace(data: dict[str, Any]) -> bool:
    """Whether Claude Code writes this line by default. Streaming, progress and a subagent's speech come on request."""
    if data.get("type") == "assistant" and data.get("parent_tool_use_id"):
        return any(block["type"] == "tool_use" for block in data["message"]["content"])
    return data.get("type") in ("assistant", "user", "result") or data.get("subtype") == "init"


def _text(block: ToolResultBlock) -> str:
    if isinstance(block.content, list):
        return "\n".join(str(part.get("text", f"[{part.get('type')}]")) for part in block.content)
    return block.content or ""
