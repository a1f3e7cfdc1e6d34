"""Finds the files and skills that a trial looked for in vain, and that the author has."""

import os
import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from skill_eval.core.case import Case
from skill_eval.core.files import Blob, Tree
from skill_eval.core.plan import Plan
from skill_eval.core.subject import Subject
from skill_eval.core.transcript import WORKSPACE
from skill_eval.formats.ignored import git_add_command, ignored_in
from skill_eval.formats.parsing import find
from skill_eval.formats.subjects.eval_files import is_eval_file
from skill_eval.obstacles.remedies import Missing, shown_path
from skill_eval.obstacles.skill_files import SkillFiles, mentions
from skill_eval.project.answers import searchable_texts
from skill_eval.project.layout import skills_in, user_folder
from skill_eval.project.leaks import Leaks
from skill_eval.system.disk import relative_path
from skill_eval.system.git import git, split_paths

MAX_FOLDER_FILES = 200
_INSTALLED = re.compile(r"(?:\.claude|/plugins/[^/]+)/skills/([^/]+)(?:/(.*))?")
_AROUND_SKILLS = re.compile(r"(?:\.claude|/plugins/[^/]+)/(.+)")
_NEVER_PLANTED = re.compile(
    r"\.git|\.env(\..*)?|.*\.(pem|key)|.*(secret|credential).*|node_modules|__pycache__|\.?worktrees"
    r"|(.*[-_.])?(evals?|evaluations?|answers?|expected|solutions?|golden|rubric|criteria)([-_.].*)?",
    re.IGNORECASE,
)
_ENVIRONMENT = re.compile(r"(.*/)?\.?venv(?=/)")
_IN_MOST_PROJECTS = re.compile(
    r"(readme|license|changelog|contributing|claude|agents|makefile|dockerfile|cargo|go|gemfile|pom|setup|tsconfig"
    r"|package|package-lock|pyproject|requirements|tox|pytest|yarn|uv)(\.\w+)?|\.[^/]+|\.(claude|github|vscode)/.*"
    r"|src|lib|app|docs?|tests?|scripts|skills|build|dist|out|output",
    re.IGNORECASE,
)
"""An agent looks for these on the off chance, so it means nothing that the author's project has one too."""
_FIXTURES = "fixtures/project"


