"""Installs a set's Python and Node packages, once for each list of them, with pip and npm as the user has set them up."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.core.files import as_text
from skill_eval.core.record import digest
from skill_eval.core.text import quoted
from skill_eval.core.toolbox import Packages, Toolbox
from skill_eval.core.wording import listed
from skill_eval.storage.store import cache_folder
from skill_eval.system.disk import remove_tree, write_together
from skill_eval.system.stamps import stamps

INSTALL_LIMIT_S = 1800
SHOWN_CHARACTERS = 1500
VENV_PROGRAMS = "Scripts" if os.name == "nt" else "bin"
RECORD = "installed.json"
"""Lists what a folder holds. It is written last, so a folder without it is a build that broke off."""
# An install script is somebody else's code, so it does not get the model's credentials. The rest would make a
# package of the user's look installed, or send ours elsewhere.
_WITHHELD = re.compile(
    r"(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|OPENCODE|OPENROUTER)\w*|GOOGLE_\w*API_KEY"
    r"|PYTHON(PATH|HOME)|VIRTUAL_ENV|PIP_(USER|TARGET|PREFIX|ROOT|PYTHON)"
)


@dataclass(frozen=True)
class Ecosystem:
    key: str
    """The setup key that lists its packages."""
    runtime: Callable[[], str]
    """Names the interpreter, since what is compiled for one does not suit another."""
    install: Callable[[Packages, Path], list[str]]
    """Installs into an empty folder, and lists the exact versions."""


def packages_folder() -> Path:
    return cache_folder().resolve() / "packages"


def installed(toolbox: Toolbox, say: Callable[[str], None] = lambda line: None) -> Toolbox:
    """The toolbox with its exact versions, which are installed first if they are not in the cache. Raises UsageError."""
    return toolbox.replace(python=_installed(PYTHON, toolbox.python, say), node=_installed(NODE, toolbox.node, say))


def if_installed(toolbox: Toolbox) -> Toolbox | None:
    """What `installed` would give, if it has nothing to install; otherwise None."""
    found = {}
    for ecosystem, packages in ((PYTHON, toolbox.python), (NODE, toolbox.node)):
        if packages.is_empty:
            continue
        if (versions := _versions_in(folder_of(ecosystem, packages, packages_folder()))) is None:
            return None
        found[ecosystem.key] = packages.replace(installed=packages.installed or versions)
    return toolbox.replace(**found)


def prune_packages(unused_days: float, dry_run: bool = False) -> tuple[int, int]:
    """Removes the installs that no run has used for that long. Returns their number and their bytes."""
    cutoff, count, size = time.time() - unused_days * 86400, 0, 0
    for record in packages_folder().glob(f"*/{RECORD}"):
        if record.stat().st_mtime <= cutoff:
            count, size = count + 1, size + sum(stamp.size for _, stamp in stamps(record.parent))
            if not dry_run:
                record.unlink()
                remove_tree(record.parent)
    return count, size


def folder_of(ecosystem: Ecosystem, packages: Packages, root: Path) -> Path:
    """Where the packages are installed. Versions that another machine chose may need a folder of their own."""
    name = digest(packages.wanted, packages.inline, ecosystem.runtime(), sys.platform, platform.machine())[:16]
    folder = root / f"{ecosystem.key}-{name}"
    if not packages.installed or _versions_in(folder) == packages.installed:
        return folder
    return root / f"{ecosystem.key}-{digest(name, packages.installed)[:16]}"


def _versions_in(folder: Path) -> tuple[str, ...] | None:
    try:
        return tuple(json.loads((folder / RECORD).read_bytes()))
    except (OSError, ValueError):
        return None


def _installed(ecosystem: Ecosystem, packages: Packages, say: Callable[[str], None]) -> Packages:
    if packages.is_empty:
        return packages
    from filelock import FileLock  # `check` installs nothing, and should not wait for this import

    folder = folder_of(ecosystem, packages, packages_folder())
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if (versions := _versions_in(folder)) is None:
                versions = _build(ecosystem, packages, folder, say)
            (folder / RECORD).touch()  # `prune` goes by this time
    except OSError as error:
        raise UsageError(
            f"The `{ecosystem.key}` packages could not be installed: {error.strerror}. "
            "Set SKILL_EVAL_CACHE to a folder that you can write to."
        ) from error
    return packages.replace(installed=packages.installed or versions)


def _build(ecosystem: Ecosystem, packages: Packages, folder: Path, say: Callable[[str], None]) -> tuple[str, ...]:
    names = [*packages.wanted, *(each for script in packages.inline for each in script)]
    what = _without_passwords(listed([name.split()[0] for name in dict.fromkeys(names) if not name.startswith("-")]))
    say(f"Installing {what or 'an empty Python environment'}, for this run and later ones.")
    remove_tree(folder)
    folder.mkdir()
    try:
        versions = tuple(sorted(ecosystem.install(packages, folder)))
    except _InstallerFailed as failure:
        remove_tree(folder)
        raise UsageError(
            f"The `{ecosystem.key}` packages ({what}) could not be installed. "
            f"Mend their names and versions, or the installer's index settings.\n{quoted(str(failure))}"
        ) from failure
    write_together({folder / RECORD: json.dumps(versions).encode()})
    return versions


class _InstallerFailed(Exception):
    """Holds the end of what the installer printed."""


def _run(command: Sequence[str | Path], folder: Path) -> str:
    variables = {name: value for name, value in os.environ.items() if not _WITHHELD.fullmatch(name)}
    try:
        done = subprocess.run(
            command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=INSTALL_LIMIT_S
        )
    except subprocess.TimeoutExpired as error:
        raise _InstallerFailed(f"The installer ran for over {INSTALL_LIMIT_S} s.") from error
    if done.returncode:
        raise _InstallerFailed(_without_passwords(as_text(done.stdout + done.stderr)).strip()[-SHOWN_CHARACTERS:])
    return as_text(done.stdout)


def _without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^\s/@]+(?=@)", "[hidden]", text)


def _install_python(packages: Packages, folder: Path) -> list[str]:
    _run([sys.executable, "-m", "venv", folder], folder)
    pip: list[str | Path] = [
        folder / VENV_PROGRAMS / "python",
        "-m",
        "pip",
        "--disable-pip-version-check",
        "--no-input",
    ]

    def fetch(action: Sequence[str], requirements: Sequence[str]) -> None:
        (folder / "requirements.txt").write_text("\n".join(requirements), "utf-8")
        _run([*pip, *action, "--quiet", "--requirement", "requirements.txt"], folder)

    # `uv run` makes each script an environment of its own, from these wheels. Plain `python` needs them installed.
    for script in packages.inline:
        if script:
            fetch(["wheel", "--wheel-dir", "wheels"], script)
            fetch(["install", "--no-user", "--find-links", "wheels"], script)
    if packages.inline:
        (folder / "wheels").mkdir(exist_ok=True)
    if packages.wanted:
        fetch(["install", "--no-user"], packages.wanted)
    versions = _run([*pip, "freeze"], folder).splitlines()
    if others := sorted(set(packages.installed) - set(versions)):
        indexes = [line for line in packages.wanted if line.startswith("-")]
        fetch(["install", "--no-user", "--no-deps"], [*indexes, *others])
    return list(packages.installed) or versions


def _install_node(packages: Packages, folder: Path) -> list[str]:
    """Lays the packages out as a global install does, since skills look for them with `npm root -g`."""
    npm = shutil.which("npm")
    if not (npm and shutil.which("node")):
        raise _InstallerFailed("node and npm are not both on PATH. Install Node.js.")
    (project := folder / "lib").mkdir()
    (project / "package.json").write_text('{"private": true}', "utf-8")
    options = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error", "--location=project"]
    _run([npm, "install", *options, "--save", "--", *packages.wanted], project)
    versions = _node_versions(project)
    if others := sorted(set(packages.installed) - set(versions)):
        _run([npm, "install", *options, "--save", "--", *others], project)
    return list(packages.installed) or versions


def _node_versions(project: Path) -> list[str]:
    """The packages that code can import, but for those that only some platforms get."""
    listing = project / "node_modules/.package-lock.json"
    entries = json.loads(listing.read_bytes())["packages"] if listing.is_file() else {}
    return [
        f"{path.removeprefix('node_modules/')}@{entry.get('version', '')}"
        for path, entry in entries.items()
        if path.count("node_modules/") == 1 and not entry.get("optional")
    ]


def _node_runtime() -> str:
    """Told by the program's file, since starting it for every trial would be slow."""
    node = shutil.which("node")
    return f"{Path(node).resolve()} {Path(node).stat().st_size}" if node else ""


PYTHON = Ecosystem("python", lambda: f"{sys.base_prefix} {sys.version}", _install_python)
NODE = Ecosystem("node", _node_runtime, _install_node)
