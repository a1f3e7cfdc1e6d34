"""Sets up .venv in this clone and runs one job in it: `python3 dev.py demo`, `test` or `lint`."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BIN = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
JOBS = {
    "demo": ("local", [["skill-eval", "run", "skills/brief", "--local"]]),
    "test": ("dev,local,codex", [["pytest"]]),
    "lint": ("dev,local,codex", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]),
}


def install(extras: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + extras.encode()).hexdigest()
    stamp = BIN.parent / f"installed-{wanted[:16]}"
    if not stamp.exists():
        print("Installing skill-eval into .venv ...", flush=True)
        venv.create(BIN.parent, with_pip=True)
        subprocess.run([BIN / "python", "-m", "pip", "install", "--quiet", "-e", f".[{extras}]"], cwd=ROOT, check=True)
        stamp.touch()


def main() -> int | str:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before pip can say so
        return "skill-eval needs Python 3.11 or newer."
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        return f"Usage: python3 dev.py {'|'.join(JOBS)} [more arguments]"
    extras, commands = JOBS[sys.argv[1]]
    try:
        install(extras)
    except subprocess.CalledProcessError:
        return "The install failed; the cause is above. On Debian or Ubuntu it needs the python3-venv package."
    for program, *arguments in commands:
        if code := subprocess.run([BIN / program, *arguments, *sys.argv[2:]], cwd=ROOT).returncode:
            return code
    return 0


if __name__ == "__main__":
    sys.exit(main())
