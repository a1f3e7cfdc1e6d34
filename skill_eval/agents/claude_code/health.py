"""Free checks of what a run needs from this machine."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from skill_eval.agents.claude_code.access import NO_CREDENTIALS_FIX, Access, bundled_binary
from skill_eval.core.errors import UsageError

Health = tuple[bool, str]
"""Whether it works, and what was found or how to mend it."""


def why_inside_sandbox() -> str | None:
    """The message for a shell inside Claude Code's Bash sandbox, where model calls may hang until they time out."""
    if not os.environ.get("SANDBOX_RUNTIME"):
        return None
    return (
        "This shell is inside Claude Code's Bash sandbox, where skill-eval cannot reach the model. Run the command in "
        'your own terminal, or add "skill-eval *" to sandbox.excludedCommands in your Claude Code settings.'
    )


def refuse_inside_sandbox() -> None:
    if why := why_inside_sandbox():
        raise UsageError(why)


def _claude(access: Access, *arguments: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        env = access.environment(Path(folder)) | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        command = [str(bundled_binary()), *arguments]
        return subprocess.run(command, env=env, cwd=folder, capture_output=True, encoding="utf-8", timeout=60).stdout


def binary(access: Access) -> Health:
    try:
        if version := _claude(access, "--version").strip():
            return True, version
    except (OSError, subprocess.TimeoutExpired):
        pass
    return False, "The SDK's Claude Code does not start. Reinstall it: pip install --force-reinstall claude-agent-sdk"


def credentials(access: Access) -> Health:
    untried = "It was not tried, since that takes a request."
    if source := access.source:
        return True, f"From {source}. {untried}"
    try:
        if json.loads(_claude(access, "auth", "status", "--json"))["loggedIn"]:
            return True, f"From Claude Code's stored login. {untried}"
    except (OSError, subprocess.TimeoutExpired, ValueError, KeyError):
        pass
    return False, f"None found. {NO_CREDENTIALS_FIX}"
