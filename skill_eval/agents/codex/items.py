"""Turns the items that Codex reports into steps. It reads, searches and loads skills through its shell."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skill_eval.agents.confined import actions
from skill_eval.content.shell.commands import commands_in
from skill_eval.core.transcript import Said, ToolAction, ToolCall
from skill_eval.core.trial import Trial

Item = dict[str, Any]
_READERS = {"cat", "head", "tail", "nl", "sed", "ls", "rg", "grep", "find", "wc", "cd", "pwd", "<", ">&"}
_SED_WRITES = re.compile(r"-\w*i\S*|--in-place.*|.*\bw .*")
_SEARCH_DOES_MORE = re.compile(r"-delete|-f(print|ls).*|-exec.*|-ok.*|--pre.*")
_FAILED_PATCH = re.compile(r"^apply_patch verification failed: .*", re.MULTILINE)
_FRONTMATTER = re.compile(r"\bdescription:")


@dataclass
class ItemReader:
    trial: Trial
    workspace: Path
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
        action = self._reads(script, item) or actions.running(script, in_background=not is_done)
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

    def _reads(self, script: str, item: Item) -> ToolAction | None:
        """The action of a script that does nothing but read and search. Codex's summary leaves out what follows a pipe."""
        if not all(map(_only_reads, commands_in(script))):
            return None
        parts = []
        for part in item["commandActions"]:
            path = actions.full_path(part.get("path") or ".", item["cwd"])
            if part["type"] == "read":
                parts.append(actions.reading(path))
            elif part["type"] == "search":
                parts.append(actions.finding_text(part.get("query") or "", path))
            elif part["type"] == "listFiles":
                parts.append(actions.finding_files("*", path))
            else:
                return None
        if not parts:
            return None
        action = actions.all_of(parts).replace(command=script)
        as_shell = actions.running(script).counts_as if self.trial.runs_commands else ()
        return action.replace(counts_as=(*action.counts_as, *as_shell))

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


def failed_patches(output: str | list[Item]) -> list[ToolCall]:
    """A patch that does not fit its file becomes no item. It shows only in what the model is told."""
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


def _only_reads(command: list[str]) -> bool:
    program, *arguments = command
    if program == ">":
        return arguments == ["/dev/null"]
    does_more = _SED_WRITES if program == "sed" else _SEARCH_DOES_MORE
    return program in _READERS and not any(map(does_more.fullmatch, arguments))
