"""Which folders a program of this machine needs, so that a sandbox can show those and hide the rest."""

import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from skill_eval.core.toolbox import Toolbox

_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "Scripts")
_LIBRARY_FOLDERS = ("lib", "lib64", "libexec")


def missing_programs(toolbox: Toolbox) -> list[str]:
    """The required programs that are neither on this machine's PATH nor in the set's own folders."""
    own = {name for folder in toolbox.path for name in folder}
    return [name for name in toolbox.requires if name not in own and not shutil.which(name)]


def places_for(names: Collection[str], private: Collection[Path]) -> list[Path]:
    """What must be readable for these programs to run. None of the places holds a `private` path."""
    closed = [path.resolve() for path in (*private, Path(tempfile.gettempdir()), Path.home())]
    files: dict[Path, None] = {}
    for found in filter(None, map(shutil.which, names)):
        _collect(Path(found).absolute(), files)
    places = {place for file in files for place in _installation(file, closed)}
    return sorted(place for place in places if not any(parent in places for parent in place.parents))


def _collect(program: Path, files: dict[Path, None]) -> None:
    """Adds the program, each link on the way to it, and the interpreter that a script names."""
    program = program.parent.resolve() / program.name
    if program in files or not program.exists():
        return
    files[program] = None
    if program.is_symlink():
        _collect(program.parent / program.readlink(), files)
        return
    # A virtual environment may hold a copy of its Python, and then names the original in this file.
    with suppress(OSError):
        home = re.search(r"^home *= *(.+)", (program.parent.parent / "pyvenv.cfg").read_text("utf-8"), re.MULTILINE)
        if home and program.name.startswith("python"):
            _collect(Path(home[1], "python3"), files)
    with suppress(OSError), program.open("rb") as file:
        first_line = file.readline(300).decode(errors="replace")
        words = first_line[2:].split() if first_line.startswith("#!") else []
        if words and Path(words[0]).name == "env":
            words = [word for word in words[1:] if not word.startswith("-")]
        if words and (interpreter := shutil.which(words[0])):
            _collect(Path(interpreter), files)


def _installation(file: Path, closed: Collection[Path]) -> Iterator[Path]:
    """The folder that the file was installed with; or, where that would show too much, the file and its libraries."""
    folder = next((parent for parent in reversed(file.parents) if parent.name == "node_modules"), file.parent)
    prefix = folder.parent if folder.name in _PROGRAM_FOLDERS else folder

    def is_open(path: Path) -> bool:
        return not any(place.is_relative_to(path) for place in closed)

    # ~/.local is shared by all of the user's programs, and holds their data too.
    if is_open(prefix) and prefix.name != ".local":
        yield prefix
        return
    yield folder if is_open(folder) and folder != prefix else file
    if folder != prefix:
        names = (*_LIBRARY_FOLDERS, f"share/{file.name}")
        yield from (path for name in names if (path := prefix / name).is_dir() and is_open(path))
