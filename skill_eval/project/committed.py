"""What git knows about past runs: the subject as a commit has it, its last edit, and who added a line to the history."""

import json
import re
from pathlib import Path

from skill_eval.core.digests import tree_form
from skill_eval.core.errors import UsageError
from skill_eval.core.files import Blob, as_text
from skill_eval.core.record import digest
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Suite
from skill_eval.project.against import arm_against
from skill_eval.storage.folders import HISTORY
from skill_eval.system.git import git, git_line, repository_of

_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SEARCHED_COMMITS = 200
_SEARCH_LIMIT_S = 5


def is_commit_id(text: str) -> bool:
    """The history is a file that anyone can edit, so nothing else in it is handed to git."""
    return bool(_COMMIT_ID.fullmatch(text))


def subject_at(commit: str, suite: Suite) -> Subject | None:
    """The suite's subject as a commit has it; None if it is not there, or was not valid then."""
    subject = suite.subject
    assert subject
    if subject.kind == "agent":
        main = _text_at(commit, subject.path.parent, subject.path.name)
        return subject.replace(files={subject.path.name: main}, digest=main.digest[:32]) if main else None
    if subject.kind == "prompt":
        layers = {name: _text_at(commit, subject.path, f"{name}.md") for name in subject.files}
        files = {name: blob for name, blob in layers.items() if blob}
        return subject.replace(files=files, digest=digest(tree_form(files)))
    try:
        return arm_against(commit, suite).subject
    except UsageError:
        return None


def last_edit(commit: str, suite: Suite) -> tuple[str, str] | None:
    """The id and the title of the last commit up to this one that touched the subject, and not only its eval set."""
    subject = suite.subject
    assert subject
    if not (repository := repository_of(subject.path)):
        return None
    paths = [subject.path / f"{name}.md" for name in subject.files] if subject.kind == "prompt" else [subject.path]
    paths += [blob.origin for blob in subject.shared_files.values() if isinstance(blob.origin, Path)]
    specs = [
        f":(literal){path.relative_to(repository).as_posix()}" for path in paths if path.is_relative_to(repository)
    ]
    if subject.kind != "prompt" and subject.path in suite.folder.parents:
        specs.append(f":(literal,exclude){suite.folder.relative_to(repository).as_posix()}")
    options = ("-1", "--no-show-signature", "--no-follow", "--encoding=UTF-8", "--format=%H%x00%P%x00%s")
    output = git(repository, "log", *options, commit, "--", *specs, limit_s=_SEARCH_LIMIT_S)
    if not output:
        return None
    found, parents, title = output.decode(errors="replace").strip().split("\0", 2)
    # A shallow clone's first commit seems to have added every file.
    if not parents and git_line(repository, "rev-parse", "--is-shallow-repository") == "true":
        return None
    return found, title


def commits_that_recorded(folder: Path) -> dict[tuple[str, str], str]:
    """By a run's date and its subject's digest, the commit that added its line to the history in this folder."""
    options = ("--follow", "--patch", "-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature")
    arguments = ("log", f"-{_SEARCHED_COMMITS}", *options, "--text", "--format=%H", "--", HISTORY)
    commit, found = "", {}
    for text in as_text(git(folder, *arguments, limit_s=_SEARCH_LIMIT_S) or b"").split("\n"):
        if is_commit_id(text):
            commit = text
        elif text.startswith("+{") and (key := _key_of(text[1:])):
            found[key] = commit  # the log goes back in time, so the earliest commit stays
    return found


def _key_of(text: str) -> tuple[str, str] | None:
    try:
        line = json.loads(text)
    except ValueError:
        return None
    return str(line.get("date")), str(line.get("skill_digest"))


def _text_at(commit: str, folder: Path, name: str) -> Blob | None:
    content = git(folder, "cat-file", "blob", f"{commit}:./{name}")
    return None if content is None else Blob.of(as_text(content).replace("\r\n", "\n"))
