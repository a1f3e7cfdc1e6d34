"""Adds the check to git's pre-commit hook, keeping whatever the hook already does."""

import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.system.disk import write_together
from skill_eval.system.git import git_line

MARK = b"# added by skill-eval install"
EARLIER = "pre-commit.before-skill-eval"
_SHELL = re.compile(rb"#![^\n]*\b(?:ba|da|z|k)?sh\b[^\n]*\n")


def install_hook(flags: Sequence[str]) -> Path:
    folder = git_line(Path.cwd(), "rev-parse", "--path-format=absolute", "--git-path", "hooks")
    if folder is None:
        raise UsageError("This is not a git repository. Run it inside the one that should get the hook.")
    hook = Path(folder) / "pre-commit"
    old = hook.read_bytes() if hook.is_file() else b""
    line = _line(flags)
    is_executable = sys.platform == "win32" or (hook.is_file() and hook.stat().st_mode & 0o100)
    if MARK in old and not hook.is_symlink():
        new = b"".join(line if MARK in text else text for text in old.splitlines(keepends=True))
    elif (shebang := _SHELL.match(old)) and is_executable and not hook.is_symlink():
        # At the top, because a hook may end in `exit` or `exec`; in place, because it may go by its own name.
        new = shebang[0] + line + old[shebang.end() :]
    else:
        new = b"#!/bin/sh\n" + line
        if old or hook.is_symlink():
            if hook.with_name(EARLIER).exists():
                raise UsageError(f"{hook.with_name(EARLIER)} is in the way. Merge it into {hook.name}, or remove it.")
            hook.rename(hook.with_name(EARLIER))
            new += f'earlier="$(dirname "$0")/{EARLIER}"\n[ ! -x "$earlier" ] || exec "$earlier" "$@"\n'.encode()
    write_together({hook: new})
    hook.chmod(0o755)
    return hook


def _line(flags: Sequence[str]) -> bytes:
    """The hook's line. It falls back to this Python, as a graphical git client often lacks the right PATH."""
    arguments = shlex.join(["precommit", *flags])
    fallback = f"{shlex.quote(Path(sys.executable).as_posix())} -P -m skill_eval {arguments}"
    line = f"if command -v skill-eval >/dev/null; then skill-eval {arguments}; else {fallback}; fi || exit $? "
    return line.encode() + MARK + b"\n"
