"""The sandbox for commands: whether this machine can run it, and what a command sees in it."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

SHARED_TMP = Path("/tmp")
USERS_FOLDERS = tuple(map(Path, ("/home", "/root", "/mnt", "/media", "/srv")))
"""Where people keep their files. An agent's commands see none of these."""


@dataclass(frozen=True)
class Sandbox:
    """A command in it has no network, cannot see `hidden`, and can change only what is writable."""

    hidden: Collection[Path]
    writable: Collection[Path]
    readable: Collection[Path] = ()
    """Read-only, also inside a folder that is hidden or writable."""
    replaced: Mapping[Path, Path] = field(default_factory=dict)
    """Folders in whose place a command finds another, writable one. Only Linux can do that."""

    def command(self) -> list[str]:
        """The words that go before a command."""
        return self._for_macos() if sys.platform == "darwin" else self._for_linux()

    def _for_linux(self) -> list[str]:
        # /run holds the sockets of the machine's services. NixOS keeps its programs there too.
        mounts = {path: ["--tmpfs", path] for path in (*self.hidden, Path("/run")) if path.is_dir()}
        mounts |= {path: ["--ro-bind-try", path, path] for path in (*self.readable, Path("/run/current-system"))}
        mounts |= {path: ["--bind-try", path, path] for path in self.writable}
        mounts |= {path: ["--bind", other, path] for path, other in self.replaced.items()}
        words = [shutil.which("bwrap") or "bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        words += ["--cap-drop", "ALL", "--unshare-net", "--unshare-pid", "--unshare-ipc"]
        words += ["--new-session", "--die-with-parent"]
        # A folder is sorted before what is in it, so the innermost rule counts.
        return words + [str(word) for path in sorted(mounts) for word in mounts[path]]

    def _for_macos(self) -> list[str]:
        def rules(rule: str, paths: Collection[Path]) -> str:
            return "".join(f"({rule} (subpath {json.dumps(str(path), ensure_ascii=False)}))" for path in paths)

        profile = '(version 1)(allow default)(deny network*)(deny file-write*)(allow file-write* (subpath "/dev"))'
        profile += rules("deny file-read-data", self.hidden) + rules("allow file-read*", self.readable)
        return ["sandbox-exec", "-p", profile + rules("allow file*", self.writable)]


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


def why_no_program_sandbox() -> str | None:
    """The same for the sandbox around an agent's whole program."""
    if not sys.platform.startswith("linux"):
        return "That needs Linux. Run skill-eval under WSL2, or in a virtual machine."
    return why_no_sandbox()


def hidden_roots(paths: Collection[Path]) -> tuple[Path, ...]:
    """The outermost folders that a sandbox has to hide. The model may be told them, so an inner one would give a name away."""
    always = (Path(tempfile.gettempdir()), Path.home())
    real = {path.resolve() for path in (*paths, *always) if path.exists()} - {Path("/")}
    return tuple(sorted(path for path in real if not any(parent in real for parent in path.parents)))
