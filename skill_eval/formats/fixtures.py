"""Reads the fixture files that a set plants in a workspace, each once, and warns about those that are left out."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from skill_eval.core.files import Tree
from skill_eval.formats.ignored import git_add_command, ignored_in, is_tracked, listed_paths, without_caches
from skill_eval.formats.parsing import Notes
from skill_eval.formats.trees import BadPath, Listing, planted_path, read_tree
from skill_eval.storage.folders import UNANCHORED_RULES, has_unanchored_rules
from skill_eval.system.git import repository_of

# Python, Finder and open editors leave these beside any file.
_TEMPORARY_FILES = re.compile(r"__pycache__|\.DS_Store|\..*\.sw[a-p]|\.#.*")


def read_fixture(path: Path, boundary: Path, notes: Notes, answers: Collection[Path] = ()) -> Tree:
    """A fixture folder's contents, or one fixture file under its own name.

    Links may not leave `boundary`, and the paths in `answers` are left out. Raises BadPath.
    The tree is shared between callers: copy it before changing it.
    """
    key = (path, boundary, tuple(answers))
    if key not in notes.fixtures:
        notes.fixtures[key] = _read_listing(path, boundary, answers)
    return notes.fixtures[key].files


def plant(planted: Tree, files: Tree, source: Path, line: int | None, notes: Notes) -> None:
    """Adds `files` to a scenario's `planted` files. A bad or repeated path is reported at `line` of `source`."""
    for name, blob in files.items():
        try:
            path = planted_path(name)
        except BadPath as error:
            notes.error(source, line, str(error))
            continue
        if path in planted and (isinstance(blob.origin, bytes) or planted[path].origin != blob.origin):
            notes.error(source, line, f"'{path}' is planted twice in one scenario. Keep one.")
        planted[path] = blob


def _read_listing(root: Path, boundary: Path, answers: Collection[Path]) -> Listing:
    repository = repository_of(root)
    ignored = ignored_in(root) if repository else []
    left_out = ignored
    if repository and ignored and any(has_unanchored_rules(f) for f in root.parents if f.is_relative_to(repository)):
        left_out = ignored_in(root, but_for=UNANCHORED_RULES)
    if root in left_out:
        left_out = []
    unplantable: list[Path] = []

    def is_left_out(path: Path) -> bool:
        if _TEMPORARY_FILES.fullmatch(path.name):
            return not is_tracked(path)
        if path.name == ".git" or (path.is_dir() and not path.is_symlink() and not any(path.iterdir())):
            unplantable.append(path)
            return True
        return False

    files = read_tree(root, boundary, [*answers, *left_out], is_left_out)
    return Listing(files, left_out, [path for path in ignored if path not in left_out], unplantable)


def fixture_warnings(notes: Notes, source: Path) -> Iterator[str]:
    """Warnings about all the fixtures that were read. `source` is the set's folder or file."""
    listings, folder = notes.fixtures.values(), source if source.is_dir() else source.parent
    named = {path for path, _, _ in notes.fixtures}
    if left_out := without_caches(sorted({path for listing in listings for path in listing.left_out} - named)):
        yield (
            f"Not planted, because git ignores them: {listed_paths(left_out, folder)}. "
            f"If the agent needs them, name each as an input, or track them: {git_add_command(left_out)}"
        )
    unshared = without_caches(sorted({path for listing in listings for path in listing.unshared}))
    if unshared and source not in ignored_in(source):
        yield (
            f"Planted here, but ignored by git, so a teammate's clone would lack them: {listed_paths(unshared, folder)}. "
            f"Track them: {git_add_command(unshared)}"
        )
    if unplantable := sorted({path for listing in listings for path in listing.unplantable}):
        yield (
            f"Not planted, because git cannot carry an empty folder or a .git: {listed_paths(unplantable, folder)}. "
            "Put a .gitkeep into a folder that the agent needs."
        )
