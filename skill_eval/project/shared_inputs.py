"""What every arm is given besides its case: the project's rules and other skills. None of it may hold the skill."""

import re
from collections.abc import Collection, Sequence

from skill_eval.core.case import Case
from skill_eval.core.errors import SHOWN_PROBLEMS, UsageError
from skill_eval.core.files import Tree
from skill_eval.core.plan import SharedInputs
from skill_eval.core.settings import Comparison
from skill_eval.core.suite import Suite
from skill_eval.core.wording import listed
from skill_eval.project.answers import MAX_FILE_BYTES
from skill_eval.project.layout import other_skills
from skill_eval.project.leaks import Leaks
from skill_eval.project.listed_skills import listed_skills
from skill_eval.project.passages import Passage
from skill_eval.project.rules import Rules, read_rules


def refuse_leaks(leaks: Leaks, cases: Sequence[Case], compared: Collection[str]) -> None:
    """Refuses cases whose own inputs hold the skill or the answers. `compared` names those that have a control."""
    suite = leaks.suite
    if suite.may_quote_subject:
        return
    if refusals := list(leaks.refusals([case for case in cases if case.is_scenario], compared)):
        raise UsageError("\n".join(f"{suite.name}: {refusal}" for refusal in refusals[:SHOWN_PROBLEMS]))


def shared_inputs(suite: Suite, leaks: Leaks, cases: Sequence[Case], comparison: Comparison) -> SharedInputs:
    """The project's rules and the competing skills for these cases, with warnings about what was withheld."""
    assert suite.subject
    has_rules = comparison.project_rules and suite.project_rules
    rules = read_rules(suite.project, leaks) if suite.project and has_rules else Rules()
    warnings, is_natural = list(rules.warnings), comparison.load == "natural"
    skills = []
    if suite.subject.kind != "plugin" and (is_natural or not all(case.is_scenario for case in cases)):
        skills = other_skills(suite.project, suite.subject)
    has_scenarios = any(case.is_scenario for case in cases)
    if is_natural and has_scenarios and (copies := [skill.name for skill in leaks.same_skills(skills)]):
        warnings.append(
            f"No trial gets {listed(copies)}: the text is that of {suite.name}, which the trials without it must not have."
        )
        skills = [skill for skill in skills if skill.name not in copies]
    listed_by_case, left_out = listed_skills(leaks, cases)
    return SharedInputs(
        rules=rules.files,
        rule_paths=frozenset(rules.paths),
        other_skills=tuple(skills),
        listed_skills=listed_by_case,
        prompted_files={case.name: files for case in cases if (files := _prompted_files(case, leaks))},
        warnings=(*warnings, *left_out),
    )


def _prompted_files(case: Case, leaks: Leaks) -> Tree:
    """The subject's shared files that the case's prompts name. The task leads to those too, so every arm needs them."""
    subject, prompts = leaks.subject, "\n".join(case.conversation.prompts)
    own = {blob.digest for blob in subject.files.values()}
    return {
        place: blob
        for place, blob in subject.shared_files.items()
        if place in prompts
        and re.search(rf"(?<![\w-]){re.escape(place)}(?![\w-])", prompts)
        and blob.digest not in own
        and not leaks.copied_in(Passage(blob.text(MAX_FILE_BYTES)))
    }
