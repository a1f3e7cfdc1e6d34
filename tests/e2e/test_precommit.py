"""Real commits, through git's own hook and through the pre-commit tool."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from tests.support.measured import measured
from tests.support.project import SKILL, helped, scenarios


def record(project, status="PASS", **changes):
    """Writes results.json as a run of the working tree would."""
    suite, results = load_suite(locate(project.skill)), measured(lambda *_: {"concise": 1})
    scope = results.technical.scope.replace(skill_digest=suite.subject.digest, set_digest=suite.digest)
    scope = scope.replace(**{"executables": suite.executables, **changes})
    results = results.replace(
        verdict=results.verdict.replace(status=status), technical=results.technical.replace(scope=scope)
    )
    project.write("skills/terse/evals/results.json", results.model_dump_json())


def commit(project, *flags):
    return project.git("commit", "-m", "change", *flags, check=False)


@pytest.fixture
def hooked(project):
    project.make()
    project.write("skills/terse/tips.md", "tips")
    project.write("shared.md", "shared")
    (project.skill / "shared.md").symlink_to("../../shared.md")
    record(project)
    project.commit()
    return project


@pytest.mark.slow
def test_the_hook_goes_by_what_is_staged(hooked, server):
    project = hooked
    project.cli("install", "--git-hook")
    project.write("skills/bare/SKILL.md", SKILL)
    project.write("skills/terse/tips.md", "edited")
    project.git("add", "skills/bare")
    assert commit(project).code == 0, "a skill without a set passes, and an unstaged edit is not looked at"
    refused = commit(project, "-a")
    assert refused.code == 1 and "the skill changed" in refused.err
    assert "skill-eval run skills/terse --reuse && git add skills/terse/evals" in refused.err
    record(project)
    assert commit(project, "skills/terse/tips.md").code == 1, "fresh results that are left out do not count"
    project.git("add", "-A")
    project.write("skills/terse/evals/criteria.json", "{ half")
    assert commit(project).code == 0
    assert "skills/terse/evals/criteria.json:1: not valid JSON" in commit(project, "-a").err
    project.git("checkout", ".")
    project.write("shared.md", "edited")
    assert "stale" in commit(project, "-a").err
    record(project, "FAIL")
    assert "says FAIL" in commit(project, "-a").err
    project.cli("install", "--git-hook", "--warn-only")
    warned = commit(project, "-a")
    assert warned.code == 0 and warned.err.count("says FAIL") == 1 and not server.requests


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no executable bit")
@pytest.mark.parametrize("recorded", [{}, {"executables": None}], ids=["modes recorded", "modes unknown"])
@pytest.mark.parametrize(
    ("name", "mode", "said"),
    [
        ("run.sh", 0o644, "run.sh was executable"),
        ("tips.md", 0o755, "tips.md became executable"),
        ("evals/app/build.sh", 0o644, "build.sh was executable"),
    ],
)
def test_a_chmod_makes_results_stale(project, recorded, name, mode, said):
    project.make(scenarios("Build it", setup="files: [app]"))
    project.write("skills/terse/tips.md", "tips")
    for script in ("run.sh", "evals/app/build.sh"):
        project.write(f"skills/terse/{script}", "#!/bin/sh\n").chmod(0o755)
    record(project, **recorded)
    project.commit()
    assert project.cli("precommit", "skills/terse/SKILL.md").code == 0
    (project.skill / name).chmod(mode)
    project.git("add", "-A")
    refused = project.cli("precommit")
    assert refused.code == 1 and said in refused.text
    record(project)
    project.git("add", "-A")
    assert project.cli("precommit").code == 0


def test_modes_that_git_distrusts_are_not_recorded(project):
    project.make()
    project.git("config", "core.fileMode", "false")
    project.write("skills/terse/tips.md", "tips").chmod(0o755)
    record(project)
    project.git("add", "-A")
    assert project.cli("precommit").code == 0


def test_renames_removal_and_a_linked_worktree(hooked):
    project = hooked
    project.cli("install", "--git-hook")
    project.git("mv", "skills/terse", "skills/söme name")
    assert commit(project).code == 0
    project.git("worktree", "add", "../tree")
    project.git("-C", "../tree", "mv", "skills/söme name/tips.md", "tips.md")
    refused = project.git("-C", "../tree/skills", "commit", "-m", "x", check=False)
    assert refused.code == 1 and "skill-eval run 'skills/söme name'" in refused.err
    project.git("rm", "-r", "skills")
    assert commit(project).code == 0


@pytest.mark.parametrize(
    "script",
    ['#!/bin/sh\necho "ran ${0##*/}"\nexit 1\n', f"#!{sys.executable}\nprint('ran pre-commit')\nexit(1)\n"],
)
def test_an_existing_hook_under_hooks_path_still_runs_and_still_decides(hooked, script):
    project = hooked
    project.git("config", "core.hooksPath", "my hooks")
    project.write("my hooks/pre-commit", script).chmod(0o755)
    assert project.cli("install", "--git-hook").code == project.cli("install", "--git-hook").code == 0
    done = commit(project, "--allow-empty")
    assert (done.code, done.err) == (1, "ran pre-commit\n") and not (project.root / ".git/hooks/pre-commit").exists()
    project.write("skills/terse/tips.md", "edited")
    assert commit(project, "-a").err.count("stale") == 1


def test_run_measures_the_staged_text_and_commits_its_results(hooked, server):
    project = hooked
    project.cli("install", "--git-hook", "--run")
    project.write("skills/terse/SKILL.md", SKILL + "STAGED-LINE")
    project.git("add", "-A")
    project.write("skills/terse/SKILL.md", SKILL + "UNSTAGED")
    server.agent = helped
    assert commit(project).code == 0
    assert sum("STAGED-LINE" in r.text for r in server.requests) == 3 and not any(
        "UNSTAGED" in r.text for r in server.requests
    )
    assert '"executables": []' in (project.evals / "results.json").read_text()
    assert project.git("status", "--porcelain").out == " M skills/terse/SKILL.md\n"
    assert project.cli("precommit", "skills/terse/SKILL.md").code == 0


def test_the_pre_commit_tool(hooked):
    def tool(*arguments):
        command = [sys.executable, "-m", "pre_commit", *arguments]
        return subprocess.run(command, cwd=project.root, env=project.env, capture_output=True).returncode

    project, manifest = hooked, Path(".pre-commit-hooks.yaml").resolve()
    assert tool("validate-manifest", str(manifest)) == 0
    # The published hook, but with the package that is already installed.
    hooks = [{**hook, "language": "system"} for hook in yaml.safe_load(manifest.read_text())]
    project.write(".pre-commit-config.yaml", yaml.dump({"repos": [{"repo": "local", "hooks": hooks}]}))
    project.commit()
    assert tool("install") == tool("run", "--all-files") == 0
    project.git("rm", "skills/terse/tips.md")
    assert "stale" in commit(project).err
    record(project)
    project.git("add", "-A")
    project.write("skills/terse/SKILL.md", "unstaged")
    assert commit(project).code == 0
