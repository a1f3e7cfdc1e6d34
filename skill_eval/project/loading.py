"""From a target to a Suite, whatever the format."""

import shlex
from pathlib import Path

from skill_eval.core.errors import Problem, UsageError, short_path
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Suite
from skill_eval.formats.contents import Contents
from skill_eval.formats.fixtures import fixture_warnings
from skill_eval.formats.labels import LABELS_FILE, parse_labels
from skill_eval.formats.parsing import Notes, find
from skill_eval.formats.recognition import DESCRIPTIONS, EXTRAS_FILE, formats_in, json_sets
from skill_eval.formats.subjects.plugin import no_plugin, read_plugin
from skill_eval.formats.subjects.skill import read_subject
from skill_eval.formats.tessl.rules import with_rules
from skill_eval.project.answers import AnswerKey, without_answers
from skill_eval.project.layout import project_of
from skill_eval.project.lint import lint
from skill_eval.project.target import Target
from skill_eval.system.git import has_file_modes


def load_suite(target: Target, name: str = "") -> Suite:
    """`name` is the skill's, when it is read from a copy of its folder."""
    if target.format is None:
        where = shlex.quote(short_path(target.subject or target.evals.parent))
        raise UsageError(
            f"{target.name} has no eval set in {short_path(target.evals)}, so there is nothing to measure.\n"
            f"Write one: skill-eval init {where}"
        )
    notes = Notes()
    subject = _subject(target, name, notes)
    if subject and target.format == "tessl":
        subject = with_rules(subject, notes)
    contents = _contents(target, subject, notes)
    if subject and subject.rules:
        contents.traits["must_load"] = False  # the rules act whether or not a skill loads
    if target.format == "plugin":
        subject = subject or _stand_in(target, contents, notes)
    elif target.subject is None or (subject and subject.kind == "plugin" and not subject.skills and not subject.rules):
        fix = "Put the set in the skill's evals/ folder, or name both: skill-eval run SKILL --evals DIR"
        notes.absent.append(Problem(target.source, None, f"there is no SKILL.md for this set. {fix}"))
        subject = None
    if target.format != "native" and not notes.errors and (extras := find(target.evals, EXTRAS_FILE)):
        from skill_eval.formats.native.extras import add_extras

        add_extras(extras, contents, notes)
    for other in (
        list(formats_in(target.source))[1:] if target.format != "native" else ["json"] * bool(json_sets(target.source))
    ):
        notes.warn(target.source, None, f"the {DESCRIPTIONS[other]} here are not part of this set. Name one to run it.")
    labelled = find(target.evals, LABELS_FILE)
    labels = parse_labels(labelled, contents.cases, contents.rows, notes) if labelled else {}
    if notes.errors:
        notes.errors += [problem for problem in notes.absent if target.subject]
    notes.raise_errors()
    project = project_of(target.subject or target.evals)
    suite = Suite(
        name=subject.name if subject else target.name,
        folder=target.evals,
        source=None if target.source == target.evals else target.source,
        target=_typed(target, subject, project),
        project=project,
        subject=subject,
        cases=tuple(contents.cases),
        rows=tuple(contents.rows),
        samples=tuple(contents.samples),
        labels=labels,
        warnings=tuple(dict.fromkeys(_portable(problem, target) for problem in notes.warnings)),
        blockers=tuple(map(str, notes.absent)),
        format=target.format,
        has_file_modes=has_file_modes(project or target.source.parent),
        **contents.traits,
    )
    warnings = [*suite.warnings, *fixture_warnings(notes, target.source)]
    if subject:
        subject, quoting = without_answers(subject, AnswerKey.of(suite))
        warnings += quoting
    return suite.replace(subject=subject, warnings=(*warnings, *lint(suite, is_native=target.format == "native")))


def _subject(target: Target, name: str, notes: Notes) -> Subject | None:
    if (path := target.subject) is None:
        return None
    hide = [target.evals, target.source]
    if path.is_dir() and (target.format == "plugin" or not find(path, "SKILL.md")):
        # Sets for other skills often lie beside this one, and hold answers too.
        holders = [
            path / part for each in hide if each.is_relative_to(path) for part in each.relative_to(path).parts[:1]
        ]
        return read_plugin(path, notes, [*hide, *(each for each in holders if each.name != "skills")], name)
    if path == target.source:
        notes.error(path, None, "the set lies among the skill's own files. Move it into evals/.")
    return read_subject(path, notes, hide, name)


def _contents(target: Target, subject: Subject | None, notes: Notes) -> Contents:
    """Only the loader that is needed is imported, which keeps `check` and `precommit` quick."""
    source = target.source
    if target.format == "plugin":
        from skill_eval.formats.plugin_eval.loader import load_plugin_cases

        named_evals = next((folder for folder in (source, *source.parents) if folder.name == "evals"), source)
        root = target.subject if target.subject and source.is_relative_to(target.subject) else named_evals
        return load_plugin_cases(target.plugin_cases, root, subject, [source, named_evals], notes)
    if target.format == "json":
        from skill_eval.formats.evals_json.loader import load_json_sets

        return load_json_sets(json_sets(source) or [*filter(None, [find(source, "evals.json")])], subject, notes)
    if target.format == "tessl":
        from skill_eval.formats.tessl.loader import load_tessl

        return load_tessl(source, notes)
    from skill_eval.formats.native.loader import load_native

    return load_native(source, notes)


def _stand_in(target: Target, contents: Contents, notes: Notes) -> Subject:
    """With no plugin around the suite, the first that a case names; else the cases run once, with nothing loaded."""
    if named := [plugin for case in contents.cases for plugin in case.environment.plugins or ()]:
        contents.cases = [case.with_environment(plugins=case.environment.plugins or ()) for case in contents.cases]
        return named[0]
    if not notes.errors:
        notes.warn(
            target.source,
            None,
            "no .claude-plugin/plugin.json or SKILL.md is above this suite, so it runs with nothing loaded.",
        )
    return no_plugin(target.source, target.name)


def _typed(target: Target, subject: Subject | None, project: Path | None) -> str:
    """What reaches the set from the project's top folder, if the subject's name does not."""
    is_usual = target.subject and target.source.parent == target.subject and target.source == target.evals
    if (subject and (subject.kind == "style" or (subject.kind == "skill" and is_usual))) or target.format == "native":
        return ""
    path = target.subject if target.subject and is_usual and target.source.name == "evals" else target.source
    return path.relative_to(project).as_posix() if project and path.is_relative_to(project) else ""


def _portable(problem: Problem, target: Target) -> str:
    """Warnings go into results.json, which holds no path of this machine."""
    inside = problem.file.is_relative_to(target.evals) and problem.file != target.evals
    name = problem.file.relative_to(target.evals).as_posix() if inside else problem.file.name
    return f"{name}{f':{problem.line}' if problem.line else ''}: {problem.message}"
