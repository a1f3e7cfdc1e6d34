"""The command that the commit hook prints measures as the staged results were measured."""

import pytest

from tests.support.measured import measured
from tests.support.printed import commands_in, parsed
from tests.support.project import SKILL, scenarios

STAGING = "--reuse && git add skills/terse/evals"


def stale(project, *flags):
    """Stages an edit over committed results that were made with these flags."""
    results = measured(lambda *_: {"concise": 1})
    technical = results.technical.replace(scope=results.technical.scope.replace(flags=list(flags)))
    project.make()
    project.write("skills/terse/evals/results.json", results.replace(technical=technical).model_dump_json())
    project.commit()
    project.write("skills/terse/SKILL.md", f"{SKILL}More.\n")
    project.git("add", "-A")


def advised(project, *flags):
    done = project.cli("precommit", *flags)
    assert done.code == 1, done.text
    return commands_in(done.out)[0].removeprefix("skill-eval run skills/terse ")


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        ("--load natural --allow-tools Bash --trust --against main", None),
        ("--model opus --trials 5 --no-project-rules --against model:haiku", None),
        ("--against gone --against main", "--against main"),
        ("--trials 4 --no-settle", "--trials 4"),
        ("--trials 1 --case deploy --local --noise", "--trials 3"),
    ],
)
def test_it_repeats_what_still_gives_results_to_commit(project, saved, expected):
    stale(project, *saved.split())
    assert advised(project) == f"{expected or saved} {STAGING}"


def test_the_hooks_own_settings_win_and_its_tools_and_arms_are_added(project):
    stale(project, "--trials", "4", "--allow-tools", "Bash,Write", "--against", "main")
    project.write("skill-eval.toml", "trials = 5\nstrict = true")
    assert advised(project, "--allow-tools", "Write", "--against", "HEAD").startswith(
        "--trials 5 --allow-tools Write,Bash --against HEAD --against main --reuse --no-strict &&"
    )


def test_a_set_that_was_never_measured_gets_what_it_needs_with_a_warning(project):
    project.make(scenarios("deploy", setup="tools: [Bash]\nrun: echo ready"))
    project.git("add", "-A")
    assert advised(project) == f"--allow-tools Bash --trust {STAGING}"
    assert "That has --allow-tools Bash --trust" in project.cli("precommit").out


@pytest.mark.parametrize("permission", ["--trust", "--no-sandbox", "--allow-tools Bash", "--mocks off"])
def test_run_takes_no_permission_from_the_results(project, server, permission):
    stale(project, *permission.split())
    assert advised(project, "--run") == f"{permission} {STAGING}" and not server.requests


def test_measuring_only_what_is_staged_is_offered_with_the_same_flags(project):
    stale(project, "--trust", "--against", "main")
    project.write("skills/terse/SKILL.md", f"{SKILL}Unstaged.\n")
    options = parsed(commands_in(project.cli("precommit").out)[1])
    assert (options["measure"], options["trust"], options["against"]) == (True, True, ["main"])


def test_each_of_several_targets_has_a_line_of_its_own(project):
    for folder in ("a", "b"):
        project.write(f"{folder}/terse/SKILL.md", SKILL)
    project.write("evals/terse/scenarios.md", scenarios("deploy"))
    project.git("add", "-A")
    listed = project.cli("precommit").out.splitlines()
    assert {f"  - {folder}/terse --evals evals/terse" for folder in ("a", "b")} <= set(listed)


@pytest.mark.parametrize("name", ["criteria.json", "scenarios.md"])
@pytest.mark.parametrize("flags", [(), ("--run",)])
@pytest.mark.parametrize("is_tmp_inside", [False, True])
def test_no_message_names_the_temporary_folder(project, name, flags, is_tmp_inside):
    stale(project)
    if is_tmp_inside:
        project.env["TMPDIR"] = str(project.write("scratch/.gitignore", "*").parent)
    project.git("rm", "-q", f"skills/terse/evals/{name}")
    done = project.cli("precommit", *flags)
    assert str(project.tmp) not in done.text and "scratch" not in done.text
    assert name == "scenarios.md" or "skill-eval init skills/terse" in done.text


def test_an_older_version_that_does_not_load_is_named_by_its_commit(project):
    project.make(skill=b"\xff\x00\x80")
    project.commit()
    project.make()
    project.git("add", "-A")
    done = project.cli("precommit", "--run", "--against", "HEAD")
    commit = project.git("rev-parse", "HEAD").out[:7]
    assert f"{commit}:skills/terse/SKILL.md" in done.err and str(project.tmp) not in done.text


def test_a_configured_filter_is_named_since_no_flag_undoes_it(project):
    stale(project)
    project.write("skill-eval.toml", 'only = "scenarios"')
    assert "Take `only` out of the configuration" in project.cli("precommit").out
