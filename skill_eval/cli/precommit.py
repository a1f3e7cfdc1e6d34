"""skill-eval precommit"""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import say, say_error, say_status
from skill_eval.core.errors import UsageError
from skill_eval.system.git import current_index, git, split_paths

if TYPE_CHECKING:
    from skill_eval.core.settings import Settings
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
    max_tokens: flags.MaxTokens = None,
    allow_tools: flags.AllowTools = None,
    sandbox: flags.Sandbox = None,
    trust: flags.Trust = None,
    allow_real_servers: flags.AllowRealServers = None,
    scaffold: flags.Scaffold = None,
    trials: flags.Trials = None,
    agent: flags.Agent = None,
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
    from skill_eval.project.main_model import results_asked_for
    from skill_eval.project.surroundings import runs_get_rules
    from skill_eval.workflows.precommit import staged_skills

    repository, env = index = current_index()
    diff = ["diff", "--cached", "--name-only", "--no-renames", "-z"]
    if files:
        diff.append("--diff-filter=D")  # the pre-commit tool leaves deleted files out of its list
    paths = split_paths(git(repository, *diff, env=env))
    paths += [Path(os.path.relpath(file.parent.resolve() / file.name, repository)).as_posix() for file in files or ()]
    agent_name, model_name = results_asked_for(agent, model)
    with staged_skills(index, paths, runs_get_rules(project_rules), model_name, agent_name) as skills:
        wrong = [skill for skill in skills if skill.problem]
        stale = [skill for skill in wrong if measure and skill.suite and not skill.failed]
        settings = _settings(context, is_needed=bool(stale)) if wrong else None
        stale = [skill for skill in stale if settings and _may_be_measured(skill, settings)]
        for skill in (skill for skill in wrong if skill not in stale):
            _explain(skill, "WARN" if warn_only else "FAIL", settings)
        for skill in (skill for skill in skills if not skill.problem):
            _say_if_drafted(skill)
        code = _measure(stale, settings) if stale and settings else 0
    if warn_only:
        return
    raise typer.Exit(1 if len(wrong) > len(stale) else code)


def _say_if_drafted(skill: "StagedSkill") -> None:
    from skill_eval.core.wording import drafted_note

    if skill.suite and (drafted := sum(case.is_drafted for case in skill.suite.cases)):
        say_status("WARN", f"{skill.folder.name}: its results are current. {drafted_note(drafted)}")


def _settings(context: typer.Context, is_needed: bool) -> "Settings | None":
    """None if they are not valid and nothing is to be run. The advised run then says what is wrong with them."""
    try:
        return flags.settings_from(context)
    except UsageError:
        if is_needed:
            raise
        return None


def _explain(skill: "StagedSkill", status: str, settings: "Settings | None") -> None:
    from skill_eval.cli.hook_display import explain
    from skill_eval.core.settings import Settings

    explain(skill, status, settings or Settings.of())


def _may_be_measured(skill: "StagedSkill", settings: "Settings") -> bool:
    """Whether --run has the permissions of the skill's last run. It runs unasked, so it takes no option from results."""
    from skill_eval.workflows.hook_advice import hook_advice, permission_flags

    assert skill.suite
    advice, name = hook_advice(skill, skill.suite, settings), skill.folder.name
    if permissions := shlex.join(permission_flags(advice.inherited.options)):
        say_status("NOTE", f"{name} is not measured here: its last run had {permissions}, and the hook has not.")
    elif advice.inherited.flags:
        lacking = shlex.join(advice.inherited.flags)
        say_status("NOTE", f"{name} is measured without {lacking}, which its last run had. With it: {advice.command}")
    return not permissions


def _measure(skills: list["StagedSkill"], settings: "Settings") -> int:
    from skill_eval.cli.batch import exit_code, run_plans
    from skill_eval.cli.hook_display import say_staged
    from skill_eval.project.skips import Skips
    from skill_eval.storage.folders import output_folder
    from skill_eval.system.snapshot import without_temporary_paths
    from skill_eval.workflows.batch import ready_plans
    from skill_eval.workflows.precommit import stage_outputs, with_staged_surroundings

    suites, skips = [skill.suite for skill in skills if skill.suite], Skips()
    staged = {skill.suite.folder: skill.surroundings for skill in skills if skill.suite}
    try:
        plans = ready_plans(suites, settings, many=True, skips=skips)
        plans = [with_staged_surroundings(plan, staged[plan.suite.folder]) for plan in plans]
        runs = run_plans(plans, settings, skips=skips)
    except UsageError as error:
        say_error(without_temporary_paths(str(error)))
        for skill in skills:
            _explain(skill, "FAIL", settings)
        return 2
    code = exit_code(runs, settings.reporting.strict, skips.found)
    for skill in skills:
        if skill.suite and any(skipped.name in (skill.suite.name, skill.suite.target) for skipped in skips.found):
            _explain(skill, "FAIL", settings)
    for done in runs:
        if done.measurement is None:
            continue  # its results could not be saved, which has been said
        suite = done.measurement.plan.suite
        home = output_folder(suite.folder, done.measurement.plan.agent.name)
        is_main_model = not (done.place and done.place.main_model)
        if done.results.technical.is_baseline and stage_outputs(home, current_index(), is_main_model):
            say_staged(home)
        else:
            say(f"No results of {suite.name} were staged. That takes a full run, and outputs that git does not ignore.")
            code = code or 1
    return code
