"""skill-eval precommit"""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import say, say_error, say_status
from skill_eval.core.errors import UsageError, short_path
from skill_eval.system.git import current_index, git, split_paths

if TYPE_CHECKING:
    from skill_eval.core.settings import Settings
    from skill_eval.core.suite import Suite
    from skill_eval.workflows.precommit import StagedSkill


def precommit(
    context: typer.Context,
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE...]", help="Default: what is staged.")] = None,
    warn_only: Annotated[
        bool, typer.Option("--warn-only", help="Say what is wrong, but let the commit through.")
    ] = False,
    measure: Annotated[
        bool, typer.Option("--run", help="Measure what is stale, with reuse, and stage the results.")
    ] = False,
    max_cost_usd: flags.MaxCost = None,
    allow_tools: flags.AllowTools = None,
    sandbox: flags.Sandbox = None,
    trust: flags.Trust = None,
    allow_real_servers: flags.AllowRealServers = None,
    scaffold: flags.Scaffold = None,
    trials: flags.Trials = None,
    model: flags.Model = None,
    effort: flags.Effort = None,
    judge_model: flags.JudgeModel = None,
    against: flags.Against = None,
    compare_edits: flags.CompareEdits = None,
    settle: flags.Settle = None,
    load: flags.Load = None,
    project_rules: flags.ProjectRules = None,
    jobs: flags.Jobs = None,
    reuse: flags.AlwaysReuse = True,
    strict: flags.Strict = None,
) -> None:
    """Require fresh, passing results for each staged skill. Free."""
    from skill_eval.project.main_model import model_asked_for
    from skill_eval.project.surroundings import runs_get_rules
    from skill_eval.workflows.precommit import staged_skills

    repository, env = index = current_index()
    diff = ["diff", "--cached", "--name-only", "--no-renames", "-z"]
    if files:
        diff.append("--diff-filter=D")  # the pre-commit tool leaves deleted files out of its list
    paths = split_paths(git(repository, *diff, env=env))
    paths += [Path(os.path.relpath(file.parent.resolve() / file.name, repository)).as_posix() for file in files or ()]
    with staged_skills(index, paths, runs_get_rules(project_rules), model_asked_for(model)) as skills:
        wrong = [skill for skill in skills if skill.problem]
        stale = [skill for skill in wrong if measure and skill.suite and not skill.failed]
        for skill in (skill for skill in wrong if skill not in stale):
            _explain(skill, "WARN" if warn_only else "FAIL", context)
        for skill in (skill for skill in skills if not skill.problem):
            _say_if_drafted(skill)
        code = _measure(stale, flags.settings_from(context)) if stale else 0
    if warn_only:
        return
    raise typer.Exit(1 if len(wrong) > len(stale) else code)


def _say_if_drafted(skill: "StagedSkill") -> None:
    from skill_eval.core.wording import drafted_note

    if skill.suite and (drafted := sum(case.is_drafted for case in skill.suite.cases)):
        say_status("WARN", f"{skill.folder.name}: its results are current. {drafted_note(drafted)}")


def _explain(skill: "StagedSkill", status: str, context: typer.Context) -> None:
    say_status(status, f"{skill.folder.name}: {skill.problem}")
    where = skill.typed
    if skill.suite is None:
        say(f"Mend it, check it with `skill-eval check {where}`, and stage it.")
        return
    say("Mend the skill and stage it, then run:" if skill.failed else "Run:")
    options = shlex.join(["--reuse", *_advised_flags(skill, skill.suite, context)])
    say(f"  skill-eval run {where} {options} && git add {shlex.quote(short_path(skill.suite.folder))}")
    if skill.failed and skill.lost_against:
        say("If the trade-off is meant, see 'What to do' in RESULTS.md.")
    if skill.edited_since:
        say("That measures the working tree, which has unstaged changes to its files. Stage or stash them first,")
        say("or measure only what is staged: skill-eval precommit --run")


def _advised_flags(skill: "StagedSkill", suite: "Suite", context: typer.Context) -> list[str]:
    """The hook's own flags, the comparison that the staged results failed, and enough trials for a results.json."""
    from skill_eval.core.settings import FULL_TRIALS
    from skill_eval.engine.plan import has_too_few_trials
    from skill_eval.report.commands import comparison_flags, flags_of

    try:
        settings = flags.settings_from(context)
    except UsageError:
        return []  # the run itself says what is wrong with the configuration
    if has_too_few_trials(suite.cases, settings):
        limits = settings.limits.replace(trials=FULL_TRIALS)
        settings = settings.replace(limits=limits, given=settings.given | {"trials"})
    comparison = settings.comparison.replace(against=settings.comparison.against or skill.lost_against)
    return [*flags_of(settings), *comparison_flags(comparison)]


def _measure(skills: list["StagedSkill"], settings: "Settings") -> int:
    from skill_eval.cli.batch import exit_code, run_plans
    from skill_eval.project.skips import Skips
    from skill_eval.workflows.batch import ready_plans
    from skill_eval.workflows.precommit import stage_outputs, with_staged_surroundings

    suites, skips = [skill.suite for skill in skills if skill.suite], Skips()
    staged = {skill.suite.folder: skill.surroundings for skill in skills if skill.suite}
    try:
        plans = ready_plans(suites, settings, many=True, skips=skips)
        plans = [with_staged_surroundings(plan, staged[plan.suite.folder]) for plan in plans]
        runs = run_plans(plans, settings, skips=skips)
    except UsageError as error:
        say_error(str(error))
        return 2
    code = exit_code(runs, settings.reporting.strict, skips.found)
    for done in runs:
        if done.measurement is None:
            continue  # its results could not be saved, which has been said
        suite = done.measurement.plan.suite
        is_main_model = not (done.place and done.place.main_model)
        if done.results.technical.is_baseline and stage_outputs(suite, current_index(), is_main_model):
            say(f"Staged the results in {short_path(suite.folder)}.")
        else:
            say(f"No results of {suite.name} were staged. That takes a full run, and outputs that git does not ignore.")
            code = code or 1
    return code
