"""skill-eval init --from-session"""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from skill_eval.cli.console import print_json, say, say_status
from skill_eval.core.command import Command
from skill_eval.core.errors import short_path
from skill_eval.core.text import quoted
from skill_eval.core.wording import count
from skill_eval.formats.native.writing import with_scenarios
from skill_eval.project.from_session.capture import Capture
from skill_eval.workflows.from_session import Added, add_session


def add_from_session(target: str, evals: Path | None, session: str, expect: Sequence[str], as_json: bool) -> None:
    """Adds the scenario and shows it. With `as_json`, all but the JSON goes to stderr."""
    say("Cost: free. No model is called, and nothing leaves this machine.", err=as_json)
    added = add_session(target, evals, session, expect)
    _show_written(added, as_json)
    if added.is_new:
        _show_changes(added, as_json)
    _show_next_steps(added, Command("run", (target,), {"evals": evals}), as_json)
    if as_json:
        print_json([_document(added)], as_list=False)


def _show_written(added: Added, err: bool) -> None:
    scenario = added.scenario
    say(f"Read {short_path(added.session)}", err=err)
    if added.is_new:
        sizes = f"{count(len(scenario.prompts), 'turn')} and {count(len(added.captured.files), 'file')}"
        say(f"\nAdded the scenario '{scenario.name}', with {sizes}:", bold=True, err=err)
        _show_text(with_scenarios("", [scenario]).partition("\n\n")[2], err)
    else:
        say(f"\nThe set has this session already, as '{scenario.name}'. That scenario is left as it is.", err=err)
    if added.rows:
        say(f"\nAdded {count(len(added.rows), 'row')}:", bold=True, err=err)
        _show_text("\n".join(json.dumps(row, ensure_ascii=False) for row in added.rows), err)
    say(err=err)
    for path in added.written:
        size = f" ({count(len(added.fixtures[path]), 'byte')}, not shown above)" if path in added.fixtures else ""
        say(f"Wrote {short_path(path)}{size}", err=err)


def _show_text(text: str, err: bool) -> None:
    text = re.sub(r"\n{10,}", lambda run: f"\n[{len(run[0]) - 1:,} blank lines]\n", text)
    for line in quoted(text).split("\n"):
        say(line.rstrip(), err=err)


def _show_changes(added: Added, err: bool) -> None:
    captured = added.captured
    say(err=err)
    if not captured.canaries:
        say("Found no credential.", err=err)
    for canary, kind in captured.canaries.items():
        say(f"Replaced a credential ({kind}) with {canary}", err=err)
        _show_text(_first_line_with(canary, captured), err)
    if captured.canaries:
        say("If one of those was no secret, put it back: repeating a canary fails the run.", err=err)
    if captured.paths_replaced:
        say(f"Rewrote {count(captured.paths_replaced, 'path')} of the project or of a home folder.", err=err)
    for note in captured.notes:
        say_status("NOTE", note, err=err)


def _first_line_with(canary: str, captured: Capture) -> str:
    """Shows what was taken for a credential, by the words before it."""
    texts = {"a turn": "\n".join(captured.prompts), **captured.files}
    for place, text in texts.items():
        if isinstance(text, str) and (start := text.find(canary)) >= 0:
            before = text[max(0, start - 60) : start].rpartition("\n")[2]
            return f"In {place}: {before}{canary}"
    return "In a name, an answer or a row."


def _show_next_steps(added: Added, run: Command, err: bool) -> None:
    for warning in added.warnings:
        say_status("WARN", warning, err=err)
    if added.has_general_row:
        fix = "In criteria.json, change its description to what the agent should have done."
        say_status("WARN", f"No row scored the scenario, so it got a general one. {fix}", err=err)
    if added.written:
        say("\nRead all of it before you commit it.", bold=True, err=err)
        say("The search for credentials can miss some, and names, addresses and private code are still there.", err=err)
    if added.problems:
        say("\nThe set does not load until you have mended these:", err=err)
        for problem in added.problems:
            say(f"  {problem}", err=err)
    run = run.allowing(*added.captured.tools_to_allow)
    say(f"Check the set: {run.to('check')}", err=err)
    say(f"Run the scenario: {run.on_cases(added.scenario.name)}", err=err)


def _document(added: Added) -> dict[str, object]:
    captured = added.captured
    return {
        "name": added.name,
        "session": short_path(added.session),
        "cost_usd": 0,
        "scenario": added.scenario.name,
        "is_new": added.is_new,
        "prompts": captured.prompts,
        "files": list(captured.files),
        "setup": dict(added.scenario.setup),
        "rows": added.rows,
        "canaries": [{"canary": canary, "replaces": kind} for canary, kind in captured.canaries.items()],
        "paths_replaced": captured.paths_replaced,
        "notes": captured.notes,
        "written": list(map(short_path, added.written)),
        "warnings": added.warnings,
        "problems": added.problems,
    }
