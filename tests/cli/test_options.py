"""Options mean the same as flags, in a configuration file and in the Python API, and bad ones cost nothing."""

import json
import os
import shutil
import sys
from pathlib import Path
from xml.etree.ElementTree import parse

import pytest

import skill_eval
from skill_eval.core.record import Record
from skill_eval.project.config import configured_grants, load_settings
from tests.released.freeze import interface
from tests.support.plugins import graders, regex
from tests.support.project import SKILL, helped

NOT_UTF8 = os.fsdecode(b"caf\xe9") if sys.platform == "linux" else "caf\udce9"


@pytest.fixture
def here(project, monkeypatch):
    project.make()
    monkeypatch.chdir(project.root)
    return project


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"runs": 5, "j": 2}, {"trials": 5, "jobs": 2}),
        ({"against": "main", "case": "a*", "tag": "slow"}, {"against": ("main",), "case": ("a*",), "tag": ("slow",)}),
        ({"against": [Path("old"), "main"]}, {"against": ("old", "main")}),
        ({"allow_tools": "Bash(git *),webfetch"}, {"allow_tools": ("Bash(git *)", "WebFetch")}),
        ({"no_sandbox": True, "no_project_rules": False}, {"sandbox": False, "project_rules": True}),
        ({"local": True, "eval_dir": Path("tests")}, {"local": "", "eval_dir": "tests"}),
        ({"local": False}, {"local": None}),
    ],
)
def test_a_keyword_takes_the_form_of_its_flag(here, options, expected):
    settings = load_settings(options)
    flat = {name: value for _, group in settings if isinstance(group, Record) for name, value in group}
    assert {name: flat[name] for name in expected} == expected


@pytest.mark.parametrize("command", ["run", "check"])
def test_every_flag_is_a_keyword(here, command):
    """The target does not exist, which is noticed only once the options have been accepted."""
    values = {
        "agent": "claude",
        "only": "scenarios",
        "load": "natural",
        "effort": "low",
        "ablation": "none",
        "changed": None,
        "evals": None,
    }
    values |= dict.fromkeys(("allow_tools", "disallow_tools"), "Bash") | {"detach": False, "mocks": "off"}
    for flag, kind in interface()["commands"][command].items():
        name = flag.lstrip("-").replace("-", "_")
        if kind != "argument":
            with pytest.raises(skill_eval.UsageError, match="no-such-skill"):
                getattr(skill_eval, command)("no-such-skill", **{name: values.get(name, kind == "switch" or "1")})


def test_several_targets_give_a_list(here):
    here.make(name="other", skill=SKILL.replace("terse", "other"))
    assert [found.trials for found in skill_eval.check(all=True, runs=4)] == [4, 4]
    assert len(skill_eval.check(["terse"])) == 1
    here.commit()
    assert skill_eval.check(changed="main") == []


def test_the_apis_keywords_take_effect(project, server):
    project.make()
    project.commit()
    project.write("skills/terse/SKILL.md", SKILL + "Be kind.\n")
    server.agent = helped
    call = "run('terse', runs=1, against='main', junit='out/j.xml', summary='s.md', output_dir='out', json=True)"
    done = project.python(f"import skill_eval; skill_eval.{call}")
    assert [arm["name"] for arm in done.technical["arms"]] == ["control", "treatment", "main"]
    assert len(server.agent_requests) == 3 and parse(project.root / "out/j.xml").getroot()[0].get("name") == "terse"
    assert {path.name for path in (project.root / "out").iterdir()} == {"j.xml", "aggregate-result.json", "report.html"}
    assert "# terse: " in (project.root / "s.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": NOT_UTF8}, "--label: .* is not UTF-8"),
        ({"model": "a\0b"}, "unprintable character"),
        ({"runs": 2, "trials": 3}, "disagree"),
        ({"junit": True}, "not a path"),
        ({"junit": "skills"}, "cannot be written"),
        ({"detach": True}, "cannot detach"),
        ({"trails": 2}, "Did you mean 'trials'"),
    ],
)
def test_a_bad_keyword_is_a_usage_error(here, options, message):
    with pytest.raises(skill_eval.UsageError, match=message):
        skill_eval.run("no-such-skill" if "junit" not in options else "terse", **options)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no argument that is not Unicode")
