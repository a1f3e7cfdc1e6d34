"""The sentence that says what a run tested."""

from skill_eval.core.wording import count, duration, listed
from skill_eval.report.findings.assessment import ScoredRun


def what_was_tested(run: ScoredRun, scenarios: str) -> str:
    """The `tested` sentence of results.json. `scenarios` describes the run's scenarios, and is empty if it had none."""
    technical, scope, reuse = run.technical, run.technical.scope, run.technical.reuse
    cases = [scenarios] if scenarios else []
    if prompts := technical.triggers.prompts:
        cases.append(count(len(prompts), "trigger prompt"))
    repeats = f"{count(technical.trials, 'trial')} each"
    if any(0 < len(case.arms[scope.focus]) < technical.trials for case in technical.cases):
        repeats = f"up to {repeats}"
    model = f"the {run.plan.agent.label} {scope.model}" if run.plan.agent.label else scope.model
    if scope.agent_name:
        model = f"{run.plan.agent.program} with {model}"
    sentence = f"{listed(cases) or 'One probe'}, {repeats}, on {model}"
    if scope.effort:
        sentence += f" at {scope.effort} effort"
    if scope.judge_model and technical.cases:
        sentence += f", judged by {scope.judge_model}"
    if technical.confirming_trials:
        sentence += f"; {count(len(technical.confirming_trials), 'more trial')} to confirm what looked changed"
    if reuse.oldest_s is not None:
        reused = f"{count(reuse.trials, 'trial')} and {count(reuse.grades, 'grade')}"
        sentence += f"; {reused} reused, the oldest {duration(reuse.oldest_s)} old"
    return f"{sentence}."
