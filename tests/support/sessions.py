"""Session files: recorded by the real Claude Code against the scripted server, or built line by line in its format."""

import json
import os
import subprocess
import uuid
from pathlib import Path

import claude_agent_sdk

CLAUDE = Path(claude_agent_sdk.__file__).parent / "_bundled" / ("claude.exe" if os.name == "nt" else "claude")
QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}


def script(server, *replies):
    """Has the server give these replies in turn, and then say that it is done."""
    left = list(replies)
    server.agent = lambda request: left.pop(0) if left else "Done."


def talk(project, content, *flags, cwd=None):
    """Sends one message to the real Claude Code, which keeps its session under the project's temporary home."""
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    permissions = ["--permission-mode", "acceptEdits", "--allowedTools", "Read,Grep,Glob,Skill,Agent,Bash"]
    done = subprocess.run(
        [CLAUDE, "-p", *streams, *permissions, *flags],
        input=json.dumps({"type": "user", "message": {"role": "user", "content": content}}) + "\n",
        cwd=cwd or project.root,
        env=project.env | QUIET,
        capture_output=True,
        encoding="utf-8",
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


class Log:
    """A session that is built line by line, for what only an editor, a terminal or another system would write."""

    def __init__(self, cwd):
        self.cwd, self.entries, self.last = str(cwd), [], None

    def add(self, kind, **keys):
        entry = {"parentUuid": self.last, "type": kind, "uuid": str(uuid.uuid4()), "cwd": self.cwd, **keys}
        self.entries.append({"timestamp": f"2026-01-01T00:00:00.{len(self.entries):06}Z", **entry})
        self.last = entry["uuid"]
        return self

    def user(self, content, **keys):
        return self.add("user", message={"role": "user", "content": content}, **keys)

    def reply(self):
        return self.add("assistant", message={"id": str(uuid.uuid4()), "content": [{"type": "text", "text": "Done."}]})

    def call(self, tool, arguments, output="", data=None, failed=False, **keys):
        use = {"type": "tool_use", "id": str(uuid.uuid4()), "name": tool, "input": arguments}
        self.add("assistant", message={"id": use["id"], "content": [use]}, **keys)
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": output, "is_error": failed}
        return self.user([result], toolUseResult=data, **keys)

    def read(self, path, content, start=1, total=None):
        file = {"content": content, "startLine": start, "totalLines": total or content.count("\n") + 1}
        return self.call("Read", {"file_path": str(path)}, data={"type": "text", "file": file})

    @property
    def text(self):
        return "".join(json.dumps(entry) + "\n" for entry in self.entries)

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.text.encode())
        return path
