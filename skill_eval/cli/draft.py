"""skill-eval init --draft"""

import sys
from pathlib import Path

from skill_eval.agents.registry import agent_for
from skill_eval.cli.advice import REPORTER, end_with, say_cost, say_verdict
from skill_eval.cli.batch import start_detached
from skill_eval.cli.console import say
from skill_eval.core.settings import Settings
from skill_eval.project.target import locate
from skill_eval.report.drafting import scenario_notes
from skill_eval.workflows.drafting.draft import draft, plan_draft
from skill_eval.workflows.drafting.repairing import MOST_REPAIRS


def draft_set(target: str, evals: Path | None, settings: Settings, detach: bool, as_json: bool) -> None:
    planned = plan_draft(locate(target, evals, may_be_new=True), settings, target)
    what = "additions to its set" if planned.brief.existing else "a set"
    say(
        f"{planned.brief.skill.name}: drafting {what}, then trying each new scenario once with the skill and once without.",
        err=True,
    )
    more = f"That allows for one repair of the draft, of at most {MOST_REPAIRS}."
    profile = agent_for(settings).profile
    say_cost(planned.estimate_usd(), settings, profile, more if profile.is_priced else "")
    if detach:
        return start_detached([word for word in sys.argv[1:] if word != "--detach"])
    drafting = draft(planned, REPORTER)
    say_verdict(drafting, as_json)
    for case in drafting.scenarios:
        say(f"\n{case}", bold=True, err=as_json)
        for line in scenario_notes(drafting, case):
            say(f"  {line}", err=as_json)
    last_lines = [] if drafting.patch else [f"Wrote {path}" for path in drafting.written]
    if drafting.next_command:
        last_lines.append(f"After your review: {drafting.next_command}")
    end_with(drafting, as_json, *last_lines)
