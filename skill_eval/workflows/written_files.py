"""Plants the project's files that a skill or a prompt has the agent change, such as a changelog.

Such a file is the task's, and not part of the skill. So every arm starts with it, as with any planted file.
"""

import re

from skill_eval.core.case import Case
from skill_eval.core.files import Tree
from skill_eval.core.plan import Plan
from skill_eval.core.wording import listed

_ADDS_TO = r"(?:append|prepend|add|write|save|record|log|insert|note)\w*\b.{0,80}?\b(?:to|into|in|of)"
_CHANGES = r"(?:update|edit|change|modify|rewrite|bump|extend)\w*(?:.{0,40}?\bin)?"
_BEFORE_PATH = (
    rf"(?:\b(?:{_ADDS_TO}|{_CHANGES})(?: the)?(?: file)?:? |>> *| > )[\[`\"'*@]*(?:\$\{{CLAUDE_PROJECT_DIR\}}/|\./)?"
)


def with_written_files(plan: Plan) -> Plan:
    subject = plan.suite.subject
    if subject is None or subject.kind != "skill":
        return plan
    of_project = {
        place: blob
        for place, blob in (subject.shared_files | plan.shared.rules).items()
        if not place.startswith((".claude/", "../"))
    }
    planted = {case.name: _written_in(case, subject.body, of_project) for case in plan.scenarios}
    if not (names := sorted({name for files in planted.values() for name in files})):
        return plan
    cases = [
        case.with_environment(files=planted[case.name] | case.environment.files) if planted.get(case.name) else case
        for case in plan.cases
    ]
    note = f"Every arm starts with your project's {listed(names)}, which the agent is told to change."
    return plan.replace(cases=tuple(cases), suite=plan.suite.replace(warnings=(*plan.suite.warnings, note)))


def _written_in(case: Case, instructions: str, files: Tree) -> Tree:
    text = "\n".join([instructions, *case.conversation.prompts])
    return {
        place: blob
        for place, blob in files.items()
        if place in text
        and place not in case.environment.files
        and re.search(rf"{_BEFORE_PATH}{re.escape(place)}(?![\w/-])", text, re.IGNORECASE)
    }
