"""Loads a target into a Suite, whatever its format."""

import shlex
from pathlib import Path

from skill_eval.core.command import Command
from skill_eval.core.errors import Problem, UsageError, short_path
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Suite
from skill_eval.formats.base import EXTRAS_FILE, Format, ReadRequest
from skill_eval.formats.contents import Contents
from skill_eval.formats.fixtures import fixture_warnings
from skill_eval.formats.labels import LABELS_FILE, parse_labels
from skill_eval.formats.parsing import Notes, find
from skill_eval.formats.registry import all_formats
from skill_eval.formats.subjects.plugin import read_plugin
from skill_eval.formats.subjects.skill import read_subject
from skill_eval.project.answers import AnswerKey, without_answers
from skill_eval.project.bringing import with_what_it_names
from skill_eval.project.conflict_markers import refuse_conflict_markers
from skill_eval.project.lint import lint
from skill_eval.project.names import as_typed
from skill_eval.project.saved_target import other_sets_warnings, saved_target
from skill_eval.project.set_folders import sets_within
from skill_eval.project.skill_links import linked_name, project_using
from skill_eval.project.target import Target
from skill_eval.system.snapshot import has_file_modes


def load_suite(target: Target, name: str = "") -> Suite:
    """The target's set and subject. `name` is the skill's name, when it is read from a copy of its folder."""
    set_format = target.format
    if target.problem:
        raise UsageError(target.problem)
    if set_format is None:
        raise UsageError(_why_nothing_to_measure(target))
    refuse_conflict_markers(target.evals, [target.subject, target.source])
    notes = Notes()
    subject, contents = _read_subject_and_set(target, set_format, name, notes)
    labels_file = find(target.evals, LABELS_FILE)
    labels = parse_labels(labels_file, contents.cases, contents.rows, notes) if labels_file else {}
    if notes.errors and target.subject:
        notes.errors += notes.absent
    notes.raise_errors()
    project, defaults = project_using(target.subject or target.evals), contents.run_defaults
    has_rules = bool(subject and subject.rules)  # they act whether or not a skill loads
    suite = Suite(
        name=subject.name if subject else target.name,
        folder=target.evals,
        source=None if target.source == target.evals else target.source,
        target=saved_target(target, subject),
        project=project,
        subject=subject,
        cases=tuple(contents.cases),
        rows=tuple(contents.rows),
        samples=tuple(contents.samples),
        labels=labels,
        warnings=tuple(dict.fromkeys(_portable_warning(problem, target) for problem in notes.warnings)),
        blockers=tuple(map(str, notes.absent)),
        format=set_format.name,
        has_file_modes=has_file_modes(project or target.source.parent),
        threshold=defaults.threshold,
        project_rules=defaults.project_rules,
        must_load=defaults.must_load and not has_rules,
        needs_hooks=defaults.needs_hooks,
    )
    warnings = [*suite.warnings, *fixture_warnings(notes, target.source), *other_sets_warnings(target)]
    if subject:
        subject, answer_warnings = without_answers(subject, AnswerKey.of(suite))
        subject, left_out = with_what_it_names(subject, suite)
        warnings += [*answer_warnings, *left_out]
    suite = suite.replace(subject=subject)
    return suite.replace(warnings=(*warnings, *lint(suite, set_format)))


def init_command(target: Target) -> Command | None:
    """The command that writes a starter set where the target's set is looked for. None if it has no subject."""
    if target.subject is None:
        return None
    is_elsewhere = target.source != target.subject / "evals" and not target.source.is_file()
    evals = as_typed(target.source) if is_elsewhere else None
    return Command("init", (as_typed(target.subject),), {"evals": evals})


def _why_nothing_to_measure(target: Target) -> str:
    problem = f"{target.name} has no eval set in {short_path(target.evals)}, so there is nothing to measure."
    if command := init_command(target):
        draft = command.but(draft=True)
        return f"{problem}\nWrite one: {command}\nOr have a model draft one for you to review: {draft}"
    return f"{problem} It has no SKILL.md either. Give a skill's name, or the path to a skill or an eval set."


def _read_subject_and_set(
    target: Target, set_format: Format, name: str, notes: Notes
) -> tuple[Subject | None, Contents]:
    subject = _read_subject(target, set_format, name, notes)
    if subject:
        subject = set_format.complete_subject(subject, notes)
    request = ReadRequest(
        target.source,
        notes,
        name=target.name,
        subject_path=target.subject,
        subject=subject,
        init_command=init_command(target),
    )
    contents = set_format.read(request)
    if not notes.errors:
        for problem in contents.problems():
            notes.error(target.source, None, problem)
    subject = subject or contents.fallback_subject
    if not set_format.tests_plugins and _lacks_skill(target, subject):
        flag = shlex.join(["--evals", as_typed(target.source)])
        fix = f"Put the set in the skill's evals/ folder, or name the skill in its place and add {flag}."
        notes.absent.append(Problem(target.source, None, f"there is no SKILL.md for this set. {fix}"))
        subject = None
    if set_format.takes_extras and not notes.errors and (extras := find(target.evals, EXTRAS_FILE)):
        # Imported late: it brings in the native loader, which most sets in other formats do not need.
        from skill_eval.formats.native.extras import add_extras

        add_extras(extras, contents, notes)
    for other in all_formats():
        if other is not set_format and set_format.is_second_set(other, target.source):
            notes.warn(target.source, None, _second_set_warning(other, target.source))
    return subject, contents


def _second_set_warning(other: Format, source: Path) -> str:
    problem = f"the {other.description} here are not part of this set."
    if any(find(source, name) for name in other.file_names):
        # Naming such a file would not help: it stands for its folder, where the first set is found again.
        return f"{problem} To run them, move them to a folder of their own."
    return f"{problem} Name one to run it."


def _read_subject(target: Target, set_format: Format, name: str, notes: Notes) -> Subject | None:
    path = target.subject
    if path is None:
        return None
    hide = [target.evals, target.source, *sets_within(path)]
    if path.is_dir() and (set_format.tests_plugins or not find(path, "SKILL.md")):
        # Sets for other skills often lie beside this one, and hold answers too.
        top_folders = [path / each.relative_to(path).parts[0] for each in hide if path in each.parents]
        return read_plugin(path, notes, [*hide, *(each for each in top_folders if each.name != "skills")], name)
    if path == target.source:
        notes.error(path, None, "the set lies among the skill's own files. Move it into evals/.")
    return read_subject(path, notes, hide, linked_name(path) or name)


def _lacks_skill(target: Target, subject: Subject | None) -> bool:
    """Whether there is nothing to test. A subject that was found and could not be read has its own error."""
    if subject is None:
        return target.subject is None
    return subject.kind == "plugin" and not subject.skills and not subject.rules


def _portable_warning(problem: Problem, target: Target) -> str:
    """The warning without any path of this machine, since it goes into results.json."""
    is_in_set = target.evals in problem.file.parents
    place = problem.file.relative_to(target.evals).as_posix() if is_in_set else problem.file.name
    if problem.line:
        place += f":{problem.line}"
    return f"{place}: {problem.message}"
