"""What every arm is given besides its case: the project's rules and other skills. None of it may hold the skill."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.formats.leaks import Leaks
from skill_eval.formats.project import other_skills
from skill_eval.formats.rules import Rules, read_rules
from skill_eval.model.errors import SHOWN_PROBLEMS, UsageError
from skill_eval.model.files import Tree
from skill_eval.model.settings import Settings
from skill_eval.model.suite import Case, Subject, Suite
from skill_eval.model.wording import listed


@dataclass(frozen=True)
class SharedInputs:
    rules: Tree
    rule_paths: frozenset[Path]
    rivals: list[Subject]
    warnings: list[str]
    """About what was taken out."""


def shared_inputs(suite: Suite, cases: Sequence[Case], compared: Collection[str], settings: Settings) -> SharedInputs:
    """Refuses cases whose own inputs hold the skill or the answers. `compared` names those that have a control."""
    assert suite.subject
    leaks, scenarios = Leaks(suite, suite.subject), [case for case in cases if case.is_scenario]
    if suite.format and (refusals := list(leaks.refusals(scenarios, compared))):
        raise UsageError("\n".join(f"{suite.name}: {refusal}" for refusal in refusals[:SHOWN_PROBLEMS]))
    has_rules = settings.project_rules and suite.project_rules
    rules = read_rules(suite.project, leaks) if suite.project and has_rules else Rules()
    is_natural = settings.load == "natural"
    has_rivals = suite.subject.kind != "plugin" and (is_natural or len(scenarios) < len(cases))
    rivals, warnings = other_skills(suite.project, suite.subject) if has_rivals else [], list(rules.warnings)
    if is_natural and scenarios and (copies := [skill.name for skill in leaks.same_skills(rivals)]):
        warnings.append(
            f"No arm gets {listed(copies)}: the text is that of {suite.name}, which the control must not have."
        )
        rivals = [skill for skill in rivals if skill.name not in copies]
    return SharedInputs(rules.files, frozenset(rules.paths), rivals, warnings)
