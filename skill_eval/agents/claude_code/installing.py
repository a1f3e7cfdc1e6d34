"""Puts skills, and what comes with them, where Claude Code finds them in a trial."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from skill_eval.agents.claude_code.injection import runs_commands_to_load
from skill_eval.agents.claude_code.tools import banned_tools, flag_granting, offered_tools
from skill_eval.core.case import Case
from skill_eval.core.files import Blob, Tree
from skill_eval.core.places import PLUGINS, plugin_at, split_places
from skill_eval.core.plan import Plan
from skill_eval.core.subject import Companion, Subject
from skill_eval.core.trial import Trial
from skill_eval.core.wording import listed

_EMPTY_FOLDER = Blob.of("").replace(kind="folder")
_LOADED_UNASKED = re.compile(
    r"(^|/)(CLAUDE\.md|CLAUDE\.local\.md|AGENTS\.md|SKILL\.md)$|(^|/)\.claude/(?!skills/)"
    rf"|^{re.escape(PLUGINS)}/[^/]+/(commands/|agents/|output-styles/|hooks/|settings\.json$|\.)"
)
"""The places at which Claude Code may load a file by itself."""


def companions_of(plan: Plan, case: Case, own: Subject | None) -> list[Companion]:
    """The other skills, commands and subagents of the arm whose subject is `own`.

    Every arm gets those that any version of the subject names, as the version under test has them.
    """
    subjects = filter(None, (plan.suite.subject, *(arm.subject for arm in plan.arms)))
    named = [companion for subject in subjects for companion in subject.companions if companion.is_for_control]
    found: dict[str, Companion] = {}
    for companion in (*named, *plan.shared.listed_skills.get(case.name, ()), *(own.companions if own else ())):
        found.setdefault(companion.place, companion)
    return list(found.values())


def warnings(plan: Plan) -> Iterator[str]:
    """Where a skill will not load, or not call others, as it does for its author."""
    skill, permissions = plan.suite.subject, plan.settings.permissions
    calling_others = [
        case.name
        for case in plan.scenarios
        if "Skill" in banned_tools(case, permissions)
        and any(companion.kind != "agent" for companion in companions_of(plan, case, None))
    ]
    if calling_others:
        yield f"The other skills cannot be called in {listed(calling_others)}, where Skill is a disallowed tool. Allow it."
    if not (skill and skill.kind == "skill" and plan.scenarios):
        return
    has_commands = runs_commands_to_load(skill)
    if has_commands and (names := [c.name for c in plan.scenarios if "Bash" not in offered_tools(c, permissions)]):
        yield (
            f"The skill's !`commands` do not run in {listed(names)}, for lack of Bash. "
            f"Add {flag_granting(['Bash'], permissions)}, and list Bash in any `tools:` of the setup."
        )
    is_injected = plan.settings.comparison.load == "injected"
    if is_injected and not skill.calling.is_for_user and (has_commands or skill.calling.changes_session):
        yield (
            "Only the model can call this skill, so it is injected as plain text, without its !`commands`, fork or "
            "disallowed tools. A run with --load natural measures it with them."
        )


def skill_files(skill: Subject, with_main_file: bool = True) -> Tree:
    """A skill's own and shared files, by place. Without its SKILL.md, Claude Code does not offer it."""
    own = {f"{skill.folder}/{name}": blob for name, blob in skill.files.items() if with_main_file or name != "SKILL.md"}
    if not own and (skill.shared_files or "../" in skill.body or "CLAUDE_SKILL_DIR" in skill.body):
        own = {skill.folder: _EMPTY_FOLDER}  # a shell cannot follow .. out of a folder that is not there
    return skill.shared_files | own


def listing_of(plan: Plan, case: Case, subject: Subject, trial: Trial) -> dict[str, str]:
    """`Trial.listing` for a trigger prompt. It is empty where anything but a tool call may show the model a file."""
    rules = [*plan.shared.rules.values(), *(blob for path, blob in trial.files.items() if _LOADED_UNASKED.search(path))]
    imports = (imported for blob in rules for imported in re.findall(r"@\S+", blob.text()))
    if not subject.listing or trial.hooks or trial.servers or any(subject.folder in each for each in imports):
        return {}
    if subject.kind == "plugin":
        folder = f"{PLUGINS}/{subject.name}"
        own = {f"{folder}/{path}": blob for path, blob in subject.files.items()}
    else:
        folder = subject.folder
        of_others = {
            *plan.shared.rules,
            *(place for each in companions_of(plan, case, subject) for place in each.files),
        }
        own = {
            place: blob
            for place, blob in skill_files(subject).items()
            if place == f"{folder}/SKILL.md" or not (place in of_others or _LOADED_UNASKED.search(place))
        }
    installed = trial.context | {f"../{path}": blob for path, blob in trial.outside_files.items()}
    told = {f"{folder}/{path}": entry for path, entry in subject.listing.items()}
    return {place: told.get(place, "") for place, blob in own.items() if installed.get(place) == blob}


def manifests(skill_folders: Iterable[str], other_places: Iterable[str]) -> Tree:
    """A manifest for each plugin that one of the places lies in. It declares nothing but the skills."""
    folders = sorted(set(skill_folders))
    files = {}
    for name in sorted(set(filter(None, map(plugin_at, (*folders, *other_places))))):
        root = f"{PLUGINS}/{name}"
        inner = [f".{folder.removeprefix(root)}" for folder in folders if plugin_at(folder) == name]
        elsewhere = [folder if folder != "." else "./" for folder in inner if posixpath.dirname(folder) != "./skills"]
        manifest = {"name": name, "skills": elsewhere} if elsewhere else {"name": name}
        files[f"{root}/.claude-plugin/plugin.json"] = Blob.of(json.dumps(manifest))
    return files


def with_files(trial: Trial, files: Tree) -> Trial:
    """The trial with these files, by place. The scenario's own files win."""
    inside, beside = split_places(files)
    if inside and trial.files:
        folders = {folder for name in trial.files for folder in _folders_above(name)}
        inside = {
            place: blob
            for place, blob in inside.items()
            if place not in folders and trial.files.keys().isdisjoint((place, *_folders_above(place)))
        }
    return trial.replace(context=trial.context | inside, outside_files=beside | trial.outside_files)


def _folders_above(path: str) -> Sequence[str]:
    steps = path.split("/")
    return ["/".join(steps[:length]) for length in range(1, len(steps))]
