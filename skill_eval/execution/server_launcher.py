"""Runs a stdio MCP server with exactly the variables that it is given, and records its errors and its end.

An agent's program would hand a server its own environment, with the model's credentials in it, and would
silently start again one that died. This file is run by its path, so it imports nothing of the package.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

LAUNCH_FILE, ERRORS_FILE, END_FILE = "launch.json", "errors.log", "end.txt"


def _run(folder: Path) -> str:
    """Runs the server on this process's input and output. Returns how it ended, in words."""
    launch = json.loads((folder / LAUNCH_FILE).read_bytes())
    program = shutil.which(launch["command"], path=launch["env"].get("PATH"))
    if program is None:
        return f"Its program, {launch['command']}, was not found or is not executable."
    try:
        with (folder / ERRORS_FILE).open("ab") as errors:
            done = subprocess.run([program, *launch["args"]], cwd=launch["cwd"], env=launch["env"], stderr=errors)
    except (OSError, ValueError) as error:
        return f"Its program could not be run: {error}."
    if done.returncode < 0:
        return f"It was killed by signal {-done.returncode}."
    return f"It exited with code {done.returncode}."


def main(folder: Path) -> None:
    if not (folder / END_FILE).exists():
        draft = folder / f"{END_FILE}.tmp"
        draft.write_bytes(_run(folder).encode(errors="replace"))
        draft.replace(folder / END_FILE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
