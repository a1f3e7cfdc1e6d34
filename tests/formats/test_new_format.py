"""A format that is one new module and one line in the registry works with every command."""

import json
import subprocess
import sys

import pytest

from tests.support.manual import example_module
from tests.support.project import CONCISE, SKILL, helped

MODULE = example_module("skill_eval/formats/prompts_txt.py")
PROMPTS = "Summarise the deploy. Deploy\nWhat happened this morning? rolled\n"


@pytest.fixture
def cli(project):
    """Runs a command in a new interpreter, with the format registered."""
    (project.tmp / "prompts_txt.py").write_text(MODULE)
    project.write("skills/terse/SKILL.md", SKILL)
    project.write("skills/terse/evals/prompts.txt", PROMPTS)

    def run(*arguments):
        return project.python(
            f"import sys; sys.path.append({str(project.tmp)!r}); sys.argv[1:] = {list(arguments)!r}\n"
            "from skill_eval.formats.registry import FORMATS\n"
            "FORMATS['prompts'] = 'prompts_txt:PromptsTxt'\n"
            "from skill_eval.cli import main; main()"
        )

    return run


@pytest.mark.slow
def test_it_is_checked_run_reported_and_guarded_at_commit(project, server, cli):
    server.agent = helped
    project.write("skills/terse/evals/skill-eval.json", json.dumps({"checklist": [CONCISE]}))
    for target in ("terse", "skills/terse/evals", "skills/terse/evals/prompts.txt"):
        assert "terse: the set is valid. 2 scenarios, 0 trigger prompts, 3 rows." in cli("check", target).out
    project.git("add", "-A")
    assert "no results.json is staged" in cli("precommit").text

    done = cli("run", "terse", "--json")
    assert {row["criterion"] for row in done.technical["rows"]} == {"line-1", "line-2", "concise"}
    assert server.agent_requests and done.code == 0
    [again] = cli("run", "--all", "--json", "--reuse").json
    assert again["technical"]["scope"]["set_digest"] == done.technical["scope"]["set_digest"]
    assert "Report: skills/terse/evals/report.html" in cli("report", "terse").out
    assert "terse:" in cli("report").out

    project.git("add", "-A")
    assert cli("precommit").code == 0
    project.write("skills/terse/evals/prompts.txt", PROMPTS + "And then? back\n")
    project.git("add", "-A")
    refused = cli("precommit")
    assert refused.code == 1 and "stale" in refused.text


def test_its_file_is_not_installed_with_the_skill(project, cli):
    done = project.python(
        f"import sys; sys.path.append({str(project.tmp)!r})\n"
        "from skill_eval.formats.registry import FORMATS; FORMATS['prompts'] = 'prompts_txt:PromptsTxt'\n"
        "from skill_eval.project.loading import load_suite; from skill_eval.project.target import locate\n"
        "suite = load_suite(locate('terse')); print(suite.format, *suite.subject.files)"
    )
    assert done.out.split() == ["prompts", "SKILL.md"]


@pytest.mark.parametrize("planted", ["prompts.txt", "fixtures/copy.txt"])
def test_no_scenario_may_plant_its_file(project, server, cli, planted):
    project.write("skills/terse/evals/fixtures/copy.txt", PROMPTS)
    project.write("skills/terse/evals/skill-eval.json", json.dumps({"setup": {"line-1": {"files": [planted]}}}))
    done = cli("run", "terse")
    assert done.code == 2 and "would hand the agent the answers" in done.err and not server.requests


@pytest.mark.parametrize(
    ("name", "prompts", "messages"),
    [
        ('"same"', PROMPTS, ["2 cases are named 'same'", "2 rows are named 'same'"]),
        ('f"line-{number}"', "\n", ["there are no cases"]),
    ],
)
def test_a_set_with_a_repeated_name_or_no_case_is_refused(project, server, cli, name, prompts, messages):
    (project.tmp / "prompts_txt.py").write_text(MODULE.replace('f"line-{number}"', name))
    project.write("skills/terse/evals/prompts.txt", prompts)
    done = cli("run", "terse")
    assert done.code == 2 and all(message in done.err for message in messages) and not server.requests


def test_a_fixture_named_like_a_plugin_case_does_not_take_the_set_over(project, cli):
    project.write("skills/terse/evals/fixtures/prompt.md", "An input.")
    assert "2 scenarios" in cli("check", "terse").out


def test_beside_a_native_set_it_is_named_in_a_warning(project, cli):
    project.make()
    warning = "the prompts in prompts.txt here are not part of this set. To run them, move them to a folder"
    assert warning in " ".join(cli("check", "terse").text.split())
    moved = project.root / "skills/terse/quick/prompts.txt"
    moved.parent.mkdir()
    (project.evals / "prompts.txt").rename(moved)
    done = cli("check", "skills/terse/quick")
    assert done.code == 0 and "2 scenarios" in done.out


def test_recognising_a_format_imports_no_loader(tmp_path):
    code = (
        "import sys, pathlib; from skill_eval.formats.registry import format_of\n"
        "assert format_of(pathlib.Path.cwd()) is None; print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env={}, text=True).split()
    assert [name for name in modules if name.startswith("skill_eval.formats.") and name.endswith(".loader")] == []
