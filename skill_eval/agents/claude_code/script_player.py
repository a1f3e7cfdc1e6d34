"""Plays a trial's script: the user's answers and approvals, what mocks expect, and the stop at a fired skill."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import regex
from claude_agent_sdk import (
    HookContext,
    HookInput,
    HookJSONOutput,
    HookMatcher,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
)

from skill_eval.agents.claude_code.tools import WRITE_TOOLS
from skill_eval.agents.shared.played_user import PlayedUser
from skill_eval.core.record import compact
from skill_eval.core.transcript import RECORDED, Status, names_skill
from skill_eval.core.trial import Trial
from skill_eval.execution.fixture_copies import unshare
from skill_eval.execution.mocks import PATTERN_LIMIT_S, SLOW_PATTERN, violation


class ScriptPlayer:
    def __init__(self, trial: Trial, end: Callable[[Status, str], None], user: PlayedUser | None = None) -> None:
        self._trial, self._end, self._user = trial, end, user

    def hooks(self) -> dict[Any, list[HookMatcher]]:
        trial = self._trial
        is_needed = trial.stop_when_fired or trial.approvals or trial.mocks or trial.shares_files
        return {"PreToolUse": [HookMatcher(hooks=[self._before_tool])]} if is_needed else {}

    async def _before_tool(self, data: HookInput, tool_use_id: str | None, context: HookContext) -> HookJSONOutput:
        call: Any = data
        tool, arguments, trial = call["tool_name"], call["tool_input"], self._trial
        if (
            trial.stop_when_fired
            and tool == "Skill"
            and any(names_skill(str(arguments.get("skill", "")), s) for s in trial.skills)
        ):
            return _denial(RECORDED, stop=True)
        try:
            for mock in trial.mocks:
                if mock.name == tool and (problem := violation(mock, arguments)):
                    self._end("aborted", f"The call of {mock.name} breaks its mock's `expect`: {problem}.")
                    return _denial("aborted", stop=True)
            if tool in WRITE_TOOLS and trial.shares_files:
                path = Path(call["cwd"], str(arguments.get("file_path") or arguments.get("notebook_path"))).resolve()
                if path.is_relative_to(Path(call["cwd"]).resolve()):
                    unshare(path)
            for approval in trial.approvals:
                if approval.tool.lower() == tool.lower() and _found(approval.input_match, compact(arguments)):
                    return {} if approval.allow else _denial(approval.message)
        except TimeoutError:  # a hook that raises would let the tool run
            self._end("unanswered", SLOW_PATTERN)
            return _denial("aborted", stop=True)
        except (OSError, ValueError, RuntimeError) as error:
            self._end("outage", f"A file of the fixture could not be copied: {type(error).__name__}.")
            return _denial("aborted", stop=True)
        return {}

    async def answer(
        self, arguments: dict[str, Any], context: ToolPermissionContext
    ) -> PermissionResultAllow | PermissionResultDeny:
        questions = arguments.get("questions", [])
        answers = self._scripted_answers([str(asked.get("question", "")) for asked in questions])
        if answers is not None and self._user:
            answers = await self._user.answer(questions, answers, context.tool_use_id)
        if answers is None:
            return PermissionResultDeny(message="The user has left.", interrupt=True)
        return PermissionResultAllow(updated_input={**arguments, "answers": answers})

    def _scripted_answers(self, questions: list[str]) -> dict[str, str] | None:
        """The answers that the script has. None if it lacks one that nobody else can give: the trial is then ended."""
        answers = {}
        for question in questions:
            try:
                scripted = next((each for each in self._trial.answers if _found(each.question, question)), None)
            except TimeoutError:
                self._end("unanswered", SLOW_PATTERN)
                return None
            if scripted:
                answers[question] = scripted.answer
            elif self._user is None:
                self._end("unanswered", f"The agent asked a question that the script does not answer: {question[:300]}")
                return None
        return answers


def _found(pattern: str | None, text: str) -> bool:
    return bool(regex.search(pattern or "", text, timeout=PATTERN_LIMIT_S))


def _denial(reason: str, stop: bool = False) -> HookJSONOutput:
    """Denies a call. Ending a trial takes both: a denial lets the model go on, and a stop still runs a forked skill."""
    return {
        "continue_": not stop,
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        },
    }
