"""How each agent's model spells a tool call."""

import json
import re
import shlex


def _patch(do):
    if do.what == "write":
        lines = [f"*** Add File: {do.arguments['path']}", *(f"+{line}" for line in do.arguments["text"].splitlines())]
    else:
        lines = [f"*** Update File: {do.arguments['path']}", "@@", f"-{do.arguments['old']}", f"+{do.arguments['new']}"]
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"])


def _codex_skill_file(request, name):
    """Where the listing says that a skill is, or would be."""
    root = re.search(r"`r\d+` = `(\S+/\.agents/skills)`", request.text)
    return f"{root[1] if root else '.agents/skills'}/{name}/SKILL.md"


def codex(do, request):
    """Its current models call every tool from JavaScript. Older ones call them directly."""
    given = dict(do.arguments)
    match do.what:
        case "read":
            name, value = "exec_command", {"cmd": f"cat {shlex.quote(given['path'])}"}
        case "search":
            name, value = "exec_command", {"cmd": shlex.join(["rg", "-n", given["pattern"], given["path"]])}
        case "load":
            name, value = "exec_command", {"cmd": f"sed -n '1,200p' {_codex_skill_file(request, given['skill'])}"}
        case "run":
            name, value = "exec_command", {"cmd": given.pop("command"), **given}
        case "delegate":
            return "spawn_agent", {"task_name": "helper", "message": given["task"], "fork_turns": "none"}
        case "type":
            start = "const s = await tools.exec_command({cmd: 'bash', tty: true, yield_time_ms: 250});"
            typed = f"await tools.write_stdin({{session_id: s.session_id, chars: {json.dumps(given['text'])}}})"
            return "exec", f"{start} text(({typed}).output);"
        case "use":
            name, value = f"mcp__{given['server']}__{given['tool']}".replace("-", "_"), given["input"]
        case _:
            name, value = "apply_patch", _patch(do)
    if name == "exec_command":
        value = {"yield_time_ms": 30_000} | value
    if "exec" in request.tools:
        return "exec", f"const r = await tools.{name}({json.dumps(value)}); text(r.output ?? r);"
    return name, value


def gemini(do, request):
    given = do.arguments
    match do.what:
        case "read":
            return "read_file", {"file_path": given["path"]}
        case "search":
            return "grep_search", {"pattern": given["pattern"], "dir_path": given["path"]}
        case "write":
            return "write_file", {"file_path": given["path"], "content": given["text"]}
        case "edit":
            change = {"old_string": given["old"], "new_string": given["new"], "instruction": "Change the line."}
            return "replace", {"file_path": given["path"], **change}
        case "run":
            return "run_shell_command", {"command": given["command"]}
        case "load":
            return "activate_skill", {"name": given["skill"]}
        case "delegate":
            return "invoke_agent", {"agent_name": "generalist", "prompt": given["task"]}
    return f"mcp_{given['server']}_{given['tool']}", given["input"]


def opencode(do, request):
    given = do.arguments
    match do.what:
        case "read":
            return "read", {"filePath": given["path"]}
        case "search":
            return "grep", given
        case "write" | "edit" if "apply_patch" in request.tools:
            return "apply_patch", {"patchText": _patch(do)}
        case "write":
            return "write", {"filePath": given["path"], "content": given["text"]}
        case "edit":
            return "edit", {"filePath": given["path"], "oldString": given["old"], "newString": given["new"]}
        case "run":
            return "bash", {"command": given["command"]}
        case "load":
            return "skill", {"name": given["skill"]}
        case "delegate":
            return "task", {"description": "Help", "prompt": given["task"], "subagent_type": "general"}
    return f"{given['server']}_{given['tool']}", given["input"]


def claude(do, request):
    given = do.arguments
    path = given.get("path", "")
    path = path if path.startswith("/") else f"{request.cwd}/{path}"
    match do.what:
        case "read":
            return "Read", {"file_path": path}
        case "search":
            return "Grep", {"pattern": given["pattern"], "path": path, "output_mode": "content"}
        case "write":
            return "Write", {"file_path": path, "content": given["text"]}
        case "edit":
            return "Edit", {"file_path": path, "old_string": given["old"], "new_string": given["new"]}
        case "run":
            return "Bash", {"command": given["command"]}
        case "load":
            return "Skill", {"skill": given["skill"]}
        case "delegate":
            return "Agent", {"description": "Help", "prompt": given["task"], "subagent_type": "general-purpose"}
    return f"mcp__{given['server']}__{given['tool']}", given["input"]


def spelt(do, request):
    """The tool's name and its input, for the program that sent the request."""
    sender = request.headers["user-agent"].lower()
    return next(dialect for dialect in (opencode, codex, gemini, claude) if dialect.__name__ in sender)(do, request)
