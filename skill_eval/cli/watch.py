"""skill-eval watch"""

from typing import Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import say, say_error


def watch(
    context: typer.Context,
    target: flags.Target,
    evals: flags.Evals = None,
    trials: flags.Trials = None,
    agent: flags.Agent = None,
    model: flags.Model = None,
    effort: flags.Effort = None,
    judge_model: flags.JudgeModel = None,
    only: flags.Only = None,
    case: flags.Case = None,
    tag: flags.Tag = None,
    against: flags.Against = None,
    compare_edits: flags.CompareEdits = None,
    settle: flags.Settle = None,
    load: flags.Load = None,
    project_rules: flags.ProjectRules = None,
    allow_tools: flags.AllowTools = None,
    sandbox: flags.Sandbox = None,
    trust: flags.Trust = None,
    allow_real_servers: flags.AllowRealServers = None,
    scaffold: flags.Scaffold = None,
    reuse: flags.AlwaysReuse = True,
    jobs: flags.Jobs = None,
    max_cost_usd: Annotated[
        float | None, typer.Option(metavar="USD", help="The cap on all its runs. [default: 5]")
    ] = None,
    max_tokens: flags.MaxTokens = None,
    local: flags.Local = None,
) -> None:
    """Measure a skill again on every save, with reuse."""
    from skill_eval.agents.registry import agent_for
    from skill_eval.cli.display import print_advance_warnings, print_run, progress_display, spent_of_caps
    from skill_eval.engine.measure import RunContext
    from skill_eval.project.target import locate
    from skill_eval.storage.store import Store
    from skill_eval.workflows.environments import with_environments
    from skill_eval.workflows.run import Cancelled, execute
    from skill_eval.workflows.watch import Watcher

    settings = flags.settings_from(context)
    watcher = Watcher(
        locate(target, settings.selection.evals),
        settings,
        lambda error: say_error(f"{error}\nWaiting for the next save.", err=False),
    )
    plan, spent_usd, spent_tokens = watcher.plan, 0.0, 0
    runner = agent_for(settings)
    with watcher, runner.connect(say) as connection:
        while True:
            print_advance_warnings(plan)
            try:
                with progress_display(plan.suite.name) as show_progress, with_environments(plan, say) as built:
                    so_far = RunContext(
                        runner, connection, Store(), show_progress, spent_usd, watcher.is_outdated, spent_tokens
                    )
                    done = execute(built, so_far)
            except Cancelled as cancelled:
                spent_usd += cancelled.spent_usd
                spent_tokens += cancelled.spent_tokens
                say("The files changed, so that run was cancelled.")
            else:
                spent_usd += done.results.technical.spending.spent_usd
                spent_tokens += done.results.technical.spending.spent_tokens or 0
                print_run(done, err=False)
                spent = spent_of_caps(plan, spent_usd, spent_tokens)
                if done.stop and done.stop.kind != "outage":
                    say(f"Stopped watching, with {spent}. {done.stop.reason}", "red")
                    raise typer.Exit(3)
                say(f"\nWatching for changes; {spent}. Ctrl-C stops.")
            plan = watcher.next_plan()
