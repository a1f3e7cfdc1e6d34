"""Whether this machine can run Claude Code's Bash sandbox."""

import shutil
import subprocess
import sys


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
