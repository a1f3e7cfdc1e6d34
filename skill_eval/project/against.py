"""The arms that --against adds: another version of the subject, or the same one on another model or style."""

import re
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.core.files import Blob, Tree
from skill_eval.core.settings import EFFORTS
from skill_eval.core.subject import Companion, Subject
from skill_eval.core.suite import Arm, Suite
from skill_eval.formats.parsing import Notes, find
from skill_eval.formats.registry import format_named
from skill_eval.formats.subjects.plugin import MANIFESTS, read_plugin
from skill_eval.formats.subjects.skill import read_subject
from skill_eval.project.answers import AnswerKey, searchable_texts, without_answers
from skill_eval.project.bringing import with_what_it_names
from skill_eval.project.layout import project_of, user_folder
from skill_eval.project.leaks import SAME_SKILL_SHARE, Leaks
from skill_eval.project.set_folders import sets_within
from skill_eval.project.skill_links import in_checkout
from skill_eval.system.disk import typed_path
from skill_eval.system.git import git, repository_of, split_paths
from skill_eval.system.snapshot import commit_of, snapshot

BUILT_IN_STYLES = ("Explanatory", "Learning")


class NotThereYet(UsageError):
    """Raised when the subject did not exist yet at the commit that --against names."""

    def __init__(self, name: str, against: str) -> None:
        super().__init__(f"{name} did not exist at {against}, so there is no older version to compare with.")
        self.against = against


def is_a_setting(against: str) -> bool:
    """Whether a value of --against names a model, an effort, a style or an agent, and not a version."""
    return bool(re.match(r"(model|effort|style|agent)[:=]", against, re.I))


def arm_against(against: str, suite: Suite) -> Arm:
    """The arm for one value of --against: model:NAME, effort:LEVEL, style:NAME, the path of a copy, or a git ref."""
    subject = suite.subject
    assert subject
    if match := re.fullmatch(r"effort[:=](.*)", against, re.I):
        if (effort := match[1].strip().lower()) not in EFFORTS:
            raise UsageError(f"--against {against} names no effort. Choose one of: {', '.join(EFFORTS)}.")
        return Arm(name=f"effort:{effort}", subject=subject, effort=effort, description=f"at {effort} effort")
    if match := re.fullmatch(r"(model|style)[:=](.+)", against, re.I):
        if match[1].lower() == "model":
            return Arm(name=f"model:{match[2]}", subject=subject, model=match[2], description=f"on {match[2]}")
        style = _style(match[2], suite)
        name, kept = f"style:{style.name}", None if subject.kind == "style" else subject
        return Arm(name=name, subject=kept, style=style, description=f"in the style {style.name}")
    repository = repository_of(subject.path)
    commit, copy = commit_of(repository, against), _copy_at(typed_path(against), subject, repository)
    if commit and copy:
        raise UsageError(f"--against {against} is both a git ref and a path. Write ./{against} or {against}^0.")
    if copy:
        # An absolute path would put this machine's layout into results.json.
        name = Path(against).name if typed_path(against).is_absolute() else against
        version = _read_version(copy, suite)
        if version.alias == copy.name:  # any other folder's name says only where the copy was put
            version = _once_called(copy.name, version)
        return Arm(name=name, subject=version, description=f"the copy in {name}")
    if not commit or not repository:
        raise UsageError(
            f"--against {against} is neither a git ref nor a copy of the {subject.kind}. In a shallow clone, fetch the "
            "ref first. For another model, effort or output style, write model:NAME, effort:LEVEL or style:NAME. "
            "For another agent, write agent:NAME."
        )
    with snapshot(repository, commit) as old:
        today = subject.path.relative_to(repository).as_posix()
        path = today if old.below(today) else _before_rename(repository, commit, today)
        if not path or not _copy_at(old.export(path), subject, None):
            raise NotThereYet(subject.name, against)
        version = _read_version(old.root / path, suite, is_temporary=True)
        if Path(path).name != Path(today).name:
            version = _once_called(Path(path).name, version)
        return Arm(name=against, subject=version, description=f"as at {against} ({commit[:7]})", commit=commit)


def _once_called(name: str, version: Subject) -> Subject:
    return version.replace(former_name=name) if version.kind == "skill" and name != version.name else version


