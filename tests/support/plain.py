"""Claude Code as an author runs it in their own project, to compare trials with."""

import json
import subprocess

from skill_eval.agents.claude_code.access import bundled_binary


def plain_requests(project, server, prompt, *flags):
    """The requests of one prompt. The server's list is left empty."""
    command = [bundled_binary(), "-p", "--model", "sonnet", "--input-format", "stream-json"]
    command += ["--output-format", "stream-json", "--verbose", "--setting-sources", "project", *flags]
    quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}
    line = json.dumps({"type": "user", "message": {"role": "user", "content": prompt}})
    server.requests.clear()
    options = {"cwd": project.root, "env": project.env | quiet, "capture_output": True, "encoding": "utf-8"}
    subprocess.run(command, input=f"{line}\n", timeout=240, check=True, **options)
    requests = list(server.requests)
    server.requests.clear()
    return requests
