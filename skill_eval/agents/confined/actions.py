"""What a call did, together with the calls that would have done the same in the terms that sets use."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from skill_eval.core.transcript import NamedCall, ToolAction

_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)


def full_path(path: object, cwd: Path | str) -> str:
    """Sets expect the full path in a call's input, as Claude Code writes it."""
    return posixpath.normpath(posixpath.join(Path(cwd).as_posix(), str(path).replace("\\", "/")))


def reading(path: str) -> ToolAction:
    return ToolAction(kind="read", paths=(path,), counts_as=_call("Read", file_path=path))


def finding_files(pattern: str, folder: str) -> ToolAction:
    calls = _call("Glob", pattern=pattern, path=folder)
    return ToolAction(kind="search", paths=(folder,), name_pattern=pattern, counts_as=calls)


def finding_text(pattern: str, folder: str) -> ToolAction:
    """It has no `text_pattern`, since the dialects differ. Any file in the folder then counts as seen."""
    return ToolAction(kind="search", paths=(folder,), counts_as=_call("Grep", pattern=pattern, path=folder))


def writing(path: str, text: str) -> ToolAction:
    return ToolAction(
        kind="write", paths=(path,), new_text=text, counts_as=_call("Write", file_path=path, content=text)
    )


def editing(path: str, old: str, new: str) -> ToolAction:
    calls = _call("Edit", file_path=path, old_string=old, new_string=new)
    return ToolAction(kind="write", paths=(path,), new_text=new, old_text=old, counts_as=calls)


def applying_diff(path: str, diff: str) -> ToolAction:
    lines = diff.splitlines()
    old, new = ("\n".join(line[1:] for line in lines if line[:1] in (" ", sign)) for sign in "-+")
    return editing(path, old, new)


def applying_patch(patch: str, cwd: Path) -> ToolAction:
    """A patch in the form that OpenAI's models write, which may change several files."""
    _, *parts = _PATCHED_FILE.split(patch)
    actions = []
    for verb, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        action = applying_diff(full_path(name.strip(), cwd), body)
        actions.append(writing(action.paths[0], f"{action.new_text}\n") if verb == "Add" else action)
    return all_of(actions) if actions else ToolAction(kind="write", counts_as=_call("Edit"))


def running(command: str, in_background: bool = False) -> ToolAction:
    return ToolAction(
        kind="run", command=command, in_background=in_background, counts_as=_call("Bash", command=command)
    )


def loading(skill: str) -> ToolAction:
    return ToolAction(kind="load_skill", skill=skill, counts_as=_call("Skill", skill=skill))


def delegating(task: str) -> ToolAction:
    return ToolAction(kind="delegate", counts_as=(*_call("Agent", prompt=task), *_call("Task", prompt=task)))


def calling_other(name: str, arguments: Mapping[str, Any], servers: Iterable[str], prefix: str = "") -> ToolAction:
    """A call of any other tool. The program names an MCP tool with its `prefix`, the server, an underscore and the tool."""
    for server in sorted(servers, key=len, reverse=True):
        if name.startswith(start := f"{prefix}{server}_"):
            call = NamedCall(name=f"mcp__{server}__{name.removeprefix(start)}", input=dict(arguments))
            return ToolAction(kind="other", counts_as=(call,))
    return ToolAction(kind="other")


def all_of(actions: list[ToolAction]) -> ToolAction:
    """Several writes, or several reads and searches, as the one call that they were."""
    first = actions[0]
    if len(actions) == 1:
        return first
    joined = ToolAction(
        kind=first.kind if all(action.kind == first.kind for action in actions) else "search",
        paths=tuple(path for action in actions for path in action.paths),
        counts_as=tuple(call for action in actions for call in action.counts_as),
    )
    if first.kind != "write":
        return joined
    new, old = "\n".join(each.new_text or "" for each in actions), "\n".join(each.old_text or "" for each in actions)
    return joined.replace(new_text=new, old_text=old)


def with_exit_code(output: str, code: int | None) -> str:
    """A command's output as checks and the search for obstacles expect it."""
    return f"Exit code {code}\n{output}" if code else output


def _call(name: str, /, **arguments: str) -> tuple[NamedCall, ...]:
    return (NamedCall(name=name, input=dict(arguments)),)
