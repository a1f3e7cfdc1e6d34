"""What each arm gets from the project and from its subject, for the search for secrets."""

from pathlib import PurePosixPath

from skill_eval.content.inputs import Given, Inputs
from skill_eval.core.case import Case
from skill_eval.core.files import Blob, Tree
from skill_eval.core.plan import Plan
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Arm


def inputs_of(plan: Plan) -> dict[str, Inputs]:
    """Each case's inputs, by its name."""
    return {
        case.name: Inputs(case, {arm.name: _given(plan, case, arm) for arm in plan.arms_of(case)})
        for case in plan.cases
    }


def _given(plan: Plan, case: Case, arm: Arm) -> Given:
    environment, subject, shared = case.environment, arm.subject, plan.shared
    rules = {path: blob for path, blob in shared.rules.items() if path not in environment.files}
    files = rules | shared.prompted_files.get(case.name, {})
    loaded = dict(rules) if environment.loads_rules else {}
    if case.conversation.instructions:
        loaded["(instructions)"] = Blob.of(case.conversation.instructions)
    if arm.style:
        loaded["(style)"] = Blob.of(arm.style.body)
    companions = [each for each in (plan.suite.subject.companions if plan.suite.subject else ()) if each.is_for_control]
    for companion in (*companions, *shared.listed_skills.get(case.name, ()), *(subject.companions if subject else ())):
        files |= companion.files
    if subject:
        files |= subject.shared_files | {f"{subject.folder}/{path}": blob for path, blob in subject.files.items()}
        loaded |= _always_loaded(plan, case, subject)
    skills = _by_skill_name(files)
    if subject and subject.kind == "skill":
        skills |= dict.fromkeys(subject.skill_names, Blob.of(subject.body))
    return Given(files, loaded, skills)


def _always_loaded(plan: Plan, case: Case, subject: Subject) -> Tree:
    paths = (path for path in (*subject.rules, *case.conversation.layers) if path in subject.files)
    loaded = {f"{subject.folder}/{path}": subject.files[path] for path in paths}
    is_injected = subject.kind == "skill" and plan.settings.comparison.load != "natural"
    if is_injected or subject.kind in ("style", "agent"):
        loaded["(subject)"] = Blob.of(subject.body)
    return loaded


def _by_skill_name(files: Tree) -> Tree:
    """The main file of each skill and command among the files."""
    paths = {PurePosixPath(path): blob for path, blob in files.items()}
    commands = {path.stem: blob for path, blob in paths.items() if "commands" in path.parts and path.suffix == ".md"}
    return commands | {path.parent.name: blob for path, blob in paths.items() if path.name.casefold() == "skill.md"}
