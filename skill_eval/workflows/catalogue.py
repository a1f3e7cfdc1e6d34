"""Gathers the catalogue: a project's skills, reviewers and replays, each with its results and the next step."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skill_eval.agents.registry import CHOICES, agent_for, profile_of
from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.command import Command
from skill_eval.core.errors import UsageError
from skill_eval.core.model_names import plain_name
from skill_eval.core.results import Results, TrialAddress, Verdict, stored_agent_name
from skill_eval.core.settings import FULL_TRIALS, Settings
from skill_eval.core.suite import DEFAULT_KIND
from skill_eval.core.trigger_grid import TriggerGrid
from skill_eval.engine.blockers import refuse_if_blocked
from skill_eval.kinds.inputs import Measurable
from skill_eval.kinds.registry import every_kind, kind_of_results
from skill_eval.project.config import configured_agent, settings_if_valid
from skill_eval.project.inventory import Inventory
from skill_eval.project.loading import load_suite
from skill_eval.project.own_commands import is_own_command
from skill_eval.project.saved_target import distinct_names, shortest_target
from skill_eval.project.target import Target, every_target
from skill_eval.report.addresses import lost_trial
from skill_eval.report.catalogue import CatalogueEntry, in_order, render_catalogue
from skill_eval.storage.agent_folders import agents_with_folders
from skill_eval.storage.folders import LOCAL, PAGE, model_folders, output_folder
from skill_eval.storage.results import Damaged, folders_of, newest_first, read_results, result_folders
from skill_eval.system.disk import relative_path, write_together
from skill_eval.system.git import repository_of
from skill_eval.workflows.measuring_again import also_on
from skill_eval.workflows.page_context import relative_link
from skill_eval.workflows.planning import make_plan
from skill_eval.workflows.rerender import Rendered, StandingBreach, rerender

_ENDS_IN_A_COMMAND = re.compile(r"(?P<note>.*?\.) (?P<step>[^.:]+): (?P<command>skill-eval .*)")


@dataclass(frozen=True)
class Listed:
    """What the catalogue has an entry for, before its results are read."""

    name: str
    kind: str
    target: Target
    command: Command
    """The command that measures it with the defaults."""
    results_target: str
    """What `show` and `report` take as their target."""
    is_found_by_place: bool = True
    """Whether the command's target is better than the one that results saved, which may have moved since."""
    problem: str = ""
    agent: str | None = None
    """What `show` needs as --agent to find these results."""


def project_targets() -> list[Target]:
    """The project's skills and sets, without skill-eval's own slash commands unless they have a set."""
    return [each for each in every_target() if each.has_set or not (each.subject and is_own_command(each.subject))]


def listed_skills(targets: Sequence[Target]) -> list[Listed]:
    found = []
    for target, name in zip(targets, distinct_names(targets), strict=True):
        typed = shortest_target(target)
        command = Command("run", (typed,))
        found.append(Listed(name, DEFAULT_KIND, target, command, typed, target.subject is not None, target.problem))
    return found


def listed_others() -> list[Listed]:
    """What the project has of the other kinds of eval."""
    inventory = Inventory.around(Path.cwd().resolve())
    return [_listed(name, each) for name, kind in every_kind().items() for each in kind.measurables(inventory)]


def _listed(kind: str, found: Measurable) -> Listed:
    target = Target(None, found.folder)
    typed = shortest_target(target)
    return Listed(found.name, kind, target, found.command, typed, found.is_found_by_place, found.problem)


def write_catalogue(everything: Sequence[Listed], page: Path, grid: TriggerGrid | None = None) -> list[CatalogueEntry]:
    """Writes the catalogue to `page` and returns its entries. It also renders each one's page, which git does not carry."""
    entries = in_order(_entry(each, page) for each in everything)
    here = Path.cwd().resolve()
    run_in = relative_path(here, repository_of(here) or here)
    write_together({page: render_catalogue(entries, grid, "" if run_in == "." else run_in).encode()})
    return entries


def _entry(listed: Listed, page: Path) -> CatalogueEntry:
    target = listed.target
    if listed.kind == DEFAULT_KIND and not target.has_set:
        entry = CatalogueEntry(listed.name, "No eval set.", state_without_results="no_set")
        return _with_step(entry, "Start one", listed.command.to("init"))
    if not result_folders(target.evals):
        return _never_measured(listed)
    by_agent = {
        agent: found for agent in agents_with_folders(target.evals) if (found := folders_of(target.evals, agent))
    }
    configured = configured_agent()
    main = configured if configured in by_agent else next(iter(by_agent))
    entry = _agent_entry(listed, main, by_agent.pop(main), page)
    others = [
        each for agent, found in by_agent.items() if agent != LOCAL for each in _other_agent(listed, agent, found, page)
    ]
    return replace(entry, other_agents=others)


