"""Reads what a skill leads to in its project, without the set's answers, and says what cannot come along."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from skill_eval.core.files import Blob, Tree
from skill_eval.core.record import digest
from skill_eval.core.subject import Companion, Subject
from skill_eval.core.suite import Suite
from skill_eval.core.wording import listed
from skill_eval.formats.ignored import MAX_NAMED, git_add_command
from skill_eval.formats.parsing import Notes
from skill_eval.formats.subjects.eval_files import is_eval_file
from skill_eval.formats.subjects.frontmatter import without_keys
from skill_eval.formats.subjects.installed import left_behind
from skill_eval.formats.subjects.skill import portable_digest, read_subject
from skill_eval.project.answers import searchable_texts
from skill_eval.project.layout import project_of, user_folder
from skill_eval.project.leaks import SAME_SKILL_SHARE, Leaks
from skill_eval.project.parts import Part
from skill_eval.project.placing import Placing
from skill_eval.project.reach import MAX_BYTES, MAX_FILES, MAX_PARTS, MAX_STEPS, Reach, explorer_of, is_private
from skill_eval.project.set_folders import SET_FOLDERS
from skill_eval.project.skill_links import project_using
from skill_eval.system.disk import relative_path
from skill_eval.system.snapshot import snapshot_holding

_UNSAFE_AGENT_KEYS = ("mcpServers", "permissionMode")
_PLANT = "Plant what a scenario needs with `files:` in its setup block."
_REASONS = {
    "outside": "it lies outside the project. Move it into the project.",
    "absolute": "its path holds only on this machine. Start it with ${CLAUDE_SKILL_DIR} or ${CLAUDE_PROJECT_DIR}.",
    "ignored": "git ignores it.",
    "private": "it may hold secrets or settings. If the agent needs one, plant a made-up one with `files:` in a setup block.",
    "limit": (
        f"it is past the limit of {MAX_FILES} files, {MAX_BYTES // 1_000_000} MB, {MAX_STEPS} steps from the skill "
        f"or {MAX_PARTS} other skills. {_PLANT}"
    ),
    "answers": "it is part of an eval set, or quotes this one's answers. Keep those apart from what the skill needs.",
    "no place": "a trial cannot have it where the skill looks for it. Move it into the skill's folder or its plugin.",
    "unreadable": "it cannot be read. Check its permissions, and its SKILL.md if it is a skill.",
}


def with_what_it_names(subject: Subject, suite: Suite, folder: Path | None = None) -> tuple[Subject, list[str]]:
    """The subject with its shared files and companions, and warnings. Its paths start in `folder`, or else its own."""
    if subject.kind not in ("skill", "plugin") or not subject.files:
        return subject, []
    held = left_behind(subject.path)
    if subject.kind == "plugin":
        return subject.replace(not_brought=held), []
    folder = folder or subject.path
    project = project_using(folder)
    explorer = explorer_of(folder, project, project_of(folder))
    own = Part("skill", subject.name, folder, explorer.catalogue.plugin_of(folder))
    reaches = explorer.explore(own, subject.files)
    bringer = Bringer(Leaks(suite, subject), folder, Placing(reaches, project))
    companions = bringer.companions(reaches[1:])
    home = bringer.placing.home(own)
    # A file that one of the companions is made of belongs to the project, even if the skill names it too.
    taken = {place for companion in companions for place in companion.files if _is_within(place, companion.place)}
    shared = {
        place: blob
        for place, blob in bringer.named_files(reaches[0], subject.files).items()
        if place not in taken and not _is_within(place, home)
    }
    own_digests = {blob.digest for blob in subject.files.values()}
    counted = {f"/{place}": blob for place, blob in shared.items() if blob.digest not in own_digests}
    subject = subject.replace(
        home=home,
        shared_files=shared,
        companions=companions,
        digest=portable_digest(subject.files | counted) if counted else subject.digest,
        not_brought=tuple(sorted({*held, *bringer.not_brought})),
    )
    return subject, list(bringer.warnings(project))


class Bringer:
    """Turns reaches into files by place, and keeps count of what it leaves out."""

    def __init__(self, leaks: Leaks, folder: Path, placing: Placing) -> None:
        self.placing, self._leaks, self._folder = placing, leaks, folder
        self._left_out: dict[Path, str] = {}
        self._notices: list[str] = []

    def companions(self, reaches: Sequence[Reach]) -> tuple[Companion, ...]:
        return tuple(filter(None, map(self._companion, reaches)))

    def _companion(self, reach: Reach) -> Companion | None:
        part, home = reach.part, self.placing.home(reach.part)
        own = self._without_answers(self._files_of(part), part.path if part.kind == "skill" else part.path.parent)
        if ("SKILL.md" if part.kind == "skill" else part.path.name) not in own:
            self._left_out.setdefault(part.path, "unreadable" if not own else "answers")
            return None
        placed = {f"{home}/{name}" if part.kind == "skill" else home: blob for name, blob in own.items()}
        named = self.named_files(reach, own)
        files = named | placed
        texts = (text for _, text in searchable_texts(files))
        holds_subject = any(self._leaks.copied_in(text, SAME_SKILL_SHARE) for text in texts)
        if holds_subject:
            subject = self._leaks.subject
            self._notices.append(
                f"The trials without the {subject.kind} do not get the {part.kind} {part.name}, "
                f"which holds the text of {subject.name}."
            )
        project = self._leaks.suite.project
        return Companion(
            kind=part.kind,
            name=part.name,
            path=part.path,
            place=home,
            files=files,
            path_in_project=relative_path(part.path, project)
            if project and project in part.path.parents
            else part.name,
            digest=digest(portable_digest(own), sorted({portable_digest({"": blob}) for blob in named.values()})),
            is_for_control=not holds_subject,
        )

    def _files_of(self, part: Part) -> Tree:
        """The files that a skill, a command or a subagent consists of. Empty if it cannot be read."""
        if part.kind == "skill":
            if snapshot := snapshot_holding(part.path):
                snapshot.export(part.path.relative_to(snapshot.root).as_posix())
            suite = self._leaks.suite
            skill = read_subject(part.path, Notes(), [suite.folder, suite.source or suite.folder, self._folder])
            files = skill.files if skill else {}
            self._left_out |= {part.path / name: "private" for name in files if is_private(name)}
            return {name: blob for name, blob in files.items() if not is_private(name)}
        try:
            text = Blob.from_file(part.path).text().replace("\r\n", "\n")
        except OSError:
            return {}
        safe = without_keys(text, _UNSAFE_AGENT_KEYS)
        if safe != text:
            self._notices.append(
                f"The {part.kind} {part.name} runs without its mcpServers and permissionMode, which would reach past "
                "the trial. Give a scenario its servers with `mcp:` in its setup block."
            )
        return {part.path.name: Blob.of(safe)}

    def named_files(self, reach: Reach, own: Tree) -> Tree:
        """The files that a part names, by place. `own` are its own, which it may name by their path in the project."""
        part, files, places = reach.part, {}, defaultdict(list)
        self._left_out |= {path: why for path, why in reach.left_out.items() if not path.is_relative_to(part.path)}
        self._left_out |= {path: why for path, why in reach.left_out.items() if why == "absolute"}
        self._notices += filter(None, (_about_name(part, name, found) for name, found in reach.unknown.items()))
        for named in reach.files:
            real, place = Path(os.path.realpath(named.path)), self.placing.place(part, named)
            if place is None:
                self._left_out[named.path] = "no place"
            elif real.is_relative_to(part.path):
                name = real.relative_to(part.path).as_posix()
                if name in own and name != "SKILL.md":
                    files[place] = own[name]
            elif not self.placing.is_rule(named, place):
                places[named.path].append(place)
        readable = {}
        for path in places:
            try:
                readable[relative_path(path, part.path)] = Blob.from_file(path)
            except OSError:
                self._left_out[path] = "unreadable"
        for name, blob in self._without_answers(readable, part.path).items():
            files |= dict.fromkeys(places[Path(os.path.normpath(part.path / name))], blob)
        return files

    def _without_answers(self, files: Tree, start: Path) -> Tree:
        """The files, which are named from `start`, without those of any eval set and those with this one's answers."""
        key = self._leaks.key
        quoting = {name for name, text in searchable_texts(files if key.cases else {}) if key.answered_by(name, text)}
        kept = {}
        for name, blob in files.items():
            path = Path(os.path.normpath(start / name))
            is_shared = name.startswith("../")  # a skill's own eval files were sorted out when it was read
            if name in quoting or blob.digest in key.hidden_tests or (is_shared and self._is_of_a_set(path, blob)):
                self._left_out[path] = "answers"
            else:
                kept[name] = blob
        return kept

    def _is_of_a_set(self, path: Path, blob: Blob) -> bool:
        suite, real = self._leaks.suite, Path(os.path.realpath(path))
        sets = [each for each in (suite.folder, suite.source) if each and not self._folder.is_relative_to(each)]
        folders = Path(relative_path(real.parent, self._folder)).parts
        is_in_set = any(map(real.is_relative_to, sets)) or any(name.lower() in SET_FOLDERS for name in folders)
        return is_in_set or is_eval_file(path.name, blob)

    @property
    def not_brought(self) -> list[str]:
        """What was left out and could be supplied, as paths from the skill's folder."""
        return [relative_path(path, self._folder) for path, why in self._left_out.items() if why != "answers"]

    def warnings(self, project: Path | None) -> Iterator[str]:
        planted = {name for case in self._leaks.suite.cases for name in case.environment.files}
        by_reason: dict[str, dict[str, Path]] = defaultdict(dict)
        for path, why in sorted(self._left_out.items()):
            name = relative_path(path, project if project and path.is_relative_to(project) else self._folder)
            if name not in planted:
                by_reason[why][name] = path
        for why, paths in by_reason.items():
            reason = _REASONS[why]
            if why == "ignored":
                command = git_add_command([Path(os.path.realpath(path)) for path in paths.values()])
                reason += f" If the agent needs it and it is no secret, track it: {command}"
            each = "It is" if len(paths) == 1 else "Each is"
            yield f"The skill leads to {listed(list(paths), MAX_NAMED)}. {each} left out, because {reason}"
        yield from dict.fromkeys(self._notices)


def _about_name(part: Part, name: str, found: Sequence[Part]) -> str | None:
    """The warning about a name that does not mean one skill of the project. Most are no skill's name at all."""
    if found:
        return (
            f"{part.name} names the skill {name}, and {len(found)} skills of the project are called that, so none is "
            "installed. Give the right one's path under `skills:` in a setup block."
        )
    if part.plugin and name.startswith(f"{part.plugin.name}:"):
        return f"{part.name} names {name}, which its plugin does not have, so a call to it will fail. Mend the name."
    if name != part.name and any(path.name == name for path in (user_folder() / "skills").glob("*")):
        return f"{part.name} names your own skill {name}, which no trial gets. Copy it into the project."
    return None


def _is_within(place: str, folder: str) -> bool:
    return f"{place}/".startswith(f"{folder}/")
