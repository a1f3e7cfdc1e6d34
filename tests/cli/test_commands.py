"""A command that is built from a run's settings, or read from its results, is parsed back into the same run."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_eval.cli.typed import typed_with_reuse
from skill_eval.core.command import OPTIONS_OF, Command, flag_of
from skill_eval.core.run_command import as_typed_here, command_for, options_of, saved_flags
from skill_eval.core.saved_command import read_flags, saved_command
from skill_eval.core.settings import Options
from skill_eval.project.config import load_settings
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.report.commands import again, again_from, in_full, on_results
from skill_eval.workflows.planning import make_plan
from tests.support.measured import measured
from tests.support.printed import commands_in, commands_in_markdown, fault_in, parsed, subcommands
from tests.support.project import SKILL, scenarios

AWKWARD = st.sampled_from(["a b", "it's", '"q"', "-x", "--local", "--verbose", "$HOME", "a*", "söme", "Bash", "a=b"])
SOME = st.lists(AWKWARD, min_size=1, max_size=2, unique=True)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(("against", "case", "tag"), SOME),
        **dict.fromkeys(("model", "judge_model", "eval_dir"), AWKWARD),
        **dict.fromkeys(("compare_edits", "settle", "project_rules", "scaffold"), st.booleans()),
        **dict.fromkeys(("trust", "trust_plugin", "allow_real_servers", "noise"), st.just(True)),
        "allow_tools": st.sampled_from([["Bash"], ["Bash(git log *)", "WebFetch"], ["Bash(a, b)", "Write"]]),
        "disallow_tools": st.just(["Grep", "Glob"]),
        "sandbox": st.just(False),
        "trials": st.integers(1, 9),
        "threshold": st.sampled_from([0.0, 0.5, 1.0]),
        "local": st.sampled_from(["", "owner/name"]),
        "load": st.sampled_from(["natural", "injected"]),
        "only": st.just("scenarios"),
        "effort": st.just("low"),
        "mocks": st.just("off"),
        "ablation": st.just("none"),
    },
)


@pytest.fixture
def here(project, monkeypatch):
    project.make(scenarios("deploy", "backup"))
    project.commit()
    monkeypatch.chdir(project.root)
    return project


def settings_of(command):
    values = {name: value for name, value in parsed(str(command)).items() if name in Options.model_fields}
    return load_settings({name: value for name, value in values.items() if value not in ((), [])})


def plan_of(target="terse", **options):
    settings = load_settings(options)
    return make_plan(load_suite(locate(target, settings.selection.evals)), settings)


def results_with(**changes):
    results = measured(lambda *_: {"concise": 1})
    return results.replace(technical=results.technical.replace(scope=results.technical.scope.replace(**changes)))


@given(OPTIONS, AWKWARD.filter(lambda word: not word.startswith("--")))
def test_the_parser_reads_back_every_option_and_the_target(options, target):
    settings = load_settings(options)
    command = Command("run", (target,), options_of(settings))
    assert settings_of(command) == settings and list(parsed(str(command))["targets"]) == [target]
    assert Command("run", (target,), read_flags("run", command.flags)).words == command.words


@pytest.mark.parametrize("name", OPTIONS_OF)
def test_a_command_is_given_the_flags_that_it_takes_and_no_others(name):
    taken = {flag for each in subcommands()[name].params for flag in (*each.opts, *each.secondary_opts)}
    known = {option for option in OPTIONS_OF["run"] if {flag_of(option), flag_of(f"no_{option}")} & taken}
    assert all({flag_of(option), flag_of(f"no_{option}")} & taken for option in OPTIONS_OF[name])
    assert known - {"strict"} <= set(OPTIONS_OF[name]), "advice would drop these"


def test_every_setting_of_a_run_is_repeated_or_is_known_to_be_incidental():
    incidental = {"jobs", "cluster", "keep_temp", "label"}
    flags = {each.name for each in subcommands()["run"].params} & set(Options.model_fields)
    assert flags - set(OPTIONS_OF["run"]) == incidental


def test_a_change_keeps_the_rest_of_the_run(here):
    plan = plan_of(against=["HEAD"], allow_tools=["Bash"], trust=True, case=["dep*"], trials=1, label="x", jobs=2)
    kept = "--allow-tools Bash --trust"
    assert str(again(plan, trials=6)) == f"skill-eval run terse --trials 6 {kept} --case 'dep*' --against HEAD --reuse"
    assert str(in_full(plan)) == f"skill-eval run terse --trials 3 {kept} --against HEAD --reuse"
    assert str(on_results(plan, "show", "-odd one", trial=2)) == "skill-eval show --trial 2 -- terse '-odd one'"
    assert str(on_results(plan, "calibrate")) == "skill-eval calibrate terse --trust"
    assert parsed(str(again(plan).on_cases("a[1]")))["case"] == ["a[[]1]"]
    with pytest.raises(KeyError, match="show takes no --against"):
        on_results(plan, "show", "deploy", against=("main",))


def test_a_flag_that_overrode_the_configuration_is_repeated(here):
    here.write("skill-eval.toml", 'load = "natural"\ncompare-edits = true')
    comparison = settings_of(again(plan_of(load="injected", compare_edits=False))).comparison
    assert (comparison.load, comparison.compare_edits) == ("injected", False)


def test_saved_flags_hold_nothing_incidental_and_no_path_of_this_machine(here, monkeypatch):
    here.write("old/terse/SKILL.md", SKILL)
    (here.root / "my sets").mkdir()
    here.evals.rename(here.root / "my sets/one")
    (here.tmp / "SKILL.md").write_text(SKILL)
    options = {"evals": here.root / "my sets/one", "against": ["HEAD", here.root / "old/terse", here.tmp]}
    expected = ["skills/terse", "--evals", "my sets/one", "--against", "HEAD", "--against", "old/terse"]
    assert saved_flags(plan_of(**options)) == expected
    monkeypatch.chdir(here.skill)
    plan = plan_of(".", **options, reuse=True, label="x", jobs=3, strict=True, max_cost_usd=9, keep_temp=True)
    assert saved_flags(plan) == expected and str(here.root.parent) not in str(again(plan))
    from_results = parsed(str(again_from(results_with(flags=expected))))
    assert locate(from_results["targets"][0], from_results["evals"]).source == here.root / "my sets/one"
    assert from_results["against"] == ["HEAD", "../../old/terse"]


def test_a_skill_in_another_repository_is_reached_from_here_and_saved_as_there(here, monkeypatch):
    monkeypatch.chdir(here.tmp)
    plan = plan_of(here.skill)
    assert str(again(plan)) == "skill-eval run terse --reuse"
    assert str(command_for(plan.suite, plan.settings)) == "skill-eval run ../project/skills/terse"
    shown = as_typed_here("See terse: skill-eval show terse terse", plan.suite)
    assert shown == "See terse: skill-eval show ../project/skills/terse terse"


@pytest.mark.parametrize(
    "flags",
    [
        ["--trust", "--junit", "out.xml"],
        ["--trust", "--cluster", "tcp://127.0.0.1:9"],
        ["--trust", "--max-cost-usd", "999"],
        ["--trust", "; echo hello"],
        ["--trust=yes"],
        ["--trust", "--trials"],
        ["--trust", "--trials", "many"],
        ["--trust", "--model", "a\nb"],
        ["--trust", "--against", "style:/notes.md"],
        ["--trust", "--against", "a/../../copy"],
        ["--trust", "--evals", "~/set"],
        ["/skill", "--trust"],
    ],
)
def test_flags_that_no_run_would_save_are_ignored_as_a_whole(flags):
    assert str(saved_command(results_with(flags=flags))) == "skill-eval run terse"


def test_results_without_flags_give_what_they_know():
    scope = results_with().technical.scope
    arms = [*scope.arms, scope.arms[0].replace(name="main", description="as at main (1234567)")]
    results = results_with(flags=None, load="natural", effort="low", asked_model="opus", arms=arms)
    assert again_from(results).flags == [
        "--model",
        "opus",
        "--effort",
        "low",
        "--load",
        "natural",
        "--against",
        "main",
        "--reuse",
    ]


def test_the_typed_command_goes_on_with_reuse():
    assert typed_with_reuse(["tune", "--no-reuse", "--", "-a b"]) == "skill-eval tune --reuse -- '-a b'"


@pytest.mark.parametrize(
    ("text", "is_whole"),
    [
        ("Run: skill-eval run 'a b.' --trials 5 && git add x", True),
        ("Then `skill-eval check terse` says so.", True),
        ("Run skill-eval run terse. Then wait", False),
        ("Run: skill-eval run SKILL", False),
        ("`skill-eval init` writes one.", False),
        ("See: skill-eval show terse deploy --against main", False),
        ("Use `skill-eval run --case`.", False),
    ],
)
def test_the_search_tells_a_whole_command_from_a_broken_one(text, is_whole):
    for found in (commands_in(text), commands_in(json.dumps({"a": [text]})), commands_in_markdown(f"- {text}")):
        assert [fault_in(command) is None for command in found] == [is_whole]