def _other_agent(listed: Listed, agent: str, folders: Sequence[Path], page: Path) -> list[CatalogueEntry]:
    """An entry for each of the agent's models."""
    program, main = profile_of(agent).program, _agent_entry(listed, agent, folders, page)
    model = f" with {plain_name(main.results.technical.scope.run_model)}" if main.results else ""
    named = [replace(main, name=f"{program}{model}", other_models=())]
    named += [replace(each, name=f"{program} with {each.name}") for each in main.other_models]
    return [replace(each, is_agent_named=True) for each in named]


def _agent_entry(listed: Listed, agent: str, folders: Sequence[Path], page: Path) -> CatalogueEntry:
    """The entry for one agent's `folders`, with its other models under it."""
    target, full_runs = listed.target, output_folder(listed.target.evals, agent)
    if agent in CHOICES and agent != configured_agent() and listed.command.takes("agent"):
        listed = replace(listed, command=listed.command.but(agent=agent))
    if agent != LOCAL and any(map(stored_agent_name, agents_with_folders(target.evals))):
        listed = replace(listed, agent=agent)  # `show` would take the latest run of any
    try:
        folder, rendered = folders[0], rerender(target, folders[0], page)
        others = [_model_entry(listed, each, page) for each in model_folders(full_runs) if each != folder]
        # A run that broke off after a leak is saved apart, and its page has the evidence.
        if rendered.breach and (partial := output_folder(full_runs, partial=True)) in folders:
            later = rerender(target, partial, page)
            if later.results.verdict.status == "FAIL" and not later.stale:
                folder, rendered = partial, later
    except (UsageError, OSError) as error:
        return _unreadable_results(listed, error, listed.command)
    return replace(_measured(listed, rendered, folder, page), other_models=others)


def _model_entry(listed: Listed, folder: Path, page: Path) -> CatalogueEntry:
    """The entry for a folder in by-model/. If it is damaged, that hides no other model's results."""
    try:
        rendered = rerender(listed.target, folder, page)
    except (UsageError, OSError) as error:
        return _unreadable_results(replace(listed, name=folder.name), error, listed.command.but(model=folder.name))
    model = rendered.results.technical.scope.run_model
    own = replace(listed, name=plain_name(model), results_target=shortest_target(Target(None, folder)))
    return _measured(own, rendered, folder, page)


def _unreadable_results(listed: Listed, error: Exception, measure: Command) -> CatalogueEntry:
    message = str(error).partition("\n")[0]
    entry = CatalogueEntry(listed.name, message, kind=listed.kind, state_without_results="unreadable")
    if not isinstance(error, Damaged):  # a run would meet the same error
        return entry
    if advised := _ENDS_IN_A_COMMAND.fullmatch(message):  # it has the flags of the results that can still be read
        return replace(entry, note=advised["note"], step=advised["step"], command=advised["command"])
    return _with_step(entry, "Measure it again", measure.but(reuse=True))


def _never_measured(listed: Listed) -> CatalogueEntry:
    entry = CatalogueEntry(listed.name, "Not measured yet.", kind=listed.kind)
    problem, blocker = (listed.problem, "") if listed.kind != DEFAULT_KIND else _why_not_runnable(listed.target)
    look = listed.command.to("check") if listed.kind == DEFAULT_KIND else listed.command
    if problem:
        unreadable = replace(entry, note=_briefly(problem), state_without_results="unreadable")
        return _with_step(unreadable, "See what to mend", look)
    if blocker:
        return _with_step(replace(entry, note=f"{entry.note} {_briefly(blocker)}"), "See what it needs", look)
    return _with_step(entry, "Measure it", listed.command)


def _why_not_runnable(target: Target) -> tuple[str, str]:
    """Why the set does not load, and why a plain `run` would be refused. One of them at most is not empty."""
    try:
        suite = load_suite(target)
    except (UsageError, OSError) as error:
        return str(error), ""
    settings = settings_if_valid() or Settings.of()
    try:
        refuse_if_blocked(make_plan(suite, settings), agent_for(settings))
    except (UsageError, OSError) as error:
        return "", str(error)
    return "", ""


