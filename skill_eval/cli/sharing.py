"""skill-eval export and skill-eval import"""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import say, say_status
from skill_eval.core.command import Command
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.wording import count, listed

if TYPE_CHECKING:
    from skill_eval.core.results import Results
    from skill_eval.project.target import Target
    from skill_eval.workflows.sharing.exporting import RunExport
    from skill_eval.workflows.sharing.importing import RunImport

_NEEDS_RESULTS = "`report` and `show` use this evidence only with the sender's results.json."


def export(
    target: flags.Target,
    evals: flags.Evals = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write it. [default: in the cache folder]")
    ] = None,
    evidence_only: Annotated[
        bool, typer.Option("--evidence-only", help="Leave out the trials and grades that --reuse would take.")
    ] = False,
) -> None:
    """Write the evidence and trials of the saved results to one file, for a teammate or CI. Free."""
    from skill_eval.project.target import locate
    from skill_eval.report.commands import again_from
    from skill_eval.storage.export_file import packed
    from skill_eval.storage.store import EXPORT_SUFFIX, Store
    from skill_eval.system.disk import write_together
    from skill_eval.workflows.sharing.exporting import export_of

    found = locate(target, evals)
    if out:
        _check_place(out, found)
    made = export_of(found, machine_variables(), with_trials=not evidence_only)
    if made.file is None:
        again = again_from(made.runs[0].results)
        raise UsageError(
            "This machine's store has no evidence for the saved results. Export them on the machine that ran them, "
            f"or measure again here: {again}"
        )
    first = made.file.runs[0]
    name = "-".join([*re.findall(r"\w+", found.name[:60]), first.run_id[:8]])
    path, content = out or Store().exports / f"{name}{EXPORT_SUFFIX}", packed(made.file)
    write_together({path: content})
    for run in made.runs:
        _say_exported(run, evidence_only)
    say(f"Wrote {short_path(path.absolute())} ({_size(len(content))}).", bold=True)
    say(f"To take it in on another machine: {Command('import', (short_path(path.absolute()),))}")


def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="What `export` wrote.", show_default=False)],
) -> None:
    """Take in exported evidence and trials, for `report`, `show` and --reuse. Free."""
    from skill_eval.storage.export_file import read_export
    from skill_eval.workflows.sharing.importing import take_in

    for file, folder in [(read_export(path), path.parent.resolve()) for path in files]:
        for run in take_in(file, folder):
            _say_imported(run, folder)


def _check_place(out: Path, target: "Target") -> None:
    from skill_eval.storage.export_file import is_export
    from skill_eval.workflows.extra_outputs import check_output

    check_output(out)
    place = out.resolve()
    if target.subject and place.is_relative_to(target.subject) and not place.is_relative_to(target.evals):
        raise UsageError(
            f"--out {out} would become part of {target.name}, and make its results stale. "
            f"Name a file outside {short_path(target.subject)}, or in {short_path(target.evals)}."
        )
    if place.exists() and not (place.is_file() and (is_export(place) or not place.stat().st_size)):
        raise UsageError(f"--out {out} exists, and is no earlier export. Name another file, or delete it.")


def machine_variables() -> dict[str, str]:
    """The environment, with the credentials that Claude Code's settings add to it."""
    from skill_eval.agents.claude_code.access import Access

    access = Access.from_environment()
    of_settings = {f"{name} in the settings": value for name, value in access.credentials.items()}
    headers = {f"secret header {name}": value for name, value in access.custom_headers.items()}
    return {**os.environ, **of_settings, **headers}


def _size(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:.1f} MB" if size_bytes >= 1e6 else f"{max(1, round(size_bytes / 1e3))} kB"


def _say_exported(run: "RunExport", evidence_only: bool) -> None:
    from skill_eval.core.arm_names import arm_words_in
    from skill_eval.report.commands import again_from

    technical = run.results.technical
    which = f"The run of {technical.date} in {short_path(run.folder)}"
    if not run.has_evidence:
        say_status("NOTE", f"{which} is left out: this machine's store has no evidence for it.")
        return
    if evidence_only or not run.knows_trials:
        say(f"{which}: its evidence.")
    else:
        say(f"{which}: its evidence, and {count(run.trials, 'trial')} and {count(run.grades, 'grade')} for --reuse.")
    if not (evidence_only or run.knows_trials):
        again = again_from(run.results)
        say_status("NOTE", f"The store does not say which trials were that run's. To add them, first run: {again}")
    for why, trials in run.left_out.items():
        names = [f"{each.case} {each.trial} {arm_words_in(technical.scope, each.arm)}" for each in trials]
        say_status("NOTE", f"Not for --reuse, since {why}: {listed(names)}.")


def _say_imported(imported: "RunImport", folder: Path) -> None:
    from skill_eval.agents.claude_code.access import cli_version
    from skill_eval.core.agent import DEFAULT_AGENT

    run = imported.run
    trials = f", and {count(len(run.trials), 'trial')} for --reuse" if run.trials else ""
    say(f"Imported {run.name}, the run of {run.date}: its evidence{trials}.", bold=True)
    if imported.own_trials:
        own = count(imported.own_trials, "trial")
        say_status("NOTE", f"This machine ran {own} of those itself. --reuse goes on taking its own.")
    if run.trials and run.agent == DEFAULT_AGENT and run.cli_version != cli_version():
        versions = f"Claude Code {run.cli_version}, and this skill-eval has {cli_version()}"
        say_status("NOTE", f"--reuse will not take those trials: they ran on {versions}.")
    if imported.results:
        say(f"To read it: {Command('report', (run.target,))}")
    elif imported.beside:
        _say_how_to_read(imported.beside, folder)
    elif imported.unreadable:
        say_status("NOTE", _NEEDS_RESULTS)
        for problem in imported.unreadable:
            say_status("NOTE", problem)
    elif imported.saved:
        here = f"The results here are of another run, of {imported.saved[0].technical.date}"
        say_status("NOTE", f"{here}. {_NEEDS_RESULTS}")
    else:
        here = f"No results for {run.name} were found from this folder"
        say_status("NOTE", f"{here}. {_NEEDS_RESULTS}")


def _say_how_to_read(results: "Results", folder: Path) -> None:
    """Names the folder of these results, and the trials that their advice points to."""
    from skill_eval.project.names import as_typed

    target = as_typed(folder)
    say(f"To read it: {Command('report', (target,))}")
    links = (action.evidence for action in results.actions if action.evidence)
    trials = dict.fromkeys((link.case, link.shown_by.trial if link.shown_by else None) for link in links)
    for case, trial in trials or [(case.name, None) for case in results.technical.cases[:1]]:
        say(f"See the evidence: {Command('show', (target, case), {'trial': trial})}")
