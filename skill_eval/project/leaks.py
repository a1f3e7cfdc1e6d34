"""Finds the skill, or the set's answers, among the things that every arm is given."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from skill_eval.core.case import Case
from skill_eval.core.files import Blob
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Suite
from skill_eval.formats.labels import LABELS_FILE
from skill_eval.formats.parsing import FRONTMATTER, find
from skill_eval.formats.registry import answer_files
from skill_eval.formats.subjects.eval_files import is_eval_file
from skill_eval.project.answers import AnswerKey, searchable_texts
from skill_eval.project.passages import Passage
from skill_eval.storage.agent_folders import agents_with_folders
from skill_eval.storage.folders import PARTIAL, model_folders, output_folder

COPY_SHARE = 0.5
"""The share of a text that another must hold to count as a copy of it."""
SAME_SKILL_SHARE = 0.8
"""The share at which another skill counts as a copy. It is higher, since skills may be built on one template."""
_INSTRUCTION_FOLDERS = {"references", "reference", "scripts", "agents"}
_INPUT_FOLDERS = {"assets", "templates", "examples", "samples", "fixtures", "tests", "data"}


@dataclass
class Leaks:
    """Tells whether a file or a text holds the subject's instructions or the suite's answers."""

    suite: Suite
    subject: Subject

    @cached_property
    def key(self) -> AnswerKey:
        return AnswerKey.of(self.suite)

    @cached_property
    def texts(self) -> dict[str, Passage]:
        """The subject's main instructions, by file."""
        if self.subject.kind != "plugin":
            return {next(iter(self.subject.files), ""): Passage(self.subject.body)}
        names = [name for name in self.subject.files if name.rpartition("/")[2] == "SKILL.md"]
        return {name: _body(self.subject.files[name]) for name in (*names, *self.subject.rules)}

    @cached_property
    def references(self) -> dict[str, Passage]:
        """The subject's other documents of instructions, by file."""
        files = self.subject.files.items()
        found = {n: blob for n, blob in files if n.endswith(".md") and n not in self.texts and self.is_instruction(n)}
        return {name: text for name, text in searchable_texts(found) if not name.endswith("SKILL.md")}

    def is_instruction(self, name: str) -> bool:
        """Whether this file of the subject tells the agent how to work, and is no sample input or project file."""
        path = PurePosixPath(name)
        if path.name == "SKILL.md" or name in self.subject.rules or self.subject.kind == "style":
            return True
        home = next((folder for folder in path.parents if str(folder / "SKILL.md") in self.subject.files), None)
        if home is None:
            return path.parts[0] in ("commands", "agents") and path.suffix == ".md"
        inner = path.relative_to(home)
        if inner.name in ("CLAUDE.md", "AGENTS.md", "README.md") or not _INPUT_FOLDERS.isdisjoint(inner.parts):
            return False
        if inner.parts[0] in _INSTRUCTION_FOLDERS:
            return True
        return inner.suffix == ".md" and str(inner) in self.subject.files[str(home / "SKILL.md")].text()

    def own_file(self, path: Path) -> str | None:
        """The subject's name for a file on disk, if that is one of its instructions."""
        home = self.subject.path
        if path == home or (path.parent == home and path.name.lower() == "skill.md"):
            return path.name
        name = path.relative_to(home).as_posix() if path.is_relative_to(home) else ""
        return name if name in self.subject.files and self.is_instruction(name) else None

    def copied_in(self, text: Passage, share: float = COPY_SHARE) -> str | None:
        """The file of the subject's main instructions that the text holds."""
        return next((name for name, own in self.texts.items() if own.share_in(text, at_least=share)), None)

    def refusals(self, cases: Sequence[Case], compared: Collection[str]) -> Iterator[str]:
        """A message for each input that would spoil the measurement. `compared` names the cases with a control."""
        blobs: dict[int, tuple[Case, str, Blob]] = {}
        for case in sorted(cases, key=lambda case: case.name in compared):
            blobs |= {
                id(blob): (case, name, blob)
                for name, blob in (case.environment.files | case.environment.outside_files).items()
            }
        # Two scenarios may plant different files under one name.
        planted = {f"{number}/{entry[1]}": entry for number, entry in enumerate(blobs.values())}
        texts = dict(searchable_texts({label: blob for label, (_, _, blob) in planted.items()}))
        for label, (case, name, blob) in planted.items():
            text, kind = texts.get(label), self.subject.kind
            if case.name in compared and (own := self._instruction_file(blob) or (text and self.copied_in(text))):
                yield (
                    f"'{case.name}' plants {name}, which holds the {kind}'s own {own}, so the trials without the "
                    f"{kind} would get it too. Take it out of the scenario's files. A run with --case can pick other scenarios."
                )
            elif self._is_set_file(name, blob) or (text and self.key.answered_by("", text)):
                yield f"'{case.name}' plants {name}, which would hand the agent the answers. Take it out of the scenario's files."
        for case in (case for case in cases if case.name in compared):
            if own := self.copied_in(Passage("\n".join((*case.conversation.prompts, case.conversation.instructions)))):
                yield (
                    f"The prompt of '{case.name}' holds the text of {own}, so the trials without the "
                    f"{self.subject.kind} would get it too. Describe only the task."
                )

    @cached_property
    def _by_digest(self) -> dict[str, str]:
        """The names of the subject's Markdown files, by digest. A short file is left out, as it may match by chance."""
        files = self.subject.files.items()
        return {blob.digest: name for name, blob in files if name.endswith(".md") and blob.size >= 40}

    @cached_property
    def _by_origin(self) -> dict[Path | bytes, str]:
        """The names of the subject's files, by where each was read from."""
        found = {blob.origin: name for name, blob in self.subject.files.items() if blob.size}
        if self.subject.kind == "skill" and (main := find(self.subject.path, "SKILL.md")):
            found[main] = "SKILL.md"
        return found

    def _instruction_file(self, blob: Blob) -> str | None:
        """The subject's name for a planted file, if that is one of its instructions or an exact copy of one."""
        name = self._by_origin.get(blob.origin) or self._by_digest.get(blob.digest)
        return name if name and self.is_instruction(name) else None

    @cached_property
    def _set_folders(self) -> set[Path]:
        folder, source = self.suite.folder, self.suite.source or self.suite.folder
        homes = [output_folder(folder, agent) for agent in agents_with_folders(folder)]
        outputs = [each for home in homes for each in (home, home / PARTIAL, *model_folders(home))]
        return {folder, source if source.is_dir() else source.parent, self.subject.path, *outputs}

    @cached_property
    def _set_digests(self) -> set[str]:
        source = self.suite.source or self.suite.folder
        files = [source, *(find(source, name) for name in (*answer_files(), LABELS_FILE))]
        return {Blob.from_file(path).digest for path in files if path and path.is_file() and path.stat().st_size}

    def _is_set_file(self, name: str, blob: Blob) -> bool:
        """Whether a planted file is a copy of one of the set's own, or an eval file that lies beside the set.

        An eval file deeper in a fixture is an input, as it is for a skill that writes evals.
        """
        is_beside_set = isinstance(blob.origin, Path) and blob.origin.parent in self._set_folders
        return blob.digest in self._set_digests or (is_beside_set and is_eval_file(name, blob))

    def same_skills(self, others: Sequence[Subject]) -> list[Subject]:
        """Those of the project's other skills that are the subject under another name."""
        return [other for other in others if self.copied_in(Passage(other.body), SAME_SKILL_SHARE)]


def _body(blob: Blob) -> Passage:
    return Passage(FRONTMATTER.sub("", blob.text().replace("\r\n", "\n")))