@pytest.mark.parametrize(
    "words", [("run", "terse", "--label"), ("run", "terse", "--against"), ("run",), ("replay", "evals", "--ref")]
)
def test_an_argument_that_is_not_utf8_is_refused(here, server, words):
    done = here.cli(*words, NOT_UTF8)
    assert done.code == 2 and "not UTF-8" in done.err and not server.requests


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no file name that is not Unicode")
def test_a_skill_whose_folder_is_not_named_in_utf8_is_refused_before_it_is_run(here, server):
    shutil.rmtree(here.skill)
    here.make(name=NOT_UTF8)
    done = here.cli("run", "--all")
    assert done.code == 2 and "not UTF-8" in done.err and not server.requests


@pytest.mark.parametrize(
    "words",
    [
        ("check", "~no-such-user/x"),
        ("check", "terse", "--against", "~no-such-user"),
        ("check", "terse", "--against", ""),
        ("run", "terse", "--junit", "x" * 5000),
    ],
    ids=["target", "against", "empty", "long"],
)
def test_a_path_that_cannot_exist_is_bad_input(here, words):
    assert here.cli(*words).code == 2


@pytest.mark.parametrize("line", ["no-sandbox = true", "Sandbox = false", "trust = true", 'allow-tools = "Bsah"'])
def test_a_file_cannot_drop_the_fences_and_its_faults_have_a_place(here, line):
    here.write("skill-eval.toml", f"runs = 2\n{line}\n")
    with pytest.raises(skill_eval.UsageError, match=r"skill-eval\.toml:2: "):
        load_settings({})


def test_what_a_file_grants_is_named_unless_a_flag_replaces_it(here):
    here.write("pyproject.toml", '[tool.skill-eval]\nallow-tools = ["webfetch", "Bash(git *)"]\nmax-cost-usd = 50\n')
    tools, cap = configured_grants({})
    assert tools == "pyproject.toml grants the agent WebFetch, Bash(git *)." and "$50.00" in cap
    assert not list(configured_grants({"allow_tools": ["Write"], "max_cost_usd": 1}))


def test_a_files_grants_are_printed_before_the_first_trial(here, server):
    here.write("skill-eval.toml", 'allow-tools = "WebFetch"')
    done = here.run("--trials", 1, "--ablation", "none")
    assert done.err.startswith("NOTE  skill-eval.toml grants the agent WebFetch.\n")
    assert "WebFetch" in server.agent_requests[0].tools


def test_a_scaffold_that_fails_in_the_last_suite_is_reported_before_the_first_runs(project, server):
    project.make()
    project.write("zoo/.claude-plugin/plugin.json", '{"name": "zoo"}')
    case = {
        "schema_version": "1.1",
        "name": "a",
        "context": {"scaffold_script": "make.sh"},
        "execution": {"prompt": "Hi."},
    }
    project.write("zoo/evals/a/case.yaml", json.dumps(case | {"graders": graders(ahoy=regex("AHOY"))}))
    project.write("zoo/evals/a/make.sh", "echo '::error::no disk'; exit 4\n")
    project.write("zoo/skills/greet/SKILL.md", SKILL.replace("terse", "greet"))
    assert project.cli("run", "zoo", "--trust").code == 2 and not server.requests
    done = project.cli("run", "terse", "--all", "--trust", "--trials", 1, "--ablation", "none")
    assert done.code == 3 and "  | : :error::no disk" in done.err and len(server.requests) == 1
    assert done.err.index("exited with 4") < done.err.index("terse: ") and "INCOMPLETE  zoo was not run." in done.out


def test_listing_the_commands_imports_none_of_their_work(project):
    done = project.python("import sys, skill_eval.cli; print('pydantic' in sys.modules)")
    assert done.out.strip() == "False"


def test_a_noise_run_says_that_it_leaves_out_against(project):
    project.make()
    project.commit()
    assert "--against is left out" in project.cli("check", "terse", "--noise", "--against", "HEAD").text
    assert "--against is left out" not in project.cli("check", "terse", "--noise").text
