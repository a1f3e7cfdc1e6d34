"""Turns the items that Codex reports into steps. It reads, searches and loads skills through its shell."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skill_eval.agents.codex.scripts import action_of
from skill_eval.agents.confined import actions
from skill_eval.core.question import parse_answer
from skill_eval.core.transcript import Said, ToolAction, ToolCall
from skill_eval.core.trial import Trial

Item = dict[str, Any]
_FAILED_PATCH = re.compile(r"^apply_patch verification failed: .*", re.MULTILINE)
_FRONTMATTER = re.compile(r"\bdescription:")


@dataclass
class ItemReader:
    trial: Trial
    skills: Mapping[str, Path]
    _running: dict[str, Item] = field(default_factory=dict)

    def steps_of(self, item: Item, is_done: bool) -> list[Said | ToolCall]:
        match item["type"]:
            case "agentMessage":
                return [Said(text=item["text"])] if item["text"] else []
            case "commandExecution":
                self._running[item["id"]] = item
                return [*self._command(item, is_done)]
            case "fileChange":
                return [_file_change(item, is_done)]
            case "imageView":
                path = item["path"]
                return [
                    ToolCall(name="view_image", input={"path": path}, output="[image]", action=actions.reading(path))
                ]
            case "mcpToolCall":
                return [self._mcp_call(item, is_done)]
        return []

    def steps_with_more_output(self, item_id: str, output: str) -> list[ToolCall]:
        """The model can read the output of a command that never ends."""
        if not (item := self._running.get(item_id)):
            return []
        item["aggregatedOutput"] = (item.get("aggregatedOutput") or "") + output
        return self._command(item, is_done=item["status"] != "inProgress")

    def _command(self, item: Item, is_done: bool) -> list[ToolCall]:
        script, output = _script_of(item["command"]), item.get("aggregatedOutput")
        action = action_of(script, item["cwd"], self.trial.runs_commands, in_background=not is_done)
        if is_done:
            output = actions.with_exit_code(output or "", item.get("exitCode"))
        # For a search, exit code 1 says only that nothing was found.
        found_nothing = action.kind == "search" and item.get("exitCode") == 1 and not item.get("aggregatedOutput")
        failed = is_done and item["status"] != "completed" and not found_nothing
        call = ToolCall(name="exec_command", input={"cmd": script}, output=output, failed=failed, action=action)
        loads = [
            call.replace(output="", failed=False, action=actions.loading(name)) for name in self._loaded(script, item)
        ]
        if len(loads) == 1 and action.kind == "read" and len(action.paths) == 1:
            return [loads[0].replace(output=output)]
        return [call, *loads]

    def _loaded(self, script: str, item: Item) -> list[str]:
        """The skills whose SKILL.md the command showed to the model."""
        if "SKILL.md" not in script or not _FRONTMATTER.search(item.get("aggregatedOutput") or ""):
            return []
        text = f"{item['cwd']}/ {script}"
        built_in = re.findall(r"/\.system/([\w.-]+)", text)
        installed = [name for name in self.skills if re.search(rf"(?<!\.system)/{re.escape(name)}(?![\w.-])", text)]
        return [*installed, *(f"{name} (built in)" for name in built_in)]

    def _mcp_call(self, item: Item, is_done: bool) -> ToolCall:
        name, arguments = f"mcp__{item['server']}__{item['tool']}", item.get("arguments") or {}
        texts = [str(part.get("text", "")) for part in (item.get("result") or {}).get("content", ())]
        output = "\n".join(texts) or (item.get("error") or {}).get("message", "")
        return ToolCall(
            name=name,
            input=arguments,
            output=output if is_done else None,
            failed=item["status"] == "failed",
            action=ToolAction(kind="other"),
        )


def calls_without_an_item(raw: Item) -> list[ToolCall]:
    """The start of a subagent, and a patch that does not fit its file, show only in the model's own conversation."""
    if raw["type"] == "function_call" and raw["name"] == "spawn_agent":
        arguments = parse_answer(raw["arguments"]) or {}
        action = actions.delegating(str(arguments.get("message", "")))
        return [ToolCall(name="spawn_agent", input=arguments, output="The subagent was started.", action=action)]
    output = raw.get("output") or ""
    text = output if isinstance(output, str) else "\n".join(part.get("text", "") for part in output)
    action = actions.applying_patch("", Path())
    return [
        ToolCall(name="apply_patch", input={}, output=error, failed=True, action=action)
        for error in _FAILED_PATCH.findall(text)
    ]


def typed_into_command(text: str) -> ToolCall:
    """The command that is running may be a shell, so what is typed into it counts as a script."""
    return ToolCall(
        name="write_stdin", input={"chars": text}, output="", action=actions.running(text, in_background=True)
    )


def _file_change(item: Item, is_done: bool) -> ToolCall:
    changes = []
    for change in item["changes"]:
        path, diff = change["path"], change["diff"]
        if change["kind"]["type"] == "add":
            changes.append(actions.writing(path, diff))
        elif change["kind"]["type"] == "delete":
            changes.append(actions.editing(path, diff, ""))
        else:
            changes.append(actions.applying_diff(path, diff))
    failed = is_done and item["status"] != "completed"
    output = "The patch could not be applied." if failed else "The patch was applied."
    return ToolCall(
        name="apply_patch",
        input={"changes": item["changes"]},
        output=output if is_done else None,
        failed=failed,
        action=actions.all_of(changes) if changes else ToolAction(kind="write"),
    )


def _script_of(command: str) -> str:
    """What the model wrote, without the call of the shell that Codex puts around it."""
    with suppress(ValueError):
        if len(words := shlex.split(command)) == 3 and words[1] in ("-c", "-lc"):
            return words[2]
    return command