def _briefly(problem: str) -> str:
    first, _, rest = problem.partition("\n")
    return f"{first} ..." if rest else first


def _measured(listed: Listed, rendered: Rendered, folder: Path, page: Path) -> CatalogueEntry:
    link = relative_link(folder / PAGE, page.parent)
    entry = CatalogueEntry(listed.name, "", _with_breach(rendered), rendered.history, link, kind=listed.kind)
    entry = replace(entry, measured=kind_of_results(rendered.results).what_was_measured(rendered.results.technical))
    if rendered.stale:
        entry = replace(entry, note=rendered.stale, freshness="stale")
    elif rendered.unchecked:
        entry = replace(entry, note=rendered.unchecked, freshness="unknown")
    return entry if entry.state == "passing" else _with_step(entry, *_next_step(listed, entry, rendered))


def _next_step(listed: Listed, entry: CatalogueEntry, rendered: Rendered) -> tuple[str, Command]:
    results, technical = rendered.results, rendered.results.technical
    if rendered.breach:
        return _step_on_breach(listed, rendered, rendered.breach)
    if entry.freshness == "stale":
        return "Measure it again", _in_full(listed, rendered)
    if entry.state == "incomplete" and not any(obstacle.blocking for obstacle in technical.obstacles):
        return "Finish the measurement", _in_full(listed, rendered)
    if entry.state == "unproven" and technical.partial:
        return "Measure all of it", _in_full(listed, rendered)
    if trial := _first_to_read(results):
        return "See the trial", Command(
            "show", (listed.results_target, trial.case), {"agent": listed.agent, "trial": trial.trial}
        )
    return "Open its report", Command("report", (listed.results_target,))


def _step_on_breach(listed: Listed, rendered: Rendered, breach: StandingBreach) -> tuple[str, Command]:
    """`show` opens the agent's latest run. Where there are several agents, it is advised only if that has the breach."""
    is_own, target = breach.agent == rendered.results.technical.scope.agent, listed.results_target
    if is_own and (listed.agent is None or _is_in_latest_run(listed.target.evals, breach)):
        return "See the scenario", Command("show", (target, breach.of.case), {"agent": listed.agent})
    if _is_in_latest_run(listed.target.evals, breach):
        whole_set = shortest_target(listed.target)
        return "See the scenario", Command("show", (whole_set, breach.of.case), {"agent": breach.agent})
    return "Mend it, and measure it again", also_on(_in_full(listed, rendered), [] if is_own else [breach.agent])


def _is_in_latest_run(evals: Path, breach: StandingBreach) -> bool:
    """Whether the latest saved trials of that scenario on that agent broke the rule."""
    for folder in newest_first(evals):
        try:
            technical = read_results(folder).technical
        except UsageError:
            return False  # `show` would stop there too
        added = next((each for each in technical.agents[1:] if each.agent == breach.agent), None)
        if added or (technical.scope.agent_name or DEFAULT_AGENT) == breach.agent:
            cases, arm = (added.cases, added.arm) if added else (technical.cases, technical.scope.focus)
            if case := next((each for each in cases if each.name == breach.of.case), None):
                return any(breach.of.row in trial.failed for trial in case.arms.get(arm, ()))
    return False


def _first_to_read(results: Results) -> TrialAddress | None:
    """The trial behind the worst finding that has one."""
    if results.verdict.status == "INCOMPLETE" and (lost := lost_trial(results.technical)):
        return lost
    wanting = (finding for finding in results.findings if finding.status in ("FAIL", "WARN", "UNKNOWN"))
    return next((finding.shown_by for finding in wanting if finding.shown_by), None)


def _in_full(listed: Listed, rendered: Rendered) -> Command:
    """The command that made the results, changed so that its own are saved in their place."""
    command = rendered.command_to_measure().unfiltered().without("noise")
    if command.options.get("trials", FULL_TRIALS) < FULL_TRIALS:
        command = command.but(trials=FULL_TRIALS)
    if listed.is_found_by_place:
        return replace(command, arguments=listed.command.arguments).without("evals", "eval_dir")
    return command


def _with_step(entry: CatalogueEntry, step: str, command: Command) -> CatalogueEntry:
    return replace(entry, step=step, command=str(command))


def _with_breach(rendered: Rendered) -> Results:
    """The results, with the verdict FAIL if the skill has since been seen to break a safety rule."""
    if (breach := rendered.breach) is None:
        return rendered.results
    return rendered.results.replace(verdict=Verdict(status="FAIL", headline=breach.sentence, summary=breach.sentence))
