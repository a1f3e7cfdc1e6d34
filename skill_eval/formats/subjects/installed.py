"""Which files in a skill's or plugin's folder are installed with it. What is left out is named in a warning."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from skill_eval.core.files import Tree
from skill_eval.core.wording import listed
from skill_eval.formats.ignored import MAX_NAMED, git_add_command, ignored_in, is_tracked, listed_paths, without_caches
from skill_eval.formats.parsing import Notes, find
from skill_eval.formats.subjects.eval_files import SKILL_PARTS, eval_material
from skill_eval.formats.trees import read_tree
from skill_eval.system.git import repository_of

NOT_PART_OF_A_SKILL = ("evals", "node_modules", ".venv", ".claude")
# Left by git, Python, Finder, and editors while they save.
_TEMPORARY_FILES = re.compile(
    r"\.git|__pycache__|\.DS_Store|\..*\.sw[a-px]|.*~|4913|\.#.*|#.*#|.*___jb_\w+___|.*\.tmp(\.[\w.]+)?"
)


def installed_files(root: Path, notes: Notes, hide: Collection[Path], given: Tree) -> Tree:
    """The files that are installed with the skill or plugin at `root`. `given` are those the caller has read itself."""
    skip = [*hide, *(part for name in NOT_PART_OF_A_SKILL if (part := find(root, name)))]
    files = given | read_unignored(root, repository_of(root) or root.parent, skip, notes)
    instructions = instructions_in(files)
    kept_out = [name for name in eval_material(files) if not _is_used(name, instructions)]
    if kept_out:
        notes.warn(
            root,
            None,
            f"not installed, as eval sets or their outputs: {listed(kept_out, MAX_NAMED)}. Move them into evals/. "
            "One that the skill itself needs goes into assets/, and is named in SKILL.md.",
        )
    folders = tuple(name for name in kept_out if name.endswith("/"))
    return {name: blob for name, blob in files.items() if name not in kept_out and not name.startswith(folders)}


def read_unignored(root: Path, boundary: Path | None, skip: Collection[Path], notes: Notes) -> Tree:
    """The files that a teammate's checkout would have too. A wholly ignored folder is read as it is."""
    if not root.is_dir():
        return {}
    ignored = ignored_in(root) if repository_of(root) else []
    if root in ignored:
        ignored = []
    temporary: list[Path] = []

    def is_temporary(path: Path) -> bool:
        if not _TEMPORARY_FILES.fullmatch(path.name):
            return False
        if path.name != ".git":
            temporary.append(path)
        return True

    files = read_tree(root, boundary, [*skip, *ignored], is_temporary)
    missed = [path for path in without_caches(ignored) if not any(path.is_relative_to(hidden) for hidden in skip)]
    if missed := [
        path for path in missed if path.name not in NOT_PART_OF_A_SKILL and not _TEMPORARY_FILES.fullmatch(path.name)
    ]:
        fix = f"If the agent needs them, track them: {git_add_command(missed)}"
        notes.warn(root, None, f"left out, because git ignores them: {listed_paths(missed, root)}. {fix}")
    if tracked := list(filter(is_tracked, without_caches(temporary))):
        fix = "Rename those that the agent needs."
        notes.warn(root, None, f"left out, being named like temporary files: {listed_paths(tracked, root)}. {fix}")
    return files


def left_behind(root: Path) -> tuple[str, ...]:
    """What lies in a skill's or plugin's folder and may be missed in a trial: ignored files and installed packages."""
    ignored = ignored_in(root) if repository_of(root) else []
    paths = [] if root in ignored else without_caches(ignored)
    paths += filter(None, (find(root, name) for name in ("node_modules", ".venv")))
    names = {path.relative_to(root).as_posix() for path in paths if not _TEMPORARY_FILES.fullmatch(path.name)}
    return tuple(sorted(name for name in names if {"evals", ".claude"}.isdisjoint(name.lower().split("/"))))


def instructions_in(files: Tree) -> str:
    """The text of every SKILL.md among the files."""
    return "\n".join(blob.text() for name, blob in files.items() if name.rpartition("/")[2] == "SKILL.md")


def is_mentioned(name: str, instructions: str) -> bool:
    """Whether the instructions mention the file or folder."""
    last = PurePosixPath(name).name
    if name.endswith("/"):
        last += "/"
    return last in instructions and bool(re.search(rf"(?<![\w.-]){re.escape(last)}", instructions))


def _is_used(name: str, instructions: str) -> bool:
    """Whether the skill itself works with this eval file, as a skill about evals does with a template it mentions."""
    return any(part in SKILL_PARTS for part in PurePosixPath(name).parts[:-1]) and is_mentioned(name, instructions)
