"""Whether this machine can run a sandbox for commands, and what the sandbox hides."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path


def why_no_sandbox() -> str | None:
    """The cause and its remedy, or None when the sandbox works."""
    if sys.platform == "darwin":
        return None if shutil.which("sandbox-exec") else "sandbox-exec is not on PATH. Add /usr/bin to PATH."
    if not sys.platform.startswith("linux"):
        return "Claude Code has no sandbox on this system. Run skill-eval under WSL2."
    if missing := [name for name in ("bwrap", "socat") if not shutil.which(name)]:
        return f"{' and '.join(missing)} not found. Install bubblewrap and socat: sudo apt-get install bubblewrap socat"
    tried = subprocess.run(
        ["bwrap", "--ro-bind", "/", "/", "--unshare-net", "--unshare-pid", "/bin/sh", "-c", ":"],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if tried.returncode:
        return f"bubblewrap cannot start ({tried.stderr.strip()}). Allow unprivileged user namespaces on this machine."
    return None


def hidden_roots(paths: Collection[Path]) -> tuple[Path, ...]:
    """The outermost folders that a sandbox has to hide. The model is told them, so an inner one would give a name away."""
    always = (Path(tempfile.gettempdir()), Path.home())
    real = {path.resolve() for path in (*paths, *always) if path.exists()} - {Path("/")}
    return tuple(sorted(path for path in real if not any(parent in real for parent in path.parents)))
