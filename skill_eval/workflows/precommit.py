"""Whether what is about to be committed has been measured."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.errors import InvalidInput, Problem, UsageError
from skill_eval.core.plan import Plan
from skill_eval.core.results import Breach, Results
from skill_eval.core.suite import CONTROL, Suite
from skill_eval.core.wording import listed
from skill_eval.project.layout import project_of
from skill_eval.project.loading import load_suite
from skill_eval.project.names import as_typed
from skill_eval.project.saved_target import saved_target, typed_target
from skill_eval.project.staged import StagedFiles
from skill_eval.project.surroundings import Surroundings, read_surroundings, why_surroundings_differ
from skill_eval.project.target import Target
from skill_eval.report.run_names import breach_sentence
from skill_eval.storage.agent_folders import agents_with_folders
from skill_eval.storage.baselines import folder_named_by
from skill_eval.storage.breaches import Breaches
from skill_eval.storage.conflicts import files_in_conflict
from skill_eval.storage.folders import BY_MODEL, GIT_RULES, HISTORY, RESULTS, SUMMARY, output_folder
from skill_eval.storage.results import parse_results, why_modes_differ, why_stale
from skill_eval.storage.store import Store
from skill_eval.system.git import git
from skill_eval.system.snapshot import EXECUTABLE_MODE, PLAIN_MODE, Snapshot, snapshot, without_temporary_paths


@dataclass(frozen=True)
class StagedSkill:
    folder: Path
    """The skill's folder in the working tree."""
    target: str
    """What reaches its set in a command."""
    suite: Suite | None
    """The staged skill and set, with outputs going to the working tree; None if they are not valid."""
    problem: str | None
    failed: bool = False
    """Whether it was measured, and the verdict was FAIL."""
    edited_since: bool = False
    """Whether the working tree has changes to it that are not staged."""
    surroundings: Surroundings = field(default_factory=Surroundings)
    """The project's rules and the listed skills, as they are staged."""
    results: Results | None = None
    """The staged results that have the problem, if they can be read."""
    is_in_merge: bool = False
    """Whether its saved files have a merge conflict. The problem then says what to do."""
    broken_on: tuple[str, ...] = ()
    """The agents besides the hook's own on which the staged text has broken a safety rule."""

    @property
    def has_confirmed_loss(self) -> bool:
        """Whether those results confirm a loss against another version."""
        confirmed = self.results.technical.confirmed if self.results else []
        return any(change.effect == "worse" and change.against != CONTROL for change in confirmed)


@contextmanager
def staged_skills(
    index_of: tuple[Path, dict[str, str]],
    paths: Sequence[str],
    has_rules: bool = True,
    model: str | None = None,
    agent: str = DEFAULT_AGENT,
) -> Iterator[list[StagedSkill]]:
    """The skills with a set that the paths reach. Their files can be read until the block ends.

    `has_rules` is whether runs get the project's rules. Only the results of `agent` count, and fresh ones on `model`
    do as well as its main ones. A breach counts on whichever agent it was.
    """
    repository, env = index_of
    with snapshot(repository, env=env) as index:
        files = StagedFiles(index)
        targets = files.touched_by(paths, has_rules)
        files.export_ahead(targets)
        found = (_examine(files, target, has_rules, model, agent) for target in targets)
        yield [_with_real_paths(skill) for skill in found if skill]


def _with_real_paths(skill: StagedSkill) -> StagedSkill:
    return replace(skill, problem=without_temporary_paths(skill.problem)) if skill.problem else skill


def _examine(files: StagedFiles, target: Target, has_rules: bool, model: str | None, agent: str) -> StagedSkill | None:
    """`target` is in the working tree. None if the index lacks its skill or its set."""
    home, typed = target.subject or target.source, shlex.split(typed_target(target))[0]
    if target.problem:
        return StagedSkill(home, typed, None, f"its eval set cannot be run.\n{target.problem}")
    if files_in_conflict(outputs := output_folder(target.evals, agent)):
        return StagedSkill(home, typed, None, _merge_problem(outputs), is_in_merge=True)
    staged = files.export(target)
    if staged is None:
        return None
    try:
        suite = load_suite(staged, name=home.name)
        if blockers := [*suite.blockers, *(blocker for case in suite.cases for blocker in case.blockers)]:
            raise UsageError("\n".join(blockers))
        surroundings = read_surroundings(suite)
    except InvalidInput as error:
        problems = InvalidInput(*(Problem(files.real(p.file), p.line, p.message) for p in error.problems))
        return StagedSkill(home, typed, None, f"the staged eval set is not valid.\n{problems}")
    except UsageError as error:
        return StagedSkill(home, typed, None, f"the staged eval set is not whole.\n{error}")
    assert suite.subject
    main = output_folder(suite.folder, agent)
    problem, failed = _problem_with_results(suite, main, files, surroundings, has_rules)
    results = main / RESULTS
    if model and not failed and (own := folder_named_by(main, model)):
        own_problem, own_failed = _problem_with_results(suite, own, files, surroundings, has_rules)
        if own_failed or not own_problem:
            problem, failed, results = own_problem, own_failed, own / RESULTS
    breaches = _breaches(suite, files.real(suite.folder), agent)
    if not failed and breaches:
        on, (breach, *_) = next(iter(breaches.items()))
        problem, failed = f"a safety rule is broken. {breach_sentence(breach, on, agent)}", True
    subject = suite.subject.replace(path=home)
    suite = suite.replace(folder=files.real(suite.folder), project=project_of(home), subject=subject)
    if not problem:
        return StagedSkill(home, typed, suite, None)
    suite = suite.replace(target=saved_target(target, subject))
    edited_since = files.has_unstaged_edits(target)
    skill = StagedSkill(home, typed, suite, problem, failed, edited_since, surroundings, _readable(results))
    return replace(skill, broken_on=tuple(each for each in breaches if each != agent))


