"""The flags that several commands share. A flag that is not given is None, so that configuration can fill it in."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skill_eval.cli.console import say_status

if TYPE_CHECKING:
    from skill_eval.core.settings import Settings

_TARGET_HELP = "A skill's name, or the path to a skill, a plugin, an output style or an eval set."

Target = Annotated[str, typer.Argument(metavar="TARGET", help=_TARGET_HELP)]
Targets = Annotated[list[str] | None, typer.Argument(metavar="TARGET...", help=_TARGET_HELP, show_default=False)]
All = Annotated[bool, typer.Option("--all", help="Every skill of this project that has an eval set.")]
Evals = Annotated[Path | None, typer.Option(metavar="DIR", help="The eval set, when it is not in the skill's evals/.")]
Trials = Annotated[
    int | None, typer.Option("--trials", "--runs", metavar="N", help="Repeats of each prompt in each arm. [default: 3]")
]
Agent = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="What runs the trials: claude, codex, gemini, opencode or acp:COMMAND. [default: claude]"
    ),
]
Model = Annotated[
    str | None, typer.Option(metavar="NAME", help="The agent's model. [default: sonnet, or another agent's own]")
]
Effort = Annotated[
    str | None,
    typer.Option(
        metavar="LEVEL", help="How hard that model thinks: low, medium, high, xhigh or max. [default: its own]"
    ),
]
JudgeModel = Annotated[
    str | None, typer.Option(metavar="NAME", help="The model of the judge and of a simulated user. [default: haiku]")
]
Only = Annotated[str | None, typer.Option(metavar="triggers|scenarios", help="Run one of the two sweeps.")]
Case = Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Only cases with a matching name. Repeatable.")]
Tag = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only cases with this tag. Repeatable.")]
Against = Annotated[
    list[str] | None,
    typer.Option(
        metavar="REF_OR_PATH",
        help="One more arm: a git ref, a copy, agent:NAME, model:NAME, effort:LEVEL or style:NAME. Repeatable.",
    ),
]
CompareEdits = Annotated[
    bool | None,
    typer.Option(
        "--compare-edits/--no-compare-edits", help="Add --against HEAD for a skill that has uncommitted edits."
    ),
]
Settle = Annotated[
    bool | None,
    typer.Option(
        "--settle/--no-settle",
        help="Confirm suspected changes against the trials without the skill too, or confirm none. [default: only against --against]",
    ),
]
Changed = Annotated[str | None, typer.Option(metavar="REF", help="The skills that changed since the branch left REF.")]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")]
Summary = Annotated[
    Path | None,
    typer.Option(metavar="FILE", envvar="GITHUB_STEP_SUMMARY", help="Append a Markdown summary to this file."),
]
Load = Annotated[
    str | None,
    typer.Option(
        metavar="injected|natural", help="Give the agent the skill's text, or install it. [default: injected]"
    ),
]
ProjectRules = Annotated[
    bool | None,
    typer.Option(
        "--project-rules/--no-project-rules", help="Give every arm CLAUDE.md and .claude/rules. [default: on]"
    ),
]
AllowTools = Annotated[list[str] | None, typer.Option(metavar="TOOLS", help="Allow more tools, as in Bash,WebFetch.")]
Sandbox = Annotated[
    bool | None,
    typer.Option(
        " /--no-sandbox", help="Run Bash without the sandbox: the agent can then reach your files, key and network."
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "--concurrency", "-j", metavar="N", help="Requests at once. [default: by cores and memory]"),
]
MaxCost = Annotated[
    float | None, typer.Option(metavar="USD", help="The cap on agents and judge together. [default: 5]")
]
MaxTokens = Annotated[
    int | None, typer.Option(metavar="N", help="The cap on agents whose prices are not known. [default: 5000000]")
]
Reuse = Annotated[
    bool | None, typer.Option("--reuse/--no-reuse", help="Take stored trials and grades whose inputs are unchanged.")
]
AlwaysReuse = Annotated[
    bool, typer.Option("--reuse/--no-reuse", help="Take stored trials and grades whose inputs are unchanged.")
]
Strict = Annotated[bool | None, typer.Option("--strict/--no-strict", help="Exit 1 on WARN too.")]
Noise = Annotated[
    bool | None, typer.Option("--noise", help="Run both arms without the skill, to show the set's own noise.")
]
Label = Annotated[str | None, typer.Option(metavar="TEXT", help="A note for this run's line in the history.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON on stdout, and everything else on stderr.")]
Local = Annotated[
    str | None, typer.Option(metavar="[MODEL]", help="Use a small open model on this machine. No account is needed.")
]
Detach = Annotated[bool, typer.Option("--detach", help="Run in the background; `wait` gives the verdict.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="State the plan and its cost, and stop. Free.")]
OWN_ARMS: dict[str, Any] = {"against": (), "compare_edits": False, "noise": False, "threshold": None}
"""Options that `ablate`, `tune` and `init --draft` fix, since they choose their own arms."""
ONE_SUBJECT: dict[str, Any] = {
    "against": (),
    "compare_edits": False,
    "tag": (),
    "only": "scenarios",
    "noise": False,
    "ablation": "none",
    "load": "injected",
}
"""Options that `review` and `replay` fix, so that configuration which is meant for skills does not reach them."""
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask cluster.")]
Trust = Annotated[bool | None, typer.Option("--trust", help="Run the set's scripts and the plugin's hooks.")]


def _plugin_option(*names: str, metavar: str | None = None, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Threshold = Annotated[
    float | None, _plugin_option(metavar="0..1", help="The score that every case must reach. [plugin suites: 1]")
]
Ablation = Annotated[
    str | None, _plugin_option(metavar="none|with-without", help="Whether to run without the skill too.")
]
Scaffold = Annotated[
    bool | None, _plugin_option("--scaffold/--no-scaffold", help="Run scaffold scripts, or start without them.")
]
TrustPlugin = Annotated[bool | None, _plugin_option("--trust-plugin", help="Run the plugin's hooks.")]
AllowRealServers = Annotated[
    bool | None, _plugin_option("--allow-real-servers", help="Start real MCP servers, the plugin's unmocked ones too.")
]
Mocks = Annotated[
    str | None, _plugin_option(metavar="record|off", help="off: drop the mocks, and start the plugin's MCP servers.")
]
DisallowTools = Annotated[list[str] | None, _plugin_option(metavar="TOOLS", help="Take tools away from every case.")]
EvalDir = Annotated[str | None, _plugin_option(metavar="DIR", help="The suite's folder inside the plugin.")]
KeepTemp = Annotated[bool | None, _plugin_option("--keep-temp", help="Keep each trial's trace and final workspace.")]
OutputDir = Annotated[
    Path | None, _plugin_option(metavar="DIR", help="Also write aggregate-result.json and report.html here.")
]
Aggregate = Annotated[
    Path | None, _plugin_option(metavar="FILE", help="Also write aggregate-result.json. `--json FILE.json` does too.")
]
Report = Annotated[Path | None, _plugin_option(metavar="FILE", help="Also write the report here.")]


def settings_from(context: typer.Context, **overrides: Any) -> "Settings":
    """Collects the command's flags that are settings, and prints what the configuration grants besides."""
    from skill_eval.core.agent import DEFAULT_AGENT
    from skill_eval.core.settings import Options
    from skill_eval.project.config import configured_agent, configured_grants, load_settings

    # The AGENT of `review` is an argument, and no setting.
    options = {param.name for param in context.command.params if param.param_type_name == "option"}
    given = {name: value for name, value in context.params.items() if name in options & Options.model_fields.keys()}
    given = {name: value for name, value in given.items() if value not in ((), [])} | overrides
    if "agent" not in options and given.get("local") is None and (other := configured_agent()) != DEFAULT_AGENT:
        given["agent"] = DEFAULT_AGENT
        note = f"`{context.info_name}` runs only on Claude, so it does not use the configuration's agent, {other}."
        say_status("NOTE", note, err=True)
    settings = load_settings(given)
    for grant in configured_grants(given):
        say_status("NOTE", grant, err=True)
    return settings