@dataclass
class LeftBehind:
    plan: Plan
    subject: Subject

    def file(self, written: str, case: Case, skill: SkillFiles, in_trial: Collection[str]) -> Missing | None:
        """The obstacle, if the path that a trial did not find is one that the author has and that may be supplied.

        `in_trial` has the files that the trial had at any time.
        """
        path = written.removeprefix(f"{WORKSPACE}/").removeprefix("./").rstrip("/")
        if not path or "\0" in path or len(path) > 250:
            return None
        if self.subject.kind == "plugin" and path.startswith(own := f"/plugins/{self.subject.name}/"):
            return self._from_skill(path.removeprefix(own), skill)
        if installed := _INSTALLED.fullmatch(path):
            if installed[1] not in (self.subject.name, self.subject.path.name):
                is_there = any(f"skills/{installed[1]}/" in each for each in in_trial)
                return None if is_there else self.skill(installed[1], case)
            return self._from_skill(installed[2] or "", skill)
        if any(_holds(each, posixpath.normpath(path)) for each in self._brought):
            return None
        around = _AROUND_SKILLS.fullmatch(path := posixpath.normpath(path))
        if around and skill.names(f"../{around[1]}"):
            return self._from_skill(f"../../{around[1]}", skill)
        # A file that the trial had was sought from the wrong folder.
        if path.startswith(("/", "..", "~")) or path == "." or any(f"/{path}/" in f"/{each}/" for each in in_trial):
            return None
        return self._from_project(path, case, skill) or self._from_skill(path, skill)

    def module(self, name: str, skill: SkillFiles) -> Missing | None:
        """The obstacle, if a script of the skill imports this Python module from a file that did not come along."""
        for script in (script for script in skill.scripts if mentions(script.text, name)):
            places = [posixpath.join(posixpath.dirname(script.path), f"{name}.py")]
            if "sys.path" in script.text:
                outside = (
                    path
                    for path in self._project_files
                    if path.match(f"{name}.py") or path.match(f"{name}/__init__.py")
                )
                places += [relative_path(path, self.subject.path) for path in outside]
            if found := next(filter(None, (self._from_skill(place, skill) for place in places)), None):
                return found
        return None

    def skill(self, called: str, case: Case) -> Missing | None:
        """The obstacle, if the author has a skill of this name other than the one under test."""
        name = called.strip().removeprefix("/").rpartition(":")[2]
        subject = self.subject
        # A companion that an arm lacks is withheld from it on purpose.
        own = (subject.name, *subject.skill_names, *subject.commands, *(each.name for each in subject.companions))
        if name in own or any(PurePosixPath(each).name == name for each in case.environment.skills):
            return None
        if not re.fullmatch(r"\w[\w.-]*", name):
            return None
        step = ""
        if not self._has_skill(name):
            places = (f"skills/{name}/SKILL.md", f"plugins/cache/*/*/*/skills/{name}/SKILL.md")
            if not any(any(user_folder().glob(place)) for place in places):
                return None
            step = f"Copy {name} from your own skills or plugins into the project's .claude/skills/."
        return Missing("skill", name, f"The skill {name} is not installed in trials.", {"skills": (name,)}, step=step)

    def _has_skill(self, name: str) -> bool:
        project = self.plan.suite.project
        folders = [self.subject.path.parent / name]
        folders += skills_in(project) if project else []
        folders += [path.parent for path in self._project_files if path.name.lower() == "skill.md"]
        return any(
            each.name == name and each.resolve() != self.subject.path and find(each, "SKILL.md") for each in folders
        )

    def _from_skill(self, inner: str, skill: SkillFiles) -> Missing | None:
        """`inner` leads from the skill's folder. Other arms lack its files on purpose."""
        inner = posixpath.normpath(inner)
        path = Path(os.path.normpath(self.subject.path / inner))
        if skill.files != self.subject.files or _holds(self.subject.files, inner) or not os.path.lexists(path):
            return None
        if environment := _ENVIRONMENT.match(inner):
            return _environment(environment[0])
        project = self.plan.suite.project or self.subject.path
        if inner in self.subject.not_brought and not path.is_relative_to(project):
            step = f"Move {path.name} into the {self.subject.kind}'s folder."
            return Missing("file", path.name, f"The file {path.name} is outside the project.", step=step)
        if not self._may_be_supplied(path):
            return None
        shown = shown_path(self.plan.suite, path)
        problem = f"The file {shown} did not come with the {self.subject.kind}."
        if not path.is_relative_to(self.subject.path):
            other = next((each for each in path.parents if each.parent == self.subject.path.parent), None)
            if other and find(other, "SKILL.md"):
                return Missing("file", shown, problem, {"skills": (other.name,)}, aliases=(inner,))
            step = f"Name {inner} in SKILL.md and have git track it, so that it comes along, or move it into the skill."
        elif any(path.is_relative_to(ignored) for ignored in ignored_in(self.subject.path)):
            step = f"Git ignores it. Track it: `{git_add_command([path])}`."
        else:
            step = f"Move {shown} into the skill's assets/ under a plain name, and name it in SKILL.md."
        return Missing("file", shown, problem, step=step, aliases=(inner,))

    def _from_project(self, name: str, case: Case, skill: SkillFiles) -> Missing | None:
        suite = self.plan.suite
        if suite.project is None or not os.path.lexists(path := suite.project / name):
            return None
        problem = f"The project's {name} is not in the trial's workspace."
        if path.is_relative_to(self.subject.path):
            inner = path.relative_to(self.subject.path).as_posix()
            if inner == name or inner not in skill.files or not skill.names(name):
                return self._from_skill(inner, skill)
            return Missing("file", name, problem, step=f"Have the skill name it as ${{CLAUDE_SKILL_DIR}}/{inner}.")
        if (environment := _ENVIRONMENT.match(name)) and skill.names(environment[0]):
            return _environment(environment[0])
        is_in_task = any(mentions(prompt, name) for prompt in case.conversation.prompts)
        is_guess = _IN_MOST_PROJECTS.fullmatch(name) or (path.is_dir() and not skill.names(f"{name}/"))
        if (is_guess and not is_in_task) or self._is_output(name, case) or not self._may_be_supplied(path):
            return None
        step = f"Copy {name} to {shown_path(suite, suite.folder / _FIXTURES / name)}."
        return Missing("file", name, problem, {"files": (_FIXTURES,)}, step=step)

    def _is_output(self, name: str, case: Case) -> bool:
        """Whether a row grades this file. The author's copy of it would then be an answer."""
        checks = [row.check for row in self.plan.suite.rows_for(case)]
        globs = [getattr(check, key, None) for check in checks for key in ("path", "file")]
        if any(isinstance(glob, str) and fnmatch(name, glob.replace("**/", "*")) for glob in globs):
            return True
        return any(mentions(str(getattr(check, "run", "")), name) for check in checks)

    def _may_be_supplied(self, path: Path) -> bool:
        """False for whatever is, holds or quotes the answers or the skill, for secrets, and outside the project."""
        suite, real = self.plan.suite, path.resolve()
        top = next((each for each in (self.subject.path, suite.project) if each and real.is_relative_to(each)), None)
        sets = (suite.folder, suite.source or suite.folder)
        if top is None or any(real.is_relative_to(each) for each in sets):
            return False
        if any(each.is_relative_to(real) for each in (*sets, self.subject.path)):
            return False
        inside = list(islice(real.rglob("*"), MAX_FOLDER_FILES + 1)) if real.is_dir() else [real]
        parts = {part for each in (real, *inside) for part in each.relative_to(top).parts}
        if len(inside) > MAX_FOLDER_FILES or any(map(_NEVER_PLANTED.fullmatch, parts)):
            return False
        try:
            return not self._holds_answers({str(each): Blob.from_file(each) for each in inside if each.is_file()})
        except OSError:
            return False

    def _holds_answers(self, files: Tree) -> bool:
        leaks = self._leaks
        if any(is_eval_file(name, blob) or blob.digest in leaks.key.hidden_tests for name, blob in files.items()):
            return True
        return any(leaks.key.answered_by(name, text) or leaks.copied_in(text) for name, text in searchable_texts(files))

    @property
    def _brought(self) -> list[Tree]:
        """What comes along with the skill. An arm that lacks it is meant to."""
        return [self.subject.shared_files, *(companion.files for companion in self.subject.companions)]

    @cached_property
    def _leaks(self) -> Leaks:
        return Leaks(self.plan.suite, self.subject)

    @cached_property
    def _project_files(self) -> list[Path]:
        if (project := self.plan.suite.project) is None:
            return []
        return [project / name for name in split_paths(git(project, "ls-files", "-z", "-co", "--exclude-standard"))]


def _holds(files: Tree, name: str) -> bool:
    return name == "." or any(f"{path}/".startswith(f"{name}/") for path in files)


def _environment(name: str) -> Missing:
    step = f"Have the skill call python3 where there is no {name}, and list its packages under `python` in the setup."
    return Missing("file", name, f"The virtual environment {name} is not copied into trials.", step=step)