def _merge_problem(evals: Path) -> str:
    from skill_eval.workflows.merging import merge_problem  # slow to import

    staging = shlex.join(["git", "add", as_typed(evals)])
    return merge_problem(evals) or f"its resolved results are not staged. Stage them: {staging}"


def _readable(results: Path) -> Results | None:
    try:
        return parse_results(results.read_bytes(), Path(RESULTS))
    except (OSError, UsageError):
        return None


def _problem_with_results(
    suite: Suite, folder: Path, files: StagedFiles, surroundings: Surroundings, has_rules: bool
) -> tuple[str | None, bool]:
    """What is wrong with the staged results, if anything, and whether that is a FAIL."""
    path = folder / RESULTS
    name = path.relative_to(suite.folder).as_posix()
    if not path.is_file():
        return f"no {name} is staged or committed.{_whose_results_count(suite.folder, folder)}", False
    try:
        results = parse_results(path.read_bytes(), Path(name))
    except UsageError as error:
        return f"the staged {error}", False
    stale, scope = why_stale(results, suite), results.technical.scope
    if not stale and scope.executables is None:
        stale = _why_staged_modes_differ(suite, files.index)
    stale = stale or why_surroundings_differ(results, suite, surroundings, files.is_changed, has_rules)
    if stale:
        return f"the staged {name} is stale: {stale}.", False
    if results.verdict.status == "FAIL":
        return f"the staged {name} says FAIL. {results.verdict.headline}", True
    return None, False


def _whose_results_count(evals: Path, folder: Path) -> str:
    """A sentence for a set that has results only on other agents than the one that decides."""
    homes = {agent: output_folder(evals, agent) for agent in agents_with_folders(evals)}
    others = [agent for agent, home in homes.items() if home != folder and (home / RESULTS).is_file()]
    return f" Those on {listed(others)} count only if the configuration's `agent` or --agent says so." if others else ""


def _breaches(staged: Suite, evals: Path, agent: str) -> dict[str, list[Breach]]:
    """By agent, the safety rules that the staged text is known to break, from staged results or the working tree's."""
    breaches = Breaches(staged, Store(), agent)
    return breaches.by_agent() or breaches.by_agent(evals)


def _why_staged_modes_differ(suite: Suite, index: Snapshot) -> str | None:
    """For results that name no executable files: a staged chmod that comes without new results was not measured."""
    changes = index.staged_changes
    if (suite.folder / RESULTS).relative_to(index.root).as_posix() in changes or not suite.subject:
        return None
    trees = [suite.subject.files, *(case.environment.files for case in suite.cases), *(row.files for row in suite.rows)]
    used = {blob.origin for tree in trees for blob in tree.values()}
    modes = {name: pair for name, pair in changes.items() if index.root / name in used}
    return why_modes_differ(
        {name for name, pair in modes.items() if pair == (EXECUTABLE_MODE, PLAIN_MODE)},
        {name for name, pair in modes.items() if pair == (PLAIN_MODE, EXECUTABLE_MODE)},
    )


def with_staged_surroundings(plan: Plan, staged: Surroundings) -> Plan:
    """The plan with the staged rules and listed skills, in place of those that it read in the working tree."""
    listed = {name: staged.listed_skills.get(name, skills) for name, skills in plan.shared.listed_skills.items()}
    rules = staged.rules if plan.settings.comparison.project_rules else plan.shared.rules
    return plan.replace(shared=plan.shared.replace(rules=rules, listed_skills=listed))


def commits_only_paths(env: dict[str, str]) -> bool:
    """Whether this is `git commit PATH`. Git commits that from an index of its own, which it then throws away."""
    return Path(env.get("GIT_INDEX_FILE", "")).name.startswith("next-index-")


def stage_outputs(home: Path, index_of: tuple[Path, dict[str, str]], is_main_model: bool = True) -> bool:
    """`home` is the agent's folder for full runs."""
    repository, env = index_of
    names = [str(home / name) for name in (RESULTS, HISTORY, SUMMARY, *GIT_RULES)]
    # Results may have moved into or out of that folder. It need not exist, and git may ignore it.
    others = git(repository, "--literal-pathspecs", "add", "--", str(home / BY_MODEL), env=env)
    if others is None and not is_main_model:
        return False
    return git(repository, "--literal-pathspecs", "add", "--", *names, env=env) is not None
