"""Which programs and packages the author's shell finds, and which of them a trial finds too.

Nothing in the project is run: its virtual environments are only read.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skill_eval.core.plan import Plan
from skill_eval.engine.hidden_paths import paths_to_hide
from skill_eval.execution.sandbox import USERS_FOLDERS, hidden_roots
from skill_eval.execution.variables import system_variables

if TYPE_CHECKING:
    from importlib.metadata import Distribution

PROBE_TIMEOUT_S = 20
_PRINT_PATH = "import sys; sys.stdout.buffer.write('\\n'.join(sys.path).encode('utf-8', 'replace'))"


@dataclass(frozen=True)
class Installed:
    """A Python package in one of the author's environments."""

    package: str
    """Its name; empty if it has no metadata."""
    is_local: bool
    """Whether it came from a folder or a URL, so that an index may not have it."""


class Machine:
    """Each name is looked up once, however many scenarios and trials ask."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.author_has_program = cache(self._author_has_program)
        self.author_module = cache(self._author_module)
        self.package_with_program = cache(self._package_with_program)
        self.trial_has_program = cache(self._trial_has_program)
        self.trial_has_module = cache(self._trial_has_module)

    def _author_has_program(self, name: str) -> bool:
        return shutil.which(name) is not None or any((folder / name).is_file() for folder in self._project_bins)

    def _trial_has_program(self, name: str) -> bool:
        return self._program_in_trial(name) is not None

    def _author_module(self, name: str) -> Installed | None:
        folder = next((folder for folder in self._author_path if _holds_module(folder, name)), None)
        if folder is None:
            return None
        for distribution in _distributions(folder):
            tops = {file.parts[0].partition(".")[0] for file in distribution.files or ()}
            if name in tops or name in (distribution.read_text("top_level.txt") or "").split():
                return _installed(distribution)
        return Installed("", is_local=True)

    def _package_with_program(self, name: str) -> Installed | None:
        """The author's Python package that installs the program."""
        for distribution in (each for folder in self._author_path for each in _distributions(folder)):
            if name in distribution.entry_points.select(group="console_scripts").names:
                return _installed(distribution)
        return None

    def _trial_has_module(self, name: str) -> bool:
        return any(_holds_module(folder, name) for folder in self._trial_path)

    def author_has_node_package(self, name: str) -> bool:
        folders = [above / "node_modules" for home in self._homes for above in (home, *home.parents)]
        folders += [Path(entry) for entry in os.environ.get("NODE_PATH", "").split(os.pathsep) if entry]
        if node := shutil.which("node"):
            folders += [Path(node).resolve().parent.parent / "lib/node_modules", Path(node).parent / "node_modules"]
        return any((folder / name).is_dir() for folder in folders)

    def is_listening(self, port: int) -> bool:
        """Whether a server of this machine has the port. It is looked up, and not contacted."""
        import psutil

        with suppress(psutil.Error, OSError):
            found = psutil.net_connections("tcp")
            return any(each.status == psutil.CONN_LISTEN and each.laddr and each.laddr[1] == port for each in found)
        return False

    def _program_in_trial(self, name: str) -> str | None:
        found = (shutil.which(name, path=folder) for folder in os.get_exec_path() if Path(folder).is_absolute())
        return next((path for path in found if path and self._is_visible(Path(path))), None)

    def _is_visible(self, path: Path) -> bool:
        return not any(each.is_relative_to(root) for each in (path, path.resolve()) for root in self._hidden)

    @cached_property
    def _hidden(self) -> tuple[Path, ...]:
        settings = self.plan.settings
        if not settings.permissions.sandbox:
            return ()
        return hidden_roots([*paths_to_hide(self.plan.suite, settings), *USERS_FOLDERS])

    @cached_property
    def _homes(self) -> list[Path]:
        """The folders in which the author may keep packages for the skill."""
        suite = self.plan.suite
        skill = [suite.subject.path, suite.subject.path / "scripts"] if suite.subject else []
        return [*skill, *filter(None, [suite.project])]

    @cached_property
    def _environments(self) -> list[Path]:
        active = [Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
        return [*active, *(home / name for home in self._homes for name in (".venv", "venv"))]

    @cached_property
    def _project_bins(self) -> list[Path]:
        return [folder / name for folder in self._environments for name in ("bin", "Scripts")]

    @cached_property
    def _author_path(self) -> list[Path]:
        python = shutil.which("python3") or shutil.which("python")
        found = [Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
        found += _module_folders(python, os.environ) if python else []
        for folder in self._environments:
            found += [*folder.glob("lib/python*/site-packages"), *folder.glob("Lib/site-packages")]
        return list(dict.fromkeys(found))

    @cached_property
    def _trial_path(self) -> list[Path]:
        python = self._program_in_trial("python3") or self._program_in_trial("python")
        variables = system_variables() | {"PYTHONNOUSERSITE": "1"}
        return list(filter(self._is_visible, _module_folders(python, variables))) if python else []


def _module_folders(python: str, variables: Mapping[str, str]) -> list[Path]:
    """Where that Python looks for modules."""
    try:
        done = subprocess.run(
            [python, "-c", _PRINT_PATH],
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PROBE_TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [Path(line) for line in done.stdout.decode(errors="replace").splitlines() if Path(line).is_absolute()]


def _holds_module(folder: Path, name: str) -> bool:
    with suppress(OSError):
        files = (path for path in folder.glob(f"{name}.*") if path.suffix in (".py", ".so", ".pyd"))
        return (folder / name).is_dir() or any(files)
    return False


def _distributions(folder: Path) -> Iterator["Distribution"]:
    from importlib.metadata import distributions  # slow to import

    yield from distributions(path=[str(folder)])


def _installed(distribution: "Distribution") -> Installed:
    name = next(iter(distribution.metadata.get_all("Name") or ()), "")
    return Installed(name, is_local=distribution.read_text("direct_url.json") is not None)
