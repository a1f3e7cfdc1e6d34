"""skill-eval check"""

from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import print_json, say, say_status

if TYPE_CHECKING:
    from skill_eval.core.suite import Suite
    from skill_eval.workflows.forecast import Forecast


def check(
    context: typer.Context,
    targets: flags.Targets = None,
    everything: flags.All = False,
    changed: flags.Changed = None,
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
    allow_tools: flags.AllowTools = None,
    disallow_tools: flags.DisallowTools = None,
    project_rules: flags.ProjectRules = None,
    sandbox: flags.Sandbox = None,
    trust: flags.Trust = None,
    trust_plugin: flags.TrustPlugin = None,
    allow_real_servers: flags.AllowRealServers = None,
    mocks: flags.Mocks = None,
    ablation: flags.Ablation = None,
    scaffold: flags.Scaffold = None,
    eval_dir: flags.EvalDir = None,
    max_cost_usd: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = None,
    reuse: flags.Reuse = None,
    noise: flags.Noise = None,
    local: flags.Local = None,
    cluster: flags.Cluster = None,
    as_json: flags.Json = False,
) -> None:
    """Validate an eval set and forecast its run. Free."""
    from skill_eval.cli.selection import say_skipped, selected_suites
    from skill_eval.project.skips import Skips
    from skill_eval.workflows.forecast import forecast

    settings, skips, forecasts = flags.settings_from(context), Skips(), []
    suites = selected_suites(targets, everything, settings, changed, skips)
    many = everything or changed is not None or len(suites) + len(skips.found) > 1
    for suite in suites:
        with skips.on_error(suite.name):
            forecasts.append((suite, forecast(suite, settings, many)))
    if not forecasts:
        skips.raise_if_any()
    if as_json:
        documents: list[object] = [{"name": suite.name, **asdict(found)} for suite, found in forecasts]
        documents += [{"name": skipped.name, "error": skipped.problem} for skipped in skips.found]
        print_json(documents, as_list=everything or bool(changed) or len(documents) > 1)
    else:
        for suite, found in forecasts:
            _print(suite, found)
    for skipped in skips.found:
        say_skipped(skipped)
    raise typer.Exit(2 if skips.found else 0)


def _print(suite: "Suite", found: "Forecast") -> None:
    from skill_eval.core.wording import count, dollars

    sizes = f"{count(found.cases, 'scenario')}, {count(found.triggers, 'trigger prompt')}, {count(found.rows, 'row')}"
    say(f"{suite.name}: the set is valid. {sizes}.", bold=True)
    if found.agent_trials is not None:
        say(f"  Plan: {count(found.agent_trials, 'agent trial')}, {found.trials} for each prompt in each arm.")
    _print_reuse(found)
    if found.samples:
        say(f"  Samples: the checks got all {found.samples} right.")
    no_figure = "not known" if found.unknown_prices else "none"
    cost = no_figure if found.estimated_cost_usd is None else dollars(found.estimated_cost_usd)
    say(f"  Estimated cost: {cost} ({found.cost_basis}).")
    if len(found.estimated_cost_by_arm) > 1 and found.estimated_cost_usd:
        shares = (f"{dollars(usd)} {_spent_on(arm, suite)}" for arm, usd in found.estimated_cost_by_arm.items())
        say(f"  Of that: {', '.join(shares)}.")
    if found.most_confirming_trials:
        price = f", for {dollars(found.most_confirming_cost_usd)}" if found.most_confirming_cost_usd else ""
        say(
            f"  Confirming: at most {count(found.most_confirming_trials, 'more trial')}{price}, and only where "
            "something looks changed. The cap covers these too."
        )
    if found.smallest_effect is not None:
        say(
            f"  Smallest effect it can show: {found.smallest_effect:.0f} points of 100 if trials agree exactly, "
            f"about {found.typical_effect:.0f} with typical noise."
        )
    elif found.cases:
        say("  It cannot show an effect: that takes an arm without the skill, a quality row and at least 2 trials.")
    for warning in found.warnings:
        say_status("WARN", warning)


def _spent_on(arm: str, suite: "Suite") -> str:
    from skill_eval.core.arm_names import arm_words
    from skill_eval.engine.estimate import JUDGE

    if arm == JUDGE:
        return "for the judge"
    setting, _, value = arm.partition(":")
    descriptions = {"model": f"on {value}", "effort": f"at {value} effort", "style": f"in the style {value}"}
    description = descriptions.get(setting, "") if value else ""
    return arm_words(arm, suite.subject.kind if suite.subject else "skill", description)


def _print_reuse(found: "Forecast") -> None:
    from skill_eval.core.wording import count

    if found.trials_to_buy is None:
        return
    stored = count(found.reused_trials or 0, "trial")
    if found.reused_grades:
        stored += f" and {count(found.reused_grades, 'grade')}"
    say(f"  From the store: {stored}.")
    to_buy = []
    if found.trials_to_buy:
        to_buy.append(f"{'up to ' if found.undecided_trials else ''}{count(found.trials_to_buy, 'trial')}")
    if found.regradings:
        to_buy.append(f"{count(found.regradings, 'new grading')} of stored trials")
    say(f"  To buy: {' and '.join(to_buy) or 'nothing'}.")
    if found.undecided_trials:
        say(
            f"  {found.undecided_trials} of those may be stored too. That shows only once a run has installed their "
            "packages and run their setup scripts."
        )
