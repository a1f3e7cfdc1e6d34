"""skill-eval show"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import say, say_status
from skill_eval.core.errors import UsageError, suggest

if TYPE_CHECKING:
    from skill_eval.core.results import Results, Technical


def show(
    target: flags.Target,
    name: Annotated[str, typer.Argument(metavar="CASE", help="A scenario, or a trigger prompt such as near-miss-1.")],
    evals: flags.Evals = None,
    trial: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only this repeat.")] = None,
    failures: Annotated[bool, typer.Option("--failures", help="Only repeats that failed with the skill.")] = False,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="The latest run on this agent.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The latest run on this model.")] = None,
) -> None:
    """Print a case's latest transcripts and grades."""
    from skill_eval.project.target import locate
    from skill_eval.report.run_names import ran_on
    from skill_eval.storage.results import newest_first, read_results

    known: list[str] = []
    most_trials = 0
    folders = newest_first(locate(target, evals).evals)
    agent_name = _saved_name_of(agent) if agent else None
    wanted = _on_agent(folders, agent_name) if agent_name else folders
    for folder in _on_model(wanted, model) if model else wanted:
        results = read_results(folder)
        technical = results.technical
        names = _case_names(technical, agent_name)
        known += names
        saved_name = next((each for each in names if each.casefold() == name.casefold()), None)
        if saved_name is None:
            continue
        confirming = [each.repeat + 1 for each in technical.confirming_trials if each.case == saved_name]
        last_trial = max([technical.trials, *confirming])
        if trial and trial > last_trial:
            most_trials = max(most_trials, last_trial)
            continue
        where = ran_on(technical.scope, technical.scope.model, folders)
        say(f"{saved_name}, from the run of {technical.date}{where and f' on {where}'}", bold=True)
        return _show_case(results, saved_name, trial, failures)
    if most_trials:
        raise UsageError(f"No saved run has a trial {trial} of '{name}'. The last is --trial {most_trials}.")
    raise UsageError(f"No saved run has the case '{name}'. {suggest(name, known)}")


def _saved_name_of(agent: str) -> str:
    from skill_eval.agents.registry import ACP_VALUE, check_agent
    from skill_eval.project.configured_agent import agent_as_meant, folder_name_of

    if (value := agent_as_meant(agent)).startswith(ACP_VALUE):
        check_agent(value)
    return folder_name_of(value)


def _case_names(technical: "Technical", agent: str | None) -> list[str]:
    """The cases that a run has trials of, on this agent or else on any."""
    own = [case.name for case in technical.cases] + [case.name for case in technical.triggers.prompts]
    added = {
        each.agent: [case.name for case in each.cases] + [case.name for case in each.triggers.cases]
        for each in technical.agents[1:]
    }
    return added.get(agent, own) if agent else [name for names in (own, *added.values()) for name in names]


def _on_agent(folders: list[Path], agent: str) -> list[Path]:
    """The folders whose run was on this agent, or had it from --against. The local model is Claude Code's."""
    from skill_eval.core.agent import DEFAULT_AGENT
    from skill_eval.storage.results import read_results

    scopes = {folder: read_results(folder).technical.scope for folder in folders}
    names = {folder: [scope.agent_name or DEFAULT_AGENT, *scope.other_agents] for folder, scope in scopes.items()}
    if not (found := [folder for folder in folders if agent in names[folder]]):
        known = [name for of_run in names.values() for name in of_run]
        raise UsageError(f"No saved run was on the agent '{agent}'. {suggest(agent, known)}")
    return found


def _on_model(folders: list[Path], model: str) -> list[Path]:
    """The folders whose run was on this model, as it was asked for or as the API names it."""
    from skill_eval.core.model_names import plain_name
    from skill_eval.storage.results import read_results

    scopes = {folder: read_results(folder).technical.scope for folder in folders}
    wanted = plain_name(model).casefold()
    found = [
        folder
        for folder, scope in scopes.items()
        if wanted in (plain_name(name).casefold() for name in (scope.run_model, scope.asked_model or ""))
    ]
    if not found:
        models = list(dict.fromkeys(scope.run_model for scope in scopes.values()))
        raise UsageError(f"No saved run was on the model '{model}'. {suggest(model, models)}")
    return found


def _show_case(results: "Results", name: str, only_repeat: int | None, only_failures: bool) -> None:
    from skill_eval.cli.transcripts import print_edits, print_scenario, print_trigger_prompt
    from skill_eval.core.evidence import Evidence
    from skill_eval.kinds.registry import kind_of_results
    from skill_eval.report.case_views import case_views
    from skill_eval.report.trigger_views import trigger_views
    from skill_eval.storage.store import Store

    technical = results.technical
    evidence = Store().get("evidence", technical.run_id, Evidence)
    if name in technical.scope.drafted:
        say_status("NOTE", f"{name} was model-drafted and not reviewed when it ran.")
    if evidence is None:
        say_status("NOTE", "The transcripts are not in this machine's store, so only the scores are shown.")
    for prompt in trigger_views(technical, evidence):
        if prompt.prompt.name == name:
            print_trigger_prompt(prompt, technical, only_repeat, only_failures)
    for view in case_views(technical, evidence, kind_of_results(results).layout.further_faults):
        if view.case.name == name:
            print_scenario(view, technical, only_repeat, only_failures)
    if evidence:
        print_edits(evidence.edits, {each.arm for each in technical.confirming_trials if each.case == name})
