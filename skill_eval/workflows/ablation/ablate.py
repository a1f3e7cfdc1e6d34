"""From a suite to an ablation's results, its page and its patch."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from skill_eval.agents.protocol import Agent
from skill_eval.agents.registry import agent_for
from skill_eval.analysis.ablation.evidence import Findings, broken_rules, never_loaded
from skill_eval.analysis.ablation.samples import WHOLE, Request, Version
from skill_eval.analysis.ablation.screen import without
from skill_eval.analysis.ablation.search import Search, whole_trials
from skill_eval.analysis.comparisons import why_lost
from skill_eval.core.advice_results import Ablation
from skill_eval.core.errors import UsageError, short_path, suggest
from skill_eval.core.plan import Plan
from skill_eval.core.run_command import command_for
from skill_eval.core.settings import FULL_TRIALS, Settings
from skill_eval.core.suite import Suite
from skill_eval.core.wording import listed
from skill_eval.engine.estimate import estimate
from skill_eval.engine.masking import masked, suite_secrets
from skill_eval.engine.measure import RunContext
from skill_eval.engine.open_run import open_run
from skill_eval.engine.plan import MAX_TRIALS
from skill_eval.obstacles.foresight import advance_warnings
from skill_eval.obstacles.scoring import obstacles_of
from skill_eval.project.skill_parts import SkillPart, changes_without, main_files_as_saved, parts_of
from skill_eval.project.variants import write_patch
from skill_eval.report.ablation import ablation_of
from skill_eval.report.page import render_template
from skill_eval.storage.store import Store
from skill_eval.system.disk import write_together
from skill_eval.workflows.ablation.trials import VersionRounds, VersionTrials
from skill_eval.workflows.advising import Reporter, advice_folder, finished
from skill_eval.workflows.environments import with_environments
from skill_eval.workflows.planning import make_plan
from skill_eval.workflows.run import calibration_for, check_ready

PAGE, DATA, PATCH = "ablation.html", "ablation.json", "ablation.patch"


@dataclass(frozen=True)
class AblationPlan:
    plan: Plan
    all_parts: list[SkillPart]
    parts: list[SkillPart]
    """Those that will be left out."""
    screening_trials: int
    cut_trials: int
    estimate_usd: float
    """For those two. Confirming comes on top."""


def plan_ablation(suite: Suite, settings: Settings, titles: Sequence[str]) -> AblationPlan:
    """`titles` are globs that choose among the parts. Nothing here costs anything."""
    if suite.subject and not suite.scenarios:
        drafting = command_for(suite, settings).to("init", draft=True)
        raise UsageError(f"{suite.name} has no scenario. Draft some: {drafting}")
    plan = make_plan(suite, settings)
    plan = plan.replace(cases=tuple(case for case in plan.cases if not case.skipped))
    check_ready(plan)
    assert plan.suite.subject
    all_parts = parts_of(plan.suite.subject)
    parts = _chosen(all_parts, titles)
    if plan.agent.pastes_files and (files := [part.title for part in parts if part.section is None]):
        warning = f"The {plan.agent.label} gets no reference file, so these are not tried: {listed(files)}."
        plan = plan.replace(suite=plan.suite.replace(warnings=(*plan.suite.warnings, warning)))
        parts = [part for part in parts if part.section]
    if not parts or not plan.cases:
        raise UsageError(
            f"{suite.name} has no section to leave out, or no scenario that can run. Name a skill that has."
        )
    trials = settings.limits.trials
    if len(parts) * len(plan.cases) * trials > MAX_TRIALS:
        raise UsageError(f"{suite.name}: that is over the limit of {MAX_TRIALS:,} trials. Choose fewer with --section.")
    whole, in_cut = whole_trials(len(parts), trials, _has_files(parts)), max(trials, FULL_TRIALS)
    screening = [WHOLE] * whole + [without(part) for part in range(len(parts))] * trials
    (screening_trials, screening_usd), (cut_trials, cut_usd) = (
        _price(plan, parts, versions)
        for versions in (screening, [WHOLE] * max(0, in_cut - whole) + [without(0)] * in_cut)
    )
    return AblationPlan(plan, all_parts, parts, screening_trials, cut_trials, screening_usd + cut_usd)


def _has_files(parts: Sequence[SkillPart]) -> bool:
    return any(part.section is None for part in parts)


def _chosen(parts: list[SkillPart], titles: Sequence[str]) -> list[SkillPart]:
    def matches(part: SkillPart, glob: str) -> bool:
        return part.title == glob or fnmatchcase(part.title.casefold(), glob.casefold())

    for glob in titles:
        if not any(matches(part, glob) for part in parts):
            raise UsageError(f"--section {glob} matches no section or file. {suggest(glob, (p.title for p in parts))}")
    return [part for part in parts if not titles or any(matches(part, glob) for glob in titles)]


def _price(plan: Plan, parts: Sequence[SkillPart], versions: Sequence[Version]) -> tuple[int, float]:
    agent = agent_for(plan.settings)
    requests = [Request(case.name, (version,)) for version in versions for case in plan.cases]
    with_arms, planned, _ = VersionRounds(plan, parts, agent).next_round(requests)
    return planned.trial_count, sum(estimate(with_arms, planned, agent).values())


def ablate(planned: AblationPlan, reporter: Reporter) -> Ablation:
    """Runs the ablation, and writes its page, its JSON and any patch. The skill itself is only read."""
    agent, parts, suite = agent_for(planned.plan.settings), planned.parts, planned.plan.suite
    assert suite.subject
    saved = main_files_as_saved(suite.subject)  # now, since the author may go on editing
    with with_environments(planned.plan, reporter.say) as plan, agent.connect(reporter.say) as connection:
        calibration = calibration_for(plan, connection)
        with (
            reporter.display(suite.name) as show_progress,
            open_run(plan, RunContext(agent, connection, Store(), show_progress), calibration) as run,
        ):
            findings = _search(plan, parts, agent, VersionTrials(plan, parts, agent, run))
    ablation = ablation_of(findings, parts, planned.all_parts)
    folder = advice_folder(suite, plan.agent.name)
    (folder / PATCH).unlink(missing_ok=True)
    if cut := [part for part, result in zip(parts, ablation.sections, strict=True) if result.in_patch]:
        patch = write_patch(folder / PATCH, changes_without(saved, cut), suite.subject.path)
        ablation = ablation.replace(patch=patch.path, apply_with=patch.command)
    ablation = ablation.replace(
        report=short_path(folder / PAGE), warnings=[*ablation.warnings, *advance_warnings(plan, agent)]
    )
    ablation = finished(ablation, plan, plan.cases, run, planned.estimate_usd)
    results, secrets = dict(zip(parts, ablation.sections, strict=True)), suite_secrets(suite)
    shown = [(masked([part.title, part.text], secrets), results.get(part)) for part in planned.all_parts]
    page = render_template("ablation.html", a=ablation, parts=shown)
    write_together({folder / PAGE: page.encode(), folder / DATA: f"{ablation.model_dump_json(indent=2)}\n".encode()})
    return ablation


def _search(plan: Plan, parts: Sequence[SkillPart], agent: Agent, trials: VersionTrials) -> Findings:
    cases = [case.name for case in plan.cases]
    search = Search(len(parts), cases, trials.run, plan.settings.limits.trials, _has_files(parts))
    findings = Findings(plan, search, trials.measurements, trials.outcomes)

    def may_be_cut(dispensable: Version) -> Version:
        """A file costs nothing until it is read, and there is no telling who else points to it."""
        sections = (part for part in dispensable if parts[part].section)
        return frozenset(part for part in sections if not broken_rules(plan, trials.outcomes[without(part)]))

    # A first sign of trouble is checked on the whole skill, before most of the money is spent.
    search.run_everywhere(WHOLE if search.whole_trials else without(0), search.whole_trials or 1)
    if not search.whole_trials and _looks_troubled(trials, agent):
        search.run_everywhere(WHOLE, FULL_TRIALS)
    if not findings.is_whole_skill_unmeasured:
        search.leave_out_each()
        search.leave_out_together(may_be_cut)
        search.find_further_cases()
    return findings


def _looks_troubled(trials: VersionTrials, agent: Agent) -> bool:
    first = trials.measurements[0]
    obstacles = obstacles_of(first.plan, agent)
    has_obstacles = obstacles and obstacles.applied_to(first.outcomes, lambda row, case: False).obstacles
    is_broken = any(map(why_lost, first.outcomes)) or never_loaded(first.plan, first.outcomes)
    return bool(has_obstacles or is_broken or advance_warnings(first.plan, agent))
