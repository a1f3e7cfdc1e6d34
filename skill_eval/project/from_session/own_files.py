"""Tells the skill's own files and text from a session's inputs. The control must not get them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path, PurePath

from skill_eval.agents.claude_code.session_log.reading import Session
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Suite
from skill_eval.formats.parsing import Notes
from skill_eval.formats.subjects.plugin import read_plugin
from skill_eval.formats.subjects.skill import read_subject
from skill_eval.project.bringing import with_what_it_names
from skill_eval.project.layout import main_file
from skill_eval.project.leaks import COPY_SHARE, Leaks
from skill_eval.project.passages import Passage
from skill_eval.project.set_folders import sets_within
from skill_eval.project.skill_links import linked_name, project_using
from skill_eval.system.disk import relative_path


@dataclass
class OwnFiles:
    """What belongs to the subject or to its eval set."""

    leaks: Leaks

    @classmethod
    def of(cls, path: Path, evals: Path) -> "OwnFiles":
        """Raises InvalidInput if the subject at `path` cannot be read. Its set need not exist yet."""
        notes, hide = Notes(), [evals, *sets_within(path)]
        is_plugin = path.is_dir() and not main_file(path)
        subject = (
            read_plugin(path, notes, hide, "") if is_plugin else read_subject(path, notes, hide, linked_name(path))
        )
        notes.raise_errors()
        assert subject
        suite = Suite(name=subject.name, folder=evals, project=project_using(path), subject=subject, cases=(), rows=())
        return cls(Leaks(suite, with_what_it_names(subject, suite)[0]))

    @property
    def subject(self) -> Subject:
        return self.leaks.subject

    @cached_property
    def shared_files(self) -> set[str]:
        """The files outside its folder that the subject names, as paths from the project's top."""
        project, origins = self.leaks.suite.project, (blob.origin for blob in self.subject.shared_files.values())
        on_disk = [relative_path(each, project) for each in origins if project and isinstance(each, Path)]
        return {*self.subject.shared_files, *on_disk}

    def is_called(self, name: str) -> bool:
        """Whether a slash command or a skill's call, with or without a plugin's prefix, is the subject's."""
        return name.lstrip("/").rpartition(":")[2] in (*self.subject.skill_names, *self.subject.commands)

    def is_in_set(self, path: PurePath) -> bool:
        return path.is_relative_to(self.leaks.suite.folder.as_posix())

    def is_in_folder(self, path: PurePath, session: Session) -> bool:
        """Whether a file lies in the subject's folder, here or wherever the session had a copy installed."""
        loaded = [folder for folder in session.skill_folders if self.is_called(folder.name)]
        if path.is_relative_to(self.subject.path.as_posix()) or any(map(path.is_relative_to, loaded)):
            return True
        inner = path.relative_to(session.project) if path.is_relative_to(session.project) else path
        return any(folder == "skills" and self.is_called(name) for folder, name in pairwise(inner.parent.parts))

    def is_copied_in(self, text: str) -> bool:
        passage = Passage(text)
        return text.strip() in self._scripts or any(own.share_in(passage, at_least=COPY_SHARE) for own in self._texts)

    def cut_from(self, text: str) -> str:
        """The text without the lines that quote the subject's instructions, if it holds a copy of them."""
        for own in self._texts:
            if own.share_in(passage := Passage(text), at_least=COPY_SHARE):
                text = own.cut_from(passage)
        return text

    @cached_property
    def _texts(self) -> list[Passage]:
        return [*self.leaks.texts.values(), *self.leaks.references.values()]

    @cached_property
    def _scripts(self) -> set[str]:
        """The whole text of each file of instructions. A short one is left out, as it may match by chance."""
        files = self.subject.files.items()
        blobs = (blob for name, blob in files if 40 <= blob.size <= 1_000_000 and self.leaks.is_instruction(name))
        return {blob.text().replace("\r\n", "\n").strip() for blob in blobs}
