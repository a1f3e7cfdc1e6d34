"""The project's rules as every arm gets them: without the skill's text and without the set's answers."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.core.files import Blob, Tree
from skill_eval.formats.parsing import Notes, find
from skill_eval.formats.subjects.eval_files import is_eval_file
from skill_eval.formats.subjects.installed import read_unignored
from skill_eval.formats.trees import BadPath
from skill_eval.project.answers import answers_of
from skill_eval.project.leaks import COPY_SHARE, Leaks
from skill_eval.project.passages import Passage

MAIN_FILES, RULES_FOLDER = ("CLAUDE.md", ".claude/CLAUDE.md"), ".claude/rules"
OVERLAP_SHARE = 0.15
"""The share of the skill's text in the rules from which the overlap is mentioned."""
MIN_ANSWER_WORDS = 5
"""The shortest answer that is cut from the rules. A shorter one may be there by chance."""
_IMPORT = re.compile(r"(?<!\S)@(~?(?:[\w./-]|\\ )*[\w/])")
_OWN_SETTINGS = re.compile(r"(?:.*/)?\.claude/[^/]*\.json")


@dataclass
class Rules:
    """The project's rule files, as the arms get them."""

    files: Tree = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    paths: set[Path] = field(default_factory=set)
    """Every file that the rules depend on, whether or not it exists or was taken."""


def read_rules(project: Path, leaks: Leaks) -> Rules:
    """CLAUDE.md and .claude/rules, with the project's files that they import."""
    rules, notes = Rules(), Notes()
    try:
        found = read_unignored(project / RULES_FOLDER, None, (), notes)
    except BadPath as error:
        raise UsageError(f"{RULES_FOLDER}: {error} Or pass --no-project-rules.") from error
    rules.warnings += [f"{RULES_FOLDER}: {problem.message}" for problem in notes.warnings]
    unread = [*MAIN_FILES, *(f"{RULES_FOLDER}/{name}" for name in found if name.endswith(".md"))]
    seen = set(unread)
    while unread:
        name = unread.pop(0)
        path = Path(os.path.realpath(project / name))
        rules.paths |= {project / name, path}
        if not _is_file(path):
            continue
        try:
            blob = Blob.from_file(path)
        except OSError as error:
            raise UsageError(
                f"{name} cannot be read ({error.strerror}). Mend that, or pass --no-project-rules."
            ) from error
        if why := _why_withheld(path, blob, project, leaks):
            rules.warnings.append(f"No trial gets {name} as a project rule, because it is {why}.")
            continue
        rules.files[name] = blob
        imported = [each for each in _imports(name, project, rules) if each not in seen]
        seen.update(imported)
        unread += imported
    _cut_skill(rules, leaks)
    _cut_answers(rules, leaks)
    return rules


def rule_paths(project: Path) -> set[Path]:
    """Every path that may decide the project's rules for some skill, whether or not it exists."""
    rules = Rules(paths={project / RULES_FOLDER})
    unread = [*MAIN_FILES, *(path.relative_to(project).as_posix() for path in project.glob(f"{RULES_FOLDER}/**/*.md"))]
    for name in unread:
        rules.paths |= {project / name, Path(os.path.realpath(project / name))}
        if _is_file(project / name) and os.access(project / name, os.R_OK):
            rules.files[name] = Blob.from_file(project / name)
            unread += [each for each in _imports(name, project, rules) if each not in unread]
    return rules.paths


def _imports(name: str, project: Path, rules: Rules) -> list[str]:
    """The paths in the project that a rule imports. One that leads elsewhere gets a warning."""
    found = []
    for written in dict.fromkeys(_IMPORT.findall(rules.files[name].text())):
        typed = written.replace("\\ ", " ")
        start = Path.home() if typed.startswith("~/") else (project / name).parent
        path = Path(os.path.normpath(start / typed.removeprefix("~/")))
        real = Path(os.path.realpath(path))
        if path.is_relative_to(project) and real.is_relative_to(project) and not written.startswith(("/", "~")):
            if not _OWN_SETTINGS.fullmatch(real.as_posix()):
                found.append(path.relative_to(project).as_posix())
        elif _is_file(path):
            rules.warnings.append(
                f"No trial gets {path.name}, which {name} imports: only relative paths inside the project are followed."
            )
    return found


def _is_file(path: Path) -> bool:
    """Whether the path is a file. It never raises: what follows an @ may be a word too long for a file's name."""
    try:
        return path.is_file()
    except OSError:
        return False


def _why_withheld(path: Path, blob: Blob, project: Path, leaks: Leaks) -> str | None:
    suite, subject = leaks.suite, leaks.subject
    if any(folder and folder != project and path.is_relative_to(folder) for folder in (suite.folder, suite.source)):
        return "part of the eval set"
    if leaks.own_file(path) or (subject.path != project and path.is_relative_to(subject.path)):
        return f"part of the {subject.kind}, which the trials without it must not have"
    return "an eval set or its output" if is_eval_file(path.name, blob) else None


def _cut_skill(rules: Rules, leaks: Leaks) -> None:
    """Cuts copies of the subject's instructions out of the rules.

    A smaller overlap stays, with a warning: a skill often repeats a rule that the project has without it.
    """
    texts = {name: Passage(blob.text()) for name, blob in rules.files.items()}
    if not texts:
        return
    kind = leaks.subject.kind
    for file, own in (leaks.texts | leaks.references).items():
        share = own.share_in(*texts.values(), at_least=OVERLAP_SHARE)
        if share >= COPY_SHARE:
            _cut(rules, own, texts, f"the text of {file}, which the trials without the {kind} must not have")
        elif share and file in leaks.texts:
            rules.warnings.append(
                f"The project's rules repeat {share:.0%} of {file}, and the trials without the {kind} get them too. "
                "To measure that part as well, pass --no-project-rules."
            )


def _cut_answers(rules: Rules, leaks: Leaks) -> None:
    """Cuts the set's answers out of the rules.

    A safety row is left alone, since it restates a rule in order to see whether it is kept.
    """
    texts = {name: Passage(blob.text()) for name, blob in rules.files.items()}
    if not texts:
        return
    if (path := find(leaks.suite.folder, "criteria.json")) and path.is_file():
        criteria = Passage(Blob.from_file(path).text())
        if criteria.share_in(*texts.values(), at_least=COPY_SHARE):
            _cut(rules, criteria, texts, "the set's criteria.json")
    for row in (row for row in leaks.suite.rows if not row.is_safety):
        for answer in (answer for answer in answers_of(row) if len(answer.words) >= MIN_ANSWER_WORDS):
            if any(map(answer.is_quoted_in, texts.values())):
                _cut(rules, answer, texts, f"the answer to '{row.name}'")


def _cut(rules: Rules, passage: Passage, texts: dict[str, Passage], what: str) -> None:
    for name, text in texts.items():
        if (rest := passage.cut_from(text)) != text.text:
            texts[name], rules.files[name] = Passage(rest), Blob.of(rest)
            rules.warnings.append(f"Every trial gets {name} without the lines that hold {what}.")