def _copy_at(path: Path, subject: Subject, repository: Path | None) -> Path | None:
    """The copy of the subject at a path, which may be the copy itself or another checkout that holds it."""
    candidates = [path.parent if path.name.lower() == "skill.md" and path.exists() else path]
    if repository:
        candidates.append(path / subject.path.relative_to(repository))
    return next((found.resolve() for found in candidates if _is_same_kind(found, subject)), None)


def _is_same_kind(path: Path, subject: Subject) -> bool:
    """Whether the path holds something that can be read as a version of the subject."""
    if subject.kind == "style":
        return path.is_file()
    if find(path, "SKILL.md"):
        return True
    return subject.kind == "plugin" and any((path / name).exists() for name in (*MANIFESTS, "skills"))


def _before_rename(repository: Path, commit: str, path: str) -> str | None:
    """The path that a skill's folder or a style's file had at the commit, if it was renamed since."""
    fields = split_paths(
        git(repository, "diff", "--name-status", "-z", "--find-renames=30%", "--diff-filter=R", commit)
    )
    renamed = dict(zip(fields[2::3], fields[1::3], strict=True))
    main = renamed.get(f"{path}/SKILL.md")
    return Path(main).parent.as_posix() if main else renamed.get(path)


def _read_version(path: Path, suite: Suite, is_temporary: bool = False) -> Subject:
    """Another version of the suite's subject, or a style. Files in a temporary folder are read into memory."""
    assert suite.subject
    notes, current = Notes(), suite.subject
    its_set = [path / suite.folder.relative_to(current.path)] if suite.folder.is_relative_to(current.path) else []
    its_set += sets_within(path)
    read = read_plugin if current.kind == "plugin" and path.is_dir() else read_subject
    found = read(path, notes, its_set, current.name)
    notes.raise_errors()
    assert found
    if suite.format:
        found = format_named(suite.format).complete_subject(found, notes)
    found, _ = without_answers(found, AnswerKey.of(suite))
    # A copy of the folder alone has no project around it, so it leads to the files around the subject.
    found, _ = with_what_it_names(
        found, suite, path if is_temporary or _is_in_a_checkout(path, suite) else current.path
    )
    found = found.replace(companions=tuple(_as_of_today(each, suite) for each in found.companions))
    if is_temporary:
        found = found.replace(
            files=_in_memory(found.files),
            shared_files=_in_memory(found.shared_files),
            companions=tuple(each.replace(files=_in_memory(each.files)) for each in found.companions),
            path=current.path,
        )
    return found if found.kind == "style" else found.replace(name=current.name)


def _is_in_a_checkout(copy: Path, suite: Suite) -> bool:
    """Whether the copy lies in its project as the subject does in its own."""
    assert suite.subject
    project, own = project_of(copy), suite.subject.path
    if not (project and suite.project and copy.is_relative_to(project) and own.is_relative_to(suite.project)):
        return False
    return copy.parent.relative_to(project) == own.parent.relative_to(suite.project)


def _as_of_today(companion: Companion, suite: Suite) -> Companion:
    """Keeps a companion of another version from the other arms, if it is gone since or holds the subject's text."""
    assert suite.subject
    leaks = Leaks(suite, suite.subject)
    texts = (text for _, text in searchable_texts(companion.files))
    if in_checkout(companion.path).exists() and not any(leaks.copied_in(text, SAME_SKILL_SHARE) for text in texts):
        return companion
    return companion.replace(is_for_control=False)


def _in_memory(files: Tree) -> Tree:
    return {name: Blob.of(blob.read()).replace(executable=blob.executable) for name, blob in files.items()}


def _style(name: str, suite: Suite) -> Subject:
    """The output style in a file, or with this name in the project, the user's folder or Claude Code itself."""
    folders = [suite.project / ".claude", suite.project] if suite.project else []
    folders.append(user_folder())
    for path in (Path(name), *(find(folder / "output-styles", f"{name}.md") for folder in folders)):
        if path and path.is_file():
            return _read_version(path.resolve(), suite)
    for known in BUILT_IN_STYLES:
        if known.lower() == name.lower():
            return Subject(kind="style", name=known, path=Path(), body="", files={}, digest=known)
    raise UsageError(f"There is no output style '{name}'. Give its file, or one of: {', '.join(BUILT_IN_STYLES)}.")
