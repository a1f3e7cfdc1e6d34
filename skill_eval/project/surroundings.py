"""What a run takes from the project besides the skill and its set, and whether that changed after it was measured."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.content.inputs import Given
from skill_eval.core.errors import UsageError
from skill_eval.core.files import Tree
from skill_eval.core.keys import companion_digests, rule_digests
from skill_eval.core.results import Results
from skill_eval.core.subject import Companion
from skill_eval.core.suite import Suite
from skill_eval.core.wording import listed
from skill_eval.project.config import settings_if_valid
from skill_eval.project.leaks import Leaks
from skill_eval.project.listed_skills import listed_skills
from skill_eval.project.rules import read_rules
from skill_eval.storage.folders import RESULTS

IsChanged = Callable[[Path], bool]
"""Tells whether a file, or anything in a folder, differs from the last commit."""


@dataclass(frozen=True)
class Surroundings:
    rules: Tree = field(default_factory=dict)
    listed_skills: Mapping[str, tuple[Companion, ...]] = field(default_factory=dict)
    """By the name of the case that lists them."""


def runs_get_rules(flag: bool | None = None) -> bool:
    """Whether runs get the project's rules, going by --project-rules and the configuration."""
    settings = settings_if_valid(project_rules=flag)
    return settings.comparison.project_rules if settings else True


def given_besides_cases(suite: Suite) -> Given:
    """The files of the subject, of the skills that come with it and of the project's rules, as they are now."""
    subject, surroundings = suite.subject, Surroundings()
    if subject is None:
        return Given()
    with suppress(UsageError):  # a run says what is wrong with the rules
        surroundings = read_surroundings(suite)
    skills = [*subject.companions, *(skill for each in surroundings.listed_skills.values() for skill in each)]
    files = {place: blob for skill in skills for place, blob in skill.files.items()}
    own = {f"{subject.folder}/{path}": blob for path, blob in subject.files.items()}
    return Given(files | surroundings.rules | subject.shared_files | own)


def read_surroundings(suite: Suite) -> Surroundings:
    """The project's rules and the listed skills, as a run of the suite would get them."""
    if suite.subject is None:
        return Surroundings()
    leaks = Leaks(suite, suite.subject)
    by_case: dict[str, tuple[Companion, ...]] = {}
    with suppress(UsageError):  # git may not track a listed skill. A run says what is wrong with any other
        by_case, _ = listed_skills(leaks, suite.cases)
    return Surroundings(
        read_rules(suite.project, leaks).files if suite.project and suite.project_rules else {}, by_case
    )


def why_surroundings_differ(
    results: Results, suite: Suite, now: Surroundings, is_changed: IsChanged, has_rules: bool
) -> str | None:
    """Which rules and called skills are not as they were measured; None if all are.

    One that is absent counts only if it has been deleted since the last commit: git may never have tracked it.
    """
    changed = _changed_rules(results, suite, now.rules, is_changed) if has_rules else []
    changed += _changed_companions(results, suite, now, is_changed)
    return f"{listed(changed)} changed after it was measured" if changed else None


def _changed_rules(results: Results, suite: Suite, rules: Tree, is_changed: IsChanged) -> list[str]:
    scope, project = results.technical.scope, suite.project
    if project is None or not suite.project_rules or not scope.has_rules:
        return []
    if scope.rules is None:
        # Results that name no rules: an edit that comes without new results was not measured.
        edited = [name for name in rules if is_changed(project / name) or is_changed((project / name).resolve())]
        return [] if is_changed(suite.folder / RESULTS) else edited
    return _differences(scope.rules, rule_digests(rules), project, is_changed)


def _changed_companions(results: Results, suite: Suite, now: Surroundings, is_changed: IsChanged) -> list[str]:
    measured = results.technical.scope.companions
    if measured is None or suite.subject is None:
        return []
    were_run = {case.name for case in results.technical.cases}
    by_case = {name: companions for name, companions in now.listed_skills.items() if name in were_run}
    return _differences(measured, companion_digests(suite.subject, by_case), suite.project, is_changed)


def _differences(
    measured: Mapping[str, str], current: Mapping[str, str], project: Path | None, is_changed: IsChanged
) -> list[str]:
    """The paths whose digests differ, then those that have been deleted."""
    deleted = [name for name in measured if name not in current and project and is_changed(project / name)]
    return [name for name, digest in current.items() if measured.get(name) != digest] + deleted
