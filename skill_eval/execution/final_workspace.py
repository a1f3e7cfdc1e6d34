"""Makes a workspace again as a trial left it, from the case and the changes in the transcript."""

import re
import stat
from collections.abc import Collection, Mapping
from pathlib import Path

from skill_eval.core.case import Case
from skill_eval.core.files import Blob, Tree
from skill_eval.core.transcript import Transcript
from skill_eval.execution.repository import plant, settle
from skill_eval.execution.workspace import LINK
from skill_eval.system.disk import exact_tree, remove_tree, write_tree


def rebuild(root: Path, case: Case, transcript: Transcript, own_files: Tree, with_git: bool) -> None:
    """Writes the workspace and what lies beside it, with links, folders and modes. `own_files` are laid over it."""
    history = case.environment.repository | (_git_at_start(root, case) if with_git else {})
    changes = (transcript.git_changes[-1] if transcript.git_changes else None) or {}
    tree = laid_over(_changed(history, changes, transcript.executable), final_tree(case, transcript))
    tree = laid_over(_with_modes(tree, transcript.modes[-1] if transcript.modes else {}), own_files)
    tree.pop("../node_modules", None)  # that place is the toolbox's
    root.mkdir(parents=True)
    if with_git:
        write_tree(root, {name: blob for name, blob in tree.items() if name.startswith(".git/")})
    else:
        tree = {name: blob for name, blob in tree.items() if name.partition("/")[0] != ".git"}
    settle(root, tree)
    # Git needs these folders even when they are empty, as they are in a new remote.
    for head in (name for name in tree if re.search(r"\.git/HEAD$", name)):
        for name in ("refs", "objects"):
            (root / head).with_name(name).mkdir(exist_ok=True)


def _git_at_start(root: Path, case: Case) -> Tree:
    """The trial kept only what it changed in .git. So the rest is made again, as it was for the trial."""
    plant(root, case.environment.files, case.environment.repository, commits=True)
    made = exact_tree(root / ".git")
    held = {f".git/{name}": blob.replace(origin=blob.read()) for name, blob in made.items()}
    remove_tree(root)
    return held


def _with_modes(tree: Tree, modes: Mapping[str, int]) -> Tree:
    found = dict(tree)
    for name, mode in modes.items():
        if stat.S_ISDIR(mode):
            found[name] = Blob.of(b"").replace(kind="folder", mode=stat.S_IMODE(mode) | stat.S_IRWXU)
        elif name in tree and stat.S_ISLNK(mode):
            found[name] = Blob.of(tree[name].read().removeprefix(LINK)).replace(kind="link")
        elif name in tree:
            found[name] = tree[name].replace(mode=mode & 0o777)
    return found


def final_tree(case: Case, transcript: Transcript) -> Tree:
    """The workspace as the trial left it. A link that the agent made is a plain file here."""
    return _changed(case.environment.files, transcript.changes, transcript.executable)


def _changed(tree: Tree, changes: Mapping[str, bytes | None], executable: Collection[str]) -> Tree:
    written = {
        name: Blob.of(content).replace(executable=name in executable)
        for name, content in changes.items()
        if content is not None
    }
    return laid_over({name: blob for name, blob in tree.items() if name not in changes}, written)


def laid_over(lower: Tree, upper: Tree) -> Tree:
    """Both trees as one. Where one has a file and the other a folder, the upper one wins."""
    folders = {parent.as_posix() for name in upper for parent in Path(name).parents}
    files = {name for name, blob in upper.items() if blob.kind != "folder"}
    kept = (name for name in lower if name not in folders and files.isdisjoint(map(Path.as_posix, Path(name).parents)))
    return {name: lower[name] for name in kept} | upper
